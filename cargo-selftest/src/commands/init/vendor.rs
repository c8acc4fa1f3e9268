//! A copy of the runtime and the macros inside the user's workspace.

use std::fs;
use std::path::{Path, PathBuf};

use cargo_metadata::{Dependency, DependencyKind, MetadataCommand, Package, Target};
use selftest_base::exit::{Error, Result};
use selftest_base::files;
use selftest_host::workspace::{Workspace, package_dir};
use selftest_workflow::changes::Changes;
use selftest_workflow::origin::Origin;
use toml_edit::{Array, DocumentMut, InlineTable, Table, value};
use walkdir::WalkDir;

use super::undo::reaches_every_user;

/// It is not under `vendor/`, which `cargo vendor` empties.
pub const DIRECTORY: &str = "selftest-vendor";

/// Where earlier versions put the copy.
const OLD_DIRECTORY: &str = "vendor/selftest";

/// Each package, and its directory in the copy.
const OURS: [(&str, &str); 3] = [
    ("selftest", "runtime"),
    ("selftest-macros", "macros"),
    ("selftest-runner", "runner"),
];

/// What the macros parse with. Cargo locks one 1.x of each, so beside an old one they need copies.
const PARSER: [(&str, &str); 3] = [
    ("proc-macro2", "proc-macro2"),
    ("quote", "quote"),
    ("syn", "syn"),
];

const HEADER: &str = "# Copied by `cargo selftest init --vendor`. Do not edit.\n";

/// How much is copied.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Ours,
    WithParser,
}

impl Extent {
    fn directory_name(self, package: &str) -> Option<&'static str> {
        let parser = PARSER.iter().filter(|_| self == Extent::WithParser);
        let mut all = OURS.iter().chain(parser);
        all.find(|(name, _)| *name == package)
            .map(|(_, directory)| *directory)
    }
}

pub fn is_parser(package: &str) -> bool {
    PARSER.iter().any(|(name, _)| *name == package)
}

/// A copy of another's package has a name of its own, so that the lock file has no name twice.
fn copy_name(package: &str) -> String {
    match is_parser(package) {
        true => format!("selftest-{package}"),
        false => package.to_owned(),
    }
}

pub fn holds(workspace: &Workspace, path: &Path) -> bool {
    [DIRECTORY, OLD_DIRECTORY]
        .iter()
        .any(|home| path.starts_with(workspace.root().join(home)))
}

/// Replaces any earlier copy, and returns the origin that names the new one.
pub fn copy(
    origin: &Origin,
    extent: Extent,
    workspace: &Workspace,
    changes: &mut Changes,
) -> Result<Origin> {
    let home = workspace.root().join(DIRECTORY);
    let fetched = fetch(origin, workspace)?;
    if !remove_files(&home, changes)? && home.exists() {
        return Err(Error::new(
            format!("`{DIRECTORY}` is where the copy goes, and `cargo selftest` did not write it"),
            "give it another name, then run the command again",
        ));
    }
    if reaches_every_user(workspace) {
        remove_files(&workspace.root().join(OLD_DIRECTORY), changes)?;
    }
    for package in &fetched {
        let Some(name) = extent.directory_name(&package.name) else {
            continue;
        };
        let (from, to) = (package_dir(package), home.join(name));
        changes.write(&to.join("Cargo.toml"), manifest(package, extent))?;
        let beside = ["build.rs", "LICENSE-APACHE", "LICENSE-MIT"]
            .map(|name| from.join(name))
            .into_iter()
            .filter(|path| path.exists());
        for file in files_under(&from.join("src")).chain(beside) {
            let inside = file.strip_prefix(from).unwrap_or(&file);
            changes.write(&to.join(inside), files::read(&file)?)?;
        }
    }
    // The copy is kept out of the workspace, or cargo would lock its optional dependencies too.
    changes.edit_manifest(&workspace.root_manifest(), |root| root.exclude(DIRECTORY))?;
    Ok(Origin::Path {
        directory: home.join(OURS[0].1),
        relative: true,
    })
}

