//! In a seeded binary, takes the fault from the environment, and shares the switches that are passed
//! through a file. A server is killed, and so could not write them at its end.

use std::os::fd::AsRawFd;

use crate::switches;

unsafe extern "C" {
    fn mmap(
        address: *mut u8,
        length: usize,
        rights: i32,
        flags: i32,
        file: i32,
        offset: i64,
    ) -> *mut u8;
}

#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
static START: extern "C" fn() = {
    extern "C" fn start() {
        const READ_AND_WRITE: i32 = 3;
        const SHARED_AND_FIXED: i32 = 0x11;
        let mutant = std::env::var("SELFTEST_MUTANT").unwrap_or_default();
        if let Some((Ok(switch), Ok(setting))) = mutant
            .split_once(' ')
            .map(|it| (it.0.parse(), it.1.parse()))
        {
            switches::turn_on((switch, setting));
        }
        let open = |path| {
            std::fs::File::options()
                .read(true)
                .write(true)
                .create(true)
                .truncate(false)
                .open(path)
                .ok()
        };
        let (notes, length) = switches::notes();
        if let Some(file) = std::env::var_os("SELFTEST_NOTES").and_then(open)
            && file.set_len(length as u64).is_ok()
        {
            // SAFETY: the notes fill whole pages, and nothing has been noted yet.
            unsafe {
                mmap(
                    notes,
                    length,
                    READ_AND_WRITE,
                    SHARED_AND_FIXED,
                    file.as_raw_fd(),
                    0,
                )
            };
        }
    }
    start
};
