//! What a person's decision does to a test.

use itertools::Itertools;
use selftest::value::Value;

use crate::case::{Case, Expect, Part, Standing, Step};
use crate::check::reading::{Check, Reading};
use crate::operation::Written;
use crate::operation::values::{expectation, write_type};
use crate::subject::{Reject, Subject};
use crate::suite::{Test, naming};

#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// Takes today's results, with this standing.
    Accept(Standing),
    /// `result` is the name or the number of a check.
    Correct {
        result: Option<String>,
        value: String,
    },
    Reject {
        result: Option<String>,
        reason: String,
    },
}

/// A test with what the code does with it today.
pub struct Trial<'a> {
    pub subject: &'a Subject,
    pub test: &'a Test,
    pub reading: &'a Reading,
}

/// Whether a person has yet to look at it.
pub fn is_waiting(test: &Test, checks: &[Check]) -> bool {
    match checks.iter().any(|check| check.differs) {
        true => test.rejected.is_none(),
        false => test.lowest_standing() <= Standing::Pending || test.case.has_rejected(),
    }
}

/// The check that a decision is most likely about: the first that differs, and else the first that the target leads to.
pub fn main_check<'c>(case: &Case, checks: &'c [Check]) -> Option<&'c Check> {
    let first = |is_it: &dyn Fn(&Check) -> bool| checks.iter().find(|check| is_it(check));
    first(&|check| check.differs)
        .or_else(|| first(&|check| case.steps[check.position].is_rejected))
        .or_else(|| first(&|check| check.position >= case.target()))
        .or(checks.last())
}

/// Renames the test if its name describes a result that has changed. A name that a person chose
/// stays.
pub fn follow_name(old: &Test, new: &mut Test) {
    if old.filing.title.is_none()
        && old.name.starts_with(&naming::name(&old.case))
        && naming::name(&new.case) != naming::name(&old.case)
    {
        new.name = naming::name(&new.case);
    }
}

