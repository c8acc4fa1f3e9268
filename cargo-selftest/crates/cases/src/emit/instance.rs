//! The types at which a service is called: those recorded, or stand-ins where a test cannot name them.

use std::collections::BTreeMap;

use selftest::recording::Signature;
use selftest_base::ty::shape::{BOX, PIN, STRING, VEC};
use selftest_base::ty::{Bindings, Bound, Ty};
use selftest_source::index::{Function, listed};

use crate::case::Scope;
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

fn item_of(bound: &Bound) -> Option<&Ty> {
    bound
        .associated
        .iter()
        .find(|(name, _)| name == "Item" || name == "Output")
        .map(|(_, ty)| ty)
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
        let chooser = Chooser::new(subject, function, pairs.into_iter().rev());
        let mut instance = chooser.instance(position);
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
        Instance::fitting(subject, position, function.self_ty.as_ref().zip(self_ty))
    }

    /// Chooses the types of a call that was not recorded, so that the declared type in `fit` comes
    /// out as the actual one.
    pub fn fitting(subject: &Subject, position: usize, fit: Option<(&Ty, &Ty)>) -> Instance {
        let function = &subject.index.functions[position];
        let pairs = fit.map(|(declared, actual)| declared.generic_parts(actual));
        Chooser::new(subject, function, pairs.into_iter().flatten()).instance(position)
    }
}

fn is_anonymous(ty: &Ty) -> bool {
    matches!(ty, Ty::Impl(_))
}

struct Chooser<'a> {
    subject: &'a Subject,
    function: &'a Function,
    scope: Scope,
    /// What each `Param` or `Impl` was in the recording.
    seen: BTreeMap<Ty, Ty>,
}

/// The limit on following bounds, which can refer to each other in a circle.
const DEEPEST: usize = 6;

impl<'a> Chooser<'a> {
    /// Where `seen` has several types for one parameter, the last one counts.
    fn new<'t>(
        subject: &'a Subject,
        function: &'a Function,
        seen: impl Iterator<Item = (&'t Ty, &'t Ty)>,
    ) -> Chooser<'a> {
        Chooser {
            subject,
            function,
            scope: subject.scope_of(function),
            seen: seen
                .map(|(generic, ty)| (generic.clone(), ty.clone()))
                .collect(),
        }
    }

    /// Chooses a type for each generic parameter that the signature mentions.
    fn instance(&self, position: usize) -> Instance {
        let function = self.function;
        let mut bindings = Bindings::new();
        let mentioned = function.signature_types().chain(&function.self_ty);
        let mut pending: Vec<Ty> = mentioned
            .chain(function.trait_ref.iter().flat_map(|bound| &bound.args))
            .cloned()
            .collect();
        pending.extend(function.generics.iter().cloned().map(Ty::Param));
        while let Some(ty) = pending.pop() {
            if let Ty::Param(name) = &ty {
                bindings.insert(name.clone(), self.choose(&ty, 0));
            }
            pending.extend(ty.parts().into_iter().cloned());
        }
        Instance {
            function: position,
            self_ty: function.self_ty.as_ref().map(|ty| ty.substitute(&bindings)),
            params: function
                .param_types()
                .map(|ty| self.concrete(ty, 0))
                .collect(),
            result: future_output(function)
                .unwrap_or(&function.result)
                .substitute(&bindings),
            bindings,
        }
    }

    fn concrete(&self, declared: &Ty, depth: usize) -> Ty {
        declared.rewrite(&|part| {
            matches!(part, Ty::Param(_) | Ty::Impl(_)).then(|| self.choose(part, depth + 1))
        })
    }

    fn choose(&self, generic: &Ty, depth: usize) -> Ty {
        let bounds: Vec<&Bound> = match generic {
            Ty::Impl(bounds) => bounds.iter().collect(),
            _ => self
                .function
                .bounds
                .iter()
                .filter(|(ty, _)| ty.peeled() == generic)
                .map(|(_, bound)| bound)
                .collect(),
        };
        let is_sequence = bounds
            .iter()
            .any(|bound| bound.name().ends_with("Iterator"));
        let is_callable = bounds.iter().any(|bound| bound.callable.is_some());
        let is_usable = |ty: &&Ty| match ty {
            Ty::Const(_) => true,
            _ => {
                self.subject.can_name(ty, &self.scope)
                    && !is_callable
                    && (!is_sequence || self.can_build_sequence(ty))
            }
        };
        let seen = self.seen.get(generic);
        // `vec![…].into_iter()` says no more than `vec![…]`.
        if let Some(item) = seen
            .filter(is_usable)
            .and_then(|ty| ty.inside(&["std::vec::IntoIter"]))
            && bounds.iter().all(|bound| bound.name() == "IntoIterator")
        {
            return Ty::named(VEC, [item.clone()]);
        }

        if let Some(usable) = seen.filter(is_usable) {
            return usable.clone();
        }
        if depth > DEEPEST {
            return Ty::plain("i32");
        }
        let is_const = self
            .function
            .signature_types()
            .any(|ty| ty.any(&|part| matches!(part, Ty::Array(_, length) if **length == *generic)));
        if is_const {
            return Ty::Const("3".to_owned());
        }
        let concrete = |ty: &Ty| self.concrete(ty, depth);
        stand_in(self.subject, &self.scope, &bounds, seen, &concrete).unwrap_or_else(
            || match seen {
                // No type of ours has the trait, so the recorded one is the best thing to report.
                Some(seen) if bounds.iter().any(|bound| bound.path.starts_with("crate::")) => {
                    seen.clone()
                }
                _ => Ty::plain("i32"),
            },
        )
    }

    fn can_build_sequence(&self, ty: &Ty) -> bool {
        let ty = ty.peeled();
        ty.element().is_some()
            || self.subject.index.type_def(ty).is_some()
            || super::literal::is_sequence(ty)
    }
}

