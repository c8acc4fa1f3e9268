//! XML descriptors, several implementations, and the history of results.

use std::collections::BTreeSet;

use crate::project::{Events, Project, assert_has};

/// An editor that follows the schema writes every attribute, also those that are left empty.
const BY_SCHEMA: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<Component xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="selftest-component.xsd" Name="RedBlackTree">
    <TestSet Name="bounds">
        <Operation Name="seven keys" SpecVer="" Features="" Tokio="n">
            <FunctionCall Name="most_levels" Role="target">
                <Arg DataType="" Quoted="n">7</Arg>
                <Result Name="levels" DataType="" Save="y" Standing="specified" Unwrap="n">
                    <Exp Rejected="n">6</Exp>
                </Result>
            </FunctionCall>
        </Operation>
    </TestSet>
</Component>"#;

pub fn imported_tree() -> Project {
    let tree = Project::copy_of("examples/red-black-tree");
    assert_eq!(
        tree.events("import rbtree.xml", 0).summary()["operations"],
        9
    );
    tree
}

fn at_fault(events: &Events) -> BTreeSet<&str> {
    let lists = events
        .of("difference")
        .into_iter()
        .filter_map(|event| event["at_fault"].as_array());
    lists.flatten().map(|name| name.as_str().unwrap()).collect()
}

fn with_verdict<'e>(events: &'e Events, verdict: &str) -> BTreeSet<&'e str> {
    let own = events
        .of("verdict")
        .into_iter()
        .filter(|event| event["verdict"] == verdict);
    own.map(|event| event["test"].as_str().unwrap().rsplit("::").next().unwrap())
        .collect()
}

