//! Learns the order of calls and the invariants of each service from recordings.

pub mod daikon;
pub mod disguise;
pub mod invariant;
pub mod learn;
pub mod transactions;
