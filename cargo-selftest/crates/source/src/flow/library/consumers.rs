//! The methods of iterators: those that extend a chain, and those that pull from it.

use heck::ToUpperCamelCase;
use selftest_base::ty::Ty;
use selftest_base::ty::shape::{OPTION, RESULT};

use super::collections;
use super::iterators::{self, ADAPTORS, Pull};
use crate::flow::calls::Site;
use crate::flow::implicit;
use crate::flow::latent::Latent;
use crate::flow::types::{argument, boolean, is_vague, last, nth, option};
use crate::flow::walker::Walker;
use crate::index::listed;

/// The methods that pull from an iterator until it ends.
const EXHAUSTING: &str = "collect count fold for_each last max max_by max_by_key min min_by \
    min_by_key partition product reduce rfold sum unzip";
const SHORT_CIRCUITING: &str = "all any find find_map nth nth_back position rfind rposition \
    try_fold try_for_each";
const STEPPING: &str = "next next_back next_if next_if_eq peek peek_mut";

pub fn is_consumer(method: &str) -> bool {
    listed(EXHAUSTING, method) || listed(SHORT_CIRCUITING, method) || listed(STEPPING, method)
}

pub fn is_iterator_method(method: &str) -> bool {
    listed(ADAPTORS, method) || is_consumer(method)
}

/// `None` if iterators have no such method.
pub fn iterator_method(walker: &mut Walker, iterator: &Ty, args: &[Ty], site: Site) -> Option<Ty> {
    let (method, last) = (site.name, last(args));
    Some(match method {
        "by_ref" | "into_iter" | "clone" => iterator.clone(),
        "chain" | "zip" => {
            let other = iterators::iterator_of(walker, &last);
            if method == "zip" {
                measure(walker, iterator);
            }
            walker.latents.adaptor(method, iterator.clone(), other)
        }
        "len" | "size_hint" => {
            measure(walker, iterator);
            if method == "len" {
                Ty::plain("usize")
            } else {
                Ty::unknown()
            }
        }
        "next" | "next_back" | "peek" | "peek_mut" => {
            let how = Pull::NEXT.turned(method == "next_back");
            let item = iterators::pull_once(walker, iterator, how);
            option(if method.starts_with("peek") {
                item.borrowed(false)
            } else {
                item
            })
        }
        _ if listed(ADAPTORS, method) => walker.latents.adaptor(method, iterator.clone(), last),
        "collect" => {
            let target = site.generics.first().unwrap_or(site.expected);
            let target = walker.latents.refined(target, site.expected);
            collect(walker, iterator, &target)
        }
        _ if is_consumer(method) => consume(walker, iterator, method, args, site),
        "eq" | "ne" | "cmp" | "partial_cmp" | "lt" | "le" | "gt" | "ge" => {
            let other = iterators::iterator_of(walker, &last);
            let pairs = walker
                .latents
                .adaptor("zip", iterator.clone(), other.clone());
            drain(walker, &pairs, Pull::ANY, true, |walker, pair| {
                implicit::delegate(walker, pair, "PartialEq PartialOrd Ord")
            });
            walker.optionally(|walker| iterators::pull_once(walker, &other, Pull::NEXT));
            Ty::unknown()
        }
        _ => return None,
    })
}

/// Asks the sources of a chain for their size.
fn measure(walker: &mut Walker, iterator: &Ty) {
    let (services, _) = walker.aside(|walker| iterators::pull_once(walker, iterator, Pull::ANY));
    let measures =
        |&service: &usize| listed("len size_hint", &walker.program.function(service).name);
    walker
        .graph
        .star(&services.into_iter().filter(measures).collect());
}

/// Pulls item after item, and returns their type.
pub fn drain(
    walker: &mut Walker,
    iterator: &Ty,
    how: Pull,
    may_stop: bool,
    each: impl FnOnce(&mut Walker, &Ty),
) -> Ty {
    let (head, done) = (walker.graph.advance(), walker.graph.fresh());
    let item = iterators::pull(walker, iterator, how, done);
    each(walker, &item);
    if may_stop {
        walker.graph.fork(done);
    }
    walker.graph.fork(head);
    walker.graph.at = done;
    item
}

