//! The value of a term in one call.

use std::cmp::Ordering;
use std::mem::discriminant;

use super::{Op, Term};
use crate::value::Value;

/// How far apart two floats may be, relative to their size, where one was computed. It suits `f32`.
const TOLERANCE: f64 = 1e-5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Datum<'v> {
    Int(i128),
    Float(f64),
    Bool(bool),
    Char(char),
    Text(&'v str),
    List(&'v [Value]),
    Variant(&'v str),
}

/// Why a term has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    /// The call does not have one of its variables, such as the payload of a `None`.
    Absent,
    /// A value was too large to keep, is of another kind, or would overflow.
    Unknown,
}

type Evaluated<'v> = Result<Datum<'v>, Gap>;

impl<'v> Datum<'v> {
    pub fn of(cell: &'v Value) -> Evaluated<'v> {
        Ok(match cell {
            Value::Int(number) => Datum::Int(*number),
            Value::Float(bits) => Datum::Float(f64::from_bits(*bits)),
            Value::Bool(flag) => Datum::Bool(*flag),
            Value::Char(character) => Datum::Char(*character),
            Value::Str(text) => Datum::Text(text),
            Value::Seq(items) => Datum::List(items),
            Value::Record { name, .. } => Datum::Variant(name),
            _ => return Err(Gap::Unknown),
        })
    }

    pub fn to_value(self) -> Value {
        match self {
            Datum::Int(number) => Value::Int(number),
            Datum::Float(number) => Value::Float(number.to_bits()),
            Datum::Bool(flag) => Value::Bool(flag),
            Datum::Char(character) => Value::Char(character),
            Datum::Text(text) => Value::Str(text.to_owned()),
            Datum::List(items) => Value::Seq(items.to_vec()),
            Datum::Variant(name) => Value::variant(name, []),
        }
    }

    pub fn integer(self) -> Option<i128> {
        match self {
            Datum::Int(number) => Some(number),
            _ => None,
        }
    }

    pub fn number(self) -> Option<f64> {
        match self {
            Datum::Int(number) => Some(number as f64),
            Datum::Float(number) => Some(number),
            _ => None,
        }
    }

    /// `None` for NaN, and for kinds that have no order between them.
    pub fn compare(self, other: Datum<'_>) -> Option<Ordering> {
        match (self, other) {
            (Datum::Int(left), Datum::Int(right)) => Some(left.cmp(&right)),
            (Datum::Char(left), Datum::Char(right)) => Some(left.cmp(&right)),
            (Datum::Bool(left), Datum::Bool(right)) => Some(left.cmp(&right)),
            (Datum::Text(left), Datum::Text(right)) => Some(left.cmp(right)),
            (Datum::Variant(left), Datum::Variant(right)) => {
                (left == right).then_some(Ordering::Equal)
            }
            (Datum::List(left), Datum::List(right)) => {
                let mut orders = left.iter().zip(right).map(compare_cells);
                let differing = orders.find(|order| *order != Some(Ordering::Equal));
                differing.unwrap_or(Some(left.len().cmp(&right.len())))
            }
            _ => self.number()?.partial_cmp(&other.number()?),
        }
    }

    pub fn equals(self, other: Datum<'_>) -> bool {
        self.compare(other) == Some(Ordering::Equal)
    }
}

fn compare_cells((left, right): (&Value, &Value)) -> Option<Ordering> {
    Datum::of(left).ok()?.compare(Datum::of(right).ok()?)
}

impl Op {
    /// Whether a comparison holds between operands in this order. `None` if it is no comparison.
    fn accepts(self, order: Option<Ordering>) -> Option<bool> {
        Some(match self {
            Op::Equal => order.is_some_and(Ordering::is_eq),
            Op::Unequal => !order.is_some_and(Ordering::is_eq),
            Op::Less => order.is_some_and(Ordering::is_lt),
            Op::AtMost => order.is_some_and(Ordering::is_le),
            Op::Greater => order.is_some_and(Ordering::is_gt),
            Op::AtLeast => order.is_some_and(Ordering::is_ge),
            _ => return None,
        })
    }
}

impl Term {
    /// `Ok(true)` if the condition holds in the call.
    pub fn holds(&self, row: &[Option<Value>]) -> Result<bool, Gap> {
        // Most terms compare two integers, and are held against millions of calls.
        if let Term::Apply(op, operands) = self
            && let [left, right] = &operands[..]
            && let Some((left, right)) = left.integer_in(row).zip(right.integer_in(row))
            && let Some(outcome) = op.accepts(Some(left.cmp(&right)))
        {
            return Ok(outcome);
        }
        self.test(row, &[Datum::Int(0); 3])
    }

    fn integer_in(&self, row: &[Option<Value>]) -> Option<i128> {
        match self {
            Term::Constant(Value::Int(number)) => Some(*number),
            Term::Variable(variable) => match row.get(*variable)? {
                Some(Value::Int(number)) => Some(*number),
                _ => None,
            },
            Term::Apply(op, operands) => match &operands[..] {
                [left, right] => of_integers(*op, left.integer_in(row)?, right.integer_in(row)?),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn value<'v>(&'v self, row: &'v [Option<Value>]) -> Evaluated<'v> {
        self.evaluate(row, &[Datum::Int(0); 3])
    }

    fn test<'v>(&'v self, row: &'v [Option<Value>], items: &[Datum<'v>; 3]) -> Result<bool, Gap> {
        match self.evaluate(row, items)? {
            Datum::Bool(flag) => Ok(flag),
            _ => Err(Gap::Unknown),
        }
    }

    fn evaluate<'v>(&'v self, row: &'v [Option<Value>], items: &[Datum<'v>; 3]) -> Evaluated<'v> {
        let (op, operands) = match self {
            Term::Variable(variable) => {
                return Datum::of(
                    row.get(*variable)
                        .and_then(Option::as_ref)
                        .ok_or(Gap::Absent)?,
                );
            }
            Term::Constant(value) => return Datum::of(value),
            Term::Item(item) => return Ok(items[*item]),
            Term::Apply(op, operands) => (*op, operands.as_slice()),
        };
        let first = operands.first().ok_or(Gap::Unknown)?.evaluate(row, items)?;
        let is_computed = || operands.iter().any(|term| matches!(term, Term::Apply(..)));
        match (op, first, &operands[1..]) {
            (Op::And, Datum::Bool(false), _) => Ok(first),
            (Op::And, _, [second]) => second.evaluate(row, items),
            (Op::OneOf, _, choices) => {
                Ok(Datum::Bool(choices.iter().any(|choice| {
                    choice.value(row).is_ok_and(|choice| choice.equals(first))
                })))
            }
            (Op::All, Datum::List(list), [body]) => all(list
                .iter()
                .map(|item| body.test(row, &[Datum::of(item)?; 3]))),
            (Op::AllPairs, Datum::List(left), [right, body]) => {
                let Datum::List(right) = right.evaluate(row, items)? else {
                    return Err(Gap::Unknown);
                };
                let tests = left.iter().zip(right).map(|(left, right)| {
                    body.test(row, &[first, Datum::of(left)?, Datum::of(right)?])
                });
                all([Ok(left.len() == right.len())].into_iter().chain(tests))
            }
            (_, _, []) => unary(op, first),
            (_, _, [second]) => match (op, first, second.evaluate(row, items)?) {
                (Op::Equal, Datum::Float(left), Datum::Float(right)) if is_computed() => {
                    let size = left.abs().max(right.abs()).max(1.0);
                    Ok(Datum::Bool((left - right).abs() <= TOLERANCE * size))
                }
                (_, _, second) => binary(op, first, second).ok_or(Gap::Unknown),
            },
            _ => Err(Gap::Unknown),
        }
    }
}

