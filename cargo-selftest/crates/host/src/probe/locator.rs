//! What the probe says, in our own terms.

use std::sync::{Mutex, MutexGuard};

use fnv::FnvHashMap;
use selftest_base::ty::Ty;

use super::Programs;
use super::sites::BlockMap;
use super::wire::Passed;

pub struct Locator<'l> {
    pub programs: &'l Programs<'l>,
    pub block_map: Option<&'l Mutex<BlockMap>>,
    pub types: &'l mut FnvHashMap<String, Ty>,
    pub environment: usize,
    /// How many switches the last case passed that was asked, and which.
    pub passed: (usize, Vec<Passed>),
}

impl Locator<'_> {
    pub fn ty(&mut self, type_name: &str) -> Ty {
        if !self.types.contains_key(type_name) {
            self.types.insert(
                type_name.to_owned(),
                self.programs.subject.canonical(type_name),
            );
        }
        self.types[type_name].clone()
    }

    /// The text with the paths of this machine made to vary, as they will on another.
    pub fn text(&self, text: &str) -> String {
        let local = self
            .programs
            .local_texts
            .iter()
            .filter(|path| text.contains(&***path));
        local.fold(text.to_owned(), |text, path| {
            text.replace(path, ["…", "~", "."][self.environment % 3])
        })
    }

    /// `None` in a build without coverage hooks.
    pub fn block_map(&self) -> Option<MutexGuard<'_, BlockMap>> {
        self.block_map.map(super::lock)
    }
}
