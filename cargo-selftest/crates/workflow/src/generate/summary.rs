//! What `generate` says when it is done: the totals, and each service that has no test.

use std::collections::{BTreeMap, BTreeSet};

use selftest_base::criteria::Criterion;
use selftest_base::text::plural;
use selftest_cases::case::MOST_CALLS;
use selftest_cases::subject::Reject;
use selftest_cases::suite::Test;
use selftest_events::{Event, Reporter};
use selftest_source::index::{Function, Role};

use super::generator::Findings;
use super::plan::Plan;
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
}

/// `findings` has one for each crate, or none if nothing was recorded.
pub fn count(
    project: &Project,
    audit: &Audit,
    findings: &[Findings],
    reporter: &Reporter,
) -> [usize; 5] {
    let tested = project.crates.iter().map(|found| {
        let called = audit.tested_services(found.binary());
        found
            .subject
            .services()
            .filter(|function| called.contains(function.id.as_str()))
            .count()
    });
    let sum = |part: fn(&Findings) -> usize| findings.iter().map(part).sum();
    let totals = [
        project.service_count(),
        sum(|found| found.replayed.recorded.len()),
        tested.sum(),
        sum(|found| found.replayed.behaviours),
        audit.rendered().len(),
    ];
    TOTALS
        .iter()
        .zip(totals)
        .for_each(|(total, count)| reporter.count(total, count));
    totals
}

/// `committed` has the ids of the tests that were there before.
pub fn report(
    project: &Project,
    audit: &Audit,
    committed: &BTreeSet<String>,
    findings: &[Findings],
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
    report_untested(project, audit, findings, plan);
    let [services, _, tested, _, tests] = count(project, audit, findings, reporter);
    let (points, points_covered) = report_coverage(findings, reporter);
    let new = match new_tests().count() {
        0 => " (none new)".to_owned(),
        new if !committed.is_empty() => format!(" ({new} new)"),
        _ => String::new(),
    };
    let mut message = format!(
        "{}{new} for {tested} of {}",
        plural(tests, "passing test"),
        plural(services, "service")
    );
    if plan.criteria.has(Criterion::Branch) && points > 0 {
        message += &format!(
            ", covering {points_covered} of the {points} edges and boundaries that were reached"
        );
    }
    reporter.status("Finished", format!("{}: {message}", project.name()));
}

/// Reports each masked part of a service's results once.
fn report_masks<'t>(tests: impl Iterator<Item = &'t Test>, reporter: &Reporter) {
    let mut masks: Vec<(&str, &String, String)> = tests
        .flat_map(|test| {
            test.masked
                .iter()
                .map(|part| (test.case.service.as_str(), part, test.full_name()))
        })
        .collect();
    masks.sort();
    masks.dedup_by_key(|(service, part, _)| (*service, *part));
    masks.into_iter().for_each(|(_, part, test)| {
        reporter.emit(Event::Masked {
            test,
            expression: part.clone(),
        })
    });
}

/// Says why services, or some of their recorded calls, have no test.
fn report_untested(project: &Project, audit: &Audit, findings: &[Findings], plan: &Plan) {
    let reporter = project.cargo.reporter;
    let mut untested = Vec::new();
    for (found, findings) in project.crates.iter().zip(findings) {
        let called = audit.tested_services(found.binary());
        let has_other_tests = |(service, _): &&(String, Reject)| called.contains(service.as_str());
        for (service, reject) in findings
            .replayed
            .not_reproduced
            .iter()
            .filter(has_other_tests)
        {
            reporter.warn(
                format!("`{service}`: {}", reject.reason),
                reject.help.clone(),
            );
        }
        for function in found
            .subject
            .services()
            .filter(|function| !called.contains(function.id.as_str()))
        {
            untested.push((
                findings.replayed.recorded.contains(&function.id),
                why_untested(function, findings, audit.tests.len(), plan),
                function.id.clone(),
            ));
        }
        for (service, condition) in found
            .subject
            .index
            .not_built
            .iter()
            .filter(|(service, _)| !called.contains(service.as_str()))
        {
            let reject = Reject::new(
                format!("it is not built, because it needs `{condition}`"),
                "pass `--features` to build it, if a feature is what it needs",
            );
            untested.push((false, reject, service.clone()));
        }
    }
    // What was recorded and still has no test matters most, so it comes last.
    untested.sort_by(|one, other| {
        (one.0, &one.1.help, &one.2).cmp(&(other.0, &other.1.help, &other.2))
    });
    reporter.untested(
        untested
            .into_iter()
            .map(
                |(recorded, Reject { reason, help }, service)| Event::Untested {
                    service,
                    recorded,
                    reason,
                    help,
                },
            )
            .collect(),
    );
}

/// Reports the goals that are covered. Returns how many edges and boundaries were reached, and how
/// many are covered.
fn report_coverage(findings: &[Findings], reporter: &Reporter) -> (usize, usize) {
    let mut coverage: BTreeMap<Criterion, (usize, usize)> = BTreeMap::new();
    for (criterion, (reachable, covered)) in findings.iter().flat_map(|found| &found.coverage) {
        let total = coverage.entry(*criterion).or_default();
        *total = (total.0 + reachable, total.1 + covered);
    }
    let (points, points_covered) = coverage.remove(&Criterion::Branch).unwrap_or_default();
    reporter.count("points_recorded", points);
    reporter.count("points_covered", points_covered);
    reporter.count(
        "goals_recorded",
        coverage.values().map(|total| total.0).sum(),
    );
    reporter.count(
        "goals_covered",
        coverage.values().map(|total| total.1).sum(),
    );
    if !coverage.is_empty() {
        let shares = coverage
            .iter()
            .map(|(criterion, (reachable, covered))| format!("{criterion} {covered}/{reachable}"));
        reporter.status(
            "Covered",
            format!(
                "{} of the goals that were replayed",
                itertools::join(shares, ", ")
            ),
        );
    }
    (points, points_covered)
}

fn why_untested(function: &Function, findings: &Findings, tests: usize, plan: &Plan) -> Reject {
    match (&function.role, findings.replayed.rejects.get(&function.id)) {
        (Role::Unwrapped(reason), _) => Reject::new(
            format!("it is left as written: {reason}"),
            "test it through a safe function, or in a `#[selftest::case]` written by hand",
        ),
        (_, Some(reject)) => reject.clone(),
        _ if !findings.replayed.recorded.contains(&function.id) => Reject::new(
            "no call to it was recorded",
            "call it from a test or doctest, or record a run that does with `cargo selftest record -- COMMAND`",
        ),
        _ if tests >= plan.most_tests => Reject::new(
            format!("the suite is full at {}", plural(plan.most_tests, "test")),
            "raise `--max-tests`, or mark services that matter less `#[selftest::skip]` and `review --drop` their cases",
        ),
        _ => Reject::new(
            format!("every recorded call of it takes more than {MOST_CALLS} calls to set up"),
            "call it from a shorter test, or add a `#[selftest::fixture]`",
        ),
    }
}
