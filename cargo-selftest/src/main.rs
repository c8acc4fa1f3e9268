//! `cargo selftest`.

mod cli;
mod exit;
mod files;
mod index;
mod report;
mod ty;
mod workspace;

fn main() {}
