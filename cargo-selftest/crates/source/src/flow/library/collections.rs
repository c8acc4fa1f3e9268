//! The methods of the standard collections, of text and of numbers.

use selftest_base::ty::Ty;
use selftest_base::ty::shape::{STRING, VEC};

use super::consumers;
use super::iterators::{self, Pull, item_of, items};
use crate::flow::implicit;
use crate::flow::types::{argument, boolean, is_number, name, nth, option};
use crate::flow::walker::Walker;
use crate::index::listed;

const COUNTS: &str = "capacity count_ones leading_zeros len len_utf8 trailing_zeros";
const TESTS: &str = "contains contains_key ends_with eq_ignore_ascii_case starts_with";
/// Methods of a collection that look a key up.
const KEYED: &str = "contains contains_key entry get get_key_value get_mut insert pop push range \
    remove remove_entry replace take";
/// Methods of a collection that call a closure for any number of its elements.
const VISITING: &str = "binary_search_by binary_search_by_key dedup_by dedup_by_key partition_point \
    retain retain_mut sort_by sort_by_cached_key sort_by_key sort_unstable_by sort_unstable_by_key";

/// Whether a standard type may well have a method of this name, which comes before a trait's.
pub fn is_common_method(method: &str) -> bool {
    [COUNTS, TESTS, KEYED, "clear is_empty iter"]
        .iter()
        .any(|list| listed(list, method))
}

/// The calls that finding a key takes, if this is a collection with keys.
pub fn look_up(walker: &mut Walker, collection: &Ty) {
    let traits = match name(collection) {
        "BTreeMap" | "BTreeSet" | "BinaryHeap" => "Ord PartialOrd Borrow",
        name if name.ends_with("Map") || name.ends_with("Set") => "Hash PartialEq Borrow",
        _ => return,
    };
    implicit::delegate(walker, &argument(collection, 0), traits);
}

pub fn collection_method(walker: &mut Walker, ty: &Ty, method: &str, args: &[Ty]) -> Option<Ty> {
    if name(ty) == "Entry" {
        return entry_method(walker, ty, method, args);
    }
    let item = item_of(ty, ty)?;
    let is_map = name(ty).ends_with("Map");
    let element = if is_map {
        argument(ty, 1)
    } else {
        item.clone()
    };
    let is_mutable = method.ends_with("_mut");
    let (first, whole) = (nth(args, 0), ty.clone().borrowed(is_mutable));
    let slice = Ty::Slice(element.clone().into()).borrowed(is_mutable);
    if listed(KEYED, method) {
        look_up(walker, ty);
    }
    if listed("clear dedup insert retain retain_mut truncate", method) {
        walker.may_drop(&element);
    }
    if listed(VISITING, method) {
        let (closure, text) = (args.last()?, format!("{method}()"));
        let first = if is_map {
            argument(ty, 0)
        } else {
            element.clone()
        };
        let args = vec![first.borrowed(false), element.borrowed(false)];
        walker.any_of([args], |walker, args| {
            let key = walker.apply(closure, args, &text, &Ty::unknown());
            if method.ends_with("_key") {
                implicit::delegate(walker, &key, "Ord PartialOrd PartialEq");
            }
            key
        });
        return Some(Ty::unknown());
    }
    match method {
        "sort" | "sort_unstable" | "binary_search" => {
            implicit::delegate(walker, &element, "Ord PartialOrd")
        }
        "contains" | "dedup" | "starts_with" | "ends_with" => {
            implicit::delegate(walker, &element, "PartialEq")
        }
        "to_vec" | "to_owned" | "extend_from_slice" | "clone_from_slice" | "resize" | "fill" => {
            implicit::delegate(walker, &element, "Clone");
        }
        _ => {}
    }
    Some(match method.trim_end_matches("_mut") {
        "iter" => items(item_of(&whole, ty)?),
        "drain" => items(item),
        "keys" => items(argument(ty, 0).borrowed(false)),
        "into_keys" => items(argument(ty, 0)),
        "values" => items(element.borrowed(is_mutable)),
        "into_values" => items(element),
        "chunks" | "chunks_exact" | "windows" => items(slice),
        "as_slice" | "as_mut_slice" => slice,
        "split_at" => Ty::Tuple(vec![slice; 2]),
        "split_first" | "split_last" => {
            option(Ty::Tuple(vec![element.borrowed(is_mutable), slice]))
        }
        "get" if name(&first).starts_with("Range") => option(slice),
        "get" | "first" | "last" | "front" | "back" | "peek" => {
            option(element.borrowed(is_mutable))
        }
        "get_unchecked" if is_number(&first) => element.borrowed(is_mutable),
        "remove" | "swap_remove" if ty.is(VEC) => element,
        "remove" if name(ty).ends_with("Set") => boolean(),
        "pop" | "pop_front" | "pop_back" | "remove" => option(element),
        "to_vec" => Ty::named(VEC, [element]),
        "to_owned" if ty.element().is_some() => Ty::named(VEC, [element]),
        "split_off" => ty.clone(),
        "entry" => Ty::named(
            "std::collections::hash_map::Entry",
            [argument(ty, 0), element],
        ),
        "push" | "push_back" | "push_front" => {
            walker.latents.escape(args);
            Ty::UNIT
        }
        "insert" => {
            walker.latents.escape(args);
            if is_map { option(element) } else { boolean() }
        }
        "extend" => {
            let iterator = iterators::iterator_of(walker, &first);
            let item = consumers::drain(walker, &iterator, Pull::ANY, false, |walker, _| {
                look_up(walker, ty)
            });
            walker.latents.escape(&[item]);
            Ty::UNIT
        }
        _ => return plain_result(ty, method),
    })
}

