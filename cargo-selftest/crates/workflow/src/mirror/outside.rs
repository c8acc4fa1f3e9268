//! What a workspace's build and tests reach by a relative path that leads out of its root.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use selftest_base::files;
use selftest_host::load::rust_files;
use selftest_host::workspace::{Workspace, is_ours, package_dir};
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
        for file in rust_files(package)
            .into_iter()
            .filter(|_| !is_ours(package))
        {
            let mut scripts = package
                .targets
                .iter()
                .filter(|target| target.is_custom_build());
            let is_script = scripts.any(|script| script.src_path == file);
            for path in upward_paths(&files::read(&file).unwrap_or_default()) {
                let starts = [file.parent().unwrap_or(home), home];
                let ends = starts.map(|start| normalized(&start.join(path)));
                // In other code, a path that only leads up is far more often the input of a test.
                found.extend(
                    ends.into_iter()
                        .filter(|end| is_script || !root.starts_with(end)),
                );
            }
        }
    }
    found.retain(|path| !path.starts_with(root) && path.exists() && path.parent().is_some());
    found
}

/// The texts that start with `..`, also after the slash that joins one to `CARGO_MANIFEST_DIR`.
fn upward_paths(source: &str) -> impl Iterator<Item = &Path> {
    let texts = source
        .split('"')
        .map(|text| text.trim_start_matches("{}").trim_start_matches('/'));
    texts.map(Path::new).filter(|path| path.starts_with(".."))
}
