//! The one way for a case's external calls to go out unchecked: while a fixture sets a provider up.

use std::fmt::Debug;
use std::sync::Arc;

use crate::hooks::compare::short;
use crate::hooks::thread_mark::ThreadMark;
use crate::hooks::{Scope, stop};
use crate::lock;
use crate::secrets::Secrets;
use crate::value::Value;
use crate::verdict::{Kind, Local, Mode};

/// It has no scope outside a case.
pub(crate) struct Permit(Option<Arc<Scope>>);

impl Permit {
    pub fn ask(provider: &str) -> Option<Permit> {
        let Some(scope) = Scope::current() else {
            return (!ThreadMark::is_marked()).then_some(Permit(None));
        };
        let mode = Mode::get();
        if mode.live && !mode.exclusive {
            let why =
                "setting it up would change what others use; pass `--exclusive` if nobody does";
            scope.report(Local::new(Kind::NeedsExclusive, provider, why.to_owned()));
            stop();
        }
        lock(&scope.script).is_suspended = mode.live;
        mode.live.then(|| Permit(Some(scope)))
    }

    #[track_caller]
    pub fn end(self, provider: &str, error: Option<&dyn Debug>) {
        let Some(error) = error else { return };
        match &self.0 {
            Some(scope) => {
                let mut error = Value::from_debug(&format!("{error:?}"));
                Secrets::for_messages().scrub_together([&mut error].into_iter());
                let why = format!("it could not be set up: {}", short(&error));
                scope.report(Local::new(Kind::UnfitState, provider, why));
                stop()
            }
            None => panic!("`{provider}` could not be set up: {error:?}"),
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.0
            .iter()
            .for_each(|scope| lock(&scope.script).is_suspended = false);
    }
}
