//! `init` on an application as people write them: private handlers, inline SQL and a socket.

use crate::project::{Project, assert_has};

const MANIFEST: &str = r#"[package]
name = "notes"
version = "0.1.0"
edition = "2024"

[dependencies]
axum = { version = "0.8", default-features = false, features = ["http1", "json", "tokio"] }
rusqlite = { version = "0.37", default-features = false, features = ["bundled"] }

[lints.rust]
warnings = "deny"
"#;

const LIBRARY: &str = r#"//! Notes.

pub struct Store {
    pub database: std::sync::Mutex<rusqlite::Connection>,
}

impl Store {
    pub fn new(database: rusqlite::Connection) -> rusqlite::Result<Store> {
        database.execute_batch("CREATE TABLE IF NOT EXISTS notes (text TEXT)")?;
        let database = database.into();
        Ok(Store { database })
    }
}
"#;

const PROGRAM: &str = r#"use std::io::Write;
use std::sync::Arc;

use axum::extract::State;
use axum::{Extension, Router, routing::post};

struct Audit(std::net::UdpSocket);

async fn add(State(store): State<Arc<notes::Store>>, text: String) {
    let database = store.database.lock().unwrap();
    database.execute("INSERT INTO notes VALUES (?1)", [text]).unwrap();
}

async fn audit(Extension(audit): Extension<Arc<Audit>>, text: String) {
    let mut line = Vec::new();
    writeln!(line, "{text}").unwrap();
    audit.0.send(&line).unwrap();
}

fn main() {
    let routes = Router::new().route("/", post(add)).route("/audit", post(audit));
    drop((routes, Audit));
}
"#;

fn notes() -> Project {
    let library = LIBRARY.replace('\n', "\r\n");
    Project::buildable(&[
        ("Cargo.toml", MANIFEST),
        ("src/lib.rs", &library),
        ("src/main.rs", PROGRAM),
    ])
}

#[test]
fn handlers_are_annotated_their_io_is_listed_and_their_state_gets_fixtures() {
    let project = notes();
    let sources = || ["src/lib.rs", "src/main.rs"].map(|file| project.read(file));
    let original = sources();
    let events = project.events("init", 0);
    let at = |event: &serde_json::Value| {
        let text = project.read(event["file"].as_str().unwrap());
        text.lines()
            .nth(event["line"].as_u64().unwrap() as usize - 1)
            .unwrap()
            .to_owned()
    };
    let mut places = Vec::new();
    for place in events.of("io") {
        let function = place["function"].as_str().unwrap();
        assert_has(
            &at(place),
            &format!("fn {}(", function.rsplit("::").next().unwrap()),
        );
        places.push(format!("{function} {} {}", place["kind"], place["help"]));
    }
    assert_eq!(places.len(), 3, "{places:?}");
    assert_has(
        &places[0],
        r#"audit "network" "mark it `#[selftest::external]`"#,
    );
    assert_has(&places[1], r#"Store::new "database" "nothing to do"#);
    assert_has(
        &places[2],
        r#"add "database" "nothing to do: cases get a throwaway database from `Store::for_tests`"#,
    );
    let scaffolds = events.of("scaffold").into_iter().map(|scaffold| {
        assert_has(&at(scaffold), "// selftest scaffold");
        format!("{} {}", scaffold["for"], scaffold["ready"])
    });
    assert_eq!(
        Vec::from_iter(scaffolds),
        [r#""Audit" false"#, r#""Store" true"#]
    );
    assert_has(
        &project.read("src/main.rs"),
        "#[selftest::service]\nasync fn add(",
    );

    project.cargo("clippy --all-targets", 0);
    project.run("rustfmt", "--check --edition 2024 src/lib.rs", 0);
    let again = project.selftest("init", 0);
    assert_has(&again, "nothing new to annotate");
    assert_has(&again, "`audit` uses the network (`.send()`)");
    project.selftest("init --undo", 0);
    assert_eq!(sources(), original);
}

#[test]
fn undo_leaves_a_crate_that_builds_or_says_what_is_in_the_way() {
    let project = notes();
    project.selftest("init", 0);
    project.replace(
        "src/main.rs",
        "    // Fill in",
        "    Audit(std::net::UdpSocket::bind(\"127.0.0.1:0\").unwrap()) // ",
    );
    let program = project.read("src/main.rs");
    let lines = program.lines().map(|line| match line.strip_prefix("// ") {
        Some(code) if !code.starts_with("selftest") => format!("{code}\n"),
        _ => format!("{line}\n"),
    });
    project.write("src/main.rs", &lines.collect::<String>());
    let calls = "selftest::deploy_hook();\n    std::thread::spawn(selftest::in_context_fn(selftest::source::now));";
    project.replace(
        "src/main.rs",
        "fn main() {",
        &format!("fn main() {{\n    {calls}"),
    );
    project.replace(
        "src/lib.rs",
        "pub struct",
        "selftest::embed!();\r\npub struct",
    );
    project.replace(
        "Cargo.toml",
        "[lints.rust]",
        "[features]\nembed = [\"selftest/embed\"]\n\n[lints.rust]",
    );
    project.write(
        "examples/id.rs",
        "use selftest::source::id;\n\nfn main() {\n    id();\n}\n",
    );

    let printed = project.selftest("init --undo", 0);
    assert_eq!(printed.matches("warning").count(), 1, "{printed}");
    assert_has(
        &printed,
        "examples/id.rs:2 still uses `selftest::source::id`",
    );
    assert_has(&project.read("src/main.rs"), "fn for_tests");
    project.cargo("check --bins --features embed", 0);
}
