//! Finds the other version of a package. A revision or a release is copied below `target/`.

use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_metadata::semver::VersionReq;
use cargo_metadata::{DependencyKind, MetadataCommand, Package};
use selftest_base::exit::{Error, Result};
use selftest_base::hash::hash;
use selftest_base::{files, tool};
use selftest_host::build::Cargo;
use selftest_host::git::{self, git};
use selftest_host::workspace::{self, package_dir};
use selftest_source::index::normalized;
use selftest_workflow::mirror::stand_alone;
use toml_edit::visit_mut::{VisitMut, visit_table_like_kv_mut};
use toml_edit::{DocumentMut, InlineTable, Item, KeyMut, value};
use walkdir::WalkDir;

pub struct Other {
    /// Completes "with …".
    pub description: String,
    /// There is no such file if the version lacks the package.
    pub manifest: PathBuf,
    /// The command has made it, and so may change it.
    pub is_copy: bool,
}

/// `lock` is today's lock file. A copy that has none gets it, so that only the package differs.
pub fn find(today: Cargo, wanted: &str, lock: &str) -> Result<Other> {
    let (workspace, package) = (today.workspace, today.package);
    let given = Path::new(wanted).join("Cargo.toml");
    if given.is_file() {
        let manifest =
            normalized(&std::path::absolute(&given).map_err(Error::file("find", &given))?);
        return Ok(Other {
            description: format!("the directory `{wanted}`"),
            manifest,
            is_copy: false,
        });
    }
    let (home, versions) = (package_dir(package), workspace.scratch().join("versions"));
    // A checkout for a pull request has the other branches only under their remote's name.
    let names = [
        wanted.to_owned(),
        format!("v{wanted}"),
        format!("origin/{wanted}"),
    ];
    let commit = names.iter().find_map(|name| git::commit(home, name));
    if let (Some(commit), Some(up)) = (commit, git(home, &["rev-parse", "--show-cdup"])) {
        let (top, copy) = (
            normalized(&home.join(up.trim())),
            versions.join(format!("{:016x}", hash(wanted))),
        );
        let copy_of = |path: &Path| copy.join(path.strip_prefix(&top).unwrap_or(Path::new("")));
        unless_made(&copy, hash((&commit, lock)), || {
            check_out(today, &top, &commit, &copy)?;
            complete(today, &copy_of(workspace.root()), lock)
        })?;
        let description = format!("the commit {}", &commit[..commit.len().min(12)]);
        return Ok(Other {
            description,
            manifest: copy_of(package.manifest_path.as_std_path()),
            is_copy: true,
        });
    }
    // A short hash may consist of digits.
    if VersionReq::parse(&format!("={wanted}")).is_err()
        || (wanted.len() >= 7 && !wanted.contains('.'))
    {
        return Err(unknown(home, wanted));
    }
    let copy = versions.join(format!("{}-{:016x}", package.name, hash(wanted)));
    let published = published(today, wanted, &versions.join("fetch"))?;
    unless_made(&copy, hash((&published.id, lock)), || {
        copy_release(today, &published, &copy, lock)
    })?;
    let description = format!("{} {} from the registry", package.name, published.version);
    Ok(Other {
        description,
        manifest: copy.join("Cargo.toml"),
        is_copy: true,
    })
}

fn unknown(home: &Path, wanted: &str) -> Error {
    match git(home, &["rev-parse", "--is-shallow-repository"])
        .as_deref()
        .map(str::trim)
    {
        Some("true") => Error::usage(
            format!("this clone is shallow, and does not have `{wanted}`"),
            "fetch it, as with `git fetch --depth=1 origin main:refs/remotes/origin/main`, or all with `git fetch --unshallow`",
        ),
        repository => Error::usage(
            format!("`{wanted}` is no package's directory, no git revision and no version"),
            match repository {
                Some(_) => "`git branch --all` and `git tag` list the revisions",
                None => {
                    "the package is in no git repository, so name a directory or a published version"
                }
            },
        ),
    }
}

/// Makes the copy anew, unless it was last made whole with this `stamp`.
fn unless_made(copy: &Path, stamp: u64, make: impl FnOnce() -> Result<()>) -> Result<()> {
    let path = PathBuf::from(format!("{}.json", copy.display()));
    if files::read_cached(&path) != Some(stamp) || !copy.is_dir() {
        files::remove(&path)
            .and_then(|()| files::remove(copy))
            .and_then(|()| files::create_dir(copy))?;
        make()?;
    }
    files::write_json(&path, &stamp)
}

fn edit_manifest(path: &Path, edit: impl FnOnce(&mut DocumentMut)) -> Result<()> {
    // One that does not parse may be the input of a test, and else cargo will say so.
    if let Ok(mut document) = files::read(path).unwrap_or_default().parse::<DocumentMut>()
        && !document.is_empty()
    {
        edit(&mut document);
        files::write(path, &document.to_string())?;
    }
    Ok(())
}

fn complete(today: Cargo, root: &Path, lock: &str) -> Result<()> {
    if root.is_dir() && !root.join("Cargo.lock").exists() {
        files::write(&root.join("Cargo.lock"), lock)?;
    }
    edit_manifest(&root.join("Cargo.toml"), |document| {
        stand_alone(document, today.workspace)
    })
}

