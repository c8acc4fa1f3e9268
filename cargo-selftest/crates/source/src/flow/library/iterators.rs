//! Iterator chains. Their closures run when an item is pulled, in the order of the chain.

use heck::ToSnakeCase;
use selftest_base::ty::Ty;

use crate::flow::graph::{Services, State};
use crate::flow::implicit;
use crate::flow::latent::Latent;
use crate::flow::library;
use crate::flow::types::{
    argument, associated, borrowed_like, innermost, is_unknown, is_vague, name,
};
use crate::flow::walker::Walker;
use crate::index::body::NUMBER;
use crate::index::{ITERATOR_TRAITS, listed};

/// The type of a standard iterator that calls nothing.
const ITEMS: &str = "{items}";
pub const ADAPTORS: &str = "by_ref chain cloned copied cycle enumerate filter filter_map flat_map \
    flatten fuse inspect into_iter map map_while peekable rev scan skip skip_while step_by take \
    take_while zip";

const FORWARDS: (&str, &str) = ("Iterator", "next");
const BACKWARDS: (&str, &str) = ("DoubleEndedIterator", "next_back");

#[derive(Clone, Copy)]
pub struct Pull {
    pub backwards: bool,
    /// The source may be asked for its size, or to skip or fold by itself.
    pub takes_shortcuts: bool,
}

impl Pull {
    pub const NEXT: Pull = Pull {
        backwards: false,
        takes_shortcuts: false,
    };
    pub const ANY: Pull = Pull {
        backwards: false,
        takes_shortcuts: true,
    };

    /// The same from the other end, if `is_turned`.
    pub fn turned(mut self, is_turned: bool) -> Pull {
        self.backwards ^= is_turned;
        self
    }
}

pub fn items(item: Ty) -> Ty {
    Ty::named(ITEMS, [item])
}

pub fn is_iterator(walker: &Walker, ty: &Ty) -> bool {
    match walker.latents.get(ty).as_deref() {
        Some(Latent::Adaptor(..)) => true,
        Some(Latent::Either(_)) => !is_unknown(ty),
        Some(_) => false,
        None => ty.is(ITEMS) || walker.program.index.is_iterator(ty),
    }
}

/// What `into_iter` makes of a value.
pub fn iterator_of(walker: &mut Walker, value: &Ty) -> Ty {
    let ty = innermost(walker.program.index, value);
    if is_iterator(walker, &ty) {
        return value.clone();
    }
    let made = implicit::call_trait(
        walker,
        "IntoIterator",
        "into_iter",
        std::slice::from_ref(value),
    );
    match made {
        _ if is_vague(&ty) => ty,
        Some(iterator) => iterator,
        None => item_of(value, &ty).map_or_else(Ty::unknown, items),
    }
}

/// Carries on with the next item, and goes to `done` if there is none.
pub fn pull(walker: &mut Walker, iterator: &Ty, how: Pull, done: State) -> Ty {
    let ty = innermost(walker.program.index, iterator);
    walker.step(|walker| match walker.latents.get(&ty).as_deref() {
        Some(Latent::Adaptor(method, source, arg)) => {
            pull_through(walker, method, source, arg, how, done)
        }
        Some(Latent::Either(options)) => {
            let items = walker.one_of(options, |walker, option| pull(walker, option, how, done));
            walker.latents.merged(items)
        }
        Some(Latent::Held(function, parts)) => {
            let head = walker.graph.advance();
            pull_from_source(walker, &Ty::unknown(), Pull::ANY, done);
            let item = walker.release(parts, function);
            walker.graph.fork(head);
            walker.graph.fork(done);
            item
        }
        _ => {
            let adaptor = ty.path().and_then(|path| path.strip_prefix("std::iter::"));
            match adaptor.map(ToSnakeCase::to_snake_case) {
                Some(method) if listed(ADAPTORS, &method) => {
                    let last = ty.type_args().last().copied().unwrap_or(&ty);
                    pull_through(walker, &method, &argument(&ty, 0), last, how, done)
                }
                _ => pull_from_source(walker, &ty, how, done),
            }
        }
    })
}

pub fn pull_once(walker: &mut Walker, iterator: &Ty, how: Pull) -> Ty {
    let done = walker.graph.fresh();
    let item = pull(walker, iterator, how, done);
    walker.graph.enter(done);
    item
}

fn pull_from_source(walker: &mut Walker, source: &Ty, how: Pull, done: State) -> Ty {
    if is_vague(source) {
        walker.run_escaped();
    }
    if matches!(source, Ty::Impl(_) | Ty::Dyn(_)) {
        walker.doubt("it runs an iterator that may hold any code");
        let mut services = match walker.unfollowed {
            None => walker.program.called_by_returned_iterators(),
            Some(_) => Services::new(),
        };
        // It may be one of the crate's behind any adaptors.
        for (trait_name, method) in [FORWARDS, BACKWARDS] {
            let args = std::slice::from_ref(source);
            services.extend(
                walker
                    .aside(|walker| implicit::call_trait(walker, trait_name, method, args))
                    .0,
            );
        }
        walker.graph.star(&services);
    }
    let (trait_name, method) = if how.backwards { BACKWARDS } else { FORWARDS };
    shortcuts(walker, source, how, done);
    let next = implicit::call_trait(walker, trait_name, method, std::slice::from_ref(source));
    shortcuts(walker, source, how, done);
    walker.graph.fork(done);
    match next {
        _ if is_vague(source) => associated(source, "Item"),
        Some(next) => argument(&next, 0),
        None => standard_item(source),
    }
}

