//! What lies past the bound on loops: inputs that are longer than those whose every path is taken.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use itertools::Itertools;
use selftest_source::term::{Assignment, Domain, Op, Term, bounds};
use selftest_symbolic::LONGEST;
use selftest_symbolic::machine::{Branch, Log, Machine};
use selftest_symbolic::run::Played;

use super::exhaust::{Explorer, ROUNDS};
use crate::contract::{holder, is_within};

/// The lengths to try. Each lies just beyond limits that programs commonly have.
const LENGTHS: [u128; 3] = [20, 300, 1100];
/// The most kinds of last item that are repeated for one input.
const MOST_KINDS_OF_ITEM: usize = 6;

/// A test of whether a loop has come to the end of an input.
pub struct Round {
    pub length: Term,
    /// How often the run made it.
    pub count: usize,
}

/// For each branch of the run, the round that it is.
pub fn loop_rounds(log: &Log) -> Vec<Option<Round>> {
    let key = |branch: &Branch| match &branch.term.leaves()[..] {
        [length] if length.domain == Domain::Length => {
            Some((branch.taken ^ branch.other, length.clone()))
        }
        _ => None,
    };
    let keys = Vec::from_iter(log.branches.iter().map(key));
    let counts = keys
        .iter()
        .flatten()
        .counts_by(|(site, length)| (*site, length.id));
    let round = |key: Option<(u64, Term)>| {
        let (site, length) = key?;
        let count = counts[&(site, length.id)];
        (count > ROUNDS).then_some(Round { length, count })
    };
    keys.into_iter().map(round).collect()
}

/// Whether a test of a length fails once the input is long enough.
pub fn is_upper_bound(term: &Term) -> bool {
    term.substituted(&mut |length| Some(length.like(1 << 40)))
        .is_some_and(|with_long| !with_long.holds())
}

/// The end of an input: its last item, or the bytes of its last character.
struct Tail {
    /// What the name of an item has before its index.
    list: String,
    start: u128,
    width: u128,
}

impl Tail {
    fn of(length: &Term, values: &Assignment) -> Tail {
        let root = holder(length.name.as_deref().unwrap_or_default());
        let bytes = format!("{root}.as_bytes()");
        let continues = |at: &u128| {
            let byte = values.get(format!("{bytes}[{at}]").as_str());
            byte.is_some_and(|byte| byte & 0xc0 == 0x80)
        };
        let width = 1 + (1..length.bits).rev().take_while(continues).count() as u128;
        let is_text = values.keys().any(|name| is_within(name, &bytes));
        Tail {
            list: if is_text { bytes } else { root.to_owned() },
            start: length.bits.saturating_sub(width),
            width,
        }
    }

    fn item(&self, at: u128) -> String {
        format!("{}[{at}]", self.list)
    }

    fn has(&self, variable: &Term) -> bool {
        let first = self.item(self.start);
        variable.name.iter().any(|name| is_within(name, &first))
    }

    /// The values, with each number of the last item as large as the conditions on it alone allow.
    fn largest(&self, values: &Assignment, given: &[Term]) -> Assignment {
        let alone = Vec::from_iter(given.iter().filter(|term| term.leaves().len() == 1));
        let numbers = alone.iter().flat_map(|term| term.leaves());
        let numbers = numbers
            .filter(|leaf| leaf.domain == Domain::Any && leaf.sort.is_integer() && self.has(leaf));
        let most = numbers
            .filter_map(|leaf| Some((leaf.name.clone()?, bounds(alone.iter().copied(), &leaf)?.1)));
        values.clone().into_iter().chain(most).collect()
    }

    /// Copies it into each place up to the length.
    fn repeat(&self, values: &mut Assignment, length: u128) {
        for offset in 0..self.width {
            let item = self.item(self.start + offset);
            let parts = values
                .iter()
                .filter_map(|(name, bits)| Some((name.strip_prefix(&item)?.to_owned(), *bits)));
            for (part, bits) in Vec::from_iter(parts) {
                let places = (self.start + offset..length).step_by(self.width as usize);
                values.extend(places.map(|at| ((self.item(at) + &part).into(), bits)));
            }
        }
    }
}

