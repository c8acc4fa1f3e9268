//! Everyday types whose fields are private, each with the constructor that a person would use.

use selftest::value::Value;
use selftest_base::ty::shape::VEC;
use selftest_base::ty::{Ty, last_segment};

use super::literal::{Inner, field};
use crate::case::Expr;
use crate::subject::Subject;

/// Crates whose types read back what their `Debug` prints.
const PARSING_CRATES: [&str; 9] = [
    "uuid",
    "chrono",
    "jiff",
    "rust_decimal",
    "ulid",
    "mime",
    "http",
    "ipnet",
    "num_bigint",
];

pub fn expression(subject: &Subject, ty: &Ty, value: &Value, inner: &mut Inner) -> Option<Expr> {
    let path = ty.peeled().path()?;
    let (root, name) = (path.split("::").next()?, last_segment(path));
    let first = ty.type_args().first().copied();
    let view = value.content();
    let text = || match view {
        Value::Str(text) | Value::Text(text) => Some(Expr::text(text)),
        Value::Opaque | Value::Capped => None,
        other => Some(Expr::text(&other.to_string())),
    };
    if let Ty::Ref { mutable, target } = ty {
        return string(view)
            .filter(|_| {
                !mutable
                    && !target.is_ref()
                    && ["std::path::Path", "std::ffi::OsStr"].contains(&path)
            })
            .map(|text| text.wrapped(&format!("{path}::new($0)")));
    }
    let own_name = path.replacen("crate", &subject.index.crate_name, 1);
    if let Some(template) = subject
        .constructors
        .get(path)
        .or(subject.constructors.get(&own_name))
    {
        return Some(text()?.wrapped(&template.replace("{}", "$0")));
    }
    match (root, name) {
        ("std", _) if !path.starts_with("std::net::") => standard(path, first, view, inner),
        ("bytes", "Bytes" | "BytesMut") => {
            let bytes = Expr::Data {
                value: bytes(view)?,
                ty: Ty::parse("&[u8]"),
                typed: name == "BytesMut",
            };
            Some(if name == "Bytes" {
                bytes.wrapped("bytes::Bytes::from_static($0)")
            } else {
                bytes.wrapped(&format!("{path}::from($0)"))
            })
        }
        ("camino", "Utf8PathBuf") => Some(string(view)?.wrapped(&format!("{path}::from($0)"))),
        ("url", "Url") => Some(Expr::text(&url(view)?).wrapped("url::Url::parse($0).unwrap()")),
        ("time", "Date" | "Time" | "PrimitiveDateTime" | "OffsetDateTime") => {
            date_and_time(name, &view.to_string())
        }
        ("serde_json", "Value") => Some(
            Expr::text(&json(serialized(value)?)?)
                .wrapped("$0.parse::<serde_json::Value>().unwrap()"),
        ),
        ("smallvec" | "indexmap" | "arrayvec", _)
            if !name.ends_with("Map") && !name.ends_with("String") =>
        {
            let element = first.map(|first| {
                if root == "smallvec" {
                    first.element().unwrap_or(first)
                } else {
                    first
                }
            })?;
            Some(
                inner(&Ty::named(VEC, [element.clone()]), view, true)?
                    .wrapped(&format!("$0.into_iter().collect::<{ty}>()")),
            )
        }
        _ if path.starts_with("std::net::") || PARSING_CRATES.contains(&root) => Some(
            text()
                .filter(|_| !matches!(view, Value::Record { fields, .. } if !fields.is_empty()))?
                .wrapped(&format!("$0.parse::<{ty}>().unwrap()")),
        ),
        _ => None,
    }
}

fn string(view: &Value) -> Option<Expr> {
    if let Value::Str(text) = view {
        Some(Expr::text(text))
    } else {
        None
    }
}

