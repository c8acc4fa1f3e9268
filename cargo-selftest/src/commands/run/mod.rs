//! `cargo selftest run`: each case in a process of its own, the likeliest failure first.

mod directory;
mod results;
mod trials;

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use cargo_metadata::Package;
use itertools::Itertools;
use selftest::call_digests::CallDigests;
use selftest::report::{CaseReport, Report};
use selftest::schedule::{Limits, Outcome, Plan, Runner, Scheduler, drive};
use selftest::verdict::{Mode, Verdict};
use selftest::visit::Visit;
use selftest_base::exit::{Error, Result, Status};
use selftest_base::text::plural;
use selftest_cases::history::code::Code;
use selftest_cases::suite::spec::Spec;
use selftest_cases::suite::{self, Suite, Test};
use selftest_events::{Event, Reporter};
use selftest_host::build::Cargo;
use selftest_host::sandbox;
use selftest_host::workspace::Workspace;
use selftest_source::index::mentions::Mention;
use selftest_workflow::project::Project;
use selftest_workflow::run_history::{self, RunHistory};
use selftest_workflow::written_cases::{self, IN_RUST};

use self::directory::Directory;
use self::trials::Trials;
use crate::cli::Run;

/// A case that is built.
pub struct Found<'a> {
    package: &'a Package,
    program: PathBuf,
    name: String,
    mentions: Vec<Mention>,
    categories: BTreeSet<String>,
    /// Its test in the suite. A case that was written in Rust has none, nor has the test of a finding.
    test: Option<Test>,
    /// How it ended. Its name could not tell, since another package may have a case of the same name.
    report: OnceLock<CaseReport>,
    /// The digests of its calls, and what it was refused.
    left: OnceLock<(CallDigests, Option<String>)>,
}

impl Found<'_> {
    /// The position of its package.
    fn place(&self, projects: &[Project]) -> usize {
        let is_own = |project: &Project| project.cargo.package == self.package;
        (projects.iter().position(is_own)).expect("each package with a case is open")
    }
}

pub fn run<'a>(args: &Run, workspace: &'a Workspace, reporter: &'a Reporter) -> Result<Status> {
    let mode = Mode {
        live: args.live,
        exclusive: args.exclusive,
        stop_at_first: args.stop_at_first,
    };
    let mut found = build(args, workspace, reporter)?;
    let has_cases = !found.is_empty();
    let projects = open(&packages_of(&found), workspace, reporter)?;
    let suites: Vec<Suite> = projects.iter().map(Project::load_suite).try_collect()?;
    let specs: Vec<Spec> = projects.iter().map(Project::load_spec).try_collect()?;
    select(args, &mut found, &projects, &suites, &specs)?;
    if found.is_empty() {
        count(&Report::default(), reporter);
        return nothing_to_run(args, has_cases, reporter);
    }
    let packages = packages_of(&found);
    let mut history = RunHistory::load(workspace, reporter, mode);
    let codes: Vec<Code> = projects.iter().map(run_history::code).try_collect()?;
    let (directory, plan) = plan(args, &found, &projects, &codes, &suites, &history)?;
    let names = packages.iter().map(|package| &package.name).join(", ");
    reporter.status("Running", format!("the suite of {names}"));

    let limits = Limits {
        fail_fast: args.fail_fast,
        max_tests: args.max_tests,
        budget: args.budget,
        jobs: args.jobs,
    };
    let trials = Trials {
        cases: &found,
        servers: confinements(&found, &projects, mode, reporter)?,
        mode,
        timeout: Duration::from_secs(args.timeout),
        policy: match mode.live {
            true => None,
            false => Some(selftest_host::load::survey(workspace)?.policy.encode()),
        },
    };
    let mut listener = Listener {
        directory,
        found: &found,
        history: &mut history,
        reporter,
        trials: &trials,
    };
    let report = drive(Scheduler::new(plan), limits, &mut listener, &|case| {
        trials.run(case)
    })?;
    let directory = listener.directory;
    let is_red =
        |case: &&Found| case.report.get().and_then(CaseReport::verdict) >= Some(Verdict::Error);
    let red = Vec::from_iter(found.iter().filter(is_red).map(|case| case.package));

    for suspect in &report.suspects {
        if let Some(package) = directory.package_of(suspect) {
            history
                .of(package)
                .suspect(&suspect.service, suspect.service_probability);
        }
    }
    if args.is_whole() && report.not_run.is_empty() {
        let is_green = |package: &&Package| packages.contains(package) && !red.contains(package);
        // A package that has no cases of its own was tested through the others.
        for (project, code) in projects.iter().zip(&codes) {
            if red.is_empty() || is_green(&project.cargo.package) {
                history.of(project.name()).turn_green(code.fingerprints());
            }
        }
    }
    history.save();
    let mut is_confirmed = true;
    for (project, suite, spec) in itertools::izip!(&projects, &suites, &specs) {
        if packages.contains(&project.cargo.package) {
            is_confirmed &= wrap_up(args, (project, suite, spec), &found, &report, &directory);
        }
    }
    conclude(report, args, reporter)
        .map(|status| if is_confirmed { status } else { Status::Failed })
}

