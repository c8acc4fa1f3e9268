//! A result that depends on chance, the clock, the environment, a static or the build is not asserted exactly.

use crate::project::{Project, assert_has_code};

/// These read a hidden input, and do not depend on it.
const STEADY: &str = r#"
pub fn price(item: &str) -> Option<u32> {
    HashMap::from([("tea", 3), ("jam", 5)]).get(item).copied()
}
pub fn has_tag(hash: u8) -> bool {
    HashMap::<u8, u8>::new().hasher().hash_one(1) % 128 == u64::from(hash % 128)
}
pub fn square(n: usize) -> usize {
    static TABLE: OnceLock<Vec<usize>> = OnceLock::new();
    TABLE.get_or_init(|| (0..9).map(|n| n * n).collect())[n % 9]
}
pub fn counted(n: u8) -> u8 {
    N.fetch_add(1, Ordering::SeqCst);
    n / 2
}
pub fn logged(n: u8) -> u8 {
    if verbose() {
        eprintln!("{} {}: {n}", version(), line!());
    }
    n / 3
}
pub fn jackpot() -> bool {
    rnd() % 50_000_000 == 0
}
pub fn either_way(a: u8, b: u8) -> u8 {
    if rnd() % 2 == 0 { a.max(b) } else { b.max(a) }
}
pub fn cached_mode() -> bool {
    static MODE: std::sync::LazyLock<bool> =
        std::sync::LazyLock::new(|| std::env::var("CACHED").is_ok_and(|mode| mode == "eager"));
    *MODE
}
impl Buf {
    pub fn with_capacity(room: usize) -> Self {
        Buf { v: Vec::with_capacity(room) }
    }
}
pub struct Row(Vec<u8>);
impl Row {
    pub fn of(len: u8) -> Self {
        Row(vec![0; len.into()])
    }
    pub fn len(&self) -> usize {
        self.0.len()
    }
    pub fn capacity(&self) -> usize {
        self.0.capacity()
    }
    pub fn reserve(&mut self, additional: usize) {
        self.0.reserve(additional)
    }
}
#[test]
fn steady() {
    let _ = (price("jam"), square(4), counted(8), logged(9), cached_mode());
    let _ = (jackpot(), either_way(3, 5), has_tag(7));
    let _ = Buf::with_capacity(7).capacity();
    Row::of(3).reserve(5);
}
"#;

#[test]
fn the_suite_passes_in_another_build_and_another_environment() {
    let project = Project::copy_of("tests/fixtures/brittle");
    project.write("src/lib.rs", &(project.read("src/lib.rs") + STEADY));
    project.selftest("init --allow-dirty", 0);
    let events = project.events("generate", 0);

    let (suite, untested) = (project.suite(), events.untested());
    let varying = "sampled_200 sampled_100 sampled_50 sampled_20 order_id next_id name_once bump level \
        setting under_cargo version build_key profile hash_of here is_leap_second_of_minute \
        is_midnight_hour cached_mode verbose taxed jackpot has_tag";
    for service in varying.split_whitespace() {
        let inexact = format!("assert!(!{service}(");
        let is_exact = |line: &str| {
            line.contains(&format!("{service}("))
                && line.contains("assert")
                && !(line.contains(&inexact) && line.ends_with(".is_empty());"))
        };
        assert!(
            untested.contains_key(service) || suite.contains(&inexact),
            "{service} in {suite}"
        );
        assert!(!suite.lines().any(is_exact), "{service} in {suite}");
    }
    for assertion in [
        r#"assert_eq!(price("jam"), Some(5));"#,
        "assert_eq!(square(4), 16);",
        "assert_eq!(counted(8), 4);",
        "assert_eq!(logged(9), 3);",
        "assert_eq!(either_way(3, 5), 5);",
        ".capacity() >= 7);",
        "assert!(row.capacity() - row.len() >= 5);",
        "(compound(1.07, 30) - 7.6122",
    ] {
        assert_has_code(&suite, assertion);
    }
    assert_eq!(
        suite.matches(".capacity()").count(),
        suite.matches(".capacity() >=").count() + suite.matches(".capacity() - ").count()
    );
    assert!(!suite.contains(std::env::consts::ARCH));

    project.replace("Cargo.toml", "\nversion = \"0.", "\nversion = \"1.");
    let profile = "\n[profile.test.package.flake]\nopt-level = 3\ndebug-assertions = false\n";
    project.write("Cargo.toml", &(project.read("Cargo.toml") + profile));
    project.write(
        "src/lib.rs",
        &format!("// A comment.\n{}", project.read("src/lib.rs")),
    );
    let mut command = project.command(env!("CARGO"), "test --test selftest");
    command.envs([
        ("FLAKE_MODE", "debug"),
        ("APP_PORT", "80"),
        ("BUILD_KEY", "k"),
    ]);
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

/// It fails in one of the orders of the proof, and in no run of the probe.
#[test]
fn a_test_that_fails_once_in_the_proof_is_not_written() {
    let project = Project::annotated(
        r#"pub fn pure() -> u8 {
    1
}
pub fn rarely() -> bool {
    std::env::args().any(|argument| argument == "--shuffle-seed=7")
}
#[test]
fn calls() {
    let _ = (pure(), rarely());
}
"#,
    );
    let events = project.events("generate", 0);
    assert!(events.untested()["rarely"].starts_with("its test fails among the others"));
    assert_has_code(&project.suite(), "assert_eq!(pure(), 1);");
}
