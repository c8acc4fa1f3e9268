//! Tries cases on the mutants in one lane. It only reads what the hunt knows, and reports what it finds.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use fastrand::Rng;
use itertools::Itertools;
use selftest_base::exit::Result;
use selftest_cases::case::Case;
use selftest_cases::executor::{Fault, Reach, Request, Runner};
use selftest_source::mutants::MutantId;

use super::{BATCH, Knowledge, PanicKind};
use crate::mutation::Effect;
use crate::rebuild::Candidate;
use crate::search::panics::{self, Panic, Verdict};
use crate::search::{splice, variant};
use crate::values::dictionary::Constants;
use crate::values::leaves;
use crate::values::mutate::Mutator;

/// The known cases may take about so many runs with a mutant that is caught already, and so many
/// with one that is not. The first give the selection a choice.
const RUNS_OF_CAUGHT: usize = 40_000;
const RUNS_OF_SURVIVORS: usize = 400_000;
/// How often a mutant is tried that takes a new process each time.
const MOST_COSTLY_RUNS: usize = 12;
const MOST_GUIDED: usize = 48;
/// So many other survivors are tried on a case, and those of the same function first.
const BYSTANDERS: usize = 6;
/// So many switches take about as long as a step, and a case with a hundred times that would slow the suite down.
const SWITCHES_PER_STEP: usize = 2_000;
const HEAVIEST: usize = 100 * SWITCHES_PER_STEP;
/// The limits of the integer types are tried in so many cases.
const NUMERIC_PARENTS: usize = 4;
const MOST_CRASHES: usize = 2;

/// A case, and how far the mutants got in it of which that is news.
pub struct Trial {
    pub case: Arc<Candidate>,
    /// That of a case which was known before the hunt.
    pub position: Option<usize>,
    /// Its object has no `Debug`.
    pub is_unseen: bool,
    pub tried: Vec<MutantId>,
    pub effects: Vec<(MutantId, Effect, Option<Sides>)>,
}

/// What a comparison compared.
pub type Sides = (f64, f64);

#[derive(Default)]
pub struct Report {
    pub trials: Vec<Trial>,
    pub steps: usize,
    /// The service of each case that hung or crashed.
    pub crashes: Vec<String>,
    pub verdicts: HashMap<PanicKind, Option<Verdict>>,
    pub panics: Vec<Panic>,
}

/// What to try for one mutant.
pub struct Aim {
    pub id: MutantId,
    /// The case in which its comparison was closest, if that is new.
    pub closest: Option<(Arc<Candidate>, Sides)>,
    /// It is time to go through the settings and the limits again.
    pub is_thorough: bool,
}

pub struct Scout<'s> {
    hunt: &'s Knowledge<'s>,
    pub runner: &'s mut dyn Runner,
    rng: Rng,
    /// The mutants that it has shown itself.
    shown: HashSet<MutantId>,
    pub report: Report,
}

