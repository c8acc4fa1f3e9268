//! What a test expects of an outcome, and what it says if that is not so.

use crate::json::Json;
use crate::pattern::Comparison;
use crate::script::Running;
use crate::{Keep, Look, Outcome, Problem, Process};

/// How many equal lines a diff shows on each side of those that differ.
const CONTEXT: usize = 3;

/// Each method fails the test unless that part is as it says.
pub struct Answer {
    process: Running,
    /// The request, or the command line.
    asked: String,
    outcome: Outcome,
    is_unordered: bool,
    is_negated: bool,
}

fn section(title: &str, text: &str) -> String {
    let lines = String::from_iter(text.trim_end().lines().map(|line| format!("\n    {line}")));
    if lines.is_empty() {
        lines
    } else {
        format!("\n{title}:{lines}")
    }
}

fn diff(expected: &str, actual: &str) -> String {
    let (old, new) = (
        Vec::from_iter(expected.split('\n')),
        Vec::from_iter(actual.split('\n')),
    );
    let start = old
        .iter()
        .zip(&new)
        .take_while(|(old, new)| old == new)
        .count();
    let ends = old[start..].iter().rev().zip(new[start..].iter().rev());
    let end = ends.take_while(|(old, new)| old == new).count();
    let (removed, added) = (&old[start..old.len() - end], &new[start..new.len() - end]);
    let mut lines = Vec::from_iter(
        old[start.saturating_sub(CONTEXT)..start]
            .iter()
            .map(|it| (' ', it)),
    );
    if removed.len() == added.len() {
        for (old, new) in removed.iter().zip(added) {
            lines.extend(if old == new {
                vec![(' ', old)]
            } else {
                vec![('-', old), ('+', new)]
            });
        }
    } else {
        lines.extend(
            removed
                .iter()
                .map(|it| ('-', it))
                .chain(added.iter().map(|it| ('+', it))),
        );
    }
    lines.extend(
        old[old.len() - end..]
            .iter()
            .take(CONTEXT)
            .map(|it| (' ', it)),
    );
    String::from_iter(
        lines
            .into_iter()
            .map(|(mark, line)| format!("{mark} {}\n", line.replace('\x1b', "\\e"))),
    )
}

impl Answer {
    #[track_caller]
    pub(crate) fn new(
        process: Running,
        asked: String,
        ask: impl FnOnce(&mut Process) -> Result<Outcome, Problem>,
    ) -> Answer {
        let outcome = process
            .as_ref()
            .map(|process| ask(&mut process.borrow_mut()));
        let mut answer = Answer {
            process,
            asked,
            outcome: Outcome::default(),
            is_unordered: false,
            is_negated: false,
        };
        match outcome {
            Some(Ok(outcome)) => answer.outcome = outcome,
            Some(Err(
                Problem::HeldBack(why) | Problem::Unready(why) | Problem::Misbehaves(why),
            )) => {
                answer.fail(&format!("the program {why}"), "\nhelp: its log may say what it lacks; on a slow machine, raise `SELFTEST_TIMEOUT`");
            }
            None => {}
        }
        answer
    }

    #[track_caller]
    fn fail(&self, what: &str, details: &str) {
        if let Some(process) = self.process.as_ref().map(|process| process.borrow()) {
            let refused = section("refused, as it", &process.refused().join("\n"));
            let message = format!(
                "{what}{}{details}{refused}{}",
                section("asked", &self.asked),
                section("log", &process.log())
            );
            drop(process);
            panic!("{message}");
        }
    }

    #[track_caller]
    fn check(mut self, look: Look, expected: &str) -> Answer {
        let seen = self.process.as_ref().map(|process| {
            let comparison = Comparison {
                variables: &process.borrow().variables,
                is_unordered: self.is_unordered,
            };
            self.outcome.seen_through(&look, expected, comparison)
        });
        let laid_out = |text: &str| match Json::parse(text).filter(|_| self.outcome.is_json) {
            Some(json) => json.laid_out(0),
            None => text.to_owned(),
        };
        match seen {
            Some(seen) if seen == expected && self.is_negated => {
                self.fail(
                    &format!("{look} is still the one that was rejected"),
                    &section("it is", expected),
                );
            }
            Some(seen) if seen != expected && !self.is_negated => {
                let body = self
                    .outcome
                    .get(&Look::Body)
                    .filter(|_| look == Look::Status);
                let diff = section(
                    "diff (- expected, + actual)",
                    &diff(&laid_out(expected), &laid_out(&seen)),
                );
                self.fail(
                    &format!("{look} is not as expected"),
                    &(diff + &section("body", body.unwrap_or_default())),
                );
            }
            _ => {}
        }
        (self.is_negated, self.is_unordered) = (false, false);
        self
    }

    /// In the next check, lines and the items of JSON lists may come in any order.
    pub fn unordered(mut self) -> Answer {
        self.is_unordered = true;
        self
    }

    /// The next check must not hold.
    pub fn anything_but(mut self) -> Answer {
        self.is_negated = true;
        self
    }

    #[track_caller]
    pub fn status(self, status: i32) -> Answer {
        self.check(Look::Status, &status.to_string())
    }

    #[track_caller]
    pub fn header(self, name: &str, value: &str) -> Answer {
        self.check(Look::Header(name.to_ascii_lowercase()), value)
    }

    /// JSON is compared by its content, whatever its layout and the order of its keys.
    #[track_caller]
    pub fn body(self, text: &str) -> Answer {
        self.check(Look::Body, text)
    }

    /// The requests that the program made to `{{upstream}}` meanwhile, one to a line.
    #[track_caller]
    pub fn calls(self, lines: &str) -> Answer {
        self.check(Look::Calls, lines)
    }

    #[track_caller]
    pub fn stdout(self, text: &str) -> Answer {
        self.check(Look::Stdout, text)
    }

    #[track_caller]
    pub fn stderr(self, text: &str) -> Answer {
        self.check(Look::Stderr, text)
    }

    /// The files that the command made, changed or removed, one to a line.
    #[track_caller]
    pub fn changes(self, lines: &str) -> Answer {
        self.check(Look::Changes, lines)
    }

    #[track_caller]
    pub fn file(self, name: &str, text: &str) -> Answer {
        self.check(Look::File(name.to_owned()), text)
    }

    #[track_caller]
    fn kept(self, name: &str, place: Keep) -> Answer {
        match (&self.process, self.outcome.find(&place)) {
            (Some(process), Some(value)) => {
                _ = process
                    .borrow_mut()
                    .variables
                    .insert(name.to_owned(), value)
            }
            _ => {
                let status = self.outcome.get(&Look::Status).unwrap_or_default();
                let answer = section(
                    "answer",
                    &format!("{status}\n{}", self.outcome.transcript()),
                );
                self.fail(&format!("the answer has no value for `{name}`"), &answer);
            }
        }
        self
    }

    /// From now on, `{{name}}` is the value at this JSON pointer in the body.
    #[track_caller]
    pub fn keep(self, name: &str, pointer: &str) -> Answer {
        self.kept(name, Keep::Field(pointer.to_owned()))
    }

    /// From now on, `{{name}}` is the word that follows this text in the headers or the body.
    #[track_caller]
    pub fn keep_after(self, name: &str, text: &str) -> Answer {
        self.kept(name, Keep::After(text.to_owned()))
    }
}
