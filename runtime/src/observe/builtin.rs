//! The standard types that hold no other values.

use std::ffi::{CStr, CString, OsStr, OsString};
use std::fmt::{Alignment, Formatter};
use std::num::NonZero;
use std::ops::RangeFull;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::{Observe, Observer};
use crate::value::Value;

/// Each entry is `Types => |value, observer| view;`.
macro_rules! built_in {
    ($($($ty:ty),+ => |$value:ident, $observer:pat_param| $view:expr;)*) => {$($(
        impl Observe for $ty {
            fn selftest_view(&self, $observer: &mut Observer) -> Value {
                let $value = self;
                $view
            }

            fn selftest_is_built_in(&self) -> bool {
                true
            }
        }
    )+)*};
}

built_in! {
    () => |_v, _| Value::Tuple(Vec::new());
    bool => |v, _| Value::Bool(*v);
    char => |v, _| Value::Char(*v);
    i8, i16, i32, i64, isize, u8, u16, u32, u64, usize => |v, _| Value::Int(*v as i128);
    i128 => |v, _| Value::Int(*v);
    u128 => |v, _| Value::unsigned(*v);
    f32 => |v, _| Value::Float(f64::from(*v).to_bits());
    f64 => |v, _| Value::Float(v.to_bits());
    NonZero<i8>, NonZero<i16>, NonZero<i32>, NonZero<i64>, NonZero<i128>, NonZero<isize>,
    NonZero<u8>, NonZero<u16>, NonZero<u32>, NonZero<u64>, NonZero<u128>, NonZero<usize>
        => |v, o| v.get().selftest_view(o);
    str, String => |v, o| o.text(v);
    OsStr, OsString => |v, o| o.text_or_bytes(v.as_encoded_bytes());
    Path, PathBuf => |v, o| v.as_os_str().selftest_view(o);
    CStr, CString => |v, o| o.text_or_bytes(v.to_bytes());
    RangeFull => |_v, _| Value::range(None, None, false);
    Duration => |v, _| time("Duration", v.as_nanos() as i128);
    SystemTime => |v, _| time("SystemTime", match v.duration_since(SystemTime::UNIX_EPOCH) {
        Ok(after) => after.as_nanos() as i128,
        Err(before) => -(before.duration().as_nanos() as i128),
    });
    Formatter<'_> => |v, _| format_spec(v);
    std::str::Chars<'_> => |v, o| copies(o, v.clone());
    std::str::Bytes<'_> => |v, o| copies(o, v.clone());
}

/// `nanos` is never negative, so a time before the epoch has negative `secs`.
fn time(name: &str, nanos: i128) -> Value {
    const SECOND: i128 = 1_000_000_000;
    let parts = [
        ("secs", nanos.div_euclid(SECOND)),
        ("nanos", nanos.rem_euclid(SECOND)),
    ];
    Value::record(
        name,
        parts.map(|(field, number)| (field, Value::Int(number))),
    )
}

fn copies(observer: &mut Observer, mut items: impl Iterator<Item: Observe>) -> Value {
    Value::Seq(observer.items(&mut |observer| Some(super::observed(observer, &items.next()?))))
}

/// The input of a `Display` impl is the format spec.
fn format_spec(spec: &Formatter<'_>) -> Value {
    let align = match spec.align() {
        Some(Alignment::Left) => "<",
        Some(Alignment::Center) => "^",
        Some(Alignment::Right) => ">",
        None => "",
    };
    let sign = match (spec.sign_plus(), spec.sign_minus()) {
        (true, _) => "+",
        (_, true) => "-",
        _ => "",
    };
    let count = |count: Option<usize>| match count {
        Some(count) => Value::variant("Some", [Value::Int(count as i128)]),
        None => Value::variant("None", []),
    };
    Value::record(
        "Formatter",
        [
            ("fill", Value::Char(spec.fill())),
            ("align", Value::Str(align.to_owned())),
            ("sign", Value::Str(sign.to_owned())),
            ("alternate", Value::Bool(spec.alternate())),
            ("zero", Value::Bool(spec.sign_aware_zero_pad())),
            ("width", count(spec.width())),
            ("precision", count(spec.precision())),
        ],
    )
}
