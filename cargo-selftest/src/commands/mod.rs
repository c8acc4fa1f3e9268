//! The commands. They own the files, processes and clocks that the engines do without.

pub mod init;
