//! One running case, as its own thread and the tasks that it spawns see it.

use std::sync::{Arc, Mutex};

use super::thread;
use crate::lock;
use crate::outside::{Heritage, Script};
use crate::verdict::Local;

#[derive(Default)]
pub(crate) struct Scope {
    locals: Mutex<Vec<Local>>,
    pub script: Mutex<Script>,
}

/// While it lives, the thread is in a case.
pub(crate) struct Entered {
    pub scope: Arc<Scope>,
    outer: Option<Arc<Scope>>,
    _heritage: Heritage,
}

impl Scope {
    pub fn current() -> Option<Arc<Scope>> {
        thread::with(|thread| thread.scope()).flatten()
    }

    pub fn enter() -> Entered {
        super::listener_came();
        let scope = Arc::new(Scope::default());
        let outer = thread::with(|thread| thread.scope.replace(Some(Arc::clone(&scope))));
        Entered {
            scope,
            outer: outer.flatten(),
            _heritage: Heritage::begin(),
        }
    }

    pub fn report(&self, local: Local) {
        lock(&self.locals).push(local);
    }
}

impl Entered {
    /// All the local verdicts, once the case's body has ended.
    pub fn finish(&self) -> Vec<Local> {
        let mut locals = std::mem::take(&mut *lock(&self.scope.locals));
        locals.extend(lock(&self.scope.script).finish());
        locals
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        thread::with(|thread| thread.scope.set(self.outer.take()));
        super::listener_left();
    }
}
