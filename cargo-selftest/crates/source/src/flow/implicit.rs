//! The calls of trait methods that the source does not spell out.

use std::collections::BTreeSet;

use heck::ToUpperCamelCase;
use selftest_base::ty::Ty;
use selftest_base::ty::shape::RESULT;

use super::calls::Site;
use super::data::{Access, MAX_DEREFS, nested};
use super::library::collections;
use super::lookup::Targets;
use super::types::{
    argument, boolean, fits, innermost, is_number, is_unknown, is_vague, last, name, nth, result,
};
use super::walker::Walker;
use crate::index::body::{Expr, Kind, NUMBER, Piece, shown};
use crate::index::listed;

/// The trait of a method that a derive or a standard container passes on to the parts of a value.
pub fn derivable_trait(method: &str) -> Option<&'static str> {
    Some(match method {
        "clone" | "clone_from" => "Clone",
        "eq" | "ne" => "PartialEq",
        "partial_cmp" | "lt" | "le" | "gt" | "ge" => "PartialOrd",
        "cmp" | "max" | "min" | "clamp" => "Ord",
        "hash" => "Hash",
        "fmt" => "Debug",
        _ => return None,
    })
}

pub fn trait_targets(walker: &Walker, trait_name: &str, method: &str, args: &[Ty]) -> Targets {
    let mut targets = walker.program.find(&nth(args, 0), method, Some(trait_name));
    walker.program.narrow(&mut targets, args);
    targets
}

/// Calls a trait's method on the first argument, if the crate may implement it for that type.
pub fn call_trait(walker: &mut Walker, trait_name: &str, method: &str, args: &[Ty]) -> Option<Ty> {
    let targets = trait_targets(walker, trait_name, method, args);
    call_targets(walker, &targets, trait_name, args, None)
}

fn call_targets(
    walker: &mut Walker,
    targets: &Targets,
    trait_name: &str,
    args: &[Ty],
    owner: Option<&Ty>,
) -> Option<Ty> {
    let unknown = Ty::unknown();
    let site = Site {
        owner,
        ..Site::new("", &unknown)
    };
    let doubt = format!("it uses `{trait_name}` on a type that is not known");
    (!targets.functions.is_empty())
        .then(|| walker.dispatch(targets, args, site, doubt, |_| Ty::unknown()))
}

/// Calls a trait's function that makes an `owner`, if the crate may implement it for that type.
pub fn make(
    walker: &mut Walker,
    owner: &Ty,
    trait_name: &str,
    function: &str,
    args: &[Ty],
) -> Option<Ty> {
    let mut targets = walker.program.find(owner, function, Some(trait_name));
    walker.program.narrow(&mut targets, args);
    // What is not known may be the type itself, or take an impl of the standard library's.
    targets.is_open |=
        trait_name.ends_with("From") && args.iter().any(|arg| is_vague(arg.peeled()));
    call_targets(walker, &targets, trait_name, args, Some(owner))
}

/// `function` is `from` or `try_from`.
pub fn convert(walker: &mut Walker, source: &Ty, target: &Ty, function: &str) -> Ty {
    let is_same = source.path().is_some() && source.path() == target.path();
    let args = std::slice::from_ref(source);
    let mut made = None;
    if function == "try_from" {
        made = make(walker, target, "TryFrom", function, args);
    }
    if made.is_none() && source != target || is_vague(source) && function == "from" {
        let convert = |walker: &mut Walker| make(walker, target, "From", "from", args);
        if is_same {
            walker.optionally(convert)
        } else {
            convert(walker)
        };
    }
    let target = if is_same {
        walker.latents.refined(target, source)
    } else {
        target.clone()
    };
    match function {
        "from" => target,
        _ => result(
            target,
            made.map_or_else(Ty::unknown, |made| argument(&made, 1)),
        ),
    }
}

