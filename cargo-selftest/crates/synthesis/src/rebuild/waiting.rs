//! An async call that has to wait is polled by hand, so that other calls can go on meanwhile.

use selftest_base::ty::shape::{BOX, PIN};
use selftest_base::ty::{Bound, Ty};
use selftest_cases::case::helpers::{LATER, POLL, READY};
use selftest_cases::case::{Access, Case, Expr, Part, Step, VarId};

pub const START: &str = "Box::pin($0)";
pub const NAME: &str = "waiting";

/// The future of a call that is not awaited.
pub fn start(call: Expr, result: &Ty) -> (Expr, Ty) {
    let bound = Bound {
        path: "std::future::Future".to_owned(),
        args: Vec::new(),
        associated: vec![("Output".to_owned(), result.clone())],
        callable: None,
    };
    let ty = Ty::named(PIN, [Ty::named(BOX, [Ty::Dyn(vec![bound])])]);
    (call.wrapped(START), ty)
}

pub fn is_pending(future: VarId) -> (Expr, Ty) {
    let poll = Expr::Var(future, Access::Write).wrapped(POLL);
    (poll.wrapped("$0.is_pending()"), Ty::plain("bool"))
}

pub fn finish(future: VarId, result: &Ty) -> (Expr, Ty) {
    let ty = Ty::named("std::task::Poll", [result.clone()]);
    (Expr::Var(future, Access::Write).wrapped(POLL), ty)
}

/// The case without its target, the call that this awaits, and the type of its result.
fn unawaited(case: &Case) -> Option<(Case, Expr, Ty)> {
    let mut case = case.clone();
    let target = case.steps.pop()?;
    match target.expr {
        Expr::Form(mut form) if form.rust == "$0.await" => {
            Some((case, form.args.pop()?, target.ty))
        }
        _ => None,
    }
}

/// The case with more steps, of which the last is its target. They get the next ids in turn.
fn followed_by(mut case: Case, steps: impl IntoIterator<Item = (Expr, Ty)>) -> Option<Case> {
    for (id, (expr, ty)) in (case.unused_id()..).zip(steps) {
        let name = expr.is(START).then(|| NAME.to_owned());
        case.steps.push(Step {
            name,
            ..Step::new(id, Part::Setup, expr, ty)
        });
    }
    case.steps.last_mut()?.part = Part::Target;
    case.drops().is_some().then_some(case)
}

/// The case with its target polled twice and not awaited. A search can put a call between the two.
pub fn polled(case: &Case) -> Option<Case> {
    let (case, call, result) = unawaited(case)?;
    let future = case.unused_id();
    followed_by(
        case,
        [
            start(call, &result),
            is_pending(future),
            finish(future, &result),
        ],
    )
}

/// For a call that is given a future: the same call begins while one waits for that future, and
/// the first then ends or is cancelled.
pub fn overlapping(case: &Case) -> Vec<Case> {
    let Some((case, call, result)) =
        unawaited(case).filter(|(_, call, _)| call.forms().any(|form| form.rust == READY))
    else {
        return Vec::new();
    };
    let mut slow = call.clone();
    slow.visit_mut(&mut |expr| match expr {
        Expr::Form(form) if form.rust == READY => form.rust = LATER.to_owned(),
        _ => {}
    });
    let [first, second] = [0, 2].map(|offset| case.unused_id() + offset);
    let both = [
        start(slow, &result),
        is_pending(first),
        start(call, &result),
        is_pending(second),
    ];
    let cancel = (Expr::Var(first, Access::Move).wrapped("drop($0)"), Ty::UNIT);
    let endings = [
        vec![finish(first, &result)],
        vec![finish(first, &result), finish(second, &result)],
        vec![cancel, finish(second, &result)],
    ];
    let each = endings
        .into_iter()
        .map(|ending| followed_by(case.clone(), both.iter().cloned().chain(ending)));
    each.flatten().collect()
}
