//! The user's workspace, as cargo describes it.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use cargo_metadata::{Dependency, Metadata, MetadataCommand, Node, Package, PackageId, Target};
use itertools::Itertools;
use selftest_base::criteria::Criterion;
use selftest_base::exit::{Error, Result};
use serde::Deserialize;

use crate::mirror::{KeptLock, Layout};

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Cargo options")]
pub struct CargoFlags {
    #[command(flatten)]
    pub workspace: clap_cargo::Workspace,
    #[command(flatten)]
    pub features: clap_cargo::Features,
    #[command(flatten)]
    pub manifest: clap_cargo::Manifest,
    /// Directory for all generated artifacts
    #[arg(long, value_name = "DIRECTORY")]
    pub target_dir: Option<PathBuf>,
    /// Assert that `Cargo.lock` will remain unchanged
    #[arg(long)]
    pub locked: bool,
    /// Run without accessing the network
    #[arg(long)]
    pub offline: bool,
    /// Both --locked and --offline
    #[arg(long)]
    pub frozen: bool,
}

pub struct Workspace<'a> {
    pub metadata: Metadata,
    pub flags: &'a CargoFlags,
    selected: Vec<PackageId>,
    mirror: Option<Mirror<'a>>,
    /// If this is set, the lock file is put back after cargo has changed it.
    pub kept_lock: Option<KeptLock>,
    /// The expanded source of the crates that have been asked about, by their root file.
    pub(crate) expansions: Mutex<BTreeMap<PathBuf, String>>,
}

/// What makes a workspace the annotated copy of another.
pub struct Mirror<'a> {
    pub original: Box<Workspace<'a>>,
    pub layout: Layout,
    /// For builds that need no other. Cargo keeps what it builds apart from the user's builds.
    pub wrapper: PathBuf,
}

/// `[package.metadata.selftest]`, or the workspace's.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// Dependencies whose types the recorder may format.
    pub trust: Vec<String>,
    /// Services and components that get no test, as if they had `#[selftest::skip]`.
    pub skip: Vec<String>,
    /// From a type's path to an expression that builds it from the text in `{}`.
    pub constructors: BTreeMap<String, String>,
    /// What `generate` uses where `--criteria` and `--max-tests` are not given.
    pub criteria: Vec<Criterion>,
    pub max_tests: Option<NonZeroUsize>,
    pub disposable: Disposable,
    pub scenarios: Scenarios,
    /// Whether `init` annotates private functions, and handlers get tests of their own beside the scenarios.
    pub private: bool,
    /// Where the contracts are. A path is from the root of the workspace.
    pub store: Option<String>,
    /// Who a provider is to tell of a finding, and whose a suspect is.
    pub owner: Option<String>,
    /// The chance that the package, component or service of this name is faulty.
    pub priors: BTreeMap<String, f64>,
    /// The file of the results, from the package's directory, for a history that is committed.
    pub history: Option<PathBuf>,
    /// How many failures of one version are stored with their values and their output.
    pub max_failures: Option<usize>,
}

/// What the `disposable` fixtures need from outside the confined process.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Disposable {
    pub servers: Vec<SocketAddr>,
    pub variables: Vec<String>,
}

/// What a scenario's program is given beyond what the recording showed.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scenarios {
    /// Binaries that get no scenario.
    pub skip: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// The package's directory of SQL that prepares each database.
    pub migrations: Option<String>,
    /// The variable that has the URL of a throwaway PostgreSQL server.
    pub postgres: Option<String>,
}

/// The cargo that started us.
pub fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// The compiler that cargo will use.
pub fn rustc_program() -> PathBuf {
    std::env::var_os("RUSTC").map_or("rustc".into(), PathBuf::from)
}

/// Cargo's configuration, as the cargo that we start reads it.
pub fn cargo_config() -> Result<cargo_config2::Config> {
    cargo_config2::Config::load().map_err(unreadable_config)
}

