//! What a server answered, or what a command left.

use std::fmt;

use crate::http::{header, Message};
use crate::json::{unquoted, Json};
use crate::pattern::Comparison;

/// Beyond this, bytes that are no text are known by their number alone.
const LONGEST_BINARY: usize = 1024;

/// One part of an outcome.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Look {
    Status,
    Header(String),
    Body,
    /// The calls that the program made meanwhile, to `{{upstream}}` and to its `external` functions, one to a line.
    Calls,
    Stdout,
    Stderr,
    /// The files that a command made, changed or removed, one to a line.
    Changes,
    File(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    pub parts: Vec<(Look, String)>,
    pub is_json: bool,
    /// An `external` call got the answer that was recorded for another request.
    pub is_guessed: bool,
}

/// Where a value is that a later request needs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "tool", derive(serde::Serialize, serde::Deserialize))]
pub enum Keep {
    /// At this JSON pointer in the body.
    Field(String),
    /// After this text in the headers or the body.
    After(String),
}

/// Bytes as a test writes them.
pub(crate) fn as_text(bytes: &[u8]) -> String {
    match std::str::from_utf8(bytes) {
        Ok(text) => text.to_owned(),
        Err(_) if bytes.len() > LONGEST_BINARY => {
            format!("({} bytes that are no text)", bytes.len())
        }
        Err(_) => {
            let lines = bytes
                .split(|byte| *byte == b'\n')
                .map(|line| line.escape_ascii().to_string());
            Vec::from_iter(lines).join("\n")
        }
    }
}

impl Keep {
    /// Whether a value that is kept `After` a text ends at this character.
    pub fn ends_at(c: char) -> bool {
        c.is_whitespace() || "\"';,<>&)".contains(c)
    }
}

impl Outcome {
    pub fn of_response(response: &Message) -> Outcome {
        let mut parts = vec![(Look::Status, response.second_word().to_owned())];
        for (name, value) in &response.headers {
            let look = Look::Header(name.clone());
            match parts.iter_mut().find(|(known, _)| *known == look) {
                Some((_, values)) => *values += &format!("\n{value}"),
                None => parts.push((look, value.clone())),
            }
        }
        parts.push((Look::Body, as_text(&response.body)));
        parts.sort();
        let is_json =
            header(&response.headers, "content-type").is_some_and(|kind| kind.contains("json"));
        Outcome {
            parts,
            is_json,
            is_guessed: false,
        }
    }

    pub fn get(&self, look: &Look) -> Option<&str> {
        let found = self.parts.iter().find(|(own, _)| own == look);
        found.map(|(_, text)| &**text)
    }

    /// The part as [`Comparison::seen_through`] gives it.
    pub fn seen_through(&self, look: &Look, expected: &str, comparison: Comparison) -> String {
        self.get(look).map_or("(there is none)".to_owned(), |text| {
            comparison.seen_through(expected, text, self.is_json && *look == Look::Body)
        })
    }

    /// The headers and the body, in which [`Keep::After`] looks.
    pub fn transcript(&self) -> String {
        let parts = self.parts.iter().filter_map(|(look, text)| match look {
            Look::Header(name) => Some(format!(
                "{name}: {}",
                text.replace('\n', &format!("\n{name}: "))
            )),
            Look::Body => Some(text.clone()),
            _ => None,
        });
        Vec::from_iter(parts).join("\n")
    }

    pub fn find(&self, keep: &Keep) -> Option<String> {
        match keep {
            Keep::Field(pointer) => {
                let body = Json::parse(self.get(&Look::Body)?)?;
                let (_, atom) = body.atoms().into_iter().find(|(own, _)| own == pointer)?;
                Some(unquoted(atom).to_owned())
            }
            Keep::After(start) if start.is_empty() => {
                Some(self.get(&Look::Body)?.trim().to_owned())
            }
            Keep::After(start) => {
                let transcript = self.transcript();
                let value = transcript.split_once(start)?.1.split(Keep::ends_at).next();
                value.map(str::to_owned)
            }
        }
    }
}

impl fmt::Display for Look {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Look::Status => f.write_str("the status"),
            Look::Header(name) => write!(f, "the header `{name}`"),
            Look::Body => f.write_str("the body"),
            Look::Calls => f.write_str("the list of outgoing calls"),
            Look::Stdout => f.write_str("the standard output"),
            Look::Stderr => f.write_str("the standard error"),
            Look::Changes => f.write_str("the list of changed files"),
            Look::File(name) => write!(f, "the file `{name}`"),
        }
    }
}
