//! The probe: one program for the crate, built with coverage hooks, that runs any case it is sent.

mod builder;
mod channel;
mod copy;
mod deadlock;
mod driver;
pub mod executable;
mod executable_builds;
mod harm;
mod image;
pub mod lines;
mod mutants;
mod other_build;
mod sites;
mod surroundings;
mod wire;
mod worker;

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::PathBuf;

use cargo_metadata::Target;
use selftest_base::exit::{Error, Result};
use selftest_cases::case::{Case, Step};
pub use selftest_cases::executor::{Executor, Fault, Request, Run, Shown, SiteId};
use selftest_cases::executor::{Reach, Trials};
use selftest_cases::subject::Subject;
use selftest_source::mutants::{Mutant, MutantId};

pub use executable_builds::Code;
pub use surroundings::Supplied;

use crate::build::Cargo;
use crate::build::launch::Launch;
use crate::sandbox::Sandbox;
use driver::Driver;
use image::Image;
use sites::{Block, BlockMap, Locator, Sites};
use wire::Order;
use worker::Worker;

/// What all the probes of a run share.
pub struct ProbeContext {
    pub sandbox: Sandbox,
    /// The fixed half of the probe.
    pub library: PathBuf,
    /// An empty program.
    pub binary_stub: PathBuf,
    /// The recorder's policy, encoded.
    pub policy: Vec<u8>,
    pub supplied: Supplied,
}

pub struct Probe<'a> {
    cargo: Cargo<'a>,
    subject: &'a Subject,
    target: &'a Target,
    probe_context: &'a ProbeContext,
    /// One program beside the crate and one inside it. The same two follow for the other build, and
    /// for the seeded one.
    programs: [Program; 6],
    /// The crate as a binary, once a scenario has needed it.
    executable: Option<executable::Executable>,
    /// What that gives to its own `external` calls.
    answers: Vec<Step>,
    seeding: mutants::Seeding,
    /// The paths of this machine, and what its environment supplies.
    local_texts: Vec<String>,
    /// What a variable of the environment is tried with.
    values: OnceCell<Vec<String>>,
    /// The fingerprints of the cases that people wrote, which may call what they like.
    pub written_by_hand: BTreeSet<u64>,
    /// No case that it runs becomes a test, so confinement is enough to keep them harmless.
    pub only_looks: bool,
    sites: Sites,
    crashed: BTreeSet<String>,
}

#[derive(Default)]
struct Program {
    driver: Driver,
    path: PathBuf,
    block_map: Option<BlockMap>,
    workers: BTreeMap<Process, Worker>,
}

/// The surroundings that a worker was started in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Process {
    Environment(usize),
    /// Each case in it may have another variation.
    Varied,
    Started(u32),
}

/// The position of the first program of these builds.
const OTHER_BUILD: usize = 2;
const SEEDED: usize = 4;

/// 0 for a case that runs beside the crate, and 1 for one that runs inside it.
fn side_of(case: &Case) -> usize {
    usize::from(case.scope.is_some())
}

/// The position of the program that runs the case.
fn program_of(case: &Case, request: Request) -> usize {
    side_of(case)
        + match request {
            Request::OtherBuild => OTHER_BUILD,
            Request::Seeded => SEEDED,
            _ => 0,
        }
}

/// The process that serves the request, and whether it must be a new one.
fn process_for(request: Request) -> (Process, bool) {
    match request {
        Request::Observe { environment } => (Process::Environment(environment), false),
        Request::Alone { environment } => (Process::Environment(environment), true),
        Request::Started { variation } => (Process::Started(variation), false),
        _ => (Process::Environment(0), false),
    }
}

