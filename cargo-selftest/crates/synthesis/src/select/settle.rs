//! Loosens what a case expects of its outgoing calls where the code itself is not steady.
//!
//! A request that differs from the recorded one in the same way each time is left to fail, since the
//! recorded answer was to another question.

use std::collections::BTreeMap;

use selftest::value::Value;
use selftest_base::exit::Result;
use selftest_cases::case::{Case, Part};
use selftest_cases::executor::{ENVIRONMENTS, Fault, Request, Runner};

/// Returns whether the case was changed.
pub fn settle(executor: &mut dyn Runner, case: &mut Case) -> Result<bool> {
    let mut seen: BTreeMap<(usize, String), Vec<Value>> = BTreeMap::new();
    let mut is_reordered = false;
    for environment in (0..ENVIRONMENTS).chain(0..ENVIRONMENTS) {
        if let Some(Fault::Outside { faults, requests }) =
            executor.run(case, Request::Observe { environment })?.fault
        {
            is_reordered |= faults
                .iter()
                .any(|fault| fault.starts_with(&selftest::verdict::Kind::WrongOrder.to_string()));
            requests.into_iter().for_each(|(expectation, name, value)| {
                seen.entry((expectation, name)).or_default().push(value)
            });
        }
    }
    let before = case.clone();
    for position in (1..case.steps.len())
        .filter(|&position| is_reordered && before.steps[position - 1].part == Part::Outside)
    {
        case.steps[position].allow_any_order();
    }
    let mut expectations: Vec<_> = case
        .steps
        .iter_mut()
        .filter(|step| step.part == Part::Outside)
        .collect();
    for ((expectation, argument), values) in seen {
        if let Some(step) = expectations.get_mut(expectation) {
            step.allow_variation(&argument, &values);
        }
    }
    Ok(*case != before)
}
