//! From an automaton to a short regular expression.
//!
//! Eliminating states one by one repeats much. So the automaton becomes a graph with a pattern in
//! each node, whose nodes are merged for as long as that names no call twice. Only what is
//! left then is eliminated.

use std::collections::{BTreeMap, BTreeSet};

use itertools::iproduct;

use super::{Automaton, Pattern};

/// The most calls in a pattern. Nobody reads a longer one, and copying makes them grow
/// exponentially.
const LARGEST: usize = 2_000;
const START: usize = 0;
const END: usize = 1;

/// A graph with a pattern on each edge.
type Arrows = BTreeMap<(usize, usize), Pattern>;

#[derive(Clone, Default)]
struct Graph {
    patterns: BTreeMap<usize, Pattern>,
    edges: BTreeSet<(usize, usize)>,
    /// The edges, each reversed.
    back: BTreeSet<(usize, usize)>,
    unused: usize,
}

/// `None` if the automaton accepts nothing, or no pattern of a readable size was found.
pub fn pattern_of(automaton: &Automaton) -> Option<Pattern> {
    automaton.states.first()?;
    (automaton.edges().count() <= LARGEST).then_some(())?;
    let graph = Graph::of(automaton);
    let found = [false, true].map(|loops_first| graph.clone().reduce(loops_first));
    found
        .into_iter()
        .chain([eliminate(arrows_of(automaton))])
        .flatten()
        .min_by_key(|pattern| (pattern.size(), pattern.to_string().len()))
}

fn ends(edges: &BTreeSet<(usize, usize)>, node: usize) -> Vec<usize> {
    edges
        .range((node, 0)..(node + 1, 0))
        .map(|edge| edge.1)
        .collect()
}

impl Graph {
    /// A node is a call together with the state that it leads to.
    fn of(automaton: &Automaton) -> Graph {
        let mut graph = Graph {
            unused: END + 1,
            ..Graph::default()
        };
        let mut nodes = BTreeMap::new();
        for (_, symbol, to) in automaton.edges() {
            nodes
                .entry((symbol, to))
                .or_insert_with(|| graph.add(Pattern::Call(symbol.clone())));
        }
        let others = nodes.iter().map(|(&(_, state), &node)| (node, state));
        for (node, state) in [(START, 0)].into_iter().chain(others) {
            let state = &automaton.states[state];
            let next = state.next.iter().map(|(symbol, to)| nodes[&(symbol, *to)]);
            let next = Vec::from_iter(next.chain(state.accepts.then_some(END)));
            graph.link(&[node], &next, true);
        }
        graph
    }

    fn after(&self, node: usize) -> Vec<usize> {
        ends(&self.edges, node)
    }

    fn before(&self, node: usize) -> Vec<usize> {
        ends(&self.back, node)
    }

    fn link(&mut self, from: &[usize], to: &[usize], is_linked: bool) {
        for (&from, &to) in iproduct!(from, to) {
            for (edges, edge) in [(&mut self.edges, (from, to)), (&mut self.back, (to, from))] {
                _ = if is_linked {
                    edges.insert(edge)
                } else {
                    edges.remove(&edge)
                };
            }
        }
    }

    fn add(&mut self, pattern: Pattern) -> usize {
        let node = self.unused;
        self.unused += 1;
        self.patterns.insert(node, pattern);
        node
    }

    fn remove(&mut self, node: usize) -> Pattern {
        self.link(&self.before(node), &[node], false);
        self.link(&[node], &self.after(node), false);
        self.patterns
            .remove(&node)
            .expect("the node is in the graph")
    }

    fn change(&mut self, node: usize, change: impl FnOnce(Pattern) -> Pattern) {
        let changed = self.patterns.remove(&node).map(change);
        self.patterns.extend(changed.map(|pattern| (node, pattern)));
    }

    fn reduce(mut self, loops_first: bool) -> Option<Pattern> {
        let mut rules = [Graph::join, Graph::unite, Graph::skip, Graph::close_loop];
        if loops_first {
            rules.swap(2, 3);
        }
        loop {
            let nodes: Vec<usize> = self.patterns.keys().copied().collect();
            if !rules
                .iter()
                .any(|rule| nodes.iter().any(|&node| rule(&mut self, node)))
            {
                return eliminate(self.into_arrows());
            }
        }
    }

    /// `a b`, if `b` is all that follows `a` and nothing else leads to it.
    fn join(&mut self, node: usize) -> bool {
        let [next] = self.after(node)[..] else {
            return false;
        };
        if next == END || next == node || self.before(next) != [node] {
            return false;
        }
        self.link(&[node], &self.after(next), true);
        let second = self.remove(next);
        self.change(node, |first| Pattern::sequence([&first, &second]));
        true
    }

