//! Brings the files of a mirror up to date, and touches only those that differ.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Metadata};
use std::path::{Path, PathBuf};

use selftest_base::exit::{Error, Result};
use selftest_base::files;

use super::Layout;
use crate::git::git;

/// A larger file is data, and is linked to save the space.
const LARGEST_COPY: u64 = 1 << 20;

/// What a mirror is to hold. All paths are the originals'.
pub struct Contents {
    /// The root of the workspace. What lies below it is copied, so that tests cannot change the original.
    pub root: PathBuf,
    pub target_directory: PathBuf,
    /// The files that differ from their originals, or have none.
    pub texts: BTreeMap<PathBuf, String>,
    /// What the build needs from outside the root. It is linked.
    pub outside: BTreeSet<PathBuf>,
}

struct Copier<'c> {
    contents: &'c Contents,
    layout: &'c Layout,
    /// What git ignores. It may be large or secret, and is linked.
    ignored: BTreeSet<PathBuf>,
    /// The directories that must be real ones, with the entries of each that must be there.
    entered: BTreeMap<&'c Path, BTreeSet<&'c Path>>,
}

impl Contents {
    /// The lock file is left to cargo and the caller.
    pub fn write(&self, layout: &Layout) -> Result<()> {
        let mut entered: BTreeMap<&Path, BTreeSet<&Path>> = BTreeMap::new();
        let holds_target = self.target_directory.starts_with(&self.root);
        let target = holds_target.then_some(&self.target_directory);
        let ends = self.texts.keys().chain(&self.outside).chain(target);
        for path in ends.flat_map(|end| end.ancestors()) {
            if let Some(parent) = path.parent() {
                entered.entry(parent).or_default().insert(path);
            }
        }
        let args = "ls-files -z --others --ignored --exclude-standard --directory";
        let listed = git(&self.root, &Vec::from_iter(args.split(' '))).unwrap_or_default();
        let copier = Copier {
            contents: self,
            layout,
            ignored: listed
                .split('\0')
                .map(|path| self.root.join(path))
                .collect(),
            entered,
        };
        files::create_dir(&layout.base)?;
        copier.directory(self.root.ancestors().last().unwrap_or(&self.root))
    }
}

impl Copier<'_> {
    fn directory(&self, original: &Path) -> Result<()> {
        let Contents {
            root,
            outside,
            target_directory,
            ..
        } = self.contents;
        let copy = self.layout.copy_of(original);
        if !fs::symlink_metadata(&copy).is_ok_and(|found| found.is_dir()) {
            files::remove(&copy)?;
            files::create_dir(&copy)?;
        }
        let needed = self.entered.get(original).into_iter().flatten();
        let mut wanted = BTreeSet::from_iter(needed.map(|path| path.to_path_buf()));
        if outside
            .iter()
            .chain([root])
            .any(|top| original.starts_with(top))
        {
            wanted.extend(files::entries(original));
        }
        // With `.git`, git would take the mirror for the user's working tree.
        wanted.retain(|path| {
            let is_built = path == target_directory || path.join("CACHEDIR.TAG").exists();
            // Another version of the package is checked out below the target directory.
            root.starts_with(path) || !(path.ends_with(".git") || is_built)
        });
        let lock = root.join("Cargo.lock");
        for path in files::entries(&copy) {
            let original = original.join(path.file_name().unwrap_or_default());
            if !wanted.contains(&original) && original != lock {
                files::remove(&path)?;
            }
        }
        let mut wanted = wanted.iter().filter(|path| **path != lock);
        wanted.try_for_each(|path| self.entry(path))
    }

    fn entry(&self, original: &Path) -> Result<()> {
        let copy = self.layout.copy_of(original);
        if let Some(text) = self.contents.texts.get(original) {
            // A write through a link would change the user's file.
            if !fs::symlink_metadata(&copy).is_ok_and(|found| found.is_file()) {
                files::remove(&copy)?;
            }
            return files::write(&copy, text).map(drop);
        }
        if self.entered.contains_key(original) {
            return self.directory(original);
        }
        let found = fs::symlink_metadata(original).map_err(Error::file("read", original))?;
        let name = original.file_name().unwrap_or_default();
        let is_copied = original.starts_with(&self.contents.root)
            && !self.ignored.contains(original)
            && !name.to_string_lossy().starts_with('.');
        match found.file_type() {
            kind if is_copied && kind.is_dir() => self.directory(original),
            kind if is_copied && kind.is_file() && found.len() <= LARGEST_COPY => {
                copy_file(original, &found, &copy)
            }
            _ if fs::read_link(&copy).is_ok_and(|target| target == original) => Ok(()),
            _ => files::remove(&copy).and_then(|()| files::link(original, &copy)),
        }
    }
}

/// The copy gets the original's time of change, by which both we and cargo see the next one.
fn copy_file(original: &Path, found: &Metadata, copy: &Path) -> Result<()> {
    let state = |file: &Metadata| (file.is_file(), file.len(), file.modified().ok());
    if fs::symlink_metadata(copy).is_ok_and(|old| state(&old) == state(found)) {
        return Ok(());
    }
    files::remove(copy)?;
    let copied =
        fs::copy(original, copy).and_then(|_| File::open(copy)?.set_modified(found.modified()?));
    copied.map_err(Error::file("copy", original))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_copy_follows_the_original_and_never_writes_to_it() {
        let home = tempfile::tempdir().unwrap();
        let (home, root) = (home.path(), home.path().join("shop"));
        let layout = Layout {
            base: root.join("target/mirror"),
        };
        let read = |path: &str| fs::read_to_string(layout.copy_of(&home.join(path))).ok();
        for path in [
            "shop/src/lib.rs",
            "shop/data/old.txt",
            "shop/.env",
            "shop/.git/HEAD",
            "shared/a.rs",
            "private/key",
        ] {
            files::write(&home.join(path), "original").unwrap();
        }
        files::link(&home.join("shared"), &root.join("src/shared")).unwrap();
        let mut contents = Contents {
            target_directory: root.join("target"),
            texts: [(root.join("src/lib.rs"), "edited".to_owned())].into(),
            outside: [home.join("shared")].into(),
            root: root.clone(),
        };
        contents.write(&layout).unwrap();
        assert_eq!(read("shop/src/lib.rs").unwrap(), "edited");
        assert_eq!(read("shop/src/../../shared/a.rs").unwrap(), "original");
        assert_eq!((read("private/key"), read("shop/.git/HEAD")), (None, None));
        assert!(layout.copy_of(&root.join(".env")).is_symlink());
        assert!(!layout.copy_of(&root.join("target")).exists());

        fs::rename(root.join("data/old.txt"), root.join("data/new.txt")).unwrap();
        for path in ["src/shared/a.rs", ".env"] {
            contents.texts.insert(root.join(path), "edited".to_owned());
        }
        contents.write(&layout).unwrap();
        assert_eq!(read("shop/data/old.txt"), None);
        assert_eq!(read("shop/data/new.txt").unwrap(), "original");
        assert_eq!(read("shop/src/shared/a.rs").unwrap(), "edited");
        for path in ["shop/src/lib.rs", "shop/.env", "shared/a.rs"] {
            assert_eq!(files::read(&home.join(path)).unwrap(), "original");
        }
    }
}
