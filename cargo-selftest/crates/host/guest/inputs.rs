//! Notes which hidden inputs a case reads, and gives it other settings when the probe asks for that.

use std::ffi::{CStr, c_char, c_uint, c_void};
use std::hash::{DefaultHasher, Hasher};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::real;

pub const WALL_CLOCK: u32 = 1;
const VARIABLE: u32 = 2;
const RANDOM: u32 = 4;
const HASH_KEYS: u32 = 8;

/// The probe takes these bits after each step.
#[unsafe(no_mangle)]
pub static SELFTEST_INPUTS_READ: AtomicU32 = AtomicU32::new(0);
/// The probe sets it for each case. With 0, nothing is varied.
#[unsafe(no_mangle)]
pub static SELFTEST_VARIATION: AtomicU32 = AtomicU32::new(0);

/// They steer the loader, the allocator, Rust's own libraries or us.
const NOT_VARIED: [&[u8]; 8] = [
    b"LD_",
    b"MALLOC_",
    b"_RJEM_",
    b"MIMALLOC_",
    b"RUST_",
    b"SELFTEST_",
    b"TOKIO_",
    b"TZ",
];
/// The values to try are those of the variables that start like this.
const VALUE: &[u8] = b"SELFTEST_VALUE_";
/// If this is set, the keys of hash maps follow a sequence that is the same in every process.
const FIXED_KEYS: &[u8] = b"SELFTEST_FIXED_KEYS";
const GRND_INSECURE: c_uint = 4;

unsafe extern "C" {
    static environ: *const *const c_char;
}

pub fn note(input: u32) {
    SELFTEST_INPUTS_READ.fetch_or(input, Relaxed);
}

/// Each name, with its value. It allocates nothing, because allocators read variables too.
fn variables() -> impl Iterator<Item = (&'static [u8], *const c_char)> + Clone {
    // SAFETY: `environ` is null, or a list of C strings that ends in null.
    let entries = (0..).map_while(|position| unsafe {
        let entry = *environ.as_ref().map(|_| environ.add(position))?;
        (!entry.is_null()).then(|| CStr::from_ptr(entry).to_bytes_with_nul())
    });
    entries.filter_map(|entry| {
        let equals = entry.iter().position(|byte| *byte == b'=')?;
        Some((&entry[..equals], entry[equals + 1..].as_ptr().cast()))
    })
}

/// An odd variation gives all variables one value. An even one gives each its own, or none.
fn varied(name: &[u8], variation: usize) -> Option<*const c_char> {
    let mut values = variables().filter(|(name, _)| name.starts_with(VALUE));
    let count = values.clone().count().max(1);
    let mixed = name.iter().fold(variation, |hash, byte| {
        (hash ^ usize::from(*byte)).wrapping_mul(0x0100_0193)
    });
    let position = if variation % 2 == 1 {
        variation / 2 % count
    } else {
        (mixed >> 8) % (2 * count)
    };
    Some(values.nth(position)?.1)
}

/// # Safety
/// As for the C function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn getenv(name: *const c_char) -> *const c_char {
    // SAFETY: the caller's promise.
    let name = unsafe { CStr::from_ptr(name) }.to_bytes();
    let mut value = variables()
        .find(|(known, _)| *known == name)
        .map(|(_, value)| value);
    if !NOT_VARIED.iter().any(|start| name.starts_with(start)) {
        note(VARIABLE);
        let variation = SELFTEST_VARIATION.load(Relaxed) as usize;
        value = value.or_else(|| (variation > 0).then(|| varied(name, variation))?);
    }
    value.unwrap_or(std::ptr::null())
}

/// # Safety
/// As for the C function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn getrandom(buffer: *mut c_void, length: usize, flags: c_uint) -> isize {
    type Real = unsafe extern "C" fn(*mut c_void, usize, c_uint) -> isize;
    // Only the standard library's hash maps make do with weak randomness.
    note(if flags & GRND_INSECURE == 0 {
        RANDOM
    } else {
        HASH_KEYS
    });
    if flags & GRND_INSECURE != 0 && variables().any(|(name, _)| name == FIXED_KEYS) {
        static DRAWS: AtomicU32 = AtomicU32::new(0);
        let mut hasher = DefaultHasher::new();
        hasher.write_u32(DRAWS.fetch_add(1, Relaxed));
        for position in 0..length {
            hasher.write_usize(position);
            // SAFETY: the caller's promise.
            unsafe {
                buffer
                    .cast::<u8>()
                    .add(position)
                    .write(hasher.finish() as u8)
            };
        }
        return length as isize;
    }
    // SAFETY: the caller's promise.
    unsafe { real::<Real>(c"getrandom").map_or(-1, |fill| fill(buffer, length, flags)) }
}
