//! What an instrumented function calls on its way in and out.

mod active;
pub(crate) mod answer;
mod arming;
mod begin;
mod call;
pub(crate) mod compare;
mod context;
mod draft;
mod exits;
pub(crate) mod interception;
mod interest;
pub(crate) mod links;
mod os_error;
mod plan;
mod scope;
pub(crate) mod script;
pub(crate) mod silence;
mod site;
mod stop;
mod thread;
pub(crate) mod thread_mark;
pub(crate) mod traceparent;
mod trail;
mod watch;

pub use self::call::Call;
pub(crate) use self::context::Context;
pub use self::draft::Pointer;
pub use self::exits::{Flow, Slot, Try, capture};
pub use self::interception::External;
pub(crate) use self::scope::{Entered, Scope, Witness};
pub(crate) use self::site::Instance;
pub use self::site::{Site, Usage};
pub(crate) use self::stop::{Stop, stop};
pub(crate) use self::thread::{Muted, unobserved};
pub use self::watch::Calls;
