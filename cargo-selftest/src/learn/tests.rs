//! Each case is a signature, and calls written as `Debug` would: `"(1, [2, 3]) -> 4"`.

use std::collections::BTreeSet;
use std::sync::Arc;

use fastrand::Rng;
use selftest::model::Variables;
use selftest::recording::{Call, Outcome, Signature, Site};
use selftest::value::Value;

use super::Models;
use crate::criteria::{Criteria, Criterion};
use crate::index::cfg::Cfg;
use crate::index::{self, tests::tree_of};
use crate::invariant;
use crate::subject::Subject;
use crate::suite::Model;
use crate::ty::joined;

const TYPES: &str = "pub enum Mode { Fast, Safe, Slow { rounds: u8 } } pub struct Cart { items: Vec<u32>, limit: u32 }";

fn subject(signature: &str) -> Subject {
    let source = format!(
        "{TYPES}\n#[selftest::service] pub fn f{signature} {{}}\n#[selftest::service] pub fn outer() {{}}"
    );
    let cfg = Cfg::Build {
        set: BTreeSet::new(),
        has_build_script: false,
    };
    let index = index::build(&tree_of(&source, cfg).unwrap());
    Subject {
        by_id: (0..)
            .zip(&index.functions)
            .map(|(position, function)| (function.id.clone(), position))
            .collect(),
        index,
        linkable: true,
        edition: 2024,
        dependencies: BTreeSet::new(),
        has_tokio: false,
        has_hooks: true,
        constructors: Default::default(),
    }
}

/// `=>` comes before the first argument as the call left it. A call that starts with `outer` is made by that service.
fn calls(subject: &Subject, texts: &[String]) -> Vec<Call> {
    let [f, outer] = [0, 1].map(|position| {
        let function = &subject.index.functions[position];
        let recorded = |ty: &crate::ty::Ty| ty.to_string().replace("crate::", "shop::");
        let site = Site {
            package: "shop".into(),
            module: "shop".into(),
            file: "lib.rs".into(),
            line: function.line as u32,
            owner: None,
            trait_name: None,
            is_external: false,
            function: function.name.clone(),
        };
        let params = function
            .params
            .iter()
            .map(|param| (param.name.clone(), recorded(&param.ty)));
        Arc::new(Signature {
            site,
            self_type: None,
            generics: Vec::new(),
            params: params.collect(),
            result: recorded(&function.result),
        })
    });
    let mut calls = Vec::new();
    for (start, text) in (1..).step_by(2).zip(texts) {
        let (text, result) = text.split_once(" -> ").unwrap_or((text, "()"));
        let (args, after) = text
            .split_once(" => ")
            .map_or((text, None), |(args, after)| (args, Some(after)));
        let nested = args.strip_prefix("outer");
        let call = Call {
            signature: Arc::clone(&f),
            start,
            end: start,
            parent: nested.map(|_| start - 1),
            thread: 1,
            args: Value::from_debug(nested.unwrap_or(args))
                .children()
                .cloned()
                .collect(),
            after: after
                .iter()
                .map(|after| (0, Value::from_debug(after)))
                .collect(),
            outcome: Outcome::Returned(Value::from_debug(result)),
            truncated: false,
        };
        let around = Call {
            signature: Arc::clone(&outer),
            start: start - 1,
            parent: None,
            args: Vec::new(),
            after: Vec::new(),
            ..call.clone()
        };
        calls.extend([call].into_iter().chain(nested.map(|_| around)));
    }
    calls
}

fn with_models<T>(
    signature: &str,
    texts: &[String],
    committed: &[Model],
    look: impl FnOnce(&mut Models) -> T,
) -> T {
    let (subject, literals) = (subject(signature), ["EUR", "USD"].map(str::to_owned).into());
    let calls = calls(&subject, texts);
    let mut models = Models::new(&subject, &literals, committed.iter());
    models
        .learn(
            &|take| {
                calls
                    .iter()
                    .cloned()
                    .map(Some)
                    .chain([None])
                    .try_for_each(take)
            },
            &[],
        )
        .unwrap();
    look(&mut models)
}

fn stated(signature: &str, texts: &[String]) -> Vec<String> {
    with_models(signature, texts, &[], |models| {
        let service = &models.services[&0];
        let stated = service
            .values
            .claims
            .iter()
            .filter(|claim| claim.is_stated())
            .map(|claim| {
                let mut variables = Variables::default();
                assert_eq!(
                    invariant::parse(&claim.text, &mut variables)
                        .map(|term| term.text(&variables))
                        .as_ref(),
                    Ok(&claim.text)
                );
                claim
                    .caller
                    .iter()
                    .map(|caller| format!("{caller}: "))
                    .collect::<String>()
                    + &claim.text
            });
        stated.collect()
    })
}

