//! Suites that are chosen by seeded faults.

use crate::project::{Project, assert_has, assert_has_code};

fn searched(mut project: Project) -> Project {
    project.env.push(("SELFTEST_NO_EXPLORE", "0".to_owned()));
    project
}

fn library(source: &str) -> Project {
    let manifest = "[package]\nname = \"small\"\nversion = \"0.1.0\"\nedition = \"2024\"\n";
    searched(Project::buildable(&[
        ("Cargo.toml", manifest),
        ("src/lib.rs", source),
    ]))
}

/// Generates a suite, which each line of the fixture's `edits.tsv` must then fail.
fn catching_its_edits(fixture: &str) -> Project {
    let project = searched(Project::copy_of(&format!("tests/fixtures/{fixture}")));
    project.selftest("generate", 0);
    let source = project.read("src/lib.rs");
    for line in project.read("edits.tsv").lines().skip(1) {
        let (old, new) = line.split_once('\t').unwrap();
        project.replace("src/lib.rs", old, new);
        let printed = project.cargo("test --test selftest", 101);
        assert!(printed.contains("test result: FAILED"), "{line}: {printed}");
        project.write("src/lib.rs", &source);
    }
    project
}

#[test]
fn ordinary_slips_are_caught_by_a_suite_that_outlasts_a_refactoring() {
    let project = catching_its_edits("small-edits");
    let (suite, files) = (project.suite(), project.suite_files());
    assert_has(&suite, "/// Fails if `>` becomes `>=` in `is_fever`.");
    assert_has(&suite, "table! {");
    assert!(!suite.contains("cents"), "{suite}");
    project.forget_recordings();
    project.selftest("generate", 0);
    assert_eq!(project.suite_files(), files);

    project.replace("src/lib.rs", "cents", "pence");
    project.replace("src/lib.rs", "    log: ", "    _spare: u8,\n    log: ");
    assert!(!project.cargo("test --test selftest", 0).contains("warning"));
}

#[test]
fn a_recorded_input_is_not_replaced_by_an_extreme_one() {
    let suite = catching_its_edits("weak-inputs").suite();
    assert_has(&suite, "\" Hello World \"");
    assert!(!suite.contains("INFINITY"), "{suite}");
}

#[test]
fn one_test_goes_through_all_of_a_long_table() {
    let suite = catching_its_edits("tables").suite();
    assert_has(&suite, "/// Fails if an entry of `DIGITS` changes.");
    assert_has(&suite, "fn letter_for_each_entry()");
}

#[test]
fn a_long_text_is_asserted_whole_from_a_file() {
    let project = catching_its_edits("long-output");
    assert_has_code(&project.suite(), "include_str!(\"expected/");
    let directory = project.path().join("selftest/expected");
    let texts = || {
        let paths = std::fs::read_dir(&directory).unwrap().flatten();
        Vec::from_iter(
            paths
                .map(|it| it.path())
                .filter(|it| it.extension().is_some()),
        )
    };
    let text = || std::fs::read_to_string(&texts()[0]).unwrap();
    assert_has(&text(), "│ 0039 │ 00001521 │\n");

    project.replace("src/lib.rs", "n * n", "n + n");
    project.selftest("generate", 1);
    project.selftest("review --accept-all", 0);
    assert_has(&text(), "│ 0039 │ 00000078 │\n");
    project.cargo("test --test selftest", 0);

    project.replace("src/lib.rs", "table(", "squares(");
    project.selftest("review --drop", 0);
    assert!(!directory.exists() || texts().is_empty());
}

const GATE: &str = r#"pub fn fee(weight: u32) -> u32 {
    if weight > 1000 { 700 } else { 400 }
}

pub fn is_secret(code: u64) -> u8 {
    let hashed = format!("{:?}", code.to_be_bytes().map(u8::count_ones));
    if hashed.len() == 1 { 3 } else { 0 }
}

pub fn decode(text: &str) -> usize {
    let mut digits = [0_u8; 132];
    let zeros = text.bytes().take_while(|byte| *byte == b'1').count();
    digits[132 - zeros..].fill(1);
    digits.iter().filter(|digit| **digit == 1).count()
}

pub struct Gate(std::sync::atomic::AtomicBool);

impl Gate {
    pub fn shut() -> Gate {
        Gate(false.into())
    }

    pub fn open(&self) {
        self.0.store(true, std::sync::atomic::Ordering::SeqCst);
    }

    pub async fn pass(&self) -> u8 {
        std::future::poll_fn(|_| match self.0.load(std::sync::atomic::Ordering::SeqCst) {
            true => std::task::Poll::Ready(7),
            false => std::task::Poll::Pending,
        })
        .await
    }
}
"#;

