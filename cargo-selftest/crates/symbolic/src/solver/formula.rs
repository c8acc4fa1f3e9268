//! One query: a goal, the terms that share variables with it, and what the variables' types demand.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use fnv::{FnvHashMap, FnvHashSet};
use selftest_base::hash::hash;
use selftest_source::term::{Assignment, Domain, Op, Sort, Term, evaluate, mix};

use super::characters;

/// An operation whose operands come before it.
pub struct Gate {
    pub op: Op,
    pub sort: Sort,
    /// The sort of its first operand.
    pub operand: Sort,
    /// For a variable, its position among the variables.
    pub args: Vec<usize>,
    pub bits: u128,
    /// Whether the formula demands that this gate is true.
    pub is_asserted: bool,
}

#[derive(Default)]
pub struct Formula {
    pub gates: Vec<Gate>,
    pub variables: Vec<Term>,
    /// The goal's gates and variables come first, and there are this many of them.
    pub goal: (usize, usize),
    /// How many gates have been evaluated so far.
    pub work: Cell<usize>,
    positions: FnvHashMap<u64, usize>,
    /// The texts whose characters are counted, each with how many of its bytes matter.
    counted: Vec<(Arc<str>, usize)>,
}

impl Gate {
    /// `results` are those of the gates before it.
    pub fn value(&self, values: &[u128], results: &[u128]) -> u128 {
        let operands = match (self.op, &self.args[..]) {
            (Op::Variable, &[at]) => return values[at],
            (_, &[a]) => [results[a], 0, 0],
            (_, &[a, b]) => [results[a], results[b], 0],
            (_, &[a, b, c]) => [results[a], results[b], results[c]],
            _ => return self.bits,
        };
        evaluate(self.op, self.sort, self.operand, operands)
    }
}

impl Formula {
    pub fn new(given: &[Term], goal: &Term) -> Formula {
        let mut formula = Formula::default();
        formula.assert(goal);
        formula.goal = (formula.gates.len(), formula.variables.len());
        related(given, goal)
            .into_iter()
            .for_each(|term| formula.assert(term));
        let mut texts: BTreeMap<Arc<str>, usize> = BTreeMap::new();
        for variable in formula.variables.clone() {
            match &variable.domain {
                Domain::Byte { text, at } => {
                    let last = texts.entry(text.clone()).or_default();
                    *last = (*last).max(*at);
                }
                _ => formula.assert(&in_domain(&variable)),
            }
        }
        texts
            .iter()
            .for_each(|(text, last)| formula.assert_utf8(text, *last));
        for count in formula.variables.clone() {
            if let Domain::Characters(text) = &count.domain {
                let known = texts.get(text).map_or(0, |last| last + 1);
                formula.assert(&in_domain(&Term::length_of(text, count.bits as usize)));
                formula.assert(&characters::bounds(text, &count, known));
                formula.counted.push((text.clone(), known));
            }
        }
        formula
    }

    /// The value that each variable has in the current run.
    pub fn current_values(&self) -> Vec<u128> {
        self.variables
            .iter()
            .map(|variable| variable.bits)
            .collect()
    }

    pub fn size(&self) -> usize {
        self.gates.len()
    }

    /// A hash that is equal for formulas that differ only in the names and current values of their
    /// variables.
    pub fn fingerprint(&self) -> u64 {
        let fixed = |gate: &Gate| (gate.op == Op::Constant).then_some(gate.bits);
        self.gates.iter().fold(0, |print, gate| {
            mix(
                print,
                hash((
                    gate.op,
                    gate.sort,
                    &gate.args,
                    fixed(gate),
                    gate.is_asserted,
                )),
            )
        })
    }

    fn assert(&mut self, term: &Term) {
        let at = self.add(term);
        self.gates[at].is_asserted = true;
    }

    fn add(&mut self, term: &Term) -> usize {
        if let Some(&at) = self.positions.get(&term.id) {
            return at;
        }
        let mut args: Vec<usize> = term.args.iter().map(|arg| self.add(arg)).collect();
        if term.op == Op::Variable {
            args.push(self.variables.len());
            self.variables.push(term.clone());
        }
        self.gates.push(Gate {
            op: if term.op == Op::Sampled {
                Op::Constant
            } else {
                term.op
            },
            sort: term.sort,
            operand: term.args.first().map_or(term.sort, |arg| arg.sort),
            args,
            bits: term.bits,
            is_asserted: false,
        });
        self.positions.insert(term.id, self.gates.len() - 1);
        self.gates.len() - 1
    }

