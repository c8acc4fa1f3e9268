//! Writes one recorded call as a case, after the earlier calls that made and changed its arguments.

mod arguments;
mod held;

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use selftest::value::Value;
use selftest_base::text::identifier;
use selftest_base::ty::Ty;
use selftest_cases::case::{Access, Case, Expr, Part, Scope, Step, VarId};
use selftest_cases::emit::literal;
use selftest_cases::subject::{Reject, Subject};
use selftest_source::index::Function;

pub use held::{Held, access_for, lent, to_success, unwrap, unwrapping};

use crate::rebuild::journal::SharedState;
use crate::rebuild::link::{Linker, Played, objects_in};
use crate::rebuild::objects::{Change, Hop, ObjectId};
use crate::rebuild::{MOST_SETUP_CALLS, waiting};

/// One of the ways to write a call.
#[derive(Clone, Copy, Default)]
pub struct Recipe {
    pub past: Past,
    /// Which of the invented values to start from.
    pub variant: usize,
}

/// How much is replayed of what came before the call.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Past {
    #[default]
    Whole,
    /// Also the earlier calls on what all callers shared that bear on this one.
    WithPrelude,
    /// Only the first few changes to each object.
    Abridged,
    /// No change at all.
    Unchanged,
}

pub(super) struct Draft<'a> {
    pub subject: &'a Subject,
    pub linker: &'a Linker<'a>,
    pub scope: Scope,
    pub recipe: Recipe,
    /// How many values were made up so far, which also picks the next.
    pub inventions: usize,
    /// How many constructors are being guessed, one inside the other.
    pub guessing: usize,
    /// The innermost type that could not be built.
    pub unbuildable: Option<Ty>,
    /// What could not be made up, by `typed`, `guessing` and `inventions`, with the `unbuildable` and `inventions` that it left.
    /// Constructors that take one another's types would try each of these thousands of times.
    pub dead_ends: HashMap<(Ty, bool, usize, usize), (Ty, usize)>,
    /// The call being written may keep the references that it is given.
    keeps_references: bool,
    pub target: &'a Played,
    pub steps: Vec<Step>,
    held: HashMap<ObjectId, Held>,
    /// The objects that are rebuilt by replaying calls, each up to a time.
    replayed: BTreeMap<ObjectId, u64>,
    /// Plain results of earlier steps, which later calls may pass back as keys or ids.
    handles: Vec<(Held, Value)>,
    /// An object that earlier steps have made, for the arguments of its type.
    pub given: Option<Held>,
    /// What all callers shared, each once for the whole case.
    resources: Vec<Held>,
    /// The ids in the replies of earlier steps: the step, the name of the field, and the recorded
    /// id unless it was hidden.
    replied: Vec<(VarId, String, Option<String>)>,
    /// The value being built is part of a request's path.
    is_in_path: bool,
}

type Timeline = BTreeMap<(u64, usize), (ObjectId, Change)>;

impl<'a> Draft<'a> {
    pub fn new(linker: &'a Linker<'a>, target: &'a Played, recipe: Recipe) -> Draft<'a> {
        let subject = linker.subject;
        Draft {
            subject,
            linker,
            scope: subject.scope_of(&subject.index.functions[target.instance.function]),
            recipe,
            inventions: 0,
            guessing: 0,
            unbuildable: None,
            dead_ends: HashMap::new(),
            keeps_references: false,
            target,
            steps: Vec::new(),
            held: HashMap::new(),
            replayed: BTreeMap::new(),
            handles: Vec::new(),
            given: None,
            resources: Vec::new(),
            replied: Vec::new(),
            is_in_path: false,
        }
    }

    /// The case, and whether any of its inputs was made up.
    pub fn finish(mut self) -> Result<(Case, bool), Reject> {
        let target = self.target;
        let mut timeline = Timeline::new();
        self.gather(target, target.time(), &mut timeline);
        if self.recipe.past == Past::WithPrelude {
            for earlier in self.linker.journal.prelude(target) {
                self.gather(&earlier, earlier.time(), &mut timeline);
                timeline.insert((earlier.time(), 0), (0, Change::Call(earlier)));
            }
        }
        let mut started = None;
        for (object, change) in timeline.into_values() {
            // A call that waited for others is started where it was, and finished after them.
            if self.waited()
                && started.is_none()
                && matches!(&change, Change::Call(other) if other.start > target.start)
            {
                started = Some(self.start_future(target)?);
            }
            self.attempt(|draft| draft.replay(object, &change));
        }
        let (expr, ty) = match started {
            Some(future) => waiting::finish(future, &target.instance.result),
            None => self.call(target)?,
        };
        self.push(Part::Target, expr, ty);
        self.clone_what_is_used_again();
        // Answered from the recording, a client needs no reactor. In a live run it does.
        let may_go_live = self.steps.iter().any(|step| step.part == Part::Outside);
        let is_invented = self.inventions > 0;
        let mut case = self.into_case();
        case.on_tokio &= may_go_live;
        Ok((case, is_invented))
    }

    /// The steps so far as a case of the target's service, which runs on tokio if it awaits.
    pub fn into_case(self) -> Case {
        Case {
            service: self.function(self.target).id.clone(),
            on_tokio: self.subject.has_tokio && self.steps.iter().any(|step| step.expr.awaits()),
            scope: self.scope,
            steps: self.steps,
        }
    }

    fn waited(&self) -> bool {
        self.recipe.variant == 0
            && self.recipe.past != Past::WithPrelude
            && self.target.outgoing.is_empty()
            && self.function(self.target).is_async
            && self
                .subject
                .can_name(&self.target.instance.result, &self.scope)
    }

    /// The type of the case's one instance that stands for every recorded `ty`, if it has such a one.
    fn shared_state(&self, ty: &Ty) -> Option<&'a Ty> {
        let starts_afresh =
            || self.recipe.past == Past::WithPrelude || self.function(self.target).is_handler();
        match &self.target.shared_state {
            Some(SharedState::Handle(handle))
                if self.guessing == 0 && handle.pointee() == ty.pointee() && starts_afresh() =>
            {
                Some(handle)
            }
            _ => self.subject.disposable(ty),
        }
    }

