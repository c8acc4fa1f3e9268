//! The record of a call while it runs.

use std::any::type_name;
use std::fmt::Debug;
use std::ops::Deref;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::Slot;
use super::site::{Detail, Instance, Site};
use super::thread::Thread;
use super::traceparent::Parent;
use crate::lock;
use crate::model::digest;
use crate::observe::{Observer, Show};
use crate::recorder::{Live, Recorder};
use crate::recording::{Call, Link, Outcome};
use crate::value::Value;

const MAX_NESTED_CALLS: u32 = 256;

/// The closure in which an expansion lists a function's types and arguments.
pub(super) type Describe<'d> = &'d dyn Fn(&mut Entry<'_>);

/// What that closure is asked for: the types once, the arguments on every call.
pub enum Entry<'e> {
    Types(&'e mut Types),
    /// Later calls run the closure too, so that the first covers no edge of its own.
    Nothing,
    /// An argument that has `false` in the list is not looked at.
    Args(&'e mut Observer, &'e mut Vec<Value>, &'e [bool]),
}

#[derive(Default)]
pub struct Types {
    pub(super) self_type: Option<&'static str>,
    pub(super) generics: Vec<(String, String)>,
    pub(super) params: Vec<(String, String)>,
    pub(super) result: Option<&'static str>,
}

impl Entry<'_> {
    pub fn self_type<T: ?Sized>(&mut self) {
        if let Entry::Types(types) = self {
            types.self_type = Some(type_name::<T>());
        }
    }

    pub fn type_param<T: ?Sized>(&mut self, name: &str) {
        self.const_param(name, &format_args!("{}", type_name::<T>()));
    }

    pub fn const_param(&mut self, name: &str, value: &dyn Debug) {
        if let Entry::Types(types) = self {
            types.generics.push((name.to_owned(), format!("{value:?}")));
        }
    }

    pub fn result<R>(&mut self, _: Slot<R>, has_name: bool) {
        if has_name && let Entry::Types(types) = self {
            types.result = Some(type_name::<R>());
        }
    }

    pub fn arg<T>(&mut self, name: &str, value: &T, show: Show<T>) {
        match self {
            Entry::Nothing => {}
            Entry::Types(types) => types.param(name, type_name::<T>()),
            Entry::Args(_, args, wanted) if wanted.get(args.len()) == Some(&false) => {
                args.push(Value::Opaque)
            }
            Entry::Args(observer, args, _) => args.push(observer.whole(value, show)),
        }
    }

    pub fn reference<R: Deref>(&mut self, name: &str, reference: &R, show: Show<R::Target>) {
        match self {
            Entry::Nothing => {}
            Entry::Types(types) => types.param(name, type_name::<R>()),
            Entry::Args(_, args, wanted) if wanted.get(args.len()) == Some(&false) => {
                args.push(Value::Opaque)
            }
            Entry::Args(observer, args, _) => {
                args.push(observer.whole_reference(&**reference, show))
            }
        }
    }

    pub fn hidden(&mut self, name: &str) {
        match self {
            Entry::Nothing => {}
            Entry::Types(types) => types.param(name, ""),
            Entry::Args(_, args, _) => args.push(Value::Opaque),
        }
    }
}

impl Types {
    fn param(&mut self, name: &str, type_name: &str) {
        self.params.push((name.to_owned(), type_name.to_owned()));
    }
}

/// Where a reference parameter pointed at entry, since the body may move the parameter itself.
pub struct Pointer<T: ?Sized> {
    target: *const T,
    pub show: Show<T>,
}

impl<T: ?Sized> Pointer<T> {
    #[inline(always)]
    pub fn to(target: &T, show: Show<T>) -> Self {
        Pointer { target, show }
    }
}

impl<T: ?Sized> Clone for Pointer<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Pointer<T> {}

// SAFETY: it goes only where the future that holds the reference goes, and that reference decides
// whether the future can be sent or shared.
unsafe impl<T: ?Sized> Send for Pointer<T> {}
// SAFETY: as above.
unsafe impl<T: ?Sized> Sync for Pointer<T> {}

/// A call that is being recorded. The closure of an expansion's exit hook fills it in.
pub struct Draft {
    recorder: &'static Recorder,
    site: &'static Site,
    instance: &'static Instance,
    observer: Observer,
    call: Live,
    pub(super) is_kept: bool,
    /// How often calls without a context had begun or ended, when this one began.
    strays: u64,
    /// It may lack a parent all the same, if the call that spawned its task has returned.
    has_context: bool,
}

impl Draft {
    pub fn result<R>(&mut self, result: &R, show: Show<R>) {
        self.call.outcome = Outcome::Returned(self.observer.whole(result, show));
    }

    /// For a function whose result cannot pass the hook. A panic overrides it.
    pub fn opaque(&mut self) {
        self.call.outcome = Outcome::Returned(Value::Opaque);
    }

    pub fn after<T: ?Sized>(&mut self, name: &str, pointer: Pointer<T>, unique: bool) {
        if let Some(position) = self.position(name, unique) {
            // SAFETY: the reference is valid for the whole call, the body is done with it, and the
            // result does not hold it.
            let value = self
                .observer
                .whole_reference(unsafe { &*pointer.target }, pointer.show);
            self.call.after.push((position, value));
        }
    }

    fn position(&self, name: &str, unique: bool) -> Option<usize> {
        if unique && self.instance.result_may_borrow {
            return None;
        }
        self.call
            .signature
            .params
            .iter()
            .position(|(param, _)| param == name)
    }

    /// It is large, so it is put in its place before it [begins](Draft::begin).
    #[inline]
    pub(super) fn new(
        recorder: &'static Recorder,
        site: &'static Site,
        instance: &'static Instance,
        detail: Detail,
    ) -> Draft {
        Draft {
            recorder,
            site,
            instance,
            observer: recorder.observer(!detail.views),
            strays: 0,
            is_kept: detail.is_kept,
            has_context: false,
            call: Call {
                signature: &instance.signature,
                start: 0,
                end: 0,
                parent: None,
                thread: 0,
                args: Vec::new(),
                after: Vec::new(),
                outcome: Outcome::Unseen,
                truncated: false,
            },
        }
    }

    pub(super) fn begin(
        &mut self,
        describe: Describe<'_>,
        parent: Option<u64>,
        has_context: bool,
        thread: u64,
    ) {
        let (recorder, instance, call) = (self.recorder, self.instance, &mut self.call);
        self.observer.packs =
            recorder.packs() && instance.headers.is_none() && !instance.secrets.names_fields();
        call.args = Vec::with_capacity(instance.signature.params.len());
        describe(&mut Entry::Args(&mut self.observer, &mut call.args, &[]));
        // Now, and not at the end: the call may pass a secret on, or never end.
        (recorder.secrets).learn_from_args(&mut call.args, &instance.secrets);
        recorder.rewrite_if_due();
        (call.start, call.parent, call.thread) = (recorder.tick(thread), parent, thread);
        (self.strays, self.has_context) =
            (recorder.strays(call.signature, has_context), has_context);
    }

    pub(super) fn start(&self) -> u64 {
        self.call.start
    }

    /// The digest of its arguments, to compare runs by. Nothing is hidden that the caller could have done.
    pub(super) fn beginning(&self) -> (u16, bool) {
        (
            digest(&self.call.signature.label(), &self.call.args) as u16,
            false,
        )
    }

    /// The digest of its results, and whether any is hidden.
    pub(super) fn end(&self, panicked: bool) -> (u16, bool) {
        let result = match &self.call.outcome {
            Outcome::Returned(result) if !panicked => result,
            _ => &Value::Opaque,
        };
        let after = |at: usize| self.call.after.iter().find(|after| after.0 == at);
        let params = self.call.signature.params.iter().enumerate();
        let is_hidden = is_partial(result)
            || (params.filter(|(_, (_, ty))| ty.starts_with("&mut ")))
                .any(|(at, _)| after(at).is_none_or(|(_, value)| is_partial(value)));
        let values = self
            .call
            .after
            .iter()
            .map(|(_, value)| value)
            .chain([result]);
        (
            digest(if panicked { "panic" } else { "end" }, values) as u16,
            is_hidden,
        )
    }

    pub(super) fn request_in_headers(&self) -> Option<Parent> {
        Parent::among(self.call.args.get(self.instance.headers?)?)
    }

    pub(super) fn meter(&self) -> impl Sized + use<> {
        self.is_kept.then(|| self.recorder.meter())
    }

    /// Takes in how the call ended.
    pub(super) fn conclude(&mut self, panic: Option<String>) {
        if let Some(message) = panic {
            self.call.outcome = Outcome::Panicked(message);
        }
        self.recorder
            .secrets
            .learn_from_outcome(&mut self.call, &self.instance.secrets);
        if self.observer.has_redacted {
            self.instance.secrets.note_secret();
        }
    }

    pub(super) fn finish(
        &mut self,
        tree: Option<&Tree>,
        truncated: bool,
        is_root: bool,
        on: &Thread,
    ) {
        let (recorder, usage, call) = (self.recorder, &self.site.usage, &mut self.call);
        let thread = on.id();
        call.end = recorder.tick(thread).max(call.start + 1);
        // A call that lost its context may have been this one's.
        let met_stray = recorder.strays(call.signature, self.has_context) != self.strays
            && !call.signature.site.is_external;
        call.truncated = truncated || met_stray;
        if recorder.rations() {
            usage.viewed(self.observer.viewed_nodes);
        }
        let mut finished = tree.map(|tree| lock(&tree.finished));
        if !is_root && let Some(Some(waiting)) = finished.as_deref_mut() {
            return waiting.calls.push(call.take(call.signature));
        }
        let Batch { mut calls, links } = finished
            .and_then(|mut finished| finished.take())
            .unwrap_or_default();
        let on_news = &|| usage.repeats.forget();
        let bytes = if calls.is_empty() {
            recorder.write(thread, std::slice::from_mut(call), &links, on_news)
        } else {
            calls.push(call.take(call.signature));
            recorder.write(thread, &mut calls, &links, on_news)
        };
        if recorder.rations() {
            usage.wrote(bytes);
            on.bytes.set(on.bytes.get() + bytes as u64);
        }
    }
}

fn is_partial(value: &Value) -> bool {
    let content = value.content();
    matches!(content, Value::Opaque | Value::Capped) || content.children().any(is_partial)
}

#[derive(Default)]
struct Batch {
    calls: Vec<Live>,
    links: Vec<Link>,
}

/// A top-level call and all that it calls, which are written together.
pub(super) struct Tree {
    room: AtomicU32,
    /// `None` once they are written. A future that outlives its caller is then written alone.
    finished: Mutex<Option<Batch>>,
}

impl Tree {
    pub fn new(has_room: bool) -> Tree {
        Tree {
            room: AtomicU32::new(if has_room { MAX_NESTED_CALLS } else { 0 }),
            finished: Mutex::new(Some(Batch::default())),
        }
    }

    pub fn is_open(&self) -> bool {
        lock(&self.finished).is_some()
    }

    /// It waits for its call, unless that is written already or has very many.
    pub fn link(&self, recorder: &Recorder, link: Link) {
        if let Some(waiting) = &mut *lock(&self.finished)
            && waiting.links.len() < MAX_NESTED_CALLS as usize
        {
            return waiting.links.push(link);
        }
        recorder.write(0, &mut [], &[link], &|| ());
    }

    /// Takes the place of one nested call, if there is one left.
    pub fn reserve(&self) -> bool {
        self.room.load(Relaxed) > 0
            && self
                .room
                .fetch_update(Relaxed, Relaxed, |room| room.checked_sub(1))
                .is_ok()
    }
}