/// It uses a git index of its own, so that the repository is left as it is.
fn check_out(today: Cargo, root: &Path, commit: &str, copy: &Path) -> Result<()> {
    let (index, prefix) = (
        copy.join(".selftest-index"),
        format!("--prefix={}/", copy.display()),
    );
    for args in [
        &["read-tree", "--no-sparse-checkout", commit][..],
        &["checkout-index", "--all", &prefix],
    ] {
        let mut git = Command::new("git");
        git.args(args).env("GIT_INDEX_FILE", &index);
        tool::stdout(git.current_dir(root), |said| {
            Error::new(
                format!("git could not check out {commit}: {said}"),
                "check it out yourself, and pass that directory",
            )
        })?;
    }
    files::remove(&index)?;
    let runtime = today
        .workspace
        .dependencies(today.package)
        .get("selftest")
        .map(|runtime| origin(runtime));
    let entries = WalkDir::new(copy).into_iter().flatten();
    for entry in
        entries.filter(|entry| entry.file_name() == "Cargo.toml" && entry.file_type().is_file())
    {
        let inside = entry.path().strip_prefix(copy).unwrap_or(entry.path());
        let directory = &root.join(inside).with_file_name("");
        edit_manifest(entry.path(), |document| {
            Relocator {
                root,
                directory,
                runtime: runtime.as_ref(),
            }
            .visit_document_mut(document)
        })?;
    }
    Ok(())
}

/// Has cargo fetch the release, for a small package that depends on it.
fn published(today: Cargo, wanted: &str, directory: &Path) -> Result<Package> {
    const MANIFEST: &str = "[package]\nname = \"selftest-other-version\"\nedition = \"2021\"\n\n[workspace]\n\n[dependencies]\n";
    let (name, path) = (today.package.name.as_str(), directory.join("Cargo.toml"));
    let require = |requirement: &str| {
        let mut manifest: DocumentMut = MANIFEST.parse().expect("it is valid");
        manifest["dependencies"][name] = value(requirement);
        files::write(&path, &manifest.to_string())
    };
    files::remove(directory)?;
    files::write(&directory.join("src/lib.rs"), "")?;
    let flags = today.workspace.flags;
    let offline = Vec::from_iter((flags.offline || flags.frozen).then(|| "--offline".to_owned()));
    // A yanked release is well worth comparing with, and cargo takes one only when it is asked for precisely.
    require("*")?;
    for more in [&[][..], &[name, "--precise", wanted]] {
        tool::output(
            workspace::cargo()
                .arg("update")
                .args(more)
                .arg("--manifest-path")
                .arg(&path)
                .args(&offline),
        )?;
    }
    require(&format!("={wanted}"))?;
    let missing = |detail: &str| {
        Error::usage(
            format!(
                "`{wanted}` is no git revision here, and the registry does not give `{name}` at that version\n{detail}"
            ),
            "check the version, or in a shallow clone, fetch its tag first",
        )
    };
    let metadata = tool::metadata(
        MetadataCommand::new()
            .manifest_path(&path)
            .other_options(offline),
        missing,
    )?;
    let exact = VersionReq::parse(&format!("={wanted}")).unwrap_or_default();
    metadata
        .packages
        .into_iter()
        .find(|it| it.name == name && exact.matches(&it.version))
        .ok_or_else(|| missing(""))
}

fn copy_release(today: Cargo, published: &Package, copy: &Path, lock: &str) -> Result<()> {
    let source = package_dir(published);
    for entry in WalkDir::new(source)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file())
    {
        let bytes = std::fs::read(entry.path()).map_err(Error::file("read", entry.path()))?;
        files::write_bytes(
            &copy.join(entry.path().strip_prefix(source).unwrap_or(entry.path())),
            &bytes,
        )?;
    }
    // What only its own tests needed may no longer build, and takes long.
    let is_kept = |name: &str| {
        let [old, new] = [published, today.package].map(|it| {
            it.dependencies
                .iter()
                .find(|it| it.name == name && it.kind == DependencyKind::Development)
        });
        old.map(|it| &it.req) == new.map(|it| &it.req)
    };
    edit_manifest(&copy.join("Cargo.toml"), |document| {
        if let Some(table) = document
            .get_mut("dev-dependencies")
            .and_then(Item::as_table_mut)
        {
            table.retain(|name, _| is_kept(name));
        }
    })?;
    complete(today, copy, lock)
}

/// Points a copied manifest at what lies outside its repository, and at today's runtime.
struct Relocator<'a> {
    root: &'a Path,
    /// Where the manifest came from.
    directory: &'a Path,
    runtime: Option<&'a InlineTable>,
}

impl VisitMut for Relocator<'_> {
    fn visit_table_like_kv_mut(&mut self, key: KeyMut<'_>, item: &mut Item) {
        let is_dependency = item.get("path").or(item.get("git")).is_some();
        if key.get() == "selftest"
            && is_dependency
            && let Some(runtime) = self.runtime
            && let Some(table) = item.as_table_like_mut()
        {
            for key in ["path", "git", "rev", "tag", "branch", "version"] {
                table.remove(key);
            }
            for (key, own) in runtime {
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

/// The keys that say where a package comes from.
fn origin(package: &Package) -> InlineTable {
    let remote = package.source.as_ref().map(|source| &*source.repr);
    match remote.map(|repr| {
        repr.strip_prefix("git+")
            .and_then(|rest| rest.split_once('#'))
    }) {
        None => InlineTable::from_iter([("path", package_dir(package).display().to_string())]),
        Some(Some((url, commit))) => InlineTable::from_iter([
            ("git", url.split('?').next().unwrap_or(url)),
            ("rev", commit),
        ]),
        Some(None) => InlineTable::from_iter([("version", format!("={}", package.version))]),
    }
}
