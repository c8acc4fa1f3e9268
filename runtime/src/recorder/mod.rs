//! The process's one recorder, which exists only if the environment arms it.

mod identity;
mod novelty;
pub(crate) mod process;
mod production;
mod sink;
mod tap;
mod window;

use std::borrow::Borrow;
use std::io::Write;
use std::path::{self, Path};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Once, OnceLock};
use std::{env, fmt, fs, io};

use self::identity::Identity;
use self::novelty::Novelty;
pub(crate) use self::production::Repeats;
use self::production::{Meter, Production, Settings};
use self::sink::{HEADER_BYTES, Sink};
pub use self::tap::tap;
use crate::lock;
use crate::observe::{Observer, Types};
use crate::recording::{
    CRITERIA_VAR, Call, DIR_VAR, EXTENSION, Encoder, Link, MOST_BYTES, Outcome, POLICY_VAR,
    PRODUCTION_VAR, Policy, RunTimeCriteria, Signature, TESTS_VAR,
};
use crate::secrets::Secrets;
use crate::secrets::find::Scope;

/// `embed` alone records nothing, so the linker can drop the file format and the models.
const IS_BUILT_IN: bool = cfg!(feature = "hooks");

static RECORDER: OnceLock<Option<&'static Recorder>> = OnceLock::new();
pub(crate) static IS_PAUSED: AtomicBool = AtomicBool::new(false);

/// A call that borrows its signature, since a count of references would pass from core to core.
pub(crate) type Live = Call<&'static Arc<Signature>>;

pub(crate) struct Recorder {
    types: Types,
    pub secrets: Secrets,
    pub identity: Identity,
    clock: AtomicU64,
    strays: AtomicU64,
    store: Store,
    novelty: Option<Mutex<Novelty>>,
    stopped: AtomicBool,
    is_of_tests: bool,
}

enum Store {
    File(Box<Mutex<Sink>>),
    Production(Box<Production>),
    Memory(Mutex<Vec<Call>>),
}

