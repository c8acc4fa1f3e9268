//! What crosses from a consumer to a provider: its messages as serde has them, and its contracts.

use std::collections::BTreeSet;
use std::fs;

use crate::contracts::package;
use crate::project::{Project, assert_has};

#[test]
fn each_verdict_on_a_shape_agrees_with_serde() {
    let project = Project::copy_of("tests/fixtures/wire");
    let unreadable = project.cargo("run --quiet", 0);
    project.selftest("publish -p yard --no-tests", 0);
    let events = project.events("check -p depot", 1);
    let findings = events.of("finding").into_iter();
    assert_eq!(
        BTreeSet::from_iter(findings.map(|finding| finding["operation"].as_str().unwrap())),
        unreadable.lines().collect()
    );
    assert_eq!(
        events.of("compatibility")[0]["doubts"],
        serde_json::json!([])
    );
}

const PAYER: &str = r#"pub struct Vault;
#[selftest::external(provider = "vault")]
impl Vault {
    pub fn charge(&self, first: &str, second: &str, third: u64) -> bool {
        first.len() + second.len() < third as usize
    }
}
#[selftest::service]
pub fn pay(vault: &Vault, first: &str, second: &str, third: u64) -> bool {
    vault.charge(first, second, third)
}
#[test]
fn pays() {
    let value = |name: &str| std::fs::read_to_string(format!(".git/{name}")).unwrap();
    pay(&Vault, &value("first"), &value("second"), value("third").parse().unwrap());
}
"#;

#[test]
fn a_contract_holds_nothing_that_only_a_run_had() {
    let project = package("consumer", PAYER);
    let values = [
        ("first", "Quorvane Thessaly"),
        ("second", "plinthwork"),
        ("third", "7391846255"),
    ];
    for (name, value) in values {
        project.write(&format!(".git/{name}"), value);
    }
    project.selftest("record", 0);
    assert_has(
        &project.selftest("publish --no-tests --as 1", 0),
        "and 1 recorded",
    );
    let contract = project
        .path()
        .join("selftest-store/contracts/vault/consumer/1.json");
    let contract = fs::read_to_string(contract).unwrap();
    for word in values.iter().flat_map(|(_, value)| value.split(' ')) {
        assert!(!contract.contains(word), "{contract}");
    }
}
