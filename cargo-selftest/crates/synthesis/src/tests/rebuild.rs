use selftest_cases::subject::Subject;

use super::{rebuilt, shown};

#[track_caller]
fn check(source: &str, calls: &[&str], expected: &[&str]) {
    let candidates = rebuilt(&Subject::of_source(source), calls);
    assert_eq!(
        shown(candidates.iter().map(|candidate| &candidate.case)),
        expected
    );
}

#[test]
fn plain_data_becomes_literals_and_a_repeated_call_one_case() {
    check(
        "#[selftest::service] pub fn f(name: &str, sizes: Vec<u8>, limit: Option<i32>) {}",
        &[
            r#"f("a\"b", [1, 2], Some(-3))"#,
            r#"f("a\"b", [1, 2], Some(-3))"#,
        ],
        &[r#"f("a\"b", vec![1, 2], Some(-3));"#],
    );
}

#[test]
fn public_fields_are_written_out() {
    check(
        "pub struct Line { pub qty: u8 } #[selftest::service] pub fn f(line: Line) {}",
        &["f(Line { qty: 4 })"],
        &["f(Line { qty: 4 });"],
    );
}

#[test]
fn an_object_with_private_fields_is_made_by_the_calls_that_made_it() {
    check(
        "pub struct Cart { n: u8 }
        #[selftest::component]
        impl Cart {
            pub fn new() -> Cart {}
            pub fn add(&mut self, n: u8) {}
            pub fn total(&self) -> u8 {}
        }",
        &[
            "Cart::new() -> Cart { n: 0 }",
            "Cart::add(Cart { n: 0 }, 2) => Cart { n: 2 }",
            "Cart::total(Cart { n: 2 }) -> 2",
        ],
        &[
            "Cart::new();",
            "let mut cart = Cart::new(); cart.add(2);",
            "let mut cart = Cart::new(); cart.add(2); cart.total();",
        ],
    );
}

#[test]
fn a_value_that_nothing_makes_gives_no_case() {
    check(
        "pub struct Key(u8); #[selftest::service] pub fn f(key: &Key) {}",
        &["f(Key(1))"],
        &[],
    );
}

#[test]
fn a_contact_from_a_run_is_disguised() {
    check(
        "#[selftest::service] pub fn f(to: &str) {}",
        &[r#"f("ada@mail.org")"#],
        &[r#"f("person1@example.com");"#],
    );
}

#[test]
fn a_semver_version_is_parsed_from_its_parts() {
    check(
        "use semver::Version; #[selftest::service] pub fn f(version: Version) {}",
        &[
            "f(Version { major: 1, minor: 2, patch: 3 })",
            r#"f(Version { major: 1, minor: 2, patch: 3, pre: Prerelease("alpha.1") })"#,
            r#"f(Version { major: 1, minor: 2, patch: 3, build: BuildMetadata("x") })"#,
            r#"f(Version { major: 0, minor: 0, patch: 0, pre: Prerelease("1"), build: BuildMetadata("007") })"#,
        ],
        &[
            r#"f("1.2.3".parse::<Version>().unwrap());"#,
            r#"f("1.2.3-alpha.1".parse::<Version>().unwrap());"#,
            r#"f("1.2.3+x".parse::<Version>().unwrap());"#,
            r#"f("0.0.0-1+007".parse::<Version>().unwrap());"#,
        ],
    );
}

#[test]
fn a_value_that_prints_as_a_constant_is_named_is_that_constant() {
    check(
        "pub struct Verb(u8);
        impl Verb { pub const GET: Verb = Verb(0); pub const PUT_BACK: Verb = Verb(1); }
        #[selftest::service] pub fn f(verb: Verb) {}",
        &["f(PutBack)"],
        &["f(Verb::PUT_BACK);"],
    );
}

#[test]
fn a_struct_that_has_no_literal_is_its_default_with_the_fields_set() {
    check(
        "#[derive(Default)] #[non_exhaustive] pub struct Options { pub depth: Option<u8>, pub strict: bool }
        #[selftest::service] pub fn f(options: Options) {}",
        &["f(Options { depth: Some(2), strict: true })"],
        &["f({ let mut it = Options::default(); it.depth = Some(2); it.strict = true; it });"],
    );
}
