//! Reading and writing the user's files, so that none is ever left half written.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::exit::{Error, Result};

/// What the name of a file starts with until it is whole.
const UNFINISHED: &str = ".selftest-unfinished-";

pub fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).map_err(Error::file("read", path))
}

pub fn create_dir(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(Error::file("create", path))
}

/// Replaces the file in one step, keeping its permissions. Leaves it untouched, and returns
/// `false`, if it already has this content.
pub fn write(path: &Path, content: &str) -> Result<bool> {
    if fs::read(path).is_ok_and(|old| old == content.as_bytes()) {
        return Ok(false);
    }
    write_bytes(path, content.as_bytes())?;
    Ok(true)
}

/// Replaces the file in one step with what `fill` writes, keeping its permissions.
pub fn write_with(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    // Renaming onto a symbolic link would replace the link rather than the file.
    let path = &fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let directory = path.parent().unwrap_or(Path::new("."));
    create_dir(directory)?;
    let sibling = tempfile::Builder::new()
        .prefix(UNFINISHED)
        .make_in(directory, |name| fs::File::create_new(name));
    let mut sibling = BufWriter::new(sibling.map_err(Error::file("write", path))?);
    fill(&mut sibling)?;
    let replace = || -> std::io::Result<()> {
        let sibling = sibling.into_inner()?;
        if let Ok(old) = fs::metadata(path) {
            sibling.as_file().set_permissions(old.permissions())?;
        }
        sibling.persist(path)?;
        Ok(())
    };
    replace().map_err(Error::file("write", path))
}

/// Removes what a killed run was writing there. No other run may be at work.
pub fn remove_unfinished(directory: &Path) -> Result<()> {
    let mut unfinished = entries(directory).filter(|path| name_of(path).starts_with(UNFINISHED));
    unfinished.try_for_each(|path| remove(&path))
}

/// Removes a file or a directory, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    let removal = if path.is_dir() {
        fs::remove_dir_all(path)
    } else {
        fs::remove_file(path)
    };
    match removal {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
            Err(Error::file("remove", path)(error))
        }
        _ => Ok(()),
    }
}

/// Makes `link` lead to `original`.
pub fn link(original: &Path, link: &Path) -> Result<()> {
    #[cfg(unix)]
    let linked = std::os::unix::fs::symlink(original, link);
    #[cfg(not(unix))]
    let linked = fs::hard_link(original, link).or_else(|_| fs::copy(original, link).map(drop));
    linked.map_err(Error::file("create", link))
}

/// The paths in a directory, in no particular order. One that cannot be read counts as empty.
pub fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

/// The last part of a path, as text.
pub fn name_of(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

pub fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    let json = serde_json::to_string(value).map_err(Error::file("write", path))?;
    write(path, &json).map(drop)
}

/// For a file that only saves work, so that one which cannot be read counts as missing.
pub fn read_cached<T: serde::de::DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found == extension)
}

/// Replaces the file in one step, even if it already has this content.
pub fn write_bytes(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with(path, |file| {
        file.write_all(bytes).map_err(Error::file("write", path))
    })
}

/// A new directory, which is removed when the result is dropped.
pub fn temporary_directory() -> Result<tempfile::TempDir> {
    tempfile::tempdir().map_err(Error::file("create a directory in", &std::env::temp_dir()))
}
