//! On other systems, [`check`] keeps anything from being started.

use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use super::Reach;

pub fn check() -> Result<(), String> {
    Err("a program can be confined only on Linux".to_owned())
}

pub fn set_apart(command: &mut Command) -> &mut Command {
    command
}

pub use set_apart as without_root;

pub fn is_root() -> bool {
    false
}

pub fn make_old(_: &Path) {}

pub struct Confined {
    pub child: Child,
}

impl Confined {
    pub fn spawn(_: Command, _: Reach) -> io::Result<Confined> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn wait(&mut self, _: Duration) -> Option<ExitStatus> {
        None
    }

    pub fn listeners(&self) -> Vec<SocketAddr> {
        Vec::new()
    }

    pub fn refused(&self) -> Vec<String> {
        Vec::new()
    }
}
