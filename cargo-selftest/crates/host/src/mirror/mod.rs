//! The files of a mirror: a copy of the workspace, in which the command may change what it likes.

mod copy;
mod lock;

use std::path::{Component, Path, PathBuf};

pub use copy::Contents;
pub use lock::KeptLock;

/// Where the copies lie. Each has its whole absolute path below one directory, so that a relative
/// path leads to the same thing as in the original, however far up it goes.
#[derive(Clone)]
pub struct Layout {
    pub base: PathBuf,
}

impl Layout {
    pub fn copy_of(&self, original: &Path) -> PathBuf {
        let names = original.components();
        let names = names.filter(|part| matches!(part, Component::Normal(_)));
        self.base.join(PathBuf::from_iter(names))
    }

    /// `None` for a path outside the mirror.
    pub fn original_of(&self, copy: &Path) -> Option<PathBuf> {
        let top = self.base.ancestors().last()?;
        Some(top.join(copy.strip_prefix(&self.base).ok()?))
    }
}
