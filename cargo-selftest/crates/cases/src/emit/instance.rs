//! The types at which a service is called: those recorded, or stand-ins where a test cannot name them.

use selftest::recording::Signature;
use selftest_base::ty::shape::{BOX, PIN};
use selftest_base::ty::{Bindings, Ty};
use selftest_source::index::Function;

use super::stand_in::{self, Chooser, item_of};
use crate::subject::Subject;

#[derive(Clone, Debug)]
pub struct Instance {
    /// The function's position in the index.
    pub function: usize,
    pub self_ty: Option<Ty>,
    pub bindings: Bindings,
    /// A closure's type is `Impl` with its one bound.
    pub params: Vec<Ty>,
    /// The type of the result, after any `.await`.
    pub result: Ty,
    /// What serde reads or writes is not of the recorded type, so the call may well end otherwise.
    pub is_retyped: bool,
}

/// What awaiting the function's result gives, if it returns a future without being `async`.
pub fn future_output(function: &Function) -> Option<&Ty> {
    let boxed = function
        .result
        .inside(&[PIN])
        .and_then(|pointer| pointer.inside(&[BOX]));
    match boxed.unwrap_or(&function.result) {
        Ty::Impl(bounds) | Ty::Dyn(bounds) => bounds
            .iter()
            .find(|bound| bound.name() == "Future")
            .and_then(item_of),
        other if other.path().is_some_and(|path| path.ends_with("BoxFuture")) => {
            other.type_args().pop()
        }
        _ => None,
    }
}

impl Instance {
    pub fn recorded(subject: &Subject, position: usize, signature: &Signature) -> Instance {
        let function = &subject.index.functions[position];
        let known = |text: &str| (!text.is_empty()).then(|| subject.canonical(text));
        let params: Vec<Option<Ty>> = signature.params.iter().map(|(_, ty)| known(ty)).collect();
        let self_ty = signature.self_type.as_deref().and_then(known);
        let result = known(&signature.result).filter(|_| future_output(function).is_none());
        let generics: Vec<(Ty, Ty)> = signature
            .generics
            .iter()
            .map(|(name, ty)| (Ty::Param(name.clone()), subject.canonical(ty)))
            .collect();
        let mut pairs: Vec<(&Ty, &Ty)> = generics.iter().map(|(param, ty)| (param, ty)).collect();
        let declared = function
            .param_types()
            .map(Some)
            .chain([function.self_ty.as_ref(), Some(&function.result)]);
        for (declared, actual) in declared.zip(params.iter().chain([&self_ty, &result])) {
            if let (Some(declared), Some(actual)) = (declared, actual) {
                pairs.extend(declared.generic_parts(actual));
            }
        }
        let chooser = Chooser {
            is_recorded: true,
            ..chooser(subject, function, pairs.into_iter().rev())
        };
        let mut instance = instance(&chooser, position);
        instance.is_retyped = function.bounds.iter().any(|(param, bound)| {
            let chosen = instance.bindings.get(&param.to_string());
            stand_in::is_serde(bound) && chosen.is_some() && chooser.seen.get(param) != chosen
        });
        // A projection such as `T::Item`, or another crate's alias, is known only from the recording.
        let types = instance.params.iter_mut().chain([&mut instance.result]);
        for (ty, actual) in types.zip(params.into_iter().chain([result])) {
            let is_vague = ty.any(&|part| {
                matches!(part, Ty::Other(_))
                    || part.path().is_some_and(|path| subject.is_foreign(path))
            });
            if let Some(actual) = actual.filter(|actual| {
                is_vague && !ty.any(&is_anonymous) && subject.can_name(actual, &chooser.scope)
            }) {
                *ty = actual;
            }
        }
        instance
    }

    /// Chooses the types of a call that was not recorded, on `self_ty` if that is given.
    pub fn invent(subject: &Subject, position: usize, self_ty: Option<&Ty>) -> Instance {
        let function = &subject.index.functions[position];
        let declared = function.self_ty.as_ref().map(Ty::peeled);
        Instance::fitting(subject, position, declared.zip(self_ty.map(Ty::peeled)))
    }

    /// Chooses the types of a call that was not recorded, so that the declared type in `fit` comes
    /// out as the actual one.
    pub fn fitting(subject: &Subject, position: usize, fit: Option<(&Ty, &Ty)>) -> Instance {
        let function = &subject.index.functions[position];
        let pairs = fit.map(|(declared, actual)| declared.generic_parts(actual));
        instance(
            &chooser(subject, function, pairs.into_iter().flatten()),
            position,
        )
    }

