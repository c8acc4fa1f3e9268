//! One request on a connection of its own.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use crate::pattern::{fill, fill_bytes, Variables};

const LONGEST_MESSAGE: u64 = 64 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "tool", derive(serde::Serialize, serde::Deserialize))]
pub struct Request {
    pub method: String,
    /// The path and the query.
    pub target: String,
    /// Their names are in lower case. Basic credentials are `Basic USER:PASSWORD`, and not yet encoded.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

/// A request or a response, as it came.
#[derive(Clone, Debug, Default)]
pub struct Message {
    pub first_line: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

pub fn header<'h>(headers: &'h [(String, String)], name: &str) -> Option<&'h str> {
    let found = headers.iter().find(|(own, _)| own == name);
    found.map(|(_, value)| &**value)
}

fn malformed(what: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, what)
}

fn line(reader: &mut impl BufRead) -> io::Result<String> {
    let mut bytes = Vec::new();
    reader.read_until(b'\n', &mut bytes)?;
    match bytes.ends_with(b"\n") {
        true => Ok(String::from_utf8_lossy(&bytes).trim_end().to_owned()),
        false => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}

fn fields(reader: &mut impl BufRead) -> io::Result<Vec<(String, String)>> {
    let mut fields = Vec::new();
    while let Some((name, value)) = line(reader)?.split_once(':') {
        fields.push((name.to_ascii_lowercase(), value.trim().to_owned()));
    }
    Ok(fields)
}

impl Message {
    /// `answers` is the method of the request, if this is its response. Interim responses are passed over.
    pub fn read(reader: &mut impl BufRead, answers: Option<&str>) -> io::Result<Message> {
        let first_line = line(reader)?;
        if !first_line.starts_with("HTTP/1.") && !first_line.contains(" HTTP/1.") {
            return Err(malformed("it is not HTTP/1"));
        }
        let mut message = Message {
            first_line,
            headers: fields(reader)?,
            body: Vec::new(),
        };
        let mut read = |reader: &mut dyn Read, length: u64| {
            let count = reader.take(length).read_to_end(&mut message.body)?;
            (count as u64 == length)
                .then_some(())
                .ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))
        };
        let status = answers.and(message.first_line.split(' ').nth(1));
        let is_chunked = header(&message.headers, "transfer-encoding").is_some();
        match (status, header(&message.headers, "content-length")) {
            (Some("100" | "102" | "103"), _) => return Message::read(reader, answers),
            (Some("101" | "204" | "304"), _) => {}
            _ if answers == Some("HEAD") => {}
            _ if is_chunked => loop {
                let size =
                    u64::from_str_radix(line(reader)?.split(';').next().unwrap_or("").trim(), 16);
                match size.map_err(|_| malformed("a chunk has no size"))? {
                    0 => break drop(fields(reader)?),
                    size => read(reader, size).and_then(|()| line(reader).map(drop))?,
                }
            },
            (_, Some(length)) => read(
                reader,
                length
                    .parse()
                    .map_err(|_| malformed("its length is no number"))?,
            )?,
            (Some(_), None) => drop(reader.read_to_end(&mut message.body)?),
            (None, None) => {}
        }
        Ok(message)
    }

    /// The status of a response, or the target of a request.
    pub fn second_word(&self) -> &str {
        self.first_line.split(' ').nth(1).unwrap_or_default()
    }
}

fn base64(text: &str) -> String {
    const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let groups = text.as_bytes().chunks(3).flat_map(|group| {
        let bits = (0..3).fold(0, |bits, at| {
            bits << 8 | *group.get(at).unwrap_or(&0) as usize
        });
        (0..4).map(move |at| match at <= group.len() {
            true => char::from(DIGITS[bits >> (18 - 6 * at) & 63]),
            false => '=',
        })
    });
    groups.collect()
}

/// A socket that gives up at a point in time, however slowly the bytes drip.
struct Timed<'s>(&'s TcpStream, Instant);

impl Read for Timed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.1.checked_duration_since(Instant::now());
        self.0
            .set_read_timeout(Some(left.ok_or(io::ErrorKind::TimedOut)?))?;
        self.0.read(buffer)
    }
}

impl Request {
    pub fn filled(&self, variables: &Variables) -> Request {
        let headers = self.headers.iter();
        Request {
            method: self.method.clone(),
            target: fill(&self.target, variables).replace(' ', "%20"),
            headers: headers
                .map(|(name, value)| (name.clone(), fill(value, variables)))
                .collect(),
            body: fill_bytes(&self.body, variables),
        }
    }

    /// With `Digest USER:PASSWORD`, it is sent once without for the challenge, as a client does.
    pub(crate) fn send(&self, address: SocketAddr, timeout: Duration) -> io::Result<Message> {
        let account = header(&self.headers, "authorization")
            .and_then(|it| it.strip_prefix("Digest ")?.split_once(':'));
        let Some(account) = account.filter(|(user, _)| !user.contains('=')) else {
            return self.send_once(address, timeout);
        };
        let mut request = self.clone();
        request.headers.retain(|(name, _)| name != "authorization");
        let first = request.send_once(address, timeout)?;
        let challenge = first
            .headers
            .iter()
            .find(|(name, value)| name == "www-authenticate" && value.starts_with("Digest "));
        let Some((_, challenge)) = challenge else {
            return Ok(first);
        };
        let credential = crate::digest::answer(challenge, account, &self.method, &self.target);
        request
            .headers
            .push(("authorization".to_owned(), credential));
        request.send_once(address, timeout)
    }

    fn send_once(&self, address: SocketAddr, timeout: Duration) -> io::Result<Message> {
        let mut head = format!(
            "{} {} HTTP/1.1\r\nconnection: close\r\n",
            self.method, self.target
        );
        if header(&self.headers, "host").is_none() {
            head += "host: localhost\r\n";
        }
        for (name, value) in &self.headers {
            head += &match value
                .strip_prefix("Basic ")
                .filter(|rest| rest.contains(':'))
            {
                Some(credentials) => format!("{name}: Basic {}\r\n", base64(credentials)),
                None => format!("{name}: {value}\r\n"),
            };
        }
        if !self.body.is_empty() || ["POST", "PUT", "PATCH"].contains(&&*self.method) {
            head += &format!("content-length: {}\r\n", self.body.len());
        }
        let mut socket = TcpStream::connect(address)?;
        socket.set_write_timeout(Some(timeout))?;
        // A server may answer before it has read all, and its answer is what counts.
        _ = socket.write_all(&[head.as_bytes(), b"\r\n", &self.body].concat());
        let answer = Timed(&socket, Instant::now() + timeout).take(LONGEST_MESSAGE);
        Message::read(&mut BufReader::new(answer), Some(&self.method))
    }
}
