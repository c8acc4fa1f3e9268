//! `explore` without a service: how much of each crate the interpreter understands, and whether it
//! agrees with the recorded calls.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use selftest::recording::Call;
use selftest_base::exit::{Result, Status};
use selftest_base::text::plural;
use selftest_events::explored::Explored;
use selftest_events::{Event, Reporter};
use selftest_host::workspace::Workspace;
use selftest_source::index::{Role, Survey};
use selftest_symbolic::{Comparison, Replayer, World};
use selftest_workflow::archive::Recording;
use selftest_workflow::project::Project;
use selftest_workflow::recorder::Recorder;

use super::{Printer, text};

/// Of each function, this many different calls are replayed.
const MOST_CALLS: usize = 200;

pub fn run(
    workspace: &Workspace,
    reporter: &Reporter,
    survey: &Survey,
    projects: &[Project],
) -> Result<Status> {
    let recordings = Recorder::new(workspace, survey, String::new())?.available(projects);
    let mut disagreements = 0;
    for subject in projects.iter().flat_map(Project::subjects) {
        let printer = Printer {
            workspace,
            reporter,
            subject,
        };
        let world = World::new(subject);
        understanding(&printer, &world);
        match &recordings {
            Ok(recordings) => disagreements += replay(&printer, &world, recordings)?,
            Err(error) => reporter.note(format!("no calls were compared: {}", error.cause)),
        }
    }
    Ok(if disagreements == 0 {
        Status::Success
    } else {
        Status::Failed
    })
}

fn report(remarks: Vec<Explored>, reporter: &Reporter) {
    reporter.print(&text::remarks(&remarks));
    reporter.emit_all(remarks.into_iter().map(Event::Explored));
}

fn understanding(printer: &Printer, world: &World) {
    let (index, reporter) = (&printer.subject.index, printer.reporter);
    let own = index.functions.iter().enumerate().filter(|(_, function)| {
        function.foreign_crate.is_none() && !matches!(function.role, Role::External | Role::Fixture)
    });
    let own: Vec<_> = own.collect();
    let (mut gaps, mut in_body) = (Vec::new(), 0);
    reporter.progress("Reading", Some(own.len()), |bar| {
        for (position, function) in bar.wrap_iter(own.iter()) {
            if let Some(doubt) = selftest_symbolic::gap(world, *position) {
                let in_callee = doubt.place.function != *position;
                in_body += usize::from(!in_callee);
                gaps.push(Explored::Gap {
                    function: function.id.clone(),
                    place: printer.at(doubt.place),
                    reason: doubt.reason,
                    in_callee,
                });
            }
        }
    });
    let (total, whole, with_callees) = (own.len(), own.len() - in_body, own.len() - gaps.len());
    report(gaps, reporter);
    reporter.count("functions", total);
    reporter.count("understood", whole);
    reporter.count("understood_with_callees", with_callees);
    let share = 100 * whole / total.max(1);
    reporter.status(
        "Understood",
        format!(
            "{whole} of {} in `{}` whole ({share}%), {with_callees} with all that they call",
            plural(total, "function"),
            index.crate_name
        ),
    );
}

/// Runs the recorded calls in the interpreter, and returns how many of them it gives another result.
fn replay(printer: &Printer, world: &World, recordings: &[Recording]) -> Result<usize> {
    let (subject, reporter) = (printer.subject, printer.reporter);
    let mut replayer = Replayer::new(world);
    let mut seen = BTreeMap::<usize, BTreeSet<String>>::new();
    let (mut agreed, mut skipped, mut differing, mut first) = (0, 0, 0, BTreeMap::new());
    let mut take = |call: Call| {
        let Some(function) = subject
            .locate(&call.signature)
            .filter(|&function| world.function(function).role == Role::Service)
        else {
            return Ok(());
        };
        let known = seen.entry(function).or_default();
        if known.len() >= MOST_CALLS {
            return Ok(());
        }
        let inputs = call.args.iter().join(", ");
        if known.insert(inputs.clone()) {
            match replayer.compare(function, &call) {
                Comparison::Agrees => agreed += 1,
                Comparison::Skipped => skipped += 1,
                Comparison::Differs(interpreted, recorded) => {
                    differing += 1;
                    first.entry(function).or_insert(Explored::Disagreement {
                        function: world.function(function).id.clone(),
                        inputs,
                        interpreted,
                        recorded,
                    });
                }
            }
        }
        Ok(())
    };
    reporter.progress("Comparing", None, |_| {
        recordings
            .iter()
            .try_for_each(|recording| recording.read(printer.workspace, reporter, &mut take))
    })?;
    report(first.into_values().collect(), reporter);
    reporter.count("calls_compared", agreed + differing);
    reporter.count("calls_skipped", skipped);
    reporter.count("disagreements", differing);
    reporter.status(
        "Compared",
        format!(
            "{} with the interpreter: {differing} differ; {skipped} more could not be compared",
            plural(agreed + differing, "recorded call")
        ),
    );
    Ok(differing)
}
