//! Measures what a case covers under the chosen criteria, by running it.

use std::sync::{Mutex, PoisonError};

use selftest_base::exit::Result;
use selftest_cases::case::{Case, Part};
use selftest_cases::executor::{Executor, Fault, Request, Run, Runner, side_by_side};
use selftest_cases::feature::{self, Feature, Features};
use selftest_models::learn::Models;
use selftest_source::mutants::MutantId;

use crate::mutation::Judge;
use crate::rebuild::Outcome;

/// Code that runs once, or in the order of a hash map, makes coverage differ between runs.
const REPEATS: usize = 3;

/// Hands out the [`Meter`]s.
pub struct Scorer<'g, 'a> {
    pub executor: &'g mut dyn Executor,
    pub models: &'g mut Models<'a>,
    pub counts_branches: bool,
    /// It is there once faults are seeded, and the candidates have been tried on them.
    pub judge: Option<&'g Judge<'g>>,
}

type Goals<'g> = dyn Fn(&mut dyn Runner, &Case) -> Result<(Vec<Feature>, usize)> + 'g;

/// Measures in one lane.
pub struct Meter<'m> {
    pub runner: &'m mut dyn Runner,
    goals: &'m Goals<'m>,
    counts_branches: bool,
    pub judge: Option<&'m Judge<'m>>,
}

/// What a case covers, or the run in which it did not do as a test of it must.
pub type Screened<F = Features> = std::result::Result<F, Box<Run>>;

fn of_run(
    counts_branches: bool,
    case: &Case,
    run: &Run,
    counts: impl Fn(usize) -> bool,
) -> Vec<Feature> {
    let mut features = feature::of_run(case, run, counts);
    if !counts_branches {
        // The simplest call that meets a goal often gives zero, and then checks no arithmetic.
        let filled = Feature::filled(&case.service);
        features.retain(|feature| matches!(feature, Feature::Service(_)) || *feature == filled);
    }
    features
}

pub fn judge(
    counts_branches: bool,
    case: &Case,
    may_panic: bool,
    run: Run,
) -> Screened<Vec<Feature>> {
    let target = case.target();
    let is_expected =
        may_panic && run.steps.len() == target && matches!(run.fault, Some(Fault::Panicked { .. }));
    match run.fault.is_none() || is_expected {
        true => Ok(of_run(counts_branches, case, &run, |position| {
            position == target
        })),
        false => Err(run.into()),
    }
}

/// The goals that the target really meets. A rebuilt call need not do what the recorded one did.
/// It comes with the number of calls that the case leads to.
pub fn goals(
    runner: &mut dyn Runner,
    models: &Mutex<&mut Models>,
    case: &Case,
) -> Result<(Vec<Feature>, usize)> {
    let models = || models.lock().unwrap_or_else(PoisonError::into_inner);
    let with_goals = models()
        .service(&case.service)
        .filter(|(_, service)| !service.goals.all.is_empty())
        .map(|(function, _)| function);
    let Some(function) = with_goals else {
        return Ok((Vec::new(), 0));
    };
    let calls = runner.run(case, Request::Trace)?.calls;
    let met = models().goals_of_case(function, &calls).into_iter();
    let met = met.map(|goal| Feature::Goal {
        function: function as u32,
        goal,
    });
    Ok((met.collect(), calls.len()))
}

impl Scorer<'_, '_> {
    /// Measures each of the items, on every core. The results are in their order.
    pub fn each<T: Send, R: Send>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        work: impl Fn(&mut Meter, T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let (models, counts_branches, judge) = (
            Mutex::new(&mut *self.models),
            self.counts_branches,
            self.judge,
        );
        let goals = &|runner: &mut dyn Runner, case: &Case| goals(runner, &models, case);
        side_by_side(self.executor, items, |runner, item| {
            work(
                &mut Meter {
                    runner,
                    goals,
                    counts_branches,
                    judge,
                },
                item,
            )
        })
    }

    pub fn once<R>(&mut self, work: impl FnOnce(&mut Meter) -> R) -> R {
        let models = Mutex::new(&mut *self.models);
        work(&mut Meter {
            runner: self.executor,
            goals: &|runner, case| goals(runner, &models, case),
            counts_branches: self.counts_branches,
            judge: self.judge,
        })
    }
}

impl Meter<'_> {
    fn of_run(&self, case: &Case, run: &Run, counts: impl Fn(usize) -> bool) -> Vec<Feature> {
        of_run(self.counts_branches, case, run, counts)
    }

    /// The features of the target, but for its goals.
    pub fn judge(&self, case: &Case, may_panic: bool, run: Run) -> Screened<Vec<Feature>> {
        judge(self.counts_branches, case, may_panic, run)
    }

    pub fn goals(&mut self, case: &Case) -> Result<(Vec<Feature>, usize)> {
        (self.goals)(self.runner, case)
    }

    /// Those of the wanted mutants that the candidate is likely to catch.
    pub fn caught(
        &mut self,
        case: &Case,
        is_wanted: &dyn Fn(MutantId) -> bool,
    ) -> Result<Features> {
        match self.judge {
            Some(judge) => judge.caught(self.runner, case, is_wanted),
            None => Ok(Features::new()),
        }
    }

    pub fn screen(&mut self, case: &Case, may_panic: bool, with_goals: bool) -> Result<Screened> {
        let run = self.runner.run(case, Request::Screen)?;
        let mut screened = self.judge(case, may_panic, run).map(Features::from_iter);
        if let (Ok(features), true) = (&mut screened, with_goals) {
            features.extend(self.goals(case)?.0);
        }
        Ok(screened)
    }

    pub fn outcome(&mut self, case: &Case) -> Result<Outcome> {
        Ok(Outcome::replayed(
            case,
            &self.runner.run(case, Request::Screen)?,
        ))
    }

    /// What the target covers in every run.
    pub fn reliable_features(&mut self, case: &Case, may_panic: bool) -> Result<Features> {
        let mut features = self.screen(case, may_panic, true)?.unwrap_or_default();
        for _ in 1..REPEATS {
            features = &features & &self.screen(case, may_panic, true)?.unwrap_or_default();
        }
        Ok(features)
    }

    /// Everything that a finished case may cover, and of that what its assertions look at.
    pub fn coverage(&mut self, case: &Case) -> Result<(Features, Features)> {
        let (mut all, mut checked) = (Features::new(), Features::new());
        let skeleton = case.skeleton();
        for _ in 0..REPEATS {
            let run = self.runner.run(case, Request::Measure)?;
            all.extend(self.of_run(case, &run, |_| true));
            checked.extend(self.of_run(case, &run, |position| {
                case.steps[position].part != Part::Setup
            }));
            // Alone, the target's step also drops its result.
            checked.extend(self.screen(&skeleton, true, false)?.unwrap_or_default());
            checked.extend(self.goals(case)?.0);
        }
        all.extend(&checked);
        Ok((all, checked))
    }
}
