//! Runs the body of a case on this thread, and gathers the evidence for the arbiter.

use std::any::Any;
use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

use super::Returned;
use crate::arbiter::{Ending, Evidence};
use crate::hooks::{Entered, Muted, Scope, Stop, Witness};
use crate::verdict::{Kind, Local, Verdict};

struct Trial {
    /// This thread's calls stay out of the recording, so that a suite never feeds on itself.
    _muted: Muted,
    entered: Entered,
    /// What the message of its panic must contain, if it should panic.
    should_panic: Option<String>,
}

thread_local! {
    static CURRENT: RefCell<Option<Rc<Trial>>> = const { RefCell::new(None) };
}

// Or else each embedded case would be two functions, each with its unwinding table.
#[inline(always)]
pub fn ending_of<R: Returned>(body: impl FnOnce() -> R) -> Ending {
    match body().error() {
        None => Ending::Completed,
        Some(error) => Ending::Failed(format!("Error: {error:?}")),
    }
}

pub fn observe(should_panic: Option<&str>, body: impl FnOnce() -> Ending) -> Evidence {
    observe_with(None, should_panic, body)
}

pub(crate) fn observe_with(
    witness: Option<Witness>,
    should_panic: Option<&str>,
    body: impl FnOnce() -> Ending,
) -> Evidence {
    let trial = Rc::new(Trial {
        _muted: Muted::begin(),
        entered: Scope::enter(),
        should_panic: should_panic.map(str::to_owned),
    });
    trial.entered.scope.set_witness(witness);
    let outer = CURRENT.replace(Some(Rc::clone(&trial)));
    let outcome = panic::catch_unwind(AssertUnwindSafe(body));
    let is_torn_down = crate::tear_down::due::run();
    CURRENT.set(outer);
    trial.evidence(match outcome {
        Ok(_) if should_panic.is_some() => Ending::Failed("it did not panic".to_owned()),
        Ok(Ending::Completed) if !is_torn_down => {
            Ending::Failed("its teardown panicked".to_owned())
        }
        Ok(ending) => ending,
        Err(payload) => trial.ending_by(&*payload),
    })
}

/// For a panic hook in a program that cannot unwind. `None` if this thread runs no case.
#[cfg(feature = "embed")]
pub(crate) fn evidence_at_panic(payload: &(dyn Any + Send)) -> Option<Evidence> {
    let trial = CURRENT.try_with(RefCell::take).ok()??;
    Some(trial.evidence(trial.ending_by(payload)))
}

impl Trial {
    fn ending_by(&self, payload: &(dyn Any + Send)) -> Ending {
        if payload.is::<Stop>() {
            return Ending::Stopped;
        }
        let message = crate::panic_message(payload).unwrap_or("it panicked");
        match &self.should_panic {
            None => Ending::Failed(message.to_owned()),
            Some(expected) if message.contains(expected) => Ending::Completed,
            Some(expected) => Ending::Failed(format!(
                "it panicked with {message:?}, which does not contain {expected:?}"
            )),
        }
    }

    fn evidence(&self, mut ending: Ending) -> Evidence {
        let mut locals = self.entered.finish();
        if matches!(ending, Ending::Failed(_)) {
            locals.append(&mut crate::lock(&self.entered.scope.script).unjudged);
        }
        if ending == Ending::Stopped {
            // It never came to these calls.
            locals.retain(|local| local.kind != Kind::MissingCall);
        }
        if locals.iter().any(|local| self.expects(local)) {
            locals.retain(|local| local.verdict == Verdict::Pass);
            ending = Ending::Completed;
        }
        let visits = crate::lock(&self.entered.scope.trail).visits();
        Evidence {
            ending,
            locals,
            visits,
        }
    }

    /// `#[should_panic]` accepts a fault only if it names the kind, or else it would hide every one.
    fn expects(&self, local: &Local) -> bool {
        self.should_panic.as_ref().is_some_and(|expected| {
            local.verdict != Verdict::Pass
                && expected.starts_with(local.kind.name())
                && local.to_string().starts_with(expected)
        })
    }
}
