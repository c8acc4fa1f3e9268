//! The results of a case's steps, which stand for the variables of a test.

use std::any::{Any, type_name};
use std::fmt::{self, Write};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use crate::data::{Data, Input, Output};

const LONGEST_TEXT: usize = 64 << 10;

/// A variable is gone, or has another type than the step expects.
pub struct Misfit;

/// A step's result. It stays at one address, so that later results can borrow from it.
pub struct Kept {
    value: NonNull<dyn Any>,
    type_name: &'static str,
    debug: Option<ErasedDebug>,
    pub items: Option<ErasedItems>,
    abilities: u8,
    variant: &'static str,
}

type ErasedDebug = fn(&dyn Any, &mut dyn Write) -> fmt::Result;

type ErasedItems = fn(&mut dyn Any) -> Option<Kept>;

const COPY: u8 = 1;
const NEEDS_DROP: u8 = 2;

impl Kept {
    /// `abilities` are `Copy`, `PartialEq`, `Display` and `Iterator`.
    pub fn new<T: Any>(
        debug: Option<ErasedDebug>,
        abilities: [bool; 4],
        variant: &'static str,
        value: T,
    ) -> Kept {
        let [copy, comparable, display, iterator] = abilities;
        let flags = [
            copy,
            std::mem::needs_drop::<T>(),
            comparable,
            display,
            iterator,
            debug.is_some(),
        ];
        Kept {
            value: NonNull::from(Box::leak(Box::new(value) as Box<dyn Any>)),
            type_name: type_name::<T>(),
            debug,
            items: None,
            abilities: flags
                .iter()
                .rev()
                .fold(0, |bits, &flag| bits << 1 | u8::from(flag)),
            variant,
        }
    }

    /// Takes the first items out of an iterator, which does its work only then.
    pub(crate) fn first_items(&mut self) -> Option<Kept> {
        // SAFETY: the value is alive, and nothing borrows it yet.
        (self.items?)(unsafe { self.value.as_mut() })
    }

    /// The caller must have dropped all that borrows from it.
    pub(crate) fn free(self) {
        // SAFETY: it came from a box.
        drop(unsafe { Box::from_raw(self.value.as_ptr()) });
    }

    pub(crate) fn describe(&self, show: bool, out: &mut Output) {
        out.byte(self.abilities);
        if !show {
            return;
        }
        let mut text = Bounded(String::new());
        // SAFETY: the value is alive, and no step is running.
        let whole = self
            .debug
            .is_some_and(|debug| debug(unsafe { self.value.as_ref() }, &mut text).is_ok());
        out.bytes(self.type_name.as_bytes());
        out.bytes(self.variant.as_bytes());
        out.byte(whole.into());
        out.bytes(text.0.as_bytes());
    }
}

struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > LONGEST_TEXT {
            return Err(fmt::Error);
        }
        self.0.write_str(text)
    }
}

/// One for each step so far; empty once the value was moved or dropped.
#[derive(Default)]
pub(crate) struct Slots(Vec<Option<Kept>>);

impl Slots {
    pub fn push(&mut self, kept: Kept) {
        self.0.push(Some(kept));
    }

    pub fn drop(&mut self, slot: u32) {
        // The sender drops borrowers before what they borrow.
        if let Some(kept) = self.0[slot as usize].take() {
            kept.free();
        }
    }

    /// Drops what is left, latest first, as the end of a function would.
    pub fn clear(&mut self) {
        (0..self.0.len() as u32)
            .rev()
            .for_each(|slot| self.drop(slot));
    }
}

impl Drop for Slots {
    /// After a panic or a block. A poisoned value may panic again, which is of no interest.
    fn drop(&mut self) {
        while std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| self.clear())).is_err() {}
    }
}

/// Where a shape gets its literals and variables, in the order it names them.
pub struct Holes<'a> {
    input: Input<'a>,
    slots: &'a mut Slots,
}

