//! What the engines ask of the probe, and what it answers.

use std::ops::RangeInclusive;
use std::sync::Mutex;

use selftest::recording::Call;
use selftest::value::Value;
use selftest_base::exit::Result;
use selftest_base::ty::Ty;
use selftest_source::mutants::{Mutant, MutantId};
use selftest_source::tokio;

use crate::case::Case;
use crate::subject::Reject;

/// How many different surroundings a case is tried in.
pub const ENVIRONMENTS: usize = 3;

/// So many runners work side by side. It does not follow the number of cores, since what a process
/// has run before may decide what a case does in it.
pub const LANES: usize = 8;

/// Builds what cases need, and runs them.
pub trait Executor: Runner {
    /// Makes ready to run these cases, and any that are made by leaving steps out of them.
    fn prepare(&mut self, cases: &mut dyn Iterator<Item = &Case>) -> Result<()>;

    /// Like `prepare`, for [`Request::OtherBuild`].
    fn prepare_other_build(&mut self, cases: &mut dyn Iterator<Item = &Case>) -> Result<()>;

    /// Seeds the faults, if that is not done yet, and makes ready to try them on all the cases that
    /// it is prepared for.
    fn prepare_mutants(&mut self) -> Result<()>;

    /// Calls `work` with the number and the runner of each of the first `count` lanes, on every core.
    fn in_lanes(&mut self, count: usize, work: &(dyn Fn(usize, &mut dyn Runner) + Sync));
}

/// Deals the items out to the lanes. The results are in the order of the items.
pub fn side_by_side<T: Send, R: Send>(
    executor: &mut dyn Executor,
    items: impl IntoIterator<Item = T>,
    work: impl Fn(&mut dyn Runner, T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let slots = Vec::from_iter(items.into_iter().map(|item| Mutex::new((Some(item), None))));
    executor.in_lanes(slots.len().min(LANES), &|lane, runner| {
        for mut slot in slots.iter().skip(lane).step_by(LANES).flat_map(Mutex::lock) {
            slot.1 = slot.0.take().map(|item| work(runner, item));
        }
    });
    slots
        .into_iter()
        .filter_map(|slot| slot.into_inner().ok()?.1)
        .collect()
}

/// Runs cases on the real, compiled code.
pub trait Runner {
    /// rustc's objection to one of the steps.
    fn compile_error(&self, case: &Case) -> Option<String>;

    /// How many of its steps the probe is not prepared for.
    fn novelty(&self, case: &Case) -> usize;

    fn run(&mut self, case: &Case, request: Request) -> Result<Run>;

    /// Runs many cases without waiting for each. `None` if that did not go well, and they must be run one by one.
    fn run_together(&mut self, cases: &[&Case], request: Request) -> Result<Option<Vec<Run>>>;

    /// Runs the case once in each of these variations of the clock and the environment. It returns
    /// the runs that differ, and stops early at a fault or once it has many.
    fn vary(
        &mut self,
        case: &Case,
        variations: RangeInclusive<u32>,
        shown: Shown,
    ) -> Result<Vec<Run>>;

    /// Whether a case of the service has hung or crashed, which is too slow to risk often.
    fn has_crashed(&self, service: &str) -> bool;

    /// The function of the crate that a site is in.
    fn function_at(&self, site: SiteId) -> Option<&str>;

    /// All that were seeded or withdrawn, by their ids.
    fn mutants(&self) -> &[Mutant];

    /// Runs the case with no mutant on, and tells which it gets to.
    fn reach(&mut self, case: &Case) -> Result<Reach>;

    /// Runs the case once with each mutant.
    fn try_mutants(&mut self, case: &Case, mutants: &[MutantId]) -> Result<Trials>;

    /// Whether a run with the mutant has taken a new process, or a time-out.
    fn is_costly(&self, mutant: MutantId) -> bool;
}

/// A run of the seeded code. It shows the target, the observers and each step that is checked.
#[derive(Default)]
pub struct Reach {
    pub run: Run,
    /// Each mutant that it got to, in the order of their ids.
    pub mutants: Vec<Reached>,
    /// How many switches it passed, which tells how long it takes.
    pub work: usize,
}

impl Reach {
    /// The mutants that may have had another value than the original.
    pub fn differing(&self) -> impl Iterator<Item = MutantId> {
        let differing = self.mutants.iter().filter(|it| it.may_differ);
        differing.map(|it| it.mutant)
    }
}

#[derive(Clone, Copy)]
pub struct Reached {
    pub mutant: MutantId,
    /// It is false if the mutant's value would have been that of the original each time.
    pub may_differ: bool,
    /// If it is at a comparison of numbers, the sides when they were closest.
    pub sides: Option<(f64, f64)>,
}

#[derive(Default)]
pub struct Trials {
    /// The runs that were not just as the one without a mutant.
    pub differing: Vec<(MutantId, Run)>,
    /// Further runs without a mutant, if they were not all alike.
    pub unsteady: Vec<Run>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// The target's result and coverage.
    Screen,
    /// The same for a made-up case, which is soon taken to hang.
    Guess,
    /// The results from the target on and every step's coverage, for a made-up case.
    Compare,
    /// What the target's comparisons compared.
    Operands,
    /// Every step's result and coverage.
    Measure,
    /// The calls to services, up to the target's, as the recorder sees them.
    Trace,
    /// Every step's result, in one of the environments.
    Observe { environment: usize },
    /// Every step's result, in a process that has run nothing else.
    Alone { environment: usize },
    /// Every step's result, in a process that has had only this variation, and may have cached what
    /// it read.
    Started { variation: u32 },
    /// Every step's result, in a build that has another version, profile and platform, and other
    /// lines.
    OtherBuild,
    /// What [`Reach`] shows, in the build with the seeded faults.
    Seeded,
}

/// The steps whose results are wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shown {
    All,
    Checked,
}

