//! A consumer and a provider in two repositories, with a store between them.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::project::{Project, assert_has, assert_has_code, checkout, shared_target};
use crate::server::{Server, free_ports, installed};

const FAULTS: &str = "run --category PotentialIntegrationFault";

/// One side of a case in `tests/fixtures/contracts`.
pub fn side(case: &str, side: &str) -> Project {
    let source =
        fs::read_to_string(checkout().join(format!("tests/fixtures/contracts/{case}/{side}.rs")))
            .unwrap();
    package(side, &source)
}

pub fn package(side: &str, source: &str) -> Project {
    let hooks = if side == "consumer" {
        "[dev-dependencies]\nselftest = { path = \"../../runtime\", features = [\"hooks\"] }"
    } else {
        ""
    };
    let manifest = format!(
        "[package]\nname = \"{side}\"\nversion = \"0.1.0\"\nedition = \"2024\"\nauthors = [\"the {side}'s team\"]\n[dependencies]\n\
        selftest = {{ path = \"../../runtime\" }}\nserde = {{ version = \"1\", features = [\"derive\"] }}\nserde_json = \"1\"\n{hooks}"
    );
    Project::buildable(&[("Cargo.toml", &manifest), ("src/lib.rs", source)])
}

/// The store lasts as long as the result.
fn share(projects: [&mut Project; 2]) -> TempDir {
    let store = TempDir::new().unwrap();
    for project in projects {
        project
            .env
            .push(("SELFTEST_STORE", store.path().display().to_string()));
    }
    store
}

/// Chains of comparisons, joined by `and`.
fn holds(condition: &str, witness: &Value) -> bool {
    let number = |word: &str| {
        word.parse().unwrap_or_else(|_| match word.split_once('.') {
            Some((text, "len()")) => witness[text].as_str().unwrap().len() as i64,
            Some((text, _)) => witness[text].as_str().unwrap().chars().count() as i64,
            None => witness[word].as_i64().unwrap(),
        })
    };
    condition.split(" and ").all(|chain| {
        Vec::from_iter(chain.split(' '))
            .windows(3)
            .step_by(2)
            .all(|words| match words[1] {
                "==" => number(words[0]) == number(words[2]),
                "<=" => number(words[0]) <= number(words[2]),
                "<" => number(words[0]) < number(words[2]),
                other => panic!("`{other}` is no comparison"),
            })
    })
}

#[test]
fn each_worked_case_has_exactly_its_findings() {
    let cases = Vec::from_iter(
        fs::read_dir(checkout().join("tests/fixtures/contracts"))
            .unwrap()
            .flatten(),
    );
    assert_eq!(cases.len(), 6);
    for case in cases {
        let expected: Value =
            serde_json::from_slice(&fs::read(case.path().join("expected.json")).unwrap()).unwrap();
        let (expected, name) = (
            expected.as_object().unwrap(),
            case.file_name().into_string().unwrap(),
        );
        let (mut consumer, mut provider) = (side(&name, "consumer"), side(&name, "provider"));
        let _store = share([&mut consumer, &mut provider]);
        consumer.selftest("publish --no-tests", 0);
        let events = provider.events("check", (!expected.is_empty()).into());
        let kinds = Vec::from_iter(
            events
                .of("finding")
                .into_iter()
                .map(|finding| finding["kind"].as_str().unwrap()),
        );
        assert_eq!(
            (kinds.len(), BTreeSet::from_iter(kinds)),
            (
                expected.len(),
                expected.keys().map(String::as_str).collect()
            ),
            "{name}"
        );
        for finding in events.of("finding") {
            assert!(
                holds(
                    expected[finding["kind"].as_str().unwrap()]
                        .as_str()
                        .unwrap(),
                    &finding["witness"]
                ),
                "{finding}"
            );
            assert_eq!(finding["consumer"], "consumer");
        }
    }
}

