//! The stages of `generate`: check what is committed, record, select, prove, write.

mod audit;
mod faults;
mod generator;
mod memo;
mod outcome;
mod plan;
mod progress;
mod scenarios;
mod scope;
mod second;
mod summary;
mod untested;
mod write;

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::time::Duration;

pub use self::scenarios::compare as compare_scenarios;

use self::memo::Memo;
use self::scope::Scope;
use itertools::Itertools;
use selftest_base::criteria::Criterion;
use selftest_base::exit::{Result, Status};
use selftest_cases::history::code::Code;
use selftest_cases::suite::Standing;
use selftest_events::Reporter;
use selftest_host::load;
use selftest_host::probe::SpareWork;
use selftest_host::workspace::Workspace;
use selftest_synthesis::reduce::Known;

use self::generator::{Findings, Generator, Inputs};
use self::outcome::Outcome;
use self::plan::Plan;
use self::second::Second;
use crate::archive;
use crate::fleet;
use crate::gate;
use crate::project::{self, Audit, Project, Prover};
use crate::recorder::{Failing, Recorder, nothing_recorded};
use crate::run_history::{self, RunHistory};
use crate::survivors::Survivors;

/// `docs/commands.md` explains each as a flag.
pub struct Options<'o> {
    pub criteria: &'o [Criterion],
    pub max_tests: Option<NonZeroUsize>,
    pub check: bool,
    pub require: Option<Standing>,
    pub recordings: &'o [String],
    pub deny_findings: bool,
    pub allow_failing: bool,
    pub store: Option<&'o str>,
    pub explores: bool,
    pub budget: Option<Duration>,
    pub seed: u64,
}

pub fn run(options: &Options, workspace: &Workspace, reporter: &Reporter) -> Result<Status> {
    summary::begin(reporter);
    let _lock = project::lock(workspace, reporter)?;
    let mut projects = project::open_all(workspace, reporter)?;
    let plans = projects.iter().map(|project| Plan::new(options, project));
    let plans: Vec<Plan> = plans.collect::<Result<_>>()?;
    for location in options.recordings {
        fleet::fetch(location, workspace, reporter)?;
    }

    let mut outcome = Outcome::default();
    if !options.check {
        projects = mounted(projects)?;
        // This comes before the suite is built, since the test of a finding may no longer compile.
        if let Some(is_incompatible) = gate::check_providers(options.store, &projects, workspace)? {
            outcome.is_incompatible = is_incompatible;
            projects = project::open_all(workspace, reporter)?;
        }
    }

    let (is_one_of_several, mut changed) = (projects.len() > 1, Vec::new());
    for (project, plan) in projects.iter().zip(&plans) {
        let stamp = archive::stamp(project.cargo);
        match Memo::load(project, options, &stamp)? {
            Some(memo) => recall(project, plan, memo, options, &mut outcome)?,
            None => changed.push((project, plan, stamp)),
        }
    }
    if changed.is_empty() {
        return outcome.status(options, reporter);
    }

    // This comes before recording, since a change of behaviour often fails the package's own tests too.
    let survey = load::survey(workspace)?;
    let probe_context = project::probe_context(workspace, reporter, &survey)?;
    let audits = changed
        .iter()
        .map(|(project, plan, _)| audit::committed(project, &probe_context, (options, plan)));
    let mut audits: Vec<_> = audits.collect::<Result<_>>()?;
    if options.check || audits.iter().any(|(_, audit)| !audit.is_clean()) {
        return audit::conclude(&mut audits, options, reporter);
    }

    std::thread::scope(|threads| {
        let mut jobs = Vec::new();
        for ((mut prover, audit), (project, plan, stamp)) in audits.into_iter().zip(changed) {
            let (code, recorder) = (
                run_history::code(project)?,
                Recorder::new(workspace, &survey, plan.criteria.for_recorder())?,
            );
            let scope = Scope::of(project, options, &code, &audit.tests);
            for (probe, found) in prover.probes.iter_mut().zip(&project.crates) {
                let has_services = found.subject.services().next().is_some();
                if found.subject.linkable && has_services && !project.cargo.shares_files() {
                    // With nothing to record, no core is idle for long.
                    let spare_time = scope
                        .is_none()
                        .then_some(project::build_empty_stage as SpareWork);
                    probe.build_ahead(threads, plan.criteria.has(Criterion::Fault), spare_time);
                }
            }
            if scope.is_none() {
                record(project, &recorder, options)?;
            }
            jobs.push((
                Job {
                    prover,
                    audit,
                    code,
                    stamp,
                },
                plan,
                recorder,
                scope,
            ));
        }
        let archived = archive::list(&archive::root(workspace));
        let recordings = Vec::from_iter(&archived);

        let traces = &crate::traffic::load(workspace, &archive::root(workspace))?;
        crate::traffic::report(traces, reporter);
        let known = Known::load(workspace.root(), &survey.policy.literals);
        for (job, plan, recorder, scope) in jobs {
            let project = job.prover.project;
            let second = Second::new(&recorder, project, &recordings);
            let survivors = Survivors::load(project, &job.audit.tests)
                .filter(|old| old.seed == options.seed && options.budget.is_none());
            let inputs = Inputs {
                survivors: survivors.as_ref().map_or(&[], |old| &old.list),
                plan,
                survey: &survey,
                known: &known,
                recordings: if scope.is_some() { &[] } else { &recordings },
                traces,
                second: &second,
                leaves_handlers: false,
                scope: scope.as_ref(),
            };
            extend(job, inputs, options, is_one_of_several, &mut outcome)?;
        }
        archive::report_dropped(&archived, reporter);
        Ok(())
    })?;
    outcome.status(options, reporter)
}

