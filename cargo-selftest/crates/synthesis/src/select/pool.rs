//! Runs every candidate once, and keeps only the best few for each feature.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use fnv::FnvHashMap;
use selftest_base::exit::Result;
use selftest_cases::case::{Access, Case, Part, Step, print};

use selftest_cases::executor::{Fault, Request, Run};
use selftest_cases::feature::{Feature, Features};
use selftest_cases::subject::Reject;

use super::scorer::{Meter, Scorer, Screened};
use crate::rebuild::{Candidate, MOST_SETUP_CALLS, Outcome};

/// A service's other candidates are passed over once its faults have cost this much.
const MOST_FAULT_COST: usize = 400;
/// How many candidates are sent to one probe at once.
const AT_ONCE: usize = 64;
const HANG_COST: usize = 100;
const COSTLIEST_SPARE: usize = 600;
const SPARES_PER_CHANGE: usize = 2;

pub struct Scored {
    pub candidate: Candidate,
    /// The features that its target covers.
    pub features: Features,
    /// About how hard it is to read.
    pub cost: usize,
    pub fingerprint: u64,
}

#[derive(Default)]
pub struct Pool {
    /// The simplest case with the feature, and the one that has most besides.
    best: FnvHashMap<Feature, [Rc<Scored>; 2]>,
    /// For each set of features, the cost and fingerprint of the simplest case that has it.
    simplest: FnvHashMap<u64, (usize, u64)>,
    fault_cost: HashMap<String, usize>,
    pub rejects: BTreeMap<String, Reject>,
    /// The services whose candidates covered something new, since this was last emptied.
    pub fruitful: BTreeSet<String>,
    /// For each service and recorded outcome, what a replay did in its place, unless one did the same.
    pub replays: BTreeMap<(String, Outcome), Option<Outcome>>,
    /// For the random baseline: the seed, and how many cases to draw.
    lottery: Option<(u64, usize)>,
    drawn: BTreeMap<u64, Rc<Scored>>,
    /// How many more cases of each service are kept, which may catch a fault that the best ones miss.
    pub spares_wanted: usize,
    spares: BTreeMap<u64, BTreeMap<u64, Rc<Scored>>>,
}

pub fn is_too_long(case: &Case) -> bool {
    case.calls().count() > MOST_SETUP_CALLS
}

impl Scored {
    pub fn new(candidate: Candidate) -> Scored {
        let case = &candidate.case;
        let length: usize = case
            .steps
            .iter()
            .map(|step| 12 + print::expression(&step.expr, &mut |_, _| String::new()).len())
            .sum();
        let cost = 40
            + length
            + if candidate.invented { 60 } else { 0 }
            + if is_too_long(case) { 5_000 } else { 0 };
        Scored {
            fingerprint: case.fingerprint(),
            candidate,
            features: Features::new(),
            cost,
        }
    }

    /// Both orders end in the fingerprint, so that the order of the recording decides nothing.
    fn beats(&self, other: &Scored) -> [bool; 2] {
        let simplicity = |scored: &Scored| (scored.cost, scored.fingerprint);
        let richness = |scored: &Scored| {
            (
                usize::MAX - scored.features.len() * 1_000 / (400 + scored.cost),
                simplicity(scored),
            )
        };
        [
            simplicity(self) < simplicity(other),
            richness(self) < richness(other),
        ]
    }
}

/// A candidate, and what it did.
struct Tried {
    scored: Scored,
    outcome: Outcome,
    screened: Screened<Vec<Feature>>,
}

