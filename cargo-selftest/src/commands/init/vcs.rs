//! Refuses, as `cargo fix` does, to edit files whose present state version control could not give back.

use std::path::Path;

use selftest_base::exit::{Error, Result};
use selftest_host::git::git;
use selftest_host::workspace::Workspace;

use crate::cli::Init;

/// The marks of other version control systems. Like cargo, we do not ask those whether the tree is
/// clean.
const OTHER_SYSTEMS: &[&str] = &[".hg", ".jj", ".pijul", ".fslckout"];

pub fn check(args: &Init, workspace: &Workspace) -> Result<()> {
    if args.allow_no_vcs {
        return Ok(());
    }
    let is_ignored = git(workspace.root(), &["check-ignore", "--quiet", "Cargo.toml"]).is_some();
    // Cargo rewrites the lock file when it is asked about the workspace, and `--undo` restores it.
    let status = git(
        workspace.root(),
        &[
            "-c",
            "status.relativePaths=true",
            "-c",
            "color.status=false",
            "status",
            "--short",
            "--no-branch",
            "--",
            ".",
            ":(exclude)Cargo.lock",
        ],
    );
    let Some(status) = status.filter(|_| !is_ignored) else {
        let is_managed = |directory: &Path| {
            OTHER_SYSTEMS
                .iter()
                .any(|name| directory.join(name).exists())
        };
        if workspace.root().ancestors().any(is_managed) {
            return Ok(());
        }
        return Err(Error::new(
            "no version control was found for this package, and `init` edits its source",
            "commit it to a repository first, or pass `--allow-no-vcs`",
        ));
    };
    let mut unsaved = Vec::new();
    for (flags, path) in status.lines().filter_map(|line| line.split_at_checked(3)) {
        let is_staged = flags.ends_with("  ");
        let is_build_output = workspace
            .root()
            .join(path)
            .starts_with(&workspace.metadata.target_directory);
        if !(args.allow_dirty || is_build_output || is_staged && args.allow_staged) {
            unsaved.push((path, is_staged));
        }
    }
    if unsaved.is_empty() {
        return Ok(());
    }
    let flag = if unsaved.iter().all(|(_, is_staged)| *is_staged) {
        "--allow-staged"
    } else {
        "--allow-dirty"
    };
    let list = unsaved.iter().map(|(path, is_staged)| {
        format!(
            "\n  * {path} ({})",
            if *is_staged { "staged" } else { "dirty" }
        )
    });
    Err(Error::new(
        format!(
            "the working directory has uncommitted changes, and `init` edits its source{}",
            itertools::join(list, "")
        ),
        format!("commit these files first, or pass `{flag}`"),
    ))
}

pub fn is_tracked(workspace: &Workspace, file: &Path) -> bool {
    git(
        workspace.root(),
        &["ls-files", "--error-unmatch", &workspace.shown(file)],
    )
    .is_some()
}
