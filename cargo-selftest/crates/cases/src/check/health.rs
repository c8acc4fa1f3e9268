//! Tells whether a committed case still holds.

use selftest::value::Value;
use selftest_base::exit::Result;

use crate::case::print::has_float;
use crate::case::{Case, Expect, Part, Step, pattern};
use crate::executor::{Fault, Request, Run, Runner};
use crate::subject::Subject;

#[derive(Clone, Debug, PartialEq)]
pub enum Health {
    Holds,
    /// The code does something else now.
    Changed {
        position: usize,
        expected: String,
        actual: String,
    },
    /// It no longer fits the API.
    Stale(String),
}

const RECORDED_CALLS: &str = "the recorded outgoing calls";

impl Health {
    pub fn makes_other_calls(&self) -> bool {
        matches!(self, Health::Changed { expected, .. } if expected == RECORDED_CALLS)
    }
}

/// Whether `==` holds for the two, which takes `-0.0` for `0.0`.
pub fn are_equal(one: &Value, other: &Value) -> bool {
    fn without_sign(value: &mut Value) {
        match value {
            Value::Float(bits) if f64::from_bits(*bits) == 0.0 => *bits = 0,
            _ => value.children_mut().for_each(without_sign),
        }
    }
    let plain = |value: &Value| {
        let mut value = value.clone();
        without_sign(&mut value);
        value
    };
    one == other || (has_float(one, &|number| number == 0.0) && plain(one) == plain(other))
}

pub fn holds(expect: &Expect, actual: Option<&Value>) -> bool {
    match (expect, actual) {
        (Expect::Equals { value, .. }, Some(actual)) => are_equal(value, actual),
        (Expect::Shows(value), Some(actual)) => value == actual,
        (Expect::Near { value, tolerance }, Some(Value::Float(bits))) => {
            (f64::from_bits(*bits) - value).abs() <= *tolerance
        }
        (Expect::Before(state) | Expect::After(state), Some(actual)) => {
            pattern::fits(state, actual)
        }
        _ => false,
    }
}

/// Whether a step that returned this is as expected.
pub fn is_met(step: &Step, actual: Option<&Value>) -> bool {
    (step.expect.as_ref()).is_none_or(|expect| holds(expect, actual) != step.is_rejected)
}

/// Whether a step that panicked with this message is as expected.
pub fn is_met_by_panic(step: &Step, message: &str) -> bool {
    !step.is_rejected
        && matches!(&step.expect, Some(Expect::Panics(part)) if message.contains(part))
}

/// How a message shows the result of a step that returned.
pub(super) fn describe_result(value: Option<&Value>) -> String {
    value.map_or("it returns".to_owned(), Value::to_string)
}

pub fn describe(step: &Step) -> String {
    let expected = match &step.expect {
        Some(Expect::Panics(_)) if step.is_rejected => return "it returns".to_owned(),
        None if step.is_checked() => "not known yet".to_owned(),
        Some(
            Expect::Equals { value, .. }
            | Expect::Shows(value)
            | Expect::Before(value)
            | Expect::After(value),
        ) => value.to_string(),
        Some(Expect::Near { value, tolerance }) => format!("{value:?} ± {tolerance:?}"),
        Some(Expect::Panics(message)) => format!("it panics with {message:?}"),
        Some(Expect::Holds(_)) => "true".to_owned(),
        Some(Expect::EndsCase) | None => "it returns".to_owned(),
    };
    if step.is_rejected {
        format!("anything but {expected}")
    } else {
        expected
    }
}

/// A service that the case calls and that the crate no longer has.
pub fn missing_call<'a>(subject: &Subject, case: &'a Case) -> Option<&'a str> {
    let is_missing = |call: &&str| {
        subject
            .function(call)
            .is_none_or(|function| !subject.can_call(function, &case.scope))
    };
    (!case.is_scenario())
        .then_some(case.service.as_str())
        .into_iter()
        .chain(case.calls())
        .find(is_missing)
}

