//! What one run leaves behind.

use std::collections::BTreeMap;

use fnv::{FnvHashMap, FnvHashSet};
use selftest::value::Value;
use selftest_source::term::{Term, mix};

use super::Machine;
use crate::observed::observe;
use crate::value::Val;
use crate::world::Place;

/// A trace keeps this many moments.
const LONGEST_TRACE: usize = 2000;

/// Why something is not known for certain.
#[derive(Clone, Debug, PartialEq)]
pub struct Doubt {
    pub place: Place,
    pub reason: String,
}

impl Doubt {
    pub fn new(place: Place, reason: &str) -> Doubt {
        let reason = reason.to_owned();
        Doubt { place, reason }
    }

    /// Adds it to the doubts, unless they have one in its function.
    pub fn add_to(self, doubts: &mut Vec<Doubt>) {
        let is_beside = |known: &Doubt| known.place.function == self.place.function;
        if !doubts.iter().any(is_beside) {
            doubts.push(self);
        }
    }
}

/// A point at which other inputs may go another way.
#[derive(Clone)]
pub struct Branch {
    /// What held in this run.
    pub term: Term,
    /// Each names one way at one place in the source.
    pub taken: u64,
    pub other: u64,
    /// How many decisions came before it.
    pub decided: usize,
    pub place: Place,
    /// One of its ways is a panic.
    pub is_check: bool,
    /// Identifies the `if` condition, so it is equal for the branches of one `&&` or `||`.
    pub condition: usize,
    pub is_in_condition: bool,
}

/// A way for a comparison to be at its edge.
pub struct Boundary {
    pub term: Term,
    pub feature: u64,
    /// How many branches came before it.
    pub after: usize,
}

/// One step of a trace.
#[derive(Clone, Debug)]
pub struct Moment {
    pub place: Place,
    /// A variable or an assigned place. It is empty for a decision.
    pub name: String,
    pub value: Value,
}

#[derive(Default)]
pub struct Log {
    /// Where the run has got to.
    pub at: Place,
    pub steps: usize,
    pub most_steps: usize,
    pub branches: Vec<Branch>,
    pub boundaries: Vec<Boundary>,
    /// How often the condition of an `if` began or ended.
    pub conditions: usize,
    pub open_conditions: usize,
    /// A condition in which a branch goes this way is taken for its opposite, and that is noted.
    pub overruled: Option<u64>,
    pub is_overruled: bool,
    /// The branch after which the arguments were changed by a second call.
    pub detour: Option<usize>,
    /// The branches whose other way is of no interest.
    pub assumed: FnvHashSet<usize>,
    /// The first branch of each call in a conversation.
    pub call_starts: Vec<usize>,
    /// `T` or `F` for each decision of the target, and where it was made.
    pub decisions: String,
    pub deciders: Vec<Place>,
    /// The branches, boundaries and definition-use pairs that it covered.
    pub features: FnvHashSet<u64>,
    /// The first doubt in each function that ran.
    pub doubts: Vec<Doubt>,
    pub approximation: Option<Doubt>,
    /// Its result depends on the order of a hash table.
    pub is_unordered: bool,
    /// A number of unknown type outgrew an `i32`.
    pub has_outgrown: bool,
    pub has_met_unknown: bool,
    pub has_guessed: bool,
    /// The answers to the `external` calls since the last invocation ended.
    pub answers: Vec<selftest_synthesis::rebuild::Answer>,
    pub trace: Option<Trace>,
    pub tested: FnvHashSet<u64>,
    /// The site that last set each of the target's variables.
    pub(super) definitions: FnvHashMap<usize, u32>,
    counts: FnvHashMap<u64, usize>,
}

#[derive(Default)]
pub struct Trace {
    pub moments: Vec<Moment>,
    /// How often each expression ran, by function, line and site.
    pub(super) counts: BTreeMap<(usize, u32, u32), usize>,
}

impl Trace {
    /// By function and line, how often the expression on it that ran most did.
    pub fn lines(&self) -> BTreeMap<usize, BTreeMap<u32, usize>> {
        let mut lines: BTreeMap<usize, BTreeMap<u32, usize>> = BTreeMap::new();
        for (&(function, line, _), &count) in &self.counts {
            let most = lines.entry(function).or_default().entry(line).or_default();
            *most = count.max(*most);
        }
        lines
    }
}

impl Log {
    pub fn starting_at(at: Place) -> Log {
        Log {
            at,
            most_steps: super::MOST_STEPS,
            ..Log::default()
        }
    }

    /// What held at each of the first `count` branches.
    pub fn terms(&self, count: usize) -> Vec<Term> {
        let first = self.branches[..count].iter();
        first.map(|branch| branch.term.clone()).collect()
    }

    /// Counts one more use of the key, and returns the total.
    pub fn count(&mut self, key: u64) -> usize {
        let count = self.counts.entry(key).or_default();
        *count += 1;
        *count
    }
}

impl Machine<'_> {
    /// Logs which way an `if`, a loop, an arm or a `?` went.
    pub fn decide(&mut self, site: u32, holds: bool) -> bool {
        let key = mix(site.into(), holds.into());
        let times = self
            .log
            .count(mix(key, 2))
            .min(if self.is_in_target() { 2 } else { 1 });
        if self.target.is_some() {
            self.log.features.insert(mix(key, times as u64));
        }
        if self.is_in_target() {
            self.log.decisions.push(if holds { 'T' } else { 'F' });
            self.log.deciders.push(Place {
                site,
                ..self.log.at
            });
            self.witness("", &Val::bool(holds));
        }
        holds
    }

    pub fn witness(&mut self, name: &str, value: &Val) {
        if let Some(trace) = self
            .log
            .trace
            .as_mut()
            .filter(|trace| trace.moments.len() < LONGEST_TRACE && self.target.is_some())
        {
            trace.moments.push(Moment {
                place: self.log.at,
                name: name.to_owned(),
                value: observe(value),
            });
        }
    }

    /// Notes the two ways in which `smaller < larger`, or `<=`, is at its edge.
    pub fn note_boundaries(&mut self, smaller: &Term, larger: &Term, is_strict: bool) {
        use selftest_source::term::Op;
        if !self.is_in_target() || (smaller.is_constant() && larger.is_constant()) {
            return;
        }
        let (below, above) = if is_strict {
            (smaller, larger)
        } else {
            (larger, smaller)
        };
        let adjacent = match below.is_constant() {
            true => above.eq(&below.with(Op::Add, 1)),
            false => below.eq(&above.with(Op::Sub, 1)),
        };
        let edges = [smaller.eq(larger)].into_iter().chain(
            smaller
                .sort
                .is_integer()
                .then(|| adjacent.and(&below.lt(above))),
        );
        for (which, term) in edges.enumerate() {
            let feature = mix(self.log.at.site.into(), 100 + which as u64);
            if term.holds() {
                self.log.features.insert(feature);
            } else if !term.is_constant() && self.log.count(feature) == 1 {
                self.log.boundaries.push(Boundary {
                    term,
                    feature,
                    after: self.log.branches.len(),
                });
            }
        }
    }
}
