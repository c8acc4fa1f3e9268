//! Which mutants make a finished case fail.

use std::collections::{BTreeMap, BTreeSet};

use selftest_base::exit::Result;
use selftest_cases::case::{Case, Expect, VarId};
use selftest_cases::check::health::{is_met, is_met_by_panic};
use selftest_cases::executor::{Executor, side_by_side};
use selftest_cases::executor::{Fault, Run, Runner};
use selftest_source::mutants::MutantId;

#[derive(Clone, Default)]
pub struct Catches {
    pub reached: Vec<MutantId>,
    /// Each mutant that it catches, with the steps that fail.
    pub failing: BTreeMap<MutantId, BTreeSet<VarId>>,
}

fn failing_steps(case: &Case, run: &Run) -> BTreeSet<VarId> {
    let returned = case.steps.iter().zip(&run.steps);
    let unmet = returned.filter(|(step, seen)| !is_met(step, seen.value.as_ref()));
    let mut failing = BTreeSet::from_iter(unmet.map(|(step, _)| step.id));
    match (&run.fault, case.steps.get(run.steps.len())) {
        (None, _) => {}
        (Some(Fault::Panicked { message, .. }), Some(step)) if is_met_by_panic(step, message) => {}
        // `#[should_panic]` is met by a panic of any step.
        (Some(Fault::Panicked { message, .. }), _) if is_expected(case, message) => {}
        (Some(Fault::Panicked { .. }), Some(step)) => _ = failing.insert(step.id),
        _ => _ = failing.insert(case.steps[case.target()].id),
    }
    failing
}

fn is_expected(case: &Case, message: &str) -> bool {
    let mut expectations = case.steps.iter().filter_map(|step| step.expect.as_ref());
    expectations
        .any(|it| matches!(it, Expect::Panics(part) if !part.is_empty() && message.contains(part)))
}

/// So many cases are tried side by side, before what they caught is counted.
const WAVE: usize = 32;

/// Of the mutants that the case at a position reaches, each with the number of earlier cases that catch it,
/// those that it is to be tried on.
pub type Choice<'c> = &'c (
        dyn Fn(usize, &dyn Runner, &mut dyn Iterator<Item = (MutantId, usize)>) -> Vec<MutantId>
            + Sync
    );

/// What each case catches. One that fails without any mutant catches none.
pub fn catches(
    executor: &mut dyn Executor,
    cases: &[&Case],
    choose: Choice,
) -> Result<Vec<Catches>> {
    let (mut all, mut counts) = (Vec::new(), vec![0; executor.mutants().len()]);
    for wave in super::waves(cases.len(), WAVE) {
        let found = side_by_side(executor, wave, |runner, position| {
            let (case, mut catches) = (cases[position], Catches::default());
            let reach = runner.reach(case)?;
            catches.reached = reach.mutants.iter().map(|it| it.mutant).collect();
            if failing_steps(case, &reach.run).is_empty() {
                let wanted = choose(
                    position,
                    runner,
                    &mut reach.differing().map(|id| (id, counts[id as usize])),
                );
                let runs = runner.try_mutants(case, &wanted)?.differing.into_iter();
                let failing = runs.map(|(id, run)| (id, failing_steps(case, &run)));
                catches.failing = failing.filter(|(_, steps)| !steps.is_empty()).collect();
            }
            Ok(catches)
        })?;
        found
            .iter()
            .flat_map(|it| it.failing.keys())
            .for_each(|id| counts[*id as usize] += 1);
        all.extend(found);
    }
    Ok(all)
}
