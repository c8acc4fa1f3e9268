//! Each family of invariants, with a hit and a near miss.

use fastrand::Rng;

use super::{draw, stated};

/// The invariant is found in 400 such calls, and not once the near miss is among them.
#[track_caller]
fn row(invariant: &str, signature: &str, near_miss: &str, call: impl Fn(&mut Rng) -> String) {
    let mut texts = draw(400, 7, call);
    let found = stated(signature, &texts);
    assert!(
        found.iter().any(|text| text == invariant),
        "`{invariant}` is not in {found:#?}"
    );
    texts.insert(200, near_miss.to_owned());
    let found = stated(signature, &texts);
    assert!(
        found.iter().all(|text| text != invariant),
        "`{invariant}` is_storable {near_miss}"
    );
}

fn int(rng: &mut Rng) -> i64 {
    rng.i64(-500..500)
}

fn list(rng: &mut Rng) -> Vec<i64> {
    (0..rng.usize(2..7)).map(|_| int(rng)).collect()
}

const X: &str = "(x: i64, other: i64)";
const XY: &str = "(x: i64, y: i64)";
const XYZ: &str = "(x: i64, y: i64, z: i64)";
const LIST: &str = "(xs: Vec<i64>, other: i64)";
const LISTS: &str = "(xs: Vec<i64>, ys: Vec<i64>)";

fn one(invariant: &str, near_miss: i64, x: impl Fn(&mut Rng) -> i64) {
    row(invariant, X, &format!("({near_miss}, 0)"), |rng| {
        format!("{:?}", (x(rng), int(rng)))
    });
}

fn two(invariant: &str, near_miss: &str, y: impl Fn(i64, &mut Rng) -> i64) {
    row(invariant, XY, near_miss, |rng| {
        let x = int(rng);
        format!("{:?}", (x, y(x, rng)))
    });
}

fn three(invariant: &str, near_miss: &str, xyz: impl Fn(i64, i64) -> (i64, i64, i64)) {
    row(invariant, XYZ, near_miss, |rng| {
        format!("{:?}", xyz(int(rng), int(rng)))
    });
}

fn one_list(invariant: &str, near_miss: &str, change: impl Fn(&mut Vec<i64>)) {
    row(invariant, LIST, &format!("({near_miss}, 0)"), |rng| {
        let mut xs = list(rng);
        change(&mut xs);
        format!("{:?}", (xs, int(rng)))
    });
}

fn two_lists(invariant: &str, near_miss: &str, ys: impl Fn(&[i64], &mut Rng) -> Vec<i64>) {
    row(invariant, LISTS, near_miss, |rng| {
        let xs = list(rng);
        format!("{:?}", (&xs, ys(&xs, rng)))
    });
}

#[test]
fn any_variable() {
    one("x == 7", 8, |_| 7);
    one("matches!(x, 2 | 3 | 5)", 7, |rng| [2, 3, 5][rng.usize(..3)]);
    row(
        "x.is_none()",
        "(x: Option<u8>, other: i64)",
        "(Some(1), 0)",
        |rng| format!("(None, {})", int(rng)),
    );
    row(
        "matches!(x, Fast | Safe)",
        "(x: Mode, other: i64)",
        "(Slow { rounds: 1 }, 0)",
        |rng| format!("({}, {})", ["Fast", "Safe"][rng.usize(..2)], int(rng)),
    );
    row(
        r#"matches!(x, "EUR" | "USD")"#,
        "(x: &str, other: i64)",
        r#"("eur", 0)"#,
        |rng| format!("{:?}", (["EUR", "USD"][rng.usize(..2)], int(rng))),
    );
}

#[test]
fn one_number() {
    one("x >= 1", 0, |rng| rng.i64(1..=20));
    one("x <= 20", 21, |rng| rng.i64(1..=20));
    one("x != 0", 0, |rng| rng.i64(1..=20) * [-1, 1][rng.usize(..2)]);
    one("x % 4 == 1", 6, |rng| rng.i64(0..500) * 4 + 1);
    one("x.rem_euclid(4) == 1", -1, |rng| int(rng) * 4 + 1);
    one("x % 5 != 2", 7, |rng| {
        rng.i64(0..500) * 5 + [0, 1, 3, 4][rng.usize(..4)]
    });
    row("x <= 1.5", "(x: f64, other: i64)", "(1.51, 0)", |rng| {
        format!("{:?}", ((rng.f64() * 2.0).min(1.5), int(rng)))
    });
}

#[test]
fn two_numbers() {
    two("y == 3 * x - 2", "(1, 2)", |x, _| 3 * x - 2);
    two("x < y", "(4, 4)", |x, rng| x + rng.i64(1..50));
    two("x <= y", "(4, 3)", |x, rng| x + rng.i64(0..20));
    two("x > y", "(4, 4)", |x, rng| x - rng.i64(1..50));
    two("x >= y", "(3, 4)", |x, rng| x - rng.i64(0..20));
    two("y == x", "(3, 4)", |x, _| x);
    two("y == x.abs()", "(-3, -3)", |x, _| x.abs());
    two("x + y == 10", "(5, 6)", |x, _| 10 - x);
    two("x + y <= 100", "(50, 51)", |x, rng| {
        100 - x - rng.i64(0..12)
    });
    two("(x + y) % 2 == 0", "(2, 1)", |x, rng| x + 2 * int(rng));
    row("x != y", XYZ, "(3, 3, 0)", |rng| {
        let x = rng.i64(0..8);
        format!("{:?}", (x, (x + rng.i64(1..8)) % 8, int(rng)))
    });
    row(
        "result == 1.8 * x + 32.0",
        "(x: f32) -> f32",
        "(10.0,) -> 50.1",
        |rng| {
            let x = rng.f32() * 100.0;
            format!("({:?},) -> {:?}", f64::from(x), f64::from(x * 1.8 + 32.0))
        },
    );
}