fn entry_method(walker: &mut Walker, entry: &Ty, method: &str, args: &[Ty]) -> Option<Ty> {
    let (value, text) = (argument(entry, 1), format!("{method}()"));
    let borrowed = value.clone().borrowed(true);
    match method {
        "or_insert" => {}
        "or_default" => _ = walker.optionally(|walker| implicit::default_of(walker, &value)),
        "or_insert_with" | "and_modify" => {
            let given = vec![borrowed.clone()];
            walker.optionally(|walker| walker.apply(&nth(args, 0), given, &text, &value));
        }
        _ => return None,
    }
    Some(if method == "and_modify" {
        entry.clone()
    } else {
        borrowed
    })
}

/// The result of a method of text, numbers and other plain data.
pub fn plain_result(ty: &Ty, method: &str) -> Option<Ty> {
    let is_text = ty.is("str") || ty.is(STRING);
    let (count, letter) = (Ty::plain("usize"), Ty::plain("char"));
    Some(match method {
        _ if listed(COUNTS, method) => count,
        _ if listed(TESTS, method) || method.starts_with("is_") => boolean(),
        _ if is_number(ty) && method.starts_with("checked_") => option(ty.clone()),
        _ if is_number(ty)
            && !["to_", "overflowing_", "total_"]
                .iter()
                .any(|start| method.starts_with(start)) =>
        {
            ty.clone()
        }
        "to_digit" => option(Ty::plain("u32")),
        "chars" => items(letter),
        "char_indices" => items(Ty::Tuple(vec![count, letter])),
        "as_bytes" => Ty::Slice(Ty::plain("u8").into()).borrowed(false),
        "as_str" | "trim" | "trim_start" | "trim_end" if is_text => Ty::text(),
        _ if !is_text => return None,
        "bytes" => items(Ty::plain("u8")),
        "find" | "rfind" => option(count),
        "get" | "strip_prefix" | "strip_suffix" => option(Ty::text()),
        "split_at" => Ty::Tuple(vec![Ty::text(); 2]),
        "split_once" | "rsplit_once" => option(Ty::Tuple(vec![Ty::text(); 2])),
        _ if method.starts_with("trim") => Ty::text(),
        _ if method == "lines" || method.contains("split") => items(Ty::text()),
        _ if method.ends_with("case") || listed("repeat replace replacen", method) => {
            Ty::plain(STRING)
        }
        _ => return None,
    })
}
