//! Makes the data of a case easier to read, for as long as the case does what it is kept for.

use selftest::value::Value;
use selftest_base::exit::Result;
use selftest_cases::case::Case;

use super::leaves;
use super::mutate::with_part;

const MOST_TRIES: usize = 1_500;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aim {
    /// Small numbers stay, since arithmetic on zero and one hides its faults.
    Readable,
    Smallest,
}

/// Each is simpler than the value, and the boldest come first.
pub fn simpler(value: &Value, aim: Aim) -> Vec<Value> {
    match value {
        Value::Int(number) if aim == Aim::Readable && number.unsigned_abs() <= 100 => Vec::new(),
        Value::Int(number) => {
            let small = if aim == Aim::Smallest {
                [0, 1, 2]
            } else {
                [3, 12, 100]
            };
            let round = (1..38)
                .rev()
                .map(|digits| number - number % 10_i128.pow(digits));
            let closer = (1..127)
                .map(|halvings| number - number / (1 << halvings))
                .chain([number - number.signum()]);
            let all = small
                .into_iter()
                .chain(round.filter(|round| *round != 0))
                .chain(closer.filter(|_| aim == Aim::Smallest));
            all.filter(|new| new.unsigned_abs() < number.unsigned_abs())
                .map(Value::Int)
                .collect()
        }
        Value::Float(bits) => {
            let old = f64::from_bits(*bits);
            let length = |number: f64| {
                if number.is_finite() {
                    format!("{number}").len().max(4)
                } else {
                    99
                }
            };
            let rounded = [2.5, -2.5, old.round(), (old * 100.0).round() / 100.0];
            rounded
                .into_iter()
                .filter(|new| length(*new) < length(old))
                .map(|new| Value::Float(new.to_bits()))
                .collect()
        }
        Value::Str(text) => {
            let characters: Vec<char> = text.chars().collect();
            let odd = (0..characters.len()).filter(|&at| !characters[at].is_ascii_alphanumeric());
            let plainer = odd.map(|at| [&characters[..at], &['a'], &characters[at + 1..]].concat());
            shorter(&characters)
                .chain(plainer)
                .map(|text| Value::Str(text.into_iter().collect()))
                .collect()
        }
        _ => {
            let fewer = match value {
                Value::Seq(items) => shorter(items).map(Value::Seq).collect(),
                Value::Record { .. }
                    if aim == Aim::Smallest && value.children().next().is_some() =>
                {
                    vec![Value::from_debug("None")]
                }
                _ => Vec::new(),
            };
            let parts = value.children().enumerate().flat_map(|(at, part)| {
                simpler(part, aim)
                    .into_iter()
                    .map(move |part| with_part(value, at, part))
            });
            fewer.into_iter().chain(parts).collect()
        }
    }
}

fn shorter<T: Clone>(items: &[T]) -> impl Iterator<Item = Vec<T>> {
    let chunks = std::iter::successors(Some(items.len()), |chunk| {
        (*chunk > 1).then(|| chunk.div_ceil(2))
    });
    chunks.filter(|chunk| *chunk > 0).flat_map(move |chunk| {
        (0..items.len())
            .step_by(chunk)
            .map(move |start| [&items[..start], &items[items.len().min(start + chunk)..]].concat())
    })
}

pub fn simplified(
    mut case: Case,
    aim: Aim,
    still_does: &mut dyn FnMut(&Case) -> Result<bool>,
) -> Result<Case> {
    let (mut tries, mut position) = (0, 0);
    while let Some((_, value)) = leaves::leaves(&case).get(position) {
        let options = simpler(value, aim)
            .into_iter()
            .filter_map(|new| leaves::with(&case, position, &new));
        let mut better = None;
        for option in options.take(MOST_TRIES - tries) {
            tries += 1;
            if option != case && still_does(&option)? {
                better = Some(option);
                break;
            }
        }
        match better {
            Some(better) => case = better,
            None => position += 1,
        }
    }
    Ok(case)
}

#[cfg(test)]
mod tests {
    use super::*;
    use selftest_base::ty::Ty;
    use selftest_cases::case::{Expr, Part, Step};

    fn check(ty: &str, value: &str, aim: Aim, holds: fn(&Value) -> bool) -> String {
        let data = Expr::Data {
            value: Value::from_debug(value),
            ty: Ty::parse(ty),
            typed: false,
        };
        let case = Case {
            steps: vec![Step::new(0, Part::Target, data, Ty::UNIT)],
            ..Case::default()
        };
        let case = simplified(case, aim, &mut |case| Ok(holds(leaves::leaves(case)[0].1))).unwrap();
        leaves::leaves(&case)[0].1.to_string()
    }

    #[test]
    fn a_witness_is_the_smallest_and_a_test_only_readable() {
        let is_large = |value: &Value| *value >= Value::Int(70_001);
        assert_eq!(check("u32", "4294967295", Aim::Smallest, is_large), "70001");
        assert_eq!(
            check("u32", "4294967295", Aim::Readable, is_large),
            "4000000000"
        );
        assert_eq!(check("u32", "7", Aim::Readable, |_| true), "7");
        let has_dash = |value: &Value| matches!(value, Value::Str(text) if text.len() > 1 && text.ends_with('-'));
        assert_eq!(
            check("&str", r#""x\n🦀-""#, Aim::Readable, has_dash),
            r#""a-""#
        );
    }
}
