//! `cargo selftest publish`, `check` and `contracts`.

mod accepted;
mod consumer;
pub mod list;
mod provider;
pub mod publish;
mod store;
mod stubs;
mod trial;

use std::collections::BTreeSet;

use super::project::{self, Project};
use crate::cli::{Check, StoreFlag};
use crate::contract::verdict::Verdict;
use crate::exit::{Error, Result, Status};
use crate::explore::Place;
use crate::index;
use crate::report::Reporter;
use crate::subject::Subject;
use crate::workspace::Workspace;
use accepted::Accepted;
use provider::Provider;
use store::Store;

fn shown(workspace: &Workspace, subject: &Subject, place: Place) -> String {
    format!(
        "{}:{}",
        workspace.shown(&subject.index.functions[place.function].file),
        place.line
    )
}

/// What one run of `check` has come to.
struct Gate<'g> {
    args: &'g Check,
    store: Store,
    verdicts: Vec<Verdict>,
    /// The ids of all findings.
    found: BTreeSet<String>,
}

impl Gate<'_> {
    fn version(&self, project: &Project) -> String {
        self.args
            .version
            .label
            .clone()
            .unwrap_or_else(|| project.cargo.package.version.to_string())
    }
}

pub fn check(args: &Check, workspace: &Workspace, reporter: &Reporter) -> Result<Status> {
    let _lock = project::lock(workspace, reporter)?;
    let (mut providers, mut consumers) = (Vec::new(), Vec::new());
    for project in project::open_all(workspace, reporter)? {
        if project.calls_providers() {
            consumers.push(Project::open(project.cargo)?);
        }
        providers.extend(Provider::is_one(&project)?.then_some(project));
    }
    if providers.is_empty() && consumers.is_empty() {
        return Err(Error::new(
            "nothing here provides a service or calls a provider",
            "mark a provider `#[selftest::component(provides = \"NAME\")]`, and its client `#[selftest::external(provider = \"NAME\")]`",
        ));
    }
    let mut gate = Gate {
        args,
        store: Store::open(&args.store, workspace, false)?,
        verdicts: Vec::new(),
        found: BTreeSet::new(),
    };
    let known = gate.store.providers()?;
    // First, so that a consumer in the same workspace sees their results.
    for project in providers {
        provider::check(&mut gate, &project.with_mounts()?, &known, true)?;
    }
    consumers
        .iter()
        .try_for_each(|project| consumer::check(&mut gate, project))?;
    if let Some(id) = args.accept.iter().find(|id| !gate.found.contains(*id)) {
        return Err(Error::new(
            format!("no finding has the id `{id}`"),
            "take one from the `help` line of a finding",
        )
        .with_status(Status::Usage));
    }
    for (name, verdict) in [
        ("compatible", Verdict::Compatible),
        ("incompatible", Verdict::Incompatible),
        ("unverified", Verdict::Unverified),
    ] {
        reporter.count(
            name,
            gate.verdicts
                .iter()
                .filter(|found| **found == verdict)
                .count(),
        );
    }
    Ok(match gate.verdicts.iter().max() {
        Some(Verdict::Incompatible) => Status::Failed,
        Some(Verdict::Unverified) => Status::Undecided,
        _ => Status::Success,
    })
}

/// The provider's half of `check`, for `generate`, which leaves the store as it is. `None` if there was nothing to check,
/// and else whether a consumer is incompatible.
pub fn check_providers(
    store: &StoreFlag,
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
    let args = &Check::default();
    let mut gate = Gate {
        args,
        store: Store::open(store, workspace, false)?,
        verdicts: Vec::new(),
        found: BTreeSet::new(),
    };
    let known = gate.store.providers()?;
    providers
        .into_iter()
        .try_for_each(|project| provider::check(&mut gate, project, &known, false))?;
    Ok(Some(gate.verdicts.contains(&Verdict::Incompatible)))
}

/// What the Rust files of the findings should hold, where they do not.
pub fn stale_files(project: &Project) -> Result<Vec<project::Update>> {
    let mut tests = project.load_faults()?;
    Accepted::load(project)?.apply(&mut tests);
    project.fault_updates(&tests)
}

fn open_lab(project: &Project) -> Result<crate::probe::Lab> {
    let (workspace, reporter) = (project.cargo.workspace, project.cargo.reporter);
    project::open_lab(workspace, reporter, &index::survey(workspace)?)
}
