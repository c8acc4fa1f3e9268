//! The socket to a probe, which is its standard input.

use std::io;
use std::process::Stdio;

#[cfg(unix)]
pub type Channel = std::os::unix::net::UnixStream;
#[cfg(not(unix))]
pub type Channel = std::net::TcpStream;

#[cfg(unix)]
pub fn pair() -> io::Result<(Channel, Stdio)> {
    Channel::pair().map(|(ours, theirs)| (ours, std::os::fd::OwnedFd::from(theirs).into()))
}

#[cfg(not(unix))]
pub fn pair() -> io::Result<(Channel, Stdio)> {
    Err(io::ErrorKind::Unsupported.into())
}
