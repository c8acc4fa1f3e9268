//! The probe: one program for the crate, built with coverage hooks, that runs any case it is sent.

mod channel;
mod deadlock;
mod driver;
mod image;
pub mod lines;
mod run;
mod sites;
mod wire;
mod worker;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use cargo_metadata::Target;

pub use run::{Executor, Fault, Hit, Request, Run, Seen, SiteId};

use crate::build::wrapper::{Plan, SUITE_ROOT};
use crate::build::{self, Cargo};
use crate::case::{Case, Scope};
use crate::exit::{Error, Result};
use crate::files;
use crate::sandbox::{Sandbox, WORLDS};
use crate::subject::Subject;
use crate::workspace::package_dir;
use driver::Driver;
use image::Image;
use sites::{Atlas, Block, Locator, Sites};
use wire::Order;
use worker::Worker;

/// What all the probes of a run share.
pub struct Lab {
    pub sandbox: Sandbox,
    /// The fixed half of the probe.
    pub library: PathBuf,
    /// An empty program.
    pub binary_stub: PathBuf,
    /// The recorder's policy, encoded.
    pub policy: Vec<u8>,
}

pub struct Probe<'a> {
    cargo: Cargo<'a>,
    subject: &'a Subject,
    target: &'a Target,
    lab: &'a Lab,
    /// One program beside the crate and one inside it.
    programs: [Program; 2],
    sites: Sites,
    troubled: BTreeSet<String>,
}

#[derive(Default)]
struct Program {
    driver: Driver,
    path: PathBuf,
    atlas: Option<Atlas>,
    workers: [Option<Worker>; WORLDS],
}

impl<'a> Probe<'a> {
    pub fn new(
        cargo: Cargo<'a>,
        subject: &'a Subject,
        target: &'a Target,
        lab: &'a Lab,
    ) -> Probe<'a> {
        Probe {
            cargo,
            subject,
            target,
            lab,
            programs: Default::default(),
            sites: Sites::default(),
            troubled: BTreeSet::new(),
        }
    }

    /// Adds the case's shapes to the next build, unless more than `allowance` are new.
    pub fn admit(&mut self, case: &Case, allowance: &mut usize) -> bool {
        let driver = &mut self.programs[usize::from(case.scope.is_some())].driver;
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
        self.programs
            .iter_mut()
            .for_each(|program| program.driver.keep_only(cases));
    }

    pub fn is_written(&self, site: SiteId) -> bool {
        self.sites.is_written(site)
    }

    /// The blocks of the crate's functions, in the programs that have run a case.
    pub fn blocks(&mut self) -> Vec<Block> {
        let atlases = self
            .programs
            .iter_mut()
            .map(|program| program.atlas.as_mut());
        let (subject, sites) = (self.subject, &mut self.sites);
        atlases
            .flat_map(|atlas| {
                Locator {
                    subject,
                    sites,
                    atlas,
                    local_paths: [""; 2],
                    world: 0,
                }
                .blocks()
            })
            .collect()
    }

    /// What to send for a case, up to its first step that cannot run, and why that one cannot.
    fn orders<'c>(&self, case: &'c Case, request: Request) -> (Vec<Order<'c>>, Option<Fault>) {
        let Some(drops) = case.drops() else {
            return (Vec::new(), Some(Fault::Misfit));
        };
        let may_do_io = |call: &str| {
            self.subject
                .function(call)
                .is_none_or(|function| function.effects.may_do_io)
        };
        if !self.lab.sandbox.is_confined() && case.calls().any(may_do_io) {
            return (
                Vec::new(),
                Some(Fault::Attempt(
                    "may do I/O, and this system cannot confine it".to_owned(),
                )),
            );
        }
        let driver = &self.programs[usize::from(case.scope.is_some())].driver;
        let (target, mut orders) = (case.target(), Vec::new());
        for (position, (step, dropped_after)) in case.steps.iter().zip(drops).enumerate() {
            let show = match request {
                Request::Screen | Request::Operands => position == target,
                Request::Trace => false,
                _ => true,
            };
            let measure = show
                && matches!(
                    request,
                    Request::Screen | Request::Measure | Request::Operands
                );
            match driver.lookup(case, step) {
                Ok(shape) => orders.push(Order {
                    step,
                    shape,
                    show,
                    measure,
                    wants_operands: show && request == Request::Operands,
                    tap: request == Request::Trace && position <= target,
                    is_disposable: step
                        .expr
                        .calls()
                        .filter_map(|call| self.subject.function(call))
                        .any(|function| function.options.is_disposable),
                    dropped_after,
                }),
                Err(error) => return (orders, Some(Fault::DoesNotCompile(error))),
            }
        }
        (orders, None)
    }

    /// Lends `work` a worker that suits the request, which is a new one if the last is spoiled.
    fn with_worker<T>(
        &mut self,
        is_inside: bool,
        request: Request,
        work: impl FnOnce(&mut Worker, &mut Locator) -> T,
    ) -> Result<T> {
        let (program, metadata) = (
            &mut self.programs[usize::from(is_inside)],
            &self.cargo.workspace.metadata,
        );
        let (world, is_alone) = match request {
            Request::Screen | Request::Operands | Request::Measure | Request::Trace => (0, false),
            Request::Observe { world } => (world, false),
            Request::Alone { world } => (world, true),
        };
        let mut worker = match program.workers[world]
            .take_if(|_| !is_alone)
            .filter(Worker::is_usable)
        {
            Some(worker) => worker,
            None => {
                let wants_blocks = world == 0 && program.atlas.is_none();
                let (worker, blocks) =
                    Worker::start(&self.lab.sandbox, &program.path, world, wants_blocks)?;
                if wants_blocks && blocks.is_empty() {
                    return Err(Error::new(
                        "the probe was built without coverage hooks",
                        "unset any `-C passes` or LTO flags for tests",
                    ));
                } else if wants_blocks {
                    program.atlas = Some(Atlas::new(Image::new(&program.path, blocks)?));
                }
                worker
            }
        };
        let local_paths = [
            metadata.target_directory.as_str(),
            metadata.workspace_root.as_str(),
        ];
        let mut locator = Locator {
            subject: self.subject,
            sites: &mut self.sites,
            atlas: program.atlas.as_mut(),
            local_paths,
            world,
        };
        let result = work(&mut worker, &mut locator);
        if !is_alone {
            program.workers[world] = Some(worker);
        }
        Ok(result)
    }

    fn run_once(&mut self, case: &Case, request: Request, step_by_step: bool) -> Result<Run> {
        let (orders, broken) = self.orders(case, request);
        let run = self.with_worker(case.scope.is_some(), request, |worker, locator| {
            let mut run = worker.run(case, &orders, step_by_step, locator);
            if let Some(attempt) = matches!(request, Request::Alone { .. })
                .then(|| worker.late_attempt(&orders))
                .flatten()
            {
                run.steps.truncate(case.target());
                run.fault = Some(Fault::Attempt(attempt));
            }
            run
        })?;
        Ok(Run {
            fault: run.fault.or(broken),
            ..run
        })
    }

    /// Builds until it compiles, leaving out each shape that rustc objects to.
    fn build(&mut self, is_inside: bool) -> Result<()> {
        let Probe { cargo, subject, .. } = *self;
        let scratch = cargo.workspace.scratch();
        let suite_dir = scratch.join("probes").join(cargo.package.name.as_str());
        let mounts = subject.index.modules.iter().filter_map(|(path, module)| {
            Some((Some(path.clone()), format!("{}.rs", module.mounts.first()?)))
        });
        let files: BTreeMap<Scope, String> = if is_inside {
            mounts.collect()
        } else {
            [(None, SUITE_ROOT.to_owned())].into()
        };
        let plan = Plan {
            packages: vec![package_dir(cargo.package).to_owned()],
            suite_dir: suite_dir.clone(),
            binary_stub: Some(self.lab.binary_stub.clone()),
            probe: Some(self.lab.library.clone()),
            ..Plan::default()
        };
        let wrapper = plan.install(&scratch)?;
        let selection = if is_inside {
            build::selector(self.target)
        } else {
            crate::suite::selector()
        };
        let program = &mut self.programs[usize::from(is_inside)];
        (program.workers, program.atlas) = Default::default();
        loop {
            let sources = program.driver.sources(
                subject,
                &self.lab.policy,
                &files.keys().collect::<Vec<_>>(),
            );
            let sources: BTreeMap<&String, _> = files.values().zip(sources).collect();
            sources.iter().try_for_each(|(file, source)| {
                files::write(&suite_dir.join(file), &source.text).map(drop)
            })?;
            let built = cargo.build_tests(Some(&wrapper), &selection)?;
            if let Some((_, path)) = built.programs.last().filter(|_| built.succeeded) {
                program.path = path.clone();
                program.driver.mark_built();
                return Ok(());
            }
            let mut is_progress = false;
            for error in built
                .diagnostics
                .iter()
                .filter(|diagnostic| build::is_error(diagnostic))
            {
                let shape = build::line_under(error, &suite_dir)
                    .and_then(|(file, line)| sources.get(&file)?.shape_on_line.get(&line));
                is_progress |=
                    shape.is_some_and(|&shape| program.driver.reject(shape, &error.message));
            }
            if !is_progress {
                return Err(cargo.does_not_compile(&built));
            }
        }
    }
}

