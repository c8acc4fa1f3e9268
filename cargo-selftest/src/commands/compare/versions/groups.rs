//! Sorts the differences by the edits or the upgrades that they come from.

use std::collections::BTreeSet;

use itertools::Itertools;
use selftest_cases::case::Case;
use selftest_cases::history::edits::Grain;
use selftest_cases::implementations::Difference;
use selftest_cases::suite::{scenario, shown_calls};
use selftest_events::compared::{Between, Cause, Group};
use selftest_synthesis::differ::Severity;
use selftest_synthesis::search::leaves;

use super::changes::Changes;

pub struct Found {
    /// The position of its crate in today's package.
    pub position: usize,
    /// Its last step is the one that differs.
    pub case: Case,
    pub before: String,
    pub after: String,
    pub severity: Severity,
    /// The positions of the edits that it gets to.
    pub edits: BTreeSet<usize>,
    /// Those of the upgrades that may be the cause.
    pub upgrades: BTreeSet<usize>,
    /// What a committed test says of it.
    pub tested: Option<Difference>,
}

/// Only the edits that it was seen to run, if there are any.
fn sharpest(changes: &Changes, edits: &BTreeSet<usize>) -> BTreeSet<usize> {
    let sharp = BTreeSet::from_iter(
        edits
            .iter()
            .copied()
            .filter(|at| changes.edits[*at].grain != Grain::Wide),
    );
    if sharp.is_empty() {
        edits.clone()
    } else {
        sharp
    }
}

/// The edits that some difference gets to alone. Of several on one path, any may hide a further difference.
pub fn explained(changes: &Changes, all: &[BTreeSet<usize>]) -> BTreeSet<usize> {
    let sets = all.iter().map(|edits| sharpest(changes, edits));
    sets.filter(|set| set.len() == 1).flatten().collect()
}

fn between(found: Found) -> Between {
    let calls = match found.case.is_scenario() {
        true => scenario::render::statements(&found.case.skeleton())
            .iter()
            .map(|it| it.lines().map(str::trim).join(""))
            .collect(),
        false => {
            let mut case = found.case.clone();
            case.steps.iter_mut().for_each(|step| step.uncheck());
            shown_calls(&case)
        }
    };
    let kind = match found.severity {
        Severity::Panics => "new_panic",
        Severity::Fails => "new_failure",
        Severity::Differs => "other_result",
        Severity::Recovers => "no_longer_fails",
        Severity::Rounds => "rounding",
    };
    Between {
        service: found.case.service,
        calls,
        before: found.before,
        after: found.after,
        kind,
        tested: found.tested,
    }
}

/// A difference joins the first group whose edits it gets to as well, unless it is worse than those there.
/// The worst groups come first.
pub fn grouped(changes: &Changes, prefix: &str, mut all: Vec<Found>) -> Vec<Group> {
    for found in &mut all {
        found.edits = sharpest(changes, &found.edits);
    }
    all.sort_by_cached_key(|it| {
        (
            it.edits.len() + it.upgrades.len(),
            it.severity,
            leaves::size(&it.case),
        )
    });
    let mut groups: Vec<Vec<Found>> = Vec::new();
    for found in all {
        let is_home = |group: &&mut Vec<Found>| {
            let first = &group[0];
            let is_like =
                found.severity >= first.severity.min(Severity::Differs) && !first.edits.is_empty();
            first.upgrades == found.upgrades
                && (first.edits == found.edits || (is_like && first.edits.is_subset(&found.edits)))
        };
        match groups.iter_mut().find(is_home) {
            Some(group) => group.push(found),
            None => groups.push(vec![found]),
        }
    }
    groups.sort_by_key(|group| {
        (
            group.iter().map(|it| it.severity).min(),
            group[0].edits.clone(),
        )
    });
    let group = |mut members: Vec<Found>| {
        let edits = members[0]
            .edits
            .iter()
            .map(|at| &changes.edits[*at])
            .map(|edit| Cause::Lines {
                file: super::shown(prefix, edit),
                line: edit.line,
                before: edit.texts[0].clone(),
                after: edit.texts[1].clone(),
            });
        let upgrades = members[0]
            .upgrades
            .iter()
            .map(|at| changes.upgrades[*at].clone())
            .map(|it| {
                let [before, after] = it.versions;
                Cause::Upgrade {
                    package: it.name,
                    before,
                    after,
                }
            });
        let causes = edits.chain(upgrades).collect();
        members.sort_by_cached_key(|it| (it.severity, leaves::size(&it.case)));
        // One of each service and kind comes before a second.
        let mut seen = BTreeSet::new();
        members.sort_by_cached_key(|it| {
            (
                !seen.insert((it.severity, it.case.service.clone())),
                it.severity,
            )
        });
        Group {
            causes,
            differences: members.into_iter().map(between).collect(),
        }
    };
    groups.into_iter().map(group).collect()
}
