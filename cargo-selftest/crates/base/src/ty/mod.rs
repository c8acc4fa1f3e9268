//! Rust types, in one form for both the source and the recording.

mod parse;
pub mod shape;

use std::collections::BTreeMap;
use std::fmt;
use std::mem::discriminant;

use itertools::Itertools;

/// A type with its paths in canonical form.
///
/// A type of the crate under test is `crate::` and its shortest public path, or the path of its
/// definition if it has none. Standard types have their public `std::` path, and primitives none.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Ty {
    Path {
        path: String,
        args: Vec<Ty>,
    },
    Ref {
        mutable: bool,
        target: Box<Ty>,
    },
    Slice(Box<Ty>),
    Array(Box<Ty>, Box<Ty>),
    Tuple(Vec<Ty>),
    /// A type or const parameter, or `Self` in a trait.
    Param(String),
    /// Any lifetime, as a generic argument.
    Lifetime,
    /// A const argument or an array's length.
    Const(String),
    Impl(Vec<Bound>),
    Dyn(Vec<Bound>),
    FnPointer(Box<Callable>),
    /// What a test cannot name or build: closures, raw pointers, projections, macros.
    Other(String),
}

/// A trait bound.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bound {
    /// Canonical, like a type's.
    pub path: String,
    pub args: Vec<Ty>,
    /// `Item = T` and its kind.
    pub associated: Vec<(String, Ty)>,
    /// For `Fn`, `FnMut` and `FnOnce`.
    pub callable: Option<Callable>,
}

/// The signature of a closure or a function pointer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Callable {
    pub inputs: Vec<Ty>,
    pub output: Ty,
}

/// What each generic parameter stands for.
pub type Bindings = BTreeMap<String, Ty>;

pub fn last_segment(path: &str) -> &str {
    // Names are too short for a search to pay off, and none has a colon.
    &path[path
        .bytes()
        .rposition(|byte| byte == b':')
        .map_or(0, |at| at + 1)..]
}

/// The public `std::` path of anything in `core`, `alloc` or `std`, from any path that leads to it.
pub fn public_std_path(path: &str) -> Option<String> {
    let segments: Vec<&str> = path.split("::").collect();
    let ["core" | "alloc" | "std", modules @ .., name] = segments.as_slice() else {
        return None;
    };
    let is_collection = ["Map", "Set", "Deque", "Heap", "List"]
        .iter()
        .any(|end| name.ends_with(end));
    let module = match modules {
        [] => return Some(format!("std::{name}")),
        ["primitive"] => return Some((*name).to_owned()),
        ["collections", ..] if is_collection || *name == "TryReserveError" => {
            "collections".to_owned()
        }
        ["collections", family @ ("hash" | "btree"), kind, ..] => {
            format!("collections::{family}_{kind}")
        }
        [outer @ "collections", inner, ..] | [outer @ "sync", inner @ ("atomic" | "mpsc"), ..] => {
            format!("{outer}::{inner}")
        }
        ["os", ..] => modules.join("::"),
        [first, ..] => (*first).to_owned(),
    };
    let module = if matches!(*name, "DefaultHasher" | "RandomState") {
        "hash"
    } else {
        &module
    };
    Some(format!("std::{module}::{name}"))
}

impl Ty {
    pub const UNIT: Ty = Ty::Tuple(Vec::new());

    pub fn named(path: &str, args: impl IntoIterator<Item = Ty>) -> Ty {
        Ty::Path {
            path: path.to_owned(),
            args: args.into_iter().collect(),
        }
    }

    pub fn plain(path: &str) -> Ty {
        Ty::named(path, [])
    }

    pub fn borrowed(self, mutable: bool) -> Ty {
        Ty::Ref {
            mutable,
            target: Box::new(self),
        }
    }

    pub fn path(&self) -> Option<&str> {
        match self {
            Ty::Path { path, .. } => Some(path),
            _ => None,
        }
    }

    /// The type behind any number of references.
    pub fn peeled(&self) -> &Ty {
        match self {
            Ty::Ref { target, .. } => target.peeled(),
            other => other,
        }
    }

