//! A step of a scenario is a chain of the runner's methods, with literals for arguments.

use selftest::value::Value;
use selftest_base::ty::Ty;

use crate::case::{Expr, Form, print};

pub struct Link {
    pub method: String,
    pub args: Vec<Value>,
}

pub fn link<const N: usize>(method: &str, args: [Value; N]) -> Link {
    Link {
        method: method.to_owned(),
        args: args.into(),
    }
}

pub fn text(text: &str) -> Value {
    Value::Str(text.to_owned())
}

/// Bytes are a text if they can be.
pub fn bytes(bytes: &[u8]) -> Value {
    let numbers = || {
        Value::Seq(
            bytes
                .iter()
                .map(|byte| Value::Int((*byte).into()))
                .collect(),
        )
    };
    str::from_utf8(bytes).map_or_else(|_| numbers(), text)
}

pub fn as_bytes(value: &Value) -> Option<Vec<u8>> {
    match value {
        Value::Str(text) => Some(text.clone().into_bytes()),
        other => print::bytes(&Ty::plain("u8"), other),
    }
}

pub fn as_text(value: &Value) -> Option<String> {
    match value {
        Value::Str(text) => Some(text.clone()),
        Value::Int(number) => Some(number.to_string()),
        _ => None,
    }
}

pub fn chain(root: Expr, links: Vec<Link>) -> Expr {
    links
        .into_iter()
        .fold(root, |receiver, Link { method, args }| {
            let rust = format!("$0.{method}({})", Form::holes(1..args.len() + 1));
            let literals = args.into_iter().map(|value| {
                let ty = match (&value, value.children().next()) {
                    (Value::Str(_), _) => "&str",
                    (Value::Int(_), _) => "i32",
                    (_, Some(Value::Int(_))) => "&[u8]",
                    _ => "&[&str]",
                };
                Expr::data(value, Ty::parse(ty))
            });
            Expr::form(rust, [receiver].into_iter().chain(literals))
        })
}

/// The start of a chain, and its links.
pub fn unchain(mut expr: &Expr) -> (&Expr, Vec<Link>) {
    let mut links = Vec::new();
    while let Expr::Form(form) = expr
        && let Some((method, _)) = form
            .rust
            .strip_prefix("$0.")
            .and_then(|rest| rest.split_once('('))
        && let Some((receiver, args)) = form.args.split_first()
    {
        let args = args
            .iter()
            .map(|arg| arg.value().cloned().unwrap_or(Value::Opaque));
        links.push(Link {
            method: method.to_owned(),
            args: args.collect(),
        });
        expr = receiver;
    }
    links.reverse();
    (expr, links)
}