fn draw(count: usize, seed: u64, call: impl Fn(&mut Rng) -> String) -> Vec<String> {
    let mut rng = Rng::with_seed(seed);
    (0..count).map(|_| call(&mut rng)).collect()
}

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
        "`{invariant}` survives {near_miss}"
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

#[test]
fn state_before_and_after_with_nothing_that_follows_from_it() {
    let texts = draw(300, 1, |rng| {
        let items: Vec<u32> = (0..rng.usize(..40)).map(|_| rng.u32(..)).collect();
        let (limit, item) = (rng.u32(..), rng.u32(..));
        let cart = |items: &[u32]| format!("Cart {{ items: {items:?}, limit: {limit} }}");
        format!(
            "({}, {item}) => {} -> Ok({})",
            cart(&items),
            cart(&[&items[..], &[item]].concat()),
            items.len()
        )
    });
    assert_eq!(
        stated(
            "(cart: &mut Cart, item: u32) -> Result<usize, Mode>",
            &texts
        ),
        [
            "item == after_ok(cart).items.last()?",
            "after_ok(cart).items.starts_with(cart.items)",
            "after_ok(cart).limit == cart.limit",
            "after_ok(cart).items.len() == cart.items.len() + 1",
            "result? == cart.items.len()",
        ]
    );
}

#[test]
fn independent_arguments_have_no_relation() {
    let signature = "(a: u8, b: i64, c: i64, d: u32, e: u32, f: f64, g: f64, h: bool, s: &str, xs: Vec<u8>, ys: Vec<u8>, k: usize)";
    for seed in 0..12 {
        let texts = draw(1_000, seed, |rng| {
            let mut bytes = || (0..rng.usize(..5)).map(|_| rng.u8(..4)).collect::<Vec<_>>();
            let (xs, ys, text) = (bytes(), bytes(), joined(bytes(), ""));
            let numbers = (
                rng.u8(..10),
                rng.i64(5..=30),
                rng.i64(..),
                rng.u32(29..500),
                rng.u32(1_000..2_000),
                rng.f64(),
                rng.f64() + 0.95,
            );
            format!(
                "{}, {}, {text:?}, {xs:?}, {ys:?}, {})",
                format!("{numbers:?}").trim_end_matches(')'),
                rng.bool(),
                rng.usize(..2)
            )
        });
        for text in stated(signature, &texts) {
            assert_eq!(
                invariant::parse(&text, &mut Variables::default())
                    .unwrap()
                    .variables()
                    .len(),
                1,
                "{text} with seed {seed}"
            );
        }
    }
}

#[test]
fn repeats_of_a_few_inputs_show_nothing_until_the_inputs_run_out() {
    assert_eq!(
        stated(
            XY,
            &draw(1_000, 1, |rng| format!("({0}, {0})", rng.i64(1..4)))
        ),
        [""; 0]
    );
    assert_eq!(
        stated(
            "(qty: u32)",
            &draw(1_000, 1, |rng| format!("({},)", rng.u32(1..=12)))
        ),
        ["qty >= 1", "qty <= 12"]
    );
    let sweep: Vec<String> = (1..500).map(|qty| format!("({qty},)")).collect();
    assert_eq!(stated("(qty: u32)", &sweep), [""; 0]);
}

#[test]
fn what_the_type_says_a_secret_and_a_text_from_the_traffic_are_left_out() {
    let texts = draw(500, 1, |rng| {
        format!(
            r#"({}, {:?}, "Ada", "x{}", {}, Cart {{ items: [], limit: {} }})"#,
            rng.u8(..),
            [rng.u32(..); 1],
            rng.u8(..9),
            ["Fast", "Safe", "Slow"][rng.usize(..3)],
            rng.u32(..)
        )
    });
    let signature = "(byte: u8, one: [u32; 1], name: &str, password: &str, mode: Mode, cart: Cart)";
    assert_eq!(
        stated(signature, &texts),
        ["name.len() == 3", "cart.items == []"]
    );
}

#[test]
fn a_caller_has_the_invariants_that_hold_only_for_it() {
    let texts = draw(600, 1, |rng| match rng.bool() {
        true => format!("outer({}, {})", rng.i64(1..=9), rng.u32(..)),
        false => format!("({}, {})", rng.i64(-9..=9), rng.u32(..)),
    });
    assert_eq!(
        stated("(qty: i64, id: u32)", &texts),
        ["qty >= -9", "qty <= 9", "outer: qty >= 1"]
    );
}

#[test]
fn the_order_of_the_calls_decides_nothing_and_a_rare_extreme_is_found_beyond_the_sample() {
    let mut texts = draw(30_000, 1, |rng| {
        format!("{:?}", (rng.i64(1..=2_000), rng.u32(..)))
    });
    let found = stated("(qty: i64, id: u32)", &texts);
    assert_eq!(found, ["qty >= 1", "qty <= 2000"]);
    texts.reverse();
    assert_eq!(stated("(qty: i64, id: u32)", &texts), found);
}

