//! One suite on several implementations: where they differ, and which is at fault.

pub mod c;
pub mod retarget;

use serde::Serialize;

use crate::case::Standing;
use crate::check::reading::{Check, Reading};
use crate::suite::Test;

/// What an implementation made of a test, or why it could not be given it.
pub type Attempt = Result<Reading, String>;

/// A result that not every implementation gives as expected.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    pub test: String,
    /// That of its step.
    #[serde(skip)]
    pub position: usize,
    pub result: String,
    pub standing: Standing,
    pub expected: String,
    /// The result of each implementation that got this far.
    pub actual: Vec<Actual>,
    /// Those that depart from an expectation which someone has confirmed, or which another one meets.
    pub at_fault: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Actual {
    pub implementation: String,
    pub value: String,
    pub differs: bool,
}

/// `checks` has the checks of each implementation that ran the test.
pub fn differences(test: &Test, checks: &[(&str, Vec<Check>)]) -> Vec<Difference> {
    let difference = |position: usize| {
        let own: Vec<(&str, &Check, &String)> = (checks.iter())
            .filter_map(|(name, checks)| {
                let check = checks.iter().find(|check| check.position == position)?;
                Some((*name, check, check.actual.as_ref()?))
            })
            .collect();
        let (_, first, value) = own.first()?;
        let are_alike = own.iter().all(|other| other.2 == *value);
        let is_open = first.standing == Standing::Unknown && !are_alike;
        (is_open || own.iter().any(|(_, check, _)| check.differs)).then_some(())?;
        // A pending result is only what one implementation gave, and may be the wrong one.
        let is_settled = match first.standing {
            Standing::Specified | Standing::StrongAccept | Standing::Intermediate => true,
            Standing::WeakAccept => own.iter().any(|(_, check, _)| !check.differs),
            Standing::Pending | Standing::Unknown => test.case.steps[position].is_rejected,
        };
        let actual = |(name, check, value): &(&str, &Check, &String)| Actual {
            implementation: (*name).to_owned(),
            value: (*value).clone(),
            differs: check.differs,
        };
        let actual: Vec<Actual> = own.iter().map(actual).collect();
        Some(Difference {
            test: test.title(),
            position,
            result: first.expression.clone(),
            standing: first.standing,
            expected: first.expected.clone(),
            at_fault: actual
                .iter()
                .filter(|actual| actual.differs && is_settled)
                .map(|actual| actual.implementation.clone())
                .collect(),
            actual,
        })
    };
    (0..test.case.steps.len()).filter_map(difference).collect()
}
