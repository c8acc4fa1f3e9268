//! Observes by `Serialize`, in the shape that JSON would have.

use std::fmt::{self, Display};
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::ser::{self, Serialize};

use super::Budget;
use super::mirror::Writer;
use crate::value::Value;

/// `Serialize` as a trait object.
pub trait ToValue {
    fn to_value(&self, serializer: Serializer<'_>) -> Serialized;

    fn mirror(&self, writer: &mut Writer) -> Serialized<()>;
}

impl<T: Serialize + ?Sized> ToValue for &T {
    fn to_value(&self, serializer: Serializer<'_>) -> Serialized {
        T::serialize(self, serializer)
    }

    fn mirror(&self, writer: &mut Writer) -> Serialized<()> {
        T::serialize(self, writer)
    }
}

/// `None` if the value refuses, or panics.
pub(super) fn observe(value: &dyn ToValue, budget: &mut Budget) -> Option<Value> {
    let depth = budget.depth;
    let serialized = catch_unwind(AssertUnwindSafe(|| part(value, budget)));
    budget.depth = depth;
    match serialized.ok()? {
        Ok(value) => Some(value),
        Err(Stop::TooLarge) => Some(Value::Capped),
        Err(Stop::Refused) => None,
    }
}

fn part(value: &dyn ToValue, budget: &mut Budget) -> Serialized {
    spend(budget, 0)?;
    budget.depth -= 1;
    let serialized = value.to_value(Serializer(budget));
    budget.depth += 1;
    serialized
}

fn spend(budget: &mut Budget, bytes: usize) -> Result<(), Stop> {
    if budget.spend(bytes) {
        Ok(())
    } else {
        Err(Stop::TooLarge)
    }
}

pub(super) type Serialized<T = Value> = Result<T, Stop>;

#[derive(Debug)]
pub enum Stop {
    TooLarge,
    Refused,
}

impl Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Stop::TooLarge => "the value is too large to record",
            Stop::Refused => "the value cannot be serialized",
        })
    }
}

impl std::error::Error for Stop {}

impl ser::Error for Stop {
    fn custom<T: Display>(_: T) -> Self {
        Stop::Refused
    }
}

pub struct Serializer<'b>(&'b mut Budget);

impl<'b> Serializer<'b> {
    fn open(self, variant: Option<&'static str>) -> Serialized<Collection<'b>> {
        Ok(Collection {
            budget: self.0,
            variant,
            keys: Vec::new(),
            values: Vec::new(),
        })
    }
}

fn tagged(variant: Option<&str>, value: Value) -> Value {
    match variant {
        Some(name) => Value::Map(vec![(Value::Str(name.to_owned()), value)]),
        None => value,
    }
}

/// Each entry is `method(parameters) -> output |serializer| body;`.
macro_rules! methods {
    ($($method:ident $(<$t:ident>)? ($($param:tt: $ty:ty),*) -> $output:ty = |$this:pat_param| $body:expr;)*) => {$(
        #[inline]
        fn $method $(<$t: Serialize + ?Sized>)? (self, $($param: $ty),*) -> Serialized<$output> {
            let $this = self;
            $body
        }
    )*};
}

pub(super) use methods;

macro_rules! integers {
    ($($method:ident: $ty:ty),*) => {
        methods! { $($method(number: $ty) -> Value = |_| Ok(Value::Int(number.into()));)* }
    };
}

pub(super) type Name = &'static str;

impl<'b> ser::Serializer for Serializer<'b> {
    type Ok = Value;
    type Error = Stop;
    type SerializeSeq = Collection<'b>;
    type SerializeTuple = Collection<'b>;
    type SerializeTupleStruct = Collection<'b>;
    type SerializeTupleVariant = Collection<'b>;
    type SerializeMap = Collection<'b>;
    type SerializeStruct = Collection<'b>;
    type SerializeStructVariant = Collection<'b>;

    integers! {
        serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64,
        serialize_i128: i128, serialize_u8: u8, serialize_u16: u16, serialize_u32: u32,
        serialize_u64: u64
    }

