//! Derives from a service's source the orders in which it can call other services. Pure.
//!
//! A `Walker` goes through a body as it would run, with types for values. It follows helpers
//! and closures, and adds an edge to the `Graph` wherever a service starts. `library` knows what
//! `std` does with closures, and `implicit` which trait methods run without being named.

mod budget;
mod calls;
mod control;
mod data;
mod deferred;
mod drops;
mod futures;
mod graph;
mod implicit;
mod inline;
mod latent;
mod library;
mod lookup;
mod methods;
mod summary;
#[cfg(test)]
mod tests;
mod types;
mod walker;

use crate::index::Index;
use lookup::Program;
use walker::Walker;

/// A service's control flow, reduced to its calls of services. State 0 is the entry and state 1 the exit.
#[derive(Clone, Debug, Default)]
pub struct Flow {
    /// From, the id of the service that is called (None for a silent move), to.
    pub edges: Vec<(usize, Option<String>, usize)>,
    /// Why it may allow too much or too little, each a short clause for users, sorted and without repeats.
    pub doubts: Vec<String>,
}

/// `function` is a position in `index.functions`.
pub fn derive(index: &Index, function: usize) -> Flow {
    if function >= index.functions.len() {
        return Flow::default();
    }
    let program = Program::new(index);
    let mut walker = Walker::new(&program);
    walker.start(function);
    if walker.budget.is_exhausted {
        walker = Walker::new(&program);
        walker.summarize(function, "is too large to follow");
    }
    let edges = walker.graph.finish().into_iter();
    let id = |service: usize| index.functions[service].id.clone();
    Flow {
        edges: edges
            .map(|(from, service, to)| (from, service.map(id), to))
            .collect(),
        doubts: walker.doubts.into_iter().collect(),
    }
}
