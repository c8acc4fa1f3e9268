//! Values that hold code which runs later: closures, futures and iterator chains.
//!
//! Each has a type of its own, as in Rust, so it travels through generics, tuples and `Option`s.

use std::rc::Rc;

use selftest_base::ty::{Bindings, Ty};

use super::calls::{Args, Site};
use super::iterators::Pull;
use super::types::{bounds, innermost, is_unknown, never, zipped};
use super::walker::{Scope, Walker};
use crate::index::body::{Code, Item, NUMBER};

pub enum Latent<'a> {
    Closure(&'a Code, Scope<'a>),
    Function(&'a Item, Scope<'a>),
    /// An async block, or a call of an async closure with its arguments.
    Block(&'a Code, Scope<'a>, Vec<Ty>),
    /// A call of an `async fn`.
    Call(usize, Vec<Ty>, Bindings),
    /// An iterator's method, the iterator, and the method's last argument.
    Adaptor(String, Ty, Ty),
    Either(Vec<Ty>),
    /// Something of an unknown type, which the named function made of these.
    Held(String, Vec<Ty>),
}

impl<'a> Walker<'a> {
    pub fn latent(&mut self, latent: Latent<'a>) -> Ty {
        let label = format!("#{}", self.latents.len());
        let is_opaque = match &latent {
            Latent::Held(..) => true,
            Latent::Either(options) => options.iter().any(is_unknown),
            _ => false,
        };
        self.latents.push(Rc::new(latent));
        if is_opaque {
            Ty::Other(label)
        } else {
            Ty::Const(label)
        }
    }

