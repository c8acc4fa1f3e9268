//! Leaves out the invariants that stronger ones imply.

use std::collections::{BTreeMap, BTreeSet};

use selftest::model::{Family, Hop, Op, Proposal, Term, Variable, Variables};
use selftest_base::graph::reachable;

/// An invariant that held in every call that it applied to, with the number of those.
pub type Held<'p> = (&'p Proposal, usize);

/// The invariants that are kept so far, and what follows from them.
struct Theory<'t> {
    variables: &'t Variables,
    kept: Vec<Held<'t>>,
    /// Variables that an equation gives, with the calls that it covers, and whether it can be turned round.
    defined: BTreeMap<usize, (usize, bool)>,
}

/// The positions of the invariants that no stronger one implies.
pub fn strongest(held: &[Held], variables: &Variables) -> Vec<usize> {
    let mut order: Vec<usize> = (0..held.len()).collect();
    order.sort_by_cached_key(|&position| {
        let (proposal, calls) = held[position];
        // Of `z == x * y` and `x == z / y`, prefer the one that gives the later variable.
        let mut involved = proposal.term.variables();
        let first = involved[0];
        involved.sort_by_key(|&variable| variables.rank(variable));
        let is_backwards = is_equation(proposal) && involved.last() != Some(&first);
        let ranks: Vec<_> = involved
            .iter()
            .rev()
            .map(|&variable| variables.rank(variable))
            .collect();
        let family = match proposal.family {
            // `x + y == 10` is a line.
            Family::OneOf if involved.len() > 1 => Family::Line,
            family => family,
        };
        (
            family,
            is_backwards,
            std::cmp::Reverse(calls),
            ranks,
            weakness(&proposal.term),
            proposal.term.text(variables),
        )
    });
    let mut theory = Theory {
        variables,
        kept: Vec::new(),
        defined: BTreeMap::new(),
    };
    order.retain(|&position| theory.adopt(held[position]));
    // An order can follow from two that come later.
    let mut dropped = BTreeSet::new();
    for &position in order.iter().rev() {
        let (proposal, calls) = held[position];
        let steps = order
            .iter()
            .filter(|&&other| {
                other != position && !dropped.contains(&other) && held[other].1 >= calls
            })
            .filter_map(|&other| ordering(&held[other].0.term));
        if follows_by_steps(&proposal.term, steps.collect()) {
            dropped.insert(position);
        }
    }
    order.retain(|position| !dropped.contains(position));
    order
}

/// The list whose length the variable is.
fn measured_by(variable: &Variable) -> Option<usize> {
    let is_length = variable.path.last() == Some(&Hop::Length);
    variable.parent.filter(|_| is_length)
}

fn is_equation(proposal: &Proposal) -> bool {
    matches!(
        proposal.family,
        Family::Unchanged
            | Family::Equality
            | Family::Line
            | Family::Function
            | Family::Plane
            | Family::BinaryFunction
    )
}

/// The operator that says what the invariant is, also inside `all`.
fn relation(term: &Term) -> Option<Op> {
    match term {
        Term::Apply(Op::All | Op::AllPairs, operands) => relation(operands.last()?),
        Term::Apply(op, _) => Some(*op),
        _ => None,
    }
}

fn weakness(term: &Term) -> u8 {
    match relation(term) {
        Some(Op::Less | Op::Greater | Op::Uniform | Op::StartsWith | Op::EndsWith) => 0,
        Some(Op::Unequal) => 2,
        _ => 1,
    }
}

impl<'t> Theory<'t> {
    fn adopt(&mut self, held @ (proposal, calls): Held<'t>) -> bool {
        let involved = proposal.term.variables();
        let is_given = |(position, variable): (usize, &usize)| {
            let definition = self.defined.get(variable);
            definition.is_some_and(|&(covered, is_reversible)| {
                covered >= calls && (is_reversible || position == 0 || !is_equation(proposal))
            })
        };
        if involved.iter().enumerate().any(is_given)
            || self.kept.iter().any(|&(known, covered)| {
                covered >= calls && self.implies(known, proposal, &involved)
            })
        {
            return false;
        }
        if is_equation(proposal) && !matches!(proposal.term, Term::Apply(Op::AllPairs, _)) {
            let is_reversible = matches!(
                proposal.family,
                Family::Unchanged | Family::Equality | Family::Line
            );
            self.defined.insert(involved[0], (calls, is_reversible));
            let is_whole = matches!(proposal.family, Family::Unchanged | Family::Equality)
                || relation(&proposal.term) != Some(Op::Equal);
            for length in self.length_of(involved[0]).filter(|_| is_whole) {
                self.defined.insert(length, (calls, true));
            }
        }
        self.kept.push(held);
        true
    }

