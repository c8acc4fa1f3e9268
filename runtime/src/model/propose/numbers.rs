//! Relations between two or three numbers.

use std::cmp::Ordering;

use super::{Column, Family, Sieve, fit, single};
use crate::model::evaluate::binary;
use crate::model::{Datum, Op, Term};

const FUNCTIONS: [Op; 4] = [Op::Negate, Op::Abs, Op::Signum, Op::CountOnes];
const SYMMETRIC: [Op; 7] = [
    Op::Min,
    Op::Max,
    Op::Multiply,
    Op::AbsDiff,
    Op::BitAnd,
    Op::BitOr,
    Op::BitXor,
];
const ASYMMETRIC: [Op; 4] = [Op::SaturatingSub, Op::Divide, Op::Remainder, Op::Power];

/// How `x` compares with `y`, and the line between them.
pub(super) fn relations([x, y]: [&Term; 2], pairs: &[(Datum, Datum)]) -> Vec<(Family, Term)> {
    let mut seen = [false; 3];
    for &(x, y) in pairs {
        match x.compare(y) {
            Some(Ordering::Less) => seen[0] = true,
            Some(Ordering::Equal) => seen[1] = true,
            Some(Ordering::Greater) => seen[2] = true,
            None => return Vec::new(),
        }
    }
    let are_integers = pairs.iter().all(|(x, _)| x.integer().is_some());
    let ops: &[Op] = match seen {
        [true, false, false] => &[Op::Less, Op::AtMost, Op::Unequal],
        [true, true, false] => &[Op::AtMost],
        [false, false, true] => &[Op::Greater, Op::AtLeast, Op::Unequal],
        [false, true, true] => &[Op::AtLeast],
        [true, false, true] => &[Op::Unequal],
        [false, _, false] => return Vec::new(),
        [true, true, true] => &[],
    };
    let ops = ops.iter().filter(|op| are_integers || **op != Op::Unequal);
    let line = fit::equation(y, &[x], pairs.iter().map(|&(x, y)| [x, Datum::Int(0), y]));
    ops.map(|op| (Family::Comparison, op.of([x, y])))
        .chain(line.map(|line| (Family::Line, line)))
        .collect()
}

pub(super) fn of_two(earlier: &Column, later: &Column, sieve: &mut Sieve) {
    let (x, y) = (&earlier.term, &later.term);
    if let (Datum::Bool(_), Datum::Bool(_)) = (earlier.kind, later.kind) {
        sieve.equate(Family::Function, y, &Op::Not.of([x]));
    }
    if !earlier.is_number() || !earlier.is_like(later) {
        return;
    }
    let pairs = earlier.zip(later);
    let sums = pairs.iter().map(|&(x, y)| binary(Op::Add, x, y));
    let sums: Vec<Datum> = sums.collect::<Option<_>>().unwrap_or_default();
    let is_constant_sum = sums.iter().all(|sum| *sum == sums[0]);
    for (family, term) in single::facts(&Op::Add.of([x, y]), &sums) {
        sieve.offer(family, term);
    }
    for (family, term) in relations([x, y], &pairs) {
        // `x + y == 10` says it better than `y == 10 - x`.
        if family != Family::Line || !is_constant_sum {
            sieve.offer(family, term);
        }
    }
    for (input, output) in [(x, y), (y, x)] {
        let square = Op::Multiply.of([input, input]);
        for function in FUNCTIONS.map(|op| op.of([input])).iter().chain([&square]) {
            sieve.equate(Family::Function, output, function);
        }
    }
}

pub(super) fn of_three(columns: &[&Column], sieve: &mut Sieve) {
    for (third, z) in columns.iter().enumerate() {
        for (second, y) in columns[..third]
            .iter()
            .enumerate()
            .filter(|(_, y)| y.is_like(z))
        {
            for x in columns[..second].iter().filter(|x| x.is_like(z)) {
                let plane = fit::equation(&z.term, &[&x.term, &y.term], points([x, y, z]));
                if let Some(plane) = plane {
                    sieve.offer(Family::Plane, plane);
                }
                for arrangement in [[*x, *y, *z], [x, z, y], [y, z, x]] {
                    functions(arrangement, sieve);
                }
            }
        }
    }
}

fn points<'r>([x, y, z]: [&Column<'r>; 3]) -> impl Iterator<Item = [Datum<'r>; 3]> {
    let cells = x.cells.iter().zip(&y.cells).zip(&z.cells);
    cells.filter_map(|((x, y), z)| Some([(*x)?, (*y)?, (*z)?]))
}

fn functions([x, y, output]: [&Column; 3], sieve: &mut Sieve) {
    let forward = SYMMETRIC.iter().chain(&ASYMMETRIC).map(|op| (*op, x, y));
    for (op, x, y) in forward.chain(ASYMMETRIC.map(|op| (op, y, x))) {
        // Nearly all fail at once, so no term is built for them.
        let is_close = |[x, y, z]: [Datum; 3]| match (binary(op, x, y), z) {
            (Some(Datum::Float(got)), Datum::Float(z)) => {
                (got - z).abs() <= 1e-3 * z.abs().max(1.0)
            }
            (got, _) => got == Some(z),
        };
        if points([x, y, output]).take(4).all(is_close) {
            let function = op.of([&x.term, &y.term]);
            sieve.equate(Family::BinaryFunction, &output.term, &function);
        }
    }
}
