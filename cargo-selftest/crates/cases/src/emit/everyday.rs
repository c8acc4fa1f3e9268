//! Everyday types whose fields are private, each with the constructor that a person would use.

use itertools::Itertools;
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
    if let Ty::Ref { mutable, target } = ty {
        let is_unsized_text = ["std::path::Path", "std::ffi::OsStr"].contains(&path);
        let text = string(view).filter(|_| !mutable && !target.is_ref() && is_unsized_text)?;
        return Some(text.wrapped(&format!("{path}::new($0)")));
    }
    let own_name = path.replacen("crate", &subject.index.crate_name, 1);
    let constructors = &subject.constructors;
    if let Some(template) = constructors.get(path).or(constructors.get(&own_name)) {
        return Some(as_text(view)?.wrapped(&template.replace("{}", "$0")));
    }
    match (root, name) {
        ("std", _) if !path.starts_with("std::net::") => standard(path, first, view, inner),
        ("bytes", "Bytes") => Some(bytes(view, false)?.wrapped("bytes::Bytes::from_static($0)")),
        ("bytes", "BytesMut") => Some(bytes(view, true)?.wrapped(&format!("{path}::from($0)"))),
        ("camino", "Utf8PathBuf") => Some(string(view)?.wrapped(&format!("{path}::from($0)"))),
        ("url", "Url") => Some(Expr::text(&url(view)?).wrapped("url::Url::parse($0).unwrap()")),
        ("semver", "Version") => {
            Some(Expr::text(&version(view)?).wrapped("$0.parse::<semver::Version>().unwrap()"))
        }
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
            let element = first?.element().filter(|_| root == "smallvec").or(first)?;
            let items = inner(&Ty::named(VEC, [element.clone()]), view, true)?;
            Some(items.wrapped(&format!("$0.into_iter().collect::<{ty}>()")))
        }
        _ if path.starts_with("std::net::") || PARSING_CRATES.contains(&root) => {
            let has_fields = matches!(view, Value::Record { fields, .. } if !fields.is_empty());
            let text = as_text(view).filter(|_| !has_fields)?;
            Some(text.wrapped(&format!("$0.parse::<{ty}>().unwrap()")))
        }
        _ => None,
    }
}

/// Whether it is a type without a size, to which a literal can be a reference.
pub fn is_borrowed_text(ty: &Ty) -> bool {
    ["std::path::Path", "std::ffi::OsStr", "std::ffi::CStr"]
        .iter()
        .any(|path| ty.is(path))
}

/// A literal of the text that the value is, or else that its `Debug` prints.
pub(super) fn as_text(value: &Value) -> Option<Expr> {
    match value.content() {
        Value::Str(text) | Value::Text(text) => Some(Expr::text(text)),
        Value::Opaque | Value::Capped => None,
        other => Some(Expr::text(&other.to_string())),
    }
}

