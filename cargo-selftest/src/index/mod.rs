//! The source index: what a crate declares, where it can be named, and what is annotated.

mod model;

pub use model::*;
