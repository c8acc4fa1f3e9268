//! Asks git.

use std::path::Path;
use std::process::Command;

/// Runs git, and returns what it prints if it succeeds.
pub fn git(directory: &Path, args: &[&str]) -> Option<String> {
    let output = Command::new("git")
        .args(args)
        .current_dir(directory)
        .output()
        .ok()?;
    output
        .status
        .success()
        .then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The hash of the commit that a branch, a tag or any other revision names.
pub fn commit(directory: &Path, revision: &str) -> Option<String> {
    let wanted = format!("{revision}^{{commit}}");
    let args = [
        "rev-parse",
        "--verify",
        "--quiet",
        "--end-of-options",
        &wanted,
    ];
    Some(git(directory, &args)?.trim().to_owned())
}
