//! Tries the candidates on the seeded faults, and then searches for inputs that show the survivors.
//!
//! A mutant must be reached, have another value, and carry that to a result. So each is aimed at
//! from the cases in which it got furthest.

mod lead;
mod sweep;
mod tables;

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::time::Instant;

use fastrand::Rng;
use itertools::Itertools;
use selftest_base::exit::Result;
use selftest_cases::case::Case;
use selftest_cases::executor::{Executor, Fault, Reach, Request};
use selftest_cases::feature::{Feature, Features};
use selftest_cases::subject::Subject;
use selftest_source::index::listed;
use selftest_source::mutants::MutantId;

use self::lead::Lead;
use super::donors::Donors;
use super::panics::{self, Panic, Panics, Verdict};
use super::{Budget, seeds, solved, splice, variant};
use crate::mutation::{Effect, Judge};
use crate::rebuild::Candidate;
use crate::values::dictionary::{Constants, Dictionary};
use crate::values::leaves;
use crate::values::mutate::Mutator;

/// The known cases may take about so many runs with a mutant that is caught already, and so many
/// with one that is not. The first give the selection a choice.
const RUNS_OF_CAUGHT: usize = 40_000;
const RUNS_OF_SURVIVORS: usize = 400_000;
/// How often a mutant is tried that takes a new process each time.
const MOST_COSTLY_RUNS: usize = 12;
const BATCH: usize = 16;
const MOST_GUIDED: usize = 48;
/// After so many tries without progress, the settings are gone through again.
const SETTINGS_PERIOD: usize = 10 * BATCH;
/// So many other survivors are tried on a case, and those of the same function first.
const BYSTANDERS: usize = 6;
/// So many switches take about as long as a step, and a case with a hundred times that would slow the suite down.
const SWITCHES_PER_STEP: usize = 2_000;
const HEAVIEST: usize = 100 * SWITCHES_PER_STEP;
/// A function that names one of these turns text into numbers. The limits are tried in so many of its cases.
const NUMBER_READERS: &str = "parse from_str from_str_radix to_digit checked_mul";
const NUMERIC_PARENTS: usize = 4;
const MOST_CRASHES: usize = 2;
/// By then chance has found what it finds easily.
const SOLVER_ROUND: usize = 4;
/// The solver's steps for each of the hunt's, and the most for one service.
const SOLVER_SHARE: usize = 2;
const MOST_SOLVER_STEPS: usize = 60_000;

pub struct Hunt<'s, 'e> {
    subject: &'s Subject,
    executor: &'e mut dyn Executor,
    judge: Judge<'s>,
    dictionary: &'e Dictionary,
    constants: Constants,
    known: Vec<Rc<Candidate>>,
    /// The positions of the known cases.
    donors: Donors<usize>,
    /// One for each mutant.
    leads: Vec<Lead>,
    /// What each kind of panic of a service is taken for.
    verdicts: HashMap<(String, String), Option<Verdict>>,
    panics: BTreeMap<String, Panics>,
    crashes: HashMap<String, usize>,
    rng: Rng,
    steps: usize,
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
}

impl<'s, 'e> Hunt<'s, 'e> {
    /// The executor must be prepared for the mutants. The earlier of the known cases are tried first.
    pub fn new(
        subject: &'s Subject,
        executor: &'e mut dyn Executor,
        dictionary: &'e Dictionary,
        known: Vec<Candidate>,
        seed: u64,
    ) -> Self {
        Hunt {
            leads: executor.mutants().iter().map(|_| Lead::default()).collect(),
            subject,
            executor,
            judge: Judge::new(subject),
            constants: dictionary.all(),
            dictionary,
            donors: Donors::new(known.iter().map(|it| &it.case).zip(0..)),
            known: known.into_iter().map(Rc::new).collect(),
            verdicts: HashMap::new(),
            panics: BTreeMap::new(),
            crashes: HashMap::new(),
            rng: Rng::with_seed(seed),
            steps: 0,
        }
    }

