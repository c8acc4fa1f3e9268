//! Hands cases to a worker, and replaces one that dies or hangs.

use std::fs::DirBuilder;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use super::worker::{CONFINED, EARLY, FLAG, LAST, READY, kill_group};
use super::{Error, Options};
use crate::arbiter::{Ending, Evidence};
use crate::recording::DIR_VAR;
use crate::verdict::Mode;

/// How long a worker that prints much may wait for its output to be read.
const POLL: Duration = Duration::from_millis(10);
const LONGEST_DRAIN: Duration = Duration::from_millis(200);
/// A short time-out is meant for the cases, and not for loading the program.
const LEAST_TIME_TO_START: Duration = Duration::from_secs(10);
/// The end of a case's output that is kept.
const KEPT_BYTES: usize = 16 << 10;

pub(super) struct Supervisor<'a> {
    options: &'a Options,
    /// A free one and a confined one, since confinement cannot be taken off.
    workers: [Option<Worker>; 2],
}

struct Worker {
    child: Child,
    is_reaped: bool,
    channel: UnixStream,
    output: UnixStream,
    /// What has come on the channel since its last whole line.
    unread: Vec<u8>,
    printed: Vec<u8>,
    /// It is dropped after the process has ended.
    _temporary: Option<Temporary>,
}

/// All that a confined worker can write to.
struct Temporary(PathBuf);

impl Temporary {
    /// `None` on a file system that is read-only.
    fn create() -> Option<Temporary> {
        let unique = RandomState::new().hash_one(std::process::id());
        let path = std::env::temp_dir().join(format!("selftest-{unique:016x}"));
        DirBuilder::new().mode(0o700).create(&path).ok()?;
        Some(Temporary(path))
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        _ = std::fs::remove_dir_all(&self.0);
    }
}

impl<'a> Supervisor<'a> {
    pub fn new(options: &'a Options) -> Supervisor<'a> {
        Supervisor {
            options,
            workers: [None, None],
        }
    }

    pub fn run(&mut self, position: usize, is_confined: bool) -> Result<Evidence, Error> {
        let idle = self.workers[usize::from(is_confined)].take();
        let mut worker = idle.map_or_else(|| self.start(is_confined), Ok)?;
        // If the worker is gone, reading tells how.
        _ = worker.channel.write_all(format!("{position}\n").as_bytes());
        let (start, mut so_far) = (Instant::now(), Evidence::from(Ending::TimedOut));
        let answer = loop {
            let line = worker.line(self.options.timeout.saturating_sub(start.elapsed()));
            match line.as_ref().ok().and_then(|line| line.strip_prefix(EARLY)) {
                Some(early) => so_far = Evidence::decode(early).unwrap_or(so_far),
                None => break line,
            }
        };
        let is_fit = answer.as_ref().is_ok_and(|line| !line.starts_with(LAST));
        let mut evidence = answer.map_or_else(
            |ending| Evidence { ending, ..so_far },
            |line| {
                Evidence::decode(line.strip_prefix(LAST).unwrap_or(&line))
                    .unwrap_or_else(|| Ending::Aborted("its answer is damaged".to_owned()).into())
            },
        );
        let printed = worker.take_printed();
        match &mut evidence.ending {
            _ if printed.is_empty() => {}
            // The panic hook has printed the same, with its place.
            Ending::Failed(why) if printed.contains(why.trim()) => *why = printed,
            Ending::Failed(why) | Ending::Aborted(why) => *why = format!("{why}\n{printed}"),
            _ => {}
        }
        self.workers[usize::from(is_confined)] = is_fit.then_some(worker);
        Ok(evidence)
    }

    fn start(&self, is_confined: bool) -> Result<Worker, Error> {
        let failed = |why: String| {
            Error::unable(
                format!("could not start this program again as a worker: {why}"),
                "check that it may start processes, and that `selftest::deploy_hook()` is the first line of `main`",
            )
        };
        let mut worker = Worker::spawn(self.options.mode, is_confined)
            .map_err(|error| failed(error.to_string()))?;
        match worker.line(self.options.timeout.max(LEAST_TIME_TO_START)) {
            Ok(line) if line == READY => Ok(worker),
            Err(Ending::Aborted(why)) => Err(failed(format!("{why}\n{}", worker.take_printed()))),
            _ => Err(failed("it did not answer".to_owned())),
        }
    }
}

/// The link in `/proc` still leads to this program after a deployment has replaced its file.
fn this_program() -> io::Result<PathBuf> {
    let link = Path::new("/proc/self/exe");
    if link.exists() {
        return Ok(link.to_owned());
    }
    std::env::current_exe()
        .or_else(|error| std::env::args_os().next().map(PathBuf::from).ok_or(error))
}

impl Worker {
    fn spawn(mode: Mode, is_confined: bool) -> io::Result<Worker> {
        let (channel, their_channel) = UnixStream::pair()?;
        let (output, their_output) = UnixStream::pair()?;
        channel.set_read_timeout(Some(POLL))?;
        output.set_read_timeout(Some(POLL))?;
        let temporary = is_confined.then(Temporary::create).flatten();
        let directory = temporary.as_ref().map(|temporary| &temporary.0);
        let child = Command::new(this_program()?)
            .arg0(std::env::args_os().next().unwrap_or_default())
            .args([FLAG, &mode.encode()])
            .args(is_confined.then_some(CONFINED))
            .args(directory)
            .envs(directory.map(|directory| ("TMPDIR", directory)))
            .env_remove(DIR_VAR)
            .stdin(OwnedFd::from(their_channel))
            .stdout(OwnedFd::from(their_output.try_clone()?))
            .stderr(OwnedFd::from(their_output))
            .process_group(0)
            .spawn()?;
        Ok(Worker {
            child,
            is_reaped: false,
            channel,
            output,
            unread: Vec::new(),
            printed: Vec::new(),
            _temporary: temporary,
        })
    }

