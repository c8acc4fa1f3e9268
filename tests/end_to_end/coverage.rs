//! Which code a block of the probe is taken for.

use serde_json::{Value, json};

use crate::project::{Project, assert_has, assert_has_code};

/// The results are alike in all that variety looks at, so only an edge can earn each its test.
const LOOKALIKES: &str = r#"pub struct Gate;
impl Gate {
    pub async fn up(word: &str) -> char {
        if word.ends_with('x') {
            'a'
        } else {
            'b'
        }
    }
    pub async fn down(word: &str) -> char {
        if word.ends_with('y') {
            let _ = copy(&word.len());
            'c'
        } else {
            'd'
        }
    }
}
fn copy<T: Clone>(value: &T) -> T {
    let copy = value.clone();
    copy
}
pub fn either(word: &str) -> char {
    word.strip_suffix('x').map_or_else(|| 'e', |_| 'f')
}

#[test]
fn calls() {
    let context = &mut std::task::Context::from_waker(std::task::Waker::noop());
    for word in ["ax", "ay"] {
        assert!(std::pin::pin!(Gate::up(word)).poll(context).is_ready());
        assert!(std::pin::pin!(Gate::down(word)).poll(context).is_ready());
        either(word);
    }
}
"#;

#[test]
fn async_methods_of_one_shape_and_closures_of_one_line_are_told_apart() {
    let project = Project::annotated(LOOKALIKES);
    project.selftest("generate", 0);
    for result in 'a'..='f' {
        assert_has_code(&project.suite(), &format!(", {result:?});"));
    }

    project.selftest("report --output report.html", 0);
    let page = project.read("report.html");
    let after = page.split_once("\"counts\":").unwrap().1;
    let counts: Value = serde_json::from_str(&after[..=after.find('}').unwrap()]).unwrap();
    let source = project.read("src/lib.rs");
    let count_at = |code: &str| {
        let position = source.lines().position(|line| line.contains(code));
        &counts[(position.unwrap() + 1).to_string()]
    };
    let found = ["fn down", "'y'", "'c'", "'d'", ".clone()"].map(count_at);
    assert_eq!(json!(found), json!([2, 2, 1, 1, 1]));

    std::fs::remove_dir_all(project.path().join("selftest")).unwrap();
    assert_has(&project.selftest("show down --verbose", 0), "`'d'`");
}

#[test]
fn the_hooks_add_no_edges_to_the_count() {
    let project = Project::annotated(
        "pub fn same(n: u8) -> u8 {\n    n\n}\n#[test]\nfn calls() {\n    same(1);\n}\n",
    );
    // One leads into the function, and one into its body.
    assert_eq!(
        project.events("generate", 0).summary()["points_recorded"],
        2
    );
}
