//! Shows what an iterable would yield, without consuming it.
//!
//! A bitwise copy is iterated, and neither the copy nor its items are ever dropped. That leaves the
//! original untouched only if iterating frees nothing, drops nothing and runs none of the user's
//! code, so it is done only for the standard types listed here.

use std::mem::ManuallyDrop;
use std::slice;

use super::{Observer, Show, Subject};
use crate::value::Value;

/// The copy is made on the stack.
const MAX_COPY_BYTES: usize = 16 << 10;

/// Sources that own their items in one block, or only borrow them.
const SOURCES: [&str; 16] = [
    "alloc::vec::Vec<",
    "alloc::vec::into_iter::IntoIter<",
    "alloc::collections::vec_deque::VecDeque<",
    "alloc::collections::vec_deque::iter::Iter<",
    "alloc::collections::btree::map::Iter<",
    "alloc::collections::btree::set::Iter<",
    "alloc::boxed::Box<[",
    "core::array::iter::IntoIter<",
    "core::slice::iter::Iter<",
    "core::str::iter::CharIndices",
    "core::str::iter::Chars",
    "core::str::iter::Bytes",
    "core::ops::range::Range<",
    "core::ops::range::RangeInclusive<",
    "core::iter::sources::once::Once<",
    "core::iter::sources::empty::Empty<",
];

/// Collections that are safe to iterate through a shared reference only.
const BORROWED: [&str; 4] = [
    "alloc::collections::btree::map::BTreeMap<",
    "alloc::collections::btree::set::BTreeSet<",
    "std::collections::hash::map::HashMap<",
    "std::collections::hash::set::HashSet<",
];

const COPIED: &str = "core::iter::adapters::copied::Copied<";
const CLONED: &str = "core::iter::adapters::cloned::Cloned<";
/// Adapters that pass each item on.
const ADAPTERS: [&str; 3] = [
    COPIED,
    "core::iter::adapters::rev::Rev<",
    "core::iter::adapters::enumerate::Enumerate<",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Peek {
    /// Iterate a copy.
    Copy,
    /// `Cloned<slice::Iter>`: read the slice, since cloning runs the user's code.
    Slice,
}

impl Peek {
    pub fn parse(name: &str) -> Option<Peek> {
        if copied_slice_iter(name).is_some() {
            return Some(Peek::Slice);
        }
        let mut source = name;
        while let Some(inner) = ADAPTERS
            .iter()
            .find_map(|adapter| source.strip_prefix(adapter))
        {
            source = inner;
        }
        let listed = |list: &[&str], name: &str| list.iter().any(|known| name.starts_with(known));
        let safe = match source.strip_prefix('&') {
            Some(target) => {
                target.starts_with('[') || listed(&SOURCES, target) || listed(&BORROWED, target)
            }
            None => source.starts_with('[') || listed(&SOURCES, source),
        };
        safe.then_some(Peek::Copy)
    }
}

/// The `slice::Iter<T>` that is the only field of a `Copied` or `Cloned` of it.
pub(super) fn copied_slice_iter(name: &str) -> Option<&str> {
    let inner = name.strip_prefix(COPIED).or(name.strip_prefix(CLONED))?;
    inner
        .strip_suffix('>')
        .filter(|inner| inner.starts_with("core::slice::iter::Iter<"))
}

pub(super) fn remaining<I: IntoIterator>(
    observer: &mut Observer,
    iterable: &I,
    show: Show<I::Item>,
) -> Option<Value> {
    let subject = Subject::of(iterable);
    let items = match way(observer, subject)? {
        Peek::Copy => of_copy(observer, iterable, show),
        Peek::Slice => {
            // SAFETY: the adapter has the size of its one field, whose items are the adapter's.
            let inner = unsafe { &*(subject.address as *const slice::Iter<'_, I::Item>) };
            observer.each(inner.as_slice().iter(), show)
        }
    };
    Some(Value::Seq(items))
}

fn way(observer: &Observer, subject: Subject) -> Option<Peek> {
    let facts = observer.types.facts(subject.type_name);
    // A recognised type has a better shape than a list of items.
    facts
        .peek
        .filter(|_| facts.known.is_none())
        .filter(|peek| match peek {
            Peek::Copy => subject.size <= MAX_COPY_BYTES,
            Peek::Slice => subject.size == size_of::<slice::Iter<'_, u8>>(),
        })
}

#[inline(never)]
fn of_copy<I: IntoIterator>(
    observer: &mut Observer,
    iterable: &I,
    show: Show<I::Item>,
) -> Vec<Value> {
    // SAFETY: see the module's description.
    let mut items = ManuallyDrop::new(unsafe { std::ptr::read(iterable) }.into_iter());
    observer.items(&mut |observer| Some(show(observer, &ManuallyDrop::new(items.next()?))))
}