pub fn default_of(walker: &mut Walker, ty: &Ty) -> Ty {
    let is_empty = !matches!(ty, Ty::Tuple(_) | Ty::Array(..))
        && walker.program.index.type_def(ty).is_none()
        && !listed("Arc Box Cell Mutex Rc RefCell RwLock", name(ty));
    if make(walker, ty, "Default", "default", &[]).is_none() && !is_empty {
        delegate(walker, ty, "Default");
    }
    ty.clone()
}

/// Calls the type's own method, or else what a derive or a container would.
pub fn call_or_delegate(walker: &mut Walker, trait_name: &str, method: &str, args: &[Ty]) {
    let ty = nth(args, 0);
    let mut targets = trait_targets(walker, trait_name, method, args);
    let is_derived = walker.program.derives(ty.peeled(), trait_name);
    targets.is_open |= is_derived && args.iter().any(|arg| is_vague(arg.peeled()));
    if call_targets(walker, &targets, trait_name, args, None).is_none() && !is_vague(ty.peeled()) {
        delegate(walker, ty.peeled(), trait_name);
    }
}

/// Any number of calls of the methods of these traits, on the type or on what it holds.
pub fn delegate(walker: &mut Walker, ty: &Ty, traits: &str) {
    let program = walker.program;
    let functions = program.index.functions.iter();
    let methods = functions.filter_map(|function| {
        let trait_name = function.trait_name().filter(|name| listed(traits, name))?;
        Some((trait_name, &*function.name))
    });
    let methods = BTreeSet::from_iter(methods);
    if methods.is_empty() {
        return;
    }
    let mut calls = Vec::new();
    nested(program.index, ty, |part| {
        let is_shared = part.is_ref() || listed("Arc Rc Weak", name(part));
        let is_empty = traits == "Default" && listed("Option Vec HashMap BTreeMap", name(part));
        if name(part) == "PhantomData" || (traits == "Clone" && is_shared) || is_empty {
            return false;
        }
        for (trait_name, method) in methods.iter().filter(|_| !part.is_ref()) {
            let found = program.find(part, method, Some(trait_name)).functions;
            calls.extend(found.into_iter().map(|function| (function, part.clone())));
        }
        let mut traits = traits.split_whitespace();
        let is_derived = traits.any(|name| program.derives(part, name));
        is_derived || (program.index.type_def(part).is_none() && !is_vague(part))
    });
    calls.sort();
    calls.dedup_by_key(|(function, _)| *function);
    let first = traits.split_whitespace().next().unwrap_or_default();
    let doubt = format!("it uses `{first}` through a derive or the standard library");
    walker.guessing_callee(doubt, |walker| {
        walker.any_of(calls, |walker, (function, part)| {
            walker.run_blindly(function, &[part])
        })
    });
}

pub fn operator<'a>(walker: &mut Walker<'a>, method: &str, operands: &[&'a Expr]) -> Ty {
    let (start, mark) = (walker.graph.at, walker.graph.mark());
    let is_assignment = method.ends_with("_assign");
    let evaluate = |walker: &mut Walker<'a>, position: usize| {
        let access = Access::of(is_assignment && position == 0);
        walker.place(operands[position], &Ty::unknown(), access)
    };
    let args = Vec::from_iter((0..operands.len()).map(|position| evaluate(walker, position)));
    let (left, right) = (nth(&args, 0), last(&args));
    if derivable_trait(method).is_some() {
        compare(walker, method, &left, &right);
        return boolean();
    }
    let is_plain = |ty: &Ty| ty.peeled().is_scalar() || ty.peeled().is(NUMBER);
    // Between primitives, the right side of `+=` is evaluated first.
    if is_assignment
        && args.iter().all(|arg| is_plain(arg) || is_unknown(arg))
        && !walker.graph.services_since(mark).is_empty()
    {
        walker.graph.undo(mark);
        walker.graph.at = start;
        let written = (!args.iter().all(is_plain)).then_some([0, 1]);
        walker.one_of(written.into_iter().chain([[1, 0]]), |walker, order| {
            for position in order {
                evaluate(walker, position);
            }
            Ty::UNIT
        });
    }
    let trait_name = method.replace("bit", "bit_").to_upper_camel_case();
    let value = call_trait(walker, &trait_name, method, &args);
    value.unwrap_or_else(|| match left.peeled() {
        _ if is_assignment => Ty::UNIT,
        ty if ty.is(NUMBER) && is_number(right.peeled()) => right.peeled().clone(),
        ty if is_plain(ty) || name(ty) == "String" => ty.clone(),
        _ => Ty::unknown(),
    })
}

