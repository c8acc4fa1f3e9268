//! Each gets its cause and a next step, and leaves the package as it was.

use std::fs;
use std::path::PathBuf;

use walkdir::WalkDir;

use crate::project::{Project, assert_has, checkout};

const DOUBLE: &str = "pub fn double(number: u32) -> u32 {\n    number * 2\n}\n";
const TESTED: &str = "\n#[test]\nfn doubles() {\n    assert_eq!(double(2) + double(0), 4);\n}\n";

#[track_caller]
fn refuses(project: &Project, command: &str, status: i32, cause: &str, next_step: &str) {
    let before = (project.suite_files(), project.read("src/lib.rs"));
    let events = project.events(command, status);
    let error = events.of("error")[0];
    assert_has(error["message"].as_str().unwrap(), cause);
    assert_has(error["help"].as_str().unwrap(), next_step);
    assert_eq!((project.suite_files(), project.read("src/lib.rs")), before);
}

#[test]
fn no_annotations() {
    let manifest = "[package]\nname = \"plain\"\nversion = \"0.1.0\"\nedition = \"2024\"\n";
    let private = DOUBLE.replace("pub ", "");
    let project = Project::buildable(&[("Cargo.toml", manifest), ("src/lib.rs", &private)]);
    refuses(
        &project,
        "generate",
        3,
        "`plain` has no binary, and no public function",
        "cargo selftest init",
    );
    refuses(&project, "run", 3, "no suite", "cargo selftest generate");
    refuses(
        &project,
        "generate -p other",
        2,
        "no package `other`",
        "plain",
    );
}

#[test]
fn a_killed_cargo_is_not_the_fault_of_the_crate() {
    let mut project = Project::annotated(&format!("{DOUBLE}{TESTED}"));
    let cargo = checkout().join("tests/fixtures/doomed-cargo");
    project.env.push(("CARGO", cargo.display().to_string()));
    for fatal in ["metadata", "--no-run", "--no-fail-fast"] {
        project.env.push(("FATAL_ARGUMENT", fatal.to_owned()));
        refuses(&project, "generate", 3, "killed by signal: 9", "memory");
    }
}

#[test]
fn no_tests_then_failing_tests_then_no_build() {
    let project = Project::annotated(DOUBLE);
    refuses(
        &project,
        "generate",
        3,
        "nothing to record",
        "record -- cargo run",
    );

    project.write(
        "src/lib.rs",
        &(project.read("src/lib.rs") + &TESTED.replace('4', "5")),
    );
    refuses(
        &project,
        "record",
        1,
        "1 test failed (`doubles`)",
        "--allow-failing",
    );
    assert_has(
        &project.selftest("generate", 3),
        "(`doubles`), and those calls are left out",
    );
    assert_has(
        &project.selftest("generate --allow-failing", 0),
        "right or wrong",
    );

    project.replace("src/lib.rs", "number * 2", "number * two");
    refuses(
        &project,
        "generate",
        3,
        "cannot find value `two`",
        "cargo test -p small --no-run",
    );
    project.replace("src/lib.rs", "number * two", "number * (");
    refuses(&project, "generate", 3, "src/lib.rs", "cargo");
}

#[test]
fn damaged_and_newer_files() {
    let project = Project::annotated(&format!("{DOUBLE}{TESTED}"));
    project.selftest("record", 0);
    let files = WalkDir::new(project.scratch())
        .into_iter()
        .flatten()
        .map(|entry| entry.into_path());
    let recordings: Vec<PathBuf> = files
        .filter(|path| path.extension().is_some_and(|extension| extension == "rec"))
        .collect();
    let whole = fs::read(&recordings[0]).unwrap();

    let mut newer = whole.clone();
    newer[8] = 9;
    fs::write(&recordings[0], &newer).unwrap();
    refuses(
        &project,
        "generate",
        3,
        "format version 9, and this cargo-selftest reads up to version 4",
        "upgrade",
    );
    assert_eq!(fs::read(&recordings[0]).unwrap(), newer);

    fs::write(&recordings[0], &whole[..whole.len() - 2]).unwrap();
    let printed = project.selftest("generate", 0);
    assert!(
        printed.contains("cut off") && printed.contains("cargo selftest record"),
        "{printed}"
    );
    assert_has(&project.suite(), "double(2), 4");

    let descriptor = project.read("selftest/small.json");
    for (text, cause, next_step) in [
        (
            descriptor.replace("\"version\": 5", "\"version\": 99, \"more\": 0"),
            "format version 99",
            "upgrade",
        ),
        (
            descriptor[..descriptor.len() / 2].to_owned(),
            "`selftest/small.json` is not a valid descriptor",
            "git checkout",
        ),
        (
            descriptor.replace("double_of_2_is_4", "x() {} fn y"),
            "a name that a function cannot have",
            "git checkout",
        ),
    ] {
        project.write("selftest/small.json", &text);
        refuses(&project, "generate", 3, cause, next_step);
    }
}
