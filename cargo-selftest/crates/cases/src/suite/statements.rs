//! A case as the statements of a test.

use std::collections::{BTreeMap, BTreeSet};

use heck::ToSnakeCase;
use itertools::Itertools;
use selftest::value::Value;
use selftest_base::text::identifier;
use selftest_base::ty::shape::{COW, OPTION, RESULT, STRING, VEC};
use selftest_base::ty::{Ty, last_segment};

use crate::case::{Access, Case, Expect, Expr, Form, Part, Step, VarId, helpers, pattern, print};
use crate::emit::literal::conform;

const BEFORE: &str = "before";
const UNBOUNDED: &str = "$0.collect::<Vec<_>>()";

/// `&cart.total` is compared as `cart.total`.
fn without_borrow(expr: &Expr, ty: &Ty) -> Option<Expr> {
    let is_sized = matches!(ty, Ty::Ref { mutable: false, target } if !target.is("str") && !matches!(**target, Ty::Slice(_) | Ty::Dyn(_)));
    match expr {
        Expr::Form(form) if is_sized && ["&$0", "&$0[$1]"].contains(&form.rust.as_str()) => {
            Some(Expr::Form(crate::case::Form {
                rust: form.rust[1..].to_owned(),
                ..form.clone()
            }))
        }
        _ => None,
    }
}

/// The type of the simplest literal that `==` takes for a result: `"a"` for a `String`, `[1]` for a `Vec`.
pub fn compared_as(expr: &Expr, ty: &Ty, value: &Value) -> Ty {
    let ty = match ty {
        Ty::Ref { target, .. } if without_borrow(expr, ty).is_some() => target,
        other => other,
    };
    let (owned, is_borrowed) = match ty {
        Ty::Ref {
            mutable: false,
            target,
        } => (&**target, true),
        other => (other, false),
    };
    match (owned.inside(&[VEC]), print::items(value)) {
        _ if owned.is(STRING)
            || (!is_borrowed && owned.inside(&[COW]).is_some_and(|inner| inner.is("str"))) =>
        {
            Ty::text()
        }
        (Some(element), _) if print::byte_string(element, value).is_some() => Ty::parse("&[u8]"),
        (Some(element), Some(items)) => {
            let element = if element.is(STRING) {
                Ty::text()
            } else {
                element.clone()
            };
            let array = Ty::Array(
                Box::new(element),
                Box::new(Ty::Const(items.len().to_string())),
            );
            if is_borrowed {
                array.borrowed(false)
            } else {
                array
            }
        }
        _ => ty.clone(),
    }
}

/// Joins each result that is used once, right away, to the step that uses it.
pub fn inlined(case: &Case) -> Case {
    let mut case = case.clone();
    case.visit_mut(|expr| match expr {
        Expr::Form(form) if form.rust == helpers::COLLECT => form.rust = UNBOUNDED.to_owned(),
        _ => {}
    });
    // A variant or a constant needs no name of its own, wherever it is passed on.
    for step in case.steps.clone() {
        let is_path = |form: &Form| {
            form.args.is_empty() && form.rust.contains("::") && !form.rust.contains('(')
        };
        let uses = Vec::from_iter(case.vars().filter(|(var, _)| *var == step.id));
        if matches!(&step.expr, Expr::Form(form) if is_path(form))
            && (step.part == Part::Setup && step.expect.is_none())
            && uses == [(step.id, Access::Move)]
        {
            case.steps.retain(|other| other.id != step.id);
            for other in &mut case.steps {
                other.expr = other.expr.clone().with_var(step.id, &step.expr);
            }
        }
    }
    let mut position = 0;
    while position + 1 < case.steps.len() {
        let (step, next) = (&case.steps[position], &case.steps[position + 1]);
        let uses = case.vars().filter(|(var, _)| *var == step.id).count();
        let is_fit = match next.expr.nodes().first() {
            Some(Expr::Var(var, Access::Move)) => *var == step.id,
            // A temporary lasts for one statement.
            Some(Expr::Var(var, _)) => {
                *var == step.id
                    && next.part == Part::Observer
                    && (!next.ty.may_borrow() || !case.is_used(next.id))
            }
            _ => false,
        };
        if is_fit && uses == 1 && step.expect.is_none() && step.name.is_none() && !step.is_reply() {
            let step = case.steps.remove(position);
            let next = &mut case.steps[position];
            next.expr = next.expr.clone().with_var(step.id, &step.expr);
        } else {
            position += 1;
        }
    }
    case
}

