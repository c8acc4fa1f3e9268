//! Errors that hide what they were made from, rebuilt with the same kind and message.

use selftest::value::Value;
use selftest_base::ty::Ty;
use selftest_base::ty::shape::BOX;

use super::literal::field;
use crate::case::Expr;

pub fn expression(ty: &Ty, value: &Value) -> Option<Expr> {
    let message = |value: &Value| match value.content() {
        Value::Opaque | Value::Capped => None,
        Value::Str(text) | Value::Text(text) => Some(Expr::text(text)),
        other => Some(Expr::text(&other.to_string())),
    };
    let is_any_error = |inner: &Ty| matches!(inner, Ty::Dyn(bounds) if bounds.iter().any(|bound| bound.name() == "Error"));
    match ty.path()? {
        "std::io::Error" => io_error(value, &message),
        path @ ("anyhow::Error" | "eyre::Report") => {
            Some(message(value)?.wrapped(&format!("{path}::msg($0)")))
        }
        _ if ty.inside(&[BOX]).is_some_and(is_any_error) => {
            Some(message(value)?.wrapped("$0.into()"))
        }
        _ => None,
    }
}

fn io_error(value: &Value, message: &dyn Fn(&Value) -> Option<Expr>) -> Option<Expr> {
    if let Some(code @ Value::Int(_)) = field(value, "code") {
        let code = Expr::Data {
            value: code.clone(),
            ty: Ty::plain("i32"),
            typed: false,
        };
        return Some(code.wrapped("std::io::Error::from_raw_os_error($0)"));
    }
    let kind = match field(value, "kind").or(field(value, "0"))? {
        // A program cannot name this one.
        Value::Record { name, .. } if name == "Uncategorized" => "Other",
        Value::Record { name, .. } if name.chars().all(|c| c.is_ascii_alphanumeric()) => name,
        _ => return None,
    };
    Some(
        match (field(value, "error").or(field(value, "message")), kind) {
            (Some(text), "Other") => message(text)?.wrapped("std::io::Error::other($0)"),
            (Some(text), _) => message(text)?.wrapped(&format!(
                "std::io::Error::new(std::io::ErrorKind::{kind}, $0)"
            )),
            (None, _) => Expr::form(
                format!("std::io::Error::from(std::io::ErrorKind::{kind})"),
                [],
            ),
        },
    )
}
