//! A case as a test of the standard harness, which knows only `ok` and `FAILED`.

use std::io::{self, Write};
use std::{env, fs, panic};

use super::{Returned, trial};
use crate::arbiter::{Ending, Evidence};
use crate::hooks::Witness;
use crate::report::wire::{INCONCLUSIVE_MARK, Ticket};
use crate::verdict::Verdict;

pub fn run_test<R: Returned>(name: &str, should_panic: Option<&str>, body: impl FnOnce() -> R) {
    let ticket = env::args_os().find_map(|argument| Ticket::parse(&argument));
    ticket.iter().for_each(|ticket| ticket.mode.adopt());
    let mut has_returned = false;
    let witness = ticket.as_ref().map(|ticket| -> Witness {
        let path = ticket.path.clone();
        Box::new(move |evidence| _ = fs::write(&path, evidence.encode()))
    });
    let evidence = trial::observe_with(witness, should_panic, || {
        let ending = trial::ending_of(body);
        has_returned = true;
        ending
    });
    let verdict = evidence.verdict();
    let is_ok = verdict < Some(Verdict::Error);
    if let Some(Ticket { path, .. }) = &ticket {
        if let Err(error) = fs::write(path, evidence.encode()) {
            // Any status that the harness has would be taken for a verdict.
            _ = writeln!(
                io::stderr(),
                "error: could not write `{}`: {error}",
                path.display()
            );
            std::process::exit(3);
        }
    } else if verdict == Some(Verdict::Inconclusive) {
        // Straight to the stream, since the harness hides what a test that is `ok` prints.
        let why = evidence.explanation();
        _ = writeln!(io::stderr(), "\n{INCONCLUSIVE_MARK} {name}: {why}");
    } else if !is_ok {
        // A panic has printed its own message.
        let is_shown = !has_returned && matches!(evidence.ending, Ending::Failed(_));
        let ending = if is_shown && should_panic.is_none() {
            Ending::Completed
        } else {
            evidence.ending
        };
        eprintln!("{}", Evidence { ending, ..evidence }.explanation());
    }
    if is_ok == should_panic.is_some() {
        panic::resume_unwind(Box::new(should_panic.unwrap_or_default().to_owned()));
    }
}
