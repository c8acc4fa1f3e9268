//! `cargo selftest contracts`, and `show --contracts`: what is in the store.

use selftest_base::exit::{Error, Result, Status};
use selftest_contracts::contract::verdict::Verdict;
use selftest_contracts::contract::{Contract, stored, text};
use selftest_events::contracts::{Contracted, Listed, compatibility};
use selftest_events::{Event, Reporter};
use selftest_host::workspace::Workspace;
use selftest_workflow::gate::store::Store;

use crate::cli::Contracts;

fn chosen(store: &Store, name: Option<&str>, reporter: &Reporter) -> Result<Vec<Contract>> {
    let known = store.providers()?;
    let mut contracts = store.contracts(None)?;
    if let Some(name) = name {
        contracts.retain(|Contract { key, .. }| {
            key.provider == name || key.consumer == name || key.to_string() == name
        });
        if contracts.is_empty() {
            return Err(Error::usage(
                format!("no contract is with or of `{name}`"),
                format!("the providers in the store are: {}", known.join(", ")),
            ));
        }
    } else if contracts.is_empty() {
        reporter.note("the store has no contract that is not retired");
    }
    Ok(contracts)
}

pub fn run(args: &Contracts, workspace: &Workspace, reporter: &Reporter) -> Result<Status> {
    let store = Store::open(args.store.get(), workspace, false)?;
    if let Some(name) = &args.retire {
        let (consumer, version) = match name.split_once('@') {
            Some((consumer, version)) => (consumer, Some(version)),
            None => (name.as_str(), None),
        };
        let provider = args
            .name
            .as_ref()
            .map(|provider| object_store::path::Path::from_iter([&**provider]));
        let retired = store.retire(consumer, version, &|found| {
            provider.as_ref().is_none_or(|provider| found == provider)
        })?;
        if retired.is_empty() {
            return Err(Error::usage(
                format!("the store has no contract of `{name}`"),
                "`cargo selftest contracts` lists them",
            ));
        }
        reporter.count("retired", retired.len());
        retired.into_iter().for_each(|(provider, version)| {
            reporter.status("Retired", format!("{consumer} {version} for {provider}"))
        });
        return Ok(Status::Success);
    }
    for contract in chosen(&store, args.name.as_deref(), reporter)? {
        let (key, digest) = (&contract.key, stored::digest(&contract));
        let mut results = store.results(key)?;
        results.retain(|found| found.contract == digest);
        reporter.count("contracts", 1);
        if results.is_empty() {
            reporter.emit(compatibility(key, None, Verdict::Unverified, Vec::new()));
        }
        for found in results {
            let verdict = found.verdict(|finding| finding.accepted.is_some());
            let version = Some(found.provider_version);
            reporter.emit(compatibility(key, version, verdict, Vec::new()));
        }
    }
    Ok(Status::Success)
}

pub fn show(args: &crate::cli::Show, workspace: &Workspace, reporter: &Reporter) -> Result<Status> {
    let variable = std::env::var("SELFTEST_STORE").ok();
    let location = args.store.as_deref().or(variable.as_deref());
    let store = Store::open(location, workspace, false)?;
    let mut page = String::new();
    for contract in chosen(&store, args.service.as_deref(), reporter)? {
        let listed = Listed {
            conversations: text::paragraphs(&contract),
            operations: contract.operations.iter().map(text::signature).collect(),
            provider: contract.key.provider,
            consumer: contract.key.consumer,
            consumer_version: contract.key.version,
            owner: contract.owner,
            gaps: contract.gaps,
        };
        page += &listed.text();
        reporter.count("contracts", 1);
        reporter.emit(Event::Contracted(Contracted::Contract(listed)));
    }
    match &args.output {
        Some(path) => {
            _ = selftest_base::files::write(path, &anstream::adapter::strip_str(&page).to_string())?
        }
        None => reporter.print(&page),
    }
    Ok(Status::Success)
}
