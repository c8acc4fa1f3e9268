//! Values of the types of registry crates, made in the ways that their source offers.

use std::sync::LazyLock;

use regex::Regex;
use selftest::value::Value;
use selftest_base::ty::{Ty, last_segment};
use selftest_cases::case::Expr;
use selftest_cases::emit::call::type_as_prefix;
use selftest_cases::emit::literal::field;
use selftest_source::index::dependencies::{TYPE, Way};

use super::draft::Draft;

/// The later constructors of a type tend to be the obscure ones.
const MOST_CONSTRUCTORS: usize = 6;

impl Draft<'_> {
    pub(super) fn foreign(&mut self, ty: &Ty, value: &Value, typed: bool) -> Option<Expr> {
        let subject = self.subject;
        subject.can_name(ty, &self.scope).then_some(())?;
        let mut ways = subject.registry.ways(ty, &subject.index.written);
        let recorded = ways
            .iter()
            .position(|way| recorded_parts(way, value).is_some());
        if recorded.is_none()
            && ways
                .iter()
                .any(|way| way.name.starts_with(char::is_lowercase))
        {
            ways.truncate(MOST_CONSTRUCTORS);
        }
        let first = recorded.or_else(|| self.invent().checked_rem(ways.len()))?;
        ways.rotate_left(first);
        ways.iter().find_map(|way| {
            // An alias cannot stand for the name of a tuple struct.
            let named = Some(&way.made)
                .filter(|it| subject.can_name(it, &self.scope))
                .unwrap_or(ty);
            let is_inferred = !typed && !way.rust.ends_with(".unwrap()");
            let start = if is_inferred {
                named.path()?.to_owned()
            } else {
                type_as_prefix(named)
            };
            let parts =
                recorded_parts(way, value).unwrap_or_else(|| vec![Value::Opaque; way.holes.len()]);
            self.attempt(|draft| {
                let holes = way.holes.iter().zip(&parts);
                let args: Option<Vec<Expr>> = holes
                    .map(|((_, ty), part)| draft.build(ty, part, false))
                    .collect();
                Some(Expr::form(way.rust.replace(TYPE, &start), args?))
            })
        })
    }
}

/// What the recorded view has for each hole: the field of its name, or else the view's numbers in order.
/// A wrong guess only gives another case than the recorded one.
fn recorded_parts(way: &Way, value: &Value) -> Option<Vec<Value>> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(\B-)?\b[0-9]+(\.[0-9]+)?(e-?[0-9]+)?").expect("the pattern is valid")
    });
    let view = value.content();
    let is_constructor = way.name.starts_with(char::is_lowercase) && !way.holes.is_empty();
    if matches!(view, Value::Record { name, .. } if is_constructor || last_segment(name) == way.name)
        && let Some(fields) = way
            .holes
            .iter()
            .map(|(name, _)| field(view, name).cloned())
            .collect()
    {
        return Some(fields);
    }
    let text = view.to_string();
    let numbers = Vec::from_iter(NUMBER.find_iter(&text).map(|it| it.as_str()));
    (!numbers.is_empty() && numbers.len() == way.holes.len()).then_some(())?;
    let parts = way
        .holes
        .iter()
        .zip(numbers)
        .map(|((_, ty), number)| match ty {
            _ if ty.is_float() => Some(Value::Float(number.parse::<f64>().ok()?.to_bits())),
            _ => number
                .parse()
                .ok()
                .filter(|_| ty.is_integer())
                .map(Value::Int),
        });
    parts.collect()
}
