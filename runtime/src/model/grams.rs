//! Which call follows which. A set has no order and merges exactly, so neither the order of the
//! recordings nor how they are split changes what is learned.

use std::collections::BTreeSet;

/// Two calls, one right after the other. `None` is the start on the left, and the end on the right.
pub type Gram<S> = (Option<S>, Option<S>);

/// Up to here each number of rounds is its own frequency. Beyond, each doubling is.
pub const EXACT_COUNTS: usize = 8;

/// The 2-grams of some traces. They stand for every trace that has no other.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grams<S>(pub BTreeSet<Gram<S>>);

impl<S> Default for Grams<S> {
    fn default() -> Self {
        Grams(BTreeSet::new())
    }
}

impl<S: Ord + Clone> Grams<S> {
    /// Returns whether the trace had a new gram. One that is not whole says nothing about the end.
    pub fn add(&mut self, trace: &[S], is_whole: bool) -> bool {
        let before = self.0.len();
        self.0.extend(grams_of(trace, is_whole));
        self.0.len() > before
    }
}

fn grams_of<S: Clone>(trace: &[S], is_whole: bool) -> impl Iterator<Item = Gram<S>> {
    let calls = || trace.iter().cloned().map(Some);
    let following = calls().chain(is_whole.then_some(None));
    [None].into_iter().chain(calls()).zip(following)
}

/// Each gram of a trace, with how often it comes. A gram comes again once for each round of its loop.
pub fn frequencies<S: Ord + Clone>(trace: &[S], is_whole: bool) -> Vec<(Gram<S>, usize)> {
    let mut counts: Vec<(Gram<S>, usize)> = Vec::new();
    for gram in grams_of(trace, is_whole) {
        match counts.binary_search_by(|known| known.0.cmp(&gram)) {
            Ok(at) => counts[at].1 += 1,
            Err(at) => counts.insert(at, (gram, 1)),
        }
    }
    for (_, count) in counts.iter_mut().filter(|known| known.1 > EXACT_COUNTS) {
        *count = usize::next_power_of_two(*count);
    }
    counts
}
