//! The attributes of `selftest`. Use them through that crate.
