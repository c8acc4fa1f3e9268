//! The lines of a scaffold. The first has a checksum of the others, by which `--undo` knows them untouched.

use std::hash::Hasher;

use super::text::{Blank, indent_step, indentation, insert_lines, line_end, remove, start_of_line};

const START: &str = "// selftest scaffold ";
const END: &str = "; `init --undo` removes it unless you edit it.";
/// No scaffold is longer, even after rustfmt.
const MOST_LINES: usize = 60;

/// A fixture for one type, to go after the item that ends on line `after`.
pub struct Scaffold {
    pub type_name: String,
    pub after: usize,
    pub lines: Vec<String>,
}

impl Scaffold {
    /// The number of its first line in a text that has it.
    pub fn line_in(&self, source: &str) -> Option<usize> {
        line_of(source, &self.type_name)
    }
}

/// It skips white space and commas, so that rustfmt does not change it.
fn checksum(text: &str) -> String {
    let mut hasher = fnv::FnvHasher::default();
    let kept = text
        .bytes()
        .filter(|byte| !byte.is_ascii_whitespace() && *byte != b',');
    kept.for_each(|byte| hasher.write_u8(byte));
    format!("{:08x}", hasher.finish() as u32)
}

/// The checksum and the type that a scaffold's first line names.
fn heading(line: &str) -> Option<(&str, &str)> {
    let (sum, name) = line
        .trim()
        .strip_prefix(START)?
        .strip_suffix(END)?
        .split_once(" for ")?;
    Some((sum, name.trim_matches('`')))
}

pub fn line_of(source: &str, type_name: &str) -> Option<usize> {
    let is_it = |line| heading(line).is_some_and(|(_, name)| name == type_name);
    Some(source.lines().position(is_it)? + 1)
}

/// The scaffolds must all be for this text.
pub fn add_scaffolds(source: &str, mut scaffolds: Vec<&Scaffold>) -> String {
    let mut text = source.to_owned();
    let step = indent_step(source);
    scaffolds.sort_by_key(|scaffold| scaffold.after);
    for scaffold in scaffolds.into_iter().rev() {
        let last = start_of_line(source, scaffold.after);
        let sum = checksum(&scaffold.lines.concat());
        let margin = indentation(source, last);
        let first = format!("{START}{sum} for `{}`{END}", scaffold.type_name);
        let lines = std::iter::once(&first).chain(&scaffold.lines);
        let lines: Vec<String> = lines
            .map(|line| format!("{margin}{}", line.replace("    ", step)))
            .collect();
        let block: Vec<&str> = std::iter::once("")
            .chain(lines.iter().map(String::as_str))
            .collect();
        insert_lines(&mut text, line_end(source, last), &block);
    }
    text
}

/// Takes out each scaffold that is untouched, unless `is_called` says so of its type. The others become the user's.
pub fn remove_scaffolds(source: &str, is_called: &dyn Fn(&str) -> bool) -> String {
    let mut text = source.to_owned();
    for (start, _) in source.rmatch_indices(START) {
        let body = line_end(source, start);
        let Some((sum, type_name)) = heading(&source[start..body]) else {
            continue;
        };
        let ends = std::iter::successors(Some(body), |at| Some(line_end(source, *at)));
        let mut ends = ends.take(MOST_LINES);
        let whole = ends.find(|end| checksum(&source[body..*end]) == sum);
        let (end, blank) = match whole.filter(|_| !is_called(type_name)) {
            Some(end) => (end, Blank::Take),
            None => (body, Blank::Keep),
        };
        remove(&mut text, start..source[..end].trim_end().len(), blank);
    }
    text
}
