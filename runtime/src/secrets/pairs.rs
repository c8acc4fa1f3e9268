//! Names with their values inside a text: JSON, forms, URLs, headers, DSNs, YAML, XML, `.env`
//! files and command lines.

use std::ops::Range;

use super::find::{end_of_run, runs};
use super::names::{Verdict, verdict};

/// Calls `visit` for each value whose name is not plain.
pub(super) fn each(text: &str, visit: &mut dyn FnMut(Verdict, Range<usize>)) {
    let bytes = text.as_bytes();
    for name in runs(bytes, |byte| {
        byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)
    }) {
        let Some((start, continues)) = value_after(text, &name) else {
            continue;
        };
        let verdict = verdict(&text[name]);
        if verdict == Verdict::Plain {
            continue;
        }
        match bytes.get(start) {
            Some(b'{' | b'[') => each_inside(bytes, start, &mut |value| visit(verdict, value)),
            _ => {
                let value = quoted(bytes, start)
                    .unwrap_or_else(|| start..end_of_run(bytes, start, continues));
                if !["null", "true", "false", "None"].contains(&&text[value.clone()]) {
                    visit(verdict, value);
                }
            }
        }
    }
}

/// Whether a byte is part of a value that has no quotes.
type Continues = fn(u8) -> bool;

fn value_after(text: &str, name: &Range<usize>) -> Option<(usize, Continues)> {
    let bytes = text.as_bytes();
    let in_line: Continues = |byte| !b"\r\n".contains(&byte);
    let in_word: Continues = |byte| byte > b' ' && !b"&;\"'\\".contains(&byte);
    let in_item: Continues = |byte| byte > b' ' && !b",;}])\"'\\".contains(&byte);
    let after_spaces = |at: usize| end_of_run(bytes, at, |byte| byte == b' ' || byte == b'\t');
    let closed = end_of_run(bytes, name.end, |byte| b"\"'\\]".contains(&byte));
    let mark = after_spaces(closed);
    let before = &text[..name.start];
    let starts_line = || {
        let indented = before.trim_end_matches([' ', '\t', '-']);
        let indented = indented.strip_suffix("export").unwrap_or(indented);
        closed == name.end && (indented.is_empty() || indented.ends_with('\n'))
    };
    Some(match &bytes[mark..] {
        [b':', b':' | b'/', ..] | [b'=', b'=', ..] => return None,
        [b':', ..] => (
            after_spaces(mark + 1),
            if starts_line() { in_line } else { in_item },
        ),
        [b'=', b'>', ..] => (after_spaces(mark + 2), in_item),
        // A DSN or a form has more pairs on the line, and a file of settings has none.
        [b'=', ..] => {
            let start = if mark > closed {
                after_spaces(mark + 1)
            } else {
                mark + 1
            };
            let is_setting = starts_line() && {
                let rest = &text[start..end_of_run(bytes, start, in_line)];
                !rest.trim_end_matches('=').contains('=')
            };
            (start, if is_setting { in_line } else { in_word })
        }
        [b'>', ..] if before.ends_with('<') => (mark + 1, |byte| byte != b'<'),
        [first, ..]
            if *first != b'-' && mark > name.end && text[name.clone()].starts_with("--") =>
        {
            (mark, in_word)
        }
        _ => return None,
    })
}

/// What is between the quotes that open at `start`. They may be escaped, as in JSON inside JSON.
fn quoted(text: &[u8], start: usize) -> Option<Range<usize>> {
    let quote = match &text[start..] {
        [b'"' | b'\'', ..] => &text[start..=start],
        [b'\\', b'"', ..] => &text[start..start + 2],
        _ => return None,
    };
    let mut end = start + quote.len();
    while end < text.len() && !text[end..].starts_with(quote) {
        end += if text[end] == b'\\' { 2 } else { 1 };
    }
    Some(start + quote.len()..end.min(text.len()))
}

/// Visits the quoted values, but not the keys, of the object or list that opens at `start`.
fn each_inside(text: &[u8], start: usize, visit: &mut dyn FnMut(Range<usize>)) {
    let (mut at, mut depth) = (start, 0);
    while at < text.len() {
        if let Some(value) = quoted(text, at) {
            at = value.end + (value.start - at);
            if text.get(end_of_run(text, at, |byte| byte == b' ')) != Some(&b':') {
                visit(value);
            }
            continue;
        }
        match text[at] {
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
}
