//! What a contract holds, and what reading a stranger's must stand.

use serde_json::Value;

use super::{consumer, contract_of, judged, provider};
use crate::contract::{stored, text};

const VERSION_1: &str = include_str!("version-1.json");

/// As a publisher who means it would write it.
fn resealed(mut value: Value) -> String {
    if let Some(fields) = value.as_object_mut() {
        fields.remove("checksum");
    }
    stored::sealed(&value)
}

fn sample() -> String {
    let client = "pub fn quote(&self, sku: &str, kilos: f32) -> Option<i8>; pub fn buy(&self, sku: &str, qty: u64, api_key: &str);";
    let body = "if unrelated == 4242 || kilos.abs() > 2.5 || sku != \"é\" { return None }
        let price = c.quote(sku, kilos)?;
        if price < -5 { panic!(\"private words\") }
        c.buy(sku, u64::from(qty) * 2, \"hunter2\")";
    consumer(
        client,
        "sku: &str, kilos: f32, qty: u8, unrelated: u16",
        body,
    )
}

fn shop() -> String {
    provider(
        "price: i8",
        "pub fn quote(&self, sku: &str, kilos: f32) -> Option<i8> { Some(self.price) }
        pub fn buy(&self, sku: &str, qty: u64, api_key: &str) { assert!(qty < 510) }",
    )
}

#[test]
fn a_contract_has_only_what_bears_on_the_calls() {
    let contract = contract_of(&sample());
    let written = stored::write(&contract);
    for private in ["4242", "unrelated", "private words", "hunter2"] {
        assert!(!written.contains(private), "{private} is in {written}");
    }

    assert_eq!(
        text::paragraphs(&contract)[1],
        [
            "run",
            "given !(kilos.abs() > 2.5) && sku.len() == 2 && (sku == \"é\")",
            "calls quote(sku, kilos)",
            "given quote().is_some() && quote().unwrap() >= -5",
            "calls buy(sku, qty: qty as u64 * 2, api_key: _)",
            "handles any answer"
        ]
    );
}

#[test]
fn a_rule_on_a_secret_is_told_and_its_value_is_not() {
    let signing_up = |guard: &str| {
        consumer(
            "pub fn join(&self, password: &str) -> Option<()>;",
            "word: &str",
            &format!("if {guard} {{ return None }} c.join(word)"),
        )
    };
    let strict = provider(
        "",
        "pub fn join(&self, password: &str) -> Option<()> { (password.len() >= 12).then_some(()) }",
    );
    super::check(
        &signing_up("word.len() < 8"),
        &strict,
        &["refused: aaaaaaaa"],
    );
    let written = stored::write(&contract_of(&signing_up("word == \"hunter2\"")));
    assert!(
        !written.contains("hunter2")
            && !written.contains("104u8")
            && written.contains("a secret is compared"),
        "{written}"
    );
}

#[test]
fn version_1_opens_whole() {
    let contract = stored::read(VERSION_1.as_bytes()).unwrap();
    assert_eq!(stored::write(&contract), VERSION_1);
    let kinds = Vec::from_iter(
        judged(&contract, &shop())
            .into_iter()
            .map(|line| line.split(':').next().unwrap().to_owned()),
    );
    assert_eq!(kinds, ["panics", "unhandled"]);
    // Stored results name a contract by this.
    assert_eq!(stored::digest(&contract), "08696234d65f7616");
    let saved = format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"));
    assert_eq!(
        stored::digest(&stored::read(saved.as_bytes()).unwrap()),
        stored::digest(&contract)
    );
}

#[test]
fn what_is_no_contract_is_refused_with_the_reason() {
    let deep = format!(
        "{}{{\"lit\":{{\"bool\":true}}}}{}",
        r#"{"unary":{"op":"!","expr":"#.repeat(40),
        "}}".repeat(40)
    );
    for (old, new, flaw) in [
        ("\"version\": 1", "\"version\": 2", "format version 2"),
        ("\"ident\":\"abs\"", "\"ident\":\"system\"", "no predicate"),
        ("\"ident\":\"v0\"", "\"ident\":\"v99\"", "no predicate"),
        ("\"int\":\"2u64\"", "\"int\":\"2u8\"", "no predicate"),
        ("\"operation\":1", "\"operation\":7", "no known call"),
        (
            "\"example\":\"2\"",
            "\"example\":\"99999999\"",
            "does not fit its type",
        ),
        ("\"type\":\"f32\"", "\"type\":\"u7\"", "no scalar type"),
        (
            "\"service\": \"run\"",
            "\"service\": \"run\\u001b[2J\"",
            "control characters",
        ),
        ("{\"lit\":{\"int\":\"2u64\"}}", &deep, "no predicate"),
    ] {
        assert!(VERSION_1.contains(old), "{old}");
        let changed = resealed(serde_json::from_str(&VERSION_1.replace(old, new)).unwrap());
        let error = stored::read(changed.as_bytes()).unwrap_err();
        assert!(error.contains(flaw), "{error}");
    }
    assert!(
        stored::read(VERSION_1.replace("2u64", "3u64").as_bytes())
            .unwrap_err()
            .contains("checksum")
    );
}

fn nodes(value: &mut Value, visit: &mut dyn FnMut(&mut Value)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| nodes(item, visit)),
        Value::Object(entries) => entries.values_mut().for_each(|item| nodes(item, visit)),
        _ => {}
    }
    visit(value);
}

#[test]
fn a_contract_with_its_parts_swapped_is_refused_or_judged_and_never_crashes_us() {
    let (mut original, mut parts): (Value, Vec<Value>) =
        (serde_json::from_str(VERSION_1).unwrap(), Vec::new());
    nodes(&mut original, &mut |node| parts.push(node.clone()));
    let (mut rng, mut judged_count) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..400 {
        let (mut changed, target, mut at) = (original.clone(), rng.usize(..parts.len()), 0);
        let alike = parts.iter().filter(|part| {
            std::mem::discriminant(*part) == std::mem::discriminant(&parts[target])
                && **part != parts[target]
        });
        let Some(other) = rng.choice(Vec::from_iter(alike)) else {
            continue;
        };
        nodes(&mut changed, &mut |node| {
            if at == target {
                *node = other.clone();
            }
            at += 1;
        });
        if let Ok(contract) = stored::read(resealed(changed).as_bytes()) {
            assert!(
                text::paragraphs(&contract)
                    .iter()
                    .all(|lines| lines.len() > 2)
            );
            judged(&contract, &shop());
            judged_count += 1;
        }
    }
    assert!(judged_count > 20, "{judged_count}");
}
