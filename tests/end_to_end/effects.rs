//! No test is written of a write, a deletion, a process or a connection that its input merely missed.

use crate::project::{Project, assert_has, assert_has_code};

const MORE: &str = r#"
pub trait Sink {
    fn put(&self, count: u8) -> bool;
}
pub struct Disk;
impl Sink for Disk {
    fn put(&self, count: u8) -> bool {
        count == 77 && std::fs::remove_dir_all(BASE).is_ok()
    }
}
pub fn through(sink: &dyn Sink) -> bool {
    sink.put(1)
}
pub fn is_valid(name: &str) -> bool {
    !name.is_empty()
}

pub struct Notes(std::path::PathBuf);
#[selftest::fixture(disposable)]
pub fn notes() -> Notes {
    Notes(std::env::temp_dir().join(format!("notes-{:?}", std::thread::current().id())))
}
pub fn save(notes: &Notes, text: &str) -> bool {
    std::fs::write(&notes.0, text).is_ok()
}
pub fn save_all(notes: &Notes, is_final: bool) -> bool {
    save(notes, "all") && (!is_final || purge_logs())
}

#[test]
fn calls() {
    let _ = (delete_user(""), purge_cache(), purge_logs(), through(&Disk), is_valid("ann"));
    assert!(save(&notes(), "a") && save_all(&notes(), false));
    std::fs::remove_file(notes().0).unwrap();
}
"#;

#[test]
fn only_a_disposable_effect_gets_a_test() {
    let project = Project::copy_of("tests/fixtures/harm");
    project.write("src/lib.rs", &(project.read("src/lib.rs") + MORE));
    let kept = ["scratch/cache/a", "scratch/logs/a", "scratch/users/ann/a"];
    kept.iter().for_each(|path| project.write(path, "data"));
    project.selftest("init --allow-dirty", 0);

    let events = project.events("generate", 0);
    let untested = events.untested();
    for service in [
        "delete_user",
        "purge_cache",
        "purge_logs",
        "through",
        "save_all",
    ] {
        assert_has(untested[service], "it can reach `fs::remove_dir_all` in `");
    }
    assert_has_code(&project.suite(), r#"assert!(is_valid("ann"));"#);
    assert_has_code(&project.suite(), r#"assert!(save(&notes"#);

    project.replace("src/lib.rs", "if name.is_empty() {", "if false {");
    let mut command = project.command(env!("CARGO"), "test --test selftest");
    assert!(
        command
            .env("APP_ENV", "production")
            .output()
            .unwrap()
            .status
            .success()
    );
    kept.iter()
        .for_each(|path| assert_eq!(project.read(path), "data"));

    // A committed test leaves the Rust as soon as its service can do harm.
    project.replace(
        "src/lib.rs",
        "    !name.is_empty()",
        "    !name.is_empty() || purge_cache()",
    );
    let events = project.events("generate", 1);
    assert_has(
        events.of("stale")[0]["reason"].as_str().unwrap(),
        "it can reach",
    );
    assert!(!project.suite().contains("is_valid("));
}