pub fn variable_names(case: &Case) -> BTreeMap<VarId, String> {
    // A variable would hide a function of the same name.
    let mut taken: BTreeSet<String> = case.forms().filter_map(|form| form.path().pop()).collect();
    taken.extend(["cursor", "x", "drop"].map(str::to_owned));
    if case.is_integration() {
        taken.extend(["status", "body", BEFORE].map(str::to_owned));
    }
    let mut names = BTreeMap::new();
    for step in case.steps.iter().filter(|step| case.is_used(step.id)) {
        let hint = step.name.clone().unwrap_or_else(|| name_for(step));
        let mut base = hint.to_snake_case();
        if identifier(&base) != base {
            base.insert_str(0, "the_");
        }
        let numbered = |number| format!("{base}{number}");
        let name = super::naming::unused(&base, numbered, |name| taken.contains(name));
        taken.insert(name.clone());
        names.insert(step.id, name);
    }
    names
}

fn with_names(expr: &Expr, names: &BTreeMap<VarId, String>) -> String {
    print::expression(expr, &mut |id, _| {
        names.get(&id).cloned().unwrap_or_default()
    })
}

fn name_for(step: &Step) -> String {
    let ty = step.ty.pointee();
    match ty.path() {
        _ if step.is_reply() => "response".to_owned(),
        _ if ty.is(OPTION) || ty.is(RESULT) => "result".to_owned(),
        _ if ty.is(STRING) || ty.is("str") => "text".to_owned(),
        _ if ty.element().is_some() => "list".to_owned(),
        Some(path) if path.contains("::") => last_segment(path).to_owned(),
        _ if step.part == Part::Setup && matches!(ty, Ty::Tuple(parts) if parts.len() == 2) => {
            "pair".to_owned()
        }
        _ if step.part == Part::Setup => "value".to_owned(),
        _ => "result".to_owned(),
    }
}

/// Each step as a test shows it, for messages.
pub fn shown_steps(case: &Case) -> impl Fn(usize) -> String {
    let joined = inlined(case);
    let names = variable_names(&joined);
    move |position| {
        let later = case.steps[position..]
            .iter()
            .find_map(|step| joined.step(step.id));
        let later = later.unwrap_or(&case.steps[position]);
        let expr = without_borrow(&later.expr, &later.ty).unwrap_or_else(|| later.expr.clone());
        shortened(&with_names(&expr, &names))
    }
}

pub fn shown_step(case: &Case, position: usize) -> String {
    shown_steps(case)(position)
}

/// The code with the short names that a test would import.
pub fn shortened(code: &str) -> String {
    super::imports::shorten(code, &BTreeSet::new(), "crate").code
}

/// The calls of a case as a test shows them, for messages.
pub fn shown_calls(case: &Case) -> Vec<String> {
    statements(case)
        .iter()
        .map(|line| shortened(line.trim_start_matches("let _ = ")))
        .collect()
}

/// Binds each reply as `(status, body)`, but for one whose body is needed after later replies.
fn with_replies_apart(case: &Case, names: &mut BTreeMap<VarId, String>) -> Case {
    let mut apart = case.clone();
    for reply in case.steps.iter().filter(|step| step.is_reply()) {
        let is_part = |expr: &Expr, rust| expr.is(rust) && expr.has_var(reply.id);
        let nodes = || case.steps.iter().flat_map(|step| step.expr.nodes());
        let is_used = |rust| nodes().any(|node| is_part(node, rust));
        if !is_used("$0.0") || (is_used("$0.1") && reply.part != Part::Target) {
            continue;
        }
        let pattern = if is_used("$0.1") {
            "(status, body)"
        } else {
            "(status, _)"
        };
        names.insert(reply.id, pattern.to_owned());
        apart.visit_mut(|expr| match expr {
            _ if is_part(expr, "$0.0") => *expr = Expr::form("status", []),
            _ if is_part(expr, "$0.1") => *expr = Expr::form("body", []),
            _ => {}
        });
    }
    apart
}

pub fn statements(case: &Case) -> Vec<String> {
    if case.is_scenario() {
        return crate::suite::scenario::render::statements(case);
    }
    let case = &inlined(case);
    let (mut patterns, drops) = (BTreeMap::new(), case.drops().unwrap_or_default());
    let case = &with_replies_apart(case, &mut patterns);
    let mut names = variable_names(case);
    names.append(&mut patterns);
    let print = |expr: &Expr| with_names(expr, &names);
    let mut lines = Vec::new();
    for (position, step) in case.steps.iter().enumerate() {
        let name = names.get(&step.id);
        if let Some(name) = name {
            let lent = Expr::Var(step.id, Access::Write).borrowed(true);
            let is_mutable = match step.ty.is_ref() {
                true => case
                    .steps
                    .iter()
                    .any(|other| other.expr.nodes().contains(&&lent)),
                false => case.vars().contains(&(step.id, Access::Write)),
            };
            let keyword = if is_mutable { "let mut" } else { "let" };
            lines.push(format!("{keyword} {name} = {};", print(&step.expr)));
        }
        lines.extend(check_or_call(case, step, name.is_some(), &print));
        for &dropped in drops.get(position).into_iter().flatten() {
            let dropped = &case.steps[dropped];
            let was_moved = step.expr.vars().contains(&(dropped.id, Access::Move));
            if dropped.needs_drop && !was_moved && position + 1 < case.steps.len() {
                lines.extend(names.get(&dropped.id).map(|name| format!("drop({name});")));
            }
        }
    }
    lines
}

