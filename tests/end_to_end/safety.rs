//! Secrets stay off the disk, and replayed code stays inside its process.

use std::fs;
use std::net::UdpSocket;

use walkdir::WalkDir;

use crate::project::{Project, assert_has, assert_has_code};

const PASSWORD: &str = "Tr0ub4dor&3-staple";
const ADDRESS: &str = "grace.hopper@navy.test";

#[test]
fn replays_do_no_harm_and_a_fault_costs_only_its_own_test() {
    let (mut project, elsewhere) = (
        Project::copy_of("tests/fixtures/hazards"),
        tempfile::tempdir().unwrap(),
    );
    let (doomed, listener) = (
        elsewhere.path().join("doomed"),
        UdpSocket::bind("127.0.0.1:0").unwrap(),
    );
    listener.set_nonblocking(true).unwrap();
    project.env.extend([
        ("given_password", PASSWORD.to_owned()),
        ("given_address", ADDRESS.to_owned()),
        ("doomed_file", doomed.display().to_string()),
        (
            "listening_port",
            listener.local_addr().unwrap().port().to_string(),
        ),
        ("hazards_are_tame", "1".to_owned()),
    ]);
    project.selftest("init", 0);
    fs::write(&doomed, "").unwrap();
    project.selftest("record", 0);
    // The tests themselves do both.
    assert!(!doomed.exists() && listener.recv(&mut [0; 8]).is_ok());

    fs::write(&doomed, "").unwrap();
    let events = project.events("generate", 0);
    assert!(doomed.exists() && listener.recv(&mut [0; 8]).is_err());
    let untested = events.untested();
    let expected = [
        ("announce", "opens a socket"),
        ("clean_up", "deletes `"),
        ("clean_up_later", "deletes `"),
        ("give_up", "aborts"),
        ("has_a_gigabyte", "runs out of memory"),
        ("has_manifest", "reads `Cargo.toml`"),
        ("hoard", "runs out of memory"),
    ];
    assert_eq!(
        untested.keys().collect::<Vec<_>>(),
        expected
            .iter()
            .map(|(service, _)| service)
            .collect::<Vec<_>>()
    );
    expected
        .iter()
        .for_each(|(service, reason)| assert_has(untested[service], reason));

    let suite = project.suite();
    assert_has_code(&suite, "assert_eq!(spin(1), 1);");
    assert!(!suite.contains("spin(7)"));
    assert_has_code(&suite, r#"log_in("ada", ""#);
    assert_has_code(
        &suite,
        r#"domain_of("person1@example.com"), Some("example.com")"#,
    );
    assert!(
        project
            .suite_files()
            .values()
            .all(|text| !text.contains(ADDRESS))
    );
    for entry in WalkDir::new(project.path())
        .into_iter()
        .chain(WalkDir::new(project.scratch()))
        .flatten()
        .filter(|entry| entry.file_type().is_file())
    {
        let text = String::from_utf8_lossy(&fs::read(entry.path()).unwrap()).into_owned();
        assert!(
            !text.contains(PASSWORD),
            "{} holds the password",
            entry.path().display()
        );
    }

    // Without confinement, whatever the source shows to do I/O is not run at all.
    fs::remove_dir_all(project.path().join("selftest")).unwrap();
    project.env.push(("SELFTEST_CONFINEMENT", "off".to_owned()));
    let events = project.events("generate", 0);
    assert!(doomed.exists() && listener.recv(&mut [0; 8]).is_err());
    assert_has(events.untested()["clean_up"], "cannot confine");
    assert_has(&project.suite(), "log_in(");
}