    /// The types directly inside this one.
    pub fn parts(&self) -> Vec<&Ty> {
        match self {
            Ty::Path { args, .. } | Ty::Tuple(args) => args.iter().collect(),
            Ty::Ref { target: inner, .. } | Ty::Slice(inner) => vec![inner],
            Ty::Array(element, length) => vec![element, length],
            Ty::Impl(bounds) | Ty::Dyn(bounds) => bounds.iter().flat_map(Bound::parts).collect(),
            Ty::FnPointer(callable) => callable.parts().collect(),
            Ty::Param(_) | Ty::Lifetime | Ty::Const(_) | Ty::Other(_) => Vec::new(),
        }
    }

    /// Whether `test` holds for this type or any inside it.
    pub fn any(&self, test: &impl Fn(&Ty) -> bool) -> bool {
        test(self) || self.parts().into_iter().any(|part| part.any(test))
    }

    /// Items that are all alike would hide a fault that mixes them up.
    pub fn has_unit(&self) -> bool {
        self.any(&|part| *part == Ty::UNIT)
    }

    /// Of a generic type's instances, the least is the best to invent calls for.
    pub fn plainness(&self) -> impl Ord {
        (self.has_unit(), self.to_string().len(), self)
    }

    /// Replaces, outermost first, each type for which `replace` has an answer.
    pub fn rewrite(&self, replace: &dyn Fn(&Ty) -> Option<Ty>) -> Ty {
        if let Some(replacement) = replace(self) {
            return replacement;
        }
        let boxed = |ty: &Ty| Box::new(ty.rewrite(replace));
        let all = |types: &[Ty]| types.iter().map(|ty| ty.rewrite(replace)).collect();
        let bounds = |bounds: &[Bound]| bounds.iter().map(|bound| bound.rewrite(replace)).collect();
        match self {
            Ty::Path { path, args } => Ty::Path {
                path: path.clone(),
                args: all(args),
            },
            Ty::Ref { mutable, target } => Ty::Ref {
                mutable: *mutable,
                target: boxed(target),
            },
            Ty::Slice(element) => Ty::Slice(boxed(element)),
            Ty::Array(element, length) => Ty::Array(boxed(element), boxed(length)),
            Ty::Tuple(parts) => Ty::Tuple(all(parts)),
            Ty::Impl(list) => Ty::Impl(bounds(list)),
            Ty::Dyn(list) => Ty::Dyn(bounds(list)),
            Ty::FnPointer(callable) => Ty::FnPointer(Box::new(callable.rewrite(replace))),
            leaf => leaf.clone(),
        }
    }

    /// Pairs each parameter or `impl Trait` in this type with what stands in its place in `actual`.
    pub fn generic_parts<'t>(&'t self, actual: &'t Ty) -> Vec<(&'t Ty, &'t Ty)> {
        let (own, other) = match (self, actual) {
            (Ty::Param(_) | Ty::Impl(_), _) => return vec![(self, actual)],
            (Ty::Path { .. }, Ty::Path { .. }) => (self.type_args(), actual.type_args()),
            _ if discriminant(self) == discriminant(actual) => (self.parts(), actual.parts()),
            _ => return Vec::new(),
        };
        let pairs = own.into_iter().zip(other);
        pairs
            .flat_map(|(own, other)| own.generic_parts(other))
            .collect()
    }

    /// Whether `actual` is this type with something in place of each parameter. That is added to `bindings`.
    pub fn unify(&self, actual: &Ty, bindings: &mut Bindings) -> bool {
        for (generic, given) in self.generic_parts(actual) {
            if let Ty::Param(name) = generic {
                bindings.entry(name.clone()).or_insert(given.clone());
            }
        }
        self.substitute(bindings) == *actual
    }

    /// Whether some choice of this type's parameters, and of its unknown parts, makes it `actual`.
    pub fn may_be(&self, actual: &Ty) -> bool {
        let all = |own: Vec<&Ty>, other: Vec<&Ty>| {
            own.iter().zip(other).all(|(own, other)| own.may_be(other))
        };
        match (self, actual) {
            (Ty::Param(_) | Ty::Impl(_) | Ty::Other(_), _) | (_, Ty::Other(_)) => true,
            (Ty::Path { path, .. }, Ty::Path { path: other, .. }) => {
                last_segment(path) == last_segment(other)
                    && all(self.type_args(), actual.type_args())
            }
            (Ty::Ref { mutable, .. }, Ty::Ref { mutable: other, .. }) if mutable != other => false,
            (Ty::Tuple(own), Ty::Tuple(other)) if own.len() != other.len() => false,
            (Ty::Const(own), Ty::Const(other)) => own == other || own.parse::<u64>().is_err(),
            _ => discriminant(self) == discriminant(actual) && all(self.parts(), actual.parts()),
        }
    }

    pub fn substitute(&self, bindings: &Bindings) -> Ty {
        self.rewrite(&|ty| bound_param(ty, bindings))
    }
}

