//! Completes a derived view from `Debug`. The derive cannot see into a field of a generic type.

use crate::value::Value;

/// Stands in a view for what is not to be seen, until [`close`] makes it opaque.
pub(super) fn withheld() -> Value {
    Value::Ref {
        address: 0,
        target: Box::new(Value::Opaque),
    }
}

pub(super) fn has_gap(view: &Value) -> bool {
    match view {
        Value::Opaque => true,
        Value::Ref { .. } => false,
        other => other.children().any(has_gap),
    }
}

pub(super) fn withhold_gaps(view: &mut Value) {
    match view {
        Value::Opaque => *view = withheld(),
        Value::Ref { .. } => {}
        other => other.children_mut().for_each(withhold_gaps),
    }
}

/// Fills each gap with the same part of `shown`, as far as the two have the same form.
pub(super) fn fill(view: &mut Value, shown: Value) {
    match (view, shown) {
        (gap @ Value::Opaque, shown) => *gap = shown,
        (
            Value::Record { name, fields },
            Value::Record {
                name: same,
                fields: shown,
            },
        ) if *name == same => {
            for (key, part) in shown {
                if let Some((_, field)) = fields.iter_mut().find(|(own, _)| *own == key) {
                    fill(field, part);
                }
            }
        }
        (Value::Seq(items), Value::Seq(shown)) | (Value::Tuple(items), Value::Tuple(shown)) => {
            items
                .iter_mut()
                .zip(shown)
                .for_each(|(item, part)| fill(item, part));
        }
        // They are sorted by what could be seen, so their items do not pair up.
        (view @ (Value::Set(_) | Value::Map(_)), shown @ (Value::Set(_) | Value::Map(_)))
            if has_gap(view) && !withholds(view) =>
        {
            *view = shown
        }
        _ => {}
    }
}

fn withholds(view: &Value) -> bool {
    matches!(view, Value::Ref { .. }) || view.children().any(withholds)
}

pub(super) fn close(view: &mut Value) {
    match view {
        Value::Ref { .. } => *view = Value::Opaque,
        other => other.children_mut().for_each(close),
    }
}
