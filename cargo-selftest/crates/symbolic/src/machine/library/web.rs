//! What a call between two services passes through: axum's wrappers and statuses, JSON, and timers.

use selftest_base::ty::last_segment;
use selftest_source::erased::Type;
use selftest_source::term::{Sort, Term};

use crate::machine::client;
use crate::machine::{Flow, Machine};
use crate::value::Val;

/// A payload, with the value that is written in it.
pub const ENCODED: &str = "Encoded";
pub const STATUS: &str = "StatusCode";

pub fn status(machine: &Machine, code: Term) -> Val {
    machine.values.standard(STATUS, 0, [code.into()])
}

/// `StatusCode::NOT_FOUND`, whose name is its reason phrase.
pub fn status_named(machine: &Machine, owner: &Type, name: &str) -> Option<Val> {
    let is_it = |code: &reqwest::StatusCode| {
        code.canonical_reason()
            .is_some_and(|reason| reason.to_uppercase().replace([' ', '-'], "_") == name)
    };
    let codes = (100..600).filter(|_| owner.name() == STATUS);
    let code = codes.flat_map(reqwest::StatusCode::from_u16).find(is_it)?;
    Some(status(
        machine,
        Term::constant(Sort::Unsigned(16), code.as_u16().into()),
    ))
}

pub fn web_function(machine: &mut Machine, path: &str, args: &[Val]) -> Flow<Option<Val>> {
    let name = last_segment(path);
    Ok(match (path.split("::").next().unwrap_or(path), args) {
        ("serde_json", [payload]) if name.starts_with("from_") => match payload.peeled() {
            Val::Record(record) if record.is(ENCODED) => {
                Some(machine.values.result(Ok(record.fields[0].get())))
            }
            _ => client::response_body(machine),
        },
        // In a contract every answer comes, and in time.
        ("tokio", [.., future])
            if matches!(name, "timeout" | "spawn" | "sleep") && machine.listener.is_some() =>
        {
            let output = machine.finish(future.clone())?;
            Some(machine.values.result(Ok(output)))
        }
        _ => None,
    })
}
