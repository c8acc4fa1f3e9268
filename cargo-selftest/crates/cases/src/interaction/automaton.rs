//! Minimal deterministic automata over service calls.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use itertools::Itertools;
use selftest::model::Grams;

use selftest_base::graph::reachable;

use super::Symbol;

/// Making an automaton deterministic can take exponentially many states.
const MOST_STATES: usize = 2_000;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct State {
    pub accepts: bool,
    pub next: BTreeMap<Symbol, usize>,
}

/// It has no dead state, and its states are numbered breadth first from the start, so two that
/// accept the same traces are equal. One that accepts nothing has no state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Automaton {
    pub states: Vec<State>,
}

/// A transition: the state that it leaves, the call that it reads if any, and the state that it
/// enters.
pub type Move = (usize, Option<Symbol>, usize);

/// The states that `step` reaches from `start`, numbered as they are met. `None` if there are too many.
fn explore<K: Ord + Clone>(
    start: K,
    most: usize,
    step: impl Fn(&K) -> (bool, BTreeMap<Symbol, K>),
) -> Option<Vec<State>> {
    let mut numbers = BTreeMap::from([(start.clone(), 0)]);
    let mut waiting = VecDeque::from([start]);
    let mut states = Vec::new();
    while let Some(key) = waiting.pop_front() {
        let (accepts, targets) = step(&key);
        let next = targets.into_iter().map(|(symbol, target)| {
            let unused = numbers.len();
            let number = numbers.entry(target).or_insert_with_key(|target| {
                waiting.push_back(target.clone());
                unused
            });
            (symbol, *number)
        });
        states.push(State {
            accepts,
            next: next.collect(),
        });
        (numbers.len() <= most).then_some(())?;
    }
    Some(states)
}

impl Automaton {
    /// Builds it from moves that start in state 0 and end in state 1. `None` if it would be too
    /// large.
    pub fn of_moves(moves: &[Move]) -> Option<Automaton> {
        let from = moves.iter().into_group_map_by(|step| step.0);
        let leaving = |state: &usize| from.get(state).into_iter().flatten();
        // Only the states that decide something tell two sets apart.
        let closure = |start: Vec<usize>| {
            let mut reached = reachable(start, |state| {
                let silent = leaving(&state).filter(|step| step.1.is_none());
                silent.map(|step| step.2)
            });
            reached.retain(|state| *state == 1 || leaving(state).any(|step| step.1.is_some()));
            reached
        };
        let states = explore(closure(vec![0]), MOST_STATES, |set| {
            let moves = set.iter().flat_map(leaving);
            let targets = moves
                .filter_map(|(_, symbol, to)| Some((symbol.clone()?, *to)))
                .into_group_map()
                .into_iter()
                .map(|(symbol, to)| (symbol, closure(to)));
            (set.contains(&1), targets.collect())
        });
        states.map(minimal)
    }

    pub fn of_grams(grams: &Grams<Symbol>) -> Automaton {
        let states = explore(None, usize::MAX, |last: &Option<Symbol>| {
            let following = grams
                .0
                .range((last.clone(), None)..)
                .take_while(|(first, _)| first == last);
            let next = following.filter_map(|(_, next)| Some((next.clone()?, next.clone())));
            (grams.0.contains(&(last.clone(), None)), next.collect())
        });
        minimal(states.unwrap_or_default())
    }

    /// `None` if it would be too large, or one of the two accepts nothing.
    pub fn intersection(&self, other: &Automaton) -> Option<Automaton> {
        self.states.first().and(other.states.first())?;
        let states = explore((0, 0), MOST_STATES, |&(one, two)| {
            let (one, two) = (&self.states[one], &other.states[two]);
            let next = one
                .next
                .iter()
                .filter_map(|(symbol, to)| Some((symbol.clone(), (*to, *two.next.get(symbol)?))));
            (one.accepts && two.accepts, next.collect())
        });
        states.map(minimal)
    }