#[test]
fn one_suite_runs_on_rust_and_on_c_and_a_fault_is_pinned_on_its_implementation() {
    let tree = imported_tree();
    let agreed = tree.events("compare", 0);
    let passed = agreed
        .of("implementation")
        .into_iter()
        .map(|event| format!("{} {}", event["implementation"], event["passed"]));
    assert_eq!(
        Vec::from_iter(passed),
        [r#""Rust" 9"#, r#""C" 9"#, r#""sorted list" 7"#]
    );
    assert_eq!(
        tree.events("compare --trait IntSet", 0)
            .of("implementation")
            .len(),
        2
    );

    for (file, right, wrong, name) in [
        (
            "c/rbtree.c",
            "    tree->count--;\n",
            "    tree->count -= 2;\n",
            "C",
        ),
        (
            "c/rbtree.c",
            "if (child) child->is_red",
            "child->is_red",
            "C",
        ),
        (
            "src/tree.rs",
            "        remove(&mut self.root, key);",
            "        remove(&mut None, key);",
            "Rust",
        ),
    ] {
        tree.replace(file, right, wrong);
        assert_eq!(at_fault(&tree.events("compare", 1)), [name].into());
        tree.git(&format!("checkout {file}"), 0);
    }
    tree.replace("src/sorted.rs", "self.0.len()", "self.0.len() + 1");
    assert_eq!(
        at_fault(&tree.events("compare --trait IntSet", 1)),
        ["SortedList"].into()
    );
    tree.replace("c/rbtree.h", "red_black_tree_height", "depth");
    assert_has(
        &tree.selftest("compare shape_tests", 4),
        "declare no `red_black_tree_height`",
    );
}

#[test]
fn operations_run_by_name_can_fail_and_travel_with_their_history() {
    let tree = imported_tree();
    tree.write("bounds.xml", BY_SCHEMA);
    tree.selftest("import bounds.xml", 0);
    let group = [
        "a_thousand_keys_in_order_stay_shallow",
        "add_a_key_twice",
        "add_in_a_zigzag",
        "add_in_order",
    ];
    assert_eq!(
        with_verdict(&tree.events("run --select add_tests", 0), "pass"),
        group.into()
    );
    assert_eq!(tree.events("run BalancedTree", 0).summary()["tests"], 2);
    assert_has(
        &tree.selftest("run --select nothing", 2),
        "the sets are: bounds, delete tests",
    );
    tree.selftest("run --as 1.2.0 --require specified", 0);
    // A commit that leaves the suite's entry out can be compared with all the same.
    tree.write(".gitignore", "/tests/selftest.rs\n");
    tree.commit();

    tree.replace("src/lib.rs", "levels += 2", "levels += 1");
    tree.replace(
        "src/tree.rs",
        "as f64 / self.count().max(1) as f64",
        "as f64 / self.count().max(1) as f64 + 0.0005",
    );
    tree.replace(
        "src/tree.rs",
        "        count(&self.root)\n",
        "        count(&self.root).min(5)\n",
    );
    let failed = [
        "a_thousand_keys_in_order_stay_shallow",
        "add_in_a_zigzag",
        "seven_keys",
    ];
    assert_eq!(
        with_verdict(&tree.events("run --as 1.3.0", 1), "fail"),
        failed.into()
    );
    let changes = tree.selftest("history 1.2 1.3", 0);
    for part in [
        "Broken bounds / seven keys",
        "Changed shape tests / mean of three",
        "(by about 0.0005)",
        "4 changes between 1.2.0 and 1.3.0",
    ] {
        assert_has(&changes, part);
    }
    assert_has(
        &tree.selftest("history", 0),
        "9 passed, 3 failed, largest error 3",
    );
    assert_has(&tree.selftest("history 1.1", 2), "compare --with 1.1");
    let against_commit = tree.events("compare --with HEAD", 1);
    let differences = against_commit.of("difference");
    let of_tests = differences.iter().filter(|it| it["test"].is_string());
    assert_eq!(of_tests.count(), 2);
    assert_eq!(against_commit.of("group").len(), 3);
    assert!(
        at_fault(&against_commit)
            .iter()
            .all(|name| name.ends_with("(here)"))
    );
    let before = tree.suite_files();
    assert_has(&tree.selftest("review --accept-all", 1), "(specified)");
    assert_eq!(tree.suite_files(), before);

    tree.selftest("export --format xml --output one.xml", 0);
    assert_has(
        &tree.read("one.xml"),
        r#"<OpnRes Name="seven keys" SWVersion="1.3.0""#,
    );
    tree.run(
        "xmllint",
        "--noout --schema selftest-component.xsd one.xml rbtree.xml bounds.xml",
        0,
    );
    for directory in [tree.path().join("selftest"), tree.scratch().join("results")] {
        std::fs::remove_dir_all(directory).unwrap();
    }
    tree.selftest("import one.xml", 0);
    tree.selftest("export --format xml --output two.xml", 0);
    assert_eq!(tree.read("two.xml"), tree.read("one.xml"));

    let before = tree.suite_files();
    tree.write(
        "wrong.xml",
        &BY_SCHEMA
            .replace(">7<", ">seven<")
            .replace("seven keys", "other"),
    );
    assert_has(
        &tree.selftest("import wrong.xml", 3),
        "wrong.xml:6: `seven` is no `u32`",
    );
    assert_eq!(tree.suite_files(), before);

    // Two at once.
    std::thread::scope(|scope| {
        for name in ["first", "second"] {
            let tree = &tree;
            tree.write(
                &format!("{name}.xml"),
                &BY_SCHEMA.replace("seven keys", name),
            );
            scope.spawn(move || tree.selftest(&format!("import {name}.xml"), 0));
        }
    });
    ["fn first()", "fn second()"]
        .iter()
        .for_each(|part| assert_has(&tree.suite(), part));
}

#[test]
fn a_version_whose_result_has_no_debug_is_not_at_fault() {
    let project = Project::annotated(
        "#[derive(Debug, PartialEq)]
pub struct Twice(pub u32);
pub fn twice(number: u8) -> Twice {
    Twice(2 * u32::from(number))
}

#[test]
fn calls() { twice(2); }
",
    );
    project.selftest("generate", 0);
    project.replace(
        "src/lib.rs",
        "derive(Debug, PartialEq)",
        "derive(PartialEq)",
    );
    project.commit();
    assert_has(&project.selftest("generate --check", 1), "has no `Debug`");
    project.replace(
        "src/lib.rs",
        "derive(PartialEq)",
        "derive(Debug, PartialEq)",
    );
    let compared = project.events("compare --with HEAD", 4);
    assert!(compared.of("difference").is_empty());
    assert_has(&compared.of("skipped")[0].to_string(), "has no `Debug`");
}
