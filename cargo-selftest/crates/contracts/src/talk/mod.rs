//! Conversations between a consumer and a provider.
//!
//! On the consumer's side `sent` notes the calls that a run makes, and `slice` cuts each run down to
//! them. On the provider's, `player` turns a conversation into a `session`: `speak` makes each request, `write` and
//! `read` carry values over the wire as a `datum`, and `state` makes what the calls work on.
//! `exhaust` takes either side down every path, and `longer` past the bound on loops.

mod datum;
mod describe;
mod exhaust;
mod guards;
mod longer;
mod open_ended;
mod player;
mod read;
mod recorded;
mod reply;
pub mod sent;
mod session;
mod slice;
mod speak;
mod state;
mod write;

pub use selftest_symbolic::machine::Branch;
pub use selftest_symbolic::run::Played;

pub use datum::{Hop, unquoted};
pub use exhaust::{Exhausted, Explorer, prefixes};
pub(crate) use guards::names;
pub use recorded::{RecordedCall, recorded};
pub use reply::{Real, Reply};
pub use session::{End, Mode, Script, Session, Turn};
pub use slice::contracts;

/// What the names of a provider's variables and marks start with: a consumer's input, a constant
/// that it sends, and a value of its that is not known. Any other is of the provider's state.
pub const SENT: &str = "sent ";
pub const CONSTANT: &str = "constant ";
pub const ANY: &str = "any ";
