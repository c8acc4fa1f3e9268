//! Gives each case its expected results, by running it.
//!
//! A result that can be written as a literal is compared with one. Any other is taken apart by
//! further steps (its variant, fields, getters and `Display`), round after round, until it can.

mod capacity;
mod look;
mod lookup;
mod observers;
mod sample;
mod state;
mod vary;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use selftest_base::exit::Result;
use selftest_base::ty::Ty;
use selftest_cases::case::{Case, Expect, Expr, Part, VarId};
use selftest_cases::check::health::holds;
use selftest_cases::executor::{Executor, Fault};
use selftest_cases::executor::{Runner, side_by_side};
use selftest_cases::internals::Internals;
use selftest_cases::subject::{Reject, Subject};
use selftest_source::index::Function;

pub use observers::{watched_by, watched_name};

use crate::search::panics::needs_debug_build;
use look::Look;
use sample::{Failure, Observation};

const MOST_ROUNDS: usize = 7;
const PASS_IT_IN: &str = "pass the clock, the random source or the setting in as an argument";

/// A case whose expectations held in every environment.
pub struct Completed {
    pub case: Case,
    /// What it leaves out because it varies, such as `result.created_at`.
    pub masked: Vec<String>,
    /// The observers that look at an object which another already shows whole.
    pub further: BTreeSet<VarId>,
}

#[derive(Default)]
struct Work {
    internals: Arc<Internals>,
    case: Case,
    may_panic: bool,
    /// The steps whose results are still to be looked at.
    pending: BTreeMap<VarId, Look>,
    /// For each `unwrap`, the check of the variant alone.
    variant_checks: BTreeMap<VarId, Expr>,
    /// The steps that ask for the state before and after the target.
    inquiries: [Option<VarId>; 2],
    next_id: VarId,
    further: BTreeSet<VarId>,
    masked: Vec<String>,
    failure: Option<Reject>,
}

/// The reason for which a case with no result to assert is refused.
pub const NOTHING_TO_SEE: &str = "nothing that it returns or changes can be seen";

/// A case that is to get its expected results.
pub struct Order {
    pub case: Case,
    pub may_panic: bool,
    /// Components whose calls it asserts, besides its collaborators.
    pub watched: BTreeSet<String>,
}

pub fn complete(
    subject: &Subject,
    executor: &mut dyn Executor,
    orders: impl Iterator<Item = Order>,
) -> Result<Vec<std::result::Result<Completed, Reject>>> {
    let internals = Arc::new(Internals::of(subject));
    let mut works: Vec<Work> = orders
        .map(|order| Work::begin(subject, order, &internals))
        .collect();
    for _ in 0..MOST_ROUNDS {
        let is_open = |work: &Work| work.failure.is_none() && !work.pending.is_empty();
        prepare(
            subject,
            executor,
            works.iter().filter(|work| is_open(work)),
            &[],
        )?;
        side_by_side(
            executor,
            works.iter_mut().filter(|work| is_open(work)),
            |runner, work| {
                if let Some(observations) = work.observe(subject, runner, None)? {
                    for (id, look) in std::mem::take(&mut work.pending) {
                        if let Some(observation) = observations.get(&id) {
                            work.inspect(subject, id, &look, observation);
                        }
                    }
                }
                Ok(())
            },
        )?;
    }
    works.iter_mut().for_each(Work::prune);
    let neighbours = Vec::from_iter(
        works
            .iter()
            .map(|work| vary::neighbours(subject, &work.case)),
    );
    prepare(
        subject,
        executor,
        works.iter().filter(|work| work.failure.is_none()),
        &neighbours,
    )?;
    let all = works.into_iter().zip(&neighbours);
    side_by_side(executor, all, |runner, (work, neighbours)| {
        work.confirm(subject, runner, neighbours)
    })
}

fn prepare<'w>(
    subject: &Subject,
    executor: &mut dyn Executor,
    works: impl Iterator<Item = &'w Work>,
    neighbours: &[Vec<Case>],
) -> Result<()> {
    let cases = Vec::from_iter(works.map(|work| &work.case));
    executor.prepare(&mut cases.iter().copied().chain(neighbours.iter().flatten()))?;
    executor.prepare_other_build(
        &mut cases
            .into_iter()
            .filter(|case| vary::reads_its_build(subject, case)),
    )
}

