//! Chooses a type for a generic parameter: one that meets its bounds, and that a test can build.

use std::collections::BTreeMap;

use itertools::Itertools;
use selftest_base::ty::shape::{BOX, STRING, VEC};
use selftest_base::ty::{Bound, Ty};
use selftest_source::index::listed;

use super::traits::{self, may_implement, projection};
use crate::case::Scope;
use crate::samples;
use crate::subject::Subject;

/// The limit on following bounds, which can refer to each other in a circle.
const DEEPEST: usize = 6;

/// What is tried when no bound suggests a type, or none that it suggests meets the others.
const PLAIN_TYPES: [&str; 5] = ["i32", "u32", "f64", STRING, "std::vec::Vec<u8>"];

/// Between them, these take a data format through the kinds of value that it has to tell apart.
const SERDE_TYPES: [&str; 9] = [
    "(std::string::String, u32, f64, bool)",
    "std::vec::Vec<std::string::String>",
    "(std::option::Option<i64>, char, std::option::Option<std::string::String>, f32)",
    "(u8, i8, u16, i16)",
    "(i32, u64, i128, u128)",
    "std::collections::BTreeMap<std::string::String, std::string::String>",
    // To serde, these are a struct, an enum and bytes.
    "std::ops::Range<f32>",
    "std::result::Result<u8, std::string::String>",
    "(std::ffi::CString, ())",
];

/// A writer that takes all, and one that is soon full, for the code that handles its errors.
const WRITERS: [&str; 2] = [
    "std::vec::Vec<u8>",
    "std::io::Cursor<std::boxed::Box<[u8]>>",
];

/// Between them, these have each kind of start and of end. `T` is the type of those.
const RANGES: [&str; 4] = [
    "std::ops::Range<T>",
    "std::ops::RangeInclusive<T>",
    "std::ops::RangeFull",
    "(std::ops::Bound<T>, std::ops::Bound<T>)",
];

/// How many types are worth trying for the bound. `is_own` is for a parameter of the function, and not of its type.
pub fn choices(subject: &Subject, bound: &Bound, is_own: bool) -> usize {
    match () {
        () if is_own && is_serde(bound) => serde_types(subject).count(),
        () if bound.path == "std::io::Write" => WRITERS.len(),
        () if is_own && bound.path == "std::ops::RangeBounds" => RANGES.len(),
        () if is_own && listed("IntoIterator Iterator", bound.name()) => 2,
        () => 1,
    }
}

fn serde_types(subject: &Subject) -> impl Iterator<Item = &'static str> + Clone {
    let samples = subject.serde_derives.map(|_| samples::STAND_INS);
    SERDE_TYPES.into_iter().chain(samples.into_iter().flatten())
}

pub fn is_serde(bound: &Bound) -> bool {
    listed("Deserialize DeserializeOwned Serialize", bound.name())
        && !bound.path.starts_with("crate::")
}

#[derive(Clone)]
pub struct Chooser<'a> {
    pub subject: &'a Subject,
    pub scope: Scope,
    /// Those of the function or the impl whose parameters are chosen.
    pub bounds: &'a [(Ty, Bound)],
    /// Bounds that a parameter has elsewhere. They suggest a type, and demand nothing.
    pub hints: Vec<&'a (Ty, Bound)>,
    pub constants: &'a [(String, Ty)],
    /// What each `Param` or `Impl` is to be, if a test can name that.
    pub seen: BTreeMap<Ty, Ty>,
    /// The types in `seen` were recorded in a call of this very function, and so meet the bounds.
    pub is_recorded: bool,
    /// Picks one of the [`choices`].
    pub variant: usize,
}

