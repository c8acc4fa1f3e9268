//! `cargo selftest generate`: check what is committed, record, select, prove, write.

mod grow;
mod summary;

use super::project::{self, Audit, Bench, Project};
use super::record::{self, Recorder, archive};
use crate::cli::Generate;
use crate::exit::{Error, Result, Status};
use crate::index;
use crate::report::{Reporter, plural};
use crate::workspace::Workspace;
use grow::{Findings, Grower};

pub fn run(args: &Generate, workspace: &Workspace, reporter: &Reporter) -> Result<Status> {
    summary::begin(reporter);
    let _lock = project::lock(workspace, reporter)?;
    let mut projects = project::open_all(workspace, reporter)?;
    if !args.check {
        // A descriptor that cannot be read stops the run before any source is touched.
        projects
            .iter()
            .try_for_each(|project| project.load_tests().map(drop))?;
        projects = projects
            .into_iter()
            .map(Project::with_mounts)
            .collect::<Result<_>>()?;
    }
    let survey = index::survey(workspace)?;
    let lab = project::open_lab(workspace, reporter, &survey)?;

    // First, because a change of behaviour often fails the package's own tests too.
    let mut benches = Vec::new();
    for project in &projects {
        let (mut bench, tests) = (Bench::new(project, &lab, args.seed), project.load_tests()?);
        if !tests.is_empty() {
            reporter.status(
                "Checking",
                format!(
                    "{} of {}",
                    plural(tests.len(), "committed test"),
                    project.name()
                ),
            );
        }
        let audit = bench.audit(tests)?;
        benches.push((bench, audit));
    }
    if args.check || benches.iter().any(|(_, audit)| !audit.is_clean()) {
        return stop_after_audit(&benches, args.check, reporter);
    }

    let recorder = Recorder::new(workspace, &survey)?;
    let stamp = archive::stamp(workspace);
    for project in &projects {
        let directory = recorder.directory_for(project);
        if !std::fs::read_to_string(directory.join(archive::STAMP))
            .is_ok_and(|recorded| recorded == stamp)
        {
            recorder.tests(project, &directory, args.allow_failing)?;
        }
    }
    let recordings = archive::list(&archive::root(workspace));
    let (mut has_recording, mut has_suite) = (false, false);
    for (number, (mut bench, mut audit)) in benches.into_iter().enumerate() {
        let (project, committed) = (bench.project, audit.tests.len());
        let mut grower = Grower {
            bench: &mut bench,
            audit: &mut audit,
            survey: &survey,
            recorder: &recorder,
            recordings: &recordings,
            warns: number == 0,
        };
        let findings: Vec<Findings> = (0..project.crates.len())
            .map(|position| grower.grow(position))
            .collect::<Result<_>>()?;
        if findings.iter().all(|found| found.behaviours == 0) && audit.tests.is_empty() {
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
        has_suite |= !audit.tests.is_empty();
        project.apply(project.updates(&audit.tests, &audit.rendered())?)?;
        bench.run_written(&audit.rendered())?;
        summary::report(project, &audit, committed, &findings, reporter);
    }
    match (has_recording, has_suite) {
        (_, true) => Ok(Status::Success),
        (true, _) => Err(Error::new(
            "none of the recorded calls could become a test",
            "each service is named above, with its reason and its fix",
        )),
        _ => Err(record::nothing_recorded(true)),
    }
}

/// Nothing is added while a committed test is in doubt. Stale ones leave the Rust files, so that the rest compiles.
fn stop_after_audit(
    benches: &[(Bench, Audit)],
    only_check: bool,
    reporter: &Reporter,
) -> Result<Status> {
    let mut outdated = Vec::new();
    for (Bench { project, .. }, audit) in benches {
        let updates = project.updates(&audit.tests, &audit.rendered())?;
        if only_check {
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
    if benches.iter().any(|(_, audit)| !audit.is_clean()) {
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