fn all(mut tests: impl Iterator<Item = Result<bool, Gap>>) -> Evaluated<'static> {
    let failure = tests.find(|test| *test != Ok(true));
    failure.unwrap_or(Ok(true)).map(Datum::Bool)
}

pub(super) fn unary(op: Op, operand: Datum<'_>) -> Evaluated<'_> {
    let value = match (op, operand) {
        (_, Datum::List(list)) => return of_list(op, list),
        (Op::Inner, Datum::Text(text)) => {
            let mut inner = text.chars();
            inner.next().and(inner.next_back()).ok_or(Gap::Absent)?;
            Some(Datum::Text(inner.as_str()))
        }
        (Op::Not, Datum::Bool(flag)) => Some(Datum::Bool(!flag)),
        (Op::IsSome, Datum::Variant(name)) => Some(Datum::Bool(name == "Some")),
        (Op::IsNone, Datum::Variant(name)) => Some(Datum::Bool(name == "None")),
        (Op::IsOk, Datum::Variant(name)) => Some(Datum::Bool(name == "Ok")),
        (Op::IsErr, Datum::Variant(name)) => Some(Datum::Bool(name == "Err")),
        (Op::Negate, Datum::Int(number)) => number.checked_neg().map(Datum::Int),
        (Op::Abs, Datum::Int(number)) => number.checked_abs().map(Datum::Int),
        (Op::Signum, Datum::Int(number)) => Some(Datum::Int(number.signum())),
        (Op::CountOnes, Datum::Int(number @ 0..)) => Some(Datum::Int(number.count_ones().into())),
        (Op::Negate, Datum::Float(number)) => Some(Datum::Float(-number)),
        (Op::Abs, Datum::Float(number)) => Some(Datum::Float(number.abs())),
        _ => None,
    };
    value.ok_or(Gap::Unknown)
}

fn of_list(op: Op, list: &[Value]) -> Evaluated<'_> {
    let in_order = |is_allowed: fn(Ordering) -> bool| {
        let mut orders = list.iter().zip(list.iter().skip(1)).map(compare_cells);
        Ok(Datum::Bool(
            orders.all(|order| order.is_some_and(is_allowed)),
        ))
    };
    let fold = |op: Op, start| {
        let combine = |total, item| binary(op, total, Datum::of(item).ok()?);
        list.iter().try_fold(start, combine).ok_or(Gap::Unknown)
    };
    match (op, list) {
        (Op::Ascending, _) => in_order(Ordering::is_le),
        (Op::Descending, _) => in_order(Ordering::is_ge),
        (Op::Uniform, _) => in_order(Ordering::is_eq),
        (Op::Sum, _) => fold(Op::Add, Datum::Int(0)),
        (Op::Least, _) => fold(Op::Min, of_list(Op::First, list)?),
        (Op::Greatest, _) => fold(Op::Max, of_list(Op::First, list)?),
        (Op::First, [item, ..]) | (Op::Last, [.., item]) => Datum::of(item),
        (Op::Inner, [_, inner @ .., _]) => Ok(Datum::List(inner)),
        (Op::First | Op::Last | Op::Inner, _) => Err(Gap::Absent),
        _ => Err(Gap::Unknown),
    }
}

