//! Reads and writes a package's `selftest/` directory.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::Crate;
use cargo_metadata::{DependencyKind, Package};
use selftest_base::exit::{Error, Result};
use selftest_base::{files, parallel};
use selftest_cases::samples;
use selftest_cases::suite::render::{self, Setting};
use selftest_cases::suite::scenario;
use selftest_cases::suite::{self, Model, Suite, Test, callees, descriptor, expected};
use selftest_host::build::PRIVATE_ROOT;
use selftest_host::workspace::name_in_code;
use selftest_source::annotate::is_generated;
use selftest_source::index::Module;
use selftest_source::tokio;

use super::{Audit, Project, Written, formatted, plain, suite_target};

/// Rust files, by the stem of their name.
pub struct Rendering {
    pub units: BTreeMap<String, String>,
    /// The files of expected texts, by their paths in the suite's directory.
    files: BTreeMap<String, String>,
    /// The units that the root mounts, and the crates that those name.
    outside: (BTreeSet<String>, BTreeSet<String>),
}

/// A file and what it should hold. `None` means that it should not exist.
pub type Update = (PathBuf, Option<String>);

impl Project<'_> {
    pub fn suite_dir(&self) -> PathBuf {
        self.dir().join(suite::DIRECTORY)
    }

    /// The files in the suite's directory whose names are a unit's and then `ending`, by unit.
    pub(super) fn listing(&self, ending: &str) -> BTreeMap<String, PathBuf> {
        let named = |path: PathBuf| {
            let unit = path.file_name()?.to_str()?.strip_suffix(ending)?.to_owned();
            // Editors and file managers leave copies under names that no unit has.
            (suite::stem(&unit) == unit).then_some((unit, path))
        };
        files::entries(&self.suite_dir())
            .filter_map(named)
            .collect()
    }

    /// Reads all the descriptors whose names have this ending, as they are stored.
    pub(super) fn read_descriptors(&self, ending: &str) -> Result<Suite> {
        let mut suite = Suite::default();
        for (unit, path) in self.listing(ending) {
            let read = descriptor::read(&unit, &self.shown(&path), &files::read(&path)?)?;
            suite.tests.extend(read.tests);
            suite.models.extend(read.models);
        }
        Ok(suite)
    }

    /// Each test and model goes to the unit that its service has today.
    pub fn load_suite(&self) -> Result<Suite> {
        let mut suite = self.read_descriptors(".json")?;
        suite.tests.iter_mut().for_each(|test| self.rehome(test));
        for model in &mut suite.models {
            self.rehome_model(model);
        }
        Ok(suite)
    }

    pub fn rehome_model(&self, model: &mut Model) {
        let found = self
            .crates
            .iter()
            .find(|found| found.binary() == model.binary.as_deref());
        let unit = found
            .filter(|_| !model.is_of_scenarios())
            .and_then(|found| {
                suite::unit_of(&found.subject, found.subject.function(&model.service)?)
            });
        model.unit = unit.unwrap_or(std::mem::take(&mut model.unit));
    }

    pub fn rehome(&self, test: &mut Test) {
        if let Some(subject) = self.subject_of(test)
            && let Some(function) = subject.function(&test.case.service)
            && !self.is_dormant(test)
            && !test.case.is_scenario()
            && let Some(unit) = suite::unit_of(subject, function)
        {
            (test.unit, test.case.scope) = (unit, subject.scope_of(function));
            test.features
                .retain(|feature| self.cargo.package.features.contains_key(feature));
        }
    }

    fn setting(&self, position: usize) -> Setting<'_> {
        let subject = &self.crates[position].subject;
        // The packages of a run share one sandbox.
        let workspace = self.cargo.workspace;
        let mut settings = workspace
            .packages()
            .flat_map(|package| workspace.settings(package));
        let has_servers = settings.any(|settings| !settings.disposable.servers.is_empty());
        let functions = subject.index.functions.iter();
        let unshipped = functions.filter(|function| has_servers && function.options.is_disposable);
        Setting {
            crate_name: &subject.index.crate_name,
            no_std: subject.index.no_std,
            edition: subject.edition,
            serde_derives: subject.serde_derives,
            dev_only: dev_only(self.cargo.package),
            unshipped: unshipped.map(|fixture| fixture.id.clone()).collect(),
            is_compact: false,
        }
    }

    /// Makes the Rust of the tests. A deployed runner needs the models to know which components call
    /// which, so the suite is deployable only if there are some. They come only with the whole suite,
    /// which is rendered as it is committed.
    pub fn render(&self, tests: &[&Test], models: Option<&[Model]>) -> Result<Rendering> {
        let package = self.cargo.original().package;
        self.render_by(tests, models, &|source| formatted(&source, package))
    }

    /// The same with another way to lay a file out.
    pub(super) fn render_by(
        &self,
        tests: &[&Test],
        models: Option<&[Model]>,
        format: &(dyn Fn(String) -> Result<String> + Sync),
    ) -> Result<Rendering> {
        let (is_compact, models) = (models.is_some(), models.unwrap_or_default());
        let is_deployable = !models.is_empty() && !self.is_plain();
        let mut rendering = Rendering {
            units: BTreeMap::new(),
            files: BTreeMap::new(),
            outside: Default::default(),
        };
        for (unit, tests) in by_unit(tests) {
            let position = self.crate_of(tests[0]).unwrap_or(0);
            let (mut setting, subject) = (self.setting(position), &self.crates[position].subject);
            setting
                .dev_only
                .retain(|_| is_deployable || tests[0].fault.is_some());
            let mut rendered = render::unit(
                &Setting {
                    is_compact,
                    ..setting
                },
                &tests,
            );
            rendering.files.append(&mut rendered.files);
            let function = |id: &str| subject.function(id);
            rendered
                .source
                .extend((is_deployable && !tests[0].case.is_scenario()).then(|| {
                    callees::declarations(
                        &tests,
                        models,
                        &subject.index.crate_name,
                        &self.implied_by("default"),
                        &function,
                    )
                }));
            if tests[0].case.scope.is_none() {
                rendering.outside.0.insert(unit.to_owned());
                rendering.outside.1.extend(rendered.crates);
            }
            rendering.units.insert(unit.to_owned(), rendered.source);
        }
        let (package, is_plain) = (self.cargo.original().package, self.is_plain());
        let formatted = parallel::map(std::mem::take(&mut rendering.units), |(unit, source)| {
            let mut source = format(source)?;
            if is_plain {
                // This is also what `init --undo --keep-tests` does, so both give the same file.
                source = format(plain::tests(&source, package).unwrap_or(source))?;
            }
            Ok((unit, source))
        });
        rendering.units = formatted.into_iter().collect::<Result<_>>()?;
        Ok(rendering)
    }

    /// The file that mounts the units in `directory`, and `extra` ones.
    pub fn render_root(
        &self,
        rendering: &Rendering,
        directory: &str,
        extra: impl Iterator<Item = String>,
    ) -> Result<String> {
        let (setting, (units, crates)) = (self.setting(0), &rendering.outside);
        let units = units.iter().cloned().chain(extra).collect();
        let source = render::root(&setting, directory, &units, crates);
        formatted(&source, self.cargo.original().package)
    }

    /// What has to change on disk for the suite to be the audited one.
    pub fn updates(&self, audit: &Audit) -> Result<Vec<Update>> {
        let mut wanted: BTreeMap<PathBuf, Option<String>> = self
            .listing(".json")
            .into_values()
            .map(|path| (path, None))
            .collect();
        let rendering = self.render(&audit.rendered(), Some(&audit.models))?;
        let (mut hand_written, faults) = (Vec::new(), self.load_faults()?);
        for (unit, path) in self.listing(".rs") {
            if let Some(test) = faults.iter().find(|test| test.unit == unit) {
                hand_written.extend(test.case.scope.is_none().then_some(unit));
            } else if wanted.contains_key(&path.with_extension("json"))
                || is_generated(&files::read(&path)?)
            {
                wanted.insert(path, None);
            } else if rendering.units.contains_key(&unit) {
                let shown = self.shown(&path);
                return Err(Error::new(
                    format!("`{shown}` was not generated, but a component's cases belong there"),
                    "give that file another name",
                ));
            } else {
                hand_written.push(unit);
            }
        }
        let mut units = by_unit(&audit.tests.iter().collect::<Vec<_>>());
        for model in &audit.models {
            units.entry(&model.unit).or_default();
        }
        let file =
            |unit: &str, extension: &str| self.suite_dir().join(unit).with_extension(extension);
        for (unit, tests) in units {
            let models = audit.models.iter().filter(|model| model.unit == unit);
            let text = descriptor::write(&tests, models.cloned().collect());
            wanted.insert(file(unit, "json"), Some(text));
        }
        for (unit, source) in &rendering.units {
            wanted.insert(file(unit, "rs"), Some(source.clone()));
        }
        let old_texts = suite_target::expected_files(self.cargo.original().package);
        wanted.extend(old_texts.into_iter().map(|path| (path, None)));
        let attributes = (!rendering.files.is_empty()).then_some(expected::ATTRIBUTES);
        let texts = rendering
            .files
            .iter()
            .map(|(path, text)| (&**path, &**text));
        for (path, text) in texts.chain(attributes) {
            wanted.insert(self.suite_dir().join(path), Some(text.to_owned()));
        }
        for binary in self.crates.iter().filter_map(Crate::binary) {
            let answers = scenario::answers_of(&audit.models, binary);
            let source = (!answers.is_empty() && !self.is_plain()).then(|| {
                formatted(
                    &render::answers(&answers, true),
                    self.cargo.original().package,
                )
            });
            wanted.insert(
                self.suite_dir().join(scenario::answers_file(binary)),
                source.transpose()?,
            );
        }
        let has_scenarios = audit.tests.iter().any(|test| test.case.is_scenario());
        let has_root =
            files::read(&self.dir().join(suite::ROOT)).is_ok_and(|text| is_generated(&text));
        if has_scenarios || has_root || self.subjects().any(|subject| subject.linkable) {
            let mounted = BTreeSet::from_iter(self.modules().flat_map(|module| &module.mounts));
            let extra = hand_written
                .into_iter()
                .filter(|unit| !mounted.contains(unit));
            wanted.insert(
                self.dir().join(suite::ROOT),
                Some(self.render_root(&rendering, &format!("../{}/", suite::DIRECTORY), extra)?),
            );
        }
        let mut all = audit.rendered();
        all.extend(&faults);
        wanted.extend(self.private_target(&all)?);
        // This also notes the files that stay as they are, which an earlier version or a merge may have
        // written.
        let mut written = Written::load(self.dir());
        written.note(&wanted);
        wanted.insert(written.path(), written.text());
        if has_scenarios {
            self.add_runner(&mut wanted)?;
        }
        Ok(changed(wanted))
    }

    /// Renders the committed tests anew, without running them.
    pub fn write_again(&self) -> Result<()> {
        self.apply(self.updates(&Audit::unchecked(self, self.load_suite()?, &|_| false))?)
    }

    /// Stops before anything is written, if that would wipe out what a person wrote.
    fn keep_edits(&self, written: &Written, updates: &[Update]) -> Result<()> {
        for (path, content) in updates {
            let shown = self.shown(path);
            if let Some(edit) = written.edit_in(path, content.as_deref()) {
                return Err(Error::new(
                    format!("`{shown}` is generated, and was edited by hand: {edit}"),
                    "move your own tests to another file in `selftest/`, or change a case with `cargo selftest review`; then delete this file, and it is written anew",
                ));
            }
            for name in content
                .iter()
                .flat_map(|text| written.restored_in(path, text))
            {
                self.cargo.reporter.warn(
                    format!("`{name}` was taken out of `{shown}`, and is written again"),
                    "remove a test for good with `cargo selftest review --drop TEST`",
                );
            }
        }
        Ok(())
    }

    /// Carries out the updates, descriptors first and removals last, so that a run that is cut short
    /// loses no case.
    pub fn apply(&self, mut updates: Vec<Update>) -> Result<()> {
        let mut written = Written::load(self.dir());
        self.keep_edits(&written, &updates)?;
        let original = self.cargo.original();
        let root = self.dir().join(suite::ROOT);
        if self.is_plain() && (root.exists() || updates.iter().any(|(path, _)| *path == root)) {
            suite_target::ensure_entry(original.workspace, original.package)?;
        }
        let digests = written.path();
        if let Some((_, Some(text))) = updates.iter().find(|(path, _)| *path == digests) {
            written = Written::parse(self.dir(), text);
        }
        updates.retain(|(path, _)| *path != digests);
        let runner = self.runner_dir();
        let own = updates
            .iter()
            .filter(|(path, _)| !path.starts_with(&runner));
        written.note(own.map(|(path, content)| (path, content)));
        files::remove_unfinished(&self.suite_dir())?;
        files::remove_unfinished(self.dir().join(suite::ROOT).parent().unwrap_or(self.dir()))?;
        updates
            .sort_by_key(|(path, content)| (content.is_none(), files::has_extension(path, "rs")));
        let texts = self.suite_dir().join(expected::DIRECTORY);
        for (path, content) in updates {
            let is_new_or_gone = path.exists() != content.is_some();
            match &content {
                Some(content) => files::write(&path, content).map(drop)?,
                None => files::remove(&path)?,
            }
            if is_new_or_gone {
                self.touch_mount(&path)?;
            }
            let is_detail = path.parent() == Some(&texts)
                || (path.starts_with(&runner) && !path.ends_with("Cargo.toml"));
            if !is_detail {
                let verb = content.map_or("Removing", |_| "Writing");
                self.cargo.reporter.status(verb, self.shown(&path));
            }
        }
        // It stays if anything is in it.
        std::fs::remove_dir(texts).ok();
        std::fs::remove_dir(self.suite_dir().join(scenario::ANSWERS_DIRECTORY)).ok();
        suite_target::mark_as_generated(original.package)?;
        let is_outdated = !changed([(digests.clone(), written.text())].into()).is_empty();
        match written.text() {
            _ if !is_outdated => Ok(()),
            Some(text) => files::write(&digests, &text).map(drop),
            None => files::remove(&digests),
        }
    }

    /// Cargo cannot know that a mount depends on whether its file, or the private target, exists.
    fn touch_mount(&self, unit_file: &Path) -> Result<()> {
        let is_affected = |unit: &String| {
            unit_file.ends_with(format!("{unit}.rs")) || unit_file.ends_with(PRIVATE_ROOT)
        };
        let has_answers = |module: &Module| {
            let mut crates = self
                .crates
                .iter()
                .filter(|found| found.target.src_path == module.file);
            crates.any(|found| {
                found
                    .binary()
                    .is_some_and(|binary| unit_file.ends_with(scenario::answers_file(binary)))
            })
        };
        for module in self
            .modules()
            .filter(|module| module.mounts.iter().any(is_affected) || has_answers(module))
        {
            std::fs::File::open(&module.file)
                .and_then(|file| file.set_modified(std::time::SystemTime::now()))
                .map_err(Error::file("touch", &module.file))?;
        }
        Ok(())
    }
}

