//! The trait methods that run without being named: for operators, loops, conversions and drops.

use crate::index::{Function, listed};

/// These may run wherever there is a value of their type.
pub const ALWAYS: [&str; 3] = ["drop", "deref", "deref_mut"];

/// What is written, and the methods that it calls.
const CALLED: [(&str, &str); 17] = [
    ("eq ne contains dedup assert_eq", "eq ne"),
    ("lt le gt ge", "partial_cmp lt le gt ge"),
    (
        "sort sort_unstable max min binary_search",
        "cmp partial_cmp",
    ),
    ("index", "index index_mut"),
    (
        "for extend collect sum count last map filter fold for_each zip chain take",
        "into_iter next",
    ),
    ("collect", "from_iter"),
    ("await", "into_future poll"),
    ("into", "from"),
    ("try_into", "try_from from"),
    ("parse", "from_str"),
    ("to_string", "fmt"),
    ("clone cloned to_owned to_vec", "clone"),
    ("unwrap_or_default or_default take default", "default"),
    ("write! write_all write_fmt copy", "write write_str"),
    ("read_to_end read_to_string read_exact copy", "read"),
    ("sum", "sum"),
    ("product", "product"),
];

const OPERATORS: &str = "add sub mul div rem neg not bitand bitor bitxor shl shr add_assign sub_assign \
    mul_assign div_assign rem_assign bitand_assign bitor_assign bitxor_assign shl_assign shr_assign";

pub fn called_by(written: &str) -> impl Iterator<Item = &'static str> {
    let rows = CALLED
        .iter()
        .filter(move |(names, _)| listed(names, written));
    let operator = OPERATORS
        .split_whitespace()
        .filter(move |name| *name == written);
    rows.flat_map(|(_, called)| called.split_whitespace())
        .chain(operator)
}

/// Whether a call with so many arguments can be one of this function. The standard library calls the
/// methods of its own traits with whatever they take.
pub fn fits(function: &Function, arguments: usize) -> bool {
    match &function.trait_ref {
        Some(bound) if bound.path.starts_with("std::") => true,
        _ => function.has_receiver() && function.params.len() == arguments,
    }
}
