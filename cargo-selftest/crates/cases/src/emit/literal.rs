//! Values as literals and constructor expressions, for arguments and expected results alike.

use itertools::Itertools;
use selftest::value::Value;
use selftest_base::text::identifier;
use selftest_base::ty::shape::{ARC, BOX, COW, OPTION, RC, RESULT, STRING, VEC};
use selftest_base::ty::{Ty, last_segment};
use selftest_source::index::Style;

use super::call::type_as_prefix;
use super::{errors, everyday, web};
use crate::case::print::{integer_range, items};
use crate::case::{Expr, Scope, helpers};
use crate::subject::Subject;

/// Writes a value inside another, given its type and whether it has to say that type.
pub type Inner<'a> = dyn FnMut(&Ty, &Value, bool) -> Option<Expr> + 'a;

const RANGES: [(&str, &str); 6] = [
    ("std::ops::Range", "$0..$1"),
    ("std::ops::RangeInclusive", "$0..=$1"),
    ("std::ops::RangeFrom", "$0.."),
    ("std::ops::RangeTo", "..$0"),
    ("std::ops::RangeToInclusive", "..=$0"),
    ("std::ops::RangeFull", ".."),
];

pub fn field<'a>(value: &'a Value, name: &str) -> Option<&'a Value> {
    let Value::Record { fields, .. } = value.content() else {
        return None;
    };
    fields
        .iter()
        .find(|(found, _)| found.trim_start_matches("r#") == name)
        .map(|(_, value)| value)
}

/// The value in the one form that data of this type has, if it is whole and of this type.
pub fn conform(ty: &Ty, value: &Value) -> Option<Value> {
    Some(match (ty, value.content()) {
        (Ty::Ref { target, .. }, value) => return conform(target, value),
        (_, value @ Value::Bool(_)) if ty.is("bool") => value.clone(),
        (_, value @ Value::Char(_)) if ty.is("char") => value.clone(),
        (_, value @ Value::Str(_)) if ty.is("str") || ty.is(STRING) => value.clone(),
        (_, value @ Value::BigInt(_)) if ty.is("u128") => value.clone(),
        (_, value @ Value::Int(number)) if ty.is_integer() => {
            let (least, most) = integer_range(ty);
            (least..=most).contains(number).then(|| value.clone())?
        }
        (_, Value::Float(bits)) if ty.is("f32") => {
            let shortest: f64 = (f64::from_bits(*bits) as f32).to_string().parse().ok()?;
            Value::Float(shortest.to_bits())
        }
        (_, value @ Value::Float(_)) if ty.is("f64") => value.clone(),
        (Ty::Tuple(types), Value::Tuple(parts)) if types.len() == parts.len() => Value::Tuple(
            types
                .iter()
                .zip(parts)
                .map(|(ty, part)| conform(ty, part))
                .collect::<Option<_>>()?,
        ),
        (_, Value::Record { name, fields }) if ty.is(OPTION) => {
            match (name.as_str(), fields.as_slice()) {
                ("None", []) => value.content().clone(),
                ("Some", [(key, payload)]) => Value::Record {
                    name: name.clone(),
                    fields: vec![(key.clone(), conform(ty.inside(&[OPTION])?, payload)?)],
                },
                _ => return None,
            }
        }
        (_, value) => {
            let (element, items) = (ty.element()?, items(value)?);
            let items = items.iter().map(|item| conform(element, item));
            let items: Vec<Value> = items.collect::<Option<_>>()?;
            let fits = !matches!(ty, Ty::Array(_, length) if length.to_string() != items.len().to_string());
            fits.then_some(Value::Seq(items))?
        }
    })
}

/// The value as one literal, if the type is plain data and the value is of it.
pub fn data(ty: &Ty, value: &Value, typed: bool) -> Option<Expr> {
    let value = ty.is_data().then(|| conform(ty, value))??;
    let ty = ty.clone();
    Some(Expr::Data { value, ty, typed })
}

/// Whether it is a standard collection or iterator that [`shallow`] can write.
pub fn is_sequence(ty: &Ty) -> bool {
    const ITERATORS: [&str; 6] = [
        "vec::IntoIter",
        "array::IntoIter",
        "slice::Iter",
        "str::Chars",
        "str::Bytes",
        "option::Option",
    ];
    ty.path().is_some_and(|path| {
        RANGES.iter().any(|(range, _)| *range == path)
            || is_collection(path)
            || ITERATORS.iter().any(|known| path.ends_with(known))
    })
}

fn is_collection(path: &str) -> bool {
    path.strip_prefix("std::collections::")
        .is_some_and(|name| !name.contains("::") && name != "TryReserveError")
}

