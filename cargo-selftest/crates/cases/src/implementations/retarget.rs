//! Turns a test of one type into a test of another that has the same interface.

use selftest_base::ty::Ty;
use selftest_source::index::Function;

use crate::case::{Expr, Part, Step, VarId};
use crate::subject::Subject;
use crate::suite::{Test, rename};

/// The crate's types that implement the trait, by their paths.
pub fn implementors<'s>(subject: &'s Subject, name: &str) -> Vec<&'s str> {
    let impls = subject
        .index
        .impls
        .iter()
        .filter(|found| rename::is_called(&found.trait_ref.path, name));
    let mut paths: Vec<&str> = impls
        .filter_map(|found| found.self_ty.path())
        .filter(|path| subject.index.types.contains_key(*path))
        .collect();
    paths.sort_unstable();
    paths.dedup();
    paths
}

pub fn uses(test: &Test, path: &str) -> bool {
    test.case
        .steps
        .iter()
        .any(|step| step.ty.any(&|part| part.is(path)))
        || rename::types_in(std::slice::from_ref(test)).contains(path)
}

fn is_of(function: &Function, path: &str) -> bool {
    function.self_ty.as_ref().and_then(|ty| ty.pointee().path()) == Some(path)
}

/// The function of `new` that stands where this one of another type does.
fn counterpart<'s>(subject: &'s Subject, function: &Function, new: &str) -> Option<&'s Function> {
    let namesakes = subject
        .index
        .functions
        .iter()
        .filter(|other| other.name == function.name);
    let fitting = namesakes.filter(|other| {
        is_of(other, new)
            || (matches!(other.self_ty, Some(Ty::Param(_)))
                && other.trait_name() == function.trait_name())
    });
    fitting.min_by_key(|other| {
        (
            !is_of(other, new),
            other.trait_name() != function.trait_name(),
        )
    })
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
        let is_in_trait = |name| {
            function
                .trait_ref
                .as_ref()
                .is_some_and(|bound| rename::is_called(&bound.path, name))
        };
        !is_of(function, old)
            || (counterpart(subject, function, new).is_some() && within.is_none_or(is_in_trait))
    };
    let is_old = |id: VarId| {
        test.case
            .step(id)
            .is_some_and(|step| step.ty.any(&|part| part.is(old)))
    };
    let is_private = |step: &&Step| {
        let is_watch = step.expr.forms().any(|form| form.watches_calls());
        let looks_inside = step.expr.vars().any(|(id, _)| is_old(id))
            && called(step).is_empty()
            && !is_old(step.id);
        is_watch
            || (step.part == Part::Observer
                && (looks_inside || !called(step).into_iter().all(is_shared)))
    };
    let mut test = Test {
        case: test.case.without(
            test.case
                .steps
                .iter()
                .filter(is_private)
                .map(|step| step.id),
        ),
        ..test.clone()
    };
    for step in &mut test.case.steps {
        // A literal of the type, or its `Debug` text, is no part of an interface.
        if step.ty.any(&|part| part.is(old)) {
            step.uncheck();
        }
        let mut missing = None;
        step.expr.visit_mut(&mut |expr| {
            let Expr::Form(form) = expr else { return };
            let Some(function) = form
                .calls
                .as_ref()
                .and_then(|id| subject.function(id))
                .filter(|function| is_of(function, old))
            else {
                return;
            };
            match counterpart(subject, function, new)
                .filter(|_| !function.has_receiver() || is_shared(function))
            {
                Some(other) => {
                    form.calls = Some(other.id.clone());
                    form.uses = form
                        .uses
                        .take()
                        .or(other.trait_ref.as_ref().map(|bound| bound.path.clone()));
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
