//! Records what a component's services really do, for `cargo selftest` to turn into tests.
#![cfg_attr(not(feature = "recording"), no_std)]

#[cfg(feature = "recording")]
pub mod recording;
#[cfg(feature = "recording")]
pub mod value;
