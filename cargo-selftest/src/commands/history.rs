//! `cargo selftest history`: the stored results, and what changed between two versions.

use itertools::Itertools;
use selftest_base::exit::{Error, Result, Status};
use selftest_base::text::plural;
use selftest_cases::history::results::Results;
use selftest_cases::suite::is_same_name;
use selftest_events::reviewed::{Reviewed, short_number};
use selftest_events::{Event, Reporter};
use selftest_host::workspace::Workspace;
use selftest_workflow::project::{self, Project};

use crate::cli::History;

pub fn run(args: &History, workspace: &Workspace, reporter: &Reporter) -> Result<Status> {
    let project = project::only_package(workspace, reporter)?;
    let results = project.load_results()?;
    if results.runs.is_empty() {
        let help = "`cargo selftest run` and `compare` store them; `compare --with REVISION` does so for an earlier version";
        return Err(Error::new(
            format!("no results of `{}` are stored", project.name()),
            help,
        ));
    }
    if let Some(name) = args.implementation.as_ref().filter(|name| {
        !results
            .runs
            .iter()
            .any(|run| is_same_name(&run.implementation, name))
    }) {
        let mut known = Vec::from_iter(results.runs.iter().map(|run| &*run.implementation));
        known.dedup();
        return Err(Error::new(
            format!("no results of an implementation `{name}` are stored"),
            format!("choose one of: {}", known.join(", ")),
        )
        .with_status(Status::Usage));
    }
    match &args.old {
        Some(old) => changes(args, old, &project, &results)?,
        None => {
            let wanted = results.runs.iter().filter(|run| {
                args.implementation
                    .iter()
                    .all(|name| is_same_name(&run.implementation, name))
            });
            for run in wanted {
                reporter.count("versions", 1);
                reporter.emit(Event::Reviewed(Reviewed::Version(run.totals())));
            }
        }
    }
    Ok(Status::Success)
}

fn changes(args: &History, old: &str, project: &Project, results: &Results) -> Result<()> {
    let reporter = project.cargo.reporter;
    let name = args
        .implementation
        .clone()
        .unwrap_or(project.main_implementation(&project.load_spec()?).0);
    let own = || {
        results
            .runs
            .iter()
            .filter(|run| is_same_name(&run.implementation, &name))
    };
    let find = |version: &str| {
        results.find(&name, version).ok_or_else(|| {
            let help = format!(
                "these are stored: {}; `cargo selftest compare --with {version}` runs another",
                own().map(|run| &run.version).join(", ")
            );
            Error::new(format!("no results of {name} {version} are stored"), help)
                .with_status(Status::Usage)
        })
    };
    let older = find(old)?;
    let newer = args
        .new
        .as_deref()
        .map(find)
        .transpose()?
        .or(own().next_back())
        .unwrap_or(older);
    let changes = newer.changes_since(older);
    let largest = changes
        .iter()
        .flat_map(|change| &change.results)
        .filter_map(|result| result.distance)
        .reduce(f64::max);
    let largest = largest.map_or(String::new(), |distance| {
        format!(
            "; the largest numeric difference is {}",
            short_number(distance)
        )
    });
    let summary = format!(
        "{} between {} and {} of {name}{largest}",
        plural(changes.len(), "change"),
        older.version,
        newer.version
    );
    reporter.count("changes", changes.len());
    changes
        .into_iter()
        .for_each(|change| reporter.emit(Event::Reviewed(Reviewed::Change(change))));
    reporter.status("Finished", summary);
    Ok(())
}
