//! The probe: one program for the crate, built with coverage hooks, that runs any case it is sent.

mod ahead;
mod batches;
mod builder;
mod channel;
mod copy;
mod deadlock;
mod driver;
pub mod executable;
mod executable_builds;
mod harm;
mod image;
mod lane;
mod lessons;
pub mod lines;
mod locator;
mod mutants;
mod other_build;
mod seeding;
mod sites;
mod surroundings;
mod undoing;
mod wire;
mod worker;

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use cargo_metadata::Target;
use selftest_base::exit::Result;
use selftest_base::parallel;
use selftest_cases::case::{Case, Step};
pub use selftest_cases::executor::{Executor, Fault, Request, Run, Runner, Shown, SiteId};
use selftest_cases::executor::{LANES, Reach, Trials};
use selftest_cases::subject::Subject;
use selftest_source::mutants::{Mutant, MutantId, Schemata};

pub use ahead::SpareWork;
pub use executable_builds::Code;
pub use surroundings::Supplied;
pub use undoing::Undone;

use crate::build::Cargo;
use crate::sandbox::Sandbox;
use batches::Batches;
use driver::Driver;
use lane::Lane;
use sites::{Block, BlockMap, Sites};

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
    target: &'a Target,
    programs: Programs<'a>,
    /// The first is also the one that runs a case which is not dealt out.
    lanes: [lane::State; LANES],
    is_seeded: bool,
    /// The positions of the functions that get faults, if not all do.
    pub seeds_only: Option<BTreeSet<usize>>,
    ahead: ahead::Ahead,
    /// It is built with the attributes. A mirror's needs them only to trace calls, and is far faster without.
    pub has_hooks: bool,
    /// The crate as a binary, once a scenario has needed it.
    executable: Option<executable::Executable>,
    /// What that gives to its own `external` calls.
    answers: Vec<Step>,
}

/// All that the lanes share.
struct Programs<'a> {
    subject: &'a Subject,
    probe_context: &'a ProbeContext,
    /// One program beside the crate and one inside it. The same two follow for the other build, and
    /// for the seeded one.
    all: [Program; 6],
    schemata: Schemata,
    sites: Sites<'a>,
    /// The paths of this machine, and what its environment supplies.
    local_texts: Vec<String>,
    /// What a variable of the environment is tried with.
    values: Vec<String>,
    /// The fingerprints of the cases that people wrote, which may call what they like.
    written_by_hand: BTreeSet<u64>,
    only_looks: bool,
}

impl Programs<'_> {
    fn driver_of(&self, case: &Case) -> &Driver {
        &self.all[side_of(case)].driver
    }
}

#[derive(Default)]
struct Program {
    driver: Driver,
    /// Only a program beside the crate has them.
    batches: Option<Batches>,
    path: PathBuf,
    block_map: OnceLock<Mutex<BlockMap>>,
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

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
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
            target,
            programs: Programs {
                subject,
                probe_context,
                all: Default::default(),
                schemata: Schemata::default(),
                sites: Sites::new(&subject.index, |file| cargo.workspace.original_path(file)),
                local_texts: supplied.chain(telling).collect(),
                values: Vec::new(),
                written_by_hand: BTreeSet::new(),
                only_looks: false,
            },
            lanes: Default::default(),
            is_seeded: false,
            seeds_only: None,
            ahead: ahead::Ahead::default(),
            has_hooks: true,
            executable: None,
            answers: Vec::new(),
        }
    }

    /// Says that no case becomes a test, so that confinement is enough to keep them harmless.
    pub fn only_look(&mut self) {
        self.programs.only_looks = true;
    }

    /// Lets a case that a person wrote call what it likes.
    pub fn trust(&mut self, case: &Case) {
        self.programs
            .written_by_hand
            .insert(case.skeleton().fingerprint());
    }

    /// Adds the case's shapes to the next build, unless more than `allowance` are new.
    pub fn admit(&mut self, case: &Case, allowance: &mut usize) -> bool {
        let driver = &mut self.programs.all[side_of(case)].driver;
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
        for program in &mut self.programs.all[..SEEDED] {
            program.driver.keep_only(cases);
        }
    }

    /// Whether the site has code that the user wrote.
    pub fn is_written(&self, site: SiteId) -> bool {
        self.programs.sites.is_written(site)
    }

    /// The blocks of the crate's functions, in the programs that have run a case.
    pub fn blocks(&self) -> Vec<Block> {
        self.blocks_of(&|_| true)
    }

    /// The same for the functions at the positions that are wanted.
    pub fn blocks_of(&self, is_wanted: &dyn Fn(usize) -> bool) -> Vec<Block> {
        let maps = self
            .programs
            .all
            .iter()
            .filter_map(|program| program.block_map.get());
        maps.flat_map(|map| lock(map).blocks(&self.programs.sites, is_wanted))
            .collect()
    }

    fn lane(&mut self) -> Lane<'_> {
        Lane {
            programs: &self.programs,
            state: &mut self.lanes[0],
        }
    }
}

