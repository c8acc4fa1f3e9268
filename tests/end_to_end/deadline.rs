//! Ends the run if a test waits for something that never comes.

use std::fs;
use std::io::Write;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread;
use std::time::Duration;

/// The slowest test builds the command, beside the builds of others.
const LIMIT: Duration = Duration::from_secs(30 * 60);

thread_local! {
    /// Each test has a thread, so this is dropped when the test ends.
    static RUNNING: Sender<()> = start_watching();
}

fn descendants(process: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{process}/task"))
        .into_iter()
        .flatten()
        .flatten();
    let lists = threads.flat_map(|entry| fs::read_to_string(entry.path().join("children")));
    let children = String::from_iter(lists);
    let children = children.split_whitespace().flat_map(str::parse);
    children
        .flat_map(|child| [vec![child], descendants(child)].concat())
        .collect()
}

fn start_watching() -> Sender<()> {
    let (running, ended) = channel();
    let test = thread::current().name().unwrap_or("a test").to_owned();
    thread::spawn(move || {
        if ended.recv_timeout(LIMIT) == Err(RecvTimeoutError::Timeout) {
            // The harness would keep what `eprintln!` prints.
            _ = writeln!(std::io::stderr(), "{test} has not ended after {LIMIT:?}");
            for process in descendants(std::process::id()) {
                // SAFETY: it has no preconditions.
                unsafe { libc::kill(process.cast_signed(), libc::SIGKILL) };
            }
            std::process::exit(101);
        }
    });
    running
}

/// From its first call, the test that is running has a limited time.
pub fn watch() {
    RUNNING.with(|_| {});
}
