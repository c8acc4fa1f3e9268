//! Makes differences of the suspects: each is cut at the step that differs, run often, and shrunk.

use std::collections::BTreeSet;

use itertools::Itertools;
use selftest_base::exit::Result;
use selftest_base::ty::Ty;
use selftest_cases::case::{Case, Expect, Expr, Part};
use selftest_cases::executor::{ENVIRONMENTS, Fault, Request, Run, Runner, side_by_side};
use selftest_cases::history::edits::{NEW, OLD};

use super::contrast::{Clue, Severity, contrast, is_comparable, is_stuck};
use super::{Differ, Difference, Key, Version};
use crate::oracle::{self, Order};
use crate::values::simplify::{Aim, simplified};

/// Runs in each environment, beside one in a new process.
const REPEATS: usize = 4;
const MOST_TRIES: usize = 300;

/// The case up to the step at `position`, with no observer that this one does not need.
pub fn cut(case: &Case, position: usize) -> Case {
    let mut case = Case {
        steps: case.steps[..=position].to_vec(),
        ..case.clone()
    };
    if case.steps.iter().all(|step| step.part != Part::Target) {
        let last = &mut case.steps[position];
        last.part = Part::Target;
        // That `unwrap` panics is only the sign that the call gives something else.
        if let Expr::Form(form) = &mut last.expr
            && form.applies(&["unwrap", "unwrap_err"])
        {
            (last.expr, last.ty) = (form.args.remove(0), Ty::unknown());
        }
        case.service = last
            .expr
            .last_call()
            .map_or(case.service.clone(), str::to_owned);
    }
    for at in (0..position).rev() {
        if case.steps[at].part == Part::Observer && !case.is_used(case.steps[at].id) {
            case.steps.remove(at);
        }
    }
    case
}

/// Runs in every environment, and in new processes. A hang takes seconds, so it is not repeated.
fn many_runs(runner: &mut dyn Runner, case: &Case) -> Result<Vec<Run>> {
    let mut runs = Vec::new();
    for environment in 0..ENVIRONMENTS {
        runs.push(runner.run(case, Request::Alone { environment })?);
        if runs.iter().any(|run| is_stuck(run) || !is_comparable(run)) {
            break;
        }
        runs.extend(
            runner
                .run_together(&[case; REPEATS], Request::Observe { environment })?
                .unwrap_or_default(),
        );
    }
    Ok(runs)
}

fn once(versions: &mut [Version; 2], case: &Case) -> Result<[Run; 2]> {
    let [old, new] = versions
        .each_mut()
        .map(|it| it.executor.run(case, Request::Compare));
    Ok([old?, new?])
}

fn prepare<'c>(
    versions: &mut [Version; 2],
    cases: impl Iterator<Item = &'c Case> + Clone,
) -> Result<()> {
    versions
        .iter_mut()
        .try_for_each(|it| it.executor.prepare(&mut cases.clone()))
}

