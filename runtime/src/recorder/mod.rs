//! The process's one recorder, which exists only if the environment arms it.

mod process;
mod sink;

use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::{env, fmt, fs, io};

use self::sink::Sink;
use crate::lock;
use crate::observe::{Observer, Types};
use crate::recording::{Call, DIR_VAR, POLICY_VAR, Policy};
use crate::secrets::Secrets;

const MAX_FILE_BYTES: u64 = 512 << 20;

static RECORDER: OnceLock<Option<Recorder>> = OnceLock::new();

pub(crate) struct Recorder {
    types: Types,
    pub secrets: Secrets,
    clock: AtomicU64,
    sink: Mutex<Sink>,
    stopped: AtomicBool,
}

impl Recorder {
    /// The first call decides, from the environment, whether this process records.
    pub fn armed() -> Option<&'static Recorder> {
        let recorder = RECORDER.get_or_init(|| {
            let dir = env::var_os(DIR_VAR).filter(|dir| !dir.is_empty());
            let recorder = dir.and_then(|dir| Recorder::start(Path::new(&dir)));
            if recorder.is_none() {
                crate::hooks::listener_left();
            }
            recorder
        });
        recorder
            .as_ref()
            .filter(|recorder| !recorder.stopped.load(Relaxed))
    }

    fn start(dir: &Path) -> Option<Recorder> {
        let sink = Sink::create(dir, MAX_FILE_BYTES)
            .inspect_err(|error| {
                warn(format_args!(
                    "cannot record into {}: {error}",
                    dir.display()
                ))
            })
            .ok()?;
        let policy = read_policy();
        process::install_handlers();
        Some(Recorder {
            secrets: Secrets::new(policy.iter().flat_map(|policy| &policy.literals)),
            types: Types::new(policy),
            clock: AtomicU64::new(1),
            sink: Mutex::new(sink),
            stopped: AtomicBool::new(false),
        })
    }

    pub fn observer(&'static self, identity_only: bool) -> Observer {
        Observer::new(&self.types, &self.secrets, identity_only)
    }

    pub fn tick(&self) -> u64 {
        self.clock.fetch_add(1, Relaxed)
    }

    /// Writes the calls at once, and returns how many bytes that took.
    pub fn write(&self, calls: &mut [Call]) -> usize {
        self.with_sink(|sink| sink.append(calls, &self.secrets))
            .unwrap_or(0)
    }

    /// Takes a secret that was just learned out of what is already written.
    pub fn rewrite_if_due(&self) {
        if self.secrets.has_news() {
            self.with_sink(|sink| sink.catch_up(&self.secrets));
        }
    }

    fn exiting(&self) {
        self.with_sink(|sink| sink.hurry(&self.secrets));
    }

    /// The first failure ends the recording.
    fn with_sink<R>(&self, action: impl FnOnce(&mut Sink) -> io::Result<R>) -> Option<R> {
        // A forked child must not wait for a lock that a thread of its parent held.
        if self.stopped.load(Relaxed) {
            return None;
        }
        let mut sink = lock(&self.sink);
        if self.stopped.load(Relaxed) {
            return None;
        }
        let error = match action(&mut sink) {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        self.stopped.store(true, Relaxed);
        sink.abandon(&self.secrets);
        drop(sink);
        warn(format_args!("recording stopped: {error}"));
        None
    }
}

fn read_policy() -> Option<Policy> {
    let path = env::var_os(POLICY_VAR)?;
    let policy = fs::read(&path)
        .ok()
        .and_then(|bytes| Policy::decode(&bytes));
    if policy.is_none() {
        warn(format_args!(
            "cannot read {}, so most values will be opaque; use the same version of `selftest` and `cargo selftest`",
            path.display()
        ));
    }
    policy
}

/// Unlike `eprintln!`, this cannot panic.
fn warn(message: fmt::Arguments<'_>) {
    _ = writeln!(io::stderr(), "warning: selftest: {message}");
}
