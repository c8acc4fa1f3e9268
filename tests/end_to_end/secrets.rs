//! What a process in production knew reaches neither the store, nor the suite, nor a contract.

use std::fs;
use std::os::unix::fs::MetadataExt;

use walkdir::WalkDir;

use crate::project::{Project, assert_has, assert_has_code, shared_target};

fn drawn(length: usize, pick: fn() -> char) -> String {
    std::iter::repeat_with(pick).take(length).collect()
}

#[test]
fn no_secret_and_no_personal_data_leaves_a_process_in_production() {
    let (mut project, elsewhere) = (
        Project::copy_of("tests/fixtures/vault"),
        tempfile::tempdir().unwrap(),
    );
    let word = || drawn(9, fastrand::lowercase);
    let values = [
        drawn(14, fastrand::alphanumeric),
        format!("sk_live_{}", drawn(24, fastrand::alphanumeric)),
        format!("{}@{}.test", word(), word()),
        format!("A{} L{}", word(), word()),
        format!("7{}", drawn(8, || fastrand::digit(10))),
    ];
    let (file, supplied) = (
        elsewhere.path().join("values"),
        format!("postgres://{}/shop", word()),
    );
    fs::write(&file, values.join("\n")).unwrap();
    project.env.push(("VAULT_URL", supplied.clone()));
    project.selftest("init", 0);
    project.cargo("build --features selftest/hooks", 0);
    project.selftest("export --format policy --output selftest.policy", 0);
    let program = shared_target().join("debug/vault");
    let mut service = project.command(program.to_str().unwrap(), "");
    service.arg(&file).envs([
        ("SELFTEST_RECORD", "spool"),
        ("SELFTEST_POLICY", "selftest.policy"),
        ("SELFTEST_PRODUCTION", "cpu=100%"),
    ]);
    assert!(service.status().unwrap().success());

    project.selftest("upload spool --to uploaded", 0);
    let uploaded = fs::read_dir(project.path().join("uploaded")).unwrap();
    let modes = uploaded.map(|entry| entry.unwrap().metadata().unwrap().mode() & 0o777);
    assert_eq!(Vec::from_iter(modes), [0o600]);
    project.selftest("generate --no-explore --recordings uploaded", 0);
    project.commit();
    project.selftest("publish", 0);

    let suite = project.suite();
    assert_has(&suite, "has_secret(");
    assert_has(&suite, "pay(");
    assert_has_code(&suite, r#"item: "left-handed-mug""#);
    let files = WalkDir::new(project.path()).into_iter().flatten();
    for entry in files.filter(|entry| entry.file_type().is_file()) {
        let text = String::from_utf8_lossy(&fs::read(entry.path()).unwrap()).into_owned();
        for value in values
            .iter()
            .chain([&supplied])
            .map(String::as_str)
            .chain(["pin =="])
        {
            assert!(
                !text.contains(value),
                "{} holds {value}",
                entry.path().display()
            );
        }
    }
}
