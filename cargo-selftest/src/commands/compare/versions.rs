//! Runs today's tests on another version of the package.
//!
//! A small package of our own depends on that version, and the probe is built in it. So the other
//! version needs no annotations, and is never edited in its own place.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_metadata::Package;
use cargo_metadata::semver::VersionReq;
use selftest_base::exit::{Error, Result};
use selftest_base::files;
use selftest_cases::executor::Executor;
use selftest_cases::implementations::Attempt;
use selftest_cases::suite::{self, Test};
use selftest_host::build::Cargo;
use selftest_host::git::{self, git};
use selftest_host::probe::Probe;
use selftest_host::workspace::{CargoFlags, Workspace, package_dir};
use selftest_source::index::normalized;
use selftest_workflow::project::{Project, Prover};
use toml_edit::visit_mut::{VisitMut, visit_table_like_kv_mut};
use toml_edit::{Array, DocumentMut, InlineTable, Item, KeyMut, Value, value};

use super::attempt;
use crate::cli;

const MANIFEST: &str = "[package]\nname = \"selftest-other-version\"\nversion = \"0.0.0\"\nedition = \"2021\"\n\n[workspace]\n\n[dependencies]\n";

enum Source {
    Directory(PathBuf),
    /// The repository's root, and a copy of it at that revision.
    Checkout {
        root: PathBuf,
        copy: PathBuf,
    },
    Registry(String),
}

/// Runs the tests on the version that `wanted` names. Returns its version number, and what it did with
/// each test.
pub fn run(prover: &Prover, wanted: &str, tests: &[Test]) -> Result<(String, Vec<Attempt>)> {
    let project = prover.project;
    let (workspace, reporter) = (project.cargo.workspace, project.cargo.reporter);
    let library = project.crates.iter().find(|found| found.subject.linkable);
    let library = library.ok_or_else(|| {
        let name = project.name();
        Error::usage(
            format!("`{name}` has no library that a test could call in another version"),
            "run each version by itself, and ask `cargo selftest history`",
        )
    })?;
    let place = workspace
        .scratch()
        .join("versions")
        .join(project.name())
        .join(selftest_cases::operation::digest(&wanted));
    let source = find(project, wanted, &place)?;
    let driver = place.join("driver");
    files::write(
        &driver.join("Cargo.toml"),
        &manifest(project, &library.subject.index.crate_name, &source),
    )?;
    files::write(&driver.join(suite::ROOT), "")?;
    // The same versions of everything else, so that only the package differs.
    if let Ok(lock) = std::fs::read_to_string(workspace.root().join("Cargo.lock")) {
        files::write(&driver.join("Cargo.lock"), &lock)?;
    }
    let mut words: Vec<OsString> = vec![
        "--manifest-path".into(),
        driver.join("Cargo.toml").into(),
        "--target-dir".into(),
        workspace.metadata.target_directory.clone().into(),
    ];
    words.extend((workspace.flags.offline || workspace.flags.frozen).then(|| "--offline".into()));
    let flags: CargoFlags = cli::parsed(words).expect("they are our own flags");
    let unusable = |error: Error| {
        Error::new(
            format!("`{wanted}` cannot be built: {}", error.cause),
            "check that this version exists, and builds with the same features",
        )
    };
    let other = Workspace::load(&flags).map_err(unusable)?;
    let package = other.packages().next().expect("the driver is a package");
    let version = other
        .dependencies(package)
        .get(&*library.subject.index.crate_name)
        .map(|found| found.version.to_string());

    let mut probe = Probe::new(
        Cargo::new(&other, package, reporter),
        &library.subject,
        library.target,
        prover.probe_context,
    );
    probe.only_look();
    let is_public = |test: &&Test| test.binary.is_none() && test.case.scope.is_none();
    probe
        .prepare(&mut tests.iter().filter(is_public).map(|test| &test.case))
        .map_err(unusable)?;
    let one = |test: &Test| match is_public(&test) {
        true => attempt(&mut probe, test),
        false => Ok(Err("it calls what is private".to_owned())),
    };
    Ok((
        version.unwrap_or(wanted.to_owned()),
        tests.iter().map(one).collect::<Result<_>>()?,
    ))
}

pub fn is_directory(wanted: &str) -> bool {
    Path::new(wanted).join("Cargo.toml").is_file()
}

fn find(project: &Project, wanted: &str, place: &Path) -> Result<Source> {
    let reporter = project.cargo.reporter;
    let announce = |what: String| reporter.status("Comparing", format!("with {what}"));
    if is_directory(wanted) {
        announce(format!("the directory `{wanted}`"));
        return Ok(Source::Directory(
            std::path::absolute(wanted).map_err(Error::file("find", Path::new(wanted)))?,
        ));
    }
    let commit_of = |name: &str| git::commit(project.dir(), name);
    let commit = commit_of(wanted).or_else(|| commit_of(&format!("v{wanted}")));
    if let (Some(commit), Some(up)) = (commit, git(project.dir(), &["rev-parse", "--show-cdup"])) {
        let root = normalized(&project.dir().join(up.trim()));
        announce(format!("the commit {}", &commit[..commit.len().min(12)]));
        let copy = place.join(&commit);
        if !copy.exists() {
            check_out(project, &root, &commit, place, &copy)?;
        }
        return Ok(Source::Checkout { root, copy });
    }
    let exact = format!("={wanted}");
    if VersionReq::parse(&exact).is_err() {
        return Err(Error::usage(
            format!("`{wanted}` is no package's directory, no git revision and no version"),
            "in a shallow clone, fetch the revision first",
        ));
    }
    announce(format!("{} {wanted} from the registry", project.name()));
    Ok(Source::Registry(exact))
}

