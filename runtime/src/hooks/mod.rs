//! What an instrumented function calls on its way in and out.

mod active;
mod begin;
mod call;
mod context;
mod draft;
mod exits;
mod interest;
pub(crate) mod links;
mod os_error;
mod plan;
mod scope;
mod site;
mod thread;
mod trail;
mod watch;

use std::sync::atomic::{AtomicUsize, Ordering};

pub use self::call::Call;
pub(crate) use self::context::Context;
pub use self::draft::Pointer;
pub use self::exits::{Flow, Slot, Try, capture};
pub(crate) use self::scope::{Entered, Scope, Witness};
pub(crate) use self::site::Instance;
pub use self::site::{Site, Usage};
pub(crate) use self::thread::{Muted, note_panic, unobserved};
pub use self::watch::Calls;

/// How many parties want to see calls: each [`Calls`], and the recorder until it turns out not to
/// be armed. While there are none, a hook costs one load.
static LISTENERS: AtomicUsize = AtomicUsize::new(1);

pub(crate) fn listener_came() {
    LISTENERS.fetch_add(1, Ordering::Relaxed);
}

pub(crate) fn listener_left() {
    LISTENERS.fetch_sub(1, Ordering::Relaxed);
}
