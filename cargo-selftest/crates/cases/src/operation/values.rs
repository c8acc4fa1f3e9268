//! Types and values, from the text that people write and back.

use selftest::value::Value;
use selftest_base::text::is_unprintable;
use selftest_base::ty::shape::{ARC, BOX, COW, OPTION, RC, RESULT, STRING, VEC};
use selftest_base::ty::{Ty, last_segment};

use super::Written;
use super::typed::typed;
use crate::case::{Expect, Expr, Scope, Step, print};
use crate::emit::literal::{self, conform};
use crate::subject::Subject;
use crate::suite::compared_as;

/// The names that C and Java have for some types are accepted too.
const ALIASES: [(&str, &str); 6] = [
    ("boolean", "bool"),
    ("int", "i32"),
    ("long", "i64"),
    ("float", "f32"),
    ("double", "f64"),
    ("string", STRING),
];

/// The one type that a short name stands for.
fn full_path<'s>(subject: &'s Subject, name: &str) -> Option<&'s str> {
    let standard = [STRING, VEC, OPTION, RESULT, BOX]
        .into_iter()
        .find(|path| last_segment(path) == name);
    let alias = ALIASES
        .iter()
        .find(|alias| alias.0 == name)
        .map(|alias| alias.1);
    let mut own = (subject.index.types.keys()).filter(|path| {
        path.strip_suffix(name)
            .is_some_and(|rest| rest.ends_with("::"))
    });
    let own = own.next().filter(|_| own.next().is_none());
    standard.or(own.map(String::as_str)).or(alias)
}

fn with_paths(ty: &Ty, path_for: &dyn Fn(&str) -> Option<String>) -> Ty {
    ty.rewrite(&|part| {
        let Ty::Path { path, args } = part else {
            return None;
        };
        Some(Ty::named(
            &path_for(path)?,
            args.iter().map(|arg| with_paths(arg, path_for)),
        ))
    })
}

pub fn read_type(subject: &Subject, text: &str) -> Ty {
    with_paths(&Ty::parse(text), &|name| {
        // A whole path means itself.
        full_path(subject, name)
            .filter(|_| !subject.index.types.contains_key(name))
            .map(str::to_owned)
    })
}

pub fn write_type(subject: &Subject, ty: &Ty) -> String {
    let short = |path: &str| {
        (full_path(subject, last_segment(path)) == Some(path))
            .then(|| last_segment(path).to_owned())
    };
    with_paths(ty, &short).to_string()
}

fn is_text(ty: &Ty) -> bool {
    let ty = ty.peeled();
    let ty = ty.inside(&[BOX, RC, ARC, COW]).unwrap_or(ty);
    ["str", STRING, "std::path::Path", "std::path::PathBuf"]
        .iter()
        .any(|path| ty.is(path))
}

/// Whether a file or a form would change the text, for example by trimming it.
pub fn is_fragile(text: &str) -> bool {
    text.trim() != text
        || text.contains(|c| is_unprintable(c) || matches!(c, '\u{fffe}' | '\u{ffff}'))
}

impl Written {
    pub fn of(ty: &Ty, value: &Value) -> Written {
        match value {
            Value::Str(text) if is_text(ty) && !is_fragile(text) => Written {
                text: text.clone(),
                quoted: false,
            },
            _ => Written {
                text: value.to_string(),
                quoted: is_text(ty),
            },
        }
    }

    /// The value, or `None` if it is not of that type.
    pub fn checked(&self, subject: &Subject, ty: &Ty) -> Option<Value> {
        typed(subject, ty, &self.value(ty))
    }

    pub fn value(&self, ty: &Ty) -> Value {
        let text = self.text.trim();
        match text.parse::<char>() {
            _ if is_text(ty) && !self.quoted => Value::Str(self.text.clone()),
            Ok(only) if ty.peeled().is("char") => Value::Char(only),
            _ => Value::from_debug(text),
        }
    }
}

/// The expectation that the step gives this value. An error completes "the value …".
pub fn expectation(
    subject: &Subject,
    scope: &Scope,
    step: &Step,
    value: Value,
    tolerance: Option<f64>,
) -> Result<Expect, String> {
    let name = write_type(subject, &step.ty);
    if let Some(tolerance) = tolerance {
        return match value {
            _ if !(tolerance.is_finite() && tolerance >= 0.0) => {
                Err(format!("cannot have the tolerance {tolerance}"))
            }
            Value::Float(bits)
                if step.ty.peeled().is_float() && f64::from_bits(bits).is_finite() =>
            {
                Ok(Expect::Near {
                    value: f64::from_bits(bits),
                    tolerance,
                })
            }
            _ => Err(format!(
                "has a tolerance, which needs a finite `f32` or `f64`, and the result is a `{name}`"
            )),
        };
    }
    let shown = compared_as(&step.expr, &step.ty, &value);
    let value = match conform(&shown, &value) {
        Some(conformed) => conformed,
        None if shown.is_data() => return Err(format!("is no `{name}`")),
        None => value,
    };
    let admits =
        |ty: &Ty| subject.index.type_def(ty).is_none() || subject.implements(ty, "PartialEq");
    let is_comparable = !print::has_float(&value, &f64::is_nan)
        && !step
            .ty
            .any(&|part| !admits(part) || part.is("std::io::Error"));
    match literal::whole(subject, scope, &shown, &value, false, &admits).filter(|_| is_comparable) {
        Some(literal) => Ok(Expect::Equals {
            value,
            literal: (!matches!(literal, Expr::Data { .. })).then_some(literal),
        }),
        None if has_unordered(&value) => Err(format!(
            "has a map or a set, whose order may vary, and `{name}` cannot be compared with `==`"
        )),
        None if step.ty.any(&|part| {
            subject.index.type_def(part).is_some() && !subject.implements(part, "Debug")
        }) =>
        {
            Err(format!("cannot be checked, since `{name}` has no `Debug`"))
        }
        None => Ok(Expect::Shows(value)),
    }
}

fn has_unordered(value: &Value) -> bool {
    let is_long = match value {
        Value::Map(entries) => entries.len() > 1,
        Value::Set(items) => items.len() > 1,
        _ => false,
    };
    is_long || value.children().any(has_unordered)
}
