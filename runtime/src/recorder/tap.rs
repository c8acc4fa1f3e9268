//! Records into memory, so that the probe can tell what a case really does.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use super::{Recorder, Store};
use crate::lock;
use crate::recording::{Encoder, Policy};

static TAP: OnceLock<Recorder> = OnceLock::new();
static IS_OPEN: AtomicBool = AtomicBool::new(false);
static WANTS_VALUES: AtomicBool = AtomicBool::new(true);

pub(super) fn wants_values() -> bool {
    WANTS_VALUES.load(Relaxed)
}

pub(super) fn current() -> Option<&'static Recorder> {
    TAP.get().filter(|_| IS_OPEN.load(Relaxed))
}

/// Turns the tap on or off, and returns a recording of the calls that ended since the last time.
/// Only the first `policy` counts. Most of its time goes to values, so it takes them only if they are wanted.
pub fn tap(policy: &[u8], on: bool, wants_values: bool) -> Vec<u8> {
    WANTS_VALUES.store(wants_values, Relaxed);
    let recorder =
        TAP.get_or_init(|| Recorder::new(Policy::decode(policy), Store::Memory(Mutex::default())));
    match (IS_OPEN.swap(on, Relaxed), on) {
        (false, true) => crate::listeners::listener_came(),
        (true, false) => crate::listeners::listener_left(),
        _ => {}
    }
    let (mut encoder, mut recording) = (Encoder::default(), Encoder::header());
    if let Store::Memory(calls) = &recorder.store {
        for call in lock(calls).drain(..) {
            encoder.encode(&call, &mut recording);
        }
    }
    recording
}
