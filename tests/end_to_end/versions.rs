//! `compare --with`, in packages that have never seen the command.

use crate::project::{Project, assert_has, assert_has_code};

const MANIFEST: &str = "[package]\nname = \"post\"\nversion = \"0.1.0\"\nedition = \"2024\"\n";

const LIBRARY: &str = r#"pub fn postage(grams: u32) -> u32 {
    surcharge(grams) + 100
}

fn surcharge(grams: u32) -> u32 {
    if grams > 20_000 { 500 } else { 0 }
}

pub fn initial(name: &str) -> Option<char> {
    name.chars().next()
}

pub fn label(name: &str) -> String {
    format!("to {name}")
}

#[derive(Default)]
pub struct Sack {
    letters: u8,
}

impl Sack {
    pub fn add(&mut self) -> bool {
        if self.letters >= 3 {
            return false;
        }
        self.letters += 1;
        true
    }
}

pub fn ticket() -> u128 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |it| it.as_nanos())
}

pub fn retired() {}

#[cfg(windows)]
pub fn separator() -> char {
    '\\'
}
"#;

fn post() -> Project {
    Project::buildable(&[("Cargo.toml", MANIFEST), ("src/lib.rs", LIBRARY)])
}

fn state(project: &Project) -> [String; 3] {
    [
        "status --porcelain --ignored",
        "ls-files --stage",
        "stash list",
    ]
    .map(|it| project.git(it, 0))
}

#[test]
fn each_change_is_a_group_with_its_smallest_input() {
    let project = post();
    project.replace("src/lib.rs", "+ 100", "+ 1");
    project.git("stash", 0);
    for (old, new) in [
        ("> 20_000", ">= 20_000"),
        ("surcharge(grams) + 100", "100 + surcharge(grams)"),
        ("name.chars().next()", "name[..1].chars().next()"),
        ("\"to {name}\"", "\"``` <b>{name}\""),
        ("letters >= 3", "letters >= 4"),
        ("as_nanos()", "as_micros()"),
        ("pub fn retired() {}", "pub fn hired() {}"),
    ] {
        project.replace("src/lib.rs", old, new);
    }
    let before = state(&project);
    let events = project.events("compare --with main", 1);
    assert_eq!(state(&project), before);

    let differences = events.of("difference");
    let of = |service: &str| {
        let found = differences.iter().find(|it| it["service"] == service);
        found.unwrap_or_else(|| panic!("{service} is not in {differences:?}"))
    };
    assert_eq!(differences[0]["service"], "initial");
    assert_eq!(differences[0]["kind"], "new_panic");
    let postage = of("postage");
    assert_has(&postage["calls"].to_string(), "postage(20000)");
    assert_eq!([&postage["before"], &postage["after"]], ["100", "600"]);
    assert_eq!(of("Sack::add")["calls"].as_array().unwrap().len(), 5);
    assert!(differences.iter().all(|it| it["service"] != "ticket"));
    let groups = events.of("group");
    let mut lines = Vec::from_iter(groups.iter().map(|it| it["causes"][0]["line"].as_u64()));
    lines.sort();
    assert_eq!(lines, [6, 10, 14, 24].map(Some));
    let changed = events.of("api_change");
    assert_eq!(
        Vec::from_iter(changed.iter().map(|it| &it["service"])),
        ["hired", "retired"]
    );

    let markdown = project.selftest("compare --with main --message-format markdown --quiet", 1);
    assert!(
        markdown.starts_with("### `post` against `main`"),
        "{markdown}"
    );
    assert_has(
        &markdown,
        "````diff\n- format!(\"to {name}\")\n+ format!(\"``` <b>{name}\")\n````",
    );

    project.selftest("compare --with main --add-tests", 1);
    assert_has_code(&project.suite(), "assert_eq!(postage(20000), 600)");
    assert!(!project.suite().contains("initial(\"\")"));
    project.cargo("test --test selftest", 0);
    project.git("checkout src", 0);
    project.cargo("test --test selftest", 101);
}

#[test]
fn what_keeps_behaviour_is_no_difference_and_what_is_not_run_is_named() {
    let project = post();
    project.replace(
        "src/lib.rs",
        "fn surcharge",
        "// For parcels.\nfn surcharge",
    );
    assert_has(
        &project.selftest("compare --with HEAD", 0),
        "neither the code",
    );
    project.replace("src/lib.rs", "grams > 20_000", "20_001 <= grams");
    let events = project.events("compare --with HEAD", 0);
    assert_ne!(events.summary()["compared"], 0);
    project.replace("src/lib.rs", r"'\\'", "'/'");
    let events = project.events("compare --with HEAD", 4);
    assert_eq!(events.of("unreached").len(), 1);
    assert_eq!(events.of("unreached")[0]["line"], 41);
}

