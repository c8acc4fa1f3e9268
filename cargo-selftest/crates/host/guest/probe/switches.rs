//! The switches of the seeded faults. The crate's seeded copy calls the public functions.
//!
//! A `const fn` must be able to ask for a setting, and cannot use an atomic. So the state is in plain
//! statics, where two threads may lose each other's notes but never leave the arrays.

use std::any::type_name;
use std::mem::MaybeUninit;

use crate::data::Output;

const MOST_SWITCHES: usize = 1 << 18;
/// A run with a mutant is taken for endless after so many more switches than the run without.
const SPARE_FUEL: u64 = 50_000;
const FUEL_FACTOR: u64 = 20;

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const REACHED: u8 = 8;

/// A seeded binary maps a file over them, so they fill whole pages of any size.
#[repr(align(65536))]
struct Pages([u8; MOST_SWITCHES]);

/// The switch that is on, and its setting. With setting 0 none is.
static mut ON: (u32, u32) = (0, 0);
/// Whether the probe itself is running code of the crate, to print a result.
static mut IS_PAUSED: bool = false;
static mut PASSED: u64 = 0;
static mut FUEL: u64 = u64::MAX;
static mut USUAL: u64 = 0;
static mut NOTES: Pages = Pages([0; MOST_SWITCHES]);
/// The sides of each comparison, when they were closest.
static mut SIDES: [[f64; 2]; MOST_SWITCHES] = [[0.0; 2]; MOST_SWITCHES];
static mut NOTED: [u32; MOST_SWITCHES] = [0; MOST_SWITCHES];
static mut NOTED_COUNT: usize = 0;
/// The table with a changed entry, once this run has asked for it.
static mut CHANGED_TABLE: *const () = std::ptr::null();

/// The number of the mutant to run at this switch, or 0 for the original code.
#[inline(never)]
pub const fn setting(switch: u32) -> u32 {
    // SAFETY: see the top of the file.
    unsafe {
        PASSED += 1;
        if PASSED > FUEL {
            // Destructors pass switches too, and must not panic again.
            PASSED = 0;
            panic!("the seeded fault makes it run for ever");
        }
        if IS_PAUSED {
            return 0;
        }
        if NOTES.0[switch as usize % MOST_SWITCHES] == 0 {
            NOTES.0[switch as usize % MOST_SWITCHES] = REACHED;
            NOTED[NOTED_COUNT % MOST_SWITCHES] = switch;
            NOTED_COUNT += 1;
        }
        if ON.0 == switch { ON.1 } else { 0 }
    }
}

/// Notes how a comparison came out. It has no bounds, which would change what rustc infers.
pub fn compare<L: ?Sized, R: ?Sized>(switch: u32, left: &L, right: &R) {
    let left = (type_name::<L>(), std::ptr::from_ref(left).cast());
    let right = (type_name::<R>(), std::ptr::from_ref(right).cast());
    // SAFETY: each pointer is to a value of the type that is named beside it.
    unsafe { note_sides(switch as usize % MOST_SWITCHES, left, right) }
}

#[inline(never)]
unsafe fn note_sides(switch: usize, left: (&str, *const ()), right: (&str, *const ())) {
    /// Beyond this, two integers may be the same float.
    const EXACT: f64 = (1_u64 << 53) as f64;
    // SAFETY: the caller vouches for the pointers. For the statics, see the top of the file.
    unsafe {
        if ON.1 != 0 || IS_PAUSED {
            return;
        }
        let sides = number(left).zip(number(right));
        let Some((left, right)) = sides.filter(|(a, b)| a.abs() < EXACT || b.abs() < EXACT) else {
            return NOTES.0[switch] |= LESS | EQUAL | GREATER;
        };
        let [old_left, old_right] = SIDES[switch];
        if NOTES.0[switch] == REACHED || (left - right).abs() < (old_left - old_right).abs() {
            SIDES[switch] = [left, right];
        }
        NOTES.0[switch] |= match left.partial_cmp(&right) {
            Some(std::cmp::Ordering::Less) => LESS,
            Some(std::cmp::Ordering::Equal) => EQUAL,
            Some(std::cmp::Ordering::Greater) => GREATER,
            None => 0,
        };
    }
}

