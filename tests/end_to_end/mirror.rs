//! Packages that have never seen `init`.

use crate::project::{Project, assert_has, assert_has_code};

const SHOP: &str = r#"pub struct Cart(Vec<u32>);

impl Cart {
    pub fn new() -> Cart { Cart(Vec::new()) }
    pub fn add(&mut self, cents: u32) -> bool { self.0.push(cents); cents > 100 }
    pub async fn total(&self) -> u32 { self.0.iter().sum() }
}

#[test]
fn shops() {
    let mut cart = Cart::new();
    assert!(!cart.add(7) && cart.add(250));
    let total = std::pin::pin!(cart.total());
    assert!(total.poll(&mut std::task::Context::from_waker(std::task::Waker::noop())).is_ready());
}
"#;

fn shop() -> Project {
    let manifest = "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2024\"\ndescription = \"A shop\"\nlicense = \"MIT\"\n";
    let source = SHOP
        .replace("impl Cart", "\nimpl Cart")
        .replace("    pub", "\n    pub");
    Project::buildable(&[("Cargo.toml", manifest), ("src/lib.rs", &source)])
}

#[test]
fn a_workspace_gets_tests_of_its_whole_api_and_nothing_else_changes() {
    let mut project = Project::copy_of("tests/fixtures/mirrored");
    project.env.push(("SELFTEST_NO_EXPLORE", "0".to_owned()));
    let events = project.events("generate", 0);
    let status = project.git("status --short", 0);
    assert_eq!(
        Vec::from_iter(status.lines()),
        [
            " M dyes/Cargo.toml",
            "?? dyes/selftest/",
            "?? dyes/tests/",
            "?? units/selftest/",
            "?? units/tests/"
        ]
    );
    assert!(
        project
            .read("dyes/Cargo.toml")
            .ends_with("path = \"tests/selftest.rs\"\n")
    );
    assert_eq!(Vec::from_iter(events.untested().into_keys()), ["metric"]);
    assert_eq!(events.summary()["public_functions"], 12);
    assert_eq!(events.summary()["public_functions_tested"], 11);
    let said = |kind: &str| {
        String::from_iter(
            events
                .of(kind)
                .iter()
                .map(|event| event["message"].to_string()),
        )
    };
    assert_has(
        &said("warning"),
        "1 test failed (`fails_here`), and those calls are left out",
    );
    assert_has(
        &said("note"),
        "the item at dyes/src/lib.rs:48 cannot be recorded",
    );

    let suite = project.suite();
    for part in [
        "Shade::from(4321_u16)",
        "assert_eq!(soak_minutes(77), 9);",
        r#"assert_eq!(first_note(), "Keep the vats covered.");"#,
        "assert_eq!(lid_size(), 12);",
        "Slot::Full(inner) => inner",
    ] {
        assert_has_code(&suite, part);
    }
    for absent in ["selftest::", "unwanted", "fill(213)"] {
        assert!(!suite.contains(absent), "`{absent}` is in:\n{suite}");
    }
    assert_has(
        &project.git("check-attr linguist-generated dyes/selftest/dyes.json", 0),
        ": set",
    );
    assert!(!project.cargo("test --test selftest", 0).contains("warning"));
    project.selftest("generate --check", 0);

    project.replace(
        "dyes/src/lib.rs",
        "u32::from(depth) + 1",
        "u32::from(depth) + 2",
    );
    project.cargo("test --test selftest", 101);
    assert_has(&project.selftest("generate --check", 1), "Shade");
}

#[test]
fn the_other_commands_work_there_and_name_the_users_files() {
    let project = shop();
    assert_has(&project.selftest("show", 0), "Cart::add");
    assert_has(&project.selftest("explore Cart::add", 4), "at src/lib.rs:8");
    assert_eq!(project.git("status --short", 0), "");

    project.selftest("generate", 0);
    assert_eq!(project.events("run", 0).summary()["failed"], 0);
    project.selftest("report --output report.html", 0);
    let report = project.read("report.html");
    assert!(report.contains("\"src/lib.rs\"") && !report.contains("selftest::component"));

    project.replace("src/lib.rs", "cents > 100", "cents < 100");
    project.selftest("generate", 1);
    project.selftest("review --accept-all", 0);
    project.cargo("test --test selftest", 0);

    project.replace("src/lib.rs", "cents < 100", "cents < limit");
    let printed = project.selftest("generate", 3);
    assert_has(&printed, "--> src/lib.rs:");
    assert!(
        !printed.contains("selftest::component") && !printed.contains("mirror"),
        "{printed}"
    );
}

#[test]
fn a_suite_is_the_same_as_after_init_and_carries_over_both_ways() {
    let (plain, annotated) = (shop(), shop());
    plain.selftest("generate", 0);
    let written = plain.suite_files();
    assert_has(
        &annotated.selftest("init", 0),
        "`cargo package` and `cargo publish` will fail",
    );
    annotated.selftest("generate", 0);

    plain.commit();
    assert_has(&plain.selftest("init", 0), "which only this machine has");
    assert_eq!(plain.suite(), annotated.suite());
    plain.selftest("generate --check", 0);

    plain.selftest("init --undo --keep-tests", 0);
    assert_eq!(plain.suite_files(), written);
    plain.selftest("generate --check", 0);
    plain.cargo("package --allow-dirty --offline", 0);
}