/// A type that meets the bounds and that a test can build.
pub fn stand_in(
    subject: &Subject,
    scope: &Scope,
    bounds: &[&Bound],
    seen: Option<&Ty>,
    concrete: &dyn Fn(&Ty) -> Ty,
) -> Option<Ty> {
    if let Some(bound) = bounds.iter().find(|bound| bound.callable.is_some()) {
        let mut bound = (*bound).clone();
        if let Some(callable) = &mut bound.callable {
            callable.inputs = callable.inputs.iter().map(concrete).collect();
            callable.output = concrete(&callable.output);
        }
        return Some(Ty::Impl(vec![bound]));
    }
    if let Some(bound) = bounds
        .iter()
        .find(|bound| bound.path.starts_with("crate::"))
    {
        let impls = subject.index.impls.iter();
        let usable = impls
            .filter(|found| found.trait_ref.path == bound.path)
            .map(|found| &found.self_ty)
            .filter(|ty| subject.can_name(ty, scope) && !ty.is("str"));
        if let Some(ty) = usable.min_by_key(|ty| !ty.is_data()) {
            return Some(ty.clone());
        }
    }
    const ITERATORS: &str = "IntoIterator Iterator ExactSizeIterator DoubleEndedIterator";
    if let Some(&bound) = bounds.iter().find(|bound| listed(ITERATORS, bound.name())) {
        let item = match bounds.iter().find_map(|bound| item_of(bound)) {
            Some(declared) => concrete(declared),
            None => seen.and_then(first_data_inside).unwrap_or(Ty::plain("i32")),
        };
        let by_ref = subject
            .index
            .functions
            .iter()
            .flat_map(|function| &function.bounds)
            .any(|(ty, known)| ty.is_ref() && std::ptr::eq(known, bound));
        return Some(match bound.name() {
            "IntoIterator" if by_ref => Ty::named(VEC, [item.peeled().clone()]),
            "IntoIterator" => Ty::named(VEC, [item]),
            _ => Ty::named("std::vec::IntoIter", [item]),
        });
    }
    let bytes = || Ty::named(VEC, [Ty::plain("u8")]);
    let argument = |bound: &Bound| bound.args.first().map(concrete);
    bounds.iter().find_map(|bound| match bound.path.as_str() {
        "std::io::Read" | "std::io::BufRead" | "std::io::Seek" => {
            Some(Ty::named("std::io::Cursor", [bytes()]))
        }
        "std::future::Future" => {
            item_of(bound).map(|output| Ty::named("std::future::Ready", [concrete(output)]))
        }
        "std::io::Write" => Some(bytes()),
        "std::fmt::Write" => Some(Ty::plain(STRING)),
        "std::hash::Hasher" => Some(Ty::plain("std::hash::DefaultHasher")),
        "std::hash::BuildHasher" => Some(Ty::plain("std::hash::RandomState")),
        "std::error::Error" => Some(Ty::plain("std::fmt::Error")),
        "std::convert::AsRef" => argument(bound).map(|target| target.borrowed(false)),
        "std::convert::Into" | "std::convert::TryInto" | "std::borrow::Borrow" => argument(bound),
        "std::ops::RangeBounds" => {
            argument(bound).map(|index| Ty::named("std::ops::Range", [index]))
        }
        "std::fmt::Display" | "std::string::ToString" if bounds.len() == 1 => Some(Ty::text()),
        path if path.ends_with("::Float") || path.ends_with("::FloatCore") => {
            Some(Ty::plain("f64"))
        }
        _ => None,
    })
}

/// An iterator's type usually names its item first.
fn first_data_inside(ty: &Ty) -> Option<Ty> {
    ty.parts()
        .into_iter()
        .find_map(|part| match part.is_data() {
            true => Some(part.clone()),
            false => first_data_inside(part),
        })
}
