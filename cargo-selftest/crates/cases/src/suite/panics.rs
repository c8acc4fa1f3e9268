//! Tests in which `#[should_panic]` could be met by the wrong call.

use selftest_base::ty::Ty;

use super::Test;
use crate::case::{Expect, Expr, helpers};

/// The test, with its last call caught alone if an earlier step could panic in the same words.
pub fn pinned(test: &Test) -> Test {
    let mut test = test.clone();
    let Some((last, earlier)) = test.case.steps.split_last_mut() else {
        return test;
    };
    let Some(Expect::Panics(message)) = last.expect.clone().filter(|_| !last.is_rejected) else {
        return test;
    };
    // A person may have typed any part of the message.
    let is_vague = message.is_empty() || test.filing.title.is_some();
    let could_panic_alike = |call: &str| is_vague || last.expr.calls().any(|own| own == call);
    if earlier
        .iter()
        .any(|step| step.expect.is_some() || step.expr.calls().any(could_panic_alike))
    {
        let helper = if last.expr.awaits() {
            helpers::PANICS_ASYNC
        } else {
            helpers::PANICS
        };
        last.expr = Expr::form(helper, [Expr::text(&message), last.expr.clone()]);
        (last.expect, last.ty) = (None, Ty::UNIT);
    }
    test
}

/// Whether the test catches a panic, and so cannot run where a panic aborts.
pub fn needs_unwinding(test: &Test) -> bool {
    let last = test.case.steps.last();
    last.is_some_and(|step| step.expr.is(helpers::PANICS) || step.expr.is(helpers::PANICS_ASYNC))
}
