//! The scalar types, and how their values are kept as bits.

use std::fmt;

use selftest::value::Value;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    Bool,
    Char,
    Signed(u32),
    Unsigned(u32),
    Float(u32),
}

impl Sort {
    /// As [`Sort::named`], but only with the widths that Rust has.
    pub fn of_rust(name: &str) -> Option<Sort> {
        Sort::named(name)
            .filter(|sort| *sort == Sort::Bool || [8, 16, 32, 64, 128].contains(&sort.width()))
    }

    pub const U8: Sort = Sort::Unsigned(8);
    pub const U32: Sort = Sort::Unsigned(32);
    pub const USIZE: Sort = Sort::Unsigned(usize::BITS);
    pub const I32: Sort = Sort::Signed(32);
    pub const I128: Sort = Sort::Signed(128);
    pub const F64: Sort = Sort::Float(64);

    pub fn named(name: &str) -> Option<Sort> {
        Some(match (name, name.split_at_checked(1)?) {
            ("bool", _) => Sort::Bool,
            ("char", _) => Sort::Char,
            ("usize", _) => Sort::USIZE,
            ("isize", _) => Sort::Signed(usize::BITS),
            (_, ("i", width)) => Sort::Signed(width.parse().ok()?),
            (_, ("u", width)) => Sort::Unsigned(width.parse().ok()?),
            (_, ("f", width @ ("32" | "64"))) => Sort::Float(width.parse().ok()?),
            _ => return None,
        })
        .filter(|sort| (1..=128).contains(&sort.width()))
    }

    pub fn width(self) -> u32 {
        match self {
            Sort::Bool => 1,
            Sort::Char => 32,
            Sort::Signed(width) | Sort::Unsigned(width) | Sort::Float(width) => width,
        }
    }

    /// A number that no other sort has.
    pub fn code(self) -> u64 {
        u64::from(self.width()) << 3
            | u64::from(self.is_signed()) << 2
            | u64::from(self.is_float()) << 1
            | u64::from(self == Sort::Char)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Sort::Signed(_))
    }

    pub fn is_float(self) -> bool {
        matches!(self, Sort::Float(_))
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Sort::Signed(_) | Sort::Unsigned(_))
    }

    pub fn mask(self) -> u128 {
        u128::MAX >> (128 - self.width())
    }

    /// The bits of the greatest integer.
    pub fn max(self) -> u128 {
        self.mask() >> u32::from(self.is_signed())
    }

    /// The bits of the least integer.
    pub fn min(self) -> u128 {
        self.mask() ^ self.max()
    }

    /// The bits with their sign extended.
    pub fn extended(self, bits: u128) -> i128 {
        let spare = if self.is_signed() {
            128 - self.width()
        } else {
            0
        };
        ((bits << spare) as i128) >> spare
    }

    pub fn float(self, bits: u128) -> f64 {
        match self {
            Sort::Float(32) => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits as u64),
        }
    }

    pub fn float_bits(self, value: f64) -> u128 {
        match self {
            Sort::Float(32) => (value as f32).to_bits().into(),
            _ => value.to_bits().into(),
        }
    }

    /// The value that the recorder would show for these bits.
    pub fn value(self, bits: u128) -> Value {
        match self {
            Sort::Bool => Value::Bool(bits != 0),
            Sort::Char => {
                Value::Char(char::from_u32(bits as u32).unwrap_or(char::REPLACEMENT_CHARACTER))
            }
            Sort::Signed(_) => Value::Int(self.extended(bits)),
            Sort::Unsigned(_) => Value::unsigned(bits),
            Sort::Float(_) => Value::Float(self.float(bits).to_bits()),
        }
    }

    pub fn bits_of(self, value: &Value) -> Option<u128> {
        Some(match (self, value.content()) {
            (Sort::Bool, Value::Bool(value)) => (*value).into(),
            (Sort::Char, Value::Char(value)) => (*value).into(),
            (Sort::Float(_), Value::Float(bits)) => self.float_bits(f64::from_bits(*bits)),
            (_, Value::Int(value)) if self.is_integer() => *value as u128 & self.mask(),
            (Sort::Unsigned(128), Value::BigInt(value)) => *value,
            _ => return None,
        })
    }
}

impl fmt::Display for Sort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Sort::Bool => f.write_str("bool"),
            Sort::Char => f.write_str("char"),
            Sort::Signed(width) => write!(f, "i{width}"),
            Sort::Unsigned(width) => write!(f, "u{width}"),
            Sort::Float(width) => write!(f, "f{width}"),
        }
    }
}

impl Serialize for Sort {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Sort {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Sort, D::Error> {
        let name = String::deserialize(deserializer)?;
        Sort::of_rust(&name).ok_or_else(|| de::Error::custom(format!("{name:?} is no scalar type")))
    }
}
