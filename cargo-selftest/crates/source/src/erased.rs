//! Types as the interpreter tells them apart, which is less finely than [`Ty`] does.

use std::sync::Arc;

use selftest_base::ty::{Ty, last_segment};

use crate::axum;
use crate::term::Sort;
use crate::tokio;

pub const REFERENCE: &str = "&";
pub const TUPLE: &str = "()";

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Scalar(Sort),
    /// `str` and `String` alike.
    Text,
    /// A standard type goes by its last segment, and any other by its canonical path.
    /// `Box`, `Pin` and `Cow` are what they hold.
    Named(Arc<str>, Arc<[Type]>),
    Param(Arc<str>),
    /// A const argument.
    Length(usize),
    Hole(Hole),
    Any,
}

/// Stands for the type of one literal, conversion or generic parameter.
pub type Hole = usize;

impl Type {
    pub fn named(name: &str, args: impl IntoIterator<Item = Type>) -> Type {
        Type::Named(name.into(), args.into_iter().collect())
    }

    pub fn of(ty: &Ty) -> Type {
        match ty {
            Ty::Ref { target, .. } => Type::named(REFERENCE, [Type::of(target)]),
            Ty::Slice(item) => Type::named("Slice", [Type::of(item)]),
            Ty::Array(item, length) => Type::named("Array", [Type::of(item), Type::of(length)]),
            Ty::Tuple(parts) => Type::named(TUPLE, parts.iter().map(Type::of)),
            Ty::Param(name) => Type::Param(name.as_str().into()),
            Ty::Const(text) => text
                .parse()
                .map_or_else(|_| Type::named(text, []), Type::Length),
            Ty::Path { path, .. } => {
                let mut args = ty.type_args().into_iter().map(Type::of);
                match if path.starts_with("std::") {
                    last_segment(path)
                } else {
                    path
                } {
                    "str" | "String" => Type::Text,
                    "Box" | "Pin" | "Cow" => args.next().unwrap_or_else(|| Type::named("Box", [])),
                    "Arc" => Type::named("Rc", args),
                    _ if axum::is_status_code(path) && !path.starts_with("crate::") => {
                        Type::named("StatusCode", [])
                    }
                    _ if axum::has_path(path) => {
                        Type::named(axum::public_path(path).as_ref().unwrap_or(path), args)
                    }
                    // The same alias in many crates, whose error is the crate's own.
                    name if last_segment(name) == "Result"
                        && ty.type_args().len() == 1
                        && !path.starts_with("crate::") =>
                    {
                        Type::named(
                            "Result",
                            args.chain([Type::named(&path.replace("Result", "Error"), [])]),
                        )
                    }
                    _ if tokio::is_lock(path) => Type::named("AsyncLock", args),
                    name if path.starts_with("std::num::NonZero") && name != "NonZero" => {
                        Type::named(
                            "NonZero",
                            Sort::named(&name["NonZero".len()..].to_lowercase()).map(Type::Scalar),
                        )
                    }
                    "Error" if path != "std::fmt::Error" => Type::named(path, args),
                    "Ordering" if path.contains("atomic") => Type::named("MemoryOrder", []),
                    name => Sort::named(name).map_or_else(|| Type::named(name, args), Type::Scalar),
                }
            }
            _ => Type::Any,
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Type::Named(name, _) => name,
            _ => "",
        }
    }

    pub fn args(&self) -> &[Type] {
        match self {
            Type::Named(_, args) => args,
            _ => &[],
        }
    }

    pub fn arg(&self, at: usize) -> Type {
        self.args().get(at).cloned().unwrap_or(Type::Any)
    }

    pub fn peeled(&self) -> &Type {
        match self.args() {
            [target] if self.name() == REFERENCE => target.peeled(),
            _ => self,
        }
    }

    /// With each parameter replaced, by `Any` if it is not bound.
    pub fn substitute(&self, bindings: &[(Arc<str>, Type)]) -> Type {
        match self {
            Type::Param(name) => bindings
                .iter()
                .find(|(bound, _)| bound == name)
                .map_or(Type::Any, |(_, ty)| ty.clone()),
            Type::Named(name, args) if !args.is_empty() => Type::Named(
                name.clone(),
                args.iter().map(|arg| arg.substitute(bindings)).collect(),
            ),
            other => other.clone(),
        }
    }

    pub fn collect_params(&self, names: &mut Vec<Arc<str>>) {
        match self {
            Type::Param(name) if !names.contains(name) => names.push(name.clone()),
            _ => self.args().iter().for_each(|arg| arg.collect_params(names)),
        }
    }
}
