//! Every way of rebuilding an argument and of asserting a result.

use crate::project::{Project, assert_has, assert_has_code};

const EXPECTED: [&str; 30] = [
    r#"assert_eq!(initials("Ada Lovelace"), "AL");"#,
    "assert_eq!(doubled(21), 42);",
    "extremes(u128::MAX, 0.5, &[255, 254]), (u128::MAX, -0.5, vec![254, 255])",
    r#"extremes(1, f64::NAN, b"\"); panic!(\"");"#,
    "assert!(result.1.is_nan());",
    "backoff(Duration::from_millis(250), 2), Duration::from_secs(1)",
    r#"backup_of(Path::new("a/b.txt")), PathBuf::from("a/b.bak")"#,
    "assert_eq!(read_tag(&mut input), Some(7)); assert_eq!(input.position(), 1);",
    "clamp_all(&mut numbers, 0..10); assert_eq!(numbers, [0, 3, 10]);",
    "assert_eq!(total([250_u32, 199]), 449);",
    "count_if(&[1, 2, 3], |x| x % 2 ==",
    "assert_eq!(evens(5).collect::<Vec<_>>(), [0, 2, 4]);",
    r#"HashMap::from([("a".to_string(), 2), ("b".to_string(), 1)])"#,
    r#"assert_eq!(parse_or::<u8>("12"), Some(12));"#,
    "smallest(&BTreeSet::from([",
    "assert_eq!(bucket(287_654), 0);",
    r#"#[should_panic(expected = "nobody to share with")]"#,
    "assert_eq!(padded(",
    "pair.0.send(4); assert_eq!(pair.1.receive(), Some(4));",
    "assert_eq!(adder(5)(2), 7);",
    "assert_eq!(-Money(2), Money(-2));",
    "Money(5) + money, Money(3)",
    r#"assert_eq!(format!("{:*>8}", money), "***12.50");"#,
    r#"assert_eq!(Shout::shout("hi"), "HI!");"#,
    "assert_eq!(halved(8).await, 4);",
    "#[selftest::case(tokio)] async fn delayed_of_1_is_2() { assert_eq!(delayed(1).await, 2); }",
    "stack.push(41); assert_eq!(stack.pop(), Some(41));",
    "tally.note(7); tally.weight = 3; assert_eq!(tally.score(), 21);",
    r#"Request::default().path("/a").retries(2)"#,
    r#"serde_json::from_str::<Limits>("{\"maxItems\":9}").unwrap()"#,
];

const FIXTURE: &str = "
#[selftest::fixture]
pub fn flat_rates() -> Converter {
    struct Flat;
    impl Rates for Flat {
        fn rate(&self) -> u32 {
            3
        }
    }
    Converter::with(Box::new(Flat))
}
";

#[test]
fn each_kind_of_value_becomes_a_test_and_what_varies_is_left_out() {
    let project = Project::copy_of("tests/fixtures/values");
    project.selftest("init", 0);
    let events = project.events("generate", 0);
    let suite = project.suite();
    EXPECTED
        .iter()
        .for_each(|code| assert_has_code(&suite, code));
    assert!(events.summary()["behaviours"].as_u64().unwrap() > 300_000);
    assert!(events.summary()["tests"].as_u64().unwrap() < 70);

    // The clock, a random number, an address and the order of a hash set.
    assert_has_code(&suite, "assert_eq!(receipt(250).cents, 250);");
    assert_has_code(
        &suite,
        "Not asserted, because it varies: result.day, result.nonce.",
    );
    assert_has_code(&suite, r#"assert_eq!(sorted(&list), ["a", "b", "c"]);"#);
    assert_has_code(&suite, "assert_eq!(timed(3).0, 3);");
    assert!(!suite.contains("Stack@0x"));
    let untested = events.untested();
    assert_eq!(
        untested.keys().copied().collect::<Vec<_>>(),
        [
            "Converter::convert",
            "Converter::with",
            "is_verbose",
            "is_weekend",
            "source_dir"
        ]
    );
    assert_has(untested["is_verbose"], "varies");
    assert_has_code(&suite, "assert!(!home().unwrap().is_empty());");

    project.cargo("fmt --check", 0);
    project.cargo("clippy --test selftest -- -D warnings", 0);
    project.cargo("nextest run --test selftest", 0);

    // The fix that it names works, and nothing else changes.
    let before = project.suite_files();
    project.write(
        "src/objects.rs",
        &(project.read("src/objects.rs") + FIXTURE),
    );
    project.selftest("generate", 0);
    assert_has_code(
        &project.read("selftest/converter.rs"),
        "let converter = flat_rates(); assert_eq!(converter.convert(4), 12);",
    );
    let after = project.suite_files();
    let changed = before.keys().filter(|path| after[*path] != before[*path]);
    assert_eq!(
        changed
            .map(|path| path.file_name().unwrap())
            .collect::<Vec<_>>(),
        ["converter.json", "generated.sum", "selftest.rs"]
    );
}

#[test]
fn options_and_settings_shape_the_tests() {
    let project = Project::annotated(
        r#"#[derive(Debug, PartialEq)]
pub struct Quote {
    pub cents: u32,
    pub build: u32,
}

#[selftest::service(ignore("result.build"))]
pub fn quote(cents: u32) -> Quote {
    Quote { cents, build: 77 }
}

#[selftest::service(tolerance = 1e-6)]
pub fn third(number: f64) -> f64 {
    number / 3.0
}

pub struct Code(String);

impl std::fmt::Debug for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}", self.0)
    }
}

#[selftest::skip]
pub fn code(text: &str) -> Code {
    Code(text.to_owned())
}

pub fn width(of: &Code) -> usize {
    of.0.len()
}

#[derive(Debug, Default)]
pub struct Jar(u32);

pub fn weigh(jar: &Jar) -> u32 {
    jar.0
}

#[selftest::service(state = weigh)]
pub fn drop_in(jar: &mut Jar, coins: u32) {
    jar.0 += coins;
}

#[test]
fn calls() {
    drop_in(&mut Jar::default(), 6);
    assert_eq!((quote(5).cents, third(1.5), width(&code("abc"))), (5, 0.5, 3));
}
"#,
    );
    let settings =
        "\n[package.metadata.selftest.constructors]\n\"small::Code\" = \"crate::code({})\"\n";
    project.write("Cargo.toml", &(project.read("Cargo.toml") + settings));
    project.selftest("generate", 0);
    let suite = project.suite();
    assert_has_code(&suite, "assert_eq!(quote(5).cents, 5);");
    assert!(!suite.contains("77"));
    assert_has_code(
        &suite,
        r#".require("0"); drop_in(&mut jar, 6); before.expect_after(&weigh(&jar), "6");"#,
    );
    assert_has_code(&suite, "assert!((third(1.5) - 0.5).abs() <= 1e-6);");
    assert_has_code(&suite, r#"assert_eq!(width(&code("abc")), 3);"#);
}