pub fn unreadable_config(error: cargo_config2::Error) -> Error {
    Error::new(
        format!("could not read cargo's configuration: {error}"),
        "check `.cargo/config.toml` and the toolchain",
    )
}

pub fn is_library(target: &Target) -> bool {
    is_linkable(target) || target.is_cdylib() || target.is_staticlib()
}

/// Whether a test in another crate can link the target.
pub fn is_linkable(target: &Target) -> bool {
    target.is_lib() || target.is_rlib() || target.is_dylib()
}

pub fn library(package: &Package) -> Option<&Target> {
    package.targets.iter().find(|target| is_library(target))
}

/// Whether the package is our runtime, our macros or our runner.
pub fn is_ours(package: &Package) -> bool {
    matches!(
        package.name.as_str(),
        "selftest" | "selftest-macros" | selftest_cases::suite::scenario::RUNNER_PACKAGE
    )
}

pub fn name_in_code(dependency: &Dependency) -> String {
    let key = dependency.rename.as_ref().unwrap_or(&dependency.name);
    key.replace('-', "_")
}

pub fn package_dir(package: &Package) -> &Path {
    package
        .manifest_path
        .parent()
        .expect("a manifest is in a directory")
        .as_std_path()
}

impl CargoFlags {
    /// The flags that decide whether cargo may change the lock file or use the network.
    pub fn lock_flags(&self) -> Vec<String> {
        let all = [
            (self.locked, "--locked"),
            (self.offline, "--offline"),
            (self.frozen, "--frozen"),
        ];
        let set = all.into_iter().filter(|(set, _)| *set);
        set.map(|(_, flag)| flag.to_owned()).collect()
    }

    /// The mirror has a lock file of its own, which must take the runtime in.
    fn mirror_lock_flags(&self) -> Vec<String> {
        Vec::from_iter((self.offline || self.frozen).then(|| "--offline".to_owned()))
    }

    fn metadata(
        &self,
        mut command: MetadataCommand,
        mut options: Vec<String>,
        refused: impl Fn(&str) -> Error,
    ) -> Result<Metadata> {
        self.features.forward_metadata(&mut command);
        // Without a platform, cargo would download the dependencies of every other one.
        let config = cargo_config()?;
        let host = config.host_triple().map_err(unreadable_config)?;
        options.extend(["--filter-platform".to_owned(), host.to_owned()]);
        selftest_base::tool::metadata(command.other_options(options), refused)
    }
}

pub(crate) fn unreadable_workspace(detail: &str) -> Error {
    Error::new(
        format!("cargo could not read the workspace\n{detail}"),
        "run this inside a package that `cargo check` accepts, or pass `--manifest-path`",
    )
}

