//! The order of a run, its limits, its history and its suspects.

use std::fs;

use crate::project::{Events, Project, assert_has};

const LOAD_IMAGE: &str = "ImageUtility::load_image";

#[track_caller]
fn assert_fails_at_once(events: &Events) {
    assert_eq!(events.of("verdict").len(), 1);
    assert_eq!(events.summary()["failed"], 1);
    assert_eq!(events.summary()["not_run"], events.of("not_run").len());
    assert_eq!(events.of("not_run")[0]["reason"], "--fail-fast");
    assert_eq!(events.of("suspect")[0]["service"], LOAD_IMAGE);
}

#[test]
fn a_changed_service_is_tried_first_and_named() {
    let shop = Project::copy_of("examples/webshop");
    shop.selftest("generate", 0);
    shop.commit();
    let printed = shop.selftest("run --max-tests 2", 0);
    assert_has(&printed, "Stopped by `--max-tests`, before ");
    assert_has(&printed, "2 passed, 0 failed, ");
    assert!(!printed.contains("Suspect") && !printed.contains("Edited"));

    shop.replace(
        "src/images.rs",
        "{}/{width}/{picture}",
        "{}/{picture}/{width}",
    );
    let events = shop.events("run --fail-fast", 1);
    assert_eq!(events.of("edited")[0]["services"][0], LOAD_IMAGE);
    assert_fails_at_once(&events);
    let printed = shop.selftest("run --jobs 3 --junit junit.xml", 1);
    assert_has(&printed, "Suspect 1. ImageUtility of webshop, >99%");
    assert_has(&printed, "`ImageUtility::load_image` has changed");
    assert_has(
        &shop.read("junit.xml"),
        r#"<property name="suspect.1.component" value="ImageUtility"/>"#,
    );

    // As on a fresh clone.
    let history = shop.scratch().join("runs.json");
    for knowledge in ["--since HEAD", "--prior ImageUtility::load_image=0.9"] {
        fs::remove_file(&history).unwrap();
        assert_fails_at_once(&shop.events(&format!("run --fail-fast {knowledge}"), 1));
    }
    fs::remove_file(&history).unwrap();
    let events = shop.events("run", 1);
    assert!(events.of("edited").is_empty());
    assert_eq!(events.of("suspect")[0]["component"], "ImageUtility");
    assert_eq!(shop.events("run --max-tests 1", 1).summary()["failed"], 1);

    assert_has(
        &shop.selftest("run --since nowhere", 2),
        "no commit `nowhere`",
    );
    assert_has(
        &shop.selftest("run --prior Image=0.5", 2),
        "the components are Cart, CartError, Catalog, ImageUtility",
    );
    for (text, said, is_kept) in [
        (r#"{"version":1,"pack"#, "is damaged", false),
        (r#"{"version":9}"#, "format version 9", true),
    ] {
        fs::write(&history, text).unwrap();
        assert_has(&shop.selftest("run", 1), said);
        assert_eq!(fs::read_to_string(&history).unwrap() == text, is_kept);
    }
}

#[test]
fn the_first_call_to_leave_the_course_of_the_last_pass_is_named_and_not_one_that_always_varies() {
    let project = Project::annotated(
        "pub mod clock {
    pub fn stamp() -> u32 { std::process::id() }
}
pub mod tax {
    pub fn rate() -> u32 { std::fs::read(\"rate\").unwrap().len() as u32 }
}
pub mod till {
    pub fn total(net: u32) -> u32 { crate::clock::stamp(); net + crate::tax::rate() }
}
",
    );
    project.write(
        "tests/till.rs",
        "#[selftest::case]\nfn adds() { assert_eq!(small::till::total(10), 12); }\n",
    );
    project.write("rate", "..");
    project.selftest("run", 0);
    project.write("rate", "...");
    let events = project.events("run", 1);
    let first = events.of("suspect")[0];
    assert_eq!(first["component"], "tax");
    assert_has(
        &first["evidence"].to_string(),
        "was the first to act otherwise",
    );
}

#[test]
fn two_packages_with_a_case_of_one_name_each_store_their_own_verdict() {
    let project = Project::annotated("pub fn one() -> u8 { 1 }\n");
    let manifest = project.read("Cargo.toml");
    project.write(
        "other/Cargo.toml",
        &manifest.replace("\"small\"", "\"other\""),
    );
    project.write("other/src/lib.rs", "");
    project.write(
        "Cargo.toml",
        &format!("{manifest}\n[workspace]\nmembers = [\"other\"]\n"),
    );
    for (file, body) in [("tests/same.rs", ""), ("other/tests/same.rs", "panic!()")] {
        project.write(
            file,
            &format!("#[selftest::case]\nfn same() {{ {body} }}\n"),
        );
    }
    project.selftest("run --workspace", 1);
    assert_has(&project.selftest("history -p small", 0), "1 passed");
    assert_has(&project.selftest("history -p other", 0), "1 failed");
}
