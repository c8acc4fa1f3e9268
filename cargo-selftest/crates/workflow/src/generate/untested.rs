//! What `generate` says of the functions that have no test.

use std::collections::{BTreeMap, BTreeSet};

use itertools::{Itertools, Position};
use selftest_base::exit::Result;
use selftest_base::text::plural;
use selftest_cases::case::MOST_CALLS;
use selftest_cases::subject::Reject;
use selftest_events::{Event, Reporter};
use selftest_source::index::{Function, Reach, Role};

use super::generator::Findings;
use super::plan::Plan;
use crate::project::{Audit, Project};

/// Says why services, or some of their recorded calls, have no test.
pub fn report(project: &Project, audit: &Audit, findings: &[Findings], plan: &Plan) {
    let reporter = project.cargo.reporter;
    let (mut untested, mut conditions) = (Vec::new(), Vec::new());
    for (found, findings) in project.crates.iter().zip(findings) {
        if !findings.left_to_scenarios.is_empty() {
            let handlers = plural(findings.left_to_scenarios.len(), "handler");
            reporter.note(format!("scenarios test its {handlers}; with the setting `private = true`, each gets tests of its own too"));
        }
        let called = audit.tested_services(found.binary());
        for (service, Reject { reason, help }) in &findings.replayed.not_reproduced {
            if called.contains(service.as_str()) {
                reporter.warn(format!("`{service}`: {reason}"), help);
            }
        }
        for function in found.subject.services() {
            if !called.contains(function.id.as_str())
                && !findings.left_to_scenarios.contains(&function.id)
            {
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
                // The terminal gets one line for them all.
                untested.extend(reporter.is_json().then(|| (false, reject, service.clone())));
                conditions.push(condition);
            }
        }
    }
    // What was recorded and still has no test matters most, so it comes last.
    untested.sort_by(|one, other| {
        (one.0, &one.1.help, &one.2).cmp(&(other.0, &other.1.help, &other.2))
    });
    let helps = Vec::from_iter(untested.iter().map(|(_, reject, _)| reject.help.clone()));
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
    report_not_built(&conditions, reporter);
    report_no_services(project, audit);
    report_additions(project, &helps);
}

/// Names the services that no committed test calls, with no search for why.
pub fn name(project: &Project, audit: &Audit) -> Result<()> {
    let has_scenarios = audit.tests.iter().any(|test| test.case.is_scenario());
    let leaves_handlers = has_scenarios && !project.settings()?.private;
    let mut untested = Vec::new();
    for found in &project.crates {
        let called = audit.tested_services(found.binary());
        let services = found
            .subject
            .services()
            .filter(|it| !(leaves_handlers && it.is_handler()));
        untested.extend(
            services
                .map(|it| &it.id)
                .filter(|id| !called.contains(id.as_str())),
        );
    }
    let reporter = project.cargo.reporter;
    for (position, service) in untested.into_iter().sorted().with_position() {
        // On the terminal, the advice comes once, at the end.
        let has_help = reporter.is_json() || matches!(position, Position::Last | Position::Only);
        let help = "`cargo selftest generate` adds one, or says why it cannot";
        reporter.emit(Event::Untested {
            service: service.clone(),
            recorded: false,
            reason: "it has no test yet".to_owned(),
            help: if has_help { help } else { "" }.to_owned(),
        });
    }
    Ok(())
}

fn report_not_built(conditions: &[&String], reporter: &Reporter) {
    let named = conditions
        .iter()
        .flat_map(|condition| condition.split("feature = \"").skip(1));
    let features = BTreeSet::from_iter(named.filter_map(|rest| rest.split('"').next()));
    let why = match itertools::join(features, ", ") {
        _ if conditions.is_empty() || reporter.is_json() => return,
        none if none.is_empty() => "for another platform or configuration".to_owned(),
        features => format!("behind features ({features}); pass `--features` to test those"),
    };
    let services = plural(conditions.len(), "service");
    reporter.note(format!("this build leaves out {services} {why}"));
}

/// Counts the library's public functions, and accounts for those that were not listed as services.
fn report_no_services(project: &Project, audit: &Audit) {
    let (reporter, called) = (project.cargo.reporter, audit.tested_services(None));
    let functions = project
        .subjects()
        .flat_map(|subject| &subject.index.functions);
    let is_public =
        |function: &&Function| function.reach == Reach::Public && function.foreign_crate.is_none();
    let public = Vec::from_iter(functions.filter(is_public));
    let tested = public
        .iter()
        .filter(|function| called.contains(function.id.as_str()));
    reporter.count("public_functions", public.len());
    reporter.count("public_functions_tested", tested.count());
    let why = |function: &&Function| match function.role {
        Role::Service | Role::Unwrapped(_) => None,
        Role::External => Some("`external`"),
        Role::Fixture => Some("fixtures"),
        Role::Skipped => Some("skipped"),
        Role::Plain if function.is_unsafe => Some("`unsafe`"),
        Role::Plain if function.trait_name() == Some("Debug") => Some("`Debug`"),
        Role::Plain if function.trait_name() == Some("Drop") => Some("`Drop`"),
        Role::Plain if function.is_doc_hidden => Some("hidden"),
        Role::Plain if project.is_plain() => Some("that no test can call"),
        Role::Plain => Some("not annotated"),
    };
    let counts = BTreeMap::from_iter(public.iter().filter_map(why).counts());
    if !counts.is_empty() {
        let parts = counts
            .iter()
            .map(|(why, count)| format!("{count} {why}"))
            .join(", ");
        let (all, name) = (plural(public.len(), "public function"), project.name());
        reporter.note(format!(
            "of the {all} of `{name}`, these are no services: {parts}"
        ));
    }
}

/// Says how many more services one more dependency would give a test.
fn report_additions(project: &Project, helps: &[String]) {
    let report = |advice: &str, addition: &str| {
        let count = helps.iter().filter(|help| help.contains(advice)).count();
        if count > 0 {
            let services = plural(count, "more service");
            project
                .cargo
                .reporter
                .note(format!("{addition} could give {services} a test"));
        }
    };
    report("cargo add --dev serde_json", "`cargo add --dev serde_json`");
    if project.is_plain() {
        report(
            "add `#[selftest::fixture] pub fn",
            "fixtures, which need `cargo selftest init`,",
        );
        report(
            "#[selftest::external",
            "`external` calls, which need `cargo selftest init`,",
        );
    }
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
