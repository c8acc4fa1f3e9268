//! Operators, with the checks of a debug build.

use std::cmp::Ordering;

use selftest_source::erased::Type;
use selftest_source::index::body::Operator;
use selftest_source::term::{Op, Sort, Term};

use super::library::text;
use super::{Flow, Machine, compare};
use crate::value::{Cell, Val};

/// The wrapped result of an operation on integers, and whether it overflowed. A divisor must not be zero.
pub fn overflowing(op: Op, left: &Term, right: &Term) -> (Term, Term) {
    let sort = left.sort;
    let overflows = match op {
        Op::Add => left.binary(Op::AddOverflows, right),
        Op::Sub => left.binary(Op::SubOverflows, right),
        Op::Mul => left.binary(Op::MulOverflows, right),
        Op::Div | Op::Rem if sort.is_signed() => {
            left.eq(&Term::least(sort)).and(&right.with(Op::Eq, -1))
        }
        Op::Shl | Op::Shr => {
            let (amount, last) = (
                right.cast(Sort::Unsigned(right.sort.width())),
                i128::from(sort.width()) - 1,
            );
            let fits = amount.with(Op::Le, last);
            let amount = if fits.is_constant() && fits.holds() {
                amount
            } else {
                amount.with(Op::And, last)
            };
            return (left.binary(op, &amount.cast(sort)), fits.not());
        }
        _ => Term::bool(false),
    };
    (left.binary(op, right), overflows)
}

fn overflow_message(op: Op) -> &'static str {
    match op {
        Op::Add => "attempt to add with overflow",
        Op::Sub => "attempt to subtract with overflow",
        Op::Mul => "attempt to multiply with overflow",
        Op::Div => "attempt to divide with overflow",
        Op::Rem => "attempt to calculate the remainder with overflow",
        Op::Shl => "attempt to shift left with overflow",
        _ => "attempt to shift right with overflow",
    }
}

pub fn unary(machine: &mut Machine, op: Op, value: Val) -> Flow<Val> {
    if let Val::Record(_) = value.peeled() {
        return machine.call_method(op.method(), value, []);
    }
    let term = machine.types.scalar(&value)?;
    if op == Op::Neg && term.sort.is_signed() {
        check_negation(machine, &term)?;
    }
    Ok(machine.types.typed_like(&value, term.unary(op)))
}

pub fn check_negation(machine: &mut Machine, term: &Term) -> Flow<()> {
    let fits = term.eq(&Term::least(term.sort)).not();
    machine.log.check(&fits, "attempt to negate with overflow")
}

pub fn binary(machine: &mut Machine, operator: Operator, left: Val, right: Val) -> Flow<Val> {
    let (smaller, larger, is_strict) = match operator {
        Operator::Arithmetic(op) => return arithmetic(machine, op, left, right),
        Operator::Eq => return Ok(compare::equal(machine, &left, &right)?.into()),
        Operator::Ne => return Ok(compare::equal(machine, &left, &right)?.not().into()),
        Operator::Lt | Operator::Le => (&left, &right, operator == Operator::Lt),
        Operator::Gt | Operator::Ge => (&right, &left, operator == Operator::Gt),
    };
    machine.types.agree(smaller, larger)?;
    if !matches!(smaller.peeled(), Val::Scalar(_) | Val::Open(..)) {
        let wanted = if matches!(operator, Operator::Lt | Operator::Le) {
            Ordering::Less
        } else {
            Ordering::Greater
        };
        let order = compare::order(machine, &left, &right)?;
        return Ok(Val::bool(
            order == Some(wanted) || (!is_strict && order == Some(Ordering::Equal)),
        ));
    }
    let (smaller, larger) = machine.types.scalars(smaller, larger)?;
    machine.note_boundaries(&smaller, &larger, is_strict);
    Ok(if is_strict {
        smaller.lt(&larger)
    } else {
        smaller.le(&larger)
    }
    .into())
}

pub fn arithmetic(machine: &mut Machine, op: Op, left: Val, right: Val) -> Flow<Val> {
    match (left.peeled(), right.peeled()) {
        (Val::Text(start), _) => {
            let end = machine.text(&right)?;
            return Ok(text::concatenated(machine, &start, &end)?.into());
        }
        (Val::Record(_), _) | (_, Val::Record(_)) => {
            return machine.call_method(op.method(), left, [right]);
        }
        _ => {}
    }
    let (a, b) = match op {
        Op::Shl | Op::Shr => (machine.types.scalar(&left)?, machine.types.scalar(&right)?),
        _ => machine.types.scalars(&left, &right)?,
    };
    let is_open = matches!(machine.types.type_of(&left.peeled()), Type::Hole(_));
    let result = if is_open
        && !machine.is_settled
        && a.sort == Sort::I32
        && overflowing(op, &a, &b).1.holds()
    {
        // Its type may yet turn out to be wider.
        machine.log.has_outgrown = true;
        checked(machine, op, &a.cast(Sort::I128), &b.cast(Sort::I128))?
    } else {
        checked(machine, op, &a, &b)?
    };
    Ok(machine.types.typed_like(&left, result))
}

/// Applies the operator, and panics where a debug build would.
pub fn checked(machine: &mut Machine, op: Op, left: &Term, right: &Term) -> Flow<Term> {
    if !left.sort.is_integer() {
        let result = left.binary(op, right);
        // z3's remainder rounds another way than Rust's.
        return Ok(if op == Op::Rem && !result.is_constant() {
            Term::sampled(result.sort, result.bits)
        } else {
            result
        });
    }
    check_divisor(machine, op, right)?;
    let (result, overflows) = overflowing(op, left, right);
    machine.log.check(&overflows.not(), overflow_message(op))?;
    Ok(result)
}

pub fn check_divisor(machine: &mut Machine, op: Op, divisor: &Term) -> Flow<()> {
    let message = match op {
        Op::Div => "attempt to divide by zero",
        Op::Rem => "attempt to calculate the remainder with a divisor of zero",
        _ => return Ok(()),
    };
    machine.log.check(&divisor.is_nonzero(), message)
}

/// What `place += value` leaves in the place.
pub fn compound(machine: &mut Machine, op: Op, place: &Cell, value: Val) -> Flow<Val> {
    let name = || format!("{}_assign", op.method());
    if matches!(place.get(), Val::Record(_))
        && machine
            .own_method(&name(), place, std::slice::from_ref(&value))
            .is_some()
    {
        machine.method(&name(), &[], place.clone(), vec![value])?;
        return Ok(place.get());
    }
    arithmetic(machine, op, place.take(), value)
}
