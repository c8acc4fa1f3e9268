//! Holds this thread, and what it starts, to some files.

use std::ffi::{c_int, c_long, c_ulong};
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use super::linux::{descriptor, syscall};

const CREATE_RULESET: c_long = 444;
const ADD_RULE: c_long = 445;
const RESTRICT_SELF: c_long = 446;
const PR_SET_NO_NEW_PRIVS: c_int = 38;

/// To execute a file, to read one and to list a directory.
const READ: u64 = 0b1101;
/// To execute, write, read and truncate, which is all that can be said of a file.
const OF_FILES: u64 = 0b111 | 1 << 14;
/// To make a device.
const DEVICES: u64 = 1 << 6 | 1 << 11;

/// Programs, libraries and what those read.
const SYSTEM: [&str; 13] = [
    "/bin",
    "/sbin",
    "/usr",
    "/lib",
    "/lib64",
    "/nix/store",
    "/etc",
    "/proc",
    "/sys",
    "/dev/urandom",
    "/dev/random",
    "/dev/zero",
    "/run/systemd/resolve",
];

#[repr(C, packed)]
struct Beneath {
    rights: u64,
    directory: c_int,
}

extern "C" {
    fn prctl(option: c_int, ...) -> c_int;
}

fn succeeded(result: c_long) -> io::Result<c_long> {
    (result >= 0)
        .then_some(result)
        .ok_or_else(io::Error::last_os_error)
}

pub fn restrict(readable: &[PathBuf], writable: Option<&Path>) -> io::Result<()> {
    let zero: c_ulong = 0;
    // SAFETY: each call gets the plain structure that it takes, with its size.
    unsafe {
        // The second version added a right to move files, and the third one to truncate them.
        let version = succeeded(syscall(CREATE_RULESET, zero, zero, zero + 1))?;
        let all: u64 = (1 << (12 + version.min(3))) - 1;
        let rules = descriptor(syscall(CREATE_RULESET, &all, zero + 8, zero))?;
        let readable = SYSTEM
            .iter()
            .map(Path::new)
            .chain(readable.iter().map(|path| &**path));
        let writable = writable.into_iter().chain([Path::new("/dev/null")]);
        for (path, rights) in readable
            .map(|path| (path, READ))
            .chain(writable.map(|path| (path, all & !DEVICES)))
        {
            let Ok(file) = File::open(path) else { continue };
            let rights = if path.is_dir() {
                rights
            } else {
                rights & OF_FILES
            };
            let rule = Beneath {
                rights,
                directory: file.as_raw_fd(),
            };
            succeeded(syscall(
                ADD_RULE,
                rules.as_raw_fd() as c_long,
                zero + 1,
                &rule,
                zero,
            ))?;
        }
        succeeded(prctl(PR_SET_NO_NEW_PRIVS, zero + 1, zero, zero, zero).into())?;
        succeeded(syscall(RESTRICT_SELF, rules.as_raw_fd() as c_long, zero)).map(drop)
    }
}
