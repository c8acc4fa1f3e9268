//! The test target that runs a package's private cases apart from its own unit tests.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use cargo_metadata::{Edition, Target};
use selftest_base::exit::{Error, Result};
use selftest_base::files;
use selftest_cases::suite::Test;
use selftest_host::build::{PRIVATE_ROOT, PRIVATE_TARGET, has_fixed_file_name};
use selftest_source::annotate::manifest::{Manifest, NoPlace};
use selftest_source::annotate::{SUITE_ROOT_HEADER, is_generated};

use super::Project;
use super::store::changed;
use super::suite_target::namesake;

impl Project<'_> {
    /// Declares the target before anything is recorded, since a changed manifest outdates a recording.
    pub(super) fn ensure_private_target(&self) -> Result<()> {
        if !self.dir().join(PRIVATE_ROOT).exists() {
            self.apply(changed(self.private_files(&[])?))?;
        }
        Ok(())
    }

    /// What the target's file and the manifest should hold, for those of `tests` that are private.
    pub(super) fn private_target(
        &self,
        tests: &[&Test],
    ) -> Result<BTreeMap<PathBuf, Option<String>>> {
        let mut tests = tests.to_vec();
        tests.retain(|test| test.case.scope.is_some());
        let is_wanted = !tests.is_empty() || self.dir().join(PRIVATE_ROOT).exists();
        match is_wanted && self.cargo.workspace.depends_on_runtime(self.cargo.package) {
            true => self.private_files(&tests),
            false => Ok(BTreeMap::new()),
        }
    }

    fn private_files(&self, tests: &[&Test]) -> Result<BTreeMap<PathBuf, Option<String>>> {
        let (package, root) = (self.cargo.package, self.dir().join(PRIVATE_ROOT));
        let namesake = namesake(package, PRIVATE_TARGET, &root);
        let is_foreign = files::read(&root).is_ok_and(|text| !text.lines().any(is_generated));
        if is_foreign || namesake.is_some() {
            let path = namesake.map_or(&*root, |target| target.src_path.as_std_path());
            return Err(Error::new(
                format!(
                    "`{}` is where the private cases go, and `cargo selftest` did not write it",
                    self.shown(path)
                ),
                "give it another name, then run the command again",
            ));
        }
        let path = package.manifest_path.as_std_path();
        let mut manifest =
            Manifest::parse(files::read(path)?).map_err(Error::file("parse", path))?;
        let is_2015 = package.edition == Edition::E2015;
        manifest
            .add_runner(PRIVATE_TARGET, PRIVATE_ROOT, is_2015)
            .map_err(|NoPlace(why)| {
                Error::new(
                    format!("could not add a test to `{}`: {why}", path.display()),
                    "write its tests as `[[test]]` sections, then run the command again",
                )
            })?;
        Ok(BTreeMap::from([
            (path.to_owned(), Some(manifest.text().to_owned())),
            (root, Some(self.private_root(tests))),
        ]))
    }

    fn private_root(&self, tests: &[&Test]) -> String {
        let package = self.cargo.package;
        let has_cases = |binary| tests.iter().any(|test| test.binary.as_deref() == binary);
        let binaries: Vec<&Target> = (package.targets.iter())
            .filter(|target| target.is_bin() && has_cases(Some(&target.name)))
            .collect();
        let mut lines = Vec::from_iter(has_cases(None).then(|| "lib".to_owned()));
        lines.extend(binaries.iter().map(|target| {
            let required = target.required_features.iter();
            let required = String::from_iter(required.map(|feature| format!(" + {feature:?}")));
            format!("bin {:?}{required}", target.name)
        }));
        let units = BTreeSet::from_iter(tests.iter().map(|test| &test.unit));
        lines.extend(units.iter().map(|unit| format!("mount {unit}")));
        let features = package.features.keys();
        lines.extend(features.map(|feature| format!("feature {feature:?}")));
        if !binaries.is_empty() && has_fixed_file_name(package) {
            lines.push("own_target_dir".to_owned());
        }
        let lines = String::from_iter(lines.iter().map(|line| format!("\n    {line};")));
        let end = if lines.is_empty() { "" } else { "\n" };
        format!("{SUITE_ROOT_HEADER}\n\nselftest::private_cases! {{{lines}{end}}}\n")
    }
}
