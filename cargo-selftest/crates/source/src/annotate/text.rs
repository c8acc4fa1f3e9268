//! Edits that keep line endings, a byte order mark and a missing final newline, and that undo each other.

use std::ops::Range;

use proc_macro2::{Span, TokenStream, TokenTree};

use crate::index::parse::code_of;

/// What a removal does about a blank line next to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Blank {
    Keep,
    /// Takes one with it, since one was inserted with it.
    Take,
    /// Takes one only where two would meet.
    Merge,
}

/// Changes to one text, each at its place in the original.
pub struct Edits<'a> {
    text: &'a str,
    /// Where the text's tokens start.
    offset: usize,
    changes: Vec<(Range<usize>, Change)>,
}

enum Change {
    Remove(Blank),
    Replace(String),
}

fn bom_length(text: &str) -> usize {
    text.len() - text.trim_start_matches('\u{feff}').len()
}

pub fn line_start(text: &str, at: usize) -> usize {
    text[..at]
        .rfind('\n')
        .map_or(bom_length(text).min(at), |newline| newline + 1)
}

/// The position just after the ending of the line that holds `at`.
pub fn line_end(text: &str, at: usize) -> usize {
    text[at..]
        .find('\n')
        .map_or(text.len(), |newline| at + newline + 1)
}

/// Where the line with this number starts, counting from 1.
pub fn start_of_line(text: &str, line: usize) -> usize {
    (1..line).fold(bom_length(text), |at, _| line_end(text, at))
}

/// The indentation of the line that holds `at`.
pub fn indentation(text: &str, at: usize) -> &str {
    let line = &text[line_start(text, at)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// One level of indentation, as the text writes it.
pub fn indent_step(text: &str) -> &'static str {
    if text.contains("\n\t") { "\t" } else { "    " }
}

/// The start of the comments and attributes that stand directly above `at`.
pub fn above_comments(text: &str, mut at: usize) -> usize {
    while let Some(newline) = text[..at]
        .trim_end_matches([' ', '\t'])
        .strip_suffix('\n')
        .map(str::len)
    {
        let line = text[line_start(text, newline)..newline].trim_start();
        if !(line.starts_with("#[") || line.starts_with("//") && !line.starts_with("//!")) {
            break;
        }
        at = newline - line.len();
    }
    at
}

/// The ending of the line that holds `at`, or of the one before if it has none.
fn ending(text: &str, at: usize) -> &'static str {
    let newline = text[..line_end(text, at)].rfind('\n');
    if newline.is_some_and(|newline| text[..newline].ends_with('\r')) {
        "\r\n"
    } else {
        "\n"
    }
}

/// `at` is the start of a line, or the end of the text.
pub fn insert_lines(text: &mut String, at: usize, lines: &[&str]) {
    let ending = ending(text, at);
    let block = lines.join(ending);
    if line_start(text, at) == at {
        text.insert_str(at, &(block + ending));
    } else {
        text.extend([ending, &block]);
    }
}

/// Removes the range, and its lines if nothing else is on them.
pub fn remove(text: &mut String, range: Range<usize>, blank: Blank) {
    let (mut start, mut end) = (line_start(text, range.start), line_end(text, range.end));
    let (before, after) = (&text[start..range.start], &text[range.end..end]);
    if !after.trim().is_empty() {
        let spaces = after.len() - after.trim_start().len();
        return text.replace_range(range.start..range.end + spaces, "");
    }
    if !before.trim().is_empty() {
        return text.replace_range(start + before.trim_end().len()..range.end, "");
    }
    let is_first = start == bom_length(text);
    let previous = if is_first {
        start
    } else {
        line_start(text, start - 1)
    };
    let next = line_end(text, end);
    let blank_before = !is_first && text[previous..start].trim().is_empty();
    let blank_after = next > end && text[end..next].trim().is_empty();
    let opens = is_first || text[previous..start].trim_end().ends_with('{');
    let closes = next == end || text[end..next].trim_start().starts_with('}');
    match blank {
        Blank::Take if blank_before => start = previous,
        Blank::Take if blank_after => end = next,
        Blank::Merge if blank_before && (blank_after || closes) => start = previous,
        Blank::Merge if blank_after && opens => end = next,
        _ => {}
    }
    if !text[..end].ends_with('\n')
        && let Some(kept) = text[..start].strip_suffix('\n')
    {
        start = kept.strip_suffix('\r').unwrap_or(kept).len();
    }
    text.replace_range(start..end, "");
}

impl<'a> Edits<'a> {
    /// Also returns the text's tokens. `None` if it does not consist of tokens.
    pub fn new(text: &'a str) -> Option<(Edits<'a>, TokenStream)> {
        let code = code_of(text);
        let edits = Edits {
            text,
            offset: text.len() - code.len(),
            changes: Vec::new(),
        };
        Some((edits, code.parse().ok()?))
    }

    pub fn range(&self, span: Span) -> Range<usize> {
        let range = span.byte_range();
        range.start + self.offset..range.end + self.offset
    }

    /// From the first token to the last.
    pub fn extent(&self, tokens: &[TokenTree]) -> Range<usize> {
        self.range(tokens[0].span()).start..self.range(tokens[tokens.len() - 1].span()).end
    }

    pub fn text(&self) -> &'a str {
        self.text
    }

    pub fn remove(&mut self, range: Range<usize>, blank: Blank) {
        self.changes.push((range, Change::Remove(blank)));
    }

    /// Each further line of the replacement gets the indentation and ending of the place.
    pub fn replace(&mut self, range: Range<usize>, replacement: &str) {
        let ending = ending(self.text, range.start);
        let indentation = indentation(self.text, range.start);
        let replacement = replacement.replace('\n', &format!("{ending}{indentation}"));
        let replacement =
            replacement.replace(&format!("{ending}{indentation}{ending}"), &ending.repeat(2));
        self.changes.push((range, Change::Replace(replacement)));
    }

    pub fn apply(mut self) -> String {
        let mut text = self.text.to_owned();
        // From the end, so that the places of those still to come do not move.
        self.changes
            .sort_by_key(|(range, _)| (range.start, range.end));
        for (range, change) in self.changes.into_iter().rev() {
            match change {
                Change::Remove(blank) => remove(&mut text, range, blank),
                Change::Replace(replacement) => text.replace_range(range, &replacement),
            }
        }
        text
    }
}
