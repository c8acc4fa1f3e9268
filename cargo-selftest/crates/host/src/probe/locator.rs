//! What the probe says, in our own terms.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};

use fnv::FnvHashMap;
use selftest::value::Value;
use selftest_base::ty::Ty;

use super::Programs;
use super::sites::BlockMap;
use super::wire::Passed;

const LONG_TEXT: usize = 512;
const MOST_VALUES: usize = 32;

pub struct Locator<'l> {
    pub programs: &'l Programs<'l>,
    pub block_map: Option<&'l Mutex<BlockMap>>,
    pub types: &'l mut FnvHashMap<String, Ty>,
    /// The latest long texts, each as a value.
    pub values: &'l mut HashMap<String, Value>,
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

    /// Most mutants leave a large object as it was, and a copy costs far less than reading it again.
    pub fn value(&mut self, text: &str) -> Value {
        let text = self.text(text);
        if text.len() < LONG_TEXT {
            return Value::from_debug(&text);
        } else if self.values.len() >= MOST_VALUES {
            self.values.clear();
        }
        let known = self.values.entry(text);
        known
            .or_insert_with_key(|text| Value::from_debug(text))
            .clone()
    }

    /// `None` in a build without coverage hooks.
    pub fn block_map(&self) -> Option<MutexGuard<'_, BlockMap>> {
        self.block_map.map(super::lock)
    }
}
