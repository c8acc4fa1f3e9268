//! What a consumer says of inputs that are longer than its loops were followed for.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use selftest_source::term::Term;

use super::exhaust::ROUNDS;
use super::guards::{Guards, names};
use super::longer::{is_upper_bound, loop_rounds};
use super::sent::SentCall;
use super::slice::{Run, slice};
use crate::contract::stored::MOST_STEPS;
use crate::contract::{Ending, LONGER, Step, is_of_item, is_within};

/// Whether a loop went round often and yet left the rest of its input alone, so that no open end stands for it.
pub fn stops_early(run: &Run) -> bool {
    let mut has_ended = BTreeMap::new();
    for (branch, round) in run.log.branches.iter().zip(loop_rounds(&run.log)) {
        if let Some(round) = round {
            *has_ended.entry(round.length.id).or_default() |= is_upper_bound(&branch.term);
        }
    }
    let is_derived = |call: &SentCall| call.step.arguments.keys().any(|name| name.contains('['));
    run.outcome.end.is_ok()
        && has_ended.into_values().any(|has_ended: bool| !has_ended)
        && run.outcome.calls.iter().any(is_derived)
}

/// For each way to a call that goes through a loop over an input, a conversation in which the loop does not end.
/// It admits more than the consumer may, so a provider can find nothing in it for certain.
pub fn open_ended(
    runs: &[Rc<Run>],
    longer: &[Rc<Run>],
    guards: &Guards,
    wanted: &dyn Fn(&SentCall) -> bool,
) -> Vec<(Vec<Step>, Ending)> {
    let held_back = runs
        .iter()
        .chain(longer)
        .filter(|run| run.outcome.end.is_ok() && !run.outcome.calls.iter().any(wanted));
    let guarded: BTreeSet<String> = held_back
        .flat_map(|run| run.log.branches.last())
        .flat_map(|last| names(&last.term))
        .collect();
    let mut shortest: BTreeMap<BTreeSet<u64>, (&Run, Vec<Term>)> = BTreeMap::new();
    for run in runs {
        let heard = &run.outcome.calls;
        let Some(first) = heard.iter().find(|call| wanted(call)) else {
            continue;
        };
        let branches = &run.log.branches[..first.after];
        let is_answer = |name: String| heard.iter().any(|call| is_within(&name, &call.step.answer));
        let ends = branches
            .iter()
            .zip(loop_rounds(&run.log))
            .filter_map(|(branch, round)| {
                let is_long = round?.count > ROUNDS + 1 && !names(&branch.term).any(is_answer);
                (is_long && is_upper_bound(&branch.term)).then(|| branch.term.clone())
            });
        let ends = Vec::from_iter(ends);
        let ways = branches
            .iter()
            .filter(|branch| !branch.term.leaves().iter().any(is_of_item));
        let key = ways.map(|branch| branch.taken).collect();
        let is_shorter = |(known, _): &(&Run, _)| run.log.branches.len() < known.log.branches.len();
        if !ends.is_empty() && shortest.get(&key).is_none_or(is_shorter) {
            shortest.insert(key, (run, ends));
        }
    }
    let opened = |(run, ends): (&Run, Vec<Term>)| {
        let (mut steps, _) = slice(run, guards, wanted)?;
        let call = steps
            .iter()
            .position(|step| matches!(step, Step::Call(_)))?;
        let is_end = |term: &Term| ends.iter().any(|end| end.id == term.id);
        let mut is_open = false;
        for step in &mut steps {
            let Step::Given { term, bars } = step else {
                continue;
            };
            if is_end(term) {
                // A counter is no variable, so only the loop's end can say that the length is guarded.
                let is_guarded = names(term).any(|name| guarded.contains(&name));
                *bars = Vec::from_iter(is_guarded.then_some(call));
                let length = term.leaves().remove(0);
                (*term, is_open) = (length.like(length.bits as i128).le(&length), true);
            }
            bars.iter_mut().for_each(|barred| *barred += 1);
        }
        steps.insert(0, Step::Unknown(LONGER.to_owned()));
        (is_open && steps.len() <= MOST_STEPS).then_some((steps, Ending::Handles))
    };
    shortest.into_values().filter_map(opened).collect()
}
