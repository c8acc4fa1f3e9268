//! Each thread's state. It has no destructor, so it can be used while a thread is being torn down.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::num::NonZeroU64;
use std::panic::{AssertUnwindSafe, PanicHookInfo, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use super::draft::Tree;
use super::links::Position;
use super::scope::Scope;
use super::site::Instance;
use super::traceparent::Parent;
use super::watch::Watch;

/// A call in progress, as the calls that it makes see it.
pub(super) struct Frame {
    /// If a call is not recorded, neither are the calls that it makes.
    pub is_recorded: bool,
    /// A top-level call has none until it makes a call, as many never do.
    pub tree: OnceLock<Arc<Tree>>,
    pub start: u64,
    pub depth: u32,
    /// A [`Calls`](super::Calls) lists this call or one around it.
    pub listed: bool,
    pub truncated: AtomicBool,
    pub instance: &'static Instance,
    /// It is an external call, or inside one. What that calls is the provider's business.
    pub is_outside: bool,
    /// It stands for the call in a task that the call spawned, which may outlive it.
    pub is_carried: bool,
    /// It runs in a task whose handle was thrown away.
    pub is_detached: bool,
    /// `None` if the call is not being recorded.
    pub position: Option<Position>,
}

/// The call that a thread is in.
#[derive(Default)]
pub(super) enum Current {
    #[default]
    Nothing,
    /// A top-level call, with its start if it is recorded. Many make no call, and so need no frame.
    Lone(&'static Instance, Option<NonZeroU64>),
    Frame(Arc<Frame>),
}

#[derive(PartialEq)]
pub(super) enum Whereabouts {
    /// In no call, and in no request of a transaction.
    Top,
    /// In a lone call that is not recorded.
    LeftOut,
    Elsewhere,
}

impl Frame {
    /// The frame of a top-level call that is not recorded.
    pub fn new(instance: &'static Instance) -> Frame {
        Frame {
            is_recorded: false,
            tree: OnceLock::new(),
            start: 0,
            depth: 1,
            listed: false,
            truncated: AtomicBool::new(false),
            instance,
            is_outside: false,
            is_carried: false,
            is_detached: false,
            position: None,
        }
    }

    pub fn tree(&self) -> Option<&Arc<Tree>> {
        self.is_recorded
            .then(|| self.tree.get_or_init(|| Arc::new(Tree::new(true))))
    }

    pub fn carried(&self) -> Frame {
        Frame {
            tree: self.tree().cloned().map(OnceLock::from).unwrap_or_default(),
            truncated: AtomicBool::new(false),
            is_carried: true,
            ..*self
        }
    }
}

pub(super) struct Thread {
    /// Our own code is running, so any service that is called now was called by us.
    pub busy: Cell<bool>,
    pub muted: Cell<bool>,
    id: Cell<u64>,
    /// How many calls this thread has recorded.
    pub calls: Cell<u64>,
    /// How many bytes those took.
    pub bytes: Cell<u64>,
    /// How many it has begun that sampling had a say in.
    pub behaviours: Cell<u64>,
    pub current: Cell<Current>,
    pub watch: Cell<Option<Weak<Watch>>>,
    pub scope: Cell<Option<Arc<Scope>>>,
    /// The request that a wrapper says it is answering.
    pub received: Cell<Option<Parent>>,
    pub panic_message: Cell<Option<String>>,
}

thread_local! {
    static THREAD: ManuallyDrop<Thread> = const {
        ManuallyDrop::new(Thread {
            busy: Cell::new(false),
            muted: Cell::new(false),
            id: Cell::new(0),
            calls: Cell::new(0),
            bytes: Cell::new(0),
            behaviours: Cell::new(0),
            current: Cell::new(Current::Nothing),
            watch: Cell::new(None),
            scope: Cell::new(None),
            received: Cell::new(None),
            panic_message: Cell::new(None),
        })
    };
}

/// `None` only on a platform that takes thread-local storage away from a thread that still runs.
pub(super) fn with<R>(action: impl FnOnce(&Thread) -> R) -> Option<R> {
    THREAD.try_with(|thread| action(thread)).ok()
}

impl Thread {
    pub fn id(&self) -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        if self.id.get() == 0 {
            self.id.set(NEXT.fetch_add(1, Ordering::Relaxed));
        }
        self.id.get()
    }

    pub fn frame(&self) -> Option<Arc<Frame>> {
        let frame = match self.current.take() {
            Current::Nothing => return None,
            Current::Lone(instance, start) => {
                let mut frame = Frame::new(instance);
                if let Some(start) = start {
                    (frame.is_recorded, frame.start) = (true, start.get());
                    frame.place(None, None, None);
                }
                Arc::new(frame)
            }
            Current::Frame(frame) => frame,
        };
        self.current.set(Current::Frame(Arc::clone(&frame)));
        Some(frame)
    }

    #[inline]
    pub fn whereabouts(&self) -> Whereabouts {
        // SAFETY: nothing can set either while they are looked at.
        match unsafe { (&*self.current.as_ptr(), &*self.watch.as_ptr()) } {
            (Current::Nothing, None) if self.received.get().is_none() => Whereabouts::Top,
            (Current::Lone(_, None), None) => Whereabouts::LeftOut,
            _ => Whereabouts::Elsewhere,
        }
    }

    pub fn scope(&self) -> Option<Arc<Scope>> {
        let scope = self.scope.take();
        self.scope.set(scope.clone());
        scope
    }

    pub fn watcher(&self) -> Option<Arc<Watch>> {
        let weak = self.watch.take()?;
        let watch = weak.upgrade()?;
        self.watch.set(Some(weak));
        Some(watch)
    }

    /// Runs our own code: the services that it calls are not seen, and a panic goes no further.
    pub fn unobserved<R>(&self, action: impl FnOnce() -> R) -> Option<R> {
        let _error = super::os_error::KeptError::new();
        let was_busy = self.busy.replace(true);
        let outcome = catch_unwind(AssertUnwindSafe(action));
        self.busy.set(was_busy);
        outcome.ok()
    }
}

pub(crate) fn unobserved(action: impl FnOnce()) {
    with(|thread| thread.unobserved(action));
}

/// Keeps a panic's message for the calls that it unwinds. Returns whether the panic is the
/// program's own, and not one that observing provoked.
pub(crate) fn note_panic(panic: &PanicHookInfo<'_>) -> bool {
    let own = with(|thread| {
        let own = !thread.busy.get();
        if own && thread.frame().is_some() {
            let payload = panic.payload();
            thread
                .panic_message
                .set(crate::panic_message(payload).map(str::to_owned));
        }
        own
    });
    own.unwrap_or(true)
}

/// While it lives, nothing is recorded on this thread.
pub(crate) struct Muted {
    was_muted: bool,
}

impl Muted {
    pub fn begin() -> Muted {
        let was_muted = with(|thread| thread.muted.replace(true));
        Muted {
            was_muted: was_muted == Some(true),
        }
    }
}

impl Drop for Muted {
    fn drop(&mut self) {
        with(|thread| thread.muted.set(self.was_muted));
    }
}