impl<'a> Holes<'a> {
    pub(crate) fn new<'b: 'a>(request: &mut Input<'b>, slots: &'a mut Slots) -> Holes<'a> {
        let length = u32::read(request) as usize;
        let (own, rest) = request.0.split_at(length);
        request.0 = rest;
        Holes {
            input: Input(own),
            slots,
        }
    }

    pub fn data<T: Data>(&mut self) -> T {
        T::read(&mut self.input)
    }

    fn slot<T: Any>(&mut self) -> (NonNull<T>, &mut Option<Kept>) {
        let slot = &mut self.slots.0[u32::read(&mut self.input) as usize];
        match slot {
            // SAFETY: a slot's value is alive.
            Some(kept) if unsafe { kept.value.as_ref() }.is::<T>() => (kept.value.cast(), slot),
            _ => std::panic::resume_unwind(Box::new(Misfit)),
        }
    }

    /// A variable, to be borrowed.
    ///
    /// The lifetime is a fiction that spares the probe from naming lifetimes. The sender checks
    /// the borrows of a case, and rustc checks them again before the case becomes a test.
    pub fn place<T: Any>(&mut self) -> &'static mut T {
        // SAFETY: see above.
        unsafe { self.slot::<T>().0.as_mut() }
    }

    /// A variable, copied or moved.
    pub fn take<T: Any>(&mut self) -> T {
        let (value, slot) = self.slot::<T>();
        // SAFETY: a value that is not `Copy` leaves its slot, so it is read and freed once.
        unsafe {
            if slot
                .as_ref()
                .is_some_and(|kept| kept.abilities & (COPY | NEEDS_DROP) == COPY)
            {
                return value.read();
            }
            *slot = None;
            ManuallyDrop::into_inner(*Box::from_raw(value.as_ptr().cast::<ManuallyDrop<T>>()))
        }
    }
}

/// Asks, by autoref specialisation, which traits a concrete type has.
pub mod see {
    use std::any::Any;
    use std::fmt::{Debug, Display};

    use super::{ErasedDebug, ErasedItems, Kept};

    pub struct See<'a, T>(pub &'a T);

    /// The answers for a type that has none of the traits below.
    pub trait Lacks {
        fn probe_debug(&self) -> Option<ErasedDebug> {
            None
        }
        fn probe_items(&self) -> Option<ErasedItems> {
            None
        }
        fn probe_copy(&self) -> bool {
            false
        }
        fn probe_compare(&self) -> bool {
            false
        }
        fn probe_display(&self) -> bool {
            false
        }
        fn probe_iterate(&self) -> bool {
            false
        }
        fn probe_variant(&self) -> &'static str {
            ""
        }
    }

    impl<T> Lacks for &See<'_, T> {}

    macro_rules! abilities {
        ($($name:ident $method:ident $bound:ident,)*) => {$(
            pub trait $name {
                fn $method(&self) -> bool {
                    true
                }
            }
            impl<T: $bound> $name for See<'_, T> {}
        )*};
    }

    abilities! {
        HasCopy probe_copy Copy,
        HasEquality probe_compare PartialEq,
        HasDisplay probe_display Display,
        HasIterator probe_iterate Iterator,
    }

    pub trait HasDebug {
        fn probe_debug(&self) -> Option<ErasedDebug>;
    }

    impl<T: Debug + Any> HasDebug for See<'_, T> {
        fn probe_debug(&self) -> Option<ErasedDebug> {
            Some(|value, out| {
                write!(
                    out,
                    "{:?}",
                    value.downcast_ref::<T>().ok_or(std::fmt::Error)?
                )
            })
        }
    }

    pub trait HasItems {
        fn probe_items(&self) -> Option<ErasedItems>;
    }

    impl<T: Iterator<Item: Debug> + Any> HasItems for See<'_, T> {
        fn probe_items(&self) -> Option<ErasedItems> {
            const MOST_ITEMS: usize = 65;
            Some(|value| {
                let (iterator, mut items) = (value.downcast_mut::<T>()?, Vec::new());
                while items.len() < MOST_ITEMS
                    && let Some(item) = iterator.next()
                {
                    items.push(item);
                }
                Some(Kept::new(See(&items).probe_debug(), [false; 4], "", items))
            })
        }
    }

    pub trait HasVariant {
        fn probe_variant(&self) -> &'static str;
    }

    macro_rules! variants {
        ($(<$($param:ident),*> $ty:ty, $test:ident, $yes:literal, $no:literal;)*) => {$(
            impl<$($param),*> HasVariant for See<'_, $ty> {
                fn probe_variant(&self) -> &'static str {
                    if self.0.$test() { $yes } else { $no }
                }
            }
        )*};
    }

    variants! {
        <T> Option<T>, is_some, "Some", "None";
        <T> &Option<T>, is_some, "Some", "None";
        <T, E> Result<T, E>, is_ok, "Ok", "Err";
        <T, E> &Result<T, E>, is_ok, "Ok", "Err";
    }
}

/// Keeps the value of an expression, with what its type can do.
#[macro_export]
macro_rules! keep {
    ($value:expr) => {{
        use $crate::see::*;
        let value = $value;
        let see = &See(&value);
        let abilities = [
            see.probe_copy(),
            see.probe_compare(),
            see.probe_display(),
            see.probe_iterate(),
        ];
        // Only the seeded build takes items, so the others need not compile each `next`.
        #[cfg(selftest_seeded)]
        let items = see.probe_items();
        #[cfg(not(selftest_seeded))]
        let items = None;
        let mut kept = $crate::Kept::new(see.probe_debug(), abilities, see.probe_variant(), value);
        kept.items = items;
        kept
    }};
}
