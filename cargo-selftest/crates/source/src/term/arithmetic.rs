//! The value of each operation. `solver::smt` says the same to z3.

use super::{Op, Sort};

/// `operand` is the sort of the first operand.
pub fn evaluate(op: Op, result: Sort, operand: Sort, [a, b, c]: [u128; 3]) -> u128 {
    let bits = match op {
        Op::Labelled => a,
        Op::Choose if a != 0 => b,
        Op::Choose => c,
        Op::Cast => cast(a, operand, result),
        _ if operand.is_float() => on_floats(op, operand, operand.float(a), operand.float(b)),
        _ => on_integers(op, operand, a, b),
    };
    bits & result.mask()
}

fn cast(bits: u128, from: Sort, to: Sort) -> u128 {
    let extended = from.extended(bits);
    match (from, to) {
        (Sort::Float(_), Sort::Float(_)) => to.float_bits(from.float(bits)),
        (Sort::Float(_), Sort::Signed(_)) => {
            (from.float(bits) as i128).clamp(to.extended(to.min()), to.max() as i128) as u128
        }
        (Sort::Float(_), _) => (from.float(bits) as u128).min(to.max()),
        // Going through `f64` would round twice.
        (Sort::Signed(_), Sort::Float(32)) => (extended as f32).to_bits().into(),
        (_, Sort::Float(32)) => (bits as f32).to_bits().into(),
        (Sort::Signed(_), Sort::Float(_)) => to.float_bits(extended as f64),
        (_, Sort::Float(_)) => to.float_bits(bits as f64),
        _ => extended as u128,
    }
}

/// An `f64` is wide enough that these round only once for an `f32`.
fn on_floats(op: Op, sort: Sort, a: f64, b: f64) -> u128 {
    sort.float_bits(match op {
        Op::Eq => return (a == b).into(),
        Op::Lt => return (a < b).into(),
        Op::Le => return (a <= b).into(),
        Op::IsSignNegative => return a.is_sign_negative().into(),
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a * b,
        Op::Div => a / b,
        Op::Rem => a % b,
        Op::Neg => -a,
        Op::Abs => a.abs(),
        Op::Sqrt => a.sqrt(),
        Op::Floor => a.floor(),
        Op::Ceil => a.ceil(),
        Op::Round => a.round(),
        Op::Trunc => a.trunc(),
        _ => a,
    })
}

/// A zero divisor gives what it gives in SMT-LIB. The interpreter panics before that.
fn on_integers(op: Op, sort: Sort, a: u128, b: u128) -> u128 {
    let (x, y, is_signed) = (sort.extended(a), sort.extended(b), sort.is_signed());
    let overflows = |signed: Option<i128>, unsigned: Option<u128>| match is_signed {
        true => signed.is_none_or(|exact| sort.extended(exact as u128 & sort.mask()) != exact),
        false => unsigned.is_none_or(|exact| exact > sort.max()),
    };
    let shift = b.min(128) as u32;
    match op {
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::Div if b == 0 && is_signed && x < 0 => 1,
        Op::Div if b == 0 => u128::MAX,
        Op::Rem if b == 0 => a,
        Op::Div if is_signed => x.wrapping_div(y) as u128,
        Op::Rem if is_signed => x.wrapping_rem(y) as u128,
        Op::Div => a / b,
        Op::Rem => a % b,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a.unbounded_shl(shift),
        Op::Shr if is_signed => x.unbounded_shr(shift) as u128,
        Op::Shr => a.unbounded_shr(shift),
        Op::Not => !a,
        Op::Neg => a.wrapping_neg(),
        Op::Eq => (a == b).into(),
        Op::Lt => if is_signed { x < y } else { a < b }.into(),
        Op::Le => if is_signed { x <= y } else { a <= b }.into(),
        Op::AddOverflows => overflows(x.checked_add(y), a.checked_add(b)).into(),
        Op::SubOverflows => overflows(x.checked_sub(y), a.checked_sub(b)).into(),
        Op::MulOverflows => overflows(x.checked_mul(y), a.checked_mul(b)).into(),
        _ => a,
    }
}
