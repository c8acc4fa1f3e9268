//! What the recorder saw of one process. It is only ever in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Capture {
    pub program: String,
    pub directory: PathBuf,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// The variables that it asked for, or that were set for it alone.
    pub wanted: BTreeSet<String>,
    pub stdin: Vec<u8>,
    /// What was there before it came to each path.
    pub found: BTreeMap<PathBuf, Found>,
    pub written: BTreeSet<PathBuf>,
    /// The ports that it listened on, in order.
    pub ports: Vec<u16>,
    pub connections: Vec<Connection>,
    pub status: Option<i32>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Found {
    File(Vec<u8>),
    Directory,
    Sqlite,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Peer {
    /// It came to the listener at this position.
    Client(usize),
    Server(SocketAddr),
}

pub struct Connection {
    pub peer: Peer,
    pub received: Vec<u8>,
    pub sent: Vec<u8>,
    /// Where each write starts in `sent`, with its turn among all the process's events.
    pub writes: Vec<(usize, usize)>,
}

impl Capture {
    /// Names the user's own files, if it ran on a copy of them.
    pub fn relocate(&mut self, copy: &str, original: &str) {
        let moved = |path: &PathBuf| {
            path.strip_prefix(copy).map_or(path.clone(), |rest| {
                Path::new(original).join(rest).components().collect()
            })
        };
        self.directory = moved(&self.directory);
        self.found = self
            .found
            .iter()
            .map(|(path, found)| (moved(path), found.clone()))
            .collect();
        self.written = self.written.iter().map(moved).collect();
        for text in self.args.iter_mut().chain(self.env.values_mut()) {
            *text = text.replace(copy, original);
        }
    }
}

impl Connection {
    pub fn to(peer: Peer) -> Connection {
        Connection {
            peer,
            received: Vec::new(),
            sent: Vec::new(),
            writes: Vec::new(),
        }
    }
}
