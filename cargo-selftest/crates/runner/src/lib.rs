//! Runs a scenario: the package's real binary, confined to a directory, a port and a database of its own.
//!
//! In any text, `{{name}}` stands for a value that the scenario has kept or was given. In an expected
//! text, `{{_}}` stands for a part that varies, and `{{{{` for two braces.

mod answer;
mod confine;
pub mod digest;
pub mod http;
pub mod json;
mod launch;
mod migrations;
mod outcome;
pub mod pattern;
mod postgres;
mod process;
mod scratch;
mod script;
#[cfg(feature = "tool")]
pub mod sources;
mod upstream;

pub use answer::Answer;
#[cfg(all(target_os = "linux", feature = "tool"))]
pub use confine::socket_address;
pub use http::Request;
pub use launch::{Binary, Content, Launch, Stub};
pub use outcome::{Keep, Look, Outcome};
pub use process::{lack, Problem, Process};
pub use script::{Call, Program, Server};

/// The package's binary of this name, as cargo has built it for the tests.
#[macro_export]
macro_rules! program {
    ($name:literal) => {
        $crate::Program::new($crate::Binary::of_test(
            env!(concat!("CARGO_BIN_EXE_", $name)),
            env!("CARGO_MANIFEST_DIR"),
            env!("CARGO_PKG_VERSION"),
            env!("CARGO_TARGET_TMPDIR"),
        ))
    };
}

/// A test that panics must not take the others along.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(|poison| poison.into_inner())
}
