//! `cargo selftest generate`: check what is committed, record, select, prove, write.

mod grow;
mod plan;
mod second;
mod summary;

use std::collections::BTreeSet;

use super::contracts;
use super::project::{self, Audit, Bench, Project};
use super::record::{self, Recorder, archive};
use super::review;
use super::run::memory::{self, Memory};
use crate::cli::Generate;
use crate::exit::{Error, Result, Status};
use crate::index;
use crate::oracle::check::Health;
use crate::reduce::{Known, committed};
use crate::report::{Reporter, plural};
use crate::suite::Test;
use crate::workspace::Workspace;
use grow::{Findings, Grower, Inputs};
use plan::Plan;
use second::Second;

pub fn run(args: &Generate, workspace: &Workspace, reporter: &Reporter) -> Result<Status> {
    summary::begin(reporter);
    let _lock = project::lock(workspace, reporter)?;
    let mut projects = project::open_all(workspace, reporter)?;
    let plans: Vec<Plan> = projects
        .iter()
        .map(|project| Plan::new(args, project))
        .collect::<Result<_>>()?;
    for location in &args.recordings {
        record::fleet::fetch(location, workspace, reporter)?;
    }
    let mut is_incompatible = false;
    if !args.check {
        // A descriptor that cannot be read stops the run before any source is touched.
        projects
            .iter()
            .try_for_each(|project| project.load_suite().map(drop))?;
        projects = projects
            .into_iter()
            .map(Project::with_mounts)
            .collect::<Result<_>>()?;
        // Before the suite is built, since the test of a finding may no longer compile.
        if let Some(verdict) = contracts::check_providers(&args.store, &projects, workspace)? {
            is_incompatible = verdict;
            projects = project::open_all(workspace, reporter)?;
        }
    }
    let survey = index::survey(workspace)?;
    let lab = project::open_lab(workspace, reporter, &survey)?;

    // First, because a change of behaviour often fails the package's own tests too.
    let mut benches = Vec::new();
    for project in &projects {
        let (mut bench, suite) = (Bench::new(project, &lab, args.seed), project.load_suite()?);
        if !suite.tests.is_empty() {
            reporter.status(
                "Checking",
                format!(
                    "{} of {}",
                    plural(suite.tests.len(), "committed test"),
                    project.name()
                ),
            );
        }
        let mut audit = bench.audit(suite)?;
        for (test, health) in audit
            .tests
            .iter()
            .zip(&mut audit.health)
            .filter(|_| !args.check)
        {
            // The probe hides what the environment supplies, so such a test differs. It is about to be cleaned.
            if matches!(health, Health::Changed { .. })
                && test.filing.title.is_none()
                && committed::holds_any(test, &lab.supplied.texts)
            {
                *health = Health::Holds;
            }
        }
        if !args.check && audit.is_clean() {
            review::compute_unknown(&mut bench, &mut audit)?;
        }
        benches.push((bench, audit));
    }
    if args.check || benches.iter().any(|(_, audit)| !audit.is_clean()) {
        return stop_after_audit(&benches, args, reporter);
    }

    let mut recorders = Vec::new();
    for (project, plan) in projects.iter().zip(&plans) {
        let recorder = Recorder::new(workspace, &survey, plan.criteria.for_recorder())?;
        if !recorder.is_fresh(project) {
            recorder.tests(
                project,
                &recorder.directory_for(project),
                args.allow_failing,
            )?;
        }
        recorders.push(recorder);
    }
    let archived = archive::list(&archive::root(workspace));
    let recordings: Vec<_> = archived.iter().collect();
    let known = Known::load(workspace.root(), &survey.literals);
    let mut is_confirmed = true;
    let (mut has_recording, mut has_suite, mut new_panics) = (false, false, 0);
    for ((mut bench, mut audit), (plan, recorder)) in
        benches.into_iter().zip(plans.iter().zip(&recorders))
    {
        let project = bench.project;
        let code = memory::code(project)?;
        let committed: BTreeSet<String> = audit.tests.iter().map(|test| test.id.clone()).collect();
        let second = Second::new(recorder, project, &recordings);
        let inputs = Inputs {
            plan,
            survey: &survey,
            known: &known,
            recordings: &recordings,
            second: &second,
        };
        let mut findings = Vec::new();
        for (position, found) in project.crates.iter().enumerate() {
            let limit = plan.limit_after(project, &audit, position);
            findings.push(match found.subject.services().next() {
                Some(_) => Grower::new(&mut bench, &mut audit, inputs, position)?.grow(limit)?,
                None => Findings::default(),
            });
        }
        new_panics += findings.iter().map(|found| found.new_panics).sum::<usize>();
        if findings
            .iter()
            .all(|found| found.replayed.behaviours == 0 && found.replayed.rejects.is_empty())
            && audit.tests.is_empty()
            && committed.is_empty()
        {
            if projects.len() > 1 {
                reporter.warn(
                    format!("no call to a service of `{}` was recorded", project.name()),
                    record::nothing_recorded(true).help,
                );
            }
            summary::count(project, &audit, &findings, reporter);
            continue;
        }
        has_recording = true;
        write(&bench, &mut audit, &committed, &mut findings)?;
        has_suite |= !audit.tests.is_empty();
        let mut memory = Memory::load(workspace, reporter, Default::default());
        memory.of(project.name()).turn_green(code.fingerprints());
        memory.save();
        summary::report(project, &audit, &committed, &findings, plan);
        is_confirmed &= review::demand(&audit.tests, args.standing.require, reporter);
    }
    archive::report_dropped(&archived, reporter);
    let found = format!(
        "exploring found {}; the suite was written without such inputs",
        plural(new_panics, "new panic")
    );
    let help =
        "fix each, and its input becomes a test; or say in the function's docs when it panics";
    if new_panics > 0 && !args.deny_findings {
        reporter.warn(&found, help);
    }
    match (has_recording, has_suite) {
        _ if is_incompatible => Err(Error::new("a consumer would be hurt; the findings are above", "mend either side, or accept each with `cargo selftest check --accept ID --reason \"…\"`").with_status(Status::Failed)),
        _ if new_panics > 0 && args.deny_findings => Err(Error::new(found, help).with_status(Status::Failed)),
        _ if !is_confirmed => Ok(Status::Failed),
        (_, true) => Ok(Status::Success),
        (true, _) => Err(Error::new(
            "no call could become a test",
            "each service is named above, with its reason and its fix",
        )),
        _ => Err(record::nothing_recorded(true)),
    }
}

