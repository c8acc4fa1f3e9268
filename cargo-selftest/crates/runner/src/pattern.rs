//! Texts with holes.

use std::collections::BTreeMap;

use crate::json::Json;

/// What each named hole stands for.
pub type Variables = BTreeMap<String, String>;

/// The hole that any text on one line fills, if it is not empty.
pub const ANY: &str = "{{_}}";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Piece<'t> {
    Text(&'t str),
    Hole(&'t str),
}

/// A pattern that stands for just this text.
pub fn escape(text: &str) -> String {
    text.replace("{{", "{{{{")
}

/// The name of the hole that the text starts with.
pub(crate) fn hole_at(text: &str) -> Option<&str> {
    let rest = text.strip_prefix("{{")?;
    let length = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?;
    (length > 0 && rest[length..].starts_with("}}")).then(|| &rest[..length])
}

pub fn pieces(pattern: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut start, mut at) = (Vec::new(), 0, 0);
    while let Some(found) = pattern[at..].find("{{") {
        at += found;
        let (piece, length) = match hole_at(&pattern[at..]) {
            Some(name) => (Piece::Hole(name), name.len() + 4),
            None if pattern[at..].starts_with("{{{{") => (Piece::Text("{{"), 4),
            None => {
                at += 1;
                continue;
            }
        };
        pieces.extend([Piece::Text(&pattern[start..at]), piece]);
        at += length;
        start = at;
    }
    pieces.push(Piece::Text(&pattern[start..]));
    pieces
}

pub fn holes(pattern: &str) -> impl Iterator<Item = &str> {
    pieces(pattern).into_iter().filter_map(|piece| match piece {
        Piece::Hole(name) => Some(name),
        Piece::Text(_) => None,
    })
}

/// The texts between the holes that have no value, with the others filled.
fn fixed_parts(pattern: &str, variables: &Variables) -> Vec<String> {
    let (mut parts, mut last) = (Vec::new(), String::new());
    for piece in pieces(pattern) {
        match piece {
            Piece::Text(text) => last += text,
            Piece::Hole("_") => parts.push(std::mem::take(&mut last)),
            Piece::Hole(name) => match variables.get(name) {
                Some(value) => last += value,
                None => last += &format!("{{{{{name}}}}}"),
            },
        }
    }
    parts.push(last);
    parts
}

pub fn fill(pattern: &str, variables: &Variables) -> String {
    fixed_parts(pattern, variables).join(ANY)
}

/// Only text has holes.
pub fn fill_bytes(pattern: &[u8], variables: &Variables) -> Vec<u8> {
    std::str::from_utf8(pattern).map_or(pattern.to_vec(), |text| fill(text, variables).into())
}

/// Whether one line fits a pattern of one line.
pub fn fits(pattern: &str, line: &str, variables: &Variables) -> bool {
    let parts = fixed_parts(pattern, variables);
    let [first, middle @ .., last] = &parts[..] else {
        return parts[0] == line;
    };
    fn past_one(text: &str) -> Option<&str> {
        Some(&text[text.chars().next()?.len_utf8()..])
    }
    let inside = line
        .strip_prefix(first)
        .and_then(|rest| rest.strip_suffix(last));
    let rest = middle.iter().fold(inside, |rest, part| {
        Some(past_one(rest?)?.split_once(part)?.1)
    });
    rest.and_then(past_one).is_some()
}

/// Holds a result against what is expected of it.
#[derive(Clone, Copy)]
pub struct Comparison<'v> {
    pub variables: &'v Variables,
    /// Whether lines, or the items of JSON lists, may come in any order.
    pub is_unordered: bool,
}

impl Comparison<'_> {
    /// The text as a pattern, which is `expected` wherever that fits. So it is all of `expected`, or it
    /// differs only where the text does.
    pub fn seen_through(&self, expected: &str, text: &str, is_json: bool) -> String {
        let trees = Json::parse(expected).zip(Json::parse(text));
        match trees.filter(|_| is_json) {
            Some((tree, actual)) => match self.json(&tree, &actual) {
                same if same == tree => expected.to_owned(),
                other => other.to_string(),
            },
            None => self.lines(expected, text),
        }
    }

    fn lines(&self, expected: &str, text: &str) -> String {
        let (wanted, lines) = (
            Vec::from_iter(expected.split('\n')),
            Vec::from_iter(text.split('\n')),
        );
        let fit = |pattern: &&str, line: &&str| fits(pattern, line, self.variables);
        let pairs = self.paired(&wanted, &lines, &fit).into_iter();
        let seen = pairs.map(|(pattern, line)| match pattern {
            Some(pattern) if fit(pattern, line) => pattern.to_string(),
            _ => escape(line),
        });
        Vec::from_iter(seen).join("\n")
    }

    /// Each item with the pattern that is meant for it. Unordered ones get the order of the patterns.
    fn paired<'t, T>(
        &self,
        wanted: &'t [T],
        items: &'t [T],
        fit: &dyn Fn(&T, &T) -> bool,
    ) -> Vec<(Option<&'t T>, &'t T)> {
        if !self.is_unordered {
            return (0..).map(|at| wanted.get(at)).zip(items).collect();
        }
        let (mut pairs, mut left) = (Vec::new(), Vec::from_iter(items));
        for pattern in wanted {
            let found = left.iter().position(|item| fit(pattern, item));
            pairs.extend(found.map(|at| (Some(pattern), left.remove(at))));
        }
        pairs.extend(left.into_iter().map(|item| (None, item)));
        pairs
    }

    fn json(&self, expected: &Json, actual: &Json) -> Json {
        let fit = |pattern: &Json, value: &Json| self.json(pattern, value) == *pattern;
        match (expected, actual) {
            // A number that varies must still be a number.
            (Json::Atom(pattern), Json::Atom(atom))
                if fits(pattern, atom, self.variables)
                    && (pattern != ANY || atom.parse::<f64>().is_ok()) =>
            {
                expected.clone()
            }
            (Json::List(wanted), Json::List(items)) => {
                let pairs = self.paired(wanted, items, &fit).into_iter();
                let seen = |(pattern, item): (Option<&Json>, &Json)| {
                    pattern.map_or(item.escaped(), |it| self.json(it, item))
                };
                Json::List(pairs.map(seen).collect())
            }
            (Json::Object(wanted), Json::Object(entries)) => {
                let (mut seen, mut left) = (Vec::new(), Vec::from_iter(entries));
                for (key, pattern) in wanted {
                    let named = |entry: &&(String, Json)| fits(key, &entry.0, self.variables);
                    let whole = left.iter().position(|it| named(it) && fit(pattern, &it.1));
                    let found = whole.or_else(|| left.iter().position(named));
                    seen.extend(
                        found.map(|at| (key.clone(), self.json(pattern, &left.remove(at).1))),
                    );
                }
                seen.extend(
                    left.into_iter()
                        .map(|(key, value)| (escape(key), value.escaped())),
                );
                Json::Object(seen)
            }
            _ => actual.escaped(),
        }
    }
}