/// What a case has read besides its arguments. `guest/inputs.rs` has the same bits.
#[derive(Clone, Copy, Debug, Default)]
pub struct Inputs(pub u8);

impl Inputs {
    pub const WALL_CLOCK: Inputs = Inputs(1);
    pub const VARIABLE: Inputs = Inputs(2);
    pub const RANDOM: Inputs = Inputs(4);
    pub const HASH_KEYS: Inputs = Inputs(8);

    pub fn has(self, other: Inputs) -> bool {
        self.0 & other.0 != 0
    }
}

/// The innermost of the crate's functions that was running at a panic.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    /// The function's position in the index.
    pub function: usize,
    pub line: usize,
}

/// An edge or a comparison in the source, whichever instance of a generic function it is in.
pub type SiteId = u64;

#[derive(Clone, Copy, Debug)]
pub enum Hit {
    Edge {
        site: SiteId,
        count: u32,
    },
    /// Bits for equal, one below and one above.
    Comparison {
        site: SiteId,
        outcomes: u8,
    },
}

#[derive(Debug, Default)]
pub struct Run {
    /// The steps that returned.
    pub steps: Vec<Seen>,
    /// What became of the step after those.
    pub fault: Option<Fault>,
    /// The recorded calls, if [`Request::Trace`] asked for them. Only those of the target have their values.
    pub calls: Vec<Call>,
    /// The values that were compared, if [`Request::Operands`] asked for them.
    pub operands: Box<[(u64, u64)]>,
    pub inputs: Inputs,
}

#[derive(Clone, Debug, Default)]
pub struct Seen {
    pub needs_drop: bool,
    pub comparable: bool,
    pub displayable: bool,
    pub is_iterator: bool,
    pub has_debug: bool,
    pub ty: Option<Ty>,
    /// `Some`, `None`, `Ok`, `Err`, or empty.
    pub variant: String,
    /// What its `Debug` says, unless that is too long.
    pub value: Option<Value>,
    pub hits: Vec<Hit>,
}

#[derive(Clone, Debug)]
pub enum Fault {
    Panicked {
        message: String,
        origin: Option<Origin>,
        hits: Vec<Hit>,
    },
    /// A future that nothing will wake.
    Blocked,
    /// A variable has another type than the step says, or is borrowed.
    Misfit,
    DoesNotCompile(String),
    /// Its outgoing calls were not those that it expects.
    Outside {
        faults: Vec<String>,
        /// Each argument of each request that differed: the number of the expectation, the name, the value.
        requests: Vec<(usize, String, Value)>,
    },
    /// It tried I/O.
    Attempt(String),
    /// It was not run, since its source can reach this write, deletion, process or connection.
    Harmful(String),
    /// Each of its threads waits for another.
    Deadlocked,
    Hung,
    Crashed,
    /// The program of a scenario did not get to its end. It completes "it …".
    Program(String),
}

