//! A confined child, and its end.

use std::ffi::{c_char, c_int, c_long, c_ulong, CString};
use std::io;
use std::net::SocketAddr;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::{mpsc, Arc, Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use super::judge::{Judge, Notes};
use super::{landlock, seccomp, Reach, NOBODY};
use crate::lock;

const PIDFD_OPEN: c_long = 434;
const SIGKILL: c_int = 9;
/// A fault that makes the program write or allocate for ever must not fill the machine.
const LIMITS: [(c_int, u64); 3] = [(1, 256 << 20), (2, 8 << 30), (4, 0)];
/// The first second of 2020, which every given file dates from.
const LONG_AGO: i64 = 1_577_836_800;

#[repr(C)]
struct Poll {
    file: c_int,
    wanted: i16,
    seen: i16,
}

extern "C" {
    pub(super) fn syscall(number: c_long, ...) -> c_long;
    fn poll(files: *mut Poll, count: c_ulong, milliseconds: c_int) -> c_int;
    fn prlimit(process: c_int, resource: c_int, new: *const [u64; 2], old: *mut [u64; 2]) -> c_int;
    fn utimes(path: *const c_char, times: *const [[i64; 2]; 2]) -> c_int;
    fn kill(process: c_int, signal: c_int) -> c_int;
    fn geteuid() -> u32;
}

/// Takes what a system call returned that makes a descriptor.
pub(super) fn descriptor(result: c_long) -> io::Result<OwnedFd> {
    match result {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: it is new, and nothing else owns it.
        file => Ok(unsafe { OwnedFd::from_raw_fd(file as c_int) }),
    }
}

/// Waits, for ever if the time is negative. Returns whether there is something to read, and `None` if
/// the wait ended with no event.
pub(super) fn is_readable(file: &OwnedFd, milliseconds: c_int) -> Option<bool> {
    let mut request = Poll {
        file: file.as_raw_fd(),
        wanted: 1,
        seen: 0,
    };
    // SAFETY: it is one entry, of the type that the call takes.
    (unsafe { poll(&mut request, 1, milliseconds) } > 0).then_some(request.seen & 1 == 1)
}

/// An error says what this system lacks.
pub fn check() -> Result<(), String> {
    static FOUND: OnceLock<Result<(), String>> = OnceLock::new();
    let try_both = || {
        let landlock = landlock::restrict(&[], None);
        landlock.map_err(|error| {
            format!("Landlock is not available ({error}); it needs Linux 5.13 or later")
        })?;
        seccomp::listen()
            .map(drop)
            .map_err(|error| format!("seccomp refused a listener ({error})"))
    };
    let found = || thread::spawn(try_both).join().expect("it does not panic");
    FOUND.get_or_init(found).clone()
}

/// Gives it a process group of its own, which Ctrl-C does not reach and which can be ended as one.
pub fn set_apart(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

pub fn is_root() -> bool {
    // SAFETY: it only asks.
    unsafe { geteuid() == 0 }
}

/// PostgreSQL refuses to run as root.
pub fn without_root(command: &mut Command) -> &mut Command {
    if is_root() {
        command.uid(NOBODY).gid(NOBODY)
    } else {
        command
    }
}

/// A file's time shows in listings and in entity tags.
pub fn make_old(path: &Path) {
    if let Ok(path) = CString::new(path.as_os_str().as_bytes()) {
        // SAFETY: the path ends in NUL, and the times are two `timeval`s.
        unsafe { utimes(path.as_ptr(), &[[LONG_AGO, 0]; 2]) };
    }
}

/// The child is killed when this is dropped, with all that it has started.
pub struct Confined {
    pub child: Child,
    ended: OwnedFd,
    notes: Arc<Mutex<Notes>>,
}

impl Confined {
    /// Both restrictions bind a thread and whatever it starts, so a thread of its own takes them on.
    pub fn spawn(mut command: Command, reach: Reach) -> io::Result<Confined> {
        let (send_listener, listener) = mpsc::channel();
        let judge = Judge::new(reach.writable.clone(), reach.servers);
        let notes = Arc::clone(&judge.notes);
        thread::spawn(move || {
            listener
                .recv()
                .map(|listener| seccomp::serve(&listener, &judge))
        });
        let start = move || {
            landlock::restrict(&reach.readable, Some(&reach.writable))?;
            _ = send_listener.send(seccomp::listen()?);
            set_apart(&mut command).spawn()
        };
        let child = thread::spawn(start).join().expect("it does not panic")?;
        // SAFETY: the child has not been waited for, so the id is still its own.
        let ended = unsafe {
            for (resource, most) in LIMITS {
                prlimit(
                    child.id() as c_int,
                    resource,
                    &[most; 2],
                    std::ptr::null_mut(),
                );
            }
            descriptor(syscall(PIDFD_OPEN, child.id() as c_long, 0 as c_long))?
        };
        Ok(Confined {
            child,
            ended,
            notes,
        })
    }

    /// `None` if it is still running after that time.
    pub fn wait(&mut self, time: Duration) -> Option<ExitStatus> {
        is_readable(
            &self.ended,
            time.as_millis().min(c_int::MAX as u128) as c_int,
        )?;
        self.stop()
    }

    fn stop(&mut self) -> Option<ExitStatus> {
        if !std::mem::replace(&mut lock(&self.notes).has_ended, true) {
            // SAFETY: the child has not been waited for, so the group is still its own.
            unsafe { kill(-(self.child.id() as c_int), SIGKILL) };
        }
        self.child.wait().ok()
    }

    /// The ports that it was given, in the order in which it asked.
    pub fn listeners(&self) -> Vec<SocketAddr> {
        lock(&self.notes).listeners.clone()
    }

    pub fn refused(&self) -> Vec<String> {
        lock(&self.notes).refused.clone()
    }
}

impl Drop for Confined {
    fn drop(&mut self) {
        self.stop();
    }
}
