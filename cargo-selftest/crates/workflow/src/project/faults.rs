//! The suite of potential integration faults. It has files of its own, which only the contracts decide.

use std::collections::BTreeMap;
use std::path::PathBuf;

use selftest_base::exit::Result;
use selftest_base::files;
use selftest_cases::check::health::Health;
use selftest_cases::suite::{self, Test, descriptor};
use selftest_source::annotate;

use super::store::{Update, by_unit, changed};
use super::{Audit, Project};

/// What a descriptor's name ends in. No unit's name has a dot, so it is not taken for a component's.
const ENDING: &str = ".findings.json";

impl Project<'_> {
    /// By unit.
    fn fault_descriptors(&self) -> BTreeMap<String, PathBuf> {
        let entries = std::fs::read_dir(self.suite_dir())
            .into_iter()
            .flatten()
            .flatten();
        let named = entries.filter_map(|entry| {
            Some((
                entry.file_name().to_str()?.strip_suffix(ENDING)?.to_owned(),
                entry.path(),
            ))
        });
        named
            .filter(|(unit, _)| suite::stem(unit) == *unit)
            .collect()
    }

    pub fn load_faults(&self) -> Result<Vec<Test>> {
        let mut tests = Vec::new();
        for (unit, path) in self.fault_descriptors() {
            tests.extend(
                descriptor::read(
                    &unit,
                    &self.cargo.workspace.shown(&path),
                    &files::read(&path)?,
                )?
                .tests,
            );
        }
        Ok(tests)
    }

    /// What has to change on disk for these to be all the tests of faults.
    pub fn fault_updates(&self, tests: &[Test]) -> Result<Vec<Update>> {
        let (tests, directory) = (Vec::from_iter(tests), self.suite_dir());
        let (source, stored) = (
            |unit: &str| directory.join(format!("{unit}.rs")),
            |unit: &str| directory.join(format!("{unit}{ENDING}")),
        );
        let old = self.fault_descriptors().into_keys();
        let mut wanted: BTreeMap<PathBuf, Option<String>> = old
            .flat_map(|unit| [(source(&unit), None), (stored(&unit), None)])
            .collect();
        wanted.extend(
            by_unit(&tests)
                .into_iter()
                .map(|(unit, tests)| (stored(unit), Some(descriptor::write(&tests, Vec::new())))),
        );
        wanted.extend(
            self.render(&tests)?
                .units
                .into_iter()
                .map(|(unit, text)| (source(&unit), Some(text))),
        );
        Ok(changed(wanted))
    }

    /// Gives each test its unit and a name of its own, writes them, and mounts them.
    pub fn write_faults(&self, tests: &mut [Test]) -> Result<()> {
        let mut mounts = BTreeMap::new();
        for test in tests.iter_mut() {
            let (subject, provider) = (
                &self.crates[self.crate_of(test).unwrap_or(0)].subject,
                test.fault.as_ref().map_or("", |fault| &fault.provider),
            );
            let module = test
                .case
                .scope
                .as_ref()
                .and_then(|module| subject.index.modules.get(module));
            test.unit = suite::stem(&format!(
                "{}_integration_faults",
                module
                    .and_then(|module| module.mounts.first())
                    .map_or(provider, String::as_str)
            ));
            mounts.extend(
                module
                    .filter(|module| !module.mounts.contains(&test.unit))
                    .map(|module| {
                        (
                            (
                                std::cmp::Reverse(module.closing_line.unwrap_or(usize::MAX)),
                                test.unit.clone(),
                            ),
                            module,
                        )
                    }),
            );
        }
        // A committed name stays, and a later test of the same name has its id after it.
        let committed = self.load_faults()?;
        tests.sort_by_key(|test| committed.iter().all(|old| old.id != test.id));
        let mut taken = std::collections::BTreeSet::new();
        for test in tests.iter_mut() {
            test.name = committed
                .iter()
                .find(|old| old.id == test.id)
                .map_or(&test.name, |old| &old.name)
                .clone();
            if !taken.insert(test.full_name()) {
                test.name = format!("{}_{}", test.name, test.id);
            }
        }
        let updates = self.fault_updates(tests)?;
        let is_changed = !updates.is_empty();
        self.apply(updates)?;
        // From the bottom of each file up, so that the lines of the others stay true.
        for ((_, unit), module) in mounts {
            files::write(
                &module.file,
                &annotate::add_mount(&files::read(&module.file)?, module, &unit),
            )?;
            self.cargo.reporter.status(
                "Mounting",
                format!("`{unit}` in {}", self.cargo.workspace.shown(&module.file)),
            );
        }
        if is_changed {
            let suite::Suite { tests, models } = self.load_suite()?;
            let mut updates = self.updates(&Audit {
                health: vec![Health::Holds; tests.len()],
                tests,
                models,
            })?;
            updates.retain(|(path, _)| !path.starts_with(self.suite_dir()));
            self.apply(updates)?;
        }
        Ok(())
    }
}
