//! The methods of `Option`, `Result` and `bool`, which run a closure at most once, and of cells.

use selftest_base::ty::Ty;
use selftest_base::ty::shape::RESULT;

use super::iterators::items;
use crate::flow::calls::Site;
use crate::flow::data::Access;
use crate::flow::implicit;
use crate::flow::library;
use crate::flow::types::{argument, boolean, innermost, is_under, name, nth, option, result};
use crate::flow::walker::Walker;

/// `None` if the method is not known.
pub fn wrapper_method(walker: &mut Walker, ty: &Ty, args: &[Ty], site: Site) -> Option<Ty> {
    let method = site.name;
    let (value, error) = (argument(ty, 0), argument(ty, 1));
    let is_result = ty.is(RESULT);
    Some(match method {
        "then_some" => option(nth(args, 0)),
        "unwrap" | "expect" | "unwrap_unchecked" => value,
        "unwrap_or" => walker.latents.merged(vec![value, nth(args, 0)]),
        "unwrap_or_default" => walker.optionally(|walker| implicit::default_of(walker, &value)),
        "unwrap_err" | "expect_err" => error,
        "insert" | "get_or_insert" => value.borrowed(true),
        "ok" => option(value),
        "err" => option(error),
        "ok_or" => result(value, nth(args, 0)),
        "context" => result(value, Ty::plain("anyhow::Error")),
        "as_ref" | "as_mut" => holding(ty, value.borrowed(method == "as_mut")),
        "as_deref" | "as_deref_mut" => {
            let is_mutable = method == "as_deref_mut";
            let target = walker.optionally(|walker| walker.deref(&value, Access::of(is_mutable)));
            holding(ty, target.unwrap_or_else(Ty::unknown).borrowed(is_mutable))
        }
        "cloned" => holding(
            ty,
            walker.optionally(|walker| library::clone_of(walker, &value)),
        ),
        "copied" => holding(ty, value.peeled().clone()),
        "take" | "replace" => ty.clone(),
        "or" | "xor" => walker.latents.merged(vec![ty.clone(), nth(args, 0)]),
        "and" => nth(args, 0),
        "flatten" => value,
        "zip" => option(Ty::Tuple(vec![value, argument(&nth(args, 0), 0)])),
        "transpose" if is_result => option(result(argument(&value, 0), error)),
        "transpose" => result(option(argument(&value, 0)), argument(&value, 1)),
        "iter" | "iter_mut" => items(value.borrowed(method == "iter_mut")),
        _ => return method_with_closure(walker, ty, args, site),
    })
}

/// The methods that may or may not call a closure that they are given.
fn method_with_closure(walker: &mut Walker, ty: &Ty, args: &[Ty], site: Site) -> Option<Ty> {
    let method = site.name;
    let (value, error) = (argument(ty, 0), argument(ty, 1));
    let is_result = ty.is(RESULT);
    let failure = Vec::from_iter(is_result.then(|| error.clone()));
    let (text, unknown) = (format!("{method}()"), Ty::unknown());
    let closure = args.last().unwrap_or(&unknown);
    let maybe = |walker: &mut Walker, args, expected: &Ty| {
        walker.optionally(|walker| walker.apply(closure, args, &text, expected))
    };
    let inner = |position| argument(site.expected, position);
    Some(match method {
        "then" => option(maybe(walker, Vec::new(), &inner(0))),
        "map" => holding(ty, maybe(walker, vec![value], &inner(0))),
        "map_err" => result(value, maybe(walker, failure, &inner(1))),
        "and_then" => {
            let next = maybe(walker, vec![value], site.expected);
            walker.latents.refined(&holding(ty, Ty::unknown()), &next)
        }
        "or_else" => {
            let other = maybe(walker, failure, site.expected);
            let same = match is_result {
                true => result(value, Ty::unknown()),
                false => option(value),
            };
            walker.latents.merged(vec![same, other])
        }
        "map_or" => {
            let mapped = maybe(walker, vec![value], site.expected);
            walker.latents.merged(vec![nth(args, 0), mapped])
        }
        "map_or_else" => {
            let options = [(nth(args, 0), failure), (nth(args, 1), vec![value])];
            let values = walker.one_of(options, |walker, (closure, args)| {
                walker.apply(&closure, args, &text, site.expected)
            });
            walker.latents.merged(values)
        }
        "unwrap_or_else" | "get_or_insert_with" => {
            let other = maybe(walker, failure, &value);
            let value = walker.latents.merged(vec![value, other]);
            if method == "unwrap_or_else" {
                value
            } else {
                value.borrowed(true)
            }
        }
        "ok_or_else" => result(value, maybe(walker, Vec::new(), &inner(1))),
        "with_context" => {
            maybe(walker, Vec::new(), &unknown);
            result(value, unknown.clone())
        }
        "filter" | "inspect" | "take_if" => {
            maybe(walker, vec![value.borrowed(false)], &unknown);
            ty.clone()
        }
        "inspect_err" => {
            maybe(walker, vec![error.clone().borrowed(false)], &unknown);
            ty.clone()
        }
        "is_some_and" | "is_none_or" | "is_ok_and" => {
            maybe(walker, vec![value], &unknown);
            boolean()
        }
        "is_err_and" => {
            maybe(walker, failure, &unknown);
            boolean()
        }
        _ => return None,
    })
}

/// The methods of cells, locks and pointers that lead to what they hold.
pub fn cell_method(walker: &mut Walker, ty: &Ty, method: &str) -> Option<Ty> {
    let inner = argument(ty, 0);
    let is_standard = is_under(ty, "std::");
    let guard = Ty::named("std::sync::MutexGuard", [inner.clone()]);
    Some(match (name(ty), method) {
        ("Mutex" | "RwLock", "lock" | "read" | "write" | "try_lock" | "get_mut") if is_standard => {
            result(guard, Ty::plain("std::sync::PoisonError"))
        }
        ("Mutex" | "RwLock", "lock" | "read" | "write" | "get_mut")
        | ("RefCell", "borrow" | "borrow_mut" | "get_mut") => guard,
        ("Cell" | "RefCell", "get" | "take" | "replace" | "into_inner")
        | ("MaybeUninit", "assume_init" | "assume_init_read") => inner,
        ("OnceCell" | "OnceLock", "get") => option(inner.borrowed(false)),
        ("Weak", "upgrade") => option(Ty::named("std::rc::Rc", [inner])),
        ("Arc" | "Box" | "Cow" | "NonNull" | "Pin" | "Rc", _)
            if method.ends_with("_ref") || method.ends_with("_mut") =>
        {
            innermost(walker.program.index, &inner).borrowed(method.ends_with("_mut"))
        }
        _ => return None,
    })
}

/// The `Option` or `Result` type `wrapper`, with another type of value in it.
fn holding(wrapper: &Ty, value: Ty) -> Ty {
    if wrapper.is(RESULT) {
        result(value, argument(wrapper, 1))
    } else {
        option(value)
    }
}
