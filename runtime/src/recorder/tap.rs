//! Records into memory, so that the probe can tell what a case really does.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use super::{Recorder, Store};
use crate::lock;
use crate::recording::{Encoder, Policy};

static TAP: OnceLock<Recorder> = OnceLock::new();
static IS_OPEN: AtomicBool = AtomicBool::new(false);

pub(super) fn current() -> Option<&'static Recorder> {
    TAP.get().filter(|_| IS_OPEN.load(Relaxed))
}

/// Turns the tap on or off, and returns a recording of the calls that ended since the last time.
/// Only the first `policy` counts.
pub fn tap(policy: &[u8], on: bool) -> Vec<u8> {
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
