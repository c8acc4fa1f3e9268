//! Undoing what the user wrote on top of the runtime.

use super::check_undo;
use crate::annotate::manifest::Manifest;
use crate::annotate::{Mounts, leftovers, strip_generated};

#[test]
fn undo_removes_cases_that_need_the_runtime_and_no_others() {
    let plain = strip_generated(
        r#"use selftest::state;

fn expect_rate() {
    selftest::expect::<u8>("rate", &[], || 3);
}

#[selftest::case]
fn converts() {
    expect_rate();
}

// Kept for its state.
#[selftest::case]
fn sells() {
    state::before("sell", &stock).expect_unchanged(&stock);
}

#[selftest::case]
fn answers() {
    selftest::expect::<u8>("rate", &[], || 3);
}

#[selftest::case]
fn plain() {
    let state = shop.state().expect("one");
    assert!(parser::expect(state));
}
"#,
    );
    assert_eq!(
        plain.unwrap(),
        "#[test]\nfn plain() {\n    let state = shop.state().expect(\"one\");\n    assert!(parser::expect(state));\n}\n",
    );
}

#[test]
fn undo_keeps_such_a_case_as_a_comment_if_a_person_wrote_it() {
    check_undo(
        Mounts::Remove,
        "mod a {\n    #[selftest::case]\n    fn answers() {\n        selftest::expect::<u8>(\"rate\", &[], || 3);\n    }\n}\n",
        "mod a {\n    // #[selftest::case]\n    // fn answers() {\n    //     selftest::expect::<u8>(\"rate\", &[], || 3);\n    // }\n}\n",
    );
}

#[test]
fn undo_rewrites_the_calls_that_have_a_plain_form_and_points_to_the_rest() {
    let original = r#"use selftest::{deploy_hook, in_context, source};

#[selftest::fixture]
fn client() {}

fn main() {
    deploy_hook();
    spawn(in_context(async { source::now() }));
    spawn(selftest::in_context_fn(
        move || own::in_context(a.in_context()),
    ));
    in_context(*boxed).await;
    let source = source::id();
    ::selftest::trace::header()
}
"#;
    let stripped = r#"#[allow(dead_code)]
fn client() {}

fn main() {
    spawn(async { std::time::SystemTime::now() });
    spawn(move || own::in_context(a.in_context()));
    (*boxed).await;
    let source = source::id();
    ::selftest::trace::header()
}
"#;
    check_undo(Mounts::Remove, original, stripped);
    let left = leftovers(original, stripped).into_iter();
    let left: Vec<String> = left
        .map(|left| format!("{} {}", left.line, left.path))
        .collect();
    assert_eq!(left, ["8 source::id", "9 trace::header"]);
}

#[test]
fn undo_keeps_a_feature_without_what_it_asked_of_selftest() {
    let features = |lists: [&str; 4]| {
        format!(
            "[features]\na = [{}]\nb = [{}]\nc = [{}]\nd = [\n{}]\n",
            lists[0], lists[1], lists[2], lists[3]
        )
    };
    let ours = [
        r#""selftest/embed""#,
        r#""a", "selftest?/embed""#,
        r#""dep:selftest", "selftest-x/a""#,
        "    \"selftest/embed\",\n    \"a\",\n",
    ];
    let mut manifest = Manifest::parse(features(ours)).unwrap();
    manifest.remove_selftest(false).unwrap();
    assert_eq!(
        manifest.text(),
        features(["", r#""a""#, r#""selftest-x/a""#, "    \"a\",\n"])
    );
}
