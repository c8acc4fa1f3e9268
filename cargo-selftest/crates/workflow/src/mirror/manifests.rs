//! The manifests of a mirror.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cargo_metadata::Edition;
use selftest_base::exit::{Error, Result};
use selftest_base::files;
use selftest_host::mirror::Layout;
use selftest_host::workspace::{Workspace, package_dir};
use toml_edit::{Array, DocumentMut, Item, Table, Value};

use crate::changes::Changes;
use crate::origin::Origin;

/// Those that differ from the user's, by the path of the original.
pub fn edited(
    workspace: &Workspace,
    origin: &Origin,
    layout: &Layout,
) -> Result<BTreeMap<PathBuf, String>> {
    let (mut documents, dependency) = (BTreeMap::new(), dependency(workspace, origin, layout)?);
    for package in workspace.packages() {
        let (path, mut changes) = (package.manifest_path.as_std_path(), Changes::default());
        // It is the edit that the user's manifest gets, so the mirror's stays the same after that.
        changes.edit_manifest(path, |manifest| {
            manifest.add_suite_target(package.edition == Edition::E2015)
        })?;
        let mut document = parsed(path, &changes.written(path).unwrap_or_default())?;
        document["dependencies"].or_insert(Item::Table(Table::new()))["selftest"] =
            dependency.clone().into();
        documents.insert(path.to_owned(), document);
    }
    let root = workspace.root_manifest();
    if !documents.contains_key(&root) {
        documents.insert(root.clone(), parsed(&root, &files::read(&root)?)?);
    }
    if let Some(document) = documents.get_mut(&root) {
        stand_alone(document, workspace);
    }
    Ok(documents
        .into_iter()
        .map(|(path, document)| (path, document.to_string()))
        .collect())
}

/// Gives the root manifest of a copy a workspace of its own, or cargo would look for one above `target/`.
pub fn stand_alone(document: &mut DocumentMut, original: &Workspace) {
    let inside = original.local_packages().filter_map(|package| {
        package_dir(package)
            .strip_prefix(original.root())
            .ok()?
            .to_str()
    });
    let excluded = Array::from_iter(inside.filter(|path| !path.is_empty()));
    document
        .entry("workspace")
        .or_insert(Table::from_iter([("exclude", excluded)]).into());
}

/// A member that has the runtime already must get the very same one in the mirror, or cargo would
/// find two packages of one name. If its path is relative, that leads to a place in the mirror.
fn dependency(workspace: &Workspace, origin: &Origin, layout: &Layout) -> Result<Value> {
    let (root, mut origin) = (workspace.root_manifest(), origin.clone());
    if let (Origin::Path { directory, .. }, Some(_)) = (&mut origin, Origin::in_use(workspace)) {
        let members = workspace.metadata.workspace_packages().into_iter();
        let mut manifests = members
            .map(|member| member.manifest_path.as_std_path())
            .chain([&*root]);
        let names_it = |text: String| text.contains(&*directory.to_string_lossy());
        if !manifests.any(|manifest| files::read(manifest).is_ok_and(names_it)) {
            *directory = layout.copy_of(directory);
        }
    }
    // No directory lies in these, so a path is written as it is.
    let nowhere = Path::new("-");
    let text = origin.dependency(nowhere, nowhere, &["hooks"]);
    text.parse()
        .map_err(Error::file("add a dependency to", &root))
}

fn parsed(path: &Path, text: &str) -> Result<DocumentMut> {
    text.parse().map_err(Error::file("parse", path))
}