    /// The next line that it sends, or how it ended without one.
    fn line(&mut self, timeout: Duration) -> Result<String, Ending> {
        let (start, mut buffer) = (Instant::now(), [0; 4096]);
        loop {
            if let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
                return Ok(
                    String::from_utf8_lossy(self.unread.drain(..=end).as_slice()).into_owned(),
                );
            }
            if start.elapsed() > timeout {
                return Err(Ending::TimedOut);
            }
            match self.channel.read(&mut buffer) {
                Ok(length @ 1..) => self.unread.extend(&buffer[..length]),
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted
                    ) =>
                {
                    self.drain();
                }
                _ => return Err(Ending::Aborted(self.end())),
            }
        }
    }

    /// Reads output until it pauses, but not for long, so that a case which never stops printing
    /// still times out.
    fn drain(&mut self) {
        let (start, mut buffer) = (Instant::now(), [0; 4096]);
        while start.elapsed() < LONGEST_DRAIN
            && let Ok(length @ 1..) = self.output.read(&mut buffer)
        {
            self.printed.extend(&buffer[..length]);
            self.printed
                .drain(..self.printed.len().saturating_sub(KEPT_BYTES));
        }
    }

    /// The case has ended, so there is nothing to wait for.
    fn take_printed(&mut self) -> String {
        _ = self.output.set_nonblocking(true);
        self.drain();
        _ = self.output.set_nonblocking(false);
        let printed = std::mem::take(&mut self.printed);
        String::from_utf8_lossy(&printed).trim().to_owned()
    }

    /// Says how it ended. A process that is already exiting keeps its own status.
    fn end(&mut self) -> String {
        // Once it is reaped, its id may be another process's.
        if !std::mem::replace(&mut self.is_reaped, true) {
            kill_group(self.child.id());
            _ = self.child.kill();
        }
        match self.child.wait() {
            Ok(status) => format!("its process ended with {status}"),
            Err(_) => "its process ended".to_owned(),
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.end();
    }
}
