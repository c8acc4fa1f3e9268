//! Edits to several files, gathered first and then written all or not at all.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use selftest_base::exit::{Error, Result};
use selftest_base::files;
use selftest_source::annotate::manifest::{Manifest, NoPlace};

#[derive(Default)]
pub struct Changes(BTreeMap<PathBuf, Change>);

/// The content of a file before and after. `None` means that the file does not exist.
struct Change {
    old: Option<String>,
    new: Option<String>,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.paths().next().is_none()
    }

    /// The files that are to change.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let changed = self.0.iter().filter(|(_, change)| change.old != change.new);
        changed.map(|(path, _)| path.as_path())
    }

    fn entry(&mut self, path: &Path) -> Result<&mut Change> {
        let old = match self.0.contains_key(path) || !path.exists() {
            true => None,
            false => Some(files::read(path)?),
        };
        Ok(self.0.entry(path.to_owned()).or_insert(Change {
            new: old.clone(),
            old,
        }))
    }

    /// The file as it will be. A rollback also restores a file that was only read.
    pub fn read(&mut self, path: &Path) -> Result<Option<String>> {
        Ok(self.entry(path)?.new.clone())
    }

    /// The new text of a file that is to change.
    pub fn written(&self, path: &Path) -> Option<String> {
        self.0.get(path)?.new.clone()
    }

    pub fn write(&mut self, path: &Path, content: String) -> Result<()> {
        self.entry(path)?.new = Some(content);
        Ok(())
    }

    pub fn remove(&mut self, path: &Path) -> Result<()> {
        self.entry(path)?.new = None;
        Ok(())
    }

    pub fn manifest(&mut self, path: &Path) -> Result<Manifest> {
        Manifest::parse(self.read(path)?.unwrap_or_default()).map_err(|error| {
            Error::new(
                format!("could not parse `{}`: {error}", path.display()),
                "correct it, then run the command again",
            )
        })
    }

    pub fn edit_manifest(
        &mut self,
        path: &Path,
        edit: impl FnOnce(&mut Manifest) -> std::result::Result<(), NoPlace>,
    ) -> Result<()> {
        let mut manifest = self.manifest(path)?;
        edit(&mut manifest).map_err(|NoPlace(why)| {
            Error::new(
                format!("could not edit `{}` line by line: {why}", path.display()),
                "write its dependencies and tests as `[sections]` instead of inline tables, then run the command again",
            )
        })?;
        self.write(path, manifest.text().to_owned())
    }

    /// Writes the changes and runs `check`. If it says no or anything fails, every file is put back.
    pub fn apply_if(&self, check: impl FnOnce() -> Result<bool>) -> Result<()> {
        let result = self
            .paths()
            .try_for_each(|path| put(path, self.0[path].new.as_deref()))
            .and_then(|()| check());
        if matches!(result, Ok(true)) {
            return Ok(());
        }
        let mut result = result.map(drop);
        for (path, change) in &self.0 {
            match (put(path, change.old.as_deref()), &mut result) {
                (Err(also), Err(error)) => {
                    error.cause += &format!("\nwhile putting the files back, {}", also.cause)
                }
                (Err(error), _) => result = Err(error),
                (Ok(()), _) => {}
            }
        }
        result
    }

    pub fn apply(&self) -> Result<()> {
        self.apply_if(|| Ok(true))
    }
}

/// Removing a file also removes the directories that it leaves empty.
fn put(path: &Path, content: Option<&str>) -> Result<()> {
    match content {
        Some(content) => files::write(path, content).map(drop),
        None if !path.exists() => Ok(()),
        None => {
            files::remove(path)?;
            path.ancestors().skip(1).try_for_each(fs::remove_dir).ok();
            Ok(())
        }
    }
}
