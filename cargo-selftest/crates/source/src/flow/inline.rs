//! What a call of one of the crate's functions adds to the graph.

use std::rc::Rc;

use selftest_base::ty::{Bindings, Ty};

use super::calls::Site;
use super::latent::Latent;
use super::types::{
    callers_choice, infer, instantiated, is_under, is_unknown, is_vague, never, nth,
};
use super::walker::{Exit, Scope, Walker};
use crate::index::Function;
use crate::index::body::Code;

impl<'a> Walker<'a> {
    /// Walks a function's body for any caller, and returns its result.
    pub fn start(&mut self, function: usize) -> Ty {
        let function = self.program.function(function);
        self.follow(function, &[], &callers_choice(function))
    }

    /// A call of an `async fn` only makes a future.
    pub fn invoke(&mut self, function: usize, args: &[Ty], site: Site) -> Ty {
        let declared = self.program.function(function);
        let generics = bindings(declared, args, site);
        if declared.is_async {
            self.latents
                .add(Latent::Call(function, args.to_vec(), generics))
        } else {
            self.run(function, args, &generics)
        }
    }

    /// Runs a function that code out of sight calls, with the arguments that are known.
    pub fn run_blindly(&mut self, function: usize, args: &[Ty]) -> Ty {
        let unknown = Ty::unknown();
        let generics = bindings(
            self.program.function(function),
            args,
            Site::new("", &unknown),
        );
        self.run(function, args, &generics)
    }

    pub fn run(&mut self, position: usize, args: &[Ty], generics: &Bindings) -> Ty {
        let function = self.program.function(position);
        let declared = instantiated(&function.result, generics);
        let may_return_code = function.result.any(&|part| {
            matches!(part, Ty::Impl(_) | Ty::Dyn(_) | Ty::FnPointer(_))
                || is_under(part, "std::iter::")
        });
        let is_service = self.program.is_service(position);
        if is_service {
            self.graph.call(position);
            self.latents.escape(args);
        }
        let body = function.body.as_ref();
        let is_recursive = body.is_some_and(|body| self.times_active(&body.code) > 0);
        let can_follow =
            function.body.is_some() && !is_recursive && self.budget.has_room(self.graph.size());
        if let Some(unfollowed) = &mut self.unfollowed {
            if !is_service || may_return_code {
                unfollowed.insert(position);
                self.release(args, &function.name);
            }
        } else if is_service {
            if may_return_code && can_follow {
                // Its own calls are not ours, but those of the code that it returns will be.
                let doubts = self.doubts.clone();
                let (_, value) = self.aside(|walker| walker.follow(function, args, generics));
                self.doubts = doubts;
                return if value == never() { declared } else { value };
            }
        } else {
            let reach = self.program.reach(position);
            let is_given_code = args.iter().any(|arg| self.latents.is_any_in(arg));
            let matters = reach.has_doubts || !reach.services.is_empty() || is_given_code;
            if can_follow && (matters || may_return_code) {
                return self.step(|walker| walker.follow(function, args, generics));
            }
            let head = self.graph.advance();
            let reason = match function.body {
                None => "is in another crate",
                Some(_) if is_recursive => "is recursive",
                Some(_) => "is too far down to follow",
            };
            self.summarize(position, reason);
            self.release(args, &function.name);
            self.graph.fork(head);
        }
        if declared == never() {
            self.diverge()
        } else {
            declared
        }
    }

    fn follow(&mut self, function: &'a Function, args: &[Ty], generics: &Bindings) -> Ty {
        let Some(body) = &function.body else {
            self.doubt(format!("`{}` is in another crate", function.id));
            return Ty::unknown();
        };
        let params = function.params.iter().enumerate();
        let args = params.map(|(position, param)| {
            self.latents
                .refined(&instantiated(&param.ty, generics), &nth(args, position))
        });
        let scope = Scope {
            variables: Default::default(),
            generics: Rc::new(generics.clone()),
            body: Some(body),
        };
        self.inline(&body.code, scope, &args.collect::<Vec<_>>(), &Ty::unknown())
    }

    pub fn times_active(&self, code: &Code) -> usize {
        let active = self.active.iter();
        active.filter(|known| std::ptr::eq(**known, code)).count()
    }

    pub fn inline(&mut self, code: &'a Code, scope: Scope<'a>, args: &[Ty], expected: &Ty) -> Ty {
        let outer_scope = std::mem::replace(&mut self.scope, scope);
        let declared = self.written(&code.awaited().result.ty);
        let hint = if is_unknown(&declared) {
            expected
        } else {
            &declared
        };
        let exit = Exit::new(&mut self.graph, hint.clone());
        let outer_exit = std::mem::replace(&mut self.exit, exit);
        let outer_loops = std::mem::take(&mut self.loops);
        self.active.push(code);
        for (position, (param, written)) in code.params.iter().enumerate() {
            let arg = nth(args, position);
            self.may_drop(&arg);
            self.bind(
                param,
                &self.latents.refined(&self.written(&written.ty), &arg),
            );
        }
        self.return_value(&code.awaited().body);
        self.active.pop();
        (self.scope, self.loops) = (outer_scope, outer_loops);
        let exit = std::mem::replace(&mut self.exit, outer_exit);
        self.graph.at = exit.state;
        let value = self.latents.merged(exit.values);
        self.latents.refined(&declared, &value)
    }
}

/// What a call tells about the function's generic parameters.
pub fn bindings(function: &Function, args: &[Ty], site: Site) -> Bindings {
    let given = function.generics.iter().cloned();
    let mut bindings: Bindings = given.zip(site.generics.iter().cloned()).collect();
    let receiver = args.first().filter(|_| function.has_receiver());
    if let Some((own, owner)) = function.self_ty.as_ref().zip(site.owner.or(receiver)) {
        infer(own.peeled(), owner.peeled(), &mut bindings);
    }
    for (param, arg) in function.params.iter().zip(args) {
        infer(&param.ty, arg, &mut bindings);
    }
    if !is_vague(site.expected) {
        infer(&function.result, site.expected, &mut bindings);
    }
    bindings
}
