//! `cargo selftest publish`, `check` and `contracts`.

pub mod consumer;
pub mod list;
pub mod publish;
mod stubs;

use selftest_base::exit::{Error, Result, Status};
use selftest_contracts::contract::verdict::Verdict;
use selftest_events::Reporter;
use selftest_host::workspace::Workspace;
use selftest_workflow::gate::Gate;
use selftest_workflow::gate::provider::{self, Provider};
use selftest_workflow::gate::store::Store;
use selftest_workflow::project::{self, Project};

use crate::cli::Check;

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
        label: args.version.label.clone(),
        accept: args.accept.clone(),
        reason: args.reason.clone(),
        ..Gate::new(Store::open(args.store.get(), workspace, false)?)
    };
    let known = gate.store.providers()?;
    // First, so that a consumer in the same workspace sees their results.
    for project in providers {
        provider::check(&mut gate, &project.with_mounts()?, &known, true)?;
    }
    for project in &consumers {
        consumer::check(args, &mut gate, project)?;
    }
    if let Some(id) = args.accept.iter().find(|id| !gate.found.contains(*id)) {
        return Err(Error::usage(
            format!("no finding has the id `{id}`"),
            "take one from the `help` line of a finding",
        ));
    }
    for (name, verdict) in [
        ("compatible", Verdict::Compatible),
        ("incompatible", Verdict::Incompatible),
        ("unverified", Verdict::Unverified),
    ] {
        let alike = gate.verdicts.iter().filter(|found| **found == verdict);
        reporter.count(name, alike.count());
    }
    Ok(match gate.verdicts.iter().max() {
        Some(Verdict::Incompatible) => Status::Failed,
        Some(Verdict::Unverified) => Status::Undecided,
        _ => Status::Success,
    })
}
