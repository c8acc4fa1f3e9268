//! Leaves out the requests, files and arguments that make no difference.

use std::collections::BTreeSet;

use selftest_cases::suite::scenario::{Player, Scenario};
use selftest_runner::Look;

use super::{Candidate, Draft};
use crate::sites;

const MOST_TRIES: usize = 40;

/// Whether each variable is kept before it is used.
fn is_whole(scenario: &Scenario) -> bool {
    let mut kept = BTreeSet::new();
    scenario.turns.iter().all(|turn| {
        let has_all = turn
            .request
            .iter()
            .flat_map(sites::variables)
            .all(|name| kept.contains(&name));
        kept.extend(turn.keeps.iter().map(|(name, _)| name.clone()));
        has_all
    })
}

/// Runs of positions in a list: all, then the halves, and so on.
fn runs(length: usize) -> Vec<std::ops::Range<usize>> {
    let sizes = std::iter::successors(Some(length), |size| (*size > 1).then(|| size.div_ceil(2)));
    let starts = sizes
        .filter(|size| *size > 0)
        .flat_map(|size| (0..length).step_by(size).map(move |start| (start, size)));
    starts
        .map(|(start, size)| start..length.min(start + size))
        .collect()
}

/// Each is the scenario with less in it, the boldest first.
fn smaller(scenario: &Scenario, is_made_up: bool) -> Vec<Scenario> {
    let mut all = Vec::new();
    let mut add = |change: &dyn Fn(&mut Scenario)| {
        all.push(scenario.clone());
        all.last_mut().into_iter().for_each(change);
    };
    let launch = &scenario.launch;
    let text = format!("{:?} {:?}", launch.args, scenario.turns);
    let is_named = |name: &str| name.split('/').any(|part| text.contains(part));
    add(&|it| it.launch.files.retain(|(name, _)| is_named(name)));
    for run in runs(launch.files.len()) {
        add(&|it| drop(it.launch.files.drain(run.clone())));
    }
    for at in (0..scenario.target).rev() {
        add(&|it| {
            it.turns.remove(at);
            it.target -= 1;
        });
    }
    if is_made_up && scenario.is_command() {
        for at in 0..launch.args.len() {
            (1..=2).for_each(|count| {
                add(&|it| drop(it.launch.args.drain(at..launch.args.len().min(at + count))))
            });
        }
        add(&|it| it.launch.stdin.truncate(launch.stdin.len() / 2));
    }
    all.retain(|other| other != scenario && is_whole(other));
    all
}

/// Leaves parts out for as long as the result `is_as_good`.
pub fn by(
    player: &dyn Player,
    mut best: Candidate,
    is_as_good: &dyn Fn(&Candidate, &Candidate) -> bool,
) -> Candidate {
    let mut failed = BTreeSet::new();
    for _ in 0..MOST_TRIES {
        let scenario = &best.draft.scenario;
        // What could not be left out of a larger scenario cannot be left out now.
        let lost = |other: &Scenario| {
            let turns = scenario
                .turns
                .iter()
                .filter(|turn| !other.turns.contains(turn))
                .cloned();
            let files = scenario
                .launch
                .files
                .iter()
                .filter(|file| !other.launch.files.contains(file))
                .cloned();
            let args = other.launch.args.clone();
            (
                Vec::from_iter(turns),
                Vec::from_iter(files),
                args,
                other.launch.stdin.len(),
            )
        };
        let Some(other) = smaller(scenario, !best.draft.stands_for_recorded)
            .into_iter()
            .find(|it| !failed.contains(&lost(it)))
        else {
            break;
        };
        let key = lost(&other);
        let other = Candidate::play(
            player,
            Draft {
                scenario: other,
                ..best.draft.clone()
            },
        );
        match other.is_sound() && is_as_good(&best, &other) {
            true => best = other,
            false => _ = failed.insert(key),
        }
    }
    best
}

/// The least that takes the same way through the code, to the same kind of answer.
pub fn smallest(player: &dyn Player, candidate: Candidate) -> Candidate {
    let mut best = by(player, candidate, &|old, new| {
        let (earlier, target) = (new.draft.scenario.target, old.draft.scenario.target);
        let is_set_up = (0..earlier).all(|turn| {
            new.played
                .status(turn)
                .is_some_and(|it| it.starts_with(['2', '3']))
        });
        // The first turn has the program's start too.
        let covers = |old: &Candidate, new: &Candidate| {
            old.played.passed[target]
                .keys()
                .all(|it| new.played.passed[earlier].contains_key(it))
        };
        is_set_up && (old.status(), old.shape()) == (new.status(), new.shape()) && covers(old, new)
    });
    let calls = best
        .played
        .outcomes
        .iter()
        .filter_map(|it| it.get(&Look::Calls))
        .flat_map(str::lines);
    let calls =
        BTreeSet::from_iter(calls.map(|line| itertools::join(line.split(' ').take(2), " ")));
    best.draft
        .scenario
        .launch
        .stubs
        .retain(|stub| calls.contains(&stub.call));
    best
}
