//! Learning models, choosing tests by them, and holding new behaviour against them.

use serde_json::Value;

use crate::project::{Events, Project, assert_has, assert_has_code};

const VIEW_CART: &str = "(Catalog::item_detail ImageUtility::load_image?)*";

fn about<'e>(events: &'e Events, kind: &str, service: &str) -> Vec<&'e Value> {
    let mut found = events.of(kind);
    found.retain(|event| event["service"] == service);
    found
}

#[test]
fn the_webshop_is_shown_drawn_and_exported() {
    let shop = Project::copy_of("examples/webshop");
    shop.selftest("show view_cart", 0);
    shop.write("tests/selftest.rs", "");
    let events = shop.events("show view_cart", 0);
    let interaction = about(&events, "interaction", "Cart::view_cart")[0];
    assert_eq!(
        [&interaction["learned"], &interaction["source"]],
        [VIEW_CART; 2]
    );
    let coverage = about(&events, "coverage", "Cart::view_cart");
    let of = |criterion: &str| {
        *coverage
            .iter()
            .find(|event| event["criterion"] == criterion)
            .unwrap()
    };
    assert_eq!(of("edge")["untested"].as_array().unwrap().len(), 3);
    assert_has(
        &of("expression")["unreached"].to_string(),
        "\"`Catalog::item_detail Catalog::item_detail`\"",
    );
    assert_has(
        &of("branch")["untested"].to_string(),
        "total_cents: goods + shipping_cents",
    );
    assert_has(&shop.selftest("show", 0), "id.0 >= 1");
    assert_has(
        &shop.selftest("show add_item --verbose", 0),
        "the type says so",
    );
    assert_has(
        &shop.selftest("show view_car", 2),
        "these are similar: `Cart::view_cart`",
    );

    assert_has(
        &shop.selftest("show --format dot", 0),
        "[label=\"ImageUtility::load_image\"]",
    );
    shop.selftest("show CartError --format svg --output error.svg", 0);
    assert_has(&shop.read("error.svg"), "&lt;CartError as Display&gt;::fmt");

    let exported = shop.events("export --format daikon --output out/shop", 0);
    let (decls, dtrace) = (shop.read("out/shop.decls"), shop.read("out/shop.dtrace"));
    let records: Vec<Vec<&str>> = dtrace
        .trim_end()
        .split("\n\n")
        .skip(1)
        .map(|record| record.lines().collect())
        .collect();
    assert_eq!(
        records.len() as u64,
        2 * exported.summary()["behaviours"].as_u64().unwrap()
    );
    for record in &records {
        let declared = decls
            .split("\n\n")
            .find(|point| point.starts_with(&format!("ppt {}\n", record[0])))
            .unwrap();
        let declared = declared
            .lines()
            .filter_map(|line| line.strip_prefix("variable "));
        assert!(
            declared.eq(record[3..].iter().step_by(3).copied()),
            "{record:?}"
        );
    }
    assert_has(&dtrace, "self.quantities.len()\n0\n1\n");
    assert_has(&dtrace, "return?\nnonsensical\n2\n");
    assert_has(
        &dtrace,
        "[..]\n[\"Teapot\" \"Green tea\" \"Tea cosy\"]\n1\n",
    );
}

const PAPER: &str = r#"
pub fn a() -> u32 { 1 }
pub fn b() -> u32 { 10 }
pub fn c() -> u32 { 100 }

pub fn run(rounds: u32, again: bool) -> u32 {
    let mut sum = 0;
    for _ in 0..rounds {
        sum += a();
    }
    sum + b() + if again { b() } else { c() }
}

#[test]
fn traffic() {
    for rounds in 0..6 {
        assert_ne!(run(rounds, true), run(rounds, false));
    }
}
"#;

