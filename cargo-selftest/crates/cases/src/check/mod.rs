//! Holds what a run gave against what a test expects.

pub mod health;
pub mod reading;
