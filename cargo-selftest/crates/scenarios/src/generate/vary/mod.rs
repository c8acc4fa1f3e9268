//! Makes the scenarios that nobody recorded.

mod commands;
mod mixes;
mod reads;
mod requests;

use std::collections::BTreeSet;

use itertools::Itertools;
use selftest_base::text::plural;
use selftest_cases::suite::scenario::{How, Played, Scenario, Turn};

pub use commands::Ingredients;

use crate::generate::{Candidate, Draft, Inputs, Topics, in_parallel, with_needs};
use crate::sites;

/// So many variants are sent to one server, for as long as none of them changes anything.
const AT_ONCE: usize = 8;
/// So many recorded requests of one endpoint are varied, if the server was started in different ways.
const BASES_OF_A_SERVICE: usize = 3;

/// Runs drafts that differ only in their last turn, with the set-up made as seldom as can be.
fn play_together(inputs: Inputs, mut drafts: &[Draft]) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    while let Some(Draft { scenario, .. }) = drafts.first() {
        let (target, mut together) = (scenario.target, scenario.clone());
        together.turns.truncate(target);
        let last = |draft: &Draft| Turn {
            keeps: Vec::new(),
            ..draft.scenario.turns[target].clone()
        };
        together.turns.extend(
            drafts
                .iter()
                .take(if target == 0 { 1 } else { AT_ONCE })
                .map(last),
        );
        let played = inputs.player.play(&together, How::Seeded);
        for turn in target..together.turns.len() {
            let is_answered = turn < played.outcomes.len();
            if turn > target && !(is_answered && played.refused.is_empty()) {
                break;
            }
            let own = |at: &usize| *at < target || *at == turn;
            let candidate = Candidate::new(
                drafts[0].clone(),
                Played {
                    outcomes: (0..played.outcomes.len())
                        .filter(own)
                        .map(|at| played.outcomes[at].clone())
                        .collect(),
                    passed: (0..played.passed.len())
                        .filter(own)
                        .map(|at| played.passed[at].clone())
                        .collect(),
                    problem: played.problem.clone().filter(|_| !is_answered),
                    ..played.clone()
                },
            );
            let is_write = candidate
                .draft
                .scenario
                .request()
                .is_some_and(sites::is_write);
            let may_have_changed =
                !is_answered || (is_write && !candidate.status().starts_with('4'));
            candidates.push(candidate);
            drafts = &drafts[1..];
            if may_have_changed {
                break;
            }
        }
    }
    candidates
}

/// The recorded request after the fullest set-up, in which a list has rows that it must leave out.
fn crowded(inputs: Inputs, base: &Candidate) -> Option<Draft> {
    let (trace, exchange) = (&inputs.traces[base.draft.origin.0], base.draft.origin.1);
    let outcome = base.played.outcomes.last().filter(|it| it.is_json)?;
    outcome
        .get(&selftest_runner::Look::Body)?
        .contains('[')
        .then_some(())?;
    let slice = Topics::of(trace, inputs.routes).slices(exchange).pop()?;
    let scenario = Scenario {
        launch: base.draft.scenario.launch.clone(),
        ..trace.scenario(&slice)
    };
    let is_new = scenario.turns.len() > base.draft.scenario.turns.len()
        && !sites::is_write(scenario.request()?);
    is_new.then(|| base.draft.twisted("among other data", true, scenario))
}

impl Draft {
    fn twisted(&self, twist: &str, is_wanted: bool, scenario: Scenario) -> Draft {
        Draft {
            scenario,
            twist: twist.to_owned(),
            is_wanted,
            stands_for_recorded: false,
            ..self.clone()
        }
    }

    /// With these exchanges of its trace among its set-up, and those that they need.
    fn after(&self, inputs: Inputs, exchanges: BTreeSet<usize>) -> Scenario {
        let (trace, mut scenario) = (&inputs.traces[self.origin.0], self.scenario.clone());
        for turn in with_needs(trace, exchanges)
            .into_iter()
            .map(|at| trace.exchanges[at].turn())
        {
            if !scenario.turns[..scenario.target].contains(&turn) {
                scenario.turns.insert(scenario.target, turn);
                scenario.target += 1;
            }
        }
        scenario
    }
}

pub fn candidates(inputs: Inputs, recorded: &[Candidate]) -> Vec<Candidate> {
    let successes = recorded
        .iter()
        .filter(|it| it.succeeds() && !it.draft.scenario.is_command());
    let successes = successes.unique_by(|it| (&it.draft.service, &it.draft.scenario.launch.args));
    let by_service = successes
        .into_group_map_by(|it| &it.draft.service)
        .into_iter()
        .sorted_by_key(|(service, _)| *service);
    let bases =
        Vec::from_iter(by_service.flat_map(|(_, own)| own.into_iter().take(BASES_OF_A_SERVICE)));
    let mut candidates = commands::search(inputs, recorded);
    if !bases.is_empty() {
        inputs
            .progress
            .begin("Varying", plural(bases.len(), "request"));
    }
    let varied = in_parallel(&bases, Some(inputs.progress), |base| {
        let drafts = requests::variants(inputs, base, recorded)
            .into_iter()
            .chain(crowded(inputs, base));
        let drafts = Vec::from_iter(
            drafts.sorted_by_key(|it| it.scenario.turns[..it.scenario.target].to_vec()),
        );
        let alike = drafts.chunk_by(|one, other| {
            one.scenario.turns[..one.scenario.target]
                == other.scenario.turns[..other.scenario.target]
        });
        let mut found = Vec::from_iter(alike.flat_map(|drafts| play_together(inputs, drafts)));
        for variant in found
            .iter_mut()
            .filter(|it| it.draft.twist != "among other data")
        {
            let is_alike = |other: &Candidate| {
                (other.status(), other.shape()) == (variant.status(), variant.shape())
            };
            let is_recorded = recorded.iter().any(|other| {
                let is_same = variant.draft.twist == requests::UNKNOWN_ID
                    || other.draft.scenario.request() == variant.draft.scenario.request();
                other.draft.service == variant.draft.service && is_same && is_alike(other)
            });
            variant.draft.is_wanted &= !(is_alike(base) || is_recorded);
        }
        found.extend(reads::after_write(inputs, base));
        found
    });
    candidates.extend(
        varied
            .into_iter()
            .flatten()
            .chain(mixes::search(inputs, recorded)),
    );
    candidates
}