fn committed(invariants: &[&str]) -> [Model; 1] {
    let mut model = Model::new("f", "shop".to_owned(), None);
    model.set_invariants(invariants.iter().map(|text| (None, *text)));
    assert_eq!(model.flaw(), None);
    [model]
}

#[test]
fn each_invariant_asks_for_the_values_of_the_papers_table() {
    let table: [(&[&str], &[&str]); 13] = [
        (
            &["x == 1", "y == 2 * x", "x % 4 == 1", "xs.is_sorted()"],
            &[],
        ),
        (&["matches!(x, 1 | 2 | 3)"], &["x == 1", "x == 2", "x == 3"]),
        (
            &["x >= 1", "x <= 9"],
            &["x == 1", "x == 2", "x > 2 && x < 8", "x == 9", "x == 8"],
        ),
        (&["x != 0"], &["x < -1", "x == -1", "x == 1", "x > 1"]),
        (
            &["x % 7 != 3"],
            &["x % 7 < 2", "x % 7 == 2", "x % 7 == 4", "x % 7 > 4"],
        ),
        (&["x < y"], &["y == x + 1", "y > x + 1"]),
        (&["x <= y"], &["x == y", "y == x + 1", "y > x + 1"]),
        (&["x >= y"], &["x == y", "x == y + 1", "x > y + 1"]),
        (
            &["x != y"],
            &["y == x + 1", "y > x + 1", "x == y + 1", "x > y + 1"],
        ),
        (&["x + y <= 9"], &["x == 0", "y == 0", "x != 0 && y != 0"]),
        (
            &["xs.iter().zip(ys).all(|(l, r)| l < r)"],
            &[
                "xs != [] && xs.iter().zip(ys).all(|(l, r)| r == l + 1)",
                "xs != [] && xs.iter().zip(ys).all(|(l, r)| r > l + 1)",
            ],
        ),
        (
            &["ys.windows(xs.len()).any(|w| w == xs)"],
            &[
                "ys.starts_with(xs)",
                "ys[1..ys.len() - 1].windows(xs.len()).any(|w| w == xs)",
                "ys.ends_with(xs)",
            ],
        ),
        (
            &["xs.contains(&x)"],
            &[
                "xs.first()? == x",
                "xs[1..xs.len() - 1].contains(&x)",
                "xs.last()? == x",
            ],
        ),
    ];
    for (invariants, classes) in table {
        // The calls only show that the values are integers, and are left out of the check.
        let goals = with_models(
            "(x: i64, y: i64, xs: Vec<i64>, ys: Vec<i64>)",
            &["(1, 2, [1], [2])".to_owned()],
            &committed(invariants),
            |models| {
                models
                    .services
                    .get_mut(&0)
                    .unwrap()
                    .values
                    .claims
                    .iter_mut()
                    .for_each(|claim| claim.breach = Default::default());
                models.set_goals(&Criteria([Criterion::DomainValue].into()));
                models.services[&0]
                    .goals
                    .all
                    .iter()
                    .map(|goal| goal.text.replace('`', ""))
                    .collect::<Vec<_>>()
            },
        );
        assert_eq!(goals, classes);
    }
}

#[test]
fn a_violation_names_the_first_call_with_personal_data_disguised() {
    let texts = [
        r#"(3, "a") -> 1"#,
        r#"(0, "ada@mail.org") -> 2"#,
        r#"(-1, "b") -> 3"#,
    ]
    .map(str::to_owned);
    let violations = with_models(
        "(qty: i64, to: &str) -> u8",
        &texts,
        &committed(&["qty >= 1", "result <= 3", "gone == 1"]),
        |models| models.violations(),
    );
    let found: Vec<_> = violations
        .iter()
        .map(|found| {
            (
                found.invariant.as_deref(),
                &*found.detail,
                &*found.call,
                found.calls,
            )
        })
        .collect();
    assert_eq!(
        found,
        [(
            Some("qty >= 1"),
            "`qty` was 0",
            r#"f(qty: 0, to: "person1@example.com") -> 2"#,
            2
        )]
    );
}

#[test]
fn a_text_that_is_no_invariant_is_refused() {
    for (text, part) in [
        ("qty >= ", "qty >="),
        ("qty", "qty"),
        ("1 < 2", "1 < 2"),
        ("qty.frob() > 1", "qty.frob()"),
        ("(a > 1", "(a > 1"),
    ] {
        assert_eq!(
            invariant::parse(text, &mut Variables::default()),
            Err(part.to_owned())
        );
    }
    for text in [
        r#"(result.err()? as Late).by.len() == 2"#,
        r#"name == "a == \"b\" | (""#,
        "a - (b - c) < a - b - c",
        "c == '|'",
    ] {
        let mut variables = Variables::default();
        assert_eq!(
            invariant::parse(text, &mut variables)
                .unwrap()
                .text(&variables),
            text
        );
    }
}
