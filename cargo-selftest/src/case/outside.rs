//! The steps that expect an outgoing call, and give its recorded answer.

use selftest::value::Value;

use super::{Expr, Part, Step};
use crate::ty::Ty;

const IN_ORDER: &str = "selftest::expect::<";
const ALONGSIDE: &str = "selftest::expect_alongside::<";

/// `request` has the arguments by name.
pub fn expectation(
    call: &str,
    request: &[(&str, Value)],
    (ty, answer): (&Ty, Expr),
    is_alongside: bool,
) -> Expr {
    let pair = |(name, value): &(&str, Value)| {
        Value::Tuple(vec![
            Value::Str((*name).to_owned()),
            Value::Str(value.to_string()),
        ])
    };
    let request = Expr::Data {
        value: Value::Seq(request.iter().map(pair).collect()),
        ty: Ty::parse("&[(&str, &str)]"),
        typed: false,
    };
    let function = if is_alongside { ALONGSIDE } else { IN_ORDER };
    Expr::form(
        format!("{function}{ty}>($0, $1, || $2)"),
        [Expr::text(call), request, answer],
    )
}

impl Step {
    /// Lets the expected call come before or after the one before it.
    pub fn allow_any_order(&mut self) {
        if let (Part::Outside, Expr::Form(form)) = (self.part, &mut self.expr) {
            form.rust = form.rust.replacen(IN_ORDER, ALONGSIDE, 1);
        }
    }

    /// Puts `_` in an expected argument wherever the `seen` values differ from one another.
    pub fn allow_variation(&mut self, argument: &str, seen: &[Value]) {
        let Expr::Form(form) = &mut self.expr else {
            return;
        };
        let Some(Expr::Data {
            value: Value::Seq(pairs),
            ..
        }) = form.args.get_mut(1)
        else {
            return;
        };
        let texts = pairs.iter_mut().find_map(|pair| match pair {
            Value::Tuple(pair) if pair[0] == Value::Str(argument.to_owned()) => pair.last_mut(),
            _ => None,
        });
        let Some(Value::Str(text)) = texts else {
            return;
        };
        let mut expected = Value::from_debug(text);
        mask(&mut expected, &seen.iter().collect::<Vec<_>>());
        *text = expected.to_string();
    }
}

fn mask(expected: &mut Value, seen: &[&Value]) {
    let shape = |value: &Value| match value {
        Value::Record { name, fields } => Some((name.clone(), fields.len())),
        Value::Seq(items) | Value::Tuple(items) => Some((String::new(), items.len())),
        _ => None,
    };
    if seen.iter().all(|value| *value == seen[0]) {
        return;
    }
    if shape(expected).is_some() && seen.iter().all(|value| shape(value) == shape(expected)) {
        for (position, part) in expected.children_mut().enumerate() {
            mask(
                part,
                &seen
                    .iter()
                    .filter_map(|value| value.children().nth(position))
                    .collect::<Vec<_>>(),
            );
        }
    } else {
        *expected = Value::Opaque;
    }
}
