//! Makes the contracts of a consumer, and judges a provider by them.

pub mod consumer;
pub mod contract;
pub mod provider;
pub mod talk;
#[cfg(test)]
mod tests;
