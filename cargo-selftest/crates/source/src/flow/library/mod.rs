//! What functions that the crate does not declare do: those of the standard library that are
//! known by name, and the rest.

pub mod collections;
pub mod consumers;
pub mod iterators;
mod wrappers;

use selftest_base::ty::shape::{OPTION, RESULT, STRING};
use selftest_base::ty::{Ty, last_segment};

use crate::flow::calls::Site;
use crate::flow::implicit::{self, derivable_trait};
use crate::flow::types::{
    argument, boolean, bounds, fits, innermost, is_under, is_unknown, is_vague, last, name, nth,
    referent, result,
};
use crate::flow::walker::Walker;
use crate::index::listed;
use collections::plain_result;
use consumers::{is_consumer, is_iterator_method};
use iterators::{Pull, items};

/// What they are given runs on another thread or in another task.
const SPAWNING: &str = "spawn spawn_blocking spawn_local spawn_scoped";
const HOLDERS: &str = "Arc Box Cell ManuallyDrop MaybeUninit Mutex Pin Rc RefCell RwLock";

pub fn foreign_function(walker: &mut Walker, path: &str, args: &[Ty], site: Site) -> Ty {
    let first = nth(args, 0);
    let mut generated = |method| {
        walker
            .latents
            .adaptor(method, items(Ty::unknown()), last(args))
    };
    match path {
        "std::process::exit"
        | "std::process::abort"
        | "std::panic::resume_unwind"
        | "std::panic::panic_any"
        | "std::hint::unreachable_unchecked" => walker.diverge(),
        "drop" | "std::mem::drop" => {
            walker.may_drop(&first);
            Ty::UNIT
        }
        "std::mem::replace" => walker
            .latents
            .merged(vec![referent(&first).clone(), nth(args, 1)]),
        "std::mem::take" => implicit::default_of(walker, referent(&first)),
        "std::mem::swap" | "std::mem::forget" => Ty::UNIT,
        "std::mem::size_of" => Ty::plain("usize"),
        "std::cmp::max" | "std::cmp::min" => {
            implicit::delegate(walker, &first, "Ord PartialOrd");
            walker.latents.merged(args.to_vec())
        }
        "std::iter::once" | "std::iter::repeat" => items(first),
        "std::iter::empty" => items(Ty::unknown()),
        "std::iter::repeat_with" | "std::iter::once_with" => generated("map"),
        "std::iter::from_fn" | "std::iter::successors" => generated("map_while"),
        "std::slice::from_raw_parts" | "std::slice::from_raw_parts_mut" => {
            Ty::Slice(Ty::unknown().into()).borrowed(path.ends_with("mut"))
        }
        _ => unknown_call(walker, last_segment(path), args, site),
    }
}

pub fn foreign_associated(walker: &mut Walker, owner: &Ty, args: &[Ty], site: Site) -> Ty {
    let (function, first) = (site.name, nth(args, 0));
    let is_declared = walker.program.index.type_def(owner).is_some();
    match function {
        "default" => implicit::default_of(walker, &walker.latents.refined(owner, site.expected)),
        "from_iter" => {
            let iterator = iterators::iterator_of(walker, &first);
            consumers::collect(walker, &iterator, owner)
        }
        "new" | "pin" if !is_declared && listed(HOLDERS, name(owner)) => {
            Ty::named(owner.path().unwrap_or_default(), [first])
        }
        "new" | "with_capacity" | "now" if is_under(owner, "std::") => {
            walker.release(args, site.text);
            walker.latents.refined(owner, site.expected)
        }
        _ if !args.is_empty() && fits(owner, &first) && !is_unknown(owner) => {
            let receiver = walker.latents.refined(&first, owner);
            foreign_method(walker, &receiver, &args[1..], site)
        }
        _ if is_unknown(owner) && !args.is_empty() => {
            foreign_method(walker, &first, &args[1..], site)
        }
        _ => unknown_call(walker, function, args, site),
    }
}

fn unknown_call(walker: &mut Walker, function: &str, args: &[Ty], site: Site) -> Ty {
    if listed(SPAWNING, function) {
        return Ty::unknown();
    }
    let mut given = args.to_vec();
    for arg in args {
        let ty = innermost(walker.program.index, arg);
        if walker.program.index.type_def(&ty).is_some() && iterators::is_iterator(walker, &ty) {
            given.push(walker.latents.adaptor("by_ref", ty, Ty::UNIT));
        } else if bounds(&ty).iter().any(|bound| bound.callable.is_some()) {
            walker.doubt(format!("it gives `{function}` a closure that is not known"));
        }
    }
    walker.latents.escape(args);
    match walker.release(&given, function) {
        ty if ty == Ty::unknown() && !is_vague(site.expected) && site.expected.is_scalar() => {
            site.expected.clone()
        }
        ty => ty,
    }
}

/// The types of the arguments of the commonest methods, for `.into()` and its kind.
pub fn standard_hints(receiver: &Ty, method: &str) -> Vec<Ty> {
    let ty = receiver.peeled();
    match method {
        "push" | "push_back" | "push_front" | "unwrap_or" => vec![argument(ty, 0)],
        "insert" if name(ty).ends_with("Map") => vec![argument(ty, 0), argument(ty, 1)],
        _ if derivable_trait(method).is_some() || is_under(ty, "std::fmt::Debug") => {
            vec![Ty::Impl(Vec::new()); 2]
        }
        _ => Vec::new(),
    }
}

