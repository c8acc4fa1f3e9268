//! Stands in for the runner in the embedded scenarios, where the binary under test is this one.

use selftest_runner::Binary;
pub use selftest_runner::{Program, Server};

pub use crate::__program as program;

/// `mount!` gives it to each scenario.
pub(super) const CATEGORY: &str = "Scenario";

pub fn this_program(name: &str, version: &str) -> Program {
    let path = std::env::current_exe().unwrap_or_default();
    let binary = Binary::of_test(name, "", version, "");
    Program::new(Binary {
        alias: Some(name.to_owned()),
        package: path.clone(),
        path,
        ..binary
    })
}

#[macro_export]
#[doc(hidden)]
macro_rules! __program {
    ($name:literal) => {
        $crate::__private::scenario::this_program($name, env!("CARGO_PKG_VERSION"))
    };
}
