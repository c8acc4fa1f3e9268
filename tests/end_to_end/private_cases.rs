//! Private cases in a process of their own, and hand edits to generated files.

use crate::project::{Project, assert_has};

const MANIFEST: &str = "[package]\nname = \"rates\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[features]\nloud = []\n";

const MAIN: &str = r#"//! Inner attributes and exported macros stay as they are in a copy of the crate.
#![deny(warnings)]

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

static RATE: AtomicU32 = AtomicU32::new(10);

struct Order {
    cents: u32,
}

fn set_rate(rate: u32) -> u32 {
    RATE.store(rate, SeqCst);
    rate
}

fn doubled(order: Order) -> u32 {
    order.cents.wrapping_mul(2)
}

fn main() {
    set_rate(20);
    doubled(Order { cents: 4 });
}

#[cfg(test)]
mod tests {
    #[test]
    fn rate_is_10_by_default() {
        assert_eq!(super::RATE.load(super::SeqCst), 10);
    }
}
"#;

const OWN_TEST: &str = "test tests::rate_is_10_by_default ... ok";
const CASE: &str = "test selftest_rates::doubled_";

#[test]
fn private_cases_run_apart_from_the_unit_tests() {
    let project = Project::buildable(&[("Cargo.toml", MANIFEST), ("src/main.rs", MAIN)]);
    let manifest = project.read("Cargo.toml");
    project.selftest("init", 0);
    assert!(!project.read("src/main.rs").contains("selftest::service"));
    let setting = "[package.metadata.selftest]\nprivate = true\n";
    project.write(
        "Cargo.toml",
        &format!("{}\n{setting}", project.read("Cargo.toml")),
    );
    project.selftest("init --allow-dirty", 0);
    project.selftest("record -- cargo run", 0);
    project.selftest("generate", 0);

    let printed = project.cargo("test -- --test-threads 1", 0);
    let (own, private) = printed.split_once("test result: ok").unwrap();
    assert!(own.contains(OWN_TEST) && !own.contains(CASE), "{printed}");
    assert!(
        private.contains(CASE) && !private.contains(OWN_TEST),
        "{printed}"
    );
    assert!(!printed.contains("warning"), "{printed}");
    let filtered = project.cargo("test --test selftest_private rate_is -- --skip set_", 0);
    assert!(!filtered.contains("... ok"), "{filtered}");
    assert_has(
        &project.cargo("nextest run doubled", 0),
        "selftest_rates::doubled_",
    );
    assert_has(&project.selftest("run doubled", 0), "PASS");

    a_stale_case_stops_no_other_target(&project);
    a_hand_edit_stays(&project);

    // As an earlier version left it.
    std::fs::remove_file(project.path().join("tests/selftest_private.rs")).unwrap();
    std::fs::remove_file(project.path().join("selftest/generated.sum")).unwrap();
    assert_has(&project.cargo("test --bins doubled", 0), CASE);
    project.replace(
        "selftest/rates.rs",
        "#[selftest::case]",
        "// Older.\n#[selftest::case]",
    );
    assert_has(
        &project.selftest("generate --check", 1),
        "tests/selftest_private.rs",
    );
    project.selftest("generate", 0);
    assert!(!project.cargo("test --bins", 0).contains(CASE));

    project.selftest("init --undo", 0);
    assert_eq!(project.read("Cargo.toml"), manifest);
    assert_eq!(project.read("src/main.rs"), MAIN);
    assert!(
        ["tests", "selftest"]
            .iter()
            .all(|name| !project.path().join(name).exists())
    );
}

fn a_stale_case_stops_no_other_target(project: &Project) {
    let source = project.read("src/main.rs");
    project.replace(
        "src/main.rs",
        "    cents: u32,\n",
        "    cents: u32,\n    _tip: u32,\n",
    );
    project.replace("src/main.rs", "cents: 4 }", "cents: 4, _tip: 0 }");
    let printed = project.cargo("test", 101);
    assert_has(&printed, OWN_TEST);
    assert_has(&printed, "missing field `_tip`");
    assert_has(&printed, "`cargo selftest generate` tells which went stale");
    project.write("src/main.rs", &source);
}

fn a_hand_edit_stays(project: &Project) {
    let written = project.read("selftest/rates.rs");
    let edited = format!("{written}\n#[test]\nfn mine() {{}}\n");
    project.write("selftest/rates.rs", &edited);
    for command in ["generate", "init --undo"] {
        assert_has(
            &project.selftest(command, 3),
            "edited by hand: `mine` was added",
        );
    }
    assert_eq!(project.read("selftest/rates.rs"), edited);
    project.write("selftest/rates.rs", &written);
}
