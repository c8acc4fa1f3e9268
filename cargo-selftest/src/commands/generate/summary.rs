//! What `generate` says when it is done: the totals, and each service that has no test.

use super::grow::Findings;
use crate::case::MOST_CALLS;
use crate::commands::project::{Audit, Project};
use crate::index::{Function, Role};
use crate::report::{Event, Reporter, plural};
use crate::select::MOST_TESTS;
use crate::subject::Reject;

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
        sum(|found| found.recorded.len()),
        tested.sum(),
        sum(|found| found.behaviours),
        audit.rendered().len(),
    ];
    TOTALS
        .iter()
        .zip(totals)
        .for_each(|(total, count)| reporter.count(total, count));
    totals
}

/// The tests after the first `committed` are new.
pub fn report(
    project: &Project,
    audit: &Audit,
    committed: usize,
    findings: &[Findings],
    reporter: &Reporter,
) {
    let mut masks: Vec<(&str, &String, String)> = audit.tests[committed..]
        .iter()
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

    let mut untested = Vec::new();
    for (found, findings) in project.crates.iter().zip(findings) {
        let called = audit.tested_services(found.binary());
        for function in found
            .subject
            .services()
            .filter(|function| !called.contains(function.id.as_str()))
        {
            untested.push((
                findings.recorded.contains(&function.id),
                why_untested(function, findings, audit.tests.len()),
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

    let [services, _, tested, _, tests] = count(project, audit, findings, reporter);
    let (reachable, covered): (usize, usize) = (
        findings.iter().map(|found| found.reachable).sum(),
        findings.iter().map(|found| found.covered).sum(),
    );
    reporter.count("points_recorded", reachable);
    reporter.count("points_covered", covered);
    let new = match audit.tests.len() - committed {
        0 => " (none new)".to_owned(),
        new if committed > 0 => format!(" ({new} new)"),
        _ => String::new(),
    };
    let message = format!(
        "{}{new} for {tested} of {}, covering {covered} of the {reachable} edges and boundaries that were replayed",
        plural(tests, "passing test"),
        plural(services, "service"),
    );
    reporter.status("Finished", format!("{}: {message}", project.name()));
}

fn why_untested(function: &Function, findings: &Findings, tests: usize) -> Reject {
    match (&function.role, findings.rejects.get(&function.id)) {
        (Role::Unwrapped(reason), _) => Reject::new(
            format!("it is left as written: {reason}"),
            "test it through a safe function, or in a `#[selftest::case]` written by hand",
        ),
        (_, Some(reject)) => reject.clone(),
        _ if !findings.recorded.contains(&function.id) => Reject::new(
            "no call to it was recorded",
            "call it from a test or doctest, or record a run that does with `cargo selftest record -- COMMAND`",
        ),
        _ if tests >= MOST_TESTS => Reject::new(
            format!("the suite is full at {MOST_TESTS} tests"),
            "mark services that matter less `#[selftest::skip]`, and `review --drop` their cases",
        ),
        _ => Reject::new(
            format!("every recorded call of it takes more than {MOST_CALLS} calls to set up"),
            "call it from a shorter test, or add a `#[selftest::fixture]`",
        ),
    }
}
