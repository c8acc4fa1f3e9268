//! Adds to a crate's suite what the recordings cover and the suite does not.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::case::Case;
use crate::commands::project::{Audit, Bench};
use crate::commands::record::Recorder;
use crate::commands::record::archive::{self, Recording};
use crate::exit::Result;
use crate::files;
use crate::index::Survey;
use crate::oracle::check::Health;
use crate::oracle::{self, Completed, Prying};
use crate::probe::Executor;
use crate::rebuild::{Candidate, Rebuilder};
use crate::report::plural;
use crate::select::{self, Feature, Features, MOST_TESTS, Pick, Pool, Selector};
use crate::subject::{Reject, Subject};
use crate::suite::{self, Standing, Test, naming};

/// How many steps of candidates are held in memory before they are run.
const BATCH: usize = 60_000;
/// How many are sent to the probe at once.
const IN_FLIGHT: usize = 64;
/// How many shapes of step one service's candidates may add to the probe.
const SHAPES_PER_SERVICE: usize = 120;
/// How often another candidate is tried for what a refused one would have covered.
const RETRIES: usize = 4;
const MOST_PASSES: usize = 4;

/// What became of one crate's recordings.
#[derive(Default)]
pub struct Findings {
    pub behaviours: usize,
    pub recorded: BTreeSet<String>,
    /// For each service, the furthest that a candidate got.
    pub rejects: BTreeMap<String, Reject>,
    /// The edges and boundaries that the recording covers, and how many of those the suite does.
    pub reachable: usize,
    pub covered: usize,
}

pub struct Grower<'g, 'a> {
    pub bench: &'g mut Bench<'a>,
    pub audit: &'g mut Audit,
    pub survey: &'g Survey,
    pub recorder: &'g Recorder<'g>,
    pub recordings: &'g [Recording],
    /// Whether damaged recordings are still to be reported.
    pub warns: bool,
}

