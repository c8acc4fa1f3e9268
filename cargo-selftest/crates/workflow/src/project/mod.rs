//! One annotated package, as `record`, `generate` and `review` work on it.

mod edits;
mod faults;
mod harness;
mod mounts;
mod operations;
pub mod plain;
mod private;
mod prove;
mod prover;
mod replay;
mod results;
pub mod runner;
mod rustfmt;
mod stage;
mod store;
pub mod suite_target;

use std::collections::BTreeSet;
use std::fs::{File, TryLockError};
use std::net::SocketAddr;
use std::path::Path;

use cargo_metadata::{DependencyKind, Package, Target};
use itertools::Itertools;
use selftest_base::exit::{Error, Result};
use selftest_base::files;
use selftest_cases::subject::Subject;
use selftest_cases::suite::{Model, Test, rename};
use selftest_events::Reporter;
use selftest_host::build::Cargo;
use selftest_host::probe::ProbeContext;
use selftest_host::workspace::{
    Settings, Workspace, is_library, is_linkable, library, package_dir,
};
use selftest_models::learn::Models;
use selftest_source::index::{Function, Module, Role, Survey};
use selftest_source::tokio;

pub use edits::Written;
pub use harness::{Ended, Harness, Tried};
pub use operations::{load_versioned, only_package};
pub use prover::{Audit, Prover, probe_context};
pub use replay::{IN_FLIGHT, Replay, Replayed};
pub use results::now;
pub use rustfmt::formatted;
pub use stage::{build_empty_stage, names_checkout};
pub use store::Update;

pub struct Project<'a> {
    pub cargo: Cargo<'a>,
    /// The library, then the binaries.
    pub crates: Vec<Crate<'a>>,
    features: BTreeSet<String>,
}

pub struct Crate<'a> {
    pub target: &'a Target,
    pub subject: Subject,
}

impl Crate<'_> {
    /// Whether the model is of a service that this crate no longer has, in any build.
    pub fn has_lost(&self, model: &Model) -> bool {
        let Subject { index, by_id, .. } = &self.subject;
        model.binary.as_deref() == self.binary()
            && !model.is_of_scenarios()
            && !by_id.contains_key(&model.service)
            && index.not_built.iter().all(|(id, _)| *id != model.service)
    }

    /// The crate's committed models, ready to be checked against recordings.
    pub fn models<'m>(&'m self, survey: &'m Survey, committed: &[Model]) -> Models<'m> {
        let own = committed
            .iter()
            .filter(|model| model.binary.as_deref() == self.binary() && !model.is_of_scenarios());
        Models::new(&self.subject, &survey.policy.literals, own)
    }

    pub fn binary(&self) -> Option<&str> {
        self.target.is_bin().then_some(&self.target.name)
    }
}

/// Keeps other runs on this workspace waiting until it is dropped.
pub fn lock(workspace: &Workspace, reporter: &Reporter) -> Result<(File, Option<File>)> {
    files::create_dir(&workspace.scratch())?;
    let path = workspace.scratch().join("lock");
    let file = File::create(&path).map_err(Error::file("create", &path))?;
    let take = |file: &File| match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            reporter.status("Blocking", "waiting for another `cargo selftest` to finish");
            file.lock()
        }
        taken => Ok(taken?),
    };
    take(&file).map_err(Error::file("lock", &path))?;
    // Another run may have another target directory. Not every system can lock a directory.
    let root = File::open(workspace.root())
        .ok()
        .filter(|root| take(root).is_ok());
    Ok((file, root))
}

/// The selected packages that depend on the runtime.
pub fn open_annotated<'a>(
    workspace: &'a Workspace<'a>,
    reporter: &'a Reporter,
) -> Result<Vec<Project<'a>>> {
    let open = |package| Project::open(Cargo::new(workspace, package, reporter));
    workspace.annotated_packages().map(open).collect()
}

/// The selected packages that have services, a binary or a suite.
pub fn open_any<'a>(
    workspace: &'a Workspace<'a>,
    reporter: &'a Reporter,
) -> Result<Vec<Project<'a>>> {
    let mut projects = open_annotated(workspace, reporter)?;
    let has_binary =
        |project: &Project| project.crates.iter().any(|found| found.binary().is_some());
    projects.retain(|project| {
        project.service_count() > 0 || has_binary(project) || project.suite_dir().is_dir()
    });
    Ok(projects)
}

