//! Calls of the crate's functions and of closures.

use std::rc::Rc;
use std::sync::Arc;

use selftest_cases::emit::instance::future_output;
use selftest_source::erased::Type;
use selftest_source::index::Role;
use selftest_source::index::body::Code;
use selftest_source::term::mix;
use selftest_synthesis::rebuild::Answer;

use super::{Flow, Machine, Stop, listener, misfit, unmodelled};
use crate::observed::observe;
use crate::value::{Callable, Frame, Val};

const DEEPEST: usize = 256;

impl Machine<'_> {
    pub fn call(&mut self, callee: &Val, args: Vec<Val>) -> Flow<Val> {
        let Val::Callable(callable) = callee.peeled() else {
            return misfit(callee);
        };
        match &*callable {
            Callable::Closure { code, frame, .. } => {
                self.log.charge(frame.slots.len() / 8)?;
                self.run(code, frame.clone(), args)
            }
            Callable::Item(item, home) => self.call_item(item, &home.bindings, args),
        }
    }

    /// Calls a closure that gives a `bool`, and branches on that.
    pub fn satisfies(&mut self, predicate: &Val, argument: Val) -> Flow<bool> {
        let result = self.call(predicate, vec![argument])?;
        self.truth(&result)
    }

    /// Calls a closure that gives an `Option` or a `Result`, and returns what that holds.
    pub fn call_for_payload(&mut self, callee: &Val, args: Vec<Val>) -> Flow<Option<Val>> {
        let result = self.call(callee, args)?;
        self.log.payload(&result)
    }

    /// Awaits a future. Whatever else it is given is already the result.
    pub fn finish(&mut self, future: Val) -> Flow<Val> {
        match future.peeled() {
            Val::Callable(callable)
                if matches!(
                    *callable,
                    Callable::Closure {
                        is_future: true,
                        ..
                    }
                ) =>
            {
                self.call(&future, Vec::new())
            }
            _ => Ok(future),
        }
    }

    pub fn run(&mut self, code: &Code, frame: Frame, args: Vec<Val>) -> Flow<Val> {
        if self.depth >= DEEPEST {
            return Err(Stop::Bound(format!("calls nest more than {DEEPEST} deep")));
        }
        let (outer, here) = (std::mem::replace(&mut self.frame, frame), self.log.at);
        self.depth += 1;
        let result = self.run_here(code, args);
        self.depth -= 1;
        self.frame = outer;
        // A panic or a bound keeps the place where it happened.
        if result.is_ok() {
            self.log.at = here;
        }
        result
    }

    fn run_here(&mut self, code: &Code, args: Vec<Val>) -> Flow<Val> {
        self.frame.result = self.resolve(&code.result.erased);
        self.move_to(&code.body);
        for ((pattern, ty), arg) in code.params.iter().zip(args) {
            self.types.ascribe(&arg, &self.resolve(&ty.erased))?;
            self.matches(pattern, &arg.cell(), false)?;
        }
        let value = match self.eval(&code.body) {
            Err(Stop::Return(value)) => value,
            other => other?,
        };
        self.types.ascribe(&value, &self.frame.result.clone())?;
        Ok(value)
    }

    /// `owner` is the type before `::`, and `generics` are those of the turbofish.
    pub fn call_function(
        &mut self,
        position: usize,
        owner: &Type,
        generics: &[Type],
        args: Vec<Val>,
    ) -> Flow<Val> {
        let signature = self.world.signature(position);
        let context = match () {
            () if signature.generics.is_empty()
                && !signature
                    .params
                    .iter()
                    .any(|param| *param.peeled() == Type::Any) =>
            {
                0
            }
            () if position == self.frame.function && self.depth > 0 => self.frame.context,
            () => mix(
                mix(self.frame.context, self.log.at.site.into()),
                position as u64,
            ),
        };
        let holes = signature.generics.iter().enumerate();
        let bindings: Rc<[_]> = holes
            .map(|(at, name)| {
                (
                    name.clone(),
                    Type::Hole(self.types.at(mix(context, at as u64))),
                )
            })
            .collect();
        if let Some(self_ty) = signature.self_ty.as_ref().filter(|_| !bindings.is_empty()) {
            self.types.unify(&self_ty.substitute(&bindings), owner);
        }
        bindings
            .iter()
            .zip(generics)
            .for_each(|((_, hole), given)| self.types.unify(hole, given));
        // One call of a trait's method may reach several types, which one hole cannot stand for.
        let own = |(name, hole): &(Arc<str>, Type)| {
            let is_owner = &**name == "Self" && *owner != Type::Any;
            (name.clone(), if is_owner { owner } else { hole }.clone())
        };
        let bindings = bindings.iter().map(own).collect();
        self.call_bound(Frame::new(position, bindings, context), args)
    }

    /// Calls the frame's function, with the types that the frame binds.
    pub fn call_bound(&mut self, frame: Frame, args: Vec<Val>) -> Flow<Val> {
        let (position, bindings) = (frame.function, &frame.bindings);
        let function = self.world.function(position);
        let signature = self.world.signature(position);
        for (arg, ty) in args.iter().zip(&signature.params) {
            self.types.ascribe(arg, &ty.substitute(bindings))?;
        }
        if function.role == Role::External {
            let result = future_output(function).map_or(signature.result.clone(), Type::of);
            return match listener::intercept(self, position, &args)? {
                Some(result) => Ok(result),
                None => self.call_outside(position, &result.substitute(bindings), &args),
            };
        }
        self.run_body(frame, args)
    }

    pub fn run_body(&mut self, frame: Frame, args: Vec<Val>) -> Flow<Val> {
        let function = self.world.function(frame.function);
        let Some(body) = &function.body else {
            listener::escape(self, &args);
            return unmodelled(format_args!("`{}`", function.id));
        };
        self.run(&body.code, frame, args)
    }

    /// Calls an `external` function, whose answer becomes one more input.
    fn call_outside(&mut self, function: usize, result: &Type, args: &[Val]) -> Flow<Val> {
        let name = crate::answer_name(
            &self.world.function(function).id,
            self.log.count(mix(function as u64, 4)),
        );
        let answer = self.input(&name, result)?;
        self.log.answers.push(Answer {
            function,
            args: args.iter().map(observe).collect(),
            value: observe(&answer),
        });
        Ok(answer)
    }
}
