//! `check` for a provider: judges each stored contract, has the compiled code confirm the findings, and writes their tests.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use itertools::Itertools;
use selftest_base::exit::Result;
use selftest_base::files;
use selftest_base::text::plural;
use selftest_cases::subject::Subject;
use selftest_cases::suite::finding::{Finding, Kind};
use selftest_cases::suite::{self, Fault, Test};
use selftest_contracts::contract::interface::{self, Offer};
use selftest_contracts::contract::verdict::{Assessment, Verdict};
use selftest_contracts::contract::{Contract, Ending, fingerprint, stored};
use selftest_contracts::provider::judge::Judge;
use selftest_contracts::provider::suspect::Suspect;
use selftest_contracts::talk::{Explorer, Reply};
use selftest_events::contracts::{Contracted, Notice, compatibility};
use selftest_events::{Event, Reporter};
use selftest_symbolic::World;

use super::Gate;
use super::accepted::Accepted;
use super::trial::{self, Claimed};
use crate::project::{Project, Prover};

/// How many reasons an unverified contract is given.
const MOST_DOUBTS: usize = 6;

const MOST_FINDINGS: usize = 50;

/// One contract, with what was found of it.
pub struct Judged<'j> {
    pub contract: &'j Contract,
    pub claims: Vec<Claimed>,
    pub doubts: Vec<String>,
}

/// One of a package's crates, as a provider.
pub struct Provider<'p> {
    project: &'p Project<'p>,
    position: usize,
    subject: &'p Subject,
    offers: Vec<Offer>,
}

/// Names a conversation for as long as the consumer keeps to it.
pub fn promise(steps: &[selftest_contracts::contract::Step], ending: Ending) -> String {
    format!("{:016x}", fingerprint(steps, ending))
}

