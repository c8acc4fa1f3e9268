//! Finds inputs for which some terms hold: by trying likely values, and failing that with z3.

mod characters;
mod climb;
mod formula;
mod simple;
mod smt;
mod z3_thread;

use std::time::Instant;

use fnv::FnvHashSet;
use selftest_source::term::{Assignment, Domain, Op, Term};

use formula::Formula;
use z3_thread::Z3Thread;

/// The longest text or collection that an input may have.
pub const LONGEST: usize = 2048;
/// Lengths are kept below this where they can be.
const SHORT: usize = 40;
/// How many of z3's resource units cost one step, and how many operations in trying values do.
const UNITS_PER_STEP: usize = 2;
const GATES_PER_STEP: usize = 8;
/// The steps that a query to z3 costs before it does any work.
const QUERY_STEPS: usize = 1500;

pub enum Answer {
    /// Values for the variables that bear on the goal.
    Found(Assignment),
    Impossible,
    Unknown(String),
}

pub struct Solver {
    z3: Z3Thread,
    /// The most steps that one query may take.
    pub most_steps: usize,
    /// The steps that queries took since this was last emptied.
    pub spent: usize,
    /// The formulas that have no model, if it is to remember them.
    pub refuted: Option<FnvHashSet<u64>>,
}

impl Solver {
    pub fn new(seed: u64, most_steps: usize, deadline: Option<Instant>) -> Solver {
        Solver {
            z3: Z3Thread::start(seed, deadline),
            most_steps,
            spent: 0,
            refuted: None,
        }
    }

    /// Makes `goal` hold and keeps `given` holding, which they do for the values that they have now.
    pub fn solve(&mut self, given: &[Term], goal: &Term) -> Answer {
        let formula = Formula::new(given, goal);
        self.spent += given.len() + formula.size();
        let values = match self.values(&formula) {
            Ok(values) => values,
            Err(answer) => return answer,
        };
        let found = longest(&formula, &values);
        for limit in [SHORT, LONGEST].into_iter().filter(|&limit| limit < found) {
            let lengths = formula
                .variables
                .iter()
                .filter(|variable| variable.domain == Domain::Length);
            let goal = lengths.fold(goal.clone(), |goal, length| {
                goal.and(&length.with(Op::Le, limit as i128))
            });
            let bounded = Formula::new(given, &goal);
            if let Ok(values) = self.values(&bounded) {
                return Answer::Found(bounded.assignment(&values));
            }
        }
        match found <= LONGEST {
            true => Answer::Found(formula.assignment(&values)),
            false => Answer::Unknown(format!("it takes an input longer than {LONGEST}")),
        }
    }

    fn values(&mut self, formula: &Formula) -> Result<Vec<u128>, Answer> {
        let print = self.refuted.as_ref().map(|_| formula.fingerprint());
        if let (Some(known), Some(print)) = (&self.refuted, print)
            && known.contains(&print)
        {
            return Err(Answer::Impossible);
        }
        let found = simple::guess(formula)
            .or_else(|| climb::climb(formula))
            .map_or_else(|| self.ask_z3(formula), Ok)
            .or_else(|answer| match answer {
                Answer::Unknown(_) => simple::run_of_ones(formula).ok_or(answer),
                _ => Err(answer),
            });
        if let (Err(Answer::Impossible), Some(known)) = (&found, &mut self.refuted) {
            known.extend(print);
        }
        let values = found.map(|values| simple::shrink(formula, values));
        self.spent += formula.work.take() / GATES_PER_STEP;
        values
    }

    fn ask_z3(&mut self, formula: &Formula) -> Result<Vec<u128>, Answer> {
        let most_units = self.most_steps.saturating_mul(UNITS_PER_STEP);
        let (reply, units) = self.z3.ask(formula, most_units);
        self.spent += QUERY_STEPS + units / UNITS_PER_STEP;
        match reply {
            Ok(Some(values)) if formula.holds(&values) => Ok(values),
            Ok(Some(_)) => Err(Answer::Unknown(
                "the solver's model does not meet the condition".to_owned(),
            )),
            Ok(None) => Err(Answer::Impossible),
            Err(reason) => Err(Answer::Unknown(reason.to_owned())),
        }
    }
}

fn longest(formula: &Formula, values: &[u128]) -> usize {
    let lengths = formula
        .variables
        .iter()
        .zip(values)
        .filter(|(variable, _)| variable.domain == Domain::Length);
    lengths
        .map(|(_, &length)| length as usize)
        .max()
        .unwrap_or(0)
}