/// The methods that a type overrides besides `next`, which the standard library may prefer.
fn shortcuts(walker: &mut Walker, source: &Ty, how: Pull, done: State) {
    let program = walker.program;
    let methods = "size_hint len nth nth_back fold rfold count last";
    let methods = methods.split(' ').filter(|_| how.takes_shortcuts);
    let mut found: Vec<usize> = methods
        .flat_map(|method| program.find(source, method, None).functions)
        .collect();
    found.retain(|&function| {
        let trait_name = program.function(function).trait_name();
        trait_name.is_some_and(|name| listed(ITERATOR_TRAITS, name))
    });
    if found.is_empty() {
        return;
    }
    let doubt = "the standard library chooses which methods of an iterator it calls";
    walker.guessing(doubt.to_owned(), |walker| {
        walker.any_of(found, |walker, function| {
            walker.run_blindly(function, std::slice::from_ref(source))
        })
    });
    walker.graph.fork(done);
}

fn pull_through(
    walker: &mut Walker,
    method: &str,
    source: &Ty,
    arg: &Ty,
    how: Pull,
    done: State,
) -> Ty {
    let head = walker.graph.advance();
    let skipping = Pull {
        takes_shortcuts: true,
        ..how
    };
    let text = format!("{method}()");
    let apply = |walker: &mut Walker, args| walker.apply(arg, args, &text, &Ty::unknown());
    if listed("take take_while fuse zip", method) {
        walker.graph.fork(done);
    }
    match method {
        "chain" => {
            let second = walker.graph.fresh();
            let (one, other) = if how.backwards {
                (arg, source)
            } else {
                (source, arg)
            };
            walker.graph.fork(second);
            let first_item = pull(walker, one, how, second);
            let end = walker.graph.advance();
            walker.graph.at = second;
            let second_item = pull(walker, other, how, done);
            walker.graph.enter(end);
            return walker.latents.merged(vec![first_item, second_item]);
        }
        "flat_map" | "flatten" => {
            let inner = walker.optionally(|walker| {
                let mut inner = pull(walker, source, how, done);
                if method == "flat_map" {
                    inner = apply(walker, vec![inner]);
                }
                iterator_of(walker, &inner)
            });
            return pull(walker, &inner, how, head);
        }
        "peekable" => {
            walker.graph.fork(done);
            return walker.optionally(|walker| pull(walker, source, how, done));
        }
        _ => {}
    }
    let passed_on = match method {
        "rev" => how.turned(true),
        "skip" | "step_by" => skipping,
        "enumerate" | "zip" | "take" if how.backwards => skipping,
        _ => how,
    };
    let item = pull(
        walker,
        source,
        passed_on,
        if method == "cycle" { head } else { done },
    );
    let borrowed = vec![item.clone().borrowed(false)];
    let item = match method {
        "map" => apply(walker, vec![item]),
        "filter_map" | "map_while" => argument(&apply(walker, vec![item]), 0),
        "scan" => argument(&apply(walker, vec![Ty::unknown(), item]), 0),
        "filter" | "inspect" | "take_while" => {
            apply(walker, borrowed);
            item
        }
        "skip_while" => {
            walker.optionally(|walker| apply(walker, borrowed));
            item
        }
        "enumerate" => Ty::Tuple(vec![Ty::plain("usize"), item]),
        "zip" => Ty::Tuple(vec![item, pull(walker, arg, how, done)]),
        "cloned" => library::clone_of(walker, &item),
        "copied" => item.peeled().clone(),
        _ => item,
    };
    if listed("filter filter_map skip skip_while step_by", method) {
        walker.graph.fork(head);
    }
    if listed("cycle map_while scan take_while", method) {
        walker.graph.fork(done);
    }
    item
}

/// What iterating over `value` gives, where `ty` is the standard collection behind it.
pub fn item_of(value: &Ty, ty: &Ty) -> Option<Ty> {
    let part = |position| borrowed_like(value, argument(ty, position));
    match ty.element() {
        Some(element) => Some(borrowed_like(value, element.clone())),
        None if name(ty).ends_with("Map") => Some(Ty::Tuple(vec![part(0), part(1)])),
        None => {
            let is_plain = listed(
                "BinaryHeap LinkedList Option Receiver Result Vec VecDeque",
                name(ty),
            );
            (is_plain || name(ty).ends_with("Set")).then(|| part(0))
        }
    }
}

fn standard_item(iterator: &Ty) -> Ty {
    let first = argument(iterator, 0);
    match (name(iterator), iterator.type_args().len()) {
        (ITEMS, _) | ("IntoIter" | "Drain", 1) => first,
        ("Iter" | "IterMut", 1) => first.borrowed(name(iterator) == "IterMut"),
        ("Range" | "RangeFrom" | "RangeInclusive" | "Bytes", _) => Ty::plain(NUMBER),
        ("Chars", _) => Ty::plain("char"),
        _ => Ty::unknown(),
    }
}
