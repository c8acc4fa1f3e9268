//! Tells, call by call, whether one changes the I/O invariants of those before it.

use super::{Datum, Family, Gap, Op, Row, Term, Variables, propose};
use crate::sort::sort_by;
use crate::value::Value;

/// After this many changes, no call counts as new.
const MOST_CHANGES: usize = 256;
/// The share of its width by which a value must leave a range. Random values would creep outwards for ever.
const MARGIN: f64 = 1.0 / 16.0;
/// A range follows its values exactly this many times. Then it leaves room as wide as itself, so
/// that only an outlier moves it.
const EXACT_MOVES: u8 = 4;
/// A counter or a clock never settles, so its range is given up.
const MOST_MOVES: u8 = 8;
/// Two numbers that range wider than this differ by chance.
const WIDEST_UNEQUAL: f64 = 256.0;
/// Two numbers that share less of their ranges are in order by chance.
const LEAST_OVERLAP: f64 = 0.25;

#[derive(Clone, Copy)]
struct Range {
    bounds: [f64; 2],
    moves: [u8; 2],
}

/// It keeps only the calls that changed something, since those decide which invariants hold.
#[derive(Default)]
pub struct Tracker {
    kept: Vec<Row>,
    invariants: Vec<Term>,
    /// By variable: whether a call had it, and the range of its numbers or of those in it.
    seen: Vec<(bool, Option<Range>)>,
}

/// What a call did that none before it had.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    First,
    /// It had this variable, such as the payload of an error.
    Has(usize),
    Breaks(Term),
}

impl Range {
    /// Returns the side on which the number was outside, and the bound there.
    fn admit(&mut self, number: f64) -> Option<(Op, f64)> {
        let [low, high] = self.bounds;
        let margin = Some((high - low) * MARGIN)
            .filter(|margin| margin.is_finite())
            .unwrap_or(0.0);
        let (side, outwards, broken) = match number {
            _ if number < low - margin => (0, -1.0, (Op::AtLeast, low)),
            _ if number > high + margin => (1, 1.0, (Op::AtMost, high)),
            _ => return None,
        };
        self.moves[side] += 1;
        let room = match self.moves[side] {
            ..=EXACT_MOVES => 0.0,
            MOST_MOVES.. => f64::INFINITY,
            _ if (high - low).is_finite() => high - low,
            _ => number.abs(),
        };
        self.bounds[side] = number + outwards * room;
        Some(broken)
    }
}

impl Tracker {
    /// Whether it has seen so many changes that it looks for no more.
    pub fn is_full(&self) -> bool {
        self.kept.len() >= MOST_CHANGES
    }

    /// Takes the next call, and returns the first thing that it changed.
    pub fn observe(&mut self, variables: &Variables, row: &Row) -> Option<Change> {
        if self.is_full() {
            return None;
        }
        let (new_variable, broken_bound) = self.follow_ranges(row);
        let is_broken = |term: &&Term| !matches!(term.holds(row), Ok(true) | Err(Gap::Absent));
        let change = (self.kept.is_empty().then_some(Change::First))
            .or(new_variable.map(Change::Has))
            .or_else(|| {
                self.invariants
                    .iter()
                    .find(is_broken)
                    .cloned()
                    .map(Change::Breaks)
            });
        if change.is_some() || broken_bound.is_some() {
            self.kept.push(row.clone());
        }
        if change.is_some() {
            let all: Vec<usize> = (0..variables.all.len()).collect();
            let mut proposals = propose(variables, &all, &self.kept.iter().collect::<Vec<_>>());
            proposals.retain(|proposal| self.settles(proposal.family, &proposal.term));
            sort_by(&mut proposals, |one, other| one.family.cmp(&other.family));
            self.invariants = proposals
                .into_iter()
                .map(|proposal| proposal.term)
                .collect();
        }
        change.or(broken_bound.map(Change::Breaks))
    }

    fn follow_ranges(&mut self, row: &Row) -> (Option<usize>, Option<Term>) {
        if self.seen.len() < row.len() {
            self.seen.resize(row.len(), (false, None));
        }
        let (mut new_variable, mut broken_bound) = (None, None);
        for (variable, (cell, (is_seen, range))) in row.iter().zip(&mut self.seen).enumerate() {
            let Some(cell) = cell else { continue };
            if !std::mem::replace(is_seen, true) {
                new_variable.get_or_insert(variable);
            }
            let values = match cell {
                Value::Seq(items) => items,
                _ => std::slice::from_ref(cell),
            };
            let numbers = values
                .iter()
                .filter_map(|value| Datum::of(value).ok()?.number());
            let Some(extremes) = numbers
                .filter(|number| !number.is_nan())
                .map(|number| [number; 2])
                .reduce(|one, other| [one[0].min(other[0]), one[1].max(other[1])])
            else {
                continue;
            };
            let range = range.get_or_insert(Range {
                bounds: extremes,
                moves: [0; 2],
            });
            for (op, bound) in extremes
                .into_iter()
                .filter_map(|number| range.admit(number))
            {
                let bound = Term::Constant(match values[0] {
                    Value::Int(_) => Value::Int(bound as i128),
                    _ => Value::Float(bound.to_bits()),
                });
                broken_bound = Some(match cell {
                    Value::Seq(_) => {
                        Op::All.of([&Term::Variable(variable), &op.of([&Term::Item(0), &bound])])
                    }
                    _ => op.of([&Term::Variable(variable), &bound]),
                });
            }
        }
        (new_variable, broken_bound)
    }

    /// Whether steady traffic soon either breaks the invariant or never does.
    fn settles(&self, family: Family, term: &Term) -> bool {
        let bounds =
            |&variable: &usize| self.seen[variable].1.map_or([0.0; 2], |range| range.bounds);
        let ranges: Vec<[f64; 2]> = term.variables().iter().map(bounds).collect();
        let widest = ranges
            .iter()
            .map(|[low, high]| high - low)
            .fold(0.0, f64::max);
        let is_unequal = matches!(term, Term::Apply(Op::Unequal, _));
        match (family, &ranges[..]) {
            (Family::Bound, _)
            | (Family::Sign | Family::NonZero | Family::MissingResidue, [_, _]) => false,
            (Family::NonZero, _) => widest <= WIDEST_UNEQUAL,
            (Family::Comparison, [one, other]) => {
                let overlap = one[1].min(other[1]) - one[0].max(other[0]);
                overlap >= LEAST_OVERLAP * widest
                    && widest.is_finite()
                    && (!is_unequal || widest <= WIDEST_UNEQUAL)
            }
            _ => true,
        }
    }
}
