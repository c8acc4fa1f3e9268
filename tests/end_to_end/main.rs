//! Drives the built command on copies of the crates in `tests/fixtures` and `examples`.

mod arguments;
mod bad_input;
mod browser;
mod contracts;
mod deploy;
mod explore;
mod init;
mod install;
mod models;
mod operations;
mod outside;
mod packages;
mod project;
mod review;
mod safety;
mod scaffolds;
mod schedule;
mod search;
mod server;
mod service;
mod store;
mod testlets;
mod transactions;
mod upkeep;
mod workbench;
