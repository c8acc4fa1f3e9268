//! This binary in the place of rustdoc, to have the doctests of any edition compiled as one program.
//!
//! The option is not stable, and the variable that allows it would have cargo run build scripts again.

use std::path::Path;
use std::process::{Command, ExitCode};

use selftest_base::exit::Result;

use super::wrapper::{hand_over, link_to_self};
use crate::workspace;

const NAME: &str = "selftest-rustdoc";
const REAL_VAR: &str = "SELFTEST_RUSTDOC";

/// Changes a `cargo test --doc`. Tests that cannot be merged are still compiled one by one.
pub fn merge_doctests(cargo: &mut Command, scratch: &Path) -> Result<()> {
    let (link, real) = (
        scratch.join("wrappers").join(NAME),
        workspace::cargo_config()?.build.rustdoc,
    );
    link_to_self(&link)?;
    cargo
        .env("RUSTDOC", link)
        .env(REAL_VAR, real.unwrap_or("rustdoc".into()));
    Ok(())
}

/// Runs rustdoc, if this program was called in its place.
pub fn serve(called_as: &Path) -> Option<ExitCode> {
    let real = std::env::var_os(REAL_VAR).filter(|_| called_as.ends_with(NAME))?;
    let mut rustdoc = Command::new(&real);
    let help = Command::new(real)
        .args(["-Zunstable-options", "--help"])
        .env("RUSTC_BOOTSTRAP", "1")
        .output();
    if help.is_ok_and(|it| String::from_utf8_lossy(&it.stdout).contains("--merge-doctests")) {
        rustdoc
            .env("RUSTC_BOOTSTRAP", "1")
            .args(["-Zunstable-options", "--merge-doctests=auto"]);
    }
    rustdoc.args(std::env::args_os().skip(1));
    Some(hand_over(rustdoc))
}
