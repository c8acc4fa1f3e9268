//! What functions that the crate does not declare do: those of the standard library that are
//! known by name, and the rest.

use selftest_base::ty::shape::{OPTION, RESULT, STRING};
use selftest_base::ty::{Ty, last_segment};

use super::calls::Site;
use super::collections::plain_result;
use super::consumers::{is_consumer, is_iterator_method};
use super::iterators::items;
use super::latent::Latent;
use super::sugar::derivable_trait;
use super::types::{
    argument, boolean, bounds, fits, innermost, is_unknown, is_vague, name, nth, result,
};
use super::walker::Walker;
use crate::index::listed;

/// What they are given runs on another thread or in another task.
const SPAWNING: &str = "spawn spawn_blocking spawn_local spawn_scoped";
const HOLDERS: &str = "Arc Box Cell ManuallyDrop MaybeUninit Mutex Pin Rc RefCell RwLock";

impl Walker<'_> {
    pub fn foreign_function(&mut self, path: &str, args: &[Ty], site: Site) -> Ty {
        let first = nth(args, 0);
        let closure = args.last().cloned().unwrap_or_else(Ty::unknown);
        let generated =
            |method: &str| Latent::Adaptor(method.to_owned(), items(Ty::unknown()), closure);
        match path {
            "std::process::exit"
            | "std::process::abort"
            | "std::panic::resume_unwind"
            | "std::panic::panic_any"
            | "std::hint::unreachable_unchecked" => self.diverge(),
            "drop" | "std::mem::drop" => {
                self.may_drop(&first);
                Ty::UNIT
            }
            "std::mem::replace" => self.merged(vec![referent(&first), nth(args, 1)]),
            "std::mem::take" => self.default_of(&referent(&first)),
            "std::mem::swap" | "std::mem::forget" => Ty::UNIT,
            "std::mem::size_of" => Ty::plain("usize"),
            "std::cmp::max" | "std::cmp::min" => {
                self.delegate(&first, "Ord PartialOrd");
                self.merged(args.to_vec())
            }
            "std::iter::once" | "std::iter::repeat" => items(first),
            "std::iter::empty" => items(Ty::unknown()),
            "std::iter::repeat_with" | "std::iter::once_with" => self.latent(generated("map")),
            "std::iter::from_fn" | "std::iter::successors" => self.latent(generated("map_while")),
            "std::slice::from_raw_parts" | "std::slice::from_raw_parts_mut" => {
                Ty::Slice(Ty::unknown().into()).borrowed(path.ends_with("mut"))
            }
            _ => self.unknown_call(last_segment(path), args, site),
        }
    }

    pub fn foreign_associated(
        &mut self,
        owner: &Ty,
        function: &str,
        args: &[Ty],
        site: Site,
    ) -> Ty {
        let first = nth(args, 0);
        let is_declared = self.program.index.type_def(owner).is_some();
        match function {
            "default" => self.default_of(&self.refined(owner, site.expected)),
            "from_iter" => {
                let iterator = self.iterator_of(&first);
                self.collect(&iterator, owner)
            }
            "new" | "pin" if !is_declared && listed(HOLDERS, name(owner)) => {
                Ty::named(owner.path().unwrap_or_default(), [first])
            }
            "new" | "with_capacity" | "now"
                if owner.path().is_some_and(|path| path.starts_with("std::")) =>
            {
                self.release(args, site.text);
                self.refined(owner, site.expected)
            }
            _ if !args.is_empty() && fits(owner, &first) && !is_unknown(owner) => {
                let receiver = self.refined(&first, owner);
                self.foreign_method(&receiver, function, &args[1..], site)
            }
            _ if is_unknown(owner) && !args.is_empty() => {
                self.foreign_method(&first, function, &args[1..], site)
            }
            _ => self.unknown_call(function, args, site),
        }
    }

    fn unknown_call(&mut self, function: &str, args: &[Ty], site: Site) -> Ty {
        if listed(SPAWNING, function) {
            return Ty::unknown();
        }
        let mut given = args.to_vec();
        for arg in args {
            let ty = innermost(self.program.index, arg);
            if self.program.index.type_def(&ty).is_some() && self.is_iterator(&ty) {
                given.push(self.latent(Latent::Adaptor("by_ref".to_owned(), ty, Ty::UNIT)));
            } else if bounds(&ty).iter().any(|bound| bound.callable.is_some()) {
                self.doubts
                    .insert(format!("it gives `{function}` a closure that is not known"));
            }
        }
        self.escape(args);
        match self.release(&given, function) {
            ty if ty == Ty::unknown() && !is_vague(site.expected) && site.expected.is_scalar() => {
                site.expected.clone()
            }
            ty => ty,
        }
    }

    /// The types of the arguments of the commonest methods, for `.into()` and its kind.
    pub fn standard_hints(&self, receiver: &Ty, method: &str) -> Vec<Ty> {
        let ty = receiver.peeled();
        match method {
            "push" | "push_back" | "push_front" | "unwrap_or" => vec![argument(ty, 0)],
            "insert" if name(ty).ends_with("Map") => vec![argument(ty, 0), argument(ty, 1)],
            _ if derivable_trait(method).is_some()
                || ty
                    .path()
                    .is_some_and(|path| path.starts_with("std::fmt::Debug")) =>
            {
                vec![Ty::Impl(Vec::new()); 2]
            }
            _ => Vec::new(),
        }
    }

    pub fn foreign_method(&mut self, receiver: &Ty, method: &str, args: &[Ty], site: Site) -> Ty {
        let ty = receiver.peeled();
        let all = [std::slice::from_ref(receiver), args].concat();
        // `max` with an argument is `Ord`'s.
        let is_consumed =
            is_vague(ty) && is_consumer(method) && (args.is_empty() || !listed("max min", method));
        let is_chained = is_iterator_method(method)
            && matches!(ty, Ty::Impl(_) | Ty::Dyn(_))
            && method != "into_iter"
            && !is_consumer(method);
        let known = if self.is_iterator(ty) || is_consumed || is_chained {
            let walk = |walker: &mut Self| walker.iterator_method(ty, method, args, site);
            if is_unknown(ty) {
                self.optionally(walk)
                    .map(|value| self.common(vec![value, Ty::unknown()]))
            } else {
                walk(self)
            }
        } else if ty.is(OPTION) || ty.is(RESULT) || ty.is("bool") {
            self.wrapper_method(ty, method, args, site)
        } else if self.program.index.type_def(ty).is_none() {
            self.cell_method(ty, method)
                .or_else(|| self.collection_method(ty, method, args))
                .or_else(|| self.formatter_method(ty, method, args))
        } else {
            None
        };
        known
            .or_else(|| self.trait_method(receiver, method, args, site))
            .unwrap_or_else(|| {
                if ty.path().is_some_and(|path| path.starts_with("crate::")) {
                    let owner = name(ty);
                    self.doubts
                        .insert(format!("the source of `{owner}::{method}` is not known"));
                }
                let held = self.unknown_call(method, &all, site);
                plain_result(ty, method).unwrap_or(held)
            })
    }

    pub fn clone_of(&mut self, value: &Ty) -> Ty {
        let ty = referent(value);
        if !ty.is_ref() {
            self.call_or_delegate("Clone", "clone", std::slice::from_ref(&ty));
        }
        ty
    }

    /// The methods of the standard traits that any type may have.
    fn trait_method(&mut self, receiver: &Ty, method: &str, args: &[Ty], site: Site) -> Option<Ty> {
        let ty = receiver.peeled();
        let bound = |wanted| bounds(ty).iter().find(|bound| bound.name() == wanted);
        let named = |wanted| bound(wanted).map(|bound| nth(&bound.args, 0));
        Some(match (method, args) {
            ("to_string", []) => {
                self.show(ty, "Display");
                Ty::plain(STRING)
            }
            ("to_owned" | "into_owned", []) if innermost(self.program.index, ty).is("str") => {
                Ty::plain(STRING)
            }
            // The crate's own `clone` and `fmt` were among the targets already.
            ("clone", []) if is_vague(ty) => ty.clone(),
            ("fmt" | "hash" | "cmp" | "eq" | "partial_cmp", [_]) if is_vague(ty) => Ty::unknown(),
            ("clone" | "to_owned", []) => self.clone_of(receiver),
            ("into", []) => self.convert(
                receiver,
                &named("Into").unwrap_or(site.expected.clone()),
                "from",
            ),
            ("try_into", []) => {
                let target = named("TryInto").unwrap_or(argument(site.expected, 0));
                self.convert(receiver, &target, "try_from")
            }
            ("as_ref", []) => named("AsRef")?.borrowed(false),
            ("parse", []) => {
                let target = site
                    .generics
                    .first()
                    .cloned()
                    .unwrap_or(argument(site.expected, 0));
                let made = self.make(&target, "FromStr", "from_str", &[Ty::text()]);
                let error = match made {
                    Some(made) => argument(&made, 1),
                    None if target.is_integer() => Ty::plain("std::num::ParseIntError"),
                    None => Ty::unknown(),
                };
                result(target, error)
            }
            ("into_iter", []) if is_vague(ty) => ty.clone(),
            ("into_iter", []) => self.iterator_of(receiver),
            ("eq" | "ne" | "lt" | "le" | "gt" | "ge", [other]) => {
                self.compare(method, ty, other);
                boolean()
            }
            ("max" | "min" | "clamp", [_, ..]) => {
                self.delegate(ty, "Ord PartialOrd");
                ty.clone()
            }
            ("cmp", [_]) => {
                self.delegate(ty, "Ord");
                Ty::plain("std::cmp::Ordering")
            }
            ("then_with", [closure]) => {
                self.optionally(|walker| walker.apply(closure, Vec::new(), "then_with()", ty));
                ty.clone()
            }
            ("fmt", [_]) => {
                self.delegate(ty, "Debug Display");
                result(Ty::UNIT, Ty::plain("std::fmt::Error"))
            }
            ("write_all" | "write_char" | "write_fmt", [_]) => {
                self.write_to(ty);
                Ty::unknown()
            }
            (_, [_]) => {
                self.delegate(ty, derivable_trait(method)?);
                Ty::unknown()
            }
            _ => return None,
        })
    }

    /// `Formatter::debug_struct` and its kind.
    fn formatter_method(&mut self, ty: &Ty, method: &str, args: &[Ty]) -> Option<Ty> {
        ty.path().filter(|path| path.starts_with("std::fmt::"))?;
        match method {
            "field" | "entry" | "key" | "value" => {
                for arg in args {
                    // Nothing more is formatted once a write has failed.
                    self.optionally(|walker| walker.show(arg, "Debug"));
                }
            }
            "entries" => {
                let iterator = self.iterator_of(&nth(args, 0));
                self.drain(&iterator, false, |walker, item| {
                    walker.optionally(|walker| walker.show(item, "Debug"));
                });
            }
            "finish" | "write_str" | "write_char" | "pad" => {
                return Some(result(Ty::UNIT, Ty::plain("std::fmt::Error")));
            }
            _ if method.starts_with("debug_") => {}
            _ => return None,
        }
        Some(Ty::plain("std::fmt::DebugStruct"))
    }
}

/// What a reference refers to.
fn referent(ty: &Ty) -> Ty {
    match ty {
        Ty::Ref { target, .. } => (**target).clone(),
        _ => ty.clone(),
    }
}
