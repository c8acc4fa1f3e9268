//! Tries the candidates on the seeded faults, and then searches for inputs that show the survivors.
//!
//! A mutant must be reached, have another value, and carry that to a result. So each is aimed at
//! from the cases in which it got furthest.

mod keywords;
mod lead;
mod scout;
mod sweep;
mod tables;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Instant;

use fastrand::Rng;
use itertools::Itertools;
use selftest_base::exit::Result;
use selftest_base::parallel;
use selftest_cases::case::Case;
use selftest_cases::executor::{Executor, side_by_side};
use selftest_cases::feature::{Feature, Features};
use selftest_cases::subject::Subject;
use selftest_source::index::listed;
use selftest_source::mutants::MutantId;

use self::keywords::Keywords;
use self::lead::Lead;
use self::scout::{Aim, Report, Scout};
use super::donors::Donors;
use super::panics::{Panic, Panics, Verdict};
use super::{Budget, seeds, solved};
use crate::mutation::{self, Judge};
use crate::rebuild::Candidate;
use crate::values::dictionary::{Constants, Dictionary};

const BATCH: usize = 16;
/// So many known cases are tried, and so many mutants are aimed at, before the lanes report.
const KNOWN_AT_ONCE: usize = 192;
const AIMS_AT_ONCE: usize = 64;
/// After so many tries without progress, the settings are gone through again.
const SETTINGS_PERIOD: usize = 10 * BATCH;
/// A function that names one of these turns text into numbers.
const NUMBER_READERS: &str = "parse from_str from_str_radix to_digit checked_mul";
/// By then chance has found what it finds easily.
const SOLVER_ROUND: usize = 4;
/// The solver's steps for each of the hunt's, and the most for one service.
const SOLVER_SHARE: usize = 2;
const MOST_SOLVER_STEPS: usize = 60_000;

/// A service, and how a panic of it starts.
type PanicKind = (String, String);

/// What the scouts read.
pub struct Knowledge<'s> {
    subject: &'s Subject,
    judge: Judge<'s>,
    constants: Constants,
    /// By the position of each function with a mutant: its constants, and whether it reads numbers from text.
    functions: HashMap<usize, (Constants, bool)>,
    known: Vec<Arc<Candidate>>,
    /// The positions of the known cases.
    donors: Donors<usize>,
    /// One for each mutant.
    leads: Vec<Lead>,
    verdicts: HashMap<PanicKind, Option<Verdict>>,
    crashes: HashMap<String, usize>,
}

pub struct Hunt<'s, 'e> {
    executor: &'e mut dyn Executor,
    knowledge: Knowledge<'s>,
    keywords: Keywords,
    panics: BTreeMap<String, Panics>,
    rng: Rng,
    steps: usize,
    tried: Option<Vec<Case>>,
}

pub struct Hunted<'s> {
    pub judge: Judge<'s>,
    /// The mutants that each known case is likely to catch.
    pub known: Vec<Features>,
    /// The same for new cases.
    pub found: Vec<(Candidate, Features)>,
    /// Cases that go through a whole table, with the entries that each shows.
    pub sweeps: Vec<(Case, Features)>,
    pub panics: Vec<Panic>,
    /// Each new case that reached a mutant, if those were to be kept.
    pub tried: Vec<Case>,
}

impl<'s, 'e> Hunt<'s, 'e> {
    /// The executor must be prepared for the mutants. The earlier of the known cases are tried first.
    pub fn new(
        subject: &'s Subject,
        executor: &'e mut dyn Executor,
        dictionary: &Dictionary,
        known: Vec<Candidate>,
        seed: u64,
    ) -> Self {
        let facts = |position: usize| {
            let function = &subject.index.functions[position];
            let mut names = function.body.iter().flat_map(|body| &body.names);
            let own = dictionary.within(&function.file, function.line..=function.last_line);
            (
                position,
                (own, names.any(|name| listed(NUMBER_READERS, name))),
            )
        };
        let knowledge = Knowledge {
            subject,
            judge: Judge::new(subject),
            constants: dictionary.all(),
            functions: executor
                .mutants()
                .iter()
                .map(|it| it.function)
                .unique()
                .map(facts)
                .collect(),
            donors: Donors::new(known.iter().map(|it| &it.case).zip(0..)),
            known: known.into_iter().map(Arc::new).collect(),
            leads: executor.mutants().iter().map(|_| Lead::default()).collect(),
            verdicts: HashMap::new(),
            crashes: HashMap::new(),
        };
        Hunt {
            keywords: Keywords::of(executor.mutants(), dictionary),
            executor,
            knowledge,
            panics: BTreeMap::new(),
            rng: Rng::with_seed(seed),
            steps: 0,
            tried: None,
        }
    }

