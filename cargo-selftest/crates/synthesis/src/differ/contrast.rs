//! What one run on each version says of a case.

use selftest::value::Value;
use selftest_cases::case::{Case, Expect, Part};
use selftest_cases::check::health::holds;
use selftest_cases::executor::{Fault, Run, Seen};
use selftest_cases::history::edits::{NEW, OLD};
use selftest_cases::internals::Internals;

/// The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// Only the newer version panics, hangs or aborts.
    Panics,
    /// It gives an error or nothing where the older one succeeded.
    Fails,
    Differs,
    /// Only the older one panics or fails.
    Recovers,
    /// Only the last digits of floats differ.
    Rounds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Clue {
    /// A caller can see the difference.
    Plain(Severity),
    /// Private state differs, which some observer may show.
    Hidden,
    /// Nothing differs that `Debug` prints.
    None,
}

impl Severity {
    /// For two results, by their variants.
    pub fn of_variants(old: &str, new: &str) -> Severity {
        match (old, new) {
            ("Ok", "Err") | ("Some", "None") => Severity::Fails,
            ("Err", "Ok") | ("None", "Some") => Severity::Recovers,
            _ => Severity::Differs,
        }
    }
}

fn are_near(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Float(one), Value::Float(other)) => {
            let [one, other] = [*one, *other].map(f64::from_bits);
            // An `f32` is shown with at most nine digits.
            let is_short = |number: f64| (number as f32).to_string().parse() == Ok(number);
            let share = if is_short(one) && is_short(other) {
                4.0 * f64::from(f32::EPSILON)
            } else {
                1e-12
            };
            one.total_cmp(&other).is_eq()
                || ((one - other).abs() <= share * one.abs() && one.is_finite())
        }
        (Value::Record { name, .. }, Value::Record { name: theirs, .. }) if name != theirs => false,
        _ if one.children().next().is_none() => one == other,
        _ => {
            one.children().count() == other.children().count()
                && one
                    .children()
                    .zip(other.children())
                    .all(|(one, other)| are_near(one, other))
        }
    }
}

/// Such a run does not tell which step it was in.
pub fn is_stuck(run: &Run) -> bool {
    matches!(
        run.fault,
        Some(Fault::Hung | Fault::Crashed | Fault::Deadlocked)
    )
}

/// Any other fault says that the case does not fit this version, or that the sandbox has stopped it.
pub fn is_comparable(run: &Run) -> bool {
    is_stuck(run)
        || matches!(
            run.fault,
            None | Some(Fault::Panicked { .. } | Fault::Blocked)
        )
}

/// The strongest clue, and the position of the first step that gives it.
pub fn contrast(internals: &Internals, case: &Case, runs: [&Run; 2]) -> (Clue, usize) {
    let (target, common) = (
        case.target(),
        runs[OLD].steps.len().min(runs[NEW].steps.len()),
    );
    // The oracle has picked the steps of such a case that are API.
    let has_oracle = case.steps.iter().any(|step| step.expect.is_some());
    let at_step = |position: usize| {
        let (step, [old, new]) = (&case.steps[position], runs.map(|run| &run.steps[position]));
        let is_near = matches!(&step.expect, Some(near @ Expect::Near { .. }) if holds(near, new.value.as_ref()));
        let is_open = |seen: &Seen| {
            seen.value
                .as_ref()
                .is_some_and(|it| internals.can_be_asserted(it))
        };
        let values = old.value.as_ref().zip(new.value.as_ref());
        let differs_openly = values.is_some_and(|(one, other)| {
            let is_told = internals.elided(one) != internals.elided(other);
            is_told
                && internals.differ_openly(one, other)
                && (step.part == Part::Target || is_open(old))
        });
        match () {
            () if old.variant != new.variant
                && !old.variant.is_empty()
                && !new.variant.is_empty() =>
            {
                Clue::Plain(Severity::of_variants(&old.variant, &new.variant))
            }
            () if is_near || old.value == new.value || (has_oracle && step.expect.is_none()) => {
                Clue::None
            }
            () if differs_openly && values.is_some_and(|(one, other)| are_near(one, other)) => {
                Clue::Plain(Severity::Rounds)
            }
            () if differs_openly => Clue::Plain(Severity::Differs),
            () => Clue::Hidden,
        }
    };
    let is_plain = |(clue, _): &(Clue, usize)| matches!(clue, Clue::Plain(_));
    let mut steps = (target..common).map(|position| (at_step(position), position));
    let ends_first = |side: usize| match [side, 1 - side].map(|side| &runs[side].fault) {
        [Some(_), None] => true,
        [Some(_), Some(_)] => {
            !runs.into_iter().any(is_stuck) && runs[side].steps.len() < runs[1 - side].steps.len()
        }
        _ => false,
    };
    let endings = [(NEW, Severity::Panics), (OLD, Severity::Recovers)].into_iter();
    let ending = endings
        .filter(|(side, _)| ends_first(*side))
        .map(|(_, severity)| (Clue::Plain(severity), common))
        .next();
    steps
        .clone()
        .find(is_plain)
        .or(ending)
        .or_else(|| steps.find(|(clue, _)| *clue == Clue::Hidden))
        .unwrap_or((Clue::None, target))
}
