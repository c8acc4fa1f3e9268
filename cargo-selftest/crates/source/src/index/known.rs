//! What is known about the standard library and about widely used crates.

use selftest_base::ty::{Ty, last_segment};

pub const STANDARD_CRATES: &[&str] = &["alloc", "core", "std"];

const PRIMITIVES: &str =
    "bool char str f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize";

/// Each module of `std`, and what the prelude or a built-in derive takes from it.
const PRELUDE: &[(&str, &str)] = &[
    ("borrow", "ToOwned"),
    ("boxed", "Box"),
    ("clone", "Clone"),
    ("cmp", "Eq Ord PartialEq PartialOrd"),
    ("convert", "AsMut AsRef From Into TryFrom TryInto"),
    ("default", "Default"),
    ("fmt", "Debug"),
    ("future", "Future IntoFuture"),
    ("hash", "Hash"),
    (
        "iter",
        "DoubleEndedIterator ExactSizeIterator Extend FromIterator IntoIterator Iterator",
    ),
    ("marker", "Copy Send Sized Sync Unpin"),
    ("ops", "AsyncFn AsyncFnMut AsyncFnOnce Drop Fn FnMut FnOnce"),
    ("option", "Option"),
    ("result", "Result"),
    ("string", "String ToString"),
    ("vec", "Vec"),
];

/// Crates whose values are plain data: formatting one neither blocks nor changes anything.
const PLAIN_DATA_CRATES: &str = "ahash anyhow arrayvec ascii base64 bigdecimal bit_set bit_vec \
    bitflags bitvec bstr byteorder bytes bytesize camino cgmath chrono chrono_tz compact_str either \
    enumset euclid eyre fixedbitset fnv foldhash generic_array glam glob half hashbrown heapless hex \
    http humantime im indexmap ipnet itoa jiff libm memchr mime nalgebra ndarray num ordered_float \
    percent_encoding petgraph regex regex_lite roaring rust_decimal rustc_hash ryu semver serde \
    serde_bytes serde_core serde_json serde_yaml slotmap smallvec smartstring smol_str \
    thiserror time tinyvec toml toml_edit typenum ulid unicase url uuid";

/// Standard types that borrow, and whose lifetime a path may leave out.
const BORROWING_TYPES: &str = "Arguments CharIndices Chars Chunks Context Cow Drain Formatter \
    IoSlice IoSliceMut Iter IterMut Keys MutexGuard Ref RefMut RwLockReadGuard RwLockWriteGuard \
    SplitWhitespace Values ValuesMut Windows";

/// Standard traits that old code uses as types, without `dyn`.
const OBJECT_TRAITS: &str = "std::any::Any std::error::Error std::fmt::Debug std::fmt::Display \
    std::fmt::Write std::hash::Hasher std::io::BufRead std::io::Read std::io::Write \
    std::iter::Iterator std::ops::Fn std::ops::FnMut std::ops::FnOnce";

pub const ITERATOR_TRAITS: &str = "DoubleEndedIterator ExactSizeIterator FusedIterator Iterator";
pub const STANDARD_ITERATORS: &str = "Bytes CharIndices Chars Drain IntoIter Iter IterMut Keys Lines \
    Range RangeFrom RangeInclusive Split SplitWhitespace Values ValuesMut";

const CELLS: &str = "Barrier Cell Condvar LazyCell LazyLock Mutex Once OnceCell OnceLock Receiver \
    RefCell RwLock Sender SyncSender UnsafeCell";

/// Whether `word` is in a list that is separated by spaces.
pub fn listed(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|entry| entry == word)
}

pub fn is_primitive(name: &str) -> bool {
    listed(PRIMITIVES, name)
}

pub fn prelude_path(name: &str) -> Option<String> {
    let (module, _) = PRELUDE.iter().find(|(_, names)| listed(names, name))?;
    Some(format!("std::{module}::{name}"))
}

pub fn plain_data_crates() -> impl Iterator<Item = &'static str> {
    PLAIN_DATA_CRATES
        .split_whitespace()
        .chain(STANDARD_CRATES.iter().copied())
}

pub fn is_plain_data_crate(name: &str) -> bool {
    name.starts_with("num_")
        || name.starts_with("unicode_")
        || plain_data_crates().any(|known| known == name)
}

/// Whether a standard type of this name can change behind `&self`.
pub fn is_cell(name: &str) -> bool {
    name.starts_with("Atomic") || listed(CELLS, name)
}

pub fn is_object_trait(path: &str) -> bool {
    listed(OBJECT_TRAITS, path)
}

/// A type of another crate, with well-known aliases expanded and an elided lifetime put back.
pub fn foreign_type(path: &str, mut args: Vec<Ty>) -> Ty {
    let error = match path {
        "std::fmt::Result" => {
            args.push(Ty::UNIT);
            "std::fmt::Error"
        }
        "std::io::Result" => "std::io::Error",
        "anyhow::Result" => "anyhow::Error",
        "eyre::Result" => "eyre::Report",
        "serde_json::Result" => "serde_json::Error",
        _ => {
            let borrows = path.starts_with("std::") && listed(BORROWING_TYPES, last_segment(path));
            if borrows && !args.contains(&Ty::Lifetime) {
                args.insert(0, Ty::Lifetime);
            }
            return Ty::named(path, args);
        }
    };
    args.resize(2, Ty::plain(error));
    Ty::named("std::result::Result", args)
}
