//! An automaton under construction. Its symbols are positions in the index's functions.

use std::collections::{BTreeMap, BTreeSet};

use selftest_base::graph::reachable;

pub type State = usize;
pub type Services = BTreeSet<usize>;
type Edge = (State, Option<usize>, State);

const ENTRY: State = 0;
const EXIT: State = 1;
/// Taking out silent moves can square the number of edges, so a graph with more calls keeps them.
const MAX_CALLS_TO_TIGHTEN: usize = 300;

pub struct Graph {
    /// Where the code that is being walked has got to.
    pub at: State,
    states: usize,
    edges: Vec<Edge>,
    /// Services that may be called at any point from a state on.
    lingering: Vec<(State, Services)>,
}

/// How much had been built at some time.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    edges: usize,
    lingering: usize,
}

impl Graph {
    pub fn new() -> Graph {
        Graph {
            at: ENTRY,
            states: 2,
            edges: Vec::new(),
            lingering: Vec::new(),
        }
    }

    pub fn fresh(&mut self) -> State {
        self.states += 1;
        self.states - 1
    }

    /// Control may go there, or carry on.
    pub fn fork(&mut self, to: State) {
        self.edges.push((self.at, None, to));
    }

    /// Control goes there, and the walk with it.
    pub fn enter(&mut self, state: State) {
        self.fork(state);
        self.at = state;
    }

    /// Enters a state that nothing else leads to yet, as a loop needs.
    pub fn advance(&mut self) -> State {
        let state = self.fresh();
        self.enter(state);
        state
    }

    /// What follows is not reached from here.
    pub fn stop(&mut self) {
        self.at = self.fresh();
    }

    pub fn call(&mut self, service: usize) {
        let from = self.at;
        self.stop();
        self.edges.push((from, Some(service), self.at));
    }

    /// Any number of calls of these, in any order.
    pub fn star(&mut self, services: &Services) {
        let state = self.advance();
        self.add_loops(state, services);
    }

    fn add_loops(&mut self, state: State, services: &Services) {
        let loops = services
            .iter()
            .map(|&service| (state, Some(service), state));
        self.edges.extend(loops);
    }

    /// Allows these between any two calls from here on.
    pub fn linger(&mut self, services: Services) {
        let state = self.advance();
        self.lingering.push((state, services));
    }

    pub fn size(&self) -> usize {
        self.edges.len()
    }

    pub fn mark(&self) -> Mark {
        Mark {
            edges: self.edges.len(),
            lingering: self.lingering.len(),
        }
    }

    pub fn services_since(&self, mark: Mark) -> Services {
        let called = self.edges[mark.edges..].iter().filter_map(|edge| edge.1);
        let lingering = self.lingering[mark.lingering..].iter();
        called
            .chain(lingering.flat_map(|(_, services)| services).copied())
            .collect()
    }

    pub fn undo(&mut self, mark: Mark) {
        self.edges.truncate(mark.edges);
        self.lingering.truncate(mark.lingering);
    }

    /// The edges that the entry leads to. Dead ends stay, since a call that panics takes one.
    pub fn finish(mut self) -> Vec<Edge> {
        self.fork(EXIT);
        self.spread_lingering();
        let outgoing = self.outgoing();
        let live = reached(&outgoing, [ENTRY], |_| true);
        self.edges.retain(|edge| live.contains(&edge.0));
        let calls = self.edges.iter().filter(|edge| edge.1.is_some());
        if calls.clone().count() <= MAX_CALLS_TO_TIGHTEN {
            let kept: BTreeSet<State> = calls.map(|edge| edge.2).chain([ENTRY]).collect();
            let shortcuts = |from: State| {
                let near = reached(&outgoing, [from], |edge| edge.1.is_none());
                let edges = near.into_iter().flat_map(|state| &outgoing[state]);
                edges
                    .filter(|edge| edge.1.is_some() || edge.2 == EXIT)
                    .map(move |&(_, service, to)| (from, service, to))
            };
            self.edges = kept.into_iter().flat_map(shortcuts).collect();
        }
        let mut numbers = BTreeMap::from([(ENTRY, ENTRY), (EXIT, EXIT)]);
        let mut number = |state| {
            let next = numbers.len();
            *numbers.entry(state).or_insert(next)
        };
        let edges = self.edges.into_iter();
        let edges = edges.map(|(from, service, to)| (number(from), service, number(to)));
        BTreeSet::from_iter(edges).into_iter().collect()
    }

    fn spread_lingering(&mut self) {
        let outgoing = self.outgoing();
        let live = reached(&outgoing, [ENTRY], |_| true);
        let mut origins: BTreeMap<Services, Vec<State>> = BTreeMap::new();
        for (state, services) in std::mem::take(&mut self.lingering) {
            if live.contains(&state) {
                origins.entry(services).or_default().push(state);
            }
        }
        for (services, mut states) in origins {
            let later = reached(&outgoing, states.clone(), |_| true);
            let edges = later.into_iter().flat_map(|state| &outgoing[state]);
            states.extend(edges.filter(|edge| edge.1.is_some()).map(|edge| edge.2));
            for state in BTreeSet::from_iter(states) {
                self.add_loops(state, &services);
            }
        }
    }

    fn outgoing(&self) -> Vec<Vec<Edge>> {
        let mut outgoing = vec![Vec::new(); self.states];
        for edge in &self.edges {
            outgoing[edge.0].push(*edge);
        }
        outgoing
    }
}

fn reached(
    outgoing: &[Vec<Edge>],
    from: impl IntoIterator<Item = State>,
    follows: impl Fn(&Edge) -> bool,
) -> BTreeSet<State> {
    reachable(from, |state| {
        let edges = outgoing[state].iter().filter(|edge| follows(edge));
        edges.map(|edge| edge.2)
    })
}
