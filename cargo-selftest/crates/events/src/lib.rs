//! One stream of events, shown on the terminal or as JSON.

pub mod compared;
pub mod contracts;
pub mod diff;
mod event;
pub mod explored;
mod fact;
mod output;
pub mod reviewed;
mod terminal;

use std::cell::RefCell;
use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

pub use event::{Counts, Endpoint, Event, IoPlace, Survivor};
pub use fact::{Coverage, Fact, Interaction, Invariant, Party, Remote};
pub use output::{MessageFormat, Output};

use reviewed::Reviewed;

/// The version of the JSON events.
const FORMAT_VERSION: u32 = 1;

pub struct Reporter {
    output: Output,
    bar: RefCell<Option<ProgressBar>>,
    counts: RefCell<Counts>,
    /// If this is set, events are kept here and not printed.
    transcript: Option<RefCell<Transcript>>,
}

/// What a command said, both as JSON events and as plain text.
#[derive(Default, serde::Serialize)]
pub struct Transcript {
    pub events: Vec<Box<serde_json::value::RawValue>>,
    pub text: String,
}

#[derive(serde::Serialize)]
struct Versioned<'a> {
    #[serde(flatten)]
    event: &'a Event,
    version: u32,
}

fn json(event: &Event) -> String {
    let version = FORMAT_VERSION;
    match event {
        Event::Case(case) => case.json(),
        Event::Blame(blame) => blame.json(),
        Event::Suspect(suspect) => suspect.json(),
        Event::NotRun(case) => case.json(),
        _ => serde_json::to_string(&Versioned { event, version }).expect("events are plain data"),
    }
}

impl Reporter {
    pub fn new(output: Output) -> Reporter {
        output.color_choice().write_global();
        Reporter {
            output,
            bar: RefCell::default(),
            counts: RefCell::default(),
            transcript: None,
        }
    }

    pub fn silent() -> Reporter {
        Reporter {
            output: Output {
                message_format: MessageFormat::Json,
                color: clap::ColorChoice::Never,
                quiet: false,
                verbose: false,
            },
            bar: RefCell::default(),
            counts: RefCell::default(),
            transcript: Some(RefCell::default()),
        }
    }

    pub fn into_transcript(self) -> Transcript {
        self.transcript.unwrap_or_default().into_inner()
    }

    pub fn output(&self) -> &Output {
        &self.output
    }

    pub fn is_json(&self) -> bool {
        self.output.message_format == MessageFormat::Json
    }

    /// Where the standard error of a cargo that we start goes: to the user under `--verbose`, else to us.
    pub fn cargo_stderr(&self) -> Stdio {
        if self.output.verbose {
            Stdio::inherit()
        } else {
            Stdio::piped()
        }
    }

    /// Prints what a command was asked for, unless standard output is taken by JSON events.
    pub fn print(&self, text: &str) {
        if !self.is_json() {
            // A closed pipe is the reader's choice.
            _ = anstream::stdout().write_all(text.as_bytes());
        }
    }

    pub fn emit(&self, event: Event) {
        if let Some(transcript) = &self.transcript {
            let Transcript { events, text } = &mut *transcript.borrow_mut();
            events.extend(serde_json::value::RawValue::from_string(json(&event)));
            let rendered = terminal::render(&event, &self.output);
            text.extend(rendered.map(|line| format!("{}\n", anstream::adapter::strip_str(&line))));
            return;
        }
        // A closed pipe is the reader's choice, and no reason to stop halfway through a job.
        let print = || {
            if self.is_json() {
                _ = writeln!(std::io::stdout(), "{}", json(&event));
            } else if let Some(text) = terminal::render(&event, &self.output) {
                _ = match event {
                    // These are the answer to `history`, and no remark on the way to it.
                    Event::Reviewed(Reviewed::Version(_) | Reviewed::Change(_)) => {
                        writeln!(anstream::stdout(), "{text}")
                    }
                    _ => writeln!(anstream::stderr(), "{text}"),
                };
            }
        };
        match &*self.bar.borrow() {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }

    pub fn emit_all(&self, events: impl IntoIterator<Item = Event>) {
        events.into_iter().for_each(|event| self.emit(event));
    }

    pub fn status(&self, verb: &'static str, message: impl Into<String>) {
        self.emit(Event::Status {
            verb,
            message: message.into(),
        });
    }

    pub fn note(&self, message: impl Into<String>) {
        self.emit(Event::Note {
            message: message.into(),
        });
    }

    pub fn warn(&self, message: impl Into<String>, help: impl Into<String>) {
        self.emit(Event::Warning {
            message: message.into(),
            help: help.into(),
        });
    }

    pub fn error(&self, message: impl Into<String>, help: impl Into<String>) {
        self.emit(Event::Error {
            message: message.into(),
            help: help.into(),
        });
    }

    /// Adds to one of the totals of the closing summary.
    pub fn count(&self, name: &'static str, more: usize) {
        *self.counts.borrow_mut().entry(name).or_default() += more;
    }

    pub fn finish(&self, command: &'static str, status: u8) {
        self.emit(Event::Summary {
            command,
            status,
            counts: self.counts.take(),
        });
    }

    /// Shows a bar, or a spinner if the length is unknown, while `work` runs. Only on a terminal.
    pub fn progress<T>(
        &self,
        verb: &'static str,
        length: Option<usize>,
        work: impl FnOnce(&ProgressBar) -> T,
    ) -> T {
        let (bar, template) = match length {
            _ if self.output.quiet || self.is_json() => (ProgressBar::hidden(), ""),
            Some(length) => (
                ProgressBar::new(length as u64),
                "{prefix:>12.cyan.bold} [{bar:25}] {pos}/{len} {wide_msg}",
            ),
            None => (
                ProgressBar::new_spinner(),
                "{prefix:>12.cyan.bold} {spinner} {elapsed} {wide_msg}",
            ),
        };
        let style = ProgressStyle::with_template(template).expect("the templates are valid");
        let bar = bar
            .with_style(style.progress_chars("=> "))
            .with_prefix(verb);
        let outer = self.bar.replace(Some(bar.clone()));
        if outer.is_some() {
            // One line is enough: the outer step keeps it.
            bar.set_draw_target(indicatif::ProgressDrawTarget::hidden());
            self.bar.replace(outer.clone());
        }
        bar.enable_steady_tick(Duration::from_millis(120));
        let result = work(&bar);
        let took = bar.elapsed();
        bar.finish_and_clear();
        self.bar.replace(outer);
        if self.output.verbose {
            self.status(verb, format!("took {:.2}s", took.as_secs_f64()));
        }
        result
    }
}