    fn length_of(&self, list: usize) -> impl Iterator<Item = usize> + use<'t> {
        let all = self.variables.all.iter().enumerate();
        all.filter(move |(_, variable)| measured_by(variable) == Some(list))
            .map(|(length, _)| length)
    }

    fn implies(&self, known: &Proposal, new: &Proposal, involved: &[usize]) -> bool {
        let of_known = known.term.variables();
        let covers =
            |involved: &[usize]| involved.iter().all(|variable| of_known.contains(variable));
        let is_of_items = |proposal: &Proposal| matches!(proposal.term, Term::Apply(Op::All, _));
        let lists: Vec<usize> = involved
            .iter()
            .filter_map(|&variable| measured_by(&self.variables.all[variable]))
            .collect();
        if lists.len() == involved.len() && lists.len() == of_known.len() && covers(&lists) {
            let is_plain = matches!(
                new.family,
                Family::Unchanged | Family::Equality | Family::Comparison
            ) && weakness(&new.term) == 1;
            return if lists.len() == 1 {
                known.family == Family::OneOf && !is_of_items(known)
            } else {
                is_plain
            };
        }
        if of_known.len() > involved.len()
            || !of_known.iter().all(|variable| involved.contains(variable))
        {
            return false;
        }
        if of_known.len() < involved.len() {
            // With `y` a line of `x`, a function of both is one of `x` alone.
            return of_known.len() > 1
                && (is_equation(known) || relation(&known.term) == Some(Op::Equal));
        }
        let is_same_way = relation(&known.term) == relation(&new.term);
        match (known.family, new.family) {
            _ if is_equation(known) => true,
            (Family::OneOf, _) if !is_of_items(known) => true,
            (Family::OneOf, Family::Order) => relation(&known.term) == Some(Op::Equal),
            (Family::OneOf, _) => is_of_items(new),
            (Family::Bound, Family::Sign) => is_same_way && is_of_items(known) == is_of_items(new),
            // A list's first item decides its place among lists.
            (Family::Bound, Family::Bound) => is_same_way && is_of_items(known),
            (Family::Residue | Family::MissingResidue, Family::NonZero) => {
                excludes_zero(&known.term)
            }
            (Family::Order, Family::Order) => relation(&known.term) == Some(Op::Uniform),
            (Family::Containment, Family::Containment) => {
                weakness(&known.term) < weakness(&new.term)
            }
            (Family::Comparison, Family::Comparison) => true,
            _ => false,
        }
    }
}

/// Whether `x % m == r` or `x % m != r` rules out `x == 0`.
fn excludes_zero(term: &Term) -> bool {
    match term {
        Term::Apply(Op::All, operands) => excludes_zero(&operands[1]),
        Term::Apply(op, operands) => (operands[1] == Term::integer(0)) == (*op == Op::Unequal),
        _ => false,
    }
}

/// The smaller variable, the larger, and whether they are never equal.
fn ordering(term: &Term) -> Option<(usize, usize, bool)> {
    let Term::Apply(op, operands) = term else {
        return None;
    };
    let [Term::Variable(left), Term::Variable(right)] = operands[..] else {
        return None;
    };
    match op {
        Op::Less | Op::AtMost => Some((left, right, *op == Op::Less)),
        Op::Greater | Op::AtLeast => Some((right, left, *op == Op::Greater)),
        _ => None,
    }
}

fn follows_by_steps(term: &Term, steps: Vec<(usize, usize, bool)>) -> bool {
    let leads = |from: usize, to: usize, must_be_strict: bool| {
        let next = |(variable, is_strict): (usize, bool)| {
            let leaving = steps.iter().filter(move |step| step.0 == variable);
            leaving.map(move |step| (step.1, is_strict || step.2))
        };
        let reached = reachable(next((from, false)), next);
        reached.contains(&(to, true)) || (!must_be_strict && reached.contains(&(to, false)))
    };
    match (ordering(term), term) {
        (Some((smaller, larger, is_strict)), _) => leads(smaller, larger, is_strict),
        (_, Term::Apply(Op::Unequal, operands)) => {
            matches!(operands[..], [Term::Variable(x), Term::Variable(y)] if leads(x, y, true) || leads(y, x, true))
        }
        _ => false,
    }
}
