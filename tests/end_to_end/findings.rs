//! Which panics are findings, and what becomes of them. Which replays are not taken for the truth.

use crate::project::{Project, assert_has, assert_has_code};

const PANICS: &str = r#"
fn initial(name: &str) -> &str {
    &name[..1]
}
pub fn badge(name: &str) -> String {
    initial(name).to_uppercase()
}
pub fn sort_key(name: &str) -> usize {
    initial(name).len()
}
/// This will panic without items.
pub fn first(items: &[u8]) -> u8 {
    items[0]
}
pub fn share(total: u8, people: u8) -> u8 {
    assert!(people > 0, "nobody to share with");
    total / people
}
pub struct Grid {
    cells: Vec<u8>,
}
pub struct GridBuilder;
impl GridBuilder {
    pub fn build(self) -> Grid {
        Grid { cells: vec![1] }
    }
}
#[selftest::service]
fn corner(grid: &Grid) -> u8 {
    grid.cells[0]
}
#[doc(hidden)]
#[selftest::service]
pub fn internal(n: u8) -> u8 {
    100 / n
}
"#;

#[test]
fn a_panic_is_one_finding_unless_it_is_meant_and_becomes_a_test_when_it_is_fixed() {
    let mut project = Project::copy_of("tests/fixtures/forged-value");
    project.env.push(("SELFTEST_NO_EXPLORE", "0".to_owned()));
    project.write("src/lib.rs", &(project.read("src/lib.rs") + PANICS));
    project.selftest("init --allow-dirty", 0);

    let events = project.events("generate --deny-findings", 1);
    let findings = events.of("finding");
    // The slice fails in two ways: on no byte, and inside a character.
    assert!((1..=2).contains(&findings.len()), "{findings:?}");
    for finding in findings {
        assert_eq!(
            finding["services"],
            serde_json::json!(["badge", "sort_key"])
        );
        assert_has(finding["message"].as_str().unwrap(), "panics in `initial`");
    }
    assert_has(
        &project.suite(),
        r#"#[should_panic(expected = "nobody to share with")]"#,
    );
    assert!(!project.suite().contains("Width(0)"));

    project.env.pop();
    project.replace("src/lib.rs", "&name[..1]", r#"name.get(..1).unwrap_or("")"#);
    let events = project.events("generate --deny-findings", 0);
    assert!(events.of("finding").is_empty());
    assert_has(
        &project.suite(),
        "/// `initial` once panicked on this input",
    );
    assert_has_code(&project.suite(), r#"assert_eq!(badge(""), "");"#);
    project.replace("src/lib.rs", r#"name.get(..1).unwrap_or("")"#, "&name[..1]");
    project.cargo("test --test selftest", 101);
}

#[test]
fn a_call_that_replays_with_another_outcome_is_named_and_not_committed() {
    let mut project = Project::copy_of("tests/fixtures/lost-identity");
    project.env.push(("SELFTEST_NO_EXPLORE", "0".to_owned()));
    project.selftest("init", 0);
    let events = project.events("generate", 0);
    assert_eq!(
        events.untested()["me"],
        "a call is not reproduced: as recorded it answers 200, and replayed it answers 500"
    );
    assert!(!project.suite().contains("500"));
}
