//! `app --selftest`: a run, shown on the terminal or as JSON.

use std::ffi::OsString;
use std::io::{Write, stderr, stdout};

use super::arguments::{Arguments, HELP};
use super::plan::{self, Planned};
use super::{Error, execute};
use crate::report::json::{event, list, string};
use crate::report::{Blame, NotRun, Report, Suspect};

/// A closed pipe is the reader's choice, and no reason to stop, so write errors are dropped.
impl Arguments {
    fn show(&self, human: impl FnOnce() -> String, json: impl FnOnce() -> String) {
        _ = if self.json {
            writeln!(stdout(), "{}", json())
        } else {
            stderr().write_all((human() + "\n").as_bytes())
        };
    }

    fn announce(&self, planned: &Planned) {
        let (case, held_back) = (&planned.case, &planned.held_back);
        let line = match (self.json, held_back) {
            (false, None) => case.name(),
            (false, Some(reason)) => format!("{} (held back: {reason})", case.name()),
            (true, _) => {
                let fields = [
                    ("test", string(&case.name())),
                    (
                        "categories",
                        list(case.setting.categories.iter().copied().map(string)),
                    ),
                    (
                        "held_back",
                        held_back.as_deref().map_or("null".to_owned(), string),
                    ),
                ];
                event("case", &fields)
            }
        };
        _ = writeln!(stdout(), "{line}");
    }

    fn conclude(&self, report: &Report) {
        self.show(
            || report.conclusion(),
            || {
                let finished = [
                    ("verb", string("Finished")),
                    ("message", string(&report.summary())),
                ];
                let mut events: Vec<String> = report.not_run.iter().map(NotRun::json).collect();
                events.push(event("status", &finished));
                events.extend(report.blamed().iter().map(Blame::json));
                events.extend(report.suspects.iter().map(Suspect::json));
                events.join("\n")
            },
        );
    }
}

/// Returns the exit status.
pub(super) fn main(words: Vec<OsString>) -> u8 {
    let (arguments, parsed) = Arguments::parse(words);
    if arguments.help {
        _ = writeln!(stdout(), "{HELP}");
        return 0;
    }
    let mut report = Report::default();
    let status = match parsed.and_then(|()| serve(&arguments, &mut report)) {
        Ok(()) => report.exit_status(),
        Err(error) => {
            arguments.show(
                || format!("error: {error}"),
                || {
                    event(
                        "error",
                        &[
                            ("message", string(&error.cause)),
                            ("help", string(&error.help)),
                        ],
                    )
                },
            );
            error.status
        }
    };
    if arguments.json {
        let mut fields = vec![("command", string("run")), ("status", status.to_string())];
        fields.extend(
            report
                .totals()
                .map(|(name, count)| (name, count.to_string())),
        );
        _ = writeln!(stdout(), "{}", event("summary", &fields));
    }
    status
}

fn serve(arguments: &Arguments, report: &mut Report) -> Result<(), Error> {
    let plan = plan::select(&arguments.options)?;
    if arguments.list {
        plan.iter().for_each(|planned| arguments.announce(planned));
        return Ok(());
    }
    *report = execute(plan, &arguments.options, &mut |case| {
        arguments.show(|| format!("{:>12} {case}", case.label()), || case.json());
    })?;
    arguments.conclude(report);
    arguments.junit.iter().try_for_each(|path| {
        report.write_junit(path).map_err(|error| {
            Error::unable(
                format!("could not write `{}`: {error}", path.display()),
                "give `--junit` a file in a directory that this program may write to",
            )
        })
    })
}
