//! Lets a function return a fixed value, whatever it is given, or an iterator that lacks an item.

use selftest_base::ty::Ty;
use selftest_base::ty::shape::{OPTION, RESULT, STRING, VEC};
use syn::{Expr, Stmt};

use super::scan::{Body, Scan, range_of};
use super::{Change, quoted};
use crate::index::{Function, Index};

const DEFAULT: &str = "Default::default()";

fn values(index: &Index, ty: &Ty) -> Vec<String> {
    let plain = |values: &[&str]| Vec::from_iter(values.iter().map(|value| (*value).to_owned()));
    let wrapped = |variant: &str, inner: &Ty| {
        let inner = values(index, inner).into_iter();
        Vec::from_iter(inner.map(|value| format!("{variant}({value})")))
    };
    let has_default = || {
        let mut impls = index.impls.iter();
        impls.any(|it| it.trait_ref.name() == "Default" && it.self_ty.path() == ty.path())
    };
    match (ty.inside(&[OPTION]), ty.inside(&[RESULT])) {
        (Some(inner), _) => [plain(&["None"]), wrapped("Some", inner)].concat(),
        (_, Some(inner)) => wrapped("Ok", inner),
        _ if *ty == Ty::UNIT => plain(&["()"]),
        _ if ty.is("std::fmt::Result") => plain(&["Ok(())"]),
        _ if ty.is("bool") => plain(&["true", "false"]),
        _ if ty.is_integer() => plain(&["0", "1"]),
        _ if ty.is_float() => plain(&["0.0", "1.0"]),
        _ if *ty == Ty::text() => plain(&["\"\""]),
        _ if ty.is(STRING) => plain(&["String::new()"]),
        _ if ty.is(VEC) => plain(&["Vec::new()"]),
        _ if ty.is("std::cmp::Ordering") => plain(&["0.cmp(&0)"]),
        _ => match ty {
            Ty::Ref { target, .. } if matches!(**target, Ty::Slice(_)) => plain(&[DEFAULT]),
            Ty::Tuple(parts) if parts.iter().all(Ty::is_data) => {
                let last = parts.iter().map(|part| values(index, part).pop());
                let last = last.collect::<Option<Vec<_>>>().filter(|it| it.len() > 1);
                let last = last.map(|parts| format!("({})", parts.join(", ")));
                plain(&[DEFAULT]).into_iter().chain(last).collect()
            }
            _ if index.type_def(ty).is_some() && has_default() => plain(&[DEFAULT]),
            _ => Vec::new(),
        },
    }
}

pub fn changes(scan: &Scan, index: &Index, function: &Function, body: &Body) -> Vec<Change> {
    let [first, ..] = &body.block.stmts[..] else {
        return Vec::new();
    };
    // What takes nothing often is the default, and the default would call itself.
    let is_same = |value: &String| {
        scan.code(first) == value || (value == DEFAULT && function.params.is_empty())
    };
    let change = |value: String| {
        let words = match &*value {
            "()" => "the body is left out".to_owned(),
            "0.cmp(&0)" => "the result is always `Equal`".to_owned(),
            _ => format!(
                "the result is always {}",
                quoted(&value.replace("0.cmp(&0)", "Equal"))
            ),
        };
        Change::new(format!("return {value}"), words, range_of(first).start)
    };
    let values = values(index, &function.result).into_iter();
    values.filter(|value| !is_same(value)).map(change).collect()
}

/// The change of the last expression, if that is an iterator. It takes several items to catch, so the
/// test shows their order too.
pub fn of_iterator<'b>(
    scan: &Scan,
    index: &Index,
    function: &Function,
    body: &'b Body,
) -> Option<(&'b Expr, Change)> {
    let Stmt::Expr(last, None) = body.block.stmts.last()? else {
        return None;
    };
    let code = scan.code(last);
    // A copy of a closure has another type.
    (index.is_iterator(&function.result) && !code.contains('|')).then_some(())?;
    let code = format!(
        "{{ let mut items = {code}; if !matches!(Iterator::size_hint(&items).1, Some(0) | Some(1)) {{ Iterator::next(&mut items); }} items }}"
    );
    let words = "the first of several items is left out".to_owned();
    Some((last, Change::new(code, words, range_of(last).start)))
}
