//! A consumer's side of a contract: `draft` gathers its conversations, with the recorded calls `reduced`.

pub mod draft;
pub mod reduced;