/// Writes the outermost layer of a value, and leaves what is inside it to `inner`.
pub fn shallow(
    subject: &Subject,
    scope: &Scope,
    ty: &Ty,
    value: &Value,
    typed: bool,
    inner: &mut Inner,
) -> Option<Expr> {
    if let Some(expr) = data(ty, value, typed)
        .or_else(|| errors::expression(ty, value))
        .or_else(|| web::argument(ty, value, inner))
        .or_else(|| everyday::expression(subject, ty, value, inner))
    {
        return Some(expr);
    }
    let mut each = |element: &Ty, typed: bool| -> Option<Vec<Expr>> {
        let items = items(value.content()).filter(|items| !items.contains(&Value::Capped))?;
        items
            .iter()
            .map(|item| inner(element, item, typed))
            .collect()
    };
    match ty {
        Ty::Ref { mutable, target } => match &**target {
            Ty::Slice(element) => {
                let close = if typed { "][..]" } else { "]" };
                Some(Expr::list("[", each(element, typed)?, close).borrowed(*mutable))
            }
            target => Some(inner(target, unreferenced(value), typed)?.borrowed(*mutable)),
        },
        Ty::Array(element, length) => {
            let items = each(element, typed)
                .filter(|items| items.len().to_string() == length.to_string())?;
            Some(Expr::list("[", items, "]"))
        }
        Ty::Tuple(types) => {
            let Value::Tuple(parts) = value.content() else {
                return None;
            };
            let parts: Vec<Expr> = types
                .iter()
                .zip(parts)
                .map(|(ty, part)| inner(ty, part, typed))
                .collect::<Option<_>>()?;
            (parts.len() == types.len())
                .then(|| Expr::list("(", parts, if types.len() == 1 { ",)" } else { ")" }))
        }
        Ty::Path { path, .. } if path == VEC => match each(ty.element()?, typed)? {
            items if items.is_empty() && typed => {
                Some(Expr::form(format!("{}::new()", type_as_prefix(ty)), []))
            }
            items => Some(Expr::list("vec![", items, "]")),
        },
        Ty::Path { path, .. } if is_collection(path) => {
            collection(ty, value.content(), typed, inner)
        }
        Ty::Path { path, .. } if path.starts_with("std::") => standard(ty, value, typed, inner),
        Ty::Path { .. } => own(subject, scope, ty, value.content(), typed, inner),
        _ => None,
    }
}

pub fn unreferenced(value: &Value) -> &Value {
    match value {
        Value::Ref { target, .. } => target,
        other => other,
    }
}

fn collection(ty: &Ty, value: &Value, typed: bool, inner: &mut Inner) -> Option<Expr> {
    let (path, args) = (ty.path()?, ty.type_args());
    let is_map = path.ends_with("Map");
    let pair = Ty::Tuple(args.iter().take(2).map(|&ty| ty.clone()).collect());
    let (item, items) = match value {
        Value::Map(entries) if is_map => {
            let as_pair = |(key, value)| Value::Tuple(vec![key, value]);
            (Some(&pair), entries.iter().cloned().map(as_pair).collect())
        }
        // `Debug` prints `{}` for an empty set and an empty map alike.
        Value::Map(entries) if entries.is_empty() => (None, Vec::new()),
        _ => (args.first().copied(), items(value)?),
    };
    let entries = items.iter().map(|value| inner(item?, value, typed));
    let entries: Vec<Expr> = entries.collect::<Option<_>>()?;
    let has_own_hasher = args.len() > 1 + usize::from(is_map);
    Some(match entries.is_empty() {
        _ if has_own_hasher => Expr::list(
            "vec![",
            entries,
            &format!("].into_iter().collect::<{ty}>()"),
        ),
        true if typed => Expr::form(format!("{}::new()", type_as_prefix(ty)), []),
        true => Expr::form(format!("{path}::new()"), []),
        false => Expr::list(&format!("{path}::from(["), entries, "])"),
    })
}

fn standard(ty: &Ty, value: &Value, typed: bool, inner: &mut Inner) -> Option<Expr> {
    let (path, args) = (ty.path()?, ty.type_args());
    let first = args.first().copied();
    let text = || -> Option<Expr> {
        let characters = items(value.content())?.into_iter().map(|item| match item {
            Value::Char(c) => Some(c),
            Value::Int(byte) => u8::try_from(byte).ok().filter(u8::is_ascii).map(char::from),
            _ => None,
        });
        Some(Expr::text(&characters.collect::<Option<String>>()?))
    };
    if let Some((_, rust)) = RANGES.iter().find(|(range, _)| *range == path) {
        let ends = ["start", "end"]
            .into_iter()
            .filter_map(|end| field(value, end));
        let ends: Vec<Expr> = ends
            .map(|end| inner(first?, end, typed))
            .collect::<Option<_>>()?;
        return (ends.len() == rust.matches('$').count()).then(|| Expr::form(*rust, ends));
    }
    match path {
        OPTION
        | RESULT
        | "std::ops::Bound"
        | "std::ops::ControlFlow"
        | "std::task::Poll"
        | "std::cmp::Ordering"
        | "std::io::ErrorKind" => standard_variant(ty, value, typed, inner),
        BOX | RC | ARC => pointer(ty, value, typed, inner),
        "std::future::Ready" => Some(inner(first?, value, true)?.wrapped(helpers::READY)),
        COW => Some(
            inner(&first?.clone().borrowed(false), value, true)?
                .wrapped("std::borrow::Cow::Borrowed($0)"),
        ),
        "std::vec::IntoIter" => {
            Some(inner(&vector(first?), value, true)?.wrapped("$0.into_iter()"))
        }
        "std::array::IntoIter" => {
            let array = Ty::Array(Box::new(first?.clone()), Box::new((*args.get(1)?).clone()));
            Some(inner(&array, value, true)?.wrapped("IntoIterator::into_iter($0)"))
        }
        "std::slice::Iter" => {
            let slice = Ty::Slice(Box::new(first?.clone())).borrowed(false);
            Some(inner(&slice, value, true)?.wrapped("$0.iter()"))
        }
        "std::str::Chars" => Some(text()?.wrapped("$0.chars()")),
        "std::str::Bytes" => Some(text()?.wrapped("$0.bytes()")),
        _ => super::standard::recorded(ty, value, inner),
    }
}

