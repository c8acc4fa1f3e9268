//! An object that was stored as it came, which leaves building its tree to whoever reads it.
//!
//! Its bytes are its address, its print, its form, and then its view in that form.

use super::decode::Input;
use super::format::tag;
use crate::value::{Object, Packed, Value};

pub(crate) mod form {
    /// The text of its `Debug`.
    pub const DEBUG: u8 = 0;
    /// What its `Serialize` gave, of which its `Debug` is a mirror.
    pub const MIRROR: u8 = 1;
}

/// Follows the tag of a record in a mirror. A positional field has an empty name.
pub(crate) mod kind {
    pub const STRUCT: u8 = 0;
    pub const VARIANT: u8 = 1;
    pub const OPTION: u8 = 2;
}

pub(crate) const MIRROR_DEPTH: usize = 8;

impl Value {
    pub(crate) fn unpack(&mut self) {
        // Only the recorder packs, so a deployed binary needs no reader.
        if cfg!(feature = "hooks")
            && let Value::Packed(packed) = self
        {
            *self = unpack(packed.type_name, &packed.bytes, packed.is_referred_to)
                .unwrap_or(Value::Opaque);
        }
    }
}

impl Packed {
    /// Its bytes, but for the address and the print.
    pub(crate) fn view(&self) -> &[u8] {
        &self.bytes[self.view_start.into()..]
    }
}

pub(crate) fn unpack(type_name: &str, bytes: &[u8], is_referred_to: bool) -> Option<Value> {
    let input = &mut Input(bytes);
    let (address, print) = (input.number()?, input.print()?);
    let (view, serialized) = match input.byte()? {
        form::DEBUG => (Value::from_debug(str::from_utf8(input.0).ok()?), None),
        form::MIRROR => mirrored(input, 0).map(|(view, serialized)| (view, Some(serialized)))?,
        _ => return None,
    };
    let object = Value::Object(Box::new(Object {
        type_name: type_name.to_owned(),
        address,
        print,
        view,
        serialized,
    }));
    Some(match is_referred_to {
        true => Value::Ref {
            address,
            target: Box::new(object),
        },
        false => object,
    })
}

/// The value as `Debug` shows it, and in the shape that JSON would have.
fn mirrored(input: &mut Input<'_>, depth: usize) -> Option<(Value, Value)> {
    (depth <= MIRROR_DEPTH).then_some(())?;
    let child = |input: &mut Input<'_>| mirrored(input, depth + 1);
    Some(match input.byte()? {
        list @ (tag::SEQ | tag::TUPLE) => {
            let (views, items) = input.list(child)?.into_iter().unzip();
            let view = if list == tag::SEQ {
                Value::Seq(views)
            } else {
                Value::Tuple(views)
            };
            (view, Value::Seq(items))
        }
        tag::RECORD => {
            let (kind, name) = (input.byte()?, input.text()?);
            let fields = input.list(|input| Some((input.text()?, child(input)?)))?;
            let (keys, (views, items)): (Vec<String>, (Vec<Value>, Vec<Value>)) =
                fields.into_iter().unzip();
            let view = match keys.first() {
                Some(key) if !key.is_empty() => {
                    Value::record(&name, keys.iter().map(String::as_str).zip(views))
                }
                _ => Value::variant(&name, views),
            };
            (view, as_json(kind, name, keys, items))
        }
        other => match input.scalar(other)? {
            Value::Char(character) => (Value::Char(character), Value::Str(character.into())),
            scalar => (scalar.clone(), scalar),
        },
    })
}

fn as_json(kind: u8, name: String, keys: Vec<String>, mut items: Vec<Value>) -> Value {
    let content = match &keys[..] {
        [] if kind == kind::VARIANT => return Value::Str(name),
        [] => Value::variant("None", []),
        [key] if key.is_empty() => items.remove(0),
        [key, ..] if key.is_empty() => Value::Seq(items),
        _ => Value::Map(keys.into_iter().map(Value::Str).zip(items).collect()).sorted(),
    };
    match kind {
        kind::STRUCT | kind::OPTION => content,
        _ => Value::Map(vec![(Value::Str(name), content)]),
    }
}