/// The statement that checks a step, or else runs it. A step that a `let` has run may need none.
fn check_or_call(
    case: &Case,
    step: &Step,
    is_bound: bool,
    print: &dyn Fn(&Expr) -> String,
) -> Option<String> {
    let result = if is_bound {
        Expr::Var(step.id, Access::Read)
    } else {
        step.expr.clone()
    };
    let mut expectations = case.steps.iter().filter_map(|step| step.expect.as_ref());
    let (assert_same, within) = match step.is_rejected {
        true => ("assert_ne", ">"),
        false => ("assert_eq", "<="),
    };
    Some(match &step.expect {
        Some(Expect::Equals { value, literal }) => {
            assertion(step, &result, value, literal.as_ref(), print)
        }
        Some(Expect::Shows(value)) => format!(
            "{assert_same}!(format!(\"{{:?}}\", {}), {:?});",
            print(&result),
            value.to_string()
        ),
        Some(Expect::Near { value, tolerance }) => {
            let result = print(&without_borrow(&result, &step.ty).unwrap_or(result));
            let (sign, size) = (if *value < 0.0 { '+' } else { '-' }, value.abs());
            format!("assert!(({result} {sign} {size:?}).abs() {within} {tolerance:?});")
        }
        Some(Expect::Before(state)) => {
            let (service, state) = (&case.service, state.to_string());
            let asked = print(&result.borrowed(false));
            if expectations.any(|expect| matches!(expect, Expect::After(_))) {
                format!(
                    "let {BEFORE} = selftest::state::before({service:?}, {asked}).require({state:?});"
                )
            } else {
                format!("selftest::state::require({service:?}, {asked}, {state:?});")
            }
        }
        Some(Expect::After(state)) => {
            let is_unchanged = expectations.contains(&Expect::Before(state.clone()));
            let asked = print(&result.borrowed(false));
            match is_unchanged && pattern::is_exact(state) {
                true => format!("{BEFORE}.expect_unchanged({asked});"),
                false => format!("{BEFORE}.expect_after({asked}, {:?});", state.to_string()),
            }
        }
        Some(Expect::Holds(message)) => format!(
            "assert!({}, {:?});",
            print(&result),
            message.replace('{', "{{").replace('}', "}}")
        ),
        Some(Expect::EndsCase) => format!(
            "if {} {{\n// The consumer would go another way.\nreturn;\n}}",
            print(&result)
        ),
        _ if is_bound => return None,
        _ => {
            let code = print(&step.expr);
            let is_idle = code.starts_with(['&', '-', '!'])
                || (step.ty != Ty::UNIT
                    && !step.ty.is_ref()
                    && (step.part == Part::Target || step.ty.is(RESULT)));
            format!("{}{code};", if is_idle { "let _ = " } else { "" })
        }
    })
}

fn assertion(
    step: &Step,
    result: &Expr,
    value: &Value,
    literal: Option<&Expr>,
    print: &dyn Fn(&Expr) -> String,
) -> String {
    let (ty, is_rejected) = (&step.ty, step.is_rejected);
    let shown = compared_as(result, ty, value);
    let is_bool =
        shown.is("bool") || matches!(literal, Some(Expr::Data { ty, .. }) if ty.is("bool"));
    let result = without_borrow(result, ty).unwrap_or_else(|| result.clone());
    let (assert_same, not) = if is_rejected {
        ("assert_ne", "!")
    } else {
        ("assert_eq", "")
    };
    match (value, &result) {
        (Value::Bool(flag), _) if is_bool && *flag != is_rejected => {
            format!("assert!({});", print(&result))
        }
        (Value::Bool(_), _) if is_bool => format!("assert!({});", print(&result.negated())),
        (Value::Seq(items), Expr::Form(form)) if items.is_empty() && form.rust == UNBOUNDED => {
            let count = print(&form.args[0].clone().wrapped("$0.count()"));
            format!("{assert_same}!({count}, 0);")
        }
        (Value::Seq(items), _) if items.is_empty() => format!(
            "assert!({not}{});",
            print(&result.unborrowed().wrapped("$0.is_empty()"))
        ),
        _ => {
            let expected = literal.map_or_else(|| spelled(&shown, value), print);
            format!("{assert_same}!({}, {expected});", print(&result))
        }
    }
}

/// An expected value that is plain data of the type that it is [`compared_as`].
pub fn spelled(shown: &Ty, value: &Value) -> String {
    print::data(
        shown,
        conform(shown, value).as_ref().unwrap_or(value),
        print::holds_slice(shown),
    )
}
