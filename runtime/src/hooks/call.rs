//! The guard that lives as long as one call of a service.

use std::any::TypeId;
use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};

use super::active::Active;
use super::draft::{Describe, Draft, Entry};
use super::site::Site;
use super::{LISTENERS, Slot, thread};
use crate::observe::Show;
use crate::outside::{Heritage, Interception};

/// One word, so that it adds little to each stack frame. `None` while nobody is interested.
pub struct Call(Option<ManuallyDrop<Box<Active>>>);

impl Call {
    #[inline]
    pub fn enter<F: Fn(&mut Entry<'_>)>(site: &'static Site, describe: F) -> Call {
        match LISTENERS.load(Relaxed) {
            0 => Call(None),
            // A closure has its own type in each instantiation of the function around it.
            _ => Call::begin(site, typeid::of::<F>(), &describe),
        }
    }

    /// With no listener too, since a thread that a case started may go on after the case.
    #[inline]
    pub fn enter_external<F: Fn(&mut Entry<'_>)>(site: &'static Site, describe: F) -> Call {
        match (LISTENERS.load(Relaxed), Heritage::has_begun()) {
            (0, false) => Call(None),
            _ => Call::begin(site, typeid::of::<F>(), &describe),
        }
    }

    #[cold]
    #[inline(never)]
    fn begin(site: &'static Site, instance: TypeId, describe: Describe<'_>) -> Call {
        let active = thread::with(|thread| {
            // While panicking, a call cannot tell whether it panicked too, nor set a panic hook.
            // An external one must be kept from the real world all the same.
            let is_ours = thread.busy.get();
            if site.external.is_none() && (is_ours || std::thread::panicking()) {
                return None;
            }
            thread.unobserved(|| Active::begin(thread, site, instance, describe, is_ours))?
        });
        Call(active.flatten().map(ManuallyDrop::new))
    }

    #[inline]
    pub fn exit(&mut self, observe: &dyn Fn(&mut Draft)) {
        if let Some(active) = &mut self.0 {
            active.exit(observe);
        }
    }

    /// Whether the body of an external function must not run.
    #[inline]
    pub fn is_answered(&self) -> bool {
        self.0
            .as_ref()
            .and_then(|active| active.interception.as_ref())
            .is_some_and(|interception| !interception.is_live)
    }

    fn interception(&mut self) -> Option<&mut Interception> {
        self.0.as_mut()?.interception.as_deref_mut()
    }

    /// Comes before the answer of an `async fn`, and waits if the call is one that its caller cancels.
    pub fn stall(&mut self) -> impl Future<Output = ()> + use<'_> {
        let silence = self
            .interception()
            .and_then(|interception| interception.silence());
        async move {
            if let Some(silence) = silence {
                self.follow(std::pin::pin!(silence)).await;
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
        if let Some(active) = &mut self.0 {
            thread::with(|thread| active.set_running(thread, is_running));
        }
    }

    /// Runs the body of an `async fn`, as the current call only while it is being polled.
    pub fn follow<'c, F>(&'c mut self, body: Pin<&'c mut F>) -> Follow<'c, F> {
        Follow { call: self, body }
    }
}

impl Drop for Call {
    #[inline]
    fn drop(&mut self) {
        if let Some(active) = self.0.take() {
            ManuallyDrop::into_inner(active).end();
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
