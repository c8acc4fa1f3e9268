//! Finds which edits have changed each test, by running it with each of them taken back.

use itertools::Itertools;
use selftest_base::exit::Result;
use selftest_cases::check::reading::Reading;
use selftest_cases::executor::Run;
use selftest_cases::history::edits::{Edit, Grain, NEW, OLD, Region, Source, overlap};
use selftest_cases::history::undo::{Blame, Edits, Effect, Undos};
use selftest_cases::suite::Test;
use selftest_host::probe::Undone;

use crate::project::{Project, Prover};

fn effects(test: &Test, undone: &Undone, count: usize) -> Vec<Effect> {
    let checks = |run: &Run| Reading::of(&test.case, run).checks(test);
    let today = checks(&undone.today);
    let effect = |at| match undone.without.get(&at) {
        None => Effect::NotBuilt,
        Some(None) => Effect::None,
        Some(Some(run)) => match checks(run) {
            now if now == today => Effect::None,
            now if now.iter().all(|it| !it.differs) => Effect::Restores,
            _ => Effect::Alters,
        },
    };
    (0..count).map(effect).collect()
}

/// The edits that the test may get to, by the names in the source. `users` has the items that may lead to each.
fn near(project: &Project, test: &Test, users: &[Option<Vec<Region>>]) -> Edits {
    let subject = project.subject_of(test);
    let called = test.case.calls().filter_map(|id| subject?.function(id));
    let original = |file| project.cargo.workspace.original_path(file);
    let called = Vec::from_iter(called.map(|it| (original(&it.file), it.line..=it.last_line)));
    let leads_to_it = |regions: &Vec<_>| {
        let mut pairs = regions.iter().cartesian_product(&called);
        regions.is_empty()
            || called.is_empty()
            || pairs.any(|(region, (file, lines))| overlap(region, (file, lines)))
    };
    users
        .iter()
        .positions(|it| it.as_ref().is_some_and(leads_to_it))
        .collect()
}

/// One for each of the tests, which the prover must be prepared for.
pub(super) fn blames(
    prover: &mut Prover,
    (sources, edits): (&[Source; 2], &[Edit]),
    tests: &[&Test],
) -> Result<Vec<Blame>> {
    let (project, undos) = (prover.project, Undos::of(sources, edits));
    // A new function does nothing unless another edit calls it, or a trait does.
    let users = Vec::from_iter(edits.iter().map(|edit| {
        let is_new = edit.grain == Grain::Lines && edit.around[OLD].is_empty();
        (!is_new).then(|| sources[NEW].callers(&edit.around[NEW]))
    }));
    let mut found = vec![vec![Effect::NotBuilt; undos.all.len()]; tests.len()];
    let kinds = (0..tests.len()).filter(|_| !undos.all.is_empty());
    let kinds =
        kinds.into_group_map_by(|at| (project.crate_of(tests[*at]), tests[*at].case.is_scenario()));
    for ((position, is_scenario), own) in kinds.into_iter().sorted() {
        let probe = &mut prover.probes[position.unwrap_or(0)];
        let cases = Vec::from_iter(own.iter().map(|at| &tests[*at].case));
        let runs = match is_scenario {
            true => probe.undo_in_scenarios(&undos.all, &cases)?,
            false => probe.undo_in_calls(&undos.all, &cases)?,
        };
        for (at, undone) in own.into_iter().zip(&runs) {
            found[at] = effects(tests[at], undone, undos.all.len());
        }
    }
    let all = tests.iter().zip(&found);
    Ok(all
        .map(|(test, effects)| undos.blame(effects, &near(project, test, &users)))
        .collect())
}
