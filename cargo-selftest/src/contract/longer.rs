//! What a provider does with inputs that are longer than those on the paths which are all taken.

use std::collections::BTreeSet;

use super::rules::Run;
use crate::explore::talk::Turn;
use crate::explore::term::Domain;

/// The bytes of one character are one item.
const WIDEST_CHARACTER: usize = 4;

/// Whether the turn ended on a test of a size or of several items. A test of one item shows on short inputs too.
pub fn ends_on_size(run: &Run, turn: &Turn) -> bool {
    let Some(last) = run.log.branches[turn.branches.clone()].last() else {
        return false;
    };
    let leaves = last.term.leaves();
    let (mut bytes, mut items) = (BTreeSet::new(), BTreeSet::new());
    for leaf in &leaves {
        let name = leaf.name.as_deref().unwrap_or_default();
        match (&leaf.domain, name.split_once('[')) {
            (Domain::Byte { at, .. }, _) => _ = bytes.insert(*at),
            (_, Some((_, rest))) => _ = items.insert(rest.split(']').next()),
            (_, None) => {}
        }
    }
    let is_size = |domain: &Domain| matches!(domain, Domain::Length | Domain::Characters(_));
    match (bytes.len(), items.len()) {
        (0, 0) => leaves.iter().any(|leaf| is_size(&leaf.domain)),
        (bytes, items) => bytes > WIDEST_CHARACTER || items > 1,
    }
}