impl<'a> Chooser<'a> {
    pub fn new(subject: &'a Subject, scope: Scope, bounds: &'a [(Ty, Bound)]) -> Chooser<'a> {
        Chooser {
            subject,
            scope,
            bounds,
            hints: Vec::new(),
            constants: &[],
            seen: BTreeMap::new(),
            is_recorded: false,
            variant: 0,
        }
    }

    /// The type with one chosen for each parameter and `impl Trait` in it.
    pub fn concrete(&self, declared: &Ty, depth: usize) -> Ty {
        declared.rewrite(&|part| match part {
            Ty::Param(_) | Ty::Impl(_) => Some(self.choose(part, depth + 1)),
            Ty::Array(element, length) if matches!(**length, Ty::Param(_)) => {
                let length = self
                    .seen
                    .get(length)
                    .filter(|seen| matches!(seen, Ty::Const(_)));
                let length = length.cloned().unwrap_or(Ty::Const("3".to_owned()));
                Some(Ty::Array(
                    self.concrete(element, depth).into(),
                    length.into(),
                ))
            }
            _ => self.projected(part, depth),
        })
    }

    /// What `T::Name` comes to.
    pub fn projected(&self, ty: &Ty, depth: usize) -> Option<Ty> {
        let (param, name) = projection(ty).filter(|_| depth <= DEEPEST)?;
        let param = Ty::Param(param.to_owned());
        let own = self.bounds.iter().filter(|(bounded, _)| *bounded == param);
        let mut given = own.clone().flat_map(|(_, bound)| &bound.associated);
        // Without a bound it is no parameter of ours.
        own.clone().next()?;
        match given.find(|(other, _)| other == name) {
            Some((_, given)) => Some(self.concrete(given, depth + 1)),
            None => traits::associated(self.subject, &self.choose(&param, depth + 1), name),
        }
    }

    pub fn choose(&self, generic: &Ty, depth: usize) -> Ty {
        let bounds: Vec<&Bound> = match generic {
            Ty::Impl(bounds) => bounds.iter().collect(),
            _ => bounds_of(generic, self.bounds.iter()),
        };
        let seen = self.seen.get(generic);
        let is_sequence = bounds
            .iter()
            .any(|bound| bound.name().ends_with("Iterator"));
        let is_callable = bounds.iter().any(|bound| bound.callable.is_some());
        let is_usable = |ty: &&Ty| {
            matches!(ty, Ty::Const(_))
                || self.subject.can_name(ty, &self.scope)
                    && !is_callable
                    && (!is_sequence || self.can_build_sequence(ty))
                    && (self.is_recorded || self.fits(generic, ty))
        };
        if let Some(usable) = seen.filter(is_usable) {
            // `vec![…].into_iter()` says no more than `vec![…]`.
            return match usable.inside(&["std::vec::IntoIter"]) {
                Some(item) if bounds.iter().all(|bound| bound.name() == "IntoIterator") => {
                    Ty::named(VEC, [item.clone()])
                }
                _ => usable.clone(),
            };
        }
        if let Some((_, ty)) = self
            .constants
            .iter()
            .find(|(name, _)| Ty::Param(name.clone()) == *generic)
        {
            return Ty::Const(if ty.is("bool") { "true" } else { "3" }.to_owned());
        }
        if depth > DEEPEST {
            return Ty::plain("i32");
        }
        let hinted = bounds_of(
            generic,
            self.hints.iter().copied().filter(|_| bounds.is_empty()),
        );
        let mut candidates = (self.suggested(&bounds, seen, depth))
            .chain(self.suggested(&hinted, None, depth))
            .chain(self.as_argument(generic, depth))
            .chain(PLAIN_TYPES.into_iter().map(Ty::parse))
            .chain(
                bounds
                    .iter()
                    .flat_map(|bound| self.implementors(bound, depth)),
            );
        // If nothing fits, the recorded type is the best thing to report.
        let fitting = candidates.find(|candidate| self.fits(generic, candidate));
        fitting.or(seen.cloned()).unwrap_or(Ty::plain("i32"))
    }

    /// Whether no bound is sure to fail with `candidate` in the place of `generic`.
    fn fits(&self, generic: &Ty, candidate: &Ty) -> bool {
        let name = match generic {
            Ty::Impl(bounds) => {
                return bounds
                    .iter()
                    .all(|bound| may_implement(self.subject, candidate, bound));
            }
            other => other.to_string(),
        };
        let given = |param: &str| (param == name).then(|| candidate.clone());
        let with_it = |ty: &Ty| traits::resolved(self.subject, ty, &given);
        self.bounds.iter().all(|(bounded, bound)| {
            let (ty, by) = (with_it(bounded), bound.rewrite(&|ty| Some(with_it(ty))));
            (&ty, &by) == (bounded, bound) || may_implement(self.subject, &ty, &by)
        })
    }

    fn can_build_sequence(&self, ty: &Ty) -> bool {
        let ty = ty.peeled();
        ty.element().is_some()
            || self.subject.index.type_def(ty).is_some()
            || super::literal::is_sequence(ty)
    }

    /// The types that the bounds bring to mind, the likeliest first.
    pub fn suggested<'c>(
        &'c self,
        bounds: &'c [&Bound],
        seen: Option<&'c Ty>,
        depth: usize,
    ) -> impl Iterator<Item = Ty> + 'c {
        let concrete = move |ty: &Ty| self.concrete(ty, depth);
        let callable = bounds.iter().filter(|bound| bound.callable.is_some());
        let closures =
            callable.map(move |bound| Ty::Impl(vec![bound.rewrite(&|ty| Some(concrete(ty)))]));
        let own = bounds
            .iter()
            .filter(|bound| self.subject.index.traits.contains_key(&bound.path));
        let sequence = std::iter::once_with(move || self.sequence(bounds, seen, depth)).flatten();
        // A bound that names another parameter says least, since that one may follow this one.
        let is_open = |bound: &&&Bound| bound.args.iter().any(|arg| matches!(arg, Ty::Param(_)));
        let known = (bounds.iter().sorted_by_key(is_open))
            .filter_map(move |bound| self.well_known(bound, bounds.len() == 1, depth));
        // `Equivalent<K>` and `PartialEq<T>` are met by `K` and `T`. In `T: Add<T>` that says nothing.
        let is_telling = move |arg: &&Ty| **arg != Ty::Lifetime && depth < DEEPEST / 2;
        let arguments = bounds
            .iter()
            .filter_map(move |bound| bound.args.first().filter(is_telling).map(concrete));
        closures
            .chain(own.flat_map(move |bound| self.implementors(bound, depth)))
            .chain(sequence)
            .chain(known)
            .chain(arguments)
    }

    /// The types for which the crate implements the trait, plain data first.
    fn implementors(&self, bound: &Bound, depth: usize) -> Vec<Ty> {
        let impls = self
            .subject
            .index
            .impls
            .iter()
            .filter(|found| traits::is_of(found, bound));
        let mut types = Vec::from_iter(impls.map(|found| {
            let inner = Chooser::new(self.subject, self.scope.clone(), &found.bounds);
            (
                matches!(found.self_ty, Ty::Param(_)),
                inner.concrete(&found.self_ty, depth + 2),
            )
        }));
        types.retain(|(_, ty)| self.subject.can_name(ty, &self.scope));
        // A list of a few items can be both too short and too long for what a test puts in.
        let oddness = |ty: &Ty| match ty {
            Ty::Array(_, length) => length
                .to_string()
                .parse()
                .map_or(usize::MAX, |length: usize| length.abs_diff(4)),
            _ => 0,
        };
        types.sort_by_key(|(is_blanket, ty)| {
            (is_unsized(ty), *is_blanket, !ty.is_data(), oddness(ty))
        });
        Vec::from_iter(types.into_iter().map(|(_, ty)| ty))
    }

    /// For `K: Borrow<Q>` or `Name: TryFrom<Q>`, what `Q` can be: what the crate's impls take, or the bounded type.
    fn as_argument<'c>(&'c self, generic: &'c Ty, depth: usize) -> impl Iterator<Item = Ty> + 'c {
        let naming = self.bounds.iter().filter(move |(bounded, bound)| {
            bound.args.first() == Some(generic) && bounded != generic
        });
        naming.flat_map(move |(bounded, bound)| {
            let bounded = self.concrete(bounded, depth + 1);
            let impls = traits::impls_for(self.subject, &bounded)
                .filter(|(found, _)| found.trait_ref.path == bound.path);
            let taken = impls.filter_map(|(found, bindings)| {
                Some(found.trait_ref.args.first()?.substitute(&bindings))
            });
            let mut taken =
                Vec::from_iter(taken.filter(|ty| self.subject.can_name(ty, &self.scope)));
            taken.sort_by_key(|ty| (*ty != Ty::text(), !ty.is_data()));
            taken.into_iter().chain([bounded])
        })
    }

    fn sequence(&self, bounds: &[&Bound], seen: Option<&Ty>, depth: usize) -> Option<Ty> {
        const ITERATORS: &str = "IntoIterator Iterator ExactSizeIterator DoubleEndedIterator";
        let bound = *bounds
            .iter()
            .find(|bound| listed(ITERATORS, bound.name()))?;
        let (bounded, _) = self
            .bounds
            .iter()
            .find(|(_, known)| std::ptr::eq(known, bound))
            .cloned()
            .unzip();
        let item = match bounds.iter().find_map(|bound| item_of(bound)) {
            Some(declared) => self.concrete(declared, depth),
            None => self.undeclared_item(bounded.as_ref(), seen, depth),
        };
        Some(match bound.name() {
            "IntoIterator" if bounded.is_some_and(|ty| ty.is_ref()) => {
                Ty::named(VEC, [item.peeled().clone()])
            }
            // An iterator that does not know its length takes another way through most collections.
            "IntoIterator" | "Iterator" if self.variant == 1 && bounds.len() == 1 => {
                let test = Ty::parse(&format!("fn(&{item}) -> bool"));
                Ty::named(
                    "std::iter::Filter",
                    [Ty::named("std::vec::IntoIter", [item]), test],
                )
            }
            "IntoIterator" => Ty::named(VEC, [item]),
            _ => Ty::named("std::vec::IntoIter", [item]),
        })
    }

    /// The item of an iterator that has at most a bound such as `I::Item: AsRef<str>` for it.
    fn undeclared_item(&self, iterator: Option<&Ty>, seen: Option<&Ty>, depth: usize) -> Ty {
        let iterator = iterator.map(ToString::to_string).unwrap_or_default();
        let of_item = self
            .bounds
            .iter()
            .filter(|(ty, _)| projection(ty) == Some((&iterator, "Item")));
        let item = Ty::Impl(of_item.map(|(_, bound)| bound.clone()).collect());
        let recorded = seen
            .and_then(first_data_inside)
            .filter(|ty| self.fits(&item, ty));
        recorded.unwrap_or_else(|| self.choose(&item, depth + 1))
    }

    /// The type that a person would pass for a trait of `std` or of a widely used crate.
    fn well_known(&self, bound: &Bound, is_only: bool, depth: usize) -> Option<Ty> {
        let bytes = || Ty::named(VEC, [Ty::plain("u8")]);
        let argument = || Some(self.concrete(bound.args.first()?, depth));
        let has = |dependency: &str| self.subject.dependencies.contains(dependency);
        Some(match bound.path.as_str() {
            "std::io::Read" | "std::io::BufRead" | "std::io::Seek" => {
                Ty::named("std::io::Cursor", [bytes()])
            }
            "std::future::Future" => Ty::named(
                "std::future::Ready",
                [item_of(bound).map_or(Ty::plain("i32"), |output| self.concrete(output, depth))],
            ),
            "std::io::Write" => Ty::parse(WRITERS[usize::from(self.variant == 1)]),
            "std::fmt::Write" => Ty::plain(STRING),
            "std::hash::Hasher" => Ty::plain("std::hash::DefaultHasher"),
            "std::hash::BuildHasher" => Ty::plain("std::hash::RandomState"),
            "std::error::Error" => Ty::plain("std::fmt::Error"),
            "std::convert::AsRef" => match argument()? {
                plain if plain.is_scalar() => Ty::named(BOX, [plain]),
                target => target.borrowed(false),
            },
            "std::convert::AsMut" | "std::borrow::BorrowMut" => match argument()? {
                Ty::Slice(element) => Ty::named(VEC, [*element]),
                text if text.is("str") => Ty::plain(STRING),
                target => Ty::named(BOX, [target]),
            },
            "std::convert::Into" | "std::convert::TryInto" | "std::borrow::Borrow" => {
                match argument()? {
                    unsized_text if unsized_text.is("str") => Ty::text(),
                    other => other,
                }
            }
            "std::ops::RangeBounds" => {
                let range = RANGES[self.variant % RANGES.len()];
                Ty::parse(&range.replace("<T>", &format!("<{}>", argument()?)))
            }
            "std::slice::SliceIndex" => Ty::plain("usize"),
            "std::net::ToSocketAddrs" => Ty::plain("std::net::SocketAddr"),
            "std::iter::FromIterator" | "std::iter::Extend" => Ty::named(VEC, [argument()?]),
            "std::fmt::Display" | "std::string::ToString" if is_only => Ty::text(),
            path if path.starts_with("crate::") => return None,
            _ if is_serde(bound) => Ty::parse(serde_types(self.subject).cycle().nth(self.variant)?),
            _ => match bound.name() {
                "Float" | "FloatCore" | "FloatConst" | "Real" => Ty::plain("f64"),
                "Serializer" if has("serde_json") => Ty::plain("serde_json::value::Serializer"),
                "Deserializer" if has("serde_json") => Ty::plain("serde_json::Value"),
                "Deserializer" if has("serde") => {
                    Ty::parse("serde::de::value::StringDeserializer<serde::de::value::Error>")
                }
                "Buf" if has("bytes") => Ty::parse("&[u8]"),
                "BufMut" if has("bytes") => bytes(),
                _ => return None,
            },
        })
    }
}

