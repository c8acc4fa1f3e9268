//! What follows from a type's name: whether it is recognised, and whether it is safe to format.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::{OnceLock, PoisonError, RwLock};

use super::iterators::Peek;
use super::known::Known;
use super::pack::Mirror;
use crate::mix::mix;
use crate::recording::Policy;
use crate::secrets::names::{Verdict, of_type};

const STANDARD_CRATES: [&str; 3] = ["core", "alloc", "std"];
/// Formatting these runs code that their name does not show.
const NEVER_FORMATTED: [&str; 2] = ["Arguments", "FromFn"];
/// The `Serialize` of a lock waits for it.
const NEVER_SERIALIZED: [&str; 3] = ["Mutex", "RwLock", "Arguments"];

const AT_HAND: usize = 256;

pub(crate) struct Types {
    policy: Option<Policy>,
    /// Any type may be formatted, since whoever asks has named the value.
    trusts_all: bool,
    /// Sorted by the address and length of the name. There are only as many as the program has types.
    facts: RwLock<Vec<(u128, &'static Facts)>>,
    /// Some of those, where no lock is needed to find them.
    at_hand: [OnceLock<(u128, &'static Facts)>; AT_HAND],
    /// Never written, so that a print tells nothing about the bytes behind it.
    pub(super) print_key: u64,
}

pub(super) struct Facts {
    pub known: Option<Known>,
    pub peek: Option<Peek>,
    pub may_format: bool,
    pub may_serialize: bool,
    /// An error of any type, of which only the message can be replayed.
    pub is_plain_error: bool,
    pub is_secret: bool,
    pub mirror: Mirror,
}

impl Types {
    pub fn new(policy: Option<Policy>) -> Types {
        Types {
            policy,
            trusts_all: false,
            facts: RwLock::default(),
            at_hand: [const { OnceLock::new() }; AT_HAND],
            print_key: RandomState::new().hash_one(0),
        }
    }

    pub fn trusting() -> Types {
        Types {
            trusts_all: true,
            ..Types::new(None)
        }
    }

    #[inline]
    pub(super) fn facts(&self, name: &'static str) -> &'static Facts {
        let key = (name.as_ptr() as u128) << 64 | name.len() as u128;
        let place = &self.at_hand[mix(name.as_ptr() as u64) as usize % AT_HAND];
        match place.get() {
            Some((found, facts)) if *found == key => facts,
            Some(_) => self.look_up(key, name),
            None => {
                let facts = self.look_up(key, name);
                _ = place.set((key, facts));
                facts
            }
        }
    }

    fn look_up(&self, key: u128, name: &'static str) -> &'static Facts {
        let place = |all: &[(u128, &'static Facts)]| {
            all.binary_search_by_key(&key, |known| known.0)
                .map(|at| all[at].1)
        };
        if let Ok(facts) = place(&self.facts.read().unwrap_or_else(PoisonError::into_inner)) {
            return facts;
        }
        let policy = self.policy.as_ref();
        let facts = Facts {
            known: Known::parse(name),
            peek: Peek::parse(name),
            is_plain_error: is_plain_error(name),
            is_secret: of_type(name) > Verdict::Person,
            mirror: Mirror::new(
                policy
                    .zip(name.rsplit("::").next())
                    .is_some_and(|(p, last)| p.mirrored.contains(last)),
            ),
            may_format: self.trusts_all
                || is_plain_error(name)
                || policy.is_some_and(|p| is_safe(name, p, &p.unsafe_to_format, &NEVER_FORMATTED)),
            may_serialize: policy
                .is_some_and(|p| is_safe(name, p, &p.unsafe_to_serialize, &NEVER_SERIALIZED)),
        };
        let mut all = self.facts.write().unwrap_or_else(PoisonError::into_inner);
        place(&all).unwrap_or_else(|at| {
            all.insert(at, (key, Box::leak(Box::new(facts))));
            all[at].1
        })
    }
}

fn is_plain_error(name: &str) -> bool {
    matches!(name, "anyhow::Error" | "eyre::Report")
        || name
            .trim_start_matches("alloc::boxed::Box<")
            .starts_with("dyn core::error::Error")
}

fn is_safe(name: &str, policy: &Policy, listed: &BTreeSet<String>, always: &[&str]) -> bool {
    let mut words = name.split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | ':'));
    words.all(|word| {
        let Some((first, _)) = word.split_once("::") else {
            // Any type may be behind a trait object.
            return word != "dyn" || listed.is_empty();
        };
        let last = word.rsplit("::").next().unwrap_or(word);
        // A path goes on without a crate after `<A as B>` or `{{closure}}`.
        let trusted = first.is_empty()
            || STANDARD_CRATES.contains(&first)
            || policy.trusted_crates.contains(first);
        trusted && !listed.contains(last) && !always.contains(&last)
    })
}
