//! The methods of integers.

use selftest_source::term::{Op, Sort, Term};

use super::Call;
use crate::machine::{Flow, Machine, Stop, operators, overflowing};
use crate::value::Val;

pub fn integer_method(machine: &mut Machine, call: &Call, a: &Term) -> Flow<Option<Val>> {
    if let Some((mode @ ("checked" | "wrapping" | "saturating" | "overflowing"), operation)) =
        call.name.split_once('_')
    {
        return with_mode(machine, mode, operation, a, &call.args);
    }
    let (sort, unsigned) = (a.sort, Sort::Unsigned(a.sort.width()));

    let term = match (call.name, &call.args[..]) {
        ("abs", []) => {
            operators::check_negation(machine, a)?;
            wrapping_abs(a)
        }
        ("unsigned_abs", []) => wrapping_abs(a).cast(unsigned),
        ("signum", []) => is_negative(a).choose(&a.like(-1), &a.is_nonzero().cast(sort)),
        // A `NonZero` is the number that it holds.
        ("get", []) => a.clone(),
        ("is_negative", []) => is_negative(a),
        ("is_positive", []) => a.like(0).lt(a),
        ("is_zero", []) => a.with(Op::Eq, 0),
        ("is_power_of_two", []) => a
            .is_nonzero()
            .and(&a.and(&a.with(Op::Sub, 1)).with(Op::Eq, 0)),
        ("count_ones", []) => count_ones(a),
        ("count_zeros", []) => count(sort.width()).binary(Op::Sub, &count_ones(a)),
        ("leading_zeros", []) => zeros_from(a, |zeros| sort.width() - 1 - zeros),
        ("trailing_zeros", []) => zeros_from(a, |zeros| zeros),
        ("ilog2" | "ilog10", []) => {
            machine.log.check(
                &a.like(0).lt(a),
                "argument of integer logarithm must be positive",
            )?;
            logarithm(a, if call.name == "ilog2" { 2 } else { 10 })
        }
        ("next_power_of_two", []) => {
            machine.log.check(
                &a.le(&Term::constant(sort, 1 << (sort.width() - 1))),
                "attempt to add with overflow",
            )?;
            (0..sort.width())
                .rev()
                .map(|at| Term::constant(sort, 1 << at))
                .fold(a.like(0), |higher, power| {
                    a.le(&power).choose(&power, &higher)
                })
        }
        ("swap_bytes", []) => from_bytes(bytes_of(a).into_iter().rev(), sort),
        ("to_le_bytes" | "to_be_bytes", []) => {
            let mut bytes: Vec<_> = bytes_of(a)
                .into_iter()
                .map(|byte| Val::from(byte).cell())
                .collect();
            if call.name == "to_be_bytes" {
                bytes.reverse();
            }
            return Ok(Some(Val::list("Array", bytes)));
        }
        ("rotate_left" | "rotate_right", [amount]) => {
            let amount = machine.types.scalar_of(amount, Sort::U32)?.cast(unsigned);
            match call.name {
                "rotate_left" => rotate_left(a, &amount),
                _ => rotate_left(a, &amount.unary(Op::Neg)),
            }
        }
        ("pow", [exponent]) => {
            let (power, overflows) = self::power(machine, a, exponent)?;
            machine
                .log
                .check(&overflows.not(), "attempt to multiply with overflow")?;
            power
        }
        ("clamp", [least, most]) => super::numbers::clamp(machine, a, least, most)?,
        (
            "min" | "max" | "abs_diff" | "rem_euclid" | "div_euclid" | "div_ceil"
            | "is_multiple_of" | "next_multiple_of",
            [other],
        ) => {
            let (a, b) = machine.types.scalars(&call.value, other)?;
            let result = of_two(machine, call.name, &a, &b)?;
            return Ok(Some(if result.sort == a.sort {
                machine.types.typed_like(&call.value, result)
            } else {
                result.into()
            }));
        }
        _ => return Ok(None),
    };
    Ok(Some(term.into()))
}

fn is_negative(term: &Term) -> Term {
    if term.sort.is_signed() {
        term.with(Op::Lt, 0)
    } else {
        Term::bool(false)
    }
}

fn wrapping_abs(term: &Term) -> Term {
    is_negative(term).choose(&term.unary(Op::Neg), term)
}

fn of_two(machine: &mut Machine, name: &str, a: &Term, b: &Term) -> Flow<Term> {
    Ok(match name {
        "min" => b.lt(a).choose(b, a),
        "max" => b.lt(a).choose(a, b),
        "abs_diff" => a
            .lt(b)
            .choose(&b.binary(Op::Sub, a), &a.binary(Op::Sub, b))
            .cast(Sort::Unsigned(a.sort.width())),
        "is_multiple_of" => b
            .with(Op::Eq, 0)
            .choose(a, &a.binary(Op::Rem, b))
            .with(Op::Eq, 0),
        "rem_euclid" => {
            let rest = operators::checked(machine, Op::Rem, a, b)?;
            is_negative(&rest).choose(&rest.binary(Op::Add, &wrapping_abs(b)), &rest)
        }
        "div_euclid" => {
            let quotient = operators::checked(machine, Op::Div, a, b)?;
            is_negative(&a.binary(Op::Rem, b)).choose(
                &quotient.binary(Op::Add, &is_negative(b).choose(&a.like(1), &a.like(-1))),
                &quotient,
            )
        }
        "div_ceil" => operators::checked(machine, Op::Div, a, b)?
            .binary(Op::Add, &a.binary(Op::Rem, b).is_nonzero().cast(a.sort)),
        _ => {
            let rest = operators::checked(machine, Op::Rem, a, b)?;
            operators::checked(
                machine,
                Op::Add,
                a,
                &rest
                    .with(Op::Eq, 0)
                    .choose(&rest, &b.binary(Op::Sub, &rest)),
            )?
        }
    })
}

