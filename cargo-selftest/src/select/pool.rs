//! Runs every candidate once, and keeps only the best few for each feature.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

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
    champions: HashMap<Feature, [Rc<Scored>; 2]>,
    trouble: HashMap<String, usize>,
    pub rejects: BTreeMap<String, Reject>,
}

pub fn is_too_long(case: &Case) -> bool {
    case.calls().count() > MOST_SETUP_CALLS
}

/// The features of the target, if the case runs as a test of it could.
pub fn screen(
    executor: &mut dyn Executor,
    case: &Case,
    may_panic: bool,
) -> Result<std::result::Result<Features, Run>> {
    let (run, target) = (executor.run(case, Request::Screen)?, case.target());
    let is_expected =
        may_panic && run.steps.len() == target && matches!(run.fault, Some(Fault::Panicked { .. }));
    Ok(if run.fault.is_none() || is_expected {
        Ok(feature::of_run(case, &run, |position| position == target))
    } else {
        Err(run)
    })
}

impl Scored {
    pub fn new(candidate: Candidate, features: Features) -> Scored {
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
            features,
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
    /// The executor must be prepared for the candidate.
    pub fn offer(
        &mut self,
        executor: &mut dyn Executor,
        mut candidate: Candidate,
        has_tokio: bool,
    ) -> Result<()> {
        let service = candidate.case.service.clone();
        if self
            .trouble
            .get(&service)
            .is_some_and(|&trouble| trouble >= MOST_TROUBLE)
        {
            return Ok(());
        }
        let mut outcome = screen(executor, &candidate.case, candidate.may_panic)?;
        if has_tokio
            && matches!(&outcome, Err(Run { fault: Some(Fault::Panicked { message, .. }), .. }) if message.contains("Tokio"))
        {
            candidate.case.on_tokio = true;
            outcome = screen(executor, &candidate.case, candidate.may_panic)?;
        }
        match outcome {
            Ok(features) => self.keep(Rc::new(Scored::new(candidate, features))),
            Err(mut run) => {
                *self.trouble.entry(service.clone()).or_default() += match run.fault {
                    Some(Fault::Hung) => HANG_TROUBLE,
                    Some(Fault::Crashed) => HANG_TROUBLE / 8,
                    _ => 0,
                };
                if !self.rejects.contains_key(&service) {
                    if matches!(run.fault, Some(Fault::Attempt(_))) {
                        run = executor.run(&candidate.case, Request::Observe { world: 0 })?;
                    }
                    self.rejects
                        .extend(run.reject(&candidate.case).map(|reject| (service, reject)));
                }
            }
        }
        Ok(())
    }

    fn keep(&mut self, scored: Rc<Scored>) {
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
