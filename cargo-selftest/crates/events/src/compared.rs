//! What `compare --with` has found, for the terminal, as events, and as Markdown.

use std::fmt::{self, Write};

use clap_cargo::style::{ERROR, GOOD, HEADER, WARN};
use itertools::Itertools;
use selftest_base::exit::Status;
use selftest_base::text::plural;
use selftest_cases::implementations::Difference;
use serde::Serialize;

use crate::reviewed::Reviewed;
use crate::terminal::{headed, indented, printable};
use crate::{Event, Reporter};

/// So many differences of a group are shown, unless the output is verbose, and so many of its causes and of their lines.
pub const MOST_SHOWN: usize = 3;
const MOST_LINES: usize = 4;
/// Of a longer result, only this much around the first difference is shown.
const LONGEST_RESULT: usize = 160;
/// A comment on a pull request may have 65,536 characters.
const LONGEST_MARKDOWN: usize = 60_000;

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Cause {
    Lines {
        file: String,
        line: usize,
        before: Vec<String>,
        after: Vec<String>,
    },
    Upgrade {
        package: String,
        before: String,
        after: String,
    },
}

/// Calls whose last result differs between the versions.
#[derive(Clone, Debug, Serialize)]
pub struct Between {
    pub service: String,
    pub calls: Vec<String>,
    pub before: String,
    pub after: String,
    pub kind: &'static str,
    #[serde(flatten)]
    pub tested: Option<Difference>,
}

pub struct Group {
    pub causes: Vec<Cause>,
    pub differences: Vec<Between>,
}

/// The signatures of a service. It has none in a version that lacks it.
#[derive(Clone, Debug, Serialize)]
pub struct ApiChange {
    pub service: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Unreached {
    pub file: String,
    pub line: usize,
    /// `None` if this build leaves the code out.
    pub function: Option<String>,
}

#[derive(Default)]
pub struct Comparison {
    pub package: String,
    pub with: String,
    /// Neither the code nor a dependency differs.
    pub is_unchanged: bool,
    pub groups: Vec<Group>,
    pub api_changes: Vec<ApiChange>,
    pub unreached: Vec<Unreached>,
    /// How many inputs ran on both versions.
    pub compared: usize,
    /// Something has changed that no line of the crate stands for, such as a dependency.
    pub needs_inputs: bool,
    /// A version could not be given the committed tests.
    pub lacks_tests: bool,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Cause::Lines { file, line, .. } => write!(f, "{file}:{line}"),
            Cause::Upgrade {
                package,
                before,
                after,
            } => write!(f, "{package} {before} -> {after}"),
        }
    }
}

impl fmt::Display for Unreached {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.function {
            Some(function) => write!(f, "{}:{} in {function}", self.file, self.line),
            None => write!(
                f,
                "{}:{}, which this build leaves out",
                self.file, self.line
            ),
        }
    }
}

pub(crate) fn title(causes: &[Cause]) -> String {
    match causes.len().saturating_sub(MOST_SHOWN) {
        _ if causes.is_empty() => "a change that could not be placed".to_owned(),
        0 => causes.iter().join(", "),
        more => format!("{} and {more} more", causes[..MOST_SHOWN].iter().join(", ")),
    }
}

/// The changed lines, each with its sign.
pub fn changed_lines(causes: &[Cause]) -> Vec<(char, String)> {
    let mut lines = Vec::new();
    for cause in causes.iter().take(MOST_SHOWN) {
        if let Cause::Lines { before, after, .. } = cause {
            for (sign, all) in [('-', before), ('+', after)] {
                let more = (all.len() > MOST_LINES).then(|| "…".to_owned());
                lines.extend(
                    all.iter()
                        .take(MOST_LINES)
                        .map(|line| printable(line))
                        .chain(more)
                        .map(|line| (sign, line)),
                );
            }
        }
    }
    lines
}

/// A heading, with the changed lines below it.
pub(crate) fn render_causes(verb: &str, text: &str, causes: &[Cause]) -> String {
    let lines = changed_lines(causes).into_iter().map(|(sign, line)| {
        let style = if sign == '-' { ERROR } else { GOOD };
        format!("{style}{sign}{style:#} {line}")
    });
    format!(
        "\n{}{}",
        headed(HEADER, verb, printable(text)),
        indented(lines)
    )
}

