//! A provider's side of a contract.
//!
//! `judge` finds the `suspect`s by its `rules`, and `replay`s what it cannot follow. `witness` turns a suspect into a case.

pub mod claim;
pub mod judge;
pub mod longer;
pub mod replay;
pub mod rules;
pub mod suspect;
pub mod witness;
