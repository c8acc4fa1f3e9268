//! Just enough of JSON to compare two documents, in which a hole may stand for a number.

use std::fmt;

use crate::pattern::{escape, hole_at};

const DEEPEST: usize = 100;
/// A list or an object that is no longer than this stays on one line.
const WIDTH: usize = 72;

/// Texts and keys are as they were written, with their quotes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Json {
    Atom(String),
    List(Vec<Json>),
    Object(Vec<(String, Json)>),
}

struct Parser<'t>(&'t str);

impl Parser<'_> {
    fn eat(&mut self, mark: char) -> bool {
        let rest = self.0.trim_start().strip_prefix(mark);
        self.0 = rest.unwrap_or(self.0);
        rest.is_some()
    }

    fn atom(&mut self) -> Option<String> {
        let text = self.0.trim_start();
        let length = if let Some(name) = hole_at(text) {
            name.len() + 4
        } else if let Some(inside) = text.strip_prefix('"') {
            let mut is_escaped = false;
            2 + inside.find(|c| {
                let ends = c == '"' && !is_escaped;
                is_escaped = c == '\\' && !is_escaped;
                ends
            })?
        } else {
            let word = text
                .split(|c: char| !c.is_ascii_alphanumeric() && !"+-.".contains(c))
                .next()?;
            let is_number =
                word.ends_with(|c: char| c.is_ascii_digit()) && word.parse::<f64>().is_ok();
            (is_number || ["true", "false", "null"].contains(&word)).then_some(word.len())?
        };
        self.0 = &text[length..];
        Some(text[..length].to_owned())
    }

    fn until<T>(&mut self, end: char, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(end) {
            (items.is_empty() || self.eat(',')).then_some(())?;
            items.push(item(self)?);
        }
        Some(items)
    }

    fn value(&mut self, depth: usize) -> Option<Json> {
        (depth < DEEPEST).then_some(())?;
        if let Some(atom) = self.atom() {
            Some(Json::Atom(atom))
        } else if self.eat('[') {
            self.until(']', |parser| parser.value(depth + 1))
                .map(Json::List)
        } else {
            let entry = |parser: &mut Self| {
                let key = parser.atom().filter(|key| key.starts_with('"'))?;
                parser.eat(':').then_some((key, parser.value(depth + 1)?))
            };
            self.eat('{')
                .then(|| self.until('}', entry))?
                .map(Json::Object)
        }
    }
}

pub fn unquoted(atom: &str) -> &str {
    let inside = atom
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    inside.unwrap_or(atom)
}

/// A key as a JSON pointer has it.
pub fn pointer_part(key: &str) -> String {
    unquoted(key).replace('~', "~0").replace('/', "~1")
}

impl Json {
    pub fn parse(text: &str) -> Option<Json> {
        let mut parser = Parser(text);
        parser.value(0).filter(|_| parser.0.trim().is_empty())
    }

    /// Each atom, with its JSON pointer.
    pub fn atoms(&self) -> Vec<(String, &str)> {
        let parts: Vec<(String, &Json)> = match self {
            Json::Atom(atom) => return vec![(String::new(), atom)],
            Json::List(items) => (0..).map(|at: usize| at.to_string()).zip(items).collect(),
            Json::Object(entries) => entries
                .iter()
                .map(|(key, it)| (pointer_part(key), it))
                .collect(),
        };
        let each = parts.into_iter().flat_map(|(name, part)| {
            let atoms = part.atoms().into_iter();
            atoms.map(move |(rest, atom)| (format!("/{name}{rest}"), atom))
        });
        each.collect()
    }

    pub(crate) fn escaped(&self) -> Json {
        match self {
            Json::Atom(atom) => Json::Atom(escape(atom)),
            Json::List(items) => Json::List(items.iter().map(Json::escaped).collect()),
            Json::Object(entries) => Json::Object(
                entries
                    .iter()
                    .map(|(key, it)| (escape(key), it.escaped()))
                    .collect(),
            ),
        }
    }

    /// With a `width` of 0, each part has a line of its own.
    pub fn laid_out(&self, width: usize) -> String {
        let (open, parts, close): (_, Vec<String>, _) = match self {
            Json::Atom(atom) => return atom.clone(),
            Json::List(items) => (
                '[',
                items.iter().map(|it| it.laid_out(width)).collect(),
                ']',
            ),
            Json::Object(entries) => {
                let entry =
                    |(key, value): &(String, Json)| format!("{key}: {}", value.laid_out(width));
                ('{', entries.iter().map(entry).collect(), '}')
            }
        };
        let line = parts.join(", ");
        if line.len() <= width && !line.contains('\n') {
            return format!("{open}{line}{close}");
        }
        format!(
            "{open}\n  {}\n{close}",
            parts.join(",\n").replace('\n', "\n  ")
        )
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.laid_out(WIDTH))
    }
}
