//! `cargo selftest history`: the stored results, and what changed between two versions.

use itertools::Itertools;
use selftest_base::exit::{Error, Result, Status};
use selftest_base::text::plural;
use selftest_cases::history::results::{Results, Run};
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
    let is_wanted = |run: &&Run| {
        let name = args.implementation.as_ref();
        name.is_none_or(|name| is_same_name(&run.implementation, name))
    };
    let wanted = Vec::from_iter(results.runs.iter().filter(is_wanted));
    if let Some(name) = &args.implementation
        && wanted.is_empty()
    {
        let mut known = Vec::from_iter(results.runs.iter().map(|run| &*run.implementation));
        known.dedup();
        return Err(Error::usage(
            format!("no results of an implementation `{name}` are stored"),
            format!("choose one of: {}", known.join(", ")),
        ));
    }
    match &args.old {
        Some(old) => changes(args, old, &project, &results)?,
        None => {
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
    let is_own = |run: &&Run| is_same_name(&run.implementation, &name);
    let own = || results.runs.iter().filter(is_own);
    let find = |version: &str| {
        results.find(&name, version).ok_or_else(|| {
            let help = format!(
                "these are stored: {}; `cargo selftest compare --with {version}` runs another",
                own().map(|run| &run.version).join(", ")
            );
            Error::usage(format!("no results of {name} {version} are stored"), help)
        })
    };
    let older = find(old)?;
    let newer = match &args.new {
        Some(new) => find(new)?,
        None => own().next_back().unwrap_or(older),
    };
    let changes = newer.changes_since(older);
    let changed = changes.iter().flat_map(|change| &change.results);
    let distances = changed.filter_map(|result| result.distance);
    let largest = match distances.reduce(f64::max).map(short_number) {
        Some(distance) => format!("; the largest numeric difference is {distance}"),
        None => String::new(),
    };
    let summary = format!(
        "{} between {} and {} of {name}{largest}",
        plural(changes.len(), "change"),
        older.version,
        newer.version
    );
    reporter.count("changes", changes.len());
    for change in changes {
        reporter.emit(Event::Reviewed(Reviewed::Change(change)));
    }
    reporter.status("Finished", summary);
    Ok(())
}