/// A descriptor that cannot be read stops the run before any source is touched.
fn mounted(projects: Vec<Project>) -> Result<Vec<Project>> {
    for project in &projects {
        project.load_suite()?;
    }
    projects.into_iter().map(Project::with_mounts).collect()
}

/// Records the package's tests, unless the archive has them as they are.
fn record(project: &Project, recorder: &Recorder, options: &Options) -> Result<()> {
    let lacks_calls = options.allow_failing && recorder.left_out(project).is_some();
    if !recorder.is_fresh(project) || lacks_calls {
        let directory = recorder.directory_for(project);
        let failing = if options.allow_failing {
            Failing::Kept
        } else {
            Failing::LeftOut
        };
        recorder.tests(project, &directory, failing)?;
    }
    if let Some(failed) = recorder.left_out(project) {
        project.cargo.reporter.warn(
            format!("in `{}`, {failed}, and those calls are left out", project.name()),
            "if a bug is the cause, mend it first: the search may still make a test that expects it",
        );
    }
    Ok(())
}

/// Sums up the suite of a package in which nothing has changed.
fn recall(
    project: &Project,
    plan: &Plan,
    memo: Memo,
    options: &Options,
    outcome: &mut Outcome,
) -> Result<()> {
    let (reporter, audit) = (
        project.cargo.reporter,
        Audit::unchecked(project, project.load_suite()?, &|_| true),
    );
    reporter.status(
        "Fresh",
        format!("{}, in which nothing has changed", project.name()),
    );
    for found in &memo.findings {
        found
            .panics_reported
            .iter()
            .for_each(|panic| panic.report(false, reporter));
        found.scenarios.show(reporter);
    }
    let committed = BTreeSet::from_iter(audit.tests.iter().map(|test| test.id.clone()));
    summary::report(
        project,
        (&audit, &committed),
        (&memo.findings, &memo.score),
        plan,
    );
    outcome.add(&audit, options, reporter);
    Ok(())
}

/// A package whose committed tests all hold.
struct Job<'a> {
    prover: Prover<'a>,
    audit: Audit,
    code: Code,
    /// Of its source, as that was read.
    stamp: String,
}