impl Work {
    /// What each step gave. An observer that misbehaves is left out; any other step that does fails the case.
    fn observe(
        &mut self,
        subject: &Subject,
        executor: &mut dyn Runner,
        neighbours: Option<&[Case]>,
    ) -> Result<Option<BTreeMap<VarId, Observation>>> {
        while self.failure.is_none() {
            let (observations, failure) =
                sample::observe(subject, executor, &self.case, neighbours)?;
            let target = self.case.target();
            let ids = Vec::from_iter(self.case.steps.iter().map(|step| step.id));
            match failure {
                None => {}
                Some(Failure { position, .. })
                    if self
                        .case
                        .steps
                        .get(position)
                        .is_some_and(|step| step.part == Part::Observer) =>
                {
                    self.case = self.case.without([self.case.steps[position].id]);
                    continue;
                }
                Some(Failure {
                    position,
                    fault:
                        Fault::Panicked {
                            message, origin, ..
                        },
                    is_steady: true,
                    ..
                }) if position == target
                    && self.may_panic
                    && !needs_debug_build(subject, &message, origin) =>
                {
                    let mut case = self.case.without_steps(|step| step.part == Part::Observer);
                    let target = case.target();
                    case.steps[target].expect = Some(Expect::Panics(lasting(message)));
                    self.pending.remove(&case.steps[target].id);
                    self.case = case;
                    return Ok(Some(ids.into_iter().zip(observations).collect()));
                }
                Some(Failure { reject, .. }) => {
                    self.failure = Some(reject);
                    break;
                }
            }
            for (step, observation) in self.case.steps.iter_mut().zip(&observations) {
                step.needs_drop = observation.first.needs_drop && step.ty.may_borrow();
            }
            return Ok(Some(ids.into_iter().zip(observations).collect()));
        }
        Ok(None)
    }

    /// Runs the finished case once more, also in fresh processes, and masks what does not hold.
    fn confirm(
        mut self,
        subject: &Subject,
        executor: &mut dyn Runner,
        neighbours: &[Case],
    ) -> Result<std::result::Result<Completed, Reject>> {
        if self.failure.is_none()
            && let Some(function) = vary::one_sided_branch(subject, executor, &self.case)?
        {
            let reason = format!(
                "`{function}` compares a random number, so its result may differ, however seldom"
            );
            return Ok(Err(Reject::new(reason, PASS_IT_IN)));
        }
        if let Some(observations) = self.observe(subject, executor, Some(neighbours))? {
            for step in &mut self.case.steps {
                let values = observations
                    .get(&step.id)
                    .map_or(&[][..], |observation| &observation.values);
                let varies = |expect: &mut Expect| {
                    !matches!(expect, Expect::Panics(_))
                        && !values.iter().all(|value| holds(expect, value.as_ref()))
                };
                if step.expect.take_if(varies).is_some() {
                    let name = match step.part {
                        Part::Target => "result",
                        _ => "a part of the state",
                    };
                    self.masked.push(name.to_owned());
                }
            }
            self.drop_lone_state();
            self.variant_checks.clear();
            self.prune();
        }
        let target = self.case.target();
        let asserts_target = self.case.steps[target..]
            .iter()
            .any(|step| step.expect.is_some())
            || self.case.expects_outgoing();
        self.masked.sort();
        self.masked.dedup();
        let positions = self.further.iter().filter_map(|id| self.case.position(*id));
        let further = positions.map(|position| position as VarId).collect();
        self.case.renumber();
        Ok(match self.failure {
            Some(reject) => Err(reject),
            None if asserts_target => Ok(Completed {
                case: self.case,
                masked: self.masked,
                further,
            }),
            None if subject
                .function(&self.case.service)
                .is_some_and(returns_stream) =>
            {
                Err(Reject::new(
                    "it returns a stream, which no case polls",
                    "the tests of a service that collects the stream cover it; mark this one `#[selftest::skip]`",
                ))
            }
            None if capacity::is_told_by(subject, &self.case.steps[target].expr) => {
                Err(Reject::new(
                    "it tells a capacity, which is up to the standard library",
                    "call it in a test after asking for room, and that much is asserted",
                ))
            }
            None if self.masked.is_empty() => Err(Reject::new(
                NOTHING_TO_SEE,
                "give the type a getter or `Display`, or name an inquiry with `state = …`",
            )),
            None => Err(Reject::new(
                format!(
                    "all that it shows varies with the run, the environment or the build ({})",
                    self.masked.join(", ")
                ),
                PASS_IT_IN,
            )),
        })
    }
}

/// The message, or none if it is one that `std` has reworded between versions of Rust.
fn lasting(message: String) -> String {
    const REWORDED: [&str; 13] = [
        "assertion `left",
        "assertion failed: mid",
        "begin <= end",
        "begin > end",
        "byte index ",
        "copy_from_slice",
        "end byte index ",
        "mid > len",
        "range end index ",
        "range start index ",
        "slice index starts at ",
        "source slice length",
        "start byte index ",
    ];
    let is_reworded = REWORDED.iter().any(|start| message.starts_with(start));
    if is_reworded { String::new() } else { message }
}

fn returns_stream(function: &Function) -> bool {
    function.result.any(&|part| match part {
        Ty::Impl(bounds) | Ty::Dyn(bounds) => bounds.iter().any(|bound| bound.name() == "Stream"),
        other => other.path().is_some_and(|path| path.ends_with("BoxStream")),
    })
}
