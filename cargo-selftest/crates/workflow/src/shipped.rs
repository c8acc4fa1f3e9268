//! The source that a package is built from for its users.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use cargo_metadata::{DependencyKind, Package, Target};
use selftest_base::exit::Result;
use selftest_base::graph::reachable;
use selftest_host::build::Cargo;
use selftest_host::load;
use selftest_host::workspace::{is_ours, package_dir};

pub struct File<'w> {
    /// A file of the package itself is named from its directory, since a release has no workspace around it.
    pub name: String,
    pub path: PathBuf,
    /// The directory of its package.
    pub home: &'w Path,
    pub text: String,
}

/// The package, and all that it is built from for its users.
pub fn packages<'w>(
    Cargo {
        workspace, package, ..
    }: Cargo<'w>,
) -> Vec<&'w Package> {
    let nodes = workspace
        .metadata
        .resolve
        .iter()
        .flat_map(|resolve| &resolve.nodes);
    let nodes = BTreeMap::from_iter(nodes.map(|node| (&node.id, node)));
    let ids = reachable([&package.id], |id| {
        let all = nodes.get(id).into_iter().flat_map(|node| &node.deps);
        let needed = all.filter(|it| {
            it.dep_kinds
                .iter()
                .any(|it| it.kind != DependencyKind::Development)
        });
        Vec::from_iter(
            needed
                .map(|it| &it.pkg)
                .filter(|id| !is_ours(&workspace.metadata[*id])),
        )
    });
    ids.into_iter().map(|id| &workspace.metadata[id]).collect()
}

/// The Rust files of the package and of its dependencies on this machine.
pub fn files(cargo: Cargo<'_>) -> Result<Vec<File<'_>>> {
    let (mut files, mut seen) = (Vec::new(), BTreeSet::new());
    for package in packages(cargo).into_iter().filter(|it| it.source.is_none()) {
        let (home, is_own) = (package_dir(package), package.id == cargo.package.id);
        let is_shipped = |it: &&Target| {
            !(it.is_test() || it.is_bench() || it.is_example()) && (is_own || !it.is_bin())
        };
        for target in package.targets.iter().filter(is_shipped) {
            let tree = load::whole_tree(cargo.workspace, package, target)?;
            for path in tree
                .own_files()
                .into_iter()
                .filter(|path| seen.insert(path.clone()))
            {
                let inside = path
                    .strip_prefix(home)
                    .unwrap_or(path.file_name().unwrap_or_default().as_ref())
                    .display();
                let name = if is_own {
                    inside.to_string()
                } else {
                    format!("{}: {inside}", package.name)
                };
                let text = tree.sources[&path].clone();
                files.push(File {
                    name,
                    path,
                    home,
                    text,
                });
            }
        }
    }
    Ok(files)
}
