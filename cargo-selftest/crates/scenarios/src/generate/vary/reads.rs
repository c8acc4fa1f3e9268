//! Follows a write with a read that shows whether it took.

use std::collections::BTreeSet;

use itertools::Itertools;
use selftest_cases::suite::scenario::Scenario;
use selftest_cases::suite::scenario::{How, Turn};
use selftest_runner::{Look, Request};

use crate::generate::{Candidate, Draft, Inputs, Topics};
use crate::routes::segments;
use crate::sites;

const MOST_READS: usize = 10;

/// The reads that the scenario has all the values for, the likeliest to show its write first.
fn reads(inputs: Inputs, draft: &Draft, write: &Request) -> Vec<Request> {
    let (trace, exchange) = (&inputs.traces[draft.origin.0], draft.origin.1);
    let kept = BTreeSet::from_iter(
        draft
            .scenario
            .turns
            .iter()
            .flat_map(|turn| &turn.keeps)
            .map(|(name, _)| name),
    );
    let credentials = sites::of(write)
        .into_iter()
        .filter(sites::Site::is_credential);
    let credentials = Vec::from_iter(credentials.map(|site| (site.name, site.value)));
    let get = |target: &str| Request {
        method: "GET".to_owned(),
        target: target.to_owned(),
        headers: credentials.clone(),
        body: Vec::new(),
    };
    let topics = Topics::of(trace, inputs.routes);
    let recorded = trace
        .exchanges
        .iter()
        .enumerate()
        .filter(|(_, it)| it.request.method == "GET");
    let recorded = recorded.sorted_by_key(|(at, _)| {
        (
            !topics.are_related(*at, exchange),
            *at < exchange,
            at.abs_diff(exchange),
        )
    });
    let recorded = recorded.flat_map(|(_, it)| [it.request.clone(), get(&it.request.target)]);
    let path = segments(write);
    let own = [path.len(), path.len().saturating_sub(1)]
        .map(|length| get(&format!("/{}", path[..length].join("/"))));
    let is_whole = |read: &Request| {
        sites::variables(read)
            .iter()
            .all(|name| kept.contains(name))
    };
    own.into_iter()
        .chain(recorded)
        .filter(is_whole)
        .unique_by(|read| read.target.clone())
        .take(MOST_READS)
        .collect()
}

/// The least that repeats a write may leave it nothing to change, so more of its set-up is tried too.
pub fn after_write(inputs: Inputs, base: &Candidate) -> Option<Candidate> {
    let (draft, trace) = (&base.draft, &inputs.traces[base.draft.origin.0]);
    let slices = Topics::of(trace, inputs.routes)
        .slices(draft.origin.1)
        .into_iter()
        .take(2);
    let fuller = slices.map(|slice| Scenario {
        launch: draft.scenario.launch.clone(),
        ..trace.scenario(&slice)
    });
    let scenarios = [draft.scenario.clone()]
        .into_iter()
        .chain(fuller.filter(|it| it.target > draft.scenario.target));
    let mut found = scenarios.filter_map(|scenario| {
        with_read(
            inputs,
            Draft {
                scenario,
                ..draft.clone()
            },
        )
    });
    found.find(|it| it.status() == base.status())
}

fn with_read(inputs: Inputs, mut draft: Draft) -> Option<Candidate> {
    let (scenario, target) = (&draft.scenario, draft.scenario.target);
    let reads = reads(
        inputs,
        &draft,
        scenario.request().filter(|it| sites::is_write(it))?,
    );
    // One that needs what the write gives finds nothing before it, which is a difference too.
    let mut around = scenario.clone();
    around
        .turns
        .splice(target..target, reads.iter().cloned().map(Turn::of));
    around.turns.extend(reads.iter().cloned().map(Turn::of));
    let played = inputs.player.play(&around, How::Seeded);
    let seen = |turn: usize| {
        Some((
            played.status(turn)?,
            played.outcomes[turn].get(&Look::Body)?,
        ))
    };
    let shows = |at: &usize| {
        let both = seen(target + at).zip(seen(target + reads.len() + 1 + at));
        both.is_some_and(|(before, after)| {
            before != after
                && (before.0.starts_with('2') || after.0.starts_with('2'))
                && !after.0.starts_with('5')
        })
    };
    draft
        .scenario
        .turns
        .push(Turn::of(reads[(0..reads.len()).find(shows)?].clone()));
    Some(Candidate::play(inputs.player, draft))
}
