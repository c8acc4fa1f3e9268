//! Leaves a scenario only the variables that it uses, under the simplest names.

use std::collections::{BTreeMap, BTreeSet};

use selftest_cases::suite::scenario::Scenario;
use selftest_runner::pattern::{Piece, escape, pieces};

use crate::sites::{self, Edit};

pub fn pruned(scenario: &Scenario) -> Scenario {
    let requests = scenario.turns.iter().flat_map(|turn| &turn.request);
    let (used, mut pruned) = (
        BTreeSet::from_iter(requests.flat_map(sites::variables)),
        scenario.clone(),
    );
    pruned
        .turns
        .iter_mut()
        .for_each(|turn| turn.keeps.retain(|(name, _)| used.contains(name)));
    pruned
}

/// `token_7` becomes `token`, and the next one `token_2`.
pub fn named(scenario: &Scenario) -> Scenario {
    let (mut scenario, mut names) = (pruned(scenario), BTreeMap::<String, String>::new());
    for (name, _) in scenario.turns.iter_mut().flat_map(|turn| &mut turn.keeps) {
        let base = name
            .trim_end_matches(|c: char| c.is_ascii_digit())
            .trim_end_matches('_');
        let is_given =
            ["", "dir", "version", "upstream"].contains(&base) || base.starts_with("postgres");
        let numbered = (2..).map(|number| format!("{base}_{number}"));
        let mut free = (!is_given)
            .then(|| base.to_owned())
            .into_iter()
            .chain(numbered);
        let new = free
            .find(|new| !names.values().any(|taken| taken == new))
            .unwrap_or_default();
        names.insert(std::mem::replace(name, new.clone()), new);
    }
    let renamed = |text: &str| {
        String::from_iter(pieces(text).into_iter().map(|piece| match piece {
            Piece::Text(text) => escape(text),
            Piece::Hole(name) => {
                format!("{{{{{}}}}}", names.get(name).map_or(name, String::as_str))
            }
        }))
    };
    for turn in &mut scenario.turns {
        turn.request = turn
            .request
            .as_ref()
            .map(|it| sites::edit(it, &mut |site| Edit::Set(renamed(&site.value))));
        turn.checks
            .iter_mut()
            .for_each(|check| check.expected = renamed(&check.expected));
    }
    scenario
}

/// What it asks, by which two scenarios are the same.
pub fn bare(scenario: &Scenario) -> Scenario {
    let mut bare = named(scenario);
    for turn in &mut bare.turns {
        turn.checks.clear();
        turn.request
            .iter_mut()
            .for_each(|request| request.headers.sort());
    }
    bare
}
