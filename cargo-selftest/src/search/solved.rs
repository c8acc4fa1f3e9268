//! Asks the solver for the inputs that changing values at random would not hit on.

use std::rc::Rc;

use selftest::value::Value;

use super::seeds::with_objects_named;
use crate::case::{Case, Expr};
use crate::explore::{self, Request};
use crate::rebuild::instance::Instance;
use crate::subject::Subject;

/// How many of the search's cases the solver starts from.
const SEEDS: usize = 3;
/// Each may bring new shapes into the probe.
const MOST_CASES: usize = 40;

/// The arguments of the target, as far as they are plain data.
fn arguments(case: &Case, count: usize) -> Option<Vec<Value>> {
    let call = case.target_call()?;
    let value = |arg: &Expr| {
        if let Expr::Data { value, .. } = arg {
            value.clone()
        } else {
            Value::Opaque
        }
    };
    (call.args.len() == count).then(|| call.args.iter().map(value).collect())
}

/// A case for each path that it finds. `furthest` are the cases that got deepest, the latest first.
pub fn cases<'c>(
    subject: &Subject,
    instance: &Rc<Instance>,
    furthest: impl Iterator<Item = &'c Case>,
    request: Request,
) -> Vec<Case> {
    let seeds = furthest.filter_map(|case| arguments(case, instance.params.len()));
    let seeds = seeds
        .filter(|args| args.iter().any(|arg| *arg != Value::Opaque))
        .take(SEEDS)
        .collect();
    let mut paths = explore::paths(subject, instance, &Request { seeds, ..request });
    // The search finds the short paths itself, but makes up no answers.
    paths.sort_by_key(|path| {
        (
            path.answers.is_empty(),
            std::cmp::Reverse(path.decisions.len()),
        )
    });
    let cases = paths
        .iter()
        .flat_map(|path| explore::case_for(subject, Rc::clone(instance), path));
    // Tokio is slower, so the search turns to it only if a call asks for it.
    cases
        .take(MOST_CASES)
        .map(|case| {
            with_objects_named(
                subject,
                instance,
                Case {
                    on_tokio: case.on_tokio && case.is_integration(),
                    ..case
                },
            )
        })
        .collect()
}
