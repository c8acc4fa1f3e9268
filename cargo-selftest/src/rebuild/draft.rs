//! Writes one recorded call as a case, after the earlier calls that made and changed its arguments.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use selftest::value::Value;

use super::link::{Linker, Played, objects_in};
use super::literal::{self, seen};
use super::objects::{Change, Hop, ObjectId};
use super::{MOST_SETUP_CALLS, call};
use crate::case::print::items;
use crate::case::{Access, Case, Expr, Part, Scope, Step, VarId};
use crate::index::Function;
use crate::subject::{Reject, Subject, identifier};
use crate::ty::shape::{ARC, BOX, OPTION, PIN, RC, RESULT, STRING, VEC};
use crate::ty::{Ty, last_segment};

/// One of the ways to write a call.
#[derive(Clone, Copy, Default)]
pub struct Recipe {
    /// Replay only the first few changes to each object.
    pub abridged: bool,
    /// Which of the invented values to start from.
    pub variant: usize,
}

/// An object that a variable holds, perhaps as a part or behind a pointer.
#[derive(Clone)]
pub(super) struct Held {
    var: VarId,
    /// Such as `.0` or `[1]`.
    within: String,
    ty: Ty,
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
    /// The call being written may keep the references that it is given.
    keeps_references: bool,
    target: &'a Played,
    steps: Vec<Step>,
    held: HashMap<ObjectId, Held>,
    /// The objects that are rebuilt by replaying calls, each up to a time.
    replayed: BTreeMap<ObjectId, u64>,
    /// Plain results of earlier steps, which later calls may pass back as keys or ids.
    handles: Vec<(Held, Value)>,
}

type Timeline = BTreeMap<(u64, usize), (ObjectId, Change)>;

