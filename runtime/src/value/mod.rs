//! The one tree that every observed value becomes.

mod display;
mod literal;
mod parse;

use crate::sort::sort_by;

/// A value as it was observed. It has no type of its own: that is recorded beside it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    Bool(bool),
    Int(i128),
    /// Only for values above `i128::MAX`, so that each integer has one form.
    BigInt(u128),
    /// The bits of an `f64`, so that NaN and `-0.0` survive. An `f32` is widened.
    Float(u64),
    Char(char),
    Str(String),
    /// Every non-empty slice, array or vector that is known to hold `u8`; also an `OsStr` that is not UTF-8.
    Bytes(Vec<u8>),
    Seq(Vec<Value>),
    /// Sorted.
    Set(Vec<Value>),
    /// Sorted by key.
    Map(Vec<(Value, Value)>),
    /// `()` is the empty tuple.
    Tuple(Vec<Value>),
    /// A struct or a variant, `Some` and `Ok` among them. Positional fields are named `0`, `1`, ….
    /// A range is `Range`, `RangeInclusive`, `RangeFrom`, `RangeTo`, `RangeToInclusive` or
    /// `RangeFull`, with the fields `start` and `end` that it has.
    Record {
        name: String,
        fields: Vec<(String, Value)>,
    },
    /// `Debug` output that has no structure (`1.5s`, `127.0.0.1`), or `Display` output.
    Text(String),
    /// Nothing could be seen.
    Opaque,
    /// Too large to keep. As the last element of a collection, it stands for all the rest.
    Capped,
    /// A reference, with the address that it points to.
    Ref {
        address: u64,
        target: Box<Value>,
    },
    /// A value of a type that has no built-in shape, which can be followed from call to call.
    Object(Box<Object>),
    /// This exists only inside the recorder. It is read back as an [`Object`].
    #[doc(hidden)]
    Packed(Packed),
}

#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Packed {
    pub(crate) type_name: &'static str,
    pub(crate) bytes: Vec<u8>,
    pub(crate) view_start: u8,
    /// It has none of the secrets that were known at this version of them.
    pub(crate) clean_at: Option<u32>,
    /// It may hold text as a list of numbers or characters, which no search of the bytes would find.
    pub(crate) has_lists: bool,
    pub(crate) address: u64,
    /// It is in a [`Value::Ref`] to that address, which saves a box.
    pub(crate) is_referred_to: bool,
}

/// One sighting of a value whose type has no built-in shape.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Object {
    /// As `std::any::type_name` gives it.
    pub type_name: String,
    pub address: u64,
    /// A keyed hash of each of the value's first words. It survives a move, but for padding.
    pub print: Vec<u16>,
    /// By `Observe`, `Debug`, `Serialize` or `Display`, whichever comes first; else `Opaque`.
    pub view: Value,
    /// By `Serialize`, in the shape that JSON would have: maps with text keys, `None` for null.
    pub serialized: Option<Value>,
}

impl Value {
    /// Parses `{:?}` output. A piece that has no structure becomes [`Value::Text`] at that place.
    pub fn from_debug(text: &str) -> Value {
        parse::value(text)
    }

    /// The one form of an unsigned integer.
    pub fn unsigned(number: u128) -> Value {
        i128::try_from(number).map_or(Value::BigInt(number), Value::Int)
    }

    /// A record with named fields.
    pub fn record<'a>(name: &str, fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
        let fields = fields.into_iter();
        Value::Record {
            name: name.to_owned(),
            fields: fields.map(|(key, value)| (key.to_owned(), value)).collect(),
        }
    }

    /// A record with positional fields, such as `Some(1)`, or with none, such as `None`.
    pub fn variant(name: &str, fields: impl IntoIterator<Item = Value>) -> Value {
        let fields = fields.into_iter().enumerate();
        Value::Record {
            name: name.to_owned(),
            fields: fields.map(|(at, value)| (at.to_string(), value)).collect(),
        }
    }

    /// The name of the range type that has these bounds.
    pub fn range_name(has_start: bool, has_end: bool, inclusive: bool) -> &'static str {
        match (has_start, has_end, inclusive) {
            (true, true, false) => "Range",
            (true, true, true) => "RangeInclusive",
            (true, false, _) => "RangeFrom",
            (false, true, false) => "RangeTo",
            (false, true, true) => "RangeToInclusive",
            (false, false, _) => "RangeFull",
        }
    }

    /// The range that has these bounds.
    pub fn range(start: Option<Value>, end: Option<Value>, inclusive: bool) -> Value {
        let name = Value::range_name(start.is_some(), end.is_some(), inclusive);
        let bounds = [("start", start), ("end", end)].into_iter();
        Value::record(name, bounds.filter_map(|(key, bound)| Some((key, bound?))))
    }

    /// The direct sub-values: of a map each key and then its value, of an object its view and
    /// then its serialized form.
    pub fn children(&self) -> impl Iterator<Item = &Value> {
        let children: Vec<&Value> = match self {
            Value::Seq(items) | Value::Set(items) | Value::Tuple(items) => items.iter().collect(),
            Value::Map(entries) => {
                Vec::from_iter(entries.iter().map(|(k, v)| [k, v])).into_flattened()
            }
            Value::Record { fields, .. } => fields.iter().map(|(_, value)| value).collect(),
            Value::Ref { target, .. } => vec![target],
            Value::Object(object) => [&object.view]
                .into_iter()
                .chain(&object.serialized)
                .collect(),
            _ => Vec::new(),
        };
        children.into_iter()
    }

    /// The same values as [`Value::children`], to change.
    pub fn children_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let children: Vec<&mut Value> = match self {
            Value::Seq(items) | Value::Set(items) | Value::Tuple(items) => {
                items.iter_mut().collect()
            }
            Value::Map(entries) => {
                Vec::from_iter(entries.iter_mut().map(|(k, v)| [k, v])).into_flattened()
            }
            Value::Record { fields, .. } => fields.iter_mut().map(|(_, value)| value).collect(),
            Value::Ref { target, .. } => vec![target],
            Value::Object(object) => [&mut object.view]
                .into_iter()
                .chain(&mut object.serialized)
                .collect(),
            _ => Vec::new(),
        };
        children.into_iter()
    }

    /// Puts a set or a map in order, with [`Value::Capped`] last. Other values stay as they are.
    pub fn sort(&mut self) {
        fn rank(key: &Value) -> (bool, &Value) {
            (matches!(key, Value::Capped), key.content())
        }
        match self {
            Value::Set(items) => sort_by(items, |a, b| rank(a).cmp(&rank(b))),
            Value::Map(entries) => sort_by(entries, |a, b| rank(&a.0).cmp(&rank(&b.0))),
            _ => {}
        }
    }

    /// The same value, after [`Value::sort`].
    #[inline]
    pub(crate) fn sorted(mut self) -> Value {
        self.sort();
        self
    }

    /// What is behind any references and objects.
    pub fn content(&self) -> &Value {
        match self {
            Value::Ref { target, .. } => target.content(),
            Value::Object(object) => object.view.content(),
            other => other,
        }
    }
}
