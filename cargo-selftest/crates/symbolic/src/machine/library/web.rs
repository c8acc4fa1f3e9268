//! What a call between two services passes through: axum's wrappers and statuses, JSON, and timers.

use selftest_base::ty::last_segment;
use selftest_source::erased::Type;
use selftest_source::term::{Sort, Term};

use crate::machine::{Flow, Machine, client};
use crate::value::Val;

/// A payload, with the value that is written in it.
pub const ENCODED: &str = "Encoded";
pub const STATUS: &str = "StatusCode";

/// `StatusCode::NOT_FOUND`, whose name is its reason phrase.
pub fn status_named(owner: &Type, name: &str) -> Option<Val> {
    let is_it = |code: &reqwest::StatusCode| {
        code.canonical_reason()
            .is_some_and(|reason| reason.to_uppercase().replace([' ', '-'], "_") == name)
    };
    let codes = (100..600).filter(|_| owner.name() == STATUS);
    let code = codes.flat_map(reqwest::StatusCode::from_u16).find(is_it)?;
    let code = Term::constant(Sort::Unsigned(16), code.as_u16().into());
    Some(Val::standard(STATUS, 0, [code.into()]))
}

pub fn web_function(machine: &mut Machine, path: &str, args: &[Val]) -> Flow<Option<Val>> {
    let name = last_segment(path);
    Ok(match (path.split("::").next().unwrap_or(path), args) {
        ("serde_json", [payload]) if name.starts_with("from_") => match payload.peeled() {
            Val::Record(record) if record.is(ENCODED) => Some(Val::ok(record.fields[0].get())),
            _ => client::response_body(machine),
        },
        // In a contract every answer comes, and in time.
        ("tokio", [.., future])
            if matches!(name, "timeout" | "spawn" | "sleep") && machine.listener.is_some() =>
        {
            Some(Val::ok(machine.finish(future.clone())?))
        }
        _ => None,
    })
}
