//! Runs the suites that are embedded in this program, with no cargo and no source.
//!
//! ```no_run
//! selftest::deploy_hook();
//! match selftest::deploy::run(&selftest::deploy::Options::default()) {
//!     Ok(report) if report.is_success() => println!("ready"),
//!     Ok(report) => eprintln!("{report}"),
//!     Err(error) => eprintln!("{error}"),
//! }
//! ```

#[cfg(not(unix))]
compile_error!("the `embed` feature of `selftest` needs a Unix target; build without it");

mod arguments;
mod command;
#[cfg(all(
    target_os = "linux",
    target_endian = "little",
    target_pointer_width = "64",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
mod confine;
#[cfg(not(all(
    target_os = "linux",
    target_endian = "little",
    target_pointer_width = "64",
    any(target_arch = "x86_64", target_arch = "aarch64")
)))]
mod confine {
    pub(super) fn this_thread(_: Option<&std::path::Path>) {}
}
mod forecast;
mod plan;
pub(crate) mod registry;
#[doc(hidden)]
pub mod scenario;
mod supervisor;
#[cfg(feature = "testlets")]
pub(crate) mod testlets;
mod worker;

use std::fmt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use self::forecast::Directory;
use self::plan::Planned;
use self::supervisor::Supervisor;
pub(crate) use self::worker::is_worker;
use crate::arbiter::Ending;
use crate::lock;
use crate::report::{CaseReport, Report};
pub use crate::schedule::Limits;
use crate::schedule::{Outcome, Runner, Scheduler, drive};
use crate::verdict::Mode;
use crate::visit::Visit;

/// Which cases to run, and how. The default is every case, isolated.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// Only the cases whose name contains this.
    pub filter: Option<String>,
    pub category: Option<String>,
    /// Only the suites of these components and of their callers.
    pub changed: Vec<String>,
    pub mode: Mode,
    /// How long each case may take.
    pub timeout: Duration,
    pub limits: Limits,
    /// The chance that the crate, component or service of this name is faulty.
    pub priors: Vec<(String, f64)>,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            filter: None,
            category: None,
            changed: Vec::new(),
            mode: Mode::default(),
            timeout: Duration::from_secs(60),
            limits: Limits::default(),
            priors: Vec::new(),
        }
    }
}

/// Why there was no run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// 2 if the options are wrong, 3 if the job could not be done.
    pub status: u8,
    pub cause: String,
    pub help: String,
}

impl Error {
    fn usage(cause: impl Into<String>, help: impl Into<String>) -> Error {
        Error {
            status: 2,
            cause: cause.into(),
            help: help.into(),
        }
    }

    fn unable(cause: impl Into<String>, help: impl Into<String>) -> Error {
        Error {
            status: 3,
            ..Error::usage(cause, help)
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n  help: {}", self.cause, self.help)
    }
}

impl std::error::Error for Error {}

/// `main` went through the hook, so this program can be started again as a worker.
static IS_HOOKED: AtomicBool = AtomicBool::new(false);

pub(crate) fn serve() {
    let mut arguments = std::env::args_os().skip(1);
    match arguments.next() {
        Some(first) if first == "--selftest" => {
            std::process::exit(command::main(arguments.collect()).into())
        }
        Some(first) if first == worker::FLAG => worker::main(arguments),
        _ => IS_HOOKED.store(true, Relaxed),
    }
}

/// Runs the cases in another process of this program, and blocks until they are done. It prints
/// nothing, and this process stays as it is.
pub fn run(options: &Options) -> Result<Report, Error> {
    if !IS_HOOKED.load(Relaxed) {
        return Err(Error::unable(
            "this program has not called `selftest::deploy_hook()`, so it cannot be its own worker",
            "make that call the first line of `main`",
        ));
    }
    execute(plan::select(options)?, options, &mut |_| {})
}

fn execute(
    plan: Vec<Planned>,
    options: &Options,
    show: &mut dyn FnMut(&CaseReport),
) -> Result<Report, Error> {
    let (held, runnable): (Vec<_>, Vec<_>) = plan
        .into_iter()
        .partition(|planned| planned.held_back.is_some());
    let (directory, plan) = Directory::plan(&runnable, options)?;
    let held_back = |planned: Planned| CaseReport {
        name: planned.case.name(),
        evidence: Ending::HeldBack(planned.held_back.unwrap_or_default()).into(),
        duration: Duration::ZERO,
    };
    let mut cases: Vec<CaseReport> = held.into_iter().map(held_back).collect();
    cases.iter().for_each(&mut *show);
    // One for each case in flight.
    let idle = Mutex::new(Vec::new());
    let run = |case: usize| {
        let taken = lock(&idle).pop();
        let mut supervisor = taken.unwrap_or_else(|| Supervisor::new(options));
        let evidence = supervisor.run(runnable[case].position, runnable[case].is_confined);
        lock(&idle).push(supervisor);
        evidence
    };
    let mut runner = Deployed { directory, show };
    let mut report = drive(Scheduler::new(plan), options.limits, &mut runner, &run)?;
    cases.append(&mut report.cases);
    Ok(Report { cases, ..report })
}

struct Deployed<'a> {
    directory: Directory,
    show: &'a mut dyn FnMut(&CaseReport),
}

impl Runner for Deployed<'_> {
    fn locate(&mut self, visit: &Visit, scheduler: &mut Scheduler) -> usize {
        self.directory.locate(visit, scheduler)
    }

    fn ended(&mut self, _: usize, report: &CaseReport, _: &Outcome) {
        (self.show)(report);
    }
}
