//! The time, random numbers and ids, as `external` calls. A case gets the recorded ones, so a suite
//! that was recorded today passes next year.

use std::hash::{BuildHasher, RandomState};
use std::string::String;
use std::time::SystemTime;

fn draw() -> u64 {
    // Each has a new key, which follows from one that the system chose.
    RandomState::new().hash_one(0)
}

/// [`SystemTime::now`].
#[crate::external(read_only)]
pub fn now() -> SystemTime {
    SystemTime::now()
}

/// A random number, which also serves to seed a generator of your own. It is not for keys or passwords.
#[crate::external(read_only)]
pub fn random() -> u64 {
    draw()
}

/// A random UUID (version 4), with its hyphens.
#[crate::external(read_only)]
pub fn id() -> String {
    let (high, low) = (draw() & !0xf000 | 0x4000, draw() >> 2 | 1 << 63);
    std::format!(
        "{:08x}-{:04x}-{:04x}-{:04x}-{:012x}",
        high >> 32,
        high >> 16 & 0xffff,
        high & 0xffff,
        low >> 48,
        low & 0xffff_ffff_ffff
    )
}
