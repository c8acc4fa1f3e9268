//! Shows how two results differ: a text by its lines, and a structure by its fields.

use std::time::{Duration, Instant};

use clap_cargo::style::{ERROR, GOOD};
use itertools::Itertools;
use selftest::value::Value;
use serde::Serialize;
use similar::{Algorithm, DiffOp, DiffTag};

use crate::terminal::printable;

/// A value up to this long stays on one line.
const WIDTH: usize = 72;
/// Of a line that is longer than this, only the surroundings of what differs are shown.
const LONGEST_LINE: usize = 160;
const MOST_LINES: usize = 14;
/// After this time the diff is still right, but may not be the shortest.
const TIME_LIMIT: Duration = Duration::from_millis(200);

#[derive(Debug, PartialEq, Serialize)]
pub struct Line {
    /// `-` for the first result, `+` for the second, a space for both, and `…` for what is left out.
    pub sign: char,
    /// Each second one is what differs within the line.
    pub parts: Vec<String>,
}

/// A list of numbers is taken for a text only if it reads as one.
fn as_text(value: &Value) -> Option<String> {
    let bytes: Vec<u8> = match value {
        Value::Str(text) => return Some(text.clone()),
        Value::Bytes(bytes) => bytes.clone(),
        Value::Seq(items) if items.len() > 16 => {
            let byte = |item: &Value| match item {
                Value::Int(number) => u8::try_from(*number).ok(),
                _ => None,
            };
            let bytes: Vec<u8> = items.iter().map(byte).collect::<Option<_>>()?;
            bytes.iter().any(u8::is_ascii_whitespace).then_some(bytes)?
        }
        _ => return None,
    };
    let is_odd = |c: char| c.is_control() && !"\n\r\t\x1b".contains(c);
    String::from_utf8(bytes)
        .ok()
        .filter(|it| !it.contains(is_odd))
}

fn text_lines(text: &str, indent: &str) -> Vec<String> {
    let line = |line: &str| {
        let spaces = line.len() - line.trim_end_matches(' ').len();
        let shown = printable(line.trim_end_matches(' '));
        format!("{indent}{shown}{}", "␣".repeat(spaces))
    };
    text.split('\n').map(line).collect()
}

/// Adds the value's lines, the first with `before` it and the last with `after` it.
fn lay_out(value: &Value, indent: &str, (before, after): (&str, &str), lines: &mut Vec<String>) {
    let (whole, deeper) = (value.to_string(), format!("{indent}    "));
    fn plain(items: &[Value]) -> Vec<(String, &Value)> {
        items.iter().map(|it| (String::new(), it)).collect()
    }
    let (open, parts, close) = match (as_text(value), value) {
        (Some(text), _) if text.trim_end().contains('\n') || !matches!(value, Value::Str(_)) => {
            let kind = if matches!(value, Value::Str(_)) {
                ""
            } else {
                "b"
            };
            lines.push(format!("{indent}{before}{kind}\""));
            lines.extend(text_lines(&text, &deeper));
            return lines.push(format!("{indent}\"{after}"));
        }
        _ if whole.chars().count() <= WIDTH => (String::new(), Vec::new(), ""),
        (_, Value::Seq(items)) => ("[".to_owned(), plain(items), "]"),
        (_, Value::Set(items)) => ("{".to_owned(), plain(items), "}"),
        (_, Value::Tuple(items)) => ("(".to_owned(), plain(items), ")"),
        (_, Value::Map(entries)) => {
            let entries = entries.iter().map(|(key, it)| (format!("{key}: "), it));
            ("{".to_owned(), entries.collect(), "}")
        }
        (_, Value::Record { name, fields }) => match &fields[..] {
            [(key, only)] if key == "0" => {
                let around = (&*format!("{before}{name}("), &*format!("){after}"));
                return lay_out(only, indent, around, lines);
            }
            [(key, _), ..] if key == "0" => {
                let fields = fields.iter().map(|(_, it)| (String::new(), it));
                (format!("{name}("), fields.collect(), ")")
            }
            _ => {
                let fields = fields.iter().map(|(key, it)| (format!("{key}: "), it));
                (format!("{name} {{"), fields.collect(), "}")
            }
        },
        _ => (String::new(), Vec::new(), ""),
    };
    if parts.is_empty() {
        return lines.push(format!("{indent}{before}{}{after}", printable(&whole)));
    }
    lines.push(format!("{indent}{before}{}", printable(&open)));
    for (key, part) in parts {
        lay_out(part, &deeper, (&printable(&key), ","), lines);
    }
    lines.push(format!("{indent}{close}{after}"));
}

