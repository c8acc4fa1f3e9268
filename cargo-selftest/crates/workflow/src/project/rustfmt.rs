//! Runs rustfmt.

use std::io::Write;
use std::process::{Command, Stdio};

use cargo_metadata::Package;
use selftest_base::exit::{Error, Result};
use selftest_host::workspace::package_dir;

/// Formats with the package's own configuration, so that `cargo fmt` has nothing to change.
pub fn formatted(source: &str, package: &Package) -> Result<String> {
    let mut command = Command::new(std::env::var_os("RUSTFMT").unwrap_or_else(|| "rustfmt".into()));
    command
        .args(["--edition", package.edition.as_str()])
        .current_dir(package_dir(package))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut format = || -> std::io::Result<std::process::Output> {
        let mut child = command.spawn()?;
        child
            .stdin
            .take()
            .map(|mut stdin| stdin.write_all(source.as_bytes()));
        child.wait_with_output()
    };
    let complaint = match format() {
        Ok(output) if !output.stdout.is_empty() => {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        Ok(output) => String::from_utf8_lossy(&output.stderr)
            .trim_end()
            .to_owned(),
        Err(error) => error.to_string(),
    };
    Err(Error::new(
        format!("rustfmt could not format the suite: {complaint}"),
        "install it with `rustup component add rustfmt`, and check that `cargo fmt` works",
    ))
}
