//! Notes where the command is built from, so that `init` can add the runtime from
//! the same place.
//!
//! `SELFTEST_ORIGIN` is `path+DIRECTORY`, `git+URL#COMMIT` or `registry`. It is `git+` alone where
//! the checkout does not tell its URL.

mod rpath;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() {
    let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").expect("cargo sets it"));
    let checkout = package.parent().unwrap_or(&package);
    let origin = if !checkout.join("runtime/Cargo.toml").exists() {
        "registry".to_owned()
    } else if checkout.join(".cargo-ok").exists() {
        // This is cargo's own cache, which it may clear at any time.
        format!("git+{}", git_source(checkout).unwrap_or_default())
    } else {
        format!("path+{}", checkout.display())
    };
    println!("cargo::rustc-env=SELFTEST_ORIGIN={origin}");
    rpath::main();
}

/// Cargo fetches into `git/db/NAME`, and checks out into `git/checkouts/NAME/COMMIT`.
fn git_source(checkout: &Path) -> Option<String> {
    let name = checkout.parent()?.file_name()?;
    let database = checkout.ancestors().nth(3)?.join("db").join(name);
    let fetched = fs::read_to_string(database.join("FETCH_HEAD")).ok()?;
    let url = fetched.lines().next()?.split_whitespace().last()?;
    let head = Command::new("git")
        .args(["rev-parse", "HEAD"])
        .current_dir(checkout)
        .output()
        .ok()?;
    let commit = String::from_utf8(head.stdout).ok()?;
    head.status
        .success()
        .then(|| format!("{url}#{}", commit.trim()))
}
