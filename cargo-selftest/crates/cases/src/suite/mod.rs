//! The committed suite: its descriptors, which are the source of truth, and their rendering as Rust.

pub mod callees;
mod conflict;
pub mod descriptor;
pub mod expected;
pub mod finding;
mod imports;
mod model;
pub mod naming;
pub mod notation;
pub mod older;
mod panics;
pub mod rename;
pub mod render;
pub mod scenario;
mod shared;
pub mod spec;
mod statements;
pub mod table;
mod tokens;

use std::hash::Hasher;

use heck::ToSnakeCase;
use selftest_base::text::identifier;
use selftest_source::index::Function;
use serde::{Deserialize, Serialize};

pub use crate::case::Standing;
pub use imports::from_outside;
pub use model::{KnownPanic, Model, OUTSIDE};
pub use statements::{
    compared_as, shortened, shown_calls, shown_step, shown_steps, variable_names,
};

use crate::case::{Case, Part, Step};
use crate::subject::Subject;
use finding::Finding;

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

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Test {
    /// A hash of the calls that it first had. It does not change when they are renamed.
    pub id: String,
    pub name: String,
    /// The stem of its descriptor and of its Rust file.
    pub unit: String,
    /// The binary that its service is in. `None` is the library.
    pub binary: Option<String>,
    /// Why it was kept.
    pub purpose: String,
    /// What its service called its parameters when it was made, which names the columns of its table.
    pub parameters: Vec<String>,
    /// The goals that it was the first to meet, each after its criterion.
    pub covers: Vec<String>,
    pub standing: Standing,
    /// The features that it was proved with.
    pub features: Vec<String>,
    /// The lints that it would trip.
    pub allow: Vec<String>,
    pub masked: Vec<String>,
    pub fault: Option<Box<Fault>>,
    /// Why a person found its result wrong. It fails until the code is fixed.
    pub rejected: Option<String>,
    pub filing: Filing,
    pub case: Case,
}

/// Where a test belongs, and what it came from. A generated one has none of this at first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Filing {
    /// The name of an operation that a person wrote.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// The titles of its predecessors, whose calls are its first `inherited` steps.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pre: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub inherited: usize,
    /// The version of the specification that it was written for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub specification: Option<String>,
    /// The version of the implementation whose results were accepted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub implementation: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub imported: Option<Imported>,
}

/// What a file said of an operation when it was last imported, which tells later edits on either side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Imported {
    pub file: String,
    /// The digest of the operation in the file, and that of what it became in the suite.
    pub said: String,
    pub became: String,
}

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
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

impl Test {
    pub fn full_name(&self) -> String {
        format!("{}::{}", self.unit, self.name)
    }

    /// The name that its author gave it, or else its function's.
    pub fn title(&self) -> String {
        self.filing
            .title
            .clone()
            .unwrap_or_else(|| self.full_name())
    }

    /// The title without the unit, for a place that shows its set beside it.
    pub fn short_title(&self) -> &str {
        self.filing.title.as_ref().unwrap_or(&self.name)
    }

    pub fn standing_of(&self, step: &Step) -> Standing {
        match step.standing {
            Some(own) => own,
            None if step.expect.is_some() || step.part == Part::Outside => self.standing,
            None => Standing::Intermediate,
        }
    }

    /// The standings of the results that it checks.
    pub fn standings(&self) -> impl Iterator<Item = Standing> {
        let all = self.case.steps.iter().map(|step| self.standing_of(step));
        all.filter(|standing| *standing != Standing::Intermediate)
    }

    pub fn lowest_standing(&self) -> Standing {
        self.standings().min().unwrap_or(self.standing)
    }

    pub fn set_standing(&mut self, position: usize, standing: Standing) {
        self.case.steps[position].standing = (standing != self.standing).then_some(standing);
    }

    /// A person wrote it or has ruled on it, so no tool drops it unasked.
    pub fn is_decided(&self) -> bool {
        self.filing.title.is_some()
            || self.rejected.is_some()
            || self
                .standings()
                .any(|standing| standing >= Standing::StrongAccept)
    }

    /// Whether something that a person said here would be lost if `other` took its place.
    pub fn is_overruled_by(&self, other: &Test) -> bool {
        let is_kept = |step: &Step| {
            other.case.step(step.id).is_some_and(|theirs| {
                (&theirs.expect, theirs.is_rejected) == (&step.expect, step.is_rejected)
                    && (self.filing.title.is_none() || theirs.expr == step.expr)
            })
        };
        let is_ruled = |step: &&Step| {
            self.filing.title.is_some()
                || step.is_rejected
                || self.standing_of(step) >= Standing::StrongAccept
        };
        !self.case.steps.iter().filter(is_ruled).all(is_kept)
    }

    /// One whose results are all unknown is no test yet.
    pub fn asserts_something(&self) -> bool {
        self.fault.is_some()
            || self
                .standings()
                .any(|standing| standing != Standing::Unknown)
    }

    /// The set that it is in. A generated test is in that of its unit.
    pub fn set(&self) -> &str {
        self.filing.set.as_deref().unwrap_or(&self.unit)
    }

    /// Whether `name` is its id, its function, its service, or the name of its operation, group or
    /// set.
    pub fn is_named(&self, name: &str) -> bool {
        let Filing { title, group, .. } = &self.filing;
        let mut names = [title.as_deref(), group.as_deref(), Some(self.set())]
            .into_iter()
            .flatten();
        self.id == name
            || rename::is_called(&self.full_name(), name)
            || rename::is_called(&self.case.service, name)
            || names.any(|own| is_same_name(own, name))
    }
}

/// `add tests`, `add_tests` and `AddTests` are one name.
pub fn is_same_name(one: &str, other: &str) -> bool {
    name_key(one) == name_key(other)
}

pub fn name_key(name: &str) -> String {
    let kept = name
        .chars()
        .filter(|c| !(c.is_whitespace() || "_-".contains(*c)));
    kept.flat_map(char::to_lowercase).collect()
}

/// The unit and the name of a test that a harness lists like this.
pub fn full_names_of(listed: &str) -> impl Iterator<Item = String> {
    let (module, name) = listed.rsplit_once("::").unwrap_or_default();
    let module = selftest_base::ty::last_segment(module);
    let units = [
        Some(module),
        module.strip_suffix("_cases"),
        module.strip_prefix("selftest_"),
    ];
    units
        .into_iter()
        .flatten()
        .map(move |unit| format!("{unit}::{name}"))
}

/// The id is a hash of the case's calls, so that two branches that find the same case give it the
/// same id.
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
