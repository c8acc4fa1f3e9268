//! Workspaces, binaries, features, `no_std` and old editions, and recording any command.

use crate::browser::Browser;
use crate::project::{Project, assert_has, assert_has_code, shared_target};
use crate::workbench::serve;

#[test]
fn a_root_package_keeps_its_profile_and_its_configured_flags() {
    let mut project = Project::buildable(&[
        (
            "Cargo.toml",
            "[package]\nname = \"root-package\"\nversion = \"0.1.0\"\nedition = \"2018\"\n\n[dependencies]\nutil = { path = \"util\" }\n\n[workspace]\n\n[profile.dev.package.root-package]\nopt-level = 2\n",
        ),
        (
            ".cargo/config.toml",
            "[build]\nrustflags = [\"--cfg\", \"fancy\", \"-Dwarnings\", \"-Aunexpected_cfgs\"]\n",
        ),
        (
            "src/lib.rs",
            "#[cfg(fancy)]\npub fn score(n: i32) -> i32 {\n    util::clamp(n) * 2\n}\n\n#[test]\nfn scores() {\n    assert_eq!(score(10), 18);\n}\n",
        ),
        (
            "util/Cargo.toml",
            "[package]\nname = \"util\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
        ),
        (
            "util/src/lib.rs",
            "pub fn clamp(n: i32) -> i32 {\n    n.min(9)\n}\n",
        ),
    ]);
    // Other flags would rebuild what the other projects share.

    project.env.push((
        "CARGO_TARGET_DIR",
        shared_target()
            .with_file_name("flags")
            .display()
            .to_string(),
    ));
    project.selftest("init --workspace", 0);
    project.selftest("generate --workspace", 0);
    assert_has(
        &project.read("selftest/root_package.rs"),
        "assert_eq!(score(10), 18);",
    );
    // The member has no tests, and gets its own from the root's.
    assert_has(
        &project.read("util/selftest/util.rs"),
        "assert_eq!(clamp(10), 9);",
    );
}

#[test]
fn every_kind_of_package_in_a_virtual_workspace_gets_a_suite() {
    let project = Project::copy_of("tests/fixtures/shapes");
    project.selftest("init", 0);
    assert_has(
        &project.selftest("generate", 0),
        "no call to a service of `tool` was recorded",
    );
    assert_has_code(&project.read("old/selftest/meter.rs"), "Meter::at(");
    assert_has_code(
        &project.read("app/selftest/app.rs"),
        "let meter = Meter::at(4); assert_eq!(bill(&meter), 120);",
    );
    assert_has_code(
        &project.read("app/selftest/app_private.rs"),
        "assert_eq!(rate(), 30);",
    );
    assert_has_code(
        &project.read("app/selftest/app_bin.rs"),
        r#"assert_eq!(banner(5), "due: 5");"#,
    );

    // A binary without tests is recorded by running it: through cargo, a script, or its own path.
    assert_has(
        &project.selftest("record -- cargo run -q -p tool -- 2k", 0),
        "to 3 services",
    );
    project.write("load.sh", "cargo run -q -p tool -- 3m\n");
    project.selftest("record -- sh load.sh", 0);
    project.selftest(
        &format!(
            "record -- {} 4x",
            shared_target().join("debug/tool").display()
        ),
        0,
    );
    project.selftest("generate -p tool", 0);
    let inputs = project.read("tool/selftest/units.rs") + &project.read("tool/selftest/tool.rs");
    ["k\")", "m\")", "x\")"]
        .iter()
        .for_each(|unit| assert_has(&inputs, unit));
    assert_has_code(
        &project.read("tool/selftest/tool.rs"),
        "let mut total = Total { sum: 0 };",
    );

    // A case that needs a feature is built only with it, and the others always.
    project.selftest("generate -p bare --features extra", 0);
    assert_has(
        &project.cargo("test -p bare --test selftest --features extra", 0),
        "2 passed",
    );
    assert_has(
        &project.cargo("test -p bare --test selftest", 0),
        "1 passed",
    );
    let files = project.suite_files();
    project.selftest("generate -p bare", 0);
    assert_eq!(project.suite_files(), files);

    assert!(!project.cargo("test --workspace", 0).contains("warning"));
    assert_eq!(project.events("run", 0).summary()["failed"], 0);
    assert_has(
        &project.selftest("record -- cargo nextest run -p old", 0),
        "2 calls to 2 services",
    );

    // What ships has the macros and nothing else of ours.
    let tree = project.cargo(
        "tree -p bare --edges normal,no-proc-macro --prefix none --format {lib}[{f}]",
        0,
    );
    assert_eq!(tree, "bare[]\nselftest[]\n");

    // The workbench opens on the package that needs attention, and keeps the work on each apart.
    project.replace("app/src/lib.rs", "30", "31");
    let ((_server, url), browser) = (serve(&project), Browser::start());
    browser.open(&url);
    assert_eq!(browser.value_of("Package"), "app");
    browser.press("Tests");
    browser.fill("Search", "banner");
    browser.choose("Package", "old");
    assert_eq!(browser.value_of("Search"), "");
    browser.click("//button[@data-key='run']");
    browser.expect("PASS meter::");
    browser.choose("Package", "app (needs attention)");
    assert_eq!(browser.value_of("Search"), "banner");
    browser.press("Attention");
    browser.click("//button[starts-with(., 'Accept all')]");
    browser.expect("Accepted");
    assert_has_code(
        &project.read("app/selftest/app_private.rs"),
        "assert_eq!(rate(), 31);",
    );
    browser.assert_no_errors();
}
