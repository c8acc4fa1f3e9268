//! Shrinks the input of a panic, for as long as it panics at the same place.

use std::rc::Rc;

use selftest::value::Value;
use selftest_synthesis::rebuild::Argument;
use selftest_synthesis::values::simplify::{Aim, simpler};

use super::paths::class_of;
use crate::machine::inputs::Source;
use crate::run::{Run, Runner};

/// The longest input that is shrunk, in characters of its text.
const LARGEST: usize = 600;

/// `None` if calls made some of it, or if it was not understood whole.
fn plain_input(run: &Run) -> Option<Value> {
    let call = run
        .call
        .as_ref()
        .filter(|call| call.answers.is_empty() && run.log.doubts.is_empty())?;
    let given = |argument: &Argument| match argument {
        Argument::Given(value) => Some(value.clone()),
        Argument::Made { .. } => None,
    };
    call.args
        .iter()
        .map(given)
        .collect::<Option<_>>()
        .map(Value::Tuple)
}

pub fn shrunk(runner: &mut Runner, mut best: Rc<Run>, steps: usize) -> Rc<Run> {
    let limit = runner.stage.spent + steps;
    while let Some(input) = plain_input(&best) {
        let mut attempt = |option: Value| {
            (runner.stage.spent < limit).then_some(())?;
            let seeds = option.children().cloned().collect();
            let run = runner.run(&Source::seeded(seeds));
            (class_of(&run).1 == class_of(&best).1 && plain_input(&run) == Some(option))
                .then_some(run)
        };
        // Each option is a copy, so a large input has too many.
        let options = if input.to_string().len() <= LARGEST {
            simpler(&input, Aim::Smallest)
        } else {
            Vec::new()
        };
        match options.into_iter().find_map(&mut attempt) {
            Some(better) => best = Rc::new(better),
            None => break,
        }
    }
    best
}
