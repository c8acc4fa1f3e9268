//! What `review`, `compare` and `history` say. The JSON form of these is a public interface.

use clap_cargo::style::{ERROR, GOOD, HEADER, WARN};
use selftest_base::text::plural;
use selftest_cases::case::Standing;
use selftest_cases::history::results::{Change, Totals};
use selftest_cases::implementations::Difference;
use serde::Serialize;

use crate::compared::{self, ApiChange, Between, Cause, Unreached};
use crate::terminal::{headed, indented};

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Reviewed {
    /// A test whose results nobody has confirmed as far as is asked.
    Unconfirmed {
        test: String,
        standing: Standing,
    },
    /// What has changed the tests that follow it.
    Cause(Heading),
    Difference(Difference),
    /// The cause of the differences between two versions that follow it.
    Group {
        group: usize,
        causes: Vec<Cause>,
        differences: usize,
    },
    #[serde(rename = "difference")]
    Between {
        group: usize,
        #[serde(flatten)]
        difference: Between,
        #[serde(skip)]
        is_shown: bool,
    },
    ApiChange(ApiChange),
    Unreached(Unreached),
    /// A test that an implementation could not be given.
    Skipped {
        implementation: String,
        test: String,
        reason: String,
    },
    Implementation {
        implementation: String,
        passed: usize,
        failed: usize,
        skipped: usize,
        at_fault: usize,
    },
    #[serde(rename = "run")]
    Version(Totals),
    Change(Change),
    /// Where the workbench is, with its token.
    Serving {
        url: String,
    },
}

/// What the tests of one group have in common.
#[derive(Clone, Debug, Serialize)]
pub struct Heading {
    /// By this name `review` accepts the group.
    pub name: String,
    /// The edits that were seen to change its results, less those of the groups in `with`.
    pub causes: Vec<Cause>,
    /// The edits that may have a part too, and that could not be tried alone.
    pub suspects: Vec<Cause>,
    /// Something that is no edit of the source has a part.
    #[serde(rename = "unexplained")]
    pub is_unexplained: bool,
    /// The groups whose changes its results show as well.
    pub with: Vec<String>,
    pub tests: usize,
}

impl Heading {
    pub fn edits(&self) -> Vec<Cause> {
        [&self.causes[..], &self.suspects].concat()
    }

    pub fn title(&self) -> String {
        let suspects = match self.suspects.len() {
            0 => None,
            1 => Some(format!("probably {}", self.suspects[0])),
            _ => Some(format!("one of {}", compared::title(&self.suspects))),
        };
        let own = itertools::chain!(
            (!self.causes.is_empty()).then(|| compared::title(&self.causes)),
            suspects,
            self.is_unexplained
                .then(|| "something that is no known edit".to_owned())
        );
        let (own, tests) = (itertools::join(own, " and "), plural(self.tests, "test"));
        match (&*own, self.with.join(" and ")) {
            (_, others) if others.is_empty() => format!("{own} changed {tests}"),
            ("", others) => format!("{others} together changed {tests}"),
            (_, others) => format!("{own} changed {tests}, along with {others}"),
        }
    }
}

/// Rounds to three significant digits, and says so if that changes it.
pub fn short_number(number: f64) -> String {
    let rounded: f64 = format!("{number:.2e}").parse().unwrap_or(number);
    let about = if rounded == number { "" } else { "about " };
    if (1e-4..1e9).contains(&rounded) || rounded == 0.0 {
        format!("{about}{rounded}")
    } else {
        format!("{about}{rounded:e}")
    }
}

fn render_difference(difference: &Difference) -> String {
    let Difference {
        test,
        result,
        standing,
        expected,
        actual,
        at_fault,
        ..
    } = difference;
    let width = actual
        .iter()
        .map(|actual| actual.implementation.chars().count())
        .fold("expected".len(), usize::max);
    let mut lines = vec![
        result.clone(),
        format!("{:>width$}: {expected} ({standing})", "expected"),
    ];
    for actual in actual {
        let style = if actual.differs { ERROR } else { GOOD };
        let mark = if at_fault.contains(&actual.implementation) {
            "  <- at fault"
        } else {
            ""
        };
        lines.push(format!(
            "{style}{:>width$}: {}{mark}{style:#}",
            actual.implementation, actual.value
        ));
    }
    if at_fault.is_empty() {
        lines.push("nobody has confirmed this result, so either may be right".to_owned());
    }
    headed(ERROR, "Differs", test) + &indented(lines)
}

