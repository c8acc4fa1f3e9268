//! Where the `selftest` dependency comes from.

use std::fmt;
use std::path::{Path, PathBuf};

use cargo_metadata::Package;
use itertools::Itertools;
use selftest_base::exit::{Error, Result};
use selftest_host::workspace::Workspace;
use selftest_source::index::tree::normalized;
use toml_edit::{Array, DocumentMut, InlineTable};

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Clone)]
pub enum Origin {
    Registry,
    Path {
        directory: PathBuf,
        /// The user gave a relative path, and gets one.
        relative: bool,
    },
    Git {
        url: String,
        /// `branch`, `tag` or `rev`, and its value.
        reference: Option<(String, String)>,
    },
}

impl Origin {
    /// Where the workspace takes it from already.
    pub fn in_use(workspace: &Workspace) -> Option<Origin> {
        let members = workspace.metadata.workspace_packages();
        members.into_iter().find_map(Origin::declared_in)
    }

    pub fn declared_in(package: &Package) -> Option<Origin> {
        let dependency = package
            .dependencies
            .iter()
            .find(|dependency| dependency.name == "selftest")?;
        Some(match (&dependency.path, &dependency.source) {
            (Some(path), _) => Origin::Path {
                directory: path.into(),
                relative: false,
            },
            (None, source) => source
                .as_ref()
                .and_then(|source| Origin::from_git_source(&source.repr))
                .unwrap_or(Origin::Registry),
        })
    }

    /// The runtime's directory, or that of the checkout that holds it.
    pub fn from_path(path: &Path) -> Result<Origin> {
        let absolute = normalized(&std::path::absolute(path).map_err(Error::file("find", path))?);
        let directory = [absolute.join("runtime"), absolute]
            .into_iter()
            .find(|directory| is_runtime(directory));
        let origin = directory.map(|directory| Origin::Path {
            directory,
            relative: path.is_relative(),
        });
        origin.ok_or_else(|| {
            let cause = format!("there is no `selftest` package at `{}`", path.display());
            Error::usage(
                cause,
                "give `--path` the directory of a checkout of selftest",
            )
        })
    }

    /// Parses cargo's `git+URL?branch=NAME#COMMIT`. The commit is preferred to any other reference.
    fn from_git_source(source: &str) -> Option<Origin> {
        let source = source.strip_prefix("git+")?;
        let (place, commit) = match source.split_once('#') {
            Some((place, commit)) => (place, Some(("rev", commit))),
            None => (source, None),
        };
        let (url, query) = place.split_once('?').unwrap_or((place, ""));
        let reference = commit
            .or(query.split_once('='))
            .map(|(key, value)| (key.to_owned(), value.replace("%2F", "/")));
        Some(Origin::Git {
            url: url.to_owned(),
            reference,
        })
    }

    /// `built_from` is what the build script of the command has noted.
    pub fn of_this_binary(built_from: &str) -> Result<Origin> {
        // What `cargo install` listed comes first: with a shared target directory, cargo reuses another
        // checkout's build.
        let noted = installed_source().unwrap_or(built_from.to_owned());
        let origin = match noted.split_once('+') {
            Some(("path", directory)) => Origin::from_path(Path::new(directory)).ok(),
            Some(("git", "")) => None,
            Some(("git", _)) => Origin::from_git_source(&noted),
            _ => Some(Origin::Registry),
        };
        origin.ok_or_else(|| {
            Error::new(
                format!(
                    "the source that this command was installed from ({noted}) cannot be found"
                ),
                "install it again from a checkout that stays, or give `cargo selftest init` a `--path DIRECTORY` or a `--git URL`",
            )
        })
    }

    /// Whether the dependency names a directory that a clone of the workspace would lack.
    pub fn is_local_to_machine(&self, workspace: &Path, package: &Path) -> bool {
        matches!(self, Origin::Path { directory, relative }
            if !relative && !move_together(directory, workspace, package))
    }

    /// The TOML value of the dependency. It has a version, without which `cargo package` refuses.
    pub fn dependency(&self, workspace: &Path, package: &Path, features: &[&str]) -> String {
        let mut table = InlineTable::from_iter([("version", VERSION)]);
        match self {
            Origin::Registry if features.is_empty() => return format!("\"{VERSION}\""),
            Origin::Registry => {}
            Origin::Path {
                directory,
                relative,
            } => {
                let path = if *relative || move_together(directory, workspace, package) {
                    relative_path(package, directory)
                } else {
                    directory.display().to_string()
                };
                table.insert("path", path.into());
            }
            Origin::Git { url, reference } => {
                table.insert("git", url.into());
                if let Some((key, value)) = reference {
                    table.insert(key, value.into());
                }
            }
        }
        if !features.is_empty() {
            let features = Array::from_iter(features.iter().copied());
            table.insert("features", features.into());
        }
        table.to_string()
    }
}

/// Whether the workspace holds the runtime, or the runtime's checkout holds the package.
fn move_together(runtime: &Path, workspace: &Path, package: &Path) -> bool {
    runtime.starts_with(workspace)
        || runtime
            .parent()
            .is_some_and(|checkout| package.starts_with(checkout))
}

fn is_runtime(directory: &Path) -> bool {
    let manifest = read_toml(&directory.join("Cargo.toml"));
    let name = manifest
        .as_ref()
        .and_then(|manifest| manifest.get("package")?.get("name")?.as_str());
    name == Some("selftest")
}

fn read_toml(path: &Path) -> Option<DocumentMut> {
    std::fs::read_to_string(path).ok()?.parse().ok()
}

/// The git source that `cargo install` listed for this binary. It has the URL as the user gave it.
fn installed_source() -> Option<String> {
    let binary = std::env::current_exe().ok()?;
    let list = read_toml(&binary.parent()?.parent()?.join(".crates.toml"))?;
    let prefix = format!("cargo-selftest {VERSION} (");
    let mut installed = list.get("v1")?.as_table()?.iter();
    let source = installed.find_map(|(key, _)| key.strip_prefix(&prefix)?.strip_suffix(')'))?;
    source.starts_with("git+").then(|| source.to_owned())
}

/// The way from one absolute directory to another, with forward slashes.
pub fn relative_path(from: &Path, to: &Path) -> String {
    let shared = from
        .iter()
        .zip(to)
        .take_while(|(from, to)| from == to)
        .count();
    if shared == 0 {
        return to.display().to_string();
    }
    let up = from.iter().skip(shared).map(|_| "..".into());
    up.chain(to.iter().skip(shared).map(|name| name.to_string_lossy()))
        .join("/")
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Origin::Registry => write!(f, "v{VERSION}"),
            Origin::Path { directory, .. } => write!(f, "{}", directory.display()),
            Origin::Git { url, .. } => f.write_str(url),
        }
    }
}
