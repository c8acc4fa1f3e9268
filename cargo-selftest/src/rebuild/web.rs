//! axum's handlers: their extractors as arguments, and their responses as a status and a body.

use selftest::value::Value;

use super::everyday;
use super::link::Played;
use super::literal::{Inner, field};
use crate::case::{Expr, helpers};
use crate::index::Function;
use crate::ty::{Ty, last_segment};

pub const PATH: &str = "axum::extract::Path";

/// Each is a tuple struct around what it extracts, with its public path.
const EXTRACTORS: [&str; 6] = [
    "axum::Json",
    "axum::Form",
    "axum::Extension",
    PATH,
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

pub fn id_text(value: &Value) -> Option<String> {
    match value.content() {
        Value::Int(number) => Some(number.to_string()),
        Value::Str(text) | Value::Text(text) => Some(text.clone()),
        _ => None,
    }
}

/// The type of the application's state, if the handler takes it.
pub fn state(params: &[Ty]) -> Option<&Ty> {
    params.iter().find_map(|ty| ty.inside(&["axum::extract::State", "axum::Extension"]))
}

/// The fields of a record, or the entries of a JSON object.
pub fn named_parts(value: &Value) -> Vec<(&str, &Value)> {
    match (value.content(), everyday::serialized(value)) {
        (_, Some(Value::Map(entries))) | (Value::Map(entries), _) => entries
            .iter()
            .map(|(key, part)| (if let Value::Str(key) = key { key.as_str() } else { "" }, part))
            .collect(),
        (Value::Record { fields, .. }, _) => fields.iter().map(|(key, part)| (key.as_str(), part)).collect(),
        (other, _) => other.children().map(|part| ("", part)).collect(),
    }
}

/// Whether it may have made something new, and the recording does not show what it said of that.
pub fn hides_new_id(played: &Played) -> bool {
    fn is_hidden(value: &Value) -> bool {
        let is_wrapper = matches!(value.content(), Value::Record { name, .. } if name == "Ok");
        *value.content() == Value::Opaque || (is_wrapper && value.content().children().all(is_hidden))
    }
    let takes = |paths: &[&str]| played.instance.params.iter().any(|ty| ty.inside(paths).is_some());
    is_hidden(&played.result) && takes(&["axum::Json", "axum::Form"]) && !takes(&[PATH])
}

/// The ids in a handler's result that were not in its path, by the names of their fields. `None` is one that is hidden.
pub fn new_ids(played: &Played) -> Vec<(String, Option<String>)> {
    fn gather<'v>(name: &'v str, value: &'v Value, found: &mut Vec<(&'v str, String)>) {
        found.extend(id_text(value).map(|text| (name, text)));
        named_parts(value).into_iter().for_each(|(name, part)| gather(name, part, found));
    }
    if hides_new_id(played) {
        return vec![("id".to_owned(), None)];
    }
    let (mut asked, mut told) = (Vec::new(), Vec::new());
    let args = played.args.iter().zip(&played.instance.params);
    args.filter(|(_, ty)| ty.is(PATH)).for_each(|(arg, _)| gather("", arg, &mut asked));
    gather("", &played.result, &mut told);
    told.retain(|(key, id)| (*key == "id" || key.ends_with("_id")) && asked.iter().all(|(_, known)| known != id));
    told.into_iter().map(|(key, id)| (key.to_owned(), Some(id))).collect()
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
        (Value::Str(name), Value::Str(text)) if !INCIDENTAL.contains(&&**name) && text != "*/*" => Some(Expr::form(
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
