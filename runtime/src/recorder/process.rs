//! The process's forks, signals and limits.

#[cfg(unix)]
use std::ffi::c_int;

use super::{RECORDER, Recorder};

#[cfg(unix)]
unsafe extern "C" {
    safe fn pthread_atfork(
        before: Option<extern "C" fn()>,
        in_parent: Option<extern "C" fn()>,
        in_child: Option<extern "C" fn()>,
    ) -> c_int;
}

pub(super) fn handle_forks() {
    #[cfg(unix)]
    pthread_atfork(None, None, Some(in_forked_child));
}

pub(crate) fn recorder() -> Option<&'static Recorder> {
    *RECORDER.get()?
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

/// A thread that `start` starts takes none of the program's signals.
pub(super) fn without_signals<R>(start: impl FnOnce() -> R) -> R {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        /// As large as any system's `sigset_t`.
        type Signals = [u64; 16];
        const SET_MASK: c_int = if cfg!(target_os = "linux") { 2 } else { 3 };
        unsafe extern "C" {
            safe fn sigfillset(set: &mut Signals) -> c_int;
            safe fn pthread_sigmask(how: c_int, set: &Signals, old: &mut Signals) -> c_int;
        }
        let (mut all, mut old) = ([0; 16], [0; 16]);
        if sigfillset(&mut all) == 0 && pthread_sigmask(SET_MASK, &all, &mut old) == 0 {
            let started = start();
            pthread_sigmask(SET_MASK, &old, &mut all);
            return started;
        }
    }
    start()
}

/// Writing past `ulimit -f` would kill the program.
pub(super) fn largest_file() -> u64 {
    #[cfg(all(unix, target_pointer_width = "64"))]
    {
        const FILE_SIZE: c_int = 1;
        unsafe extern "C" {
            safe fn getrlimit(resource: c_int, limits: &mut [u64; 2]) -> c_int;
        }
        let mut limits = [0; 2];
        if getrlimit(FILE_SIZE, &mut limits) == 0 {
            return limits[0];
        }
    }
    u64::MAX
}

/// Asks for these bytes of the file at once, which is cheaper than block by block as they are written.
pub(super) fn reserve(_file: &std::fs::File, _start: u64, _length: u64) {
    #[cfg(all(target_os = "linux", target_pointer_width = "64"))]
    {
        use std::os::fd::{AsFd, BorrowedFd};
        const KEEP_SIZE: c_int = 1;
        unsafe extern "C" {
            safe fn fallocate(file: BorrowedFd<'_>, mode: c_int, start: u64, length: u64) -> c_int;
        }
        fallocate(_file.as_fd(), KEEP_SIZE, _start, _length);
    }
}
