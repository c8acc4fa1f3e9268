//! Reads the source that the index and the survey are made from.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_metadata::{Edition, Package, Target};
use selftest_base::exit::{Error, Result};
use selftest_base::files;
use selftest_source::index::Survey;
use selftest_source::index::cfg::Cfg;
use selftest_source::index::dependencies::Dependencies;
use selftest_source::index::survey::PackageSource;
use selftest_source::index::tree::{OWN, Root, Tree, normalized};
use walkdir::{DirEntry, WalkDir};

use crate::build::Cargo;
use crate::workspace::{self, Workspace, is_library, is_ours, library, package_dir};

/// The target's source with what its macros write, and the source of its path dependencies.
pub fn tree(cargo: Cargo, target: &Target) -> Result<Tree> {
    let mut tree = unexpanded_tree(cargo.workspace, cargo.package, target)?;
    if tree.may_hide_items() {
        tree.add_expansion(&cargo.expanded(target)?)?;
    }
    Ok(tree)
}

/// The same without what the macros write, which takes a build to learn.
pub fn unexpanded_tree(workspace: &Workspace, package: &Package, target: &Target) -> Result<Tree> {
    let cfg = build_cfg(workspace)?;
    let mut roots = vec![root_of(workspace, package, target, cfg(package))];
    let mut dependencies = workspace.dependencies(package);
    dependencies.retain(|_, dependency| is_users(dependency) && dependency.id != package.id);
    if let Some(own) = library(package).filter(|_| !is_library(target)) {
        dependencies.insert(&own.name, package);
    }
    for (name, dependency) in dependencies {
        if let Some(target) = library(dependency) {
            let root = root_of(workspace, dependency, target, cfg(dependency));
            roots.push(Root {
                prefix: name.to_owned(),
                ..root
            });
        }
    }
    Tree::load(roots, &|path| fs::read_to_string(path))
}

/// The package's dependencies, and theirs, whose types those may export again.
pub fn registry(workspace: &Workspace, package: &Package) -> Result<Dependencies> {
    let (cfg, direct) = (build_cfg(workspace)?, workspace.dependencies(package));
    let further = direct.values().flat_map(|it| workspace.dependencies(it));
    // Of two with one name, the later is kept.
    let all = further
        .chain(direct.clone())
        .filter(|(_, it)| it.source.is_some());
    let roots = all.filter_map(|(name, it)| {
        Some((
            name.to_owned(),
            root_of(workspace, it, library(it)?, cfg(it)),
        ))
    });
    Ok(Dependencies::new(roots, |path| fs::read_to_string(path)))
}

/// What `cfg` sees in each package of this build.
fn build_cfg(workspace: &Workspace) -> Result<impl Fn(&Package) -> Cfg> {
    let platform = platform_cfg(workspace)?;
    Ok(move |package: &Package| {
        let features = workspace
            .features(package)
            .into_iter()
            .map(|feature| format!("feature={feature:?}"));
        Cfg::Build {
            set: features.chain(platform.iter().cloned()).collect(),
            has_build_script: package.targets.iter().any(Target::is_custom_build),
        }
    })
}

/// A target's source with the items of every `cfg`.
pub fn whole_tree(workspace: &Workspace, package: &Package, target: &Target) -> Result<Tree> {
    let root = root_of(workspace, package, target, Cfg::Any);
    Tree::load(vec![root], &|path| fs::read_to_string(path))
}

/// A target as the crate under test.
pub fn root_of(workspace: &Workspace, package: &Package, target: &Target, cfg: Cfg) -> Root {
    let mut dependencies = dependency_names(workspace, package);
    if !is_library(target) {
        dependencies.extend(library(package).map(crate_name));
    }
    Root {
        prefix: OWN.to_owned(),
        crate_name: crate_name(target),
        file: normalized(target.src_path.as_std_path()),
        is_binary: !is_library(target),
        is_2015: target.edition == Edition::E2015,
        is_mirrored: workspace.is_mirrored(package) && is_library(target),
        cfg,
        dependencies,
    }
}

