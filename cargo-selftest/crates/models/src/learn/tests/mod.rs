//! Each case is a signature, and calls written as `Debug` would: `"(1, [2, 3]) -> 4"`.

mod families;

use std::sync::Arc;

use fastrand::Rng;
use selftest::model::Variables;
use selftest::recording::{Call, Outcome, Signature, Site};
use selftest::value::Value;
use selftest_base::criteria::{Criteria, Criterion};
use selftest_cases::subject::Subject;
use selftest_cases::suite::Model;

use super::{Models, Shard};

const TYPES: &str = "pub enum Mode { Fast, Safe, Slow { rounds: u8 } } pub struct Cart { items: Vec<u32>, limit: u32 }";

fn subject(signature: &str) -> Subject {
    let source = format!(
        "{TYPES}\n#[selftest::service] pub fn f{signature} {{}}\n#[selftest::service] pub fn outer() {{}}"
    );
    Subject::of_source(&source)
}

/// `=>` comes before the first argument as the call left it. A call that starts with `outer` is made by that service.
fn calls(subject: &Subject, texts: &[String]) -> Vec<Call> {
    let [f, outer] = [0, 1].map(|position| {
        let function = &subject.index.functions[position];
        let recorded = |ty: &selftest_base::ty::Ty| ty.to_string().replace("crate::", "shop::");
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

fn everything(models: &Models) -> Vec<String> {
    let mut all = vec![format!("{:?}", models.violations())];
    for service in models.services.values() {
        let orders = service
            .calls
            .learned
            .as_ref()
            .and_then(|language| language.pattern.as_ref());
        all.push(format!("{orders:?} {:?}", service.calls.by_frequency));
        for claim in &service.values.claims {
            let calls = claim.is_learned().then_some(claim.calls);
            all.push(format!(
                "{:?} {} {calls:?} {}",
                claim.caller,
                claim.text,
                claim.is_stated()
            ));
        }
    }
    all
}

/// Whatever a test looks at, it is also learned in shards.
fn with_models<T>(
    signature: &str,
    texts: &[String],
    committed: &[Model],
    look: impl FnOnce(&mut Models) -> T,
) -> T {
    let (subject, literals) = (subject(signature), ["EUR", "USD"].map(str::to_owned).into());
    let learned = |shards: usize| {
        let shard = |texts: &[String]| -> Shard {
            let calls = calls(&subject, texts);
            Box::new(move |take| {
                calls
                    .iter()
                    .cloned()
                    .map(Some)
                    .chain([None])
                    .try_for_each(take)
            })
        };
        let shards = Vec::from_iter(texts.chunks(texts.len().div_ceil(shards).max(1)).map(shard));
        let mut models = Models::new(&subject, &literals, committed.iter());
        models.learn(&shards, &[]).unwrap();
        models
    };
    let mut models = learned(1);
    assert_eq!(
        everything(&learned(3)),
        everything(&models),
        "shards must merge exactly"
    );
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
                    selftest_cases::suite::notation::parse(&claim.text, &mut variables)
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
            let (xs, ys, text) = (bytes(), bytes(), itertools::join(bytes(), ""));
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
                selftest_cases::suite::notation::parse(&text, &mut Variables::default())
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
            "(x: i64, y: i64)",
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
            selftest_cases::suite::notation::parse(text, &mut Variables::default()),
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
            selftest_cases::suite::notation::parse(text, &mut variables)
                .unwrap()
                .text(&variables),
            text
        );
    }
}

#[test]
fn no_invariant_states_a_secret_or_personal_data() {
    let texts = draw(300, 0, |rng| {
        format!("(734291, 10115, 4400, {}) -> ()", rng.u32(..))
    });
    let stated = stated("(pin: u32, zip: u32, port: u32, n: u32) -> ()", &texts);
    assert_eq!(stated, ["port == 4400"]);
}

#[test]
fn a_committed_invariant_that_discloses_a_value_is_dropped() {
    let kept = ["password.len() >= 8", r#"to == "EUR""#];
    let mut models = committed(&["pin == 734291", r#"to != "Ada""#, kept[0], kept[1]]);
    let signature = "(pin: u32, password: &str, to: &str) -> u8";
    with_models(signature, &[], &models.clone(), |learned| {
        let update = super::Update {
            confirmed: &[],
            has_news: false,
        };
        learned.services[&0].update(&mut models[0], &update);
    });
    let left = models[0].each_invariant().map(|(_, text)| text.as_str());
    assert_eq!(Vec::from_iter(left), kept);
}