/// A type of the standard library. `first` is its first type argument.
fn standard(path: &str, first: Option<&Ty>, view: &Value, inner: &mut Inner) -> Option<Expr> {
    let name = last_segment(path);
    let new = |argument: Expr| argument.wrapped(&format!("{path}::new($0)"));
    let from = |argument: Expr| argument.wrapped(&format!("{path}::from($0)"));
    let integer_after = |prefix: &str| {
        first
            .cloned()
            .unwrap_or_else(|| Ty::plain(&name[prefix.len()..].to_lowercase()))
    };
    match name {
        "Duration" => duration(view),
        "SystemTime" => Some(duration(view)?.wrapped("std::time::UNIX_EPOCH + $0")),
        "PathBuf" | "OsString" => string(view).map(from),
        "CString" => Some(string(view)?.wrapped("std::ffi::CString::new($0).unwrap()")),
        "PhantomData" | "PhantomPinned" => Some(Expr::form(path, [])),
        "DefaultHasher" | "RandomState" => Some(Expr::form(format!("{path}::new()"), [])),
        "Error" if path == "std::fmt::Error" => Some(Expr::form(path, [])),
        "Wrapping" | "Saturating" | "Reverse" => Some(
            inner(first?, field(view, "0").unwrap_or(view), true)?.wrapped(&format!("{path}($0)")),
        ),
        _ if name.starts_with("NonZero") => {
            Some(new(inner(&integer_after("NonZero"), view, true)?).wrapped("$0.unwrap()"))
        }
        "Cell" | "RefCell" | "Mutex" | "RwLock" => Some(new(inner(
            first?,
            field(view, "value").or(field(view, "data"))?,
            true,
        )?)),
        _ if name.starts_with("Atomic") => Some(new(inner(&integer_after("Atomic"), view, true)?)),
        "Cursor" => {
            let cursor = new(inner(first?, field(view, "inner")?, true)?);
            match field(view, "pos")? {
                Value::Int(0) => Some(cursor),
                position => {
                    let position = inner(&Ty::plain("u64"), position, false)?;
                    Some(Expr::form(
                        "{ let mut cursor = $0; cursor.set_position($1); cursor }",
                        [cursor, position],
                    ))
                }
            }
        }
        _ => None,
    }
}

/// A value that [`expression`] accepts for the type, for when none was recorded.
pub fn sample(ty: &Ty, number: i128) -> Option<Value> {
    let text = |text: &str| Some(Value::Str(text.to_owned()));
    match last_segment(ty.path()?) {
        "Duration" | "SystemTime" => Some(Value::Text(format!("{number}s"))),
        "Path" | "PathBuf" | "OsStr" | "OsString" | "CString" => text("notes/todo.txt"),
        "Bytes" | "BytesMut" => Some(Value::Bytes(b"abc".to_vec())),
        "Cursor" => Some(Value::Record {
            name: "Cursor".into(),
            fields: vec![
                ("inner".into(), Value::Opaque),
                ("pos".into(), Value::Int(0)),
            ],
        }),
        "Cell" | "RefCell" | "Mutex" | "RwLock" => Some(Value::Record {
            name: "Cell".into(),
            fields: vec![("value".into(), Value::Opaque)],
        }),
        "IpAddr" | "Ipv4Addr" => text("192.0.2.1"),
        "SocketAddr" | "SocketAddrV4" => text("192.0.2.1:80"),
        "Uuid" => text(&format!("00000000-0000-4000-8000-{number:012}")),
        "Url" => text("https://example.com/"),
        name if name.starts_with("NonZero") => Some(Value::Int(number)),
        _ => None,
    }
}

fn duration(view: &Value) -> Option<Expr> {
    const UNITS: [(&str, &str, u128); 4] = [
        ("s", "secs", 1_000_000_000),
        ("ms", "millis", 1_000_000),
        ("µs", "micros", 1_000),
        ("ns", "nanos", 1),
    ];
    let part = |names: [&str; 2]| match names.iter().find_map(|name| field(view, name))? {
        Value::Int(number) => u128::try_from(*number).ok(),
        _ => None,
    };
    let nanos = match view {
        Value::Text(text) => {
            let (number, scale) = UNITS
                .iter()
                .rev()
                .find_map(|(unit, _, scale)| Some((text.strip_suffix(unit)?, *scale)))?;
            let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
            let scaled = format!("{whole}{fraction}")
                .parse::<u128>()
                .ok()?
                .checked_mul(scale)?;
            scaled / 10_u128.checked_pow(fraction.len() as u32)?
        }
        _ => part(["secs", "tv_sec"])? * UNITS[0].2 + part(["nanos", "tv_nsec"])?,
    };
    let number = |ty: &str, number: u128| Expr::Data {
        value: Value::Int(number as i128),
        ty: Ty::plain(ty),
        typed: false,
    };
    Some(
        match UNITS
            .iter()
            .find(|(.., scale)| nanos % scale == 0 && nanos / scale <= u64::MAX.into())
        {
            Some((_, unit, scale)) => number("u64", nanos / scale)
                .wrapped(&format!("std::time::Duration::from_{unit}($0)")),
            None => Expr::form(
                "std::time::Duration::new($0, $1)",
                [
                    number("u64", nanos / UNITS[0].2),
                    number("u32", nanos % UNITS[0].2),
                ],
            ),
        },
    )
}

fn bytes(view: &Value) -> Option<Value> {
    let bytes = match view {
        Value::Text(text) => Value::Bytes(syn::parse_str::<syn::LitByteStr>(text).ok()?.value()),
        other => other.clone(),
    };
    super::literal::conform(&Ty::parse("&[u8]"), &bytes)
}

