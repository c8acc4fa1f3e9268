//! From recorded calls to cases that could be written down.
//!
//! [`link`] follows objects from call to call. For each call, [`draft`] then gathers the earlier
//! calls that made its arguments, and writes the rest as literals.

pub mod call;
mod decoded;
mod draft;
mod errors;
mod everyday;
pub mod exchange;
mod guess;
pub mod instance;
mod invented;
mod journal;
mod link;
pub mod literal;
mod objects;
mod outcome;
mod outgoing;
mod personal;
mod special;
pub mod web;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use fnv::FnvHashMap;
use selftest::recording::{self, Call};
use selftest::value::Value;

pub use draft::unwrapping;
pub use invented::{Answer, Argument, Invocation, invented, scripted};
pub use outcome::Outcome;
pub use personal::Disguiser;
pub use special::START;

use crate::case::{Case, MOST_CALLS};
use crate::index::Role;
use crate::select::{Entrant, Shortlist};
use crate::subject::{Reject, Subject};
use crate::ty::Ty;
use draft::{Draft, Recipe};
use instance::Instance;
use link::{Linker, Played};

/// The most calls before the oracle is added, which needs room too.
pub const MOST_SETUP_CALLS: usize = MOST_CALLS - 2;

/// How many ways an invented argument is tried.
const VARIANTS: usize = 4;
/// For each service, how many cases that are too long are kept, to be shortened later.
const LONG_CASES: usize = 48;
/// For each service, how many of its calls are tried with invented arguments.
const INVENTED_CALLS: usize = 200;
/// For each service, how much work is done before only a sample of its calls is tried, and twice that before none is.
const BUDGET: usize = 400_000;
/// Only a sample is tried, too, once so many calls on one or two plain values have shown nothing new.
/// Tests sweep those in search of a rare case. Calls on more values are traffic, and count for more.
const PATIENCE: usize = 400_000;
const SAMPLE_PERIOD: usize = 64;
/// A place in the shortlist stays open while its calls cannot be written as they were made. After
/// so many in a row, ever fewer are tried.
const MOST_MISSES: usize = 64;
/// A call on plain data costs one. A loop on an object repeats itself sooner, and costs more to draft.
const STEP_COST: usize = 24;
const GUESS_COST: usize = 400;

#[derive(Clone)]
pub struct Candidate {
    pub case: Case,
    /// The recorded call panicked, so this one may.
    pub may_panic: bool,
    /// Some input was made up rather than recorded.
    pub invented: bool,
    /// How the recorded call ended, if the case must end in the same way.
    pub recorded: Option<Outcome>,
    /// The recorded call is among the simplest of its kind, so it is checked for goals.
    pub is_shortlisted: bool,
}

#[derive(Default)]
struct Tally {
    calls: usize,
    work: usize,
    /// The calls on plain data since one of its candidates covered something new.
    fruitless: usize,
    long: usize,
    invented: usize,
    /// By aim and types of arguments, the latest shortlisted calls that were not written as they were made.
    misses: HashMap<(u64, Vec<Ty>), usize>,
}

pub struct Rebuilder<'a> {
    subject: &'a Subject,
    disguiser: personal::Disguiser<'a>,
    linker: Linker<'a>,
    tallies: HashMap<usize, Tally>,
    /// The fingerprints of the cases so far, each with whether it was shortlisted.
    seen: HashSet<(u64, bool)>,
    /// Types that were seen as `Self`, by path, for the services that cannot be recorded.
    self_types: BTreeMap<String, Ty>,
    /// The calls that are not played yet, by their start.
    entrants: FnvHashMap<u64, Entrant>,
    pub shortlist: Shortlist,
    /// The fingerprints of the cases that were drafted for a place, each with its call and that one's depth.
    claims: HashSet<(u64, Entrant, usize)>,
    /// Calls that meet no goal are rebuilt too, since only running them tells what they cover.
    wants_all: bool,
    ready: Vec<Candidate>,
    ready_expressions: usize,
    pub recorded: BTreeSet<String>,
    pub rejects: BTreeMap<String, Reject>,
    /// The recorded calls to this crate's services.
    pub behaviours: usize,
}

