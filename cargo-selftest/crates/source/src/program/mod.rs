//! Function bodies, lowered for the interpreter.
//!
//! `lower` turns syntax into `ir`, whose constants are `term`s.

pub mod ir;
pub mod lower;
pub mod term;
pub mod types;
