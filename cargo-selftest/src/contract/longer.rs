//! What a provider does with inputs that are longer than those on the paths which are all taken.

use std::collections::BTreeSet;

use super::rules::Run;
use super::suspect::blurred;
use super::{Conversation, Step};
use crate::explore::talk::Turn;
use crate::explore::term::Domain;

/// The bytes of one character are one item.
const WIDEST_CHARACTER: usize = 4;
const FEW_GUARDS: usize = 12;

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

/// The guards that a provider was tried without, whichever item each is on.
#[derive(Default)]
pub struct BrokenGuards(BTreeSet<String>);

impl BrokenGuards {
    /// A long input repeats the guards of a short one, and breaking each would use up the budget.
    pub fn are_worth_breaking(&mut self, conversation: &Conversation) -> bool {
        if conversation.is_open_ended() {
            return false;
        }
        let (mut count, mut has_new) = (0, false);
        for step in &conversation.steps {
            if let Step::Given { term, bars } = step
                && !bars.is_empty()
            {
                count += 1;
                has_new |= self.0.insert(blurred([term]));
            }
        }
        has_new || count <= FEW_GUARDS
    }
}
