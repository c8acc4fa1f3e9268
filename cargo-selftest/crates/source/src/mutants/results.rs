//! Lets a function return a fixed value, whatever it is given.

use selftest_base::ty::Ty;
use selftest_base::ty::shape::{OPTION, RESULT, STRING, VEC};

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
            Ty::Tuple(parts) if parts.iter().all(Ty::is_data) => plain(&[DEFAULT]),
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
