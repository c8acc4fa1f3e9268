//! `cargo selftest report`: gathers what the page shows, and writes it as one file.

mod rows;
mod services;
mod sources;
pub mod steps;

use selftest_base::exit::{Error, Result, Status};
use selftest_base::files;
use selftest_base::text::plural;
use selftest_cases::history::results::{PASS, Results};
use selftest_cases::operation::offers;
use selftest_cases::suite::Model;
use selftest_events::Reporter;
use selftest_host::workspace::Workspace;
use selftest_workflow::archive;
use selftest_workflow::causes::Causes;
use selftest_workflow::project::{self, Project, Prover};
use selftest_workflow::recorder::Recorder;
use selftest_workflow::survivors::Survivors;

use crate::cli::Report;
use crate::page;
use crate::page::data::{Data, Finding, Package, Plot, State, Version};

/// So many tests are run side by side, before what they showed is counted and dropped.
const AT_ONCE: usize = 256;

/// What the data is for. The workbench's editor also needs the operations and the offered functions.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Report,
    Workbench,
}

pub fn run(args: &Report, workspace: &Workspace, reporter: &Reporter) -> Result<Status> {
    let path = args
        .output
        .clone()
        .unwrap_or(workspace.scratch().join("report.html"));
    if path.is_dir() {
        return Err(Error::is_a_directory(&path, &path.join("report.html")));
    }
    let data = gather(workspace, reporter, Use::Report)?;
    files::write(&path, &page::html(Some(&data), &secret()?))?;
    let tests = || data.packages.iter().flat_map(|package| &package.tests);
    let failing = tests()
        .filter(|test| matches!(test.state, State::Fails | State::Stale))
        .count();
    reporter.count("tests", tests().count());
    reporter.count("failed", failing);
    reporter.status(
        "Writing",
        format!(
            "{}, with {}, {failing} failing or stale",
            workspace.shown(&path),
            plural(tests().count(), "test")
        ),
    );
    Ok(Status::Success)
}

/// 128 bits that nobody can guess.
pub fn secret() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| {
        Error::new(
            format!("the system gives no random numbers: {error}"),
            "try again",
        )
    })?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

pub fn gather(workspace: &Workspace, reporter: &Reporter, usage: Use) -> Result<Data> {
    let _lock = project::lock(workspace, reporter)?;
    let projects = project::open_annotated(workspace, reporter)?;
    if projects.is_empty() {
        project::open_all(workspace, reporter)?;
    }
    let survey = selftest_host::load::survey(workspace)?;
    let probe_context = project::probe_context(workspace, reporter, &survey)?;
    let recordings = match projects.iter().any(|project| project.service_count() > 0) {
        true => Recorder::new(workspace, &survey, String::new())?.available(&projects)?,
        false => Vec::new(),
    };
    let package = |project: &Project| {
        let spec = project.load_spec()?;
        let results = project.load_results()?;
        let mut prover = Prover::new(project, &probe_context, 0);
        let audit = prover.audit(project.load_suite()?)?;
        let (main, version) = project.main_implementation(&spec);
        let runs = Vec::from_iter(results.runs.iter().filter(|run| run.implementation == main));
        let latest = runs
            .iter()
            .max_by_key(|run| (run.totals().date, run.version == version))
            .copied();
        let tests = rows::of_tests(&mut prover, &audit, &spec, latest, usage == Use::Workbench)?;
        let has_failure = tests.iter().any(|test| test.state == State::Fails);
        Ok(Package {
            name: project.name().to_owned(),
            version: project.cargo.package.version.to_string(),
            sources: sources::counted(&mut prover, &audit)?,
            survivors: Survivors::load(project, &audit.tests).map(|found| found.list),
            findings: findings(project, &audit.models)?,
            // If nothing fails now, the stored suspects are those of an earlier build.
            suspects: if has_failure {
                results.suspects.clone()
            } else {
                Vec::new()
            },
            plots: plots(project),
            history: history(&results, &main),
            services: services::modelled(&mut prover, &audit, &survey, &recordings)?,
            offers: match usage {
                Use::Workbench => project.subjects().flat_map(offers).collect(),
                Use::Report => Vec::new(),
            },
            groups: rows::of_groups(&Causes::find(&mut prover, &audit)?, &audit),
            stamp: archive::stamp(project.cargo),
            tests,
            spec,
        })
    };
    Ok(Data {
        date: project::now(),
        packages: projects.iter().map(package).collect::<Result<_>>()?,
    })
}

fn findings(project: &Project, models: &[Model]) -> Result<Vec<Finding>> {
    let of_contract = |fault: Box<selftest_cases::suite::Fault>| Finding {
        kind: fault.finding.kind.to_string(),
        service: fault.finding.service,
        message: format!(
            "for the consumer {}: {}",
            fault.consumer, fault.finding.message
        ),
        is_accepted: fault.finding.accepted.is_some(),
    };
    let panics = models.iter().flat_map(|model| {
        let finding = |message: &String| Finding {
            kind: "panics".to_owned(),
            service: model.service.clone(),
            message: message.clone(),
            is_accepted: false,
        };
        model.panics.iter().map(finding)
    });
    let tests = project.load_faults()?.into_iter();
    let faults = tests.filter_map(|test| test.fault).map(of_contract);
    Ok(faults.chain(panics).collect())
}

/// The plots that the testlets have left in the target directory.
fn plots(project: &Project) -> Vec<Plot> {
    let scratch = project.cargo.workspace.shared_scratch();
    let directory = scratch.join("plots").join(project.name());
    let entries = walkdir::WalkDir::new(&directory).sort_by_file_name();
    let plot = |entry: walkdir::DirEntry| {
        let inside = entry.path().strip_prefix(&directory).ok()?;
        let name = inside.to_str()?.strip_suffix(".svg")?;
        Some(Plot {
            name: name.to_owned(),
            image: page::image(&std::fs::read(entry.path()).ok()?),
        })
    };
    entries.into_iter().flatten().filter_map(plot).collect()
}

fn history(Results { runs, .. }: &Results, main: &str) -> Vec<Version> {
    let version = |at: usize| {
        let run = &runs[at];
        let own = |other: Option<usize>| {
            runs.get(other?)
                .filter(|other| other.implementation == run.implementation)
        };
        Version {
            totals: run.totals(),
            changes: own(at.checked_sub(1))
                .map(|older| {
                    run.changes_since(older)
                        .into_iter()
                        .map(rows::of_change)
                        .collect()
                })
                .unwrap_or_default(),
            failures: run
                .operations
                .values()
                .filter(|entry| entry.verdict != PASS)
                .map(|entry| entry.name.clone())
                .collect(),
            is_rival: run.implementation != main && own(Some(at + 1)).is_none(),
        }
    };
    (0..runs.len()).map(version).collect()
}