#[test]
fn three_numbers() {
    three("z == 2 * x - 3 * y + 1", "(1, 1, 1)", |x, y| {
        (x, y, 2 * x - 3 * y + 1)
    });
    // The other two forms of the plane are written with the last variable on the left, too.
    three("3 * z == y - 2 * x - 1", "(1, 1, 1)", |x, z| {
        (x, 2 * x + 3 * z + 1, z)
    });
    three("z == x - y - 4", "(1, 1, 1)", |y, z| (y + z + 4, y, z));
    three("z == x.max(y)", "(1, 2, 1)", |x, y| (x, y, x.max(y)));
    three("z == x * y", "(2, 3, 5)", |x, y| (x, y, x * y));
}

#[test]
fn one_sequence() {
    one_list("xs.iter().all(|e| e >= -9)", "[-10]", |xs| {
        xs.iter_mut().for_each(|x| *x %= 10)
    });
    one_list("xs.iter().all(|e| e <= 9)", "[10]", |xs| {
        xs.iter_mut().for_each(|x| *x %= 10)
    });
    one_list("xs <= [400, 400]", "[400, 401]", |xs| {
        *xs = xs.clone().min(vec![400, 400])
    });
    one_list("xs.is_sorted()", "[2, 1]", |xs| xs.sort_unstable());
    one_list("xs.iter().rev().is_sorted()", "[1, 2]", |xs| {
        xs.sort_by_key(|x| -x)
    });
    one_list("xs.windows(2).all(|w| w[0] == w[1])", "[1, 1, 2]", |xs| {
        *xs = vec![xs[0]; xs.len()]
    });
    one_list("xs.iter().all(|e| e % 3 == 0)", "[3, 4]", |xs| {
        xs.iter_mut().for_each(|x| *x *= 3)
    });
}

#[test]
fn two_sequences() {
    let shifted = |low: i64, high: i64| {
        move |xs: &[i64], rng: &mut Rng| xs.iter().map(|x| x + rng.i64(low..=high)).collect()
    };
    two_lists(
        "xs.iter().zip(ys).all(|(l, r)| r == 2 * l + 1)",
        "([1, 2], [3, 4])",
        |xs, _| xs.iter().map(|x| 2 * x + 1).collect(),
    );
    two_lists(
        "xs.iter().zip(ys).all(|(l, r)| l < r)",
        "([1, 2], [2, 2])",
        shifted(1, 9),
    );
    two_lists(
        "xs.iter().zip(ys).all(|(l, r)| l <= r)",
        "([1, 2], [2, 1])",
        shifted(0, 9),
    );
    two_lists(
        "xs.iter().zip(ys).all(|(l, r)| l > r)",
        "([2, 2], [1, 2])",
        shifted(-9, -1),
    );
    two_lists(
        "xs.iter().zip(ys).all(|(l, r)| l >= r)",
        "([2, 2], [1, 3])",
        shifted(-9, 0),
    );
    row(
        "xs.iter().zip(ys).all(|(l, r)| l != r)",
        LISTS,
        "([0, 1], [1, 1])",
        |rng| {
            let pairs = (0..4)
                .map(|_| (rng.i64(0..4), rng.i64(1..4)))
                .map(|(x, step)| (x, (x + step) % 4));
            format!("{:?}", pairs.unzip::<_, _, Vec<_>, Vec<_>>())
        },
    );
    two_lists("ys == xs", "([1, 2], [1, 3])", |xs, _| xs.to_vec());
    two_lists("ys.iter().rev().eq(xs)", "([1, 2], [1, 2])", |xs, _| {
        xs.iter().rev().copied().collect()
    });
    two_lists(
        "xs.windows(ys.len()).any(|w| w == ys)",
        "([1, 2, 3], [1, 3])",
        |xs, rng| xs[rng.usize(..xs.len() - 1)..][..2].to_vec(),
    );
    two_lists(
        "ys.windows(xs.len()).any(|w| w == xs)",
        "([1, 3], [1, 2, 3])",
        |xs, rng| [&list(rng), xs, &list(rng)].concat(),
    );
    row(
        "result.starts_with(name)",
        "(name: &str) -> String",
        r#"("a",) -> "ba""#,
        |rng| format!(r#"("{0}",) -> "{0}.png""#, int(rng)),
    );
}

#[test]
fn a_sequence_and_a_number() {
    let with = |pick: fn(&[i64], &mut Rng) -> i64| {
        move |rng: &mut Rng| {
            let xs = list(rng);
            format!("{:?}", (&xs, pick(&xs, rng)))
        }
    };
    row(
        "xs.contains(&other)",
        LIST,
        "([1, 3], 2)",
        with(|xs, rng| xs[rng.usize(..xs.len())]),
    );
    row(
        "other == xs.iter().sum()",
        LIST,
        "([1, 3], 5)",
        with(|xs, _| xs.iter().sum()),
    );
}
