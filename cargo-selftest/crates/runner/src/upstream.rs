//! Stands in for the HTTP servers that the program calls.

use std::io::{self, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, Weak};
use std::thread;

use crate::http::Message;
use crate::json::Json;
use crate::outcome::as_text;
use crate::pattern::{fill, Variables};
use crate::{lock, Stub};

#[derive(Default)]
struct Notes {
    calls: Vec<String>,
    unknown: Vec<String>,
}

pub struct Upstream {
    pub address: SocketAddr,
    notes: Option<Arc<Mutex<Notes>>>,
}

fn answer(mut socket: &TcpStream, stubs: &[Stub], notes: &Weak<Mutex<Notes>>) -> Option<()> {
    let request = Message::read(&mut BufReader::new(socket), None).ok()?;
    let call = request.first_line.rsplit_once(' ')?.0;
    let (stub, notes) = (
        stubs.iter().find(|stub| stub.call == call),
        notes.upgrade()?,
    );
    lock(&notes).calls.push(
        format!("{call} {}", as_text(&request.body))
            .trim_end()
            .to_owned(),
    );
    lock(&notes)
        .unknown
        .extend(stub.is_none().then(|| call.to_owned()));
    let (status, body) = (stub?.status, fill(&stub?.body, &Variables::new()));
    let kind = Json::parse(&body).map_or("text/plain", |_| "application/json");
    let head = format!(
        "content-type: {kind}\r\ncontent-length: {}\r\nconnection: close",
        body.len()
    );
    socket
        .write_all(format!("HTTP/1.1 {status} Recorded\r\n{head}\r\n\r\n{body}").as_bytes())
        .ok()
}

impl Upstream {
    pub fn start(stubs: &[Stub]) -> io::Result<Upstream> {
        let (listener, notes) = (TcpListener::bind("127.0.0.1:0")?, Arc::default());
        let (address, shared, stubs) = (
            listener.local_addr()?,
            Arc::downgrade(&notes),
            Arc::new(stubs.to_vec()),
        );
        thread::spawn(move || {
            for socket in listener
                .incoming()
                .flatten()
                .take_while(|_| shared.strong_count() > 0)
            {
                let (stubs, shared) = (Arc::clone(&stubs), shared.clone());
                thread::spawn(move || answer(&socket, &stubs, &shared));
            }
        });
        Ok(Upstream {
            address,
            notes: Some(notes),
        })
    }

    /// The calls since the last time that this was asked.
    pub fn take_calls(&self) -> String {
        let calls = self
            .notes
            .iter()
            .flat_map(|notes| std::mem::take(&mut lock(notes).calls));
        Vec::from_iter(calls).join("\n")
    }

    /// The calls that it had no answer to.
    pub fn unknown(&self) -> Vec<String> {
        self.notes
            .iter()
            .flat_map(|notes| lock(notes).unknown.clone())
            .collect()
    }
}

impl Drop for Upstream {
    fn drop(&mut self) {
        self.notes = None;
        // It wakes the thread, which then ends.
        _ = TcpStream::connect(self.address);
    }
}
