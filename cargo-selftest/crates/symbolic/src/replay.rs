//! Holds the interpreter against recorded calls: the same inputs must give the same result.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use selftest::recording::secret_names::{self, verdict};
use selftest::recording::{Call, Outcome, Signature};
use selftest::value::Value;
use selftest_cases::emit::instance::Instance;

use super::observed::Judge;
use super::run::{Ending, Runner};
use super::world::World;
use crate::machine::inputs::Source;

pub enum Comparison {
    Agrees,
    /// What the interpreter gave, and what was recorded.
    Differs(String, String),
    /// The recording does not show all that the call used, or the interpreter does not model it.
    Skipped,
}

pub struct Replayer<'r> {
    world: &'r World<'r>,
    judge: Judge,
    runners: HashMap<Arc<Signature>, Runner<'r>>,
}

impl<'r> Replayer<'r> {
    pub fn new(world: &'r World<'r>) -> Replayer<'r> {
        Replayer {
            world,
            judge: Judge::new(world.subject),
            runners: HashMap::new(),
        }
    }

    /// `function` is the position of the function that was called.
    pub fn compare(&mut self, function: usize, call: &Call) -> Comparison {
        let world = self.world;
        // A secret was recorded as a stand-in, and the result is that of the real one.
        let has_secret = call
            .signature
            .params
            .iter()
            .any(|(name, _)| verdict(name) != secret_names::Verdict::Plain);
        if has_secret || !world.function(function).options.redact.is_empty() {
            return Comparison::Skipped;
        }
        let runner = self
            .runners
            .entry(call.signature.clone())
            .or_insert_with(|| {
                Runner::new(
                    world,
                    Rc::new(Instance::recorded(world.subject, function, &call.signature)),
                    vec![true; call.args.len()],
                )
            });
        let run = runner.run(&Source::seeded(call.args[..].into()));
        let has_answers = run
            .call
            .as_ref()
            .is_some_and(|call| !call.answers.is_empty());
        if !run.log.doubts.is_empty()
            || run.log.has_met_unknown
            || run.log.is_unordered
            || has_answers
        {
            return Comparison::Skipped;
        }
        let differs = |ours: &Value, theirs: &Value| {
            (!self.judge.agrees(ours, theirs))
                .then(|| Comparison::Differs(ours.to_string(), theirs.to_string()))
        };
        match (&run.ending, &call.outcome) {
            (Ending::Returned(ours), Outcome::Returned(theirs)) => {
                let mut changed = call
                    .after
                    .iter()
                    .filter_map(|(at, theirs)| differs(run.after.get(*at)?, theirs));
                differs(ours, theirs)
                    .or_else(|| changed.next())
                    .unwrap_or(Comparison::Agrees)
            }
            (Ending::Panicked(..), Outcome::Panicked(_)) => Comparison::Agrees,
            (Ending::Returned(ours), Outcome::Panicked(_)) => {
                Comparison::Differs(ours.to_string(), "a panic".to_owned())
            }
            (Ending::Panicked(message, _), Outcome::Returned(theirs)) => {
                Comparison::Differs(format!("a panic ({message})"), theirs.to_string())
            }
            _ => Comparison::Skipped,
        }
    }
}