fn packages_of<'a>(found: &[Found<'a>]) -> Vec<&'a Package> {
    found.iter().map(|case| case.package).dedup().collect()
}

/// Stores the results of one package, and says what the run left out.
/// Returns whether its tests have the standing that is required.
fn wrap_up(
    args: &Run,
    (project, suite, spec): (&Project, &Suite, &Spec),
    found: &[Found],
    report: &Report,
    directory: &Directory,
) -> bool {
    let (reporter, is_whole) = (project.cargo.reporter, args.is_whole());
    let suspects = report.suspects.iter().filter(|suspect| {
        directory
            .package_of(suspect)
            .is_none_or(|name| name == project.name())
    });
    if let Err(Error { cause, help, .. }) =
        results::store(args, (project, suite, spec), found, suspects)
    {
        reporter.warn(format!("these results are not stored: {cause}"), help);
    }
    let tests = suite
        .tests
        .iter()
        .filter(|test| is_whole || found.iter().any(|case| case.test.as_ref() == Some(test)));
    let is_confirmed = selftest_workflow::standing::demand(tests, args.standing.require, reporter);
    let unknown = suite
        .tests
        .iter()
        .filter(|test| !test.asserts_something())
        .count();
    if is_whole && unknown > 0 {
        reporter.note(format!(
            "{} did not run, with no expected result yet; `cargo selftest review` computes those",
            plural(unknown, "operation")
        ));
    }
    if is_whole && spec.implementations.len() > 1 {
        reporter.note("`cargo selftest compare` runs the suite on the other implementations too");
    }
    is_confirmed
}

/// For each case that is to be confined, the throwaway servers that it may reach.
///
/// A generated case was proved to do no I/O, but the code may have changed since, or may act otherwise here.
fn confinements(
    found: &[Found],
    projects: &[Project],
    mode: Mode,
    reporter: &Reporter,
) -> Result<Vec<Option<Vec<SocketAddr>>>> {
    let (lack, mut all, mut is_unguarded) = (sandbox::lack(), Vec::new(), false);
    let findings: Vec<_> = projects.iter().map(Project::load_faults).try_collect()?;
    for case in found {
        let at = case.place(projects);
        let (project, findings) = (&projects[at], &findings[at]);
        let is_this =
            |test: &&Test| suite::full_names_of(&case.name).any(|name| name == test.full_name());
        let test = case.test.as_ref().or_else(|| findings.iter().find(is_this));
        // The runner of a scenario confines the program itself.
        let test = test.filter(|test| !mode.live && !test.case.is_scenario());
        is_unguarded |= test.is_some();
        let servers = test
            .filter(|_| lack.is_none())
            .map(|test| project.servers_of(test));
        all.push(servers.transpose()?);
    }
    if let Some(lack) = lack.filter(|_| is_unguarded) {
        reporter.note(format!(
            "generated cases are not confined, since {}",
            lack.cause
        ));
    }
    Ok(all)
}

impl Run {
    fn is_whole(&self) -> bool {
        self.filter.is_none() && self.category.is_none() && self.select.is_empty()
    }
}

