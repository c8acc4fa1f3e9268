//! Ends what the command has started, if the command is killed.
//!
//! Cargo and the tests that it runs would go on, and a test that hangs would do so for ever.

use std::io::{PipeWriter, Read, Write};
use std::time::Duration;
use std::{env, fs, process, thread};

/// All that we start inherits it, but for confined children, which die with us anyway.
const MARK_VAR: &str = "SELFTEST_STARTED_BY";
/// How long a process has to end by itself.
const GRACE: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// A second process, which acts unless this is dropped first.
pub struct Reaper {
    process: libc::pid_t,
    lifeline: PipeWriter,
}

impl Reaper {
    /// # Safety
    /// The process must have only one thread.
    pub unsafe fn start() -> Option<Reaper> {
        let (mut ended, lifeline) = std::io::pipe().ok()?;
        let mark = format!("{}-{}", process::id(), fastrand::u64(..));
        // SAFETY: with one thread, the environment may be changed, and a forked child may do anything.
        unsafe {
            env::set_var(MARK_VAR, &mark);
            match libc::fork() {
                -1 => None,
                0 => {
                    drop(lifeline);
                    // Out of the reach of Ctrl-C, and of whoever waits for our output to close.
                    libc::setpgid(0, 0);
                    libc::prctl(libc::PR_SET_NAME, c"selftest-reaper".as_ptr());
                    (0..3).for_each(|standard| _ = libc::close(standard));
                    if ended.read_exact(&mut [0]).is_err() {
                        reap(&format!("{MARK_VAR}={mark}"));
                    }
                    libc::_exit(0)
                }
                process => Some(Reaper { process, lifeline }),
            }
        }
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        if !thread::panicking() && self.lifeline.write_all(&[0]).is_ok() {
            // SAFETY: it is our child, and no status is asked for.
            unsafe { libc::waitpid(self.process, std::ptr::null_mut(), 0) };
        }
    }
}

/// A daemon that others may use, such as a compiler cache, has a session of its own and is spared.
fn marked(mark: &str) -> Vec<libc::pid_t> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let processes = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let has_mark = |process: &libc::pid_t| {
        let variables = fs::read(format!("/proc/{process}/environ")).unwrap_or_default();
        variables
            .split(|byte| *byte == 0)
            .any(|variable| variable == mark.as_bytes())
    };
    // SAFETY: it only asks.
    let is_near = |process: &libc::pid_t| unsafe { libc::getsid(*process) == libc::getsid(0) };
    processes.filter(is_near).filter(has_mark).collect()
}

fn reap(mark: &str) {
    let rounds = GRACE.as_millis() / POLL_INTERVAL.as_millis();
    let mut asked = Vec::new();
    for round in 0..2 * rounds {
        let left = marked(mark);
        if left.is_empty() {
            return;
        }
        let is_last_call = round >= rounds;
        let signal = if is_last_call {
            libc::SIGKILL
        } else {
            libc::SIGTERM
        };
        for &process in &left {
            if is_last_call || !asked.contains(&process) {
                // SAFETY: it is one that the command started.
                unsafe { libc::kill(process, signal) };
            }
        }
        asked = left;
        thread::sleep(POLL_INTERVAL);
    }
}
