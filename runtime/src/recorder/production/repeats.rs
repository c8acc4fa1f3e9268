//! Saves the time to record for the services that may still show something new.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// How many behaviours of a service were recorded since one was new.
#[derive(Default)]
pub(crate) struct Repeats(AtomicU32);

impl Repeats {
    pub const fn new() -> Repeats {
        Repeats(AtomicU32::new(0))
    }

    pub(super) fn count(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    pub fn forget(&self) {
        self.0.store(0, Relaxed);
    }

    /// The share of the saved time that the service may not touch. It grows with each doubling of the
    /// count, so a busy service always leaves time to one that has repeated itself less.
    pub(super) fn share_to_leave(&self) -> f64 {
        f64::from(self.0.load(Relaxed).checked_ilog2().unwrap_or(0)) / f64::from(u32::BITS)
    }
}
