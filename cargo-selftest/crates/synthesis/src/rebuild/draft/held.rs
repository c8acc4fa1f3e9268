//! Results that variables hold, and how to get an object out of one.

use selftest_base::ty::shape::{ARC, BOX, OPTION, PIN, RC, RESULT};
use selftest_base::ty::{Ty, last_segment};
use selftest_cases::case::{Access, Expr, VarId};
use selftest_cases::subject::Subject;

use crate::rebuild::objects::Hop;

/// An object that a variable holds, perhaps as a part or behind a pointer.
#[derive(Clone)]
pub struct Held {
    pub var: VarId,
    /// Such as `.0` or `[1]`.
    pub within: String,
    pub ty: Ty,
}

impl Held {
    /// The whole of what the variable holds.
    pub fn whole(var: VarId, ty: Ty) -> Held {
        Held {
            var,
            within: String::new(),
            ty,
        }
    }

    pub fn place(&self, access: Access) -> Expr {
        let var = Expr::Var(self.var, access);
        if self.within.is_empty() {
            var
        } else {
            var.wrapped(&format!("$0{}", self.within))
        }
    }

    pub fn part(&self, path: &[Hop]) -> Option<Held> {
        path.iter().try_fold(self.clone(), |held, hop| {
            let Hop::Position(position) = hop else {
                return None;
            };
            let (within, ty) = match held.ty.peeled() {
                Ty::Tuple(parts) => (format!("{}.{position}", held.within), parts.get(*position)?),
                list => (format!("{}[{position}]", held.within), list.element()?),
            };
            Some(Held {
                var: held.var,
                within,
                ty: ty.clone(),
            })
        })
    }

    pub fn pass_as(&self, wanted: &Ty) -> Option<Expr> {
        let lent = |mutable: bool| {
            let place = self.place(access_for(mutable));
            if self.ty.is_ref() {
                place
            } else {
                place.borrowed(mutable)
            }
        };
        Some(match (wanted, wanted.path()) {
            (Ty::Ref { mutable, .. }, _) => lent(*mutable),
            (_, Some(PIN)) if wanted.inside(&[PIN])?.is_ref() => {
                lent(true).wrapped("std::pin::Pin::new($0)")
            }
            (_, Some(RC | ARC)) => self.place(Access::Read).wrapped("$0.clone()"),
            (_, Some(BOX)) if !self.ty.is(BOX) => self.place(Access::Move).wrapped("Box::new($0)"),
            _ if self.ty.is_ref() || self.within.ends_with(']') => {
                self.place(Access::Read).wrapped("$0.clone()")
            }
            _ => (self.ty == *wanted || wanted.is(BOX)).then(|| self.place(Access::Move))?,
        })
    }
}

/// Unwraps the variants that `path` starts with, and counts them.
pub fn unwrap(
    subject: &Subject,
    mut expr: Expr,
    mut ty: Ty,
    path: &[Hop],
) -> Option<(Expr, Ty, usize)> {
    let variants = path.iter().map_while(|hop| match hop {
        Hop::Variant(name) => Some(name),
        Hop::Position(_) => None,
    });
    let mut count = 0;
    for variant in variants {
        let (rust, inner) = unwrapping(subject, &ty, last_segment(variant))?;
        (expr, ty, count) = (expr.wrapped(rust), inner, count + 1);
    }
    Some((expr, ty, count))
}

/// How to get the payload of a variant out of an `Option` or a `Result`, and its type.
pub fn unwrapping(subject: &Subject, ty: &Ty, variant: &str) -> Option<(&'static str, Ty)> {
    let args = ty.type_args();
    // `unwrap` wants to print the other side.
    let is_printable = |other: Option<&&Ty>| {
        other.is_none_or(|other| {
            !other.any(&|part| {
                matches!(part, Ty::Impl(_) | Ty::Other(_))
                    && !matches!(part, Ty::Other(text) if text.contains("Error"))
                    || subject.index.type_def(part).is_some() && !subject.implements(part, "Debug")
            })
        })
    };
    let (rust, inner) = match (ty.path()?, variant) {
        (OPTION, "Some") => ("$0.unwrap()", args.first()?),
        (RESULT, "Ok") => (
            if is_printable(args.get(1)) {
                "$0.unwrap()"
            } else {
                "$0.ok().unwrap()"
            },
            args.first()?,
        ),
        (RESULT, "Err") => (
            if is_printable(args.first()) && !args.first()?.may_borrow() {
                "$0.unwrap_err()"
            } else {
                "$0.err().unwrap()"
            },
            args.get(1)?,
        ),
        _ => return None,
    };
    Some((rust, (*inner).clone()))
}

/// The hop to the payload of a `Some` or an `Ok`, if `ty` is an `Option` or a `Result`.
pub fn to_success(ty: &Ty) -> Option<Hop> {
    let variant = match ty.path()? {
        OPTION => "Some",
        RESULT => "Ok",
        _ => return None,
    };
    Some(Hop::Variant(variant.to_owned()))
}

/// `&var` or `&mut var`.
pub fn lent(var: VarId, mutable: bool) -> Expr {
    Expr::Var(var, access_for(mutable)).borrowed(mutable)
}

/// What a loan needs.
pub fn access_for(mutable: bool) -> Access {
    if mutable { Access::Write } else { Access::Read }
}
