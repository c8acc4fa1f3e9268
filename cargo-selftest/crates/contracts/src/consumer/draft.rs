//! A consumer's contracts, from what was heard of it.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use selftest_synthesis::reduce::Known;

use super::reduced::{is_faithful, reduced};
use crate::contract::interface::Outgoing;
use crate::contract::stored::{MOST_CONVERSATIONS, MOST_STEPS};
use crate::contract::{
    Contract, Conversation, Ending, Key, Operation, Step, fingerprint, position_in,
};
use crate::talk::{self, Explorer, RecordedCall};

/// How many recorded conversations a contract has.
const MOST_RECORDED: usize = 50;

/// What a package says to one provider. Each call's operation is a position in `operations`.
#[derive(Default)]
pub struct Draft {
    operations: Vec<Operation>,
    conversations: Vec<Conversation>,
    gaps: Vec<String>,
}

/// The draft for each provider, by its name.
pub type Drafts = BTreeMap<String, Draft>;

impl Draft {
    /// The conversation, with its operations as this draft numbers them.
    fn adopt(&mut self, outgoing: &[Outgoing], mut conversation: Conversation) -> Conversation {
        for step in &mut conversation.steps {
            if let Step::Call(call) = step {
                call.operation = position_in(
                    &mut self.operations,
                    outgoing[call.operation].operation.clone(),
                );
            }
        }
        conversation
    }

    pub fn finish(mut self, key: Key, owner: Option<String>) -> Contract {
        let mut seen = BTreeSet::new();
        self.conversations
            .retain(|found| seen.insert(fingerprint(&found.steps, found.ending)));
        self.conversations.sort_by_cached_key(|found| {
            (
                found.ending == Ending::Recorded,
                found.steps.len(),
                found.service.clone(),
                fingerprint(&found.steps, found.ending),
            )
        });
        let is_path = |found: &Conversation| found.ending != Ending::Recorded;
        let paths = self.conversations.partition_point(is_path);
        if paths > MOST_CONVERSATIONS {
            self.gaps.push(format!(
                "it has {paths} conversations, of which the shortest {MOST_CONVERSATIONS} were kept"
            ));
        }
        self.conversations
            .truncate((paths + MOST_RECORDED).min(MOST_CONVERSATIONS));
        Contract {
            key,
            owner,
            operations: self.operations,
            conversations: self.conversations,
            gaps: self.gaps,
        }
    }
}

/// Explores one crate. Returns the positions of the services that call a provider.
pub fn explore(
    drafts: &mut Drafts,
    explorer: &mut Explorer,
    outgoing: &Rc<Vec<Outgoing>>,
) -> Vec<usize> {
    let (world, spoken) = (explorer.world(), talk::contracts(explorer, outgoing));
    for (provider, conversations) in spoken
        .conversations
        .into_iter()
        .filter(|(_, all)| !all.is_empty())
    {
        let draft = drafts.entry(provider).or_default();
        for conversation in conversations {
            let adopted = draft.adopt(outgoing, conversation);
            draft.conversations.push(adopted);
        }
    }
    for (service, doubt) in spoken.gaps {
        let gap = format!("in `{}`, {}", world.function(service).id, doubt.reason);
        for call in spoken.callers[&service].iter().map(|&at| &outgoing[at]) {
            let draft = drafts.entry(call.provider.clone()).or_default();
            position_in(&mut draft.operations, call.operation.clone());
            draft
                .gaps
                .extend((!draft.gaps.contains(&gap)).then(|| gap.clone()));
        }
    }
    spoken.callers.into_keys().collect()
}

/// Adds the calls that one recorded call of `service` made, if they can be reduced. They are all to one provider.
pub fn add_recorded(
    drafts: &mut Drafts,
    explorer: &mut Explorer,
    outgoing: &Rc<Vec<Outgoing>>,
    service: &str,
    calls: &[RecordedCall],
    known: &Known,
) {
    // A recording may be older than the source, so it adds no operation.
    let is_known = |draft: &&mut Draft| {
        calls.iter().all(|call| {
            draft
                .operations
                .contains(&outgoing[call.outgoing].operation)
        })
    };
    let draft = drafts.get_mut(&outgoing[calls[0].outgoing].provider);
    let (Some(draft), Some(made_up)) = (draft.filter(is_known), reduced(calls, known)) else {
        return;
    };
    let [real, made_up] = [calls, &made_up].map(|calls| {
        let conversation = Conversation {
            service: service.to_owned(),
            steps: talk::recorded(explorer, outgoing, calls),
            ending: Ending::Recorded,
        };
        draft.adopt(outgoing, conversation)
    });
    if (1..=MOST_STEPS).contains(&made_up.steps.len())
        && is_faithful(&real, &made_up, &draft.conversations)
    {
        draft.conversations.push(made_up);
    }
}
