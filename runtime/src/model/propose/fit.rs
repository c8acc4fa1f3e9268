//! The line or the plane through some points, written with the smallest whole coefficients.

use crate::model::evaluate::binary;
use crate::model::{Datum, Op, Term};

/// Larger ones come from a fit through too few points, and not from a program.
const LARGEST_DENOMINATOR: i128 = 1_000;
const LARGEST_COEFFICIENT: f64 = 1e12;
/// How many points the fit is made from. The caller checks it on all.
const POINTS: usize = 24;

/// The equation of `output` in one or two `inputs`, none of them with a coefficient of zero. Each
/// point has the two inputs, of which the second may be a constant, and then the output.
pub(super) fn equation<'v>(
    output: &Term,
    inputs: &[&Term],
    mut points: impl Iterator<Item = [Datum<'v>; 3]>,
) -> Option<Term> {
    let origin = points.next()?;
    let mut offsets = Vec::new();
    for point in points {
        let along = |axis: usize| binary(Op::Subtract, point[axis], origin[axis])?.number();
        let offset = [along(0)?, along(1)?, along(2)?];
        if offset != [0.0; 3] && !offsets.contains(&offset) {
            offsets.push(offset);
            // Most points are on no plane, which the first few show.
            if offsets.len() == POINTS || (offsets.len() == 3 && is_scattered(&offsets)) {
                break;
            }
        }
    }
    // With no point to spare, anything fits.
    (offsets.len() > inputs.len()).then_some(())?;
    let slopes = slopes(&offsets, inputs.len())?;
    let slopes = &slopes[..inputs.len()];
    let is_integral = origin.iter().all(|value| value.integer().is_some());
    let (scale, coefficients) = if is_integral {
        whole(slopes)?
    } else {
        (
            1,
            slopes
                .iter()
                .map(|&slope| Datum::Float(rounded(slope)))
                .collect(),
        )
    };
    let mut constant = binary(Op::Multiply, origin[2], Datum::Int(scale))?;
    for (&coefficient, input) in coefficients.iter().zip(origin) {
        constant = binary(
            Op::Subtract,
            constant,
            binary(Op::Multiply, coefficient, input)?,
        )?;
    }
    if let Datum::Float(number) = &mut constant {
        *number = if number.abs() < 1e-5 {
            0.0
        } else {
            rounded(*number)
        };
    }
    let parts = coefficients
        .into_iter()
        .zip(inputs.iter().copied().map(Some));
    let sum = sum(parts.chain([(constant, None)]).collect())?;
    Some(Op::Equal.of([&product(Datum::Int(scale), Some(output)), &sum]))
}

fn is_scattered(offsets: &[[f64; 3]]) -> bool {
    let [a, b, c] = [offsets[0], offsets[1], offsets[2]];
    let products = [0, 1, 2].map(|axis| {
        let (next, last) = ((axis + 1) % 3, (axis + 2) % 3);
        [a[axis] * b[next] * c[last], -a[axis] * b[last] * c[next]]
    });
    let products = products.as_flattened();
    products.iter().sum::<f64>().abs()
        > 1e-3 * products.iter().map(|product| product.abs()).sum::<f64>()
}

/// Solved from the offsets that span most, and checked against the others.
fn slopes(offsets: &[[f64; 3]], inputs: usize) -> Option<[f64; 2]> {
    let widest = |size: &dyn Fn(&[f64; 3]) -> f64| {
        offsets
            .iter()
            .max_by(|one, other| size(one).abs().total_cmp(&size(other).abs()))
    };
    let [x, y, z] = *widest(&|offset| offset[0])?;
    let slopes = if inputs == 1 {
        [z / x, 0.0]
    } else {
        let [u, v, w] = *widest(&|offset| x * offset[1] - y * offset[0])?;
        let area = x * v - y * u;
        [(z * v - y * w) / area, (x * w - z * u) / area]
    };
    let fits = |[x, y, z]: &[f64; 3]| {
        let parts = [slopes[0] * x, slopes[1] * y, -z];
        parts.iter().sum::<f64>().abs() <= 1e-3 * parts.iter().map(|part| part.abs()).sum::<f64>()
    };
    let is_sound = |slope: &f64| (1e-9..LARGEST_COEFFICIENT).contains(&slope.abs());
    (slopes[..inputs].iter().all(is_sound) && offsets.iter().all(fits)).then_some(slopes)
}

fn whole(slopes: &[f64]) -> Option<(i128, Vec<Datum<'static>>)> {
    (1..=LARGEST_DENOMINATOR).find_map(|scale| {
        let coefficients = slopes.iter().map(|slope| {
            let scaled = slope * scale as f64;
            let is_whole = (scaled - scaled.round()).abs() < 1e-9 * scaled.abs();
            is_whole.then_some(Datum::Int(scaled.round() as i128))
        });
        Some((scale, coefficients.collect::<Option<_>>()?))
    })
}

/// Rounds to as few digits as keep the number within the error of an `f32` fit.
fn rounded(number: f64) -> f64 {
    let candidates = (0..7).filter_map(|digits| format!("{number:.digits$e}").parse().ok());
    let mut candidates =
        candidates.filter(|short: &f64| (short - number).abs() <= 2e-6 * number.abs());
    candidates.next().unwrap_or(number)
}

fn product(coefficient: Datum, factor: Option<&Term>) -> Term {
    let constant = Term::Constant(coefficient.to_value());
    match factor {
        None => constant,
        Some(factor) if coefficient.number() == Some(1.0) => factor.clone(),
        Some(factor) if coefficient.number() == Some(-1.0) => Op::Negate.of([factor]),
        Some(factor) => Op::Multiply.of([&constant, factor]),
    }
}

/// What is added comes first, so that it reads `10 - x` and not `-x + 10`.
fn sum(mut parts: Vec<(Datum, Option<&Term>)>) -> Option<Term> {
    parts.retain(|(coefficient, _)| coefficient.number() != Some(0.0));
    let is_negative = |coefficient: &Datum| coefficient.number() < Some(0.0);
    let first = parts
        .iter()
        .position(|(coefficient, _)| !is_negative(coefficient));
    let (coefficient, factor) = parts.remove(first.unwrap_or(0));
    parts.into_iter().try_fold(
        product(coefficient, factor),
        |sum, (coefficient, factor)| {
            Some(if is_negative(&coefficient) {
                let size = binary(Op::Subtract, Datum::Int(0), coefficient)?;
                Op::Subtract.of([&sum, &product(size, factor)])
            } else {
                Op::Add.of([&sum, &product(coefficient, factor)])
            })
        },
    )
}
