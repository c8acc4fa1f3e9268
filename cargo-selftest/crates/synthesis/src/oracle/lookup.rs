//! Looks into a store that has no getter, by asking it for the key that the target was given.

use selftest_base::ty::Ty;
use selftest_cases::case::{Case, Expr};
use selftest_cases::emit::instance::Instance;
use selftest_cases::emit::{call, literal};
use selftest_cases::subject::Subject;
use selftest_source::index::Function;

use super::observers::Getter;

const VERBS: [&str; 7] = ["get", "find", "lookup", "load", "contains", "has", "exists"];

/// The first such function of `ty`.
pub fn of_same_key(subject: &Subject, case: &Case, ty: &Ty, store: Expr) -> Option<Getter> {
    let target = subject.function(&case.service)?;
    let mut calls = case.steps[case.target()].expr.forms();
    let given = &calls
        .rfind(|form| form.calls.as_ref() == Some(&case.service))?
        .args;
    let key_for = |function: &Function| {
        let [receiver, key] = &function.params[..] else {
            return None;
        };
        let is_lookup = receiver.name == "self"
            && matches!(&receiver.ty, Ty::Ref { mutable: false, target } if target.path() == ty.path())
            && VERBS.contains(&function.name.split('_').next()?)
            && function.id != target.id
            && function.result != Ty::UNIT
            && function.trait_ref.is_none()
            && subject.can_call(function, &case.scope);
        let position = target
            .params
            .iter()
            .position(|param| is_lookup && param.name == key.name)?;
        literal::data(&key.ty, given.get(position)?.value()?, false)
    };
    let mut functions = subject.index.functions.iter().enumerate();
    functions.find_map(|(position, function)| {
        let args = vec![store.clone().borrowed(false), key_for(function)?];
        let instance = Instance::invent(subject, position, Some(ty));
        Some(Getter {
            name: function.name.clone(),
            call: call::expression(subject, &instance, args),
            lists: false,
        })
    })
}