/// Gives each case its test, and keeps those that are asked for.
fn select(
    args: &Run,
    found: &mut Vec<Found>,
    projects: &[Project],
    suites: &[Suite],
    specs: &[Spec],
) -> Result<()> {
    let named = |suite: &'_ Suite| suite.tests.iter().map(Test::full_name).zip(0..).collect();
    let positions: Vec<BTreeMap<String, usize>> = suites.iter().map(named).collect();
    for case in found.iter_mut() {
        let at = case.place(projects);
        let position = suite::full_names_of(&case.name).find_map(|name| positions[at].get(&name));
        case.test = position.map(|&position| suites[at].tests[position].clone());
    }
    let is_named = |case: &Found, name: &str| match &case.test {
        Some(test) => specs[case.place(projects)].selects(name, test),
        None => {
            suite::rename::is_called(&case.name, name)
                || case.name.split("::").next() == Some(name)
                || suite::is_same_name(IN_RUST, name)
                || case
                    .categories
                    .iter()
                    .any(|own| suite::is_same_name(own, name))
        }
    };
    let is_unknown = |name: &&String| !found.iter().any(|case| is_named(case, name));
    if let Some(name) = args.select.iter().find(is_unknown) {
        let sets: BTreeSet<&str> = found
            .iter()
            .filter_map(|case| Some(case.test.as_ref()?.set()))
            .collect();
        let cause = format!(
            "no interface, set, group, operation or service with a test to run is called `{name}`"
        );
        return Err(Error::usage(
            cause,
            format!("the sets are: {}", itertools::join(sets, ", ")),
        ));
    }
    if let Some(category) = &args.category {
        found.retain(|case| case.categories.contains(category));
    }
    if let Some(part) = &args.filter {
        found.retain(|case| case.name.contains(part) || is_named(case, part));
    }
    if !args.select.is_empty() {
        found.retain(|case| args.select.iter().any(|name| is_named(case, name)));
    }
    Ok(())
}

/// Builds the tests of the selected packages, and returns all their cases.
fn build<'a>(
    args: &Run,
    workspace: &'a Workspace,
    reporter: &'a Reporter,
) -> Result<Vec<Found<'a>>> {
    let mut found = Vec::new();
    for package in workspace.annotated_packages() {
        let cargo = Cargo::new(workspace, package, reporter);
        let (cases, selection) = written_cases::find(cargo)?;
        for path in &cases.unmounted {
            reporter.warn(
                format!("the cases in `{}` do not run, since nothing mounts that file", workspace.shown(path)),
                "run `cargo selftest generate`; for private code, put `selftest::mount!(NAME);` into its module",
            );
        }
        if cases.is_empty() {
            continue;
        }
        for (program, name) in
            written_cases::list(cargo, &selection, Duration::from_secs(args.timeout))?
        {
            if let Some(written) = cases.get(&name) {
                found.push(Found {
                    package,
                    program,
                    name,
                    mentions: written.mentions.clone(),
                    categories: written.categories.clone(),
                    test: None,
                    report: OnceLock::new(),
                    left: OnceLock::new(),
                });
            }
        }
    }
    Ok(found)
}

fn nothing_to_run(args: &Run, has_cases: bool, reporter: &Reporter) -> Result<Status> {
    if args.filter.is_none() && args.category.as_deref() == Some(suite::FAULT_CATEGORY) {
        reporter.status(
            "Finished",
            "`cargo selftest check` has written no test of a potential integration fault",
        );
        Ok(Status::Success)
    } else if has_cases {
        Err(Error::new(
            "no case matches",
            "check the filter and `--category`, and pass the features that the suite was generated with",
        ))
    } else {
        Err(Error::new(
            "there is no suite to run",
            "run `cargo selftest generate` or `import` first",
        ))
    }
}

/// These packages, then the annotated ones on this machine that they depend on.
fn open<'a>(
    packages: &[&'a Package],
    workspace: &'a Workspace,
    reporter: &'a Reporter,
) -> Result<Vec<Project<'a>>> {
    let (mut packages, mut projects) = (packages.to_vec(), Vec::new());
    while let Some(&package) = packages.get(projects.len()) {
        projects.push(Project::open(Cargo::new(workspace, package, reporter))?);
        for other in workspace.dependencies(package).into_values() {
            let is_annotated = other.source.is_none()
                && other.name != "selftest"
                && workspace.depends_on_runtime(other);
            packages.extend((is_annotated && !packages.contains(&other)).then_some(other));
        }
    }
    Ok(projects)
}