/// Like [`open_any`], but it is an error if there is no such package.
pub fn open_all<'a>(
    workspace: &'a Workspace<'a>,
    reporter: &'a Reporter,
) -> Result<Vec<Project<'a>>> {
    let projects = open_any(workspace, reporter)?;
    if projects.is_empty() {
        let names = workspace
            .packages()
            .map(|package| format!("`{}`", package.name))
            .join(", ");
        return Err(match workspace.mirror().is_some() {
            true => Error::new(
                format!(
                    "{names} has no binary, and no public function that a test outside it could call"
                ),
                "make its API public, or run `cargo selftest init` and mark the functions to test with `#[selftest::service]`",
            ),
            false => Error::new(
                format!("there are no annotated services in {names}"),
                "run `cargo selftest init`, which adds the dependency and annotates the API",
            ),
        });
    }
    Ok(projects)
}

impl<'a> Project<'a> {
    pub fn open(cargo: Cargo<'a>) -> Result<Project<'a>> {
        let Cargo {
            workspace, package, ..
        } = cargo;
        let features = workspace.features(package);
        let is_built = |target: &&Target| {
            is_library(target) || (target.is_bin() && workspace.can_build(package, target))
        };
        let mut targets: Vec<&Target> = package.targets.iter().filter(is_built).collect();
        targets.sort_by_key(|target| target.is_bin());
        let crates = targets.into_iter().map(|target| {
            Ok(Crate {
                target,
                subject: load_subject(cargo, target)?,
            })
        });
        Ok(Project {
            cargo,
            crates: crates.collect::<Result<_>>()?,
            features,
        })
    }

    pub fn name(&self) -> &str {
        &self.cargo.package.name
    }

    /// The user's own directory of the package, where the suite is kept.
    pub fn dir(&self) -> &Path {
        package_dir(self.cargo.original().package)
    }

    /// Whether its tests must do without the runtime.
    pub fn is_plain(&self) -> bool {
        self.cargo.workspace.is_mirrored(self.cargo.package)
    }

    /// A path as it is shown to the user.
    pub fn shown(&self, path: &Path) -> String {
        self.cargo.workspace.shown(path)
    }

    /// The version that `--as` gives, or else the package's own.
    pub fn version_or(&self, label: Option<&str>) -> String {
        label.map_or_else(|| self.cargo.package.version.to_string(), str::to_owned)
    }

    /// Surveys the workspace and prepares what its probes share.
    pub fn probe_context(&self) -> Result<ProbeContext> {
        let survey = selftest_host::load::survey(self.cargo.workspace)?;
        probe_context(self.cargo.workspace, self.cargo.reporter, &survey)
    }

    pub fn settings(&self) -> Result<Settings> {
        self.cargo.workspace.settings(self.cargo.package)
    }

    pub fn subjects(&self) -> impl Iterator<Item = &Subject> {
        self.crates.iter().map(|found| &found.subject)
    }

    /// The modules of all its crates.
    pub fn modules(&self) -> impl Iterator<Item = &Module> {
        self.subjects()
            .flat_map(|subject| subject.index.modules.values())
    }

    pub fn services(&self) -> impl Iterator<Item = &Function> {
        self.subjects().flat_map(Subject::services)
    }

    pub fn service_count(&self) -> usize {
        self.services().count()
    }

    /// The crate that a test is of, if the package still has it.
    pub fn subject_of(&self, test: &Test) -> Option<&Subject> {
        Some(&self.crates[self.crate_of(test)?].subject)
    }

    /// The position of the crate that a test is of.
    pub fn crate_of(&self, test: &Test) -> Option<usize> {
        self.crates
            .iter()
            .position(|found| found.binary() == test.binary.as_deref())
    }

    /// The throwaway servers that the test may reach, which is none without a disposable fixture.
    pub fn servers_of(&self, test: &Test) -> Result<Vec<SocketAddr>> {
        let subject = self.subject_of(test);
        let mut called = test.case.calls().filter_map(|call| subject?.function(call));
        let mut servers = Vec::new();
        if called.any(|function| function.options.is_disposable) {
            // The fixture may be another package's.
            let workspace = self.cargo.workspace;
            for package in workspace.packages() {
                servers.extend(workspace.settings(package)?.disposable.servers);
            }
        }
        Ok(servers)
    }

    /// Whether the test is left out of this build by its features. One that the package no longer has cannot be on.
    pub fn is_dormant(&self, test: &Test) -> bool {
        let declared = &self.cargo.package.features;
        test.features
            .iter()
            .any(|feature| !self.features.contains(feature) && declared.contains_key(feature))
    }

    pub fn calls_providers(&self) -> bool {
        let mut functions = self.subjects().flat_map(|subject| &subject.index.functions);
        functions
            .any(|function| function.role == Role::External && function.options.provider.is_some())
            && self.service_count() > 0
    }

    /// The id for a new test. Under features that exclude one another, the same calls are other code.
    pub fn free_id(&self, id: String, known: &[Test]) -> String {
        let extra = self.extra_features();
        let is_of_other_build = |test: &Test| test.id == id && self.is_dormant(test);
        if extra.is_empty() || !known.iter().any(is_of_other_build) {
            return id;
        }
        let hash = selftest_base::hash::hash((id, extra));
        format!("{:012x}", hash >> 16)
    }

    /// The features that are on beyond the default ones.
    pub fn extra_features(&self) -> Vec<String> {
        self.essential(&(&self.features - &self.implied_by("default")))
    }

    /// The fewest features that turn on all of `enabled`, not counting `default` itself.
    fn essential(&self, enabled: &BTreeSet<String>) -> Vec<String> {
        let named = || enabled.iter().filter(|feature| *feature != "default");
        let implies = |one: &String, other: &String| self.implied_by(one).contains(other);
        named()
            .filter(|feature| {
                !named().any(|other| implies(other, feature) && !implies(feature, other))
            })
            .cloned()
            .collect()
    }

    /// The feature and all that it turns on.
    fn implied_by(&self, feature: &str) -> BTreeSet<String> {
        let declared = &self.cargo.package.features;
        let (mut found, mut pending) = (BTreeSet::new(), vec![feature]);
        while let Some(feature) = pending.pop() {
            if let Some(implied) = declared
                .get(feature)
                .filter(|_| found.insert(feature.to_owned()))
            {
                pending.extend(implied.iter().filter_map(|entry| entry.split('/').next()));
            }
        }
        found
    }
}

fn load_subject(cargo: Cargo, target: &Target) -> Result<Subject> {
    let Cargo {
        workspace, package, ..
    } = cargo;
    if target.is_bin() && workspace.is_mirrored(package) {
        // It has no attributes, and only scenarios test it.
        let tree = selftest_host::load::unexpanded_tree(workspace, package, target)?;
        let edition = target.edition.as_str().parse().unwrap_or(u16::MAX);
        return Ok(Subject {
            is_plain: true,
            edition,
            ..Subject::new(&tree, Vec::new())
        });
    }
    let dependencies = workspace.dependencies(package);
    // What the workspace's other annotated libraries make may be this crate's arguments.
    let own_library = target.is_bin().then_some(package);
    let annotated = dependencies.values().copied().filter(|other| {
        other.source.is_none() && other.id != package.id && workspace.depends_on_runtime(other)
    });
    let libraries = own_library
        .into_iter()
        .chain(annotated)
        .filter_map(|other| Some((other, library(other)?)));
    let mut names: BTreeSet<String> = dependencies.keys().map(|&name| name.to_owned()).collect();
    let mut adopted = Vec::new();
    for (other, library) in libraries {
        let tree = selftest_host::load::tree(
            Cargo {
                package: other,
                ..cargo
            },
            library,
        )?;
        adopted.push(selftest_source::analysis::index(&tree));
    }
    names.extend(adopted.iter().map(|library| library.crate_name.clone()));
    let (settings, is_plain) = (workspace.settings(package)?, workspace.is_mirrored(package));
    names.retain(|name| !is_plain || name != "selftest");
    let mut subject = Subject {
        is_plain,
        linkable: is_linkable(target),
        edition: target.edition.as_str().parse().unwrap_or(u16::MAX),
        has_tokio: dependencies
            .get(tokio::CRATE)
            .is_some_and(|tokio| tokio::has_runtime(workspace.features(tokio))),
        has_hooks: package.dependencies.iter().any(|found| {
            found.name == "selftest" && found.features.iter().any(|feature| feature == "hooks")
        }),
        dependencies: names,
        registry: selftest_host::load::registry(workspace, package)?,
        constructors: settings.constructors,
        ..Subject::new(&selftest_host::load::tree(cargo, target)?, adopted)
    };
    // Before 2018, a `use` could not name a module beside it.
    if let Some(derives) = serde_derives(package).filter(|_| subject.edition >= 2018) {
        subject.add_samples(derives);
    }
    for function in &mut subject.index.functions {
        if settings
            .skip
            .iter()
            .any(|name| rename::names(name, function))
        {
            function.role = Role::Skipped;
        }
    }
    Ok(subject)
}

/// The crate with serde's derive macros, if every test build of the package has it.
fn serde_derives(package: &Package) -> Option<&'static str> {
    let certain = |name: &'static str| {
        package.dependencies.iter().filter(move |found| {
            found.name == name
                && found.kind != DependencyKind::Build
                && !(found.optional || found.rename.is_some() || found.target.is_some())
        })
    };
    certain("serde").next()?;
    match certain("serde").any(|serde| serde.features.iter().any(|it| it == "derive")) {
        true => Some("serde"),
        false => certain("serde_derive").next().map(|_| "serde_derive"),
    }
}
