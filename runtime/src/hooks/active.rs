//! A call that somebody is interested in, while it runs and as it ends.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::draft::Draft;
use super::interception::Interception;
use super::scope::Scope;
use super::site::Instance;
use super::thread::{self, Current, Thread};
use crate::lock;

pub(super) struct Active {
    /// Its own frame, or while it is running on a thread, the one that was current before it.
    /// They trade places, which costs no count of references.
    pub frame: Current,
    pub is_running: bool,
    pub instance: &'static Instance,
    pub draft: Option<Draft>,
    /// It is written with the calls that it makes, and not with its caller.
    pub is_root: bool,
    pub interception: Option<Box<Interception>>,
    /// The case whose digests the draft is for, if it is not for a recording.
    pub followed: Option<Arc<Scope>>,
}

impl Active {
    #[inline(always)]
    pub fn new(instance: &'static Instance, is_root: bool) -> Box<Active> {
        let empty = Box::new_uninit();
        Box::write(
            empty,
            Active {
                frame: Current::Nothing,
                is_running: false,
                instance,
                draft: None,
                is_root,
                interception: None,
                followed: None,
            },
        )
    }

    /// Returns whether that is a change.
    pub fn set_running(&mut self, thread: &Thread, is_running: bool) -> bool {
        let is_change = std::mem::replace(&mut self.is_running, is_running) != is_running;
        if is_change {
            self.frame = thread.current.replace(std::mem::take(&mut self.frame));
        }
        is_change
    }

    #[cold]
    #[inline(never)]
    pub fn exit(&mut self, observe: &dyn Fn(&mut Draft)) {
        if let Some(draft) = &mut self.draft {
            thread::unobserved(|| {
                let _meter = draft.meter();
                observe(draft);
            });
        }
    }

    #[inline]
    pub fn end(mut self: Box<Self>) {
        let _meter = self.draft.as_ref().map(Draft::meter);
        thread::with(|thread| {
            // A suspended future that some other panic drops did not panic itself.
            let panicked = self.set_running(thread, false) && std::thread::panicking();
            if panicked && let Some(scope) = thread.scope() {
                lock(&scope.trail).unwind(self.instance);
            }
            if cfg!(feature = "hooks")
                && let (Some(scope), Some(draft)) = (&self.followed, &self.draft)
            {
                lock(&scope.trail).note_digest(Some(self.instance), draft.end(panicked));
            }
            let Some(draft) = self.draft.as_mut().filter(|_| self.followed.is_none()) else {
                return;
            };
            // Stackful coroutines end their calls in any order, and so may come by another's frame.
            let (tree, is_truncated) = match &self.frame {
                Current::Lone(_, Some(start)) => (None, start.get() != draft.start()),
                Current::Frame(frame) if frame.start == draft.start() => {
                    (frame.tree.get(), frame.truncated.load(Relaxed))
                }
                _ => (None, true),
            };
            thread.unobserved(|| {
                let message = thread.panic_message.take();
                // The callers that it unwinds next need it too.
                if panicked && !self.is_root {
                    thread.panic_message.set(message.clone());
                }
                let panic = panicked.then(|| message.unwrap_or_default());
                draft.conclude(panic);
                if draft.is_kept {
                    draft.finish(tree.map(Arc::as_ref), is_truncated, self.is_root, thread);
                }
            });
        });
        // Freeing its values is part of what recording costs.
        drop(self);
    }
}
