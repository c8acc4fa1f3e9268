//! The steps that expect an outgoing call, and give its recorded answer.

use itertools::Itertools;
use selftest::value::Value;
use selftest_base::ty::Ty;
use selftest_base::ty::shape::RESULT;

use super::{Expr, Part, Step, pattern};

const IN_ORDER: &str = "selftest::expect::<";
const STUB: &str = "selftest::stub::<";
const CANCELLED: &str = "selftest::expect_cancelled($0, $1)";
const ALONGSIDE: &str = "selftest::expect_alongside::<";

/// The arguments of a request as a literal: pairs of a name and the value's `Debug` text.
fn written(request: &[(&str, Value)]) -> Expr {
    let pair = |(name, value): &(&str, Value)| {
        Value::Tuple(vec![
            Value::Str((*name).to_owned()),
            Value::Str(value.to_string()),
        ])
    };
    let pairs = Value::Seq(request.iter().map(pair).collect());
    Expr::data(pairs, Ty::parse("&[(&str, &str)]"))
}

pub fn cancellation(call: &str, request: &[(&str, Value)]) -> Expr {
    Expr::form(CANCELLED, [Expr::text(call), written(request)])
}

pub fn expectation(
    call: &str,
    request: &[(&str, Value)],
    answer: (&Ty, Expr),
    is_alongside: bool,
) -> Expr {
    let function = if is_alongside { ALONGSIDE } else { IN_ORDER };
    answered(function, call, request, answer)
}

/// Like [`expectation`], for an answer that was made up and not recorded.
pub fn stub(call: &str, request: &[(&str, Value)], answer: (&Ty, Expr)) -> Expr {
    answered(STUB, call, request, answer)
}

fn answered(
    function: &str,
    call: &str,
    request: &[(&str, Value)],
    (ty, answer): (&Ty, Expr),
) -> Expr {
    let ty = match ty.type_args()[..] {
        [ok, error] if ty.is(RESULT) && error.is("std::io::Error") => {
            format!("std::io::Result<{ok}>")
        }
        _ => ty.to_string(),
    };
    Expr::form(
        format!("{function}{ty}>($0, $1, || $2)"),
        [Expr::text(call), written(request), answer],
    )
}

/// The value of a literal.
fn data_mut(expr: &mut Expr) -> Option<&mut Value> {
    match expr {
        Expr::Data { value, .. } => Some(value),
        _ => None,
    }
}

impl Step {
    /// The function that it expects a call of, and the texts of the arguments.
    pub fn expected_call(&self) -> Option<(&str, Vec<&str>)> {
        let Expr::Form(form) = &self.expr else {
            return None;
        };
        let [
            Expr::Data {
                value: Value::Str(call),
                ..
            },
            Expr::Data { value: request, .. },
            ..,
        ] = &form.args[..]
        else {
            return None;
        };
        let texts = request
            .children()
            .filter_map(|pair| match pair.children().last()? {
                Value::Str(text) => Some(text.as_str()),
                _ => None,
            });
        (self.part == Part::Outside).then(|| (call.as_str(), texts.collect()))
    }

    pub fn cancelled_call(&self) -> Option<&str> {
        let (call, _) = self.expected_call()?;
        self.expr.is(CANCELLED).then_some(call)
    }

    /// Rewrites the name of the function that it expects a call of, and the texts of the arguments.
    pub fn rename_expected(
        &mut self,
        call: &dyn Fn(&str) -> String,
        argument: &dyn Fn(&mut Value),
    ) {
        let (Part::Outside, Expr::Form(form)) = (self.part, &mut self.expr) else {
            return;
        };
        let mut args = form.args.iter_mut().map(data_mut);
        let Some((Some(Value::Str(name)), Some(request))) = args.next_tuple() else {
            return;
        };
        *name = call(name);
        for text in request
            .children_mut()
            .filter_map(|pair| pair.children_mut().last())
        {
            if let Value::Str(text) = text {
                let mut value = Value::from_debug(text);
                argument(&mut value);
                *text = value.to_string();
            }
        }
    }

    /// Lets the expected call come before or after the one before it.
    pub fn allow_any_order(&mut self) {
        if let (Part::Outside, Expr::Form(form)) = (self.part, &mut self.expr) {
            form.rust = form.rust.replacen(IN_ORDER, ALONGSIDE, 1);
        }
    }

    /// Says that the request or the answer is made up, so that a live run does not hold the provider to it.
    pub fn make_stub(&mut self) {
        if let (Part::Outside, Expr::Form(form)) = (self.part, &mut self.expr) {
            form.rust = form.rust.replacen(IN_ORDER, STUB, 1);
        }
    }

    /// Puts `_` in an expected argument wherever the `seen` values differ from one another.
    pub fn allow_variation(&mut self, argument: &str, seen: &[Value]) {
        let Expr::Form(form) = &mut self.expr else {
            return;
        };
        let Some(Value::Seq(pairs)) = form.args.get_mut(1).and_then(data_mut) else {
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
        pattern::mask(&mut expected, &Vec::from_iter(seen), argument);
        *text = expected.to_string();
    }
}
