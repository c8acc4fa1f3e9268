//! Tells which sightings in a recording are the same object.
//!
//! A value has no identity in Rust: it moves, and its address is reused. So this goes by address,
//! by a print of its bytes and by its view. A wrong guess only gives another case than the recorded
//! one, since expected results come from running the case.

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use selftest::value::{Object, Value};

use super::link::Played;

pub type ObjectId = usize;

/// How many objects of a type are compared with a sighting at a new address.
const RECENT: usize = 32;
/// Later changes to an object are not replayed.
const LONGEST_HISTORY: usize = 256;

/// The call that returned an object, and where in the result it was.
pub type Birth = (Rc<Played>, Vec<Hop>);

pub struct Tracked {
    pub birth: Option<Birth>,
    /// How it looked when it was first seen.
    pub first: Value,
    pub history: Vec<Change>,
    /// The objects that it can change: those that it borrows mutably, or that were made with it and share its state.
    pub lenders: Vec<ObjectId>,
    /// The outermost call that it was first seen in, if it was not an argument or result of that call.
    pub local_to: Option<u64>,
    /// `None` since it was returned by value, until it is seen by reference.
    address: Option<u64>,
    /// `None` while it is lent out.
    state: Option<(Vec<u16>, Value)>,
    thread: u64,
    seen_at: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Hop {
    Variant(String),
    Position(usize),
}

#[derive(Clone)]
pub enum Change {
    Call(Rc<Played>),
    /// A public field, set between two calls.
    Assign {
        at: u64,
        field: String,
        value: Value,
    },
}

impl Change {
    pub fn call(&self) -> Option<&Played> {
        match self {
            Change::Call(played) => Some(played),
            Change::Assign { .. } => None,
        }
    }

    /// Even for a call, and odd for what happened just before it.
    pub fn time(&self) -> u64 {
        match self {
            Change::Call(played) => played.time(),
            Change::Assign { at, .. } => (2 * at).saturating_sub(1),
        }
    }
}

/// What the source says of an object's type.
#[derive(Clone, Default)]
pub struct Nature {
    pub shared_mutable: bool,
    pub assignable: Vec<String>,
}

/// Where and when something is seen.
#[derive(Clone, Copy)]
pub struct Moment {
    pub thread: u64,
    pub clock: u64,
    pub inside: Option<u64>,
}

#[derive(Default)]
struct OfType {
    by_address: HashMap<u64, ObjectId>,
    by_view: HashMap<Value, ObjectId>,
    recent: VecDeque<ObjectId>,
}

#[derive(Default)]
pub struct Objects {
    pub all: Vec<Tracked>,
    by_type: HashMap<String, OfType>,
}

/// Whether a view says all there is to say.
pub fn is_complete(view: &Value) -> bool {
    !matches!(view, Value::Opaque | Value::Capped) && view.children().into_iter().all(is_complete)
}

impl Objects {
    pub fn add(&mut self, sighting: &Object, is_placed: bool, moment: Moment) -> ObjectId {
        let first = Value::Object(Box::new(sighting.clone()));
        let (thread, local_to) = (moment.thread, moment.inside);
        self.all.push(Tracked {
            birth: None,
            first,
            history: Vec::new(),
            lenders: Vec::new(),
            local_to,
            address: None,
            state: None,
            thread,
            seen_at: 0,
        });
        let id = self.all.len() - 1;
        self.update(id, sighting, is_placed, moment);
        id
    }

    /// Notes how the object looks now. It `is_placed` if it was seen through a reference.
    pub fn update(&mut self, id: ObjectId, sighting: &Object, is_placed: bool, moment: Moment) {
        let tracked = &mut self.all[id];
        let of_type = self.by_type.entry(sighting.type_name.clone()).or_default();
        if is_placed {
            tracked.address = Some(sighting.address);
            of_type.by_address.insert(sighting.address, id);
        }
        if moment.inside.is_none() && is_complete(&sighting.view) {
            of_type.by_view.insert(sighting.view.clone(), id);
        }
        tracked.state = Some((sighting.print.clone(), sighting.view.clone()));
        (tracked.thread, tracked.seen_at) = (moment.thread, moment.clock);
        if of_type.recent.front() != Some(&id) {
            of_type.recent.retain(|&other| other != id);
            of_type.recent.push_front(id);
            of_type.recent.truncate(RECENT);
        }
    }

    pub fn forget_state(&mut self, id: ObjectId) {
        self.all[id].state = None;
    }