/// The wrapped power, and whether it overflowed.
fn power(machine: &mut Machine, base: &Term, exponent: &Val) -> Flow<(Term, Term)> {
    let exponent = machine.types.scalar_of(exponent, Sort::U32)?;
    let (mut left, mut square, mut power, mut overflows) = (
        machine.log.pin(&exponent)?,
        base.clone(),
        base.like(1),
        Term::bool(false),
    );
    let mut times = |a: &Term, b: &Term| {
        let (product, overflowed) = overflowing(Op::Mul, a, b);
        overflows = overflows.or(&overflowed);
        product
    };
    while left > 0 {
        if left % 2 == 1 {
            power = times(&power, &square);
        }
        left /= 2;
        if left > 0 {
            square = times(&square, &square);
        }
    }
    Ok((power, overflows))
}

fn with_mode(
    machine: &mut Machine,
    mode: &str,
    operation: &str,
    a: &Term,
    args: &[Val],
) -> Flow<Option<Val>> {
    let sort = a.sort;

    let op = Op::of_method(operation);
    // The last says whether the exact result is below the least value, if it is out of range.
    let ((wrapped, overflows), is_below) = match (operation, op, args) {
        ("neg", _, []) => (overflowing(Op::Sub, &a.like(0), a), Term::bool(false)),
        ("abs", _, []) => (
            (wrapping_abs(a), overflowing(Op::Sub, &a.like(0), a).1),
            Term::bool(false),
        ),
        ("pow", _, [exponent]) => (
            self::power(machine, a, exponent)?,
            is_negative(a).and(&has_bit(&machine.types.scalar(exponent)?, 0)),
        ),
        ("add_signed", _, [other]) => {
            let b = machine.types.scalar_of(other, Sort::Signed(sort.width()))?;
            let (sum, carries) = overflowing(Op::Add, a, &b.cast(sort));
            (
                (sum, carries.binary(Op::Xor, &is_negative(&b))),
                is_negative(&b),
            )
        }
        (_, Some(op), [other]) => {
            let b = machine.types.scalar_of(
                other,
                if matches!(op, Op::Shl | Op::Shr) {
                    Sort::U32
                } else {
                    sort
                },
            )?;
            match operators::check_divisor(machine, op, &b) {
                Err(Stop::Panic(_)) if mode == "checked" => {
                    return Ok(Some(Val::option(None)));
                }
                other => other?,
            }
            let is_below = match op {
                Op::Sub if !sort.is_signed() => Term::bool(true),
                Op::Mul => is_negative(a).binary(Op::Xor, &is_negative(&b)),
                Op::Div => Term::bool(false),
                _ => is_negative(a),
            };
            (overflowing(op, a, &b), is_below)
        }
        _ => return Ok(None),
    };
    Ok(Some(match mode {
        "checked" => {
            let fits = !machine.log.test(&overflows)?;
            Val::option(fits.then(|| wrapped.into()))
        }
        "wrapping" => wrapped.into(),
        "saturating" => {
            let limit = is_below.choose(&Term::least(sort), &Term::greatest(sort));
            overflows.choose(&limit, &wrapped).into()
        }
        _ => Val::tuple([wrapped.into(), overflows.into()]),
    }))
}

/// The bytes of an integer, least significant first.
fn bytes_of(term: &Term) -> Vec<Term> {
    (0..term.sort.width() / 8)
        .map(|at| term.with(Op::Shr, (8 * at).into()).cast(Sort::U8))
        .collect()
}

/// The integer that has these bytes, least significant first.
pub fn from_bytes(bytes: impl Iterator<Item = Term>, sort: Sort) -> Term {
    bytes
        .zip(0..)
        .fold(Term::constant(sort, 0), |whole, (byte, at)| {
            whole.or(&byte.cast(sort).with(Op::Shl, 8 * at))
        })
}

/// A number of bits or an exponent, which the standard library gives as a `u32`.
fn count(value: u32) -> Term {
    Term::constant(Sort::U32, value.into())
}

fn has_bit(a: &Term, at: u32) -> Term {
    a.with(Op::Shr, at.into()).with(Op::And, 1).with(Op::Eq, 1)
}

fn count_ones(a: &Term) -> Term {
    (0..a.sort.width()).fold(count(0), |sum, at| {
        sum.binary(Op::Add, &has_bit(a, at).cast(Sort::U32))
    })
}

/// Counts the zeros at one end. `bit_after` gives the position that follows so many of them.
fn zeros_from(a: &Term, bit_after: impl Fn(u32) -> u32) -> Term {
    let width = a.sort.width();
    (0..width).rev().fold(count(width), |rest, zeros| {
        has_bit(a, bit_after(zeros)).choose(&count(zeros), &rest)
    })
}

fn logarithm(a: &Term, base: u128) -> Term {
    let sort = a.sort;
    let powers = (1..).map_while(|exponent| {
        Some((
            exponent,
            base.checked_pow(exponent)
                .filter(|&power| power <= sort.max())?,
        ))
    });
    powers.fold(count(0), |lower, (exponent, power)| {
        Term::constant(sort, power)
            .le(a)
            .choose(&count(exponent), &lower)
    })
}

/// `amount` is unsigned, and as wide as `a`.
fn rotate_left(a: &Term, amount: &Term) -> Term {
    let (bits, last) = (a.cast(amount.sort), i128::from(a.sort.width()) - 1);
    let left = amount.with(Op::And, last);
    bits.binary(Op::Shl, &left)
        .or(&bits.binary(Op::Shr, &left.unary(Op::Neg).with(Op::And, last)))
        .cast(a.sort)
}
