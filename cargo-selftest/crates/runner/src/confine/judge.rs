//! Decides on each system call that the kernel asks about.

use std::ffi::{c_int, OsStr};
use std::fs::{self, File};
use std::net::{IpAddr, SocketAddr, TcpListener};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::lock;

const UNIX: u16 = 1;
const INET: u16 = 2;
const INET6: u16 = 10;
const NETLINK: u16 = 16;
const STREAM: u64 = 1;
const NON_BLOCKING: u32 = 0o4000;
const CLOSE_ON_EXEC: u32 = 0o2_000_000;
const WORKING_DIRECTORY: c_int = -100;

#[derive(Clone, Copy)]
pub enum Call {
    Socket,
    Connect,
    Bind,
    Kill,
    /// `setsid` would leave the group that is killed, and `io_uring` this filter.
    Escape,
    /// Changes a file's mode, owner, time or length, which Landlock may let through.
    Change,
    /// The same, with a path from a directory.
    ChangeAt,
}

pub enum Ruling {
    Allow,
    Refuse,
    /// Its socket becomes this one, with these flags.
    Replace(TcpListener, u32),
}

#[derive(Default)]
pub struct Notes {
    pub listeners: Vec<SocketAddr>,
    pub refused: Vec<String>,
    pub has_ended: bool,
}

pub struct Judge {
    writable: PathBuf,
    servers: Vec<SocketAddr>,
    pub notes: Arc<Mutex<Notes>>,
}

extern "C" {
    fn getpgid(process: c_int) -> c_int;
}

/// As much as can be read there, up to the longest path.
fn memory(thread: u32, address: u64) -> Vec<u8> {
    let mut bytes = vec![0; 4096];
    let read = File::open(format!("/proc/{thread}/mem"))
        .and_then(|file| file.read_at(&mut bytes, address));
    bytes.truncate(read.unwrap_or(0));
    bytes
}

fn path_in(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(
        bytes.split(|byte| *byte == 0).next().unwrap_or_default(),
    ))
}

fn family(address: &[u8]) -> Option<u16> {
    Some(u16::from_ne_bytes(address.get(..2)?.try_into().ok()?))
}

/// Reads a `sockaddr_in` or a `sockaddr_in6`.
pub fn socket_address(bytes: &[u8]) -> Option<SocketAddr> {
    let ip = match family(bytes)? {
        INET => IpAddr::from(<[u8; 4]>::try_from(bytes.get(4..8)?).ok()?),
        INET6 => IpAddr::from(<[u8; 16]>::try_from(bytes.get(8..24)?).ok()?),
        _ => return None,
    };
    Some(SocketAddr::new(
        ip,
        u16::from_be_bytes([bytes[2], bytes[3]]),
    ))
}

impl Judge {
    pub fn new(writable: PathBuf, servers: Vec<SocketAddr>) -> Judge {
        Judge {
            writable,
            servers,
            notes: Arc::default(),
        }
    }

    fn refuse(&self, what: String) -> Ruling {
        let refused = &mut lock(&self.notes).refused;
        if !refused.contains(&what) && refused.len() < 20 {
            refused.push(what);
        }
        Ruling::Refuse
    }

    fn is_inside(&self, thread: u32, directory: c_int, path: &Path) -> bool {
        let start = match directory {
            WORKING_DIRECTORY => format!("/proc/{thread}/cwd"),
            file => format!("/proc/{thread}/fd/{file}"),
        };
        let start = fs::read_link(start).unwrap_or_default();
        let whole = if path.as_os_str().is_empty() {
            start
        } else {
            start.join(path)
        };
        // The call fails by itself on a file that is not there.
        whole
            .canonicalize()
            .map_or(true, |real| real.starts_with(&self.writable))
    }

    fn change(&self, thread: u32, directory: c_int, path: u64) -> Ruling {
        let bytes = memory(thread, path);
        match self.is_inside(thread, directory, path_in(&bytes)) && (path == 0 || !bytes.is_empty())
        {
            true => Ruling::Allow,
            false => self.refuse(format!("changes `{}`", path_in(&bytes).display())),
        }
    }

    /// A listener on the loopback, which blocks or not as the socket that it replaces does.
    fn listener(&self, thread: u32, socket: u64) -> Option<Ruling> {
        let about =
            fs::read_to_string(format!("/proc/{thread}/fdinfo/{}", socket as c_int)).ok()?;
        let flags =
            u32::from_str_radix(about.split_once("flags:")?.1.split_whitespace().next()?, 8)
                .ok()?;
        let listener = TcpListener::bind("127.0.0.1:0").ok()?;
        listener.set_nonblocking(flags & NON_BLOCKING != 0).ok()?;
        lock(&self.notes)
            .listeners
            .push(listener.local_addr().ok()?);
        Some(Ruling::Replace(listener, flags & CLOSE_ON_EXEC))
    }

    fn connect(&self, thread: u32, address: &[u8]) -> Ruling {
        let is_own =
            |to: &SocketAddr| self.servers.contains(to) || lock(&self.notes).listeners.contains(to);
        match (socket_address(address), family(address)) {
            (Some(to), _) if is_own(&to) => Ruling::Allow,
            (Some(to), _) => self.refuse(format!("connects to {to}")),
            (None, Some(NETLINK)) => Ruling::Allow,
            (None, Some(UNIX)) => match path_in(&address[2..]) {
                // The C library asks these about users and hosts, and does without.
                path if path.ends_with("nscd/socket") || path.starts_with("/run/systemd") => {
                    Ruling::Refuse
                }
                path if address.get(2) != Some(&0)
                    && self.is_inside(thread, WORKING_DIRECTORY, path) =>
                {
                    Ruling::Allow
                }
                path => self.refuse(format!("connects to `{}`", path.display())),
            },
            _ => Ruling::Refuse,
        }
    }

    pub fn rule(&self, call: Call, thread: u32, args: [u64; 6]) -> Ruling {
        match call {
            Call::Socket if args[1] & 0xf == STREAM || args[0] as u16 == NETLINK => Ruling::Allow,
            // A datagram could go anywhere. The C library makes one to rank addresses, and does without.
            Call::Socket | Call::Escape => Ruling::Refuse,
            Call::Connect => self.connect(thread, &memory(thread, args[1])),
            Call::Bind => match family(&memory(thread, args[1])) {
                Some(UNIX | NETLINK) => Ruling::Allow,
                _ => self.listener(thread, args[0]).unwrap_or(Ruling::Refuse),
            },
            Call::Kill => {
                // SAFETY: it only asks.
                let group = |process: c_int| unsafe { getpgid(process) };
                let (target, own) = (args[0] as c_int, group(thread as c_int));
                match target == 0 || target == -own || (target > 0 && group(target) == own) {
                    true => Ruling::Allow,
                    false => self.refuse("signals another process".to_owned()),
                }
            }
            Call::Change => self.change(thread, WORKING_DIRECTORY, args[0]),
            Call::ChangeAt => self.change(thread, args[0] as c_int, args[1]),
        }
    }
}
