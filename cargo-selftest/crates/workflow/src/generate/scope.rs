//! Which functions of a large package have changed since it was searched.
//!
//! That decides what is searched, and so the suite. It is therefore committed, and no cache.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use selftest_base::exit::Result;
use selftest_base::files;
use selftest_base::hash::hash;
use selftest_cases::history::code::Code;
use selftest_cases::suite::Test;
use selftest_host::load;
use selftest_source::index::Function;

use super::Options;
use crate::archive;
use crate::project::{Project, suite_target};

/// A package with fewer services is soon searched whole.
const LEAST_SERVICES: usize = 100;
const HEADER: &str = "# By these, `cargo selftest` sees which code it has searched. Delete this file to have it search all.";

/// The file and the line of each function that has changed.
pub struct Scope(BTreeSet<(PathBuf, usize)>);

/// The package's own tests and docs, and whatever else is no part of an item.
fn digest_of_rest(project: &Project, code: &Code) -> u64 {
    let pieces = code
        .places()
        .map(|(file, lines, _)| (file, lines))
        .into_group_map();
    let rest = |file: PathBuf| {
        let own = pieces.get(&*file).map_or(&[][..], Vec::as_slice);
        let text = files::read(&project.cargo.workspace.original_path(&file)).unwrap_or_default();
        let lines = (1..)
            .zip(text.lines().map(str::trim))
            .filter(|(number, line)| {
                line.starts_with("///")
                    || line.starts_with("//!")
                    || !(line.is_empty()
                        || line.starts_with("//")
                        || own.iter().any(|it| it.contains(number)))
            });
        hash(lines.map(|(_, line)| line).join("\n"))
    };
    hash(Vec::from_iter(
        load::rust_files(project.cargo.package)
            .into_iter()
            .map(rest),
    ))
}

/// A change to any of these has the whole package searched.
fn first_line(project: &Project, options: &Options, code: &Code, tests: &[Test]) -> String {
    let Options {
        criteria,
        max_tests,
        explores,
        seed,
        ..
    } = options;
    let settings = [
        &project.cargo.package.metadata,
        &project.cargo.workspace.metadata.workspace_metadata,
    ]
    .map(|it| it["selftest"].to_string());
    let choices = (
        criteria,
        max_tests,
        explores,
        seed,
        settings,
        project.cargo.features(),
        env!("CARGO_PKG_VERSION"),
    );
    let ids = BTreeSet::from_iter(tests.iter().map(|test| &test.id));
    let runs = archive::digest_of_runs(project.cargo.workspace);
    format!(
        "all {:016x}",
        hash((choices, ids, runs, digest_of_rest(project, code)))
    )
}

impl Scope {
    /// `None` if all is to be searched.
    pub fn of(project: &Project, options: &Options, code: &Code, tests: &[Test]) -> Option<Scope> {
        let text = files::read(&suite_target::searched_file(
            project.cargo.original().package,
        ))
        .ok()?;
        let lines = BTreeSet::from_iter(text.lines());
        let has_binary = project.crates.iter().any(|found| found.binary().is_some());
        (options.budget.is_none()
            && !has_binary
            && lines.contains(&*first_line(project, options, code, tests)))
        .then_some(())?;
        let functions = project
            .subjects()
            .flat_map(|subject| &subject.index.functions);
        let places: BTreeMap<&Path, Vec<usize>> = functions
            .map(|it| (&*it.file, it.line))
            .into_group_map()
            .into_iter()
            .collect();
        let mut changed = BTreeSet::new();
        for (file, range, _) in code
            .places()
            .filter(|(.., it)| !lines.contains(&*format!("{it:016x}")))
        {
            let count = changed.len();
            changed.extend(
                places
                    .get(file)?
                    .iter()
                    .filter(|line| range.contains(line))
                    .map(|line| (file.to_owned(), *line)),
            );
            // A type or a constant may bear on any function.
            (changed.len() > count).then_some(())?;
        }
        Some(Scope(changed))
    }

    pub fn has(&self, function: &Function) -> bool {
        self.0.contains(&(function.file.clone(), function.line))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Notes that this code has been searched, for a suite with these tests.
    pub fn save(project: &Project, options: &Options, code: &Code, tests: &[Test]) -> Result<()> {
        let path = suite_target::searched_file(project.cargo.original().package);
        if project.service_count() < LEAST_SERVICES || tests.is_empty() {
            return files::remove(&path);
        }
        let pieces = code
            .fingerprints()
            .into_iter()
            .map(|it| format!("{it:016x}"))
            .join("\n");
        files::write(
            &path,
            &format!(
                "{HEADER}\n{}\n{pieces}\n",
                first_line(project, options, code, tests)
            ),
        )
        .map(drop)
    }
}
