//! The part of a thread's state that a spawned task takes with it.

use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::Poll;

use super::scope::Scope;
use super::thread::{self, Current, Frame};
use super::traceparent::Parent;
use super::watch::Watch;

#[derive(Default)]
pub(crate) struct Context {
    call: Current,
    scope: Option<Arc<Scope>>,
    watch: Option<Weak<Watch>>,
    muted: bool,
    received: Option<Parent>,
}

pub(crate) struct Carried<F> {
    context: Context,
    future: F,
}

impl Context {
    pub fn current() -> Context {
        let context = thread::with(|thread| Context {
            call: (thread.frame()).map_or(Current::Nothing, |frame| {
                Current::Frame(Arc::new(frame.carried()))
            }),
            scope: thread.scope(),
            watch: thread.watcher().as_ref().map(Arc::downgrade),
            muted: thread.muted.get(),
            received: thread.received.get(),
        });
        context.unwrap_or_default()
    }

    /// This context, for a task whose handle is thrown away.
    pub fn detached(mut self) -> Context {
        if let Current::Frame(frame) = &mut self.call {
            *frame = Arc::new(Frame {
                is_detached: true,
                ..frame.carried()
            });
        }
        self
    }

    /// This context, for the work that answers the request.
    pub fn serving(self, request: Option<Parent>) -> Context {
        Context {
            received: request.or(self.received),
            ..self
        }
    }

    fn swap(&mut self) {
        thread::with(|thread| {
            self.call = thread.current.replace(std::mem::take(&mut self.call));
            self.scope = thread.scope.replace(self.scope.take());
            self.watch = thread.watch.replace(self.watch.take());
            self.muted = thread.muted.replace(self.muted);
            self.received = thread.received.replace(self.received);
        });
    }

    pub fn run<T>(&mut self, work: impl FnOnce() -> T) -> T {
        struct Restore<'c>(&'c mut Context);

        impl Drop for Restore<'_> {
            fn drop(&mut self) {
                self.0.swap();
            }
        }

        self.swap();
        let _restore = Restore(self);
        work()
    }

    pub fn carry<F>(self, future: F) -> Carried<F> {
        Carried {
            context: self,
            future,
        }
    }
}

impl<F: Future> Future for Carried<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, waker: &mut std::task::Context<'_>) -> Poll<F::Output> {
        // SAFETY: the future is never moved out, and there is no `Drop` impl that could move it.
        let Carried { context, future } = unsafe { self.get_unchecked_mut() };
        // SAFETY: as above.
        context.run(|| unsafe { Pin::new_unchecked(future) }.poll(waker))
    }
}