fn bound_param(ty: &Ty, bindings: &Bindings) -> Option<Ty> {
    match ty {
        Ty::Param(name) => bindings.get(name).cloned(),
        _ => None,
    }
}

impl Bound {
    pub fn name(&self) -> &str {
        last_segment(&self.path)
    }

    pub fn substitute(&self, bindings: &Bindings) -> Bound {
        self.rewrite(&|ty| bound_param(ty, bindings))
    }

    fn parts(&self) -> impl Iterator<Item = &Ty> {
        let associated = self.associated.iter().map(|(_, ty)| ty);
        self.args
            .iter()
            .chain(associated)
            .chain(self.callable.iter().flat_map(Callable::parts))
    }

    pub fn rewrite(&self, replace: &dyn Fn(&Ty) -> Option<Ty>) -> Bound {
        Bound {
            path: self.path.clone(),
            args: self.args.iter().map(|ty| ty.rewrite(replace)).collect(),
            associated: self
                .associated
                .iter()
                .map(|(name, ty)| (name.clone(), ty.rewrite(replace)))
                .collect(),
            callable: self
                .callable
                .as_ref()
                .map(|callable| callable.rewrite(replace)),
        }
    }
}

impl Callable {
    fn parts(&self) -> impl Iterator<Item = &Ty> {
        self.inputs.iter().chain([&self.output])
    }

    fn rewrite(&self, replace: &dyn Fn(&Ty) -> Option<Ty>) -> Callable {
        Callable {
            inputs: self.inputs.iter().map(|ty| ty.rewrite(replace)).collect(),
            output: self.output.rewrite(replace),
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ty::Path { path, args } if args.is_empty() => f.write_str(path),
            Ty::Path { path, args } => write!(f, "{path}<{}>", itertools::join(args, ", ")),
            Ty::Ref { mutable, target } => {
                f.write_str(if *mutable { "&mut " } else { "&" })?;
                match &**target {
                    Ty::Dyn(bounds) if bounds.len() > 1 => write!(f, "({target})"),
                    _ => write!(f, "{target}"),
                }
            }
            Ty::Slice(element) => write!(f, "[{element}]"),
            Ty::Array(element, length) => write!(f, "[{element}; {length}]"),
            Ty::Tuple(parts) if parts.len() == 1 => write!(f, "({},)", parts[0]),
            Ty::Tuple(parts) => write!(f, "({})", itertools::join(parts, ", ")),
            Ty::Lifetime => f.write_str("'_"),
            Ty::Impl(bounds) => write!(f, "impl {}", itertools::join(bounds, " + ")),
            Ty::Dyn(bounds) => write!(f, "dyn {}", itertools::join(bounds, " + ")),
            Ty::FnPointer(callable) => write!(f, "fn{callable}"),
            Ty::Param(text) | Ty::Const(text) | Ty::Other(text) => f.write_str(text),
        }
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path)?;
        if let Some(callable) = &self.callable {
            return write!(f, "{callable}");
        }
        let associated = self
            .associated
            .iter()
            .map(|(name, ty)| format!("{name} = {ty}"));
        let args = self
            .args
            .iter()
            .map(Ty::to_string)
            .chain(associated)
            .join(", ");
        if args.is_empty() {
            Ok(())
        } else {
            write!(f, "<{args}>")
        }
    }
}

impl fmt::Display for Callable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({})", self.inputs.iter().join(", "))?;
        if self.output == Ty::UNIT {
            Ok(())
        } else {
            write!(f, " -> {}", self.output)
        }
    }
}
