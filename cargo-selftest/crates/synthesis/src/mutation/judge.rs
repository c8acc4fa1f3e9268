//! How far the effect of a mutant gets in a candidate.

use std::collections::BTreeMap;

use selftest_base::exit::Result;
use selftest_base::ty::Ty;
use selftest_cases::case::{Access, Case, Expr, Part, Step};
use selftest_cases::executor::{Fault, Run, Runner};
use selftest_cases::feature::{Feature, Features};
use selftest_cases::internals::Internals;
use selftest_cases::subject::Subject;
use selftest_source::mutants::MutantId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// Its code runs, and has the value of the original each time.
    Reached,
    /// Its code may have another value, which changes nothing that can be seen.
    Lost,
    /// It changes private state, which some observer or later call may show.
    Hidden,
    /// It changes what a test can assert.
    Shown,
}

pub struct Judge<'s> {
    subject: &'s Subject,
    internals: Internals,
    /// The furthest that each mutant has got in any candidate.
    pub furthest: BTreeMap<MutantId, Effect>,
}

impl<'s> Judge<'s> {
    pub fn new(subject: &'s Subject) -> Judge<'s> {
        Judge {
            subject,
            internals: Internals::of(subject),
            furthest: BTreeMap::new(),
        }
    }

    /// The candidate with a look at each object that its target may change. It loses the steps that
    /// only read, so that none is kept for a panic of a mutant.
    pub fn watched(&self, case: &Case) -> Case {
        let only_reads = |step: &Step| {
            step.part == Part::Setup
                && !case.is_integration()
                && !case.is_used(step.id)
                && step.expr.vars().next().is_some()
                && step.expr.vars().all(|(_, access)| access == Access::Read)
                && self.subject.changed_by(case, step).is_empty()
        };
        let mut watched = case.without_steps(only_reads);
        for changed in self.subject.changed_by(case, &case.steps[case.target()]) {
            let look = Expr::Var(changed.id, Access::Read).borrowed(false);
            let id = watched.unused_id();
            watched
                .steps
                .push(Step::new(id, Part::Observer, look, Ty::unknown()));
            if watched.drops().is_none() {
                watched.steps.pop();
            }
        }
        watched
    }

    /// The effect of each of the mutants that has more than [`Effect::Lost`]. `plain` is a run of the
    /// watched case without any.
    pub fn effects(
        &self,
        executor: &mut dyn Runner,
        (watched, plain): (&Case, &Run),
        mutants: &[MutantId],
    ) -> Result<BTreeMap<MutantId, Effect>> {
        let trials = executor.try_mutants(watched, mutants)?;
        let target = watched.target();
        let ending = |run: &Run| match &run.fault {
            _ if run.steps.len() > target => None,
            fault => Some((run.steps.len(), fault.as_ref().map(Fault::phrase))),
        };
        let is_steady = |position: usize| {
            let value = |run: &'_ Run| run.steps.get(position).map(|seen| seen.value.clone());
            trials.unsteady.iter().all(|run| value(run) == value(plain))
        };
        let steady = Vec::from_iter((target..plain.steps.len()).filter(|at| is_steady(*at)));
        let effect = |run: &Run| {
            let at_step = |&position: &usize| {
                let (old, Some(new)) = (&plain.steps[position], run.steps.get(position)) else {
                    return Some(Effect::Hidden);
                };
                let is_open =
                    old.value
                        .as_ref()
                        .zip(new.value.as_ref())
                        .is_some_and(|(old, new)| {
                            self.internals.differ_openly(old, new)
                                && (position == target || self.internals.can_be_asserted(old))
                        });
                match is_open || old.variant != new.variant {
                    true => Some(Effect::Shown),
                    false => (old.value != new.value).then_some(Effect::Hidden),
                }
            };
            let calls_others = |run: &Run| matches!(run.fault, Some(Fault::Outside { .. }));
            match ending(run) != ending(plain) || calls_others(run) != calls_others(plain) {
                true => Some(Effect::Shown),
                false => steady.iter().filter_map(at_step).max(),
            }
        };
        let each = trials.differing.iter();
        Ok(each
            .filter_map(|(id, run)| Some((*id, effect(run)?)))
            .collect())
    }

    /// Those of the wanted mutants that get as far in this candidate as in any. A costly one is taken
    /// to, if the candidate reaches it.
    pub fn caught(
        &self,
        executor: &mut dyn Runner,
        case: &Case,
        is_wanted: &dyn Fn(MutantId) -> bool,
    ) -> Result<Features> {
        let watched = self.watched(case);
        let reach = executor.reach(&watched)?;
        let bar = |id: &MutantId| {
            self.furthest
                .get(id)
                .copied()
                .filter(|it| *it >= Effect::Hidden)
        };
        let (mut caught, cheap): (Vec<_>, Vec<_>) = reach
            .differing()
            .filter(|id| is_wanted(*id) && bar(id).is_some())
            .partition(|id| executor.is_costly(*id));
        let effects = self
            .effects(executor, (&watched, &reach.run), &cheap)?
            .into_iter();
        caught.extend(
            effects
                .filter(|(id, effect)| Some(*effect) >= bar(id))
                .map(|(id, _)| id),
        );
        Ok(caught.into_iter().map(Feature::Mutant).collect())
    }

    /// A judge that asks of a case all that this one shows.
    pub fn for_case(subject: &'s Subject, executor: &mut dyn Runner, case: &Case) -> Result<Self> {
        let mut judge = Judge::new(subject);
        let watched = judge.watched(case);
        let reach = executor.reach(&watched)?;
        let reached = reach.mutants.iter().map(|it| it.mutant);
        let cheap = Vec::from_iter(reached.filter(|id| !executor.is_costly(*id)));
        judge.furthest = judge.effects(executor, (&watched, &reach.run), &cheap)?;
        Ok(judge)
    }
}