/// How the outgoing calls differ from the recorded ones, in a case that ended with `fault`.
fn other_calls(
    executor: &mut dyn Runner,
    case: &Case,
    fault: Option<&Fault>,
) -> Result<Option<String>> {
    Ok(match fault {
        Some(Fault::Outside { faults, .. }) => Some(faults.join("; ")),
        Some(Fault::Hung | Fault::Blocked | Fault::Deadlocked) => {
            let cancelled = case.steps.iter().find_map(Step::cancelled_call);
            cancelled.map(|call| {
                format!("it does not return, and `{call}` was cancelled in the recording")
            })
        }
        // An `unwrap` of the result may have ended the case, which hides a call that is missing.
        Some(Fault::Panicked { .. }) if case.expects_outgoing() => {
            let calls_alone = case.without_steps(|step| step.part == Part::Observer);
            let run = executor.run(&calls_alone, Request::Observe { environment: 0 })?;
            match run.fault {
                Some(Fault::Outside { faults, .. }) => Some(faults.join("; ")),
                _ => None,
            }
        }
        _ => None,
    })
}

/// A result that cannot be seen is not wrong, but its assertion would not compile.
fn lacks_debug(case: &Case, run: &Run) -> bool {
    let is_compared = |step: &Step| {
        matches!(
            step.expect,
            Some(Expect::Equals { .. } | Expect::Shows(_) | Expect::Near { .. })
        )
    };
    (case.steps.iter().zip(&run.steps))
        .any(|(step, seen)| is_compared(step) && !seen.has_debug && seen.value.is_none())
}

/// Runs the case, or says why it no longer fits the API. The executor must be prepared for the
/// case.
pub fn run_if_fits(
    executor: &mut dyn Runner,
    case: &Case,
) -> Result<std::result::Result<Run, String>> {
    if let Some(error) = executor.compile_error(case) {
        return Ok(Err(format!("it no longer compiles: {error}")));
    }
    let run = executor.run(case, Request::Observe { environment: 0 })?;
    Ok(match run.fault {
        Some(ref harm @ Fault::Harmful(_)) => Err(format!("it {}", harm.phrase())),
        Some(Fault::Misfit) => Err("a result that it uses has another type now".to_owned()),
        _ if lacks_debug(case, &run) => {
            Err("it checks a result whose type has no `Debug`".to_owned())
        }
        _ => Ok(run),
    })
}

/// The executor must be prepared for the case.
pub fn health(executor: &mut dyn Runner, case: &Case) -> Result<Health> {
    let run = match run_if_fits(executor, case)? {
        Ok(run) => run,
        Err(reason) => return Ok(Health::Stale(reason)),
    };
    // Other outgoing calls are reported first, since a result that differs may only follow from
    // them.
    if let Some(actual) = other_calls(executor, case, run.fault.as_ref())? {
        return Ok(Health::Changed {
            position: case.target(),
            expected: RECORDED_CALLS.to_owned(),
            actual,
        });
    }
    let changed = |position: usize, actual: String| {
        let position = position.min(case.steps.len() - 1);
        Health::Changed {
            position,
            expected: describe(&case.steps[position]),
            actual,
        }
    };
    for (position, (step, seen)) in case.steps.iter().zip(&run.steps).enumerate() {
        if !is_met(step, seen.value.as_ref()) {
            return Ok(changed(position, describe_result(seen.value.as_ref())));
        }
    }
    Ok(match (&run.fault, case.steps.get(run.steps.len())) {
        (None, _) => Health::Holds,
        (Some(Fault::Panicked { message, .. }), Some(step)) if is_met_by_panic(step, message) => {
            Health::Holds
        }
        (Some(fault), _) => changed(run.steps.len(), format!("it {}", fault.phrase())),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sign_of_a_zero_fails_no_comparison_but_shows_in_a_text() {
        let [value, signed, other] =
            ["Some(0.0)", "Some(-0.0)", "Some(0.5)"].map(Value::from_debug);
        assert!(!holds(&Expect::Shows(value.clone()), Some(&signed)));
        let literal = None;
        let equals = Expect::Equals { value, literal };
        assert!(holds(&equals, Some(&signed)) && !holds(&equals, Some(&other)));
    }
}
