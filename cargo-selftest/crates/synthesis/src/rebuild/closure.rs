//! What a closure did cannot be recorded, so a few simple ones stand in for it.

use selftest::value::Value;
use selftest_base::ty::{Callable, Ty};
use selftest_cases::case::{Expr, print};

use super::draft::Draft;

/// The positions of the inputs that a body calls `x` and `y`, and that body.
type Body = (Vec<usize>, String);

impl Draft<'_> {
    pub(super) fn closure(&mut self, callable: &Callable) -> Option<Expr> {
        self.inventions += 1;
        let (used, body) = match of_inputs(callable, self.recipe.variant) {
            Some(body) => body,
            None => (Vec::new(), self.constant_body(&callable.output)?),
        };
        let name = |position| match used.iter().position(|used| *used == position) {
            Some(at) => ["x", "y"][at],
            None => "_",
        };
        let inputs = itertools::join((0..callable.inputs.len()).map(name), ", ");
        Some(Expr::form(format!("|{inputs}| {body}"), []))
    }

    fn constant_body(&mut self, output: &Ty) -> Option<String> {
        let variant = self.recipe.variant;
        Some(match output {
            _ if *output == Ty::UNIT => "()".to_owned(),
            _ if output.is("bool") => (variant < 2).to_string(),
            _ if output.is("std::cmp::Ordering") => {
                format!(
                    "std::cmp::Ordering::{}",
                    ["Less", "Equal", "Greater"][variant % 3]
                )
            }
            _ => {
                // Written out, since a closure cannot hand out data that is fed to the probe once.
                let result = self.build(output, &Value::Opaque, true)?;
                result.vars().next().is_none().then_some(())?;
                print::expression(&result, &mut |_, _| String::new())
            }
        })
    }
}

/// A body that depends on the inputs, since a constant one would hide what the callee does with it.
fn of_inputs(Callable { inputs, output }: &Callable, variant: usize) -> Option<Body> {
    let find = |test: &dyn Fn(&Ty) -> bool| inputs.iter().position(test);
    let number = find(&|input| input.peeled().is_integer());
    let of_output_type = find(&|input| input.peeled() == output);
    let value_at = |at: usize| {
        format!(
            "{}x",
            "*".repeat(inputs[at].to_string().matches('&').count())
        )
    };
    let (half, is_first_two) = (inputs.len() / 2, variant < 2);
    let is_ordered = |ty: &Ty| ty.is_ref() && ty.peeled().is_data() && !ty.any(&Ty::is_float);
    let (at, body) = match output {
        _ if *output == Ty::UNIT => {
            let is_lent = |input: &Ty| matches!(input, Ty::Ref { mutable: true, target } if target.is_integer());
            (
                find(&is_lent).filter(|_| is_first_two)?,
                "*x = 7".to_owned(),
            )
        }
        _ if output.is("bool") => {
            let at = number.filter(|_| variant.is_multiple_of(3))?;
            (at, format!("{} % 2 == {}", value_at(at), variant % 2))
        }
        _ if output.is("std::cmp::Ordering") && half > 0 && inputs[0] == inputs[half] => {
            let body = *["x.cmp(y)", "y.cmp(x)"].get(variant)?;
            return is_ordered(&inputs[0]).then(|| (vec![0, half], body.to_owned()));
        }
        _ if output.is_integer() && variant == 0 && of_output_type.is_some() => {
            let at = of_output_type?;
            (at, format!("{} + 1", value_at(at)))
        }
        _ if inputs.contains(output) => (
            find(&|input| input == output).filter(|_| is_first_two)?,
            "x".to_owned(),
        ),
        _ => {
            let at = number.filter(|_| output.is_integer() && is_first_two)?;
            let cast = (inputs[at].peeled() != output).then(|| format!(" as {output}"));
            (at, value_at(at) + &cast.unwrap_or_default())
        }
    };
    Some((vec![at], body))
}
