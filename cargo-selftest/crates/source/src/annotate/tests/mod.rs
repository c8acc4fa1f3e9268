mod by_hand;

use std::collections::BTreeSet;

use super::manifest::{Manifest, Section};
use super::{Mounts, Plan, Rules, add_mount, leftovers, lints, lockfile, strip};
use crate::index::Module;
use crate::index::cfg::Cfg;
use crate::testing::tree_of;

/// Checks an edit against a text in which each line to insert starts with `+`, and that `undo`
/// gives the original back. Does so for each way in which editors save a file.
#[track_caller]
pub fn check_insertions(
    marked: &str,
    edit: impl Fn(&str) -> String,
    undo: impl Fn(&str) -> String,
) {
    let lines = || marked.split_inclusive('\n');
    let original: String = lines().filter(|line| !line.starts_with('+')).collect();
    let expected: String = lines()
        .map(|line| line.strip_prefix('+').unwrap_or(line))
        .collect();
    let variants: [fn(&str) -> String; 4] = [
        str::to_owned,
        |text| text.trim_end().to_owned(),
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n")),
    ];
    for saved in variants {
        assert_eq!(edit(&saved(&original)), saved(&expected));
        assert_eq!(undo(&saved(&expected)), saved(&original));
    }
}

fn plan(source: &str, private: bool) -> Plan {
    let unsafe_to_format = BTreeSet::from(["Locks".to_owned()]);
    let rules = Rules {
        is_for_mirror: false,
        private,
        unsafe_to_format: &unsafe_to_format,
        forbids_dead_code: false,
        why_untouchable: &|_| None,
    };
    let mut plan = Plan::default();
    plan.add_crate(&tree_of(source, Cfg::Any).unwrap(), &rules);
    plan
}

#[track_caller]
fn check_annotations(private: bool, marked: &str) {
    let annotate = |source: &str| {
        let edited = plan(source, private)
            .edited_files()
            .next()
            .map(|(_, text)| text)
            .unwrap();
        assert_eq!(
            plan(&edited, private).edited_files().count(),
            0,
            "a second run has work left"
        );
        edited
    };
    check_insertions(marked, annotate, |source| {
        strip(source, Mounts::Remove).unwrap()
    });
}

#[track_caller]
fn check_undo(mounts: Mounts, source: &str, expected: &str) {
    assert_eq!(strip(source, mounts).unwrap(), expected);
}

#[test]
fn annotates_the_public_api_under_every_cfg() {
    check_annotations(
        false,
        r#"+#[selftest::service]
pub fn first() {}
mod inner {
    #[derive(Debug)]
    pub struct Cart;
    pub struct Unreachable;
    /// Café.
+    #[selftest::component]
    #[cfg(windows)]
    impl Cart {
        pub fn add(&self) {}
        fn private(&self) {}
    }
    impl Cart {
        pub(crate) fn internal() {}
    }
    impl Unreachable {
        pub fn new() {}
    }
}
pub use inner::Cart;
+#[selftest::component]
#[async_trait]
/// Docs below the attribute.
impl Store for &Cart {
    async fn get(&self) {}
}
impl Drop for Cart {
    fn drop(&mut self) {}
}
impl Eq for Cart {}
pub trait Store {
    fn required(&self);
+    #[selftest::service]
    fn provided(&self) {}
}
cfg_if! {
    if #[cfg(unix)] {
+        #[selftest::service]
        pub fn on_unix() {}
    }
}
macro_rules! make {
    () => {
        pub fn made() {}
    };
}
#[cfg(test)]
pub fn helper() {}
"#,
    );
}

#[test]
fn annotates_private_functions_beside_a_binary() {
    check_annotations(
        true,
        "fn main() {}
+#[selftest::service]
fn helper() {}
+#[selftest::component]
impl Till {
\tpub(crate) fn open() {}
+\t#[selftest::service]
\tfn round() {}
}
#[test]
fn works() {}
",
    );
}

#[test]
fn derives_observe_only_where_needed() {
    check_annotations(
        false,
        r#"+#[selftest::service]
pub fn f(_: Bare, _: Shown, _: Option<Generic<u8>>, _: Locks, _: Sometimes, _: Size, _: Key) {}
/// Docs.
+#[derive(selftest::Observe)]
pub struct Bare(Field);
+#[derive(selftest::Observe)]
enum Field {}
#[derive(Debug)]
pub struct Shown;
+#[derive(selftest::Observe)] // for recordings
#[derive(Debug)]
pub struct Generic<T>(T);
#[derive(Debug)]
#[non_exhaustive]
+#[derive(selftest::Observe)]
pub struct Locks;
#[cfg_attr(feature = "debug", derive(Debug))]
+#[derive(selftest::Observe)]
pub struct Sometimes;
pub struct Unused;
+#[derive(selftest::Observe)]
pub struct Size(pub u64);
impl std::fmt::Debug for Size {}
pub struct Key(pub String);
impl std::fmt::Debug for Key {}
"#,
    );
}

