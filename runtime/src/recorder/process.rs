//! Hears of the process's panics, forks and exit.

use std::ffi::c_int;
use std::panic;

use super::{RECORDER, Recorder};
use crate::hooks;

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
    #[cfg(unix)]
    safe fn pthread_atfork(
        before: Option<extern "C" fn()>,
        in_parent: Option<extern "C" fn()>,
        in_child: Option<extern "C" fn()>,
    ) -> c_int;
}

pub(super) fn install_handlers() {
    let previous = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if hooks::note_panic(panic) {
            previous(panic);
        }
    }));
    #[cfg(any(unix, windows))]
    atexit(on_exit);
    #[cfg(unix)]
    pthread_atfork(None, None, Some(in_forked_child));
}

fn recorder() -> Option<&'static Recorder> {
    RECORDER.get()?.as_ref()
}

extern "C" fn on_exit() {
    hooks::unobserved(|| _ = recorder().map(Recorder::exiting));
}

/// The child shares its parent's file, and would write over it.
#[cfg(unix)]
extern "C" fn in_forked_child() {
    if let Some(recorder) = recorder() {
        recorder
            .stopped
            .store(true, std::sync::atomic::Ordering::Relaxed);
    }
}
