//! Adds the dependency to the lock file without moving any other, and gives the file back for `--undo`.

use std::path::{Path, PathBuf};

use selftest_base::exit::{Error, Result};
use selftest_base::files;
use selftest_host::workspace::{Workspace, cargo};
use selftest_source::annotate::lockfile::{self, Release, differs_only_by_ours};
use selftest_workflow::changes::Changes;

use super::vcs;
use crate::cli::Init;

pub fn lock_file(workspace: &Workspace) -> PathBuf {
    workspace.root().join("Cargo.lock")
}

/// Has cargo bring the lock file up to date with `manifest`. `lock` is the file as it was.
/// Returns the releases in it that cannot stay, and then the file must be put back.
pub fn resolve(workspace: &Workspace, manifest: &Path, lock: &str) -> Result<Vec<Release>> {
    let (path, mut pins) = (lock_file(workspace), Vec::new());
    update(workspace, manifest)?;
    // Cargo takes the newest version of a new package, even where an older one would move nothing.
    loop {
        let moved = lockfile::moved(lock, &files::read(&path)?);
        if moved.is_empty() || moved.iter().any(|release| pins.contains(release)) {
            return Ok(moved);
        }
        pins.extend(moved);
        files::write(&path, lock)?;
        let text = files::read(manifest)?;
        files::write(manifest, &lockfile::pinned(&text, &pins))?;
        let held = update(workspace, manifest);
        files::write(manifest, &text)?;
        if held.is_err() {
            return Ok(pins);
        }
        update(workspace, manifest)?;
    }
}

fn update(workspace: &Workspace, manifest: &Path) -> Result<()> {
    let failed = |detail: &str| {
        Error::new(
            format!("cargo could not resolve the dependencies\n{detail}"),
            "nothing was changed; mend the cause above, or take selftest from elsewhere with `--path` or `--git`",
        )
    };
    let mut update = cargo();
    update.args(["update", "--workspace", "--quiet", "--manifest-path"]);
    update.arg(manifest).args(workspace.flags.lock_flags());
    selftest_base::tool::stdout(&mut update, failed).map(drop)
}

/// Where the lock file from before `init` is kept. That copy is empty if there was no lock file.
fn backup(workspace: &Workspace) -> PathBuf {
    workspace.scratch().join("Cargo.lock.before-init")
}

/// Whether cargo made the lock file just now, when it was asked about the workspace.
fn is_new(args: &Init, workspace: &Workspace) -> bool {
    let created = lock_file(workspace)
        .metadata()
        .and_then(|file| file.created());
    created.is_ok_and(|created| created >= args.started)
}

/// Keeps the lock file for `--undo`. `lock` is its text before cargo resolved the new dependency.
pub fn remember(args: &Init, workspace: &Workspace, lock: &str) -> Result<()> {
    let members = workspace.metadata.workspace_packages();
    if !members
        .into_iter()
        .any(selftest_workflow::ownership::uses_selftest)
    {
        files::write(
            &backup(workspace),
            if is_new(args, workspace) { "" } else { lock },
        )?;
    }
    Ok(())
}

/// Puts the lock file back when the last package drops the dependency. Returns whether one remains,
/// which cargo must then bring up to date.
pub fn restore(args: &Init, workspace: &Workspace, changes: &mut Changes) -> Result<bool> {
    let path = lock_file(workspace);
    let current = changes.read(&path)?.unwrap_or_default();
    let earlier = changes.read(&backup(workspace))?;
    if is_new(args, workspace)
        || earlier.as_deref() == Some("") && !vcs::is_tracked(workspace, &path)
    {
        changes.remove(&path)?;
        return Ok(false);
    }
    if let Some(earlier) = earlier.filter(|earlier| differs_only_by_ours(earlier, &current)) {
        changes.write(&path, earlier)?;
    }
    Ok(true)
}
