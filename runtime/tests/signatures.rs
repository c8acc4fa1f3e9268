//! Runs the signature corpus in every mode: annotating must break no build, add no warning and
//! change no behaviour.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use selftest::recording::{DIR_VAR, POLICY_VAR, Policy, Reader};
use wait_timeout::ChildExt;

/// A faulty expansion can hang.
const TIME_LIMIT: Duration = Duration::from_secs(600);
const HOOKS: &str = "--features hooks";

fn corpus() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/signatures")
}

/// Runs cargo in the corpus, which must succeed, and returns what it printed.
fn cargo(arguments: &str, variables: &[(&str, &OsStr)]) -> String {
    // The runs share a target directory, and waiting for it must not count against the limit.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);

    let log = tempfile::NamedTempFile::new().unwrap();
    let mut command = Command::new(env!("CARGO"));
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut child = command
        .args(arguments.split_whitespace())
        .current_dir(corpus())
        .env(
            "CARGO_TARGET_DIR",
            Path::new(env!("CARGO_TARGET_TMPDIR")).join("signatures"),
        )
        .env("CARGO_INCREMENTAL", "0")
        .env_remove(DIR_VAR)
        .envs(variables.iter().copied())
        .stdout(log.as_file().try_clone().unwrap())
        .stderr(log.as_file().try_clone().unwrap())
        .spawn()
        .unwrap();
    let status = child.wait_timeout(TIME_LIMIT).unwrap();
    if status.is_none() {
        // The test binary that hangs is in cargo's group.
        _ = Command::new("kill")
            .args(["-KILL", "--", &format!("-{}", child.id())])
            .status();
        _ = child.kill();
    }
    child.wait().unwrap();
    let printed = fs::read_to_string(log.path()).unwrap();
    assert!(
        status.is_some_and(|status| status.success()),
        "cargo {arguments}: {status:?}\n{printed}"
    );
    printed
}

fn passes_and_is_clean(features: &str) {
    let printed = cargo(&format!("test --workspace --no-fail-fast {features}"), &[]);
    assert!(printed.contains("shop::selftest_cart::sees_private_functions ... ok"));
    cargo(
        &format!("clippy --workspace --tests --keep-going {features} -- -D warnings"),
        &[],
    );
}

#[test]
fn with_hooks_off() {
    passes_and_is_clean("");
}

#[test]
fn with_hooks_on() {
    passes_and_is_clean(HOOKS);
}

#[test]
fn with_hooks_off_the_macros_are_the_only_dependency() {
    let tree = cargo(
        "tree -p selftest --edges normal --depth 1 --prefix none --quiet",
        &[],
    );
    let packages: Vec<_> = tree
        .lines()
        .filter_map(|line| line.split(' ').next())
        .collect();
    assert_eq!(packages, ["selftest", "selftest-macros"]);
}

#[test]
fn a_suite_can_be_mounted_from_another_directory() {
    let suite = tempfile::tempdir().unwrap();
    let case = "#[test] fn elsewhere() { assert_eq!(super::total(2), 3); }";
    fs::write(suite.path().join("cart.rs"), case).unwrap();
    let variables = [("SELFTEST_SUITE_DIR", suite.path().as_os_str())];
    let printed = cargo("test --workspace --test mounted_suite", &variables);
    assert!(printed.contains("shop::selftest_cart::elsewhere ... ok"));
}

fn cases() -> BTreeSet<String> {
    let dirs = [
        "tests",
        "edition2015/tests",
        "edition2018/tests",
        "edition2021/tests",
    ];
    let files = dirs
        .iter()
        .flat_map(|dir| fs::read_dir(corpus().join(dir)).unwrap());
    files
        .map(|file| {
            file.unwrap()
                .path()
                .file_stem()
                .unwrap()
                .display()
                .to_string()
        })
        .collect()
}

/// The functions of each case that are in a recording.
fn recorded_functions(dir: &Path) -> BTreeMap<String, BTreeSet<String>> {
    let mut recorded: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for file in fs::read_dir(dir).unwrap() {
        let file = BufReader::new(File::open(file.unwrap().path()).unwrap());
        for call in Reader::new(file).unwrap() {
            let site = call.unwrap().signature.site.clone();
            let case = site.module.split("::").next().unwrap().to_owned();
            let owner = site.owner.map_or(String::new(), |owner| owner + "::");
            recorded
                .entry(case)
                .or_default()
                .insert(owner + &site.function);
        }
    }
    recorded
}

#[test]
fn while_recording_and_exactly_the_listed_functions_are_recorded() {
    let scratch = tempfile::tempdir().unwrap();
    let (calls, policy_file) = (scratch.path().join("calls"), scratch.path().join("policy"));
    // `Sealed` and `Awkward` panic when they are formatted. They are left off, to test the catching.
    let policy = Policy {
        trusted_crates: cases().into_iter().chain(["support".to_owned()]).collect(),
        unsafe_to_format: ["Account".to_owned()].into(),
        ..Policy::default()
    };
    fs::write(&policy_file, policy.encode()).unwrap();
    cargo(
        &format!("test --workspace --no-fail-fast {HOOKS}"),
        &[
            (DIR_VAR, calls.as_os_str()),
            (POLICY_VAR, policy_file.as_os_str()),
            ("SELFTEST_UNCONST", OsStr::new("other,twice")),
        ],
    );

    let recorded = recorded_functions(&calls);
    let line = |case: &String| {
        let functions = recorded.get(case).into_iter().flatten();
        functions.fold(format!("{case}:"), |line, function| {
            format!("{line} {function}")
        })
    };
    let listed = fs::read_to_string(corpus().join("recorded.txt")).unwrap();
    let listed = listed.lines().filter_map(|line| line.split('#').next());
    let listed: Vec<_> = listed
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .collect();
    let found: Vec<_> = cases().iter().map(line).collect();
    assert!(
        found == listed,
        "recorded.txt should list:\n{}",
        found.join("\n")
    );
}
