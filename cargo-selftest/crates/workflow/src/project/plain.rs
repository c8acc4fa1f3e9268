//! A suite for a package that does not depend on the runtime.

use std::collections::BTreeMap;
use std::path::PathBuf;

use cargo_metadata::Package;
use selftest_base::exit::Result;
use selftest_base::files;
use selftest_cases::suite::{Test, descriptor, older};
use selftest_host::workspace::Workspace;
use selftest_source::annotate::{strip_generated, without_unused};

use super::suite_target;

/// A generated file with plain tests in the place of its cases. `None` if it is not Rust.
pub fn tests(source: &str, package: &Package) -> Option<String> {
    let plain = strip_generated(source)?;
    let plain = without_unused(source, &plain).unwrap_or(plain);
    Some(match &package.rust_version {
        Some(version) => older::for_version(&plain, version.minor),
        None => plain,
    })
}

/// The descriptors that can stay when the dependency goes, with the tests in them that can.
pub fn descriptors(package: &Package, workspace: &Workspace) -> Result<BTreeMap<PathBuf, String>> {
    let mut kept = BTreeMap::new();
    for path in suite_target::generated_files(package) {
        let name = files::name_of(&path);
        let Some(unit) = name
            .strip_suffix(".json")
            .filter(|unit| !unit.contains('.'))
        else {
            continue;
        };
        let Ok(suite) = descriptor::read(unit, &workspace.shown(&path), &files::read(&path)?)
        else {
            continue;
        };
        let is_public = |test: &Test| test.case.scope.is_none();
        let tests = Vec::from_iter(suite.tests.iter().filter(|test| !test.case.needs_runtime()));
        if !tests.is_empty() && suite.tests.iter().all(is_public) {
            kept.insert(path.clone(), descriptor::write(&tests, suite.models));
        }
    }
    Ok(kept)
}
