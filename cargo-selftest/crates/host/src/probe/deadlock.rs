//! Tells a probe that waits for ever from one that is only slow, without waiting for its time to run out.

#[cfg(target_os = "linux")]
use std::{fs, path::Path};

/// How often each of its threads has run, if none can wake but by another of them.
/// The same answer twice means that none will.
#[cfg(target_os = "linux")]
pub fn standstill(process: u32) -> Option<Vec<String>> {
    let root = Path::new("/proc").join(process.to_string());
    // The first is the test harness, which only waits for the others.
    let threads = fs::read_dir(root.join("task")).ok()?.flatten();
    let threads = threads.filter(|thread| thread.file_name() != *process.to_string());
    let asleep = |thread: fs::DirEntry| {
        let read = |name| fs::read_to_string(thread.path().join(name)).ok();
        let call = read("syscall")?;
        // Its number, then its arguments. The fourth of each of these is the time-out.
        let words: Vec<&str> = call.split(' ').collect();
        let is_endless = match (words[0].parse().ok()?, *words.get(4)?) {
            (libc::SYS_futex, time) => time == "0x0",
            (number, time) if is_poll(number) => time.ends_with("ffffffff") && !has_timer(&root),
            _ => false,
        };
        let status = read("status").filter(|_| is_endless)?;
        Some(
            status
                .lines()
                .filter(|line| line.contains("ctxt_switches"))
                .collect(),
        )
    };
    threads
        .map(asleep)
        .collect::<Option<Vec<_>>>()
        .filter(|all| !all.is_empty())
}

#[cfg(target_os = "linux")]
fn is_poll(number: libc::c_long) -> bool {
    #[cfg(target_arch = "x86_64")]
    if number == libc::SYS_epoll_wait {
        return true;
    }
    number == libc::SYS_epoll_pwait
}

/// Some runtimes give a poll no time-out, and have a timer's descriptor end it.
#[cfg(target_os = "linux")]
fn has_timer(process: &Path) -> bool {
    let mut targets = selftest_base::files::entries(&process.join("fd")).flat_map(fs::read_link);
    targets.any(|target| target.to_string_lossy().contains("timerfd"))
}

#[cfg(not(target_os = "linux"))]
pub fn standstill(_process: u32) -> Option<Vec<String>> {
    None
}
