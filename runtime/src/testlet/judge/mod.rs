//! What fails a run: watchdogs while it goes on, and a stored reference afterwards.

pub mod matching;
pub mod reference;
pub mod tolerance;
pub mod watchdog;
