//! Runs every candidate once, and keeps only the best few for each feature.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use fnv::FnvHashMap;

use super::feature::{self, Feature, Features};
use crate::case::{Case, print};
use crate::exit::Result;
use crate::probe::{Executor, Fault, Request, Run};
use crate::rebuild::{Candidate, MOST_SETUP_CALLS};
use crate::subject::Reject;

/// A service's other candidates are passed over once its faults have cost this much.
const MOST_TROUBLE: usize = 400;
const HANG_TROUBLE: usize = 100;

pub struct Scored {
    pub candidate: Candidate,
    /// Those of its target.
    pub features: Features,
    /// About how hard it is to read.
    pub cost: usize,
    pub fingerprint: u64,
}

#[derive(Default)]
pub struct Pool {
    /// The simplest case with the feature, and the one that has most besides.
    champions: FnvHashMap<Feature, [Rc<Scored>; 2]>,
    /// For each set of features, the cost and fingerprint of the simplest case that has it.
    simplest: FnvHashMap<u64, (usize, u64)>,
    trouble: HashMap<String, usize>,
    pub rejects: BTreeMap<String, Reject>,
}

pub fn is_too_long(case: &Case) -> bool {
    case.calls().count() > MOST_SETUP_CALLS
}

type Screened = std::result::Result<Vec<Feature>, Run>;

/// The features of the target, if the case ran as a test of it could.
fn judge(case: &Case, may_panic: bool, run: Run) -> Screened {
    let target = case.target();
    let is_expected =
        may_panic && run.steps.len() == target && matches!(run.fault, Some(Fault::Panicked { .. }));
    if run.fault.is_none() || is_expected {
        Ok(feature::of_run(case, &run, |position| position == target))
    } else {
        Err(run)
    }
}

pub fn screen(
    executor: &mut dyn Executor,
    case: &Case,
    may_panic: bool,
) -> Result<std::result::Result<Features, Run>> {
    Ok(judge(case, may_panic, executor.run(case, Request::Screen)?).map(Features::from_iter))
}

impl Scored {
    fn new(candidate: Candidate) -> Scored {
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

impl Pool {
    /// The executor must be prepared for the candidates.
    pub fn offer(
        &mut self,
        executor: &mut dyn Executor,
        mut candidates: Vec<Candidate>,
        has_tokio: bool,
    ) -> Result<()> {
        candidates.retain(|candidate| !self.is_given_up(&candidate.case));
        let cases: Vec<&Case> = candidates.iter().map(|candidate| &candidate.case).collect();
        let mut runs = executor
            .run_together(&cases, Request::Screen)?
            .into_iter()
            .flatten();
        for candidate in candidates {
            match runs.next() {
                Some(run) => self.weigh(executor, candidate, run, has_tokio)?,
                None if self.is_given_up(&candidate.case) => {}
                None => {
                    let run = executor.run(&candidate.case, Request::Screen)?;
                    self.weigh(executor, candidate, run, has_tokio)?;
                }
            }
        }
        Ok(())
    }

    fn is_given_up(&self, case: &Case) -> bool {
        self.trouble
            .get(&case.service)
            .is_some_and(|&trouble| trouble >= MOST_TROUBLE)
    }

    fn weigh(
        &mut self,
        executor: &mut dyn Executor,
        mut candidate: Candidate,
        mut run: Run,
        has_tokio: bool,
    ) -> Result<()> {
        if has_tokio
            && matches!(&run.fault, Some(Fault::Panicked { message, .. }) if message.contains("Tokio"))
        {
            candidate.case.on_tokio = true;
            run = executor.run(&candidate.case, Request::Screen)?;
        }
        match judge(&candidate.case, candidate.may_panic, run) {
            Ok(features) => self.keep(Scored::new(candidate), features),
            Err(run) => {
                let service = candidate.case.service.clone();
                *self.trouble.entry(service.clone()).or_default() += match run.fault {
                    Some(Fault::Hung) => HANG_TROUBLE,
                    Some(Fault::Crashed) => HANG_TROUBLE / 8,
                    Some(Fault::Attempt(_)) => HANG_TROUBLE / 25,
                    _ => 0,
                };
                if !self.rejects.contains_key(&service) {
                    self.rejects
                        .extend(run.reject(&candidate.case).map(|reject| (service, reject)));
                }
            }
        }
        Ok(())
    }

    fn keep(&mut self, mut scored: Scored, features: Vec<Feature>) {
        // Most calls of a loop do just what a simpler one did.
        let signature = features
            .iter()
            .map(|feature| feature::hash(feature).wrapping_pow(2))
            .fold(0, u64::wrapping_add);
        let simplest = self.simplest.entry(signature).or_insert((usize::MAX, 0));
        if *simplest < (scored.cost, scored.fingerprint) {
            return;
        }
        *simplest = (scored.cost, scored.fingerprint);
        scored.features = features.into_iter().collect();
        let scored = Rc::new(scored);
        for feature in &scored.features {
            let holders = self
                .champions
                .entry(*feature)
                .or_insert_with(|| [Rc::clone(&scored), Rc::clone(&scored)]);
            for (contest, holder) in holders.iter_mut().enumerate() {
                if scored.beats(holder)[contest] {
                    *holder = Rc::clone(&scored);
                }
            }
        }
    }

    /// Each once, in an order that depends only on what they are.
    pub fn champions(&self) -> Vec<Rc<Scored>> {
        let unique: BTreeMap<u64, &Rc<Scored>> = self
            .champions
            .values()
            .flatten()
            .map(|scored| (scored.fingerprint, scored))
            .collect();
        unique.into_values().cloned().collect()
    }
}
