//! A consumer's own tests: one for each kind of answer that it tells apart, with a stub that gives it.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use itertools::Itertools;
use selftest_base::exit::Result;
use selftest_base::text::plural;
use selftest_cases::case::{Case, Expr, Part};
use selftest_cases::emit::instance::Instance;
use selftest_cases::executor::Executor;
use selftest_cases::subject::Subject;
use selftest_cases::suite::{self, Test, naming};
use selftest_symbolic::{Outcome, Request};
use selftest_synthesis::oracle::{self, Order};
use selftest_synthesis::rebuild::Answer;
use selftest_synthesis::search::with_objects_named;
use selftest_workflow::project::{Project, Prover};

/// A case, with each call that is stubbed in it and the answer to that call.
type StubbedCase = (Case, Vec<(String, String)>);

const MOST_PER_SERVICE: usize = 16;

/// The calls that a case answers, each with the variants in its answer.
fn kinds(case: &Case) -> Vec<String> {
    let answers = case.steps.iter().filter(|step| step.part == Part::Outside);
    let kind = |node: &&Expr| match node {
        Expr::Form(form) if form.path().first().is_none_or(|root| root != "selftest") => {
            Some(form.rust.clone())
        }
        Expr::Data {
            value: selftest::value::Value::Record { name, .. },
            ..
        } => Some(name.clone()),
        _ => None,
    };
    answers
        .filter_map(|step| {
            let variants = Vec::from_iter(step.expr.nodes().iter().filter_map(kind));
            Some(format!("{} {variants:?}", step.expected_call()?.0))
        })
        .collect()
}

/// The cases that one service still lacks, each with the functions that it stubs and their answers.
fn cases(subject: &Subject, service: usize, committed: &[&Test]) -> Vec<StubbedCase> {
    let instance = Rc::new(Instance::invent(subject, service, None));
    let (mut seen, mut known) = (BTreeSet::new(), BTreeMap::<Vec<String>, usize>::new());
    let own = committed
        .iter()
        .filter(|test| test.case.service == subject.index.functions[service].id);
    own.for_each(|test| *known.entry(kinds(&test.case)).or_default() += 1);
    let request = Request {
        keeps_every_way: true,
        ..Request::default()
    };
    let paths = selftest_symbolic::paths(subject, &instance, &request);
    let answered = paths
        .iter()
        .filter(|path| !path.answers.is_empty() && !matches!(path.outcome, Outcome::Panics(..)));
    let cases = answered.filter_map(|path| {
        let case = selftest_symbolic::case_for(subject, instance.clone(), path);
        Some((case.ok()?, path))
    });
    let distinct = cases
        .filter(|(case, path)| seen.insert((kinds(case), &path.decisions)))
        .take(MOST_PER_SERVICE);
    let shown = |answer: &Answer| {
        let function = &subject.index.functions[answer.function];
        (function.name.clone(), answer.value.to_string())
    };
    // A committed test with the same kinds of answer stands for one of these.
    let mut is_new = |case: &Case| {
        known
            .get_mut(&kinds(case))
            .filter(|left| **left > 0)
            .map(|left| *left -= 1)
            .is_none()
    };
    distinct
        .filter(|(case, _)| is_new(case))
        .map(|(case, path)| {
            let answers = path.answers.iter().map(shown).collect();
            (with_objects_named(subject, &instance, case), answers)
        })
        .collect()
}

/// Adds the tests to the suite. `callers` has, for each crate, the services to test.
pub fn write(project: &Project, callers: &[Vec<usize>]) -> Result<()> {
    let (reporter, suite) = (project.cargo.reporter, project.load_suite()?);
    if project.crates.iter().any(|found| !found.subject.has_hooks) {
        reporter.warn(
            format!(
                "`{}` gets no tests of its own, since a stub needs the `hooks` feature",
                project.name()
            ),
            "run `cargo selftest init`, or pass `--no-tests`",
        );
        return Ok(());
    }
    let wanted = wanted_cases(project, callers, &suite.tests);
    if wanted.iter().all(Vec::is_empty) {
        return Ok(());
    }
    let probe_context = project.probe_context()?;
    let mut prover = Prover::new(project, &probe_context, 0);
    let mut audit = prover.audit(suite)?;
    if !audit.is_clean() {
        reporter.warn(
            "no test was added, since a committed one no longer holds",
            "`cargo selftest generate` names it",
        );
        return Ok(());
    }
    let (mut all, committed) = (audit.tests.clone(), audit.tests.len());
    for ((found, probe), cases) in project.crates.iter().zip(&mut prover.probes).zip(wanted) {
        probe.prepare(&mut cases.iter().map(|(case, _)| case))?;
        let orders = cases.iter().map(|(case, _)| Order {
            case: case.clone(),
            may_panic: false,
            watched: BTreeSet::new(),
        });
        let outcomes = oracle::complete(&found.subject, probe, orders)?;
        for (outcome, (case, answers)) in outcomes.into_iter().zip(&cases) {
            let unit = found
                .subject
                .function(&case.service)
                .and_then(|function| suite::unit_of(&found.subject, function));
            let id = suite::id_for(case, found.binary());
            let (Ok(completed), Some(unit), false) =
                (outcome, unit, all.iter().any(|test| test.id == id))
            else {
                continue;
            };
            let name = match answers.last().filter(|_| cases.len() > 1) {
                Some((call, answer)) => name_with_answer(&completed.case, call, answer),
                None => naming::name(&completed.case),
            };
            all.push(Test {
                id,
                name,
                unit,
                binary: found.binary().map(str::to_owned),
                purpose: purpose(answers),

                masked: completed.masked,
                case: completed.case,
                ..Test::default()
            });
        }
    }
    naming::make_unique(&mut all);
    let mut new = all.split_off(committed);
    prover.prove(&audit.rendered(), &mut new)?;
    reporter.count("tests", new.len());
    if !new.is_empty() {
        let tests = plural(new.len(), "new test");
        reporter.status("Stubbed", format!("the answers of providers in {tests}"));
        audit.add_holding(new);
        project.apply(project.updates(&audit)?)?;
    }
    Ok(())
}

/// For each crate, the cases to make tests of.
fn wanted_cases(
    project: &Project,
    callers: &[Vec<usize>],
    tests: &[Test],
) -> Vec<Vec<StubbedCase>> {
    let wanted = project.crates.iter().zip(callers).map(|(found, services)| {
        let is_own = |test: &&Test| test.binary.as_deref() == found.binary();
        let committed = Vec::from_iter(tests.iter().filter(is_own));
        let cases_of = |&service: &usize| cases(&found.subject, service, &committed);
        services.iter().flat_map(cases_of).collect()
    });
    wanted.collect()
}

/// A name that tells the test from those in which the call is answered otherwise.
fn name_with_answer(case: &Case, call: &str, answer: &str) -> String {
    let name = naming::name(case);
    let gist = answer.split(['(', ' ']).next().unwrap_or_default();
    suite::stem(&format!(
        "{name} when {call} gives {}",
        gist.replace('-', "minus ")
    ))
}

fn purpose(answers: &[(String, String)]) -> String {
    let mut clauses = answers
        .iter()
        .map(|(call, answer)| format!("`{call}` answers `{answer}`"));
    format!("What it does when {}.", clauses.join(", and "))
}
