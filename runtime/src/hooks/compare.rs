//! Where a value differs from the recorded one.

use crate::value::Value;

/// How many differences a message lists.
const MOST_LISTED: usize = 3;
const LONGEST_VALUE: usize = 200;

#[derive(Default)]
pub(super) struct Comparison<'c> {
    pub ignore: &'c [&'c str],
    pub tolerance: f64,
    /// Each difference, as a message says it.
    pub found: Vec<String>,
}

/// The form that the value has after being written into a test and read back.
pub(super) fn as_written(value: &Value) -> Value {
    Value::from_debug(&value.to_string())
}

impl Comparison<'_> {
    pub fn compare(&mut self, path: &str, recorded: &Value, actual: &Value) {
        match (recorded, actual) {
            (Value::Opaque | Value::Capped, _) => {}
            _ if recorded == actual || self.ignore.contains(&path) => {}
            (Value::Float(one), Value::Float(other))
                if (f64::from_bits(*one) - f64::from_bits(*other)).abs() <= self.tolerance => {}
            (
                Value::Record { name, fields },
                Value::Record {
                    name: other,
                    fields: theirs,
                },
            ) if name == other
                && fields
                    .iter()
                    .map(|field| &field.0)
                    .eq(theirs.iter().map(|field| &field.0)) =>
            {
                for ((field, recorded), (_, actual)) in fields.iter().zip(theirs) {
                    let is_wrapper = matches!(&**name, "Ok" | "Some" | "Err");
                    let path = if is_wrapper {
                        path.to_owned()
                    } else {
                        format!("{path}.{field}")
                    };
                    self.compare(&path, recorded, actual);
                }
            }
            (Value::Seq(items), Value::Seq(theirs))
            | (Value::Tuple(items), Value::Tuple(theirs))
                if items.len() == theirs.len() =>
            {
                for (position, (item, actual)) in items.iter().zip(theirs).enumerate() {
                    let path = match recorded {
                        Value::Seq(_) => format!("{path}[{position}]"),
                        _ => format!("{path}.{position}"),
                    };
                    self.compare(&path, item, actual);
                }
            }
            (Value::Map(entries), Value::Map(theirs))
                if entries
                    .iter()
                    .map(|entry| &entry.0)
                    .eq(theirs.iter().map(|entry| &entry.0)) =>
            {
                for ((key, recorded), (_, actual)) in entries.iter().zip(theirs) {
                    self.compare(&format!("{path}[{key}]"), recorded, actual);
                }
            }
            _ if self.ignore.contains(&&*without_indices(path)) => {}
            _ => {
                let (actual, recorded) = (short(actual), short(recorded));
                let difference = format!("`{path}` is {actual}, and {recorded} was recorded");
                self.found.push(difference);
            }
        }
    }

    pub fn describe(&self) -> String {
        let listed = self.found.iter().take(MOST_LISTED).cloned();
        let more = self
            .found
            .len()
            .checked_sub(MOST_LISTED + 1)
            .map(|more| format!("{} more differ", more + 1));
        listed.chain(more).collect::<Vec<_>>().join("; ")
    }
}

/// `result.lines.cents` for `result.lines[2].cents`.
fn without_indices(path: &str) -> String {
    let pieces = path
        .split('[')
        .map(|piece| piece.split_once(']').map_or(piece, |(_, rest)| rest));
    pieces.collect()
}

pub fn short(value: &Value) -> String {
    let text = value.to_string();
    match text.char_indices().nth(LONGEST_VALUE) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}