impl<'a> Workspace<'a> {
    pub fn load(flags: &'a CargoFlags) -> Result<Workspace<'a>> {
        let command = flags.manifest.metadata();
        let mut metadata = flags.metadata(command, flags.lock_flags(), unreadable_workspace)?;
        if let Some(directory) = &flags.target_dir {
            let absolute =
                std::path::absolute(directory).map_err(Error::file("find", directory))?;
            metadata.target_directory =
                absolute.try_into().map_err(Error::file("use", directory))?;
        }
        let members = metadata.workspace_packages();
        let is_unknown = |name: &&String| members.iter().all(|member| member.name != **name);
        if let Some(name) = flags.workspace.package.iter().find(is_unknown) {
            let known = members.iter().map(|member| &member.name).join(", ");
            return Err(Error::usage(
                format!("the workspace has no package `{name}`"),
                format!("choose one of: {known}"),
            ));
        }
        let (selected, _) = flags.workspace.partition_packages(&metadata);
        let selected = selected
            .into_iter()
            .filter(|package| !is_ours(package))
            .map(|package| package.id.clone())
            .collect();
        Ok(Workspace {
            metadata,
            flags,
            selected,
            mirror: None,
            kept_lock: None,
            expansions: Mutex::default(),
        })
    }

    /// Reads the copy that has been written for `mirror`. The same packages are selected in it.
    pub fn load_mirror(mirror: Mirror<'a>) -> Result<Workspace<'a>> {
        let (original, mut command) = (&mirror.original, MetadataCommand::new());
        // Features on the command line are those of the package in which the command was run.
        let resolve = original.metadata.resolve.as_ref();
        let current = resolve.and_then(|resolve| resolve.root.as_ref());
        let manifest = current.map_or(original.root_manifest(), |id| {
            original.metadata[id].manifest_path.clone().into()
        });
        command.manifest_path(mirror.layout.copy_of(&manifest));
        let flags = original.flags;
        let mut metadata = flags.metadata(command, flags.mirror_lock_flags(), |detail| {
            Error::new(
                format!("cargo could not add the recorder to the mirror of the workspace\n{detail}"),
                "the recorder needs syn, quote, proc-macro2, serde and typeid from the registry; run this once with the registry in reach",
            )
        })?;
        metadata.target_directory = original.metadata.target_directory.clone();
        let members = metadata.workspace_packages().into_iter();
        let selected = members.filter(|copy| original.packages().any(|own| own.name == copy.name));
        Ok(Workspace {
            selected: selected.map(|package| package.id.clone()).collect(),
            metadata,
            flags,
            mirror: Some(mirror),
            kept_lock: None,
            expansions: Mutex::default(),
        })
    }

    pub fn mirror(&self) -> Option<&Mirror<'a>> {
        self.mirror.as_ref()
    }

    /// The user's own workspace, which is this one unless it is a mirror.
    pub fn original(&self) -> &Workspace<'a> {
        self.mirror().map_or(self, |mirror| &mirror.original)
    }

    /// The member of [`Workspace::original`] that this one is, or is the copy of.
    pub fn original_of<'p>(&'p self, package: &'p Package) -> &'p Package {
        let mut members = self.original().metadata.workspace_packages().into_iter();
        members
            .find(|own| own.name == package.name)
            .unwrap_or(package)
    }

    /// The user's own file or directory for one in the mirror. Any other path stays as it is.
    pub fn original_path(&self, path: &Path) -> PathBuf {
        let original = self
            .mirror()
            .and_then(|mirror| mirror.layout.original_of(path));
        original.unwrap_or_else(|| path.to_owned())
    }

    /// Whether only the mirror of the package depends on the runtime.
    pub fn is_mirrored(&self, package: &Package) -> bool {
        self.mirror.is_some()
            && self.depends_on_runtime(package)
            && !self
                .original()
                .depends_on_runtime(self.original_of(package))
    }

    /// The flags that decide whether cargo may change the lock file or use the network.
    pub fn lock_flags(&self) -> Vec<String> {
        match self.mirror {
            Some(_) => self.flags.mirror_lock_flags(),
            None => self.flags.lock_flags(),
        }
    }

    /// Narrows the selection.
    pub fn retain(&mut self, is_kept: impl Fn(&Workspace, &Package) -> bool) {
        let kept = self.packages().filter(|package| is_kept(self, package));
        self.selected = kept.map(|package| package.id.clone()).collect();
    }

    /// The packages that the command line selects.
    pub fn packages(&self) -> impl Iterator<Item = &Package> {
        self.selected.iter().map(|id| &self.metadata[id])
    }

    /// The members and their path dependencies.
    pub fn local_packages(&self) -> impl Iterator<Item = &Package> {
        let packages = self.metadata.packages.iter();
        packages.filter(|package| package.source.is_none())
    }

    /// The selected packages that depend on the runtime.
    pub fn annotated_packages(&self) -> impl Iterator<Item = &Package> {
        self.packages()
            .filter(|package| self.depends_on_runtime(package))
    }

    pub fn depends_on_runtime(&self, package: &Package) -> bool {
        self.dependencies(package).contains_key("selftest")
    }

