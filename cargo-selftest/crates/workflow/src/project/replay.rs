//! Rebuilds a crate's recorded calls, and runs them to find the best case for each feature.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;
use selftest_base::criteria::{Criteria, Criterion};
use selftest_base::exit::Result;
use selftest_cases::executor::Executor;
use selftest_cases::subject::Reject;
use selftest_models::learn::{Models, Tracer};
use selftest_source::index::Survey;
use selftest_synthesis::rebuild::{Candidate, Rebuilder};
use selftest_synthesis::select::{Pool, Scorer};

use super::Prover;
use crate::archive::Recording;

/// How many expressions of candidates are held in memory before they are run.
const BATCH: usize = 100_000;
/// How many candidates are run before their results are weighed.
pub const IN_FLIGHT: usize = 512;
/// How many shapes of step one service's candidates may add to the probe.
const SHAPES_PER_SERVICE: usize = 120;
/// A recording of tests up to this size is read twice, so that their order does not decide how an object is made.
const MOST_SCOUTED_BYTES: u64 = 8 << 20;

/// The services of which a batch of candidates showed something new.
type ProductiveServices = BTreeSet<String>;

pub struct Replay<'r, 'a, 'm> {
    pub prover: &'r mut Prover<'a>,
    /// The crate's place in its package.
    pub position: usize,
    pub survey: &'r Survey,
    pub models: &'r mut Models<'m>,
    pub criteria: &'r Criteria,
}

/// What the recordings held.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct Replayed {
    pub behaviours: usize,
    pub recorded: BTreeSet<String>,
    /// The functions that a recorded command called.
    pub in_traffic: BTreeSet<usize>,
    /// For each service, the furthest that a candidate got.
    pub rejects: BTreeMap<String, Reject>,
    /// Each service that no replay brought to a recorded outcome, with what happened in its place.
    pub not_reproduced: Vec<(String, Reject)>,
}

impl<'r, 'm> Replay<'r, '_, 'm> {
    pub fn into_scorer(self) -> Scorer<'r, 'm> {
        Scorer {
            executor: &mut self.prover.probes[self.position],
            models: self.models,
            counts_branches: self.criteria.are_of_code(),
            judge: None,
        }
    }

    pub fn scorer(&mut self) -> Scorer<'_, 'm> {
        let borrowed = Replay {
            prover: self.prover,
            models: self.models,
            ..*self
        };
        borrowed.into_scorer()
    }

    /// Rebuilds the recorded calls as candidates, and hands those to `take` in batches.
    pub fn rebuild(
        &mut self,
        recordings: &[&Recording],
        take: &mut dyn FnMut(&mut Self, Vec<Candidate>) -> Result<ProductiveServices>,
    ) -> Result<Replayed> {
        let cargo = self.prover.project.cargo;
        let subject = &self.prover.project.crates[self.position].subject;
        let wants_all = self.criteria.are_of_code() || self.criteria.has(Criterion::Random);
        let mut rebuilder = Rebuilder::new(subject, &self.survey.policy.literals, wants_all);
        let mut tracer = Tracer::new(subject);
        let mut in_traffic = BTreeSet::new();
        let is_scouted = |recording: &&&Recording| {
            recording.from_tests && recording.bytes() <= MOST_SCOUTED_BYTES
        };
        for recording in recordings.iter().filter(is_scouted) {
            recording.read(cargo.workspace, cargo.reporter, |call| {
                rebuilder.scout(call);
                Ok(())
            })?;
            rebuilder.end_scouted_process();
        }
        // A doctest or a short test says most, so it comes before a loop has used up the budgets.
        for recording in recordings.iter().sorted_by_cached_key(|it| it.bytes()) {
            let recording_is_of_command = recording.is_of_command();
            recording.read(cargo.workspace, cargo.reporter, |call| {
                let traced = tracer.trace(&call);
                if recording_is_of_command {
                    in_traffic.extend(traced.as_ref().map(|traced| traced.function));
                }
                let service = traced.and_then(|traced| {
                    Some((self.models.services.get_mut(&traced.function)?, traced))
                });
                let contender = service.and_then(|(service, traced)| {
                    rebuilder.shortlist.enter(service, &call, &traced)
                });
                rebuilder.feed(call, contender, recording.from_tests);
                if rebuilder.waiting() >= BATCH {
                    take(self, rebuilder.take())?
                        .iter()
                        .for_each(|service| rebuilder.renew_budget(service));
                }
                Ok(())
            })?;
            rebuilder.end_process(recording.from_tests);
            tracer.end_process();
        }
        rebuilder.add_unrecordable();
        take(self, rebuilder.take())?;
        Ok(Replayed {
            behaviours: rebuilder.behaviours,
            recorded: rebuilder.recorded,
            in_traffic,
            rejects: rebuilder.rejects,
            not_reproduced: Vec::new(),
        })
    }

    /// Offers the pool the candidates of the services that are `wanted`.
    pub fn screen(
        &mut self,
        recordings: &[&Recording],
        wanted: &dyn Fn(&str) -> bool,
        pool: &mut Pool,
    ) -> Result<Replayed> {
        let mut allowances = HashMap::new();
        let mut replayed = self.rebuild(recordings, &mut |this, mut candidates| {
            candidates.retain(|candidate| wanted(&candidate.case.service));
            this.run(candidates, pool, &mut allowances)?;
            Ok(std::mem::take(&mut pool.fruitful))
        })?;
        replayed.rejects.append(&mut pool.rejects);
        for ((service, recorded), other) in std::mem::take(&mut pool.replays) {
            let Some(other) = other else { continue };
            let reject = Reject::new(
                format!(
                    "a call is not reproduced: as recorded it {recorded}, and replayed it {other}"
                ),
                "it needs a state, an id or a variable of the environment that the replay lacks; pass that in, add a `#[selftest::fixture]` for it, or write a `#[selftest::case]` by hand",
            );
            replayed.rejects.insert(service.clone(), reject.clone());
            replayed.not_reproduced.push((service, reject));
        }
        Ok(replayed)
    }

    fn run(
        &mut self,
        mut candidates: Vec<Candidate>,
        pool: &mut Pool,
        allowances: &mut HashMap<String, usize>,
    ) -> Result<()> {
        let (project, probe) = (self.prover.project, &mut self.prover.probes[self.position]);
        // The simplest get the allowance first.
        candidates.sort_by_cached_key(|Candidate { case, .. }| {
            let nodes = case.steps.iter().map(|step| step.expr.nodes().len());
            (nodes.sum::<usize>(), case.fingerprint())
        });
        candidates.retain(|Candidate { case, .. }| {
            let allowance = allowances.entry(case.service.clone());
            probe.admit(case, allowance.or_insert(SHAPES_PER_SERVICE))
        });
        probe.prepare(&mut std::iter::empty())?;
        let has_tokio = project.crates[self.position].subject.has_tokio;
        let (mut scorer, reporter) = (self.scorer(), project.cargo.reporter);
        reporter.progress("Replaying", Some(candidates.len()), |bar| {
            let mut waiting = bar.wrap_iter(candidates.into_iter()).peekable();
            while waiting.peek().is_some() {
                let batch = waiting.by_ref().take(IN_FLIGHT).collect();
                pool.offer(&mut scorer, batch, has_tokio)?;
            }
            Ok(())
        })
    }
}
