//! The commands. They own the files, processes and clocks that the engines do without.

pub mod contracts;
pub mod explore;
pub mod export;
pub mod generate;
mod git;
pub mod init;
mod project;
pub mod record;
pub mod review;
pub mod run;
pub mod show;