#[test]
fn a_finding_is_told_tested_accepted_and_mended() {
    let (mut consumer, mut provider) = (
        side("library-off-by-one", "consumer"),
        side("library-off-by-one", "provider"),
    );
    let _store = share([&mut consumer, &mut provider]);
    assert_has(&provider.selftest("check", 3), "holds no contract");
    assert_has(&consumer.selftest("publish", 0), "3 new tests");
    assert_has_code(
        &consumer.suite(),
        r#"selftest::stub::<Option<u64>>("LibraryClient::request_loan", &[("user", "0")], || None);"#,
    );
    let suite = consumer.suite_files();
    assert_has(&consumer.selftest("publish", 0), "Unchanged");
    assert_eq!(consumer.suite_files(), suite);
    assert_has(
        &consumer.selftest("show --contracts", 0),
        "given get_balance() <= 50\n    calls request_loan(user, books)",
    );
    assert_has(
        &consumer.selftest("check", 4),
        "the provider has not checked this contract",
    );

    let printed = provider.selftest("check --as 1.0.0", 1);
    for part in [
        "src/lib.rs:24",
        ">= MAX_BALANCE",
        "when get_balance() <= 50",
        "balance = 50",
        "(the consumer's team)",
        "Incompatible",
    ] {
        assert_has(&printed, part);
    }
    assert_has(&provider.suite(), "#[category(PotentialIntegrationFault)]");
    assert_has(
        &provider.selftest(FAULTS, 1),
        "integration fault: `request_loan` refuses",
    );
    assert_has(&consumer.selftest("check", 1), "error[refused]");

    let id = printed
        .split_once("--accept ")
        .unwrap()
        .1
        .split(' ')
        .next()
        .unwrap();
    provider.selftest(
        &format!("check --as 1.0.0 --accept {id} --reason fifty\"is{{too}}much"),
        0,
    );
    assert_has(
        &provider.cargo("test --test selftest", 0),
        "ignored, fifty\"is{too}much",
    );
    assert_has(&consumer.selftest("check", 1), "by library: fifty");
    fs::remove_file(provider.path().join("selftest/findings.accepted.json")).unwrap();

    // The test stays, and passes.
    provider.replace("src/lib.rs", ">= MAX_BALANCE", "> MAX_BALANCE");
    provider.selftest("check --as 1.1.0", 0);
    assert_has(&provider.selftest(FAULTS, 0), "1 passed");
    consumer.selftest("check", 0);
    consumer.selftest("check --against library@1.0.0", 1);
    consumer.replace("src/lib.rs", "= 50", "= 60");
    assert_has(&consumer.selftest("check", 4), "the source has changed");

    // Each version has its own verdict, and `generate` finds what `check` does.
    consumer.selftest("publish --no-tests --as next", 0);
    provider.write(
        "tests/own.rs",
        "#[test] fn balance() { assert_eq!(provider::library_with(1, 2).get_balance(1), 2); }",
    );
    let events = provider.events("generate", 1);
    let verdicts = events
        .of("compatibility")
        .into_iter()
        .map(|event| event["verdict"].as_str().unwrap());
    assert_eq!(Vec::from_iter(verdicts), ["compatible", "incompatible"]);
    assert_eq!(provider.suite().matches("#[category(").count(), 2);
    provider.selftest("generate --check", 0);
    provider.selftest("contracts --retire consumer", 0);
    provider.selftest("check", 0);
    assert!(!provider.suite().contains("integration_faults"));
    provider.selftest("generate --check", 0);
}

#[test]
fn a_provider_that_cannot_be_followed_gets_the_examples_and_the_recorded_calls() {
    let (mut consumer, mut provider) = (
        side("new-variant", "consumer"),
        side("new-variant", "provider"),
    );
    let _store = share([&mut consumer, &mut provider]);
    consumer.replace(
        "src/lib.rs",
        r#"panic!("no network here: POST /charge/{cents}")"#,
        "let _ = cents; Payment::Settled",
    );
    consumer.write(
        "tests/own.rs",
        "#[test] fn pays() { assert!(consumer::pay(&consumer::PaymentsClient, 4_321)); }",
    );
    consumer.selftest("record", 0);
    assert_has(
        &consumer.selftest("publish --no-tests", 0),
        "and 1 recorded",
    );
    let hidden =
        "macro_rules! vet { ($cents:expr) => { assert!($cents != 0) }; }\npub struct Payments";
    provider.replace("src/lib.rs", "pub struct Payments", hidden);
    provider.replace(
        "src/lib.rs",
        "if cents > self.funds",
        "vet!(cents);\nif cents > self.funds",
    );
    provider.replace("src/lib.rs", "250_000", "750_000");
    let printed = provider.selftest("check", 4);
    assert_has(&printed, "Unverified");
    assert_has(&printed, "`vet!` is not modelled");
    // The edge of what the consumer admits, and then a recorded call.
    for (old, cents) in [("!= 0", 500_000), ("!= 500000", 4_321)] {
        provider.replace("src/lib.rs", old, &format!("!= {cents}"));
        let events = provider.events("check", 1);
        let findings = events.of("finding");
        assert_eq!(
            (
                findings.len(),
                &findings[0]["kind"],
                &findings[0]["witness"]["cents"]
            ),
            (1, &"panics".into(), &cents.into())
        );
    }
}