impl Fault {
    /// Completes "it …".
    pub fn phrase(&self) -> String {
        match self {
            Fault::Panicked { message, .. } => format!("panics with {message:?}"),
            Fault::Blocked | Fault::Deadlocked => "waits for something that never comes".to_owned(),
            Fault::Misfit => "is given a value of another type than before".to_owned(),
            Fault::DoesNotCompile(error) => format!("does not compile: {error}"),
            Fault::Attempt(what) | Fault::Program(what) => what.clone(),
            Fault::Harmful(harm) => format!("can reach {harm}"),
            Fault::Outside { faults, .. } => {
                format!("does not make the recorded outgoing calls ({})", faults[0])
            }
            Fault::Hung => "does not return in time".to_owned(),
            Fault::Crashed => "aborts or runs out of memory".to_owned(),
        }
    }

    /// Why the service has no test, if this befell its own call or, with `in_setup`, an earlier one.
    pub fn reject(&self, in_setup: Option<&str>) -> Reject {
        let culprit = in_setup.map_or("it".to_owned(), |call| {
            format!("`{call}`, which sets it up,")
        });
        let help = match self {
            Fault::Attempt(_) | Fault::Harmful(_) => {
                "mark the function that does the I/O `#[selftest::external]`, give it a `#[selftest::fixture(disposable)]`, or mark this one `#[selftest::skip]`"
            }
            Fault::Outside { .. } => {
                "add a `#[selftest::fixture]` for the state that it lacks, put a fixture's own external calls in `selftest::set_up`, or wrap what it runs on another task in `selftest::in_context`"
            }
            Fault::Panicked { .. } => {
                "if that is intended, expect it in a test or document it under `# Panics`; if it lacks some state, add a `#[selftest::fixture]`"
            }
            Fault::Program(_) => {
                "mend the program, or remove the scenario with `cargo selftest review --drop TEST`"
            }
            Fault::DoesNotCompile(_) | Fault::Misfit => {
                "add a `#[selftest::fixture]` for its arguments, or write a `#[selftest::case]` by hand"
            }
            Fault::Blocked | Fault::Deadlocked | Fault::Hung | Fault::Crashed => {
                "call it in a test with a small input that needs no other thread, or mark it `#[selftest::skip]`"
            }
        };
        match self {
            Fault::DoesNotCompile(error) => {
                Reject::new(format!("the rebuilt call does not compile: {error}"), help)
            }
            Fault::Harmful(_) => Reject::new(format!("it {}", self.phrase()), help),
            _ => Reject::new(format!("replayed, {culprit} {}", self.phrase()), help),
        }
    }
}

impl From<Fault> for Run {
    fn from(fault: Fault) -> Run {
        Run {
            fault: Some(fault),
            ..Run::default()
        }
    }
}

impl Run {
    /// The edges that it was seen to take, up to a panic too.
    pub fn sites(&self) -> impl Iterator<Item = SiteId> {
        let last = self.fault.iter().filter_map(|fault| match fault {
            Fault::Panicked { hits, .. } => Some(hits),
            _ => None,
        });
        self.steps
            .iter()
            .map(|seen| &seen.hits)
            .chain(last)
            .flatten()
            .filter_map(|hit| match hit {
                Hit::Edge { site, .. } => Some(*site),
                Hit::Comparison { .. } => None,
            })
    }

    /// It panicked for want of a runtime.
    pub fn needs_tokio(&self) -> bool {
        matches!(&self.fault, Some(Fault::Panicked { message, .. }) if tokio::asks_for_runtime(message))
    }

    /// Why this run gives the case's service no test.
    pub fn reject(&self, case: &Case) -> Option<Reject> {
        let in_setup = case.steps[..case.target()]
            .get(self.steps.len())
            .and_then(|step| step.expr.last_call())
            .filter(|call| *call != case.service);
        Some(self.fault.as_ref()?.reject(in_setup))
    }
}
