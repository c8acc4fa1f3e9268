//! Writes what a derived `Serialize` gives straight into bytes, with the names that `Debug` would show.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::ser::{self, Impossible, Serialize};

use super::MAX_TEXT_BYTES;
use super::serialize::{Name, Serialized, Stop, ToValue, methods};
use crate::recording::packed::{MIRROR_DEPTH, kind};
use crate::recording::{Output, tag};
use crate::secrets::Secrets;
use crate::secrets::find::{is_name, may_be_card, tells};
use crate::secrets::names::{Verdict, verdict_of_static};

pub struct Writer {
    pub(super) out: Output,
    pub(super) nodes: usize,
    pub(super) has_lists: bool,
    /// No known secret was seen so far, but for those in lists.
    pub(super) is_clean: bool,
    secrets: &'static Secrets,
    most_nodes: usize,
    depth: usize,
    /// What the names above the current part say of it.
    verdict: Verdict,
}

impl Writer {
    #[inline]
    pub(super) fn new(out: Output, most_nodes: usize, secrets: &'static Secrets) -> Writer {
        Writer {
            out,
            nodes: 0,
            has_lists: false,
            is_clean: true,
            secrets,
            most_nodes,
            depth: 0,
            verdict: Verdict::Plain,
        }
    }

    /// `None` if it is too large, has a part that `Debug` would show in another way, or may have
    /// something to replace.
    #[inline]
    pub(super) fn write(&mut self, value: &dyn ToValue) -> Option<()> {
        catch_unwind(AssertUnwindSafe(|| value.mirror(self)))
            .ok()?
            .ok()
    }

    #[inline]
    fn part<T: Serialize + ?Sized>(&mut self, value: &T) -> Serialized<()> {
        (self.nodes, self.depth) = (self.nodes + 1, self.depth + 1);
        if self.nodes > self.most_nodes || self.depth > MIRROR_DEPTH {
            return Err(Stop::TooLarge);
        }
        value.serialize(&mut *self)?;
        self.depth -= 1;
        Ok(())
    }

    #[inline]
    fn field<T: Serialize + ?Sized>(&mut self, name: Name, value: &T) -> Serialized<()> {
        self.out.text(name);
        self.named(name, value)
    }

    /// The only field of a record goes by the record's name too.
    #[inline]
    fn newtype<T: Serialize + ?Sized>(
        &mut self,
        kind: u8,
        name: Name,
        value: &T,
    ) -> Serialized<()> {
        self.record(kind, name, 1).out.text("");
        self.named(name, value)
    }

    #[inline]
    fn named<T: Serialize + ?Sized>(&mut self, name: Name, value: &T) -> Serialized<()> {
        let outer = self.verdict;
        self.verdict = outer.max(verdict_of_static(name));
        if self.verdict > Verdict::Key {
            return Err(Stop::Refused);
        }
        self.part(value)?;
        self.verdict = outer;
        Ok(())
    }

    #[inline]
    fn text(&mut self, text: &str) -> Serialized<()> {
        // It may be the name of its neighbour, as in a list of headers or of arguments.
        let may_label = self.has_lists || self.verdict != Verdict::Plain;
        if text.len() > MAX_TEXT_BYTES {
            return Err(Stop::TooLarge);
        } else if tells(text.as_bytes(), self.verdict) || may_label && is_name(text) {
            return Err(Stop::Refused);
        }
        self.is_clean &= !self.secrets.may_be_in_text(text);
        self.out.byte(tag::STR).text(text);
        Ok(())
    }

    #[inline]
    fn integer(&mut self, number: i128) -> Serialized<()> {
        if may_be_card(number) {
            return Err(Stop::Refused);
        }
        self.is_clean &= !self.secrets.may_be_secret(number);
        self.out.integer(number);
        Ok(())
    }

    #[inline]
    fn record(&mut self, kind: u8, name: &str, fields: usize) -> &mut Writer {
        self.out.byte(tag::RECORD).byte(kind).text(name);
        self.out.count(fields);
        self
    }

    /// With no fields, it would be taken for a unit. With one, its name may tell of a secret.
    #[inline]
    fn open(&mut self, kind: u8, name: Name, fields: usize) -> Serialized<&mut Writer> {
        (fields > 1 || fields == 1 && verdict_of_static(name) == Verdict::Plain)
            .then(|| self.record(kind, name, fields))
            .ok_or(Stop::Refused)
    }

