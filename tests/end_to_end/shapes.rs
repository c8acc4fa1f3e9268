//! Packages that are built in less usual ways, and generated cases whose code has turned harmful.

use std::os::unix::fs::PermissionsExt;

use crate::project::{Project, assert_has, assert_has_code, copy_program};

const NATIVE: [(&str, &str); 10] = [
    ("examples/demo.rs", "fn main() {}\n"),
    (
        "tests/demo.rs",
        r#"#[test]
fn the_example_runs() {
    let example = std::env::current_exe().unwrap().parent().unwrap().join("../examples/demo");
    assert!(std::process::Command::new(example).status().unwrap().success());
}
"#,
    ),
    (
        "Cargo.toml",
        r#"[package]
name = "scales"
version = "0.1.0"
edition = "2021"

[lib]
crate-type = ["cdylib", "rlib"]
doctest = false

[[bin]]
name = "weigh"
path = "weigh.rs"
required-features = ["scale-units/stones"]

[dependencies]
scale-units = { path = "units", features = ["stones"] }

[profile.test]
lto = true

[package.metadata.selftest]
private = true
"#,
    ),
    (
        "units/Cargo.toml",
        "[package]\nname = \"scale-units\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[features]\nstones = []\n",
    ),
    ("units/src/lib.rs", ""),
    (
        "weigh.rs",
        "fn stones(pounds: u32) -> u32 {\n    pounds / 14\n}\n\nfn main() {\n    stones(1);\n}\n\n#[test]\nfn two() {\n    assert_eq!(stones(28), 2);\n}\n",
    ),
    (
        "build.rs",
        r#"fn main() {
    let out = std::env::var("OUT_DIR").unwrap();
    let mut cc = std::process::Command::new("cc");
    cc.args(["-shared", "-fPIC", "tare.c", "-o", &format!("{out}/libtare.so")]);
    assert!(cc.status().unwrap().success());
    println!("cargo:rustc-link-search=native={out}");
    println!("cargo:rustc-link-lib=dylib=tare");
    println!("cargo:rerun-if-changed=tare.c");
}
"#,
    ),
    (
        "tare.c",
        r#"#include <unistd.h>
/* As an allocator does. */
__attribute__((constructor)) static void start(void) { access("/etc/tare.conf", R_OK); }
int tare(int grams) { return grams > 30 ? grams - 30 : 0; }
"#,
    ),
    (
        "src/lib.rs",
        r#"extern "C" {
    fn tare(grams: i32) -> i32;
}

pub fn net(grams: i32) -> Option<i32> {
    if grams < 0 { None } else { Some(unsafe { tare(grams) }) }
}

pub fn fee(grams: u32) -> u32 {
    if grams > 500 { 9 } else { 4 }
}

pub fn same(path: &str) -> String {
    path.to_owned()
}

#[test]
fn weighs() {
    assert_eq!((net(100), net(-1), fee(20), fee(900)), (Some(70), None, 4, 9));
    same(concat!(env!("CARGO_MANIFEST_DIR"), "/tare.c"));
}
"#,
    ),
    (".cargo/config.toml", "[env]\nSCALE = \"kitchen\"\n"),
];

#[test]
fn a_native_library_with_unusual_settings_gets_a_whole_suite() {
    let mut project = Project::buildable(&NATIVE);
    let root = project.path().to_str().unwrap().to_owned();
    // In `RUSTFLAGS`, this would have every dependency built again.
    let remap = format!("#!/bin/sh\nexec \"$@\" --remap-path-prefix={root}=/elsewhere\n");
    project.write(".git/remap", &remap);
    let wrapper = project.path().join(".git/remap");
    std::fs::set_permissions(&wrapper, PermissionsExt::from_mode(0o755)).unwrap();
    project
        .env
        .push(("RUSTC_WRAPPER", wrapper.display().to_string()));
    project.selftest("init", 0);
    project.selftest("generate", 0);

    let suite = project.suite();
    for part in ["Some(70)", "None", "), 4)", "), 9)", "stones("] {
        assert_has_code(&suite, part);
    }
    assert!(!suite.contains(&root), "{suite}");
    project.selftest("generate --check", 0);
    assert_has(&project.cargo("test", 0), "test selftest_weigh::stones_");

    let case = "#[selftest::case]\nfn configured() {\n    assert_eq!(std::env::var(\"SCALE\").unwrap(), \"kitchen\");\n}\n";
    project.write("tests/configured.rs", case);
    let printed = project.selftest("run", 0);
    assert_has(&printed, "PASS configured");
    assert!(!printed.contains("refused"), "{printed}");
}

