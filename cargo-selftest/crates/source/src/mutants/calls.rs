//! Gets a call wrong: another method, a link of a chain left out, or arguments in the wrong order.

use std::ops::Range;

use itertools::Itertools;
use syn::{Expr, ExprMethodCall, Ident};

use super::scan::{Scan, range_of};
use super::{Change, quoted};
use crate::index::{Index, listed};

/// Functions of `std` that are taken for each other.
const PAIRS: [(&str, &str); 27] = [
    ("all", "any"),
    ("ceil", "floor"),
    ("checked_add", "checked_sub"),
    ("cos", "sin"),
    ("ends_with", "starts_with"),
    ("find", "rfind"),
    ("first", "last"),
    ("from_be_bytes", "from_le_bytes"),
    ("is_err", "is_ok"),
    ("is_none", "is_some"),
    ("leading_zeros", "trailing_zeros"),
    ("max", "min"),
    ("next", "next_back"),
    ("pop_back", "pop_front"),
    ("position", "rposition"),
    ("push_back", "push_front"),
    ("rotate_left", "rotate_right"),
    ("rsplit_once", "split_once"),
    ("saturating_add", "saturating_sub"),
    ("fetch_add", "fetch_sub"),
    ("strip_prefix", "strip_suffix"),
    ("to_ascii_lowercase", "to_ascii_uppercase"),
    ("to_be_bytes", "to_le_bytes"),
    ("to_degrees", "to_radians"),
    ("to_lowercase", "to_uppercase"),
    ("trim_end", "trim_start"),
    ("wrapping_add", "wrapping_sub"),
];
/// Methods whose result can stand where their receiver does.
const OPTIONAL: &str = "abs and ceil clamp floor max min or or_else pow powf powi rem_euclid reverse \
    round saturating_add saturating_mul saturating_sub sqrt swap_bytes then_with trim trim_end \
    trim_end_matches trim_matches trim_start trim_start_matches trunc wrapping_add wrapping_mul wrapping_sub";
/// These too, where another link makes something of the iterator.
const ADAPTERS: &str = "chain filter rev skip skip_while step_by take take_while";
const OTHER_ADAPTERS: &str = "cloned copied enumerate filter_map flat_map flatten map peekable zip";
/// Methods that give an owned copy with a change.
const COPYING: &str =
    "replace replacen to_ascii_lowercase to_ascii_uppercase to_lowercase to_uppercase";
/// What these are given changes no result.
const WITHOUT_EFFECT: &str = "drop expect expect_err reserve reserve_exact shrink_to shrink_to_fit \
    spin_loop with_capacity with_capacity_and_hasher yield_now";
const COMMUTATIVE: &str = "eq max min ne swap";

pub fn has_no_effect(name: &str) -> bool {
    listed(WITHOUT_EFFECT, name)
}

/// `whole`, with the function of a pair in the place of the other.
pub fn mistaken(scan: &Scan, whole: Range<usize>, name: &Ident) -> Option<Change> {
    let (old, range) = (scan.code(name), range_of(name));
    let mut both_ways = PAIRS.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
    // Few iterators can go backwards.
    let (_, new) = both_ways.find(|(known, _)| *known == old && old != "next")?;
    let code = scan.edited(whole, &[(range.clone(), new)]);
    Some(Change::of(code, (old, new), range.start))
}

/// `whole`, with two neighbouring variables swapped.
pub fn swapped<'e>(
    scan: &Scan,
    whole: Range<usize>,
    (name, args): (&str, impl IntoIterator<Item = &'e Expr>),
) -> Vec<Change> {
    let is_variable = |arg: &Expr| {
        matches!(arg, Expr::Path(_) | Expr::Field(_))
            && !scan.code(arg).contains(char::is_uppercase)
            && !listed("self f fmt formatter", scan.code(arg))
    };
    let pairs = args.into_iter().tuple_windows().filter(|(one, other)| {
        is_variable(one) && is_variable(other) && scan.code(*one) != scan.code(*other)
    });
    let swap = |(one, other): (&Expr, &Expr)| {
        let (first, second) = (scan.code(one), scan.code(other));
        let parts = [(range_of(one), second), (range_of(other), first)];
        let words = format!("{} and {} are swapped", quoted(first), quoted(second));
        Change::new(scan.edited(whole.clone(), &parts), words, parts[0].0.start)
    };
    (pairs.filter(|_| !listed(COMMUTATIVE, name)).map(swap)).collect()
}

/// The links of a chain, from the last to the first.
pub fn links(last: &ExprMethodCall) -> impl Iterator<Item = &ExprMethodCall> {
    std::iter::successors(Some(last), |link| match &*link.receiver {
        Expr::MethodCall(earlier) => Some(earlier),
        _ => None,
    })
}

/// Each change is of the whole chain, since a part of it may borrow from a temporary, or have a type
/// that depends on its links.
pub fn of_chain(scan: &Scan, index: &Index, last: &ExprMethodCall) -> Vec<Change> {
    let (whole, mut changes) = (range_of(last), Vec::new());
    let is_lazy = [ADAPTERS, OTHER_ADAPTERS].map(|list| listed(list, scan.code(&last.method)));
    let is_builder = |name: &str| {
        index.functions.iter().any(|function| {
            function.name == name
                && function.has_receiver()
                && function.params.len() > 1
                && function.params[0].ty == function.result
        })
    };
    for link in links(last) {
        let name = scan.code(&link.method);
        let range = range_of(&link.dot_token).start..range_of(link).end;
        let instead = match () {
            () if listed(COPYING, name) => Some(".to_owned()"),
            () if listed(ADAPTERS, name) => (!is_lazy.contains(&true)).then_some(""),
            // Without an argument, these two end an iterator.
            () if listed("max min", name) && link.args.is_empty() => None,
            () => (listed(OPTIONAL, name) || is_builder(name)).then_some(""),
        };
        changes.extend(instead.map(|instead| {
            let code = scan.edited(whole.clone(), &[(range.clone(), instead)]);
            Change::without(code, &scan.text[range.clone()], range.start)
        }));
        changes.extend(mistaken(scan, whole.clone(), &link.method));
        changes.extend(swapped(scan, whole.clone(), (name, &link.args)));
    }
    changes
}