impl Trial<'_> {
    pub fn checks(&self) -> Vec<Check> {
        self.reading.checks(self.test)
    }

    /// Whether accepting means to make its expectations anew, since a result may have changed its shape.
    pub fn needs_new_oracle(&self) -> bool {
        let steps = || self.test.case.steps.iter();
        self.test.filing.title.is_none()
            && steps().all(|step| self.test.standing_of(step) != Standing::Specified)
            && (self.checks().iter().any(|check| check.differs)
                || steps().any(|step| step.is_rejected))
    }

    pub fn decide(&self, decision: &Decision) -> Result<Test, Reject> {
        let mut test = self.test.clone();
        match decision {
            Decision::Accept(standing) => self.accept(&mut test, *standing)?,
            Decision::Correct { result, value } => {
                self.correct(&mut test, &self.chosen(result.as_deref())?, value)?
            }
            Decision::Reject { result, reason } => {
                self.reject(&mut test, &self.chosen(result.as_deref())?, reason)?
            }
        }
        follow_name(self.test, &mut test);
        Ok(test)
    }

    /// The check with this name or number, or else the main one.
    fn chosen(&self, name: Option<&str>) -> Result<Check, Reject> {
        let checks = self.checks();
        let found = match name {
            Some(name) => (checks.iter().find(|check| check.name == name))
                .or_else(|| checks.get(name.parse::<usize>().ok()?.checked_sub(1)?)),
            None => main_check(&self.test.case, &checks),
        };
        found.cloned().ok_or_else(|| {
            if checks.is_empty() {
                let help = "drop it, or edit it as an operation";
                return Reject::new("it checks only its outgoing calls", help);
            }
            let listed = |(check, number): (&Check, usize)| format!("{number} (`{}`)", check.name);
            Reject::new(
                format!("it has no result `{}`", name.unwrap_or_default()),
                format!(
                    "its results are {}",
                    checks.iter().zip(1..).map(listed).join(", ")
                ),
            )
        })
    }

    /// The expectation of this value, of the kind that the step has.
    fn expecting(&self, position: usize, value: Value) -> Result<Expect, String> {
        let step = &self.test.case.steps[position];
        let tolerance = match &step.expect {
            Some(Expect::Before(_)) => return Ok(Expect::Before(value)),
            Some(Expect::After(_)) => return Ok(Expect::After(value)),
            Some(Expect::Near { tolerance, .. }) => Some(*tolerance),
            _ => None,
        };
        expectation(self.subject, &self.test.case.scope, step, value, tolerance)
    }

    /// The expectation that today's result meets.
    fn actual(&self, check: &Check) -> Result<Expect, Reject> {
        let steps = &self.test.case.steps;
        let unfit = |why: String| {
            Reject::new(
                format!("`{}` {why}", check.expression),
                "fix the code, or edit the operation",
            )
        };
        let value = self.reading.values.get(&steps[check.position].id);
        match (value, &self.reading.stop) {
            (Some(Some(value)), _) => self
                .expecting(check.position, value.clone())
                .map_err(|why| unfit(format!("gives a value that {why}"))),
            (Some(None), _) => Err(unfit("gives a value that cannot be shown".to_owned())),
            (None, Some(stop)) => match &stop.panic {
                Some(message) if stop.step == steps[steps.len() - 1].id => {
                    Ok(Expect::Panics(message.clone()))
                }
                _ => Err(unfit(format!(
                    "has no result, since the test {}",
                    stop.phrase
                ))),
            },
            (None, None) => Err(unfit("was not run".to_owned())),
        }
    }

    fn accept(&self, test: &mut Test, standing: Standing) -> Result<(), Reject> {
        let checks = self.checks();
        let is_new = |check: &&Check| {
            check.differs
                || check.standing == Standing::Unknown
                || self.test.case.steps[check.position].is_rejected
        };
        let mut renewed = Vec::new();
        for check in checks.iter().filter(is_new) {
            if check.standing == Standing::Specified {
                return Err(specified(check));
            }
            let step = &mut test.case.steps[check.position];
            (step.expect, step.is_rejected) = (Some(self.actual(check)?), false);
            renewed.push(check.position);
        }
        // An unknown result that is only computed says nothing of the others.
        if standing > Standing::Pending && test.filing.title.is_none() {
            test.standing = test.standing.max(standing);
        }
        for (position, step) in self.test.case.steps.iter().enumerate() {
            match self.test.standing_of(step) {
                _ if renewed.contains(&position) => test.set_standing(position, standing),
                Standing::Intermediate => {}
                had => test.set_standing(position, had.max(standing)),
            }
        }
        test.rejected = None;
        Ok(())
    }

    /// The expectation of what a person typed.
    fn stated(&self, position: usize, text: &str) -> Result<Expect, String> {
        let step = &self.test.case.steps[position];
        let written = Written {
            text: text.to_owned(),
            quoted: matches!(Value::from_debug(text.trim()), Value::Str(_)),
        };
        let value = match step.expect {
            Some(Expect::Before(_) | Expect::After(_)) => Some(written.value(&step.ty)),
            _ => written.checked(self.subject, &step.ty),
        };
        let name = write_type(self.subject, &step.ty);
        self.expecting(position, value.ok_or_else(|| format!("is no `{name}`"))?)
    }

    /// A check such as `is_nan()` only asks something of an earlier result, and the person may have
    /// typed that result. Finds the step that the text fits.
    fn stated_for_source(&self, mut position: usize, text: &str) -> Option<(usize, Expect)> {
        let case = &self.test.case;
        while case.steps[position].part == Part::Observer && self.test.filing.title.is_none() {
            let source = case.position(case.steps[position].expr.first_var()?);
            position = source.filter(|at| *at >= case.target())?;
            if let Ok(expect @ Expect::Equals { .. }) = self.stated(position, text) {
                return Some((position, expect));
            }
        }
        None
    }

    fn correct(&self, test: &mut Test, check: &Check, text: &str) -> Result<(), Reject> {
        let (position, expect) = match self.stated(check.position, text) {
            Ok(expect) => (check.position, expect),
            Err(why) => self
                .stated_for_source(check.position, text)
                .ok_or_else(|| {
                    let Check { expression, .. } = check;
                    let help = format!("write the value of `{expression}` as `Debug` prints it");
                    Reject::new(format!("`{}` {why}", text.escape_debug()), help)
                })?,
        };
        let step = &mut test.case.steps[position];
        (step.expect, step.is_rejected) = (Some(expect), false);
        let id = step.id;
        test.set_standing(position, Standing::Specified);
        if position != check.position {
            let asks = |step: &Step| step.part == Part::Observer && step.expr.has_var(id);
            test.case = test.case.without_steps(asks);
            test.case.renumber();
        }
        if !test.case.has_rejected() {
            test.rejected = None;
        }
        Ok(())
    }

    fn reject(&self, test: &mut Test, check: &Check, reason: &str) -> Result<(), Reject> {
        test.rejected = Some(reason.to_owned());
        // The test fails already, so its expectation can stay.
        if check.differs {
            return Ok(());
        }
        let step = &mut test.case.steps[check.position];
        let expect = match &step.expect {
            _ if check.standing == Standing::Specified => return Err(specified(check)),
            Some(Expect::Before(_) | Expect::After(_) | Expect::Holds(_) | Expect::EndsCase) => {
                return Err(Reject::new(
                    "only a value or a panic can be rejected",
                    "correct this result instead",
                ));
            }
            Some(expect) if !step.is_rejected => expect.clone(),
            _ => self.actual(check)?,
        };
        (step.expect, step.is_rejected) = (Some(expect), true);
        test.set_standing(check.position, Standing::Pending);
        // What was seen after a wrong result may follow from it, and would keep the test red once that is mended.
        for at in check.position + 1..test.case.steps.len() {
            let step = &test.case.steps[at];
            if step.part == Part::Observer
                && test.standing_of(step) < Standing::StrongAccept
                && test.filing.title.is_none()
            {
                test.case.steps[at].uncheck();
            }
        }
        prune(test);
        Ok(())
    }
}

/// Takes out the observers that nothing checks any more.
fn prune(test: &mut Test) {
    let case = &mut test.case;
    while let Some(at) = (case.steps.iter()).rposition(|step| {
        step.part == Part::Observer
            && !step.is_checked()
            && !case.is_used(step.id)
            && test.filing.title.is_none()
    }) {
        case.steps.remove(at);
    }
    case.renumber();
}

fn specified(check: &Check) -> Reject {
    Reject::new(
        format!(
            "`{}` is specified to be {}, and no tool changes that",
            check.expression, check.expected
        ),
        "fix the code; if the specification has changed, state the new value with `--correct`",
    )
}
