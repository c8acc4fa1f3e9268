//! Runs cases in the probe's programs. Several lanes do so side by side, each with processes of its own.

use std::collections::BTreeMap;
use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Mutex;

use fnv::FnvHashMap;
use selftest::value::Value;
use selftest_base::exit::{Error, Result};
use selftest_base::ty::Ty;
use selftest_cases::case::{Case, Step};
use selftest_cases::executor::{Fault, Reach, Request, Run, Runner, Shown, SiteId, Trials};
use selftest_source::mutants::{Mutant, MutantId};

use super::image::Image;
use super::lessons::Lessons;
use super::locator::Locator;
use super::sites::{BlockMap, function_of};
use super::wire::Order;
use super::worker::Worker;
use super::{OTHER_BUILD, Programs, harm, program_of, side_of, surroundings};
use crate::build::launch::Launch;

pub struct Lane<'l> {
    pub programs: &'l Programs<'l>,
    pub state: &'l mut State,
}

#[derive(Default)]
pub struct State {
    /// By the position of their program.
    pub workers: BTreeMap<(usize, Process), Worker>,
    pub lessons: Lessons,
    types: FnvHashMap<String, Ty>,
    values: HashMap<String, Value>,
}

/// The surroundings that a worker was started in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Process {
    Environment(usize),
    /// Each case in it may have another variation.
    Varied,
    Started(u32),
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

