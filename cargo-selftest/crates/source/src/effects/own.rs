//! What one function does itself, without what it calls.

use std::collections::BTreeSet;

use super::catalogue::Kind;
use crate::index::effects::{Reading, Sources};

/// What one function does itself.
#[derive(Debug, Default)]
pub struct OwnEffects {
    pub calls: Vec<IoCall>,
    pub edges: Vec<Edge>,
    /// It calls into a crate of which nothing is known.
    pub calls_unknown: bool,
    /// It runs code that we cannot see and that may do I/O.
    pub is_opaque: bool,
    pub readings: BTreeSet<Reading>,
    pub chance: Chance,
}

/// What a function does with random numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Chance {
    /// The function returns a random number.
    pub is_returned: bool,
    /// What the values that it compares or branches on were made from.
    pub compared: Sources,
}

/// A call of one of the crate's functions.
#[derive(Debug)]
pub struct Edge {
    pub callee: usize,
    /// What each argument was made from.
    pub args: Vec<Sources>,
    /// Not if it goes through a trait object or a type parameter, or only the name fits.
    pub is_known: bool,
}

#[derive(Debug)]
pub struct IoCall {
    pub kind: Kind,
    /// `File::open`, or `.send()`.
    pub text: String,
    /// It reaches something new, and not only a resource that it was given.
    pub opens: bool,
    /// What it does to the world, unless it only looks.
    pub harm: Option<&'static str>,
    pub from: Sources,
}

impl OwnEffects {
    pub fn callees(&self) -> impl Iterator<Item = usize> {
        self.edges.iter().map(|edge| edge.callee)
    }
}