impl<'a> Draft<'a> {
    pub fn new(
        subject: &'a Subject,
        linker: &'a Linker<'a>,
        target: &'a Played,
        recipe: Recipe,
    ) -> Draft<'a> {
        Draft {
            subject,
            linker,
            scope: subject.scope_of(&subject.index.functions[target.instance.function]),
            recipe,
            inventions: 0,
            guessing: 0,
            unbuildable: None,
            keeps_references: false,
            target,
            steps: Vec::new(),
            held: HashMap::new(),
            replayed: BTreeMap::new(),
            handles: Vec::new(),
        }
    }

    /// The case, and whether any of its inputs was made up.
    pub fn finish(mut self) -> Result<(Case, bool), Reject> {
        let target = self.target;
        let function = self.function(target);
        let mut timeline = Timeline::new();
        self.gather(target, target.time(), &mut timeline);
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
        match started {
            Some(future) => self.finish_future(future, target),
            None => {
                let (expr, ty) = self.call(target)?;
                self.push(Part::Target, expr, ty);
            }
        }
        self.clone_what_is_used_again();
        let case = Case {
            service: function.id.clone(),
            scope: self.scope,
            on_tokio: false,
            steps: self.steps,
        };
        Ok((case, self.inventions > 0))
    }

    fn waited(&self) -> bool {
        self.recipe.variant == 0
            && self.function(self.target).is_async
            && self
                .subject
                .can_name(&self.target.instance.result, &self.scope)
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
                    || self.replayed.get(&id).is_some_and(|&known| known >= until)
                    || self.prefers_literal(played, id, ty, arg)
                {
                    continue;
                }
                self.replayed.insert(id, until);
                let birth = tracked
                    .birth
                    .iter()
                    .map(|(birth, _)| Change::Call(Rc::clone(birth)));
                let birth = birth.filter(|_| {
                    !self.recipe.abridged
                        || tracked
                            .birth
                            .as_ref()
                            .is_some_and(|(birth, _)| birth.depth < MOST_SETUP_CALLS / 2)
                });
                let most = if self.recipe.abridged { 3 } else { usize::MAX };
                let history = tracked
                    .history
                    .iter()
                    .filter(|change| change.time() < until)
                    .take(most)
                    .cloned();
                for (order, change) in birth
                    .chain(history)
                    .collect::<Vec<_>>()
                    .into_iter()
                    .enumerate()
                {
                    let key = (
                        change.time(),
                        if matches!(change, Change::Assign { .. }) {
                            order
                        } else {
                            0
                        },
                    );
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
            matches!(seen(arg), Value::Record { fields, .. } if fields.is_empty());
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
                let handle = handle_in(&played.result).filter(|_| born.is_empty());
                let path = born
                    .first()
                    .map(|(_, path)| path.as_slice())
                    .or(handle.as_ref().map(|(path, _)| path.as_slice()));
                let (whole, unwrapped) = self.hold(expr, ty, path.unwrap_or_default())?;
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
    pub fn hold(&mut self, expr: Expr, ty: Ty, path: &[Hop]) -> Option<(Held, usize)> {
        let (expr, ty, unwrapped) = unwrap(self.subject, expr, ty, path)?;
        let var = self.push(Part::Setup, expr, ty.clone());
        (path.is_empty() || self.steps[var as usize].ty == ty).then_some((
            Held {
                var,
                within: String::new(),
                ty,
            },
            unwrapped,
        ))
    }

    /// The call's expression, and the type of its result.
    pub fn call(&mut self, played: &Played) -> Result<(Expr, Ty), Reject> {
        if let Some(special) = self.special_call(played) {
            return special;
        }
        let args = self.arguments(played)?;
        Ok((
            call::expression(self.subject, &played.instance, args),
            played.instance.result.clone(),
        ))
    }

    pub fn arguments(&mut self, played: &Played) -> Result<Vec<Expr>, Reject> {
        (0..played.args.len())
            .map(|position| self.argument(played, position))
            .collect()
    }

    pub fn argument(&mut self, played: &Played, position: usize) -> Result<Expr, Reject> {
        let (function, instance) = (self.function(played), &played.instance);
        let (name, ty, value) = (
            &function.params[position].name,
            &instance.params[position],
            &played.args[position],
        );
        let stores = |param: &Ty| param.parts().iter().any(|part| part.may_borrow());
        let keeps = instance.result.may_borrow() || instance.params.iter().any(stores);
        let outer = std::mem::replace(&mut self.keeps_references, keeps);
        self.unbuildable = None;
        let steps = self.steps.len();
        let is_generic = function.params[position]
            .ty
            .any(&|part| matches!(part, Ty::Param(_)));
        let handle = if is_generic {
            None
        } else {
            self.handle(name, ty, value)
        };
        let expr = handle.or_else(|| self.build(ty, value, call::needs_typed(function, position)));
        self.keeps_references = outer;
        let expr = expr.ok_or_else(|| {
            super::guess::cannot_build(
                self.subject,
                name,
                ty,
                self.unbuildable.as_ref().unwrap_or(ty),
            )
        })?;
        let hoisted = expr
            .vars()
            .map(|(var, _)| var)
            .filter(|&var| var as usize >= steps)
            .last();
        if let Some(var) = hoisted.filter(|&var| {
            self.subject
                .index
                .type_def(&self.steps[var as usize].ty)
                .is_none()
        }) {
            self.name(var, name);
        }
        Ok(expr)
    }

    /// The variable that holds this key or id, if an earlier call handed it out.
    fn handle(&mut self, name: &str, ty: &Ty, value: &Value) -> Option<Expr> {
        const NAMES: [&str; 9] = [
            "key", "id", "index", "idx", "handle", "token", "slot", "ticket", "code",
        ];
        let last_word = name
            .trim_end_matches(|c: char| c.is_ascii_digit())
            .rsplit('_')
            .next()?;
        let is_distinctive = match seen(value) {
            Value::Int(number) => number.unsigned_abs() > 100_000,
            Value::Str(text) => text.len() >= 12,
            _ => return None,
        };
        (is_distinctive || NAMES.contains(&last_word)).then_some(())?;
        let (held, _) = self.handles.iter().rev().find(|(held, known)| {
            known == seen(value)
                && (held.ty == *ty.peeled() || (held.ty.is(STRING) && *ty == Ty::text()))
        })?;
        let held = held.clone();
        self.name(
            held.var,
            name.trim_end_matches(|c: char| c.is_ascii_digit()),
        );
        Some(if ty.is_ref() {
            held.place(Access::Read).borrowed(false)
        } else {
            held.place(Access::Move)
        })
    }

    /// An expression of type `ty` for the value: a variable, a literal, or failing those a guess.
    pub fn build(&mut self, ty: &Ty, value: &Value, typed: bool) -> Option<Expr> {
        let object = match value {
            Value::Ref { target, .. } => target,
            other => other,
        };
        if let Value::Object(sighting) = object
            && self.guessing == 0
            && self.replayed.contains_key(&(sighting.address as ObjectId))
            && let Some(expr) =
                self.attempt(|draft| draft.variable(sighting.address as ObjectId, ty))
        {
            return Some(expr);
        }
        if let Ty::Ref { mutable, target } = ty
            && (*mutable || (self.keeps_references && !ty.is_data()))
            && !target.is("std::path::Path")
        {
            return self.hoist(target, object, *mutable, typed);
        }
        let (subject, scope) = (self.subject, self.scope.clone());
        self.attempt(|draft| {
            literal::shallow(
                subject,
                &scope,
                ty,
                value,
                typed,
                &mut |ty, value, typed| draft.build(ty, value, typed),
            )
        })
        .or_else(|| self.attempt(|draft| draft.guess(ty, value, typed)))
    }

    /// Gives a borrowed value a variable, so that it outlives the call and can be looked at afterwards.
    fn hoist(&mut self, target: &Ty, value: &Value, mutable: bool, typed: bool) -> Option<Expr> {
        let (ty, whole) = match target {
            Ty::Slice(element) => {
                match items(seen(value)).filter(|items| !items.contains(&Value::Capped)) {
                    Some(items) => (
                        Ty::Array(
                            element.clone(),
                            Box::new(Ty::Const(items.len().to_string())),
                        ),
                        "$0[..]",
                    ),
                    None => (Ty::named(VEC, [(**element).clone()]), "$0[..]"),
                }
            }
            Ty::Dyn(bounds) => match self.implementor(bounds) {
                Some(implementor) => (implementor, "$0"),
                None => (Ty::named(BOX, [target.clone()]), "*$0"),
            },
            _ if target.is("str") => (Ty::plain(STRING), "$0[..]"),
            _ => (target.clone(), "$0"),
        };
        let expr = self.build(&ty, value, true)?;
        if !self.subject.can_name(&ty, &self.scope) {
            return Some(expr.borrowed(mutable));
        }
        let place = Expr::Var(
            self.push(Part::Setup, expr, ty),
            if mutable { Access::Write } else { Access::Read },
        );
        Some(
            if typed && whole != "$0" {
                place.wrapped(whole)
            } else {
                place
            }
            .borrowed(mutable),
        )
    }

    /// A replayed object as an argument of type `wanted`. One that no call made is built on first use.
    fn variable(&mut self, id: ObjectId, wanted: &Ty) -> Option<Expr> {
        if !self.held.contains_key(&id) {
            let ty = wanted.pointee();
            self.subject.can_name(ty, &self.scope).then_some(())?;
            self.guessing += 1;
            let first = self.build(ty, &self.linker.objects.all[id].first, true);
            self.guessing -= 1;
            let var = self.push(Part::Setup, first?, ty.clone());
            self.held.insert(
                id,
                Held {
                    var,
                    within: String::new(),
                    ty: ty.clone(),
                },
            );
        }
        let mut held = self.held[&id].clone();
        (held.ty.pointee() == wanted.pointee() || matches!(wanted.pointee(), Ty::Dyn(_)))
            .then_some(())?;
        let shared = wanted
            .peeled()
            .path()
            .filter(|path| [RC, ARC].contains(path));
        if let Some(pointer) = shared.filter(|pointer| !held.ty.peeled().is(pointer)) {
            let ty = Ty::named(pointer, [held.ty.clone()]);
            let var = self.push(
                Part::Setup,
                held.place(Access::Move)
                    .wrapped(&format!("{pointer}::new($0)")),
                ty.clone(),
            );
            held = Held {
                var,
                within: String::new(),
                ty,
            };
            self.held.insert(id, held.clone());
        }
        held.pass_as(wanted)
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

impl Held {
    fn place(&self, access: Access) -> Expr {
        let var = Expr::Var(self.var, access);
        if self.within.is_empty() {
            var
        } else {
            var.wrapped(&format!("$0{}", self.within))
        }
    }

    fn part(&self, path: &[Hop]) -> Option<Held> {
        path.iter().try_fold(self.clone(), |held, hop| {
            let Hop::Position(position) = hop else {
                return None;
            };
            let (within, ty) = match held.ty.peeled() {
                Ty::Tuple(parts) => (format!("{}.{position}", held.within), parts.get(*position)?),
                list => (format!("{}[{position}]", held.within), list.element()?),
            };
            Some(Held {
                var: held.var,
                within,
                ty: ty.clone(),
            })
        })
    }

    fn pass_as(&self, wanted: &Ty) -> Option<Expr> {
        let lent = |mutable: bool| {
            let place = self.place(if mutable { Access::Write } else { Access::Read });
            if self.ty.is_ref() {
                place
            } else {
                place.borrowed(mutable)
            }
        };
        Some(match (wanted, wanted.path()) {
            (Ty::Ref { mutable, .. }, _) => lent(*mutable),
            (_, Some(PIN)) if wanted.inside(&[PIN])?.is_ref() => {
                lent(true).wrapped("std::pin::Pin::new($0)")
            }
            (_, Some(RC | ARC)) => self.place(Access::Read).wrapped("$0.clone()"),
            (_, Some(BOX)) if !self.ty.is(BOX) => self.place(Access::Move).wrapped("Box::new($0)"),
            _ if self.ty.is_ref() || self.within.ends_with(']') => {
                self.place(Access::Read).wrapped("$0.clone()")
            }
            _ => (self.ty == *wanted || wanted.is(BOX)).then(|| self.place(Access::Move))?,
        })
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

/// Unwraps the variants that `path` starts with, and counts them.
pub(super) fn unwrap(
    subject: &Subject,
    mut expr: Expr,
    mut ty: Ty,
    path: &[Hop],
) -> Option<(Expr, Ty, usize)> {
    let variants = path.iter().map_while(|hop| {
        if let Hop::Variant(name) = hop {
            Some(name)
        } else {
            None
        }
    });
    let mut count = 0;
    for variant in variants {
        let (rust, inner) = unwrapping(subject, &ty, last_segment(variant))?;
        (expr, ty, count) = (expr.wrapped(rust), inner, count + 1);
    }
    Some((expr, ty, count))
}

/// How to get the payload of a variant out of an `Option` or a `Result`, and its type.
pub fn unwrapping(subject: &Subject, ty: &Ty, variant: &str) -> Option<(&'static str, Ty)> {
    let args = ty.type_args();
    // `unwrap` wants to print the other side.
    let is_printable = |other: Option<&&Ty>| {
        other.is_none_or(|other| {
            !other.any(&|part| {
                matches!(part, Ty::Impl(_) | Ty::Other(_))
                    && !matches!(part, Ty::Other(text) if text.contains("Error"))
                    || subject.index.type_def(part).is_some() && !subject.implements(part, "Debug")
            })
        })
    };
    let (rust, inner) = match (ty.path()?, variant) {
        (OPTION, "Some") => ("$0.unwrap()", args.first()?),
        (RESULT, "Ok") => (
            if is_printable(args.get(1)) {
                "$0.unwrap()"
            } else {
                "$0.ok().unwrap()"
            },
            args.first()?,
        ),
        (RESULT, "Err") => (
            if is_printable(args.first()) && !args.first()?.may_borrow() {
                "$0.unwrap_err()"
            } else {
                "$0.err().unwrap()"
            },
            args.get(1)?,
        ),
        _ => return None,
    };
    Some((rust, (*inner).clone()))
}