/// Checks a commit out into `copy`. It uses a git index of its own, so that the repository is left as
/// it is.
fn check_out(
    project: &Project,
    root: &Path,
    commit: &str,
    place: &Path,
    copy: &Path,
) -> Result<()> {
    files::remove(place)?;
    let (index, unfinished) = (place.join("index"), place.join("unfinished"));
    files::create_dir(&unfinished)?;
    let prefix = format!("--prefix={}/", unfinished.display());
    for args in [
        &["read-tree", commit][..],
        &["checkout-index", "--all", &prefix],
    ] {
        let mut git = Command::new("git");
        git.args(args).env("GIT_INDEX_FILE", &index);
        selftest_base::tool::stdout(git.current_dir(root), |said| {
            let cause = format!("git could not check out {commit}: {said}");
            Error::new(cause, "check it out yourself, and pass that directory")
        })?;
    }
    let dependencies = project.cargo.workspace.dependencies(project.cargo.package);
    let runtime = dependencies
        .get("selftest")
        .map(|runtime| origin(runtime, None));
    for entry in walkdir::WalkDir::new(&unfinished)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_name() == "Cargo.toml" && entry.file_type().is_file())
    {
        let Ok(mut document) = files::read(entry.path())?.parse::<DocumentMut>() else {
            continue;
        };
        let path = entry.path();
        let inside = path.strip_prefix(&unfinished).unwrap_or(path);
        let directory = root.join(inside).with_file_name("");
        Relocator {
            root,
            directory: &directory,
            runtime: runtime.clone().unwrap_or_default(),
        }
        .visit_document_mut(&mut document);
        files::write(entry.path(), &document.to_string())?;
    }
    std::fs::rename(&unfinished, copy).map_err(Error::file("create", copy))
}

/// Points a copied manifest at what lies outside its repository, and at today's runtime.
struct Relocator<'a> {
    root: &'a Path,
    /// Where the manifest came from.
    directory: &'a Path,
    runtime: InlineTable,
}

impl VisitMut for Relocator<'_> {
    fn visit_table_like_kv_mut(&mut self, key: KeyMut<'_>, item: &mut Item) {
        let is_dependency = item.get("path").or(item.get("git")).is_some();
        if key.get() == "selftest"
            && is_dependency
            && let Some(table) = item.as_table_like_mut()
        {
            for key in ["path", "git", "rev", "tag", "branch", "version"] {
                table.remove(key);
            }
            for (key, own) in &self.runtime {
                table.insert(key, value(own.clone()));
            }
        } else if let ("path", Some(path)) = (key.get(), item.as_str()) {
            let target = normalized(&self.directory.join(path));
            if !target.starts_with(self.root) {
                *item = value(target.display().to_string());
            }
        } else {
            visit_table_like_kv_mut(self, key, item);
        }
    }
}

impl Source {
    /// Where a local directory is in that version.
    fn place_of(&self, directory: &Path) -> PathBuf {
        match self {
            Source::Checkout { root, copy } => directory
                .strip_prefix(root)
                .map_or(directory.to_owned(), |inside| copy.join(inside)),
            _ => directory.to_owned(),
        }
    }
}

/// The keys that say where a package comes from.
fn origin(package: &Package, source: Option<&Source>) -> InlineTable {
    let remote = package.source.as_ref().map(|source| &*source.repr);
    match remote.map(|repr| {
        repr.strip_prefix("git+")
            .and_then(|rest| rest.split_once('#'))
    }) {
        None => {
            let directory = source.map_or(package_dir(package).to_owned(), |source| {
                source.place_of(package_dir(package))
            });
            InlineTable::from_iter([("path", directory.display().to_string())])
        }
        Some(Some((url, commit))) => InlineTable::from_iter([
            ("git", url.split('?').next().unwrap_or(url)),
            ("rev", commit),
        ]),
        Some(None) => InlineTable::from_iter([("version", format!("={}", package.version))]),
    }
}

fn manifest(project: &Project, crate_name: &str, source: &Source) -> String {
    let Cargo {
        workspace, package, ..
    } = project.cargo;
    let mut document: DocumentMut = MANIFEST.parse().expect("it is valid");
    let mut add = |name: &str, of: &Package, mut table: InlineTable, features, has_defaults| {
        table.insert("package", of.name.as_str().into());
        table.insert("default-features", Value::from(has_defaults));
        table.insert("features", Value::Array(features));
        document["dependencies"][name] = value(table);
    };
    let mut dependencies = workspace.dependencies(package);
    dependencies.retain(|_, dependency| dependency.id != package.id);
    for (name, dependency) in dependencies {
        let is_runtime = dependency.name == "selftest";
        // Another version's own neighbours are not today's.
        let is_there = matches!(source, Source::Checkout { .. })
            && source.place_of(package_dir(dependency)).exists();
        let table = origin(dependency, (!is_runtime).then_some(source));
        if is_runtime || dependency.source.is_some() {
            let features = Array::from_iter(workspace.features(dependency));
            add(name, dependency, table, features, false);
        } else if is_there {
            add(name, dependency, table, Array::new(), false);
        }
    }
    let own = match source {
        Source::Directory(directory) => {
            InlineTable::from_iter([("path", directory.display().to_string())])
        }
        Source::Checkout { .. } => origin(package, Some(source)),
        Source::Registry(version) => InlineTable::from_iter([("version", version)]),
    };
    let has_defaults = !workspace.flags.features.no_default_features;
    let features = if has_defaults {
        Array::from_iter(project.extra_features())
    } else {
        Array::from_iter(workspace.features(package))
    };
    add(crate_name, package, own, features, has_defaults);
    document.to_string()
}
