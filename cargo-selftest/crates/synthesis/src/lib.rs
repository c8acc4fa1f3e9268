//! Makes tests: rebuilds recorded calls, searches for more, selects a few and gives them results.

pub mod differ;
pub mod mutation;
pub mod oracle;
pub mod rebuild;
pub mod reduce;
pub mod search;
pub mod select;
#[cfg(test)]
mod tests;
pub mod values;
