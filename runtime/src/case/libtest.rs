//! A case as a test of the standard harness, which knows only `ok` and `FAILED`.

use std::io::{self, Write};
use std::{env, fs, panic};

use super::{Returned, trial};
use crate::arbiter::{Ending, Evidence};
use crate::call_digests::{DIGESTS_FILE, POLICY_FILE};
use crate::hooks::{Scope, Witness};
use crate::lock;
use crate::recorder::Recorder;
use crate::recording::Policy;
use crate::verdict::Verdict;
use crate::wire::{INCONCLUSIVE_MARK, Ticket};

pub fn run_test<R: Returned>(should_panic: Option<&str>, body: impl FnOnce() -> R) {
    let mut has_returned = false;
    let evidence = try_case(should_panic, || {
        let ending = trial::ending_of(body);
        has_returned = true;
        ending
    });
    let is_ok = is_ok(&evidence);
    if !is_ok && ticket().is_none() {
        // A panic has printed its own message.
        let is_shown = !has_returned && matches!(evidence.ending, Ending::Failed(_));
        let ending = if is_shown && should_panic.is_none() {
            Ending::Completed
        } else {
            evidence.ending
        };
        eprintln!("{}", complaint(&Evidence { ending, ..evidence }));
    }
    if is_ok == should_panic.is_some() {
        panic::resume_unwind(Box::new(should_panic.unwrap_or_default().to_owned()));
    }
}

/// An inconclusive case proves nothing, so it is not `ok`.
pub(crate) fn is_ok(evidence: &Evidence) -> bool {
    evidence.verdict() <= Some(Verdict::Pass)
}

pub(crate) fn complaint(evidence: &Evidence) -> String {
    match evidence.verdict() {
        Some(Verdict::Inconclusive) => format!("{INCONCLUSIVE_MARK}: {}", evidence.explanation()),
        _ => evidence.explanation(),
    }
}

fn ticket() -> Option<Ticket> {
    env::args_os().find_map(|argument| Ticket::parse(&argument))
}

/// Also leaves the evidence for `cargo selftest run`, which a harness cannot tell.
pub(crate) fn try_case(should_panic: Option<&str>, body: impl FnOnce() -> Ending) -> Evidence {
    let ticket = ticket();
    ticket.iter().for_each(|ticket| ticket.mode.adopt());
    let witness = ticket.as_ref().map(|ticket| -> Witness {
        let path = ticket.path.clone();
        Box::new(move |evidence| _ = fs::write(&path, evidence.encode()))
    });
    let beside = |name: &str| Some(ticket.as_ref()?.path.with_file_name(name));
    let policy = beside(POLICY_FILE).and_then(|path| fs::read(path).ok());
    let mut followed = None;
    let evidence = trial::observe_with(witness, should_panic, || {
        followed = policy.and_then(|policy| {
            let scope = Scope::current()?;
            lock(&scope.trail).keep_digests(Recorder::observing(Policy::decode(&policy)));
            Some(scope)
        });
        body()
    });
    if let (Some(scope), Some(path)) = (followed, beside(DIGESTS_FILE)) {
        // A run does without it.
        _ = fs::write(path, lock(&scope.trail).digests.encode());
    }
    if let Some(Ticket { path, .. }) = &ticket
        && let Err(error) = fs::write(path, evidence.encode())
    {
        // Any status that the harness has would be taken for a verdict.
        _ = writeln!(
            io::stderr(),
            "error: could not write `{}`: {error}",
            path.display()
        );
        std::process::exit(3);
    }
    evidence
}