/// Removes the copy, and returns whether there was one.
pub fn remove(workspace: &Workspace, changes: &mut Changes) -> Result<bool> {
    let mut found = false;
    for home in [DIRECTORY, OLD_DIRECTORY] {
        found |= remove_files(&workspace.root().join(home), changes)?;
    }
    if found {
        changes.edit_manifest(&workspace.root_manifest(), |root| {
            root.remove_exclusion(DIRECTORY)?;
            root.remove_headers()
        })?;
    }
    Ok(found)
}

fn remove_files(home: &Path, changes: &mut Changes) -> Result<bool> {
    let mut found = false;
    for (_, name) in OURS.iter().chain(&PARSER) {
        let directory = home.join(name);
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

fn files_under(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(directory).into_iter().flatten();
    entries
        .map(walkdir::DirEntry::into_path)
        .filter(|path| path.is_file())
}

/// Has cargo fetch the packages from wherever they are, for a package that needs nothing else.
fn fetch(origin: &Origin, workspace: &Workspace) -> Result<Vec<Package>> {
    let scratch = files::temporary_directory()?;
    let dependency = origin.dependency(scratch.path(), scratch.path(), &["embed"]);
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
    let metadata = selftest_base::tool::metadata(&command, |detail| {
        Error::new(
            format!("could not fetch selftest from {origin}\n{detail}"),
            "say where selftest is, with `--path DIRECTORY` or `--git URL`",
        )
    })?;
    Ok(metadata.packages)
}

/// A manifest that inherits nothing, and has no tests for `cargo test --workspace` to find.
fn manifest(package: &Package, extent: Extent) -> String {
    let mut manifest = DocumentMut::new();
    let about = [
        ("name", Some(copy_name(&package.name))),
        ("version", Some(package.version.to_string())),
        ("edition", Some(package.edition.to_string())),
        (
            "rust-version",
            package.rust_version.as_ref().map(ToString::to_string),
        ),
        ("description", package.description.clone()),
        ("license", package.license.clone()),
    ];
    let known = about
        .into_iter()
        .filter_map(|(key, text)| Some((key, text?)));
    manifest["package"] = Table::from_iter(known).into();
    manifest["package"]["publish"] = value(false);
    manifest["lib"] = Table::from_iter(["test", "doctest", "bench"].map(|key| (key, false))).into();
    manifest["lib"]["name"] = value(package.name.replace('-', "_"));
    if package.targets.iter().any(Target::is_proc_macro) {
        manifest["lib"]["proc-macro"] = value(true);
    }
    // The copy has no dev-dependencies for a feature to name.
    let is_kept = |enabled: &&String| {
        enabled.split_once('/').is_none_or(|(name, _)| {
            let mut all = package.dependencies.iter();
            all.any(|found| {
                found.kind != DependencyKind::Development
                    && found.name == name.trim_end_matches('?')
            })
        })
    };
    if !package.features.is_empty() {
        let features = package.features.iter();
        let kept = features
            .map(|(name, enables)| (name, Array::from_iter(enables.iter().filter(is_kept))));
        manifest["features"] = Table::from_iter(kept).into();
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
        let mut table = manifest.as_item_mut();
        for key in platform.chain([section.to_owned()]) {
            let mut implicit = Table::new();
            implicit.set_implicit(true);
            table = table[key.as_str()].or_insert(implicit.into());
        }
        table[dependency.name.as_str()] = value(requirement(dependency, extent));
    }
    // Cargo hides the warnings of a dependency only if it is not on disk.
    manifest["lints"] = Table::new().into();
    manifest["lints"]["rust"]["warnings"] = value("allow");
    format!("{HEADER}{manifest}")
}

fn requirement(dependency: &Dependency, extent: Extent) -> InlineTable {
    let mut table = InlineTable::from_iter([("version", dependency.req.to_string())]);
    if let Some(name) = extent.directory_name(&dependency.name) {
        table.insert("package", copy_name(&dependency.name).into());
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
