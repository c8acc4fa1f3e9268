//! Which recorded calls are worth rebuilding for a goal: the few simplest that meet it.

use std::collections::BTreeSet;

use fnv::FnvHashMap;
use selftest::model::Fingerprint;
use selftest::recording::Call;
use selftest::value::Value;

use crate::learn::Traced;

/// Some will not rebuild, or will do something else when they have been.
const PLACES: usize = 16;

/// The calls that lead up to it, the size of its arguments and of its trace, and a hash that settles ties.
type Rank = (usize, usize, u64);

/// A recorded call, with the goals that it meets.
pub struct Entrant {
    function: usize,
    goals: Vec<u32>,
    size: usize,
    hash: u64,
}

#[derive(Default)]
pub struct Shortlist {
    /// For each function, for its service and then for each of its goals.
    best: FnvHashMap<usize, Vec<BTreeSet<Rank>>>,
}

/// About how long the value is when written.
fn size(value: &Value) -> usize {
    match value.content() {
        Value::Int(number) => 1 + number.unsigned_abs().checked_ilog10().unwrap_or(0) as usize,
        Value::Str(text) => 2 + text.len(),
        Value::Bytes(bytes) => 2 + bytes.len(),
        other => 2 + other.children().map(size).sum::<usize>(),
    }
}

impl Entrant {
    pub fn new(
        Traced {
            function, trace, ..
        }: &Traced,
        call: &Call,
        goals: Vec<u32>,
    ) -> Entrant {
        Entrant {
            function: *function,
            goals,
            size: trace.len() + call.args.iter().map(size).sum::<usize>(),
            hash: Fingerprint::of(call).input,
        }
    }
}

impl Shortlist {
    /// Whether it is among the simplest so far, for its service or for one of its goals.
    pub fn admits(&mut self, entrant: &Entrant, depth: usize) -> bool {
        let (lists, rank) = (
            self.best.entry(entrant.function).or_default(),
            (depth, entrant.size, entrant.hash),
        );
        let mut is_admitted = false;
        for list in entrant
            .goals
            .iter()
            .map(|&goal| goal as usize + 1)
            .chain([0])
        {
            if lists.len() <= list {
                lists.resize_with(list + 1, BTreeSet::new);
            }
            let best = &mut lists[list];
            if best.len() < PLACES || best.last().is_some_and(|worst| rank < *worst) {
                is_admitted |= best.insert(rank);
            }
            if best.len() > PLACES {
                best.pop_last();
            }
        }
        is_admitted
    }
}
