//! How much is kept of a call while it runs. In production, most calls are left out, and allocate nothing.

use std::mem::ManuallyDrop;

use super::active::Active;
use super::site::Instance;
use super::thread::{self, Current, Whereabouts};

/// It needs no drop glue, which each service would carry.
pub(super) enum Interest {
    Nobody,
    /// A top-level call that is left out, and is its thread's current one, with none around it.
    LeftOut(&'static Instance),
    /// A call that is left out, while its future waits.
    Waiting(&'static Instance),
    Active(ManuallyDrop<Box<Active>>),
}

impl From<Box<Active>> for Interest {
    fn from(active: Box<Active>) -> Interest {
        Interest::Active(ManuallyDrop::new(active))
    }
}

impl Interest {
    pub fn set_running(&mut self, is_running: bool) {
        thread::with(|thread| match *self {
            Interest::LeftOut(instance) if !is_running => {
                thread.current.set(Current::Nothing);
                *self = Interest::Waiting(instance);
            }
            Interest::Waiting(instance) if is_running => {
                let lone = Current::Lone(instance, None);
                if thread.whereabouts() == Whereabouts::Top {
                    thread.current.set(lone);
                    *self = Interest::LeftOut(instance);
                } else {
                    // The call that polls it now must be given its place back.
                    let mut active = Active::new(instance, true);
                    active.frame = lone;
                    active.set_running(thread, true);
                    *self = active.into();
                }
            }
            Interest::Active(ref mut active) => _ = active.set_running(thread, is_running),
            _ => {}
        });
    }

    #[cold]
    #[inline(never)]
    pub fn end(mut self) {
        match self {
            Interest::Active(active) => ManuallyDrop::into_inner(active).end(),
            _ => self.set_running(false),
        }
    }
}