/// Adds the tests that each crate of a package lacks, writes the suite and sums it up.
fn extend(
    Job {
        mut prover,
        mut audit,
        code,
        stamp,
    }: Job,
    inputs: Inputs,
    options: &Options,
    is_one_of_several: bool,
    outcome: &mut Outcome,
) -> Result<()> {
    let (project, reporter) = (prover.project, prover.project.cargo.reporter);
    let committed = BTreeSet::from_iter(audit.tests.iter().map(|test| test.id.clone()));
    let summaries = (0..project.crates.len())
        .map(|position| scenarios::extend(&mut prover, &mut audit, inputs, position));
    let summaries: Vec<_> = summaries.collect::<Result<_>>()?;
    let has_scenarios = audit.tests.iter().any(|test| test.case.is_scenario());
    let inputs = Inputs {
        leaves_handlers: has_scenarios && !project.settings()?.private,
        ..inputs
    };
    let mut findings = Vec::new();
    for (position, (found, scenarios)) in project.crates.iter().zip(summaries).enumerate() {
        let limit = inputs.plan.limit_after(project, &audit, position);
        let own = match found.subject.services().any(|it| inputs.wants(it)) {
            true => Generator::new(&mut prover, &mut audit, inputs, position)?.grow(limit)?,
            false => Findings::default(),
        };
        let left = found.subject.services().filter(|it| !inputs.wants(it));
        findings.push(Findings {
            new_panics: own.new_panics + scenarios.new_findings,
            scenarios,
            left_to_scenarios: left.map(|it| it.id.clone()).collect(),
            ..own
        });
    }
    outcome.has_server_errors |= findings
        .iter()
        .any(|found| found.scenarios.new_findings > 0);
    outcome.new_panics += findings.iter().map(|found| found.new_panics).sum::<usize>();

    let is_empty = |found: &Findings| {
        found.scenarios.endpoints.is_empty()
            && found.replayed.behaviours == 0
            && found.replayed.rejects.is_empty()
    };
    if findings.iter().all(is_empty) && audit.tests.is_empty() && committed.is_empty() {
        if is_one_of_several {
            let message = format!("no call to a service of `{}` was recorded", project.name());
            reporter.warn(message, nothing_recorded(true).help);
        }
        summary::count(project, &audit, &findings, reporter);
        return Ok(());
    }

    write::suite(&prover, &mut audit, &committed, &mut findings)?;
    let mut history = RunHistory::load(project.cargo.workspace, reporter, Default::default());
    history.of(project.name()).turn_green(code.fingerprints());
    history.save();
    crate::causes::baseline::save(project)?;
    for (position, found) in findings.iter_mut().enumerate() {
        found.scenarios.report(project, &audit, position)?;
        let is_of_scenario = |(service, _): &(&String, _)| {
            project.crates[position].subject.function(service).is_none()
        };
        for (service, reject) in found.replayed.rejects.iter().filter(is_of_scenario) {
            reporter.warn(
                format!("a scenario of `{service}` is left out: {}", reject.reason),
                "if it passes when you try it, the program is not steady",
            );
        }
    }
    let score = faults::Score::of(&audit, &findings);
    summary::report(
        project,
        (&audit, &committed),
        (&findings, &score),
        inputs.plan,
    );
    if inputs.plan.criteria.has(Criterion::Fault) {
        Survivors::save(project, &audit.tests, options.seed, score.survivors.clone())?;
    }
    outcome.add(&audit, options, reporter);
    // A change that has added no test is to change no file.
    if inputs.scope.is_none()
        || !audit
            .tests
            .iter()
            .map(|test| &test.id)
            .sorted()
            .eq(&committed)
    {
        Scope::save(project, options, &code, &audit.tests)?;
    }
    Memo::save(project, options, &stamp, (findings, score))
}
