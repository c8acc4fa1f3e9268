//! What lies past the bound on loops: inputs that are longer than those whose every path is taken.

use std::collections::BTreeMap;
use std::rc::Rc;

use fnv::FnvHashMap;

use super::exhaust::{Explorer, ROUNDS};
use crate::contract::holder;
use crate::explore::LONGEST;
use crate::explore::machine::{Branch, Log, Machine};
use crate::explore::run::Played;
use crate::explore::term::{Assignment, Domain, Op, Term, bounds};

/// Each is past the limits that programs commonly have below it.
const LENGTHS: [u128; 3] = [20, 300, 1100];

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
    let mut counts = FnvHashMap::<_, usize>::default();
    for (site, length) in keys.iter().flatten() {
        *counts.entry((*site, length.id)).or_default() += 1;
    }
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

/// The values, with the last item of the input repeated up to the new length.
fn repeated(mut values: Assignment, length: &Term, wanted: u128) -> Assignment {
    let root = holder(length.name.as_deref().unwrap_or_default());
    let last = length.bits.saturating_sub(1);
    for list in [root.to_owned(), format!("{root}.as_bytes()")] {
        let item = format!("{list}[{last}]");
        let parts = values.iter().filter_map(|(name, bits)| {
            let is_part_of_character = list != root && *bits > 0x7f;
            Some((name.strip_prefix(&item)?.to_owned(), *bits)).filter(|_| !is_part_of_character)
        });
        for (part, bits) in Vec::from_iter(parts) {
            let copies = (last..wanted).map(|at| (format!("{list}[{at}]{part}").into(), bits));
            values.extend(copies);
        }
    }
    values
}

impl Explorer<'_> {
    /// For each input that a loop goes through, the run with the most rounds again, with that input much longer.
    pub(super) fn lengthen<T>(
        &mut self,
        function: usize,
        runs: &[&Rc<Played<T>>],
        script: &dyn Fn(&mut Machine) -> T,
    ) -> Vec<Rc<Played<T>>> {
        let mut longest: BTreeMap<u64, (Round, &Played<T>)> = BTreeMap::new();
        for run in runs {
            for round in loop_rounds(&run.log).into_iter().flatten() {
                let known = longest.get(&round.length.id);
                if known.is_none_or(|(known, _)| known.count < round.count) {
                    longest.insert(round.length.id, (round, run));
                }
            }
        }
        let mut longer = Vec::new();
        for (Round { length, .. }, run) in longest.into_values() {
            let branches = run.log.branches.iter().zip(loop_rounds(&run.log));
            let kept = branches.filter(|(branch, round)| {
                let is_own = round.as_ref().is_some_and(|own| own.length.id == length.id);
                !(is_own && is_upper_bound(&branch.term))
            });
            let given = Vec::from_iter(kept.map(|(branch, _)| branch.term.clone()));
            let most = bounds(&given, &length).map_or(LONGEST as u128, |(_, most)| most);
            let mut lengths = LENGTHS.map(|wanted| wanted.min(most)).to_vec();
            lengths.dedup();
            for wanted in lengths.into_iter().filter(|wanted| *wanted > length.bits) {
                let goal = length.with(Op::Eq, wanted as i128);
                let Ok(Some(solved)) = self.solve(&given, &goal) else {
                    break;
                };
                let mut values = run.source.assignment.clone();
                values.extend(solved);
                let values = repeated(values, &length, wanted);
                longer.push(Rc::new(self.once(function, values, script)));
            }
        }
        longer
    }
}
