use std::collections::BTreeSet;

use super::{PackageSource, Survey, survey};

#[track_caller]
fn check(source: &str, view: fn(Survey) -> BTreeSet<String>, expected: &[&str]) {
    let package = PackageSource {
        crates: vec!["shop".to_owned()],
        dependencies: ["sqlx", "uuid", "vetted"]
            .map(|name| (name.to_owned(), name.to_owned()))
            .into(),
        files: vec![source.to_owned(), "fn does not parse".to_owned()],
        readme: None,
    };
    let found = view(survey(&[package], ["vetted".to_owned()].into()));
    assert_eq!(Vec::from_iter(found), expected);
}

#[test]
fn flags_formatting_that_can_do_harm() {
    check(
        "struct Locks(Mutex<u8>); impl Locks { fn peek(&self) -> u8 { *self.0.lock().unwrap() } }
        impl Debug for Locks { fn fmt(&self, f: F) { write!(f, \"{}\", self.peek()) } }
        struct Takes(Cell<Option<u8>>); impl Display for Takes { fn fmt(&self, f: F) { self.0.take(); } }
        fn test() { struct Panics(u8); impl Debug for Panics { fn fmt(&self, f: F) { panic!() } } }
        enum Holder { Some(Vec<Locks>) }",
        |survey| survey.policy.unsafe_to_format,
        &["Holder", "Locks", "Panics", "Takes"],
    );
}

#[test]
fn leaves_harmless_formatting_alone() {
    check(
        "struct Plain(Vec<u8>); impl Other { fn len(&self) { self.0.lock(); } }
        impl Debug for Plain { fn fmt(&self, f: F) { self.0.iter().take(self.0.len()).next().unwrap(); } }
        #[derive(Debug)] struct Derived(Mutex<u8>);",
        |survey| survey.policy.unsafe_to_format,
        &[],
    );
}

#[test]
fn flags_holders_of_untrusted_types() {
    check(
        "use sqlx::Pool; struct Repo(Pool); struct Id(uuid::Uuid, vetted::Tag); struct Marker(PhantomData<Pool>);",
        |survey| survey.policy.unsafe_to_format,
        &["Repo"],
    );
}

#[test]
fn serializing_a_mutex_locks_it() {
    check(
        "struct Guarded(std::sync::Mutex<u8>); struct Plain(u8);",
        |survey| survey.policy.unsafe_to_serialize,
        &["Guarded"],
    );
}

#[test]
fn finds_literals_in_macros_and_doc_examples() {
    check(
        "/// Says \"prose\".\n/// ```\n/// # let a = \"hidden\";\n/// ```\nfn f() { assert_eq!(b\"bytes\", r#\"raw\"#); }",
        |survey| survey.policy.literals,
        &["bytes", "hidden", "raw"],
    );
}

#[test]
fn a_const_fn_is_needed_only_at_compile_time() {
    check(
        "#[selftest::component] impl A {
            pub const fn new() {} pub const fn direct() { Self::called() } pub const fn called() {}
            pub const fn length() {} pub const fn in_macro() {} pub const fn in_docs() {}
            pub const fn by_private() {} const fn private(a: A) { a.by_private() } pub const fn at_run_time() {}
        }
        static LIST: Vec<u8> = Vec::new();
        const X: A = A::direct();
        macro_rules! make { ($t:ty) => { const Y: u8 = $t::in_macro(); } }
        /// ```
        /// static Z: A = A::in_docs();
        /// ```
        fn f(_: [u8; A::length()]) { let _: &'static str = A::at_run_time(); }",
        |survey| survey.needlessly_const,
        &["at_run_time", "new"],
    );
}

#[test]
fn only_plain_derives_of_plain_parts_mirror_each_other() {
    check(
        r#"#[derive(Debug, serde::Serialize)] struct Line { #[serde(default)] qty: u32, tags: Vec<(String, Option<Size>)> }
        #[derive(Debug, Serialize)] enum Size { Small, Large { grams: u64 } }
        #[derive(Debug, Serialize)] struct Renamed { #[serde(rename = "n")] number: u8 }
        #[derive(Debug, Serialize)] struct Holder(Renamed);
        #[derive(Debug, Serialize)] struct Id(uuid::Uuid);
        #[derive(Debug, Serialize)] struct Array([u8; 2]);
        #[derive(Debug, Serialize)] struct Set(HashSet<u8>);
        #[derive(Debug, Serialize)] struct Generic<T>(T);
        #[derive(Serialize)] struct OwnDebug(u8);
        #[derive(Debug, Serialize)] struct Twice(u8); mod other { struct Twice; }"#,
        |survey| survey.policy.mirrored,
        &["Line", "Size"],
    );
}
