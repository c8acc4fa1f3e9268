//! The commands. They own the files, processes and clocks that the engines do without.

pub mod compare;
pub mod completions;
pub mod contracts;
pub mod explore;
pub mod export;
pub mod generate;
pub mod history;
pub mod import;
pub mod init;
pub mod record;
pub mod report;
pub mod review;
pub mod run;
pub mod show;
pub mod upload;
