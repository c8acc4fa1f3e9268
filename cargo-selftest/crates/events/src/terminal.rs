//! Events as cargo would word and colour them.

use std::fmt::Display;

use clap_cargo::style::{ERROR, HEADER, NOTE, WARN};
use selftest::verdict::Verdict;
use selftest_base::text::plural;
use selftest_cases::case::Standing;
use selftest_models::learn::Violation;

use super::{Event, IoPlace, Output};

const NAMED_EDITS: usize = 5;

/// Texts of the crate may hold what a terminal would take for commands.
pub(crate) fn printable(text: &str) -> String {
    text.chars()
        .map(|c| {
            if c.is_control() {
                c.escape_default().to_string()
            } else {
                c.to_string()
            }
        })
        .collect()
}

/// A line that starts with a verb in the margin, as cargo's do.
pub(crate) fn headed(style: impl Display, verb: &str, text: impl Display) -> String {
    format!("{style}{verb:>12}{style:#} {text}")
}

/// Further lines, each aligned with the text of a [`headed`] one.
pub(crate) fn indented(lines: impl IntoIterator<Item = impl Display>) -> String {
    lines
        .into_iter()
        .map(|line| format!("\n{:13}{line}", ""))
        .collect()
}

pub fn render(event: &Event, output: &Output) -> Option<String> {
    match event {
        Event::Reviewed(event) => event.render(output.quiet),
        Event::Contracted(event) => event.render(output.quiet),
        _ if output.quiet => problem(event),
        _ => problem(event).or_else(|| remark(event)),
    }
}

/// Words an event that is shown even under `--quiet`.
fn problem(event: &Event) -> Option<String> {
    Some(match event {
        Event::Error { message, help } => {
            format!("{ERROR}error{ERROR:#}: {message}\n  {}", help_line(help))
        }
        Event::Changed {
            test,
            expression,
            expected,
            actual,
            standing,
            rejected,
            ..
        } => {
            let (verb, remark) = match rejected {
                Some(reason) if !reason.is_empty() => ("Rejected", format!(": {reason}")),
                Some(_) => ("Rejected", String::new()),
                None if *standing >= Standing::StrongAccept => {
                    ("Changed", format!(" ({standing})"))
                }
                None => ("Changed", String::new()),
            };
            let heading = headed(ERROR, verb, format!("{test}{remark}")) + &indented([expression]);
            format!("{heading}\n{}", crate::diff::render(expected, actual))
        }
        Event::Reference {
            test,
            is_new,
            can_be_accepted,
            message,
        } => {
            let label = match (is_new, can_be_accepted) {
                (true, _) => "New",
                (_, true) => "Changed",
                _ => "Failed",
            };
            headed(ERROR, label, test) + &indented(message.lines())
        }
        Event::Violation(violation) => broken(violation),
        Event::Finding {
            service,
            services,
            witness,
            message,
            calls,
            new,
            ..
        } => {
            let verb = if *new { "Finding" } else { "Known" };
            let values = witness
                .iter()
                .filter(|_| calls.is_empty())
                .map(|(name, value)| format!("{name} = {value}"));
            let callers =
                (services.len() > 1).then(|| format!("reached from {}", services.join(", ")));
            let lines = values.chain(calls.iter().cloned()).chain(callers);
            headed(WARN, verb, format!("{service}: {message}")) + &indented(lines)
        }
        Event::Stale { test, reason } => headed(ERROR, "Stale", format!("{test}: {reason}")),
        Event::Case(case) if case.verdict() >= Some(Verdict::Error) => {
            headed(ERROR, case.label(), case)
        }
        Event::Blame(blame) => headed(ERROR, "Blamed", blame),
        Event::Suspect(suspect) if suspect.is_notable() => headed(ERROR, "Suspect", suspect),
        _ => return None,
    })
}

