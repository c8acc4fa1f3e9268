//! Links the system's libz3, or else the one in the wheel that z3's makers publish.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// `z3-wheel.txt` has this version, with the hash of each wheel.
const WHEEL_VERSION: &str = "5.4.1.0";
/// `system` or `wheel` rules out the other.
const CHOICE: &str = "SELFTEST_Z3";
/// The `z3` crate's own setting for a library in an unusual place.
const OVERRIDE: &str = "Z3_LIBRARY_PATH_OVERRIDE";
const HELP: &str = "Install z3 (`apt install libz3-dev`, `dnf install z3-devel`, `brew install z3`), \
    or Python 3 with pip so that it can be fetched, then run the command again.";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if let Err(problem) = link() {
        println!("cargo::error={problem}");
    }
}

fn link() -> Result<(), String> {
    println!("cargo::rerun-if-env-changed={CHOICE}");
    println!("cargo::rerun-if-env-changed={OVERRIDE}");
    let directory = match (
        env::var(CHOICE).unwrap_or_default().as_str(),
        env::var_os(OVERRIDE),
    ) {
        ("" | "system", Some(directory)) => directory.into(),
        ("system", None) => return Ok(()),
        ("", None) if is_installed() => return Ok(()),
        ("" | "wheel", _) => {
            wheel().map_err(|cause| format!("could not get libz3: {cause}. {HELP}"))?
        }
        (other, _) => {
            return Err(format!(
                "{CHOICE} is `{other}`. Set it to `system` or `wheel`, or unset it."
            ));
        }
    };
    // Fetched again if it is deleted.
    println!("cargo::rerun-if-changed={}", directory.display());
    println!("cargo::rustc-link-search=native={}", directory.display());
    if env::var_os("CARGO_CFG_UNIX").is_some() {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{}", directory.display());
        println!("cargo::metadata=rpath={}", directory.display());
    }
    Ok(())
}

fn is_installed() -> bool {
    let output = |program, args: &[&str]| {
        Command::new(program)
            .args(args)
            .output()
            .ok()
            .filter(|output| output.status.success())
    };
    // The compiler prints the bare name of a library that it cannot find.
    output("pkg-config", &["--exists", "z3"]).is_some()
        || output("cc", &["-print-file-name=libz3.so"])
            .is_some_and(|found| found.stdout.starts_with(b"/"))
}

/// The directory of the library. It outlasts the build, which `cargo install` deletes.
fn wheel() -> Result<PathBuf, String> {
    let data = env::var_os("XDG_DATA_HOME")
        .filter(|path| !path.is_empty())
        .map(PathBuf::from);
    let data = data
        .or_else(|| Some(env::home_dir()?.join(".local/share")))
        .ok_or("there is no home directory to keep it in")?;
    let directory = data.join(format!("cargo-selftest/z3-{WHEEL_VERSION}"));
    if directory.is_dir() {
        return Ok(directory);
    }
    let staging = directory.with_extension(format!("part{}", std::process::id()));
    let fetched =
        fetch(&staging).and_then(|()| match fs::rename(staging.join("z3/lib"), &directory) {
            // Another build may have been quicker.
            Err(error) if !directory.is_dir() => Err(format!(
                "could not write `{}`: {error}",
                directory.display()
            )),
            _ => Ok(()),
        });
    _ = fs::remove_dir_all(staging);
    fetched.map(|()| directory)
}

fn fetch(staging: &Path) -> Result<(), String> {
    let output = Command::new("python3")
        .args([
            "-m",
            "pip",
            "install",
            "--no-deps",
            "--require-hashes",
            "--requirement=z3-wheel.txt",
            "--no-compile",
            "--only-binary=:all:",
            "--disable-pip-version-check",
            "--target",
        ])
        .arg(staging)
        .output()
        .map_err(|error| format!("`python3` could not be run to fetch it ({error})"))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    match output.status.success() {
        true => Ok(()),
        false if errors.contains("DO NOT MATCH THE HASHES") => Err(
            "the `z3-solver` that pip fetched is not the one that z3's makers published".to_owned(),
        ),
        false => Err(format!(
            "pip could not fetch `z3-solver` ({})",
            errors.trim().lines().last().unwrap_or_default()
        )),
    }
}