impl<'a> Rebuilder<'a> {
    /// `literals` are the texts in the package's own source.
    pub fn new(
        subject: &'a Subject,
        literals: &'a BTreeSet<String>,
        wants_all: bool,
    ) -> Rebuilder<'a> {
        Rebuilder {
            subject,
            disguiser: personal::Disguiser::new(literals),
            linker: Linker::new(subject),
            tallies: HashMap::new(),
            seen: HashSet::new(),
            self_types: BTreeMap::new(),
            entrants: FnvHashMap::default(),
            shortlist: Shortlist::default(),
            claims: HashSet::new(),
            wants_all,
            ready: Vec::new(),
            ready_expressions: 0,
            recorded: BTreeSet::new(),
            rejects: BTreeMap::new(),
            behaviours: 0,
        }
    }

    /// Takes the next call of a process. `from_tests` says that a panic in it was expected by someone.
    pub fn feed(&mut self, call: Call, entrant: Option<Entrant>, from_tests: bool) {
        self.entrants
            .extend(entrant.map(|entrant| (call.start, entrant)));
        for played in self.link(call) {
            self.consider(&played, from_tests);
        }
    }

    /// Learns only how objects are made, so that a call can use a way that was recorded after it.
    pub fn scout(&mut self, call: Call) {
        self.link(call);
    }

    pub fn end_scouted_process(&mut self) {
        self.linker.end_process();
        self.linker.forget_objects();
    }

    fn link(&mut self, mut call: Call) -> Vec<Rc<Played>> {
        let name = |position: usize| {
            call.signature
                .params
                .get(position)
                .map_or("", |(name, _)| name)
        };
        let after = call
            .after
            .iter_mut()
            .map(|(position, value)| (*position, value));
        for (position, value) in call.args.iter_mut().enumerate().chain(after) {
            self.disguiser.disguise(name(position), value);
        }
        if let recording::Outcome::Returned(result) = &mut call.outcome {
            self.disguiser
                .disguise(&call.signature.site.function, result);
        }
        self.linker.feed(call)
    }

    /// Addresses mean nothing across processes.
    pub fn end_process(&mut self, from_tests: bool) {
        for played in self.linker.end_process() {
            self.consider(&played, from_tests);
        }
        self.linker.forget_objects();
        self.entrants.clear();
    }

    /// A `const fn` that is used at compile time leaves no recording, so it gets invented inputs.
    pub fn add_unrecordable(&mut self) {
        for (position, function) in self.subject.index.functions.iter().enumerate() {
            let is_own = function.role == Role::Service && function.foreign_crate.is_none();
            if is_own && function.is_const && !self.recorded.contains(&function.id) {
                let known = function
                    .self_ty
                    .as_ref()
                    .and_then(|ty| self.self_types.get(ty.path()?));
                let instance = Instance::invent(self.subject, position, known);
                let args = vec![Value::Opaque; function.params.len()];
                self.draft_all(
                    &Played {
                        args,
                        ..Played::bare(Rc::new(instance))
                    },
                    false,
                    None,
                );
            }
        }
    }

    pub fn renew_budget(&mut self, service: &str) {
        let tally = self
            .subject
            .by_id
            .get(service)
            .and_then(|function| self.tallies.get_mut(function));
        tally.into_iter().for_each(|tally| tally.fruitless = 0);
    }

    /// How many expressions the candidates that were not yet taken have.
    pub fn waiting(&self) -> usize {
        self.ready_expressions
    }

    pub fn take(&mut self) -> Vec<Candidate> {
        self.ready_expressions = 0;
        // A place that was won only by coming early is lost again, since tests run in any order.
        let held: HashSet<u64> = (self.claims.drain())
            .filter(|(_, entrant, depth)| self.shortlist.holds(entrant, *depth))
            .map(|(fingerprint, ..)| fingerprint)
            .collect();
        let (mut ready, mut taken) = (std::mem::take(&mut self.ready), HashSet::new());
        ready.retain_mut(|candidate| {
            let fingerprint = candidate.case.fingerprint();
            let is_held = held.contains(&fingerprint);
            if candidate.is_shortlisted && !is_held {
                self.seen.remove(&(fingerprint, true));
            }
            let is_wanted = is_held || self.wants_all || !candidate.is_shortlisted;
            candidate.is_shortlisted = is_held;
            is_wanted && taken.insert(fingerprint)
        });
        ready
    }

    fn consider(&mut self, played: &Played, from_tests: bool) {
        let function = &self.subject.index.functions[played.instance.function];
        if function.foreign_crate.is_some() {
            return;
        }
        self.behaviours += 1;
        let tally = self.tallies.entry(played.instance.function).or_default();
        tally.calls += 1;
        if tally.calls == 1 {
            self.recorded.insert(function.id.clone());
        }
        if let Some(ty) = &played.instance.self_ty
            && let Some(path) = ty.path()
            && self
                .self_types
                .get(path)
                .is_none_or(|known| ty != known && ty.plainness() < known.plainness())
        {
            self.self_types.insert(path.to_owned(), ty.clone());
        }
        let entrant = self.entrants.remove(&played.start);
        let is_sampled = tally.work < 2 * BUDGET
            && tally.fruitless < 4 * PATIENCE
            && tally.calls.is_multiple_of(SAMPLE_PERIOD);
        let has_budget = is_sampled || (tally.work < BUDGET && tally.fruitless < PATIENCE);
        // Calls that tie may differ in what led up to them, so they share the place while the budget lasts.
        let placed = entrant.filter(|entrant| {
            self.shortlist.admits(entrant, played.depth)
                || (has_budget && self.shortlist.holds(entrant, played.depth))
        });
        if placed.is_some() || (self.wants_all && has_budget) {
            self.draft_all(
                played,
                played.panicked && (from_tests || function.documents_panics),
                placed,
            );
        }
    }

    fn draft_all(&mut self, played: &Played, may_panic: bool, placed: Option<Entrant>) {
        let is_shortlisted = placed.is_some();
        let function = played.instance.function;
        let tally = self.tallies.entry(function).or_default();
        let aim = (placed.as_ref()).map(|entrant| (entrant.aim(), played.instance.params.clone()));
        if let Some(aim) = &aim {
            let misses = tally.misses.entry(aim.clone()).or_default();
            *misses += 1;
            if *misses > MOST_MISSES && !misses.is_power_of_two() && tally.work >= BUDGET {
                return;
            }
        }
        let is_long = played.depth > MOST_SETUP_CALLS;
        let mut recipes = Vec::new();
        // Long cases have their own limits, and only a share of the budget.
        let has_room = tally.work < BUDGET / 2
            && (tally.long < LONG_CASES
                || (tally.long < 2 * LONG_CASES && tally.calls.is_multiple_of(16)));
        if !is_long || has_room {
            recipes.push(Recipe::default());
        }
        if !self.linker.journal.prelude(played).is_empty() {
            recipes.push(Recipe {
                with_prelude: true,
                ..Recipe::default()
            });
        }
        if is_long {
            recipes.push(Recipe {
                abridged: true,
                ..Recipe::default()
            });
        }
        // Whatever holds a client seems to change with each call, and one that cannot be replayed would spoil all later ones.
        if !played.outgoing.is_empty() && played.commons.is_none() {
            recipes.push(Recipe {
                unchanged: true,
                ..Recipe::default()
            });
        }
        while let Some(recipe) = recipes.pop() {
            let (case, invented) =
                match Draft::new(self.subject, &self.linker, played, recipe).finish() {
                    Ok(drafted) => drafted,
                    Err(reject) => {
                        tally.work += GUESS_COST;
                        self.rejects
                            .entry(self.subject.index.functions[function].id.clone())
                            .or_insert(reject);
                        continue;
                    }
                };
            if let Some(aim) = aim.as_ref().filter(|_| !invented) {
                tally.misses.remove(aim);
            }
            tally.work +=
                1 + (case.steps.len() - 1) * STEP_COST + usize::from(invented) * GUESS_COST;
            tally.long += usize::from(is_long && !recipe.abridged && !recipe.unchanged);
            let fingerprint = case.fingerprint();
            self.claims.extend(
                placed
                    .clone()
                    .map(|entrant| (fingerprint, entrant, played.depth)),
            );
            if !self.seen.insert((fingerprint, is_shortlisted)) {
                continue;
            }
            let expressions: usize = case.steps.iter().map(|step| step.expr.nodes().len()).sum();
            self.ready_expressions += expressions;
            if case.steps.len() == 1 {
                tally.fruitless += expressions.saturating_sub(2).max(1).pow(2);
            }
            if invented && recipe.variant == 0 && tally.invented < INVENTED_CALLS {
                tally.invented += 1;
                recipes.extend((1..VARIANTS).map(|variant| Recipe { variant, ..recipe }));
            }
            // A handler's request stands for the recorded one, whatever had to be made up around it.
            let service = &self.subject.index.functions[function];
            let is_faithful =
                web::is_handler(service) || !(invented || recipe.abridged || recipe.unchanged);
            self.ready.push(Candidate {
                recorded: (is_faithful && !played.was_cancelled)
                    .then(|| Outcome::recorded(service, played)),
                case,
                may_panic,
                invented,
                is_shortlisted,
            });
        }
    }
}
