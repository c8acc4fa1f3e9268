//! What is known of axum's handlers, extractors and routers.

use selftest_base::ty::{Ty, last_segment};
use syn::Expr;

use crate::index::parse::{last_name, string_in};

pub const HTTP_METHODS: [&str; 7] = ["delete", "get", "head", "options", "patch", "post", "put"];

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

/// Whether a free `async fn` with this signature is a handler.
pub fn is_handler<'t>(mut params: impl Iterator<Item = &'t Ty>, result: &Ty) -> bool {
    let names_axum = |ty: &Ty| {
        ty.any(&|part| part.path().is_some_and(has_path) || matches!(part, Ty::Impl(bounds) if bounds.iter().any(|bound| has_path(&bound.path))))
    };
    let is_extractor = |path: &str| has_path(path) && public_path(path).is_some();
    params.any(|param| param.path().is_some_and(is_extractor)) || names_axum(result)
}

/// The type of the application's state, if the handler takes it.
pub fn state(params: &[Ty]) -> Option<&Ty> {
    params
        .iter()
        .find_map(|ty| ty.inside(&["axum::extract::State", "axum::Extension"]))
}

/// One `.route(path, method(handler))`.
#[derive(Debug)]
pub struct Route {
    pub method: String,
    pub path: String,
    /// A canonical path.
    pub handler: String,
}

/// Whether the call puts a router under a prefix, so that a route may be only the end of its path.
pub fn nests_routes(call: &syn::ExprMethodCall) -> bool {
    call.method == "nest"
}

/// The routes that the call adds. `resolve` gives a handler's canonical path.
pub fn routes(
    call: &syn::ExprMethodCall,
    resolve: impl Fn(&syn::Path) -> Option<String>,
) -> Vec<Route> {
    let first = call.args.first().filter(|_| call.method == "route");
    let Some(path) = first.and_then(string_in) else {
        return Vec::new();
    };
    let route = |(method, handler): (String, &syn::Path)| {
        Some(Route {
            method: method.to_uppercase(),
            path: path.clone(),
            handler: resolve(handler)?,
        })
    };
    let handlers = call.args.get(1).into_iter().flat_map(handlers_in);
    handlers.filter_map(route).collect()
}

/// Each method of `get(one).post(other)`, with its handler.
fn handlers_in(chain: &Expr) -> Vec<(String, &syn::Path)> {
    let (mut found, method, args) = match chain {
        Expr::MethodCall(call) => (
            handlers_in(&call.receiver),
            call.method.to_string(),
            &call.args,
        ),
        Expr::Call(call) => match &*call.func {
            Expr::Path(function) => (Vec::new(), last_name(&function.path), &call.args),
            _ => return Vec::new(),
        },
        _ => return Vec::new(),
    };
    if let Some(Expr::Path(handler)) = args.first()
        && HTTP_METHODS.contains(&&*method)
    {
        found.push((method, &handler.path));
    }
    found
}
