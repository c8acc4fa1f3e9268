//! Test cases and suites: their data, their Rust, their stored forms, and the decisions on them.

pub mod case;
pub mod check;
pub mod decision;
pub mod emit;
pub mod executor;
pub mod feature;
pub mod history;
pub mod implementations;
pub mod interaction;
pub mod internals;
pub mod operation;
pub mod samples;
pub mod subject;
pub mod suite;
