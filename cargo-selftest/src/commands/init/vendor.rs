//! A copy of the runtime and the macros inside the user's workspace.

use std::fs;
use std::path::{Path, PathBuf};

use cargo_metadata::{Dependency, DependencyKind, MetadataCommand, Package, Target};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, value};
use walkdir::WalkDir;

use super::changes::Changes;
use super::origin::Origin;
use crate::exit::{Error, Result};
use crate::files;
use crate::workspace::{Workspace, package_dir};

pub const DIRECTORY: &str = "vendor/selftest";

/// Each package, and its directory in the copy.
const PACKAGES: [(&str, &str); 2] = [("selftest", "runtime"), ("selftest-macros", "macros")];

const HEADER: &str = "# Copied by `cargo selftest init --vendor`. Do not edit.\n";

/// Replaces any earlier copy, and returns the origin that names the new one.
pub fn copy(origin: &Origin, workspace: &Workspace, changes: &mut Changes) -> Result<Origin> {
    let home = workspace.root().join(DIRECTORY);
    let fetched = fetch(origin, workspace)?;
    if !remove(workspace, changes)? && home.exists() {
        return Err(Error::new(
            format!("`{DIRECTORY}` is where the copy goes, and `cargo selftest` did not write it"),
            "give it another name, then run the command again",
        ));
    }
    for package in &fetched {
        let Some(name) = directory_name(&package.name) else {
            continue;
        };
        let (from, to) = (package_dir(package), home.join(name));
        changes.write(&to.join("Cargo.toml"), manifest(package)?)?;
        let beside = ["build.rs", "LICENSE-APACHE", "LICENSE-MIT"]
            .map(|name| from.join(name))
            .into_iter()
            .filter(|path| path.exists());
        for file in files_under(&from.join("src")).chain(beside) {
            changes.write(
                &to.join(file.strip_prefix(from).unwrap_or(&file)),
                files::read(&file)?,
            )?;
        }
    }
    Ok(Origin::Path {
        directory: home.join(PACKAGES[0].1),
        relative: true,
    })
}

/// Returns whether there was a copy.
pub fn remove(workspace: &Workspace, changes: &mut Changes) -> Result<bool> {
    let mut found = false;
    for (_, name) in PACKAGES {
        let directory = workspace.root().join(DIRECTORY).join(name);
        if fs::read_to_string(directory.join("Cargo.toml"))
            .is_ok_and(|text| text.starts_with(HEADER.trim_end()))
        {
            found = true;
            let mut sources =
                files_under(&directory).filter(|file| !file.starts_with(directory.join("target")));
            sources.try_for_each(|file| changes.remove(&file))?;
        }
    }
    Ok(found)
}

fn directory_name(package: &str) -> Option<&'static str> {
    PACKAGES
        .iter()
        .find(|(name, _)| *name == package)
        .map(|(_, directory)| *directory)
}

fn files_under(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(directory).into_iter().flatten();
    entries
        .map(walkdir::DirEntry::into_path)
        .filter(|path| path.is_file())
}

/// Has cargo fetch the packages from wherever they are, for a package that needs nothing else.
fn fetch(origin: &Origin, workspace: &Workspace) -> Result<Vec<Package>> {
    let scratch =
        tempfile::tempdir().map_err(Error::file("create a directory in", &std::env::temp_dir()))?;
    let dependency = origin.dependency(scratch.path(), scratch.path(), &[]);
    let manifest = scratch.path().join("Cargo.toml");
    files::write(&scratch.path().join("src/lib.rs"), "")?;
    files::write(
        &manifest,
        &format!(
            "[package]\nname = \"fetch\"\nedition = \"2021\"\n[workspace]\n[dependencies]\nselftest = {dependency}\n"
        ),
    )?;
    let offline = workspace.flags.offline || workspace.flags.frozen;
    let mut command = MetadataCommand::new();
    command
        .manifest_path(manifest)
        .other_options(Vec::from_iter(offline.then(|| "--offline".to_owned())));
    let metadata = crate::tool::metadata(&command, |detail| {
        Error::new(
            format!("could not fetch selftest from {origin}\n{detail}"),
            "say where selftest is, with `--path DIRECTORY` or `--git URL`",
        )
    })?;
    Ok(metadata.packages)
}

/// A manifest that inherits nothing, and has no tests for `cargo test --workspace` to find.
fn manifest(package: &Package) -> Result<String> {
    let mut manifest = DocumentMut::new();
    let about = [
        ("name", Some(package.name.to_string())),
        ("version", Some(package.version.to_string())),
        ("edition", Some(package.edition.to_string())),
        (
            "rust-version",
            package.rust_version.as_ref().map(ToString::to_string),
        ),
        ("description", package.description.clone()),
        ("license", package.license.clone()),
    ];
    manifest["package"] = Table::from_iter(
        about
            .into_iter()
            .filter_map(|(key, text)| Some((key, text?))),
    )
    .into();
    manifest["package"]["publish"] = value(false);
    manifest["lib"] = Table::from_iter(["test", "doctest", "bench"].map(|key| (key, false))).into();
    if package.targets.iter().any(Target::is_proc_macro) {
        manifest["lib"]["proc-macro"] = value(true);
    }
    if !package.features.is_empty() {
        manifest["features"] = Table::from_iter(
            package
                .features
                .iter()
                .map(|(name, enables)| (name, Array::from_iter(enables))),
        )
        .into();
    }
    for dependency in &package.dependencies {
        let section = match dependency.kind {
            DependencyKind::Normal => "dependencies",
            DependencyKind::Build => "build-dependencies",
            _ => continue,
        };
        let platform = dependency
            .target
            .iter()
            .flat_map(|platform| ["target".to_owned(), platform.to_string()]);
        let table =
            platform
                .chain([section.to_owned()])
                .fold(manifest.as_item_mut(), |item, key| {
                    let mut table = Table::new();
                    table.set_implicit(true);
                    item[key.as_str()].or_insert(table.into())
                });
        table[dependency.name.as_str()] = value(requirement(dependency));
    }
    let original: Option<DocumentMut> = files::read(package.manifest_path.as_std_path())?
        .parse()
        .ok();
    let lints = original.as_ref().and_then(|original| original.get("lints"));
    if let Some(lints) = lints.filter(|lints| lints.get("workspace").is_none()) {
        manifest["lints"] = Item::clone(lints);
    }
    Ok(format!("{HEADER}{manifest}"))
}

fn requirement(dependency: &Dependency) -> InlineTable {
    let mut table = InlineTable::from_iter([("version", dependency.req.to_string())]);
    if let Some(name) = directory_name(&dependency.name) {
        table.insert("path", format!("../{name}").into());
    }
    if !dependency.uses_default_features {
        table.insert("default-features", false.into());
    }
    if !dependency.features.is_empty() {
        table.insert("features", Array::from_iter(&dependency.features).into());
    }
    if dependency.optional {
        table.insert("optional", true.into());
    }
    table
}