    pub fn keeping_tried(mut self) -> Self {
        self.tried = Some(Vec::new());
        self
    }

    /// Neither tries nor hunts these mutants.
    pub fn without(mut self, is_left: impl Fn(MutantId) -> bool) -> Self {
        (0..)
            .zip(&mut self.knowledge.leads)
            .for_each(|(id, lead)| lead.is_left = is_left(id));
        self
    }

    /// Without a budget it makes no new cases. `progress` is told the share of the work that is done.
    pub fn run(mut self, budget: Option<Budget>, progress: &dyn Fn(f64)) -> Result<Hunted<'s>> {
        let count = self.knowledge.known.len();
        for wave in mutation::waves(count, KNOWN_AT_ONCE) {
            progress(wave.start as f64 / count as f64 / 2.0);
            self.send(wave, |scout, position| scout.try_known(position))?;
        }
        self.steps = 0;
        let Some(budget) = budget else {
            return self.conclude(Vec::new());
        };
        self.reach_keywords()?;
        let is_spent = |hunt: &Self| {
            budget
                .deadline
                .map_or(hunt.steps >= budget.steps, |it| Instant::now() >= it)
        };
        for round in 0.. {
            if is_spent(&self) || !self.knowledge.leads.iter().any(Lead::is_open) {
                break;
            } else if round == SOLVER_ROUND {
                self.ask_solver(budget)?;
            }
            // A case for one mutant often shows its neighbours too, so those come in different waves.
            let open = Vec::from_iter(self.knowledge.leads.iter().positions(Lead::is_open));
            let waves = open.len().div_ceil(AIMS_AT_ONCE);
            for wave in 0..waves {
                if !is_spent(&self) {
                    let aims = Vec::from_iter(
                        open[wave..]
                            .iter()
                            .step_by(waves)
                            .filter_map(|id| self.aim(*id)),
                    );
                    self.send(aims, |scout, aim| scout.aim_at(aim))?;
                }
            }
            progress(0.5 + self.steps as f64 / budget.steps as f64 / 2.0);
        }
        let sweeps = self.sweep_tables()?;
        self.conclude(sweeps)
    }

    fn aim(&mut self, id: usize) -> Option<Aim> {
        let lead = Some(&mut self.knowledge.leads[id]).filter(|it| it.is_open())?;
        let is_thorough = lead.tries.is_multiple_of(SETTINGS_PERIOD);
        lead.tries += BATCH;
        Some(Aim {
            id: id as MutantId,
            closest: lead.closest.take(),
            is_thorough,
        })
    }

    /// Has a scout do each task, and takes in their reports in order.
    fn send<T: Send>(
        &mut self,
        tasks: impl IntoIterator<Item = T>,
        work: impl Fn(&mut Scout, T) -> Result<()> + Sync,
    ) -> Result<()> {
        let (knowledge, tasks) = (
            &self.knowledge,
            tasks.into_iter().map(|task| (task, self.rng.u64(..))),
        );
        let reports = side_by_side(self.executor, tasks, |runner, (task, seed)| {
            let mut scout = Scout::new(knowledge, runner, seed);
            work(&mut scout, task).map(|()| scout.report)
        })?;
        reports.into_iter().for_each(|report| self.take_in(report));
        Ok(())
    }

    fn take_in(&mut self, report: Report) {
        let Knowledge {
            leads,
            verdicts,
            crashes,
            ..
        } = &mut self.knowledge;
        self.steps += report.steps;
        verdicts.extend(report.verdicts);
        report
            .crashes
            .into_iter()
            .for_each(|service| *crashes.entry(service).or_default() += 1);
        for panic in report.panics {
            self.panics
                .entry(panic.case.service.clone())
                .or_default()
                .note(panic);
        }
        for trial in report.trials {
            if let Some(tried) = self.tried.as_mut().filter(|_| trial.position.is_none()) {
                tried.push(trial.case.case.clone());
            }
            trial
                .tried
                .iter()
                .for_each(|id| leads[*id as usize].runs += 1);
            for (id, effect, sides) in trial.effects {
                let lead = &mut leads[id as usize];
                lead.is_unseen |= trial.is_unseen;
                lead.note(effect, &trial.case, trial.position, &mut self.rng);
                if let Some(sides) = sides.filter(|_| lead.is_open()) {
                    lead.note_sides(&trial.case, sides);
                }
            }
        }
    }

    /// Has the solver start from the cases that reach the survivors. It finds the inputs at each
    /// limit on their paths, and on the paths beside them.
    fn ask_solver(&mut self, budget: Budget) -> Result<()> {
        let mut by_service: BTreeMap<String, (Vec<MutantId>, Vec<Arc<Candidate>>)> =
            BTreeMap::new();
        for (id, lead) in (0..)
            .zip(&self.knowledge.leads)
            .filter(|(_, lead)| lead.is_open())
        {
            let parent = lead.parents.iter().min_by_key(|it| it.case.steps.len());
            if let Some(parent) = parent.filter(|it| it.case.steps.len() == 1) {
                let (aims, parents) = by_service.entry(parent.case.service.clone()).or_default();
                aims.push(id);
                parents.push(Arc::clone(parent));
            }
        }
        let steps = SOLVER_SHARE * budget.steps / by_service.len().max(1);
        let (subject, mut queries) = (self.knowledge.subject, Vec::new());
        for (service, (aims, parents)) in by_service {
            let Some((solver, &function)) = budget.solver.zip(subject.by_id.get(&service)) else {
                continue;
            };
            let query = solved::Query {
                seeds: Vec::new(),
                steps: steps.min(MOST_SOLVER_STEPS),
                deadline: budget.deadline,
                seed: self.rng.u32(..).into(),
            };
            queries.push((solver, function, query, parents, aims));
        }
        let tasks = parallel::map(queries, |(solver, function, query, parents, aims)| {
            let parents = || parents.iter().map(|it| &it.case);
            let instance = seeds::instance(subject, function, parents());
            (
                solved::cases(subject, &instance, parents(), solver, query),
                aims,
            )
        });
        self.send(tasks, |scout, (cases, aims)| {
            cases
                .into_iter()
                .try_for_each(|case| scout.try_new(case, &aims))
        })
    }

    fn conclude(mut self, sweeps: Vec<(Case, Features)>) -> Result<Hunted<'s>> {
        let mut known = vec![Features::new(); self.knowledge.known.len()];
        let mut found: BTreeMap<u64, (Candidate, Features)> = BTreeMap::new();
        for (id, lead) in (0..).zip(self.knowledge.leads) {
            self.knowledge
                .judge
                .furthest
                .extend(lead.effect.map(|effect| (id, effect)));
            lead.known
                .iter()
                .for_each(|at| _ = known[*at].insert(Feature::Mutant(id)));
            for witness in lead.witnesses {
                let entry = found.entry(witness.case.fingerprint());
                let (_, features) = entry.or_insert_with(|| ((*witness).clone(), Features::new()));
                features.insert(Feature::Mutant(id));
            }
        }
        let mut panics = Vec::new();
        for of_service in self.panics.into_values() {
            panics.extend(of_service.confirmed(self.knowledge.subject, self.executor)?);
        }
        Ok(Hunted {
            judge: self.knowledge.judge,
            known,
            found: found.into_values().collect(),
            sweeps,
            panics,
            tried: self.tried.unwrap_or_default(),
        })
    }
}
