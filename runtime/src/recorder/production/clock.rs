//! Orders the calls of all threads by the time, since a counter would pass from core to core.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The first threads have a hand each, and the others share as many again.
const OWNED: u64 = 16;
const HANDS: u64 = 2 * OWNED;

/// The last tick that it gave, on cache lines of its own.
#[repr(align(128))]
struct Hand(AtomicU64);

pub(crate) struct Clock {
    started: u64,
    hands: [Hand; HANDS as usize],
}

impl Clock {
    pub fn new() -> Clock {
        Clock {
            started: nanoseconds(),
            hands: [const { Hand(AtomicU64::new(0)) }; HANDS as usize],
        }
    }

    /// No two are equal, since each has its hand in its lowest bits. `thread` is the caller's own.
    #[inline]
    pub fn tick(&self, thread: u64) -> u64 {
        let hand = thread.min(OWNED + thread % OWNED);
        let now = nanoseconds()
            .saturating_sub(self.started)
            .wrapping_mul(HANDS)
            | hand;
        let next = |last: u64| if now > last { now } else { last + HANDS };
        let Hand(last) = &self.hands[hand as usize];
        if hand >= OWNED {
            let before = last.fetch_update(Relaxed, Relaxed, |last| Some(next(last)));
            return next(before.unwrap_or(now));
        }
        let tick = next(last.load(Relaxed));
        last.store(tick, Relaxed);
        tick
    }
}

/// The checks and sums of an `Instant` would add a quarter.
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
#[inline]
fn nanoseconds() -> u64 {
    const MONOTONIC: std::ffi::c_int = 1;
    unsafe extern "C" {
        safe fn clock_gettime(clock: std::ffi::c_int, time: &mut [u64; 2]) -> std::ffi::c_int;
    }
    let mut time = [0; 2];
    clock_gettime(MONOTONIC, &mut time);
    time[0] * 1_000_000_000 + time[1]
}

#[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
fn nanoseconds() -> u64 {
    use std::time::Instant;
    static FIRST: std::sync::LazyLock<Instant> = std::sync::LazyLock::new(Instant::now);
    FIRST.elapsed().as_nanos() as u64
}

#[test]
fn no_two_ticks_are_equal_and_each_threads_rise() {
    let clock = &Clock::new();
    let ticks_of = |thread| move || Vec::from_iter((0..2_000).map(|_| clock.tick(thread)));
    let each = std::thread::scope(|scope| {
        let threads = [1, 2, 17, 33, 49].map(|thread| scope.spawn(ticks_of(thread)));
        threads.map(|thread| thread.join().unwrap())
    });
    assert!(each.iter().all(|ticks| ticks.is_sorted()));
    let distinct = std::collections::BTreeSet::from_iter(each.concat());
    assert_eq!(distinct.len(), 10_000);
}
