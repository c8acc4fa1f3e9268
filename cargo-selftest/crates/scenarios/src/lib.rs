//! Makes scenarios of what a server or a command was asked.
//!
//! `trace` turns the bytes of one recorded process into requests that can be made again. `generate`
//! cuts those into scenarios, makes more, and keeps the ones that catch seeded faults.
//! `expect` gives each its expected results.

pub mod expect;
pub mod generate;
mod routes;
mod sites;
#[cfg(test)]
mod tests;
pub mod trace;

pub use routes::Routes;

/// For a pattern that is written in our own source.
fn regex(pattern: &str) -> regex::Regex {
    regex::Regex::new(pattern).expect("the pattern is valid")
}
