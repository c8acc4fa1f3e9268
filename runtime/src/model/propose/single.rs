//! What can be said of one value: a variable, a sum, or the items of a sequence.

use std::cmp::Ordering;

use super::Family;
use crate::model::{Datum, Op, Term};
use crate::sort::sort_by;
use crate::value::Value;

const MOST_CHOICES: usize = 3;
/// The longest text or list that is written out in an invariant.
const LONGEST_TEXT: usize = 40;
const LONGEST_LIST: usize = 8;
const LARGEST_MODULUS_WITH_GAP: i128 = 12;

/// Invariants that hold if `subject` has only these values.
pub(super) fn facts(subject: &Term, values: &[Datum]) -> Vec<(Family, Term)> {
    let mut facts = Vec::new();
    let mut choices: Vec<Datum> = Vec::new();
    for value in values {
        if choices.len() <= MOST_CHOICES && !choices.contains(value) {
            choices.push(*value);
        }
    }
    if choices.len() <= MOST_CHOICES && choices.iter().all(is_writable) {
        facts.extend(one_of(subject, &choices).map(|term| (Family::OneOf, term)));
    }
    if choices.len() < 2 {
        return facts;
    }
    if let Some([least, greatest]) = extremes(values) {
        for (op, bound) in [(Op::AtLeast, least), (Op::AtMost, greatest)] {
            let constant = Term::Constant(bound.to_value());
            facts.extend(is_writable(&bound).then(|| (Family::Bound, op.of([subject, &constant]))));
        }
        facts.extend(about_zero(subject, least, greatest, values));
    }
    let integers: Option<Vec<i128>> = values.iter().map(|value| value.integer()).collect();
    facts.extend(
        integers
            .iter()
            .flat_map(|integers| residues(subject, integers)),
    );
    facts
}

fn is_writable(value: &Datum) -> bool {
    match value {
        Datum::Float(number) => number.is_finite(),
        Datum::Text(text) => text.len() <= LONGEST_TEXT,
        Datum::List(items) => {
            let is_plain = |item| Datum::of(item).is_ok_and(|item| is_writable(&item));
            items.len() <= LONGEST_LIST && items.iter().all(is_plain)
        }
        _ => true,
    }
}

fn one_of(subject: &Term, choices: &[Datum]) -> Option<Term> {
    let mut sorted = choices.to_vec();
    sort_by(&mut sorted, |one, other| {
        let by_name = || one.to_value().cmp(&other.to_value());
        one.compare(*other).unwrap_or_else(by_name)
    });
    let mut constants = sorted
        .iter()
        .map(|choice| Term::Constant(choice.to_value()));
    Some(match sorted[..] {
        []
        | [Datum::Bool(_), _]
        | [
            Datum::Variant("None" | "Err"),
            Datum::Variant("Some" | "Ok"),
        ] => return None,
        [Datum::Variant("Some")] => Op::IsSome.of([subject]),
        [Datum::Variant("None")] => Op::IsNone.of([subject]),
        [Datum::Variant("Ok")] => Op::IsOk.of([subject]),
        [Datum::Variant("Err")] => Op::IsErr.of([subject]),
        [Datum::Variant(_)] | [_, _, ..] => Term::Apply(
            Op::OneOf,
            [subject.clone()].into_iter().chain(constants).collect(),
        ),
        [_] => Op::Equal.of([subject, &constants.next()?]),
    })
}

/// The least and the greatest, of numbers, characters or lists of numbers.
fn extremes<'v>(values: &[Datum<'v>]) -> Option<[Datum<'v>; 2]> {
    let first = *values.first()?;
    let is_ordered = |value: &Datum| match value {
        Datum::List(items) => matches!(items, [] | [Value::Int(_) | Value::Float(_), ..]),
        other => matches!(other, Datum::Int(_) | Datum::Float(_) | Datum::Char(_)),
    };
    values.iter().all(is_ordered).then_some(())?;
    values
        .iter()
        .try_fold([first; 2], |[least, greatest], &value| {
            Some(match (value.compare(least)?, value.compare(greatest)?) {
                (Ordering::Less, _) => [value, greatest],
                (_, Ordering::Greater) => [least, value],
                _ => [least, greatest],
            })
        })
}

fn about_zero(
    subject: &Term,
    least: Datum,
    greatest: Datum,
    values: &[Datum],
) -> Option<(Family, Term)> {
    let zero = match least {
        Datum::Int(_) => Datum::Int(0),
        _ => Datum::Float(0.0),
    };
    let (family, op) = match (least.number()?, greatest.number()?) {
        (0.0.., _) => (Family::Sign, Op::AtLeast),
        (_, ..=0.0) => (Family::Sign, Op::AtMost),
        _ if least.integer().is_some() && !values.contains(&zero) => (Family::NonZero, Op::Unequal),
        _ => return None,
    };
    Some((family, op.of([subject, &Term::Constant(zero.to_value())])))
}

fn residues(subject: &Term, values: &[i128]) -> Vec<(Family, Term)> {
    let has_negatives = values.iter().any(|value| *value < 0);
    let fact = |family, relation: Op, modulus: i128, residue: i128| {
        let op = if has_negatives && residue != 0 {
            Op::Modulo
        } else {
            Op::Remainder
        };
        let remainder = op.of([subject, &Term::integer(modulus)]);
        (family, relation.of([&remainder, &Term::integer(residue)]))
    };
    let differences = values.iter().map(|value| value.abs_diff(values[0]));
    match i128::try_from(differences.fold(0, greatest_common_divisor)) {
        Ok(1) => {}
        Ok(step @ 2..) => {
            return vec![fact(
                Family::Residue,
                Op::Equal,
                step,
                values[0].rem_euclid(step),
            )];
        }
        _ => return Vec::new(),
    }
    let with_gap = |modulus: i128| {
        let mut missing = (1_u32 << modulus) - 1;
        for value in values {
            missing &= !(1 << value.rem_euclid(modulus));
            if missing == 0 {
                return None;
            }
        }
        let residue = missing.trailing_zeros().into();
        missing
            .is_power_of_two()
            .then(|| fact(Family::MissingResidue, Op::Unequal, modulus, residue))
    };
    (3..=LARGEST_MODULUS_WITH_GAP)
        .filter_map(with_gap)
        .collect()
}

fn greatest_common_divisor(one: u128, other: u128) -> u128 {
    match (one, other) {
        (1, _) | (_, 0) => one,
        _ => greatest_common_divisor(other, one % other),
    }
}