/// Such a type serves only a parameter that is `?Sized`.
fn is_unsized(ty: &Ty) -> bool {
    ty.is("str") || matches!(ty, Ty::Slice(_)) || super::everyday::is_borrowed_text(ty)
}

fn bounds_of<'b>(generic: &Ty, all: impl Iterator<Item = &'b (Ty, Bound)>) -> Vec<&'b Bound> {
    all.filter(|(ty, _)| ty.peeled() == generic)
        .map(|(_, bound)| bound)
        .collect()
}

pub fn item_of(bound: &Bound) -> Option<&Ty> {
    let mut associated = bound.associated.iter();
    associated
        .find(|(name, _)| name == "Item" || name == "Output")
        .map(|(_, ty)| ty)
}

/// A type that meets the bounds of a `dyn` or an `impl`, if they suggest one.
pub fn stand_in(subject: &Subject, scope: &Scope, bounds: &[Bound]) -> Option<Ty> {
    let (chooser, generic) = (
        Chooser::new(subject, scope.clone(), &[]),
        Ty::Impl(bounds.to_vec()),
    );
    let bounds = Vec::from_iter(bounds);
    chooser
        .suggested(&bounds, None, 0)
        .find(|candidate| !is_unsized(candidate) && chooser.fits(&generic, candidate))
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
