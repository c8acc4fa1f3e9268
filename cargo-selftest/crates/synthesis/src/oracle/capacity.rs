//! What may be said of a capacity. How far a collection grows is up to the standard library, but
//! it has at least the room that was asked for, and gives room back when it is shrunk.

use selftest::value::Value;
use selftest_base::ty::last_segment;
use selftest_cases::case::{Access, Case, Expr, VarId};
use selftest_cases::subject::Subject;
use selftest_source::index::effects::Reading;

use super::Work;

pub fn is_told_by(subject: &Subject, expr: &Expr) -> bool {
    let function = expr.last_call().and_then(|call| subject.function(call));
    function.is_some_and(|function| function.effects.readings.contains(&Reading::Capacity))
}

/// After `reserve(additional)` there is room for that many more, whatever the collection holds.
pub(super) fn spare_room(
    subject: &Subject,
    work: &Work,
    id: VarId,
    capacity: i128,
) -> Option<Expr> {
    let steps = &work.case.steps;
    let (target, told) = (&steps[work.case.target()], &steps[work.case.position(id)?]);
    let reserve = target.expr.forms().next_back()?;
    let function = subject.function(reserve.calls.as_deref()?)?;
    let (owner, name) = function.id.rsplit_once("::")?;
    let ([_, param], [_, additional]) = (&function.params[..], &reserve.args[..]) else {
        return None;
    };
    let len = work.call_of(subject, *subject.by_id.get(&format!("{owner}::len"))?)?;
    let is_promised = name.contains("reserve")
        && param.name == "additional"
        && size_in(additional).is_some_and(|size| (1..=capacity).contains(&size))
        && target.expr.first_var() == told.expr.first_var()
        && len.first_var() == told.expr.first_var();
    is_promised.then(|| {
        let args = [Expr::Var(id, Access::Read), len, additional.clone()];
        Expr::form("$0 - $1 >= $2", args)
    })
}

fn size_in(arg: &Expr) -> Option<i128> {
    match arg {
        Expr::Data {
            value: Value::Int(size),
            ty,
            ..
        } if ty.is("usize") => Some(*size),
        _ => None,
    }
}

/// A comparison that holds for the capacity in step `id` with any growth, if the case asked for room.
pub fn bound(case: &Case, id: VarId, capacity: i128) -> Option<Expr> {
    let (mut asked, mut is_shrunk) = (None, false);
    for form in case.steps[..case.position(id)?]
        .iter()
        .flat_map(|step| step.expr.forms())
    {
        let name = last_segment(form.calls.as_deref().unwrap_or_default());
        let size = form.args.iter().find_map(|arg| Some((size_in(arg)?, arg)));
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
    let capacity = Expr::Var(id, Access::Read);
    Some(Expr::form(
        format!("$0 {operator} $1"),
        [capacity, literal.clone()],
    ))
}