impl Lane<'_> {
    /// What to send for a case, up to its first step that cannot run, and why that one cannot.
    pub(super) fn orders<'c>(
        &self,
        case: &'c Case,
        request: Request,
    ) -> (Vec<Order<'c>>, Option<Fault>) {
        let Some(drops) = case.drops() else {
            return (Vec::new(), Some(Fault::Misfit));
        };
        if let Some(fault) = self.unless_allowed(case, harm::in_source(self.programs.subject, case))
        {
            return (Vec::new(), Some(fault));
        }
        let may_do_io = |call: &str| {
            self.programs
                .subject
                .function(call)
                .is_none_or(|function| function.effects.may_do_io)
        };
        if !self.programs.probe_context.sandbox.is_confined() && case.calls().any(may_do_io) {
            let attempt = "may do I/O, and this system cannot confine it".to_owned();
            return (Vec::new(), Some(Fault::Attempt(attempt)));
        }
        let driver = &self.programs.all[program_of(case, request)].driver;
        let (target, mut orders) = (case.target(), Vec::new());
        // Its test will collect an iterator, and a mutant in that shows no sooner.
        let is_candidate = matches!(request, Request::Seeded | Request::Compare)
            && !case.steps.iter().any(Step::asserts);
        for (position, (step, dropped_after)) in case.steps.iter().zip(drops).enumerate() {
            let show = match request {
                Request::Screen | Request::Guess | Request::Operands => position == target,
                Request::Trace => false,
                Request::Seeded | Request::Compare => position >= target || step.is_checked(),
                _ => true,
            };
            let measure = request == Request::Compare
                || show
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
                    is_bounded: matches!(
                        request,
                        Request::Guess | Request::Operands | Request::Compare
                    ),
                    wants_items: is_candidate && position == target && !case.is_used(step.id),
                    tap: request == Request::Trace && position <= target,
                    taps_values: position == target,
                    is_disposable: harm::calls_disposable(self.programs.subject, &step.expr),
                    dropped_after,
                }),
                Err(error) => return (orders, Some(Fault::DoesNotCompile(error))),
            }
        }
        (orders, None)
    }

    fn unless_allowed(&self, case: &Case, harm: Option<Fault>) -> Option<Fault> {
        let is_by_hand = || {
            self.programs
                .written_by_hand
                .contains(&case.skeleton().fingerprint())
        };
        harm.filter(|_| !self.programs.only_looks && !is_by_hand())
    }

    /// Gives the run the fault of a step that was not sent, or of a function that it should not have entered.
    fn finish(&self, case: &Case, run: Run, broken: Option<Fault>) -> Run {
        let harm = self.unless_allowed(case, harm::in_run(self.programs.subject, case, &run));
        Run {
            fault: harm.or(run.fault).or(broken),
            ..run
        }
    }

    /// Lends `work` the worker for `process`, which is a new one if the last is spoiled or it `is_alone`.
    pub(super) fn with_worker<T>(
        &mut self,
        position: usize,
        (process, is_alone): (Process, bool),
        work: impl FnOnce(&mut Worker, &mut Locator) -> T,
    ) -> Result<T> {
        let environment = match process {
            Process::Environment(environment) => environment,
            _ => 0,
        };
        let known = (!is_alone).then(|| self.state.workers.remove(&(position, process)));
        let mut worker = match known.flatten().filter(Worker::is_usable) {
            Some(worker) => worker,
            None => self.start(position, (process, is_alone), environment)?,
        };
        let mut locator = Locator {
            programs: self.programs,
            block_map: self.programs.all[position].block_map.get(),
            types: &mut self.state.types,
            values: &mut self.state.values,
            environment,
            passed: Default::default(),
        };
        let result = work(&mut worker, &mut locator);
        if !is_alone {
            self.state.workers.insert((position, process), worker);
        }
        Ok(result)
    }

    fn start(
        &self,
        position: usize,
        (process, is_alone): (Process, bool),
        environment: usize,
    ) -> Result<Worker> {
        let (program, context) = (&self.programs.all[position], self.programs.probe_context);
        let wants_blocks = program.block_map.get().is_none() && position < OTHER_BUILD;
        let varied = |variation| {
            surroundings::variables(&self.programs.values, &context.supplied, variation)
        };
        let variables = match process {
            Process::Environment(_) => Vec::new(),
            Process::Varied => varied(None),
            Process::Started(variation) => varied(Some(variation)),
        };
        // The search runs here. Every other process shows what addresses and keys do to a result.
        let is_repeatable = process == Process::Environment(0) && !is_alone;
        // Each of those asks for the blocks, so that all have the same heap whichever was the first.
        let asks = wants_blocks || (is_repeatable && position < OTHER_BUILD);
        let (worker, blocks) = Worker::start(
            &context.sandbox,
            &program.path,
            (environment, &variables),
            is_repeatable,
            asks,
        )?;
        if wants_blocks && blocks.is_empty() {
            return Err(Error::new(
                "the probe was built without coverage hooks",
                "unset any `-C passes` or LTO flags for tests",
            ));
        } else if wants_blocks {
            let out_dir = Launch::of(&program.path).and_then(|launch| launch.out_dir());
            _ = program.block_map.set(Mutex::new(BlockMap::new(
                Image::new(&program.path, blocks)?,
                out_dir,
            )));
        }
        Ok(worker)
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

impl Runner for Lane<'_> {
    fn compile_error(&self, case: &Case) -> Option<String> {
        self.programs.driver_of(case).compile_error(case)
    }

    fn novelty(&self, case: &Case) -> usize {
        self.programs.driver_of(case).novelty(case)
    }

    fn run(&mut self, case: &Case, request: Request) -> Result<Run> {
        let run = self.run_once(case, request, false)?;
        if matches!(
            run.fault,
            Some(Fault::Hung | Fault::Deadlocked | Fault::Crashed)
        ) {
            self.state.lessons.crashed.insert(case.service.clone());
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
        self.state.lessons.crashed.contains(service)
    }

    fn function_at(&self, site: SiteId) -> Option<&str> {
        Some(&self.programs.subject.index.functions[function_of(site)?].id)
    }

    fn mutants(&self) -> &[Mutant] {
        &self.programs.schemata.mutants
    }

    fn reach(&mut self, case: &Case) -> Result<Reach> {
        self.reach_seeded(case)
    }

    fn try_mutants(&mut self, case: &Case, mutants: &[MutantId]) -> Result<Trials> {
        self.try_seeded(case, mutants)
    }

    fn is_costly(&self, mutant: MutantId) -> bool {
        self.state
            .lessons
            .is_costly(&self.programs.schemata, mutant)
    }
}
