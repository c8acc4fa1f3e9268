//! What may be said of a capacity. How far a collection grows is up to the standard library, but
//! it has at least the room that was asked for, and gives room back when it is shrunk.

use selftest::value::Value;

use crate::case::{Case, Expr, VarId};
use crate::io::Reading;
use crate::subject::Subject;
use crate::ty::last_segment;

pub fn is_told_by(subject: &Subject, expr: &Expr) -> bool {
    let function = expr
        .calls()
        .next_back()
        .and_then(|call| subject.function(call));
    function.is_some_and(|function| function.effects.readings.contains(&Reading::Capacity))
}

/// A comparison that holds for the capacity in step `id` with any growth, if the case asked for room.
pub fn bound(case: &Case, id: VarId, capacity: i128) -> Option<Expr> {
    let (mut asked, mut is_shrunk) = (None, false);
    for form in case.steps[..case.position(id)?]
        .iter()
        .flat_map(|step| step.expr.forms())
    {
        let name = last_segment(form.calls.as_deref().unwrap_or_default());
        let size = form.args.iter().find_map(|arg| match arg {
            Expr::Data {
                value: Value::Int(size),
                ty,
                ..
            } if ty.is("usize") => Some((*size, arg)),
            _ => None,
        });
        if name.contains("shrink") || name.contains("compact") {
            is_shrunk = true;
        } else if name.contains("capacity") || name.contains("reserve") {
            let earlier = asked.filter(|_| !is_shrunk);
            (asked, is_shrunk) = (
                earlier
                    .into_iter()
                    .chain(size)
                    .max_by_key(|(size, _)| *size),
                false,
            );
        }
    }
    let (size, literal) = asked.filter(|(size, _)| *size > 0)?;
    let operator = match is_shrunk {
        false if capacity >= size => ">=",
        true if capacity < size => "<",
        _ => return None,
    };
    let capacity = Expr::Var(id, crate::case::Access::Read);
    Some(Expr::form(
        format!("$0 {operator} $1"),
        [capacity, literal.clone()],
    ))
}
