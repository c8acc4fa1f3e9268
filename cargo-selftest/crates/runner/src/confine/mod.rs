//! Keeps a program to its directory, its port and its throwaway servers.
//!
//! Landlock holds it to its files. seccomp hands the system calls that Landlock lets through to a
//! thread of ours, which also gives it a port of our choice in the place of the one that it asks for.

use std::net::SocketAddr;
use std::path::PathBuf;

#[cfg(not(target_os = "linux"))]
mod elsewhere;
#[cfg(target_os = "linux")]
mod judge;
#[cfg(target_os = "linux")]
mod landlock;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod seccomp;

#[cfg(not(target_os = "linux"))]
pub use elsewhere::*;
#[cfg(target_os = "linux")]
pub use linux::*;

#[cfg(all(target_os = "linux", feature = "tool"))]
pub use judge::socket_address;

pub const NOBODY: u32 = 65534;

/// What a program may touch, beside the system's own files.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Reach {
    pub readable: Vec<PathBuf>,
    pub writable: PathBuf,
    pub servers: Vec<SocketAddr>,
}
