//! What a provider does with inputs that are longer than those on the paths which are all taken.

use std::collections::BTreeSet;

use selftest_source::term::{Domain, Term};

use super::rules::Run;
use super::suspect::blurred;
use crate::contract::{Conversation, Step, holder};
use crate::talk::SENT;

const FEW_GUARDS: usize = 12;

/// Whether the last call ended on a test of a size. An open-ended conversation leaves its further items
/// free, so what a provider makes of those says nothing.
pub fn ends_on_size(conversation: &Conversation, run: &Run) -> bool {
    let turn = run.outcome.turns.last();
    let last = turn.and_then(|turn| turn.branches_in(run).last());
    let input = |term: &Term| {
        term.name
            .as_deref()
            .map(|name| holder(name.trim_start_matches(SENT)).to_owned())
    };
    let told = BTreeSet::from_iter(conversation.variables().iter().map(input));
    let is_size = |leaf: &Term| {
        matches!(leaf.domain, Domain::Length | Domain::Characters(_)) && told.contains(&input(leaf))
    };
    last.is_some_and(|last| last.term.leaves().iter().any(is_size))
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
