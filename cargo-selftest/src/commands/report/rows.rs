//! Each test, group and change as the page lists it.

use selftest_base::exit::Result;
use selftest_base::ty::last_segment;
use selftest_cases::check::health::Health;
use selftest_cases::check::reading::Check;
use selftest_cases::decision::{is_waiting, main_check};
use selftest_cases::history::results::{Change, PASS, Run};
use selftest_cases::suite;
use selftest_cases::suite::spec::Spec;
use selftest_events::compared::changed_lines;
use selftest_events::diff;
use selftest_workflow::causes::{Causes, Group};
use selftest_workflow::decide::{is_for_all, seen};
use selftest_workflow::project::{Audit, Prover};
use selftest_workflow::written_cases::{self, IN_RUST};

use crate::page::data::{ChangeRow, CheckRow, Described, GroupRow, State, TestRow};

fn of_check(check: Check) -> CheckRow {
    let actual = check.actual.as_ref().filter(|_| check.differs);
    CheckRow {
        diff: actual.map_or(Vec::new(), |actual| diff::lines(&check.expected, actual)),
        check,
    }
}

pub fn of_change(change: Change) -> ChangeRow {
    ChangeRow {
        diffs: change
            .results
            .iter()
            .map(|it| diff::lines(&it.before, &it.after))
            .collect(),
        change,
    }
}

pub fn of_groups(causes: &Causes, audit: &Audit) -> Vec<GroupRow> {
    let row = |Group { heading, tests, .. }| GroupRow {
        title: heading.title(),
        lines: changed_lines(&heading.edits()),
        tests: tests.iter().map(|at| audit.tests[*at].id.clone()).collect(),
        name: heading.name,
        with: heading.with,
    };
    causes.groups(audit).into_iter().map(row).collect()
}

/// A test with a descriptor is run now. One that is written in Rust has the verdict of the `latest` run.
pub fn of_tests(
    prover: &mut Prover,
    audit: &Audit,
    spec: &Spec,
    latest: Option<&Run>,
    with_operations: bool,
) -> Result<Vec<TestRow>> {
    let (project, mut rows) = (prover.project, Vec::new());
    let editor = project.editor(spec);
    for ((test, health), reading) in audit.with_health().zip(prover.read_all(&audit.tests)?) {
        let checks = reading.clone().unwrap_or_default().checks(test);
        let (state, output) = match health {
            Health::Stale(reason) => (State::Stale, Some(reason.clone())),
            Health::Changed { actual, .. } => (
                State::Fails,
                health.makes_other_calls().then(|| actual.clone()),
            ),
            Health::Holds if reading.is_none() => {
                let why = format!("it needs the features {}", test.features.join(", "));
                (State::NotRun, Some(why))
            }
            Health::Holds if !test.asserts_something() => (
                State::NotRun,
                Some("it has no expected result yet".to_owned()),
            ),
            Health::Holds => (State::Holds, None),
        };
        rows.push(TestRow {
            id: test.id.clone(),
            title: test.short_title().to_owned(),
            set: test.set().to_owned(),
            group: test.filing.group.clone(),
            state,
            output,
            described: Some(Described {
                service: test.case.service.clone(),
                purpose: test.purpose.clone(),
                standing: test.lowest_standing(),
                is_waiting: reading.is_some() && is_waiting(test, &checks),
                rejected: test.rejected.clone(),
                pre: test.filing.pre.clone(),
                specification: test.filing.specification.clone(),
                implementation: test.filing.implementation.clone(),
                statements: suite::shown_calls(&test.case),
                seen: seen(test, &checks),
                is_firm: !is_for_all(test, health),
                main_check: main_check(&test.case, &checks).map(|check| check.name.clone()),
                checks: checks.into_iter().map(of_check).collect(),
                operation: with_operations.then(|| editor.view(test)),
            }),
        });
    }
    let (written, _) = written_cases::find(project.cargo)?;
    let ended = latest
        .iter()
        .flat_map(|run| &run.operations)
        .filter(|(name, entry)| entry.set == IN_RUST && written.get(name).is_some());
    let ended: Vec<_> = ended.map(|(name, entry)| (&**name, Some(entry))).collect();
    let described: std::collections::BTreeSet<&str> =
        audit.tests.iter().map(|test| &*test.name).collect();
    let has_run = |name: &str| {
        ended.iter().any(|(listed, _)| {
            last_segment(listed) == name || listed.split("::").next() == Some(name)
        })
    };
    let others = written
        .names()
        .filter(|name| !described.contains(name) && !has_run(name))
        .map(|name| (name, None));
    for (name, entry) in others.chain(ended.iter().copied()) {
        rows.push(TestRow {
            id: name.to_owned(),
            title: name.to_owned(),
            set: IN_RUST.to_owned(),
            group: None,
            state: match entry {
                None => State::NotRun,
                Some(entry) if entry.verdict == PASS => State::Holds,
                Some(_) => State::Fails,
            },
            output: entry.and_then(|entry| entry.output.clone()),
            described: None,
        });
    }
    rows.sort_by_cached_key(|row| (row.set.clone(), row.group.clone(), row.title.clone()));
    Ok(rows)
}
