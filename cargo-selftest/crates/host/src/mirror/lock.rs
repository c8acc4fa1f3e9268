//! Leaves the user's lock file as it was. Cargo writes it whenever it is missing or out of date.

use std::fs;
use std::path::PathBuf;

use selftest_base::exit::Result;
use selftest_base::{files, tool};

use crate::workspace::{self, CargoFlags, Workspace};

pub struct KeptLock {
    path: PathBuf,
    /// `None` if there was no such file.
    earlier: Option<String>,
    /// What cargo made of it.
    pub resolved: String,
}

impl KeptLock {
    /// Loads the workspace, and notes what that did to its lock file.
    pub fn around_load(flags: &CargoFlags) -> Result<(Workspace<'_>, KeptLock)> {
        let mut locate = workspace::cargo();
        locate.args(["locate-project", "--workspace", "--message-format=plain"]);
        if let Some(manifest) = &flags.manifest.manifest_path {
            locate.arg("--manifest-path").arg(manifest);
        }
        let printed = tool::stdout(&mut locate, workspace::unreadable_workspace)?;
        let manifest = PathBuf::from(printed.lines().last().unwrap_or_default());
        let path = manifest.with_file_name("Cargo.lock");
        let earlier = path.exists().then(|| files::read(&path)).transpose()?;
        let workspace = Workspace::load(flags)?;
        let resolved = fs::read_to_string(&path).unwrap_or_default();
        let kept = KeptLock {
            path,
            earlier,
            resolved,
        };
        Ok((workspace, kept))
    }

    /// Puts in what cargo has resolved, so that a build need not ask the registry again.
    pub fn lend(&self) -> Result<()> {
        if fs::read_to_string(&self.path).ok() == self.earlier {
            files::write(&self.path, &self.resolved)?;
        }
        Ok(())
    }

    /// Any other content than cargo's is somebody's change, and stays.
    pub fn restore(&self) -> Result<()> {
        let is_cargos = fs::read_to_string(&self.path).is_ok_and(|text| text == self.resolved);
        match &self.earlier {
            _ if !is_cargos => Ok(()),
            Some(earlier) => files::write(&self.path, earlier).map(drop),
            None => files::remove(&self.path),
        }
    }
}
