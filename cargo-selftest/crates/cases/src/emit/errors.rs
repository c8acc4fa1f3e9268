//! Errors that hide what they were made from, rebuilt with the same kind and message.

use selftest::value::Value;
use selftest_base::ty::Ty;
use selftest_base::ty::shape::BOX;

use super::everyday::as_text;
use super::literal::field;
use crate::case::Expr;

pub fn expression(ty: &Ty, value: &Value) -> Option<Expr> {
    let is_any_error = |inner: &Ty| matches!(inner, Ty::Dyn(bounds) if bounds.iter().any(|bound| bound.name() == "Error"));
    match ty.path()? {
        "std::io::Error" => io_error(value),
        path @ ("anyhow::Error" | "eyre::Report") => {
            Some(as_text(value)?.wrapped(&format!("{path}::msg($0)")))
        }
        _ if ty.inside(&[BOX]).is_some_and(is_any_error) => {
            Some(as_text(value)?.wrapped("$0.into()"))
        }
        _ => None,
    }
}

fn io_error(value: &Value) -> Option<Expr> {
    if let Some(code @ Value::Int(_)) = field(value, "code") {
        let code = Expr::data(code.clone(), Ty::plain("i32"));
        return Some(code.wrapped("std::io::Error::from_raw_os_error($0)"));
    }
    let kind = match field(value, "kind").or(field(value, "0"))? {
        // A program cannot name this one.
        Value::Record { name, .. } if name == "Uncategorized" => "Other",
        Value::Record { name, .. } if name.chars().all(|c| c.is_ascii_alphanumeric()) => name,
        _ => return None,
    };
    let path = format!("std::io::ErrorKind::{kind}");
    Some(match field(value, "error").or(field(value, "message")) {
        Some(text) if kind == "Other" => as_text(text)?.wrapped("std::io::Error::other($0)"),
        Some(text) => as_text(text)?.wrapped(&format!("std::io::Error::new({path}, $0)")),
        None => Expr::form(format!("std::io::Error::from({path})"), []),
    })
}
