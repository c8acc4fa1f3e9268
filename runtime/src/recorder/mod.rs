//! The process's one recorder, which exists only if the environment arms it.

mod identity;
mod novelty;
mod process;
mod sink;
mod tap;

use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, Once, OnceLock};
use std::{env, fmt, fs, io};

use self::identity::Identity;
use self::novelty::Novelty;
use self::sink::Sink;
pub use self::tap::tap;
use crate::lock;
use crate::observe::{Observer, Types};
use crate::recording::{CRITERIA_VAR, Call, DIR_VAR, Link, POLICY_VAR, Policy, RunTimeCriteria};
use crate::secrets::Secrets;

const MAX_FILE_BYTES: u64 = 512 << 20;

/// `embed` alone records nothing, so the linker can drop the file format and the models.
const IS_BUILT_IN: bool = cfg!(feature = "hooks");

static RECORDER: OnceLock<Option<Recorder>> = OnceLock::new();

pub(crate) struct Recorder {
    types: Types,
    pub secrets: Secrets,
    pub identity: Identity,
    clock: AtomicU64,
    strays: AtomicU64,
    store: Store,
    novelty: Option<Mutex<Novelty>>,
    stopped: AtomicBool,
}

/// What is written together.
#[derive(Default)]
pub(crate) struct Batch {
    pub calls: Vec<Call>,
    pub links: Vec<Link>,
}

enum Store {
    File(Box<Mutex<Sink>>),
    Memory(Mutex<Vec<Call>>),
}

impl Recorder {
    /// The first call decides, from the environment, whether this process records.
    pub fn armed() -> Option<&'static Recorder> {
        if !IS_BUILT_IN {
            static DECLINED: Once = Once::new();
            DECLINED.call_once(decline);
            return None;
        }
        if let Some(tap) = tap::current() {
            return Some(tap);
        }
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
        process::install_handlers();
        Some(Recorder {
            novelty: read_criteria().map(Novelty::new).map(Mutex::new),
            ..Recorder::new(read_policy(), Store::File(Box::new(Mutex::new(sink))))
        })
    }

    /// One that only observes. It lasts as long as the process.
    pub fn observing(policy: Option<Policy>) -> &'static Recorder {
        Box::leak(Box::new(Recorder::new(
            policy,
            Store::Memory(Mutex::default()),
        )))
    }

    fn new(policy: Option<Policy>, store: Store) -> Recorder {
        Recorder {
            secrets: Secrets::new(policy.iter().flat_map(|policy| &policy.literals)),
            types: Types::new(policy),
            identity: Identity::new(),
            clock: AtomicU64::new(1),
            strays: AtomicU64::new(0),
            store,
            novelty: None,
            stopped: AtomicBool::new(false),
        }
    }

    /// Whether detail is given up as the recording grows. Under run-time criteria it stays small,
    /// and a value that is not seen could not be found new.
    pub fn rations(&self) -> bool {
        self.novelty.is_none() && self.has_file()
    }

    pub fn has_file(&self) -> bool {
        matches!(self.store, Store::File(_))
    }

    pub fn observer(&'static self, identity_only: bool) -> Observer {
        Observer::new(&self.types, &self.secrets, identity_only)
    }

    pub fn tick(&self) -> u64 {
        self.clock.fetch_add(1, Relaxed)
    }

    /// Counts the beginning or the end of an external call that has no context, and returns the count.
    pub fn strays(&self, call: &Call, has_context: bool) -> u64 {
        let site = &call.signature.site;
        match site.is_external && !has_context && !site.is_source() {
            true => self.strays.fetch_add(1, Relaxed),
            false => self.strays.load(Relaxed),
        }
    }

    /// Writes the batch at once, and returns how many bytes that took.
    pub fn write(
        &self,
        Batch {
            mut calls,
            mut links,
        }: Batch,
    ) -> usize {
        if !IS_BUILT_IN {
            return 0;
        }
        if let Store::Memory(kept) = &self.store {
            lock(kept).append(&mut calls);
        }
        // A forked child must not wait for this lock either.
        if let Some(novelty) = self
            .novelty
            .as_ref()
            .filter(|_| !self.stopped.load(Relaxed))
        {
            calls = lock(novelty).filter(calls);
            links.retain(|link| calls.iter().any(|call| call.start == link.call));
        }
        if calls.is_empty() && links.is_empty() {
            return 0;
        }
        self.with_sink(|sink| sink.append(&mut calls, &links, &self.secrets))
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
        let Store::File(sink) = &self.store else {
            return None;
        };
        // A forked child must not wait for a lock that a thread of its parent held.
        if self.stopped.load(Relaxed) {
            return None;
        }
        let mut sink = lock(sink);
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

fn decline() {
    crate::hooks::listener_left();
    if env::var_os(DIR_VAR).is_some_and(|dir| !dir.is_empty()) {
        warn(format_args!(
            "this build has no recorder; add `--features selftest/hooks`"
        ));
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

fn read_criteria() -> Option<RunTimeCriteria> {
    let criteria = env::var(CRITERIA_VAR).ok()?.parse().inspect_err(|name| {
        warn(format_args!(
            "{CRITERIA_VAR} names `{name}`, so every call is stored; choose from interaction-change, interaction-frequency and io-change"
        ))
    });
    criteria
        .ok()
        .filter(|criteria| *criteria != RunTimeCriteria::default())
}

/// Unlike `eprintln!`, this cannot panic.
fn warn(message: fmt::Arguments<'_>) {
    _ = writeln!(io::stderr(), "warning: selftest: {message}");
}
