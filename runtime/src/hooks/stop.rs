//! Ends a case early.

use std::panic;

/// The payload with which [`stop`] unwinds.
pub(crate) struct Stop;

/// Ends the case, which has just been given a local verdict that says why.
pub(crate) fn stop() -> ! {
    if cfg!(panic = "abort") {
        panic::panic_any(Stop);
    }
    // This way no panic message is printed.
    panic::resume_unwind(Box::new(Stop))
}