/// `result` is a value as `Debug` prints it, or a sentence such as "it panics".
fn result_lines(result: &str) -> Vec<String> {
    let (value, mut lines) = (Value::from_debug(result), Vec::new());
    match (&value, as_text(&value)) {
        (Value::Text(_), _) => lines = text_lines(result, ""),
        (_, Some(text)) if text.trim_end().contains('\n') => lines = text_lines(&text, ""),
        _ => lay_out(&value, "", ("", ""), &mut lines),
    }
    lines
}

fn operations<T: Ord + std::hash::Hash>([old, new]: &[Vec<T>; 2]) -> Vec<DiffOp> {
    let deadline = Some(Instant::now() + TIME_LIMIT);
    similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline)
}

/// The parts of two lines that stand for each other.
fn marked(lines: [&str; 2]) -> [Vec<String>; 2] {
    let words = lines.map(|line| {
        let letters = line.chars().map(String::from);
        let is_word = |part: &str| part.ends_with(char::is_alphanumeric);
        Vec::from_iter(
            letters.coalesce(|word, next| match is_word(&word) && is_word(&next) {
                true => Ok(word + &next),
                false => Err((word, next)),
            }),
        )
    });
    let mut parts = [0, 1].map(|_| vec![String::new()]);
    for (tag, old, new) in operations(&words).iter().map(DiffOp::as_tag_tuple) {
        for (side, range) in [old, new].into_iter().enumerate() {
            let (own, text) = (&mut parts[side], words[side][range].concat());
            match (own.len() % 2 == 1) == (tag == DiffTag::Equal) {
                true => own.last_mut().into_iter().for_each(|last| *last += &text),
                false => own.push(text),
            }
        }
    }
    parts
}

fn line(sign: char, mut parts: Vec<String>) -> Line {
    if parts.iter().map(|it| it.chars().count()).sum::<usize>() > LONGEST_LINE {
        let is_cut = parts.len() > MOST_LINES;
        parts.truncate(MOST_LINES);
        parts.extend(is_cut.then(|| "…".to_owned()));
        let kept = if parts.len() == 1 {
            LONGEST_LINE / 2
        } else {
            WIDTH / 3
        };
        for part in &mut parts {
            let letters = Vec::from_iter(part.chars());
            if letters.len() > 2 * kept + 1 {
                *part =
                    itertools::chain!(&letters[..kept], &['…'], &letters[letters.len() - kept..])
                        .collect();
            }
        }
    }
    Line { sign, parts }
}

pub fn lines(old: &str, new: &str) -> Vec<Line> {
    let is_short = [old, new]
        .iter()
        .all(|it| it.chars().count() <= WIDTH && !it.contains('\n'));
    let mut sides = [old, new].map(result_lines);
    if is_short || sides[0] == sides[1] {
        sides = [old, new].map(|it| vec![printable(it)]);
    }
    let (mut lines, whole) = (Vec::new(), |text: &String| vec![text.clone()]);
    for (number, hunk) in similar::group_diff_ops(operations(&sides), 1)
        .iter()
        .enumerate()
    {
        lines.extend((number > 0).then(|| line('…', Vec::new())));
        for (tag, gone, added) in hunk.iter().map(DiffOp::as_tag_tuple) {
            let (gone, added) = (&sides[0][gone], &sides[1][added]);
            if tag == DiffTag::Equal {
                lines.extend(gone.iter().map(|it| line(' ', whole(it))));
                continue;
            }
            // In pairs, so that both versions of a line are still there when the end is cut off.
            for pair in gone.iter().zip_longest(added) {
                let is_shown = lines.len() < MOST_LINES;
                let parts = match pair.left_and_right() {
                    (Some(old), Some(new)) if is_shown => marked([old, new]).map(Some),
                    (old, new) => [old.map(whole), new.map(whole)],
                };
                let signed = ['-', '+'].into_iter().zip(parts);
                lines.extend(signed.filter_map(|(sign, parts)| Some(line(sign, parts?))));
            }
        }
    }
    let left = lines.split_off(lines.len().min(MOST_LINES));
    let left = left.iter().filter(|it| "-+".contains(it.sign)).count();
    let more = format!(
        "and {} that differ",
        selftest_base::text::plural(left, "more line")
    );
    lines.extend((left > 0).then(|| line('…', vec![more])));
    lines
}

