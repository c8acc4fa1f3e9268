//! Events as cargo would word and colour them.

use clap_cargo::style::{ERROR, GOOD, HEADER, NOTE, WARN};
use selftest::verdict::Verdict;
use selftest_base::text::plural;
use selftest_cases::case::Standing;
use selftest_models::learn::Violation;

use super::{Event, IoPlace, Output};

const NAMED_EDITS: usize = 5;
/// In characters.
const PLAIN_TO_SEE: usize = 40;

/// In a long value, a third line shows where the two first differ.
pub fn difference(expected: &str, actual: &str) -> String {
    let shared = expected
        .chars()
        .zip(actual.chars())
        .take_while(|(one, other)| one == other)
        .count();
    let hint = match shared {
        ..PLAIN_TO_SEE => String::new(),
        _ => {
            let near = |text: &str| {
                String::from_iter(
                    text.chars()
                        .skip(shared - PLAIN_TO_SEE / 2)
                        .take(PLAIN_TO_SEE),
                )
            };
            format!(
                "\n{:13}they part at …{}… and …{}…",
                "",
                near(expected),
                near(actual)
            )
        }
    };
    format!(
        "{:11}{ERROR}- expected: {expected}{ERROR:#}\n{:11}{GOOD}+   actual: {actual}{GOOD:#}{hint}",
        "", ""
    )
}

pub fn render(event: &Event, output: &Output) -> Option<String> {
    let with_help = |help: &str| format!("\n  {NOTE}help{NOTE:#}: {help}");
    Some(match event {
        Event::Error { message, help } => {
            format!("{ERROR}error{ERROR:#}: {message}{}", with_help(help))
        }
        Event::Changed {
            test,
            expression,
            expected,
            actual,
            standing,
            rejected,
        } => {
            let (verb, remark) = match rejected {
                Some(reason) if !reason.is_empty() => ("Rejected", format!(": {reason}")),
                Some(_) => ("Rejected", String::new()),
                None if *standing >= Standing::StrongAccept => {
                    ("Changed", format!(" ({standing})"))
                }
                None => ("Changed", String::new()),
            };
            format!(
                "{ERROR}{verb:>12}{ERROR:#} {test}{remark}\n{:13}{expression}\n{}",
                "",
                difference(expected, actual)
            )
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
            let lines: String = message
                .lines()
                .map(|line| format!("\n{:13}{line}", ""))
                .collect();
            format!("{ERROR}{label:>12}{ERROR:#} {test}{lines}")
        }
        Event::Violation(Violation {
            service,
            caller,
            invariant,
            detail,
            call,
            calls,
        }) => {
            let model = invariant
                .as_ref()
                .map_or("its order of calls".to_owned(), |text| format!("`{text}`"));
            let context = caller
                .as_ref()
                .map_or(String::new(), |caller| format!(" when called by {caller}"));
            let calls = plural(*calls, "call");
            format!(
                "{WARN}{:>12}{WARN:#} {service}{context}: {model}, in {calls}\n{:13}{detail}\n{:13}{call}",
                "Broken", "", ""
            )
        }
        Event::Finding {
            service,
            services,
            witness,
            message,
            calls,
            new,
            ..
        } => {
            let (style, verb) = if *new {
                (WARN, "Finding")
            } else {
                (WARN, "Known")
            };
            let values = witness
                .iter()
                .filter(|_| calls.is_empty())
                .map(|(name, value)| format!("{name} = {value}"));
            let lines: String = values
                .chain(calls.iter().cloned())
                .chain(
                    (services.len() > 1).then(|| format!("reached from {}", services.join(", "))),
                )
                .map(|line| format!("\n{:13}{line}", ""))
                .collect();
            format!("{style}{verb:>12}{style:#} {service}: {message}{lines}")
        }
        Event::Stale { test, reason } => {
            format!("{ERROR}{:>12}{ERROR:#} {test}: {reason}", "Stale")
        }
        Event::Case(case) if case.verdict() >= Some(Verdict::Error) => {
            format!("{ERROR}{:>12}{ERROR:#} {case}", case.label())
        }
        Event::Blame(blame) => format!("{ERROR}{:>12}{ERROR:#} {blame}", "Blamed"),
        Event::Suspect(suspect) if suspect.is_notable() => {
            format!("{ERROR}{:>12}{ERROR:#} {suspect}", "Suspect")
        }
        Event::Reviewed(event) => return event.render(output.quiet),
        Event::Contracted(event) => return event.render(output.quiet),
        _ if output.quiet => return None,
        Event::Case(case) => {
            let style = if case.verdict() == Some(Verdict::Pass) {
                HEADER
            } else {
                WARN
            };
            format!("{style}{:>12}{style:#} {case}", case.label())
        }
        Event::Status { verb, message } => format!("{HEADER}{verb:>12}{HEADER:#} {message}"),
        Event::Note { message } => format!("{NOTE}note{NOTE:#}: {message}"),
        Event::Warning { message, help } => {
            format!("{WARN}warning{WARN:#}: {message}{}", with_help(help))
        }
        Event::Untested {
            service,
            reason,
            help,
            ..
        } if help.is_empty() => {
            format!("{WARN}{:>12}{WARN:#} {service}: {reason}", "Untested")
        }
        Event::Untested {
            service,
            reason,
            help,
            ..
        } => {
            format!(
                "{WARN}{:>12}{WARN:#} {service}: {reason}\n{:13}{NOTE}help{NOTE:#}: {help}",
                "Untested", ""
            )
        }
        Event::Io(IoPlace {
            file,
            line,
            function,
            kind,
            call,
            help,
            ..
        }) => {
            let place = format!(
                "{WARN}{:>12}{WARN:#} {file}:{line} `{function}` {} (`{call}`)",
                "I/O",
                kind.doing()
            );
            match help.is_empty() {
                true => place,
                false => format!("{place}\n{:13}{NOTE}help{NOTE:#}: {help}", ""),
            }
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
            format!(
                "{HEADER}{:>12}{HEADER:#} {file}:{line} a fixture for `{type_name}`{state}",
                "Scaffolded"
            )
        }
        Event::Masked { test, expression } => {
            format!(
                "{WARN}{:>12}{WARN:#} {expression} in {test}: it varies from run to run",
                "Masked"
            )
        }
        Event::Capped {
            service,
            criterion,
            most,
        } => format!(
            "{WARN}{:>12}{WARN:#} {service}: `{criterion}` has more than {most} goals, and is held to the simplest {most}",
            "Capped"
        ),
        Event::Edited { since, services } => {
            let (named, others) = services.split_at(services.len().min(NAMED_EDITS));
            let more = (!others.is_empty()).then(|| format!(" and {} more", others.len()));
            format!(
                "{HEADER}{:>12}{HEADER:#} since {since}: {}{}",
                "Edited",
                named.join(", "),
                more.unwrap_or_default()
            )
        }
        Event::Suspect(_)
        | Event::NotRun(_)
        | Event::Summary { .. }
        | Event::Shown(_)
        | Event::Explored(_) => return None,
    })
}
