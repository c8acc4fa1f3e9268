//! A copy of a crate's source with other text in its modules, for a build that takes it in place of the original.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use cargo_metadata::Target;
use selftest_base::exit::Result;
use selftest_base::files;
use selftest_source::index::{Index, normalized};

use crate::workspace::Workspace;

pub struct SourceCopy<'a> {
    pub sources: BTreeSet<&'a Path>,
    root_file: &'a Path,
    /// The directory that holds all the sources, and its copy.
    top: &'a Path,
    directory: PathBuf,
}

impl<'a> SourceCopy<'a> {
    /// `kind` names a directory under the workspace's scratch directory.
    pub fn new(index: &'a Index, target: &'a Target, workspace: &'a Workspace, kind: &str) -> Self {
        let sources = BTreeSet::from_iter(index.modules.values().map(|module| &*module.file));
        let root = workspace.metadata.workspace_root.as_std_path();
        let holds_all = |top: &&Path| sources.iter().all(|file| file.starts_with(top));
        // Each set of files has its own, so that no write ever goes through an old link.
        let name = format!("{:016x}", selftest_base::hash::hash(&sources));
        SourceCopy {
            root_file: target.src_path.as_std_path(),
            top: root.ancestors().find(holds_all).unwrap_or(root),
            directory: workspace.scratch().join(kind).join(name),
            sources,
        }
    }

    pub fn copy_of(&self, path: &Path) -> PathBuf {
        self.directory
            .join(path.strip_prefix(self.top).unwrap_or(path))
    }

    pub fn original_of(&self, copy: &Path) -> Option<PathBuf> {
        Some(
            self.top
                .join(normalized(copy).strip_prefix(&self.directory).ok()?),
        )
    }

    /// The crate's root file, and its copy.
    pub fn roots(&self) -> (PathBuf, PathBuf) {
        (
            self.root_file.to_owned(),
            self.copy_of(&normalized(self.root_file)),
        )
    }

    /// What is not a module is linked, so that relative paths still lead to it.
    pub fn write(&self, text_of: &mut dyn FnMut(&Path) -> Result<String>) -> Result<()> {
        let parents = self
            .sources
            .iter()
            .flat_map(|file| file.ancestors().skip(1));
        let parents = BTreeSet::from_iter(parents.filter(|parent| parent.starts_with(self.top)));
        for parent in &parents {
            files::create_dir(&self.copy_of(parent))?;
            for path in files::entries(parent) {
                let copy = self.copy_of(&path);
                if self.sources.contains(&*path) {
                    files::write(&copy, &text_of(&path)?)?;
                } else if !parents.contains(&*path) && !copy.is_symlink() {
                    files::link(&path, &copy)?;
                }
            }
        }
        Ok(())
    }
}
