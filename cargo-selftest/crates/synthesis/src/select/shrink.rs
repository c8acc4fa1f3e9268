//! Makes a case shorter without losing what it is kept for.

use selftest::value::Value;
use selftest_base::exit::Result;
use selftest_cases::case::{Access, Case, Expr, Part, VarId};
use selftest_cases::executor::Fault;
use selftest_cases::feature::{Feature, Features};

use super::pool::is_too_long;
use super::scorer::{Meter, Screened};
use crate::rebuild::Outcome;
use crate::values::simplify::{Aim, simplified};

/// How many runs one case may take.
const MOST_TRIES: usize = 600;

pub struct Shrinker<'a, 'm> {
    pub meter: &'a mut Meter<'m>,
    pub may_panic: bool,
    pub wanted: &'a Features,
    /// The case must go on ending in this way.
    pub outcome: Option<Outcome>,
    pub tries: usize,
}

impl Shrinker<'_, '_> {
    pub fn shrink(&mut self, mut case: Case) -> Result<Case> {
        if is_too_long(&case) {
            for count in [2, 3, 1] {
                if self.adopt(&mut case, |case| scaled_down(case, count))? {
                    break;
                }
            }
        }
        for id in Vec::from_iter(case.steps.iter().map(|step| step.id)) {
            self.adopt(&mut case, |case| without_link(case, id))?;
        }
        let mut chunk = case.steps.len().div_ceil(2);
        loop {
            let (before, mut start) = (case.steps.len(), 0);
            while start + 1 < case.steps.len() {
                let setup = case.steps[start..]
                    .iter()
                    .take(chunk)
                    .filter(|step| step.part == Part::Setup);
                let ids: Vec<VarId> = setup.map(|step| step.id).collect();
                if !self.adopt(&mut case, |case| case.without(ids))? {
                    start += chunk;
                }
            }
            match chunk {
                1 if case.steps.len() == before => return Ok(case),
                _ => chunk = chunk.div_ceil(2),
            }
        }
    }

    /// Made-up data has no meaning to keep. A result in which nothing is zero stays so.
    pub fn simplify(&mut self, case: Case) -> Result<Case> {
        let mut wanted = self
            .meter
            .screen(&case, self.may_panic, false)?
            .unwrap_or_default();
        wanted.retain(|feature| *feature == Feature::filled(&case.service));
        wanted.extend(self.wanted);
        simplified(case, Aim::Readable, &mut |case| match self.screen(case)? {
            Ok(features) => self.does_its_job(case, &features, &wanted),
            Err(_) => Ok(false),
        })
    }

    fn screen(&mut self, case: &Case) -> Result<Screened> {
        let with_goals = self.wanted.iter().any(|feature| feature.is_goal());
        self.meter.screen(case, self.may_panic, with_goals)
    }

    /// Whether a case with these features has all that is wanted, and catches the wanted mutants.
    fn does_its_job(
        &mut self,
        case: &Case,
        features: &Features,
        wanted: &Features,
    ) -> Result<bool> {
        let mutants = wanted.iter().filter_map(|feature| feature.mutant()).count();
        let is_wanted = |id| wanted.contains(&Feature::Mutant(id));
        Ok(wanted.difference(features).count() == mutants
            && (self.outcome.is_none() || self.outcome == Some(self.meter.outcome(case)?))
            && (mutants == 0 || self.meter.caught(case, &is_wanted)?.len() == mutants))
    }

    /// Takes the changed case if it is shorter and still does its job.
    fn adopt(&mut self, case: &mut Case, change: impl FnOnce(&Case) -> Case) -> Result<bool> {
        let changed = change(case);
        let has_target = changed
            .steps
            .last()
            .is_some_and(|step| step.part == Part::Target);
        if !has_target || changed.steps.len() >= case.steps.len() || self.tries >= MOST_TRIES {
            return Ok(false);
        }
        self.tries += 1;
        match self.screen(&changed)? {
            Ok(features) if self.does_its_job(&changed, &features, self.wanted)? => {
                *case = changed;
                return Ok(self.tries < MOST_TRIES);
            }
            Err(run) if matches!(run.fault, Some(Fault::Hung)) => self.tries += MOST_TRIES / 2,
            Err(run) if matches!(run.fault, Some(Fault::Deadlocked)) => {
                self.tries += MOST_TRIES / 20
            }
            _ => {}
        }
        Ok(false)
    }
}

/// If the step takes an object and gives one of the same type, as a builder's setter does, the later
/// steps get the object that it took.
fn without_link(case: &Case, id: VarId) -> Case {
    let link = case.step(id).filter(|step| step.part == Part::Setup);
    let taken = link.and_then(|link| {
        let is_alike = |var| case.step(var).is_some_and(|step| step.ty == link.ty);
        (link.expr.vars()).find(|(var, access)| *access == Access::Move && is_alike(*var))
    });
    let mut case = case.clone();
    let Some((taken, _)) = taken else {
        return case;
    };
    case.redirect(id, taken);
    case.without([id])
}

/// A test that fills a queue of 100 says the same with a queue of 2: cuts the most repeated call
/// down to `count`, and the numbers that are about as large as its repetitions with it.
fn scaled_down(case: &Case, count: usize) -> Case {
    let setup = || case.steps.iter().filter(|step| step.part == Part::Setup);
    let repeats = |call: &str| {
        setup()
            .filter(|step| step.expr.last_call() == Some(call))
            .map(|step| step.id)
            .collect::<Vec<_>>()
    };
    let Some(repeated) = setup()
        .filter_map(|step| step.expr.last_call())
        .map(repeats)
        .max_by_key(Vec::len)
    else {
        return case.clone();
    };
    let mut scaled = case.without(repeated.iter().skip(count).copied());
    let excess = repeated.len().saturating_sub(count) as i128;
    scaled.visit_mut(|expr| {
        if let Expr::Data {
            value: Value::Int(number),
            ..
        } = expr
            && number.abs_diff(repeated.len() as i128) <= 1
        {
            *number -= excess;
        }
    });
    scaled
}
