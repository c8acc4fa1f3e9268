//! A value with private fields and no `Serialize`, rebuilt from JSON that is written from its view.

use selftest::value::Value;
use selftest_base::ty::shape::{ARC, BOX, OPTION, RC};
use selftest_base::ty::{Ty, last_segment};
use selftest_cases::case::print::items;
use selftest_cases::case::{Expr, Scope};
use selftest_cases::emit::everyday;
use selftest_cases::emit::literal::{conform, field};
use selftest_cases::subject::{Subject, type_bindings};
use selftest_source::index::Style;

/// The crates whose types print what they also read.
const SAME_IN_JSON: [&str; 2] = ["chrono::", "uuid::"];

pub fn expression(subject: &Subject, scope: &Scope, ty: &Ty, value: &Value) -> Option<Expr> {
    from_serialized(subject, scope, ty, &own(subject, ty, value.content())?)
}

/// Reads the type from the JSON text of what `Serialize` made of it, if a test can do that.
pub fn from_serialized(subject: &Subject, scope: &Scope, ty: &Ty, value: &Value) -> Option<Expr> {
    (subject.dependencies.contains("serde_json") && subject.can_name(ty, scope)).then_some(())?;
    Some(super::from_json(ty, &everyday::json(value)?))
}

/// Rewrites a recorded view into the shape that `Serialize` would have given it.
fn encoded(subject: &Subject, ty: &Ty, value: &Value) -> Option<Value> {
    let value = value.content();
    if subject.index.type_def(ty).is_some() {
        return own(subject, ty, value);
    }
    if let Some(inner) = ty.inside(&[BOX, RC, ARC]) {
        return encoded(subject, inner, value);
    }
    if let (Some(inner), Some(payload)) = (ty.inside(&[OPTION]), field(value, "0")) {
        // `Some(None)` would be read back as `None`.
        let payload = encoded(subject, inner, payload)?;
        return (!matches!(payload, Value::Record { .. })).then_some(payload);
    }
    let is_from = |crates: &[&str]| {
        ty.path()
            .is_some_and(|path| crates.iter().any(|start| path.starts_with(start)))
    };
    match (ty, value, &ty.type_args()[..]) {
        (_, Value::Record { name, .. }, _) if ty.is(OPTION) && name == "None" => {
            Some(value.clone())
        }
        (_, Value::Text(text), _) if is_from(&SAME_IN_JSON) => Some(Value::Str(text.clone())),
        (Ty::Tuple(types), Value::Tuple(parts), _) if types.len() == parts.len() => {
            let parts = types
                .iter()
                .zip(parts)
                .map(|(ty, part)| encoded(subject, ty, part));
            parts.collect::<Option<_>>().map(Value::Tuple)
        }
        (_, Value::Map(entries), [key_ty, value_ty, ..]) if is_from(&["std::"]) => {
            let entry = |(key, value): &(Value, Value)| {
                Some((
                    encoded(subject, key_ty, key)?,
                    encoded(subject, value_ty, value)?,
                ))
            };
            entries
                .iter()
                .map(entry)
                .collect::<Option<_>>()
                .map(Value::Map)
        }
        (_, Value::Map(entries), [_]) if entries.is_empty() && is_from(&["std::collections::"]) => {
            Some(Value::Seq(Vec::new()))
        }
        (_, _, arguments) => match ty.element().or(arguments
            .first()
            .copied()
            .filter(|_| is_from(&["std::collections::"])))
        {
            Some(_) if ty.path().is_some_and(|path| path.ends_with("Map")) => {
                items(value)?.is_empty().then(|| Value::Map(Vec::new()))
            }
            Some(element) => {
                let items = items(value)?
                    .into_iter()
                    .map(|item| encoded(subject, element, &item));
                items.collect::<Option<_>>().map(Value::Seq)
            }
            None => conform(ty, value),
        },
    }
}

fn own(subject: &Subject, ty: &Ty, value: &Value) -> Option<Value> {
    let (definition, Value::Record { name, .. }) = (subject.index.type_def(ty)?, value) else {
        return None;
    };
    // A `Debug` that is written by hand may hide or change a field.
    let is_true_view = subject.derives(ty, "Debug") || subject.derives(ty, "Observe");
    (is_true_view && subject.derives(ty, "Deserialize")).then_some(())?;
    let mut variants = definition.variants.iter();
    let variant = variants.find(|variant| variant.name == last_segment(name))?;
    let bindings = type_bindings(definition, ty);
    let entries = variant.fields.iter().map(|member| {
        let part = encoded(
            subject,
            &member.ty.substitute(&bindings),
            field(value, &member.name)?,
        )?;
        Some((Value::Str(member.serde_key.clone()?), part))
    });
    let mut entries: Vec<(Value, Value)> = entries.collect::<Option<_>>()?;
    let content = match variant.style {
        Style::Named => Value::Map(entries),
        Style::Tuple if entries.len() == 1 => entries.pop()?.1,
        Style::Tuple | Style::Unit => {
            Value::Tuple(entries.into_iter().map(|(_, part)| part).collect())
        }
    };
    if !definition.is_enum {
        return Some(content);
    }
    let key = Value::Str(variant.serde_key.clone()?);
    Some(match variant.style {
        Style::Unit => key,
        _ => Value::Map(vec![(key, content)]),
    })
}