/// Writes the suite and runs it. A new test that has failed even once, then or before, is left out.
fn write(
    bench: &Bench,
    audit: &mut Audit,
    committed: &BTreeSet<String>,
    findings: &mut [Findings],
) -> Result<()> {
    let project = bench.project;
    let mut withdraw = |audit: &mut Audit| {
        let failed = bench.failed.borrow();
        let is_lost = |test: &&Test| failed.contains_key(&test.id) && !committed.contains(&test.id);
        let lost = Vec::from_iter(audit.tests.iter().filter(is_lost).cloned());
        for test in &lost {
            audit.remove(&test.id);
            let rejects = &mut findings[project.crate_of(test).unwrap_or(0)]
                .replayed
                .rejects;
            rejects.insert(test.case.service.clone(), failed[&test.id].clone());
        }
        !lost.is_empty()
    };
    withdraw(audit);
    loop {
        project.apply(project.updates(audit)?)?;
        let ran = bench.run_written(&audit.rendered());
        if !withdraw(audit) {
            ran?;
            break;
        }
    }
    for test in audit
        .tests
        .iter()
        .filter(|test| bench.failed.borrow().contains_key(&test.id))
    {
        project.cargo.reporter.warn(
            format!(
                "the committed test `{}` failed once, and passed when it was run again",
                test.full_name()
            ),
            format!(
                "remove it with `cargo selftest review --drop {}`",
                test.name
            ),
        );
    }
    Ok(())
}

/// Nothing is added while a committed test is in doubt. Stale ones leave the Rust files, so that the rest compiles.
fn stop_after_audit(
    benches: &[(Bench, Audit)],
    args: &Generate,
    reporter: &Reporter,
) -> Result<Status> {
    let mut outdated = Vec::new();
    for (Bench { project, .. }, audit) in benches {
        let mut updates = project.updates(audit)?;
        updates.extend(contracts::stale_files(project)?);
        if args.check {
            outdated.extend(
                updates
                    .iter()
                    .map(|(path, _)| format!("`{}`", project.cargo.workspace.shown(path))),
            );
        } else {
            project.apply(updates)?;
        }
        audit.report(reporter);
        summary::count(project, audit, &[], reporter);
    }
    let failure = |cause: String| {
        Err(Error::new(
            cause,
            "run `cargo selftest generate` and commit what it writes",
        )
        .with_status(Status::Failed))
    };
    let tests = benches.iter().flat_map(|(_, audit)| &audit.tests);
    let is_confirmed = review::demand(tests, args.standing.require, reporter);
    if !is_confirmed || benches.iter().any(|(_, audit)| !audit.is_clean()) {
        Ok(Status::Failed)
    } else if benches.iter().all(|(_, audit)| audit.tests.is_empty()) {
        failure("there is no committed suite to check".to_owned())
    } else if !outdated.is_empty() {
        failure(format!(
            "the committed files are stale: {}",
            outdated.join(", ")
        ))
    } else {
        reporter.status("Finished", "the committed suite is up to date");
        Ok(Status::Success)
    }
}
