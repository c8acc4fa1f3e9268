//! `cargo selftest publish`: a consumer's contracts, into the store.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use object_store::path::Path;
use selftest::recording::Outcome;
use selftest_base::exit::{Error, Result, Status};
use selftest_base::text::plural;
use selftest_contracts::consumer::draft::{self, Drafts};
use selftest_contracts::contract::interface::{self, Outgoing};
use selftest_contracts::contract::{Contract, Key, stored};
use selftest_contracts::talk::{Explorer, RecordedCall};
use selftest_events::Reporter;
use selftest_host::workspace::Workspace;
use selftest_symbolic::World;
use selftest_synthesis::reduce::Known;
use selftest_workflow::archive;
use selftest_workflow::gate::store::Store;
use selftest_workflow::project::{self, Project};

use super::stubs;
use crate::cli::Publish;

/// Recorded conversations are looked for among this many calls of services.
const MOST_RECORDED: usize = 2000;

/// A package's contracts, and for each of its crates the services that call a provider.
pub struct Drafted {
    pub contracts: Vec<Contract>,
    callers: Vec<Vec<usize>>,
}

pub fn draft(project: &Project, version: &str, with_recordings: bool) -> Result<Drafted> {
    let (cargo, mut drafts, mut callers) = (project.cargo, Drafts::new(), Vec::new());
    for subject in project.subjects() {
        let (world, outgoing) = (World::new(subject), Rc::new(interface::outgoing(subject)?));
        let explorer = &mut Explorer::new(&world);
        callers.push(cargo.reporter.progress("Exploring", None, |_| {
            draft::explore(&mut drafts, explorer, &outgoing)
        }));
        if with_recordings && !outgoing.is_empty() {
            add_recordings(project, &mut drafts, explorer, &outgoing)?;
        }
    }
    let (settings, package) = (cargo.workspace.settings(cargo.package)?, cargo.package);
    let owner = settings
        .owner
        .or_else(|| package.authors.first().cloned())
        .or_else(|| package.repository.clone());
    let key = |provider| Key {
        provider,
        consumer: project.name().to_owned(),
        version: version.to_owned(),
    };
    Ok(Drafted {
        contracts: drafts
            .into_iter()
            .map(|(provider, draft)| draft.finish(key(provider), owner.clone()))
            .collect(),
        callers,
    })
}