    /// The same call at other types, if the function is generic over what serde reads or writes, over a writer or over an iterator.
    pub fn with_other_types(&self, subject: &Subject) -> Vec<Instance> {
        let function = &subject.index.functions[self.function];
        let choices = |name: &String| {
            let own = function
                .bounds
                .iter()
                .filter(|(ty, _)| ty.to_string() == *name);
            own.map(|(_, bound)| {
                stand_in::choices(subject, bound, function.generics.contains(name))
            })
            .max()
            .unwrap_or(1)
        };
        let kept = self.bindings.iter().filter(|(name, _)| choices(name) == 1);
        let kept = Vec::from_iter(kept.map(|(name, ty)| (Ty::Param(name.clone()), ty)));
        let variants = 1..self.bindings.keys().map(choices).max().unwrap_or(1);
        let with = |variant| Chooser {
            variant,
            ..chooser(
                subject,
                function,
                kept.iter().map(|(param, ty)| (param, *ty)),
            )
        };
        let other = |variant| Instance {
            is_retyped: true,
            ..instance(&with(variant), self.function)
        };
        variants.map(other).collect()
    }
}

fn is_anonymous(ty: &Ty) -> bool {
    matches!(ty, Ty::Impl(_))
}

/// Where `seen` has several types for one parameter, the last one counts.
fn chooser<'a, 't>(
    subject: &'a Subject,
    function: &'a Function,
    seen: impl Iterator<Item = (&'t Ty, &'t Ty)>,
) -> Chooser<'a> {
    let is_unbounded = |ty: &&Ty| {
        matches!(ty, Ty::Param(_)) && function.bounds.iter().all(|(bounded, _)| bounded != *ty)
    };
    let mut args = function
        .self_ty
        .iter()
        .flat_map(|ty| ty.peeled().type_args());
    let owner = function
        .owner_pointee()
        .filter(|_| args.any(|arg| is_unbounded(&arg)));
    let siblings = subject.index.functions.iter().filter(|other| {
        owner.is_some() && other.owner_pointee() == owner && other.generics.is_empty()
    });
    // A map of `std` asks nothing of its hasher, until one is made.
    let hashed = function.param_types().filter_map(|ty| {
        let at = ["std::collections::HashSet", "std::collections::HashMap"]
            .iter()
            .position(|path| ty.peeled().is(path))?;
        ty.peeled()
            .type_args()
            .get(at + 1)
            .copied()
            .filter(is_unbounded)
    });
    let hashers = hashed.map(|param| (param.clone(), Ty::plain("std::hash::RandomState")));
    let seen = seen.map(|(generic, ty)| (generic.clone(), ty.clone()));
    Chooser {
        hints: siblings.flat_map(|other| &other.bounds).collect(),
        constants: &function.constants,
        seen: hashers.chain(seen).collect(),
        ..Chooser::new(subject, subject.scope_of(function), &function.bounds)
    }
}

/// Chooses a type for each generic parameter that the signature mentions.
fn instance(chooser: &Chooser, position: usize) -> Instance {
    let function = &chooser.subject.index.functions[position];
    let mut bindings = Bindings::new();
    let mentioned = function.signature_types().chain(&function.self_ty);
    let mut pending: Vec<Ty> = mentioned
        .chain(function.trait_ref.iter().flat_map(|bound| &bound.args))
        .cloned()
        .collect();
    pending.extend(function.generics.iter().cloned().map(Ty::Param));
    while let Some(ty) = pending.pop() {
        if let Ty::Param(name) = &ty {
            bindings
                .entry(name.clone())
                .or_insert_with(|| chooser.choose(&ty, 0));
        }
        pending.extend(ty.parts().into_iter().cloned());
    }
    // From here on, a parameter is what it was first chosen to be.
    let mut settled = chooser.clone();
    settled.seen.extend(
        bindings
            .iter()
            .map(|(name, ty)| (Ty::Param(name.clone()), ty.clone())),
    );
    let written = |ty: &Ty| {
        ty.substitute(&bindings)
            .rewrite(&|part| settled.projected(part, 0))
    };
    let passed = |ty: &Ty| {
        ty.rewrite(&|part| match part {
            Ty::Param(name) => bindings.get(name).cloned(),
            Ty::Impl(_) => Some(settled.choose(part, 1)),
            _ => settled.projected(part, 0),
        })
    };
    Instance {
        function: position,
        self_ty: function.self_ty.as_ref().map(written),
        params: function.param_types().map(passed).collect(),
        result: written(future_output(function).unwrap_or(&function.result)),
        bindings,
        is_retyped: false,
    }
}
