//! A suite's life after it was first written: regressions, renames, merges and removal.

use crate::project::{Project, assert_has, assert_has_code};

const GRADES: &str = "pub fn grade(points: u32) -> char {
    match points {
        0..=49 => 'F',
        50..=79 => 'B',
        _ => 'A',
    }
}

#[test]
fn passes() {
    assert_eq!(grade(60), 'B');
}
";

#[test]
fn a_regression_fails_until_it_is_accepted() {
    let project = Project::copy_of("examples/webshop");
    let events = project.events("generate", 0);
    let summary = events.summary();
    assert_eq!(
        [
            &summary["services"],
            &summary["services_recorded"],
            &summary["services_tested"]
        ],
        [12, 12, 12]
    );
    assert_eq!(summary["points_covered"], summary["points_recorded"]);
    assert_has_code(
        &project.suite(),
        r#"calls.made(), ["Catalog::item_detail", "ImageUtility::load_image""#,
    );
    let original = project.suite_files();
    project.forget_recordings();
    assert_has(&project.selftest("generate", 0), "(none new)");
    assert_eq!(project.suite_files(), original);

    // Private details may change.
    project.replace("src/cart.rs", "quantities", "contents");
    project.replace("src/catalog.rs", "items", "goods");
    project.selftest("generate --check", 0);

    project.replace("src/cart.rs", "= 495;", "= 595;");
    let failure = project.cargo("test --test selftest", 101);
    assert!(
        failure.contains("left: Page")
            && failure.contains("shipping_cents: 595")
            && failure.contains("shipping_cents: 495")
    );
    assert!(
        project
            .events("run", 1)
            .of("verdict")
            .iter()
            .any(|event| event["verdict"] == "fail")
    );
    let printed = project.selftest("generate", 1);
    assert!(
        printed.contains("-     shipping_cents: 495")
            && printed.contains("+     shipping_cents: 595"),
        "{printed}"
    );
    assert_eq!(project.suite_files(), original);

    project.selftest("review --accept-all", 0);
    assert!(project.suite().contains("shipping_cents: 595") && !project.suite().contains("495"));
    project.selftest("run", 0);

    project.selftest("init --undo --keep-tests", 0);
    assert!(!project.read("Cargo.toml").contains("selftest ="));
    let printed = project.cargo("test --test selftest", 0);
    assert!(
        !printed.contains("warning") && printed.contains("cart::view_cart"),
        "{printed}"
    );
}

#[test]
fn a_rename_is_followed_and_what_is_gone_is_dropped() {
    let project = Project::copy_of("examples/webshop");
    let tests = project.events("generate", 0).summary()["tests"].clone();
    for file in ["src/cart.rs", "src/catalog.rs"] {
        project.replace(file, "item_detail", "details");
    }
    assert_has(
        &project.selftest("generate", 1),
        "`Catalog::item_detail` is gone",
    );
    assert_has(&project.read("selftest/catalog.json"), "item_detail");
    assert!(
        !project
            .read("selftest/catalog.rs")
            .contains(".item_detail(")
    );
    assert_has(
        &project.selftest("review --rename item_detail absent", 2),
        "nothing called `absent`",
    );
    project.selftest("review --rename item_detail details", 0);
    assert!(
        project
            .suite_files()
            .values()
            .all(|text| !text.contains("item_detail"))
    );

    for file in [
        "src/cart.rs",
        "src/images.rs",
        "src/lib.rs",
        "tests/shopping.rs",
    ] {
        project.replace(file, "ImageUtility", "Pictures");
    }
    project.selftest("review --rename ImageUtility Pictures", 0);
    assert_has(
        &project.selftest("generate", 0),
        &format!("{tests} passing tests (none new)"),
    );
    assert_has(&project.read("selftest/pictures.rs"), "Pictures::new(");

    project.replace(
        "src/catalog.rs",
        "pub fn search(&self, words: &str)",
        "pub fn search(&self, words: String)",
    );
    assert_has(
        &project.selftest("generate", 1),
        "no longer compiles: mismatched types",
    );
    project.selftest("review --drop", 0);
    let is_nowhere = |part| {
        project
            .suite_files()
            .values()
            .all(|text| !text.contains(part))
    };
    assert!(is_nowhere("search("));

    // A model stays for as long as its service does.
    assert!(!is_nowhere("search"));
    project.replace("src/catalog.rs", "pub fn search(", "pub fn find(");
    project.selftest("review --drop", 0);
    assert!(is_nowhere("search"));
}

