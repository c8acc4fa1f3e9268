//! The guard that lives as long as one call of a service.

use std::any::TypeId;
use std::mem::ManuallyDrop;
use std::num::NonZeroU64;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};

use super::draft::{Describe, Draft, Entry, Tree};
use super::plan::Plan;
use super::scope::Scope;
use super::site::{Detail, Instance, Site};
use super::thread::{self, Current, Frame, Thread, Whereabouts};
use super::{LISTENERS, Slot};
use crate::lock;
use crate::observe::Show;
use crate::outside::{Heritage, Interception};
use crate::recorder::Recorder;

/// One word, so that it adds little to each stack frame. `None` while nobody is interested.
pub struct Call(Option<ManuallyDrop<Box<Active>>>);

struct Active {
    /// Its own frame, or while it is running on a thread, the one that was current before it.
    /// They trade places, which costs no count of references.
    frame: Current,
    is_running: bool,
    instance: &'static Instance,
    draft: Option<Draft>,
    /// It is written with the calls that it makes, and not with its caller.
    is_root: bool,
    interception: Option<Box<Interception>>,
    /// The case whose course the draft is for, if it is not for a recording.
    followed: Option<Arc<Scope>>,
}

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

impl Active {
    #[inline(always)]
    fn new(instance: &'static Instance, is_root: bool) -> Box<Active> {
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

    #[inline]
    fn begin(
        thread: &Thread,
        site: &'static Site,
        key: TypeId,
        describe: Describe<'_>,
        is_ours: bool,
    ) -> Option<Box<Active>> {
        let is_heard = !(thread.muted.get() || is_ours || std::thread::panicking());
        let recorder = is_heard.then(Recorder::armed).flatten();
        // The two commonest calls in production need no frame, where no case could be about.
        if let Some(recorder) = recorder.filter(|recorder| recorder.is_in_production())
            && !Heritage::has_begun()
        {
            let instance = site.instance(key, describe);
            match thread.whereabouts() {
                Whereabouts::Top if site.external.is_none() && instance.headers.is_none() => {
                    return Some(Active::begin_lone(
                        thread, recorder, site, instance, describe,
                    ));
                }
                Whereabouts::LeftOut
                    if site.usage.is_late() && !instance.secrets.has_met_secret() =>
                {
                    return None;
                }
                _ => {}
            }
        }
        Active::begin_framed(thread, recorder, (site, key), describe, is_ours)
    }

    fn begin_lone(
        thread: &Thread,
        recorder: &'static Recorder,
        site: &'static Site,
        instance: &'static Instance,
        describe: Describe<'_>,
    ) -> Box<Active> {
        let (mut active, mut start) = (Active::new(instance, true), None);
        if let Some(detail) = Plan::new(recorder, site, &instance.secrets, None, thread).detail() {
            let draft =
                (active.draft).get_or_insert_with(|| Draft::new(recorder, site, instance, detail));
            draft.begin(describe, (None, false, thread.id()));
            start = NonZeroU64::new(draft.start()).filter(|_| detail.is_kept);
        }
        active.is_running = true;
        thread.current.set(Current::Lone(instance, start));
        active
    }

    #[inline(never)]
    fn begin_framed(
        thread: &Thread,
        recorder: Option<&'static Recorder>,
        (site, key): (&'static Site, TypeId),
        describe: Describe<'_>,
        is_ours: bool,
    ) -> Option<Box<Active>> {
        let (parent, watcher, scope) = (thread.frame(), thread.watcher(), thread.scope());
        let is_inside_external = parent.as_ref().is_some_and(|parent| parent.is_outside);
        let is_in_case = || {
            scope.as_ref().map_or_else(Heritage::is_marked, |scope| {
                !lock(&scope.script).is_suspended
            })
        };
        let intercepted = site
            .external
            .filter(|_| !is_inside_external && is_in_case());
        // A spawned task may run for ever, so each call that it makes is written as it ends.
        let is_root = parent.as_ref().is_none_or(|parent| parent.is_carried);
        let plan = recorder.map_or(Plan::Skip, |recorder| {
            let secrets = &site.instance(key, describe).secrets;
            Plan::new(recorder, site, secrets, parent.as_deref(), thread)
        });
        let has_room = plan == Plan::Record;
        // Below a call that is left out, all are: only the top one needs a frame to say so.
        let is_tracked = plan != Plan::Skip || (recorder.is_some() && is_root);
        if watcher.is_none() && scope.is_none() && intercepted.is_none() && !is_tracked {
            return None;
        }

        let instance = site.instance(key, describe);
        if let Some(scope) = &scope {
            describe(&mut Entry::Nothing);
            // What a live call does inside is part of its answer.
            if !is_inside_external {
                let provider = site.external.and_then(|external| external.provider);
                lock(&scope.trail).enter(
                    instance,
                    provider,
                    parent.as_ref().map(|parent| parent.instance),
                );
            }
        }
        let mut frame = Frame {
            depth: parent
                .as_ref()
                .filter(|_| !is_root)
                .map_or(1, |parent| parent.depth + 1),
            is_outside: is_inside_external || site.external.is_some(),
            is_detached: parent.as_ref().is_some_and(|parent| parent.is_detached),
            ..Frame::new(instance)
        };
        if let (Some(parent), Some(watcher)) = (&parent, watcher) {
            frame.listed = parent.listed || watcher.list(&instance.component, site.function);
        }
        if let (None, None, Some(scope)) = (&parent, site.external, &scope) {
            lock(&scope.script).consumer = Some(instance);
        }
        let mut active = Active::new(instance, is_root);
        let mut followed = None;
        if cfg!(feature = "hooks")
            && !(has_room || is_inside_external || is_ours || std::thread::panicking())
            && let Some(scope) = &scope
            && let Some(observer) = { lock(&scope.trail).observer() }
        {
            let mut draft = Box::new(Draft::new(observer, site, instance, Detail::FULL));
            draft.begin(describe, (None, true, thread.id()));
            let caller = parent.as_ref().map(|parent| parent.instance);
            lock(&scope.trail).beat(caller, draft.beginning());
            followed = Some((draft, Arc::clone(scope)));
        }
        active.interception = intercepted.map(|external| {
            let consumer = (
                parent.as_ref().map(|parent| parent.instance),
                frame.is_detached,
            );
            Box::new(Interception::begin(
                scope,
                (instance, external),
                consumer,
                |observer, wanted| {
                    let mut args = Vec::new();
                    describe(&mut Entry::Args(observer, &mut args, wanted));
                    args
                },
            ))
        });
        if let Some(recorder) = recorder {
            let frames = (&mut frame, parent.as_deref());
            active.begin_draft(thread, (recorder, plan), site, describe, frames);
        }
        if let Some((draft, scope)) = followed {
            (active.draft, active.followed) = (Some(*draft), Some(scope));
        }
        active.frame = Current::Frame(Arc::new(frame));
        active.set_running(thread, true);
        Some(active)
    }

    fn begin_draft(
        &mut self,
        thread: &Thread,
        (recorder, plan): (&'static Recorder, Plan),
        site: &'static Site,
        describe: Describe<'_>,
        (frame, parent): (&mut Frame, Option<&Frame>),
    ) {
        let (instance, is_root) = (self.instance, self.is_root);
        let detail = match plan {
            Plan::Record if recorder.rations() && site.external.is_none() => {
                site.usage.admit(is_root, thread.calls.get())
            }
            _ => plan.detail(),
        };
        let Some(detail) = detail else {
            recorder.strays(&instance.signature, parent.is_some());
            return;
        };
        let caller =
            parent.filter(|parent| !is_root || parent.tree().is_some_and(|tree| tree.is_open()));
        let origin = (
            caller.map(|caller| caller.start),
            parent.is_some(),
            thread.id(),
        );
        let draft =
            (self.draft).get_or_insert_with(|| Draft::new(recorder, site, instance, detail));
        draft.begin(describe, origin);
        if !detail.is_kept {
            return;
        }
        thread.calls.set(thread.calls.get() + 1);
        let tree = match parent.filter(|_| !is_root) {
            Some(parent) => parent.tree().cloned(),
            None => (!detail.nested_calls).then(|| Arc::new(Tree::new(false))),
        };
        (frame.is_recorded, frame.start) = (true, draft.start());
        if let Some(tree) = tree {
            frame.tree = tree.into();
        }
        frame.join(
            recorder,
            parent,
            thread.received.get(),
            draft.request_in_headers(),
        );
    }

    /// Returns whether that is a change.
    fn set_running(&mut self, thread: &Thread, is_running: bool) -> bool {
        let is_change = std::mem::replace(&mut self.is_running, is_running) != is_running;
        if is_change {
            self.frame = thread.current.replace(std::mem::take(&mut self.frame));
        }
        is_change
    }

    #[cold]
    #[inline(never)]
    fn exit(&mut self, observe: &dyn Fn(&mut Draft)) {
        if let Some(draft) = &mut self.draft {
            thread::unobserved(|| {
                let _meter = draft.meter();
                observe(draft);
            });
        }
    }

    /// The box is freed here, and not in each service.
    #[cold]
    #[inline(never)]
    fn end(mut self: Box<Self>) {
        thread::with(|thread| {
            // A suspended future that some other panic drops did not panic itself.
            let panicked = self.set_running(thread, false) && std::thread::panicking();
            if panicked && let Some(scope) = thread.scope() {
                lock(&scope.trail).unwind(self.instance);
            }
            if cfg!(feature = "hooks")
                && let (Some(scope), Some(draft)) = (&self.followed, &self.draft)
            {
                lock(&scope.trail).beat(Some(self.instance), draft.end(panicked));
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
                let _meter = draft.meter();
                draft.conclude(panic);
                if draft.is_kept {
                    draft.finish(
                        tree.map(Arc::as_ref),
                        is_truncated,
                        self.is_root,
                        thread.id(),
                    );
                }
            });
        });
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

impl Call {
    #[inline]
    fn set_running(&mut self, is_running: bool) {
        if let Some(active) = &mut self.0 {
            thread::with(|thread| active.set_running(thread, is_running));
        }
    }
}