/// The dev-dependencies that a release build may lack, as code names them.
fn dev_only(package: &Package) -> BTreeSet<String> {
    let of_kind = |kind| {
        package
            .dependencies
            .iter()
            .filter(move |found| found.kind == kind)
    };
    let shipped: BTreeSet<String> = of_kind(DependencyKind::Normal)
        .filter(|found| {
            !found.optional && (found.name != tokio::CRATE || tokio::has_runtime(&found.features))
        })
        .map(name_in_code)
        .collect();
    // Where anything is embedded, `selftest` is there. A package may also list itself, for a feature.
    of_kind(DependencyKind::Development)
        .filter(|found| found.name != "selftest" && found.name != *package.name)
        .map(name_in_code)
        .filter(|name| !shipped.contains(name))
        .chain([samples::MODULE.to_owned()])
        .collect()
}

/// Those of the files that do not hold what is wanted.
pub fn changed(wanted: BTreeMap<PathBuf, Option<String>>) -> Vec<Update> {
    // Git may have converted the line endings, which is no reason to write.
    let unified = |text: &str| text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let is_as_wanted = |(path, content): &Update| {
        let found = std::fs::read_to_string(path).ok();
        match files::has_extension(path, "txt") {
            true => found == *content,
            false => found.as_deref().map(unified) == content.as_deref().map(unified),
        }
    };
    wanted
        .into_iter()
        .filter(|update| !is_as_wanted(update))
        .collect()
}

pub fn by_unit<'a>(tests: &[&'a Test]) -> BTreeMap<&'a str, Vec<&'a Test>> {
    let mut units: BTreeMap<&str, Vec<&Test>> = BTreeMap::new();
    tests
        .iter()
        .for_each(|test| units.entry(&test.unit).or_default().push(test));
    units
}
