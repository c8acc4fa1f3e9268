//! The committed suite: its descriptors, which are the source of truth, and their rendering as Rust.

pub mod callees;
mod conflict;
pub mod descriptor;
mod imports;
mod model;
pub mod naming;
pub mod rename;
pub mod render;
mod shared;
mod statements;

use std::hash::Hasher;

use heck::ToSnakeCase;
use serde::{Deserialize, Serialize};

pub use imports::from_outside;
pub use model::{Model, OUTSIDE};
pub use statements::{compared_as, shown_calls, shown_step};

use crate::case::Case;
use crate::contract::verdict::Finding;
use crate::index::Function;
use crate::subject::{Subject, identifier};

/// The suite's directory in a package.
pub const DIRECTORY: &str = "selftest";
/// The file that mounts the cases which need only the public API.
pub const ROOT: &str = "tests/selftest.rs";

pub const FAULT_CATEGORY: &str = "PotentialIntegrationFault";

/// What a test inside a `no_std` crate starts with.
pub const STD_IN_NO_STD: &str =
    "extern crate std;\n#[allow(unused_imports)]\nuse std::{format, prelude::v1::*, vec};";

/// The arguments that make `cargo test` choose [`ROOT`].
pub fn selector() -> Vec<String> {
    vec!["--test".to_owned(), "selftest".to_owned()]
}

/// What a package's descriptors hold.
#[derive(Debug, Default)]
pub struct Suite {
    pub tests: Vec<Test>,
    pub models: Vec<Model>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Test {
    /// From the calls that it first had. It does not change when they are renamed.
    pub id: String,
    pub name: String,
    /// The stem of its descriptor and of its Rust file.
    pub unit: String,
    /// The binary that its service is in. `None` is the library.
    pub binary: Option<String>,
    /// Why it was kept.
    pub purpose: String,
    /// The goals that it was the first to meet, each after its criterion.
    pub covers: Vec<String>,
    pub standing: Standing,
    /// The features that it was proved with.
    pub features: Vec<String>,
    /// The lints that it would trip.
    pub allow: Vec<String>,
    pub masked: Vec<String>,
    pub fault: Option<Box<Fault>>,
    pub case: Case,
}

/// The finding that a test is the witness of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    pub provider: String,
    pub consumer: String,
    /// Names the conversation. The test is kept for as long as a contract has it.
    pub promise: String,
    /// The service panics, and the case asserts nothing more than that it does not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_panic: bool,
    pub finding: Finding,
    /// The reason why it was accepted.
    #[serde(skip)]
    pub ignored: Option<String>,
}

/// How far an expected result has been confirmed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// What the code gave for inputs that were partly made up.
    Pending,
    /// What the code gave for recorded inputs, or what someone accepted.
    WeakAccept,
}

impl Test {
    pub fn full_name(&self) -> String {
        format!("{}::{}", self.unit, self.name)
    }
}

/// From the case's calls, so that two branches that find the same case give it the same id.
pub fn id_for(case: &Case, binary: Option<&str>) -> String {
    let mut hasher = fnv::FnvHasher::with_key(case.fingerprint());
    hasher.write(format!("{} {}", case.service, binary.unwrap_or_default()).as_bytes());
    format!("{:012x}", hasher.finish() >> 16)
}

/// A name that can be both a file's and a module's.
pub fn stem(name: &str) -> String {
    let stem: String = name
        .to_snake_case()
        .chars()
        .filter(|c| c.is_ascii_alphanumeric() || *c == '_')
        .collect();
    let is_usable =
        stem.starts_with(|c: char| c.is_ascii_alphabetic()) && identifier(&stem) == stem;
    if is_usable {
        stem
    } else {
        format!("of_{stem}")
    }
}

/// A component has a unit. Cases that are compiled inside the crate have their module's.
pub fn unit_of(subject: &Subject, function: &Function) -> Option<String> {
    match subject.scope_of(function) {
        None => Some(stem(&function.component)),
        Some(module) => subject.index.modules.get(&module)?.mounts.first().cloned(),
    }
}
