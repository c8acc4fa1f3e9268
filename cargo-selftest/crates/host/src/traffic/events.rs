//! Our end of one recorded process's socket. `guest/traffic.rs` is the other.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::{BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::Path;

use selftest_scenarios::trace::{Capture, Connection, Peer};

use super::files::Watcher;
use crate::sandbox::socket_address;

/// So many bytes of a process's traffic are kept, and so many of one direction of a connection.
const MOST_BYTES: usize = 256 << 20;
const MOST_OF_A_STREAM: usize = 32 << 20;

struct Reader<'r> {
    capture: Capture,
    watcher: Watcher<'r>,
    listeners: Vec<u64>,
    /// The position of each open connection, by its inode.
    streams: HashMap<u64, usize>,
    bytes: usize,
}

impl Reader<'_> {
    fn open(&mut self, id: u64, peer: Peer) {
        self.streams.insert(id, self.capture.connections.len());
        self.capture.connections.push(Connection::to(peer));
    }

    fn hello(&mut self, count: usize, mut texts: impl Iterator<Item = String>) -> Option<()> {
        let capture = &mut self.capture;
        (capture.program, capture.directory) = (texts.next()?, texts.next()?.into());
        capture.args = texts.by_ref().take(count).skip(1).collect();
        let variables = texts.filter_map(|it| {
            it.split_once('=')
                .map(|(name, value)| (name.to_owned(), value.to_owned()))
        });
        capture.env = variables.collect();
        // A program may read all its variables at once, and what was set just for it is then likely to be meant.
        let own = capture
            .env
            .iter()
            .filter(|(name, value)| std::env::var(name).as_ref() != Ok(*value));
        capture.wanted = own.map(|(name, _)| name.clone()).collect();
        capture
            .args
            .clone()
            .iter()
            .for_each(|arg| self.watcher.named(capture, arg));
        Some(())
    }

    /// Returns whether the process waits for a reply.
    fn take(&mut self, turn: usize, kind: u8, id: u64, bytes: &[u8]) -> Option<bool> {
        let mut texts = bytes
            .split(|byte| *byte == 0)
            .map(|text| String::from_utf8_lossy(text).into_owned());
        match kind {
            0 => self.hello(id as usize, texts)?,
            1 => {
                let (name, value) = (texts.next()?, texts.next()?);
                if !["HOME", "PWD", "TMPDIR"].contains(&&*name)
                    && !name.starts_with("CARGO")
                    && !name.starts_with("XDG")
                {
                    self.watcher.named(&mut self.capture, &value);
                }
                self.capture.wanted.insert(name.clone());
                self.capture.env.insert(name, value);
            }
            2 => {
                if let Some(address) =
                    socket_address(bytes).filter(|_| !self.listeners.contains(&id))
                {
                    self.listeners.push(id);
                    self.capture.ports.push(address.port());
                }
            }
            3 => {
                let listener = u64::from_le_bytes(bytes.try_into().ok()?);
                if let Some(at) = self.listeners.iter().position(|it| *it == listener) {
                    self.open(id, Peer::Client(at));
                }
            }
            4 => _ = socket_address(bytes).map(|address| self.open(id, Peer::Server(address))),
            5 if id == 0 && self.capture.stdin.len() < MOST_OF_A_STREAM => {
                self.capture.stdin.extend(bytes)
            }
            5 | 6 => {
                if let Some(&at) = self.streams.get(&id).filter(|_| self.bytes < MOST_BYTES) {
                    let Connection {
                        received,
                        sent,
                        writes,
                        ..
                    } = &mut self.capture.connections[at];
                    writes.extend((kind == 6).then_some((sent.len(), turn)));
                    let stream = if kind == 5 { received } else { sent };
                    stream.extend(
                        bytes
                            .iter()
                            .take(MOST_OF_A_STREAM.saturating_sub(stream.len())),
                    );
                    self.bytes += bytes.len();
                }
            }
            7 => self
                .watcher
                .reads(&mut self.capture, Path::new(OsStr::from_bytes(bytes))),
            8 => self
                .watcher
                .writes(&mut self.capture, Path::new(OsStr::from_bytes(bytes))),
            _ => self.capture.status = Some(id as i32),
        }
        Some(matches!(kind, 0 | 1 | 7 | 8))
    }
}

/// Reads until the process ends. `None` if it never said who it is.
pub fn capture(socket: UnixStream, ignored: &Path) -> Option<Capture> {
    let watcher = Watcher { ignored };
    let mut reader = Reader {
        capture: Capture::default(),
        watcher,
        listeners: Vec::new(),
        streams: HashMap::new(),
        bytes: 0,
    };
    let mut socket = BufReader::new(socket);
    let mut next = |turn| {
        let (mut kind, mut id, mut length) = ([0], [0; 8], [0; 4]);
        [&mut kind[..], &mut id, &mut length]
            .into_iter()
            .try_for_each(|field| socket.read_exact(field))
            .ok()?;
        let mut bytes = vec![0; u32::from_le_bytes(length) as usize];
        socket.read_exact(&mut bytes).ok()?;
        match reader.take(turn, kind[0], u64::from_le_bytes(id), &bytes)? {
            true => socket.get_mut().write_all(&[0]).ok(),
            false => Some(()),
        }
    };
    (0..).try_for_each(&mut next);
    Some(reader.capture).filter(|capture| !capture.program.is_empty())
}