impl Executor for Probe<'_> {
    fn prepare(&mut self, cases: &mut dyn Iterator<Item = &Case>) -> Result<()> {
        for case in cases.filter(|case| !case.is_scenario()) {
            self.programs.all[side_of(case)].driver.add(case);
        }
        for position in 0..SEEDED {
            if self.programs.all[position].driver.needs_build() {
                self.build(position)?;
            }
        }
        Ok(())
    }

    fn prepare_other_build(&mut self, cases: &mut dyn Iterator<Item = &Case>) -> Result<()> {
        for case in cases {
            self.programs.all[program_of(case, Request::OtherBuild)]
                .driver
                .add(case);
        }
        self.prepare(&mut std::iter::empty())
    }

    fn prepare_mutants(&mut self) -> Result<()> {
        self.build_seeded()
    }

    fn in_lanes(&mut self, count: usize, work: &(dyn Fn(usize, &mut dyn Runner) + Sync)) {
        let (programs, lessons) = (&self.programs, self.lanes[0].lessons.clone());
        let in_lane = |(number, state): (usize, &mut lane::State)| {
            state.lessons.clone_from(&lessons);
            work(number, &mut Lane { programs, state });
        };
        let lanes = self.lanes[..count].iter_mut().enumerate();
        // Disposable fixtures may share a server.
        match programs
            .subject
            .index
            .functions
            .iter()
            .any(|it| it.options.is_disposable)
        {
            true => lanes.for_each(in_lane),
            false => drop(parallel::map(lanes, in_lane)),
        }
        for number in 1..count {
            let learned = std::mem::take(&mut self.lanes[number].lessons);
            self.lanes[0].lessons.add(learned);
        }
    }
}

impl Runner for Probe<'_> {
    fn compile_error(&self, case: &Case) -> Option<String> {
        self.programs.driver_of(case).compile_error(case)
    }

    fn novelty(&self, case: &Case) -> usize {
        self.programs.driver_of(case).novelty(case)
    }

    fn run(&mut self, case: &Case, request: Request) -> Result<Run> {
        match case.is_scenario() {
            true => self.run_scenario(case, request),
            false => self.lane().run(case, request),
        }
    }

    fn run_together(&mut self, cases: &[&Case], request: Request) -> Result<Option<Vec<Run>>> {
        self.lane().run_together(cases, request)
    }

    fn vary(
        &mut self,
        case: &Case,
        variations: RangeInclusive<u32>,
        shown: Shown,
    ) -> Result<Vec<Run>> {
        self.lane().vary(case, variations, shown)
    }

    fn has_crashed(&self, service: &str) -> bool {
        self.lanes[0].lessons.crashed.contains(service)
    }

    fn function_at(&self, site: SiteId) -> Option<&str> {
        Some(&self.programs.subject.index.functions[sites::function_of(site)?].id)
    }

    fn mutants(&self) -> &[Mutant] {
        &self.programs.schemata.mutants
    }

    fn reach(&mut self, case: &Case) -> Result<Reach> {
        self.lane().reach(case)
    }

    fn try_mutants(&mut self, case: &Case, mutants: &[MutantId]) -> Result<Trials> {
        self.lane().try_mutants(case, mutants)
    }

    fn is_costly(&self, mutant: MutantId) -> bool {
        self.lanes[0]
            .lessons
            .is_costly(&self.programs.schemata, mutant)
    }
}
