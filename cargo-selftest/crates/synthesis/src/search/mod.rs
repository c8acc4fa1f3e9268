//! Coverage-guided search over the typed values and the call sequences of cases.
//!
//! Data is fed to the probe at run time, so changing it costs one run. A new shape of step needs a
//! build, so cases that have one wait for the next of a few rounds.

mod corpus;
pub(crate) mod donors;
mod explorer;
pub mod hunt;
mod operands;
pub mod panics;
mod seeds;
pub mod solved;
mod splice;
mod supply;
mod target;
mod variant;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use self::explorer::{BATCH, Explorer, Shared};
use itertools::Itertools;
use selftest_base::exit::Result;
use selftest_base::parallel;
use selftest_cases::case::Case;
use selftest_cases::executor::{Executor, side_by_side};
use selftest_cases::subject::{Reject, Subject};
use selftest_source::index::{Function, Role};

pub use crate::values::leaves;
pub use seeds::{made_up_cases, with_objects_named};
pub use splice::sequels;
#[cfg(test)]
pub use splice::spliced;

use crate::rebuild::Candidate;
use crate::select::Scorer;
use crate::values::dictionary::Dictionary;
use corpus::Entry;
use donors::Donors;
use panics::Panic;
use supply::Supply;
use target::Target;

const ROUNDS: usize = 3;
/// By then the search has what comes easily, and the next round builds on what the solver adds.
const SOLVER_ROUND: usize = 2;
/// The solver's steps for each of the search's.
const SOLVER_SHARE: usize = 3;
/// A sweep through the services has about so many batches, or one for each service.
const BATCHES_OF_A_SWEEP: usize = 64;
const MOST_CRASHES: usize = 24;

/// A step is one call in the probe. With a deadline, the steps are not counted.
#[derive(Clone, Copy)]
pub struct Budget {
    pub steps: usize,
    pub deadline: Option<Instant>,
    pub solver: Option<&'static dyn solved::Solver>,
    /// The position of a function. Until that has panicked no service rests, as none does with a deadline.
    pub awaits_panic_in: Option<usize>,
}

#[derive(Default)]
pub struct Found {
    pub candidates: Vec<Candidate>,
    pub panics: Vec<Panic>,
    /// Why a service has no candidate.
    pub rejects: BTreeMap<String, Reject>,
    pub runs: usize,
    /// With a focus, each case that may have entered it.
    pub tried: Vec<Case>,
}

pub struct Search<'s, 'g, 'm> {
    executor: &'g mut dyn Executor,
    shared: Shared<'s, 'g, 'm>,
    targets: Vec<Target<'s>>,
}

impl<'s, 'g, 'm> Search<'s, 'g, 'm> {
    /// `recorded` are the best cases that are known. Only the services that are `wanted` are called.
    pub fn new(
        subject: &'s Subject,
        scorer: Scorer<'g, 'm>,
        dictionary: &Dictionary,
        recorded: &[&Candidate],
        seed: u64,
        wanted: &dyn Fn(&Function) -> bool,
    ) -> Self {
        let functions = subject.index.functions.iter().enumerate();
        let services = functions.filter(|(_, function)| {
            function.role == Role::Service
                && wanted(function)
                && function.foreign_crate.is_none()
                && subject.can_call(function, &subject.scope_of(function))
        });
        let by_service = recorded
            .iter()
            .copied()
            .into_group_map_by(|it| &it.case.service);
        let self_types = seeds::self_types(recorded.iter().map(|it| &it.case));
        let targets = services.map(|(position, function)| {
            let instance = seeds::instance_of(subject, position, &self_types);
            let mut constants =
                dictionary.within(&function.file, function.line..=function.last_line);
            let goals = scorer
                .models
                .service(&function.id)
                .map_or(&[][..], |(_, service)| &service.goals.all);
            let words = goals.iter().flat_map(|goal| goal.text.split(' '));
            constants
                .integers
                .extend(words.filter_map(|word| word.parse::<i128>().ok()));
            let own = by_service.get(&function.id).map_or(&[][..], Vec::as_slice);
            let mut target = Target::new(subject, instance, constants, own, seed);
            target.has_goals = !goals.is_empty();
            target
        });
        Search {
            targets: targets.collect(),
            executor: scorer.executor,
            shared: Shared {
                subject,
                models: Mutex::new(scorer.models),
                counts_branches: scorer.counts_branches,
                constants: dictionary.all(),
                donors: Donors::new(std::iter::empty()),
                samples: Vec::new(),
                may_crash: true,
                focus: None,
            },
        }
    }

    /// Has the later rounds go to the services that enter the functions with these ids. With none, all do.
    pub fn focused_on(mut self, functions: &'s BTreeSet<String>) -> Self {
        self.shared.focus = Some(functions);
        self
    }

    /// Whether only the services that enter the focus are still to be searched.
    fn is_narrowed(&self, round: usize) -> bool {
        round > 1 && self.targets.iter().any(|it| it.enters_focus)
    }

    /// `progress` is told the share of the work that is done.
    pub fn run(mut self, budget: Budget, progress: &dyn Fn(f64)) -> Result<Found> {
        let start = Instant::now();
        for round in 1..=ROUNDS {
            if let Some(solver) = budget.solver.filter(|_| round == SOLVER_ROUND) {
                self.ask_solver(solver, budget, self.is_narrowed(round));
            }
            if round == ROUNDS {
                self.try_lengths()?;
            }
            self.supply(round);
            self.run_waiting(budget)?;
            let spent = |search: &Self| match budget.deadline {
                Some(deadline) => start
                    .elapsed()
                    .div_duration_f64(deadline.saturating_duration_since(start)),
                None => {
                    search.targets.iter().map(|it| it.steps).sum::<usize>() as f64
                        / budget.steps as f64
                }
            };
            let share = round as f64 / ROUNDS as f64;
            while spent(&self) < share && self.sweep(budget, self.is_narrowed(round))? {
                progress(spent(&self).max(share - 1.0 / ROUNDS as f64));
            }
        }
        let mut found = Found::default();
        for own in side_by_side(self.executor, self.targets, |runner, target| {
            target.conclude(runner)
        })? {
            found.candidates.extend(own.candidates);
            found.panics.extend(own.panics);
            found.rejects.extend(own.rejects);
            found.runs += own.runs;
            found.tried.extend(own.tried);
        }
        Ok(found)
    }