fn plan<'a>(
    args: &Run,
    found: &[Found],
    projects: &'a [Project<'a>],
    codes: &[Code],
    suites: &[Suite],
    history: &RunHistory,
) -> Result<(Directory<'a>, Plan)> {
    let (workspace, reporter) = (projects[0].cargo.workspace, projects[0].cargo.reporter);
    let (mut directory, mut plan) = (Directory::new(projects), Plan::default());
    for (project, code) in projects.iter().zip(codes) {
        let past = history.past(project.name());
        let earlier = match &args.since {
            Some(revision) => Some(run_history::code_at(project, revision)?.fingerprints()),
            None => past.and_then(|past| past.green.clone()),
        };
        directory.add_services(&mut plan, project, code, earlier.as_ref(), past)?;
    }
    for (project, suite) in projects.iter().zip(suites) {
        let own = found
            .iter()
            .filter(|case| case.package == project.cargo.package);
        for case in own {
            let past = history.case(project.name(), &case.name);
            let case = directory.forecast(case, project, suite, past, &plan.services, args.live);
            plan.cases.push(case);
        }
        for (name, chance) in project.settings()?.priors {
            let prior = selftest::schedule::prior(&format!("{name}={chance}"));
            plan.priors.push(prior.map_err(|cause| {
                Error::new(cause, "correct `metadata.selftest.priors` in Cargo.toml")
            })?);
        }
    }
    // The workspace's settings may be about a package that is not in this run.
    let is_whole = projects.len() >= workspace.metadata.workspace_members.len();
    for (name, _) in plan.priors.iter().filter(|_| is_whole) {
        if let Err((cause, help)) = plan.check_name(name) {
            reporter.warn(cause, help);
        }
    }
    for (name, _) in &args.prior {
        plan.check_name(name)
            .map_err(|(cause, help)| Error::usage(cause, help))?;
    }
    plan.priors.extend(args.prior.iter().cloned());
    let changed = plan.services.iter().filter(|service| service.changes > 0.0);
    let services: Vec<String> = changed.map(|service| service.name.clone()).collect();
    if !services.is_empty() {
        let since = args.since.as_deref().unwrap_or("the last green run").into();
        reporter.emit(Event::Edited { since, services });
    }
    Ok((directory, plan))
}

struct Listener<'a, 'm> {
    directory: Directory<'a>,
    found: &'a [Found<'a>],
    history: &'m mut RunHistory<'a>,
    reporter: &'a Reporter,
    trials: &'a Trials<'a>,
}

impl Runner for Listener<'_, '_> {
    fn locate(&mut self, visit: &Visit, scheduler: &mut Scheduler) -> usize {
        self.directory.locate(visit, scheduler)
    }

    fn examine(&mut self, case: usize, report: &mut CaseReport) {
        let found = &self.found[case];
        let past = self.history.case(&found.package.name, &report.name);
        let earlier = past.map_or(&[][..], |past| &past.call_digests);
        self.trials.examine(case, report, earlier);
        if let Some((_, Some(attempt))) = found.left.get() {
            self.reporter.warn(
                format!("`{}` {attempt}, which was refused", report.name),
                format!("`cargo test` would let it; mark that call `#[selftest::external]`, or remove the test with `cargo selftest review --drop {}`", found.test.as_ref().map_or("TEST".to_owned(), Test::full_name)),
            );
        }
    }

    fn ended(&mut self, case: usize, report: &CaseReport, outcome: &Outcome) {
        self.reporter.emit(Event::Case(report.clone()));
        let case = &self.found[case];
        case.report.get_or_init(|| report.clone());
        let services = outcome
            .seen
            .iter()
            .map(|seen| self.directory.key(seen.service).to_owned());
        let digests = case.left.get().map(|(digests, _)| digests.digests());
        let ran = (services.collect(), digests.unwrap_or_default());
        self.history
            .note(&case.package.name, &case.program, report, ran);
    }
}

fn count(report: &Report, reporter: &Reporter) {
    report
        .totals()
        .for_each(|(name, count)| reporter.count(name, count));
}

fn conclude(report: Report, args: &Run, reporter: &Reporter) -> Result<Status> {
    count(&report, reporter);
    reporter.emit_all(report.not_run.iter().cloned().map(Event::NotRun));
    if let Some(why) = report.stopped() {
        reporter.status("Stopped", why);
    }
    reporter.status("Finished", report.summary());
    reporter.emit_all(report.blamed().into_iter().map(Event::Blame));
    reporter.emit_all(report.suspects.iter().cloned().map(Event::Suspect));
    if let Some(caveat) = report.caveat() {
        reporter.note(caveat);
    }
    if let Some(path) = &args.junit {
        report
            .write_junit(path)
            .map_err(Error::file("write", path))?;
    }
    let statuses = [Status::Success, Status::Undecided];
    let status = statuses
        .into_iter()
        .find(|status| *status as u8 == report.exit_status());
    Ok(status.unwrap_or(Status::Failed))
}