fn add_recordings(
    project: &Project,
    drafts: &mut Drafts,
    explorer: &mut Explorer,
    outgoing: &Rc<Vec<Outgoing>>,
) -> Result<()> {
    let (workspace, subject) = (project.cargo.workspace, explorer.world().subject);
    let recordings = archive::list(&archive::root(workspace));
    if recordings.is_empty() {
        return Ok(());
    }
    // The survey has only texts, and a test that is not committed yet has numbers too.
    let mut own = selftest_host::load::survey(workspace)?.policy.literals;
    let mut room = MOST_RECORDED;
    let sources = selftest_host::load::rust_files(project.cargo.package).into_iter();
    own.extend(sources.filter_map(|path| std::fs::read_to_string(path).ok()));
    let known = Known::load(workspace.root(), &own);
    for recording in &recordings {
        // Outgoing calls wait here under the call that made them. A call is recorded after all that it
        // made.
        let mut pending: BTreeMap<u64, Vec<(u64, RecordedCall)>> = BTreeMap::new();
        recording.read(workspace, project.cargo.reporter, |call| {
            let function = subject.locate(&call.signature);
            let mut made = pending.remove(&call.start).unwrap_or_default();
            let position = outgoing
                .iter()
                .position(|found| Some(found.function) == function)
                .filter(|_| room > 0);
            if let (Some(outgoing), Outcome::Returned(answer)) = (position, call.outcome) {
                let recorded = RecordedCall {
                    outgoing,
                    args: call.args,
                    answer,
                };
                made.push((call.start, recorded));
            }
            match call.parent {
                _ if made.is_empty() => {}
                Some(parent) => pending.entry(parent).or_default().extend(made),
                None => {
                    room = room.saturating_sub(1);
                    made.sort_by_key(|(start, call)| (&outgoing[call.outgoing].provider, *start));
                    let service = call.signature.label();
                    let calls = Vec::from_iter(made.into_iter().map(|(_, call)| call));
                    for calls in calls.chunk_by(|one, other| {
                        outgoing[one.outgoing].provider == outgoing[other.outgoing].provider
                    }) {
                        draft::add_recorded(drafts, explorer, outgoing, &service, calls, &known);
                    }
                }
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// The text of a contract's file. It is read back here, since every provider must be able to read it.
fn text_of(contract: &Contract) -> Result<String> {
    let text = stored::write(contract);
    let flaw = match text.len() as u64 {
        size if size > stored::MOST_BYTES => Some(format!(
            "has {size} bytes, and the limit is {}",
            stored::MOST_BYTES
        )),
        _ => stored::read(text.as_bytes()).err(),
    };
    let Some(flaw) = flaw else { return Ok(text) };
    let provider = &contract.key.provider;
    Err(Error::new(
        format!("the contract with `{provider}` cannot be stored: it {flaw}"),
        "mark the service that it comes from `#[selftest::skip]`, or split it",
    ))
}

pub fn run(args: &Publish, workspace: &Workspace, reporter: &Reporter) -> Result<Status> {
    let mut projects = project::open_all(workspace, reporter)?;
    projects.retain(Project::calls_providers);
    let mut drafted = Vec::new();
    for project in projects {
        let version = project.version_or(args.version.label.as_deref());
        drafted.push((draft(&project, &version, true)?, version, project));
    }
    if drafted.iter().all(|(found, ..)| found.contracts.is_empty()) {
        return Err(Error::new(
            "no service calls a provider",
            "mark the client `#[selftest::external(provider = \"NAME\")]`, and the functions that use it `#[selftest::service]`",
        ));
    }
    let store = Store::open(args.store.get(), workspace, true)?;
    for (Drafted { contracts, callers }, version, project) in drafted {
        let texts = contracts.iter().map(text_of).collect::<Result<Vec<_>>>()?;
        let consumer = project.name().to_owned();
        if !args.no_tests {
            let _lock = project::lock(workspace, reporter)?;
            stubs::write(&project.with_mounts()?, &callers)?;
        }
        for (contract, text) in contracts.iter().zip(texts) {
            let verb = if store.publish(&contract.key, text)? {
                "Published"
            } else {
                "Unchanged"
            };
            let recorded = contract.conversations.len() - contract.paths().count();
            let mut paths = plural(contract.conversations.len() - recorded, "conversation");
            if recorded > 0 {
                paths += &format!(" and {recorded} recorded");
            }
            let (provider, shown) = (&contract.key.provider, store.shown());
            let operations = plural(contract.operations.len(), "operation");
            reporter.status(
                verb,
                format!(
                    "{consumer} {version} for {provider} in {shown}: {paths}, over {operations}"
                ),
            );
            reporter.count("contracts", 1);
            reporter.count("conversations", contract.conversations.len());
            warn_of_gaps(contract, reporter);
        }
        let providers = contracts.iter().map(|contract| &*contract.key.provider);
        let current = Vec::from_iter(providers.map(|name| Path::from_iter([name])));
        let is_gone = |provider: &Path| !current.contains(provider);
        for (provider, _) in store.retire(&consumer, Some(&version), &is_gone)? {
            reporter.status(
                "Retired",
                format!("{consumer} {version} for {provider}, which it no longer calls"),
            );
        }
    }
    Ok(Status::Success)
}

fn warn_of_gaps(contract: &Contract, reporter: &Reporter) {
    let unknown = contract.conversations.iter().flat_map(|found| {
        let spots = found.blind_spots();
        spots.map(move |reason| format!("in `{}`, {reason}", found.service))
    });
    for gap in BTreeSet::from_iter(contract.gaps.iter().cloned().chain(unknown)) {
        reporter.warn(format!("`{}` can verify only part of this contract: {gap}", contract.key.provider), "`cargo selftest explore SERVICE` shows the line; write that step in plain Rust, or mark its function `#[selftest::external]`");
    }
}