unsafe fn number((name, place): (&str, *const ())) -> Option<f64> {
    macro_rules! read {
        ($($ty:ident)*) => {
            match name {
                // SAFETY: only the primitive type has this name.
                $(stringify!($ty) => Some(unsafe { *place.cast::<$ty>() } as f64),)*
                _ => None,
            }
        };
    }
    read!(usize u8 u16 u32 u64 u128 isize i8 i16 i32 i64 i128 f32 f64)
}

/// An array or a slice that is a constant.
pub trait Table {
    /// A copy in which the entry at `position` has the value of a later one.
    fn changed(&self, position: usize) -> &Self;
}

/// The copy is never dropped, so no entry is dropped twice.
fn changed_entries<'t, T>(entries: &[T], position: usize) -> &'t [T] {
    let after = |distance: usize| (position + distance) % entries.len();
    // Only a primitive type has so plain a name, and it has no padding.
    let is_scalar = type_name::<T>()
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric());
    // SAFETY: a scalar is all bytes.
    let bytes = |at: usize| unsafe {
        std::slice::from_raw_parts((&raw const entries[at]).cast::<u8>(), size_of::<T>())
    };
    let other = (1..entries.len())
        .map(after)
        .find(|at| !is_scalar || bytes(*at) != bytes(position));
    let source = |at: usize| other.filter(|_| at == position).unwrap_or(at);
    // SAFETY: the entries are only ever read, and each is initialised.
    unsafe {
        if CHANGED_TABLE.is_null() {
            let copies =
                (0..entries.len()).map(|at| MaybeUninit::new(std::ptr::read(&entries[source(at)])));
            CHANGED_TABLE = Vec::from_iter(copies).leak().as_ptr().cast();
        }
        std::slice::from_raw_parts(CHANGED_TABLE.cast(), entries.len())
    }
}

impl<T, const N: usize> Table for [T; N] {
    fn changed(&self, position: usize) -> &Self {
        changed_entries(self, position).try_into().unwrap_or(self)
    }
}

impl<T> Table for [T] {
    fn changed(&self, position: usize) -> &Self {
        changed_entries(self, position)
    }
}

impl<T: Table + ?Sized> Table for &T {
    fn changed(&self, position: usize) -> &Self {
        Box::leak(Box::new(T::changed(self, position)))
    }
}

pub fn table<T: Table>(switch: u32, original: &T) -> &T {
    match setting(switch) {
        0 => original,
        setting => original.changed(setting as usize - 1),
    }
}

/// Starts a case with this switch and setting.
pub(crate) fn begin(on: (u32, u32)) {
    // SAFETY: see the top of the file.
    unsafe {
        if ON.1 == 0 {
            USUAL = PASSED;
        }
        for switch in (0..NOTED_COUNT.min(MOST_SWITCHES)).map(|position| NOTED[position]) {
            NOTES.0[switch as usize % MOST_SWITCHES] = 0;
        }
        FUEL = match on.1 {
            0 => u64::MAX,
            _ => SPARE_FUEL + FUEL_FACTOR * USUAL,
        };
        (ON, PASSED, NOTED_COUNT, IS_PAUSED) = (on, 0, 0, false);
        CHANGED_TABLE = std::ptr::null();
    }
}

/// For the whole life of a binary, which a time-out ends if it runs for ever.
pub(crate) fn turn_on(on: (u32, u32)) {
    // SAFETY: see the top of the file.
    unsafe { ON = on };
}

pub(crate) fn notes() -> (*mut u8, usize) {
    ((&raw mut NOTES).cast(), MOST_SWITCHES)
}

pub(crate) fn pause(is_paused: bool) {
    // SAFETY: see the top of the file.
    unsafe { IS_PAUSED = is_paused };
}

pub(crate) fn is_mutated() -> bool {
    // SAFETY: see the top of the file.
    unsafe { ON.1 != 0 }
}

/// How many switches the case passed, and then each one with its notes and its sides.
pub(crate) fn write_reached(out: &mut Output) {
    // SAFETY: see the top of the file.
    unsafe {
        let count = NOTED_COUNT.min(MOST_SWITCHES);
        out.number(PASSED.min(u32::MAX.into()) as usize);
        out.number(count);
        for switch in (0..count).map(|position| NOTED[position] as usize) {
            out.number(switch);
            out.byte(NOTES.0[switch % MOST_SWITCHES] & !REACHED);
            let sides = SIDES[switch % MOST_SWITCHES];
            out.0.extend(sides.into_iter().flat_map(f64::to_le_bytes));
        }
    }
}
