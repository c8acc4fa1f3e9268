//! Errors, files, types and text: what every part of the command needs.

pub mod criteria;
pub mod exit;
pub mod files;
pub mod graph;
pub mod hash;
pub mod parallel;
pub mod text;
pub mod tool;
pub mod ty;
