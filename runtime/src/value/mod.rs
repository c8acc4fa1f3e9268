//! The one tree that every observed value becomes.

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
