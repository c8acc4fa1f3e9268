//! Coverage-guided search over the typed values and the call sequences of cases.
//!
//! Data is fed to the probe at run time, so changing it costs one run. A new shape of step needs a
//! build, so cases that have one wait for the next of a few rounds.

mod corpus;
pub(crate) mod donors;
pub mod hunt;
mod operands;
pub mod panics;
mod seeds;
pub mod solved;
mod splice;
mod supply;
mod target;
mod variant;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Instant;

use fastrand::Rng;
use selftest_base::exit::Result;
use selftest_cases::case::Case;
use selftest_cases::executor::Request;
use selftest_cases::subject::{Reject, Subject};
use selftest_source::index::{Function, Role};

pub use crate::values::leaves;
pub use seeds::{made_up_cases, with_objects_named};
pub use splice::sequels;
#[cfg(test)]
pub use splice::spliced;

use crate::rebuild::Candidate;
use crate::select::Scorer;
use crate::values::dictionary::{Constants, Dictionary};
use crate::values::mutate::Mutator;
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
/// How many cases are sent to the probe at once.
const BATCH: usize = 32;
/// How many pairs of operands of one case are tried in its data.
const MOST_OPERANDS: usize = 48;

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
}

pub struct Search<'s, 'g, 'm> {
    subject: &'s Subject,
    scorer: Scorer<'g, 'm>,
    constants: Constants,
    targets: Vec<Target<'s>>,
    /// The cases of all the targets, as they were when the latest sweep began.
    donors: Donors<Rc<Entry>>,
    rng: Rng,
    steps: usize,
    runs: usize,
    crashes: usize,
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
        let targets = services.map(|(position, function)| {
            let instance = seeds::instance(
                subject,
                position,
                recorded.iter().map(|candidate| &candidate.case),
            );
            let mut constants =
                dictionary.within(&function.file, function.line..=function.last_line);
            let goals = scorer
                .models
                .service(&function.id)
                .into_iter()
                .flat_map(|(_, service)| &service.goals.all);
            let words = goals.flat_map(|goal| goal.text.split(' '));
            constants
                .integers
                .extend(words.filter_map(|word| word.parse::<i128>().ok()));
            Target::new(subject, instance, constants, recorded)
        });
        Search {
            subject,
            targets: targets.collect(),
            donors: Donors::new(std::iter::empty()),
            scorer,
            constants: dictionary.all(),
            rng: Rng::with_seed(seed),
            steps: 0,
            runs: 0,
            crashes: 0,
        }
    }

    /// `progress` is told the share of the work that is done.
    pub fn run(mut self, budget: Budget, progress: &dyn Fn(f64)) -> Result<Found> {
        let start = Instant::now();
        for round in 1..=ROUNDS {
            if let Some(solver) = budget.solver.filter(|_| round == SOLVER_ROUND) {
                self.ask_solver(solver, budget);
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
                None => search.steps as f64 / budget.steps as f64,
            };
            let is_hunted = |target: &Target| {
                budget.awaits_panic_in == Some(target.instance.function) && !target.has_panicked()
            };
            let share = round as f64 / ROUNDS as f64;
            while spent(&self) < share {
                let is_tireless = budget.deadline.is_some() || self.targets.iter().any(is_hunted);
                let is_lively = |target: &Target| target.is_lively(is_tireless);
                if !self.targets.iter().any(is_lively) {
                    break;
                }
                let entries = self
                    .targets
                    .iter()
                    .flat_map(|target| target.corpus.entries());
                self.donors = Donors::new(entries.map(|entry| (&entry.case, Rc::clone(entry))));
                for position in 0..self.targets.len() {
                    if is_lively(&self.targets[position]) && spent(&self) < share {
                        let batch = self.next_batch(position)?;
                        self.try_cases(position, batch)?;
                    }
                }
                progress(spent(&self).max(share - 1.0 / ROUNDS as f64));
            }
        }
        let mut found = Found {
            runs: self.runs,
            ..Found::default()
        };
        for target in self.targets {
            target.conclude(self.scorer.executor, &mut found)?;
        }
        Ok(found)
    }

    /// Gives the services that lack a good argument the results of the others.
    fn supply(&mut self, round: usize) {
        let supply = Supply::new(self.subject, self.targets.iter().flat_map(Target::donors));
        let offered = self
            .targets
            .iter()
            .map(|target| match target.wants_supply() {
                true => supply.cases(self.subject, target.instance.function, round),
                false => Vec::new(),
            });
        let offered = Vec::from_iter(offered);
        for (target, cases) in self.targets.iter_mut().zip(offered) {
            target.take_supply(cases);
        }
    }

    /// Tries texts and lists at each length that the source names.
    fn try_lengths(&mut self) -> Result<()> {
        for position in 0..self.targets.len() {
            let target = &self.targets[position];
            let named = target
                .constants
                .integers
                .iter()
                .chain(&self.constants.integers);
            let cases = variant::of_lengths(target.corpus.cases(), named.copied());
            for batch in cases.chunks(BATCH) {
                self.try_cases(position, batch.to_vec())?;
            }
        }
        Ok(())
    }

    fn ask_solver(&mut self, solver: &dyn solved::Solver, budget: Budget) {
        let count = self.targets.len();
        for target in self
            .targets
            .iter_mut()
            .filter(|target| !target.is_given_up())
        {
            let share = |deadline: Instant| {
                Instant::now()
                    + deadline.saturating_duration_since(Instant::now()) / (2 * count as u32)
            };
            let query = solved::Query {
                seeds: Vec::new(),
                steps: SOLVER_SHARE * budget.steps / count,
                deadline: budget.deadline.map(share),
                seed: self.rng.u32(..).into(),
            };
            let solved = solved::cases(
                self.subject,
                &target.instance,
                target.corpus.cases().rev(),
                solver,
                query,
            );
            target.waiting.extend(solved);
        }
    }

    /// Builds the probe for the cases that have new shapes, and runs them.
    fn run_waiting(&mut self, budget: Budget) -> Result<()> {
        let waiting = self.targets.iter().flat_map(|target| &target.waiting);
        self.scorer.executor.prepare(&mut waiting.into_iter())?;
        for position in 0..self.targets.len() {
            for case in self.targets[position].begin_round() {
                // However short the time, each service is tried until it has a case.
                let has_none = self.targets[position].corpus.feature_count() == 0;
                if has_none
                    || budget
                        .deadline
                        .is_none_or(|deadline| Instant::now() < deadline)
                {
                    self.try_cases(position, vec![case])?;
                }
            }
        }
        Ok(())
    }

    /// A hang or a crash is costly, so few are risked in all.
    fn takes_extremes(&self, position: usize) -> bool {
        self.targets[position].crashes == 0 && self.crashes < MOST_CRASHES
    }

    fn next_batch(&mut self, position: usize) -> Result<Vec<Case>> {
        if let Some(case) = self.targets[position].newcomers.pop() {
            let compared = self.scorer.executor.run(&case, Request::Operands)?.operands;
            let leaves = leaves::leaves(&case);
            let pairs = Vec::from_iter(
                compared
                    .into_iter()
                    .flat_map(|(left, right)| [(left, right), (right, left)]),
            );
            let mut changes = Vec::new();
            for change in [operands::with_operand, operands::with_difference] {
                let start = changes.len();
                for (at, (_, value)) in leaves.iter().enumerate() {
                    changes.extend(
                        pairs
                            .iter()
                            .flat_map(|&(seen, wanted)| change(value, seen, wanted))
                            .map(|new| (at, new)),
                    );
                }
                self.rng.shuffle(&mut changes[start..]);
                changes.truncate(start + MOST_OPERANDS);
            }
            let is_modest = |new: &selftest::value::Value| {
                self.takes_extremes(position) || new.to_string().len() < 5
            };
            let changes = changes.iter().filter(|(_, new)| is_modest(new));
            return Ok(changes
                .filter_map(|(at, new)| leaves::with(&case, *at, new))
                .filter(|case| !leaves::is_bulky(case))
                .collect());
        }
        let batch: Vec<Case> = (0..BATCH).filter_map(|_| self.variant(position)).collect();
        self.targets[position].fruitless += BATCH - batch.len();
        Ok(batch)
    }

    fn variant(&mut self, position: usize) -> Option<Case> {
        let takes_extremes = self.takes_extremes(position);
        let (rng, target) = (&mut self.rng, &self.targets[position]);
        let own = target
            .corpus
            .draw(rng)
            .or_else(|| target.hopefuls.draw(rng))?;
        // Among many services, few that are drawn by chance have an object in common with this one.
        let other = match rng.u8(..4) {
            0 => None,
            1 => self.donors.taker(&own.case, rng).cloned(),
            _ => self.donors.changer(&own.case, rng).cloned(),
        };
        let other = other.or_else(|| rng.choice(&self.targets)?.corpus.draw(rng));
        let other = other.unwrap_or(own.clone());
        let sibling = target.corpus.draw(rng).unwrap_or(own.clone());
        let mut mutator = Mutator {
            rng,
            constants: [&target.constants, &self.constants],
            takes_extremes,
        };
        let parents = [&own.case, &sibling.case, &other.case];
        let (case, is_spliced) = variant::at_random(self.subject, parents, &mut mutator)?;
        let novelty = if is_spliced {
            self.scorer.executor.novelty(&case)
        } else {
            0
        };
        if novelty > 0 {
            self.targets[position].postpone(case, novelty);
            return None;
        }
        Some(case)
    }

    fn try_cases(&mut self, position: usize, mut cases: Vec<Case>) -> Result<()> {
        // No caller could have such a value, so what the service does with it means nothing.
        let offered = cases.len();
        cases.retain(|case| !self.subject.avoids_a_constructor(case));
        self.targets[position].fruitless += offered - cases.len();
        self.steps += offered - cases.len();
        let together = match cases.len() {
            0 | 1 => None,
            _ => self
                .scorer
                .executor
                .run_together(&Vec::from_iter(&cases), Request::Guess)?,
        };
        let mut runs = together.into_iter().flatten();
        let crashes = self.targets[position].crashes;
        for mut case in cases {
            let target = &mut self.targets[position];
            if target.crashes > crashes || target.is_given_up() {
                break;
            }
            let mut run = runs
                .next()
                .map_or_else(|| self.scorer.executor.run(&case, Request::Guess), Ok)?;
            if self.subject.has_tokio && run.needs_tokio() {
                case.on_tokio = true;
                run = self.scorer.executor.run(&case, Request::Guess)?;
            }
            self.runs += 1;
            let could_run = target.corpus.feature_count() > 0;
            self.steps += target.weigh(&mut self.scorer, case, run)?;
            self.crashes += (target.crashes - crashes) * usize::from(could_run);
        }
        Ok(())
    }
}
