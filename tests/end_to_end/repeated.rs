//! What a further `generate` leaves undone, and that neither the cores nor the cache decide a suite.

use std::fs;

use crate::project::{Project, assert_has, assert_has_code};

const TIP: &str = "pub fn tip() -> &'static str {\n    include_str!(\"../../tip.txt\")\n}\n";

fn manifest(name: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n")
}

fn fee(number: u32) -> String {
    format!(
        "pub fn fee_{number}(grams: u8) -> u8 {{\n    if grams > {number} {{ 1 }} else {{ 0 }}\n}}\n"
    )
}

/// `fees` has enough services to be searched in part.
fn workspace() -> Project {
    let mut project = Project::buildable(&[
        (
            "Cargo.toml",
            "[workspace]\nresolver = \"3\"\nmembers = [\"fees\", \"tips\"]\n",
        ),
        ("fees/Cargo.toml", &manifest("fees")),
        ("fees/src/lib.rs", &String::from_iter((1..=100).map(fee))),
        ("tips/Cargo.toml", &manifest("tips")),
        ("tips/src/lib.rs", &(fee(200) + TIP)),
        ("tip.txt", "ten"),
    ]);
    project.env.push(("SELFTEST_NO_EXPLORE", "0".to_owned()));
    project
}

#[test]
fn a_change_costs_what_it_touches_and_the_cache_decides_nothing() {
    let project = workspace();
    project.selftest("generate", 0);
    project.commit();
    let again = project.selftest("generate", 0);
    assert_has(&again, "fees, in which nothing has changed");
    assert_has(&again, "tips, in which nothing has changed");
    assert_eq!(project.git("status --short", 0), "");

    let rarely = "if grams == 171 { 9 } else if grams > 7 {";
    project.replace("fees/src/lib.rs", "if grams > 7 {", rarely);
    let changed = project.selftest("generate", 0);
    assert_has(&changed, "tips, in which nothing has changed");
    assert!(!changed.contains("Recording"), "{changed}");
    assert_has_code(&project.suite(), "assert_eq!(fee_7(171), 9)");

    let with_cache = project.suite_files();
    project.git("checkout --quiet -- fees/selftest", 0);
    fs::remove_dir_all(project.scratch()).unwrap();
    project.selftest("generate --package fees", 0);
    assert_eq!(project.suite_files(), with_cache);

    project.selftest("generate --package tips", 0);
    project.write("tip.txt", "twelve");
    assert_has(&project.selftest("generate --package tips", 1), "twelve");

    // A committed test is checked whatever is searched.
    project.replace("fees/src/lib.rs", "> 8 { 1 }", "> 8 { 2 }");
    assert_has(&project.selftest("generate --package fees", 1), "fee_8");
}

#[test]
fn one_core_gives_the_same_bytes_as_all() {
    let mut project = Project::copy_of("tests/fixtures/tables");
    project.env.push(("SELFTEST_NO_EXPLORE", "0".to_owned()));
    project.selftest("generate", 0);
    let on_all = project.suite_files();
    project.git("clean --force -d --quiet", 0);
    project.forget_recordings();

    let status = fs::read_to_string("/proc/self/status").unwrap();
    let (_, allowed) = status.split_once("Cpus_allowed_list:\t").unwrap();
    let first = allowed.split(['-', ',', '\n']).next().unwrap();
    let command = env!("CARGO_BIN_EXE_cargo-selftest");
    let args = format!("--cpu-list {first} {command} selftest generate");
    project.run("taskset", &args, 0);
    assert_eq!(project.suite_files(), on_all);
}