pub(super) fn binary(op: Op, left: Datum<'_>, right: Datum<'_>) -> Option<Datum<'static>> {
    let flag = match (op, left, right) {
        _ if op.level() == Op::Equal.level() => {
            // A generic service may be given a number in one call and a text in the next.
            let are_alike = discriminant(&left) == discriminant(&right)
                || left.number().and(right.number()).is_some();
            op.accepts(left.compare(right)).filter(|_| are_alike)?
        }
        (_, Datum::Int(left), Datum::Int(right)) => {
            return of_integers(op, left, right).map(Datum::Int);
        }
        (Op::HasItem, Datum::List(list), _) => list
            .iter()
            .any(|item| Datum::of(item).is_ok_and(|item| item.equals(right))),
        (_, Datum::List(whole), Datum::List(part)) => match op {
            Op::HasSlice => part.is_empty() || whole.windows(part.len()).any(|slice| slice == part),
            Op::StartsWith => whole.starts_with(part),
            Op::EndsWith => whole.ends_with(part),
            Op::Reversed => whole.iter().rev().eq(part),
            _ => return None,
        },
        (_, Datum::Text(whole), Datum::Text(part)) => of_texts(op, whole, part)?,
        (_, Datum::Text(whole), Datum::Char(part)) => {
            of_texts(op, whole, part.encode_utf8(&mut [0; 4]))?
        }
        _ => return of_floats(op, left.number()?, right.number()?).map(Datum::Float),
    };
    Some(Datum::Bool(flag))
}

fn of_texts(op: Op, whole: &str, part: &str) -> Option<bool> {
    match op {
        Op::HasText => Some(whole.contains(part)),
        Op::StartsWith => Some(whole.starts_with(part)),
        Op::EndsWith => Some(whole.ends_with(part)),
        Op::ReversedText => Some(whole.chars().rev().eq(part.chars())),
        _ => None,
    }
}

fn of_integers(op: Op, left: i128, right: i128) -> Option<i128> {
    match op {
        Op::Add => left.checked_add(right),
        Op::Subtract => left.checked_sub(right),
        Op::Multiply => left.checked_mul(right),
        Op::Divide => left.checked_div(right),
        Op::Remainder => left.checked_rem(right),
        Op::Modulo => left.checked_rem_euclid(right),
        Op::Power => left.checked_pow(right.try_into().ok()?),
        Op::BitAnd => Some(left & right),
        Op::BitOr => Some(left | right),
        Op::BitXor => Some(left ^ right),
        Op::Min => Some(left.min(right)),
        Op::Max => Some(left.max(right)),
        Op::AbsDiff => left.abs_diff(right).try_into().ok(),
        Op::SaturatingSub => Some(left.checked_sub(right)?.max(0)),
        _ => None,
    }
}

fn of_floats(op: Op, left: f64, right: f64) -> Option<f64> {
    match op {
        Op::Add => Some(left + right),
        Op::Subtract => Some(left - right),
        Op::Multiply => Some(left * right),
        Op::Divide => Some(left / right),
        Op::Min => Some(left.min(right)),
        Op::Max => Some(left.max(right)),
        _ => None,
    }
}