/// For a terminal, below a line with a verb in its margin.
pub fn render(expected: &str, actual: &str) -> String {
    let lines = lines(expected, actual);
    let is_pair = lines.iter().map(|it| it.sign).eq(['-', '+']);
    let shown = lines.iter().map(|Line { sign, parts }| {
        let (style, label) = match sign {
            '-' => (ERROR, "expected: "),
            '+' => (GOOD, "  actual: "),
            _ => (Default::default(), ""),
        };
        let styles = [style, style.invert()].into_iter().cycle();
        let parts = parts
            .iter()
            .zip(styles)
            .map(|(part, own)| format!("{own}{part}{own:#}"));
        let label = if is_pair { label } else { "" };
        format!(
            "{:11}{style}{sign} {label}{style:#}{}",
            "",
            String::from_iter(parts)
        )
    });
    let legend = format!(
        "{:13}({ERROR}- expected{ERROR:#}, {GOOD}+ actual{GOOD:#})",
        ""
    );
    (!is_pair)
        .then_some(legend)
        .into_iter()
        .chain(shown)
        .join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(old: &str, new: &str) -> Vec<String> {
        let marks = || {
            ["", "«", "»"]
                .into_iter()
                .chain(["«", "»"].into_iter().cycle())
        };
        let text = |it: &Line| {
            String::from_iter(
                it.parts
                    .iter()
                    .zip(marks())
                    .flat_map(|(part, mark)| [mark, part]),
            )
        };
        lines(old, new)
            .iter()
            .map(|it| format!("{}{}", it.sign, text(it)))
            .collect()
    }

    #[test]
    fn bytes_that_are_a_text_differ_by_line() {
        let table = |corner: char| format!("{corner}────┐\n│ 30 │\n│ 31 │\n│ 32 │\n└────┘\n");
        let [old, new] = ['┌', '╭'].map(|corner| format!("{:?}", table(corner).as_bytes()));
        assert_eq!(shown(&old, &new), ["-«┌»────┐", "+«╭»────┐", " │ 30 │"]);
    }

    #[test]
    fn a_structure_differs_by_field_and_numbers_stay_numbers() {
        let page = |cents: u32| {
            format!(
                "Ok(Page {{ title: \"A title that is long enough\", scores: [72, 32, 90], cents: {cents}, is_open: true }})"
            )
        };
        assert_eq!(
            shown(&page(495), &page(500)),
            [
                "     scores: [72, 32, 90],",
                "-    cents: «495»,",
                "+    cents: «500»,",
                "     is_open: true,"
            ]
        );
    }

    #[test]
    fn what_a_terminal_would_hide_or_obey_is_spelled_out() {
        let long = "x".repeat(80);
        let [old, new] = ["a", "a\u{1b} "].map(|line| format!("{:?}", format!("{line}\n{long}")));
        assert_eq!(shown(&old, &new)[1], "+a«\\u{1b}␣");
        assert_eq!(shown("\"\"", "\" \""), ["-\"«»\"", "+\"« »\""]);
    }

    #[test]
    fn a_long_difference_is_cut_short() {
        let [old, new] =
            [1, 2].map(|it| format!("{:?}", format!("{0}{it} {0}", "word ".repeat(900))));
        assert!(
            shown(&old, &new)
                .iter()
                .all(|it| it.len() < 160 && it.contains('«'))
        );
        let [old, new] =
            [0, 1000].map(|start| format!("{:?}", Vec::from_iter(start + 300..start + 400)));
        assert_eq!(
            shown(&old, &new).last().unwrap(),
            "…and 187 more lines that differ"
        );
    }
}
