//! Keeps the lock file as it was before `init`, so that `--undo` can give it back.

use std::path::PathBuf;

use super::changes::Changes;
use super::vcs;
use crate::annotate::lockfile::differs_only_by_ours;
use crate::cli::Init;
use crate::exit::Result;
use crate::files;
use crate::workspace::Workspace;

pub fn lock_file(workspace: &Workspace) -> PathBuf {
    workspace.root().join("Cargo.lock")
}

/// Empty if there was no lock file.
fn backup(workspace: &Workspace) -> PathBuf {
    workspace.scratch().join("Cargo.lock.before-init")
}

/// Whether cargo made it just now, when it was asked about the workspace.
fn is_new(args: &Init, workspace: &Workspace) -> bool {
    let created = lock_file(workspace)
        .metadata()
        .and_then(|file| file.created());
    created.is_ok_and(|created| created >= args.started)
}

/// `lock` is its text before cargo resolved the new dependency.
pub fn remember(args: &Init, workspace: &Workspace, lock: &str) -> Result<()> {
    let members = workspace.metadata.workspace_packages();
    if !members.into_iter().any(super::undo::uses_selftest) {
        files::write(
            &backup(workspace),
            if is_new(args, workspace) { "" } else { lock },
        )?;
    }
    Ok(())
}

/// For when the last package drops the dependency. Returns whether a lock file remains, which
/// cargo must then bring up to date.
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