impl Between {
    /// Both results, cut to where they first differ.
    fn results(&self) -> [String; 2] {
        let same = self
            .before
            .chars()
            .zip(self.after.chars())
            .take_while(|(one, other)| one == other)
            .count();
        let is_long = [&self.before, &self.after]
            .iter()
            .any(|text| text.chars().count() > LONGEST_RESULT);
        let start = if is_long {
            same.saturating_sub(LONGEST_RESULT / 3)
        } else {
            0
        };
        [&self.before, &self.after].map(|text| {
            let part = String::from_iter(text.chars().skip(start).take(LONGEST_RESULT));
            let dots = |is_cut| if is_cut { "…" } else { "" };
            printable(&format!(
                "{}{part}{}",
                dots(start > 0),
                dots(text.chars().count() > start + LONGEST_RESULT)
            ))
        })
    }

    fn lines(&self) -> Vec<String> {
        let [before, after] = self.results();
        let calls = self.calls.iter().map(|call| printable(call));
        calls
            .chain([
                format!("// before: {before}"),
                format!("//  after: {after}"),
            ])
            .collect()
    }

    fn verb(&self) -> &'static str {
        match self.kind {
            "new_panic" => "Now panics",
            "new_failure" => "Now fails",
            "no_longer_fails" => "Now succeeds",
            "rounding" => "Rounds",
            _ => "Differs",
        }
    }

    pub(crate) fn render(&self) -> String {
        let style = if self.kind.starts_with("new_") {
            ERROR
        } else {
            WARN
        };
        let test = self.tested.as_ref().map_or(String::new(), |it| {
            format!(", in the test `{}` ({})", it.test, it.standing)
        });
        headed(
            style,
            self.verb(),
            printable(&format!("{}{test}", self.service)),
        ) + &indented(self.lines())
    }
}

impl ApiChange {
    fn parts(&self) -> (&'static str, String) {
        match (&self.before, &self.after) {
            (Some(before), Some(after)) => (
                "Retyped",
                format!("{}: from {before} to {after}", self.service),
            ),
            (None, _) => ("Added", self.service.clone()),
            (_, None) => ("Removed", self.service.clone()),
        }
    }

    pub(crate) fn render(&self) -> String {
        let (verb, text) = self.parts();
        headed(
            if self.before.is_some() { WARN } else { HEADER },
            verb,
            text,
        )
    }
}

impl Comparison {
    pub fn status(&self) -> Status {
        let is_blind = self.needs_inputs && self.compared == 0;
        match () {
            () if !self.groups.is_empty() => Status::Failed,
            () if !self.unreached.is_empty() || self.lacks_tests || is_blind => Status::Undecided,
            () => Status::Success,
        }
    }

    fn summary(&self) -> String {
        let differences = self
            .groups
            .iter()
            .map(|group| group.differences.len())
            .sum();
        let unreached = match self.unreached.len() {
            0 => String::new(),
            count => format!("; no input reached {}", plural(count, "change")),
        };
        match self.groups.len() {
            0 if self.is_unchanged => "neither the code nor a dependency has changed".to_owned(),
            0 if self.compared == 0 && self.status() != Status::Success => {
                format!("nothing that has changed could be run on both versions{unreached}")
            }
            0 => format!(
                "no difference on {}{unreached}",
                plural(self.compared, "input")
            ),
            count => format!(
                "{} with {}{unreached}",
                plural(differences, "difference"),
                plural(count, "cause")
            ),
        }
    }

