//! Where the latest panic was.

use std::ffi::{c_int, c_void};
use std::sync::Mutex;

use crate::data::Output;

const MOST_FRAMES: usize = 64;
const GO_ON: c_int = 0;
const END_OF_STACK: c_int = 5;

static FRAMES: Mutex<Vec<u32>> = Mutex::new(Vec::new());

#[expect(improper_ctypes, reason = "the unwinder only passes the pointer on")]
unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: extern "C" fn(*mut c_void, &mut Vec<u32>) -> c_int,
        frames: &mut Vec<u32>,
    ) -> c_int;
    fn _Unwind_GetIP(frame: *mut c_void) -> usize;
}

extern "C" fn visit(frame: *mut c_void, frames: &mut Vec<u32>) -> c_int {
    // SAFETY: the unwinder has just given us this frame.
    let address = unsafe { _Unwind_GetIP(frame) };
    frames.extend(u32::try_from(crate::coverage::offset(address)));
    if frames.len() < MOST_FRAMES {
        GO_ON
    } else {
        END_OF_STACK
    }
}

/// Notes the stack. The panic hook calls this, since it runs before anything is unwound.
pub fn capture(is_wanted: bool) {
    if is_wanted && let Ok(mut frames) = FRAMES.try_lock() {
        frames.clear();
        // SAFETY: `visit` takes the argument that it is given here.
        unsafe { _Unwind_Backtrace(visit, &mut frames) };
    }
}

/// The return addresses in the program itself, the innermost first.
pub fn write(out: &mut Output) {
    let frames = FRAMES
        .lock()
        .map(|mut frames| std::mem::take(&mut *frames))
        .unwrap_or_default();
    out.number(frames.len());
    frames
        .iter()
        .for_each(|address| out.number(*address as usize));
}
