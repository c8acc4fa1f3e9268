//! One stream of events, shown on the terminal or as JSON.

pub mod contracts;
mod event;
pub mod explored;
mod fact;
mod output;
pub mod reviewed;
mod terminal;

use std::cell::RefCell;
use std::io::Write;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

pub use event::{Counts, Event, IoPlace};
pub use fact::{Coverage, Fact, Interaction, Invariant, Party, Remote};
pub use output::{MessageFormat, Output};
pub use terminal::difference;

use reviewed::Reviewed;

/// The version of the JSON events.
const FORMAT_VERSION: u32 = 1;

pub struct Reporter {
    output: Output,
    bar: RefCell<Option<ProgressBar>>,
    counts: RefCell<Counts>,
    /// If it keeps its events, and prints none.
    transcript: Option<RefCell<Transcript>>,
}

/// What a command said, in both forms.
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

    pub fn emit(&self, event: Event) {
        if let Some(Transcript { events, text }) = self
            .transcript
            .as_ref()
            .map(RefCell::borrow_mut)
            .as_deref_mut()
        {
            events.extend(serde_json::value::RawValue::from_string(json(&event)));
            let rendered = terminal::render(&event, &self.output);
            text.extend(rendered.map(|line| format!("{}\n", anstream::adapter::strip_str(&line))));
            return;
        }
        // A closed pipe is the reader's choice, and no reason to stop halfway through a job.
        let print = || match self.output.message_format {
            MessageFormat::Json => writeln!(std::io::stdout(), "{}", json(&event)).ok(),
            // They are what was asked for, and no remark on the way to it.
            MessageFormat::Human
                if matches!(
                    event,
                    Event::Reviewed(Reviewed::Version(_) | Reviewed::Change(_))
                ) =>
            {
                terminal::render(&event, &self.output)
                    .and_then(|text| writeln!(anstream::stdout(), "{text}").ok())
            }
            MessageFormat::Human => terminal::render(&event, &self.output)
                .and_then(|text| writeln!(anstream::stderr(), "{text}").ok()),
        };
        match &*self.bar.borrow() {
            Some(bar) => bar.suspend(print),
            None => print(),
        };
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

    /// On the terminal, a run of services with the same advice gets it once, at the end.
    pub fn untested(&self, events: Vec<Event>) {
        let advice = |event: &Event| {
            if let Event::Untested { help, .. } = event {
                help.clone()
            } else {
                String::new()
            }
        };
        let mut events = events.into_iter().peekable();
        while let Some(mut event) = events.next() {
            let is_repeated = events
                .peek()
                .is_some_and(|next| advice(next) == advice(&event));
            if let (Event::Untested { help, .. }, true, MessageFormat::Human) =
                (&mut event, is_repeated, self.output.message_format)
            {
                help.clear();
            }
            self.emit(event);
        }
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
            _ if self.output.quiet || self.output.message_format == MessageFormat::Json => {
                (ProgressBar::hidden(), "")
            }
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