/// For each input that a loop goes through, a run with the fewest rounds for each way that its last item can take.
fn seeds<'r, T>(runs: &[&'r Rc<Played<T>>]) -> Vec<(Term, &'r Played<T>)> {
    let mut by_input: BTreeMap<u64, Vec<(Round, &Played<T>)>> = BTreeMap::new();
    for run in runs {
        let rounds = loop_rounds(&run.log).into_iter().flatten();
        for (id, round) in BTreeMap::from_iter(rounds.map(|round| (round.length.id, round))) {
            by_input.entry(id).or_default().push((round, run));
        }
    }
    let of_input = |all: Vec<(Round, &'r Played<T>)>| {
        let (fewest, mut kinds) = (
            all.iter().map(|(round, _)| round.count).min(),
            BTreeSet::new(),
        );
        let is_new = move |(round, run): &(Round, &Played<T>)| {
            let tail = Tail::of(&round.length, &run.source.assignment);
            let branches = run.log.branches.iter();
            let own =
                branches.filter(|branch| branch.term.leaves().iter().any(|leaf| tail.has(leaf)));
            Some(round.count) == fewest
                && kinds.insert(Vec::from_iter(own.map(|branch| branch.taken)))
        };
        let chosen = all.into_iter().filter(is_new).take(MOST_KINDS_OF_ITEM);
        chosen.map(|(round, run)| (round.length, run))
    };
    by_input.into_values().flat_map(of_input).collect()
}

impl Explorer<'_> {
    /// Some of the runs again, with the last item of an input repeated many times.
    pub(super) fn lengthen<T>(
        &mut self,
        function: usize,
        runs: &[&Rc<Played<T>>],
        script: &dyn Fn(&mut Machine) -> T,
    ) -> Vec<Rc<Played<T>>> {
        let mut all = BTreeSet::new();
        for (length, run) in seeds(runs) {
            let branches = run.log.branches.iter().zip(loop_rounds(&run.log));
            let kept = branches.filter(|(branch, round)| {
                let is_own = round.as_ref().is_some_and(|own| own.length.id == length.id);
                !(is_own && is_upper_bound(&branch.term))
            });
            let given = Vec::from_iter(kept.map(|(branch, _)| branch.term.clone()));
            let most = bounds(&given, &length).map_or(LONGEST as u128, |(_, most)| most);
            let (own, tail) = (
                &run.source.assignment,
                Tail::of(&length, &run.source.assignment),
            );
            let leaves = Vec::from_iter(given.iter().flat_map(Term::leaves));
            let is_only_counted = leaves
                .iter()
                .any(|leaf| matches!(leaf.domain, Domain::Characters(_)))
                && !leaves.iter().any(|leaf| tail.has(leaf));
            let whole = |wanted: u128| wanted - wanted.saturating_sub(tail.start) % tail.width;
            let lengths = BTreeSet::from(LENGTHS.map(|wanted| whole(wanted.min(most))));
            for wanted in lengths.into_iter().filter(|wanted| *wanted > length.bits) {
                let Ok(Some(solved)) = self.solve(&given, &length.with(Op::Eq, wanted as i128))
                else {
                    break;
                };
                // Where the characters are counted, only the solver knows how wide they must be.
                if is_only_counted {
                    all.insert(own.clone().into_iter().chain(solved).collect());
                }
                for mut values in [own.clone(), tail.largest(own, &given)] {
                    values.extend(length.name.clone().map(|name| (name, wanted)));
                    tail.repeat(&mut values, wanted);
                    all.insert(values);
                }
            }
        }
        let again = |values| Rc::new(self.once(function, values, script));
        all.into_iter().map(again).collect()
    }
}
