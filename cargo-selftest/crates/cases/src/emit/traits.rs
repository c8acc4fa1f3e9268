//! Whether a type implements a trait, as far as the crate's impls and those of `std` tell.

use selftest_base::ty::shape::{ARC, BOX, OPTION, RC, STRING, VEC};
use selftest_base::ty::{Bindings, Bound, Ty};
use selftest_source::index::{TraitImpl, listed};

use crate::subject::Subject;

/// Impls may ask for one another in a circle.
const DEEPEST: usize = 4;

/// Traits that a container has if its parts do.
const STRUCTURAL: &str = "Clone Copy Debug Eq Hash Ord PartialEq PartialOrd";
const ARITHMETIC: &str =
    "Add AddAssign Div DivAssign Mul MulAssign Neg Product Rem RemAssign Sub SubAssign Sum";
const BITWISE: &str = "BitAnd BitAndAssign BitOr BitOrAssign BitXor BitXorAssign Not Shl Shr";
/// Traits of `std` that no number, `bool` or `char` has.
const NOT_OF_SCALARS: &str = "AsMut AsRef BufRead BuildHasher Deref DerefMut DoubleEndedIterator Error \
    ExactSizeIterator Extend FromIterator Future Hasher Index IndexMut IntoIterator Iterator RangeBounds \
    Read Seek Write";
/// Traits that `std` gives a type for having another, or for nothing.
const BLANKET: &str = "Any Borrow BorrowMut From Into IntoIterator RefUnwindSafe Send Sized Sync ToOwned \
    ToString TryFrom TryInto Unpin UnwindSafe";

/// `false` only if it is sure not to. What is left in doubt is for rustc to decide.
pub fn may_implement(subject: &Subject, ty: &Ty, bound: &Bound) -> bool {
    within(subject, ty, bound, DEEPEST)
}

fn within(subject: &Subject, ty: &Ty, bound: &Bound, depth: usize) -> bool {
    if depth == 0 || matches!(ty, Ty::Param(_) | Ty::Other(_) | Ty::Impl(_) | Ty::Dyn(_)) {
        return true;
    }
    let holds = |(found, bindings): (&TraitImpl, Bindings)| {
        found.bounds.iter().all(|(bounded, by)| {
            let bounded = resolved(subject, bounded, &|name| bindings.get(name).cloned());
            within(subject, &bounded, &by.substitute(&bindings), depth - 1)
        })
    };
    let is_standard = bound.path.starts_with("std::");
    match () {
        () if impls_for(subject, ty)
            .filter(|(found, _)| is_of(found, bound))
            .any(holds) =>
        {
            true
        }
        () if subject.index.traits.contains_key(&bound.path) => false,
        () if subject.index.type_def(ty).is_some() => !is_standard || listed(BLANKET, bound.name()),
        () if is_standard => standard(ty, bound.name(), &|part| {
            within(subject, part, bound, depth - 1)
        }),
        // These are names in `num-traits`.
        () => match bound.name() {
            "Float" | "FloatCore" | "FloatConst" | "Real" => ty.is_float(),
            "Integer" | "PrimInt" => ty.is_integer(),
            "Signed" => !is_unsigned(ty),
            "Unsigned" => is_unsigned(ty),
            _ => true,
        },
    }
}

fn is_unsigned(ty: &Ty) -> bool {
    ty.is_integer() && ty.to_string().starts_with('u')
}

/// Whether the impl is of the bound's trait, with arguments that may be the bound's.
pub fn is_of(found: &TraitImpl, bound: &Bound) -> bool {
    let mut args = found.trait_ref.args.iter().zip(&bound.args);
    let is_same_trait = found.trait_ref.path == bound.path
        || found.derived && found.trait_ref.name() == bound.name();
    is_same_trait && args.all(|(own, asked)| own.may_be(asked) || asked.may_be(own))
}

/// The impls of the index that may be for the type, each with what its parameters then stand for.
pub fn impls_for<'s>(
    subject: &'s Subject,
    ty: &Ty,
) -> impl Iterator<Item = (&'s TraitImpl, Bindings)> {
    let fitting = subject.index.impls.iter().filter(|found| {
        found.self_ty.may_be(ty)
            && (found.self_ty.path().zip(ty.path())).is_none_or(|(own, other)| own == other)
    });
    fitting.map(|found| {
        let mut bindings = Bindings::new();
        found.self_ty.unify(ty, &mut bindings);
        (found, bindings)
    })
}

/// For a type and a trait of `std`. `part_has` asks the same of a part of the type.
fn standard(ty: &Ty, name: &str, part_has: &dyn Fn(&Ty) -> bool) -> bool {
    let is_number = ty.is_integer() || ty.is_float();
    let owns = [VEC, STRING, BOX, RC, ARC].iter().any(|path| ty.is(path));
    match name {
        "Deref" | "DerefMut" if ty.is_ref() => true,
        _ if ty.peeled().is_scalar() && listed(NOT_OF_SCALARS, name) => false,
        "Eq" | "Hash" | "Ord" if ty.is_float() => false,
        "Neg" if is_unsigned(ty) => false,
        "Copy" if owns => false,
        "Clone" | "Copy" if ty.is_ref() => !matches!(ty, Ty::Ref { mutable: true, .. }),
        "Display" => ty.element().is_none() && !matches!(ty, Ty::Tuple(_)),
        _ if listed(ARITHMETIC, name) => is_number || !ty.is_data() || ty.is_ref(),
        _ if listed(BITWISE, name) => !ty.is_float(),
        _ if listed(STRUCTURAL, name)
            && (ty.path().is_none() || ty.inside(&[VEC, OPTION, BOX]).is_some()) =>
        {
            ty.parts().into_iter().all(part_has)
        }
        _ => true,
    }
}

/// The type with each parameter replaced by what `given` says, and each `T::Name` by that type's own.
pub fn resolved(subject: &Subject, ty: &Ty, given: &dyn Fn(&str) -> Option<Ty>) -> Ty {
    ty.rewrite(&|part| match part {
        Ty::Param(name) => given(name),
        _ => {
            let (param, name) = projection(part)?;
            associated(subject, &given(param)?, name)
        }
    })
}

/// `T` and `Name`, of `T::Name` or `<T as Trait>::Name`.
pub fn projection(ty: &Ty) -> Option<(&str, &str)> {
    let Ty::Other(text) = ty else { return None };
    let (owner, name) = text.rsplit_once("::")?;
    let qualified = owner
        .strip_prefix('<')
        .and_then(|rest| rest.split_once(" as "));
    Some((qualified.map_or(owner, |(param, _)| param).trim(), name))
}

/// The associated type of that name, in any trait that `owner` implements.
pub fn associated(subject: &Subject, owner: &Ty, name: &str) -> Option<Ty> {
    let own = impls_for(subject, owner).find_map(|(found, bindings)| {
        let (_, ty) = found.associated.iter().find(|(other, _)| other == name)?;
        // A projection in there is of a part of `owner`, so this ends.
        let is_part = |ty: &&Ty| *ty != owner;
        Some(resolved(subject, ty, &|param| {
            bindings.get(param).filter(is_part).cloned()
        }))
    });
    let iterators = [
        "std::vec::IntoIter",
        "std::array::IntoIter",
        "std::ops::Range",
        OPTION,
    ];
    own.or_else(|| match name {
        "Item" => owner.element().or(owner.inside(&iterators)).cloned(),
        "IntoIter" => Some(Ty::named(
            "std::vec::IntoIter",
            [owner.inside(&[VEC])?.clone()],
        )),
        "Output" if owner.is_scalar() => Some(owner.clone()),
        _ => None,
    })
}