impl<'p> Provider<'p> {
    fn all(project: &'p Project<'p>) -> Result<Vec<Provider<'p>>> {
        let provider = |(position, found): (usize, &'p crate::project::Crate)| {
            Ok(Provider {
                project,
                position,
                subject: &found.subject,
                offers: interface::offers(&found.subject, project.name())?,
            })
        };
        project.crates.iter().enumerate().map(provider).collect()
    }

    pub fn is_one(project: &Project) -> Result<bool> {
        Ok(Provider::all(project)?
            .iter()
            .any(|provider| !provider.offers.is_empty()))
    }

    fn judge<'c>(
        &self,
        contracts: &[&'c Contract],
        prover: &mut Prover,
    ) -> Result<Vec<Judged<'c>>> {
        let (world, cargo) = (World::new(self.subject), self.project.cargo);
        let mut judge = Judge::new(Explorer::new(&world), &self.offers);
        let judged = |contract: &&'c Contract| {
            let mut judgement = judge.hear(contract);
            let replayed = match judgement.replays.is_empty() {
                true => 0,
                false => judge.replay(&mut judgement, &mut prover.probes[self.position])?,
            };
            let doubts = judgement.doubts.iter().map(|(text, doubt)| match doubt {
                Some(doubt) => format!(
                    "{text} at {}: {}",
                    super::shown(cargo.workspace, self.subject, doubt.place),
                    doubt.reason
                ),
                None => text.clone(),
            });
            let mut judged = Judged {
                contract,
                claims: Vec::new(),
                doubts: doubts.collect(),
            };
            let suspects = judgement.suspects.finish();
            if suspects.len() > MOST_FINDINGS {
                let doubt = format!("there may be more findings than these {MOST_FINDINGS}");
                judged.doubts.push(doubt);
            }
            let mut ids = BTreeSet::new();
            for suspect in suspects.into_iter().take(MOST_FINDINGS) {
                match self.claim(contract, &suspect) {
                    Ok(claim) if !ids.insert(claim.finding.id.clone()) => {}
                    Ok(claim) => judged.claims.push(claim),
                    Err(doubt) => judged.doubts.push(doubt),
                }
            }
            cargo.reporter.count("replayed", replayed);
            if replayed > 0 {
                let examples = plural(replayed, "example");
                let doubt = format!("the compiled code was tried on {examples} instead");
                judged.doubts.push(doubt);
            }
            Ok(judged)
        };
        cargo
            .reporter
            .progress("Judging", Some(contracts.len()), |bar| {
                bar.wrap_iter(contracts.iter()).map(judged).collect()
            })
    }

    /// Makes a finding of a suspicion, with its test. An error is a doubt to report in its place.
    fn claim(
        &self,
        contract: &Contract,
        suspect: &Suspect,
    ) -> std::result::Result<Claimed, String> {
        let mut finding = suspect.finding(self.subject, contract);
        finding.place = suspect
            .place
            .map(|place| super::shown(self.project.cargo.workspace, self.subject, place));
        let source = suspect.place.and_then(|place| {
            let text = files::read(&self.subject.index.functions[place.function].file).ok()?;
            text.lines()
                .nth(place.line.checked_sub(1)? as usize)
                .map(str::to_owned)
        });
        let test = self.test_of(contract, suspect, &finding)?;
        Ok(Claimed {
            finding,
            source,
            test,
        })
    }

    /// The test that fails while the finding holds, or `None` if the finding needs none.
    /// An error is a doubt to report in place of the finding.
    fn test_of(
        &self,
        contract: &Contract,
        suspect: &Suspect,
        finding: &Finding,
    ) -> std::result::Result<Option<Test>, String> {
        let Some(scene) = &suspect.scene else {
            return Ok(None);
        };
        let is_guessed = suspect.kind == Kind::Signature && scene.run.log.has_guessed;
        if scene.is_unsure(suspect.kind) || is_guessed {
            return Err(format!(
                "it may be that {}, but that depends on a value which was not followed",
                finding.message
            ));
        } else if suspect.kind == Kind::Signature {
            return Ok(None);
        }
        let case = scene.case(self.subject, suspect.kind, &finding.message);
        let case = case.map_err(|reject| {
            format!(
                "it may be that {}, but no test can show it: {}; {}",
                finding.message, reject.reason, reject.help
            )
        })?;
        let verb = match suspect.kind {
            Kind::Unreachable => "can_succeed_for",
            Kind::Panics => "does_not_panic_for",
            Kind::Refused => "takes_what_is_sent_by",
            Kind::Drift => "refuses_what_is_held_back_by",
            Kind::Unhandled | Kind::Signature => "answers_what_is_handled_by",
        };
        let function = self
            .subject
            .function(&case.service)
            .map_or("", |function| &function.name);
        let conversation = scene.conversation;
        Ok(Some(Test {
            id: finding.id.clone(),
            name: suite::stem(&format!("{function}_{verb}_{}", contract.key.consumer)),

            binary: self.project.crates[self.position]
                .binary()
                .map(str::to_owned),
            purpose: format!("Fails while {}.", finding.message),
            covers: Vec::from_iter(
                (!finding.condition.is_empty())
                    .then(|| format!("the consumer's condition: `{}`", finding.condition)),
            ),

            fault: Some(Box::new(Fault {
                provider: contract.key.provider.clone(),
                consumer: contract.key.consumer.clone(),
                promise: promise(conversation.essence(), conversation.ending),
                is_panic: matches!(scene.run.outcome.turns[scene.turn].reply, Reply::Panic(..)),
                finding: Finding {
                    place: None,
                    ..finding.clone()
                },
                ignored: None,
            })),
            case,
            ..Test::default()
        }))
    }
}