impl Executor for Probe<'_> {
    fn prepare(&mut self, cases: &mut dyn Iterator<Item = &Case>) -> Result<()> {
        cases.for_each(|case| {
            self.programs[usize::from(case.scope.is_some())]
                .driver
                .add(case)
        });
        for is_inside in [false, true] {
            if self.programs[usize::from(is_inside)].driver.needs_build() {
                self.build(is_inside)?;
            }
        }
        Ok(())
    }

    fn compile_error(&self, case: &Case) -> Option<String> {
        let driver = &self.programs[usize::from(case.scope.is_some())].driver;
        case.steps
            .iter()
            .find_map(|step| driver.lookup(case, step).err())
    }

    fn novelty(&self, case: &Case) -> usize {
        self.programs[usize::from(case.scope.is_some())]
            .driver
            .novelty(case)
    }

    fn run(&mut self, case: &Case, request: Request) -> Result<Run> {
        let run = self.run_once(case, request, false)?;
        if matches!(
            run.fault,
            Some(Fault::Hung | Fault::Deadlocked | Fault::Crashed)
        ) {
            self.troubled.insert(case.service.clone());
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
        if cases.iter().any(|case| case.scope.is_some() != is_inside) {
            return Ok(None);
        }
        let (orders, broken): (Vec<_>, Vec<_>) =
            cases.iter().map(|case| self.orders(case, request)).unzip();
        let runs = self.with_worker(is_inside, request, |worker, locator| {
            worker.run_together(cases, &orders, locator)
        })?;
        Ok(runs.map(|runs| {
            runs.into_iter()
                .zip(broken)
                .map(|(run, broken)| Run {
                    fault: run.fault.or(broken),
                    ..run
                })
                .collect()
        }))
    }

    fn was_troubled(&self, service: &str) -> bool {
        self.troubled.contains(service)
    }

    fn function_at(&self, site: SiteId) -> Option<&str> {
        Some(&self.subject.index.functions[self.sites.function(site)?].id)
    }
}
