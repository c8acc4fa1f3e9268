//! Answers the `external` calls of a binary that a scenario has started, from those that were recorded.

use std::fs::File;
use std::io::Write;
use std::sync::{Arc, Mutex, OnceLock};

use super::answer::Answer;
use super::script::{Incoming, Script};
use super::{Instance, Scope};
use crate::lock;

/// The runner sets it to the file in which each call is to be noted.
const CALLS_VAR: &str = "SELFTEST_CALLS";

static ANSWERS: OnceLock<(fn(), File)> = OnceLock::new();
/// The position of each answer that was given, once for each time.
static GIVEN: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// `stubs` is the generated function that lists the answers. It is entered before `main` starts.
pub fn enter_answers(stubs: fn()) {
    let open = |path| File::options().append(true).open(path).ok();
    if let Some(calls) = std::env::var_os(CALLS_VAR).and_then(open) {
        ANSWERS.get_or_init(|| (stubs, calls));
        crate::listeners::listener_came();
    }
}

pub(super) fn is_on() -> bool {
    ANSWERS.get().is_some()
}

/// A scope with all the answers, if one of them is for this function. An answer can be given only
/// once, so each call gets a new scope.
pub(super) fn scope_for(instance: &Instance) -> Option<Arc<Scope>> {
    let ((stubs, _), entered) = (ANSWERS.get()?, Scope::enter());
    stubs();
    let is_known = lock(&entered.scope.script).expects(&instance.signature.label());
    is_known.then(|| Arc::clone(&entered.scope))
}

/// The answer to the nearest recorded request. Of several, each gets its turn.
pub(super) fn take(script: &mut Script, incoming: &Incoming) -> Option<Answer> {
    let ((_, calls), mut given) = (ANSWERS.get()?, lock(&GIVEN));
    let uses = |position| given.iter().filter(|it| **it == position).count();
    let nearest = script
        .distances(incoming)
        .map(|(position, differences)| (differences, uses(position), position));
    let (differences, _, position) = nearest.min()?;
    given.push(position);
    let arguments = Vec::from_iter(
        incoming
            .shown
            .iter()
            .map(|(name, value)| format!("{name}: {value}")),
    );
    let call = format!("{}({})", incoming.call, arguments.join(", ")).replace('\n', " ");
    let line = format!("{}{call}\n", if differences > 0 { '~' } else { '=' });
    _ = (&*calls).write_all(line.as_bytes());
    script.give(position)
}
