//! The guard that lives as long as one call of a service.

use std::any::TypeId;
use std::pin::Pin;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};

use super::active::Active;
use super::draft::{Describe, Draft, Entry};
use super::interception::Interception;
use super::interest::Interest;
use super::site::Site;
use super::thread_mark::ThreadMark;
use super::{Slot, thread};
use crate::listeners::LISTENERS;
use crate::observe::Show;

/// Two words, so that it adds little to each stack frame.
pub struct Call(Interest);

impl Call {
    #[inline]
    pub fn enter<F: Fn(&mut Entry<'_>)>(site: &'static Site, describe: F) -> Call {
        match LISTENERS.load(Relaxed) {
            0 => Call(Interest::Nobody),
            // A closure has its own type in each instantiation of the function around it.
            // It is moved first, so that it is put on the stack in this branch alone.
            _ => Call::begin(site, typeid::of::<F>(), &{ describe }),
        }
    }

    /// With no listener too, since a thread that a case started may go on after the case.
    #[inline]
    pub fn enter_external<F: Fn(&mut Entry<'_>)>(site: &'static Site, describe: F) -> Call {
        match (LISTENERS.load(Relaxed), ThreadMark::has_begun()) {
            (0, false) => Call(Interest::Nobody),
            _ => Call::begin(site, typeid::of::<F>(), &{ describe }),
        }
    }

    #[cold]
    #[inline(never)]
    fn begin(site: &'static Site, instance: TypeId, describe: Describe<'_>) -> Call {
        let interest = thread::with(|thread| {
            // While panicking, a call cannot tell whether it panicked too, nor set a panic hook.
            // An external one must be kept from the real world all the same.
            let is_ours = thread.busy.get();
            if site.external.is_none() && (is_ours || std::thread::panicking()) {
                return None;
            }
            thread.unobserved(|| Active::begin(thread, site, instance, describe, is_ours))
        });
        Call(interest.flatten().unwrap_or(Interest::Nobody))
    }

    /// Asked before `exit`, so that its closure is not even made while nobody is interested.
    #[inline(always)]
    pub fn is_heard(&self) -> bool {
        matches!(self.0, Interest::Active(_))
    }

    #[inline]
    pub fn exit(&mut self, observe: &dyn Fn(&mut Draft)) {
        if let Interest::Active(active) = &mut self.0 {
            active.exit(observe);
        }
    }

    /// Whether the body of an external function must not run.
    #[inline]
    pub fn is_answered(&self) -> bool {
        let Interest::Active(active) = &self.0 else {
            return false;
        };
        (active.interception.as_ref()).is_some_and(|interception| !interception.is_live)
    }

    #[inline]
    fn interception(&mut self) -> Option<&mut Interception> {
        match &mut self.0 {
            Interest::Active(active) => active.interception.as_deref_mut(),
            _ => None,
        }
    }

    /// Comes before the answer of an `async fn`, and waits if the call is one that its caller cancels.
    pub fn stall(&mut self) -> impl Future<Output = ()> + use<'_> {
        let silence = self
            .interception()
            .and_then(|interception| interception.silence());
        async move {
            if let Some(mut silence) = silence {
                self.follow(&mut silence).await;
            }
        }
    }

    pub fn answer<R>(&mut self, _: Slot<R>) -> R {
        self.interception()
            .expect("the call is answered")
            .recorded_answer()
    }

    /// Takes what the body of an external function returned, and gives what the caller gets.
    #[inline]
    pub fn settle<R>(&mut self, result: R, show: Show<R>) -> R {
        match self.interception() {
            Some(interception) => interception.judge(result, show),
            None => result,
        }
    }

    #[inline]
    fn set_running(&mut self, is_running: bool) {
        if !matches!(self.0, Interest::Nobody) {
            self.0.set_running(is_running);
        }
    }

    /// Runs a future of an `async fn`, which is the current call only while it is being polled.
    pub fn follow<'c, F>(&'c mut self, body: &'c mut F) -> Follow<'c, F> {
        // SAFETY: it is a local that is never mentioned again. Expansions cannot say `unsafe`, and
        // `pin!` would move it, so that the future around it needed room for two.
        let body = unsafe { Pin::new_unchecked(body) };
        Follow { call: self, body }
    }
}

impl Drop for Call {
    #[inline]
    fn drop(&mut self) {
        if !matches!(self.0, Interest::Nobody) {
            std::mem::replace(&mut self.0, Interest::Nobody).end();
        }
    }
}

pub struct Follow<'c, F> {
    call: &'c mut Call,
    body: Pin<&'c mut F>,
}

impl<F: Future> Future for Follow<'_, F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let Follow { call, body } = self.get_mut();
        call.set_running(true);
        let poll = body.as_mut().poll(context);
        if poll.is_pending() {
            call.set_running(false);
        }
        poll
    }
}