impl<'a> Probe<'a> {
    pub fn new(
        cargo: Cargo<'a>,
        subject: &'a Subject,
        target: &'a Target,
        probe_context: &'a ProbeContext,
    ) -> Probe<'a> {
        let metadata = &cargo.workspace.metadata;
        let root = &cargo.workspace.original().metadata.workspace_root;
        let paths = [&metadata.target_directory, root].map(ToString::to_string);
        // A path such as `/app` may as well be the crate's own text.
        let telling = paths
            .into_iter()
            .filter(|path| path.matches('/').count() > 1);
        let supplied = probe_context.supplied.texts.iter().cloned();
        Probe {
            cargo,
            subject,
            target,
            probe_context,
            programs: Default::default(),
            executable: None,
            answers: Vec::new(),
            seeding: mutants::Seeding::default(),
            local_texts: supplied.chain(telling).collect(),
            values: OnceCell::new(),
            written_by_hand: BTreeSet::new(),
            only_looks: false,
            sites: Sites::default(),
            crashed: BTreeSet::new(),
        }
    }

    /// Adds the case's shapes to the next build, unless more than `allowance` are new.
    pub fn admit(&mut self, case: &Case, allowance: &mut usize) -> bool {
        let driver = &mut self.programs[side_of(case)].driver;
        let novelty = driver.novelty(case);
        let Some(left) = allowance.checked_sub(novelty) else {
            return false;
        };
        if novelty > 0 {
            driver.add(case);
        }
        *allowance = left;
        true
    }

    /// Leaves the shapes that none of these cases has out of later builds, which makes those faster.
    pub fn keep_only(&mut self, cases: &[&Case]) {
        for program in &mut self.programs[..SEEDED] {
            program.driver.keep_only(cases);
        }
    }

    pub fn is_written(&self, site: SiteId) -> bool {
        self.sites.is_written(site)
    }

    /// The blocks of the crate's functions, in the programs that have run a case.
    pub fn blocks(&mut self) -> Vec<Block> {
        let mut blocks = Vec::new();
        for program in &mut self.programs[..OTHER_BUILD] {
            let mut locator = Locator {
                subject: self.subject,
                sites: &mut self.sites,
                block_map: program.block_map.as_mut(),
                local_texts: &[],
                environment: 0,
            };
            blocks.extend(locator.blocks());
        }
        blocks
    }

    /// What to send for a case, up to its first step that cannot run, and why that one cannot.
    fn orders<'c>(&self, case: &'c Case, request: Request) -> (Vec<Order<'c>>, Option<Fault>) {
        let Some(drops) = case.drops() else {
            return (Vec::new(), Some(Fault::Misfit));
        };
        if let Some(fault) = self.unless_allowed(case, harm::in_source(self.subject, case)) {
            return (Vec::new(), Some(fault));
        }
        let may_do_io = |call: &str| {
            self.subject
                .function(call)
                .is_none_or(|function| function.effects.may_do_io)
        };
        if !self.probe_context.sandbox.is_confined() && case.calls().any(may_do_io) {
            let attempt = "may do I/O, and this system cannot confine it".to_owned();
            return (Vec::new(), Some(Fault::Attempt(attempt)));
        }
        let driver = &self.programs[program_of(case, request)].driver;
        let (target, mut orders) = (case.target(), Vec::new());
        // Its test will collect an iterator, and a mutant in that shows no sooner.
        let is_candidate = request == Request::Seeded && !case.steps.iter().any(Step::asserts);
        for (position, (step, dropped_after)) in case.steps.iter().zip(drops).enumerate() {
            let show = match request {
                Request::Screen | Request::Guess | Request::Operands => position == target,
                Request::Trace => false,
                Request::Seeded => position >= target || step.is_checked(),
                _ => true,
            };
            let measure = show
                && matches!(
                    request,
                    Request::Screen | Request::Guess | Request::Measure | Request::Operands
                );
            match driver.lookup(case, step) {
                Ok(shape) => orders.push(Order {
                    step,
                    shape,
                    show,
                    measure,
                    wants_operands: show && request == Request::Operands,
                    is_bounded: request == Request::Guess,
                    wants_items: is_candidate && position == target && !case.is_used(step.id),
                    tap: request == Request::Trace && position <= target,
                    is_disposable: harm::calls_disposable(self.subject, &step.expr),
                    dropped_after,
                }),
                Err(error) => return (orders, Some(Fault::DoesNotCompile(error))),
            }
        }
        (orders, None)
    }

    fn unless_allowed(&self, case: &Case, harm: Option<Fault>) -> Option<Fault> {
        let is_by_hand = || {
            self.written_by_hand
                .contains(&case.skeleton().fingerprint())
        };
        harm.filter(|_| !self.only_looks && !is_by_hand())
    }

    /// Gives the run the fault of a step that was not sent, or of a function that it should not have entered.
    fn finish(&self, case: &Case, run: Run, broken: Option<Fault>) -> Run {
        let harm = self.unless_allowed(case, harm::in_run(self.subject, &self.sites, case, &run));
        Run {
            fault: harm.or(run.fault).or(broken),
            ..run
        }
    }

    /// Lends `work` the worker for `process`, which is a new one if the last is spoiled or it `is_alone`.
    fn with_worker<T>(
        &mut self,
        position: usize,
        (process, is_alone): (Process, bool),
        work: impl FnOnce(&mut Worker, &mut Locator) -> T,
    ) -> Result<T> {
        let program = &mut self.programs[position];
        let environment = match process {
            Process::Environment(environment) => environment,
            _ => 0,
        };
        let known = (!is_alone)
            .then(|| program.workers.remove(&process))
            .flatten();
        let mut worker = match known.filter(Worker::is_usable) {
            Some(worker) => worker,
            None => {
                let wants_blocks =
                    environment == 0 && program.block_map.is_none() && position < OTHER_BUILD;
                let varied = |variation| {
                    let values = self
                        .values
                        .get_or_init(|| surroundings::values(self.subject));
                    surroundings::variables(values, &self.probe_context.supplied, variation)
                };
                let variables = match process {
                    Process::Environment(_) => Vec::new(),
                    Process::Varied => varied(None),
                    Process::Started(variation) => varied(Some(variation)),
                };
                let (worker, blocks) = Worker::start(
                    &self.probe_context.sandbox,
                    &program.path,
                    (environment, &variables),
                    // The search runs here. Every other process shows what addresses and keys do to a result.
                    process == Process::Environment(0) && !is_alone,
                    wants_blocks,
                )?;
                if wants_blocks && blocks.is_empty() {
                    return Err(Error::new(
                        "the probe was built without coverage hooks",
                        "unset any `-C passes` or LTO flags for tests",
                    ));
                } else if wants_blocks {
                    let out_dir = Launch::of(&program.path).and_then(|launch| launch.out_dir());
                    program.block_map =
                        Some(BlockMap::new(Image::new(&program.path, blocks)?, out_dir));
                }
                worker
            }
        };
        let mut locator = Locator {
            subject: self.subject,
            sites: &mut self.sites,
            block_map: program.block_map.as_mut(),
            local_texts: &self.local_texts,
            environment,
        };
        let result = work(&mut worker, &mut locator);
        if !is_alone {
            program.workers.insert(process, worker);
        }
        Ok(result)
    }

    fn run_once(&mut self, case: &Case, request: Request, step_by_step: bool) -> Result<Run> {
        let (orders, broken) = self.orders(case, request);
        if let (true, Some(fault)) = (orders.is_empty(), &broken) {
            return Ok(fault.clone().into());
        }
        let variation = match request {
            Request::Started { variation } => variation,
            _ => 0,
        };
        let run = self.with_worker(
            program_of(case, request),
            process_for(request),
            |worker, locator| {
                let mut run = worker.run(case, &orders, (step_by_step, variation), locator);
                if matches!(request, Request::Alone { .. })
                    && let Some(attempt) = worker.late_attempt(&orders)
                {
                    run.steps.truncate(case.target());
                    run.fault = Some(Fault::Attempt(attempt));
                }
                run
            },
        )?;
        Ok(self.finish(case, run, broken))
    }
}

