//! Suites inside a shipped binary, and the same verdicts from `run` and from `cargo test`.

use std::collections::BTreeMap;
use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::project::{Project, assert_has, copy_program};

/// Each case's last name, and its verdict or `held back`.
fn verdicts(printed: &str) -> BTreeMap<String, String> {
    let events = printed
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).expect(line));
    let of_case = |event: Value| {
        let name = event["test"].as_str()?.rsplit("::").next()?.to_owned();
        Some((
            name,
            event["verdict"].as_str().unwrap_or("held back").to_owned(),
        ))
    };
    events.filter_map(of_case).collect()
}

#[track_caller]
fn assert_verdicts(printed: &str, expected: &[(&str, &str)]) {
    let expected = expected
        .iter()
        .map(|(name, verdict)| (name.to_string(), verdict.to_string()));
    assert_eq!(verdicts(printed), expected.collect(), "{printed}");
}

const BAD: [(&str, &str); 8] = [
    ("bad_abort", "error"),
    ("bad_exit_after_claiming_success", "error"),
    ("bad_fault_then_abort", "fail"),
    ("bad_fault_then_hang", "fail"),
    ("bad_hang", "error"),
    ("bad_result", "fail"),
    ("bad_side_effect", "fail"),
    ("bad_sum", "fail"),
];

/// The binary, alone in a directory.
struct Deployed(Project);

impl Deployed {
    fn build(project: &Project, panic: &str) -> Deployed {
        project.cargo(
            &format!("build -p shop --features embed --config profile.dev.panic={panic:?}"),
            0,
        );
        let home = Project::new(&[]);
        copy_program("shop", home.path());
        Deployed(home)
    }

    #[track_caller]
    fn run(&self, args: &str, status: i32) -> String {
        self.0
            .run(self.0.path().join("shop").to_str().unwrap(), args, status)
    }

    /// The modules of the cases that these arguments select.
    #[track_caller]
    fn suites(&self, args: &str) -> Vec<String> {
        let listed = self.run(&format!("--selftest --list {args}"), 0);
        let module = |line: &str| {
            line.split(' ')
                .next()
                .unwrap()
                .rsplit_once("::")
                .unwrap()
                .0
                .to_owned()
        };
        let mut modules: Vec<String> = listed.lines().map(module).collect();
        modules.dedup();
        modules
    }
}

#[test]
fn a_binary_carries_its_suites_and_those_of_its_dependencies() {
    let project = Project::copy_of("tests/fixtures/deployed");
    project.selftest("generate --workspace", 0);
    project.write("shop/src/by_hand.rs", &project.read("by_hand.rs"));

    let app = Deployed::build(&project, "unwind");
    assert_eq!(app.run("", 0), "serving 200\nready: true\n");
    chooses_cases(&app);
    holds_back_what_may_do_harm(&app);
    contains_failures(&app);
    stops_early_and_names_a_suspect(&app);
    #[cfg(target_os = "linux")]
    leaves_no_worker_behind(&app);

    agrees_with_run_and_cargo_test(&project);
    let aborting = Deployed::build(&project, "abort");
    contains_failures(&aborting);
    assert_has(
        &aborting.run("--selftest stock::", 0),
        "PASS stock::prices::cents_of_0_panics",
    );
    aborting.run("--selftest undecided", 4);
}

fn chooses_cases(app: &Deployed) {
    let [by_hand, total, prices, rounded, shelf, tiny] = [
        "shop::by_hand",
        "shop::selftest_shop",
        "stock::prices",
        "stock::selftest_stock_private",
        "stock::shelf",
        "tiny::tiny",
    ];
    assert_eq!(
        app.suites(""),
        [by_hand, total, prices, rounded, shelf, tiny]
    );
    assert_eq!(
        app.suites("--changed Prices"),
        [by_hand, total, prices, shelf]
    );
    assert_eq!(app.suites("--changed Shelf"), [total, shelf]);
    assert_has(
        &app.run("--selftest --changed Price", 2),
        "choose from Prices, Shelf, shop, stock, tiny",
    );
    assert_has(&app.run("--selftest nothing", 3), "no case matches");
    assert_has(&app.run("--selftest --help", 0), "--stop-at-first");
    assert_has(&app.run("--selftest-worker true,true,true", 2), "own use");
    for generated in [total, "stock::", tiny] {
        assert!(
            !app.run(&format!("--selftest {generated}"), 0)
                .contains("held back")
        );
    }
}