impl Tried {
    fn new(
        meter: &mut Meter,
        mut candidate: Candidate,
        mut run: Run,
        has_tokio: bool,
    ) -> Result<Tried> {
        if has_tokio && run.needs_tokio() {
            candidate.case.on_tokio = true;
            run = meter.runner.run(&candidate.case, Request::Screen)?;
        }
        if matches!(run.fault, Some(Fault::Outside { .. }))
            && super::settle::settle(meter.runner, &mut candidate.case)?
        {
            run = meter.runner.run(&candidate.case, Request::Screen)?;
        }
        let outcome = Outcome::replayed(&candidate.case, &run);
        let mut screened = meter.judge(&candidate.case, candidate.may_panic, run);
        let mut scored = Scored::new(candidate);
        if let (Ok(features), true) = (&mut screened, scored.candidate.is_shortlisted) {
            let (goals, calls) = meter.goals(&scored.candidate.case)?;
            features.extend(goals);
            scored.cost += calls;
        }
        Ok(Tried {
            scored,
            outcome,
            screened,
        })
    }
}

impl Pool {
    pub fn new(lottery: Option<(u64, usize)>) -> Pool {
        Pool {
            lottery,
            ..Pool::default()
        }
    }

    /// The executor must be prepared for the candidates.
    pub fn offer(
        &mut self,
        scorer: &mut Scorer,
        mut candidates: Vec<Candidate>,
        has_tokio: bool,
    ) -> Result<()> {
        candidates.retain(|candidate| !self.is_given_up(&candidate.case));
        let (mut rest, mut batches) = (candidates.into_iter().peekable(), Vec::new());
        while rest.peek().is_some() {
            batches.push(Vec::from_iter(rest.by_ref().take(AT_ONCE)));
        }
        let batches = scorer.each(batches, |meter, batch| {
            let cases = Vec::from_iter(batch.iter().map(|candidate| &candidate.case));
            let Some(runs) = meter.runner.run_together(&cases, Request::Screen)? else {
                return Ok(Err(batch));
            };
            let each = batch
                .into_iter()
                .zip(runs)
                .map(|(candidate, run)| Tried::new(meter, candidate, run, has_tokio));
            each.collect::<Result<Vec<_>>>().map(Ok)
        })?;
        for batch in batches {
            match batch {
                Ok(all) => all.into_iter().for_each(|tried| self.weigh(tried)),
                // One of them hangs or crashes, so each is held against its service at once.
                Err(candidates) => {
                    for candidate in candidates {
                        if !self.is_given_up(&candidate.case) {
                            let run = scorer.executor.run(&candidate.case, Request::Screen)?;
                            self.weigh(
                                scorer
                                    .once(|meter| Tried::new(meter, candidate, run, has_tokio))?,
                            );
                        }
                    }
                }
            }
        }
        Ok(())
    }

    fn is_given_up(&self, case: &Case) -> bool {
        self.fault_cost
            .get(&case.service)
            .is_some_and(|&fault_cost| fault_cost >= MOST_FAULT_COST)
    }

    fn weigh(
        &mut self,
        Tried {
            scored,
            outcome,
            screened,
        }: Tried,
    ) {
        let candidate = &scored.candidate;
        match screened {
            Ok(_) if !self.is_true_to_life(candidate, outcome) => {}
            Ok(_) if self.lottery.is_some() => self.enter(scored),
            Ok(features) => self.keep(scored, features),
            Err(run) => {
                let service = candidate.case.service.clone();
                *self.fault_cost.entry(service.clone()).or_default() += match run.fault {
                    Some(Fault::Hung) => HANG_COST,
                    Some(Fault::Crashed) => HANG_COST / 8,
                    Some(Fault::Attempt(_) | Fault::Deadlocked) => HANG_COST / 25,
                    _ => 0,
                };
                if !self.rejects.contains_key(&service) {
                    self.rejects
                        .extend(run.reject(&candidate.case).map(|reject| (service, reject)));
                }
            }
        }
    }

    /// A recorded call must end as it did. A server's error for a made-up request says nothing that should stay so.
    fn is_true_to_life(
        &mut self,
        Candidate { case, recorded, .. }: &Candidate,
        outcome: Outcome,
    ) -> bool {
        let is_answered = case.steps.iter().any(|step| step.part == Part::Outside);
        let Some(recorded) = *recorded else {
            return !outcome.is_server_error() || is_answered;
        };
        // A response that was not seen may have been an error, if the provider's answer was one.
        let is_reproduced =
            outcome.reproduces(recorded) || (is_answered && recorded == Outcome::Returns);
        let other = self
            .replays
            .entry((case.service.clone(), recorded))
            .or_insert(Some(outcome));
        other.take_if(|_| is_reproduced);
        is_reproduced
    }

