//! The recent calls on what all callers share, such as a database or a store behind cloned handles.
//!
//! Its history is far too long to replay. A case starts from a fresh one,
//! and replays only the earlier calls that are about the same customer, order or the like.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use selftest::value::Value;
use selftest_base::hash::hash;
use selftest_base::ty::Ty;
use selftest_cases::emit::web;

use super::link::Played;

const MOST_ENTRIES: usize = 2_000;
/// How many earlier calls a case replays at most.
const LONGEST_PRELUDE: usize = 8;
/// How many, for a call that is about nothing in particular, such as one that lists all.
const PRELUDE_WITHOUT_KEYS: usize = 3;

#[derive(Clone, PartialEq)]
pub enum SharedState {
    /// What the `disposable` fixtures stand for.
    Disposable,
    /// What the clones of this type point to.
    Handle(Ty),
}

type Keys = BTreeSet<u64>;

struct Entry {
    played: Rc<Played>,
    /// What it was about, and what it handed out.
    asked: Keys,
    given: Keys,
}

#[derive(Default)]
pub struct Journal(VecDeque<Entry>);

/// A key is in a request's path, or has a name that says so.
fn is_key(name: &str) -> bool {
    let last_word = name.rsplit('_').next().unwrap_or(name);
    [
        "Path", "id", "key", "name", "slug", "email", "user", "customer", "account", "owner",
    ]
    .contains(&last_word)
}

fn gather(value: &Value, is_in_key: bool, keys: &mut Keys) {
    match value.content() {
        Value::Int(_) | Value::Str(_) | Value::Text(_) => {
            keys.extend(is_in_key.then(|| hash(web::id_text(value))))
        }
        content => {
            let is_in_key =
                is_in_key || matches!(content, Value::Record { name, .. } if is_key(name));
            let parts = web::named_parts(value).into_iter();
            parts.for_each(|(name, part)| gather(part, is_in_key || is_key(name), keys))
        }
    }
}

impl Journal {
    /// `names` are those of its parameters.
    pub fn add<'n>(&mut self, played: &Rc<Played>, names: impl Iterator<Item = &'n str>) {
        let (mut asked, mut given) = (Keys::new(), Keys::new());
        names
            .zip(&played.args)
            // What is shared holds every key.
            .zip(&played.instance.params)
            .filter(|((name, _), ty)| {
                *name != "self" && selftest_source::axum::state(std::slice::from_ref(ty)).is_none()
            })
            .for_each(|((name, arg), _)| gather(arg, is_key(name), &mut asked));
        // A bare result, such as `Ok(7)`, may well be a new id.
        let is_bare = !matches!(
            played
                .result
                .content()
                .children()
                .next()
                .map(Value::content),
            Some(Value::Record { .. })
        );
        gather(&played.result, is_bare, &mut given);
        if self.0.len() == MOST_ENTRIES {
            self.0.pop_front();
        }
        self.0.push_back(Entry {
            played: Rc::clone(played),
            asked,
            given,
        });
    }

    /// The calls that led up to `target`, the earliest first.
    pub fn prelude(&self, target: &Played) -> Vec<Rc<Played>> {
        let recent = self
            .0
            .iter()
            .rev()
            .take_while(|_| target.shared_state.is_some());
        let mut entries = recent
            .skip_while(|entry| !std::ptr::eq(&*entry.played, target))
            .filter(|entry| entry.played.shared_state == target.shared_state);
        let Some(mut wanted) = entries.next().map(|entry| entry.asked.clone()) else {
            return Vec::new();
        };
        let most = if wanted.is_empty() {
            PRELUDE_WITHOUT_KEYS
        } else {
            LONGEST_PRELUDE
        };
        let takes_any = wanted.is_empty();
        let mut earlier = entries
            .clone()
            .filter(|entry| entry.played.end < target.start);
        let related = entries.filter(|entry| {
            let is_related =
                takes_any || !entry.asked.is_disjoint(&wanted) || !entry.given.is_disjoint(&wanted);
            // The call that made an order leads on to the customer whose cart it was.
            if is_related && entry.asked.is_disjoint(&wanted) {
                wanted.extend(&entry.asked);
            }
            is_related && entry.played.end < target.start
        });
        let mut prelude: Vec<_> = related
            .take(most)
            .map(|entry| Rc::clone(&entry.played))
            .collect();
        if prelude.is_empty() {
            let maker = earlier.find(|entry| crate::rebuild::new_ids::hides_new_id(&entry.played));
            prelude.extend(maker.map(|entry| Rc::clone(&entry.played)));
        }
        // A call makes those inside it again.
        let starts: Vec<u64> = prelude.iter().map(|played| played.start).collect();
        prelude.retain(|played| played.parent.is_none_or(|parent| !starts.contains(&parent)));
        prelude.reverse();
        prelude
    }
}