    pub fn note_change(&mut self, id: ObjectId, change: &Change) {
        for id in self.all[id].lenders.clone().into_iter().chain([id]) {
            let history = &mut self.all[id].history;
            if history.len() < LONGEST_HISTORY
                && history.last().is_none_or(|last| {
                    last.time() != change.time() || matches!(last, Change::Assign { .. })
                })
            {
                history.push(change.clone());
            }
        }
    }

    pub fn at_address(&self, sighting: &Object) -> Option<ObjectId> {
        self.by_type
            .get(&sighting.type_name)?
            .by_address
            .get(&sighting.address)
            .copied()
    }

    /// The object that an argument is, with the public fields that were set since it was last seen.
    pub fn identify(
        &self,
        sighting: &Object,
        nature: &Nature,
        moment: Moment,
    ) -> Option<(ObjectId, Vec<(String, Value)>)> {
        let of_type = self.by_type.get(&sighting.type_name)?;
        let likeness = |id: &ObjectId| self.all[*id].likeness(sighting, nature);
        let is_reachable = |id: &ObjectId| {
            self.all[*id]
                .local_to
                .is_none_or(|call| Some(call) == moment.inside)
        };
        let resident = self.at_address(sighting).filter(is_reachable);
        let recent = || of_type.recent.iter().copied().filter(is_reachable);
        let is_newer = |id: &ObjectId| {
            resident.is_none_or(|resident| self.all[*id].seen_at > self.all[resident].seen_at)
        };
        let is_ours =
            |id: &ObjectId| nature.shared_mutable || self.all[*id].thread == moment.thread;
        let unplaced =
            || recent().filter(|id| self.all[*id].address.is_none() && is_ours(id) && is_newer(id));
        // The latest look-alike first: a loop makes the same object at the same address again and again.
        let same = recent()
            .chain(resident)
            .find(|id| likeness(id) == 100)
            .or_else(|| {
                unplaced()
                    .filter(|id| likeness(id) >= 50)
                    .min_by_key(|id| 100 - likeness(id))
            })
            .or(resident.filter(|id| {
                is_ours(id)
                    && (nature.shared_mutable || self.all[*id].state.is_none() || likeness(id) > 0)
            }));
        if let Some(id) = same {
            let changed = self.all[id].changed_fields(sighting).unwrap_or_default();
            return Some((
                id,
                changed
                    .into_iter()
                    .filter(|(name, _)| nature.assignable.contains(name))
                    .collect(),
            ));
        }
        let assigned = unplaced()
            .chain(resident.filter(is_ours))
            .find_map(|id| Some((id, self.all[id].assignments(sighting, nature)?)));
        let equal = of_type.by_view.get(&sighting.view).filter(|id| {
            self.all[**id]
                .state
                .as_ref()
                .is_some_and(|(_, view)| *view == sighting.view)
        });
        equal.map(|&id| (id, Vec::new())).or(assigned).or_else(|| {
            Some((
                recent().find(|id| {
                    is_ours(id) && (likeness(id) >= 70 || self.all[*id].state.is_none())
                })?,
                Vec::new(),
            ))
        })
    }
}

impl Tracked {
    /// In percent. Zero if the views differ; below 100 if only the bytes do, as padding may after a move.
    fn likeness(&self, sighting: &Object, nature: &Nature) -> usize {
        let Some((print, view)) = &self.state else {
            return 0;
        };
        // Another handle may have changed what a shared object shows.
        let both_seen =
            !nature.shared_mutable && *view != Value::Opaque && sighting.view != Value::Opaque;
        if both_seen && *view != sighting.view {
            return 0;
        }
        let equal_words = print
            .iter()
            .zip(&sighting.print)
            .filter(|(one, other)| one == other)
            .count();
        let percent = (100 * equal_words).checked_div(print.len()).unwrap_or(100);
        if both_seen && is_complete(view) {
            percent.max(70)
        } else {
            percent
        }
    }

    /// The fields that would have to be set for it to look like the sighting, if those are all public.
    fn assignments(&self, sighting: &Object, nature: &Nature) -> Option<Vec<(String, Value)>> {
        self.changed_fields(sighting).filter(|changed| {
            changed
                .iter()
                .all(|(name, _)| nature.assignable.contains(name))
        })
    }

    fn changed_fields(&self, sighting: &Object) -> Option<Vec<(String, Value)>> {
        let (Value::Record { fields: old, .. }, Value::Record { fields: new, .. }) =
            (&self.state.as_ref()?.1, &sighting.view)
        else {
            return None;
        };
        (old.len() == new.len()).then(|| {
            new.iter()
                .filter(|field| !old.contains(field))
                .cloned()
                .collect()
        })
    }
}
