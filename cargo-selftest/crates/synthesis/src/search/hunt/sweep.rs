//! A case that goes through a whole table: one input takes each value in turn, and each result is a line.
//!
//! Only a sample of a long table's entries is seeded, and a test for each would miss the others.

use std::ops::Range;

use selftest::value::Value;
use selftest_base::ty::Ty;
use selftest_base::ty::shape::{COW, OPTION, RESULT, STRING, VEC};
use selftest_cases::case::{Access, Case, Expr, Form, Part, Step, helpers, print};
use selftest_cases::subject::Subject;
use selftest_cases::suite::variable_names;

use crate::values::leaves;

const MOST_STEPS: usize = 4;
/// So many places are tried at each end of a text.
const PLACES: usize = 3;
const LONGEST_RANGE: usize = 1_024;

/// One way to let an input take each value.
struct Variation {
    range: Expr,
    /// The name of the closure's parameter, and how a line shows it.
    label: (&'static str, &'static str),
    /// The statements that make the input, and what takes the place of the literal.
    making: Option<Expr>,
    input: &'static str,
}

fn ends(length: usize) -> impl Iterator<Item = usize> {
    (0..length).filter(move |at| *at < PLACES || at + PLACES >= length)
}

fn code(rust: impl Into<String>) -> Expr {
    Expr::form(rust, [])
}

/// `length` is that of the table.
fn variations(ty: &Ty, value: &Value, length: usize) -> Vec<Variation> {
    let of_byte = |making, input| Variation {
        range: code("0..=u8::MAX"),
        label: ("byte", "{byte:#04x}"),
        making,
        input,
    };
    let bytes = ty
        .peeled()
        .element()
        .and_then(|element| print::bytes(element, value));
    match (value, bytes) {
        (Value::Str(text), _) => {
            let letters = Vec::from_iter(text.char_indices());
            let places = ends(letters.len())
                .map(|at| letters[at].0..letters[at].0 + letters[at].1.len_utf8());
            let at = |place: Range<usize>| {
                let part = |text: &str| (!text.is_empty()).then(|| Expr::text(text));
                let letter = Some(code("char::from(byte).to_string().as_str()"));
                let parts = [part(&text[..place.start]), letter, part(&text[place.end..])];
                let making = match parts {
                    [None, _, None] => code("let input = char::from(byte).to_string();"),
                    _ => Expr::list(
                        "let input = [",
                        parts.into_iter().flatten().collect(),
                        "].concat();",
                    ),
                };
                of_byte(
                    Some(making),
                    if ty.is(STRING) {
                        "input"
                    } else {
                        "input.as_str()"
                    },
                )
            };
            places
                .chain(std::iter::once(text.len()..text.len()))
                .map(at)
                .collect()
        }
        (_, Some(bytes)) => {
            let (start, input) = match (ty.peeled(), ty.is_ref()) {
                (Ty::Array(..), is_ref) => (
                    Expr::data(value.clone(), ty.peeled().clone()),
                    if is_ref { "&input" } else { "input" },
                ),
                (_, is_ref) => (
                    copied(&Ty::named(VEC, [Ty::plain("u8")]), value),
                    if is_ref { "input.as_slice()" } else { "input" },
                ),
            };
            let at = |at: usize| {
                let place = Expr::data(Value::Int(at as i128), Ty::plain("usize"));
                of_byte(
                    Some(Expr::form(
                        "let mut input = $0; input[$1] = byte;",
                        [start.clone(), place],
                    )),
                    input,
                )
            };
            ends(bytes.len()).map(at).collect()
        }
        _ if ty.is("char") => vec![of_byte(None, "char::from(byte)")],
        _ if ty.is_integer() => {
            let last = print::integer_range(ty)
                .1
                .min(length.min(LONGEST_RANGE) as i128);
            let ranges = [
                format!("0..={last}_{ty}"),
                format!("0..{last}_{ty}"),
                format!("1..={last}_{ty}"),
            ];
            let of_number = |range| Variation {
                range: code(range),
                label: ("number", "{number}"),
                making: None,
                input: "number",
            };
            ranges.map(of_number).into()
        }
        _ => Vec::new(),
    }
}

/// The literal in a form that a closure can evaluate each time that it is called.
fn copied(ty: &Ty, value: &Value) -> Expr {
    match ty.inside(&[VEC]) {
        Some(element) => {
            let slice = Ty::Slice(Box::new(element.clone())).borrowed(false);
            Expr::data(value.clone(), slice).wrapped("Vec::from($0)")
        }
        None => Expr::data(value.clone(), Ty::text()).wrapped("$0.to_string()"),
    }
}

