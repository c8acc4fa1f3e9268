//! Runs a case many times and in every environment, to see which of its results vary.

use selftest::value::Value;
use selftest_base::exit::Result;
use selftest_cases::case::Case;
use selftest_cases::executor::{ENVIRONMENTS, Fault, Request, Run, Runner, Seen};
use selftest_cases::subject::{Reject, Subject};

use super::vary::{self, Read};

/// Runs in each environment. A fair coin passes for steady once in 2^17.
const REPEATS: usize = 6;
const MOST_VALUES: usize = 32;

/// One step's results over all the runs.
pub struct Observation {
    pub first: Seen,
    /// The distinct values that were seen. `None` is a result without `Debug` text.
    pub values: Vec<Option<Value>>,
    pub variant_varies: bool,
}

/// The earliest step that did not return in some run.
pub struct Failure {
    pub position: usize,
    /// For a steady panic, with the part of the message that all runs share.
    pub fault: Fault,
    /// Every run panicked there.
    pub is_steady: bool,
    pub reject: Reject,
}

impl Observation {
    pub fn steady(&self) -> Option<&Value> {
        match self.values.as_slice() {
            [only] => only.as_ref(),
            _ => None,
        }
    }

    pub fn varies(&self) -> bool {
        self.values.len() > 1
    }
}

/// Runs the case many times, and sums up what it shows. The last, thorough look has `neighbours`.
pub fn observe(
    subject: &Subject,
    executor: &mut dyn Runner,
    case: &Case,
    neighbours: Option<&[Case]>,
) -> Result<(Vec<Observation>, Option<Failure>)> {
    let mut runs = repeated_runs(executor, case)?;
    let mut read = Read {
        always: runs.last().map(|run| run.inputs).unwrap_or_default(),
        ..Read::default()
    };
    if neighbours.is_some() {
        runs.push(executor.run(
            case,
            Request::Alone {
                environment: case.fingerprint() as usize % ENVIRONMENTS,
            },
        )?);
        read.at_first = runs.last().map(|run| run.inputs).unwrap_or_default();
    }
    let unvaried = runs.len();
    if !runs.iter().any(is_hopeless) {
        runs.extend(vary::runs(subject, executor, case, read, neighbours)?);
    }
    Ok(sum_up(case, runs, unvaried))
}

/// A case that hangs or does I/O is not worth repeating.
fn is_hopeless(run: &Run) -> bool {
    !matches!(run.fault, None | Some(Fault::Panicked { .. }))
}

/// Runs the case several times in each environment.
fn repeated_runs(executor: &mut dyn Runner, case: &Case) -> Result<Vec<Run>> {
    let mut runs = Vec::new();
    for request in (0..ENVIRONMENTS).map(|environment| Request::Observe { environment }) {
        // The first run goes alone, to learn whether the others are worth making.
        let first = executor.run(case, request)?;
        let is_last = is_hopeless(&first);
        runs.push(first);
        if is_last {
            break;
        }
        runs.extend(
            match executor.run_together(&[case; REPEATS - 1], request)? {
                Some(repeats) => repeats,
                None => (1..REPEATS)
                    .map(|_| executor.run(case, request))
                    .collect::<Result<_>>()?,
            },
        );
    }
    Ok(runs)
}

/// Merges the runs step by step. Those after the first `unvaried` had their surroundings varied.
fn sum_up(case: &Case, runs: Vec<Run>, unvaried: usize) -> (Vec<Observation>, Option<Failure>) {
    let mut observations: Vec<Observation> = Vec::new();
    let mut failure: Option<Failure> = None;
    for (number, run) in runs.into_iter().enumerate() {
        let (position, mut reject) = (run.steps.len(), run.reject(case));
        if let (Some(reject), true) = (&mut reject, number >= unvaried) {
            reject.reason = format!(
                "with another clock, environment, build or state of its statics: {}",
                reject.reason
            );
            reject.help = super::PASS_IT_IN.to_owned();
        }
        let steps = run.steps.into_iter().enumerate();
        // A step whose result was not asked for has no type.
        for (position, seen) in steps.filter(|(_, seen)| seen.ty.is_some()) {
            let Some(known) = observations.get_mut(position) else {
                observations.push(Observation {
                    values: vec![seen.value.clone()],
                    first: seen,
                    variant_varies: false,
                });
                continue;
            };
            known.variant_varies |= known.first.variant != seen.variant;
            if known.values.len() < MOST_VALUES && !known.values.contains(&seen.value) {
                known.values.push(seen.value);
            }
        }
        match (&mut failure, run.fault.zip(reject)) {
            (None, None) => {}
            (None, Some((fault, reject))) => {
                let is_steady = number == 0 && matches!(fault, Fault::Panicked { .. });
                failure = Some(Failure {
                    position,
                    fault,
                    is_steady,
                    reject,
                });
            }
            (
                Some(Failure {
                    fault: Fault::Panicked { message, .. },
                    position: first,
                    ..
                }),
                Some((Fault::Panicked { message: other, .. }, _)),
            ) if *first == position => {
                *message = shared_start(message, &other).to_owned();
            }
            (Some(known), _) => known.is_steady = false,
        }
        if failure
            .as_ref()
            .is_some_and(|failure| !failure.is_steady || failure.position != case.target())
        {
            break;
        }
    }
    (observations, failure)
}

/// The whole words that both texts start with.
pub fn shared_start<'a>(one: &'a str, other: &str) -> &'a str {
    if one == other {
        return one;
    }
    let length: usize = one
        .chars()
        .zip(other.chars())
        .take_while(|(a, b)| a == b)
        .map(|(c, _)| c.len_utf8())
        .sum();
    // Two dates or amounts may start alike by chance, so no digit is trusted.
    let shared = one[..length].trim_end_matches(char::is_alphanumeric);
    shared
        .find(|c: char| c.is_ascii_digit())
        .map_or(shared, |digit| {
            shared[..digit].trim_end_matches(char::is_alphanumeric)
        })
}

#[cfg(test)]
mod tests {
    use super::shared_start;

    #[test]
    fn a_shared_start_stops_before_what_may_be_chance() {
        assert_eq!(
            shared_start("paid at 2026-01-05", "paid at 2026-03-09"),
            "paid at "
        );
        assert_eq!(shared_start("order-af31", "order-ab77"), "order-");
        assert_eq!(shared_start("code 7", "code 7"), "code 7");
    }
}
