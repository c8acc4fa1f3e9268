//! Finds the function that a call names.

use itertools::Itertools;
use selftest_base::ty::shape::{OPTION, RESULT};
use selftest_base::ty::{Ty, last_segment};
use selftest_source::index::Function;
use serde::Serialize;

use super::values::{read_type, write_type};
use super::{Call, Checked, Kind, Mistake};
use crate::emit::instance::Instance;
use crate::subject::Subject;
use crate::suite::rename::is_called;
use crate::suite::spec::Spec;
use crate::suite::{is_same_name, name_key};

const MOST_SUGGESTED: usize = 12;

/// A function that an operation can call, as an editor offers it.
#[derive(Serialize)]
pub struct Offer {
    pub label: String,
    pub component: String,
    /// The call, with everything but its arguments and its target.
    pub call: Call,
    /// The names and types of the parameters, without the receiver.
    pub params: Vec<(String, String)>,
    pub receiver: Option<String>,
    pub result: String,
}

fn callable(subject: &Subject) -> impl Iterator<Item = (usize, &Function)> {
    let all = subject.index.functions.iter().enumerate();
    all.filter(|(_, function)| subject.can_call(function, &subject.scope_of(function)))
}

/// The type that it makes, if it is a constructor.
fn constructed_by(function: &Function) -> Option<&Ty> {
    let own = function.self_ty.as_ref()?;
    let is_made = own.path().is_some() && own.path() == function.success_type().path();
    (is_made && !function.has_receiver()).then_some(own)
}

fn is_method_of(subject: &Subject, function: &Function, ty: &Ty) -> bool {
    match &function.self_ty {
        _ if !function.has_receiver() => false,
        // A trait's own method, which its implementations share.
        Some(Ty::Param(_)) => function
            .trait_name()
            .is_some_and(|name| subject.implements(ty.pointee(), name)),
        Some(own) => own.pointee().path().is_some() && own.pointee().path() == ty.pointee().path(),
        None => false,
    }
}

/// The call that names the function, with no target and no arguments.
pub(super) fn naming(subject: &Subject, function: &Function) -> Call {
    let (kind, name, which) = match constructed_by(function) {
        Some(ty) => {
            let bare = Ty::plain(ty.path().unwrap_or_default());
            (
                Kind::Constructor,
                write_type(subject, &bare),
                Some(function.name.clone()).filter(|name| name != "new"),
            )
        }
        None if function.has_receiver() => (Kind::MethodCall, function.name.clone(), None),
        None => (Kind::FunctionCall, function.id.clone(), None),
    };
    Call {
        kind,
        name,
        function: which,
        ..Call::default()
    }
}

pub fn offers(subject: &Subject) -> Vec<Offer> {
    let own = callable(subject).filter(|(_, function)| function.foreign_crate.is_none());
    let offer = |(position, function): (usize, &Function)| {
        let instance = Instance::invent(subject, position, None);
        let types = instance.params.iter().map(|ty| write_type(subject, ty));
        let names = function.params.iter().map(|param| param.name.clone());
        let mut params: Vec<_> = names.zip(types).collect();
        let result = instance
            .result
            .inside(&[RESULT, OPTION])
            .filter(|_| constructed_by(function).is_some());
        Offer {
            label: function.id.clone(),
            component: function.component.clone(),
            call: naming(subject, function),
            receiver: function.has_receiver().then(|| params.remove(0).1),
            params,
            result: write_type(subject, result.unwrap_or(&instance.result)),
        }
    };
    own.map(offer).collect()
}

/// The type that a constructor names, by itself or by its interface.
pub(super) fn constructed(subject: &Subject, spec: &Spec, call: &Call) -> Ty {
    read_type(subject, spec.type_for(&call.name).unwrap_or(&call.name))
}

/// The functions that the call may mean, the likeliest first. `receiver` is the type of its target.
pub(super) fn candidates(
    subject: &Subject,
    spec: &Spec,
    call: &Call,
    receiver: Option<&Ty>,
) -> Checked<Vec<usize>> {
    let wanted = (call.kind == Kind::Constructor).then(|| constructed(subject, spec, call));
    let of_its_kind = callable(subject).filter(|(_, function)| match (&wanted, receiver) {
        (Some(wanted), _) => constructed_by(function).is_some_and(|ty| ty.path() == wanted.path()),
        (_, Some(ty)) => is_method_of(subject, function, ty),
        _ => !function.has_receiver(),
    });
    let of_its_kind: Vec<_> = of_its_kind.collect();
    let name = if wanted.is_some() {
        call.function.as_deref()
    } else {
        Some(&*call.name)
    };
    let has_name = |function: &Function| {
        name.is_none_or(|name| {
            is_called(&function.id, name)
                || format!("::{}", name_key(&function.id))
                    .ends_with(&format!("::{}", name_key(name)))
        })
    };
    let mut named = of_its_kind.clone();
    named.retain(|(_, function)| has_name(function));
    if named.is_empty() {
        let names = of_its_kind.iter().map(|(_, function)| match call.kind {
            Kind::FunctionCall => format!("`{}`", function.id),
            _ => format!("`{}`", function.name),
        });
        let cause = match (&wanted, receiver) {
            (Some(_), _) => format!(
                "`{}` has no constructor{}",
                call.name,
                name.map_or(String::new(), |name| format!(" `{name}`"))
            ),
            (_, Some(ty)) => format!(
                "`{}` has no method `{}` that a test can call",
                write_type(subject, ty),
                call.name
            ),
            _ => format!("there is no function `{}` that a test can call", call.name),
        };
        let help = match (names.take(MOST_SUGGESTED).join(", "), wanted) {
            (names, _) if !names.is_empty() => format!("choose one of {names}"),
            (_, Some(_)) => {
                let types = callable(subject).filter_map(|(_, function)| {
                    Some(last_segment(constructed_by(function)?.path()?))
                });
                let types = types.sorted().dedup().take(MOST_SUGGESTED).join(", ");
                format!("these types have one: {types}")
            }
            _ => "make the function public or annotate it, or write an `Expression`".to_owned(),
        };
        return Err(Mistake::new(call.line, cause, help));
    }
    let is_exact = |function: &Function| name == Some(&function.id);
    if named.iter().any(|(_, function)| is_exact(function)) {
        named.retain(|(_, function)| is_exact(function));
    }
    let arity = call.args.len() + usize::from(receiver.is_some());
    named.sort_by_key(|(_, function)| {
        (
            function.params.len() != arity,
            !is_same_name(&function.name, "new"),
            function.trait_ref.is_some(),
            matches!(function.self_ty, Some(Ty::Param(_))),
        )
    });
    Ok(named.into_iter().map(|(position, _)| position).collect())
}
