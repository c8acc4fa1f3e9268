//! Changed tests are grouped by the edit that changed them.

use crate::project::{Events, Project, SELFTEST, assert_has};

const MANIFEST: &str = "[package]\nname = \"sizes\"\nversion = \"0.1.0\"\nedition = \"2024\"\n";
const SOURCE: &str = r#"const MEGA: u64 = 1_000_000;

fn bar() -> char {
    '│'
}

pub fn bytes(megabytes: u8) -> u64 {
    u64::from(megabytes) * MEGA
}

pub fn boxed(lines: &[&str]) -> Vec<u8> {
    let each = lines.iter().map(|line| format!("{}{line}\n", bar()));
    String::from_iter(each).into_bytes()
}

pub fn cell(megabytes: u8) -> String {
    format!("{}{}", bar(), bytes(megabytes))
}

pub fn half(number: u8) -> u8 {
    number / 2
}

#[test]
fn calls() {
    bytes(2);
    boxed(&["one", "two"]);
    cell(3);
    half(9);
}
"#;

fn changed_twice() -> Project {
    let project = Project::buildable(&[("Cargo.toml", MANIFEST), ("src/lib.rs", SOURCE)]);
    project.selftest("generate", 0);
    project.commit();
    project.replace("src/lib.rs", "1_000_000", "1 << 20");
    project.replace("src/lib.rs", "'│'", "'┃'");
    project.replace("src/lib.rs", "number / 2", "number >> 1");
    project
}

/// Each group, with the services of its tests.
fn groups(events: &Events) -> Vec<String> {
    let each = events.of("changed").into_iter().map(|it| {
        let service = it["test"].as_str().unwrap().split([':', '_']).nth(2);
        format!("{} {}", it["group"].as_str().unwrap(), service.unwrap())
    });
    let mut all = Vec::from_iter(each);
    all.sort();
    all.dedup();
    all
}

#[test]
fn each_edit_is_a_group_that_is_accepted_without_the_other() {
    let project = changed_twice();
    let wanted = [
        "src/lib.rs:1 bytes",
        "src/lib.rs:1~2 cell",
        "src/lib.rs:4 boxed",
    ];
    assert_eq!(groups(&project.events("generate --check", 1)), wanted);
    // A fresh clone has only git to tell what was edited.
    std::fs::remove_dir_all(project.scratch().join("changes")).unwrap();
    assert_eq!(groups(&project.events("review --list", 1)), wanted);
    let printed = project.selftest("review --list", 1);
    ["+ '┃'", "┃one", "--accept src/lib.rs:4"]
        .iter()
        .for_each(|part| assert_has(&printed, part));
    assert!(
        !printed.contains("number >> 1") && !printed.contains("226, 148"),
        "{printed}"
    );

    let before = project.suite_files();
    assert_has(
        &project.selftest("review --accept src/lib.rs:1~2", 2),
        "nothing was accepted",
    );
    assert_has(
        &project.selftest("review --accept src/lib.rs:9", 2),
        "the groups are",
    );
    assert_eq!(project.suite_files(), before);

    project.selftest("review --accept src/lib.rs:4", 1);
    assert_eq!(
        groups(&project.events("review --list", 1)),
        ["src/lib.rs:1 bytes", "src/lib.rs:1 cell"]
    );
    project.replace("src/lib.rs", "1 << 20", "1_000_000");
    assert_eq!(
        groups(&project.events("review --list", 1)),
        ["src/lib.rs:4 cell"]
    );
    project.write("answers", "a\n");
    project.write(
        "walk.sh",
        &format!("exec {SELFTEST} selftest review --interactive <answers"),
    );
    project.run("sh", "walk.sh", 0);
    assert_has(&project.suite(), "┃3000000");

    project.write(
        "src/lib.rs",
        &(project.read("src/lib.rs") + "pub fn third(number: u8) -> u8 { number / 3 }\n"),
    );
    assert_eq!(
        Vec::from_iter(project.events("generate --check", 0).untested().into_keys()),
        ["third"]
    );
}
