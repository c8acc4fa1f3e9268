//! Turns a test of one type into a test of another that has the same interface.

use itertools::Itertools;
use selftest_base::ty::Ty;
use selftest_source::index::Function;

use crate::case::{Expr, Part, Step, VarId};
use crate::subject::Subject;
use crate::suite::{Test, rename};

/// The crate's types that implement the trait, by their paths.
pub fn implementors<'s>(subject: &'s Subject, name: &str) -> Vec<&'s str> {
    let impls = subject.index.impls.iter();
    impls
        .filter(|found| rename::is_called(&found.trait_ref.path, name))
        .filter_map(|found| found.self_ty.path())
        .filter(|path| subject.index.types.contains_key(*path))
        .sorted()
        .dedup()
        .collect()
}

fn gives(step: &Step, path: &str) -> bool {
    step.ty.any(&|part| part.is(path))
}

pub fn uses(test: &Test, path: &str) -> bool {
    test.case.steps.iter().any(|step| gives(step, path))
        || rename::types_in(std::slice::from_ref(test)).contains(path)
}

fn is_of(function: &Function, path: &str) -> bool {
    function.owner_pointee() == Some(path)
}

/// The function of `new` that stands where this one of another type does.
fn counterpart<'s>(subject: &'s Subject, function: &Function, new: &str) -> Option<&'s Function> {
    let has_same_trait = |other: &Function| other.trait_name() == function.trait_name();
    let is_blanket = |other: &Function| matches!(other.self_ty, Some(Ty::Param(_)));
    let functions = subject.index.functions.iter();
    functions
        .filter(|other| other.name == function.name)
        .filter(|other| is_of(other, new) || (is_blanket(other) && has_same_trait(other)))
        .min_by_key(|other| (!is_of(other, new), !has_same_trait(other)))
}

/// The steps keep their ids. What only looks at the inside of the old type is left out, and with
/// `within`, all that looks at it other than through that trait.
pub fn retarget(
    subject: &Subject,
    test: &Test,
    (old, new): (&str, &str),
    within: Option<&str>,
) -> Result<Test, String> {
    let called =
        |step: &Step| Vec::from_iter(step.expr.calls().filter_map(|id| subject.function(id)));
    let is_shared = |function: &Function| {
        let bound = function.trait_ref.as_ref();
        let is_in_trait = |name| bound.is_some_and(|bound| rename::is_called(&bound.path, name));
        !is_of(function, old)
            || (counterpart(subject, function, new).is_some() && within.is_none_or(is_in_trait))
    };
    let is_old = |id: VarId| test.case.step(id).is_some_and(|step| gives(step, old));
    let is_private = |step: &Step| {
        let is_watch = step.expr.forms().any(|form| form.watches_calls());
        let looks_inside = step.expr.vars().any(|(id, _)| is_old(id))
            && called(step).is_empty()
            && !is_old(step.id);
        is_watch
            || (step.part == Part::Observer
                && (looks_inside || !called(step).into_iter().all(is_shared)))
    };
    let mut test = Test {
        case: test.case.without_steps(is_private),
        ..test.clone()
    };
    for step in &mut test.case.steps {
        // A literal of the type, or its `Debug` text, is no part of an interface.
        if gives(step, old) {
            step.uncheck();
        }
        let mut missing = None;
        step.expr.visit_mut(&mut |expr| {
            let Expr::Form(form) = expr else { return };
            let called = form.calls.as_ref().and_then(|id| subject.function(id));
            let Some(function) = called.filter(|function| is_of(function, old)) else {
                return;
            };
            match counterpart(subject, function, new)
                .filter(|_| !function.has_receiver() || is_shared(function))
            {
                Some(other) => {
                    form.calls = Some(other.id.clone());
                    if form.uses.is_none() {
                        form.uses = other.trait_ref.as_ref().map(|bound| bound.path.clone());
                    }
                }
                None => missing = Some(function.id.clone()),
            }
        });
        if let Some(id) = missing {
            return Err(format!("it has no counterpart of `{id}`"));
        }
    }
    if !test.case.steps.iter().any(Step::is_checked) {
        return Err("the test checks nothing of the interface".to_owned());
    }
    rename::ty(&mut test, old, new, subject);
    Ok(test)
}