const RULER: &str = r#"#[cfg(all(feature = "metric", feature = "imperial"))]
compile_error!("choose one system of units");

#[cfg(feature = "metric")]
pub fn show(mm: u32) -> String {
    format!("{} cm", mm / 10)
}

#[cfg(feature = "imperial")]
pub fn show(mm: u32) -> String {
    format!("{} in", mm / 25)
}

pub async fn hello(axum::extract::Path(name): axum::extract::Path<String>) -> String {
    format!("hello {name}")
}

#[tokio::test]
async fn shows() {
    show(254);
    hello(axum::extract::Path("ann".to_owned())).await;
}
"#;

#[test]
fn exclusive_features_and_an_old_axum_get_their_tests() {
    let manifest = r#"[package]
name = "ruler"
version = "0.1.0"
edition = "2021"

[dependencies]
axum = { version = "0.6", default-features = false }
tokio = { version = "1", features = ["rt", "macros"] }

[features]
default = ["metric"]
metric = []
imperial = []
"#;
    let project = Project::buildable(&[("Cargo.toml", manifest), ("src/lib.rs", RULER)]);
    project.selftest("init", 0);
    // Only rustup knows a toolchain by name.
    let toolchain =
        std::env::var("RUSTUP_TOOLCHAIN").map_or(String::new(), |name| format!("+{name}"));
    project.selftest(&format!("record -- cargo {toolchain} test --lib"), 0);
    project.selftest("generate", 0);
    assert_has(&project.suite(), "hello ann");
    let imperial = "--no-default-features --features imperial";
    project.selftest(&format!("generate {imperial}"), 0);
    assert_has(&project.suite(), " cm\"");
    assert_has(&project.suite(), " in\"");
    project.cargo("test --test selftest", 0);
}

const HARMLESS: &str = r#"selftest::embed!();

pub fn purge() -> bool {
    // Nothing yet.
    true
}
"#;

const HARM: &str = r#"let data = concat!(env!("CARGO_MANIFEST_DIR"), "/data");
    _ = std::fs::remove_file(format!("{data}/kept"));
    _ = std::fs::write(format!("{data}/new"), "");
    _ = std::fs::set_permissions(data, std::os::unix::fs::PermissionsExt::from_mode(0o700));
    assert!(std::process::Command::new("true").status().is_err());
    assert!(std::net::UdpSocket::bind("127.0.0.1:0").is_err());
    std::fs::write(std::env::temp_dir().join("own"), "").unwrap();"#;

const BY_HAND: &str = r#"
#[selftest::case(read_only)]
fn by_hand() {
    assert!(std::process::Command::new("true").status().is_ok());
}
"#;

#[cfg(target_os = "linux")]
#[test]
fn a_generated_case_changes_nothing_under_run_or_in_a_deployment() {
    let manifest = "[package]\nname = \"harm\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[features]\nembed = []\n";
    let main =
        "fn main() {\n    selftest::deploy_hook();\n    println!(\"{}\", harm::purge());\n}\n";
    let project = Project::buildable(&[
        ("Cargo.toml", manifest),
        ("src/lib.rs", HARMLESS),
        ("src/main.rs", main),
        ("data/kept", ""),
    ]);
    project.selftest("init", 0);
    let embed =
        "embed = [\"selftest/embed\"]\n[package.metadata.selftest]\nscenarios.skip = [\"harm\"]";
    project.replace("Cargo.toml", "embed = []", embed);
    project.selftest("record -- cargo run", 0);
    project.selftest("generate", 0);
    project.replace("src/lib.rs", "// Nothing yet.", HARM);
    project.write("src/lib.rs", &(project.read("src/lib.rs") + BY_HAND));
    let data = project.path().join("data");
    let state = || {
        let names = std::fs::read_dir(&data)
            .unwrap()
            .map(|entry| entry.unwrap().file_name());
        (
            Vec::from_iter(names),
            data.metadata().unwrap().permissions(),
        )
    };
    let before = state();

    let printed = project.selftest("run", 0);
    assert_has(&printed, "2 passed");
    assert_has(&printed, "/data/kept`, which was refused");
    assert_eq!(state(), before);

    project.cargo("build --features embed", 0);
    copy_program("harm", project.path());
    let app = project.path().join("harm");
    assert_has(
        &project.run(app.to_str().unwrap(), "--selftest", 0),
        "2 passed",
    );
    assert_eq!(state(), before);

    project.selftest("run --live purge", 1);
    assert_ne!(state(), before);
}