#[test]
fn says_what_it_leaves() {
    let source = "pub struct A; pub fn shared() {}\npub unsafe fn raw() {}\nwrap! {\npub fn wrapped() {}\n}\npub fn old(_: &Fn(u8)) {}
        pub mod b {\nmod selftest {}\npub fn shadowed() {}\n}";
    let plan = plan(source, false);
    let left: Vec<_> = plan
        .left
        .iter()
        .flat_map(|(reason, items)| items.iter().map(move |item| format!("{item}: {reason}")))
        .collect();
    assert_eq!(
        left,
        [
            "shadowed: `selftest` means something else in its module",
            "old: it has syntax that only old editions allow; `cargo fix --edition` updates it",
            "raw: it is an `unsafe fn`",
            "wrapped: it is inside a call of `wrap!`, which may not take attributes",
            "shared: it shares its first line with other code; give it a line of its own",
        ]
    );
    assert_eq!(plan.edited_files().count(), 0);
}

#[test]
fn wants_serde_json_for_private_fields_that_always_deserialize() {
    let wants = |ty: &str| plan(&format!("{ty}\npub fn f(_: A) {{}}"), false).wants_serde_json;
    assert!(wants("#[derive(Deserialize)] pub struct A(u8);"));
    assert!(!wants("#[derive(Deserialize)] pub struct A(pub u8);"));
    assert!(!wants(
        "pub struct A(u8); #[cfg(feature = \"serde\")] impl Deserialize for A {}"
    ));
}

#[test]
fn mounts_last_but_above_the_test_module() {
    let check = |closing_line, marked| {
        let module = Module {
            file: "lib.rs".into(),
            closing_line,
            mounts: Vec::new(),
        };
        check_insertions(
            marked,
            |source| add_mount(source, &module, "cart"),
            |source| strip(source, Mounts::Remove).unwrap(),
        );
    };
    check(None, "fn f() {}\nfn g() {}\n+\n+selftest::mount!(cart);\n");
    check(
        Some(3),
        "mod a {\n    fn f() {}\n+\n+    selftest::mount!(cart);\n}\n",
    );
    check(
        None,
        "fn f() {}\n\n+selftest::mount!(cart);\n+\n// Tests.\n#[cfg(test)]\nmod tests {}\n",
    );
}

#[test]
fn undo_finds_what_was_added_by_hand() {
    check_undo(
        Mounts::Remove,
        r#"use selftest::{Observe, service as offered};

/// `#[selftest::service]` in prose stays.
#[derive(Clone, selftest::Observe, Debug)]
struct A { #[observe(skip)] a: u8 }
#[derive(Clone, Observe)]
struct B;
#[::selftest::component(
    name = "till",
)]
impl A {
    #[offered] #[inline] fn f() {}
    #[cfg_attr(test, selftest::fixture)]
    fn g() {}
}
fn main() {
    selftest::deploy_hook();
}
"#,
        r#"/// `#[selftest::service]` in prose stays.
#[derive(Clone, Debug)]
struct A { a: u8 }
#[derive(Clone)]
struct B;
impl A {
    #[inline] fn f() {}
    fn g() {}
}
fn main() {
}
"#,
    );
}

#[test]
fn undo_leaves_a_module_of_the_same_name() {
    for own in [
        "mod selftest;\nuse selftest::run;\n#[observe(x)]\nfn f() {}\n",
        "mod selftest;\nuse selftest::*;\npub use selftest::{state, case};\n",
        "use crate::selftest;\nfn f() {\n    use selftest::*;\n    selftest::deploy_hook();\n}\n",
        "use crate::checks as selftest;\nmod a {\n    use super::*;\n    fn f() { selftest::source::now(); }\n}\n",
        "fn f() {\n    crate::selftest::deploy_hook();\n}\n",
    ] {
        check_undo(Mounts::Remove, own, own);
        assert!(leftovers(own, own).is_empty());
    }
    check_undo(
        Mounts::Remove,
        "mod selftest;\n#[::selftest::skip]\nfn f() {}\nmod a {\n    use selftest::*;\n    #[service]\n    fn g() {}\n}\n",
        "mod selftest;\nfn f() {}\nmod a {\n    fn g() {}\n}\n",
    );
}

#[test]
fn names_the_dependencies_above_the_first_item() {
    let named = |source: &str| {
        lints::with_use_of(
            &lints::with_use_of(source, "selftest", false),
            "serde_json",
            true,
        )
    };
    let lines = "+#[cfg(test)]\n+use serde_json as _; // added by cargo selftest\n+\n\
        +use selftest as _; // added by cargo selftest\n+\n";
    for marked in [
        format!("//! Docs.\n\n{lines}// Why.\n/// What.\nfn f() {{}}\n"),
        format!("#![no_std]\n{lines}use log as _;\n"),
    ] {
        check_insertions(&marked, named, |source| {
            strip(source, Mounts::Remove).unwrap()
        });
    }
}

