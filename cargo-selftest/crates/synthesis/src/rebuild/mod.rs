//! From recorded calls to cases that could be written down.
//!
//! [`link`] follows objects from call to call. For each call, [`draft`] then gathers the earlier
//! calls that made its arguments, and writes the rest as literals.

pub mod answers;
mod budget;
mod closure;
mod decoded;
mod draft;
pub mod exchange;
mod foreign;
mod guess;
mod invented;
mod journal;
mod link;
mod new_ids;
mod objects;
mod outcome;
mod outgoing;
pub mod shortlist;
mod special;
pub mod supplied;
pub mod waiting;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use fnv::FnvHashMap;
use selftest::recording::{self, Call};
use selftest::value::Value;
use selftest_base::ty::Ty;
use selftest_cases::case::{Case, Expr, MOST_CALLS};
use selftest_cases::emit::call::type_as_prefix;
use selftest_cases::emit::instance::Instance;
use selftest_cases::subject::{Reject, Subject};
use selftest_models::disguise::Disguiser;
use selftest_source::index::{Function, Role};

pub use draft::unwrapping;
pub(crate) use draft::{access_for, lent};
pub use invented::{Answer, Argument, Invocation, invented, scripted};
pub use outcome::Outcome;
pub use waiting::START;

use budget::{Aim, Budget};
use draft::{Draft, Past, Recipe};
use link::{Linker, Played};
use shortlist::{Contender, Shortlist};

/// The most calls before the oracle is added, which needs room too.
pub const MOST_SETUP_CALLS: usize = MOST_CALLS - 2;

/// How many ways an invented argument is tried.
const VARIANTS: usize = 4;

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

impl Candidate {
    pub fn made_up(case: Case, may_panic: bool) -> Candidate {
        Candidate {
            case,
            may_panic,
            invented: true,
            recorded: None,
            is_shortlisted: false,
        }
    }
}

