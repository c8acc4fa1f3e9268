//! The first cases of a service, for a search to start from even if nothing called it.

use std::collections::HashMap;
use std::rc::Rc;

use itertools::Itertools;
use selftest::value::Value;
use selftest_base::ty::Ty;
use selftest_cases::case::{Access, Case, Expr, Part, Step};
use selftest_cases::emit::instance::Instance;
use selftest_cases::subject::{Reject, Subject};

use crate::rebuild::invented;

/// How many sets of made-up arguments are tried. They also choose among the variants of an enum.
const VARIANTS: usize = 7;
/// The input of `Display::fmt` is the format as much as the value.
const FORMATS: [&str; 5] = [
    "Formatter { width: Some(24) }",
    r#"Formatter { width: Some(24), align: ">" }"#,
    r#"Formatter { width: Some(25), align: "^", fill: '*' }"#,
    "Formatter { precision: Some(2) }",
    "Formatter { alternate: true }",
];

/// The plainest instance of each type that the cases have, by its path.
pub fn self_types<'c>(known: impl Iterator<Item = &'c Case>) -> HashMap<&'c str, &'c Ty> {
    let types = known
        .flat_map(|case| &case.steps)
        .map(|step| step.ty.pointee())
        .unique();
    let named = types
        .filter(|ty| !ty.has_unit())
        .filter_map(|ty| Some((ty.path()?, ty)));
    named.into_grouping_map().min_by_key(|_, ty| ty.plainness())
}

pub fn instance_of(
    subject: &Subject,
    function: usize,
    self_types: &HashMap<&str, &Ty>,
) -> Rc<Instance> {
    let owner = subject.index.functions[function]
        .self_ty
        .as_ref()
        .and_then(|ty| ty.peeled().path());
    Rc::new(Instance::invent(
        subject,
        function,
        owner.and_then(|path| self_types.get(path)).copied(),
    ))
}

/// Instantiates the function with the plainest `Self` type that the `known` cases have.
pub fn instance<'c>(
    subject: &Subject,
    function: usize,
    known: impl Iterator<Item = &'c Case>,
) -> Rc<Instance> {
    instance_of(subject, function, &self_types(known))
}

pub fn made_up(subject: &Subject, instance: &Rc<Instance>) -> Vec<Result<Case, Reject>> {
    let function = &subject.index.functions[instance.function];
    let unknown = vec![Value::Opaque; function.params.len()];
    let formats = FORMATS
        .iter()
        .filter(|_| function.trait_name() == Some("Display"));
    let formatted = formats.map(|format| (vec![Value::Opaque, Value::from_debug(format)], 0));
    let all = (0..VARIANTS)
        .map(|variant| (unknown.clone(), variant))
        .chain(formatted);
    all.map(|(args, variant)| {
        Ok(with_objects_named(
            subject,
            instance,
            invented(subject, Rc::clone(instance), args, variant)?,
        ))
    })
    .collect()
}

/// The made-up cases that can be written for the function at this position in the index.
pub fn made_up_cases(subject: &Subject, function: usize) -> Vec<Case> {
    let instance = instance(subject, function, std::iter::empty());
    made_up(subject, &instance).into_iter().flatten().collect()
}

/// Gives each object that calls build on the way a step of its own. Other calls can then go in between, and
/// a panic while it is built is not taken for the target's.
pub fn with_objects_named(subject: &Subject, instance: &Instance, mut case: Case) -> Case {
    let (first_id, scope, service) = (case.unused_id(), case.scope.clone(), case.service.clone());
    let (target, mut steps) = (case.target(), Vec::new());
    case.steps[target].expr.visit_mut(&mut |expr| {
        let Expr::Form(call) = expr else { return };
        // The calls that build an argument come first. A generic type of theirs cannot be named.
        let params = match call.calls.as_ref().and_then(|id| subject.function(id)) {
            Some(function) if function.id == service => Vec::from_iter(&instance.params),
            Some(function) => Vec::from_iter(function.param_types()),
            None => return,
        };
        if call.args.len() > params.len() {
            return;
        }
        for (arg, param) in call.args.iter_mut().zip(params) {
            let (ty, access) = match param {
                Ty::Ref {
                    mutable: true,
                    target,
                } => (&**target, Access::Write),
                Ty::Ref { target, .. } => (&**target, Access::Read),
                owned => (owned, Access::Move),
            };
            let is_object = subject.index.type_def(ty).is_some() && subject.can_name(ty, &scope);
            if !is_object || matches!(arg.clone().unborrowed(), Expr::Var(..)) {
                continue;
            }
            let id = first_id + steps.len() as u32;
            let var = Expr::Var(id, access);
            let passed = if arg.referent().is_some() {
                var.borrowed(access == Access::Write)
            } else {
                var
            };
            steps.push(Step::new(
                id,
                Part::Setup,
                std::mem::replace(arg, passed).unborrowed(),
                ty.clone(),
            ));
        }
    });
    let start = case.steps[..target]
        .iter()
        .rposition(|step| step.part == Part::Setup)
        .map_or(0, |last| last + 1);
    case.steps.splice(start..start, steps);
    case
}
