//! The criteria that decide while the program runs which behaviours are worth storing.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use crate::model::{Gram, Tracker, Variables, frequencies};
use crate::recording::{Call, Outcome, RunTimeCriteria};
use crate::sort::sort_by;
use crate::value::{Object, Value};

/// How many behaviours that were passed over are held, in case a new one needs their objects.
const MOST_HELD: usize = 128;

/// The address of a function's signature, which is never freed.
type Service = usize;

fn service(call: &Call) -> Service {
    Arc::as_ptr(&call.signature).addr()
}

#[derive(Default)]
struct Known {
    /// Sorted, with 0 for a gram at any frequency.
    frequencies: Vec<(Gram<Service>, usize)>,
    variables: Variables,
    by_caller: Vec<(Option<Service>, Tracker)>,
}

impl Known {
    /// Returns whether it is new.
    fn note(&mut self, gram: Gram<Service>, count: usize) -> bool {
        let found = self.frequencies.binary_search(&(gram, count));
        if let Err(at) = found {
            self.frequencies.insert(at, (gram, count));
        }
        found.is_err()
    }
}

pub(super) struct Novelty {
    criteria: RunTimeCriteria,
    services: HashMap<Service, Known>,
    held: VecDeque<Vec<Call>>,
}

impl Novelty {
    pub fn new(criteria: RunTimeCriteria) -> Novelty {
        Novelty {
            criteria,
            services: HashMap::new(),
            held: VecDeque::new(),
        }
    }

    /// Takes a top-level call after those that it made, and returns the calls to store: none, or
    /// these after the earlier ones that made and changed their objects.
    pub fn filter(&mut self, calls: Vec<Call>) -> Vec<Call> {
        let mut is_new = false;
        for call in &calls {
            is_new |= self.learn(call, &calls);
        }
        if is_new {
            let mut history = self.history_of(&calls);
            history.extend(calls);
            return history;
        }
        if calls
            .last()
            .is_some_and(|call| !made(call).is_empty() || !changed(call).is_empty())
        {
            if self.held.len() == MOST_HELD {
                self.held.pop_front();
            }
            self.held.push_back(calls);
        }
        Vec::new()
    }

    fn learn(&mut self, call: &Call, tree: &[Call]) -> bool {
        let known = self.services.entry(service(call)).or_default();
        let mut callees: Vec<&Call> = tree
            .iter()
            .filter(|other| other.parent == Some(call.start))
            .collect();
        sort_by(&mut callees, |one, other| one.start.cmp(&other.start));
        let trace: Vec<Service> = callees.into_iter().map(service).collect();
        let is_whole = !call.truncated && !matches!(call.outcome, Outcome::Panicked(_));
        let mut is_new = false;
        for (gram, count) in frequencies(&trace, is_whole) {
            is_new |= self.criteria.interaction_change && known.note(gram, 0);
            is_new |= self.criteria.interaction_frequency && known.note(gram, count);
        }
        if self.criteria.io_change {
            let caller = tree.iter().find(|other| Some(other.start) == call.parent);
            let row = known.variables.row(call, &());
            let (caller, trackers) = (caller.map(service), &mut known.by_caller);
            let at = trackers
                .iter()
                .position(|own| own.0 == caller)
                .unwrap_or_else(|| {
                    trackers.push((caller, Tracker::default()));
                    trackers.len() - 1
                });
            is_new |= trackers[at].1.observe(&known.variables, &row).is_some();
        }
        is_new
    }

    /// Takes out the held behaviours without which a test could not rebuild the arguments.
    fn history_of(&mut self, calls: &[Call]) -> Vec<Call> {
        let (mut needed, mut history) = (Vec::new(), Vec::new());
        let need = |needed: &mut Vec<Object>, call: &Call| {
            for argument in &call.args {
                needed.extend(objects(argument).into_iter().cloned());
            }
        };
        if let Some(last) = calls.last() {
            need(&mut needed, last);
        }
        for position in (0..self.held.len()).rev() {
            let Some(earlier) = self.held[position].last().filter(|_| !needed.is_empty()) else {
                break;
            };
            let is_among = |object: &Object, others: &[&Object]| {
                others.iter().any(|other| is_same(object, other))
            };
            let (made, changed, before) = (made(earlier), changed(earlier), needed.len());
            needed.retain(|object| !is_among(object, &made) && !is_among(object, &changed));
            if needed.len() < before {
                need(&mut needed, earlier);
                let mut behaviour = self.held.remove(position).unwrap_or_default();
                behaviour.append(&mut history);
                history = behaviour;
            }
        }
        history
    }
}

fn objects(value: &Value) -> Vec<&Object> {
    if let Value::Object(object) = value {
        return vec![object];
    }
    let mut found = Vec::new();
    for child in value.children() {
        found.append(&mut objects(child));
    }
    found
}

fn made(call: &Call) -> Vec<&Object> {
    match &call.outcome {
        Outcome::Returned(result) => objects(result),
        _ => Vec::new(),
    }
}

/// The objects that the call may have changed, as it left them if that was seen.
fn changed(call: &Call) -> Vec<&Object> {
    let mut changed = Vec::new();
    for (position, (before, (_, ty))) in call.args.iter().zip(&call.signature.params).enumerate() {
        let after = call
            .after
            .iter()
            .find(|(at, _)| *at == position)
            .map(|(_, after)| after);
        if ty.starts_with("&mut ") || after.is_some_and(|after| after != before) {
            changed.extend(objects(after.unwrap_or(before)));
        }
    }
    changed
}

/// A move changes the address, and a change the rest.
fn is_same(one: &Object, other: &Object) -> bool {
    let looks_alike = match one.view {
        Value::Opaque => one.print == other.print,
        _ => one.view == other.view,
    };
    one.type_name == other.type_name && (one.address == other.address || looks_alike)
}