    methods! {
        serialize_u128(number: u128) -> Value = |_| Ok(Value::unsigned(number));
        serialize_bool(flag: bool) -> Value = |_| Ok(Value::Bool(flag));
        serialize_f32(number: f32) -> Value = |s| s.serialize_f64(number.into());
        serialize_f64(number: f64) -> Value = |_| Ok(Value::Float(number.to_bits()));
        serialize_char(character: char) -> Value = |_| Ok(Value::Str(character.into()));
        serialize_str(text: &str) -> Value = |s| spend(s.0, text.len()).map(|()| Value::Str(text.into()));
        serialize_bytes(bytes: &[u8]) -> Value = |s| s.collect_seq(bytes);
        serialize_none() -> Value = |_| Ok(Value::variant("None", []));
        serialize_some<T>(value: &T) -> Value = |s| part(&value, s.0);
        serialize_unit() -> Value = |s| s.serialize_none();
        serialize_unit_struct(_: Name) -> Value = |s| s.serialize_none();
        serialize_unit_variant(_: Name, _: u32, variant: Name) -> Value = |s| s.serialize_str(variant);
        serialize_newtype_struct<T>(_: Name, value: &T) -> Value = |s| part(&value, s.0);
        serialize_newtype_variant<T>(_: Name, _: u32, variant: Name, value: &T) -> Value
            = |s| Ok(tagged(Some(variant), part(&value, s.0)?));
        serialize_seq(_: Option<usize>) -> Collection<'b> = |s| s.open(None);
        serialize_tuple(_: usize) -> Collection<'b> = |s| s.open(None);
        serialize_map(_: Option<usize>) -> Collection<'b> = |s| s.open(None);
        serialize_struct(_: Name, _: usize) -> Collection<'b> = |s| s.open(None);
        serialize_tuple_struct(_: Name, _: usize) -> Collection<'b> = |s| s.open(None);
        serialize_tuple_variant(_: Name, _: u32, variant: Name, _: usize) -> Collection<'b>
            = |s| s.open(Some(variant));
        serialize_struct_variant(_: Name, _: u32, variant: Name, _: usize) -> Collection<'b>
            = |s| s.open(Some(variant));
    }

    fn collect_str<T: Display + ?Sized>(self, value: &T) -> Serialized {
        match super::format::display(&value, self.0) {
            Value::Text(text) => Ok(Value::Str(text)),
            Value::Capped => Err(Stop::TooLarge),
            _ => Err(Stop::Refused),
        }
    }
}

/// A list or a map that is being filled.
pub struct Collection<'b> {
    budget: &'b mut Budget,
    variant: Option<&'static str>,
    keys: Vec<Value>,
    values: Vec<Value>,
}

impl Collection<'_> {
    fn push(&mut self, value: &dyn ToValue) -> Serialized<()> {
        self.values.push(part(value, self.budget)?);
        Ok(())
    }

    fn push_key(&mut self, key: &dyn ToValue) -> Serialized<()> {
        self.keys.push(match part(key, self.budget)? {
            text @ Value::Str(_) => text,
            scalar @ (Value::Bool(_) | Value::Int(_) | Value::BigInt(_) | Value::Float(_)) => {
                Value::Str(scalar.to_string())
            }
            _ => return Err(Stop::Refused),
        });
        Ok(())
    }

    fn into_list(self) -> Serialized {
        Ok(tagged(self.variant, Value::Seq(self.values)))
    }

    fn into_map(self) -> Serialized {
        let map = Value::Map(self.keys.into_iter().zip(self.values).collect());
        Ok(tagged(self.variant, map.sorted()))
    }
}

/// Each entry is `Trait: method(field name, if it takes one), finish;`.
macro_rules! collections {
    ($($kind:ident: $method:ident($($field:ident)?), $finish:ident $(, $key_method:ident)?;)*) => {$(
        impl ser::$kind for Collection<'_> {
            type Ok = Value;
            type Error = Stop;

            fn $method<T: Serialize + ?Sized>(&mut self, $($field: Name,)? value: &T) -> Serialized<()> {
                $(self.keys.push(Value::Str($field.to_owned()));)?
                self.push(&value)
            }

            $(fn $key_method<T: Serialize + ?Sized>(&mut self, key: &T) -> Serialized<()> {
                self.push_key(&key)
            })?

            fn end(self) -> Serialized {
                self.$finish()
            }
        }
    )*};
}

collections! {
    SerializeSeq: serialize_element(), into_list;
    SerializeTuple: serialize_element(), into_list;
    SerializeTupleStruct: serialize_field(), into_list;
    SerializeTupleVariant: serialize_field(), into_list;
    SerializeStruct: serialize_field(field), into_map;
    SerializeStructVariant: serialize_field(field), into_map;
    SerializeMap: serialize_value(), into_map, serialize_key;
}
