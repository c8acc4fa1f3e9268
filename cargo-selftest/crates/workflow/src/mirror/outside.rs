//! What a workspace's build and tests reach by a relative path that leads out of its root.

use std::collections::BTreeSet;
use std::path::PathBuf;

use selftest_host::load::upward_paths;
use selftest_host::workspace::{Workspace, package_dir};
use selftest_source::index::normalized;

pub fn needed(workspace: &Workspace) -> BTreeSet<PathBuf> {
    let (root, mut found) = (workspace.root(), BTreeSet::new());
    for package in workspace.local_packages() {
        let home = package_dir(package);
        // It may inherit from a workspace of its own.
        let manifests = home
            .ancestors()
            .map(|directory| directory.join("Cargo.toml"));
        found.extend(
            manifests
                .filter(|_| !home.starts_with(root))
                .chain([home.to_owned()]),
        );
        found.extend(
            package
                .targets
                .iter()
                .map(|target| normalized(target.src_path.as_std_path())),
        );
        for (end, file) in upward_paths(package) {
            let mut scripts = package.targets.iter().filter(|it| it.is_custom_build());
            // In other code, a path that only leads up is far more often the input of a test.
            if scripts.any(|script| script.src_path == file) || !root.starts_with(&end) {
                found.insert(end);
            }
        }
    }
    found.retain(|path| !path.starts_with(root) && path.exists() && path.parent().is_some());
    found
}
