//! Lists each directory backwards for a scenario's program, since another file system has another order.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::{Mutex, PoisonError};

use crate::{is_only_clock, real};

/// A `struct dirent64` with the longest name. Its length is at byte 16.
type Entry = [u64; 35];

/// All the entries of each open directory, and how many of them are still to come.
static LISTINGS: Mutex<BTreeMap<usize, (Vec<Entry>, usize)>> = Mutex::new(BTreeMap::new());

/// # Safety
/// As for the C function: the directory must be open.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn readdir64(directory: usize) -> *const u8 {
    // SAFETY: that is the function's type.
    let Some(read) = (unsafe { real::<unsafe extern "C" fn(usize) -> *const u8>(c"readdir64") })
    else {
        return std::ptr::null();
    };
    if !is_only_clock() {
        // SAFETY: the caller's promise.
        return unsafe { read(directory) };
    }
    // SAFETY: the same. An entry is as long as it says, and no longer than ours.
    let next = || unsafe {
        let (found, mut entry) = (Some(read(directory)).filter(|it| !it.is_null())?, [0; 35]);
        let length = usize::from(*found.add(16).cast::<u16>()).min(size_of::<Entry>());
        found.copy_to(entry.as_mut_ptr().cast(), length);
        Some(entry)
    };
    let mut listings = LISTINGS.lock().unwrap_or_else(PoisonError::into_inner);
    let (entries, left) = listings.entry(directory).or_insert_with(|| {
        let entries = Vec::from_iter(std::iter::from_fn(next));
        let count = entries.len();
        (entries, count)
    });
    left.checked_sub(1).map_or(std::ptr::null(), |position| {
        *left = position;
        entries[position].as_ptr().cast()
    })
}

/// # Safety
/// As for the C function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn closedir(directory: usize) -> c_int {
    LISTINGS
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .remove(&directory);
    // SAFETY: that is the function's type, and the rest is the caller's promise.
    unsafe {
        real::<unsafe extern "C" fn(usize) -> c_int>(c"closedir")
            .map_or(-1, |close| close(directory))
    }
}