/// Words an event that `--quiet` hides.
fn remark(event: &Event) -> Option<String> {
    Some(match event {
        Event::Case(case) => {
            let style = if case.verdict() == Some(Verdict::Pass) {
                HEADER
            } else {
                WARN
            };
            headed(style, case.label(), case)
        }
        Event::Status { verb, message } => headed(HEADER, verb, message),
        Event::Note { message } => format!("{NOTE}note{NOTE:#}: {message}"),
        Event::Warning { message, help } => {
            format!("{WARN}warning{WARN:#}: {message}\n  {}", help_line(help))
        }
        Event::Untested {
            service,
            reason,
            help,
            ..
        } => headed(WARN, "Untested", format!("{service}: {reason}")) + &help_below(help),
        Event::Io(IoPlace {
            file,
            line,
            function,
            kind,
            call,
            help,
            ..
        }) => {
            let place = format!("{file}:{line} `{function}` {} (`{call}`)", kind.doing());
            headed(WARN, "I/O", place) + &help_below(help)
        }
        Event::Scaffold {
            type_name,
            file,
            line,
            ready,
        } => {
            let state = if *ready {
                ""
            } else {
                ", commented out for you to fill in"
            };
            let text = format!("{file}:{line} a fixture for `{type_name}`{state}");
            headed(HEADER, "Scaffolded", text)
        }
        Event::Endpoint(endpoint) => {
            let list = |statuses: &[i32]| match statuses {
                [] => "none".to_owned(),
                _ => Vec::from_iter(statuses.iter().map(i32::to_string)).join(" "),
            };
            let (recorded, tested) = (&endpoint.statuses_recorded, &endpoint.statuses_tested);
            let style = if recorded.iter().all(|it| tested.contains(it)) {
                HEADER
            } else {
                WARN
            };
            let statuses = format!("recorded {}; tested {}", list(recorded), list(tested));
            match endpoint.method.as_ref().zip(endpoint.path.as_ref()) {
                Some((method, path)) => {
                    headed(style, "Endpoint", format!("{method} {path}: {statuses}"))
                }
                None => headed(
                    style,
                    "Command",
                    format!("{}: {statuses}", endpoint.program),
                ),
            }
        }
        Event::Masked { test, expression } => {
            let text = format!("{expression} in {test}: it varies from run to run");
            headed(WARN, "Masked", text)
        }
        Event::Capped {
            service,
            criterion,
            most,
        } => {
            let text = format!(
                "{service}: `{criterion}` has more than {most} goals, and is held to the simplest {most}"
            );
            headed(WARN, "Capped", text)
        }
        Event::Edited { since, services } => {
            let (named, others) = services.split_at(services.len().min(NAMED_EDITS));
            let more = (!others.is_empty()).then(|| format!(" and {} more", others.len()));
            let edited = named.join(", ") + &more.unwrap_or_default();
            headed(HEADER, "Edited", format!("since {since}: {edited}"))
        }
        // These are listed so that a new event cannot go unworded by mistake.
        Event::Error { .. }
        | Event::Changed { .. }
        | Event::Reference { .. }
        | Event::Violation(_)
        | Event::Finding { .. }
        | Event::Stale { .. }
        | Event::Blame(_)
        | Event::Reviewed(_)
        | Event::Contracted(_)
        | Event::Suspect(_)
        | Event::NotRun(_)
        | Event::Summary { .. }
        | Event::Survivor(_)
        | Event::Shown(_)
        | Event::Explored(_) => return None,
    })
}

fn broken(violation: &Violation) -> String {
    let Violation {
        service,
        caller,
        invariant,
        detail,
        call,
        calls,
    } = violation;
    let model = invariant
        .as_ref()
        .map_or("its order of calls".to_owned(), |text| format!("`{text}`"));
    let context = caller
        .as_ref()
        .map_or(String::new(), |caller| format!(" when called by {caller}"));
    let calls = plural(*calls, "call");
    let text = format!("{service}{context}: {model}, in {calls}");
    headed(WARN, "Broken", text) + &indented([detail, call])
}

fn help_line(help: &str) -> String {
    format!("{NOTE}help{NOTE:#}: {help}")
}

/// Empty if there is no help to give.
fn help_below(help: &str) -> String {
    indented((!help.is_empty()).then(|| help_line(help)))
}
