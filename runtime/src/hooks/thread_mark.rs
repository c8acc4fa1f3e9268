//! Tells a thread that a case started from any other, even if no wrapper handed it the context.
//!
//! A new thread inherits no thread-local variable, but it does inherit the mask of blocked signals.
//! So a case blocks one that Linux never sends.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static HAS_BEGUN: AtomicBool = AtomicBool::new(false);

/// While it lives, this thread and any that it starts are marked.
pub(crate) struct ThreadMark {
    was_marked: bool,
}

impl ThreadMark {
    pub fn begin() -> ThreadMark {
        HAS_BEGUN.store(true, Relaxed);
        ThreadMark {
            was_marked: mask::change(Some(true)),
        }
    }

    /// Until then the mask is the program's own business, and asking for it would cost a system call.
    #[inline]
    pub fn has_begun() -> bool {
        HAS_BEGUN.load(Relaxed)
    }

    pub fn is_marked() -> bool {
        ThreadMark::has_begun() && mask::change(None)
    }
}

impl Drop for ThreadMark {
    fn drop(&mut self) {
        mask::change(Some(self.was_marked));
    }
}

#[cfg(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64"),
    not(miri)
))]
mod mask {
    use std::ffi::c_int;

    type SignalSet = [u64; 16];

    const SIGSTKFLT: u64 = 1 << 15;
    const SIG_BLOCK: c_int = 0;
    const SIG_UNBLOCK: c_int = 1;

    unsafe extern "C" {
        safe fn pthread_sigmask(how: c_int, set: &SignalSet, old: &mut SignalSet) -> c_int;
    }

    /// Returns whether the thread was marked.
    pub fn change(mark: Option<bool>) -> bool {
        let (mut set, mut old) = (SignalSet::default(), SignalSet::default());
        set[0] = mark.map_or(0, |_| SIGSTKFLT);
        pthread_sigmask(
            if mark == Some(false) {
                SIG_UNBLOCK
            } else {
                SIG_BLOCK
            },
            &set,
            &mut old,
        );
        old[0] & SIGSTKFLT != 0
    }
}

#[cfg(not(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64"),
    not(miri)
)))]
mod mask {
    pub fn change(_: Option<bool>) -> bool {
        false
    }
}