#[test]
fn suites_for_the_papers_example_are_as_small_as_its_own() {
    let project = Project::annotated(PAPER);
    let tests_of_run = || project.suite().matches("fn run_").count();
    let sizes = [
        ("alphabet", 1),
        ("operator", 3),
        ("node", 1),
        ("edge", 2),
        ("path", 4),
        ("expression", 6),
    ];
    for (criterion, size) in sizes {
        std::fs::remove_dir_all(project.path().join("selftest")).ok();
        project.selftest(&format!("generate --criteria {criterion}"), 0);
        assert_eq!(tests_of_run(), size, "{criterion}:\n{}", project.suite());
    }
    assert_has(
        &project.read("selftest/small.json"),
        r#""calls": "a* b (b | c)""#,
    );
    assert_has(&project.suite(), "/// - expression: `a a b c`\n");
    assert_has_code(
        &project.suite(),
        r#"calls.made(), ["small::a", "small::a", "small::b", "small::c"]"#,
    );
    // What satisfies `expression` here satisfies the other five.
    for coverage in about(&project.events("show", 0), "coverage", "run") {
        if sizes
            .iter()
            .any(|(criterion, _)| coverage["criterion"] == *criterion)
        {
            assert_eq!(
                format!("{}{}", coverage["untested"], coverage["unreached"]),
                "[][]",
                "{coverage}"
            );
        }
    }

    let events = project.events("generate --criteria expression --max-tests 5", 0);
    assert_eq!(
        [&events.summary()["tests"], &events.summary()["dropped"]],
        [5, 4]
    );
    assert_eq!(events.summary()["services_tested"], 4);
    assert_has(
        &project.selftest("generate --criteria random", 2),
        "--max-tests N",
    );
    assert_has(&project.selftest("record --criteria edge", 2), "io-change");
}

const TILL: &str = r#"
pub fn check(qty: u32) -> bool { qty < 1000 }
pub fn log(qty: u32) -> u32 { qty % 2 }

pub fn sell(qty: u32, cents: u32) -> u32 {
    if !check(qty) {
        return log(qty);
    }
    qty * cents
}

#[test]
fn traffic() {
    for sale in 0..600 {
        sell(1 + sale % 9, 100 + sale * 7 % 997);
    }
}
"#;

#[test]
fn record_reports_what_breaks_the_committed_models_and_generate_widens_them() {
    let project = Project::annotated(TILL);
    project.write("examples/odd.rs", "fn main() { small::sell(5000, 100); }");
    project.selftest("generate --criteria edge,domain-value", 0);
    let model = project.read("selftest/small.json");
    for line in [
        r#""calls": "check""#,
        r#""qty >= 1""#,
        r#""qty <= 9""#,
        r#""result == qty * cents""#,
    ] {
        assert_has(&model, line);
    }
    assert_has(&project.suite(), "/// - domain-value: `qty == 9`");
    assert_has(
        &project.selftest("show sell", 0),
        "never seen `log` right after `check`",
    );
    assert!(
        project
            .events("record --deny-violations", 0)
            .of("violation")
            .is_empty()
    );

    let events = project.events(
        "record --criteria io-change -- cargo run --quiet --example odd",
        0,
    );
    let broken = about(&events, "violation", "sell");
    let models: Vec<_> = broken
        .iter()
        .map(|event| event["invariant"].as_str())
        .collect();
    assert_eq!(
        models,
        [None, Some("qty <= 9"), Some("result == qty * cents")]
    );
    assert_has(
        broken[0]["detail"].as_str().unwrap(),
        "`log` right after `check` is new",
    );
    assert_eq!(broken[1]["call"], "sell(qty: 5000, cents: 100) -> 0");
    project.selftest(
        "record --deny-violations -- cargo run --quiet --example odd",
        1,
    );

    assert_has(&project.selftest("generate --criteria edge", 0), "Widened");
    let model = project.read("selftest/small.json");
    assert_has(&model, r#""calls": "check log?""#);
    assert!(model.contains(r#""qty >= 1""#) && !model.contains(r#""qty <= 9""#));
    // What the recorded command showed stays, though its recording is gone.
    let before = project.suite_files();
    project.forget_recordings();
    project.selftest("generate --criteria edge", 0);
    assert_eq!(project.suite_files(), before);

    project.replace("src/lib.rs", "log(", "note(");
    project.selftest("review --rename log note", 0);
    assert_has(
        &project.read("selftest/small.json"),
        r#""calls": "check note?""#,
    );
    project.replace("selftest/small.json", r#""qty >= 1""#, r#""qty => 1""#);
    assert_has(
        &project.selftest("generate", 3),
        r#"has the invariant "qty => 1""#,
    );
}
