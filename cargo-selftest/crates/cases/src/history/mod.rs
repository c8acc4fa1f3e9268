//! What earlier runs say of the next one: their verdicts, and the code that has changed since.

pub mod code;
pub mod edits;
pub mod results;
pub mod runs;
pub mod undo;