/// What can be said of a result without a look at anything private.
fn shown(subject: &Subject, result: Expr, ty: &Ty) -> Option<Expr> {
    let is_plain = |ty: &Ty| {
        ty.peeled().is_data()
            || ty.is_data()
            || ty
                .inside(&[COW])
                .is_some_and(|it| it.clone().borrowed(false).is_data())
    };
    let displays = |ty: &Ty| subject.implements(ty.peeled(), "Display");
    let (first, test) = if ty.is(RESULT) {
        ("$0.ok()", "$0.is_ok()")
    } else {
        ("$0", "$0.is_some()")
    };
    Some(match ty.inside(&[RESULT, OPTION]) {
        _ if is_plain(ty) => result,
        Some(inner) if is_plain(inner) && *inner != Ty::UNIT => result.wrapped(first),
        Some(inner) if displays(inner) => {
            result.wrapped(&format!("{first}.map(|value| value.to_string())"))
        }
        Some(_) => result.wrapped(test),
        None => displays(ty).then(|| result.wrapped("$0.to_string()"))?,
    })
}

/// The whole case as the body of a closure, with `variation` at the literal at `position`.
fn swept(subject: &Subject, case: &Case, position: usize, variation: Variation) -> Option<Case> {
    let (names, mut body) = (variable_names(case), case.clone());
    leaves::replace(&mut body, position, code(variation.input));
    body.visit_mut(|expr| match expr {
        Expr::Var(id, _) => *expr = code(names.get(id).cloned().unwrap_or_default()),
        Expr::Data { value, ty, .. } if ty.is(STRING) || ty.is(VEC) => *expr = copied(ty, value),
        _ => {}
    });
    let is_written = |id| case.vars().any(|used| used == (id, Access::Write));
    let (target, setup) = body.steps.split_last()?;
    let statement = |step: &Step| {
        let rust = match names.get(&step.id).filter(|_| case.is_used(step.id)) {
            Some(name) if is_written(step.id) => format!("let mut {name} = $0;"),
            Some(name) => format!("let {name} = $0;"),
            None if step.ty == Ty::UNIT => "$0;".to_owned(),
            None => "let _ = $0;".to_owned(),
        };
        step.expr.clone().wrapped(&rust)
    };
    // A decoder may write into a buffer, and return only how much.
    let buffers = setup.iter().filter(|step| {
        step.ty.is_data()
            && case.steps[setup.len()]
                .expr
                .vars()
                .any(|used| used == (step.id, Access::Write))
    });
    let mut values = vec![shown(subject, target.expr.clone(), &target.ty)?];
    values.extend(buffers.filter_map(|step| names.get(&step.id)).map(code));
    let (parameter, label) = variation.label;
    let result = match values.len() {
        1 => values.remove(0),
        _ => Expr::list("(", values, ")"),
    };
    let line = result.wrapped(&format!("format!(\"{label}: {{:?}}\\n\", $0)"));
    let parts = Vec::from_iter(
        variation
            .making
            .into_iter()
            .chain(setup.iter().map(statement))
            .chain([line]),
    );
    let holes = Form::holes(0..parts.len()).replace(',', "");
    let closure = match parts.len() {
        1 => format!("|{parameter}| $0"),
        _ => format!("|{parameter}| {{ {holes} }}"),
    };
    let whole = Expr::form(
        helpers::SWEEP,
        [variation.range, Expr::form(closure, parts)],
    );
    let whole = crate::rebuild::as_call_of(whole, subject.function(&case.service));
    Some(Case {
        steps: vec![Step::new(0, Part::Target, whole, Ty::plain(STRING))],
        ..case.clone()
    })
}

/// The sweeps over each input of a case that reads a table of this length.
pub fn of(subject: &Subject, case: &Case, length: usize) -> Vec<Case> {
    let is_apt = case.steps.len() <= MOST_STEPS
        && case.target() + 1 == case.steps.len()
        && !case.is_integration()
        && !case.steps.iter().any(|step| step.expr.awaits());
    let inputs = leaves::leaves(case)
        .into_iter()
        .enumerate()
        .filter(|_| is_apt);
    let all = inputs.flat_map(|(position, (ty, value))| {
        let each = variations(ty, value, length).into_iter();
        each.filter_map(move |variation| swept(subject, case, position, variation))
    });
    all.collect()
}
