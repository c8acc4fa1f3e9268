//! Writes calls and values as Rust.

pub mod call;
pub mod errors;
pub mod everyday;
pub mod instance;
pub mod literal;
pub mod stand_in;
pub mod standard;
pub mod traits;
pub mod web;
