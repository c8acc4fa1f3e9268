//! `check` for a consumer: what its providers have found of the contracts that its source has today.

use selftest_base::exit::Result;
use selftest_cases::suite::finding::Finding;
use selftest_contracts::contract::stored;
use selftest_contracts::contract::verdict::Verdict;
use selftest_events::Event;
use selftest_events::contracts::{Contracted, Notice, compatibility, printable};
use selftest_workflow::gate::Gate;
use selftest_workflow::gate::accepted::Accepted;
use selftest_workflow::project::Project;

use super::publish;

pub fn check(args: &crate::cli::Check, gate: &mut Gate, project: &Project) -> Result<()> {
    let (reporter, mut accepted) = (project.cargo.reporter, Accepted::load(project)?);
    let label = project.version_or(gate.label.as_deref());
    for contract in publish::draft(project, &label, false)?.contracts {
        let (key, digest) = (&contract.key, stored::digest(&contract));
        let (provider, consumer) = (&key.provider, &key.consumer);
        let (published, mut results) = (gate.store.contract(key)?, gate.store.results(key)?);
        let pinned = args
            .against
            .iter()
            .find(|(name, _)| name == provider)
            .map(|(_, version)| version);
        let newest = results.last().map(|found| found.provider_version.clone());
        let wanted = pinned.cloned().or(newest.clone());
        results.retain(|found| found.contract == digest);
        let result = results
            .iter()
            .find(|found| Some(&found.provider_version) == wanted.as_ref());
        let unverified =
            |version, doubt: &str| (version, Verdict::Unverified, vec![doubt.to_owned()]);
        let is_current = published.map(|found| stored::digest(&found) == digest);
        let (provider_version, verdict, doubts) = match (is_current, result) {
            (None, _) => unverified(
                None,
                "this version has no contract in the store; run `cargo selftest publish`",
            ),
            (Some(false), _) => unverified(
                None,
                "the source has changed since this version was published; run `cargo selftest publish`",
            ),
            (_, None) => unverified(
                wanted,
                "the provider has not checked this contract; have it run `cargo selftest check` with this store",
            ),
            (_, Some(result)) => {
                accepted.take_in(gate, project, result.findings.iter())?;
                for finding in &result.findings {
                    let own = accepted.reason(&finding.id);
                    let theirs = finding
                        .accepted
                        .as_ref()
                        .map(|reason| format!("by {provider}: {reason}"));
                    let new = own.is_none();
                    let finding = Finding {
                        accepted: own.or(theirs),
                        ..finding.clone()
                    };
                    let notice = Notice {
                        new,
                        consumer_versions: vec![key.version.clone()],
                        ..Notice::new(finding, &contract)
                    };
                    reporter.count("findings", 1);
                    reporter.emit(Event::Contracted(Contracted::Finding(Box::new(notice))));
                }
                let verdict = result.verdict(|finding| accepted.reason(&finding.id).is_some());
                (wanted, verdict, result.doubts.clone())
            }
        };
        reporter.emit(compatibility(key, provider_version, verdict, doubts));
        gate.verdicts.push(verdict);
        let coming = results.last().filter(|last| {
            pinned.is_some_and(|pinned| *pinned != last.provider_version)
                && Some(&last.provider_version) == newest.as_ref()
        });
        if let Some(coming) = coming.filter(|found| {
            found.verdict(|finding| accepted.reason(&finding.id).is_some()) == Verdict::Incompatible
        }) {
            let version = printable(&coming.provider_version);
            reporter.warn(
                format!("{provider} {version} will break {consumer}"),
                "run the command without `--against` to see how",
            );
        }
    }
    Ok(())
}
