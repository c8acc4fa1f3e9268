//! `Value::from_debug` and its reverse, `Display`.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Debug;
use std::marker::PhantomData;

use fastrand::Rng;
use selftest::value::Value;

fn parsed(value: impl Debug) -> Value {
    Value::from_debug(&format!("{value:?}"))
}

fn text(text: &str) -> Value {
    Value::Text(text.to_owned())
}

#[test]
fn scalars_keep_their_exact_value() {
    for float in [
        f64::NAN,
        f64::INFINITY,
        f64::NEG_INFINITY,
        -0.0,
        1e21,
        1e-7,
        0.1,
    ] {
        assert_eq!(parsed(float), Value::Float(float.to_bits()));
    }
    assert_eq!(parsed(i128::MIN), Value::Int(i128::MIN));
    assert_eq!(parsed(u128::MAX), Value::BigInt(u128::MAX));
    assert_eq!(parsed('\''), Value::Char('\''));
    assert_eq!(
        parsed("\"a\\\n\u{7f}é"),
        Value::Str("\"a\\\n\u{7f}é".into())
    );
    assert_eq!(parsed(c"a\xff"), Value::Bytes(b"a\xff".into()));
}

#[test]
fn derived_output_has_its_structure_also_when_pretty() {
    #[derive(Debug)]
    #[expect(dead_code)]
    enum Shape {
        Empty,
        Group {
            r#type: (u8,),
            members: Vec<Option<Shape>>,
            tags: HashSet<u8>,
        },
    }
    let shape = Shape::Group {
        r#type: (1,),
        members: vec![Some(Shape::Empty)],
        tags: [3, 1, 2].into(),
    };
    let member = Value::variant("Some", [Value::variant("Empty", [])]);
    let fields = [
        ("type", Value::Tuple(vec![Value::Int(1)])),
        ("members", Value::Seq(vec![member])),
        ("tags", Value::Set([1, 2, 3].map(Value::Int).into())),
    ];
    assert_eq!(parsed(&shape), Value::record("Group", fields));
    assert_eq!(Value::from_debug(&format!("{shape:#?}")), parsed(&shape));
}

#[test]
fn ranges_paths_and_hidden_parts_are_understood() {
    let int = |number| Some(Value::Int(number));
    assert_eq!(parsed(-1..=2), Value::range(int(-1), int(2), true));
    assert_eq!(parsed((1.., ..2)).to_string(), "(1.., ..2)");
    assert_eq!(parsed(..), Value::variant("RangeFull", []));
    assert_eq!(
        parsed(PhantomData::<BTreeMap<u8, fn() -> u8>>)
            .children()
            .count(),
        0
    );
    assert_eq!(
        Value::from_debug("a::B<(u8, u8)>(1)"),
        Value::variant("a::B<(u8, u8)>", int(1))
    );
    assert_eq!(
        Value::from_debug("A { b: [1, ..], c: C(..), .. }").to_string(),
        "A { b: [1, …], c: C(_) }"
    );
}

#[test]
fn a_piece_without_structure_is_text_at_that_place_only() {
    assert_eq!(
        Value::from_debug(r#"[1.5s, 127.0.0.1, 007, 1.10, it's <locked>, f(a, "]") x, 2]"#),
        Value::Seq(vec![
            text("1.5s"),
            text("127.0.0.1"),
            text("007"),
            text("1.10"),
            text("it's <locked>"),
            text(r#"f(a, "]") x"#),
            Value::Int(2),
        ])
    );
    assert_eq!(
        Value::from_debug("{[::1]:80: up}"),
        Value::Map(vec![(text("[::1]:80"), text("up"))])
    );
    assert_eq!(Value::from_debug("A { b: 1"), text("A { b: 1"));
}

#[test]
fn deep_nesting_is_capped() {
    let deep = Value::from_debug(&("[".repeat(5_000) + &"]".repeat(5_000)));
    let innermost = std::iter::successors(Some(&deep), |value| value.children().next()).last();
    assert_eq!(innermost, Some(&Value::Capped));
}

fn arbitrary(rng: &mut Rng, depth: u32) -> Value {
    let some = |rng: &mut Rng| -> Vec<Value> {
        (0..rng.usize(1..4))
            .map(|_| arbitrary(rng, depth - 1))
            .collect()
    };
    let character = |rng: &mut Rng| {
        if rng.bool() {
            rng.char(..)
        } else {
            rng.char('\0'..'\u{80}')
        }
    };
    let mut value = match rng.u8(..if depth == 0 { 9 } else { 15 }) {
        0 => Value::Bool(rng.bool()),
        1 => Value::Int(rng.i128(..) >> rng.u32(..128)),
        2 => Value::unsigned(rng.u128(..)),
        3 => Value::Float(rng.u64(..f64::INFINITY.to_bits())),
        4 => Value::Char(character(rng)),
        5 => Value::Str((0..rng.u8(..8)).map(|_| character(rng)).collect()),
        6 => Value::Bytes((0..rng.u8(..8)).map(|_| rng.u8(..)).collect()),
        7 => Value::range(
            rng.bool().then_some(Value::Int(-1)),
            Some(Value::Char('.')),
            rng.bool(),
        ),
        8 => [Value::Opaque, Value::Capped, Value::variant("None", [])][rng.usize(..3)].clone(),
        9 => Value::Seq(some(rng)),
        10 => Value::Set(some(rng)),
        11 => Value::Tuple(some(rng)),
        12 => Value::Map(some(rng).into_iter().zip(some(rng)).collect()),
        13 => Value::variant("Variant", some(rng)),
        _ => Value::record("Struct", ["a", "b_2", "c"].into_iter().zip(some(rng))),
    };
    value.sort();
    value
}

#[test]
fn the_text_of_any_value_parses_back_to_it() {
    for seed in 0..3_000 {
        let value = arbitrary(&mut Rng::with_seed(seed), 3);
        assert_eq!(Value::from_debug(&value.to_string()), value, "seed {seed}");
    }
}

#[test]
fn mangled_text_still_gives_a_value_that_settles() {
    for seed in 0..3_000 {
        let rng = &mut Rng::with_seed(seed);
        let mut characters: Vec<char> = arbitrary(rng, 2).to_string().chars().collect();
        let at = rng.usize(..characters.len());
        characters[at] = rng
            .choice("()[]{}<>,:.\"'\\ é".chars().collect::<Vec<_>>())
            .unwrap();
        let again = |value: &Value| Value::from_debug(&value.to_string());
        let value = again(&Value::from_debug(&String::from_iter(characters)));
        assert_eq!(again(&value), value, "seed {seed}");
    }
}
