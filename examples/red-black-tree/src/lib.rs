//! Sets of integers: a red-black tree, and a sorted list to hold it against.

mod sorted;
mod tree;

pub use sorted::SortedList;
pub use tree::RedBlackTree;

/// The keys that a set starts with.
#[derive(Debug)]
pub struct IntList(Vec<i32>);

#[selftest::component]
impl IntList {
    /// From numbers with spaces between them.
    pub fn new(text: &str) -> Result<IntList, std::num::ParseIntError> {
        let mut keys = Vec::new();
        for word in text.split_whitespace() {
            keys.push(word.parse()?);
        }
        Ok(IntList(keys))
    }
}

pub trait IntSet {
    /// Returns whether the key is new.
    fn add(&mut self, key: i32) -> bool;

    /// Returns whether the key was there.
    fn delete(&mut self, key: i32) -> bool;

    fn find_key(&self, key: i32) -> bool;

    fn count(&self) -> usize;

    /// Whether the structure keeps its own rules.
    fn integrity(&self) -> bool;
}

/// The most levels that a red-black tree of this many keys can have.
#[selftest::service]
pub fn most_levels(keys: u32) -> u32 {
    let (mut rest, mut levels) = (keys, 0);
    while rest > 0 {
        rest /= 2;
        levels += 2;
    }
    levels
}
