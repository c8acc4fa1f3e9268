//! Writes the arguments of one call.

use selftest::value::Value;
use selftest_base::ty::Ty;
use selftest_base::ty::shape::{ARC, BOX, RC, STRING, VEC};
use selftest_cases::case::print::items;
use selftest_cases::case::{Access, Expr, Part, helpers};
use selftest_cases::emit::{call, everyday, literal, web};
use selftest_cases::subject::Reject;

use super::{Draft, Held, access_for};
use crate::rebuild::link::Played;
use crate::rebuild::objects::ObjectId;

impl Draft<'_> {
    /// The call's expression, and the type of its result.
    pub fn call(&mut self, played: &Played) -> Result<(Expr, Ty), Reject> {
        if let Some(special) = self.special_call(played) {
            return special.and_then(|special| self.expect_outgoing(played).map(|()| special));
        }
        let args = self.arguments(played)?;
        self.expect_outgoing(played)?;
        Ok(self.call_with(played, args))
    }

    /// The call with these arguments, and the type of its result. A handler gives its HTTP reply.
    pub fn call_with(&self, played: &Played, args: Vec<Expr>) -> (Expr, Ty) {
        let instance = &played.instance;
        if self.function(played).is_handler() {
            return web::reply(call::unawaited(self.subject, instance, args));
        }
        let call = call::expression(self.subject, instance, args);
        (call, instance.result.clone())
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
        self.is_in_path = ty.is(selftest_source::axum::PATH);
        let expr = handle.or_else(|| self.build(ty, value, call::needs_typed(function, position)));
        self.is_in_path = false;
        self.keeps_references = outer;
        let expr = expr.ok_or_else(|| {
            crate::rebuild::guess::cannot_build(
                self.subject,
                &self.scope,
                name,
                ty,
                self.unbuildable.as_ref().unwrap_or(ty),
            )
        })?;
        let hoisted = expr
            .referent()
            .into_iter()
            .flat_map(Expr::vars)
            .map(|(var, _)| var)
            .filter(|&var| var as usize >= steps)
            .last();
        if let Some(var) = hoisted
            && self
                .subject
                .index
                .type_def(&self.steps[var as usize].ty)
                .is_none()
        {
            self.name(var, name);
        }
        Ok(expr)
    }

    /// The variable that holds this key or id, if an earlier call handed it out.
    fn handle(&mut self, name: &str, ty: &Ty, value: &Value) -> Option<Expr> {
        const NAMES: [&str; 9] = [
            "key", "id", "index", "idx", "handle", "token", "slot", "ticket", "code",
        ];
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let last_word = stem.rsplit('_').next()?;
        let is_distinctive = match value.content() {
            Value::Int(number) => number.unsigned_abs() > 100_000,
            Value::Str(text) => text.len() >= 12,
            _ => return None,
        };
        (is_distinctive || NAMES.contains(&last_word)).then_some(())?;
        let (held, _) = self.handles.iter().rev().find(|(held, known)| {
            known == value.content()
                && (held.ty == *ty.peeled() || (held.ty.is(STRING) && *ty == Ty::text()))
        })?;
        let held = held.clone();
        self.name(held.var, stem);
        Some(if ty.is_ref() {
            held.place(Access::Read).borrowed(false)
        } else {
            held.place(Access::Move)
        })
    }

    /// An expression of type `ty` for the value: a variable, a literal, or failing those a guess.
    pub fn build(&mut self, ty: &Ty, value: &Value, typed: bool) -> Option<Expr> {
        let object = literal::unreferenced(value);
        if let Some(given) = self
            .given
            .as_ref()
            .filter(|given| given.ty.pointee() == ty.pointee())
        {
            let passed = given.pass_as(ty);
            // What is moved or lent mutably cannot be another argument too.
            self.given
                .take_if(|_| !matches!(ty, Ty::Ref { mutable: false, .. }));
            return passed;
        }
        if let Some(id) = self.handed_out(ty, value) {
            return Some(id);
        }
        if let Some(resource) = self.attempt(|draft| draft.resource(ty, value)) {
            return Some(resource);
        }
        if !ty.is_ref()
            && self.subject.is_client(ty)
            && let Some(client) = self.fixture(ty, value)
        {
            return Some(client);
        }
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
            && (*mutable || !everyday::is_borrowed_text(target))
        {
            return self.hoist(target, object, *mutable, typed);
        }
        self.attempt(|draft| draft.shallow(ty, value, typed))
            .or_else(|| self.attempt(|draft| draft.guess(ty, value, typed)))
    }

    /// Writes the outermost layer of the value as a literal, and builds what is inside it.
    pub fn shallow(&mut self, ty: &Ty, value: &Value, typed: bool) -> Option<Expr> {
        let (subject, scope) = (self.subject, self.scope.clone());
        let inner = &mut |ty: &Ty, value: &Value, typed| self.build(ty, value, typed);
        literal::shallow(subject, &scope, ty, value, typed, inner)
    }

    /// An id that an earlier reply gave. A fresh database gives another than the recorded one.
    fn handed_out(&self, ty: &Ty, value: &Value) -> Option<Expr> {
        let text = web::id_text(value).filter(|text| self.is_in_path || text.len() >= 12)?;
        (ty.is_integer() || ty.is(STRING) || ty.path()?.ends_with("::Uuid")).then_some(())?;
        let is_it = |given: &Option<String>| {
            given
                .as_ref()
                .map_or(self.is_in_path, |given| *given == text)
        };
        let (var, key, _) = self.replied.iter().rfind(|(.., given)| is_it(given))?;
        let body = Expr::Var(*var, Access::Read).wrapped("$0.1");
        Some(Expr::form(helpers::FIELD, [body, Expr::text(key)]))
    }

    /// The case's one instance of what all callers shared, as an argument of type `wanted`.
    fn resource(&mut self, wanted: &Ty, seen: &Value) -> Option<Expr> {
        let made = self.shared_state(wanted)?;
        if self.resources.iter().all(|held| held.ty != *made) {
            let fixture = match self.subject.disposable(made) {
                Some(_) => self.fixture(made, &Value::Opaque)?,
                None => self.fresh(made, seen)?,
            };
            let var = self.push(Part::Setup, fixture, made.clone());
            if made
                .pointee()
                .path()
                .is_some_and(|path| path.starts_with("std::"))
            {
                self.name(var, "state");
            }
            self.resources.push(Held::whole(var, made.clone()));
        }
        let held = self.resources.iter().find(|held| held.ty == *made)?;
        // A clone is a handle to the same resource, and leaves this one for the inquiries after the call.
        match wanted.is_ref() {
            true => held.pass_as(wanted),
            false => Some(held.place(Access::Read).wrapped("$0.clone()")),
        }
    }

    /// Builds the value as one expression that needs no other step, no call and nothing made up.
    pub fn built_exactly(&mut self, ty: &Ty, value: &Value) -> Option<Expr> {
        if let Some(whole) = literal::whole(self.subject, &self.scope, ty, value, false, &|_| true)
        {
            return Some(whole);
        }
        let (steps, inventions) = (self.steps.len(), self.inventions);
        self.attempt(|draft| {
            let expr = draft.build(ty, value, false)?;
            let is_plain = expr.vars().next().is_none() && expr.calls().next().is_none();
            (is_plain && (draft.steps.len(), draft.inventions) == (steps, inventions))
                .then_some(expr)
        })
    }

    /// Gives a borrowed value a variable, so that it outlives the call and can be looked at afterwards.
    fn hoist(&mut self, target: &Ty, value: &Value, mutable: bool, typed: bool) -> Option<Expr> {
        let (ty, whole) = match target {
            Ty::Slice(element) => {
                match items(value.content()).filter(|items| !items.contains(&Value::Capped)) {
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
        // What stands in for a writer starts out empty.
        let is_sink =
            matches!(target, Ty::Dyn(bounds) if bounds.iter().any(|bound| bound.name() == "Write"));
        let empty = if ty.is(STRING) {
            Value::Str(String::new())
        } else {
            Value::Seq(Vec::new())
        };
        let expr = self.build(&ty, if is_sink { &empty } else { value }, true)?;
        if !self.subject.can_name(&ty, &self.scope) {
            return Some(expr.borrowed(mutable));
        }
        let place = Expr::Var(self.push(Part::Setup, expr, ty), access_for(mutable));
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
            self.held.insert(id, Held::whole(var, ty.clone()));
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
            held = Held::whole(var, ty);
            self.held.insert(id, held.clone());
        }
        held.pass_as(wanted)
    }
}