    pub fn function(&self, played: &Played) -> &'a Function {
        &self.subject.index.functions[played.instance.function]
    }

    pub fn push(&mut self, part: Part, expr: Expr, ty: Ty) -> VarId {
        let id = self.steps.len() as VarId;
        let ty = if self.subject.can_name(&ty, &self.scope) {
            ty
        } else {
            Ty::unknown()
        };
        self.steps.push(Step::new(id, part, expr, ty));
        id
    }

    pub fn name(&mut self, var: VarId, name: &str) {
        let name = name.trim_start_matches('_');
        if !name.is_empty() && name != "self" && !name.starts_with("arg") {
            self.steps[var as usize]
                .name
                .get_or_insert_with(|| name.to_owned());
        }
    }

    /// Leaves no steps behind if `work` gives up.
    pub fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let (steps, inventions) = (self.steps.len(), self.inventions);
        let result = work(self);
        if result.is_none() {
            self.steps.truncate(steps);
            self.held.retain(|_, held| (held.var as usize) < steps);
            self.handles.retain(|(held, _)| (held.var as usize) < steps);
            self.resources.retain(|held| (held.var as usize) < steps);
            self.replied.retain(|(var, ..)| (*var as usize) < steps);
            self.inventions = inventions;
        }
        result
    }

    /// Adds to the timeline what happened to the call's arguments before `until`.
    fn gather(&mut self, played: &Played, until: u64, timeline: &mut Timeline) {
        for (arg, ty) in played.args.iter().zip(&played.instance.params) {
            for sighting in objects_in(arg) {
                let id = sighting.address as ObjectId;
                let tracked = &self.linker.objects.all[id];
                let has_past = tracked.birth.is_some()
                    || tracked
                        .history
                        .first()
                        .is_some_and(|change| change.time() < until);
                if !has_past
                    || (tracked.birth.is_some() && self.subject.is_client(ty))
                    || ty.any(&|part| self.shared_state(part).is_some())
                    || self.replayed.get(&id).is_some_and(|&known| known >= until)
                    || self.prefers_literal(played, id, ty, arg)
                {
                    continue;
                }
                self.replayed.insert(id, until);
                let birth = tracked
                    .birth
                    .iter()
                    .filter(|(birth, _)| {
                        self.recipe.past != Past::Abridged || birth.depth < MOST_SETUP_CALLS / 2
                    })
                    .map(|(birth, _)| Change::Call(Rc::clone(birth)));
                let most = match self.recipe.past {
                    Past::Unchanged => 0,
                    Past::Abridged => 3,
                    Past::Whole | Past::WithPrelude => usize::MAX,
                };
                let earlier = || {
                    tracked
                        .history
                        .iter()
                        .filter(|change| change.time() < until)
                };
                // A call that is replayed makes those inside it again.
                let mut callers: Vec<u64> = earlier()
                    .filter_map(|change| Some(change.call()?.start))
                    .collect();
                callers.push(played.start);
                let is_inside =
                    |call: &Played| call.parent.is_some_and(|parent| callers.contains(&parent));
                let history = earlier()
                    .filter(|change| !change.call().is_some_and(is_inside))
                    .take(most)
                    .cloned();
                let changes = Vec::from_iter(birth.chain(history));
                for (order, change) in changes.into_iter().enumerate() {
                    let key = match change {
                        Change::Assign { .. } => (change.time(), order),
                        Change::Call(_) => (change.time(), 0),
                    };
                    if timeline.insert(key, (id, change.clone())).is_none()
                        && let Change::Call(earlier) = &change
                    {
                        self.gather(earlier, earlier.time(), timeline);
                    }
                }
            }
        }
    }

    /// A literal needs no earlier calls, but `parse("…")` or a returned id reads better than a large one.
    fn prefers_literal(&self, played: &Played, id: ObjectId, ty: &Ty, arg: &Value) -> bool {
        let tracked = &self.linker.objects.all[id];
        let is_at_hand = |object: u64| {
            played
                .args
                .iter()
                .flat_map(objects_in)
                .any(|given| given.address == object)
        };
        let is_made_simply = |birth: &Played| {
            birth.depth == 1
                || birth
                    .args
                    .first()
                    .and_then(|receiver| objects_in(receiver).pop())
                    .is_some_and(|maker| is_at_hand(maker.address))
        };
        let is_bare_variant =
            matches!(arg.content(), Value::Record { fields, .. } if fields.is_empty());
        let is_lent_data =
            matches!(&tracked.first, Value::Object(first) if first.type_name.is_empty());
        let has_good_chain = tracked.history.len() <= 3
            && tracked
                .birth
                .as_ref()
                .is_some_and(|(birth, _)| is_made_simply(birth));
        !is_lent_data
            && (is_bare_variant || !has_good_chain)
            && literal::whole(self.subject, &self.scope, ty, arg, false, &|_| true).is_some()
    }

    fn replay(&mut self, object: ObjectId, change: &Change) -> Option<()> {
        match change {
            Change::Call(played) => {
                self.subject
                    .can_call(self.function(played), &self.scope)
                    .then_some(())?;
                let (expr, ty) = self.call(played).ok()?;
                let objects = &self.linker.objects.all;
                let born = self.replayed.keys().filter_map(|&id| {
                    objects[id]
                        .birth
                        .as_ref()
                        .filter(|(birth, _)| Rc::ptr_eq(birth, played))
                        .map(|(_, path)| (id, path))
                });
                let born: Vec<_> = born.collect();
                let handle = handle_in(&played.result)
                    .filter(|_| born.is_empty() && !self.function(played).is_handler());
                let path = born
                    .first()
                    .map(|(_, path)| path.as_slice())
                    .or(handle.as_ref().map(|(path, _)| path.as_slice()));
                let (whole, unwrapped) = self.hold(expr, ty, path.unwrap_or_default())?;
                if self.function(played).is_handler() {
                    let ids = crate::rebuild::new_ids::new_ids(played).into_iter();
                    self.replied
                        .extend(ids.map(|(key, id)| (whole.var, key, id)));
                }
                for (id, path) in born {
                    self.held
                        .extend(whole.part(path.get(unwrapped..)?).map(|held| (id, held)));
                }
                self.handles
                    .extend(handle.map(|(_, value)| (whole, value.clone())));
            }
            Change::Assign { field, value, .. } => {
                let held = self.held.get(&object)?.clone();
                let ty = held.ty.pointee();
                let variant = self.subject.index.type_def(ty)?.variants.first()?;
                let (_, field_ty) = self
                    .subject
                    .visible_fields(ty, variant, &self.scope)
                    .into_iter()
                    .find(|(name, _)| name == field)?;
                let value = self.build(&field_ty, value, false)?;
                let assignment = Expr::form(
                    format!("$0.{} = $1", identifier(field)),
                    [held.place(Access::Write), value],
                );
                self.push(Part::Setup, assignment, Ty::UNIT);
            }
        }
        Some(())
    }

    /// Binds a result after unwrapping the variants that `path` starts with, and says how many those were.
    fn hold(&mut self, expr: Expr, ty: Ty, path: &[Hop]) -> Option<(Held, usize)> {
        let (expr, ty, unwrapped) = unwrap(self.subject, expr, ty, path)?;
        let var = self.push(Part::Setup, expr, ty.clone());
        (path.is_empty() || self.steps[var as usize].ty == ty)
            .then_some((Held::whole(var, ty), unwrapped))
    }

    /// The recording does not show `clone`, nor copies.
    fn clone_what_is_used_again(&mut self) {
        let last_use: HashMap<VarId, usize> = self
            .steps
            .iter()
            .enumerate()
            .flat_map(|(at, step)| step.expr.vars().map(move |(var, _)| (var, at)))
            .collect();
        let is_copy: Vec<bool> = self
            .steps
            .iter()
            .map(|step| {
                step.ty.is_scalar() || step.ty.is_ref() || self.subject.implements(&step.ty, "Copy")
            })
            .collect();
        for (at, step) in self.steps.iter_mut().enumerate() {
            let mut uses: Vec<VarId> = step.expr.vars().map(|(var, _)| var).collect();
            step.expr.visit_mut(&mut |expr| {
                let Expr::Var(var, access) = *expr else {
                    return;
                };
                uses.remove(0);
                if access == Access::Move
                    && !is_copy[var as usize]
                    && (last_use[&var] > at || uses.contains(&var))
                {
                    *expr = Expr::Var(var, Access::Read).wrapped("$0.clone()");
                }
            });
        }
    }
}

/// An integer or a text in a result, and the variants around it.
fn handle_in(result: &Value) -> Option<(Vec<Hop>, &Value)> {
    match result {
        Value::Int(_) | Value::Str(_) => Some((Vec::new(), result)),
        Value::Record { name, fields } if name == "Ok" => {
            let (mut path, value) = handle_in(&fields.first()?.1)?;
            path.insert(0, Hop::Variant(name.clone()));
            Some((path, value))
        }
        _ => None,
    }
}
