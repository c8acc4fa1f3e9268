//! What a case can be kept for.

use std::collections::BTreeSet;
use std::hash::Hash;

use selftest::value::Value;
use selftest_base::hash::hash;
use selftest_source::mutants::MutantId;

use crate::case::print::has_float;
use crate::case::{Access, Case, Part, Step};
use crate::executor::{Fault, Hit, Run, SiteId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Feature {
    /// A direct call of a service.
    Service(u64),
    /// A handler's reply with a certain status. What decides on it may be in SQL, and take no edge.
    Status(u64),
    Edge(SiteId),
    /// A comparison whose sides were equal, or one apart either way.
    Boundary(SiteId, u8),
    /// An edge taken twice, or many times, in one call.
    Repeated(SiteId, u8),
    /// A kind of argument, of result or of preceding call. It keeps the search's cases varied.
    Variety(u64),
    /// A seeded fault that it catches. Until the case has its assertions, that is only likely.
    Mutant(MutantId),
    /// One of the goals that the criteria set for a function.
    Goal {
        function: u32,
        goal: u32,
    },
    /// The case was drawn at random, and is kept for no other reason.
    Drawn,
    /// It has the input of a panic that is now fixed, or takes the place of a committed test.
    Pinned,
}

/// How many different numeric results of one service count as variety.
const RESULT_KINDS: u64 = 11;

/// How many of a lazy call's inputs count as variety.
const MOST_FILLED: usize = 4;

const FILLED: &str = "filled";

pub type Features = BTreeSet<Feature>;

impl Feature {
    pub fn service(id: &str) -> Feature {
        Feature::Service(hash(id))
    }

    /// A result of the service in which nothing is zero or empty.
    pub fn filled(service: &str) -> Feature {
        Feature::Variety(hash((service, hash(FILLED))))
    }

    /// A test may be kept for one of these. The others only guide the search.
    pub fn is_required(self) -> bool {
        matches!(
            self,
            Feature::Service(_)
                | Feature::Status(_)
                | Feature::Edge(_)
                | Feature::Boundary(..)
                | Feature::Mutant(_)
                | Feature::Goal { .. }
        )
    }

    /// Whether it takes further runs to see that a case has this feature.
    pub fn is_goal(self) -> bool {
        matches!(self, Feature::Goal { .. })
    }

    pub fn mutant(self) -> Option<MutantId> {
        match self {
            Feature::Mutant(id) => Some(id),
            _ => None,
        }
    }

    pub fn weight(self) -> usize {
        match self {
            Feature::Service(_) => 200,
            Feature::Edge(_) | Feature::Mutant(_) => 6,
            Feature::Boundary(..) => 3,
            Feature::Variety(_) => 10,
            Feature::Goal { .. } | Feature::Status(_) => 12,
            Feature::Repeated(..) | Feature::Drawn | Feature::Pinned => 1,
        }
    }
}

/// The features of the steps that `counts`.
pub fn of_run(case: &Case, run: &Run, counts: impl Fn(usize) -> bool) -> Vec<Feature> {
    let mut features = Vec::new();
    for position in (0..case.steps.len()).filter(|&position| counts(position)) {
        let step = &case.steps[position];
        let (hits, value) = match (run.steps.get(position), &run.fault) {
            (Some(seen), _) => (&seen.hits, seen.value.as_ref()),
            (None, Some(Fault::Panicked { hits, .. })) if position == run.steps.len() => {
                (hits, None)
            }
            _ => break,
        };
        for hit in hits {
            match *hit {
                Hit::Edge { site, count } => {
                    features.push(Feature::Edge(site));
                    features.extend(
                        (count > 1).then_some(Feature::Repeated(site, count.ilog2().min(2) as u8)),
                    );
                }
                Hit::Comparison { site, outcomes } => {
                    let bits = [1, 2, 4].into_iter().filter(|bit| outcomes & bit != 0);
                    features.extend(bits.map(|bit| Feature::Boundary(site, bit)));
                }
            }
        }
        let is_target = step.part == Part::Target;
        let own = is_target.then_some(case.service.as_str());
        let Some(service) = own.or_else(|| step.expr.last_call()) else {
            continue;
        };
        features.push(Feature::service(service));
        let status = value
            .filter(|_| step.is_reply())
            .and_then(|reply| reply.children().next());
        features.extend(status.map(|status| Feature::Status(hash((service, status)))));
        let mut note = |variety: u64| features.push(Feature::Variety(hash((service, variety))));
        match (run.steps.get(position), value) {
            (None, _) => note(hash("panic")),
            (_, Some(value)) => result_kinds(value, &mut note),
            (Some(seen), None) => note(hash(&seen.variant)),
        }
        // A variant that is only stored takes no edge, and a later call needs a case with each.
        let given = || step.expr.vars().filter_map(|(id, _)| case.step(id));
        let forms = given().chain([step]).flat_map(|step| step.expr.forms());
        let names = forms.filter(|form| is_target && form.args.is_empty() && form.calls.is_none());
        names.for_each(|form| note(hash(&form.rust)));
        // The same goes for each type that a generic call is made at.
        if is_target {
            note(hash((given().next().map(|object| &object.ty), &step.ty)));
        }
        // An iterator has done nothing yet, so only what went into it tells its cases apart.
        if is_target && run.steps.get(position).is_some_and(|seen| seen.is_iterator) {
            let steps = case.steps[..=position].iter();
            let kinds = steps.flat_map(|step| step.literals()).map(kind);
            let filled = kinds.filter(|kind| !["zero", "empty", "single"].contains(kind));
            note(hash((FILLED, filled.count().min(MOST_FILLED))));
        }
        // An algorithm can be wrong on an input without taking any new edge.
        let is_repeated = |hit: &Hit| matches!(hit, Hit::Edge { count: 2.., .. });
        match value.filter(|_| position == 0 && hits.iter().any(is_repeated)) {
            Some(Value::Int(number)) => note(*number as u64 % RESULT_KINDS),
            Some(number @ Value::Float(_)) => note(hash(number) % RESULT_KINDS),
            _ => {}
        }
        if is_target && step.expr.vars().any(|(_, access)| access == Access::Write) {
            let has_floats = value.is_some_and(|value| has_float(value, &|_| true));
            context_kinds(case, position, has_floats && !step.ty.is_ref(), &mut note);
        }
    }
    features
}

fn result_kinds(value: &Value, note: &mut dyn FnMut(u64)) {
    /// Returns whether nothing in the value is zero or empty.
    fn walk(value: &Value, path: u64, depth: usize, note: &mut dyn FnMut(u64)) -> bool {
        note(hash((path, kind(value))));
        let mut all = |parts: &mut dyn Iterator<Item = (u64, &Value)>| {
            parts
                .filter(|(key, part)| !walk(part, hash((path, key)), depth + 1, note))
                .count()
                == 0
        };
        match value {
            _ if depth > 2 => true,
            Value::Record { name, fields } => all(&mut fields
                .iter()
                .map(|(field, inner)| (hash((name, field)), inner))),
            Value::Tuple(parts) => all(&mut (0..).zip(parts)),
            _ => !matches!(kind(value), "zero" | "empty"),
        }
    }
    if walk(value, 0, 0, note) {
        note(hash(FILLED));
    }
}

/// For a call that changes an object: what was done to it last, and with what kinds of number.
fn context_kinds(case: &Case, target: usize, computes_floats: bool, note: &mut dyn FnMut(u64)) {
    let receiver = case.steps[target].expr.first_var();
    let is_on_receiver =
        |step: &&Step| receiver.is_some_and(|id| step.id == id || step.expr.has_var(id));
    let mut earlier = case.steps[..target]
        .iter()
        .filter(is_on_receiver)
        .filter_map(|step| step.expr.last_call());
    // What a setter leaves does not depend on what came before.
    if !case.steps[target].ty.is_ref() {
        note(hash(("after", earlier.next_back())));
    }
    for step in case.steps[..=target]
        .iter()
        .filter(|step| computes_floats || step.part == Part::Target)
    {
        let floats = step
            .literals()
            .filter(|it| matches!(it, Value::Float(_)))
            .map(kind);
        for float in floats.enumerate() {
            note(hash((
                step.expr.last_call(),
                step.part == Part::Target,
                float,
            )));
        }
    }
}

fn kind(value: &Value) -> &str {
    let of_number = |number: f64| match number {
        0.0 => "zero",
        1.0 => "one",
        _ if number < 0.0 => "negative",
        _ if number < 1.0 => "fraction",
        _ if number.is_finite() => "positive",
        _ => "not finite",
    };
    let of_length = |length: usize| ["empty", "single", "several"][length.min(2)];
    match value {
        Value::Bool(true) => "true",
        Value::Int(number) => of_number(number.signum() as f64),
        Value::Float(bits) => of_number(f64::from_bits(*bits)),
        Value::Str(text) => of_length(if text.is_empty() { 0 } else { 2 }),
        Value::Seq(items) | Value::Set(items) => of_length(items.len()),
        Value::Map(entries) => of_length(entries.len()),
        Value::Record { name, .. } => name,
        _ => "other",
    }
}
