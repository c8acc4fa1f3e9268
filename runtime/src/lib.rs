//! Records what a component's services really do, for `cargo selftest` to turn into tests.
//!
//! ```
//! pub struct Cart {
//!     cents: u32,
//! }
//!
//! #[selftest::component]
//! impl Cart {
//!     pub fn add(&mut self, cents: u32) -> u32 {
//!         self.cents += cents;
//!         self.cents
//!     }
//! }
//!
//! assert_eq!(Cart { cents: 5 }.add(10), 15);
//! ```
//!
//! Without the `hooks` feature the attributes leave each function exactly as written. With it,
//! they record calls once `cargo selftest` has armed them.
#![cfg_attr(not(feature = "recording"), no_std)]

#[cfg(all(feature = "sources", not(feature = "recording")))]
extern crate std;
// For the attributes that `source` uses.
#[cfg(all(feature = "sources", feature = "instrumented"))]
extern crate self as selftest;

#[cfg(feature = "recording")]
pub mod arbiter;
#[cfg(feature = "recording")]
pub mod call_digests;
mod case;
mod context;
#[cfg(feature = "embed")]
pub mod deploy;
mod embedding;
#[cfg(feature = "instrumented")]
mod hooks;
#[cfg(feature = "instrumented")]
mod listeners;
#[cfg(feature = "recording")]
mod mix;
#[cfg(feature = "recording")]
pub mod model;
#[cfg(feature = "instrumented")]
mod observe;
#[cfg(feature = "instrumented")]
mod outside;
#[cfg(feature = "instrumented")]
mod recorder;
#[cfg(feature = "recording")]
pub mod recording;
#[cfg(any(feature = "schedule", feature = "testlets"))]
pub mod report;
#[cfg(feature = "schedule")]
pub mod schedule;
#[cfg(feature = "recording")]
pub mod secrets;
mod set_up;
#[cfg(feature = "recording")]
mod sort;
#[cfg(feature = "sources")]
pub mod source;
#[cfg(feature = "instrumented")]
pub mod state;
mod switch;
mod tear_down;
#[cfg(feature = "testlets")]
pub mod testlet;
pub mod trace;
mod trace_header;
#[cfg(feature = "recording")]
pub mod value;
#[cfg(feature = "recording")]
pub mod verdict;
#[cfg(feature = "recording")]
pub mod visit;
#[cfg(feature = "recording")]
#[doc(hidden)]
pub mod wire;

#[cfg(feature = "testlets")]
pub use selftest_macros::testlets;
#[cfg(feature = "instrumented")]
pub use selftest_macros::{
    HookedObserve as Observe, hooked_component as component, hooked_external as external,
    hooked_service as service,
};
#[cfg(not(feature = "instrumented"))]
pub use selftest_macros::{Observe, component, external, service};
pub use selftest_macros::{case, category, fixture, mount, private_cases, skip};

pub use crate::case::block_on;
pub use crate::context::{in_context, in_context_fn};
pub use crate::embedding::{deploy_hook, embed};
#[cfg(feature = "instrumented")]
pub use crate::hooks::Calls;
#[cfg(feature = "instrumented")]
pub use crate::outside::{expect, expect_alongside, expect_cancelled, stub};
pub use crate::set_up::{set_up, set_up_async};
pub use crate::switch::{dropped_behaviours, set_recording};
pub use crate::tear_down::tear_down;

/// What the attributes expand to. None of it is public API, and some is sound only as they use it.
#[doc(hidden)]
pub mod __private {
    pub use selftest_macros::{public_suite, references};

    pub use crate::__answers as answers;
    pub use crate::__embedded as embedded;
    pub use crate::case::run_test;
    #[cfg(feature = "instrumented")]
    pub use crate::case::trial::{ending_of, observe};
    pub use crate::case::with_output;
    #[cfg(feature = "instrumented")]
    pub use crate::context::{detached, detached_fn};
    #[cfg(feature = "embed")]
    pub use crate::deploy::registry::{
        EmbeddedCase, Node, Setting, Suite, enter_case, enter_suite,
    };
    #[cfg(feature = "embed")]
    pub use crate::deploy::scenario;
    #[cfg(all(feature = "embed", feature = "testlets"))]
    pub use crate::deploy::testlets::enter_testlets;
    #[cfg(feature = "instrumented")]
    pub use crate::hooks::{
        Call, External, Flow, Pointer, Site, Slot, Try, Usage, capture, enter_answers,
    };
    #[cfg(feature = "instrumented")]
    pub use crate::observe::{Observe, Observer, Probe, unknown};
    #[cfg(feature = "instrumented")]
    pub use crate::outside::isolate;
    #[cfg(feature = "instrumented")]
    pub use crate::recorder::tap;
}

/// Locks one of our own mutexes. Poison is ignored, since a hook must never panic.
#[cfg(feature = "recording")]
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// The text that a panic was given, if it was given one.
#[cfg(feature = "instrumented")]
fn panic_message(payload: &(dyn std::any::Any + Send)) -> Option<&str> {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    owned.or_else(|| payload.downcast_ref::<&str>().copied())
}
