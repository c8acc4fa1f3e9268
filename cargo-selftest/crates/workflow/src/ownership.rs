//! Which files may be annotated: those of the package, wherever links lead, that nothing else compiles.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use cargo_metadata::{Package, Target};
use selftest_host::load::whole_tree;
use selftest_host::workspace::{Workspace, is_library, package_dir};

pub fn uses_selftest(package: &Package) -> bool {
    let mut dependencies = package.dependencies.iter();
    dependencies.any(|dependency| dependency.name == "selftest")
}

pub fn is_macro(package: &Package) -> bool {
    package.targets.iter().any(Target::is_proc_macro)
}

/// Where the file really is, or would be if it were created.
pub fn resolved(path: &Path) -> PathBuf {
    let real = |existing: &Path| {
        let mut real = fs::canonicalize(existing).ok()?;
        real.extend(path.strip_prefix(existing).ok()?);
        Some(real)
    };
    path.ancestors()
        .find_map(real)
        .unwrap_or_else(|| path.to_owned())
}

/// Whether the file is in the package's directory, and in no other package below that.
pub fn is_inside(package: &Package, file: &Path) -> bool {
    let (home, file) = (resolved(package_dir(package)), resolved(file));
    let mut between = file.ancestors().take_while(|directory| *directory != home);
    file.starts_with(&home) && !between.any(|directory| directory.join("Cargo.toml").exists())
}

/// The files that are compiled where `selftest` will not be a dependency, each with the reason.
pub struct Shared(BTreeMap<PathBuf, &'static str>);

impl Shared {
    pub fn find(workspace: &Workspace) -> Shared {
        let mut files = BTreeMap::new();
        for member in workspace.metadata.workspace_packages() {
            let will_have_it =
                uses_selftest(member) || workspace.is_selected(member) && !is_macro(member);
            for target in &member.targets {
                let is_product = is_library(target) || target.is_bin() || target.is_proc_macro();
                let reason = if target.is_custom_build() {
                    "the build script compiles its file too, and cannot use selftest"
                } else if is_product && !will_have_it {
                    "another package compiles its file too, and does not use selftest"
                } else {
                    continue;
                };
                let sources = whole_tree(workspace, member, target)
                    .into_iter()
                    .flat_map(|tree| tree.sources.into_keys());
                files.extend(sources.map(|file| (resolved(&file), reason)));
            }
        }
        Shared(files)
    }

    pub fn why_untouchable(&self, package: &Package, file: &Path) -> Option<&'static str> {
        match is_inside(package, file) {
            true => self.0.get(&resolved(file)).copied(),
            false => Some("its file is outside the package"),
        }
    }
}
