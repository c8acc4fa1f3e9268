//! Method calls, and the dereferencing that comes before them.

use selftest_base::ty::shape::{STRING, VEC};
use selftest_base::ty::{Bound, Ty};

use super::calls::{Args, Site};
use super::data::{Access, MAX_DEREFS};
use super::implicit::{self, derivable_trait};
use super::library::collections::is_common_method;
use super::library::consumers::is_iterator_method;
use super::library::{self, iterators};
use super::lookup::Targets;
use super::types::{
    argument, bounds, innermost, is_unknown, is_vague, name, pointer_target, result,
};
use super::walker::Walker;
use crate::index::body::{Expr, Method};
use crate::index::listed;

/// Methods that any type has, and so are not looked for behind a pointer.
const UNIVERSAL: &str = "into try_into to_owned";

impl<'a> Walker<'a> {
    pub fn method_call(&mut self, call: &'a Method, expected: &Ty) -> Ty {
        let hint = match call.name.as_str() {
            "unwrap" | "expect" | "unwrap_or" | "unwrap_or_else" | "unwrap_or_default" => {
                result(expected.clone(), Ty::unknown())
            }
            "map_err" | "ok" | "context" | "with_context" => {
                result(argument(expected, 0), Ty::unknown())
            }
            _ => Ty::unknown(),
        };
        let receiver = self.temporary(&call.receiver, &hint, Access::Either);
        let generics = self.all_written(&call.generics);
        let site = Site::new(&call.text, expected).calling(&call.name, &generics);
        let (receiver, mut targets) = self.find_method(receiver, &call.name, call.args.len());
        let ty = receiver.peeled();
        if matches!(ty, Ty::Impl(_) | Ty::Dyn(_)) && call.name == "into_iter" {
            return iterators::iterator_of(self, &receiver);
        }
        let hints = if targets.functions.is_empty() {
            library::standard_hints(&receiver, &call.name)
        } else {
            self.hints(&targets, std::slice::from_ref(&receiver), site)
        };
        let mut args = self.arguments(Args::Written(&call.args), &hints);
        args.insert(0, receiver);
        self.program.narrow(&mut targets, &args);
        let dots = if call.args.is_empty() { "" } else { "…" };
        let (text, method) = (&call.text, &call.name);
        let doubt = format!("the type of `{text}` in `{text}.{method}({dots})` is not known");
        let is_ours = |bound: &Bound| self.program.index.traits.contains_key(&bound.path);
        if targets.functions.is_empty() && bounds(args[0].peeled()).iter().any(is_ours) {
            self.doubts.insert(doubt.clone());
        }
        self.dispatch(&targets, &args, site, doubt, |walker| {
            library::foreign_method(walker, &args[0], &args[1..], site)
        })
    }

    /// Dereferences the receiver until it has the method.
    fn find_method(&mut self, mut receiver: Ty, method: &str, arity: usize) -> (Ty, Targets) {
        let program = self.program;
        let find = |ty: &Ty| {
            let mut targets = program.find(ty, method, None);
            program.keep(&mut targets, |found| {
                found.has_receiver() && found.params.len() == arity + 1
            });
            targets
        };
        for _ in 0..MAX_DEREFS {
            let ty = receiver.peeled();
            let is_declared = program.index.type_def(ty).is_some();
            let mut targets = find(ty);
            if targets.functions.is_empty()
                && let Some(slice) = unsized_form(ty)
            {
                targets = find(&slice);
            }
            // A pointer gives way to what it leads to, unless the impl is written for the pointer.
            if targets.is_open && pointer_target(program.index, ty).is_some() {
                targets = Targets::default();
            }
            if !targets.functions.is_empty() {
                let is_inherent = program.any(&targets, |found| found.trait_ref.is_none());
                let may_be_standard = if is_declared {
                    method == "fmt" && program.derives(ty, "Debug")
                } else {
                    !is_vague(ty) && is_common_method(method)
                };
                targets.is_open |= may_be_standard && !is_inherent;
                return (receiver, targets);
            }
            if self.has_foreign_method(ty, method) {
                break;
            }
            match self.deref(ty, Access::Either) {
                Some(target) => receiver = target,
                None => break,
            }
        }
        (receiver, Targets::default())
    }

