//! Preloaded into a replayed program to move its wall clock by `SELFTEST_CLOCK_SHIFT` seconds, and to
//! vary its other hidden inputs.
#![cfg(target_os = "linux")]

mod inputs;
mod listings;
mod waits;

use std::ffi::{CStr, c_char, c_int, c_long, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

const CLOCK_REALTIME: c_int = 0;
const CLOCK_REALTIME_COARSE: c_int = 5;
const CPU_CLOCKS: [c_int; 2] = [2, 3];
const BILLION: u64 = 1_000_000_000;
const RTLD_NEXT: *mut c_void = -1_isize as *mut c_void;

/// The loader calls it, so that a program that hangs does not outlive a command that is killed.
#[used]
#[unsafe(link_section = ".init_array")]
static END_WITH_PARENT: extern "C" fn() = {
    extern "C" fn ask() {
        const PR_SET_PDEATHSIG: c_int = 1;
        const SIGKILL: c_long = 9;
        unsafe extern "C" {
            fn prctl(option: c_int, ...) -> c_int;
        }
        if !is_only_clock() {
            // SAFETY: it only sets a flag of this process.
            unsafe { prctl(PR_SET_PDEATHSIG, SIGKILL) };
        }
    }
    ask
};

/// A scenario's program is started by a thread that does not last, and is ended by the runner.
fn is_only_clock() -> bool {
    // SAFETY: the name ends in NUL.
    !unsafe { inputs::getenv(c"SELFTEST_ONLY_CLOCK".as_ptr()) }.is_null()
}

/// The probe counts its cases here, and each sees another month, weekday and hour.
#[unsafe(no_mangle)]
pub static SELFTEST_CASES_RUN: AtomicU32 = AtomicU32::new(0);
const STEP: c_long = 37 * 86_400 + 5 * 3_600 + 1_043;
const STEPS: u32 = 97;

/// A case's first few readings of any clock are slow, so that a measured duration is seen to vary.
const SLOW_READINGS: u32 = 4;

fn dawdle(case: u32) {
    static READINGS: AtomicU32 = AtomicU32::new(0);
    static CASE: AtomicU32 = AtomicU32::new(0);
    if CASE.swap(case, Ordering::Relaxed) != case {
        READINGS.store(0, Ordering::Relaxed);
    }
    if READINGS.load(Ordering::Relaxed) < SLOW_READINGS {
        READINGS.fetch_add(1, Ordering::Relaxed);
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}

/// The first 1,461 variations meet each day of four years, each minute of a day and each second.
fn shift_for(variation: c_long) -> c_long {
    variation * 86_400 + variation * 7 % 1_440 * 60 + variation % 61
}

/// `struct timespec`.
#[repr(C)]
pub struct Time {
    seconds: c_long,
    nanoseconds: c_long,
}

type ReadClock = unsafe extern "C" fn(c_int, *mut Time) -> c_int;

unsafe extern "C" {
    fn dlsym(handle: *mut c_void, name: *const c_char) -> *const c_void;
}

/// Allocates nothing, because allocators read the clock too.
fn real_clock_and_shift() -> (Option<ReadClock>, c_long) {
    // SAFETY: both names end in NUL, and `getenv` returns null or a C string.
    unsafe {
        let text = inputs::getenv(c"SELFTEST_CLOCK_SHIFT".as_ptr());
        let text = if text.is_null() {
            c""
        } else {
            CStr::from_ptr(text)
        };
        let shift = text.to_str().ok().and_then(|text| text.parse().ok());
        (real(c"clock_gettime"), shift.unwrap_or(0))
    }
}

/// The C library's own function of that name.
///
/// # Safety
/// `F` must be a pointer to a function of its type.
unsafe fn real<F: Copy>(name: &CStr) -> Option<F> {
    // SAFETY: the caller's promise. Null is `None`.
    unsafe { std::mem::transmute_copy(&dlsym(RTLD_NEXT, name.as_ptr())) }
}

/// # Safety
/// As for the C function: `time` must be writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clock_gettime(clock: c_int, time: *mut Time) -> c_int {
    static SETUP: OnceLock<(Option<ReadClock>, c_long)> = OnceLock::new();
    let &(Some(read), shift) = SETUP.get_or_init(real_clock_and_shift) else {
        return -1;
    };
    let case = SELFTEST_CASES_RUN.load(Ordering::Relaxed);
    if shift != 0 {
        dawdle(case);
    }
    // SAFETY: the caller's promise.
    unsafe {
        let status = read(clock, time);
        if status == 0 && matches!(clock, CLOCK_REALTIME | CLOCK_REALTIME_COARSE) {
            inputs::note(inputs::WALL_CLOCK);
            (*time).seconds += match shift {
                0 => shift_for(inputs::SELFTEST_VARIATION.load(Ordering::Relaxed).into()),
                _ => shift + STEP * c_long::from(case % STEPS),
            };
        }
        if status == 0 && !CPU_CLOCKS.contains(&clock) && clock >= 0 {
            let nanoseconds = (*time).nanoseconds as u64 + waits::skipped();
            (*time).seconds += (nanoseconds / BILLION) as c_long;
            (*time).nanoseconds = (nanoseconds % BILLION) as c_long;
        }
        status
    }
}