#[test]
fn two_branches_that_each_regenerated_merge_by_generating() {
    let project = Project::annotated(GRADES);
    project.selftest("generate", 0);
    project.commit();
    for (branch, points, grade) in [("one", 10, 'F'), ("two", 90, 'A')] {
        project.git(&format!("switch --quiet --create {branch} main"), 0);
        project.write(
            &format!("tests/{branch}.rs"),
            &format!(
                "#[test]\nfn more() {{\n    assert_eq!(small::grade({points}), '{grade}');\n}}\n"
            ),
        );
        assert_has(&project.selftest("generate", 0), "(1 new)");
        // Whether git finds a conflict depends on where the ids sort, so both branches touch one line.
        project.replace(
            "selftest/small.json",
            "Fails if `'B'` becomes `'C'` in `grade`.",
            &format!("Reworded on {branch}."),
        );
        project.selftest("generate", 0);
        project.commit();
    }
    project.git("merge one", 1);
    assert_has(&project.read("selftest/small.json"), "<<<<<<<");
    assert_has(
        &project.selftest("generate", 0),
        "3 passing tests (none new)",
    );
    ["grade(10), 'F'", "grade(60), 'B'", "grade(90), 'A'"]
        .iter()
        .for_each(|code| assert_has(&project.suite(), code));
    assert!(
        project
            .suite_files()
            .values()
            .all(|text| !text.contains("<<<<<<<"))
    );
}

#[test]
fn tests_with_random_data_cause_no_diff() {
    let project = Project::annotated(
        "pub fn is_small(number: u64) -> bool {
    if number % 4_000 < 2_000 { number < 1 << 63 } else { false }
}

#[test]
fn random() {
    use std::hash::{BuildHasher, RandomState};
    (0..200).for_each(|seed| _ = is_small(RandomState::new().hash_one(seed)));
}
",
    );
    project.selftest("generate", 0);
    let original = project.suite_files();
    for _ in 0..3 {
        project.forget_recordings();
        project.selftest("generate", 0);
        assert_eq!(project.suite_files(), original);
    }
}

#[test]
fn check_sees_edits_but_not_line_endings_and_run_sees_hand_written_cases() {
    let project = Project::annotated(GRADES);
    project.selftest("generate", 0);
    for file in [
        "selftest/small.json",
        "selftest/small.rs",
        "tests/selftest.rs",
    ] {
        project.write(
            file,
            &format!("\u{feff}{}", project.read(file).replace('\n', "\r\n")),
        );
    }
    project.selftest("generate --check", 0);
    project.replace("selftest/small.rs", "'B'", "'C'");
    assert_has(
        &project.selftest("generate --check", 1),
        "stale: `selftest/small.rs`",
    );
    assert_has(&project.selftest("generate", 3), "was edited by hand");
    assert_has(&project.read("selftest/small.rs"), "'C'");

    let mine = "use selftest::category;\n\n#[selftest::case]\n#[category(Slow)]\nfn top() {\n    assert_eq!(small::grade(100), 'A');\n}\n";
    project.write("selftest/mine.rs", mine);
    assert_has(&project.selftest("run", 1), "`selftest/mine.rs` do not run");
    std::fs::remove_file(project.path().join("selftest/small.rs")).unwrap();
    project.selftest("generate", 0);
    let run = project.events("run", 0);
    assert_eq!((run.of("verdict").len(), run.of("warning").len()), (2, 0));
    let slow = project.events("run --category Slow", 0);
    assert_eq!(
        slow.of("verdict")
            .iter()
            .map(|event| &event["test"])
            .collect::<Vec<_>>(),
        ["mine::top"]
    );
}

#[test]
fn the_order_in_which_tests_ran_does_not_decide_how_an_object_is_made() {
    let source = r#"
pub struct Pile(Vec<u8>);

impl std::fmt::Debug for Pile {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(out)
    }
}

impl Pile {
    pub fn with_room(room: usize) -> Pile {
        Pile(Vec::with_capacity(room))
    }

    pub fn put(&mut self, item: u8) -> usize {
        if item < 100 {
            self.0.push(item);
        }
        self.0.len()
    }
}

#[test]
fn steps() {
    for step in std::env::var("ORDER").unwrap().split(' ').map(str::to_owned) {
        let test = move || match step.parse() {
            Ok(room) => Pile::with_room(room).put(1),
            Err(_) => Pile(vec![]).put(200),
        };
        std::thread::spawn(test).join().unwrap();
    }
}
"#;
    let suites = ["5 9 unseen", "9 5 unseen", "unseen 9 5"].map(|order| {
        let mut project = Project::annotated(source);
        project.env.push(("ORDER", order.to_owned()));
        project.selftest("generate --no-explore", 0);
        project.suite()
    });
    assert_has(&suites[0], "put(200), 0)");
    assert_eq!([&suites[1], &suites[2]], [&suites[0]; 2]);
}
