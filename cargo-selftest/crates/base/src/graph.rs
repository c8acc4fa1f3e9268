//! The walk through a graph that the analyses share.

use std::collections::BTreeSet;

/// The nodes in `start`, and all that repeated steps of `next` lead to from them.
pub fn reachable<T: Copy + Ord, I: IntoIterator<Item = T>>(
    start: impl IntoIterator<Item = T>,
    mut next: impl FnMut(T) -> I,
) -> BTreeSet<T> {
    let (mut found, mut pending) = (BTreeSet::new(), Vec::from_iter(start));
    while let Some(node) = pending.pop() {
        if found.insert(node) {
            pending.extend(next(node));
        }
    }
    found
}
