//! Asks the solver for the inputs that changing values at random would not hit on.

use std::rc::Rc;
use std::time::Instant;

use selftest::value::Value;
use selftest_cases::case::{Case, Expr};
use selftest_cases::emit::instance::Instance;
use selftest_cases::subject::Subject;

use super::seeds::with_objects_named;

/// How many of the search's cases the solver starts from.
const SEEDS: usize = 3;
/// The most cases taken from the solver, since each may add new shapes to the probe.
const MOST_CASES: usize = 40;

/// Finds an input for each path of a service.
pub trait Solver: Sync {
    /// The cases that the search is least likely to find by itself come first.
    fn solve(&self, subject: &Subject, instance: &Rc<Instance>, query: Query) -> Vec<Case>;
}

pub struct Query {
    /// Argument lists to start from. They may hold [`Value::Opaque`].
    pub seeds: Vec<Vec<Value>>,
    pub steps: usize,
    pub deadline: Option<Instant>,
    pub seed: u64,
}

/// The arguments of the target, as far as they are plain data.
fn arguments(case: &Case, count: usize) -> Option<Vec<Value>> {
    let call = case.target_call()?;
    let value = |arg: &Expr| arg.value().cloned().unwrap_or(Value::Opaque);
    (call.args.len() == count).then(|| call.args.iter().map(value).collect())
}

/// A case for each path that it finds. `furthest` are the cases that got deepest, the latest first.
pub fn cases<'c>(
    subject: &Subject,
    instance: &Rc<Instance>,
    furthest: impl Iterator<Item = &'c Case>,
    solver: &dyn Solver,
    query: Query,
) -> Vec<Case> {
    let seeds = furthest.filter_map(|case| arguments(case, instance.params.len()));
    let seeds = seeds
        .filter(|args| args.iter().any(|arg| *arg != Value::Opaque))
        .take(SEEDS)
        .collect();
    let cases = solver.solve(subject, instance, Query { seeds, ..query });
    // Tokio is slower, so the search turns to it only if a call asks for it.
    cases
        .into_iter()
        .take(MOST_CASES)
        .map(|mut case| {
            case.on_tokio = case.on_tokio && case.is_integration();
            with_objects_named(subject, instance, case)
        })
        .collect()
}