fn holds_back_what_may_do_harm(app: &Deployed) {
    for (flag, verdict) in [("--live", "held back"), ("--exclusive", "pass")] {
        assert_verdicts(
            &app.run(
                &format!("--selftest --category Good --message-format json {flag}"),
                0,
            ),
            &[
                ("good_but_undeclared", verdict),
                ("good_on_tokio", "pass"),
                ("good_with_a_snapshot", verdict),
                ("ignored", "held back"),
            ],
        );
    }
    let printed = app.run("--selftest good_", 0);
    assert_has(&printed, "mark it `#[selftest::case(read_only)]`");
    assert_has(&printed, "1 passed, 0 failed, 2 held back");
    assert_has(&app.run("--selftest undecided", 4), "unfit state");
    app.run("--selftest undecided --live", 0);
}

fn contains_failures(app: &Deployed) {
    let printed = app.run(
        "--selftest bad_ --timeout 2 --junit out/junit.xml --message-format json",
        1,
    );
    assert_verdicts(&printed, &BAD);
    assert_has(&printed, "by_hand.rs:");
    assert_has(&printed, "`state[1]` is 4, and should have stayed 2");
    assert_has(
        &printed,
        r#"{"type":"blame","side":"service","party":"Shelf::worth""#,
    );
    assert_has(
        &app.0.read("out/junit.xml"),
        r#"tests="8" failures="5" errors="3""#,
    );
}

fn stops_early_and_names_a_suspect(app: &Deployed) {
    let printed = app.run(
        "--selftest stock:: --max-tests 1 --jobs 2 --prior Shelf=0.9",
        0,
    );
    assert_has(&printed, "PASS stock::shelf::");
    assert_has(&printed, "Stopped by `--max-tests`, before stock::");
    assert_has(
        &app.run("--selftest bad_s --fail-fast", 1),
        "0 passed, 1 failed, 1 not run",
    );
    assert_has(&app.run("--selftest bad_sum", 1), "Suspect 1. ");
    assert_has(
        &app.run("--selftest --prior Shelves=0.9", 2),
        "the components are ",
    );
}

#[cfg(target_os = "linux")]
fn leaves_no_worker_behind(app: &Deployed) {
    fn eventually<T>(what: &str, mut poll: impl FnMut() -> Option<T>) -> T {
        let start = Instant::now();
        loop {
            match poll() {
                Some(found) => return found,
                None if start.elapsed() > Duration::from_secs(20) => panic!("{what}"),
                None => std::thread::sleep(Duration::from_millis(10)),
            }
        }
    }
    let announcement = app.0.path().join("hanging");
    let mut parent = Command::new(app.0.path().join("shop"))
        .args(["--selftest", "bad_hang"])
        .env("ANNOUNCE_HANG", &announcement)
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let worker = eventually("the case did not start", || {
        Some(
            fs::read_to_string(&announcement)
                .ok()?
                .strip_suffix('\n')?
                .to_owned(),
        )
    });
    parent.kill().unwrap();
    parent.wait().unwrap();
    // One that is dead, but that nobody has waited for, has an empty command line.
    eventually("the worker outlived its parent", || {
        fs::read(format!("/proc/{worker}/cmdline"))
            .unwrap_or_default()
            .is_empty()
            .then_some(())
    });
}

fn agrees_with_run_and_cargo_test(project: &Project) {
    let run = |args: &str, status| {
        project.selftest(&format!("run -p shop --features embed {args}"), status)
    };
    assert_verdicts(
        &run(
            "bad_ --timeout 2 --junit junit.xml --message-format json",
            1,
        ),
        &BAD,
    );
    assert_has(
        &project.read("junit.xml"),
        "Error: &quot;&lt;out of stock&gt;&quot;",
    );
    assert_has(
        &run("bad_side", 1),
        "Blamed service Shelf::worth: hidden side effect, in 1 case\n",
    );
    run("undecided", 4);
    run("undecided --live", 0);
    assert_has(
        &run("snapshot --live", 0),
        "HELD BACK by_hand::good_with_a_snapshot",
    );

    let test = |args: &str, status| {
        project.cargo(
            &format!("test --workspace --features shop/embed {args}"),
            status,
        )
    };
    let printed = test("--no-fail-fast -- --skip bad_", 101);
    assert_has(&printed, "undecided_unless_live ... FAILED");
    assert_has(&printed, "selftest: INCONCLUSIVE: unfit state");
    assert_eq!(printed.matches("... FAILED").count(), 1, "{printed}");
    assert_eq!(printed.matches("cents_of_0_panics").count(), 1, "{printed}");
    assert_has(
        &test("bad_side", 101),
        "hidden side effect (service Shelf::worth)",
    );
}
