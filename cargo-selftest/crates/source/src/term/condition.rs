//! A path's condition in few words: the bounds on each quantity are merged into one range.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::show::{AND, literal, show};
use super::{Domain, Op, Sort, Term};

/// A condition is cut off after this many parts.
const MOST_PARTS: usize = 16;

/// Its bounds are ranks: 0 is the least value of the sort.
struct Range {
    subject: Term,
    least: u128,
    most: u128,
    but: BTreeSet<u128>,
}

enum Part {
    Range(Range),
    Other(Term),
}

/// The parts of the condition that all of `terms` hold.
pub fn conjunction<'t>(terms: impl IntoIterator<Item = &'t Term>) -> Vec<String> {
    let texts = parts_of(terms).into_iter().flat_map(Part::texts);
    let mut texts = Vec::from_iter(texts.unique());
    // The last part is what sets the path apart from its neighbour.
    if texts.len() > MOST_PARTS {
        texts.splice(MOST_PARTS - 2..texts.len() - 1, ["…".to_owned()]);
    }
    texts
}

/// Whether their bounds alone leave some quantity no value.
pub fn is_contradictory<'t>(terms: impl IntoIterator<Item = &'t Term>) -> bool {
    parts_of(terms).iter().any(|part| match part {
        Part::Range(Range {
            least, most, but, ..
        }) => least > most || but.range(least..=most).count() as u128 > most - least,
        Part::Other(_) => false,
    })
}

/// The least and the greatest value that the terms leave the variable, as bits. `None` if they leave it a gap, or test it in another way.
pub fn bounds<'t>(
    terms: impl IntoIterator<Item = &'t Term>,
    variable: &Term,
) -> Option<(u128, u128)> {
    let sort = variable.sort;
    let tests_it = |term: &&Term| term.leaves().iter().any(|leaf| leaf.id == variable.id);
    let mut parts = parts_of(terms.into_iter().filter(tests_it));
    let (least, most) = match &mut parts[..] {
        [] => (0, sort.mask()),
        [Part::Range(range)] if range.subject.id == variable.id => {
            range.trim();
            (range.least <= range.most
                && range.but.range(range.least..=range.most).next().is_none())
            .then_some((range.least, range.most))?
        }
        _ => return None,
    };
    Some((least ^ sort.min(), most ^ sort.min()))
}

impl Range {
    /// Moves each bound past the values that are left out.
    fn trim(&mut self) {
        while self.least < self.most && self.but.contains(&self.least) {
            self.least += 1;
        }
        while self.least < self.most && self.but.contains(&self.most) {
            self.most -= 1;
        }
    }
}

fn parts_of<'t>(terms: impl IntoIterator<Item = &'t Term>) -> Vec<Part> {
    let mut parts = Vec::new();
    for term in terms {
        add(&mut parts, term, true);
    }
    parts
}

fn add(parts: &mut Vec<Part>, term: &Term, holds: bool) {
    match (term.op, holds) {
        (Op::Constant, _) => {}
        (Op::Variable, _) if term.domain == Domain::Guess => {}
        (Op::Not, _) => add(parts, &term.args[0], !holds),
        (Op::And, true) | (Op::Or, false) => {
            term.args.iter().for_each(|arg| add(parts, arg, holds))
        }
        _ if narrow(parts, term, holds).is_some() => {}
        _ => parts.push(Part::Other(if holds { term.clone() } else { term.not() })),
    }
}

