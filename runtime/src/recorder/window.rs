//! The end of a recording file, mapped into memory. A write costs no system call, and the kernel keeps it
//! even if the process aborts.

use std::fs::File;
use std::ptr::NonNull;
use std::sync::atomic::{Ordering, compiler_fence};

/// A multiple of any size of page.
const ALIGNMENT: u64 = 64 << 10;
const BYTES: usize = 1 << 20;

pub(super) struct Window {
    memory: NonNull<u8>,
    /// How much of it holds frames.
    used: usize,
}

// SAFETY: nothing else points into the mapping.
unsafe impl Send for Window {}

impl Window {
    /// For a file whose frames end at `end`. The file grows by zeros, but not beyond `largest`.
    pub fn open(file: &File, end: u64, largest: u64) -> Option<Window> {
        let start = end - end % ALIGNMENT;
        (start + BYTES as u64 <= largest).then_some(())?;
        Some(Window {
            memory: system::map(file, start)?,
            used: (end - start) as usize,
        })
    }

    /// Returns whether there was room. A zero ends the recording, so the first byte comes last, and a
    /// kill leaves all of the frames or none.
    pub fn append(&mut self, frames: &[u8]) -> bool {
        let Some((first, rest)) = frames
            .split_first()
            .filter(|_| frames.len() <= BYTES - self.used)
        else {
            return false;
        };
        // SAFETY: the frames fit into what is left of the mapping.
        unsafe {
            let place = self.memory.add(self.used);
            place
                .add(1)
                .copy_from_nonoverlapping(NonNull::from(rest).cast(), rest.len());
            compiler_fence(Ordering::SeqCst);
            place.write_volatile(*first);
        }
        self.used += frames.len();
        true
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        system::unmap(self);
    }
}

#[cfg(all(target_os = "linux", target_pointer_width = "64", not(miri)))]
mod system {
    use std::ffi::c_int;
    use std::os::fd::{AsFd, BorrowedFd};

    use super::{BYTES, File, NonNull, Window};

    const READ_AND_WRITE: c_int = 3;
    const SHARED: c_int = 1;

    unsafe extern "C" {
        safe fn fallocate(file: BorrowedFd<'_>, mode: c_int, start: u64, length: u64) -> c_int;
        fn mmap(
            at: *mut u8,
            length: usize,
            access: c_int,
            flags: c_int,
            file: BorrowedFd<'_>,
            start: u64,
        ) -> *mut u8;
        fn munmap(at: *mut u8, length: usize) -> c_int;
    }

    pub fn map(file: &File, start: u64) -> Option<NonNull<u8>> {
        // Without its blocks, a full disk would be a signal.
        (fallocate(file.as_fd(), 0, start, BYTES as u64) == 0).then_some(())?;
        // SAFETY: the system chooses the address.
        let memory = unsafe {
            mmap(
                std::ptr::null_mut(),
                BYTES,
                READ_AND_WRITE,
                SHARED,
                file.as_fd(),
                start,
            )
        };
        NonNull::new(memory).filter(|_| memory.addr() != usize::MAX)
    }

    pub fn unmap(window: &mut Window) {
        // SAFETY: it is being dropped.
        unsafe { munmap(window.memory.as_ptr(), BYTES) };
    }
}

#[cfg(not(all(target_os = "linux", target_pointer_width = "64", not(miri))))]
mod system {
    use super::{File, NonNull, Window};

    pub fn map(_: &File, _: u64) -> Option<NonNull<u8>> {
        None
    }

    pub fn unmap(_: &mut Window) {}
}
