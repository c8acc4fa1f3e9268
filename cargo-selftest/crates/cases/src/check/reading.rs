//! Every result of one run of a case, beside what was expected of it.

use std::collections::BTreeMap;

use selftest::value::Value;
use serde::Serialize;

use super::health::{describe, describe_result, is_met, is_met_by_panic};
use crate::case::{Case, Expect, Standing, VarId};
use crate::executor::{Fault, Run};
use crate::suite::{self, Test};

/// What an implementation did with a case.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    /// The results of the steps that returned. `None` is a result that cannot be shown.
    pub values: BTreeMap<VarId, Option<Value>>,
    pub stop: Option<Stop>,
}

/// The step that did not return.
#[derive(Clone, Debug, PartialEq)]
pub struct Stop {
    pub step: VarId,
    /// Completes "it …".
    pub phrase: String,
    pub panic: Option<String>,
}

/// One result that is checked, or a step that did not return.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Check {
    #[serde(skip)]
    pub position: usize,
    /// A name that no other check of the test has.
    pub name: String,
    pub expression: String,
    pub standing: Standing,
    pub expected: String,
    /// `None` if the run did not get that far.
    pub actual: Option<String>,
    pub differs: bool,
    /// How far a number is from the expected one.
    pub error: Option<f64>,
}

impl Reading {
    pub fn of(case: &Case, run: &Run) -> Reading {
        let step = case.steps.get(run.steps.len()).or(case.steps.last());
        let stop = |fault: &Fault| Stop {
            step: step.map_or(0, |step| step.id),
            phrase: fault.phrase(),
            panic: match fault {
                Fault::Panicked { message, .. } => Some(message.clone()),
                _ => None,
            },
        };
        Reading {
            values: (case.steps.iter().zip(&run.steps))
                .map(|(step, seen)| (step.id, seen.value.clone()))
                .collect(),
            stop: run.fault.as_ref().map(stop),
        }
    }

    /// The results that a passing run must have had. Those with a tolerance or a pattern are left
    /// out, since a pass does not tell them exactly.
    pub fn of_pass(case: &Case) -> Reading {
        let mut reading = Reading::default();
        for step in case.steps.iter().filter(|step| !step.is_rejected) {
            if let Some(value) = step.expect.as_ref().and_then(Expect::exact_value) {
                reading.values.insert(step.id, Some(value.clone()));
            }
        }
        reading
    }

    pub fn checks(&self, test: &Test) -> Vec<Check> {
        let (shown, mut checks) = (suite::shown_steps(&test.case), Vec::<Check>::new());
        for (position, step) in test.case.steps.iter().enumerate() {
            let stop = self.stop.as_ref().filter(|stop| stop.step == step.id);
            if !step.is_checked() && stop.is_none() {
                continue;
            }
            let value = self.values.get(&step.id);
            let (actual, differs) = match (stop, value) {
                (Some(Stop { phrase, panic, .. }), _) => {
                    let is_expected = panic
                        .as_ref()
                        .is_some_and(|text| is_met_by_panic(step, text));
                    (Some(format!("it {phrase}")), !is_expected)
                }
                (_, Some(value)) => (
                    Some(describe_result(value.as_ref())),
                    !is_met(step, value.as_ref()),
                ),
                _ => (None, false),
            };
            let expected = match &step.expect {
                _ if step.is_rejected => None,
                Some(Expect::Near { value, .. }) => Some(Value::Float(value.to_bits())),
                other => other.as_ref().and_then(Expect::exact_value).cloned(),
            };
            let expression = shown(position);
            let base = step.name.as_ref().unwrap_or(&expression);
            let is_taken = |name: &str| checks.iter().any(|check| check.name == name);
            checks.push(Check {
                position,
                name: suite::naming::unused(base, |number| format!("{base} ({number})"), is_taken),
                expression,
                standing: test.standing_of(step),
                expected: describe(step),
                actual,
                differs,
                error: expected.and_then(|expected| distance(&expected, value?.as_ref()?)),
            });
        }
        checks
    }
}

/// The largest difference between the numbers in two values of one shape, if they have any.
pub fn distance(one: &Value, other: &Value) -> Option<f64> {
    let found = match (one, other) {
        (Value::Int(one), Value::Int(other)) => one.abs_diff(*other) as f64,
        (Value::Float(one), Value::Float(other)) => {
            (f64::from_bits(*one) - f64::from_bits(*other)).abs()
        }
        _ if one.children().count() != other.children().count() => return None,
        _ => (one.children().zip(other.children()))
            .filter_map(|(one, other)| distance(one, other))
            .reduce(f64::max)?,
    };
    found.is_finite().then_some(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_distance_is_that_of_the_numbers_furthest_apart() {
        let between = |one, other| distance(&Value::from_debug(one), &Value::from_debug(other));
        assert_eq!(
            between("Some((1.5, [2, 9]))", "Some((1.0, [2, 6]))"),
            Some(3.0)
        );
        assert_eq!(between("[1]", "[1, 2]"), None);
        assert_eq!(between("NaN", "1.0"), None);
        assert_eq!(between("true", "false"), None);
    }
}