/// `Url`'s `Debug` shows its parts rather than its text.
fn url(view: &Value) -> Option<String> {
    if let Value::Str(text) | Value::Text(text) = view {
        return Some(text.clone());
    }
    let part = |name: &str| {
        let innermost =
            std::iter::successors(field(view, name), |value| field(value, "0")).last()?;
        match innermost {
            Value::Str(text) => Some(text.clone()),
            Value::Record { .. } => None,
            Value::Text(address) if address.contains(':') => Some(format!("[{address}]")),
            other => Some(other.to_string()),
        }
    };
    let after =
        |mark: &str, name: &str| part(name).map_or(String::new(), |text| format!("{mark}{text}"));
    let credentials = part("username")? + &after(":", "password");
    let at = if credentials.is_empty() { "" } else { "@" };
    let authority = part("host").map_or(String::new(), |host| {
        format!("//{credentials}{at}{host}{}", after(":", "port"))
    });
    Some(format!(
        "{}:{authority}{}{}{}",
        part("scheme")?,
        part("path")?,
        after("?", "query"),
        after("#", "fragment")
    ))
}

/// The `time` crate prints `2024-03-01 9:30:00.0 +01:00:00`, and parses nothing without a feature.
fn date_and_time(name: &str, text: &str) -> Option<Expr> {
    const MONTHS: [&str; 12] = [
        "January",
        "February",
        "March",
        "April",
        "May",
        "June",
        "July",
        "August",
        "September",
        "October",
        "November",
        "December",
    ];
    let numbers = |text: &str| {
        text.split(['-', ':', '.', '+'])
            .filter(|part| !part.is_empty())
            .map(|part| part.parse().ok())
            .collect::<Option<Vec<usize>>>()
    };
    let date = |text: &str| match numbers(text)?.as_slice() {
        [year, month, day] if !text.starts_with('-') => Some(format!(
            "time::Date::from_calendar_date({year}, time::Month::{}, {day}).unwrap()",
            MONTHS.get(month.checked_sub(1)?)?
        )),
        _ => None,
    };
    let time = |text: &str| match (
        numbers(text)?.as_slice(),
        format!("{:0<9}", text.split_once('.')?.1)
            .parse::<u32>()
            .ok()?,
    ) {
        ([hour, minute, second, _], nanos) => Some(format!(
            "time::Time::from_hms_nano({hour}, {minute}, {second}, {nanos}).unwrap()"
        )),
        _ => None,
    };
    let offset = |text: &str| {
        let seconds = numbers(text)?
            .iter()
            .fold(0, |total, part| total * 60 + part);
        Some(format!(
            "time::UtcOffset::from_whole_seconds({}{seconds}).unwrap()",
            if text.starts_with('-') { "-" } else { "" }
        ))
    };
    let rust = match (name, text.split(' ').collect::<Vec<_>>().as_slice()) {
        ("Date", [day]) => date(day)?,
        ("Time", [hour]) => time(hour)?,
        ("PrimitiveDateTime", [day, hour]) => format!("{}.with_time({})", date(day)?, time(hour)?),
        ("OffsetDateTime", [day, hour, zone]) => format!(
            "{}.with_time({}).assume_offset({})",
            date(day)?,
            time(hour)?,
            offset(zone)?
        ),
        _ => return None,
    };
    Some(Expr::form(rust, []))
}

/// What `Serialize` made of an object.
pub fn serialized(value: &Value) -> Option<&Value> {
    match value {
        Value::Ref { target, .. } => serialized(target),
        Value::Object(object) => object.serialized.as_ref(),
        _ => None,
    }
}

pub fn json(value: &Value) -> Option<String> {
    fn convert(value: &Value) -> Option<serde_json::Value> {
        let entry = |key: &Value, value: &Value| {
            Some((
                if let Value::Str(key) = key {
                    key.clone()
                } else {
                    key.to_string()
                },
                convert(value)?,
            ))
        };
        Some(match value {
            Value::Bool(flag) => (*flag).into(),
            Value::Int(number) => serde_json::Number::from_i128(*number)?.into(),
            Value::Float(bits) => serde_json::Number::from_f64(f64::from_bits(*bits))?.into(),
            Value::Char(c) => c.to_string().into(),
            Value::Str(text) => text.as_str().into(),
            Value::Bytes(bytes) => bytes.as_slice().into(),
            Value::Tuple(items) if items.is_empty() => serde_json::Value::Null,
            Value::Seq(items) | Value::Set(items) | Value::Tuple(items) => {
                items.iter().map(convert).collect::<Option<_>>()?
            }
            Value::Map(entries) => entries
                .iter()
                .map(|(key, value)| entry(key, value))
                .collect::<Option<_>>()?,
            Value::Record { name, .. } if name == "None" => serde_json::Value::Null,
            _ => return None,
        })
    }
    Some(convert(value)?.to_string())
}
