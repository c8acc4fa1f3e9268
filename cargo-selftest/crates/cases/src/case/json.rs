//! Values as plain JSON.

use selftest::value::Value;

/// What JSON has no form for becomes its `Debug` text.
pub fn as_data(value: &Value) -> serde_json::Value {
    json(value).unwrap_or_else(|| value.to_string().into())
}

pub fn json(value: &Value) -> Option<serde_json::Value> {
    Some(match value {
        Value::Bool(value) => (*value).into(),
        Value::Int(number) => serde_json::Number::from_i128(*number)?.into(),
        Value::Float(bits) => serde_json::Number::from_f64(f64::from_bits(*bits))?.into(),
        Value::Str(text) => text.as_str().into(),
        Value::Bytes(bytes) => bytes[..].into(),
        Value::Seq(items) => items.iter().map(json).collect::<Option<_>>()?,
        _ => return None,
    })
}
