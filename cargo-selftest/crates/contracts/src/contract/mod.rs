//! Contracts: what a consumer says to one provider, and what it makes of the answers.
//!
//! `interface` reads both sides' operations from the source, as `form`s, and `pairing` fits them to
//! each other. `stored` and `predicate` are the format in the store.

mod fit;
pub mod form;
mod form_of;
pub mod interface;
pub mod pairing;
mod predicate;
pub mod stored;
pub mod text;
pub mod verdict;

use std::collections::BTreeMap;

use itertools::Itertools;
use selftest_base::hash::hash;
use selftest_source::term::Term;
use serde::{Deserialize, Serialize};

use form::Form;

/// The unknown step of a conversation that stands for every input past the bound on a loop.
pub const LONGER: &str = "what it tests in the further items of a longer input";

#[derive(Clone, Debug)]
pub struct Contract {
    pub key: Key,
    /// Who is to be told of a finding.
    pub owner: Option<String>,
    pub operations: Vec<Operation>,
    pub conversations: Vec<Conversation>,
    /// Why the consumer may say more than these.
    pub gaps: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub provider: String,
    pub consumer: String,
    pub version: String,
}

/// With the provider's name, this is the id of a service.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Operation {
    pub function: String,
    /// What `operation = "…"` says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub route: Option<String>,
    /// One for each `{placeholder}` of the route, and then the rest.
    pub parts: Vec<Part>,
    pub answer: Form,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_one_way: bool,
    /// The outer `Err` of its answer cannot be deserialized, so the client may make it from a refusal of another type.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_own_error: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Part {
    pub name: String,
    pub form: Form,
}

/// One path through the consumer. Each variable's value in its terms is an example.
#[derive(Clone, Debug)]
pub struct Conversation {
    pub service: String,
    pub steps: Vec<Step>,
    pub ending: Ending,
}

#[derive(Clone, Debug)]
pub enum Step {
    /// It is a guard of the calls at the positions in `bars`, which are not made unless it holds.
    Given {
        term: Term,
        bars: Vec<usize>,
    },
    Call(Call),
    /// The consumer decides something here, in a way that was not followed.
    Unknown(String),
}

#[derive(Clone, Debug)]
pub struct Call {
    /// A position among the contract's operations.
    pub operation: usize,
    /// What later steps call its answer.
    pub answer: String,
    /// By the name of a part, or of something inside one. What is left out is not known.
    pub arguments: BTreeMap<String, Said>,
}

#[derive(Clone, Debug)]
pub enum Said {
    /// A scalar, a length, a byte or the position of a variant.
    Term(Term),
    Text(String),
    /// All of the input, or of the part of an answer, that has this name.
    Whole(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Handles,
    Panics,
    /// It is no path, but calls that were recorded, with their answers as conditions.
    Recorded,
}

impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}@{}", self.consumer, self.version)
    }
}

impl Operation {
    pub fn name(&self) -> &str {
        self.route.as_ref().unwrap_or(&self.function)
    }
}

impl Contract {
    /// The conversations that are paths through the consumer, as opposed to recorded calls.
    pub fn paths(&self) -> impl Iterator<Item = &Conversation> {
        self.conversations
            .iter()
            .filter(|found| found.ending != Ending::Recorded)
    }
}

impl Step {
    pub fn terms(&self) -> Vec<&Term> {
        match self {
            Step::Given { term, .. } => vec![term],
            Step::Call(call) => call.terms().collect(),
            Step::Unknown(_) => Vec::new(),
        }
    }
}

impl Conversation {
    pub fn calls(&self) -> impl Iterator<Item = (usize, &Call)> {
        self.steps
            .iter()
            .enumerate()
            .filter_map(|(at, step)| match step {
                Step::Call(call) => Some((at, call)),
                _ => None,
            })
    }

    /// The variables in its terms, each once, in the order of first use.
    pub fn variables(&self) -> Vec<Term> {
        let leaves = self
            .steps
            .iter()
            .flat_map(Step::terms)
            .flat_map(Term::leaves);
        leaves.unique_by(|leaf| leaf.id).collect()
    }

    pub fn is_open_ended(&self) -> bool {
        let is_mark = |step: &Step| matches!(step, Step::Unknown(reason) if reason == LONGER);
        self.steps.iter().any(is_mark)
    }

    /// Why the consumer was not followed, in each place where it was not.
    pub fn blind_spots(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().filter_map(|step| match step {
            Step::Unknown(reason) if reason != LONGER && self.ending != Ending::Recorded => {
                Some(reason.as_str())
            }
            _ => None,
        })
    }

    pub fn up_to_last_call(&self) -> &[Step] {
        &self.steps[..self.calls().last().map_or(0, |(last, _)| last + 1)]
    }

    /// The steps that a provider can tell from those of other conversations.
    pub fn essence(&self) -> &[Step] {
        if self.ending == Ending::Panics {
            &self.steps
        } else {
            self.up_to_last_call()
        }
    }
}

/// A hash that is equal for steps that differ only in their example values.
pub fn fingerprint(steps: &[Step], ending: Ending) -> u64 {
    let of_said = |(name, said): (&String, &Said)| match said {
        Said::Term(term) => hash((name, term.id)),
        Said::Text(text) => hash((name, 1, text)),
        Said::Whole(root) => hash((name, 2, root)),
    };
    let of_step = |step: &Step| match step {
        Step::Given { term, bars } => hash((term.id, bars)),
        Step::Call(call) => hash((
            call.operation,
            &call.answer,
            Vec::from_iter(call.arguments.iter().map(of_said)),
        )),
        Step::Unknown(reason) => hash(reason),
    };
    hash((Vec::from_iter(steps.iter().map(of_step)), ending))
}

impl Call {
    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        self.arguments.values().filter_map(|said| match said {
            Said::Term(term) => Some(term),
            _ => None,
        })
    }

    pub fn wholes(&self) -> impl Iterator<Item = &str> {
        self.arguments.values().filter_map(|said| match said {
            Said::Whole(root) => Some(root.as_str()),
            _ => None,
        })
    }
}

/// The position of the item, which is added if it is new.
pub(crate) fn position_in<T: PartialEq>(known: &mut Vec<T>, item: T) -> usize {
    known
        .iter()
        .position(|other| *other == item)
        .unwrap_or_else(|| {
            known.push(item);
            known.len() - 1
        })
}

/// Whether the variable is of an item of a list, or is a byte of a text.
pub(crate) fn is_of_item(variable: &Term) -> bool {
    variable.name.iter().any(|name| name.contains('['))
}

/// Whether the name is that of `root` or of something inside it.
pub fn is_within(name: &str, root: &str) -> bool {
    name.strip_prefix(root)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

/// The text or list that a length, a count or a byte is of. Any other name stays.
pub fn holder(name: &str) -> &str {
    let is_byte = |(_, rest): &(&str, &str)| !rest.contains('.');
    let of_byte = name.rsplit_once(".as_bytes()[").filter(is_byte);
    of_byte
        .map(|(text, _)| text)
        .or(name.strip_suffix(".len()"))
        .or(name.strip_suffix(".chars().count()"))
        .unwrap_or(name)
}
