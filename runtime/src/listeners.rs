//! Counts who wants to see calls.

use std::sync::atomic::{AtomicUsize, Ordering};

/// How many parties want to see calls: each `Calls`, and the recorder until it turns out not to
/// be armed. While there are none, a hook costs one load.
pub(crate) static LISTENERS: AtomicUsize = AtomicUsize::new(1);

pub(crate) fn listener_came() {
    LISTENERS.fetch_add(1, Ordering::Relaxed);
}

pub(crate) fn listener_left() {
    LISTENERS.fetch_sub(1, Ordering::Relaxed);
}
