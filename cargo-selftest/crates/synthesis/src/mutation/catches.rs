//! Which mutants make a finished case fail.

use std::collections::{BTreeMap, BTreeSet};

use selftest_base::exit::Result;
use selftest_cases::case::{Case, Expect, VarId};
use selftest_cases::check::health::{is_met, is_met_by_panic};
use selftest_cases::executor::{Executor, Fault, Run};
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

/// Tries the mutants that the case reaches and that are wanted. A case that fails without any catches none.
pub fn catches(
    executor: &mut dyn Executor,
    case: &Case,
    is_wanted: &mut dyn FnMut(&dyn Executor, MutantId) -> bool,
) -> Result<Catches> {
    let reach = executor.reach(case)?;
    let mut catches = Catches {
        reached: reach.mutants.iter().map(|it| it.mutant).collect(),
        ..Catches::default()
    };
    if failing_steps(case, &reach.run).is_empty() {
        let wanted = Vec::from_iter(reach.differing().filter(|id| is_wanted(executor, *id)));
        let runs = executor.try_mutants(case, &wanted)?.differing.into_iter();
        let failing = runs.map(|(id, run)| (id, failing_steps(case, &run)));
        catches.failing = failing.filter(|(_, steps)| !steps.is_empty()).collect();
    }
    Ok(catches)
}