#[test]
fn the_summary_counts_faults_and_each_survivor_is_listed_at_its_line() {
    let project = library(GATE);
    let events = project.events("generate", 0);
    let total = |name: &str| events.summary()[name].as_u64().unwrap() as usize;
    let survivors = events.of("survivor");
    assert_eq!(
        total("faults_seeded") - total("faults_caught"),
        survivors.len()
    );
    assert!(
        survivors
            .iter()
            .all(|it| it["function"] != "fee" && it["function"] != "Gate::shut")
    );
    assert_eq!(total("faults_unreached"), 1);
    // It takes a text that is longer than the array.
    assert_eq!(events.of("finding")[0]["service"], "decode");
    assert_has_code(
        &project.suite(),
        "assert_eq!(poll_once(&mut waiting), Poll::Pending);",
    );

    let unreached = "src/lib.rs:7 `3` becomes `4` in `is_secret` (no input reached it)";
    assert_has(&project.selftest("show", 0), unreached);
    assert!(!project.selftest("show fee", 0).contains("No test catches"));
    let browser = crate::workbench::open_report(&project);
    browser.press("Source");
    assert_eq!(
        browser.text_of("//tbody//td[3]"),
        survivors.len().to_string()
    );
    browser.click("//a[.='src/lib.rs']");
    assert_has(
        &browser.text_of("//*[@data-line='7']/following-sibling::*[1][@class='survivor']"),
        "No test fails if",
    );
    browser.expect("becomes `4`, and no input reached it");
    drop(browser);

    project.replace("src/lib.rs", "{ 3 }", "{ 5 }");
    let printed = project.selftest("show", 0);
    assert!(!printed.contains("`3` becomes"), "{printed}");
    assert_has(&printed, "run `cargo selftest generate` first");
}

const DUMP: &str = r#"#[derive(Clone, Copy)]
pub enum Order {
    Big,
    Middle,
    Little,
    Mixed,
    Reversed,
}

pub struct Options {
    order: Order,
    mark: char,
    room: usize,
}

impl Options {
    pub fn plain() -> Options {
        Options { order: Order::Big, mark: ' ', room: 0 }
    }

    pub fn order(mut self, order: Order) -> Options {
        self.order = order;
        self
    }

    pub fn mark(mut self, mark: char) -> Options {
        self.mark = mark;
        self
    }

    pub fn room(&mut self, room: u8) {
        self.room = room.into();
    }

    pub fn open(&self, title: &str) -> Dump {
        let mut text = String::with_capacity(self.room);
        text.push_str(title);
        Dump { order: self.order, mark: self.mark, text }
    }
}

pub struct Dump {
    order: Order,
    mark: char,
    text: String,
}

impl Dump {
    pub fn put(&mut self, word: u16) {
        let word = if matches!(self.order, Order::Reversed) { word.swap_bytes() } else { word };
        self.text += &format!("{word:04x}{}", self.mark);
    }

    pub fn finish(self) -> String {
        self.text
    }
}
"#;

#[test]
fn a_setter_is_tested_through_what_is_built() {
    let project = library(DUMP);
    assert!(project.events("generate", 0).untested().is_empty());
    let suite = project.suite();
    assert_has_code(&suite, ".order(Order::Reversed)");
    assert!(!suite.contains("Order::Middle"), "{suite}");
    assert_has(&suite, "Fails if `self.mark = mark` is left out");
    assert_has(
        &suite,
        "Fails if `Options::room` spoils what comes after it.",
    );
    project.replace(
        "src/lib.rs",
        "self.room = room.into();",
        "self.mark = room.into();\n        self.room = usize::MAX;",
    );
    project.cargo("test --test selftest", 101);
}

const LAZY: &str = r#"pub fn heavy(weights: Vec<u32>) -> impl Iterator<Item = u32> {
    weights.into_iter().filter(|weight| *weight > 4_321)
}

macro_rules! limit {
    ($name:ident, $most:expr) => {
        pub fn $name(number: u8) -> bool {
            number <= $most
        }
    };
}
limit!(is_small, 9);

pub struct Grams<T>(T);

impl<T: Copy> Grams<T> {
    pub fn count(&self) -> T {
        self.0
    }
}

pub fn kilos(number: u8) -> Option<Grams<u32>> {
    Some(Grams(u32::from(number) * 1_000))
}

pub fn read<T: serde::de::DeserializeOwned>(key: &str) -> Option<T> {
    let entries = serde::de::value::MapDeserializer::<_, serde::de::value::Error>::new(
        [(key, 7_u8)].into_iter(),
    );
    T::deserialize(entries).ok()
}
"#;

#[test]
fn faults_are_caught_in_a_lazy_result_in_a_macro_and_behind_a_derive() {
    let project = library(LAZY);
    let serde = "[dependencies]\nserde = { version = \"1\", features = [\"derive\"] }\n";
    project.write("Cargo.toml", &(project.read("Cargo.toml") + serde));
    let events = project.events("generate", 0);
    let survivors = events.of("survivor");
    assert!(survivors.is_empty(), "{survivors:?}");
    let suite = project.suite();
    assert_has(&suite, "4321");
    assert_has(&suite, "grams.count(), ");
    assert_has(&suite, "mod serde_samples {");
    assert_has(&suite, "`<=` becomes `<` in `is_small`");
    assert!(!project.cargo("test --test selftest", 0).contains("warning"));
}
