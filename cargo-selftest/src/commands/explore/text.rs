//! What `explore` prints on a terminal.

use std::collections::BTreeMap;

use clap_cargo::style::{ERROR, GOOD, LITERAL, WARN};
use itertools::Itertools;
use selftest_base::text::plural;
use selftest_events::explored::{Explored, PathOutcome, PathReport};
use selftest_source::index::Function;
use selftest_symbolic::Moment;

use super::Printer;

/// Longer values and decisions are cut short. The JSON has them whole.
const WIDEST: usize = 240;

fn short(text: &str) -> String {
    match text.char_indices().nth(WIDEST) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Breaks before each outermost `||`, around what is in parentheses, and where a line is full.
fn wrapped(condition: &str) -> String {
    const COLUMNS: usize = 86;
    if condition.len() <= COLUMNS {
        return condition.to_owned();
    }
    let operators = condition.match_indices(' ').map(|(at, _)| at);
    let operators = operators.filter(|&at| {
        [" && ", " || "]
            .iter()
            .any(|operator| condition[at..].starts_with(operator))
    });
    let (mut lines, mut start, mut depth, mut was_nested) =
        (vec![String::new()], 0, 0_usize, false);
    for end in operators.chain([condition.len()]) {
        let part = &condition[start..end];
        let after = (depth + part.matches('(').count()).saturating_sub(part.matches(')').count());
        let is_apart = depth == 0 && (part.starts_with(" ||") || was_nested || after > 0);
        match lines
            .last_mut()
            .filter(|line| start == 0 || (!is_apart && line.len() + part.len() <= COLUMNS))
        {
            Some(line) => *line += part,
            None if depth == 0 => lines.push(part.trim_start().to_owned()),
            None => lines.push(" ".repeat(4 * depth - 1) + part),
        }
        (start, was_nested, depth) = (end, depth > 0, after);
    }
    lines.join(&format!("\n{:13}", ""))
}

fn heading(decisions: &str) -> String {
    let shown = if decisions.is_empty() { "-" } else { decisions };
    format!("{LITERAL}path {}{LITERAL:#}", short(shown))
}

pub fn paths(reports: &[PathReport], omitted: usize) -> String {
    let is_alike = |one: &PathReport, other: &PathReport| {
        (&one.decisions, &one.condition, one.outcome)
            == (&other.decisions, &other.condition, other.outcome)
    };
    let (mut text, mut grouped) = (String::new(), Vec::from_iter(reports));
    grouped.sort_by_key(|report| reports.iter().position(|other| is_alike(report, other)));
    for (at, report) in grouped.iter().enumerate() {
        if report.condition.is_empty() && report.confirmed {
            text += &format!("\n{LITERAL}found by search{LITERAL:#}\n");
        } else if report.condition.is_empty() || at == 0 || !is_alike(report, grouped[at - 1]) {
            let is_open = report.condition.is_empty() && report.outcome == PathOutcome::Undecided;
            let decisions = report.decisions.clone() + if is_open { "…" } else { "" };
            text += &format!("\n{}\n", heading(&decisions));
            if !report.condition.is_empty() {
                text += &format!("{:>12} {}\n", "when", wrapped(&report.condition));
            }
        }
        text += &example(report);
    }
    if omitted > 0 {
        text += &format!("\n{} covered nothing new\n", plural(omitted, "more path"));
    }
    text + "\n"
}

/// ` at FILE:LINE`, or nothing if the report has no place.
pub fn at_place(report: &PathReport) -> String {
    let place = report.place.as_ref();
    place.map_or(String::new(), |place| format!(" at {place}"))
}

fn example(report: &PathReport) -> String {
    let mut text = String::new();
    if !report.inputs.is_empty() {
        let input = |(name, value): &(String, String)| format!("{name} = {}", short(value));
        let inputs = report.inputs.iter().map(input).join(", ");
        text += &format!("{:>12} {inputs}\n", "input");
    }
    if !report.calls.is_empty() {
        text += &format!("{:>12} {}\n", "calls", short(&report.calls.join("; ")));
    }
    let result = short(report.result.as_deref().unwrap_or_default());
    let reason = report.reason.as_deref().unwrap_or_default();
    let place = at_place(report);
    let (style, word, detail) = match report.outcome {
        PathOutcome::Returns => (GOOD, "returns", result),
        PathOutcome::Panics => (ERROR, "panics", format!("{result:?}{place}")),
        PathOutcome::Infeasible => (GOOD, "infeasible", format!("no input goes this way{place}")),
        PathOutcome::Undecided if result.is_empty() => {
            (WARN, "undecided", format!("{reason}{place}"))
        }
        PathOutcome::Undecided => (
            WARN,
            "undecided",
            format!("{reason}{place}; this input returns {result}"),
        ),
    };
    text += &format!("{style}{word:>12}{style:#} {detail}\n");
    if !report.confirmed && matches!(report.outcome, PathOutcome::Returns | PathOutcome::Panics) {
        text += &format!("{WARN}{:>12}{WARN:#} {reason}\n", "unconfirmed");
    }
    text
}

pub fn steps(printer: &Printer, decisions: &str, moments: &[Moment]) -> String {
    let step = |moment: &Moment| {
        let what = if moment.name.is_empty() {
            format!("-> {}", moment.value)
        } else {
            format!("{} = {}", moment.name, short(&moment.value.to_string()))
        };
        format!("  {:<20} {what}\n", printer.at(moment.place))
    };
    format!(
        "trace of {}\n{}",
        heading(decisions),
        moments.iter().map(step).join("")
    )
}

/// The function's source, each line after the number of times that it ran.
pub fn listing(function: &Function, source: &str, counts: &BTreeMap<u32, usize>) -> String {
    let lines = source
        .lines()
        .zip(1u32..)
        .take(function.last_line)
        .skip(function.line - 1);
    let line = |(text, number): (&str, u32)| {
        let count = counts.get(&number).map(|count| format!("{count}x"));
        format!("{:>7} {number:>4} | {text}\n", count.unwrap_or_default())
    };
    format!("\n{}", lines.map(line).join(""))
}

pub fn remarks(remarks: &[Explored]) -> String {
    let remark = |remark: &Explored| match remark {
        Explored::Gap {
            function,
            place,
            reason,
            in_callee,
        } => {
            let callee = if *in_callee {
                " in a function that it calls"
            } else {
                ""
            };
            format!("{WARN}{function}{WARN:#}: {reason}, at {place}{callee}\n")
        }
        Explored::Disagreement {
            function,
            inputs,
            interpreted,
            recorded,
        } => {
            format!(
                "{ERROR}{function}{ERROR:#}({})\n  interpreted: {}\n     recorded: {}\n",
                short(inputs),
                short(interpreted),
                short(recorded)
            )
        }
        _ => String::new(),
    };
    remarks.iter().map(remark).join("")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_condition_is_broken_by_its_structure() {
        let long = "x".repeat(40);
        let text = super::wrapped(&format!("a && ({long} || b || {long}) && c && d || e"));
        let lines = [
            "a",
            &format!("&& ({long} || b"),
            &format!("    || {long})"),
            "&& c && d",
            "|| e",
        ];
        assert_eq!(text, lines.join(&format!("\n{:13}", "")));
    }
}