    /// `a | b`, if they have the same neighbours.
    fn unite(&mut self, node: usize) -> bool {
        let (before, after) = (self.before(node), self.after(node));
        let is_twin = |other: &usize| {
            ![node, END].contains(other)
                && self.after(*other) == after
                && self.before(*other) == before
        };
        let Some(twin) = self.after(before[0]).into_iter().find(is_twin) else {
            return false;
        };
        let other = self.remove(twin);
        self.change(node, |pattern| pattern.or(other));
        true
    }

    /// `a?`, if whatever leads to `a` also leads to whatever follows it.
    fn skip(&mut self, node: usize) -> bool {
        let (before, after) = (self.before(node), self.after(node));
        let bypasses = || iproduct!(&before, &after).map(|(&from, &to)| (from, to));
        let repeats = |node| {
            matches!(
                self.patterns.get(&node),
                Some(Pattern::Plus(_) | Pattern::Star(_))
            )
        };
        let is_there =
            |(from, to)| self.edges.contains(&(from, to)) || (from == to && repeats(from));
        let saves_an_edge = bypasses().any(|edge| self.edges.contains(&edge));
        let is_empty_anyway = self.patterns[&node].may_be_empty();
        if after.contains(&node) || !saves_an_edge || !(is_empty_anyway || bypasses().all(is_there))
        {
            return false;
        }
        self.link(&before, &after, false);
        self.change(node, Pattern::optional);
        true
    }

    /// `a+`, if `a` follows itself.
    fn close_loop(&mut self, node: usize) -> bool {
        let is_loop = self.edges.contains(&(node, node));
        if is_loop {
            self.link(&[node], &[node], false);
            self.change(node, Pattern::repeated);
        }
        is_loop
    }

    /// Each edge reads the pattern of the node that it enters.
    fn into_arrows(self) -> Arrows {
        let read = |node| self.patterns.get(&node).cloned().unwrap_or(Pattern::EMPTY);
        self.edges
            .iter()
            .map(|&edge| (edge, read(edge.1)))
            .collect()
    }
}

fn arrows_of(automaton: &Automaton) -> Arrows {
    let node = |state: usize| END + 1 + state;
    let mut arrows = Arrows::from([((START, node(0)), Pattern::EMPTY)]);
    for (from, symbol, to) in automaton.edges() {
        let call = Pattern::Call(symbol.clone());
        add_arrow(&mut arrows, (node(from), node(to)), call);
    }
    let ends = (0..)
        .zip(&automaton.states)
        .filter(|(_, state)| state.accepts);
    arrows.extend(ends.map(|(state, _)| ((node(state), END), Pattern::EMPTY)));
    arrows
}

fn add_arrow(arrows: &mut Arrows, edge: (usize, usize), pattern: Pattern) {
    let both = match arrows.remove(&edge) {
        Some(known) => known.or(pattern),
        None => pattern,
    };
    arrows.insert(edge, both);
}

/// Takes out one state after another, always the one whose arrows are copied least.
fn eliminate(mut arrows: Arrows) -> Option<Pattern> {
    loop {
        // For each state, the number and the size of the arrows in, and of those out.
        let mut loads: BTreeMap<usize, [(usize, usize); 2]> = BTreeMap::new();
        for (&(from, to), pattern) in arrows.iter().filter(|((from, to), _)| from != to) {
            for (side, state) in [to, from].into_iter().enumerate() {
                let load = &mut loads.entry(state).or_default()[side];
                *load = (load.0 + 1, load.1 + pattern.size());
            }
        }
        let copies = |[into, out]: [(usize, usize); 2]| into.1 * (out.0 - 1) + out.1 * (into.0 - 1);
        let inner = loads.into_iter().filter(|(state, _)| *state > END);
        let Some((state, _)) = inner.min_by_key(|(_, load)| copies(*load)) else {
            return arrows.remove(&(START, END));
        };
        let again = arrows.remove(&(state, state));
        let again = again.map_or(Pattern::EMPTY, |body| body.repeated().optional());
        let (touching, rest): (Arrows, _) = arrows
            .into_iter()
            .partition(|((from, to), _)| [*from, *to].contains(&state));
        arrows = rest;
        for ((from, _), into) in touching.iter().filter(|((_, to), _)| *to == state) {
            for ((_, to), out) in touching.iter().filter(|((from, _), _)| *from == state) {
                let through = Pattern::sequence([into, &again, out]);
                add_arrow(&mut arrows, (*from, *to), through);
            }
        }
        (arrows.values().map(Pattern::size).sum::<usize>() <= LARGEST).then_some(())?;
    }
}