#[test]
fn a_version_that_cannot_be_had_gets_its_reason() {
    let project = post();
    assert_has(
        &project.selftest("compare --with nowhere", 2),
        "no git revision",
    );
    project.replace("src/lib.rs", "+ 100", "+ \"100\"");
    project.commit();
    project.git("tag broken", 0);
    project.git("revert --no-edit HEAD", 0);
    let said = project.selftest("compare --with broken", 3);
    assert_has(&said, "`broken` cannot be compared with");
    assert_has(&said, "cannot add");

    project.git(
        &format!("clone --depth=1 file://{} clone", project.path().display()),
        0,
    );
    let said = project.selftest("compare --with HEAD~1 --manifest-path clone/Cargo.toml", 2);
    assert_has(&said, "git fetch --unshallow");
}

#[test]
fn an_upgrade_is_told_from_the_others() {
    let manifest = format!("{MANIFEST}\n[dependencies]\nitoa = \"1\"\nunicode-width = \"0.1\"\n");
    let source = "pub fn width(text: &str) -> usize {
    unicode_width::UnicodeWidthStr::width(text)
}
pub fn digits(number: u8) -> usize {
    itoa::Buffer::new().format(number).len()
}
";
    let project = Project::buildable(&[("Cargo.toml", &manifest), ("src/lib.rs", source)]);
    let pin = |itoa: &str, width: &str| {
        project.cargo(&format!("update itoa --precise {itoa}"), 0);
        project.cargo(&format!("update unicode-width --precise {width}"), 0);
    };
    pin("1.0.10", "0.1.11");
    project.commit();
    pin("1.0.11", "0.1.14");
    let lock = project.read("Cargo.lock");
    let events = project.events("compare --with HEAD", 1);
    assert_eq!(events.of("difference")[0]["service"], "width");
    assert_eq!(
        Vec::from_iter(events.of("group").iter().map(|it| it["causes"].clone())),
        [serde_json::json!([{"package": "unicode-width", "before": "0.1.11", "after": "0.1.14"}])]
    );
    assert_eq!(project.read("Cargo.lock"), lock);
}

#[test]
fn a_command_is_compared_by_its_runs_in_each_member() {
    let member = |name: &str| MANIFEST.replace("post", name);
    let command = format!(
        "{}\n[dependencies]\npost = {{ path = \"../post\" }}\n",
        member("stamp")
    );
    let main = r#"fn main() {
    let grams = std::env::args().nth(1).and_then(|it| it.parse().ok()).unwrap_or(0);
    println!("{} cents", post::postage(grams));
}
"#;
    let test = r#"#[test]
fn runs() {
    let mut stamp = std::process::Command::new(env!("CARGO_BIN_EXE_stamp"));
    assert!(stamp.arg("20").status().unwrap().success());
}
"#;
    let project = Project::buildable(&[
        (
            "Cargo.toml",
            "[workspace]\nmembers = [\"post\", \"stamp\"]\nresolver = \"3\"\n",
        ),
        ("post/Cargo.toml", MANIFEST),
        ("post/src/lib.rs", LIBRARY),
        ("stamp/Cargo.toml", &command),
        ("stamp/src/main.rs", main),
        ("stamp/tests/runs.rs", test),
    ]);
    project.replace("stamp/src/main.rs", " cents", " pence");
    let said = project.selftest("compare --with main", 1);
    for part in [
        "post: neither the code",
        "stamp/src/main.rs:3",
        "100 cents",
        "100 pence",
    ] {
        assert_has(&said, part);
    }
    project.git("checkout stamp", 0);
    project.replace("post/src/lib.rs", "+ 100", "+ 110");
    assert_has(
        &project.selftest("compare --with main --package stamp", 1),
        "110 cents",
    );
}

#[test]
fn libraries_whose_files_have_one_name_are_kept_apart() {
    let manifest =
        MANIFEST.replace("post", "parcel") + "\n[lib]\ncrate-type = [\"cdylib\", \"rlib\"]\n";
    let project = Project::buildable(&[("Cargo.toml", &manifest), ("src/lib.rs", LIBRARY)]);
    project.replace("src/lib.rs", "+ 100", "+ 110");
    let events = project.events("compare --with HEAD", 1);
    let found = events.of("difference")[0];
    assert_eq!([&found["before"], &found["after"]], ["100", "110"]);
}