    /// The states that the trace goes through, the start first, for as long as it has a way.
    pub fn walk<'a>(&'a self, trace: &'a [Symbol]) -> impl Iterator<Item = usize> {
        let mut symbols = trace.iter();
        std::iter::successors(self.states.first().map(|_| 0), move |&state| {
            self.states[state].next.get(symbols.next()?).copied()
        })
    }

    pub fn accepts(&self, trace: &[Symbol]) -> bool {
        self.walk(trace)
            .nth(trace.len())
            .is_some_and(|end| self.states[end].accepts)
    }

    pub fn edges(&self) -> impl Iterator<Item = (usize, &Symbol, usize)> {
        let states = self.states.iter().enumerate();
        states.flat_map(|(from, state)| {
            state
                .next
                .iter()
                .map(move |(symbol, to)| (from, symbol, *to))
        })
    }

    /// The edges, by their state and call, that some trace of `other` takes.
    pub fn edges_shared_with(&self, other: &Automaton) -> BTreeSet<(usize, &Symbol)> {
        let (mut shared, mut seen, mut waiting) = (BTreeSet::new(), BTreeSet::new(), vec![(0, 0)]);
        while let Some((own, theirs)) = waiting.pop() {
            for (symbol, to) in &self.states[own].next {
                if let Some(their_next) = other.states[theirs].next.get(symbol) {
                    shared.insert((own, symbol));
                    waiting.extend(seen.insert((to, *their_next)).then_some((*to, *their_next)));
                }
            }
        }
        shared
    }

    /// For each state, the shortest trace that leads to it.
    pub fn ways_in(&self) -> Vec<Vec<Symbol>> {
        let mut ways = vec![Vec::new(); self.states.len().min(1)];
        for (from, symbol, to) in self.edges() {
            if to == ways.len() {
                ways.push([ways[from].as_slice(), std::slice::from_ref(symbol)].concat());
            }
        }
        ways
    }

    pub fn grams(&self) -> Grams<Symbol> {
        let start = self.states.first().map(|state| (None, state));
        let others = self
            .edges()
            .map(|(_, symbol, to)| (Some(symbol), &self.states[to]));
        let grams = start.into_iter().chain(others).flat_map(|(last, state)| {
            let following = state
                .next
                .keys()
                .map(Some)
                .chain(state.accepts.then_some(None));
            following.map(move |next| (last.cloned(), next.cloned()))
        });
        Grams(grams.collect())
    }
}

fn minimal(mut states: Vec<State>) -> Automaton {
    let mut before = vec![Vec::new(); states.len()];
    for (from, state) in states.iter().enumerate() {
        state.next.values().for_each(|&to| before[to].push(from));
    }
    let accepting = states.iter().positions(|state| state.accepts);
    let live = reachable(accepting, |state| before[state].iter().copied());
    if !live.contains(&0) {
        return Automaton { states: Vec::new() };
    }
    for state in &mut states {
        state.next.retain(|_, to| live.contains(to));
    }

    // Each state's class is the first state that cannot yet be told from it.
    let mut classes = vec![0; states.len()];
    loop {
        let mut first = BTreeMap::new();
        let refined = states.iter().enumerate().map(|(number, state)| {
            let next: Vec<_> = state
                .next
                .iter()
                .map(|(symbol, &to)| (symbol, classes[to]))
                .collect();
            *first
                .entry((state.accepts, classes[number], next))
                .or_insert(number)
        });
        let refined: Vec<usize> = refined.collect();
        if refined == classes {
            break;
        }
        classes = refined;
    }
    let states = explore(0, usize::MAX, |&class| {
        let next = states[class]
            .next
            .iter()
            .map(|(symbol, &to)| (symbol.clone(), classes[to]));
        (states[class].accepts, next.collect())
    });
    Automaton {
        states: states.unwrap_or_default(),
    }
}
