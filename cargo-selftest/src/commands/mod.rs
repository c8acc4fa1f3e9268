//! The commands. They own the files, processes and clocks that the engines do without.

pub mod compare;
pub mod completions;
pub mod contracts;
pub mod explore;
pub mod export;
pub mod generate;
mod git;
pub mod history;
pub mod import;
pub mod init;
mod objects;
mod project;
pub mod record;
pub mod report;
pub mod review;
pub mod run;
pub mod serve;
pub mod show;