    #[inline]
    fn list(&mut self, tag: u8, length: usize) -> Serialized<&mut Writer> {
        if self.verdict == Verdict::Key {
            return Err(Stop::Refused);
        }
        self.has_lists = true;
        self.out.byte(tag).count(length);
        Ok(self)
    }
}

#[inline]
fn done<T>(_: T) -> Serialized<()> {
    Ok(())
}

macro_rules! integers {
    ($($method:ident: $ty:ty),*) => {
        methods! { $($method(number: $ty) -> () = |w| w.integer(number.into());)* }
    };
}

#[expect(clippy::unit_arg, reason = "each entry is one expression")]
impl ser::Serializer for &mut Writer {
    type Ok = ();
    type Error = Stop;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Impossible<(), Stop>;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    integers! {
        serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64,
        serialize_i128: i128, serialize_u8: u8, serialize_u16: u16, serialize_u32: u32,
        serialize_u64: u64
    }

    methods! {
        serialize_bool(flag: bool) -> () = |w| done(w.out.byte(tag::BOOL).flag(flag));
        serialize_f64(number: f64) -> () = |w| done(w.out.float(number.to_bits()));
        serialize_char(character: char) -> () = |w| done(w.out.byte(tag::CHAR).number(character.into()));
        serialize_str(text: &str) -> () = |w| w.text(text);
        serialize_none() -> () = |w| done(w.record(kind::OPTION, "None", 0));
        serialize_some<T>(value: &T) -> () = |w| w.record(kind::OPTION, "Some", 1).field("", value);
        serialize_unit_struct(name: Name) -> () = |w| done(w.record(kind::STRUCT, name, 0));
        serialize_unit_variant(_: Name, _: u32, name: Name) -> () = |w| done(w.record(kind::VARIANT, name, 0));
        serialize_newtype_struct<T>(name: Name, value: &T) -> () = |w| w.newtype(kind::STRUCT, name, value);
        serialize_newtype_variant<T>(_: Name, _: u32, name: Name, value: &T) -> ()
            = |w| w.newtype(kind::VARIANT, name, value);
        serialize_seq(length: Option<usize>) -> Self = |w| w.list(tag::SEQ, length.ok_or(Stop::Refused)?);
        serialize_tuple(length: usize) -> Self = |w| w.list(tag::TUPLE, length);
        serialize_struct(name: Name, fields: usize) -> Self = |w| w.open(kind::STRUCT, name, fields);
        serialize_tuple_struct(name: Name, fields: usize) -> Self = |w| w.open(kind::STRUCT, name, fields);
        serialize_tuple_variant(_: Name, _: u32, name: Name, fields: usize) -> Self = |w| w.open(kind::VARIANT, name, fields);
        serialize_struct_variant(_: Name, _: u32, name: Name, fields: usize) -> Self = |w| w.open(kind::VARIANT, name, fields);
        serialize_f32(_: f32) -> () = |_| Err(Stop::Refused);
        serialize_bytes(_: &[u8]) -> () = |_| Err(Stop::Refused);
        serialize_unit() -> () = |_| Err(Stop::Refused);
        serialize_map(_: Option<usize>) -> Self::SerializeMap = |_| Err(Stop::Refused);
    }

    fn collect_str<T: std::fmt::Display + ?Sized>(self, _: &T) -> Serialized<()> {
        Err(Stop::Refused)
    }
}

/// Each entry is `Trait: method(field name, if it takes one) => what the writer does, with its first argument;`.
macro_rules! collections {
    ($($kind:ident: $method:ident($($field:ident)?) => $write:ident($($name:expr)?);)*) => {$(
        impl ser::$kind for &mut Writer {
            type Ok = ();
            type Error = Stop;

            fn $method<T: Serialize + ?Sized>(&mut self, $($field: Name,)? value: &T) -> Serialized<()> {
                self.$write($($name,)? value)
            }

            #[inline]
            fn end(self) -> Serialized<()> {
                Ok(())
            }
        }
    )*};
}

collections! {
    SerializeSeq: serialize_element() => part();
    SerializeTuple: serialize_element() => part();
    SerializeTupleStruct: serialize_field() => field("");
    SerializeTupleVariant: serialize_field() => field("");
    SerializeStruct: serialize_field(name) => field(name);
    SerializeStructVariant: serialize_field(name) => field(name);
}
