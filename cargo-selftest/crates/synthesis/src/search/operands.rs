//! Changes data so that a comparison which the probe saw may come out equal.

use regex::Regex;
use selftest::value::Value;
use std::sync::LazyLock;

use crate::values::mutate::{LONGEST_NAMED, LONGEST_TEXT, resized, with_part};

const MOST_PARTS: usize = 8;

/// Each way to put `wanted`, or a neighbour of it, where the value has `seen`.
pub fn with_operand(value: &Value, seen: u64, wanted: u64) -> Vec<Value> {
    let near = [0, 1, -1].map(|step| wanted.wrapping_add_signed(step));
    let as_char = |code: u64| char::from_u32(code.try_into().ok()?);
    match value {
        // An operand has no sign, so a negative number is seen by its low bits.
        Value::Int(number) => {
            let widths = [8, 16, 32, 64]
                .into_iter()
                .filter(|bits| *number as u64 & (u64::MAX >> (64 - bits)) == seen);
            let signed = widths.flat_map(|bits| {
                near.map(|new| i128::from((new as i64) << (64 - bits) >> (64 - bits)))
            });
            let mut found: Vec<i128> = signed.collect();
            found.extend(
                near.map(i128::from)
                    .into_iter()
                    .filter(|_| *number == i128::from(seen)),
            );
            found.sort_unstable();
            found.dedup();
            found.into_iter().map(Value::Int).collect()
        }
        Value::Char(c) if *c as u64 == seen => near
            .into_iter()
            .filter_map(as_char)
            .map(Value::Char)
            .collect(),
        Value::Str(text) => {
            let replaced = as_char(seen)
                .zip(as_char(wanted))
                .filter(|(old, new)| text.contains(*old) && !new.is_control());
            let replaced = replaced.map(|(old, new)| text.replacen(old, &new.to_string(), 1));
            let is_length = text.len() as u64 == seen && wanted <= LONGEST_TEXT as u64;
            let lengthened = is_length.then(|| {
                text.chars()
                    .chain(std::iter::repeat('1'))
                    .take(wanted as usize)
                    .collect()
            });
            let (old, new) = (seen.to_string(), wanted.to_string());
            let is_digit = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
            let numbers = text
                .match_indices(&old)
                .filter(|(at, _)| !is_digit(at.wrapping_sub(1)) && !is_digit(at + old.len()));
            let renumbered =
                numbers.map(|(at, _)| format!("{}{new}{}", &text[..at], &text[at + old.len()..]));
            replaced
                .into_iter()
                .chain(lengthened)
                .chain(renumbered)
                .map(Value::Str)
                .collect()
        }
        _ => in_parts(value, &|part| with_operand(part, seen, wanted)),
    }
}

/// Each way to move a number by as much as the sides differ. That solves a sum or a remainder that has it in it.
pub fn with_difference(value: &Value, seen: u64, wanted: u64) -> Vec<Value> {
    match value {
        Value::Int(number) => {
            let gap = i128::from(wanted.wrapping_sub(seen) as i64);
            [
                number.saturating_add(gap),
                number.saturating_sub(gap),
                number ^ i128::from(seen ^ wanted),
            ]
            .map(Value::Int)
            .into()
        }
        _ => in_parts(value, &|part| with_difference(part, seen, wanted)),
    }
}

/// Each way to move the value so that a number which it led to may go from `seen` to `wanted`, or
/// to just beside that.
pub fn near(value: &Value, seen: f64, wanted: f64) -> Vec<Value> {
    let are_whole = seen.fract() == 0.0 && wanted.fract() == 0.0;
    let gap = (wanted - seen) as i128;
    let mut found = match value {
        Value::Float(bits) => {
            let old = f64::from_bits(*bits);
            // Half of the step by which a seeded fault moves a limit.
            let magnitude = if wanted == 0.0 {
                0.0
            } else {
                wanted.abs().log10()
            };
            let step = 10_f64.powf(magnitude.floor() - 2.0) / 2.0;
            let aims = [wanted, wanted + step, wanted - step].into_iter();
            let moved =
                aims.flat_map(|aim| [old + (aim - seen), old - (aim - seen), old * aim / seen]);
            let rounded = moved.filter_map(|new| format!("{new:.9e}").parse::<f64>().ok());
            return rounded
                .filter(|new| new.is_finite())
                .map(|new| Value::Float(new.to_bits()))
                .collect();
        }
        Value::Int(old) => {
            let scaled = (*old as f64 * wanted / seen).clamp(-1e18, 1e18) as i128;
            let moved = [old.saturating_add(gap), old.saturating_sub(gap), scaled].into_iter();
            let beside = |new: i128| [0, 1, -1].map(|step| Value::Int(new.saturating_add(step)));
            return moved.flat_map(beside).collect();
        }
        Value::Str(_) | Value::Char(_) if are_whole => {
            with_operand(value, seen as u64, wanted as u64)
        }
        _ => in_parts(value, &|part| near(part, seen, wanted)),
    };
    let length = match value {
        Value::Str(text) => text.chars().count(),
        _ => value.children().count(),
    };
    let lengths = [0, 1, -1].map(|step| usize::try_from(gap.saturating_add(length as i128 + step)));
    let lengths = lengths
        .into_iter()
        .flatten()
        .filter(|length| are_whole && *length <= LONGEST_NAMED);
    found.extend(lengths.filter_map(|length| resized(value, length)));
    found
}

/// Each way to put the numeral in the place of a number in a text, or of a text that has none.
pub fn with_numeral(value: &Value, numeral: &str) -> Vec<Value> {
    static NUMBER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[0-9]+").expect("the pattern is valid"));
    match value {
        Value::Str(text) if NUMBER.is_match(text) => {
            let numbers = NUMBER.find_iter(text).take(MOST_PARTS);
            let texts =
                numbers.map(|old| [&text[..old.start()], numeral, &text[old.end()..]].concat());
            texts.map(Value::Str).collect()
        }
        Value::Str(_) => vec![Value::Str(numeral.to_owned())],
        _ => in_parts(value, &|part| with_numeral(part, numeral)),
    }
}

fn in_parts(value: &Value, change: &dyn Fn(&Value) -> Vec<Value>) -> Vec<Value> {
    let parts = value.children().take(MOST_PARTS).enumerate();
    parts
        .flat_map(|(at, part)| {
            change(part)
                .into_iter()
                .map(move |part| with_part(value, at, part))
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_operand_takes_the_place_of_what_it_was_compared_with() {
        let texts = |value, seen, wanted| {
            Vec::from_iter(
                with_operand(&Value::from_debug(value), seen, wanted)
                    .iter()
                    .map(Value::to_string),
            )
        };
        assert_eq!(
            texts("[7, -1]", 0xffff_ffff, 500),
            ["[7, 499]", "[7, 500]", "[7, 501]"]
        );
        assert_eq!(texts(r#""a-b""#, 45, 43), [r#""a+b""#]);
        assert_eq!(texts(r#""ab""#, 2, 4), [r#""ab11""#]);
        assert_eq!(
            texts(r#""1.11.1""#, 1, 203),
            [r#""203.11.1""#, r#""1.11.203""#]
        );
        assert_eq!(
            with_difference(&Value::Int(5), 105, 1_000)[0],
            Value::Int(900)
        );
    }
}
