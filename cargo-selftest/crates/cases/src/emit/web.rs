//! Writes the extractors of axum's handlers as arguments, and their responses as a status and a body.

use selftest::value::Value;
use selftest_base::ty::{Ty, last_segment};
use selftest_source::axum::{self, EXTRACTORS};

use super::everyday;
use super::literal::{Inner, field};
use crate::case::{Expr, helpers};

/// What a client would get of the call, which is not yet awaited, and the type of that.
pub fn reply(call: Expr) -> (Expr, Ty) {
    (
        call.wrapped(helpers::REPLY),
        Ty::parse("(u16, std::string::String)"),
    )
}

pub fn id_text(value: &Value) -> Option<String> {
    match value.content() {
        Value::Int(number) => Some(number.to_string()),
        Value::Str(text) | Value::Text(text) => Some(text.clone()),
        _ => None,
    }
}

/// The fields of a record, or the entries of a JSON object.
pub fn named_parts(value: &Value) -> Vec<(&str, &Value)> {
    match (value.content(), everyday::serialized(value)) {
        (_, Some(Value::Map(entries))) | (Value::Map(entries), _) => entries
            .iter()
            .map(|(key, part)| match key {
                Value::Str(key) => (key.as_str(), part),
                _ => ("", part),
            })
            .collect(),
        (Value::Record { fields, .. }, _) => fields
            .iter()
            .map(|(key, part)| (key.as_str(), part))
            .collect(),
        (other, _) => other.children().map(|part| ("", part)).collect(),
    }
}

pub fn argument(ty: &Ty, value: &Value, inner: &mut Inner) -> Option<Expr> {
    let is_web = |path: &&str| axum::has_path(path) || path.starts_with("http::");
    let name = last_segment(ty.path().filter(is_web)?);
    if let ("HeaderMap", Value::Map(entries)) = (name, value.content()) {
        return headers(entries);
    }
    let path = EXTRACTORS
        .iter()
        .find(|known| last_segment(known) == name)?;
    let content = field(value, "0").unwrap_or(&Value::Opaque);
    Some(inner(ty.type_args().first()?, content, false)?.wrapped(&format!("{path}($0)")))
}

/// A `HeaderMap`, without the headers that differ in each request and say nothing about it.
fn headers(entries: &[(Value, Value)]) -> Option<Expr> {
    const INCIDENTAL: [&str; 7] = [
        "accept-encoding",
        "connection",
        "content-length",
        "date",
        "host",
        "traceparent",
        "user-agent",
    ];
    let pairs = entries.iter().filter_map(|entry| match entry {
        (Value::Str(name), Value::Str(text)) if !INCIDENTAL.contains(&&**name) && text != "*/*" => {
            Some(Expr::form(
                "($0.parse().unwrap(), $1.parse().unwrap())",
                [Expr::text(name), Expr::text(text)],
            ))
        }
        _ => None,
    });
    Some(match pairs.collect::<Vec<_>>() {
        pairs if pairs.is_empty() => Expr::form("axum::http::HeaderMap::new()", []),
        pairs => Expr::list("axum::http::HeaderMap::from_iter([", pairs, "])"),
    })
}
