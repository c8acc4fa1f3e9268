//! Invariants over lists and texts.

use super::{Column, Family, Sieve, numbers, single};
use crate::model::{Datum, Op, Term};
use crate::value::Value;

const SUMMARIES: [Op; 5] = [Op::Sum, Op::Least, Op::Greatest, Op::First, Op::Last];

fn items(list: Datum<'_>) -> impl Iterator<Item = Datum<'_>> + Clone {
    let items: &[Value] = if let Datum::List(items) = list {
        items
    } else {
        &[]
    };
    items.iter().filter_map(|item| Datum::of(item).ok())
}

pub(super) fn of_one(column: &Column, sieve: &mut Sieve) {
    let all: Vec<Datum> = column.values().flat_map(items).collect();
    if all.is_empty() {
        return;
    }
    for (family, fact) in single::facts(&Term::Item(0), &all) {
        sieve.offer(family, Op::All.of([&column.term, &fact]));
    }
    let orders = if column.is_unordered { 1 } else { 3 };
    for op in &[Op::Uniform, Op::Ascending, Op::Descending][..orders] {
        sieve.offer(Family::Order, op.of([&column.term]));
    }
}

pub(super) fn of_two(earlier: &Column, later: &Column, sieve: &mut Sieve) {
    let (x, y) = (&earlier.term, &later.term);
    match (earlier.kind, later.kind) {
        (Datum::List(_), Datum::List(_)) => {
            sieve.offer(Family::Function, Op::Reversed.of([y, x]));
            item_by_item(earlier, later, sieve);
        }
        (Datum::Text(_), Datum::Text(_)) => {
            sieve.offer(Family::Function, Op::ReversedText.of([y, x]));
        }
        _ => {}
    }
    for (whole, part) in [(earlier, later), (later, earlier)] {
        let ops: &[Op] = match (whole.kind, part.kind) {
            (Datum::List(_), Datum::List(_)) => &[Op::StartsWith, Op::EndsWith, Op::HasSlice],
            (Datum::Text(_), Datum::Text(_) | Datum::Char(_)) => {
                &[Op::StartsWith, Op::EndsWith, Op::HasText]
            }
            (Datum::List(_), _) => &[Op::HasItem],
            _ => continue,
        };
        for op in ops {
            sieve.offer(Family::Containment, op.of([&whole.term, &part.term]));
        }
        if ops == [Op::HasItem] {
            let summaries = if whole.is_unordered {
                3
            } else {
                SUMMARIES.len()
            };
            for op in &SUMMARIES[..summaries] {
                sieve.equate(Family::Function, &part.term, &op.of([&whole.term]));
            }
        }
    }
}

fn item_by_item(left: &Column, right: &Column, sieve: &mut Sieve) {
    let mut pairs = Vec::new();
    for (left, right) in left.zip(right) {
        if items(left).count() != items(right).count() {
            return;
        }
        for (left, right) in items(left).zip(items(right)) {
            if left.number().and(right.number()).is_none() {
                return;
            }
            pairs.push((left, right));
        }
    }
    for (family, relation) in numbers::relations([&Term::Item(1), &Term::Item(2)], &pairs) {
        sieve.offer(
            family,
            Op::AllPairs.of([&left.term, &right.term, &relation]),
        );
    }
}
