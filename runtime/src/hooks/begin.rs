//! Who is interested in a call that begins: the recorder, a case, or a list of calls.

use std::any::TypeId;
use std::num::NonZeroU64;
use std::sync::Arc;

use super::active::Active;
use super::answered;
use super::draft::{Describe, Draft, Entry, Tree};
use super::interception::Interception;
use super::interest::Interest;
use super::plan::Plan;
use super::site::{Detail, Instance, Site};
use super::thread::{Current, Frame, Thread, Whereabouts};
use super::thread_mark::ThreadMark;
use crate::lock;
use crate::recorder::Recorder;

impl Active {
    #[inline]
    pub fn begin(
        thread: &Thread,
        site: &'static Site,
        key: TypeId,
        describe: Describe<'_>,
        is_ours: bool,
    ) -> Interest {
        let is_heard = !(thread.muted.get() || is_ours || std::thread::panicking());
        let recorder = is_heard.then(super::arming::recorder).flatten();
        let heard = recorder.map(|recorder| (recorder, site.instance(key, describe)));
        // The two commonest calls in production need no frame, where no case could be about.
        if let Some((recorder, instance)) = heard
            && recorder.is_in_production()
            && !ThreadMark::has_begun()
        {
            match thread.whereabouts() {
                Whereabouts::Top if site.external.is_none() && instance.headers.is_none() => {
                    return Active::begin_lone(thread, recorder, site, instance, describe);
                }
                Whereabouts::LeftOut
                    if site.usage.is_late() && !instance.secrets.has_met_secret() =>
                {
                    return Interest::Nobody;
                }
                _ => {}
            }
        }
        if let Some((recorder, instance)) = heard
            && recorder.cuts_loops()
            && site.external.is_none()
            && !ThreadMark::has_begun()
        {
            match thread.whereabouts() {
                Whereabouts::Top
                    if !instance.takes_primitives && site.usage.is_repeated(thread.bytes.get()) =>
                {
                    thread.current.set(Current::Lone(instance, None));
                    return Interest::LeftOut(instance);
                }
                Whereabouts::LeftOut => return Interest::Nobody,
                _ => {}
            }
        }
        Active::begin_framed(thread, heard, (site, key), describe, is_ours)
            .map_or(Interest::Nobody, Interest::from)
    }

    fn begin_lone(
        thread: &Thread,
        recorder: &'static Recorder,
        site: &'static Site,
        instance: &'static Instance,
        describe: Describe<'_>,
    ) -> Interest {
        let Some(detail) = Plan::new(recorder, site, &instance.secrets, None, thread).detail()
        else {
            thread.current.set(Current::Lone(instance, None));
            return Interest::LeftOut(instance);
        };
        let mut active = Active::new(instance, true);
        let draft =
            (active.draft).get_or_insert_with(|| Draft::new(recorder, site, instance, detail));
        let _meter = draft.meter();
        draft.begin(describe, None, false, thread.id());
        let start = NonZeroU64::new(draft.start()).filter(|_| detail.is_kept);
        active.is_running = true;
        thread.current.set(Current::Lone(instance, start));
        active.into()
    }

    #[inline(never)]
    fn begin_framed(
        thread: &Thread,
        heard: Option<(&'static Recorder, &'static Instance)>,
        (site, key): (&'static Site, TypeId),
        describe: Describe<'_>,
        is_ours: bool,
    ) -> Option<Box<Active>> {
        let (parent, watcher) = (thread.frame(), thread.watcher());
        let is_answered = site.external.is_some() && answered::is_on();
        let answers = is_answered.then(|| answered::scope_for(site.instance(key, describe)));
        let scope = answers.unwrap_or_else(|| thread.scope());
        let is_inside_external = parent.as_ref().is_some_and(|parent| parent.is_outside);
        let is_in_case = || {
            scope.as_ref().map_or_else(ThreadMark::is_marked, |scope| {
                !lock(&scope.script).is_suspended
            })
        };
        let intercepted = site
            .external
            .filter(|_| !is_inside_external && is_in_case());
        // A spawned task may run for ever, so each call that it makes is written as it ends.
        let is_root = parent.as_ref().is_none_or(|parent| parent.is_carried);
        let plan = heard.map_or(Plan::Skip, |(recorder, instance)| {
            Plan::new(recorder, site, &instance.secrets, parent.as_deref(), thread)
        });
        let has_room = plan == Plan::Record;
        // Below a call that is left out, all are: only the top one needs a frame to say so.
        let is_tracked = plan != Plan::Skip || (heard.is_some() && is_root);
        if watcher.is_none() && scope.is_none() && intercepted.is_none() && !is_tracked {
            return None;
        }

        let _meter = heard.filter(|_| has_room).map(|heard| heard.0.meter());
        let instance = heard.map_or_else(|| site.instance(key, describe), |(_, instance)| instance);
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
            draft.begin(describe, None, true, thread.id());
            let caller = parent.as_ref().map(|parent| parent.instance);
            lock(&scope.trail).note_digest(caller, draft.beginning());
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
        if let Some((recorder, _)) = heard {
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
        let caller = caller.map(|caller| caller.start);
        let draft =
            (self.draft).get_or_insert_with(|| Draft::new(recorder, site, instance, detail));
        draft.begin(describe, caller, parent.is_some(), thread.id());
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
}
