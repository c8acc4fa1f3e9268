//! Types that are only partly known.
//!
//! `Ty::Other` is a type that is not known, and `Ty::Impl` one that the caller chooses. Arguments
//! that a path lacks are not known either.

use selftest_base::ty::shape::{OPTION, RESULT};
use selftest_base::ty::{Bindings, Bound, Ty, last_segment};

use crate::index::body::NUMBER;
use crate::index::{Function, Index, listed};

/// What dereferences to its first type argument.
const POINTERS: &str = "Arc AssertUnwindSafe Box Cow LazyCell LazyLock ManuallyDrop MutexGuard \
    OwnedMutexGuard Pin Rc Ref RefMut RwLockReadGuard RwLockWriteGuard";

pub fn never() -> Ty {
    Ty::Other("!".to_owned())
}

pub fn boolean() -> Ty {
    Ty::plain("bool")
}

pub fn option(inner: Ty) -> Ty {
    Ty::named(OPTION, [inner])
}

pub fn result(value: Ty, error: Ty) -> Ty {
    Ty::named(RESULT, [value, error])
}

/// A raw pointer is `Other` too, but has none of the crate's methods.
pub fn is_unknown(ty: &Ty) -> bool {
    matches!(ty, Ty::Other(text) if !text.starts_with('*'))
}

/// Whether it could be any of several types.
pub fn is_vague(ty: &Ty) -> bool {
    is_unknown(ty) || matches!(ty, Ty::Impl(_) | Ty::Dyn(_) | Ty::Param(_))
}

pub fn is_number(ty: &Ty) -> bool {
    ty.is_integer() || ty.is_float() || ty.is(NUMBER)
}

/// Whether it has a path that starts with this text.
pub fn is_under(ty: &Ty, start: &str) -> bool {
    ty.path().is_some_and(|path| path.starts_with(start))
}

/// The last segment of its path, or nothing.
pub fn name(ty: &Ty) -> &str {
    ty.path().map_or("", last_segment)
}

pub fn argument(ty: &Ty, position: usize) -> Ty {
    let found = ty.type_args().get(position).copied();
    found.cloned().unwrap_or_else(Ty::unknown)
}

pub fn nth(types: &[Ty], position: usize) -> Ty {
    types.get(position).cloned().unwrap_or_else(Ty::unknown)
}

pub fn last(types: &[Ty]) -> Ty {
    types.last().cloned().unwrap_or_else(Ty::unknown)
}

pub fn bounds(ty: &Ty) -> &[Bound] {
    match ty {
        Ty::Impl(bounds) | Ty::Dyn(bounds) => bounds,
        _ => &[],
    }
}

/// What its bounds give for an associated type.
pub fn associated(ty: &Ty, name: &str) -> Ty {
    let mut given = bounds(ty).iter().flat_map(|bound| &bound.associated);
    let found = given.find(|(known, _)| known == name);
    found.map_or_else(Ty::unknown, |(_, ty)| ty.clone())
}

/// What a reference refers to.
pub fn referent(ty: &Ty) -> &Ty {
    match ty {
        Ty::Ref { target, .. } => target,
        _ => ty,
    }
}

/// `part`, borrowed as `whole` is.
pub fn borrowed_like(whole: &Ty, part: Ty) -> Ty {
    match whole {
        Ty::Ref { mutable, .. } => part.borrowed(*mutable),
        _ => part,
    }
}

/// What a smart pointer or a guard leads to.
pub fn pointer_target(index: &Index, ty: &Ty) -> Option<Ty> {
    (index.type_def(ty).is_none() && listed(POINTERS, name(ty))).then(|| argument(ty, 0))
}

/// The type behind all references, smart pointers and guards.
pub fn innermost(index: &Index, ty: &Ty) -> Ty {
    match pointer_target(index, ty.peeled()) {
        Some(target) => innermost(index, &target),
        None => ty.peeled().clone(),
    }
}

/// The pairs of parts, if the two are built the same way.
fn aligned<'t>(one: &'t Ty, other: &'t Ty) -> Option<Vec<(&'t Ty, &'t Ty)>> {
    let (ours, theirs) = match (one, other) {
        (Ty::Path { path, .. }, _) if other.is(path) => (one.type_args(), other.type_args()),
        (Ty::Tuple(ours), Ty::Tuple(theirs)) if ours.len() != theirs.len() => return None,
        (Ty::Tuple(_), Ty::Tuple(_))
        | (Ty::Ref { .. }, Ty::Ref { .. })
        | (Ty::Slice(_) | Ty::Array(..), Ty::Slice(_) | Ty::Array(..)) => {
            (one.parts(), other.parts())
        }
        _ => return None,
    };
    Some(ours.into_iter().zip(theirs).collect())
}

