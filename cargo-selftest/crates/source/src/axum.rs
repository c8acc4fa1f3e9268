//! What is known of axum's handlers and extractors.

use selftest_base::ty::{Ty, last_segment};

use crate::index::Function;

pub const JSON: &str = "axum::Json";
pub const FORM: &str = "axum::Form";
pub const PATH: &str = "axum::extract::Path";

/// Each is a tuple struct around what it extracts, with its public path.
pub const EXTRACTORS: [&str; 6] = [
    JSON,
    FORM,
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

/// Whether the path is one of axum's.
pub fn has_path(path: &str) -> bool {
    path.starts_with("axum::")
}

/// The type is `http`'s, which axum and its clients export under paths of their own.
pub fn is_status_code(path: &str) -> bool {
    path.ends_with("::StatusCode")
}

pub fn is_handler(function: &Function) -> bool {
    let names_axum = |ty: &Ty| {
        ty.any(&|part| part.path().is_some_and(has_path) || matches!(part, Ty::Impl(bounds) if bounds.iter().any(|bound| has_path(&bound.path))))
    };
    let extracts = function.params.iter().any(|param| {
        param.ty.path().is_some_and(|path| {
            has_path(path)
                && EXTRACTORS
                    .iter()
                    .any(|known| last_segment(known) == last_segment(path))
        })
    });
    function.is_async && !function.has_receiver() && (extracts || names_axum(&function.result))
}

/// The type of the application's state, if the handler takes it.
pub fn state(params: &[Ty]) -> Option<&Ty> {
    params
        .iter()
        .find_map(|ty| ty.inside(&["axum::extract::State", "axum::Extension"]))
}