    pub fn is_selected(&self, package: &Package) -> bool {
        self.selected.contains(&package.id)
    }

    pub fn root_manifest(&self) -> PathBuf {
        self.root().join("Cargo.toml")
    }

    /// Narrows the selection to one of its packages.
    pub fn keep_only(&mut self, name: &str) -> Result<()> {
        self.retain(|_, package| package.name == name);
        let missing = || {
            Error::new(
                format!("no selected package is called `{name}`"),
                "start the command again",
            )
        };
        self.selected.first().map(drop).ok_or_else(missing)
    }

    /// The root of the user's own workspace.
    pub fn root(&self) -> &Path {
        self.original().metadata.workspace_root.as_std_path()
    }

    /// The directory for what is the same in every workspace that builds into this target directory.
    pub fn shared_scratch(&self) -> PathBuf {
        self.metadata
            .target_directory
            .as_std_path()
            .join("selftest")
    }

    /// Where recordings and probe builds go. A target directory elsewhere may serve several workspaces.
    pub fn scratch(&self) -> PathBuf {
        let target = &self.metadata.target_directory;
        let root = &self.original().metadata.workspace_root;
        let shared = self.shared_scratch();
        let hash = selftest_base::hash::hash(root.as_str());
        if target.starts_with(root) {
            shared
        } else {
            shared.join(format!(
                "{}-{hash:016x}",
                root.file_name().unwrap_or_default()
            ))
        }
    }

    /// A path as it is shown to the user.
    pub fn shown(&self, path: &Path) -> String {
        let path = self.original_path(path);
        path.strip_prefix(self.root())
            .unwrap_or(&path)
            .display()
            .to_string()
    }

    fn node(&self, id: &PackageId) -> Option<&Node> {
        let nodes = &self.metadata.resolve.as_ref()?.nodes;
        nodes.iter().find(|node| node.id == *id)
    }

    /// The features that are on in `package`.
    pub fn features(&self, package: &Package) -> BTreeSet<String> {
        self.node(&package.id)
            .iter()
            .flat_map(|node| &node.features)
            .map(ToString::to_string)
            .collect()
    }

    /// Whether the features that `target` requires are on.
    pub fn can_build(&self, package: &Package, target: &Target) -> bool {
        let is_on = |feature: &String| match feature.split_once('/') {
            Some((key, feature)) => (self.dependency(package, key))
                .is_some_and(|dependency| self.features(dependency).contains(feature)),
            None => self.features(package).contains(feature),
        };
        target.required_features.iter().all(is_on)
    }

    /// The dependency that the manifest of `package` has under `key`, if it is in this build.
    pub fn dependency(&self, package: &Package, key: &str) -> Option<&Package> {
        let mut declared = package.dependencies.iter();
        let declared =
            declared.find(|found| found.rename.as_ref().unwrap_or(&found.name) == key)?;
        let mut built = self.dependencies(package).into_values();
        built.find(|found| {
            *found.name == declared.name
                && (declared.req.comparators.is_empty() || declared.req.matches(&found.version))
        })
    }

    /// The direct dependencies of `package`, of any kind, by the name that its code uses.
    pub fn dependencies(&self, package: &Package) -> BTreeMap<&str, &Package> {
        let dependencies = self
            .node(&package.id)
            .into_iter()
            .flat_map(|node| &node.deps);
        dependencies
            .map(|dependency| (dependency.name.as_str(), &self.metadata[&dependency.pkg]))
            .collect()
    }

    pub fn settings(&self, package: &Package) -> Result<Settings> {
        let table = package
            .metadata
            .get("selftest")
            .or(self.metadata.workspace_metadata.get("selftest"));
        table
            .map_or(Ok(Settings::default()), Settings::deserialize)
            .map_err(|error| {
                let name = &package.name;
                Error::new(
                    format!("the `metadata.selftest` table of `{name}` is not valid: {error}"),
                    "correct it in Cargo.toml",
                )
            })
    }
}