/// `one` with each part combined with that of `other`, if the two are built the same way.
pub fn zipped(one: &Ty, other: &Ty, mut combine: impl FnMut(&Ty, &Ty) -> Ty) -> Option<Ty> {
    let pairs = aligned(one, other)?.into_iter();
    let mut parts: Vec<Ty> = pairs.map(|(one, other)| combine(one, other)).collect();
    Some(match one {
        Ty::Path { path, .. } => {
            let rest = [one, other].map(|ty| ty.type_args().into_iter().skip(parts.len()));
            parts.extend(rest.into_iter().flatten().cloned());
            Ty::named(path, parts)
        }
        Ty::Ref { mutable, .. } => parts.remove(0).borrowed(*mutable),
        Ty::Slice(_) => Ty::Slice(parts.remove(0).into()),
        Ty::Array(_, length) => Ty::Array(parts.remove(0).into(), length.clone()),
        _ => Ty::Tuple(parts),
    })
}

/// Whether the two may be the same type, references aside.
pub fn fits(one: &Ty, other: &Ty) -> bool {
    let (one, other) = (one.peeled(), other.peeled());
    match (one, other) {
        _ if one == other || is_vague(one) || is_vague(other) => true,
        (Ty::Const(_), Ty::Const(_))
        | (Ty::Other(_), Ty::Other(_))
        | (Ty::FnPointer(_), Ty::FnPointer(_)) => true,
        _ if one.is(NUMBER) || other.is(NUMBER) => is_number(one) && is_number(other),
        _ => aligned(one, other).is_some_and(|pairs| pairs.iter().all(|(a, b)| fits(a, b))),
    }
}

/// Learns what the parameters in `pattern` stand for.
pub fn infer(pattern: &Ty, actual: &Ty, bindings: &mut Bindings) {
    match (pattern, aligned(pattern, actual)) {
        (Ty::Param(name), _) => {
            let known = bindings.entry(name.clone()).or_insert_with(Ty::unknown);
            if is_unknown(known) {
                *known = actual.clone();
            }
        }
        (_, Some(pairs)) => {
            for (pattern, actual) in pairs {
                infer(pattern, actual, bindings);
            }
        }
        (Ty::Ref { target, .. }, None) => infer(target, actual, bindings),
        (_, None) if actual.is_ref() => infer(pattern, actual.peeled(), bindings),
        _ => {}
    }
}

/// The type with its parameters replaced. One that has no binding is not known.
pub fn instantiated(ty: &Ty, bindings: &Bindings) -> Ty {
    ty.rewrite(&|part| match part {
        Ty::Param(name) => Some(bindings.get(name).cloned().unwrap_or_else(Ty::unknown)),
        _ => None,
    })
}

/// Each parameter of the function as a type that its caller chooses, within the bounds.
pub fn callers_choice(function: &Function) -> Bindings {
    let mut bounded: Vec<(&Ty, &Bound)> = function.bounds.iter().map(|(ty, by)| (ty, by)).collect();
    bounded.extend(function.self_ty.iter().zip(&function.trait_ref));
    let params = function.params.iter().map(|param| &param.ty);
    let mut pending: Vec<&Ty> = params.chain(bounded.iter().map(|(ty, _)| *ty)).collect();
    let mut bindings = Bindings::new();
    while let Some(ty) = pending.pop() {
        pending.extend(ty.parts());
        if let Ty::Param(name) = ty {
            let own = bounded.iter().filter(|(subject, _)| *subject == ty);
            let bounds = own.map(|(_, bound)| (*bound).clone()).collect();
            bindings.insert(name.clone(), Ty::Impl(bounds));
        }
    }
    // Bounds may name each other, so those inside the bounds of a bound are left out.
    let plain = |ty: &Ty| matches!(ty, Ty::Param(_)).then(|| Ty::Impl(Vec::new()));
    let expanded = |ty: &Ty| instantiated(ty, &bindings).rewrite(&plain);
    let all = bindings.iter();
    all.map(|(name, ty)| (name.clone(), expanded(ty))).collect()
}

/// Whether it has more parts than `room`.
pub fn exceeds(ty: &Ty, room: usize) -> bool {
    let seen = std::cell::Cell::new(0);
    ty.any(&|_| seen.replace(seen.get() + 1) >= room)
}
