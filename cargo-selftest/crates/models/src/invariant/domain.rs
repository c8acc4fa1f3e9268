//! The boundary values and the normal values that a suite needs for each invariant.

use selftest::model::{Op, Term};
use selftest::value::Value;

/// The conditions of which some test must meet each. Equations ask for none.
pub fn classes(
    invariant: &Term,
    others: &[&Term],
    is_integer: &dyn Fn(&Term) -> bool,
) -> Vec<Term> {
    let Term::Apply(op, operands) = invariant else {
        return Vec::new();
    };
    let (zero, number) = (Term::integer(0), Term::integer);
    if let [first, Term::Constant(_), ..] = &operands[..]
        && let Some([x, y]) = summands(first)
    {
        let [x_set, y_set] = [x, y].map(|part| Op::Unequal.of([part, &zero]));
        return vec![
            Op::Equal.of([x, &zero]),
            Op::Equal.of([y, &zero]),
            Op::And.of([&x_set, &y_set]),
        ];
    }
    match (op, &operands[..]) {
        (Op::OneOf, [x, choices @ ..]) if choices.len() > 1 => {
            let is = |choice: &Term| match choice {
                Term::Constant(Value::Record { .. }) => Op::OneOf.of([x, choice]),
                _ => Op::Equal.of([x, choice]),
            };
            choices.iter().map(is).collect()
        }
        (Op::AtLeast | Op::AtMost, [x, Term::Constant(bound)]) => of_bound(*op, x, bound, others),
        (
            Op::Unequal,
            [
                residue @ Term::Apply(_, parts),
                Term::Constant(Value::Int(gap)),
            ],
        ) => {
            let Some(Term::Constant(Value::Int(modulus @ 1..))) = parts.last() else {
                return Vec::new();
            };
            let beside = [gap.saturating_sub(1), gap.saturating_add(1)];
            let below = (beside[0] > 0).then(|| Op::Less.of([residue, &number(beside[0])]));
            let above =
                (beside[1] < modulus - 1).then(|| Op::Greater.of([residue, &number(beside[1])]));
            let beside =
                beside.map(|value| Op::Equal.of([residue, &number(value.rem_euclid(*modulus))]));
            below.into_iter().chain(beside).chain(above).collect()
        }
        (Op::Unequal, [x, Term::Constant(Value::Int(0))]) => [
            (Op::Less, -1),
            (Op::Equal, -1),
            (Op::Equal, 1),
            (Op::Greater, 1),
        ]
        .map(|(op, value)| op.of([x, &number(value)]))
        .into(),
        (Op::Less | Op::AtMost | Op::Greater | Op::AtLeast | Op::Unequal, [x, y]) => {
            of_comparison(*op, x, y, is_integer(x))
        }
        (Op::AllPairs, [left, right, relation]) => {
            let has_items = Op::Unequal.of([left, &Term::Constant(Value::Seq(Vec::new()))]);
            let for_all =
                |class: Term| Op::And.of([&has_items, &Op::AllPairs.of([left, right, &class])]);
            classes(relation, &[], &|_| is_integer(left))
                .into_iter()
                .map(for_all)
                .collect()
        }
        (Op::HasSlice | Op::HasText, [whole, part]) => {
            vec![
                Op::StartsWith.of([whole, part]),
                op.of([&Op::Inner.of([whole]), part]),
                Op::EndsWith.of([whole, part]),
            ]
        }
        (Op::HasItem, [list, item]) => {
            let [first, last] =
                [Op::First, Op::Last].map(|end| Op::Equal.of([&end.of([list]), item]));
            vec![first, op.of([&Op::Inner.of([list]), item]), last]
        }
        _ => Vec::new(),
    }
}

/// The two variables of `x + y` or `(x + y) % m`.
fn summands(term: &Term) -> Option<[&Term; 2]> {
    match term {
        Term::Apply(Op::Add, operands) => Some([operands.first()?, operands.last()?]),
        Term::Apply(Op::Remainder | Op::Modulo, operands) => summands(operands.first()?),
        _ => None,
    }
}

/// The classes of a bound: on it, one step inside it, and well inside both bounds.
fn of_bound(op: Op, x: &Term, bound: &Value, others: &[&Term]) -> Vec<Term> {
    let (inwards, inside, opposite) = match op {
        Op::AtLeast => (1, Op::Greater, Op::AtMost),
        _ => (-1, Op::Less, Op::AtLeast),
    };
    let on = Op::Equal.of([x, &Term::Constant(bound.clone())]);
    let next = match bound {
        Value::Int(bound) => bound.saturating_add(inwards),
        Value::Seq(_) => return Vec::new(),
        _ => return vec![on, inside.of([x, &Term::Constant(bound.clone())])],
    };
    let far = others.iter().find_map(|other| match other {
        Term::Apply(op, operands) if *op == opposite && operands[0] == *x => {
            operands[1].value(&[]).ok()?.integer()
        }
        _ => None,
    });
    let normal = match far.map(|far| far.saturating_sub(inwards)) {
        None => Some(inside.of([x, &Term::integer(next)])),
        Some(other) => (next.abs_diff(other) > 1).then(|| {
            let [low, high] = [next.min(other), next.max(other)].map(Term::integer);
            Op::And.of([&Op::Greater.of([x, &low]), &Op::Less.of([x, &high])])
        }),
    };
    [on, Op::Equal.of([x, &Term::integer(next)])]
        .into_iter()
        .chain(normal)
        .collect()
}

fn of_comparison(op: Op, x: &Term, y: &Term, are_integers: bool) -> Vec<Term> {
    let apart = |smaller: &Term, larger: &Term| {
        let next = Op::Add.of([smaller, &Term::integer(1)]);
        match are_integers {
            true => vec![
                Op::Equal.of([larger, &next]),
                Op::Greater.of([larger, &next]),
            ],
            false => vec![Op::Greater.of([larger, smaller])],
        }
    };
    let equal = vec![Op::Equal.of([x, y])];
    match op {
        Op::Less => apart(x, y),
        Op::AtMost => [equal, apart(x, y)].concat(),
        Op::Greater => apart(y, x),
        Op::AtLeast => [equal, apart(y, x)].concat(),
        _ => [apart(x, y), apart(y, x)].concat(),
    }
}