impl<'a> Grower<'_, 'a> {
    fn subject(&self, position: usize) -> &'a Subject {
        &self.bench.project.crates[position].subject
    }

    pub fn grow(&mut self, position: usize) -> Result<Findings> {
        if self.subject(position).services().next().is_none() {
            return Ok(Findings::default());
        }
        let (pool, mut findings) = self.screen(position)?;
        let champions = pool.champions();
        findings.rejects.extend(pool.rejects);
        let project = self.bench.project;
        let binary = project.crates[position].binary();
        let tested: BTreeSet<String> = self
            .audit
            .tested_services(binary)
            .into_iter()
            .map(str::to_owned)
            .collect();
        let mut covered = Features::new();
        for test in self
            .audit
            .tests
            .iter()
            .filter(|test| test.binary.as_deref() == binary && !project.is_dormant(test))
        {
            covered.extend(select::coverage(&mut self.bench.probes[position], &test.case)?.0);
        }
        let committed = self.audit.tests.iter().map(|test| &test.case);
        let still_needed: Vec<&Case> = champions
            .iter()
            .map(|scored| &scored.candidate.case)
            .chain(committed)
            .collect();
        self.bench.probes[position].keep_only(&still_needed);
        let mut repeatable = None;
        // The last pass is what a second `generate` would do, and adds nothing.
        for pass in 0..MOST_PASSES {
            let (before, mut tried) = (self.audit.tests.len(), BTreeSet::new());
            for retry in 0..RETRIES {
                let wants_variety =
                    |service: &str| pass == 0 && retry == 0 && !tested.contains(service);
                let room = MOST_TESTS.saturating_sub(self.audit.tests.len());
                let mut selector = Selector {
                    executor: &mut self.bench.probes[position],
                    covered: covered.clone(),
                    room,
                    wants_variety: &wants_variety,
                };
                let picks = project.cargo.reporter.progress("Selecting", None, |_| {
                    selector.select(&champions, &mut tried)
                })?;
                if picks.is_empty() {
                    break;
                }
                let mut drafts = self.complete(
                    position,
                    picks,
                    if pass == 0 {
                        Prying::Avoided
                    } else {
                        Prying::Allowed
                    },
                    &mut findings,
                )?;
                let is_slight = |pick: &Pick| {
                    tested.contains(&pick.candidate.case.service)
                        && pick.gain.iter().all(|feature| {
                            !matches!(feature, Feature::Edge(_) | Feature::Service(_))
                        })
                };
                if drafts.iter().any(|(pick, ..)| is_slight(pick)) {
                    let repeatable = match &mut repeatable {
                        Some(known) => known,
                        unknown => unknown.insert(self.record_again(position)?),
                    };
                    drafts
                        .retain(|(pick, ..)| !is_slight(pick) || repeatable.contains(&pick.origin));
                }
                covered.extend(self.adopt(position, drafts, &mut findings)?);
            }
            if pass > 0 && self.audit.tests.len() == before {
                break;
            }
        }
        let reachable: Features = champions
            .iter()
            .flat_map(|scored| &scored.features)
            .copied()
            .filter(|feature| matches!(feature, Feature::Edge(_) | Feature::Boundary(..)))
            .collect();
        (findings.reachable, findings.covered) =
            (reachable.len(), reachable.intersection(&covered).count());
        Ok(findings)
    }

    /// Rebuilds every recorded call, and hands the candidates over in batches.
    fn rebuild(
        &self,
        position: usize,
        recordings: &[&Recording],
        warns: bool,
        take: &mut dyn FnMut(Vec<Candidate>) -> Result<()>,
    ) -> Result<Findings> {
        let cargo = self.bench.project.cargo;
        let mut rebuilder = Rebuilder::new(self.subject(position), &self.survey.literals);
        for recording in recordings {
            recording.read(cargo.workspace, warns.then_some(cargo.reporter), |call| {
                rebuilder.feed(call, recording.from_tests);
                if rebuilder.waiting() >= BATCH {
                    take(rebuilder.take())
                } else {
                    Ok(())
                }
            })?;
            rebuilder.end_process(recording.from_tests);
        }
        rebuilder.add_unrecordable();
        take(rebuilder.take())?;
        Ok(Findings {
            behaviours: rebuilder.behaviours,
            recorded: rebuilder.recorded,
            rejects: rebuilder.rejects,
            ..Findings::default()
        })
    }

    fn screen(&mut self, position: usize) -> Result<(Pool, Findings)> {
        let (subject, reporter) = (self.subject(position), self.bench.project.cargo.reporter);
        let (mut pool, mut allowances) = (Pool::default(), HashMap::new());
        let mut probes = std::mem::take(&mut self.bench.probes);
        let probe = &mut probes[position];
        let warns = std::mem::take(&mut self.warns);
        let findings = self.rebuild(
            position,
            &self.recordings.iter().collect::<Vec<_>>(),
            warns,
            &mut |mut candidates| {
                // The simplest get the allowance first.
                candidates.sort_by_cached_key(|Candidate { case, .. }| {
                    (
                        case.steps
                            .iter()
                            .map(|step| step.expr.nodes().len())
                            .sum::<usize>(),
                        case.fingerprint(),
                    )
                });
                candidates.retain(|Candidate { case, .. }| {
                    probe.admit(
                        case,
                        allowances
                            .entry(case.service.clone())
                            .or_insert(SHAPES_PER_SERVICE),
                    )
                });
                probe.prepare(&mut std::iter::empty())?;
                reporter.progress("Replaying", Some(candidates.len()), |bar| {
                    let mut waiting = bar.wrap_iter(candidates.into_iter()).peekable();
                    while waiting.peek().is_some() {
                        pool.offer(
                            probe,
                            waiting.by_ref().take(IN_FLIGHT).collect(),
                            subject.has_tokio,
                        )?;
                    }
                    Ok(())
                })
            },
        );
        self.bench.probes = probes;
        let findings = findings?;
        if findings.behaviours > 0 {
            let name = &subject.index.crate_name;
            reporter.status(
                "Replayed",
                format!(
                    "{} to {} of {name}",
                    plural(findings.behaviours, "call"),
                    plural(findings.recorded.len(), "service")
                ),
            );
        }
        Ok((pool, findings))
    }

    /// The candidates of a second recording. A test with random data meets a boundary now and then,
    /// and would add to the suite each time; what it does not do twice is left out.
    fn record_again(&self, position: usize) -> Result<BTreeSet<u64>> {
        let project = self.bench.project;
        let directory = project.cargo.workspace.scratch().join("second-recording");
        self.recorder.tests(project, &directory, true)?;
        let second = archive::list(&directory);
        let others = self.recordings.iter().filter(|recording| {
            !recording
                .path
                .starts_with(self.recorder.directory_for(project))
        });
        let mut fingerprints = BTreeSet::new();
        self.rebuild(
            position,
            &others.chain(&second).collect::<Vec<_>>(),
            false,
            &mut |candidates| {
                fingerprints.extend(
                    candidates
                        .iter()
                        .map(|candidate| candidate.case.fingerprint()),
                );
                Ok(())
            },
        )?;
        files::remove(&directory)?;
        Ok(fingerprints)
    }

    /// Gives the picks their expected results. Each comes with all that it then covers.
    fn complete(
        &mut self,
        position: usize,
        picks: Vec<Pick>,
        prying: Prying,
        findings: &mut Findings,
    ) -> Result<Vec<(Pick, Completed, Features)>> {
        let (subject, reporter) = (self.subject(position), self.bench.project.cargo.reporter);
        let probe = &mut self.bench.probes[position];
        let cases = picks
            .iter()
            .map(|pick| (pick.candidate.case.clone(), pick.candidate.may_panic));
        let outcomes = reporter.progress("Observing", None, |_| {
            oracle::complete(subject, probe, cases, prying)
        })?;
        let (mut drafts, mut checked) = (Vec::new(), Vec::new());
        for (pick, outcome) in picks.into_iter().zip(outcomes) {
            match outcome {
                Ok(completed) => {
                    let (all, asserted) = select::coverage(probe, &completed.case)?;
                    drafts.push((pick, completed, all));
                    checked.push(asserted);
                }
                Err(reject) => drop(findings.rejects.insert(pick.candidate.case.service, reject)),
            }
        }
        let mut keep = select::without_redundant(
            &drafts
                .iter()
                .map(|(pick, ..)| &pick.gain)
                .zip(&checked)
                .collect::<Vec<_>>(),
        )
        .into_iter();
        drafts.retain(|_| keep.next() == Some(true));
        Ok(drafts)
    }

    /// Adds the drafts that are proved to the suite, and returns what those cover.
    fn adopt(
        &mut self,
        position: usize,
        drafts: Vec<(Pick, Completed, Features)>,
        findings: &mut Findings,
    ) -> Result<Features> {
        let (subject, binary) = (
            self.subject(position),
            self.bench.project.crates[position].binary(),
        );
        let (mut all, committed) = (self.audit.tests.clone(), self.audit.tests.len());
        let mut coverage = BTreeMap::new();
        for (pick, Completed { case, masked }, features) in drafts {
            let Some(unit) = subject
                .function(&case.service)
                .and_then(|function| suite::unit_of(subject, function))
            else {
                continue;
            };
            let id = suite::id_for(&pick.candidate.case, binary);
            if all.iter().all(|test| test.id != id) {
                coverage.insert(id.clone(), (case.service.clone(), features));
                let purpose = naming::purpose(&case.service, &pick.gain, &|site| {
                    self.bench.probes[position].function_at(site)
                });
                let standing = if pick.candidate.invented {
                    Standing::Pending
                } else {
                    Standing::WeakAccept
                };
                let (name, binary) = (naming::name(&case), binary.map(str::to_owned));
                all.push(Test {
                    id,
                    name,
                    unit,
                    binary,
                    purpose,
                    standing,
                    features: Vec::new(),
                    allow: Vec::new(),
                    masked,
                    case,
                });
            }
        }
        naming::make_unique(&mut all);
        let mut new = all.split_off(committed);
        for (id, reject) in self.bench.prove(&self.audit.rendered(), &mut new)? {
            findings
                .rejects
                .extend(coverage.remove(&id).map(|(service, _)| (service, reject)));
        }
        self.audit.health.extend(new.iter().map(|_| Health::Holds));
        self.audit.tests.extend(new);
        Ok(coverage
            .into_values()
            .flat_map(|(_, features)| features)
            .collect())
    }
}