/// Judges the package's providers by their contracts. `known` are the providers that the store has
/// contracts with.
pub fn check(
    gate: &mut Gate,
    project: &Project,
    known: &[String],
    stores_results: bool,
) -> Result<()> {
    let reporter = project.cargo.reporter;
    let providers = Provider::all(project)?;
    let mut accepted = Accepted::load(project)?;
    let committed = project.load_faults()?;
    let contracts = fetch_contracts(gate, &providers, known, reporter)?;
    let probe_context = project.probe_context()?;
    let (mut prover, mut judged) = (Prover::new(project, &probe_context, 0), Vec::new());
    // A provider's name is served by the first crate that has it.
    let server = |contract: &Contract| {
        let is_for_it = |offer: &Offer| offer.provider == contract.key.provider;
        providers
            .iter()
            .position(|provider| provider.offers.iter().any(is_for_it))
    };
    for provider in &providers {
        let is_own = |contract: &&Contract| server(contract) == Some(provider.position);
        let own = Vec::from_iter(contracts.iter().filter(is_own));
        judged.extend(provider.judge(&own, &mut prover)?);
    }
    let mut tests = trial::confirm(&prover, &mut judged, committed)?;
    let claims = judged.iter().flat_map(|found| &found.claims);
    accepted.take_in(gate, project, claims.map(|claim| &claim.finding))?;
    accepted.apply(&mut tests);
    project.write_faults(&mut tests)?;

    let mut notices: BTreeMap<(String, Kind, String), Notice> = BTreeMap::new();
    let (version, mut results) = (project.version_or(gate.label.as_deref()), Vec::new());
    for found in judged {
        let (contract, key) = (found.contract, &found.contract.key);
        let mut findings = Vec::new();
        for claim in found.claims {
            let mut finding = claim.finding;
            finding.accepted = accepted.reason(&finding.id);
            let test = tests.iter().find(|test| test.id == finding.id);
            let notice = notices
                .entry((key.consumer.clone(), finding.kind, finding.id.clone()))
                .or_insert_with(|| Notice {
                    test: test.map(Test::full_name),
                    source: claim.source,
                    ..Notice::new(finding.clone(), contract)
                });
            notice.consumer_versions.push(key.version.clone());
            findings.push(finding);
        }
        results.push(assessment(contract, &version, findings, found.doubts));
    }
    reporter.count("findings", notices.len());
    for notice in notices.into_values() {
        reporter.emit(Event::Contracted(Contracted::Finding(Box::new(notice))));
    }
    // The results are stored before a verdict is announced, since a consumer must be able to learn
    // of it.
    if stores_results {
        gate.store.put_results(&results)?;
    }
    for result in results {
        let verdict = result.verdict(|finding| finding.accepted.is_some());
        gate.verdicts.push(verdict);
        let (key, version) = (result.key(), Some(result.provider_version));
        reporter.emit(compatibility(&key, version, verdict, result.doubts));
    }
    Ok(())
}

/// The stored contracts with these providers. A provider that has never had one is unverified.
fn fetch_contracts(
    gate: &mut Gate,
    providers: &[Provider],
    known: &[String],
    reporter: &Reporter,
) -> Result<Vec<Contract>> {
    let mut contracts = Vec::new();
    let offers = providers.iter().flat_map(|provider| &provider.offers);
    for name in BTreeSet::from_iter(offers.map(|offer| &offer.provider)) {
        let found = gate.store.contracts(Some(name))?;
        if found.is_empty() && !gate.store.has_retired(name)? {
            gate.verdicts.push(Verdict::Unverified);
            reporter.warn(
                format!(
                    "no consumer has published a contract with `{name}`, so nothing was verified"
                ),
                format!("the providers in the store are: {}", known.join(", ")),
            );
        } else {
            reporter.status(
                "Checking",
                format!("{} with {name}", plural(found.len(), "contract")),
            );
        }
        contracts.extend(found);
    }
    Ok(contracts)
}

fn assessment(
    contract: &Contract,
    provider_version: &str,
    findings: Vec<Finding>,
    doubts: Vec<String>,
) -> Assessment {
    let key = &contract.key;
    let mut doubts = Vec::from_iter(doubts.into_iter().unique());
    doubts.drain(..doubts.len().saturating_sub(MOST_DOUBTS));
    Assessment {
        version: stored::VERSION,
        provider: key.provider.clone(),
        provider_version: provider_version.to_owned(),
        consumer: key.consumer.clone(),
        consumer_version: key.version.clone(),
        contract: stored::digest(contract),
        checked: SystemTime::UNIX_EPOCH
            .elapsed()
            .map_or(0, |time| time.as_secs()),
        findings,
        doubts,
    }
}
