//! `check` for a consumer: what its providers have found of the contracts that its source has today.

use selftest_base::exit::Result;
use selftest_cases::suite::finding::Finding;
use selftest_contracts::contract::verdict::Verdict;
use selftest_contracts::contract::{Key, stored};
use selftest_events::Event;
use selftest_events::contracts::{Contracted, Notice};
use selftest_workflow::gate::Gate;
use selftest_workflow::gate::accepted::Accepted;
use selftest_workflow::project::Project;

use super::publish;

pub fn check(args: &crate::cli::Check, gate: &mut Gate, project: &Project) -> Result<()> {
    let (reporter, mut accepted) = (project.cargo.reporter, Accepted::load(project)?);
    for contract in publish::draft(project, &gate.version(project), false)?.contracts {
        let (key, digest) = (&contract.key, stored::digest(&contract));
        let Key {
            provider,
            consumer,
            version,
        } = key.clone();
        let (published, mut results) = (gate.store.contract(key)?, gate.store.results(key)?);
        let pinned = args
            .against
            .iter()
            .find(|(name, _)| *name == provider)
            .map(|(_, version)| version);
        let newest = results.last().map(|found| found.provider_version.clone());
        let wanted = pinned.cloned().or(newest.clone());
        results.retain(|found| found.contract == digest);
        let conclude = |provider_version: Option<String>, verdict, doubts| {
            reporter.emit(Event::Contracted(Contracted::Compatibility {
                provider: provider.clone(),
                provider_version,
                consumer: consumer.clone(),
                consumer_version: version.clone(),
                verdict,
                doubts,
            }));
            verdict
        };
        let result = results
            .iter()
            .find(|found| Some(&found.provider_version) == wanted.as_ref());
        let verdict = match (published.map(|found| stored::digest(&found) == digest), result) {
            (None, _) => conclude(None, Verdict::Unverified, vec!["this version has no contract in the store; run `cargo selftest publish`".to_owned()]),
            (Some(false), _) => conclude(None, Verdict::Unverified, vec!["the source has changed since this version was published; run `cargo selftest publish`".to_owned()]),
            (_, None) => conclude(wanted, Verdict::Unverified, vec!["the provider has not checked this contract; have it run `cargo selftest check` with this store".to_owned()]),
            (_, Some(result)) => {
                accepted.take_in(gate, project, result.findings.iter())?;
                for finding in &result.findings {
                    let (own, theirs) = (accepted.reason(&finding.id), finding.accepted.as_ref().map(|reason| format!("by {provider}: {reason}")));
                    reporter.count("findings", 1);
                    reporter.emit(Event::Contracted(Contracted::Finding(Box::new(Notice {
                        new: own.is_none(),
                        finding: Finding { accepted: own.or(theirs), ..finding.clone() },
                        provider: provider.clone(),
                        consumer: consumer.clone(),
                        consumer_versions: vec![version.clone()],
                        owner: contract.owner.clone(),
                        test: None,
                        source: None,
                    }))));
                }
                conclude(wanted, result.verdict(|finding| accepted.reason(&finding.id).is_some()), result.doubts.clone())
            }
        };
        gate.verdicts.push(verdict);
        let coming = results.last().filter(|last| {
            pinned.is_some_and(|pinned| *pinned != last.provider_version)
                && Some(&last.provider_version) == newest.as_ref()
        });
        if let Some(coming) = coming.filter(|found| {
            found.verdict(|finding| accepted.reason(&finding.id).is_some()) == Verdict::Incompatible
        }) {
            let version = selftest_events::contracts::printable(&coming.provider_version);
            reporter.warn(
                format!("{provider} {version} will break {consumer}"),
                "run the command without `--against` to see how",
            );
        }
    }
    Ok(())
}