    pub fn report(&self, reporter: &Reporter) {
        let say = |event| reporter.emit(Event::Reviewed(event));
        self.api_changes
            .iter()
            .cloned()
            .map(Reviewed::ApiChange)
            .for_each(say);
        for (
            number,
            Group {
                causes,
                differences,
            },
        ) in (1..).zip(&self.groups)
        {
            say(Reviewed::Group {
                group: number,
                causes: causes.clone(),
                differences: differences.len(),
            });
            for (at, difference) in differences.iter().cloned().enumerate() {
                say(Reviewed::Between {
                    group: number,
                    difference,
                    is_shown: at < MOST_SHOWN || reporter.output().verbose,
                });
            }
        }
        self.unreached
            .iter()
            .cloned()
            .map(Reviewed::Unreached)
            .for_each(say);
        if self.status() == Status::Undecided && (self.compared == 0 || !self.unreached.is_empty())
        {
            reporter.note("to get further, add a test that runs that code, pass `--features` or `--budget`, or record a binary with `cargo selftest record`");
        }
        reporter.count(
            "differences",
            self.groups
                .iter()
                .map(|group| group.differences.len())
                .sum(),
        );
        reporter.count("groups", self.groups.len());
        reporter.count("unreached", self.unreached.len());
        reporter.count("compared", self.compared);
        reporter.status("Finished", format!("{}: {}", self.package, self.summary()));
    }

    /// Each is whole Markdown, so that a long report can end after any.
    fn paragraphs(&self) -> Vec<String> {
        let mut all = vec![format!(
            "### {} against {}: {}",
            code(&self.package),
            code(&self.with),
            self.summary()
        )];
        for Group {
            causes,
            differences,
        } in &self.groups
        {
            all.push(format!(
                "#### {}: {}",
                code(&title(causes)),
                plural(differences.len(), "difference")
            ));
            let lines = Vec::from_iter(
                changed_lines(causes)
                    .into_iter()
                    .map(|(sign, line)| format!("{sign} {line}")),
            );
            all.extend((!lines.is_empty()).then(|| block("diff", &lines)));
            let shown = differences.iter().take(MOST_SHOWN);
            all.extend(shown.map(|it| {
                format!(
                    "**{}:** {}\n\n{}",
                    it.verb(),
                    code(&it.service),
                    block("rust", &it.lines())
                )
            }));
        }
        let changes = self
            .api_changes
            .iter()
            .map(ApiChange::parts)
            .map(|(verb, text)| format!("- {verb}: {}", code(&text)));
        let unreached = self
            .unreached
            .iter()
            .map(|it| format!("- No input reached {}", code(&it.to_string())));
        all.extend(Some(changes.chain(unreached).join("\n")).filter(|list| !list.is_empty()));
        all
    }
}

/// More backticks than the text has in a row, and at least `least`.
fn fence(text: &str, least: usize) -> String {
    "`".repeat(
        text.split(|c| c != '`')
            .map(str::len)
            .max()
            .unwrap_or(0)
            .max(least - 1)
            + 1,
    )
}

fn code(text: &str) -> String {
    let (fence, space) = (fence(text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{space}{}{space}{fence}", printable(text))
}

fn block(language: &str, lines: &[String]) -> String {
    let text = lines.join("\n");
    let fence = fence(&text, 3);
    format!("{fence}{language}\n{text}\n{fence}")
}

pub fn markdown(all: &[Comparison]) -> String {
    let mut text = String::new();
    for paragraph in all.iter().flat_map(Comparison::paragraphs) {
        if text.len() + paragraph.len() > LONGEST_MARKDOWN {
            return text + "The rest is in the log of the run.\n";
        }
        _ = writeln!(text, "{paragraph}\n");
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_of_the_crate_cannot_leave_its_code_block() {
        let difference = Between {
            service: "<T as `A`>::f".to_owned(),
            calls: vec!["f(\"```\n# <b>\");".to_owned()],
            before: "\u{1b}[2J".to_owned(),
            after: "````".to_owned(),
            kind: "new_panic",
            tested: None,
        };
        let groups = vec![Group {
            causes: Vec::new(),
            differences: vec![difference],
        }];
        let text = markdown(&[Comparison {
            package: "p".to_owned(),
            with: "main".to_owned(),
            groups,
            ..Comparison::default()
        }]);
        let expected = "**Now panics:** `` <T as `A`>::f ``\n\n`````rust\nf(\"```\\n# <b>\");\n// before: \\u{1b}[2J\n//  after: ````\n`````\n\n";
        assert!(text.ends_with(expected), "{text}");
    }
}
