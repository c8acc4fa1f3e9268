//! What `generate` says when it is done: the totals, and each service that has no test.

use std::collections::{BTreeMap, BTreeSet};

use selftest_base::criteria::Criterion;
use selftest_base::text::plural;
use selftest_cases::suite::Test;
use selftest_events::{Event, Reporter};

use super::faults::Score;
use super::generator::Findings;
use super::plan::Plan;
use super::untested;
use crate::project::{Audit, Project};

const TOTALS: [&str; 5] = [
    "services",
    "services_recorded",
    "services_tested",
    "behaviours",
    "tests",
];

/// The summary has these totals however the command ends.
pub fn begin(reporter: &Reporter) {
    TOTALS.iter().for_each(|total| reporter.count(total, 0));
    Score::default().report(reporter);
}

/// Adds the package to the totals, and returns its own. `findings` has one entry for each crate, or
/// none if nothing was recorded.
pub fn count(
    project: &Project,
    audit: &Audit,
    findings: &[Findings],
    reporter: &Reporter,
) -> [usize; 5] {
    let (mut tested, mut left) = (0, 0);
    for (position, found) in project.crates.iter().enumerate() {
        let called = audit.tested_services(found.binary());
        let is_left = |id| {
            findings
                .get(position)
                .is_some_and(|it| it.left_to_scenarios.contains(id))
        };
        for function in found.subject.services() {
            let is_called = called.contains(function.id.as_str());
            tested += usize::from(is_called);
            left += usize::from(!is_called && is_left(&function.id));
        }
    }
    let sum = |part: fn(&Findings) -> usize| findings.iter().map(part).sum();
    let totals = [
        project.service_count() - left,
        sum(|found| found.replayed.recorded.len()),
        tested,
        sum(|found| found.replayed.behaviours),
        audit.rendered().len(),
    ];
    for (total, count) in TOTALS.into_iter().zip(totals) {
        reporter.count(total, count);
    }
    totals
}

/// Sums up a package's suite. `committed` has the ids of the tests that were there before.
pub fn report(
    project: &Project,
    (audit, committed): (&Audit, &BTreeSet<String>),
    (findings, score): (&[Findings], &Score),
    plan: &Plan,
) {
    let reporter = project.cargo.reporter;
    let new_tests = || {
        audit
            .tests
            .iter()
            .filter(|test| !committed.contains(&test.id))
    };
    report_masks(new_tests(), reporter);
    untested::report(project, audit, findings, plan);
    let [services, _, tested, _, tests] = count(project, audit, findings, reporter);
    report_coverage(findings, reporter);
    score.report(reporter);
    let new = match new_tests().count() {
        0 => " (none new)".to_owned(),
        new if !committed.is_empty() => format!(" ({new} new)"),
        _ => String::new(),
    };
    let endpoints = Vec::from_iter(findings.iter().flat_map(|found| &found.scenarios.endpoints));
    let share = |is_command: bool| {
        let own = || {
            endpoints
                .iter()
                .filter(|it| it.method.is_none() == is_command)
        };
        (
            own().filter(|it| !it.statuses_tested.is_empty()).count(),
            own().count(),
        )
    };
    let shares = [
        ((tested, services), "service"),
        (share(false), "endpoint"),
        (share(true), "command"),
    ];
    let shares = shares.iter().filter(|((_, all), _)| *all > 0);
    let shares = shares.map(|((tested, all), noun)| format!(" {tested} of {}", plural(*all, noun)));
    let mut message = format!("{}{new}", plural(tests, "passing test"));
    message.extend(
        shares
            .enumerate()
            .map(|(at, share)| format!(" {}{share}", if at == 0 { "for" } else { "and" })),
    );
    if score.seeded > 0 {
        message += &format!(
            ", catching {} of {}",
            score.caught(),
            plural(score.seeded, "seeded fault")
        );
    }
    reporter.status("Finished", format!("{}: {message}", project.name()));
}

/// Reports each masked part of a service's results once.
fn report_masks<'t>(tests: impl Iterator<Item = &'t Test>, reporter: &Reporter) {
    let mut masks = Vec::new();
    for test in tests {
        for part in &test.masked {
            masks.push((&test.case.service, part, test.full_name()));
        }
    }
    masks.sort();
    masks.dedup_by_key(|(service, part, _)| (*service, *part));
    reporter.emit_all(masks.into_iter().map(|(_, part, test)| Event::Masked {
        test,
        expression: part.clone(),
    }));
}

/// Reports the goals that are covered, and counts the edges.
fn report_coverage(findings: &[Findings], reporter: &Reporter) {
    let mut coverage: BTreeMap<Criterion, (usize, usize)> = BTreeMap::new();
    for (criterion, (reachable, covered)) in findings.iter().flat_map(|found| &found.coverage) {
        let total = coverage.entry(*criterion).or_default();
        *total = (total.0 + reachable, total.1 + covered);
    }
    let (points, points_covered) = coverage.remove(&Criterion::Branch).unwrap_or_default();
    reporter.count("points_recorded", points);
    reporter.count("points_covered", points_covered);
    let goals = || coverage.values();
    reporter.count("goals_recorded", goals().map(|total| total.0).sum());
    reporter.count("goals_covered", goals().map(|total| total.1).sum());
    if !coverage.is_empty() {
        let shares = coverage
            .iter()
            .map(|(criterion, (reachable, covered))| format!("{criterion} {covered}/{reachable}"));
        let shares = itertools::join(shares, ", ");
        reporter.status(
            "Covered",
            format!("{shares} of the goals that were replayed"),
        );
    }
}
