//! The forms that text takes in a value: a string, bytes, a list of bytes or characters, digits.

use std::borrow::Cow;

use crate::value::Value;

pub(super) fn read(value: &Value) -> Option<Cow<'_, [u8]>> {
    match value {
        Value::Str(text) | Value::Text(text) => Some(text.as_bytes().into()),
        Value::Bytes(bytes) => Some(bytes.into()),
        Value::Int(number) => Some(number.to_string().into_bytes().into()),
        Value::Seq(items) if !items.is_empty() => {
            let mut bytes = Vec::new();
            for item in items.strip_suffix(&[Value::Capped]).unwrap_or(items) {
                match behind_references(item) {
                    Value::Int(number) => bytes.push(u8::try_from(*number).ok()?),
                    Value::Char(c) => {
                        bytes.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes())
                    }
                    _ => return None,
                }
            }
            Some(bytes.into())
        }
        _ => None,
    }
}

/// Replaces what [`read`] gave, in the same form.
pub(super) fn write(value: &mut Value, content: Vec<u8>) {
    let as_text = String::from_utf8_lossy(&content);
    match value {
        Value::Str(text) | Value::Text(text) => *text = as_text.into_owned(),
        Value::Bytes(bytes) => *bytes = content,
        Value::Int(number) => *number = as_text.parse().unwrap_or(0),
        Value::Seq(items) => {
            let capped = items.pop_if(|last| *last == Value::Capped);
            *items = match items.first().map(behind_references) {
                Some(Value::Char(_)) => as_text.chars().map(Value::Char).collect(),
                _ => content
                    .iter()
                    .map(|byte| Value::Int((*byte).into()))
                    .collect(),
            };
            items.extend(capped);
        }
        _ => {}
    }
}

fn behind_references(value: &Value) -> &Value {
    match value {
        Value::Ref { target, .. } => behind_references(target),
        other => other,
    }
}
