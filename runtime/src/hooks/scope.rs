//! One running case, as its own thread and the tasks that it spawns see it.

use std::sync::{Arc, Mutex};

use super::script::Script;
use super::thread;
use super::thread_mark::ThreadMark;
use super::trail::Trail;
use crate::arbiter::{Ending, Evidence};
use crate::lock;
use crate::verdict::{Local, Verdict};

#[derive(Default)]
pub(crate) struct Scope {
    locals: Mutex<Vec<Local>>,
    /// The witness is kept only until the case ends.
    witness: Mutex<Option<Witness>>,
    pub script: Mutex<Script>,
    pub trail: Mutex<Trail>,
}

/// Is told, at each fault, the evidence that stands if the process dies or hangs next.
pub(crate) type Witness = Box<dyn Fn(&Evidence) + Send>;

/// A witness hears of no more, since a case that hangs may find faults without end.
const MOST_WITNESSED: usize = 32;

/// While it lives, the thread is in a case.
pub(crate) struct Entered {
    pub scope: Arc<Scope>,
    outer: Option<Arc<Scope>>,
    _heritage: ThreadMark,
}

impl Scope {
    pub fn current() -> Option<Arc<Scope>> {
        thread::with(|thread| thread.scope()).flatten()
    }

    pub fn enter() -> Entered {
        crate::listeners::listener_came();
        let scope = Arc::new(Scope::default());
        let outer = thread::with(|thread| thread.scope.replace(Some(Arc::clone(&scope))));
        Entered {
            scope,
            outer: outer.flatten(),
            _heritage: ThreadMark::begin(),
        }
    }

    pub fn report(&self, local: Local) {
        let is_fault = |local: &&Local| local.verdict != Verdict::Pass;
        let mut locals = lock(&self.locals);
        let is_news = is_fault(&&local);
        locals.push(local);
        let mut witness = lock(&self.witness);
        if let Some(tell) = witness.as_ref().filter(|_| is_news) {
            let faults: Vec<Local> = locals.iter().filter(is_fault).cloned().collect();
            let is_last = faults.len() == MOST_WITNESSED;
            tell(&Evidence {
                ending: Ending::Aborted(String::new()),
                locals: faults,
                visits: lock(&self.trail).visits(),
            });
            witness.take_if(|_| is_last);
        }
    }

    pub fn set_witness(&self, witness: Option<Witness>) {
        *lock(&self.witness) = witness;
    }
}

impl Entered {
    /// All the local verdicts, once the case's body has ended.
    pub fn finish(&self) -> Vec<Local> {
        self.scope.set_witness(None);
        let mut locals = std::mem::take(&mut *lock(&self.scope.locals));
        locals.extend(lock(&self.scope.script).finish());
        locals
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        thread::with(|thread| thread.scope.set(self.outer.take()));
        crate::listeners::listener_left();
    }
}
