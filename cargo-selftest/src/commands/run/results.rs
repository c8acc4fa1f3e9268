//! Adds a run to the history of results.

use std::collections::BTreeSet;

use selftest::report::Suspect;
use selftest::value::Value;
use selftest::verdict::Verdict;
use selftest_base::exit::Result;
use selftest_cases::case::Expect;
use selftest_cases::check::reading::{Reading, distance};
use selftest_cases::history::results::{Entry, Run, Suspicion};
use selftest_cases::suite::spec::Spec;
use selftest_cases::suite::{Suite, Test};
use selftest_workflow::project::{self, Project, Prover};
use selftest_workflow::written_cases::IN_RUST;

use super::Found;
use crate::cli;

/// Whether the test has a result with a tolerance, of which a pass does not tell how far off it was.
fn has_tolerance(test: &Test) -> bool {
    test.case
        .steps
        .iter()
        .any(|step| matches!(step.expect, Some(Expect::Near { .. })))
}

/// The numeric distance between the two sides that a failed `assert_eq!` prints.
fn error_in(output: &str) -> Option<f64> {
    let side = |name| {
        output
            .lines()
            .find_map(|line| line.trim_start().strip_prefix(name))
            .map(Value::from_debug)
    };
    distance(&side("left: ")?, &side("right: ")?).filter(|error| *error > 0.0)
}

/// Stores the results of a run. A live run is left out, since it is about the providers and may
/// hold their data.
pub fn store<'s>(
    args: &cli::Run,
    (project, suite, spec): (&Project, &Suite, &Spec),
    found: &[Found],
    suspects: impl Iterator<Item = &'s Suspect>,
) -> Result<()> {
    let own = || {
        found
            .iter()
            .filter(|case| case.package == project.cargo.package)
    };
    let ended: Vec<_> = own()
        .filter_map(|case| Some((case, case.report.get().filter(|_| !args.live)?)))
        .collect();
    let measured = || {
        ended
            .iter()
            .filter_map(|(case, _)| case.test.as_ref())
            .filter(|test| has_tolerance(test))
    };
    let (_lock, probe_context);
    let mut prover = None;
    if measured().next().is_some() {
        _lock = project::lock(project.cargo.workspace, project.cargo.reporter)?;
        probe_context = project.probe_context()?;
        let prover = prover.insert(Prover::new(project, &probe_context, 0));
        prover.prepare(measured())?;
    }

    let ((implementation, version), date) = (project.main_implementation(spec), project::now());
    let mut run = Run {
        implementation,
        version: args.label.clone().unwrap_or(version),
        ..Run::default()
    };
    for (case, report) in &ended {
        let Some(verdict) = report.verdict() else {
            continue;
        };
        let (key, mut entry) = match &case.test {
            Some(test) => (
                &test.id,
                entry_of_test(test, verdict, &date, prover.as_mut())?,
            ),
            None => (&case.name, entry_of_rust_case(&case.name, verdict, &date)),
        };
        if verdict != Verdict::Pass {
            let output = report.evidence.explanation();
            (entry.error, entry.output) = (entry.error.or(error_in(&output)), Some(output));
        }
        run.operations.insert(key.clone(), entry);
    }
    let suspicion = |suspect: &Suspect| Suspicion {
        component: suspect.component.clone(),
        service: suspect.service.clone(),
        probability: suspect.probability,
        evidence: suspect.evidence.clone(),
    };
    let ids = BTreeSet::from_iter(suite.tests.iter().map(|test| &*test.id));
    let is_gone = |key: &str, entry: &Entry| match entry.set == IN_RUST {
        true => args.is_whole() && own().all(|case| case.name != key),
        false => !ids.contains(key),
    };
    let notable = suspects.filter(|suspect| suspect.is_notable());
    project.add_results(vec![run], Some(notable.map(suspicion).collect()), &is_gone)
}

/// A test with a tolerance is run again, to measure how far off its results are.
fn entry_of_test(
    test: &Test,
    verdict: Verdict,
    date: &str,
    prover: Option<&mut Prover>,
) -> Result<Entry> {
    let reading = match prover {
        Some(prover) if has_tolerance(test) => prover.read(test)?,
        _ => (verdict == Verdict::Pass).then(|| Reading::of_pass(&test.case)),
    };
    let checks = reading
        .map(|reading| reading.checks(test))
        .unwrap_or_default();
    Ok(Entry::new(test, verdict.name(), date, &checks))
}

fn entry_of_rust_case(name: &str, verdict: Verdict, date: &str) -> Entry {
    Entry {
        name: name.to_owned(),
        set: IN_RUST.to_owned(),
        verdict: verdict.name().to_owned(),
        date: date.to_owned(),
        ..Entry::default()
    }
}
