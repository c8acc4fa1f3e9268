//! An async call that has to wait is polled by hand, so that other calls can go on meanwhile.

use selftest_base::ty::shape::{BOX, PIN};
use selftest_base::ty::{Bound, Ty};
use selftest_cases::case::helpers::POLL;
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

/// The case with its target polled twice and not awaited. A search can put a call between the two.
pub fn polled(case: &Case) -> Option<Case> {
    let mut case = case.clone();
    let target = case.steps.pop()?;
    let call = match target.expr {
        Expr::Form(mut form) if form.rust == "$0.await" => form.args.pop()?,
        _ => return None,
    };
    let future = case.unused_id();
    let steps = [
        (Part::Setup, start(call, &target.ty)),
        (Part::Setup, is_pending(future)),
        (Part::Target, finish(future, &target.ty)),
    ];
    for (id, (part, (expr, ty))) in (future..).zip(steps) {
        case.steps.push(Step {
            name: (id == future).then(|| NAME.to_owned()),
            ..Step::new(id, part, expr, ty)
        });
    }
    case.drops().is_some().then_some(case)
}