/// `method` is one of `PartialEq`'s or `PartialOrd`'s.
pub fn compare(walker: &mut Walker, method: &str, left: &Ty, right: &Ty) {
    let index = walker.program.index;
    let args = [
        innermost(index, left),
        innermost(index, right).borrowed(false),
    ];
    let (trait_name, required) = match method {
        "eq" | "ne" => ("PartialEq", "eq"),
        _ => ("PartialOrd", "partial_cmp"),
    };
    let own = trait_targets(walker, trait_name, method, &args);
    let methods = match (own.functions.is_empty(), own.is_open) {
        (true, _) => vec![required],
        (false, true) if method != required => vec![method, required],
        (false, _) => vec![method],
    };
    walker.one_of(methods, |walker, method| {
        call_or_delegate(walker, trait_name, method, &args);
        Ty::UNIT
    });
}

pub fn indexed<'a>(walker: &mut Walker<'a>, base: &'a Expr, key: &'a Expr, access: Access) -> Ty {
    let mut base = walker
        .temporary(base, &Ty::unknown(), access)
        .peeled()
        .clone();
    for _ in 0..MAX_DEREFS {
        if is_vague(&base) || walker.program.implements(&base, "Index", "index") {
            break;
        }
        match walker.deref(&base, access) {
            Some(target) => base = target.peeled().clone(),
            None => break,
        }
    }
    let args = [base, walker.value(key)];
    if let Some(element) = walker.call_for_access("Index", "index", &args, access) {
        return element;
    }
    let [base, key] = args;
    match base.element() {
        _ if name(&key).starts_with("Range") => base,
        Some(element) if fits(&key, &Ty::plain("usize")) => element.clone(),
        _ if name(&base).ends_with("Map") => {
            collections::look_up(walker, &base);
            argument(&base, 1)
        }
        _ if name(&base) == "VecDeque" => argument(&base, 0),
        _ => Ty::unknown(),
    }
}

pub fn show(walker: &mut Walker, value: &Ty, trait_name: &str) {
    let value = innermost(walker.program.index, value);
    call_or_delegate(walker, trait_name, "fmt", &[value]);
}

pub fn write<'a>(walker: &mut Walker<'a>, sink: &'a Expr, text: &'a Expr) -> Ty {
    let sink = innermost(walker.program.index, &walker.value(sink));
    match &text.kind {
        Kind::Format(args, pieces, _) => format(walker, Some(&sink), args, pieces),
        _ => format(walker, Some(&sink), std::slice::from_ref(text), &[]),
    }
    Ty::named(RESULT, [Ty::UNIT])
}

pub fn format<'a>(walker: &mut Walker<'a>, sink: Option<&Ty>, args: &'a [Expr], pieces: &[Piece]) {
    let args = walker.values(args);
    let end = walker.graph.fresh();
    for shown in shown(pieces).map(Some).chain([None]) {
        // Writing to anything but a string may fail, and the rest is then not formatted.
        if let Some(sink) = sink.filter(|sink| name(sink) != "String") {
            write_to(walker, sink);
            walker.graph.fork(end);
        }
        if let Some((position, trait_name)) = shown {
            show(walker, &nth(&args, position), trait_name);
        }
    }
    walker.graph.enter(end);
}

pub fn write_to(walker: &mut Walker, sink: &Ty) {
    if name(sink) != "Formatter" {
        delegate(walker, sink, "Write");
    }
}
