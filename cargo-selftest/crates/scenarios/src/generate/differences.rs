//! Plays the recorded scenarios and their variants on another version of the program.

use std::collections::BTreeSet;

use itertools::Itertools;
use selftest_base::text::plural;
use selftest_cases::case::Case;
use selftest_cases::executor::{ENVIRONMENTS, Run};
use selftest_cases::suite::scenario::{How, Played, Player, Scenario, run_of};
use selftest_source::mutants::MutantId;

use super::candidate::Candidate;
use super::{Generated, Inputs, in_parallel, recorded, tidy, vary};
use crate::expect;

/// So many that seem to differ are played several times, the smallest first.
const MOST_SUSPECTS: usize = 200;

/// A scenario with the older version's results, which the newer one never gives.
pub struct Contrast {
    pub case: Case,
    pub runs: [Run; 2],
    /// The places of today's program that it passes.
    pub reached: Vec<MutantId>,
}

#[derive(Default)]
pub struct Compared {
    pub contrasts: Vec<Contrast>,
    pub played: usize,
    pub reached: BTreeSet<MutantId>,
}

fn steady_contrast(
    players: [&dyn Player; 2],
    service: &str,
    bare: &Scenario,
) -> Option<(Case, [Run; 2])> {
    let scenario = expect::complete(players[0], bare, None).ok()?.scenario;
    let play = |side: usize, environment| players[side].play(&scenario, How::Plain { environment });
    let mut after: Vec<Played> = Vec::new();
    for environment in 0..ENVIRONMENTS {
        after.push(
            Some(play(1, environment))
                .filter(|it| !it.meets(&scenario) && it.refused.is_empty())?,
        );
    }
    let case = scenario.to_case(service);
    let runs = [&play(0, 0), &after[0]].map(|played| run_of(&case, played));
    Some((case, runs))
}

/// The player of the inputs is today's. Only scenarios that pass a place which `is_changed` are played on the `old` one.
pub fn compare(
    inputs: Inputs,
    old: &dyn Player,
    is_changed: &(dyn Fn(MutantId) -> bool + Sync),
) -> Compared {
    let mut all = in_parallel(inputs.committed, None, |(service, scenario)| {
        Candidate::committed(inputs, service, scenario)
    });
    let recorded = recorded::candidates(inputs, &mut Generated::default());
    let made_up = vary::candidates(inputs, &recorded);
    all.extend(recorded.into_iter().chain(made_up));
    all.retain(|it| {
        it.played.refused.is_empty()
            && (it.played.problem.is_some() || it.reached(inputs.mutants).any(is_changed))
    });
    all.sort_by_cached_key(Candidate::size);

    inputs
        .progress
        .begin("Comparing", plural(all.len(), "scenario"));
    let suspects = in_parallel(&all, Some(inputs.progress), |candidate| {
        let before = old.play(
            &tidy::pruned(&candidate.draft.scenario),
            How::Plain { environment: 0 },
        );
        before.outcomes != candidate.played.outcomes
    });
    let suspects = all
        .iter()
        .zip(suspects)
        .filter_map(|(candidate, differs)| differs.then_some(candidate));
    let changed_places =
        |it: &Candidate| Vec::from_iter(it.reached(inputs.mutants).filter(|id| is_changed(*id)));
    // Those that pass other changed places than a smaller one come first.
    let mut seen = BTreeSet::new();
    let suspects = suspects.map(|it| (!seen.insert((&it.draft.service, changed_places(it))), it));
    let suspects = Vec::from_iter(
        suspects
            .sorted_by_key(|(is_repeated, _)| *is_repeated)
            .take(MOST_SUSPECTS),
    );
    let contrasts = in_parallel(&suspects, None, |(_, candidate)| {
        let (case, runs) = steady_contrast(
            [old, inputs.player],
            &candidate.draft.service,
            &tidy::pruned(&candidate.draft.scenario),
        )?;
        Some(Contrast {
            case,
            runs,
            reached: changed_places(candidate),
        })
    });
    Compared {
        contrasts: contrasts.into_iter().flatten().collect(),
        played: all.len(),
        reached: all.iter().flat_map(changed_places).collect(),
    }
}
