//! Holds a value that a person typed against its type.

use selftest::value::Value;
use selftest_base::ty::Ty;
use selftest_base::ty::shape::{ARC, BOX, OPTION, RC, RESULT};

use crate::emit::literal::{conform, field};
use crate::subject::{Subject, type_bindings};

/// The value as `Debug` would print it: `2.0` for `2`, and fields in their order. `None` if no
/// value of the type prints like that. A hand-written `Debug` may print anything.
pub fn typed(subject: &Subject, ty: &Ty, value: &Value) -> Option<Value> {
    let ty = ty.peeled();
    let ty = ty.inside(&[BOX, RC, ARC]).unwrap_or(ty);
    let inner = |ty: &Ty, value: &Value| typed(subject, ty, value);
    let definition = subject
        .index
        .type_def(ty)
        .filter(|_| subject.derives(ty, "Debug"));
    match (value, ty, definition) {
        (Value::Int(number), ..) if ty.is_float() => {
            conform(ty, &Value::Float((*number as f64).to_bits()))
        }
        (Value::Tuple(parts), Ty::Tuple(types), _) if parts.len() == types.len() => {
            let parts = types.iter().zip(parts).map(|(ty, part)| inner(ty, part));
            parts.collect::<Option<_>>().map(Value::Tuple)
        }
        (Value::Seq(items), ..) if ty.element().is_some() => {
            let items = items.iter().map(|item| inner(ty.element()?, item));
            items.collect::<Option<_>>().map(Value::Seq)
        }
        (Value::Record { name, fields }, ..) if ty.is(OPTION) || ty.is(RESULT) => {
            match (ty.is(OPTION), &**name, &fields[..]) {
                (true, "None", []) => Some(value.clone()),
                (true, "Some", [(_, payload)]) | (false, "Ok" | "Err", [(_, payload)]) => {
                    let payload = match ty.type_args().get(usize::from(name == "Err")) {
                        Some(ty) => inner(ty, payload)?,
                        None => payload.clone(),
                    };
                    Some(Value::variant(name, [payload]))
                }
                _ => None,
            }
        }
        (Value::Record { name, fields }, _, Some(definition)) => {
            let variant = (definition.variants.iter()).find(|variant| {
                variant.name == selftest_base::ty::last_segment(name)
                    && variant.fields.len() == fields.len()
            })?;
            let bindings = type_bindings(definition, ty);
            let fields = variant.fields.iter().map(|own| {
                Some((
                    own.name.clone(),
                    inner(&own.ty.substitute(&bindings), field(value, &own.name)?)?,
                ))
            });
            Some(Value::Record {
                name: variant.name.clone(),
                fields: fields.collect::<Option<_>>()?,
            })
        }
        _ if ty.is_data() => conform(ty, value),
        (_, Ty::Tuple(_), _) | (.., Some(_)) => None,
        _ if ty.is(OPTION) || ty.is(RESULT) => None,
        _ => Some(value.clone()),
    }
}
