//! Drives the built command on copies of the crates in `tests/fixtures` and `examples`.

mod bad_input;
mod deploy;
mod explore;
mod init;
mod install;
mod models;
mod outside;
mod packages;
mod project;
mod safety;
mod scaffolds;
mod search;
mod service;
mod transactions;
mod upkeep;
mod values;