fn render_change(change: &Change) -> String {
    let Change {
        test,
        before,
        after,
        results,
        output,
    } = change;
    let (style, verb) = match (before.as_deref(), after.as_deref()) {
        (None, _) => (HEADER, "Added"),
        (_, None) => (WARN, "Not run"),
        (before, after) if before == after => (WARN, "Changed"),
        (_, Some("pass")) => (HEADER, "Fixed"),
        _ => (ERROR, "Broken"),
    };
    let values = results.iter().map(|result| {
        let distance = result.distance.map_or(String::new(), |distance| {
            format!(" (by {})", short_number(distance))
        });
        format!(
            "{}: {} -> {}{distance}",
            result.result, result.before, result.after
        )
    });
    let printed = output.iter().flat_map(|output| output.lines());
    let lines = values.chain(printed.map(str::to_owned));
    let verdict = after
        .as_ref()
        .filter(|verdict| before.is_none() && *verdict != "pass");
    let verdict = verdict.map_or(String::new(), |verdict| format!(" ({verdict})"));
    headed(style, verb, format!("{test}{verdict}")) + &indented(lines)
}

impl Reviewed {
    pub fn render(&self, is_quiet: bool) -> Option<String> {
        Some(match self {
            Reviewed::Difference(difference) => render_difference(difference),
            Reviewed::Group {
                causes,
                differences,
                ..
            } => {
                let (title, count) = (compared::title(causes), plural(*differences, "difference"));
                compared::render_causes("Changed", &format!("{title}, with {count}"), causes)
            }
            Reviewed::Cause(heading) => {
                compared::render_causes("Cause", &heading.title(), &heading.edits())
            }
            Reviewed::Between {
                difference,
                is_shown,
                ..
            } => is_shown.then(|| difference.render())?,
            Reviewed::ApiChange(change) => (!is_quiet).then(|| change.render())?,
            Reviewed::Unreached(unreached) => headed(WARN, "Unreached", unreached),
            Reviewed::Implementation {
                implementation,
                passed,
                failed,
                skipped,
                at_fault,
            } if *failed > 0 || !is_quiet => {
                let (style, verb) = match (at_fault, failed, passed) {
                    (0, 0, 0) => (WARN, "Not run"),
                    (0, 0, _) => (HEADER, "Agrees"),
                    (0, ..) => (WARN, "Departs"),
                    _ => (ERROR, "At fault"),
                };
                let skipped = if *skipped > 0 {
                    format!(", {skipped} skipped")
                } else {
                    String::new()
                };
                let text = format!("{implementation}: {passed} passed, {failed} failed{skipped}");
                headed(style, verb, text)
            }
            Reviewed::Serving { url } => format!(
                "{HEADER}{:>12}{HEADER:#} {url}\n{:13}Whoever has this address can run code as you. Ctrl-C stops it.",
                "Serving", ""
            ),
            Reviewed::Unconfirmed { test, standing } => {
                headed(WARN, "Unconfirmed", format!("{test}: {standing}"))
            }
            Reviewed::Version(Totals {
                implementation,
                version,
                date,
                passed,
                failed,
                largest_error,
            }) => {
                let error = largest_error.map_or(String::new(), |error| {
                    format!(", largest error {}", short_number(error))
                });
                let text =
                    format!("{implementation}, {date}: {passed} passed, {failed} failed{error}");
                headed(HEADER, version, text)
            }
            Reviewed::Change(change) => render_change(change),
            Reviewed::Implementation { .. } | Reviewed::Skipped { .. } => return None,
        })
    }
}

/// One line for the tests that were skipped for one reason.
pub fn skipped(implementation: &str, tests: &[String], reason: &str) -> String {
    match tests {
        [only] => format!("`{only}` on {implementation}: {reason}"),
        all => format!(
            "{} on {implementation}, such as `{}`: {reason}",
            plural(all.len(), "test"),
            all[0]
        ),
    }
}