impl<'s> Scout<'s> {
    pub fn new(hunt: &'s Knowledge<'s>, runner: &'s mut dyn Runner, seed: u64) -> Scout<'s> {
        Scout {
            hunt,
            runner,
            rng: Rng::with_seed(seed),
            shown: HashSet::new(),
            report: Report::default(),
        }
    }

    fn is_shown(&self, id: MutantId) -> bool {
        self.hunt.leads[id as usize].effect == Some(Effect::Shown) || self.shown.contains(&id)
    }

    fn crashes(&self, service: &str) -> usize {
        let own = self
            .report
            .crashes
            .iter()
            .filter(|it| *it == service)
            .count();
        own + self.hunt.crashes.get(service).unwrap_or(&0)
    }

    pub fn try_known(&mut self, position: usize) -> Result<()> {
        let (hunt, case) = (self.hunt, &self.hunt.known[position]);
        // A fixture that starts a database is too slow to run with every mutant.
        let is_disposable = |id| {
            hunt.subject
                .function(id)
                .is_some_and(|it| it.options.is_disposable)
        };
        if case.case.calls().any(is_disposable) {
            return Ok(());
        }
        let watched = hunt.judge.watched(&case.case);
        let (reach, count) = (self.runner.reach(&watched)?, hunt.leads.len());
        let wanted = Vec::from_iter(reach.differing().filter(|id| {
            let lead = &hunt.leads[*id as usize];
            match (self.runner.is_costly(*id), self.is_shown(*id)) {
                _ if lead.is_left => false,
                (true, is_shown) => !is_shown && lead.runs < MOST_COSTLY_RUNS,
                (false, true) => lead.known.len() < (RUNS_OF_CAUGHT / count).max(3),
                (false, false) => lead.runs < (RUNS_OF_SURVIVORS / count).max(40),
            }
        }));
        self.weigh(
            (Arc::clone(case), Some(position)),
            (&watched, &reach),
            wanted,
        )
    }

    /// Runs the case with the wanted mutants, and notes how far each one that it reaches gets.
    fn weigh(
        &mut self,
        (case, position): (Arc<Candidate>, Option<usize>),
        (watched, reach): (&Case, &Reach),
        tried: Vec<MutantId>,
    ) -> Result<()> {
        self.report.steps += tried.len() * (1 + reach.work / SWITCHES_PER_STEP);
        let found = self
            .hunt
            .judge
            .effects(self.runner, (watched, &reach.run), &tried)?;
        self.shown.extend(
            found
                .iter()
                .filter(|(_, it)| **it == Effect::Shown)
                .map(|(id, _)| id),
        );
        let mutants = self.runner.mutants();
        let place = |id: MutantId| (mutants[id as usize].function, mutants[id as usize].line);
        let compared = BTreeMap::from_iter(
            reach
                .mutants
                .iter()
                .filter_map(|it| Some((place(it.mutant), it.sides?))),
        );
        let effects = reach.mutants.iter().filter_map(|reached| {
            let (id, lead) = (reached.mutant, &self.hunt.leads[reached.mutant as usize]);
            let least = if reached.may_differ {
                Effect::Lost
            } else {
                Effect::Reached
            };
            let effect = found.get(&id).copied().unwrap_or(least);
            let sides = || reached.sides.or_else(|| compared.get(&place(id)).copied());
            (Some(effect) >= lead.effect || lead.is_open()).then(|| (id, effect, sides()))
        });
        let is_unseen = reach
            .run
            .steps
            .iter()
            .skip(watched.target())
            .any(|seen| !seen.has_debug);
        let trial = Trial {
            case,
            position,
            is_unseen,
            tried,
            effects: effects.collect(),
        };
        self.report.trials.push(trial);
        Ok(())
    }

    pub fn aim_at(
        &mut self,
        Aim {
            id,
            closest,
            is_thorough,
        }: Aim,
    ) -> Result<()> {
        let (hunt, mut cases) = (self.hunt, Vec::new());
        if let Some((closest, sides)) = closest {
            cases = variant::towards(&closest.case, sides);
            self.rng.shuffle(&mut cases);
            cases.truncate(MOST_GUIDED);
        }
        let (own, reads_numbers) = &hunt.functions[&self.runner.mutants()[id as usize].function];
        if is_thorough {
            cases.extend(self.with_each_setting(id).into_iter().flatten());
            for parent in hunt.leads[id as usize]
                .parents
                .iter()
                .filter(|_| *reads_numbers)
                .take(NUMERIC_PARENTS)
            {
                cases.extend(variant::at_numeric_limits(&parent.case, &mut self.rng));
            }
        }
        cases.extend((0..BATCH).filter_map(|_| self.variant(id, own)));
        for case in cases {
            if !self.is_shown(id) && !self.runner.is_costly(id) {
                self.try_new(case, &[id])?;
            }
        }
        Ok(())
    }

    /// One case that reaches the mutant, with each kind of call that changes its objects. Chance seldom
    /// finds the one setting of a builder that matters.
    fn with_each_setting(&mut self, id: MutantId) -> Option<Vec<Case>> {
        let parent = &self.rng.choice(&self.hunt.leads[id as usize].parents)?.case;
        let mut donors = Vec::from_iter(
            self.hunt
                .donors
                .changers(parent)
                .map(|at| &self.hunt.known[*at].case),
        );
        self.rng.shuffle(&mut donors);
        let kinds = donors.into_iter().unique_by(|case| {
            Vec::from_iter(
                case.steps[case.target()]
                    .expr
                    .forms()
                    .map(|form| &form.rust),
            )
        });
        let cases = kinds.filter_map(|donor| {
            splice::with_call_of(self.hunt.subject, parent, donor, &mut self.rng)
        });
        Some(cases.take(MOST_GUIDED).collect())
    }

    fn variant(&mut self, id: MutantId, own: &Constants) -> Option<Case> {
        let lead = &self.hunt.leads[id as usize];
        let rng = &mut self.rng;
        let [parent, sibling] = [(); 2].map(|()| rng.choice(&lead.parents).map(|it| &it.case));
        let (parent, sibling) = (parent?, sibling?);
        let taker = self.hunt.donors.taker(parent, rng);
        let continuing = match taker {
            None => 0,
            _ if lead.may_be_hidden() => 10,
            _ => 3,
        };
        let way = rng.u8(..16);
        let changer = self
            .hunt
            .donors
            .changer(parent, rng)
            .filter(|_| way >= continuing && rng.bool());
        let other = changer.or(taker).copied();
        let other =
            &self.hunt.known[other.unwrap_or_else(|| rng.usize(..self.hunt.known.len()))].case;
        let takes_extremes =
            !self.runner.has_crashed(&parent.service) && self.crashes(&parent.service) == 0;
        let mut mutator = Mutator {
            takes_extremes,
            constants: [own, &self.hunt.constants],
            rng: &mut self.rng,
        };
        match way {
            way if way < continuing => {
                splice::continued(self.hunt.subject, parent, other, mutator.rng)
            }
            14.. => Some(variant::ordinary(parent, &mut mutator)),
            _ => Some(
                variant::at_random(self.hunt.subject, [parent, sibling, other], &mut mutator)?.0,
            ),
        }
    }

    pub fn try_new(&mut self, case: Case, aims: &[MutantId]) -> Result<()> {
        let has_crashed = self.crashes(&case.service) >= MOST_CRASHES;
        if has_crashed || leaves::is_bulky(&case) || self.hunt.subject.avoids_a_constructor(&case) {
            return Ok(());
        }
        let watched = self.hunt.judge.watched(&case);
        let reach = self.runner.reach(&watched)?;
        self.report.steps += watched.steps.len() + reach.work / SWITCHES_PER_STEP;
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
                self.report.crashes.push(case.service);
                return Ok(());
            }
            Some(_) => return Ok(()),
        };
        let mutants = self.runner.mutants();
        let survivors = reach.differing();
        let (mut wanted, mut others): (Vec<_>, Vec<_>) = survivors
            .filter(|id| {
                !self.is_shown(*id)
                    && !self.hunt.leads[*id as usize].is_left
                    && !self.runner.is_costly(*id)
            })
            .partition(|id| aims.contains(id) || self.hunt.leads[*id as usize].runs == 0);
        self.rng.shuffle(&mut others);
        others
            .sort_by_key(|id| mutants[*id as usize].function != mutants[aims[0] as usize].function);
        wanted.extend(others.into_iter().take(BYSTANDERS));
        let candidate = Arc::new(Candidate::made_up(case, may_panic));
        self.weigh((candidate, None), (&watched, &reach), wanted)
    }

    /// Whether a test may expect this panic of the target. One that is a finding is noted.
    fn is_intended(&mut self, case: &Case, message: &str) -> Result<bool> {
        let key = (case.service.clone(), panics::kind(message));
        if let Some(known) = self
            .hunt
            .verdicts
            .get(&key)
            .or(self.report.verdicts.get(&key))
        {
            return Ok(*known == Some(Verdict::Intended));
        }
        let run = self.runner.run(case, Request::Screen)?;
        let mut own = self
            .hunt
            .known
            .iter()
            .filter(|it| it.case.service == case.service);
        let is_expected = own.any(|it| it.may_panic && !it.invented);
        let (panic, verdict) =
            panics::of_target(self.hunt.subject, case, &run, is_expected).unzip();
        self.report.verdicts.insert(key, verdict);
        self.report
            .panics
            .extend(panic.filter(|_| verdict == Some(Verdict::Finding)));
        Ok(verdict == Some(Verdict::Intended))
    }
}
