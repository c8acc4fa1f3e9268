//! Finds the paths of a function, and an input for each, by running its source on symbolic values.
//!
//! `machine` runs a function's body on values that are also terms, with
//! its `library` standing in for `std`. `concolic` flips the branches of one run to get the next, which
//! `solver` finds the inputs for. Only what was then confirmed on the compiled code is certain.

pub mod concolic;
pub mod differing;
pub mod machine;
pub mod observed;
mod path_solver;
mod records;
mod replay;
pub mod run;
pub mod setup;
pub mod solver;
#[cfg(test)]
mod tests;
pub mod value;
pub mod world;

use std::rc::Rc;
use std::time::Instant;

use selftest::value::Value;
use selftest_cases::case::Case;
use selftest_cases::emit::instance::Instance;
use selftest_cases::subject::{Reject, Subject};
use selftest_synthesis::rebuild::{Answer, Invocation, scripted};

pub use crate::machine::inputs::answer_name;
pub use machine::{Doubt, Moment, Place, Trace};
pub use observed::Judge;
pub use path_solver::PathSolver;
pub use replay::{Comparison, Replayer};
pub use solver::LONGEST;
pub use world::World;

use crate::machine::inputs::Source;
use run::Runner;

/// A budget that takes a fraction of a second.
pub const QUICK_STEPS: usize = 120_000;
/// The budget for a function that someone asked about.
pub const THOROUGH_STEPS: usize = 3_000_000;

pub struct Request {
    /// Argument lists to start from. There may be none, and they may hold [`Value::Opaque`].
    pub seeds: Vec<Vec<Value>>,
    /// By parameter: it keeps its seed's value.
    pub fixed: Vec<bool>,
    /// Only the path that starts with these decisions, each `T` or `F`.
    pub decisions: Option<String>,
    /// The work of the interpreter and the solver together. The same steps give the same paths.
    pub steps: usize,
    pub deadline: Option<Instant>,
    /// For the solver.
    pub seed: u64,
    /// Also a path for each way at a branch that is no decision, such as `&&` or one inside `std`.
    pub keeps_every_way: bool,
}

impl Default for Request {
    fn default() -> Request {
        Request {
            seeds: Vec::new(),
            fixed: Vec::new(),
            decisions: None,
            steps: QUICK_STEPS,
            deadline: None,
            seed: 0,
            keeps_every_way: false,
        }
    }
}

/// What the interpreter expects.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Returns(Value),
    Panics(String, Place),
    /// No input takes the path. With the line of its last decision, where that is known.
    Infeasible(Option<u32>),
    Undecided(Doubt),
}

pub struct Path {
    pub decisions: String,
    /// Empty if there is no input.
    pub condition: String,
    /// One for each parameter. An undecided path may have them too.
    pub inputs: Option<Vec<Value>>,
    /// What its `external` calls are told.
    pub answers: Vec<Answer>,
    pub outcome: Outcome,
    /// How many paths that begin most like this one were left out, since they covered nothing new.
    pub omitted: usize,
    /// How a test makes those inputs.
    call: Option<Invocation>,
    source: Source,
}

impl Path {
    fn without_input(decisions: String, outcome: Outcome) -> Path {
        Path {
            decisions,
            condition: String::new(),
            inputs: None,
            answers: Vec::new(),
            outcome,
            omitted: 0,
            call: None,
            source: Source::default(),
        }
    }
}

struct Exploration {
    paths: Vec<Path>,

    /// The first thing that could not be modelled in each function that ran.
    doubts: Vec<Doubt>,
}

/// The paths that first cover each branch, boundary and definition-use pair, and a few more.
pub fn paths(subject: &Subject, instance: &Instance, request: &Request) -> Vec<Path> {
    explore(&World::new(subject), instance, request).paths
}

fn explore(world: &World, instance: &Instance, request: &Request) -> Exploration {
    concolic::search(
        &mut Runner::new(world, Rc::new(instance.clone()), request.fixed.clone()),
        request,
    )
}

/// A case that calls the service with the path's input.
pub fn case_for(subject: &Subject, instance: Rc<Instance>, path: &Path) -> Result<Case, Reject> {
    let call = path.call.clone().ok_or_else(|| {
        Reject::new(
            "no input is known for the path",
            "explore it with a larger `--budget`",
        )
    })?;
    scripted(subject, &Invocation { instance, ..call })
}

/// Runs the path's input again, step by step.
pub fn trace(world: &World, instance: Rc<Instance>, path: &Path) -> Trace {
    let mut runner = Runner::new(world, instance, Vec::new());
    runner.is_tracing = true;
    runner.run(&path.source).log.trace.unwrap_or_default()
}

/// What the interpreter does not model: in the function's own body, or else in one that it calls.
pub fn gap(world: &World, function: usize) -> Option<Doubt> {
    let place = world.place_of(function);
    let written = (world.function(function).body.as_ref())
        .and_then(|body| body.gap.clone())
        .map(|(line, reason)| Doubt::new(Place { line, ..place }, &reason));
    let Exploration { doubts, paths, .. } = explore(
        world,
        &Instance::invent(world.subject, function, None),
        &Request::default(),
    );
    let unreached = paths
        .iter()
        .all(|path| path.inputs.is_none())
        .then(|| Doubt::new(place, "no arguments could be made for it"));
    let own = written
        .or_else(|| {
            doubts
                .iter()
                .find(|doubt| doubt.place.function == function)
                .cloned()
        })
        .or(unreached);
    own.or_else(|| doubts.first().cloned())
}
