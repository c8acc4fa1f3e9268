//! `cargo selftest record`.

mod joined;
mod monitor;

use std::collections::BTreeSet;
use std::path::PathBuf;

use selftest_base::criteria::Criteria;
use selftest_base::exit::{Result, Status};
use selftest_base::text::plural;
use selftest_events::Reporter;
use selftest_host::workspace::Workspace;
use selftest_workflow::recorder::{Failing, Recorder, nothing_recorded};
use selftest_workflow::traffic;
use selftest_workflow::{archive, project};

use crate::cli::Record;

pub fn run(args: &Record, workspace: &Workspace, reporter: &Reporter) -> Result<Status> {
    let survey = selftest_host::load::survey(workspace)?;
    let criteria = Criteria(args.criteria.iter().copied().collect());
    let recorder = Recorder::new(workspace, &survey, criteria.for_recorder())?;
    let (directories, outcome) = if args.command.is_empty() {
        let _lock = project::lock(workspace, reporter)?;
        let projects = project::open_all(workspace, reporter)?;
        let directories: Vec<PathBuf> = projects
            .iter()
            .map(|project| recorder.directory_for(project))
            .collect();
        let outcome = projects
            .iter()
            .zip(&directories)
            .try_for_each(|(project, directory)| {
                recorder.tests(project, directory, Failing::Refused)
            });
        // The recording of tests that fail is still read, since it may show which model they break.
        match outcome {
            Err(error) if error.status != Status::Failed => return Err(error),
            outcome => (directories, outcome),
        }
    } else {
        recorder
            .command(&args.command, reporter)
            .map(|(directory, outcome)| (vec![directory], outcome))?
    };
    let (mut calls, mut services) = (0, BTreeSet::new());
    let recordings: Vec<_> = directories
        .iter()
        .flat_map(|directory| archive::list(directory))
        .collect();
    for recording in &recordings {
        recording.read(workspace, reporter, |call| {
            let site = &call.signature.site;
            calls += 1;
            services.insert((site.file.clone(), site.line));
            Ok(())
        })?;
    }
    reporter.count("behaviours", calls);
    reporter.count("services_recorded", services.len());
    if calls > 0 {
        let (calls, services) = (plural(calls, "call"), plural(services.len(), "service"));
        reporter.status("Recorded", format!("{calls} to {services}"));
    }
    let traces = directories
        .iter()
        .map(|directory| traffic::load(workspace, directory));
    let traces = traces.collect::<Result<Vec<_>>>()?.concat();
    traffic::report(&traces, reporter);
    calls += traces.iter().filter(|trace| !trace.is_empty()).count();
    archive::report_dropped(&recordings, reporter);
    joined::report(&archive::transactions(recordings.iter())?, reporter);
    let violations = monitor::report(workspace, reporter, &survey, &recordings)?;
    outcome?;
    match (calls, violations) {
        (0, _) => Err(nothing_recorded(args.command.is_empty())),
        (_, 1..) if args.deny_violations => Ok(Status::Failed),
        _ => Ok(Status::Success),
    }
}
