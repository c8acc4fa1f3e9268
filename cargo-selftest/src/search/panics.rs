//! The panics that a search ran into, each with its smallest input.

use std::collections::{BTreeMap, BTreeSet};

use super::simplify::{Aim, simplified};
use crate::case::{Case, Expr, Part, print};
use crate::exit::Result;
use crate::index::Function;
use crate::probe::{Executor, Fault, Hit, Request, Run};
use crate::sandbox::WORLDS;

/// Any function that allocates can be asked for too much.
const OUT_OF_MEMORY: [&str; 2] = ["capacity overflow", "memory allocation"];

pub struct Panic {
    pub case: Case,
    pub message: String,
}

/// Whether its contract allows it to panic.
pub fn is_documented(function: &Function) -> bool {
    function.documents_panics || matches!(function.trait_name(), Some("Index" | "IndexMut"))
}

/// The start of a message, without the values that it tells.
pub fn kind(message: &str) -> String {
    let end = message.find(|c: char| c.is_ascii_digit() || "\n\"'".contains(c));
    let start = &message[..end.unwrap_or(message.len())];
    start
        .split(": ")
        .next()
        .unwrap_or(start)
        .trim_end_matches(['-', ' ', ':'])
        .to_owned()
}

/// The message, if it was the service that panicked and nothing that builds its arguments.
pub fn of_target<'r>(executor: &dyn Executor, case: &Case, run: &'r Run) -> Option<&'r str> {
    let message = in_target_step(case, run)?;
    // An `#[inline(always)]` service has no edge of its own, so any of the crate's will do, or arguments that cannot panic.
    let is_plain = |argument: &Expr| !matches!(argument.clone().unborrowed(), Expr::Form(_));
    let mut calls = case.steps[case.target()]
        .expr
        .forms()
        .filter(|form| form.calls.is_some());
    let was_entered =
        entered(executor, run).next().is_some() || calls.all(|call| call.args.iter().all(is_plain));
    was_entered.then_some(message)
}

fn in_target_step<'r>(case: &Case, run: &'r Run) -> Option<&'r str> {
    let Some(Fault::Panicked { message, .. }) = &run.fault else {
        return None;
    };
    let target = &case.steps[case.target()].expr;
    let is_alone =
        target.calls().count() == 1 && target.forms().all(|form| !form.rust.contains("unwrap"));
    let is_excused =
        OUT_OF_MEMORY.iter().any(|excuse| message.contains(excuse)) || run.needs_tokio();

    (run.steps.len() == case.target() && is_alone && !is_excused).then_some(message)
}

/// The functions that ran in the step that panicked.
fn entered<'e>(executor: &'e dyn Executor, run: &'e Run) -> impl Iterator<Item = &'e str> {
    let hits = match &run.fault {
        Some(Fault::Panicked { hits, .. }) => &hits[..],
        _ => &[],
    };
    hits.iter().filter_map(|hit| match hit {
        Hit::Edge { site, .. } => executor.function_at(*site),
        Hit::Comparison { .. } => None,
    })
}

/// Whether a release build might not panic, so that a test which expects it to would fail there.
pub fn needs_debug_build(
    executor: &dyn Executor,
    run: &Run,
    message: &str,
    debug_asserters: &BTreeSet<&str>,
) -> bool {
    (message.starts_with("attempt to") && message.ends_with("with overflow"))
        || entered(executor, run).any(|function| debug_asserters.contains(function))
}

impl Panic {
    /// `None` unless it comes in fresh processes, in every world.
    pub fn confirmed(self, executor: &mut dyn Executor) -> Result<Option<Panic>> {
        let mut message_of = |case: &Case, request| -> Result<Option<String>> {
            let run = executor.run(case, request)?;
            // Only a screening tells where it was.
            let message = if request == Request::Screen {
                of_target(executor, case, &run)
            } else {
                in_target_step(case, &run)
            };
            Ok(message
                .filter(|message| kind(message) == kind(&self.message))
                .map(str::to_owned))
        };
        let mut case = self.case.clone();
        for step in self
            .case
            .steps
            .iter()
            .rev()
            .filter(|step| step.part == Part::Setup)
        {
            let shorter = case.without([step.id]);
            if shorter
                .steps
                .last()
                .is_some_and(|last| last.part == Part::Target)
                && message_of(&shorter, Request::Screen)?.is_some()
            {
                case = shorter;
            }
        }
        let case = simplified(case, Aim::Smallest, &mut |case| {
            Ok(message_of(case, Request::Screen)?.is_some())
        })?;
        let messages: Option<Vec<String>> = (0..WORLDS)
            .map(|world| message_of(&case, Request::Alone { world }))
            .collect::<Result<_>>()?;
        Ok(messages
            .and_then(|mut all| all.pop())
            .map(|message| Panic { case, message }))
    }

    /// Each argument as `Debug` text, or else as the Rust that builds it, by the name of its parameter.
    pub fn witness(&self, function: &Function) -> BTreeMap<String, String> {
        fn spelled(case: &Case, expr: &Expr) -> String {
            print::expression(expr, &mut |id, _| {
                case.step(id)
                    .map_or(String::new(), |step| spelled(case, &step.expr))
            })
        }
        let args = self
            .case
            .target_call()
            .into_iter()
            .flat_map(|call| &call.args);
        let named = function.params.iter().zip(args);
        named
            .map(|(param, arg)| match arg {
                Expr::Data { value, .. } => (param.name.clone(), value.to_string()),
                built => (
                    param.name.clone(),
                    spelled(&self.case, built).replace("crate::", ""),
                ),
            })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn panics_that_differ_only_in_their_values_are_one() {
        assert_eq!(
            super::kind("byte index 12 is not a char boundary; it is inside 'é'"),
            "byte index"
        );
        assert_eq!(super::kind("no such key: tea"), "no such key");
        assert_eq!(
            super::kind("attempt to add with overflow"),
            "attempt to add with overflow"
        );
    }
}