fn narrow(parts: &mut Vec<Part>, term: &Term, holds: bool) -> Option<()> {
    let ([left, right], Op::Eq | Op::Lt | Op::Le) = (&term.args[..], term.op) else {
        return None;
    };
    let is_mirrored = left.is_constant();
    let (subject, bound) = if is_mirrored {
        (right, left)
    } else {
        (left, right)
    };
    (bound.is_constant() && !bound.sort.is_float() && bound.sort != Sort::Bool).then_some(())?;
    let (subject, bound) = unwidened(subject, bound);
    let (subject, bound) = unshifted(parts, &subject, &bound).unwrap_or((subject, bound));
    let known = parts
        .iter()
        .position(|part| matches!(part, Part::Range(range) if range.subject.id == subject.id));
    let at = known.unwrap_or_else(|| {
        let (most, but) = (subject.sort.mask(), BTreeSet::new());
        parts.push(Part::Range(Range {
            subject,
            least: 0,
            most,
            but,
        }));
        parts.len() - 1
    });
    let Part::Range(range) = &mut parts[at] else {
        return None;
    };
    let rank = bound.bits ^ bound.sort.min();
    let gap = u128::from((term.op == Op::Lt) == holds);
    match term.op {
        Op::Eq if holds => {
            (range.least, range.most) = (range.least.max(rank), range.most.min(rank))
        }
        Op::Eq => _ = range.but.insert(rank),
        _ if is_mirrored == holds => range.least = range.least.max(rank.saturating_add(gap)),
        _ => range.most = range.most.min(rank.saturating_sub(gap)),
    }
    Some(())
}

/// `len - 2 > 4` says the same as `len > 6`, once `len` is known to be 2 or more.
fn unshifted(parts: &[Part], subject: &Term, bound: &Term) -> Option<(Term, Term)> {
    let (Op::Sub, [inner, offset], Sort::Unsigned(_)) =
        (subject.op, &subject.args[..], subject.sort)
    else {
        return None;
    };
    let is_large = |part: &Part| matches!(part, Part::Range(range) if range.subject.id == inner.id && range.least >= offset.bits);
    let fits = !bound.binary(Op::AddOverflows, offset).holds();
    (offset.is_constant() && fits && parts.iter().any(is_large))
        .then(|| (inner.clone(), bound.binary(Op::Add, offset)))
}

/// `u32::from(x) > 4` says the same as `x > 4`.
fn unwidened(subject: &Term, bound: &Term) -> (Term, Term) {
    if let (Op::Cast, [inner]) = (subject.op, &subject.args[..])
        && inner.sort.is_integer()
        && subject.sort.is_integer()
        && inner.sort.width() < subject.sort.width()
        && (subject.sort.is_signed() || !inner.sort.is_signed())
        && bound.cast(inner.sort).cast(bound.sort).bits == bound.bits
    {
        return unwidened(inner, &bound.cast(inner.sort));
    }
    (subject.clone(), bound.clone())
}

impl Part {
    fn texts(self) -> Vec<String> {
        let Range {
            subject,
            least,
            most,
            but,
        } = match self {
            Part::Other(term) => return vec![show(&term, AND)],
            Part::Range(range) if range.subject.domain == Domain::Guess => return Vec::new(),
            Part::Range(mut range) => {
                range.trim();
                range
            }
        };
        let (name, sort) = (show(&subject, AND + 2), subject.sort);
        if let Domain::Variant(names) = &subject.domain {
            let is_left = |at: &u128| (least..=most).contains(at) && !but.contains(at);
            let left = (0..names.len() as u128)
                .filter(is_left)
                .map(|at| names[at as usize].as_str());
            return vec![match left.collect::<Vec<_>>()[..] {
                [only @ ("Some" | "None" | "Ok" | "Err")] => {
                    format!("{name}.is_{}()", only.to_lowercase())
                }
                ref left => format!("matches!({name}, {})", left.join(" | ")),
            }];
        }

        let part = |symbol: &str, rank: u128| {
            format!("{name} {symbol} {}", literal(sort, rank ^ sort.min()))
        };
        if least == most {
            return vec![part("==", least)];
        }
        let lower = (least > 0).then(|| part(">=", least));
        let upper = (most < sort.mask()).then(|| part("<=", most));
        let gaps = but
            .range(least.min(most)..=most)
            .map(|&rank| part("!=", rank));
        lower.into_iter().chain(upper).chain(gaps).collect()
    }
}
