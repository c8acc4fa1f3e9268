//! The models of a service that can be learned one call at a time, in the recorder or from a recording.
//!
//! [`Grams`] model the calls that it makes. Its values become [`Variables`], over which
//! [`propose`] finds the [`Term`]s that hold.

mod evaluate;
mod fingerprint;
mod grams;
mod propose;
mod term;
mod tracker;
mod variables;

pub use self::evaluate::{Datum, Gap};
pub use self::fingerprint::{Fingerprint, digest};
pub use self::grams::{EXACT_COUNTS, Gram, Grams, frequencies};
pub use self::propose::{Family, Proposal, propose};
pub use self::term::{ITEM_NAMES, Op, Term};
pub use self::tracker::{Change, Tracker};
pub use self::variables::{Hop, Lens, Root, Row, Variable, Variables};
