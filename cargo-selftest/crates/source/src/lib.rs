//! Reads a crate's source: what it declares, calls and can do. It also edits that source.

pub mod analysis;
pub mod annotate;
pub mod axum;
pub mod effects;
pub mod erased;
pub mod flow;
pub mod index;
pub mod mutants;
pub mod term;
pub mod testing;
pub mod tokio;
