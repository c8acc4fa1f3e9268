//! Starts the recorder, and has it told of panics and of the exit.

use std::ffi::c_int;
use std::panic;

use super::thread::{note_panic, unobserved};
use crate::recorder::{Recorder, process};

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
}

#[inline]
pub(super) fn recorder() -> Option<&'static Recorder> {
    Recorder::armed(install_handlers)
}

fn install_handlers() {
    let previous = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if note_panic(panic) {
            previous(panic);
        }
    }));
    #[cfg(any(unix, windows))]
    atexit(on_exit);
}

extern "C" fn on_exit() {
    unobserved(|| _ = process::recorder().map(Recorder::exiting));
}