pub fn collect(walker: &mut Walker, iterator: &Ty, target: &Ty) -> Ty {
    let is_fallible = target.is(RESULT) || target.is(OPTION);
    let collection = if is_fallible {
        argument(target, 0)
    } else {
        target.clone()
    };
    let program = walker.program;
    let mut make = |from| implicit::make(walker, &collection, "FromIterator", "from_iter", &[from]);
    if program.implements(&collection, "FromIterator", "from_iter") {
        make(iterator.clone());
        return target.clone();
    }
    if is_vague(&collection) {
        make(Ty::unknown());
    }
    let (may_stop, skipped) = (is_fallible || is_vague(target), walker.graph.at);
    let item = drain(walker, iterator, Pull::ANY, may_stop, |walker, _| {
        collections::look_up(walker, &collection)
    });
    if is_vague(&collection) && walker.program.named("from_iter").next().is_some() {
        let end = walker.graph.advance();
        walker.graph.at = skipped;
        walker.graph.enter(end);
    }
    let filled = match (target.path(), item) {
        (Some(path), Ty::Tuple(pair)) if path.ends_with("Map") => Ty::named(path, pair),
        (Some(path), item) if !is_fallible && !target.type_args().is_empty() => {
            Ty::named(path, [item])
        }
        (_, item) if walker.latents.is_any_in(&item) => walker
            .latents
            .add(Latent::Held("collect".to_owned(), vec![item])),
        _ => Ty::unknown(),
    };
    walker.latents.refined(target, &filled)
}

fn consume(walker: &mut Walker, iterator: &Ty, method: &str, args: &[Ty], site: Site) -> Ty {
    let how = Pull::ANY.turned(listed("nth_back rfind rfold rposition", method));
    let total = site.generics.first().unwrap_or(site.expected);
    let (trait_name, source) = (method.to_upper_camel_case(), std::slice::from_ref(iterator));
    if listed("sum product", method)
        && implicit::make(walker, total, &trait_name, method, source).is_some()
        && !is_vague(total)
    {
        return total.clone();
    }
    let (closure, text) = (last(args), format!("{method}()"));
    let mut made = Ty::unknown();
    let may_stop = !listed(EXHAUSTING, method);
    let item = drain(walker, iterator, how, may_stop, |walker, item| {
        let apply = |walker: &mut Walker, args| walker.apply(&closure, args, &text, &Ty::unknown());
        let (item, borrowed) = (item.clone(), item.clone().borrowed(false));
        match method {
            "fold" | "rfold" | "try_fold" => made = apply(walker, vec![nth(args, 0), item]),
            // The first item has nothing to be compared with.
            "reduce" => _ = walker.optionally(|walker| apply(walker, vec![item; 2])),
            "max_by" | "min_by" => _ = walker.optionally(|walker| apply(walker, vec![borrowed; 2])),
            "max" | "min" => implicit::delegate(walker, &item, "Ord PartialOrd"),
            "max_by_key" | "min_by_key" => {
                let key = apply(walker, vec![borrowed]);
                implicit::delegate(walker, &key, "Ord PartialOrd");
            }
            "find" | "rfind" | "partition" | "next_if" => _ = apply(walker, vec![borrowed]),
            "all" | "any" | "find_map" | "for_each" | "position" | "rposition" | "try_for_each" => {
                made = apply(walker, vec![item]);
            }
            _ => {}
        }
    });
    match method {
        "all" | "any" => boolean(),
        "count" => Ty::plain("usize"),
        "position" | "rposition" => option(Ty::plain("usize")),
        "fold" | "rfold" => walker.latents.merged(vec![nth(args, 0), made]),
        "find_map" | "for_each" | "try_fold" | "try_for_each" => made,
        "sum" | "product" if is_vague(total) && item.peeled().is_scalar() => item.peeled().clone(),
        "sum" | "product" => total.clone(),
        "partition" | "unzip" => site.expected.clone(),
        _ => option(item),
    }
}