pub fn foreign_method(walker: &mut Walker, receiver: &Ty, args: &[Ty], site: Site) -> Ty {
    let (ty, method) = (receiver.peeled(), site.name);
    let all = [std::slice::from_ref(receiver), args].concat();
    // `max` with an argument is `Ord`'s.
    let is_consumed =
        is_vague(ty) && is_consumer(method) && (args.is_empty() || !listed("max min", method));
    let is_chained = is_iterator_method(method)
        && matches!(ty, Ty::Impl(_) | Ty::Dyn(_))
        && method != "into_iter"
        && !is_consumer(method);
    let known = if iterators::is_iterator(walker, ty) || is_consumed || is_chained {
        let walk = |walker: &mut Walker| consumers::iterator_method(walker, ty, args, site);
        if is_unknown(ty) {
            walker
                .optionally(walk)
                .map(|value| walker.latents.common(vec![value, Ty::unknown()]))
        } else {
            walk(walker)
        }
    } else if ty.is(OPTION) || ty.is(RESULT) || ty.is("bool") {
        wrappers::wrapper_method(walker, ty, args, site)
    } else if walker.program.index.type_def(ty).is_none() {
        wrappers::cell_method(walker, ty, method)
            .or_else(|| collections::collection_method(walker, ty, method, args))
            .or_else(|| formatter_method(walker, ty, method, args))
    } else {
        None
    };
    known
        .or_else(|| trait_method(walker, receiver, args, site))
        .unwrap_or_else(|| {
            if is_under(ty, "crate::") {
                let owner = name(ty);
                walker.doubt(format!("the source of `{owner}::{method}` is not known"));
            }
            let held = unknown_call(walker, method, &all, site);
            plain_result(ty, method).unwrap_or(held)
        })
}

pub fn clone_of(walker: &mut Walker, value: &Ty) -> Ty {
    let ty = referent(value).clone();
    if !ty.is_ref() {
        implicit::call_or_delegate(walker, "Clone", "clone", std::slice::from_ref(&ty));
    }
    ty
}

/// The methods of the standard traits that any type may have.
fn trait_method(walker: &mut Walker, receiver: &Ty, args: &[Ty], site: Site) -> Option<Ty> {
    let (ty, method) = (receiver.peeled(), site.name);
    let bound = |wanted| bounds(ty).iter().find(|bound| bound.name() == wanted);
    let named = |wanted| bound(wanted).map(|bound| nth(&bound.args, 0));
    Some(match (method, args) {
        ("to_string", []) => {
            implicit::show(walker, ty, "Display");
            Ty::plain(STRING)
        }
        ("to_owned" | "into_owned", []) if innermost(walker.program.index, ty).is("str") => {
            Ty::plain(STRING)
        }
        // The crate's own `clone` and `fmt` were among the targets already.
        ("clone", []) if is_vague(ty) => ty.clone(),
        ("fmt" | "hash" | "cmp" | "eq" | "partial_cmp", [_]) if is_vague(ty) => Ty::unknown(),
        ("clone" | "to_owned", []) => clone_of(walker, receiver),
        ("into", []) => implicit::convert(
            walker,
            receiver,
            &named("Into").unwrap_or(site.expected.clone()),
            "from",
        ),
        ("try_into", []) => {
            let target = named("TryInto").unwrap_or(argument(site.expected, 0));
            implicit::convert(walker, receiver, &target, "try_from")
        }
        ("as_ref", []) => named("AsRef")?.borrowed(false),
        ("parse", []) => {
            let target = site
                .generics
                .first()
                .cloned()
                .unwrap_or(argument(site.expected, 0));
            let made = implicit::make(walker, &target, "FromStr", "from_str", &[Ty::text()]);
            let error = match made {
                Some(made) => argument(&made, 1),
                None if target.is_integer() => Ty::plain("std::num::ParseIntError"),
                None => Ty::unknown(),
            };
            result(target, error)
        }
        ("into_iter", []) if is_vague(ty) => ty.clone(),
        ("into_iter", []) => iterators::iterator_of(walker, receiver),
        ("eq" | "ne" | "lt" | "le" | "gt" | "ge", [other]) => {
            implicit::compare(walker, method, ty, other);
            boolean()
        }
        ("max" | "min" | "clamp", [_, ..]) => {
            implicit::delegate(walker, ty, "Ord PartialOrd");
            ty.clone()
        }
        ("cmp", [_]) => {
            implicit::delegate(walker, ty, "Ord");
            Ty::plain("std::cmp::Ordering")
        }
        ("then_with", [closure]) => {
            walker.optionally(|walker| walker.apply(closure, Vec::new(), "then_with()", ty));
            ty.clone()
        }
        ("fmt", [_]) => {
            implicit::delegate(walker, ty, "Debug Display");
            result(Ty::UNIT, Ty::plain("std::fmt::Error"))
        }
        ("write_all" | "write_char" | "write_fmt", [_]) => {
            implicit::write_to(walker, ty);
            Ty::unknown()
        }
        (_, [_]) => {
            implicit::delegate(walker, ty, derivable_trait(method)?);
            Ty::unknown()
        }
        _ => return None,
    })
}

/// `Formatter::debug_struct` and its kind.
fn formatter_method(walker: &mut Walker, ty: &Ty, method: &str, args: &[Ty]) -> Option<Ty> {
    ty.path().filter(|path| path.starts_with("std::fmt::"))?;
    match method {
        "field" | "entry" | "key" | "value" => {
            for arg in args {
                // Nothing more is formatted once a write has failed.
                walker.optionally(|walker| implicit::show(walker, arg, "Debug"));
            }
        }
        "entries" => {
            let iterator = iterators::iterator_of(walker, &nth(args, 0));
            consumers::drain(walker, &iterator, Pull::ANY, false, |walker, item| {
                walker.optionally(|walker| implicit::show(walker, item, "Debug"));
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
