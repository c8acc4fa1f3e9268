//! Reading and writing the user's files, so that none is ever left half written.

use std::fs;
use std::io::Write;
use std::path::Path;

use crate::exit::{Error, Result};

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
    // Renaming onto a symbolic link would replace the link rather than the file.
    let path = &fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let directory = path.parent().unwrap_or(Path::new("."));
    create_dir(directory)?;
    let replace = || -> std::io::Result<()> {
        let mut sibling =
            tempfile::Builder::new().make_in(directory, |name| fs::File::create_new(name))?;
        sibling.write_all(content.as_bytes())?;
        if let Ok(old) = fs::metadata(path) {
            sibling.as_file().set_permissions(old.permissions())?;
        }
        sibling.persist(path)?;
        Ok(())
    };
    replace().map_err(Error::file("write", path))?;
    Ok(true)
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
