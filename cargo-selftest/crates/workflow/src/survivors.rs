//! The seeded faults that a package's suite does not catch, as the last `generate` found them.

use std::path::PathBuf;

use selftest_base::exit::Result;
use selftest_base::files;
use selftest_cases::suite::Test;
use selftest_events::Survivor;
use serde::{Deserialize, Serialize};

use crate::project::Project;

#[derive(Serialize, Deserialize)]
pub struct Survivors {
    /// Of the source and the tests that they were found with.
    digest: u64,
    /// That of the search.
    pub seed: u64,
    pub list: Vec<Survivor>,
}

fn path(project: &Project) -> PathBuf {
    let scratch = project.cargo.workspace.scratch();
    scratch
        .join("survivors")
        .join(format!("{}.json", project.name()))
}

fn digest(project: &Project, tests: &[Test]) -> u64 {
    let sources = project.subjects().flat_map(|subject| &subject.index.files);
    let sources = Vec::from_iter(sources.map(|file| files::read(file).ok()));
    let mut cases = Vec::from_iter(tests.iter().map(|test| (&test.id, test.case.steps.len())));
    cases.sort();
    selftest_base::hash::hash((sources, cases, project.cargo.features()))
}

impl Survivors {
    /// `None` unless they were found with this very source and these tests.
    pub fn load(project: &Project, tests: &[Test]) -> Option<Survivors> {
        let stored: Survivors = files::read_cached(&path(project))?;
        (stored.digest == digest(project, tests)).then_some(stored)
    }

    pub fn save(project: &Project, tests: &[Test], seed: u64, list: Vec<Survivor>) -> Result<()> {
        let digest = digest(project, tests);
        files::write_json(&path(project), &Survivors { digest, seed, list })
    }
}