    /// Without a budget it makes no new cases. `progress` is told the share of the work that is done.
    pub fn run(mut self, budget: Option<Budget>, progress: &dyn Fn(f64)) -> Result<Hunted<'s>> {
        for position in 0..self.known.len() {
            self.try_known(position)?;
            progress(position as f64 / self.known.len() as f64 / 2.0);
        }
        self.steps = 0;
        let is_spent = |hunt: &Self| match budget {
            Some(Budget {
                deadline: Some(deadline),
                ..
            }) => Instant::now() >= deadline,
            Some(budget) => hunt.steps >= budget.steps,
            None => true,
        };
        for round in 0.. {
            if is_spent(&self) || !self.leads.iter().any(Lead::is_open) {
                break;
            } else if let Some(budget) = budget.filter(|_| round == SOLVER_ROUND) {
                self.ask_solver(budget)?;
            }
            for id in 0..self.leads.len() {
                if self.leads[id].is_open() && !is_spent(&self) {
                    self.aim_at(id as MutantId)?;
                }
            }
            progress(budget.map_or(1.0, |it| 0.5 + self.steps as f64 / it.steps as f64 / 2.0));
        }
        let sweeps = if budget.is_some() {
            self.sweep_tables()?
        } else {
            Vec::new()
        };
        self.conclude(sweeps)
    }

    fn try_known(&mut self, position: usize) -> Result<()> {
        let case = Rc::clone(&self.known[position]);
        // A fixture that starts a database is too slow to run with every mutant.
        let is_disposable = |id| {
            self.subject
                .function(id)
                .is_some_and(|it| it.options.is_disposable)
        };
        if case.case.calls().any(is_disposable) {
            return Ok(());
        }
        let watched = self.judge.watched(&case.case);
        let reach = self.executor.reach(&watched)?;
        let count = self.leads.len();
        let wanted = reach.differing();
        let wanted = Vec::from_iter(wanted.filter(|id| {
            let lead = &self.leads[*id as usize];
            match (
                self.executor.is_costly(*id),
                lead.effect == Some(Effect::Shown),
            ) {
                (true, is_shown) => !is_shown && lead.runs < MOST_COSTLY_RUNS,
                (false, true) => lead.known.len() < (RUNS_OF_CAUGHT / count).max(3),
                (false, false) => lead.runs < (RUNS_OF_SURVIVORS / count).max(40),
            }
        }));
        self.weigh((&case, Some(position)), (&watched, &reach), &wanted)
    }

    /// Runs the case with the wanted mutants, and notes how far each one that it reaches gets.
    fn weigh(
        &mut self,
        (case, position): (&Rc<Candidate>, Option<usize>),
        (watched, reach): (&Case, &Reach),
        wanted: &[MutantId],
    ) -> Result<()> {
        self.steps += wanted.len() * (1 + reach.work / SWITCHES_PER_STEP);
        wanted
            .iter()
            .for_each(|id| self.leads[*id as usize].runs += 1);
        let effects = self
            .judge
            .effects(self.executor, (watched, &reach.run), wanted)?;
        let mutants = self.executor.mutants();
        let place = |id: MutantId| (mutants[id as usize].function, mutants[id as usize].line);
        let compared = reach
            .mutants
            .iter()
            .filter_map(|it| Some((place(it.mutant), it.sides?)));
        let compared = BTreeMap::from_iter(compared);
        let mut looks = reach.run.steps.iter().skip(watched.target());
        let is_unseen = looks.any(|seen| !seen.has_debug);
        for reached in &reach.mutants {
            let lead = &mut self.leads[reached.mutant as usize];
            lead.is_unseen |= is_unseen;
            let least = if reached.may_differ {
                Effect::Lost
            } else {
                Effect::Reached
            };
            let effect = effects.get(&reached.mutant).copied().unwrap_or(least);
            lead.note(effect, case, position, &mut self.rng);
            let sides = reached
                .sides
                .or_else(|| compared.get(&place(reached.mutant)).copied());
            if let Some(sides) = sides.filter(|_| lead.is_open()) {
                lead.note_sides(case, sides);
            }
        }
        Ok(())
    }

    fn aim_at(&mut self, id: MutantId) -> Result<()> {
        let mut cases = Vec::new();
        if let Some((closest, sides)) = self.leads[id as usize].closest.take() {
            cases = variant::towards(&closest.case, sides);
            self.rng.shuffle(&mut cases);
            cases.truncate(MOST_GUIDED);
        }
        let function = &self.subject.index.functions[self.executor.mutants()[id as usize].function];
        if self.leads[id as usize]
            .tries
            .is_multiple_of(SETTINGS_PERIOD)
        {
            cases.extend(self.with_each_setting(id).into_iter().flatten());
            let mut names = function.body.iter().flat_map(|body| &body.names);
            let reads_numbers = names.any(|name| listed(NUMBER_READERS, name));
            let parents = self.leads[id as usize].parents.iter();
            for parent in parents.filter(|_| reads_numbers).take(NUMERIC_PARENTS) {
                cases.extend(variant::at_numeric_limits(&parent.case, &mut self.rng));
            }
        }
        let own = self
            .dictionary
            .within(&function.file, function.line..=function.last_line);
        cases.extend((0..BATCH).filter_map(|_| self.variant(id, &own)));
        self.leads[id as usize].tries += BATCH;
        for case in cases {
            if self.leads[id as usize].effect < Some(Effect::Shown) && !self.executor.is_costly(id)
            {
                self.try_new(case, &[id])?;
            }
        }
        Ok(())
    }

    /// One case that reaches the mutant, with each kind of call that changes its objects. Chance seldom
    /// finds the one setting of a builder that matters.
    fn with_each_setting(&mut self, id: MutantId) -> Option<Vec<Case>> {
        let parent = &self.rng.choice(&self.leads[id as usize].parents)?.case;
        let mut donors =
            Vec::from_iter(self.donors.changers(parent).map(|at| &self.known[*at].case));
        self.rng.shuffle(&mut donors);
        let kinds = donors.into_iter().unique_by(|case| {
            Vec::from_iter(
                case.steps[case.target()]
                    .expr
                    .forms()
                    .map(|form| &form.rust),
            )
        });
        let cases = kinds
            .filter_map(|donor| splice::with_call_of(self.subject, parent, donor, &mut self.rng));
        Some(cases.take(MOST_GUIDED).collect())
    }

    /// Has the solver start from the cases that reach the survivors. It finds the inputs at each
    /// limit on their paths, and on the paths beside them.
    fn ask_solver(&mut self, budget: Budget) -> Result<()> {
        let mut by_service: BTreeMap<String, (Vec<MutantId>, Vec<Rc<Candidate>>)> = BTreeMap::new();
        for (id, lead) in (0..).zip(&self.leads).filter(|(_, lead)| lead.is_open()) {
            let parent = lead.parents.iter().min_by_key(|it| it.case.steps.len());
            if let Some(parent) = parent.filter(|it| it.case.steps.len() == 1) {
                let (aims, parents) = by_service.entry(parent.case.service.clone()).or_default();
                aims.push(id);
                parents.push(Rc::clone(parent));
            }
        }
        let steps = SOLVER_SHARE * budget.steps / by_service.len().max(1);
        for (service, (aims, parents)) in by_service {
            let (Some(solver), Some(&function)) = (budget.solver, self.subject.by_id.get(&service))
            else {
                continue;
            };
            let parents = || parents.iter().map(|it| &it.case);
            let instance = seeds::instance(self.subject, function, parents());
            let query = solved::Query {
                seeds: Vec::new(),
                steps: steps.min(MOST_SOLVER_STEPS),
                deadline: budget.deadline,
                seed: self.rng.u32(..).into(),
            };
            for case in solved::cases(self.subject, &instance, parents(), solver, query) {
                self.try_new(case, &aims)?;
            }
        }
        Ok(())
    }

    fn variant(&mut self, id: MutantId, own: &Constants) -> Option<Case> {
        let (lead, rng) = (&self.leads[id as usize], &mut self.rng);
        let [parent, sibling] = [(); 2].map(|()| rng.choice(&lead.parents).map(|it| &it.case));
        let (parent, sibling) = (parent?, sibling?);
        let taker = self.donors.taker(parent, rng);
        let continuing = match taker {
            None => 0,
            _ if lead.may_be_hidden() => 10,
            _ => 3,
        };
        let way = rng.u8(..16);
        let changer = self
            .donors
            .changer(parent, rng)
            .filter(|_| way >= continuing && rng.bool());
        let other = changer.or(taker).copied();
        let other = &self.known[other.unwrap_or_else(|| rng.usize(..self.known.len()))].case;
        let mut mutator = Mutator {
            takes_extremes: !self.executor.has_crashed(&parent.service)
                && !self.crashes.contains_key(&parent.service),
            constants: [own, &self.constants],
            rng,
        };
        match way {
            way if way < continuing => splice::continued(self.subject, parent, other, mutator.rng),
            14.. => Some(variant::ordinary(parent, &mut mutator)),
            _ => Some(variant::at_random(self.subject, [parent, sibling, other], &mut mutator)?.0),
        }
    }

    fn try_new(&mut self, case: Case, aims: &[MutantId]) -> Result<()> {
        let has_crashed = self
            .crashes
            .get(&case.service)
            .is_some_and(|count| *count >= MOST_CRASHES);
        if has_crashed || leaves::is_bulky(&case) || self.subject.avoids_a_constructor(&case) {
            return Ok(());
        }
        let watched = self.judge.watched(&case);
        let reach = self.executor.reach(&watched)?;
        self.steps += watched.steps.len() + reach.work / SWITCHES_PER_STEP;
        let may_panic = match &reach.run.fault {
            _ if reach.work > HEAVIEST => return Ok(()),
            None => false,
            Some(Fault::Panicked { message, .. })
                if reach.run.steps.len() == watched.target()
                    && self.is_intended(&case, message)? =>
            {
                true
            }
            Some(Fault::Hung | Fault::Crashed | Fault::Deadlocked) => {
                *self.crashes.entry(case.service).or_default() += 1;
                return Ok(());
            }
            Some(_) => return Ok(()),
        };
        let mutants = self.executor.mutants();
        let survivors = reach.differing();
        let (mut wanted, mut others): (Vec<_>, Vec<_>) = survivors
            .filter(|id| {
                self.leads[*id as usize].effect < Some(Effect::Shown)
                    && !self.executor.is_costly(*id)
            })
            .partition(|id| aims.contains(id) || self.leads[*id as usize].runs == 0);
        self.rng.shuffle(&mut others);
        others
            .sort_by_key(|id| mutants[*id as usize].function != mutants[aims[0] as usize].function);
        wanted.extend(others.into_iter().take(BYSTANDERS));
        let candidate = Rc::new(Candidate::made_up(case, may_panic));
        self.weigh((&candidate, None), (&watched, &reach), &wanted)
    }

    /// Whether a test may expect this panic of the target. One that is a finding is noted.
    fn is_intended(&mut self, case: &Case, message: &str) -> Result<bool> {
        let key = (case.service.clone(), panics::kind(message));
        if !self.verdicts.contains_key(&key) {
            let run = self.executor.run(case, Request::Screen)?;
            let mut own = self
                .known
                .iter()
                .filter(|it| it.case.service == case.service);
            let is_expected = own.any(|it| it.may_panic && !it.invented);
            let found = panics::of_target(self.subject, case, &run, is_expected);
            self.verdicts
                .insert(key.clone(), found.as_ref().map(|(_, verdict)| *verdict));
            if let Some((panic, Verdict::Finding)) = found {
                self.panics
                    .entry(case.service.clone())
                    .or_default()
                    .note(panic);
            }
        }
        Ok(self.verdicts[&key] == Some(Verdict::Intended))
    }

    fn conclude(mut self, sweeps: Vec<(Case, Features)>) -> Result<Hunted<'s>> {
        let mut known = vec![Features::new(); self.known.len()];
        let mut found: BTreeMap<u64, (Candidate, Features)> = BTreeMap::new();
        for (id, lead) in (0..).zip(self.leads) {
            self.judge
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
            panics.extend(of_service.confirmed(self.subject, self.executor)?);
        }
        Ok(Hunted {
            judge: self.judge,
            known,
            found: found.into_values().collect(),
            sweeps,
            panics,
        })
    }
}
