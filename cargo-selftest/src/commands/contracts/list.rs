//! `cargo selftest contracts`, and `show --contracts`: what is in the store.

use std::io::Write;

use selftest_base::exit::{Error, Result, Status};
use selftest_contracts::contract::verdict::Verdict;
use selftest_contracts::contract::{Contract, stored, text};
use selftest_events::contracts::{Contracted, Listed};
use selftest_events::{Event, MessageFormat, Reporter};
use selftest_host::workspace::Workspace;
use selftest_workflow::gate::store::Store;

use crate::cli::Contracts;

fn chosen(store: &Store, name: Option<&str>, reporter: &Reporter) -> Result<Vec<Contract>> {
    let known = store.providers()?;
    let mut contracts = store.contracts(None)?;
    contracts.retain(|contract| {
        name.is_none_or(|name| {
            [
                &contract.key.provider,
                &contract.key.consumer,
                &contract.key.to_string(),
            ]
            .contains(&&name.to_owned())
        })
    });
    match name.filter(|_| contracts.is_empty()) {
        Some(name) => Err(Error::new(
            format!("no contract is with or of `{name}`"),
            format!("the providers in the store are: {}", known.join(", ")),
        )
        .with_status(Status::Usage)),
        None => {
            if contracts.is_empty() {
                reporter.note("the store has no contract that is not retired");
            }
            Ok(contracts)
        }
    }
}

pub fn run(args: &Contracts, workspace: &Workspace, reporter: &Reporter) -> Result<Status> {
    let store = Store::open(args.store.get(), workspace, false)?;
    if let Some(name) = &args.retire {
        let (consumer, version) = name
            .split_once('@')
            .map_or((&**name, None), |(consumer, version)| {
                (consumer, Some(version))
            });
        let provider = args
            .name
            .as_ref()
            .map(|provider| object_store::path::Path::from_iter([&**provider]));
        let retired = store.retire(consumer, version, &|found| {
            provider.as_ref().is_none_or(|provider| found == provider)
        })?;
        if retired.is_empty() {
            return Err(Error::new(
                format!("the store has no contract of `{name}`"),
                "`cargo selftest contracts` lists them",
            )
            .with_status(Status::Usage));
        }
        reporter.count("retired", retired.len());
        retired.into_iter().for_each(|(provider, version)| {
            reporter.status("Retired", format!("{consumer} {version} for {provider}"))
        });
        return Ok(Status::Success);
    }
    for contract in chosen(&store, args.name.as_deref(), reporter)? {
        let (key, digest) = (&contract.key, stored::digest(&contract));
        let results = store
            .results(key)?
            .into_iter()
            .filter(|found| found.contract == digest);
        let mut lines = Vec::from_iter(results.map(|found| {
            (
                found.verdict(|finding| finding.accepted.is_some()),
                Some(found.provider_version),
            )
        }));
        lines.extend(lines.is_empty().then_some((Verdict::Unverified, None)));
        reporter.count("contracts", 1);
        for (verdict, provider_version) in lines {
            reporter.emit(Event::Contracted(Contracted::Compatibility {
                provider: key.provider.clone(),
                provider_version,
                consumer: key.consumer.clone(),
                consumer_version: key.version.clone(),
                verdict,
                doubts: Vec::new(),
            }));
        }
    }
    Ok(Status::Success)
}

pub fn show(args: &crate::cli::Show, workspace: &Workspace, reporter: &Reporter) -> Result<Status> {
    let store = args
        .store
        .clone()
        .or_else(|| std::env::var("SELFTEST_STORE").ok());
    let (store, name, output) = (
        store.as_deref(),
        args.service.as_deref(),
        args.output.as_deref(),
    );
    let mut page = String::new();
    for contract in chosen(&Store::open(store, workspace, false)?, name, reporter)? {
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
    match output {
        Some(path) => {
            _ = selftest_base::files::write(path, &anstream::adapter::strip_str(&page).to_string())?
        }
        // A closed pipe is the reader's choice.
        None if reporter.output().message_format == MessageFormat::Human => {
            _ = anstream::stdout().write_all(page.as_bytes())
        }
        None => {}
    }
    Ok(Status::Success)
}
