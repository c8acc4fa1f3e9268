//! In the probe, moves the clocks on instead of sleeping. Each case runs there hundreds of times, so a
//! retry loop would otherwise take many minutes. A written test is proved in real time.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};

use super::{BILLION, SELFTEST_CASES_RUN, Time, real};

const MILLISECOND: u64 = 1_000_000;
const SHORTEST: u64 = 5 * MILLISECOND;
/// The written test will really wait, so a case that waits much longer must still count as hung.
const MOST_FOR_A_CASE: u64 = 4 * BILLION;

/// How many nanoseconds were skipped during the case with the number `CASE`.
static SKIPPED: AtomicU64 = AtomicU64::new(0);
static CASE: AtomicU32 = AtomicU32::new(0);
/// A wait may then be a time-out for the server's answer.
static HAS_CONNECTED: AtomicBool = AtomicBool::new(false);

pub fn skipped() -> u64 {
    let is_current = CASE.load(Relaxed) == SELFTEST_CASES_RUN.load(Relaxed);
    if is_current { SKIPPED.load(Relaxed) } else { 0 }
}

/// Returns whether it did, which it does only if nothing could happen in the meantime.
fn skip(nanoseconds: u64) -> bool {
    let (case, total) = (
        SELFTEST_CASES_RUN.load(Relaxed),
        skipped().saturating_add(nanoseconds),
    );
    // The second thread is the test harness, which waits for this one.
    let is_alone =
        || std::fs::read_dir("/proc/self/task").is_ok_and(|threads| threads.count() <= 2);
    let is_skipped = case != 0
        && nanoseconds >= SHORTEST
        && total <= MOST_FOR_A_CASE
        && !HAS_CONNECTED.load(Relaxed)
        && is_alone();
    if is_skipped {
        SKIPPED.store(total, Relaxed);
        CASE.store(case, Relaxed);
    }
    is_skipped
}

fn nanoseconds(time: &Time) -> u64 {
    (time.seconds as u64)
        .saturating_mul(BILLION)
        .saturating_add(time.nanoseconds as u64)
}

/// # Safety
/// As for the C function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nanosleep(time: *const Time, left: *mut Time) -> c_int {
    type Real = unsafe extern "C" fn(*const Time, *mut Time) -> c_int;
    // SAFETY: the caller's promise.
    unsafe {
        if time.as_ref().map(nanoseconds).is_some_and(skip) {
            return 0;
        }
        real::<Real>(c"nanosleep").map_or(-1, |sleep| sleep(time, left))
    }
}

/// # Safety
/// As for the C function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clock_nanosleep(
    clock: c_int,
    flags: c_int,
    time: *const Time,
    left: *mut Time,
) -> c_int {
    type Real = unsafe extern "C" fn(c_int, c_int, *const Time, *mut Time) -> c_int;
    let is_relative = flags == 0;
    // SAFETY: the caller's promise.
    unsafe {
        if is_relative && time.as_ref().map(nanoseconds).is_some_and(skip) {
            return 0;
        }
        real::<Real>(c"clock_nanosleep").map_or(-1, |sleep| sleep(clock, flags, time, left))
    }
}

/// This is how an async runtime sleeps.
///
/// # Safety
/// As for the C function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn epoll_wait(
    poll: c_int,
    events: *mut c_void,
    most: c_int,
    milliseconds: c_int,
) -> c_int {
    type Real = unsafe extern "C" fn(c_int, *mut c_void, c_int, c_int) -> c_int;
    // SAFETY: the caller's promise.
    let wait = |milliseconds| unsafe {
        real::<Real>(c"epoll_wait").map_or(-1, |wait| wait(poll, events, most, milliseconds))
    };
    if milliseconds <= 0 {
        return wait(milliseconds);
    }
    match wait(0) {
        0 if !skip(milliseconds as u64 * MILLISECOND) => wait(milliseconds),
        ready => ready,
    }
}

/// # Safety
/// As for the C function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn connect(socket: c_int, address: *const c_void, length: u32) -> c_int {
    type Real = unsafe extern "C" fn(c_int, *const c_void, u32) -> c_int;
    HAS_CONNECTED.fetch_or(SELFTEST_CASES_RUN.load(Relaxed) != 0, Relaxed);
    // SAFETY: the caller's promise.
    unsafe { real::<Real>(c"connect").map_or(-1, |connect| connect(socket, address, length)) }
}
