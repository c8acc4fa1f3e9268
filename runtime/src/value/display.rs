//! The canonical text of a [`Value`]: what `{:?}` would write, with sets and maps in order.

use std::fmt::{self, Display, Formatter};

use super::Value;

pub(super) const OPAQUE: &str = "_";
pub(super) const CAPPED: &str = "…";

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Value::Bool(flag) => write!(f, "{flag}"),
            Value::Int(number) => write!(f, "{number}"),
            Value::BigInt(number) => write!(f, "{number}"),
            Value::Float(bits) => write!(f, "{:?}", f64::from_bits(*bits)),
            Value::Char(character) => write!(f, "{character:?}"),
            Value::Str(text) => write!(f, "{text:?}"),
            Value::Bytes(bytes) => write!(f, "b\"{}\"", bytes.escape_ascii()),
            Value::Seq(items) => list(f, "[", items, "]"),
            Value::Set(items) => list(f, "{", items, "}"),
            Value::Map(entries) => list(f, "{", entries.iter().map(|(k, v)| Entry(k, v)), "}"),
            Value::Tuple(items) => list(f, "(", items, if items.len() == 1 { ",)" } else { ")" }),
            Value::Record { name, fields } => record(f, name, fields),
            Value::Text(text) => f.write_str(text),
            Value::Opaque | Value::Packed(_) => f.write_str(OPAQUE),
            Value::Capped => f.write_str(CAPPED),
            Value::Ref { target, .. } => target.fmt(f),
            Value::Object(object) => object.view.fmt(f),
        }
    }
}

struct Entry<'a, K>(&'a K, &'a Value);

impl<K: Display> Display for Entry<'_, K> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.0, self.1)
    }
}

fn list(
    f: &mut Formatter<'_>,
    open: &str,
    items: impl IntoIterator<Item: Display>,
    close: &str,
) -> fmt::Result {
    f.write_str(open)?;
    for (at, item) in items.into_iter().enumerate() {
        write!(f, "{}{item}", if at == 0 { "" } else { ", " })?;
    }
    f.write_str(close)
}

fn record(f: &mut Formatter<'_>, name: &str, fields: &[(String, Value)]) -> fmt::Result {
    let keys: Vec<&str> = fields.iter().map(|(key, _)| key.as_str()).collect();
    let values: Vec<&Value> = fields.iter().map(|(_, value)| value).collect();
    let scalar = |value: &&Value| {
        matches!(
            value,
            Value::Int(_) | Value::BigInt(_) | Value::Float(_) | Value::Char(_)
        )
    };
    if values.iter().all(scalar) {
        match (name, &keys[..]) {
            ("Range", ["start", "end"]) => return write!(f, "{}..{}", values[0], values[1]),
            ("RangeInclusive", ["start", "end"]) => {
                return write!(f, "{}..={}", values[0], values[1]);
            }
            ("RangeFrom", ["start"]) => return write!(f, "{}..", values[0]),
            ("RangeTo", ["end"]) => return write!(f, "..{}", values[0]),
            ("RangeToInclusive", ["end"]) => return write!(f, "..={}", values[0]),
            _ => {}
        }
    }
    f.write_str(name)?;
    if fields.is_empty() {
        Ok(())
    } else if keys
        .iter()
        .enumerate()
        .all(|(at, key)| key.parse() == Ok(at))
    {
        list(f, "(", values, ")")
    } else {
        list(f, " { ", fields.iter().map(|(k, v)| Entry(k, v)), " }")
    }
}