pub fn survey(workspace: &Workspace) -> Result<Survey> {
    let mut sources = Vec::new();
    let mut trusted = BTreeSet::new();
    let packages = workspace.metadata.packages.iter();
    for package in packages.filter(|package| is_users(package)) {
        if workspace.metadata.workspace_members.contains(&package.id) {
            let names = workspace.settings(package)?.trust;
            trusted.extend(names.iter().map(|name| name.replace('-', "_")));
        }
        let renamed = workspace.dependencies(package).into_iter();
        let renamed = renamed.filter_map(|(name, dependency)| {
            Some((name.to_owned(), crate_name(library(dependency)?)))
        });
        // A file that cannot be read is not compiled either.
        let read = |path: &PathBuf| fs::read_to_string(path).ok();
        sources.push(PackageSource {
            crates: package.targets.iter().map(crate_name).collect(),
            dependencies: renamed.collect(),
            files: rust_files(package).iter().filter_map(read).collect(),
            readme: package.readme().and_then(|path| read(&path.into())),
        });
    }
    Ok(selftest_source::index::survey::survey(&sources, trusted))
}

/// Where the package's texts that start with `..` may lead, each with the file that has the text.
pub fn upward_paths(package: &Package) -> Vec<(PathBuf, PathBuf)> {
    let (home, mut found) = (package_dir(package), Vec::new());
    for file in rust_files(package)
        .into_iter()
        .filter(|_| !is_ours(package))
    {
        let source = files::read(&file).unwrap_or_default();
        // A slash may join such a text to `CARGO_MANIFEST_DIR`.
        let texts = source
            .split('"')
            .map(|text| text.trim_start_matches("{}").trim_start_matches('/'));
        for path in texts.map(Path::new).filter(|path| path.starts_with("..")) {
            let starts = [file.parent().unwrap_or(home), home];
            found.extend(starts.map(|start| (normalized(&start.join(path)), file.clone())));
        }
    }
    found
}

/// Every Rust file of the package, but for its generated suite and the packages inside it.
pub fn rust_files(package: &Package) -> BTreeSet<PathBuf> {
    let home = package_dir(package);
    let suite = [
        home.join("selftest"),
        home.join("tests/selftest.rs"),
        home.join(crate::build::PRIVATE_ROOT),
        home.join("target"),
    ];
    let is_wanted = |entry: &DirEntry| {
        let is_apart = |marker| entry.path().join(marker).exists();
        entry.depth() == 0
            || !(entry.file_name().to_string_lossy().starts_with('.')
                || suite.iter().any(|path| path == entry.path())
                || entry.file_type().is_dir()
                    && (is_apart("Cargo.toml") || is_apart("CACHEDIR.TAG")))
    };
    let walk = WalkDir::new(home)
        .into_iter()
        .filter_entry(is_wanted)
        .flatten();
    let is_rust = |path: &PathBuf| files::has_extension(path, "rs") && path.is_file();
    let roots = package
        .targets
        .iter()
        .map(|target| normalized(target.src_path.as_std_path()));
    let roots = roots.filter(|path| !suite.contains(path));
    walk.map(DirEntry::into_path)
        .chain(roots)
        .filter(is_rust)
        .collect()
}

/// A member of the workspace or a path dependency, and not one of ours.
fn is_users(package: &Package) -> bool {
    package.source.is_none() && !workspace::is_ours(package)
}

fn crate_name(target: &Target) -> String {
    target.name.replace('-', "_")
}

/// The names of the package's dependencies, including those that this build leaves out.
fn dependency_names(workspace: &Workspace, package: &Package) -> BTreeSet<String> {
    let declared = package.dependencies.iter().map(workspace::name_in_code);
    workspace
        .dependencies(package)
        .into_keys()
        .map(str::to_owned)
        .chain(declared)
        .collect()
}

fn platform_cfg(workspace: &Workspace) -> Result<Vec<String>> {
    // Flags from the environment or from `.cargo/config.toml` may hold `--cfg`.
    let config = workspace::cargo_config()?;
    let flags = (config.host_triple())
        .and_then(|host| config.rustflags(host))
        .map_err(workspace::unreadable_config)?;
    let mut rustc = Command::new(workspace::rustc_program());
    rustc
        .args(["--print", "cfg"])
        .args(flags.unwrap_or_default().flags)
        .current_dir(workspace.root());
    let printed = selftest_base::tool::stdout(&mut rustc, |complaint| {
        Error::new(
            format!("`rustc --print cfg` failed\n{complaint}"),
            "check the toolchain, and the variables `RUSTC` and `RUSTFLAGS`",
        )
    })?;
    Ok(printed.lines().map(str::to_owned).collect())
}