#[test]
fn undo_makes_plain_tests_of_cases() {
    check_undo(
        Mounts::Keep {
            way: "../selftest",
            units: &["cart".to_owned()],
        },
        r#"use selftest::category;

#[selftest::case]
#[category(Slow)]
fn adds() {
    let calls_2 = selftest::Calls::to("price");
    assert_eq!(add(), 1);
    assert_eq!(calls_2.made(), ["price()"]);
}

selftest::mount!(cart);

selftest::mount!(without_cases);
"#,
        r#"#[test]
fn adds() {
    assert_eq!(add(), 1);
}

#[cfg(test)]
#[path = "../selftest/cart.rs"]
mod selftest_cart;
"#,
    );
    check_undo(
        Mounts::Remove,
        "#[selftest::case(tokio)]\nasync fn waits() {\n    f().await;\n}\n",
        "#[test]\nfn waits() {\n    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {\n    f().await;\n    })\n}\n",
    );
}

#[test]
fn undo_takes_out_what_embeds_a_suite() {
    check_undo(
        Mounts::Remove,
        "selftest::embed!();\n\nfn f() {}\n\nselftest::suite!(\"Cart\", calls = [\"Tax\"]);\n",
        "fn f() {}\n",
    );
}

#[track_caller]
fn check_manifest(marked: &str) {
    let add = |text: &str| {
        let mut manifest = Manifest::parse(text.to_owned()).unwrap();
        manifest
            .add_dependency(Section::Normal, "selftest", "\"1\"")
            .unwrap();
        manifest
            .add_dependency(Section::Development, "selftest", "\"1\"")
            .unwrap();
        manifest.add_suite_target(true).unwrap();
        manifest.add_resolver().unwrap();
        manifest.text().to_owned()
    };
    let undo = |text: &str| {
        let mut manifest = Manifest::parse(text.to_owned()).unwrap();
        manifest.remove_suite_target().unwrap();
        manifest.remove_selftest(false).unwrap();
        manifest.remove_resolver().unwrap();
        manifest.remove_headers().unwrap();
        manifest.text().to_owned()
    };
    check_insertions(marked, add, undo);
}

#[test]
fn adds_lines_to_a_manifest_written_by_hand() {
    check_manifest(
        r#"[package]
name = "shop"
+resolver = "2" # added by cargo selftest

[dependencies] # sorted
log.workspace = true
rand = { version = "1", features = [
    "std",
] } # why
+selftest = "1"
# About the next.
url = "2"

[dev_dependencies]
+selftest = "1"
"#,
    );
}

#[test]
fn adds_lines_to_a_published_manifest() {
    check_manifest(
        r#"[package]
name = "shop"
edition = "2015"
+resolver = "2" # added by cargo selftest

[[test]]
name = "own"

[dependencies.log]
version = "1"
+
+[dependencies] # added by cargo selftest
+selftest = "1"
+
+[dev-dependencies] # added by cargo selftest
+selftest = "1"
+
+[[test]]
+name = "selftest"
+path = "tests/selftest.rs"
"#,
    );
}

#[test]
fn undo_leaves_what_the_user_put_under_our_header() {
    let text = "[package]\nresolver = \"2\"\n\n[dependencies] # added by cargo selftest\nlog = \"1\"\nselftest.path = \"a\"\nselftest.version = \"1\"\n\n[dev-dependencies.selftest]\npath = \"a\"\n";
    let mut manifest = Manifest::parse(text.to_owned()).unwrap();
    manifest.remove_selftest(false).unwrap();
    manifest.remove_resolver().unwrap();
    manifest.remove_headers().unwrap();
    assert_eq!(
        manifest.text(),
        "[package]\nresolver = \"2\"\n\n[dependencies]\nlog = \"1\"\n"
    );
}

#[test]
fn a_lock_file_is_restored_unless_the_user_updated_it() {
    let lock = |packages: &[(&str, u8)]| {
        let entry = |(name, version): &(&str, u8)| {
            format!("[[package]]\nname = \"{name}\"\nversion = \"{version}\"\n")
        };
        packages.iter().map(entry).collect::<String>()
    };
    let is_restored = |now: &[(&str, u8)]| {
        let ours = "[[package]]\nname = \"selftest\"\ndependencies = [\"serde\", \"syn 3\"]\n";
        lockfile::differs_only_by_ours(&lock(&[("serde", 1), ("syn", 2)]), &(lock(now) + ours))
    };
    assert!(is_restored(&[("serde", 1), ("syn", 2), ("syn", 3)]));
    assert!(!is_restored(&[("serde", 2), ("syn", 2), ("syn", 3)]));
    assert!(!is_restored(&[("log", 1), ("serde", 1), ("syn", 2)]));
}
