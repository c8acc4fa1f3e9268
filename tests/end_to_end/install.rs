//! The command as `cargo install` leaves it, away from the checkout.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::project::{Project, SELFTEST, assert_has, checkout, shared_target};

#[test]
fn installed_from_a_git_url_with_the_makers_z3_it_works_in_other_crates() {
    // The working tree, which may be ahead of the last commit.
    let mut source = Project::new(&[]);
    let listed = source.git(
        &format!(
            "-C {} ls-files --cached --others --exclude-standard",
            checkout().display()
        ),
        0,
    );
    for file in listed
        .lines()
        .filter(|file| !file.starts_with("tests/fixtures") && !file.starts_with("examples"))
    {
        fs::read_to_string(checkout().join(file))
            .iter()
            .for_each(|text| source.write(file, text));
    }
    source.commit();
    let (url, root) = (
        format!("file://{}", source.path().display()),
        tempfile::tempdir().unwrap(),
    );
    let target = shared_target().with_file_name("install");
    // The dependencies are those that this test was built with, so it starts from a copy of them.
    let (built, copy) = (Path::new(SELFTEST).parent().unwrap(), target.join("debug"));
    if !copy.exists() {
        fs::create_dir_all(&copy).unwrap();
        let parts = [".fingerprint", "build", "deps"].map(|part| built.join(part));
        assert!(
            Command::new("cp")
                .arg("-a")
                .args(parts)
                .arg(&copy)
                .status()
                .unwrap()
                .success()
        );
    }
    // Cargo takes a checkout for unchanging, and would use our crates as an earlier run built them.
    source.cargo(
        &format!("clean --workspace --target-dir {}", target.display()),
        0,
    );
    source.env.push(("SELFTEST_Z3", "wheel".to_owned()));
    source
        .env
        .push(("XDG_DATA_HOME", target.join("data").display().to_string()));
    source.cargo(
        &format!(
            "install cargo-selftest --git {url} --locked --debug --root {} --target-dir {}",
            root.path().display(),
            target.display()
        ),
        0,
    );

    let manifest = "[package]\nname = \"far\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
    let library = "/// ```\n/// assert_eq!(far::next(1), 2);\n/// ```\npub fn next(number: u8) -> u8 {\n    number + 1\n}\n";
    let project = Project::buildable(&[("Cargo.toml", manifest), ("src/lib.rs", library)]);
    let installed = root.path().join("bin/cargo-selftest");
    project.run(installed.to_str().unwrap(), "selftest init", 0);
    assert_has(&project.read("Cargo.toml"), &format!("git = \"{url}\""));
    project.run(installed.to_str().unwrap(), "selftest generate", 0);
    assert_has(&project.suite(), "assert_eq!(next(1), 2);");

    let libraries = project.run("ldd", installed.to_str().unwrap(), 0);
    assert_has(&libraries, "data/cargo-selftest/z3-");
    crate::explore::finds_the_needles(installed.to_str().unwrap());
    works_from_its_packages(
        &source,
        &target,
        [("Cargo.toml", manifest), ("src/lib.rs", library)],
    );
}

/// The command as it is built from the archives for a registry, where it knows no checkout.
fn works_from_its_packages(source: &Project, target: &Path, files: [(&str, &str); 2]) {
    // Cargo's own check would build the lower crates again for each one above them.
    let in_target = format!("--target-dir {}", target.display());
    source.cargo(
        &format!("package --workspace --locked --no-verify {in_target}"),
        0,
    );
    let (mut unpacked, mut config) = (Project::new(&[]), "[patch.crates-io]\n".to_owned());
    let ending = format!("-{}.crate", env!("CARGO_PKG_VERSION"));
    for archive in fs::read_dir(target.join("package")).unwrap().flatten() {
        let file = archive.file_name().into_string().unwrap();
        let Some(name) = file.strip_suffix(&ending) else {
            continue;
        };
        unpacked.run("tar", &format!("xf {}", archive.path().display()), 0);
        let stem = file.trim_end_matches(".crate");
        assert_has(
            &unpacked.read(&format!("{stem}/LICENSE-MIT")),
            "Permission is hereby granted",
        );
        if name != "cargo-selftest" {
            config += &format!("{name}.path = {:?}\n", unpacked.path().join(stem));
        }
    }
    unpacked.write(".cargo/config.toml", &config);
    unpacked.env.clone_from(&source.env);
    let manifest = format!("cargo-selftest-{}/Cargo.toml", env!("CARGO_PKG_VERSION"));
    unpacked.cargo(&format!("build --manifest-path {manifest} {in_target}"), 0);

    let project = Project::buildable(&files);
    project.write(".cargo/config.toml", &config);
    project.commit();
    let packaged = target.join("debug/cargo-selftest");
    project.run(packaged.to_str().unwrap(), "selftest init", 0);
    assert!(!project.read("Cargo.toml").contains("path ="));
    project.run(packaged.to_str().unwrap(), "selftest generate", 0);
    assert_has(&project.suite(), "assert_eq!(next(1), 2);");
}

#[test]
fn bash_completes_commands_and_flags_after_cargo() {
    let project = Project::new(&[]);
    project.write("completions", &project.selftest("completions bash", 0));
    let ask = r#"source completions
        ask() { COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _cargo_or_selftest cargo "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"; }
        ask cargo selftest gen; ask cargo selftest generate --rec; ask cargo selftest export --format p"#;
    project.write("ask", ask);
    assert_eq!(
        project.run("bash", "ask", 0),
        "generate\n--recordings\npolicy\n"
    );
}