impl Executor for Probe<'_> {
    fn prepare(&mut self, cases: &mut dyn Iterator<Item = &Case>) -> Result<()> {
        for case in cases.filter(|case| !case.is_scenario()) {
            self.programs[side_of(case)].driver.add(case);
        }
        for position in 0..SEEDED {
            if self.programs[position].driver.needs_build() {
                self.build(position)?;
            }
        }
        Ok(())
    }

    fn prepare_other_build(&mut self, cases: &mut dyn Iterator<Item = &Case>) -> Result<()> {
        for case in cases {
            self.programs[program_of(case, Request::OtherBuild)]
                .driver
                .add(case);
        }
        self.prepare(&mut std::iter::empty())
    }

    fn compile_error(&self, case: &Case) -> Option<String> {
        let driver = &self.programs[side_of(case)].driver;
        let mut compiled = case.steps.iter().filter(|_| !case.is_scenario());
        compiled.find_map(|step| driver.lookup(case, step).err())
    }

    fn novelty(&self, case: &Case) -> usize {
        self.programs[side_of(case)].driver.novelty(case)
    }

    fn run(&mut self, case: &Case, request: Request) -> Result<Run> {
        if case.is_scenario() {
            return self.run_scenario(case, request);
        }
        let run = self.run_once(case, request, false)?;
        if matches!(
            run.fault,
            Some(Fault::Hung | Fault::Deadlocked | Fault::Crashed)
        ) {
            self.crashed.insert(case.service.clone());
        }
        // These spoil the worker. A second, slower run in a new one tells which step is to blame,
        // or that it was a busy machine, or a thread that an earlier case left behind.
        let is_in_doubt = match (&run.fault, request) {
            (_, Request::Alone { .. }) => false,
            (Some(Fault::Hung | Fault::Deadlocked), _) => {
                matches!(request, Request::Observe { .. })
            }
            (fault, _) => matches!(fault, Some(Fault::Attempt(_) | Fault::Crashed)),
        };
        if is_in_doubt {
            self.run_once(case, request, true)
        } else {
            Ok(run)
        }
    }

    fn run_together(&mut self, cases: &[&Case], request: Request) -> Result<Option<Vec<Run>>> {
        let is_inside = cases.iter().any(|case| case.scope.is_some());
        if cases.is_empty() || cases.iter().any(|case| case.scope.is_some() != is_inside) {
            return Ok(None);
        }
        let (orders, broken): (Vec<_>, Vec<_>) =
            cases.iter().map(|case| self.orders(case, request)).unzip();
        let runs = self.with_worker(
            usize::from(is_inside),
            process_for(request),
            |worker, locator| worker.run_together(cases, &orders, locator),
        )?;
        Ok(runs.map(|runs| {
            let all = runs.into_iter().zip(broken).zip(cases);
            all.map(|((run, broken), case)| self.finish(case, run, broken))
                .collect()
        }))
    }

    fn vary(
        &mut self,
        case: &Case,
        variations: RangeInclusive<u32>,
        shown: Shown,
    ) -> Result<Vec<Run>> {
        let (mut orders, _) = self.orders(case, Request::Observe { environment: 0 });
        for order in &mut orders {
            order.show = shown == Shown::All || order.step.is_checked();
        }
        let (position, mut runs) = (side_of(case), Vec::new());
        let in_doubt =
            self.with_worker(position, (Process::Varied, false), |worker, locator| {
                worker.run_varied((case, &orders), variations, locator, &mut runs)
            })?;
        for variation in in_doubt.into_iter().flatten() {
            let run = self.with_worker(position, (Process::Varied, false), |worker, locator| {
                worker.run(case, &orders, (true, variation), locator)
            })?;
            if !matches!(run.fault, None | Some(Fault::Panicked { .. })) {
                return Ok(vec![run]);
            }
        }
        Ok(runs)
    }

    fn has_crashed(&self, service: &str) -> bool {
        self.crashed.contains(service)
    }

    fn function_at(&self, site: SiteId) -> Option<&str> {
        Some(&self.subject.index.functions[self.sites.function(site)?].id)
    }

    fn prepare_mutants(&mut self) -> Result<()> {
        self.build_seeded()
    }

    fn mutants(&self) -> &[Mutant] {
        &self.seeding.schemata.mutants
    }

    fn reach(&mut self, case: &Case) -> Result<Reach> {
        self.reach_seeded(case)
    }

    fn try_mutants(&mut self, case: &Case, mutants: &[MutantId]) -> Result<Trials> {
        self.try_seeded(case, mutants)
    }

    fn is_costly(&self, mutant: MutantId) -> bool {
        self.seeding.is_costly(mutant)
    }
}
