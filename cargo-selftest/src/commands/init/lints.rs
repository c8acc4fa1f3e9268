//! Keeps a package's own lints quiet about what `init` adds.

use std::fs;
use std::path::Path;

use cargo_metadata::Package;
use selftest_base::exit::Result;
use selftest_host::workspace::{Workspace, is_library};
use selftest_source::annotate::{is_generated, lints};
use selftest_workflow::changes::Changes;

fn level_in_manifest(workspace: &Workspace, package: &Package, lint: &str) -> Option<String> {
    let read = |path: &Path| fs::read_to_string(path).unwrap_or_default();
    lints::level_in_manifest(
        &read(package.manifest_path.as_std_path()),
        &read(&workspace.root_manifest()),
        lint,
    )
}

/// Whether the manifest or any source file forbids dead code.
pub fn forbids_dead_code(workspace: &Workspace, package: &Package) -> bool {
    let sources = selftest_host::load::rust_files(package).into_iter();
    let sources = Vec::from_iter(sources.filter_map(|path| fs::read_to_string(path).ok()));
    ["dead_code", "unused", "warnings"].into_iter().any(|lint| {
        let levels = sources.iter().flat_map(|text| lints::levels_in(text, lint));
        levels
            .chain(level_in_manifest(workspace, package, lint))
            .any(|level| level == "forbid")
    })
}

/// Under `unused_crate_dependencies`, each target must name each dependency.
pub fn name_dependencies(
    workspace: &Workspace,
    package: &Package,
    may_edit: &dyn Fn(&Path) -> bool,
    changes: &mut Changes,
) -> Result<()> {
    const LINT: &str = "unused_crate_dependencies";
    let for_all = level_in_manifest(workspace, package, LINT);
    let manifest = changes.manifest(package.manifest_path.as_std_path())?;
    for target in &package.targets {
        let root = target.src_path.as_std_path();
        if target.is_custom_build() || !may_edit(root) {
            continue;
        }
        let Some(mut text) = changes.read(root)?.filter(|text| !is_generated(text)) else {
            continue;
        };
        let level = lints::levels_in(&text, LINT).pop().or(for_all.clone());
        if level.is_none_or(|level| level == "allow" || level == "expect") {
            continue;
        }
        text = lints::with_use_of(&text, "selftest", false);
        if manifest.has_our_serde_json() {
            text = lints::with_use_of(&text, "serde_json", is_library(target) || target.is_bin());
        }
        changes.write(root, text)?;
    }
    Ok(())
}
