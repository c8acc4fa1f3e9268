//! What the recorder must know about all the source that it may run. Goes by names alone, since
//! tests, function bodies and doc comments have no index.

mod constness;
mod facts;
mod formatting;
mod literals;
mod mirrors;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use selftest::recording::Policy;

use super::Survey;
use super::known::{is_plain_data_crate, plain_data_crates};
use facts::Facts;

/// The source of one package.
#[derive(Default)]
pub struct PackageSource {
    /// The names of its targets.
    pub crates: Vec<String>,
    /// From the name that its code uses for a dependency to that crate's own name.
    pub dependencies: BTreeMap<String, String>,
    pub files: Vec<String>,
    /// Often run as a doctest.
    pub readme: Option<String>,
}

/// `trusted` has the crates that the settings name.
pub fn survey(packages: &[PackageSource], mut trusted: BTreeSet<String>) -> Survey {
    let surveyed: BTreeSet<String> = packages
        .iter()
        .flat_map(|package| package.crates.clone())
        .collect();
    let dependencies = packages
        .iter()
        .flat_map(|package| package.dependencies.values());
    let plain = dependencies.filter(|name| is_plain_data_crate(name));
    trusted.extend(plain.chain(&surveyed).cloned());
    trusted.extend(plain_data_crates().map(str::to_owned));
    // Doctests are compiled as crates of this name.
    trusted.insert("rust_out".to_owned());

    let mut facts = Facts::default();
    for package in packages {
        facts.read_package(package, &surveyed);
    }
    Survey {
        needlessly_const: constness::needlessly_const(&facts),
        policy: Policy {
            unsafe_to_format: formatting::unsafe_to_format(&facts, &trusted),
            unsafe_to_serialize: formatting::unsafe_to_serialize(&facts, &trusted),
            mirrored: mirrors::mirrored(&facts),
            literals: facts.literals,
            trusted_crates: trusted,
        },
    }
}