/// As a wrapper, clippy shares the dependencies that are built already.
fn build_with_lints(mut project: Project) {
    project
        .env
        .push(("RUSTC_WORKSPACE_WRAPPER", "clippy-driver".to_owned()));
    let printed = project.cargo("build", 0);
    assert!(!printed.contains("warning"), "{printed}");
}

#[test]
fn the_benchmark_starts_from_two_sides_that_agree() {
    let source = |name: &str| {
        fs::read_to_string(checkout().join(format!("benches/contracts/{name}.rs"))).unwrap()
    };
    let (mut consumer, mut provider) = (
        package("consumer", &source("consumer")),
        package("provider", &source("provider")),
    );
    let _store = share([&mut consumer, &mut provider]);
    consumer.selftest("publish --no-tests", 0);
    provider.selftest("check", 0);
    provider.write("src/consumer.rs", &source("consumer"));
    provider.write("src/provider.rs", &source("provider"));
    provider.write("src/main.rs", &source("together"));
    build_with_lints(provider);
}

/// Publishes the one, checks the other, and builds both. Returns the findings.
fn findings_of(consumer: &str, provider: &str) -> Vec<Value> {
    let (mut consumer, mut provider) = (Project::copy_of(consumer), Project::copy_of(provider));
    let _store = share([&mut consumer, &mut provider]);
    consumer.selftest("publish --no-tests", 0);
    let findings = Vec::from_iter(
        provider
            .events("check", 1)
            .of("finding")
            .into_iter()
            .cloned(),
    );
    assert_has(
        &provider.selftest(FAULTS, 1),
        &format!("{} failed", findings.len()),
    );
    [consumer, provider].into_iter().for_each(build_with_lints);
    findings
}

fn built(name: &str, args: &[&Value]) -> Command {
    let mut command = Command::new(shared_target().join("debug").join(name));
    command
        .args(args.iter().map(ToString::to_string))
        .env_clear();
    command
}

fn printed(command: &mut Command) -> String {
    String::from_utf8(command.output().unwrap().stdout)
        .unwrap()
        .trim()
        .to_owned()
}

#[test]
fn each_witness_of_the_library_disagrees_over_real_http() {
    let findings = findings_of("examples/library/counter", "examples/library/library");
    let seen = findings.iter().map(|finding| {
        let witness = &finding["witness"];
        let library = Server::start(&mut built(
            "library",
            &[&witness["member"], &witness["balance"], &witness["limit"]],
        ));
        let request = finding["requests"].as_array().unwrap().last().unwrap();
        let line = format!(
            "{} {}",
            request["method"].as_str().unwrap(),
            request["path"].as_str().unwrap()
        );
        let status = library
            .ask(&line, &request["body"].to_string())
            .split(' ')
            .nth(1)
            .unwrap()
            .to_owned();
        let counter =
            printed(built("counter", &[&witness["userId"]]).env("LIBRARY", &library.address));
        format!(
            "{}: the library says {status}, and the counter {counter}",
            finding["kind"].as_str().unwrap()
        )
    });
    assert_eq!(
        Vec::from_iter(seen),
        [
            "refused: the library says 403, and the counter Err(Declined)",
            "drift: the library says 201, and the counter Err(InsufficientFunds)"
        ]
    );
}

#[test]
fn each_witness_of_the_orders_is_lost_through_a_real_broker() {
    let findings = findings_of("examples/orders/storefront", "examples/orders/packer");
    let [port] = free_ports();
    // Without a configuration file it listens on loopback only.
    let _broker = Server::start_on(
        Command::new(installed("sbin/mosquitto")).args(["-p", &port.to_string()]),
        port,
    );
    let seen = findings.iter().map(|finding| {
        let (mut packer, order) = (
            Server::start(built("packer", &[&port.into()]).stderr(std::process::Stdio::null())),
            &finding["requests"][0]["body"],
        );
        let sender = printed(&mut built(
            "storefront",
            &[&port.into(), &order["items"], &order["items_per_box"]],
        ));
        format!(
            "{}: {sender}, and the packer says `{}`",
            finding["kind"].as_str().unwrap(),
            packer.line()
        )
    });
    // The first ends the packer.
    assert_eq!(
        Vec::from_iter(seen),
        [
            "panics: Placed, and the packer says ``",
            "refused: Placed, and the packer says `Err(WrongAmount)`"
        ]
    );
}