    pub fn latent_of(&self, ty: &Ty) -> Option<Rc<Latent<'a>>> {
        let (Ty::Const(label) | Ty::Other(label)) = ty else {
            return None;
        };
        let position: usize = label.strip_prefix('#')?.parse().ok()?;
        self.latents.get(position).cloned()
    }

    pub fn holds_latent(&self, ty: &Ty) -> bool {
        ty.any(&|part| self.latent_of(part).is_some())
    }

    /// The declared type, with what the value tells about the parts that it leaves open.
    pub fn refined(&self, declared: &Ty, actual: &Ty) -> Ty {
        let is_open = match declared {
            _ if self.latent_of(declared).is_some() || *actual == never() => false,
            Ty::Impl(_) => !is_unknown(actual) || self.holds_latent(actual),
            Ty::Dyn(_) | Ty::FnPointer(_) => self.holds_latent(actual),
            Ty::Path { path, .. } if path.starts_with("std::iter::") => self.holds_latent(actual),
            _ => is_unknown(declared),
        };
        if is_open {
            return actual.clone();
        }
        zipped(declared, actual, |declared, actual| {
            self.refined(declared, actual)
        })
        .unwrap_or_else(|| declared.clone())
    }

    /// The type of a value that comes from one of several branches.
    pub fn merged(&mut self, types: Vec<Ty>) -> Ty {
        self.combined(types, true)
    }

    /// The same where the types need not agree, so that one says nothing about another.
    pub fn common(&mut self, types: Vec<Ty>) -> Ty {
        self.combined(types, false)
    }

    fn combined(&mut self, types: Vec<Ty>, must_agree: bool) -> Ty {
        let types = types.into_iter().filter(|ty| *ty != never());
        let combined = types.reduce(|one, other| self.pair(&one, &other, must_agree));
        combined.unwrap_or_else(never)
    }

    fn pair(&mut self, one: &Ty, other: &Ty, must_agree: bool) -> Ty {
        let says_less = |ty: &Ty| must_agree && (is_unknown(ty) || ty.is(NUMBER));
        match (one, other) {
            _ if one == other => one.clone(),
            _ if self.latent_of(one).is_some() || self.latent_of(other).is_some() => {
                self.latent(Latent::Either(vec![one.clone(), other.clone()]))
            }
            _ if says_less(one) && !is_unknown(other) => other.clone(),
            _ if says_less(other) => one.clone(),
            (Ty::Dyn(_), _) if must_agree => one.clone(),
            _ => zipped(one, other, |one, other| self.pair(one, other, must_agree))
                .unwrap_or_else(Ty::unknown),
        }
    }

    /// Calls a value. `text` is how the source names it.
    pub fn apply(&mut self, callee: &Ty, args: Vec<Ty>, text: &str, expected: &Ty) -> Ty {
        let callee = innermost(self.program.index, callee);
        self.step(|walker| match walker.latent_of(&callee).as_deref() {
            Some(Latent::Closure(code, scope)) if code.is_async => {
                walker.latent(Latent::Block(code, scope.clone(), args))
            }
            Some(Latent::Closure(code, scope)) => {
                walker.run_closure(code, scope, &args, text, expected)
            }
            Some(Latent::Function(item, scope)) => {
                let outer = std::mem::replace(&mut walker.scope, scope.clone());
                let value = walker.call_item(item, Args::Given(args), Site::new(text, expected));
                walker.scope = outer;
                value
            }
            Some(Latent::Either(options)) => {
                let values = walker.one_of(options, |walker, option| {
                    walker.apply(option, args.clone(), text, expected)
                });
                walker.merged(values)
            }
            _ => walker.apply_unknown(&callee, args, text),
        })
    }

    fn apply_unknown(&mut self, callee: &Ty, mut args: Vec<Ty>, text: &str) -> Ty {
        self.doubts.insert(match text.strip_suffix("()") {
            Some(method) => format!("it gives `{method}` a closure that is not known"),
            None => format!("it calls the closure `{text}`"),
        });
        args.push(callee.clone());
        self.release(&args, text);
        self.run_escaped();
        let signature = match callee {
            Ty::FnPointer(signature) => Some(&**signature),
            _ => bounds(callee)
                .iter()
                .find_map(|bound| bound.callable.as_ref()),
        };
        signature.map_or_else(Ty::unknown, |signature| signature.output.clone())
    }

    pub fn run_closure(
        &mut self,
        code: &'a Code,
        scope: &Scope<'a>,
        args: &[Ty],
        text: &str,
        expected: &Ty,
    ) -> Ty {
        let walk = |walker: &mut Self| walker.inline(code, scope.clone(), args, expected);
        match self.times_active(code) {
            0 => walk(self),
            1 => self.guessing(format!("`{text}` is recursive"), |walker| {
                let (services, value) = walker.aside(walk);
                walker.graph.star(&services);
                value
            }),
            _ => Ty::unknown(),
        }
    }

    fn latents_in(&self, values: &[Ty]) -> Vec<Ty> {
        let (mut found, mut pending) = (Vec::new(), Vec::from_iter(values));
        while let Some(ty) = pending.pop() {
            match self.latent_of(ty) {
                Some(_) => found.push(ty.clone()),
                None => pending.extend(ty.parts()),
            }
        }
        found
    }

    pub fn escape(&mut self, values: &[Ty]) {
        for latent in self.latents_in(values) {
            if !self.escaped.contains(&latent) {
                self.escaped.push(latent);
            }
        }
    }

    /// Code that is not known may be any that the walk has lost sight of.
    pub fn run_escaped(&mut self) {
        let escaped = std::mem::take(&mut self.escaped);
        self.guessing("it may run code that it stored".to_owned(), |walker| {
            walker.any_of(&escaped, Self::exercise);
        });
        self.escape(&escaped);
    }

    /// Gives values to a function that is not followed, and returns its result. It may run the
    /// code in them any number of times, and so may what it returns.
    pub fn release(&mut self, values: &[Ty], function: &str) -> Ty {
        let latents = self.latents_in(values);
        if latents.is_empty() {
            return Ty::unknown();
        }
        let doubt = format!("it is not known how often `{function}` runs what it is given");
        self.guessing(doubt, |walker| walker.any_of(&latents, Self::exercise));
        self.latent(Latent::Held(function.to_owned(), latents))
    }

    /// Runs one round of the code in a value.
    fn exercise(&mut self, value: &Ty) -> Ty {
        self.step(|walker| {
            let made = match walker.latent_of(value).as_deref() {
                Some(Latent::Closure(..) | Latent::Function(..)) => {
                    vec![walker.apply(value, Vec::new(), "a closure", &Ty::unknown())]
                }
                Some(Latent::Block(..) | Latent::Call(..)) => {
                    // A future may be dropped half way.
                    let (services, output) = walker.aside(|walker| walker.wait_for(value));
                    walker.graph.star(&services);
                    vec![output]
                }
                Some(Latent::Adaptor(..)) => vec![walker.pull_once(value, Pull::ANY)],
                Some(Latent::Either(parts) | Latent::Held(_, parts)) => parts.clone(),
                None => Vec::new(),
            };
            walker.any_of(&walker.latents_in(&made), Self::exercise);
            Ty::UNIT
        })
    }
}
