//! Reads the requests and their answers out of the bytes of each connection.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;

use super::Found;
use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use selftest_runner::digest;
use selftest_runner::http::Message;
use selftest_runner::pattern::escape;
use selftest_runner::{Outcome, Request, Stub};

use super::{Capture, Connection, Peer};

/// A test spells a body out, so a longer one makes none.
const LONGEST_BODY: usize = 16 << 10;
const MOST_EXCHANGES: usize = 5_000;

/// These are about one connection or one client. Compressed bytes differ between releases of a library.
const LEFT_OUT: &str = "connection keep-alive content-length transfer-encoding te expect accept-encoding \
    user-agent traceparent tracestate x-request-id upgrade http2-settings upgrade-insecure-requests";

#[derive(Default)]
pub struct Traffic {
    pub exchanges: Vec<(Request, Outcome)>,
    /// The position of the listener that they came to.
    pub listener: usize,
    /// The HTTP servers that the program called, and what they answered.
    pub upstreams: BTreeSet<SocketAddr>,
    pub stubs: Vec<Stub>,
    pub unreadable: BTreeSet<String>,
}

/// Each request with its response, and where that starts in the bytes.
fn messages(mut requests: &[u8], responses: &[u8]) -> Vec<(Message, Message, usize)> {
    let mut rest = responses;
    let next = || {
        let (request, start) = (
            Message::read(&mut requests, None).ok()?,
            responses.len() - rest.len(),
        );
        // A client may leave before the end of a body, and the head is all that a trace needs.
        let whole = Message::read(&mut rest, request.first_line.split(' ').next());
        let response = whole
            .or_else(|_| Message::read(&mut &responses[start..], Some("HEAD")))
            .ok()?;
        Some((request, response, start))
    };
    std::iter::from_fn(next).collect()
}

fn unreadable(connection: &Connection, is_parsed: bool) -> Option<&'static str> {
    match &connection.received[..] {
        [0x16, 0x03, ..] => Some("TLS"),
        bytes if bytes.starts_with(b"PRI * HTTP/2") => Some("HTTP/2"),
        bytes
            if !is_parsed
                && !bytes.is_empty()
                && !bytes.windows(7).take(8192).contains(&&b" HTTP/1"[..]) =>
        {
            Some("another protocol than HTTP")
        }
        _ => None,
    }
}

/// A Digest credential as `Digest USER:PASSWORD`. If the password was right, the server was started with it.
fn digest_account(credential: &str, method: &str, capture: &Capture) -> Option<String> {
    let user = Some(digest::field(credential, "username"))
        .filter(|it| credential.starts_with("Digest ") && !it.is_empty())?;
    let files = capture.found.values().filter_map(|found| match found {
        Found::File(bytes) => str::from_utf8(bytes).ok(),
        _ => None,
    });
    let texts = capture
        .args
        .iter()
        .chain(capture.env.values())
        .map(String::as_str)
        .chain(files);
    let mut words = texts
        .filter(|text| text.contains(user))
        .flat_map(|text| text.split(|c: char| c.is_whitespace() || ":@,=\"'".contains(c)));
    let password = words.find(|word| {
        digest::response(credential, word, method) == digest::field(credential, "response")
    });
    Some(format!("Digest {user}:{}", password.unwrap_or("wrong")))
}

fn request_of(message: &Message, capture: &Capture) -> Request {
    let (ports, method) = (
        &capture.ports,
        message.first_line.split(' ').next().unwrap_or_default(),
    );
    let without_port = |text: &str| {
        let hosts = ["localhost", "127.0.0.1", "[::1]"]
            .into_iter()
            .cartesian_product(ports);
        hosts.fold(escape(text), |text, (host, port)| {
            text.replace(&format!("{host}:{port}"), "localhost")
        })
    };
    let headers = message.headers.iter().map(|(name, value)| {
        let decoded = value
            .strip_prefix("Basic ")
            .and_then(|rest| BASE64_STANDARD.decode(rest).ok());
        let credentials = decoded
            .and_then(|bytes| String::from_utf8(bytes).ok())
            .filter(|it| it.contains(':'));
        let account = credentials
            .map(|it| format!("Basic {it}"))
            .or_else(|| digest_account(value, method, capture));
        (
            name.clone(),
            without_port(&account.unwrap_or(value.clone())),
        )
    });
    let is_telling = |(name, value): &(String, String)| {
        !LEFT_OUT.split_whitespace().any(|known| known == name)
            && !name.starts_with("sec-")
            && !matches!(
                (&**name, &**value),
                ("host", "localhost") | ("accept", "*/*")
            )
    };
    Request {
        method: method.to_owned(),
        target: escape(message.second_word()),
        headers: headers.filter(is_telling).sorted().collect(),
        body: str::from_utf8(&message.body)
            .map_or(message.body.clone(), |text| escape(text).into()),
    }
}

pub fn read(capture: &Capture) -> Traffic {
    let (mut traffic, mut by_listener) = (Traffic::default(), BTreeMap::<usize, Vec<_>>::new());
    for connection in &capture.connections {
        let listener = match connection.peer {
            Peer::Client(listener) => listener,
            Peer::Server(address) => {
                for (request, response, _) in messages(&connection.sent, &connection.received) {
                    let call = request
                        .first_line
                        .rsplit_once(' ')
                        .unwrap_or_default()
                        .0
                        .to_owned();
                    let body = escape(&String::from_utf8_lossy(&response.body));
                    if traffic.stubs.iter().all(|stub| stub.call != call)
                        && body.len() <= LONGEST_BODY
                    {
                        traffic.stubs.push(Stub {
                            call,
                            status: response.second_word().parse().unwrap_or(0),
                            body,
                        });
                    }
                    traffic.upstreams.insert(address);
                }
                continue;
            }
        };
        let found = messages(&connection.received, &connection.sent);
        traffic
            .unreadable
            .extend(unreadable(connection, !found.is_empty()).map(str::to_owned));
        for (request, response, start) in found {
            let write = connection
                .writes
                .partition_point(|(offset, _)| *offset <= start);
            let turn = connection.writes[write.saturating_sub(1)].1;
            match response.second_word() {
                "101" => _ = traffic.unreadable.insert("WebSockets".to_owned()),
                _ if request.body.len() > LONGEST_BODY => {
                    _ = traffic
                        .unreadable
                        .insert("a request body over 16 KiB".to_owned())
                }
                _ => by_listener.entry(listener).or_default().push((
                    turn,
                    request_of(&request, capture),
                    Outcome::of_response(&response),
                )),
            }
        }
    }
    let busiest = by_listener
        .into_iter()
        .rev()
        .max_by_key(|(_, exchanges)| exchanges.len());
    let (listener, mut exchanges) = busiest.unwrap_or_default();
    exchanges.sort_by_key(|(turn, ..)| *turn);
    traffic.stubs.sort();
    let exchanges = exchanges
        .into_iter()
        .take(MOST_EXCHANGES)
        .map(|(_, request, answer)| (request, answer));
    Traffic {
        exchanges: exchanges.collect(),
        listener,
        ..traffic
    }
}
