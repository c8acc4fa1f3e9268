//! Keeps a case from running, and so from becoming a test, if it only happens to miss an effect.

use selftest_cases::case::{Case, Expr, Part};
use selftest_cases::executor::{Fault, Hit, Run};
use selftest_cases::subject::Subject;
use selftest_source::index::effects::Sources;

/// The first write, deletion, process or connection that a call of the case can reach, unless it
/// acts on what a disposable fixture made.
pub fn in_source(subject: &Subject, case: &Case) -> Option<Fault> {
    case.forms().find_map(|form| {
        let harms = &subject.function(form.calls.as_ref()?)?.effects.harms;
        harms.first()?;
        let mut disposable = Sources::default();
        for (position, arg) in form.args.iter().enumerate() {
            if is_disposable(subject, case, arg) {
                disposable = disposable
                    .and(Sources::param(position))
                    .and(Sources::TEMPORARY);
            }
        }
        let harm = harms.iter().find(|harm| !harm.from.has(disposable))?;
        Some(Fault::Harmful(harm.description.clone()))
    })
}

pub fn calls_disposable(subject: &Subject, expr: &Expr) -> bool {
    let mut called = expr.calls().filter_map(|call| subject.function(call));
    called.any(|function| function.options.is_disposable)
}

/// Whether the expression calls a disposable fixture, or uses a result that came from one.
fn is_disposable(subject: &Subject, case: &Case, expr: &Expr) -> bool {
    let mut used = expr.vars().filter_map(|(var, _)| case.step(var));
    calls_disposable(subject, expr)
        || used.any(|step| step.part != Part::Outside && is_disposable(subject, case, &step.expr))
}

/// Like [`in_source`], for a function that the run was seen to enter through a call that the source
/// leaves open.
pub fn in_run(subject: &Subject, case: &Case, run: &Run) -> Option<Fault> {
    let mut hits = run.steps.iter().flat_map(|seen| &seen.hits);
    let harm = hits.find_map(|hit| {
        let Hit::Edge { site, .. } = hit else {
            return None;
        };
        let function = &subject.index.functions[super::sites::function_of(*site)?];
        function.effects.harms.first()
    })?;
    let has_fixture = case
        .steps
        .iter()
        .any(|step| is_disposable(subject, case, &step.expr));
    (!has_fixture).then(|| Fault::Harmful(harm.description.clone()))
}