impl Differ<'_> {
    /// Confirms the suspects whose results plainly differ.
    pub fn confirm(&mut self, versions: &mut [Version; 2]) -> Result<()> {
        let suspects = self.take_suspects(|clue| matches!(clue, Clue::Plain(_)));
        // A part of such a result may vary, or only its items differ, which the oracle can tell.
        for (case, keys) in self.settle(versions, suspects)? {
            self.suspects.insert((Clue::Hidden, keys[0].1), (0, case));
        }
        Ok(())
    }

    /// Looks into the other suspects as a test of the older version would, by its fields, getters and texts.
    pub fn look_closer(&mut self, versions: &mut [Version; 2]) -> Result<()> {
        let (cases, keys): (Vec<_>, Vec<_>) = self.take_suspects(|_| true).into_iter().unzip();
        let orders = cases.iter().map(|case| Order {
            case: case.skeleton(),
            may_panic: false,
            watched: BTreeSet::new(),
        });
        let completed = oracle::complete(versions[OLD].subject, versions[OLD].executor, orders)?;
        let mut suspects = Vec::from_iter(
            completed
                .into_iter()
                .zip(keys)
                .filter_map(|(it, keys)| Some((it.ok()?.case, keys))),
        );
        prepare(versions, suspects.iter().map(|(case, _)| case))?;
        for (case, _) in &mut suspects {
            // The newer version may have lost an observer.
            while let Run {
                steps,
                fault: Some(Fault::DoesNotCompile(_) | Fault::Misfit),
                ..
            } = versions[NEW].executor.run(case, Request::Compare)?
                && let Some(step) = case
                    .steps
                    .get(steps.len())
                    .filter(|step| step.part == Part::Observer)
            {
                *case = case.without([step.id]);
            }
        }
        self.settle(versions, suspects).map(drop)
    }

    /// Returns the suspects that came to nothing.
    fn settle(
        &mut self,
        versions: &mut [Version; 2],
        suspects: Vec<(Case, Vec<Key>)>,
    ) -> Result<Vec<(Case, Vec<Key>)>> {
        let (mut all, mut has_stuck) = (Vec::new(), false);
        for (case, keys) in suspects {
            if let Some(short) = self.up_to_difference(versions, &case, &mut has_stuck)? {
                all.push((short, case, keys));
            }
        }
        prepare(versions, all.iter().map(|(short, ..)| short))?;
        let mut shrunk = Vec::new();
        for (short, ..) in &all {
            shrunk.push(self.shrunk(versions, short.clone())?);
        }
        let unique = Vec::from_iter(shrunk.iter().unique_by(|case| identity(case)));
        let [old, new] = versions
            .each_mut()
            .map(|it| side_by_side(it.executor, &unique, |runner, case| many_runs(runner, case)));
        let mut known = BTreeSet::from_iter(self.differences.iter().map(|it| identity(&it.case)));
        for (case, old, new, sites) in
            itertools::izip!(&unique, old?, new?, self.sites(versions, &unique)?)
        {
            if let Some((severity, [before, after])) = self.steady_difference(case, [&old, &new])
                && known.insert(identity(case))
            {
                self.differences.push(Difference {
                    case: (*case).clone(),
                    before,
                    after,
                    severity,
                    sites,
                });
            }
        }
        let mut left = Vec::new();
        for ((_, case, keys), shrunk) in all.into_iter().zip(&shrunk) {
            match known.contains(&identity(shrunk)) {
                true => self.settled.extend(keys),
                false => left.push((case, keys)),
            }
        }
        Ok(left)
    }

    /// Of the cases that hang or abort, only one is taken at a time.
    fn up_to_difference(
        &self,
        versions: &mut [Version; 2],
        case: &Case,
        has_stuck: &mut bool,
    ) -> Result<Option<Case>> {
        let runs = once(versions, case)?;
        let (Clue::Plain(_), position) = contrast(&self.internals, case, runs.each_ref()) else {
            return Ok(None);
        };
        let Some(side) = runs.iter().position(is_stuck) else {
            return Ok(Some(cut(case, position)));
        };
        if std::mem::replace(has_stuck, true) {
            return Ok(None);
        }
        for length in 1..=case.steps.len() {
            let start = Case {
                steps: case.steps[..length].to_vec(),
                ..case.clone()
            };
            if is_stuck(&versions[side].executor.run(&start, Request::Compare)?) {
                return Ok(Some(cut(case, length - 1)));
            }
        }
        Ok(None)
    }

    fn shrunk(&self, versions: &mut [Version; 2], mut case: Case) -> Result<Case> {
        let first = once(versions, &case)?;
        let (clue, _) = contrast(&self.internals, &case, first.each_ref());
        // A tolerance holds for one input only.
        if first.iter().any(is_stuck)
            || case
                .steps
                .iter()
                .any(|step| matches!(step.expect, Some(Expect::Near { .. })))
        {
            return Ok(case);
        }
        let (last, mut tries) = (case.steps[case.steps.len() - 1].id, 0);
        let mut still_differs = |case: &Case| -> Result<bool> {
            tries += 1;
            let Some(position) = case.position(last).filter(|_| tries <= MOST_TRIES) else {
                return Ok(false);
            };
            let runs = once(versions, case)?;
            tries += usize::from(runs.iter().any(is_stuck)) * MOST_TRIES;
            Ok(tries <= MOST_TRIES
                && runs.iter().all(is_comparable)
                && contrast(&self.internals, case, runs.each_ref()) == (clue, position))
        };
        for id in Vec::from_iter(
            case.steps
                .iter()
                .rev()
                .filter(|step| step.part == Part::Setup)
                .map(|step| step.id),
        ) {
            let shorter = case.without([id]);
            if shorter.steps.iter().any(|step| step.part == Part::Target)
                && still_differs(&shorter)?
            {
                case = shorter;
            }
        }
        simplified(case, Aim::Smallest, &mut still_differs)
    }

    /// How the last step ends in each version, if that is the same in all the runs of one and not as in the other.
    fn steady_difference(&self, case: &Case, runs: [&[Run]; 2]) -> Option<(Severity, [String; 2])> {
        let last = case.steps.len() - 1;
        let ending = |run: &Run, has_value: bool| match (run.steps.get(last), &run.fault) {
            (Some(seen), _) => Some(match seen.value.as_ref().filter(|_| has_value) {
                Some(value) => self.internals.elided(value),
                None if seen.variant.is_empty() => "it returns".to_owned(),
                None => format!("{}(..)", seen.variant),
            }),
            (None, Some(fault))
                if is_stuck(run) || (is_comparable(run) && run.steps.len() == last) =>
            {
                Some(format!("it {}", fault.phrase()))
            }
            _ => None,
        };
        let steady = |has_value| {
            let of = |all: &[Run]| {
                all.iter()
                    .map(|run| ending(run, has_value))
                    .all_equal_value()
                    .ok()?
            };
            Some([of(runs[OLD])?, of(runs[NEW])?])
        };
        // A value may vary, and still always be there where the other version always fails.
        let [before, after] = steady(true).or_else(|| steady(false))?;
        let (Clue::Plain(severity), _) = contrast(&self.internals, case, runs.map(|all| &all[0]))
        else {
            return None;
        };
        (before != after).then_some((severity, [before, after]))
    }
}

/// A fingerprint leaves out the observers.
fn identity(case: &Case) -> (u64, String) {
    let observers = case.steps.iter().filter(|step| step.part == Part::Observer);
    (
        case.fingerprint(),
        observers
            .flat_map(|step| step.expr.forms())
            .map(|form| &form.rust)
            .join(" "),
    )
}
