//! The machine that the command runs on: cargo, git, buckets, the sandbox and the probe.

pub mod build;
pub mod git;
pub mod load;
pub mod mirror;
pub mod objects;
pub mod probe;
#[cfg(target_os = "linux")]
pub mod reaper;
pub mod sandbox;
#[cfg(target_os = "linux")]
pub mod traffic;
#[cfg(not(target_os = "linux"))]
#[path = "traffic/elsewhere.rs"]
pub mod traffic;
pub mod workspace;