fn vector(element: &Ty) -> Ty {
    Ty::named(VEC, [element.clone()])
}

/// A variant of one of the standard library's enums.
fn standard_variant(ty: &Ty, value: &Value, typed: bool, inner: &mut Inner) -> Option<Expr> {
    let (path, args) = (ty.path()?, ty.type_args());
    let Value::Record { name, fields } = value.content() else {
        return None;
    };
    let arguments = if typed && !args.is_empty() && (path != OPTION || fields.is_empty()) {
        format!("::<{}>", args.iter().join(", "))
    } else {
        String::new()
    };
    let variant = match path {
        OPTION | RESULT => format!("{name}{arguments}"),
        _ => format!("{path}::{name}{arguments}"),
    };
    let payload = args
        .get(usize::from(name == "Err" || name == "Continue"))
        .copied();
    match fields.as_slice() {
        _ if !name.chars().all(char::is_alphanumeric) => None,
        [] => Some(Expr::form(variant, [])),
        [(_, value)] => Some(
            inner(payload?, value, typed && arguments.is_empty())?
                .wrapped(&format!("{variant}($0)")),
        ),
        _ => None,
    }
}

/// A `Box`, an `Rc` or an `Arc`.
fn pointer(ty: &Ty, value: &Value, typed: bool, inner: &mut Inner) -> Option<Expr> {
    let path = ty.path()?;
    let from = || format!("{}::from($0)", type_as_prefix(ty));
    Some(match *ty.type_args().first()? {
        target if target.is("str") => inner(&Ty::text(), value, true)?.wrapped(&from()),
        Ty::Slice(element) => inner(&vector(element), value, true)?.wrapped(&from()),
        target => match inner(target, value, typed)? {
            // A fixture gave it in a box already.
            Expr::Form(mut form) if form.rust == "*$0" => {
                form.args
                    .remove(0)
                    .wrapped(&if path == BOX { "$0".to_owned() } else { from() })
            }
            expr if typed && matches!(target, Ty::Dyn(_)) => {
                expr.wrapped(&format!("{path}::new($0) as {ty}"))
            }
            expr => expr.wrapped(&format!("{path}::new($0)")),
        },
    })
}

/// A struct or an enum whose fields a test can all see.
fn own(
    subject: &Subject,
    scope: &Scope,
    ty: &Ty,
    value: &Value,
    typed: bool,
    inner: &mut Inner,
) -> Option<Expr> {
    let definition = subject
        .index
        .type_def(ty)
        .filter(|_| subject.can_name(ty, scope))?;
    let Value::Record { name, fields } = value else {
        return None;
    };
    let variant = definition
        .variants
        .iter()
        .find(|variant| !definition.is_enum || variant.name == last_segment(name))?;
    let visible = subject.visible_fields(ty, variant, scope);
    let is_closed =
        variant.non_exhaustive && (scope.is_none() || !ty.path()?.starts_with("crate::"));
    if is_closed || visible.len() != variant.fields.len() || fields.len() != visible.len() {
        return None;
    }
    let values = visible
        .iter()
        .map(|(name, ty)| inner(ty, field(value, name)?, false))
        .collect::<Option<Vec<_>>>()?;
    let mut path = if typed {
        type_as_prefix(ty)
    } else {
        ty.path()?.to_owned()
    };
    if definition.is_enum {
        path += &format!("::{}", identifier(&variant.name));
    }
    Some(match variant.style {
        Style::Unit => Expr::form(path, []),
        Style::Tuple => Expr::list(&format!("{path}("), values, ")"),
        Style::Named => {
            let hole =
                |((name, _), at): (&(&str, Ty), usize)| format!("{}: ${at}", identifier(name));
            let holes = visible.iter().zip(0..).map(hole).join(", ");
            Expr::form(format!("{path} {{ {holes} }}"), values)
        }
    })
}

/// The whole value as a literal, if every part of it can be one and `admits` each of its types.
pub fn whole(
    subject: &Subject,
    scope: &Scope,
    ty: &Ty,
    value: &Value,
    typed: bool,
    admits: &dyn Fn(&Ty) -> bool,
) -> Option<Expr> {
    let inner =
        &mut |ty: &Ty, value: &Value, typed| whole(subject, scope, ty, value, typed, admits);
    admits(ty).then(|| shallow(subject, scope, ty, value, typed, inner))?
}
