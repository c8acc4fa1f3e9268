//! The deploy gate: checks providers and consumers against the contracts in a store.

pub mod accepted;
pub mod provider;
pub mod store;
pub mod trial;

use std::collections::BTreeSet;

use selftest_base::exit::Result;
use selftest_cases::subject::Subject;
use selftest_contracts::contract::verdict::Verdict;
use selftest_host::workspace::Workspace;
use selftest_symbolic::Place;

use self::accepted::Accepted;
use self::provider::Provider;
use self::store::Store;
use crate::project::{self, Project};

/// A place in the source as `FILE:LINE`.
fn shown(workspace: &Workspace, subject: &Subject, place: Place) -> String {
    let file = &subject.index.functions[place.function].file;
    format!("{}:{}", workspace.shown(file), place.line)
}

/// What one run of `check` has come to.
pub struct Gate {
    /// The version to go by, in place of the package's.
    pub label: Option<String>,
    /// The ids of the findings to accept, and why.
    pub accept: Vec<String>,
    pub reason: Option<String>,
    pub store: Store,
    pub verdicts: Vec<Verdict>,
    /// The ids of all findings.
    pub found: BTreeSet<String>,
}

impl Gate {
    pub fn new(store: Store) -> Gate {
        Gate {
            label: None,
            accept: Vec::new(),
            reason: None,
            store,
            verdicts: Vec::new(),
            found: BTreeSet::new(),
        }
    }
}

/// The provider's half of `check`, for `generate`, which leaves the store as it is. `None` if there was nothing to check,
/// and else whether a consumer is incompatible.
pub fn check_providers(
    store: Option<&str>,
    projects: &[Project],
    workspace: &Workspace,
) -> Result<Option<bool>> {
    let mut providers = Vec::new();
    for project in projects {
        providers.extend(Provider::is_one(project)?.then_some(project));
    }
    if providers.is_empty() || !Store::is_set_up(store, workspace)? {
        return Ok(None);
    }
    let mut gate = Gate::new(Store::open(store, workspace, false)?);
    let known = gate.store.providers()?;
    for project in providers {
        provider::check(&mut gate, project, &known, false)?;
    }
    Ok(Some(gate.verdicts.contains(&Verdict::Incompatible)))
}

/// What the Rust files of the findings should hold, where they do not.
pub fn stale_files(project: &Project) -> Result<Vec<project::Update>> {
    let mut tests = project.load_faults()?;
    Accepted::load(project)?.apply(&mut tests);
    project.fault_updates(&tests)
}