fn string(view: &Value) -> Option<Expr> {
    match view {
        Value::Str(text) => Some(Expr::text(text)),
        _ => None,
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
            // `NonZero<u8>` is younger than `NonZeroU8`.
            let integer = integer_after("NonZero");
            let alias = heck::AsUpperCamelCase(integer.to_string());
            let rust = format!("std::num::NonZero{alias}::new($0).unwrap()");
            Some(inner(&integer, view, true)?.wrapped(&rust))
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

/// A value that [`expression`] accepts for the type, for when none was recorded. `number` is small
/// and positive, and gives variety.
pub fn sample(ty: &Ty, number: i128) -> Option<Value> {
    let text = |text: &str| Some(Value::Str(text.to_owned()));
    match last_segment(ty.path()?) {
        "Duration" | "SystemTime" => Some(Value::Text(format!("{number}s"))),
        "Path" | "PathBuf" | "OsStr" | "OsString" | "CString" => text("notes/todo.txt"),
        "Bytes" | "BytesMut" => Some(Value::Bytes(b"abc".to_vec())),
        "Cursor" => Some(Value::record(
            "Cursor",
            [("inner", Value::Opaque), ("pos", Value::Int(0))],
        )),
        "Cell" | "RefCell" | "Mutex" | "RwLock" => {
            Some(Value::record("Cell", [("value", Value::Opaque)]))
        }
        "IpAddr" | "Ipv4Addr" => text("192.0.2.1"),
        "SocketAddr" | "SocketAddrV4" => text("192.0.2.1:80"),
        "Uuid" => text(&format!("00000000-0000-4000-8000-{number:012}")),
        "Url" => text("https://example.com/"),
        "Version" if ty.is("semver::Version") => text(&format!("1.2.{number}")),
        name if name.starts_with("NonZero") => Some(Value::Int(number)),
        _ => None,
    }
}

fn duration(view: &Value) -> Option<Expr> {
    const SECOND: u128 = 1_000_000_000;
    const UNITS: [(&str, &str, u128); 4] = [
        ("s", "secs", SECOND),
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
        _ => part(["secs", "tv_sec"])? * SECOND + part(["nanos", "tv_nsec"])?,
    };
    let number = |ty: &str, number: u128| Expr::data(Value::Int(number as i128), Ty::plain(ty));
    for (_, unit, scale) in UNITS {
        if nanos % scale == 0 && nanos / scale <= u64::MAX.into() {
            let constructor = format!("std::time::Duration::from_{unit}($0)");
            return Some(number("u64", nanos / scale).wrapped(&constructor));
        }
    }
    let parts = [number("u64", nanos / SECOND), number("u32", nanos % SECOND)];
    Some(Expr::form("std::time::Duration::new($0, $1)", parts))
}

fn bytes(view: &Value, typed: bool) -> Option<Expr> {
    let bytes = match view {
        Value::Text(text) => Value::Bytes(syn::parse_str::<syn::LitByteStr>(text).ok()?.value()),
        other => other.clone(),
    };
    super::literal::data(&Ty::parse("&[u8]"), &bytes, typed)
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

/// The `Debug` of semver's `Version` shows its parts, and leaves out an empty `pre` or `build`.
fn version(view: &Value) -> Option<String> {
    if let Value::Str(text) = view {
        return Some(text.clone());
    }
    let number = |name: &str| match field(view, name)? {
        Value::Int(number) => Some(*number),
        _ => None,
    };
    let mut text = format!(
        "{}.{}.{}",
        number("major")?,
        number("minor")?,
        number("patch")?
    );
    for (mark, name) in [('-', "pre"), ('+', "build")] {
        if let Some(part) = field(view, name) {
            let Value::Str(part) = field(part, "0")? else {
                return None;
            };
            text.push(mark);
            text.push_str(part);
        }
    }
    Some(text)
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
    let time = |text: &str| {
        let (hour, minute, second, _) = numbers(text)?.into_iter().collect_tuple()?;
        let nanos: u32 = format!("{:0<9}", text.split_once('.')?.1).parse().ok()?;
        Some(format!(
            "time::Time::from_hms_nano({hour}, {minute}, {second}, {nanos}).unwrap()"
        ))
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
        let entry = |(key, value): &(Value, Value)| match key {
            Value::Str(key) => Some((key.clone(), convert(value)?)),
            other => Some((other.to_string(), convert(value)?)),
        };
        Some(match value {
            Value::Char(c) => c.to_string().into(),
            Value::Tuple(items) if items.is_empty() => serde_json::Value::Null,
            Value::Seq(items) | Value::Set(items) | Value::Tuple(items) => {
                items.iter().map(convert).collect::<Option<_>>()?
            }
            Value::Map(entries) => entries.iter().map(entry).collect::<Option<_>>()?,
            Value::Record { name, .. } if name == "None" => serde_json::Value::Null,
            other => crate::case::json::json(other)?,
        })
    }
    Some(convert(value)?.to_string())
}