pub struct Rebuilder<'a> {
    subject: &'a Subject,
    disguiser: Disguiser<'a>,
    linker: Linker<'a>,
    /// The budget of each service, by its position in the index.
    budgets: HashMap<usize, Budget>,
    /// The fingerprints of the cases so far, each with whether it was shortlisted.
    seen: HashSet<(u64, bool)>,
    /// Types that were seen as `Self`, by path, for the services that cannot be recorded.
    self_types: BTreeMap<String, Ty>,
    /// The calls that are not played yet, by their start.
    contenders: FnvHashMap<u64, Contender>,
    pub shortlist: Shortlist,
    /// The fingerprints of the cases that were drafted for a place, each with its call and that one's depth.
    claims: HashSet<(u64, Contender, usize)>,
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
            disguiser: Disguiser::of_contacts(literals),
            linker: Linker::new(subject),
            budgets: HashMap::new(),
            seen: HashSet::new(),
            self_types: BTreeMap::new(),
            contenders: FnvHashMap::default(),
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
    pub fn feed(&mut self, call: Call, contender: Option<Contender>, from_tests: bool) {
        self.contenders
            .extend(contender.map(|contender| (call.start, contender)));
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

    /// Rebuilds the calls that still wait, then forgets all objects, since addresses mean nothing
    /// across processes.
    pub fn end_process(&mut self, from_tests: bool) {
        for played in self.linker.end_process() {
            self.consider(&played, from_tests);
        }
        self.linker.forget_objects();
        self.contenders.clear();
    }

    /// A service without hooks, such as a `const fn` that is used at compile time, leaves no
    /// recording. So it gets invented inputs.
    pub fn add_unrecordable(&mut self) {
        for (position, function) in self.subject.index.functions.iter().enumerate() {
            let is_own = function.role == Role::Service && function.foreign_crate.is_none();
            if is_own && function.is_silent() && !self.recorded.contains(&function.id) {
                let known = function
                    .self_ty
                    .as_ref()
                    .and_then(|ty| self.self_types.get(ty.path()?));
                let instance = Instance::invent(self.subject, position, known);
                let args = vec![Value::Opaque; function.params.len()];
                self.draft_all(&Played::unrecorded(Rc::new(instance), args), false, None);
            }
        }
    }

    pub fn renew_budget(&mut self, service: &str) {
        let function = self.subject.by_id.get(service);
        if let Some(budget) = function.and_then(|function| self.budgets.get_mut(function)) {
            budget.renew();
        }
    }

    /// How many expressions the candidates that were not yet taken have.
    pub fn waiting(&self) -> usize {
        self.ready_expressions
    }

    pub fn take(&mut self) -> Vec<Candidate> {
        self.ready_expressions = 0;
        // A place that was won only by coming early is lost again, since tests run in any order.
        let held: HashSet<u64> = (self.claims.drain())
            .filter(|(_, contender, depth)| self.shortlist.holds(contender, *depth))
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
        let budget = self.budgets.entry(played.instance.function).or_default();
        if budget.count_call() == 1 {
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
        let contender = self.contenders.remove(&played.start);
        let has_budget = budget.allows_call();
        // Calls that tie may differ in what led up to them, so they share the place while the budget lasts.
        let placed = contender.filter(|contender| {
            self.shortlist.admits(contender, played.depth)
                || (has_budget && self.shortlist.holds(contender, played.depth))
        });
        let is_wanted = match &placed {
            Some(contender) => budget.allows_shortlisted(aim(contender, played)),
            None => self.wants_all && has_budget,
        };
        if is_wanted && played.instance.is_retyped && budget.allows_other_types() {
            for other in played.instance.with_other_types(self.subject) {
                let instance = Rc::new(other);
                self.draft_all(
                    &Played {
                        instance,
                        ..played.clone()
                    },
                    false,
                    None,
                );
            }
        }
        if is_wanted {
            self.draft_all(
                played,
                played.panicked && (from_tests || function.documents_panics),
                placed,
            );
        }
    }

    fn draft_all(&mut self, played: &Played, may_panic: bool, placed: Option<Contender>) {
        let is_shortlisted = placed.is_some();
        let function = played.instance.function;
        let budget = self.budgets.entry(function).or_default();
        let is_long = played.depth > MOST_SETUP_CALLS;
        let has_prelude = !self.linker.journal.prelude(played).is_empty();
        // Whatever holds a client seems to change with each call, and one that cannot be replayed would spoil all later ones.
        let holds_client = !played.outgoing.is_empty() && played.shared_state.is_none();
        let pasts = [
            (Past::Whole, !is_long || budget.allows_long_case()),
            (Past::WithPrelude, has_prelude),
            (Past::Abridged, is_long),
            (Past::Unchanged, holds_client),
        ];
        let pasts = pasts.into_iter().filter(|(_, is_wanted)| *is_wanted);
        let mut recipes = Vec::from_iter(pasts.map(|(past, _)| Recipe { past, variant: 0 }));
        while let Some(recipe) = recipes.pop() {
            let (case, invented) = match Draft::new(&self.linker, played, recipe).finish() {
                Ok(drafted) => drafted,
                Err(reject) => {
                    budget.charge_failure();
                    self.rejects
                        .entry(self.subject.index.functions[function].id.clone())
                        .or_insert(reject);
                    continue;
                }
            };
            if let Some(contender) = placed.as_ref().filter(|_| !invented) {
                budget.reached(&aim(contender, played));
            }
            let is_whole = matches!(recipe.past, Past::Whole | Past::WithPrelude);
            budget.charge_case(case.steps.len(), invented, is_long && is_whole);
            let fingerprint = case.fingerprint();
            self.claims.extend(
                placed
                    .clone()
                    .map(|contender| (fingerprint, contender, played.depth)),
            );
            if !self.seen.insert((fingerprint, is_shortlisted)) {
                continue;
            }
            let expressions: usize = case.steps.iter().map(|step| step.expr.nodes().len()).sum();
            self.ready_expressions += expressions;
            if case.steps.len() == 1 {
                budget.charge_plain_call(expressions);
            }
            if invented && recipe.variant == 0 && budget.allows_variants() {
                recipes.extend((1..VARIANTS).map(|variant| Recipe { variant, ..recipe }));
            }
            // A handler's request stands for the recorded one, whatever had to be made up around it.
            let service = &self.subject.index.functions[function];
            let is_faithful =
                service.is_handler() || (is_whole && !invented && !played.instance.is_retyped);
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

fn aim(contender: &Contender, played: &Played) -> Aim {
    (contender.aim(), played.instance.params.clone())
}

/// Marks an expression that reaches the function without naming it, as `to_string` does `fmt`.
pub(crate) fn as_call_of(mut expr: Expr, function: Option<&Function>) -> Expr {
    if let Expr::Form(form) = &mut expr {
        form.calls = function.map(|function| function.id.clone());
    }
    expr
}

/// The innermost module around the function, which at the root is its crate.
pub(crate) fn module_name<'s>(subject: &'s Subject, function: &'s Function) -> &'s str {
    let module = function.module.last().or(function.foreign_crate.as_ref());
    module.unwrap_or(&subject.index.crate_name)
}

/// `Type::default()`.
fn default_call(ty: &Ty) -> Expr {
    Expr::form(format!("{}::default()", type_as_prefix(ty)), [])
}

/// An expression that reads a `ty` from this JSON text.
fn from_json(ty: &Ty, json: &str) -> Expr {
    Expr::text(json).wrapped(&format!("serde_json::from_str::<{ty}>($0).unwrap()"))
}
