//! Values that hold code which runs later: closures, futures and iterator chains.
//!
//! Each has a type of its own, as in Rust, so it travels through generics, tuples and `Option`s.

use std::rc::Rc;

use selftest_base::ty::{Bindings, Ty};

use super::types::{is_unknown, never, zipped};
use super::walker::Scope;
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

/// Those that one walk has met. Only it can tell what two types have in common, since they may be among them.
#[derive(Default)]
pub struct Latents<'a> {
    all: Vec<Rc<Latent<'a>>>,
    /// The values that were stored where the walk cannot follow them.
    pub escaped: Vec<Ty>,
}

impl<'a> Latents<'a> {
    pub fn add(&mut self, latent: Latent<'a>) -> Ty {
        let label = format!("#{}", self.all.len());
        let is_opaque = match &latent {
            Latent::Held(..) => true,
            Latent::Either(options) => options.iter().any(is_unknown),
            _ => false,
        };
        self.all.push(Rc::new(latent));
        if is_opaque {
            Ty::Other(label)
        } else {
            Ty::Const(label)
        }
    }

    /// The iterator that `source.method(…, argument)` gives.
    pub fn adaptor(&mut self, method: &str, source: Ty, argument: Ty) -> Ty {
        self.add(Latent::Adaptor(method.to_owned(), source, argument))
    }

    pub fn get(&self, ty: &Ty) -> Option<Rc<Latent<'a>>> {
        let (Ty::Const(label) | Ty::Other(label)) = ty else {
            return None;
        };
        let position: usize = label.strip_prefix('#')?.parse().ok()?;
        self.all.get(position).cloned()
    }

    pub fn is_any_in(&self, ty: &Ty) -> bool {
        ty.any(&|part| self.get(part).is_some())
    }

    /// The declared type, with what the value tells about the parts that it leaves open.
    pub fn refined(&self, declared: &Ty, actual: &Ty) -> Ty {
        let is_open = match declared {
            _ if self.get(declared).is_some() || *actual == never() => false,
            Ty::Impl(_) => !is_unknown(actual) || self.is_any_in(actual),
            Ty::Dyn(_) | Ty::FnPointer(_) => self.is_any_in(actual),
            Ty::Path { path, .. } if path.starts_with("std::iter::") => self.is_any_in(actual),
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
            _ if self.get(one).is_some() || self.get(other).is_some() => {
                self.add(Latent::Either(vec![one.clone(), other.clone()]))
            }
            _ if says_less(one) && !is_unknown(other) => other.clone(),
            _ if says_less(other) => one.clone(),
            (Ty::Dyn(_), _) if must_agree => one.clone(),
            _ => zipped(one, other, |one, other| self.pair(one, other, must_agree))
                .unwrap_or_else(Ty::unknown),
        }
    }

    pub fn all_in(&self, values: &[Ty]) -> Vec<Ty> {
        let (mut found, mut pending) = (Vec::new(), Vec::from_iter(values));
        while let Some(ty) = pending.pop() {
            match self.get(ty) {
                Some(_) => found.push(ty.clone()),
                None => pending.extend(ty.parts()),
            }
        }
        found
    }

    pub fn escape(&mut self, values: &[Ty]) {
        for latent in self.all_in(values) {
            if !self.escaped.contains(&latent) {
                self.escaped.push(latent);
            }
        }
    }
}