    fn explore(
        &mut self,
        is_wanted: impl Fn(&Target) -> bool,
        work: impl Fn(&mut Explorer) -> Result<()> + Sync,
    ) -> Result<()> {
        let running = self
            .targets
            .iter()
            .filter(|it| it.corpus.feature_count() > 0);
        self.shared.may_crash = running.map(|it| it.crashes).sum::<usize>() < MOST_CRASHES;
        let (shared, wanted) = (
            &self.shared,
            self.targets.iter_mut().filter(|it| is_wanted(it)),
        );
        side_by_side(self.executor, wanted, |runner, target| {
            work(&mut Explorer {
                shared,
                runner,
                target,
            })
        })
        .map(drop)
    }

    /// Tries some batches of each service that may still have something to show. Returns whether any had.
    fn sweep(&mut self, budget: Budget, is_narrowed: bool) -> Result<bool> {
        let is_hunted = |target: &Target| {
            budget.awaits_panic_in == Some(target.instance.function) && !target.has_panicked()
        };
        let is_tireless =
            is_narrowed || budget.deadline.is_some() || self.targets.iter().any(is_hunted);
        let is_lively = |target: &Target| {
            (target.enters_focus || !is_narrowed)
                && target.is_lively(is_tireless)
                && budget.deadline.is_none_or(|it| Instant::now() < it)
        };
        let lively = self.targets.iter().filter(|it| is_lively(it)).count();
        let entries = self
            .targets
            .iter()
            .flat_map(|target| target.corpus.entries());
        self.shared.donors = Donors::new(entries.map(|entry| (&entry.case, Arc::clone(entry))));
        // A copy, since a corpus keeps each entry that anything else holds.
        let sample = |it: &mut Target| Some(Arc::new(Entry::clone(&*it.corpus.draw(&mut it.rng)?)));
        self.shared.samples = self.targets.iter_mut().filter_map(sample).collect();
        let batches = (BATCHES_OF_A_SWEEP / lively.max(1)).clamp(1, 8);
        self.explore(is_lively, |explorer| {
            for _ in 0..batches {
                if is_lively(explorer.target) {
                    let batch = explorer.next_batch()?;
                    explorer.try_cases(batch)?;
                }
            }
            Ok(())
        })?;
        Ok(lively > 0)
    }

    /// Gives the services that lack a good argument the results of the others.
    fn supply(&mut self, round: usize) {
        let supply = Supply::new(
            self.shared.subject,
            self.targets.iter().flat_map(Target::donors),
        );
        let offered = self
            .targets
            .iter()
            .map(|target| match target.wants_supply() {
                true => supply.cases(self.shared.subject, target.instance.function, round),
                false => Vec::new(),
            });
        let offered = Vec::from_iter(offered);
        for (target, cases) in self.targets.iter_mut().zip(offered) {
            target.take_supply(cases);
        }
    }

    /// Tries texts and lists at each length that the source names.
    fn try_lengths(&mut self) -> Result<()> {
        self.explore(
            |_| true,
            |explorer| {
                let named = explorer
                    .target
                    .constants
                    .integers
                    .iter()
                    .chain(&explorer.shared.constants.integers);
                let cases = variant::of_lengths(explorer.target.corpus.cases(), named.copied());
                cases
                    .chunks(BATCH)
                    .try_for_each(|batch| explorer.try_cases(batch.to_vec()))
            },
        )
    }

    fn ask_solver(&mut self, solver: &dyn solved::Solver, budget: Budget, is_narrowed: bool) {
        let is_due = |target: &Target| target.enters_focus || !is_narrowed;
        let (count, subject) = (
            self.targets.iter().filter(|it| is_due(it)).count(),
            self.shared.subject,
        );
        let targets = self
            .targets
            .iter_mut()
            .filter(|target| is_due(target) && !target.is_given_up());
        parallel::map(targets, |target| {
            let share = |deadline: Instant| {
                Instant::now()
                    + deadline.saturating_duration_since(Instant::now()) / (2 * count as u32)
            };
            let query = solved::Query {
                seeds: Vec::new(),
                steps: SOLVER_SHARE * budget.steps / count,
                deadline: budget.deadline.map(share),
                seed: target.rng.u32(..).into(),
            };
            let solved = solved::cases(
                subject,
                &Rc::new(target.instance.clone()),
                target.corpus.cases().rev(),
                solver,
                query,
            );
            target.waiting.extend(solved);
        });
    }

    /// Builds the probe for the cases that have new shapes, and runs them.
    fn run_waiting(&mut self, budget: Budget) -> Result<()> {
        let waiting = self.targets.iter().flat_map(|target| &target.waiting);
        self.executor.prepare(&mut waiting.into_iter())?;
        self.explore(
            |_| true,
            |explorer| {
                for case in explorer.target.begin_round() {
                    // However short the time, each service is tried until it has a case.
                    let has_none = explorer.target.corpus.feature_count() == 0;
                    if has_none
                        || budget
                            .deadline
                            .is_none_or(|deadline| Instant::now() < deadline)
                    {
                        explorer.try_cases(vec![case])?;
                    }
                }
                Ok(())
            },
        )
    }
}
