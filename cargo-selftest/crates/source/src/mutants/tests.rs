use std::path::Path;

use super::*;
use crate::index::cfg::Cfg;
use crate::testing::tree_of;

fn schemata(source: &str) -> Schemata {
    let cfg = Cfg::Build {
        set: Default::default(),
        has_build_script: false,
    };
    let index = crate::index::build(&tree_of(source, cfg).unwrap());
    Schemata::new(&index, &[("lib.rs".into(), source.to_owned())].into())
}

/// The changes of a function with this body, less that of its whole result.
fn changes(body: &str) -> Vec<String> {
    let schemata = schemata(&format!("pub fn f() -> Unknown {{ {body} }}"));
    let seeded = &schemata.sources()[Path::new("lib.rs")].text;
    assert!(syn::parse_file(seeded).is_ok(), "{seeded}");
    let all = schemata
        .seeded()
        .map(|(_, mutant)| mutant.change.replace('`', ""));
    all.collect()
}

#[test]
fn a_limit_is_moved_the_way_that_its_operator_does_not() {
    assert_eq!(
        changes("t > 38.0"),
        [
            "> becomes >=",
            "> becomes ==",
            "> becomes <",
            "38.0 becomes 38.1"
        ]
    );
    assert_eq!(changes("n >= 0x10")[3..], ["0x10 becomes 0xf"]);
    assert_eq!(
        changes("n <= 500")[3..],
        ["500 becomes 501", "500 becomes 1000"]
    );
    assert_eq!(
        changes("n.clamp(a, 9)")[1..],
        ["9 becomes 10", "9 becomes 8"]
    );
}

#[test]
fn a_modulus_is_also_halved() {
    assert_eq!(
        changes("y % 400")[2..],
        ["400 becomes 401", "400 becomes 200"]
    );
    assert_eq!(changes("y % 2")[2..], ["2 becomes 3"]);
}

#[test]
fn a_loop_without_a_mutant_still_counts_its_rounds() {
    let sources = schemata("pub fn f() -> Unknown { loop { wait!() } }").sources();
    let seeded = &sources[Path::new("lib.rs")].text;
    assert!(
        seeded.contains("loop {selftest_probe::setting(0); wait!() }"),
        "{seeded}"
    );
}

#[test]
fn a_link_a_statement_and_an_operand_are_left_out() {
    assert_eq!(
        changes("s.trim().to_lowercase()"),
        [
            ".to_lowercase() is left out",
            "to_lowercase becomes to_uppercase",
            ".trim() is left out"
        ]
    );
    assert_eq!(changes("xs.sort(); xs"), ["xs.sort() is left out"]);
    assert_eq!(
        changes("a && b"),
        ["&& becomes ||", "&& b is left out", "a && is left out"]
    );
    assert_eq!(changes("g(low, high)"), ["low and high are swapped"]);
}

#[test]
fn patterns_and_formats_have_mutants() {
    assert_eq!(
        changes("match c { 'a'..='f' | '_' => x, None => y, _ => z }"),
        [
            "'a' is no longer matched",
            "'f' is no longer matched",
            "'_' is no longer matched",
            "None is no longer matched"
        ]
    );
    assert_eq!(
        changes("match side { Left => x, Right => y }"),
        ["x becomes y", "y becomes x"]
    );
    assert_eq!(
        changes(r#"format!("{}-{}", a, b)"#),
        [r#""{}-{}" becomes "{}-{}x""#, "a and b are swapped"]
    );
}

#[test]
fn what_cannot_change_a_result_is_not_seeded() {
    for body in [
        "Vec::with_capacity(n * 2)",
        r#"debug_assert!(a < 1); x.expect("why")"#,
        "#[cfg(windows)] g(1); [x; 4]",
        "0xFFFF_FFFF as u32",
    ] {
        assert_eq!(changes(body), [""; 0], "{body}");
    }
    assert_eq!(
        changes("if a < b { a } else { b }"),
        ["< becomes ==", "< becomes >"]
    );
    assert!(!changes("if a != b { return a > b; }").contains(&"> becomes >=".to_owned()));
    assert!(!changes("high << n | low").contains(&"| becomes ^".to_owned()));
}

#[test]
fn a_constant_is_changed_where_it_is_read() {
    let schemata = schemata(
        "const LIMIT: u8 = 9;\nconst DAYS: [u8; 3] = [31,\n28, 28];
        pub fn f(n: usize) -> Unknown { g(LIMIT)[DAYS[n]][DAYS[n]] }",
    );
    let all = schemata
        .seeded()
        .map(|(_, it)| format!("{} {}", it.line, it.change));
    assert_eq!(
        Vec::from_iter(all),
        [
            "4 `LIMIT` becomes `LIMIT + 1`",
            "2 `DAYS[0]` becomes `28`",
            "3 `DAYS[1]` becomes `31`",
            "3 `DAYS[2]` becomes `31`"
        ]
    );
}

#[test]
fn a_long_table_is_sampled_however_it_is_written() {
    for (table, first) in [
        (
            "[bool; 256] = filled!()",
            "`T[16]` has the value of a later entry",
        ),
        (
            "&'static [u8] = b\"abcdefghijklmnopqrstuvwx\"",
            "`T[1]` becomes `b'c'`",
        ),
    ] {
        let schemata = schemata(&format!(
            "static T: {table}; pub fn f(n: usize) -> Unknown {{ T[n] }}"
        ));
        assert_eq!(schemata.mutants[0].change, first);
        assert_eq!(
            schemata
                .mutants
                .iter()
                .flat_map(|it| it.sampled_from)
                .count(),
            8
        );
    }
}

#[test]
fn an_error_withdraws_its_arm_or_else_its_site_or_else_its_function() {
    let source = "pub fn f(a: S) -> S { let é = a + b; g(7) }\npub fn h() -> bool { x }";
    let left_after = |blamed: &str| {
        let mut schemata = schemata(source);
        let sources = schemata.sources();
        let start = sources[Path::new("lib.rs")].text.find(blamed).unwrap();
        let complaint = vec![("lib.rs".into(), start..start + blamed.len())];
        let is_progress = schemata.withdraw(&sources, &[complaint], false);
        let left = schemata.seeded().map(|(_, mutant)| mutant.code.clone());
        (is_progress, itertools::join(left, ", "))
    };
    let of_h = "return true, return false";
    assert_eq!(
        left_after("(a) * (b)"),
        (true, format!("(a) - (b), 8, {of_h}"))
    );
    assert_eq!(left_after("a + b"), (true, format!("8, {of_h}")));
    assert_eq!(left_after("let é"), (true, of_h.to_owned()));
    assert!(!left_after("pub fn f").0);
}

#[test]
fn an_iterator_loses_an_item_and_a_hint_is_always_one() {
    let schemata = schemata(
        "use std::iter::Rev;
        pub type Back<'a> = Rev<std::slice::Iter<'a, u8>>;
        pub fn back(all: &[u8]) -> Back { all.iter().rev() }
        pub fn mapped(all: &[u8]) -> impl Iterator<Item = u8> { all.iter().map(|it| *it) }
        pub fn hint(count: usize) -> (usize, Option<usize>) { (count, None) }",
    );
    assert_eq!(
        Vec::from_iter(schemata.seeded().map(|(_, it)| (it.line, &*it.change))),
        [
            (3, "the first of several items is left out"),
            (5, "the result is always `Default::default()`"),
            (5, "the result is always `(1, Some(1))`"),
        ]
    );
}