    fn enter(&mut self, scored: Scored) {
        if let Some((seed, most)) = self
            .lottery
            .filter(|_| !is_too_long(&scored.candidate.case))
        {
            let ticket =
                fastrand::Rng::with_seed(selftest_base::hash::hash((seed, scored.fingerprint)))
                    .u64(..);
            self.drawn.insert(ticket, Rc::new(scored));
            if self.drawn.len() > most {
                self.drawn.pop_last();
            }
        }
    }

    fn keep(&mut self, mut scored: Scored, features: Vec<Feature>) {
        self.keep_as_spare(&scored, &features);
        // Most calls of a loop do just what a simpler one did.
        let signature = features
            .iter()
            .map(|feature| selftest_base::hash::hash(feature).wrapping_pow(2))
            .fold(0, u64::wrapping_add);
        let simplest = self.simplest.entry(signature).or_insert((usize::MAX, 0));
        if *simplest < (scored.cost, scored.fingerprint) {
            return;
        }
        *simplest = (scored.cost, scored.fingerprint);
        scored.features = features.into_iter().collect();
        let scored = Rc::new(scored);
        if scored
            .features
            .iter()
            .any(|feature| !self.best.contains_key(feature))
        {
            self.fruitful.insert(scored.candidate.case.service.clone());
        }
        for feature in &scored.features {
            let holders = self
                .best
                .entry(*feature)
                .or_insert_with(|| [Rc::clone(&scored), Rc::clone(&scored)]);
            for (contest, holder) in holders.iter_mut().enumerate() {
                if scored.beats(holder)[contest] {
                    *holder = Rc::clone(&scored);
                }
            }
        }
    }

    /// Keeps a sample of each service's cases, and of those with each earlier call that changes an object.
    /// What a setter does takes no edge of its own, and shows only in such a case.
    fn keep_as_spare(&mut self, scored: &Scored, features: &[Feature]) {
        if self.spares_wanted == 0 || scored.cost > COSTLIEST_SPARE {
            return;
        }
        let case = &scored.candidate.case;
        let is_change = |step: &&Step| {
            step.part == Part::Setup && step.expr.vars().any(|(_, access)| access != Access::Read)
        };
        let changes = case
            .steps
            .iter()
            .filter(is_change)
            .flat_map(|step| step.expr.calls());
        let samples = changes.map(|change| (change, SPARES_PER_CHANGE));
        for (change, most) in samples.chain([("", self.spares_wanted)]) {
            let key = selftest_base::hash::hash((&case.service, change));
            let spares = self.spares.entry(key).or_default();
            // The least fingerprints are a sample that the order of the calls has no part in.
            let last = spares.last_key_value().filter(|_| spares.len() == most);
            if last.is_none_or(|(last, _)| scored.fingerprint < *last) {
                let spare = Scored {
                    candidate: scored.candidate.clone(),
                    features: features.iter().copied().collect(),
                    ..*scored
                };
                spares.insert(spare.fingerprint, Rc::new(spare));
                if spares.len() > most {
                    spares.pop_last();
                }
            }
        }
    }

    pub fn spares(&self) -> impl Iterator<Item = &Rc<Scored>> {
        self.spares.values().flat_map(BTreeMap::values)
    }

    /// The best candidates without duplicates, in an order that does not depend on the recording.
    pub fn best(&self) -> Vec<Rc<Scored>> {
        let unique: BTreeMap<u64, &Rc<Scored>> = self
            .best
            .values()
            .flatten()
            .map(|scored| (scored.fingerprint, scored))
            .collect();
        unique
            .into_values()
            .chain(self.drawn.values())
            .cloned()
            .collect()
    }
}
