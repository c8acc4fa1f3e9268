//! The paths of an automaton, with loops covered by the boundary-interior rule.
//!
//! Cutting each loop out of a trace as it closes leaves a path that visits no state twice. A suite
//! needs each such path alone, and together with each loop that can be cut from it.

use std::collections::{BTreeSet, VecDeque};

use super::{Automaton, Symbol};

/// How many walks are tried in the search for examples.
const MOST_WALKS: usize = 20_000;

/// A loop: the state where it starts and ends, and its calls.
pub type Loop = (usize, Vec<Symbol>);

/// Each call so far that is not in a loop, and the state that it led to.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Trail(Vec<(Symbol, usize)>);

impl Trail {
    fn state(&self) -> usize {
        self.0.last().map_or(0, |(_, state)| *state)
    }

    /// Returns the loop that the call closes.
    fn extend(&mut self, symbol: &Symbol, to: usize) -> Option<Loop> {
        let visited = self.0.iter().position(|(_, state)| *state == to);
        let kept = visited.map(|at| at + 1).or((to == 0).then_some(0));
        self.0.push((symbol.clone(), to));
        let round = self.0.drain(kept?..).map(|(symbol, _)| symbol);
        Some((to, round.collect()))
    }
}

/// The path of a trace that the automaton accepts, and the loops that were cut from it.
pub fn take_apart(automaton: &Automaton, trace: &[Symbol]) -> (Vec<Symbol>, BTreeSet<Loop>) {
    let mut trail = Trail::default();
    let steps = trace.iter().zip(automaton.walk(trace).skip(1));
    let loops = steps
        .filter_map(|(symbol, to)| trail.extend(symbol, to))
        .collect();
    (
        trail.0.into_iter().map(|(symbol, _)| symbol).collect(),
        loops,
    )
}

/// The shortest trace for each path and for each with each loop, and whether those are all.
pub fn examples(automaton: &Automaton, most: usize) -> (Vec<Vec<Symbol>>, bool) {
    // A walk remembers one of its loops, and tries each that it closes as that one.
    let start = (Trail::default(), None::<Loop>);
    let mut seen = BTreeSet::from([start.clone()]);
    let mut waiting = VecDeque::from([(start, Vec::new())]);
    let mut found = Vec::new();
    while let Some(((trail, remembered), trace)) = waiting.pop_front() {
        if found.len() >= most || seen.len() > MOST_WALKS {
            return (found, false);
        }
        let state = &automaton.states[trail.state()];
        for (symbol, &to) in &state.next {
            let mut trail = trail.clone();
            let closed = trail.extend(symbol, to);
            let loops = remembered.clone().into_iter().chain(closed);
            for remembered in loops.map(Some).chain([None]) {
                let is_true_to_walk = remembered.is_some() || trail.0.len() == trace.len() + 1;
                let walk = (trail.clone(), remembered);
                if is_true_to_walk && seen.insert(walk.clone()) {
                    let longer = [trace.as_slice(), std::slice::from_ref(symbol)].concat();
                    waiting.push_back((walk, longer));
                }
            }
        }
        found.extend(state.accepts.then_some(trace));
    }
    (found, true)
}
