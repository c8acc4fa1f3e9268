//! Recognises standard types inside generic code, where no bound tells what a value is.
//!
//! A type is recognised by its name, since unlike an id a name can be taken apart: references,
//! slices and arrays have defined layouts, so they compose to any depth and any length without code
//! for each. Only the standard library's types have these names.

use std::any::type_name;
use std::borrow::Cow;
use std::ffi::{CStr, CString, OsStr, OsString};
use std::io::Cursor;
use std::mem::offset_of;
use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, SystemTime};
use std::{slice, vec};

use super::{Observe, Observer, iterators};
use crate::value::Value;

/// How to read a value of a recognised type.
#[derive(Clone)]
pub(super) enum Known {
    Exact(Exact),
    /// `str`, `Path` or `OsStr`.
    Text,
    Slice(Box<Known>),
    Array(Box<Known>, usize),
    /// A reference, or else a `Box`.
    Pointer {
        target: Box<Known>,
        is_reference: bool,
    },
    Pair([Exact; 2], PairLayout),
}

#[derive(Clone, Copy)]
pub(super) struct Exact {
    name: &'static str,
    size: usize,
    view: unsafe fn(&mut Observer, *const u8) -> Value,
}

#[derive(Clone, Copy)]
pub(super) struct PairLayout {
    size: usize,
    offsets: [usize; 2],
}

fn exact<T: Observe>() -> Exact {
    unsafe fn view<T: Observe>(observer: &mut Observer, address: *const u8) -> Value {
        // SAFETY: the caller passes the address of a live `T`.
        unsafe { &*(address as *const T) }.selftest_view(observer)
    }
    Exact {
        name: type_name::<T>(),
        size: size_of::<T>(),
        view: view::<T>,
    }
}

macro_rules! exact {
    ($($ty:ty),* $(,)?) => { [$(exact::<$ty>()),*] };
}

