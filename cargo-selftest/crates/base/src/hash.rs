//! A hash that is the same in every run, unlike the standard one.

use std::hash::{BuildHasher, BuildHasherDefault, Hash};

pub fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<fnv::FnvHasher>::default().hash_one(value)
}