impl Recorder {
    /// The first call decides, from the environment, whether this process records. If so, it calls `on_start`.
    pub fn armed(on_start: fn()) -> Option<&'static Recorder> {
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
            let recorder = dir.and_then(|dir| {
                let failed = |error: &io::Error| {
                    warn(format_args!(
                        "cannot record into {}: {error}",
                        dir.display()
                    ))
                };
                Recorder::start(Path::new(&dir))
                    .inspect_err(failed)
                    .ok()
                    .inspect(|_| on_start())
            });
            if recorder.is_none() {
                crate::listeners::listener_left();
            }
            recorder
        });
        recorder.filter(|recorder| !recorder.stopped.load(Relaxed))
    }

    fn start(dir: &Path) -> io::Result<&'static Recorder> {
        // The program may change its directory.
        let (dir, identity) = (path::absolute(dir)?, Identity::new());
        let store = match read_settings()? {
            Some(settings) => Store::Production(Box::new(Production::new(
                dir,
                settings,
                identity.new_span(),
            ))),
            None => {
                fs::create_dir_all(&dir)?;
                let most = process::largest_file()
                    .min(MOST_BYTES)
                    .checked_sub(HEADER_BYTES);
                let path = dir.join(identity.name()).with_extension(EXTENSION);
                let sink = Sink::create(
                    path,
                    Encoder::default(),
                    most.ok_or(io::ErrorKind::FileTooLarge)?,
                )?;
                Store::File(Box::new(Mutex::new(sink)))
            }
        };
        let recorder: &Recorder = Box::leak(Box::new(Recorder {
            novelty: read_criteria().map(Novelty::new).map(Mutex::new),
            identity,
            is_of_tests: env::var_os(TESTS_VAR).is_some(),
            ..Recorder::new(read_policy(), store)
        }));
        if let Some(production) = recorder.production() {
            production.start(&recorder.secrets, recorder.identity.name())?;
        }
        process::handle_forks();
        Ok(recorder)
    }

    /// One that only observes. It lasts as long as the process.
    pub fn observing(policy: Option<Policy>) -> &'static Recorder {
        Box::leak(Box::new(Recorder::new(
            policy,
            Store::Memory(Mutex::default()),
        )))
    }

    fn new(policy: Option<Policy>, store: Store) -> Recorder {
        let secrets =
            |scope| Secrets::sparing(policy.iter().flat_map(|policy| &policy.literals), scope);
        Recorder {
            secrets: match store {
                // What is recorded in production leaves the machine.
                Store::Production(_) => secrets(Scope::All).with_environment(),
                Store::File(_) => secrets(Scope::Secrets).with_environment(),
                Store::Memory(_) => secrets(Scope::Secrets),
            },
            types: Types::new(policy),
            identity: Identity::new(),
            clock: AtomicU64::new(1),
            strays: AtomicU64::new(0),
            store,
            novelty: None,
            stopped: AtomicBool::new(false),
            is_of_tests: false,
        }
    }

    fn production(&self) -> Option<&Production> {
        match &self.store {
            Store::Production(production) if IS_BUILT_IN => Some(production),
            _ => None,
        }
    }

    pub fn is_in_production(&self) -> bool {
        self.production().is_some()
    }

    /// Whether detail is given up as the recording grows. Under run-time criteria it stays small,
    /// and a value that is not seen could not be found new. Production has budgets of its own.
    pub fn rations(&self) -> bool {
        self.novelty.is_none() && matches!(self.store, Store::File(_))
    }

    /// Whether the later rounds of a test's loop are left out.
    pub fn cuts_loops(&self) -> bool {
        self.is_of_tests && self.rations()
    }

    pub fn has_file(&self) -> bool {
        !matches!(self.store, Store::Memory(_))
    }

    /// Whether nothing in this process will look inside the values.
    pub fn packs(&self) -> bool {
        self.novelty.is_none() && self.has_file()
    }

    pub fn is_paused(&self) -> bool {
        self.has_file()
            && (IS_PAUSED.load(Relaxed)
                || self.production().is_some_and(Production::is_switched_off))
    }

    /// Whether some behaviours are left out by choice.
    pub fn selects(&self) -> bool {
        self.is_in_production() || self.is_paused()
    }

    /// Whether to record the thread's behaviour of this number.
    pub fn takes(&self, thread: u64, number: u64, repeats: &Repeats) -> bool {
        self.production()
            .is_none_or(|production| production.takes(thread, number, repeats))
    }

    pub fn meter(&self) -> Option<Meter<'_>> {
        self.production()?.meter()
    }

    pub fn observer(&'static self, identity_only: bool) -> Observer {
        let is_spared =
            !tap::wants_values() && tap::current().is_some_and(|it| std::ptr::eq(it, self));
        Observer::new(&self.types, &self.secrets, identity_only || is_spared)
    }

    pub fn tick(&self, thread: u64) -> u64 {
        match self.production() {
            Some(production) => production.clock.tick(thread),
            None => self.clock.fetch_add(1, Relaxed),
        }
    }

    /// Counts the beginning or the end of an external call that has no context, and returns the count.
    pub fn strays(&self, signature: &Signature, has_context: bool) -> u64 {
        let site = &signature.site;
        match site.is_external && !has_context && !site.is_source() {
            true => self.strays.fetch_add(1, Relaxed),
            false => self.strays.load(Relaxed),
        }
    }

    /// Takes one behaviour from this thread, and returns how many bytes of the file that took.
    /// It calls `on_news` if the run-time criteria find it new.
    pub fn write(
        &self,
        thread: u64,
        calls: &mut [Live],
        links: &[Link],
        on_news: &dyn Fn(),
    ) -> usize {
        // A forked child must not wait for a lock that a thread of its parent held.
        if !IS_BUILT_IN || self.stopped.load(Relaxed) {
            return 0;
        }
        match (&self.store, &self.novelty) {
            (Store::Memory(kept), _) => {
                lock(kept).extend(calls.iter_mut().map(owned));
                0
            }
            (_, Some(novelty)) => {
                let mut novelty = match (self.production(), novelty.try_lock()) {
                    (_, Ok(novelty)) => novelty,
                    (None, _) => lock(novelty),
                    (Some(production), Err(_)) => {
                        production.note_dropped(thread);
                        return 0;
                    }
                };
                let mut calls = novelty.filter(calls.iter_mut().map(owned).collect());
                drop(novelty);
                if !calls.is_empty() {
                    on_news();
                }
                let is_kept = |link: &&Link| calls.iter().any(|call| call.start == link.call);
                let links = Vec::from_iter(links.iter().filter(is_kept).cloned());
                self.store(thread, &mut calls, &links)
            }
            _ => self.store(thread, calls, links),
        }
    }

    fn store(
        &self,
        thread: u64,
        calls: &mut [Call<impl Borrow<Arc<Signature>>>],
        links: &[Link],
    ) -> usize {
        if calls.is_empty() && links.is_empty() {
            return 0;
        }
        if let Some(production) = self.production() {
            production.append(thread, calls, links, &self.secrets);
        }
        self.with_sink(|sink| sink.append(calls, links, &self.secrets))
            .unwrap_or(0)
    }

    /// Takes a secret that was just learned out of what is already written.
    pub fn rewrite_if_due(&self) {
        if IS_BUILT_IN && self.secrets.has_news() {
            self.with_sink(|sink| sink.catch_up(&self.secrets));
        }
    }

    pub fn exiting(&self) {
        if !self.stopped.load(Relaxed) {
            self.secrets.learn_from_environment();
        }
        self.with_sink(|sink| sink.hurry(&self.secrets));
        if let Some(production) = self.production().filter(|_| !self.stopped.load(Relaxed)) {
            production.close();
        }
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

impl Live {
    /// Moves its values into a call that holds the signature in this way.
    pub(crate) fn take<S>(&mut self, signature: S) -> Call<S> {
        Call {
            signature,
            start: self.start,
            end: self.end,
            parent: self.parent,
            thread: self.thread,
            args: std::mem::take(&mut self.args),
            after: std::mem::take(&mut self.after),
            outcome: std::mem::replace(&mut self.outcome, Outcome::Unseen),
            truncated: self.truncated,
        }
    }
}

fn owned(call: &mut Live) -> Call {
    call.take(Arc::clone(call.signature))
}

#[cfg(feature = "hooks")]
pub(crate) fn dropped() -> u64 {
    process::recorder()
        .and_then(Recorder::production)
        .map_or(0, Production::dropped)
}

fn read_settings() -> io::Result<Option<Settings>> {
    let text = env::var_os(PRODUCTION_VAR).filter(|text| !text.is_empty());
    let settings = text.map(|text| text.to_string_lossy().parse()).transpose();
    settings.map_err(|flaw| io::Error::other(format!("in {PRODUCTION_VAR}, {flaw}")))
}

fn decline() {
    crate::listeners::listener_left();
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
