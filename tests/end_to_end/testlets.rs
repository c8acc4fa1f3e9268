//! The two examples of testlets, under every runner and with seeded faults.

use std::fs;

use crate::project::{Project, assert_has, checkout, copy_program};
use crate::server::wait_until;
use crate::workbench::open_report;

/// With its committed references.
fn example(name: &str, stem: &str) -> Project {
    let project = Project::copy_of(&format!("examples/{name}"));
    let directory = format!("selftest/references/{stem}");
    for entry in fs::read_dir(checkout().join("examples").join(name).join(&directory))
        .unwrap()
        .flatten()
    {
        project.write(
            &format!("{directory}/{}", entry.file_name().display()),
            &fs::read_to_string(entry.path()).unwrap(),
        );
    }
    project.commit();
    project
}

/// What the tests print while the library has this one change.
#[track_caller]
fn with_change(project: &Project, (old, new): (&str, &str), args: &str, status: i32) -> String {
    let original = project.read("src/lib.rs");
    project.replace("src/lib.rs", old, new);
    let printed = project.cargo(&format!("test {args}"), status);
    project.write("src/lib.rs", &original);
    printed
}

fn plot_in(printed: &str) -> String {
    let path = printed
        .lines()
        .find_map(|line| line.trim().strip_prefix("plot: "));
    fs::read_to_string(path.unwrap()).unwrap()
}

#[test]
fn the_threshold_monitor_has_the_papers_cases_and_they_catch_its_faults() {
    let project = example("threshold-monitor", "monitor");
    assert!(
        project
            .read("tests/monitor.rs")
            .lines()
            .filter(|line| !line.is_empty())
            .count()
            < 40
    );
    project.cargo("clippy --all-targets -- -D warnings", 0);
    let listed = project.cargo("test --test monitor -- --list", 0);
    assert_eq!(
        ["direct::", "phased::", "noisy::"].map(|form| listed.matches(form).count()),
        [3, 6, 24]
    );
    assert_has(
        &project.cargo("nextest run --test monitor phased", 0),
        "6 passed",
    );
    let events = project.events("run --category Testlet", 0);
    assert_eq!(events.summary()["passed"], 33);

    let changed = |change, filter: &str, status| {
        with_change(
            &project,
            change,
            &format!("--test monitor {filter}"),
            status,
        )
    };
    let early = changed(
        ("PATIENCE: u32 = 300", "PATIENCE: u32 = 290"),
        "phased::overflow=long",
        101,
    );
    assert_has(
        &early,
        "never \"an early warning\" is violated\n  at 8.95 s, in phase `sig_test`: power = true, sig = 7",
    );
    let plot = plot_in(&early);
    ["<svg ", ">sig_test<", "class=\"violation\"", ">warning<"]
        .iter()
        .for_each(|part| assert_has(&plot, part));
    let latched = (
        "if mean > THRESHOLD",
        "if mean > THRESHOLD || self.warning()",
    );
    assert_has(
        &changed(latched, "direct", 101),
        "\"a reset\" within 0.1 s of 5 s",
    );
    let jumpy = (
        "self.too_high_for > PATIENCE",
        "self.too_high_for > PATIENCE || (self.samples[0] - self.samples[1]).abs() > 4.5",
    );
    let printed = changed(jumpy, "noisy", 101);
    assert_has(&printed, "---- noisy::noise=high,overflow=no");
    assert!(!printed.contains("---- noisy::noise=no,"));
    assert_has(
        &changed(("START_UP: u32 = 500", "START_UP: u32 = 700"), "", 0),
        "33 passed",
    );

    project.selftest("init --allow-dirty", 0);
    project.replace("Cargo.toml", "harness = false", "");
    assert_has(
        &project.cargo("test --test monitor", 101),
        "give this test `harness = false`",
    );
}

#[test]
fn the_heater_is_held_to_its_references_and_review_replaces_them() {
    let mut project = example("heater", "heater");
    project.env.push((
        "SELFTEST_EXPORT",
        project.path().join("runs").display().to_string(),
    ));
    project.cargo("clippy --all-targets -- -D warnings", 0);
    project.selftest("review", 0);
    assert!(!project.path().join("tests/selftest.rs").exists());
    project.cargo("test --test heater", 0);
    let run = project.read("runs/heater/emergency.csv");
    let rows: Vec<Vec<&str>> = run.lines().map(|line| line.split(',').collect()).collect();
    let column = |name| rows[0].iter().position(|own| *own == name).unwrap();
    let first = |is_it: &dyn Fn(&Vec<&str>) -> bool| rows[1..].iter().position(is_it).unwrap();
    assert_eq!(
        first(&|row| row[column("button")] == "1"),
        first(&|row| row[column("water")].parse::<f64>().unwrap() > 60.0)
    );
    project.env.pop();

    project.cargo("build --features embed", 0);
    let home = Project::new(&[]);
    copy_program("heater", home.path());
    let printed = home.run(
        home.path().join("heater").to_str().unwrap(),
        "--selftest",
        0,
    );
    assert_has(&printed, "PASS heater::testlets::regulation::event=tap");
    assert_has(&printed, "3 passed, 0 failed");

    project.replace(
        "src/lib.rs",
        "PROPORTIONAL: f64 = 300.0",
        "PROPORTIONAL: f64 = 270.0",
    );
    let printed = project.selftest("run regulation", 1);
    assert_has(
        &printed,
        "`cargo selftest review --accept regulation::event=tap`",
    );
    assert_has(&plot_in(&printed), "class=\"band\"");
    let browser = open_report(&project);
    browser.press("Signals");
    assert_has(&browser.text_of("//h2"), "regulation.event=");
    wait_until(|| browser.evaluate("document.images[0].naturalWidth") != 0);
    browser.assert_no_errors();
    drop(browser);
    assert_eq!(project.events("review", 1).of("reference").len(), 2);
    assert_eq!(project.git("status --porcelain selftest", 0), "");
    assert_eq!(
        project
            .events("review --accept regulation::event=tap", 1)
            .summary()["accepted"],
        1
    );
    project.write("selftest/references/heater/gone.csv", "");
    assert_has(
        &project.selftest("review --accept-all", 1),
        "Stale selftest/references/heater/gone.csv",
    );
    assert_has(&project.selftest("review --drop", 0), "Dropped");

    // A run that breaks a watchdog, or that differs each time, never becomes a reference.
    project.commit();
    project.replace(
        "tests/heater.rs",
        "|| 20.0",
        "|| 10.0 + f64::from(std::process::id() % 1000) / 100.0",
    );
    project.replace("tests/heater.rs", ".absolute(0.05)", "");
    project.replace(
        "tests/heater.rs",
        "(\"night\", ",
        "(\"night\", set(DRAWN, 0.0).never(\"a night\", true)), (\"dusk\", ",
    );
    let printed = project.selftest("review --accept-all", 1);
    assert_has(&printed, "Failed regulation::event=night");
    assert_has(&printed, "does not match its own run");
    assert_eq!(project.git("status --porcelain selftest", 0), "");
}
