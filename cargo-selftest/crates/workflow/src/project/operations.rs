//! The component's spec, and the way in for operations that people wrote.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use itertools::Itertools;
use selftest_base::exit::{Error, Result};
use selftest_base::files;
use selftest_cases::operation::edit::{Edited, Editor, Origin};
use selftest_cases::operation::{Line, Mistake, Operation};
use selftest_cases::suite::spec::{self, Spec};
use selftest_cases::suite::{Suite, Test};
use selftest_events::Reporter;
use selftest_host::build::Cargo;
use selftest_host::workspace::Workspace;
use serde::{Deserialize, Serialize};

use super::{Audit, Project, Prover, Update};

/// A file of ours, with the version of its format.
#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

/// The text of such a file.
pub(super) fn versioned_text(version: u32, content: impl Serialize) -> String {
    serde_json::to_string_pretty(&Versioned { version, content }).expect("it is plain data") + "\n"
}

/// Opens the one selected package that depends on the runtime, for a command that cannot take several.
pub fn only_package<'a>(
    workspace: &'a Workspace<'a>,
    reporter: &'a Reporter,
) -> Result<Project<'a>> {
    let packages = Vec::from_iter(workspace.annotated_packages());
    match packages[..] {
        [package] => Project::open(Cargo::new(workspace, package, reporter)),
        [] => Err(Error::new(
            "the package does not depend on `selftest`",
            "run `cargo selftest init`, which adds the dependency and annotates the API",
        )),
        _ => {
            let names = packages.iter().map(|package| &package.name).join(", ");
            Err(Error::usage(
                "this works on one package at a time",
                format!("choose one with `--package`: {names}"),
            ))
        }
    }
}

/// Reads a versioned file, or gives the default if there is none. `remedy` is the help for a
/// damaged one.
pub fn load_versioned<T: Default + for<'de> Deserialize<'de>>(
    workspace: &Workspace,
    path: &std::path::Path,
    latest: u32,
    remedy: &str,
) -> Result<T> {
    if !path.exists() {
        return Ok(T::default());
    }
    let (shown, text) = (workspace.shown(path), files::read(path)?);
    let damaged = |error| Error::new(format!("`{shown}` is damaged: {error}"), remedy);
    let json: Versioned<serde_json::Value> =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(damaged)?;
    if json.version > latest {
        return Err(Error::newer_format(&shown, json.version, latest));
    }
    serde_json::from_value(json.content).map_err(damaged)
}

impl Project<'_> {
    fn spec_path(&self) -> PathBuf {
        self.suite_dir().join(spec::FILE)
    }

    pub fn load_spec(&self) -> Result<Spec> {
        load_versioned(
            self.cargo.workspace,
            &self.spec_path(),
            spec::VERSION,
            "correct it or restore it from git, or delete it and import the XML again",
        )
    }

    /// What has to change on disk for the spec to be this one.
    pub fn spec_update(&self, spec: &Spec) -> Result<Option<Update>> {
        let update = (self.spec_path(), Some(versioned_text(spec::VERSION, spec)));
        Ok((*spec != self.load_spec()?).then_some(update))
    }

    pub fn editor<'e>(&'e self, spec: &'e Spec) -> Editor<'e> {
        Editor {
            crates: self
                .crates
                .iter()
                .map(|found| (found.binary(), &found.subject))
                .collect(),
            spec,
        }
    }

    /// Takes operations into the suite. It writes nothing unless every one compiles. The caller holds
    /// the lock.
    pub fn take_in(
        &self,
        operations: &[Operation],
        spec: &Spec,
        origin: Origin,
        explain: &dyn Fn(Mistake) -> Error,
    ) -> Result<Edited> {
        let Suite { mut tests, models } = self.load_suite()?;
        let mut ids = BTreeSet::new();
        if let Some(twice) = tests.iter().find(|test| !ids.insert(&test.id)) {
            return Err(Error::new(
                format!("a merge has left two versions of `{}`", twice.title()),
                "run `cargo selftest generate` first",
            ));
        }
        let edited = self
            .editor(spec)
            .take_in(&mut tests, operations, origin)
            .map_err(explain)?;
        let is_fresh = |test: &Test| edited.changed.contains_key(&test.id);
        let mut fresh: Vec<Test> = tests
            .iter()
            .filter(|test| is_fresh(test) && !self.is_dormant(test))
            .cloned()
            .collect();
        if !fresh.is_empty() {
            let probe_context = self.probe_context()?;
            let refusals = Prover::new(self, &probe_context, 0).compile(&mut fresh)?;
            let refused = tests.iter().filter_map(|test| {
                let line = edited.changed.get(&test.id)?.0;
                Some((line, test, refusals.get(&test.id)?))
            });
            if let Some((line, test, reject)) = refused.min_by_key(|refused| refused.0) {
                let reason = reject.reason.trim_start_matches("the rebuilt call ");
                let cause = format!("`{}` {reason}", test.title());
                let mistake = Mistake::new(Line(line), cause, "correct the operation");
                return Err(explain(mistake));
            }
        }
        let mut lints = BTreeMap::from_iter(fresh.into_iter().map(|test| (test.id, test.allow)));
        for test in &mut tests {
            if let Some(allow) = lints.remove(&test.id) {
                test.allow = allow;
            }
        }
        let mut updates =
            self.updates(&Audit::unchecked(self, Suite { tests, models }, &is_fresh))?;
        updates.extend(self.spec_update(spec)?);
        self.apply(updates)?;
        Ok(edited)
    }
}