    fn has_foreign_method(&self, ty: &Ty, method: &str) -> bool {
        let program = self.program;
        if is_vague(ty) || listed(UNIVERSAL, method) || unsized_form(ty).is_some() {
            return true;
        }
        if program.index.type_def(ty).is_none() {
            return match method {
                "clone" => listed("Arc Box Cow Rc", name(ty)),
                "as_ref" | "as_mut" => listed("Arc Box Cow Pin Rc", name(ty)),
                "get_mut" | "get_ref" | "get_unchecked_mut" => name(ty) == "Pin",
                _ => name(ty) == "Cow" && listed("into_owned to_mut", method),
            };
        }
        let has = |trait_name| program.index.trait_impl(ty, trait_name).is_some();
        derivable_trait(method).is_some_and(has)
            || (method == "to_string" && has("Display"))
            || (has("Iterator") && is_iterator_method(method))
            || (has("Write") && method.starts_with("write"))
    }

    /// One step of dereferencing, with the call that it takes.
    pub fn deref(&mut self, pointer: &Ty, access: Access) -> Option<Ty> {
        if let Ty::Ref { target, .. } = pointer {
            return Some((**target).clone());
        }
        if let Some(target) = pointer_target(self.program.index, pointer) {
            return Some(target);
        }
        let args = [pointer.clone().borrowed(false)];
        let target = self.call_for_access("Deref", "deref", &args, access);
        target.or_else(|| unsized_form(pointer))
    }

    /// Calls `method` or its twin that ends in `_mut`, and gives what the result refers to.
    pub fn call_for_access(
        &mut self,
        trait_name: &str,
        method: &str,
        args: &[Ty],
        access: Access,
    ) -> Option<Ty> {
        let shared = (trait_name.to_owned(), method.to_owned());
        let mutable = (format!("{trait_name}Mut"), format!("{method}_mut"));
        let exists = |(by, method): &(String, String)| {
            let targets = implicit::trait_targets(self, by, method, args);
            !targets.functions.is_empty()
        };
        let mut options = match access {
            Access::Read => vec![shared],
            Access::Write if exists(&mutable) => vec![mutable],
            _ => vec![shared, mutable],
        };
        options.retain(exists);
        if options.is_empty() {
            return None;
        }
        let values = self.one_of(options, |walker, (by, method)| {
            match implicit::call_trait(walker, &by, &method, args) {
                Some(Ty::Ref { target, .. }) => *target,
                _ => Ty::unknown(),
            }
        });
        Some(self.latents.common(values))
    }

    /// Evaluates something where a reference to it may be turned into one to what it leads to.
    pub fn coerced(&mut self, expr: &'a Expr, expected: &Ty) -> Ty {
        let value = self.eval(expr, expected);
        let index = self.program.index;
        let source = innermost(index, &value);
        if !value.is_ref() || !self.program.implements(&source, "Deref", "deref") {
            return value;
        }
        match expected {
            Ty::Ref { mutable, target } if !is_vague(target) => {
                if innermost(index, target).path() == source.path() {
                    return value;
                }
                self.deref(&source, Access::of(*mutable));
                expected.clone()
            }
            _ if is_unknown(expected) && !self.is_returning(expr) => {
                let doubt = format!(
                    "a `&{}` may be dereferenced where it is passed",
                    name(&source)
                );
                self.guessing(doubt, |walker| {
                    walker.optionally(|walker| walker.deref(&source, Access::Either))
                });
                value
            }
            _ => value,
        }
    }

    /// A closure without a declared result returns its value as it is.
    fn is_returning(&self, expr: &Expr) -> bool {
        self.active
            .last()
            .is_some_and(|code| std::ptr::eq(&code.awaited().body, expr))
    }
}

fn unsized_form(ty: &Ty) -> Option<Ty> {
    match ty {
        Ty::Array(element, _) => Some(Ty::Slice(element.clone())),
        _ if ty.is(STRING) => Some(Ty::plain("str")),
        _ => Some(Ty::Slice(ty.inside(&[VEC])?.clone().into())),
    }
}
