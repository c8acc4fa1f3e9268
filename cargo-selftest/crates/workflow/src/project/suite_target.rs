//! The places of the suite in a package: `tests/selftest.rs` and `selftest/`.

use std::fs;
use std::path::{Path, PathBuf};

use cargo_metadata::{Edition, Package, Target};
use selftest_base::exit::{Error, Result};
use selftest_base::files;
use selftest_host::workspace::{Workspace, is_linkable, package_dir};
use selftest_source::annotate::{SUITE_ROOT_HEADER, is_generated};

use super::Written;
use crate::changes::Changes;

pub fn entry_file(package: &Package) -> PathBuf {
    package_dir(package).join("tests/selftest.rs")
}

pub fn directory(package: &Package) -> PathBuf {
    package_dir(package).join("selftest")
}

/// A test target that has the name of one of ours, but another file than `root`.
pub fn namesake<'p>(package: &'p Package, name: &str, root: &Path) -> Option<&'p Target> {
    let mut tests = package.targets.iter().filter(|target| target.is_test());
    tests.find(|target| target.name == name && target.src_path != root)
}

/// Makes `cargo test --test selftest` work, if the package has a library. Returns whether it had to.
pub fn ensure_suite_target(workspace: &Workspace, package: &Package) -> Result<bool> {
    let mut changes = Changes::default();
    add_target(workspace, package, &mut changes)?;
    changes.apply()?;
    Ok(!changes.is_empty())
}

/// Adds the suite's test target to `changes`. Returns the entry file if it is new.
pub fn add_target(
    workspace: &Workspace,
    package: &Package,
    changes: &mut Changes,
) -> Result<Option<PathBuf>> {
    let in_the_way = |path: &Path| {
        Error::new(
            format!(
                "`{}` is where the suite goes, and `cargo selftest` did not write it",
                workspace.shown(path)
            ),
            "give it another name, then run the command again",
        )
    };
    let suite = directory(package);
    let is_in_use = files::entries(&suite).any(|path| !path.ends_with("references"));
    if suite.is_file() || (is_in_use && generated_files(package).is_empty()) {
        return Err(in_the_way(&suite));
    }
    if !package.targets.iter().any(is_linkable) {
        return Ok(None);
    }
    let file = entry_file(package);
    if let Some(other) = namesake(package, "selftest", &file) {
        return Err(in_the_way(other.src_path.as_std_path()));
    }
    let existing = changes.read(&file)?;
    match &existing {
        Some(text) if !is_generated(text) => return Err(in_the_way(&file)),
        Some(_) => {}
        None => changes.write(&file, format!("{SUITE_ROOT_HEADER}\n"))?,
    }
    let is_2015 = package.edition == Edition::E2015;
    changes.edit_manifest(package.manifest_path.as_std_path(), |manifest| {
        manifest.add_suite_target(is_2015)
    })?;
    Ok(existing.is_none().then_some(file))
}

/// The descriptors in `selftest/`, their renderings, and the digests of those.
pub fn generated_files(package: &Package) -> Vec<PathBuf> {
    let read = |path: &Path| fs::read_to_string(path).unwrap_or_default();
    let is_rendering = |path: &Path| is_generated(&read(&path.with_extension("rs")));
    // A descriptor whose cases are all stale has no rendering.
    let is_descriptor = |path: &Path| {
        let json = serde_json::from_str::<serde_json::Value>(&read(&path.with_extension("json")));
        json.is_ok_and(|json| {
            json.get("version").is_some()
                && ["cases", "accepted", "implementations"]
                    .iter()
                    .any(|key| json.get(key).is_some())
        })
    };
    let is_ours = |path: &PathBuf| {
        (files::has_extension(path, "rs") || files::has_extension(path, "json"))
            && (is_rendering(path) || is_descriptor(path))
    };
    let digests = Written::load(package_dir(package)).path();
    files::entries(&directory(package))
        .filter(|path| is_ours(path) || *path == digests)
        .collect()
}
