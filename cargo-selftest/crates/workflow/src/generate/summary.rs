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

/// Adds the package to the totals, and returns its own. `findings` has one entry for each crate, or
/// none if nothing was recorded.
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
    for (total, count) in TOTALS.into_iter().zip(totals) {
        reporter.count(total, count);
    }
    totals
}

/// Sums up a package's suite. `committed` has the ids of the tests that were there before.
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

/// Says why services, or some of their recorded calls, have no test.
fn report_untested(project: &Project, audit: &Audit, findings: &[Findings], plan: &Plan) {
    let reporter = project.cargo.reporter;
    let mut untested = Vec::new();
    for (found, findings) in project.crates.iter().zip(findings) {
        let called = audit.tested_services(found.binary());
        for (service, Reject { reason, help }) in &findings.replayed.not_reproduced {
            if called.contains(service.as_str()) {
                reporter.warn(format!("`{service}`: {reason}"), help);
            }
        }
        for function in found.subject.services() {
            if !called.contains(function.id.as_str()) {
                let recorded = findings.replayed.recorded.contains(&function.id);
                let reject = why_untested(function, findings, audit.tests.len(), plan);
                untested.push((recorded, reject, function.id.clone()));
            }
        }
        for (service, condition) in &found.subject.index.not_built {
            if !called.contains(service.as_str()) {
                let reject = Reject::new(
                    format!("it is not built, because it needs `{condition}`"),
                    "pass `--features` to build it, if a feature is what it needs",
                );
                untested.push((false, reject, service.clone()));
            }
        }
    }
    // What was recorded and still has no test matters most, so it comes last.
    untested.sort_by(|one, other| {
        (one.0, &one.1.help, &one.2).cmp(&(other.0, &other.1.help, &other.2))
    });
    let mut untested = untested.into_iter().peekable();
    while let Some((recorded, Reject { reason, mut help }, service)) = untested.next() {
        // On the terminal, a run of services with the same advice gets it once, at the end.
        if !reporter.is_json() && untested.peek().is_some_and(|next| next.1.help == help) {
            help.clear();
        }
        reporter.emit(Event::Untested {
            service,
            recorded,
            reason,
            help,
        });
    }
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
