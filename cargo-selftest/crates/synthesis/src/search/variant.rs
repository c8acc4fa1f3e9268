//! Makes new cases out of known ones.

use fastrand::Rng;
use itertools::Itertools;
use selftest::value::Value;
use selftest_cases::case::Case;
use selftest_cases::subject::Subject;

use super::{operands, splice};
use crate::values::leaves;
use crate::values::mutate::{LONGEST_NAMED, Mutator, resized};

/// Shorter texts and lists come by chance.
const SHORTEST_NAMED: usize = 7;
const MOST_LENGTHS: usize = 12;
const MOST_OF_LENGTHS: usize = 240;

/// A case for the service of `own`, and whether its calls are others. `sibling` is of that service too.
pub fn at_random(
    subject: &Subject,
    [own, sibling, other]: [&Case; 3],
    mutator: &mut Mutator,
) -> Option<(Case, bool)> {
    let rng = &mut *mutator.rng;
    let spliced = (rng.u8(..8) < if own.steps.len() > 1 { 5 } else { 1 })
        .then(|| splice::spliced(subject, [own, sibling, other], rng))
        .flatten();
    let changes = rng.usize(..3) + rng.usize(..2) * rng.usize(..4) + usize::from(spliced.is_none());
    let (is_spliced, mut case) = (spliced.is_some(), spliced.unwrap_or_else(|| own.clone()));
    let mut is_changed = is_spliced;
    for _ in 0..changes.div_ceil(2) {
        let own = leaves::leaves(&case);
        let Some(at) = mutator.rng.choice(0..own.len()) else {
            break;
        };
        // Equal and nearly equal values matter, and chance alone would not make them.
        let lent = match mutator.rng.u8(..10) {
            0 => mutator.rng.choice(&own).map(|(_, value)| *value),
            1 => mutator
                .rng
                .choice(leaves::leaves(other))
                .map(|(_, value)| value),
            _ => None,
        };
        let new = lent
            .cloned()
            .unwrap_or_else(|| mutator.changed(own[at].0, own[at].1));
        is_changed |= leaves::set(&mut case, at, &new);
    }
    (is_changed && !leaves::is_bulky(&case)).then_some((case, is_spliced))
}

/// The case with ordinary, unrelated values in the place of all its data, or of about half.
pub fn ordinary(case: &Case, mutator: &mut Mutator) -> Case {
    let (mut changed, is_whole) = (case.clone(), mutator.rng.bool());
    for (position, (ty, _)) in leaves::leaves(case).into_iter().enumerate() {
        if is_whole || mutator.rng.bool() {
            leaves::set(&mut changed, position, &mutator.ordinary(ty));
        }
    }
    changed
}

/// The cases in which one value is changed so that two numbers that were compared may be equal, or nearly.
pub fn towards(case: &Case, (left, right): (f64, f64)) -> Vec<Case> {
    let mut cases = Vec::new();
    for (position, (_, value)) in leaves::leaves(case).into_iter().enumerate() {
        let both_ways = [(left, right), (right, left)].into_iter();
        let values = both_ways.flat_map(|(seen, wanted)| operands::near(value, seen, wanted));
        let values = values.filter(|new| new != value).unique();
        cases.extend(values.filter_map(|new| leaves::with(case, position, &new)));
    }
    cases
}

/// The cases in which a text has a number at the end of an integer type's range, or just past it.
pub fn at_numeric_limits(case: &Case, rng: &mut Rng) -> Vec<Case> {
    let limits = [8, 16, 32, 64].into_iter().flat_map(|bits| {
        let (most, least) = ((1_i128 << bits) - 1, -(1_i128 << (bits - 1)));
        [most, most + 1, least, least - 1]
    });
    let leaves = leaves::leaves(case);
    let each = limits.filter_map(|limit| {
        let numeral = limit.to_string();
        let changes = leaves
            .iter()
            .enumerate()
            .flat_map(|(position, (_, value))| {
                let values = operands::with_numeral(value, &numeral).into_iter();
                values.map(move |new| (position, new))
            });
        let (position, new) = rng.choice(Vec::from_iter(changes))?;
        leaves::with(case, position, &new)
    });
    each.collect()
}

/// The cases with a text or a list drawn out to one of the numbers, or to one beside it.
pub fn of_lengths<'c>(
    cases: impl Iterator<Item = &'c Case>,
    numbers: impl Iterator<Item = i128>,
) -> Vec<Case> {
    let lengths = numbers.filter_map(|number| usize::try_from(number).ok());
    let lengths = lengths.filter(|length| (SHORTEST_NAMED..=LONGEST_NAMED).contains(length));
    let lengths = lengths.unique().take(MOST_LENGTHS);
    let mut places: Vec<(&Case, usize, &Value)> = Vec::new();
    for case in cases {
        let values = leaves::leaves(case).into_iter().enumerate();
        let values = values.filter(|(_, (_, value))| resized(value, 1).is_some());
        places.extend(values.map(|(position, (_, value))| (case, position, value)));
    }
    // What is repeated is the whole value, and a short one is of one kind throughout.
    places.sort_by_key(|(case, ..)| leaves::size(case));
    places.truncate(MOST_LENGTHS);
    let lengths = lengths.flat_map(|length| [length + 1, length, length - 1]);
    let all = lengths
        .cartesian_product(&places)
        .filter_map(|(length, (case, position, value))| {
            leaves::with(case, *position, &resized(value, length)?)
        });
    all.take(MOST_OF_LENGTHS).collect()
}