/// Defines the tables for the types that are also recognised inside containers and pairs.
macro_rules! elements {
    ($($ty:ty),*) => {
        static ELEMENTS: LazyLock<Vec<Exact>> = LazyLock::new(|| exact![$($ty),*].to_vec());
        static CONTAINERS: LazyLock<Vec<Exact>> = LazyLock::new(|| {
            [$(exact![Option<$ty>, Vec<$ty>, slice::Iter<'_, $ty>, vec::IntoIter<$ty>]),*].concat()
        });
        elements!(@pairs [$($ty),*] $($ty),*);
    };
    (@pairs $all:tt $($first:ty),*) => {
        /// Indexed by the positions of the two types in [`ELEMENTS`].
        static PAIRS: &[&[PairLayout]] = &[$(elements!(@row $first, $all)),*];
    };
    (@row $first:ty, [$($second:ty),*]) => {
        &[$(PairLayout {
            size: size_of::<($first, $second)>(),
            offsets: [offset_of!(($first, $second), 0), offset_of!(($first, $second), 1)],
        }),*]
    };
}

elements!(
    bool,
    char,
    i8,
    i16,
    i32,
    i64,
    i128,
    isize,
    u8,
    u16,
    u32,
    u64,
    u128,
    usize,
    f32,
    f64,
    String,
    &'static str
);

static OTHERS: LazyLock<Vec<Exact>> = LazyLock::new(|| {
    macro_rules! ranges {
        ($($ty:ty),*) => { [$(exact![Range<$ty>, RangeInclusive<$ty>]),*].concat() };
    }
    let mut table = ranges!(
        char, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64
    );
    table.extend(exact![
        RangeFrom<usize>,
        RangeTo<usize>,
        RangeToInclusive<usize>,
        RangeFrom<i32>,
        RangeTo<i32>,
        RangeToInclusive<i32>,
        RangeFull,
        (),
        Duration,
        SystemTime,
        Box<str>,
        Rc<str>,
        Arc<str>,
        Cow<'_, str>,
        Cow<'_, [u8]>,
        Cow<'_, Path>,
        PathBuf,
        &Path,
        OsString,
        &OsStr,
        CString,
        &CStr,
        std::str::Chars<'_>,
        std::str::Bytes<'_>,
        Cursor<Vec<u8>>,
        Cursor<&[u8]>,
        Cursor<&str>,
        Cursor<String>,
        Vec<Vec<u8>>,
        Vec<Vec<i32>>,
    ]);
    table
});

impl Known {
    pub fn parse(name: &str) -> Option<Known> {
        let mut tables = ELEMENTS.iter().chain(&*CONTAINERS).chain(&*OTHERS);
        if let Some(exact) = tables.find(|exact| exact.name == name) {
            return Some(Known::Exact(*exact));
        }
        if [
            type_name::<str>(),
            type_name::<Path>(),
            type_name::<OsStr>(),
        ]
        .contains(&name)
        {
            return Some(Known::Text);
        }
        let between = |open: &str, close: char| name.strip_prefix(open)?.strip_suffix(close);
        let referent = name.strip_prefix("&mut ").or(name.strip_prefix('&'));
        if let Some(target) = referent.or(between("alloc::boxed::Box<", '>')) {
            return Some(Known::Pointer {
                target: Box::new(Known::parse(target)?),
                is_reference: referent.is_some(),
            });
        }
        if let Some(inside) = between("[", ']') {
            let counted = inside
                .rsplit_once("; ")
                .and_then(|(item, count)| Some((item, count.parse().ok()?)));
            let item = Known::parse(counted.map_or(inside, |(item, _)| item))?;
            // The items of a slice are counted by its size.
            let item = (item.size()? > 0).then(|| Box::new(item))?;
            return Some(match counted {
                Some((_, count)) => Known::Array(item, count),
                None => Known::Slice(item),
            });
        }
        if let Some(inside) = between("(", ')') {
            let position = |name| ELEMENTS.iter().position(|exact| exact.name == name);
            let (first, second) = inside.split_once(", ")?;
            let (first, second) = (position(first)?, position(second)?);
            return Some(Known::Pair(
                [ELEMENTS[first], ELEMENTS[second]],
                PAIRS[first][second],
            ));
        }
        Known::parse(iterators::copied_slice_iter(name)?)
    }

    fn size(&self) -> Option<usize> {
        match self {
            Known::Exact(exact) => Some(exact.size),
            Known::Text | Known::Slice(_) => None,
            Known::Array(item, count) => Some(item.size()? * count),
            Known::Pointer { target, .. } if target.size().is_some() => Some(size_of::<&u8>()),
            Known::Pointer { .. } => Some(size_of::<&[u8]>()),
            Known::Pair(_, layout) => Some(layout.size),
        }
    }

    /// # Safety
    ///
    /// `address` and `size` must be those of a live value of the type that `self` was parsed from.
    pub unsafe fn show(&self, observer: &mut Observer, address: *const u8, size: usize) -> Value {
        if self.size().is_some_and(|expected| expected != size) {
            return Value::Opaque;
        }
        // SAFETY: each arm reads the value as the type that it has, and its parts as theirs.
        observer.node(&mut |observer| unsafe {
            match self {
                Known::Exact(exact) => (exact.view)(observer, address),
                Known::Text => observer.text_or_bytes(slice::from_raw_parts(address, size)),
                Known::Slice(item) | Known::Array(item, _) => match &**item {
                    Known::Exact(Exact { name: "u8", .. }) => {
                        observer.bytes(slice::from_raw_parts(address, size))
                    }
                    _ => {
                        let stride = item.stride();
                        let mut offsets = (0..size).step_by(stride);
                        Value::Seq(observer.items(&mut |observer| {
                            Some(item.show(observer, address.add(offsets.next()?), stride))
                        }))
                    }
                },
                Known::Pointer {
                    target,
                    is_reference,
                } => {
                    let (address, size) = target.behind(address);
                    let value = target.show(observer, address, size);
                    if *is_reference {
                        observer.reference(address, value)
                    } else {
                        value
                    }
                }
                Known::Pair(parts, layout) => {
                    let parts = parts.iter().zip(layout.offsets);
                    Value::Tuple(
                        parts
                            .map(|(part, at)| (part.view)(observer, address.add(at)))
                            .collect(),
                    )
                }
            }
        })
    }

    fn stride(&self) -> usize {
        self.size().unwrap_or(1)
    }

    /// The address and size of the value of this type that the pointer at `pointer` points to.
    unsafe fn behind(&self, pointer: *const u8) -> (*const u8, usize) {
        if let Some(size) = self.size() {
            // SAFETY: a pointer to a sized type is thin.
            return (unsafe { *pointer.cast::<*const u8>() }, size);
        }
        // SAFETY: pointers to slices and to text all carry a length.
        let wide = unsafe { *pointer.cast::<*const [u8]>() };
        let stride = if let Known::Slice(item) = self {
            item.stride()
        } else {
            1
        };
        (wide.cast(), wide.len() * stride)
    }
}
