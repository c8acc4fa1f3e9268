//! axum's handlers: their extractors as arguments, and their responses as a status and a body.

use selftest::value::Value;

use super::literal::{Inner, field};
use crate::case::{Expr, helpers};
use crate::index::Function;
use crate::ty::{Ty, last_segment};

/// Each is a tuple struct around what it extracts, with its public path.
const EXTRACTORS: [&str; 6] = [
    "axum::Json",
    "axum::Form",
    "axum::Extension",
    "axum::extract::Path",
    "axum::extract::Query",
    "axum::extract::State",
];

/// Where a crate that depends on axum finds a type of axum or of the crates behind it.
pub fn public_path(path: &str) -> Option<String> {
    let name = last_segment(path);
    match path.split("::").next()? {
        "axum" => EXTRACTORS
            .iter()
            .find(|known| last_segment(known) == name)
            .map(|&known| known.to_owned()),
        "http" if name != "Response" => Some(format!("axum::http::{name}")),
        _ => None,
    }
}

pub fn is_handler(function: &Function) -> bool {
    let is_of_axum = |path: &str| path.starts_with("axum::");
    let names_axum = |ty: &Ty| {
        ty.any(&|part| part.path().is_some_and(is_of_axum) || matches!(part, Ty::Impl(bounds) if bounds.iter().any(|bound| is_of_axum(&bound.path))))
    };
    let extracts = function.params.iter().any(|param| {
        param.ty.path().is_some_and(|path| {
            is_of_axum(path)
                && EXTRACTORS
                    .iter()
                    .any(|known| last_segment(known) == last_segment(path))
        })
    });
    function.is_async && !function.has_receiver() && (extracts || names_axum(&function.result))
}

/// What a client would get of the call, which is not yet awaited, and the type of that.
pub fn reply(call: Expr) -> (Expr, Ty) {
    (
        call.wrapped(helpers::REPLY),
        Ty::parse("(u16, std::string::String)"),
    )
}

pub fn is_path(ty: &Ty) -> bool {
    ty.is("axum::extract::Path")
}

pub fn id_text(value: &Value) -> Option<String> {
    match value.content() {
        Value::Int(number) => Some(number.to_string()),
        Value::Str(text) | Value::Text(text) => Some(text.clone()),
        _ => None,
    }
}

/// The ids in a handler's result that it was not given, by the names of their fields.
pub fn new_ids(args: &[Value], result: &Value) -> Vec<(String, String)> {
    fn is_in(value: &Value, id: &str) -> bool {
        id_text(value).is_some_and(|text| text == id)
            || value.content().children().any(|part| is_in(part, id))
    }
    let is_given = |id: &str| {
        args.iter().any(|arg| {
            matches!(arg.content(), Value::Record { name, .. } if name == "Path") && is_in(arg, id)
        })
    };
    let own = match result.content() {
        Value::Record { fields, .. } => &fields[..],
        _ => &[],
    };
    let own = own
        .iter()
        .filter(|(key, _)| key == "id" || key.ends_with("_id"));
    let own = own
        .filter_map(|(key, value)| Some((key.clone(), id_text(value).filter(|id| !is_given(id))?)));
    own.chain(
        result
            .content()
            .children()
            .flat_map(|part| new_ids(args, part)),
    )
    .collect()
}

pub fn argument(ty: &Ty, value: &Value, inner: &mut Inner) -> Option<Expr> {
    let name = last_segment(
        ty.path()
            .filter(|path| path.starts_with("axum::") || path.starts_with("http::"))?,
    );
    if let ("HeaderMap", Value::Map(entries)) = (name, value.content()) {
        return headers(entries);
    }
    let path = EXTRACTORS
        .iter()
        .find(|known| last_segment(known) == name)?;
    Some(
        inner(
            ty.type_args().first()?,
            field(value, "0").unwrap_or(&Value::Opaque),
            false,
        )?
        .wrapped(&format!("{path}($0)")),
    )
}

/// Without those that differ in each request and say nothing about it.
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
        (Value::Str(name), Value::Str(text)) if !INCIDENTAL.contains(&&**name) => Some(Expr::form(
            "($0.parse().unwrap(), $1.parse().unwrap())",
            [Expr::text(name), Expr::text(text)],
        )),
        _ => None,
    });
    Some(match pairs.collect::<Vec<_>>() {
        pairs if pairs.is_empty() => Expr::form("axum::http::HeaderMap::new()", []),
        pairs => Expr::list("axum::http::HeaderMap::from_iter([", pairs, "])"),
    })
}