    /// The character of the `last` byte that matters may need three more. Whatever follows is free.
    fn assert_utf8(&mut self, text: &Arc<str>, last: usize) {
        let length = Term::length_of(text, last + 1);
        self.assert(&in_domain(&length));
        let bytes: Vec<Term> = (0..last + 4)
            .map(|at| Term::byte_of(text, at, b'a'))
            .collect();
        for (at, byte) in bytes.iter().enumerate() {
            let before = |distance: usize, least: i128, most: i128| {
                at.checked_sub(distance)
                    .map_or(Term::bool(false), |lead| bytes[lead].within(least, most))
            };
            let is_awaited = before(1, 0xc2, 0xf4)
                .or(&before(2, 0xe0, 0xf4))
                .or(&before(3, 0xf0, 0xf4));
            let may_lead = if at <= last {
                byte.within(0xc2, 0xf4)
            } else {
                Term::bool(false)
            };
            let mut valid = is_awaited.choose(
                &byte.is_continuation().and(&Term::size(at).lt(&length)),
                &byte.with(Op::Le, 0x7f).or(&may_lead),
            );
            for (lead, least, most) in [
                (0xe0, 0xa0, 0xbf),
                (0xed, 0x80, 0x9f),
                (0xf0, 0x90, 0xbf),
                (0xf4, 0x80, 0x8f),
            ] {
                valid = valid.and(&before(1, lead, lead).not().or(&byte.within(least, most)));
            }
            self.assert(&valid);
        }
    }

    /// Whether every assertion is true with these values of the variables.
    pub fn holds(&self, values: &[u128]) -> bool {
        let mut results: Vec<u128> = Vec::with_capacity(self.gates.len());
        let holds = self.gates.iter().all(|gate| {
            let result = gate.value(values, &results);
            results.push(result);
            result != 0 || !gate.is_asserted
        });
        self.work.set(self.work.get() + results.len());
        holds
    }

    pub fn assignment(&self, values: &[u128]) -> Assignment {
        let names = self
            .variables
            .iter()
            .filter_map(|variable| variable.name.clone());
        let mut assignment = names.zip(values.iter().copied()).collect();
        for (text, known) in &self.counted {
            characters::fill(text, *known, &mut assignment);
        }
        assignment
    }
}

/// Written so that the bounds which terms take for granted do not simplify it away.
fn in_domain(variable: &Term) -> Term {
    let below = |limit: usize| variable.like(limit as i128).le(variable).not();
    match &variable.domain {
        Domain::Length | Domain::Characters(_) => below(isize::MAX as usize + 1),
        Domain::Variant(names) => below(names.len()),
        _ if variable.sort == Sort::Char => {
            below(0x11_0000).and(&variable.within(0xd800, 0xdfff).not())
        }
        _ => Term::bool(true),
    }
}

/// The terms that share a variable with the goal, also by way of one another.
fn related<'t>(given: &'t [Term], goal: &Term) -> Vec<&'t Term> {
    let mut groups = Groups::default();
    given
        .iter()
        .chain([goal])
        .for_each(|term| groups.visit(term));
    let wanted = groups.root(goal.id);
    given
        .iter()
        .filter(|term| groups.root(term.id) == wanted)
        .collect()
}

#[derive(Default)]
struct Groups {
    parents: FnvHashMap<u64, u64>,
    visited: FnvHashSet<u64>,
}

impl Groups {
    fn root(&mut self, id: u64) -> u64 {
        let mut root = id;
        while let Some(&parent) = self.parents.get(&root) {
            root = parent;
        }
        if root != id {
            self.parents.insert(id, root);
        }
        root
    }

    fn join(&mut self, one: u64, other: u64) {
        let (one, other) = (self.root(one), self.root(other));
        if one != other {
            self.parents.insert(one, other);
        }
    }

    fn visit(&mut self, term: &Term) {
        if !self.visited.insert(term.id) {
            return;
        }
        if let Domain::Byte { text, .. } | Domain::Characters(text) = &term.domain {
            self.join(term.id, hash(format!("{text}.len()")));
        }
        for arg in term
            .args
            .iter()
            .filter(|arg| !matches!(arg.op, Op::Constant | Op::Sampled))
        {
            self.visit(arg);
            self.join(term.id, arg.id);
        }
    }
}
