//! Tells what a seeded fault does to a case. The code without the fault is the oracle.
//!
//! A candidate has no assertions yet, so `judge` goes by the `Debug` text of all that it returns and
//! changes. `catches` has the last word, by the assertions of a finished case.

mod catches;
mod judge;

pub use catches::{Catches, catches};
pub use judge::{Effect, Judge};
