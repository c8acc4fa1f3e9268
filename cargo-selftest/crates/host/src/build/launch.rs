//! What cargo gives a test program when it starts it. We start them ourselves, so each build leaves
//! that in a file beside the program.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_metadata::{BuildScript, Package};
use selftest_base::exit::Result;
use selftest_base::files;
use serde::{Deserialize, Serialize};

use crate::workspace::{self, package_dir};

const LIBRARY_PATH: &str = match () {
    () if cfg!(windows) => "PATH",
    () if cfg!(target_os = "macos") => "DYLD_FALLBACK_LIBRARY_PATH",
    () => "LD_LIBRARY_PATH",
};

#[derive(Serialize, Deserialize)]
pub struct Launch {
    /// The directories in which build scripts said that libraries are, and then the program's own.
    linked: Vec<PathBuf>,
    variables: Vec<(String, String)>,
}

fn file_of(program: &Path) -> PathBuf {
    program.with_extension("launch")
}

impl Launch {
    /// Writes the file beside `program`. `scripts` are the build scripts of the whole build.
    pub fn store(program: &Path, package: &Package, scripts: &[BuildScript]) -> Result<()> {
        let directory = |path: &str| {
            let kinds = ["native=", "dependency=", "crate=", "framework=", "all="];
            let bare = kinds.iter().find_map(|kind| path.strip_prefix(kind));
            package_dir(package).join(bare.unwrap_or(path))
        };
        let linked = scripts.iter().flat_map(|script| &script.linked_paths);
        let linked = linked.map(|path| directory(path.as_str()));
        let mut variables = of_package(package);
        for own in scripts.iter().filter(|own| own.package_id == package.id) {
            variables.push(("OUT_DIR".to_owned(), own.out_dir.to_string()));
            variables.extend(own.env.iter().cloned());
        }
        let launch = Launch {
            linked: linked.chain(program.parent().map(Path::to_owned)).collect(),
            variables,
        };
        files::write_json(&file_of(program), &launch)
    }

    /// Has `program` start as `original` does.
    pub fn copy(original: &Path, program: &Path) -> Result<()> {
        files::write(&file_of(program), &files::read(&file_of(original))?).map(drop)
    }

    /// `None` for a program that cargo did not build.
    pub fn of(program: &Path) -> Option<Launch> {
        files::read_cached(&file_of(program))
    }

    /// Where the package's build script writes.
    pub fn out_dir(&self) -> Option<PathBuf> {
        let mut variables = self.variables.iter();
        variables.find_map(|(name, value)| (name == "OUT_DIR").then(|| value.into()))
    }

    /// Where the loader looks for the program's shared libraries.
    pub fn library_path(&self) -> Vec<PathBuf> {
        let inherited = (configured().iter().find(|(name, _)| name == LIBRARY_PATH)).map_or_else(
            || std::env::var_os(LIBRARY_PATH),
            |found| Some(found.1.clone()),
        );
        let own = self.linked.iter().cloned();
        own.chain(inherited.iter().flat_map(std::env::split_paths))
            .filter(|directory| directory.is_absolute())
            .collect()
    }

    /// Sets the variables that `cargo test` would.
    pub fn apply(&self, command: &mut Command) {
        let libraries = self.library_path().into_iter().chain(standard_library());
        command
            .envs(configured().iter().cloned())
            .envs(self.variables.iter().cloned())
            .envs(std::env::join_paths(libraries).map(|path| (LIBRARY_PATH, path)));
    }
}

/// What `[env]` in cargo's configuration adds to our own environment.
fn configured() -> &'static [(String, OsString)] {
    static VARIABLES: std::sync::OnceLock<Vec<(String, OsString)>> = std::sync::OnceLock::new();
    VARIABLES.get_or_init(|| {
        let all = workspace::cargo_config()
            .into_iter()
            .flat_map(|config| config.env);
        all.filter(|(name, entry)| entry.force || std::env::var_os(name).is_none())
            .map(|(name, entry)| (name, entry.value))
            .collect()
    })
}

/// A program that links a Rust `dylib` links the standard library dynamically too.
pub(super) fn standard_library() -> Option<PathBuf> {
    static DIRECTORY: std::sync::OnceLock<Option<PathBuf>> = std::sync::OnceLock::new();
    let ask = || {
        let mut rustc = Command::new(workspace::rustc_program());
        let printed = rustc.args(["--print", "target-libdir"]).output().ok()?;
        Some(String::from_utf8(printed.stdout).ok()?.trim().into())
    };
    DIRECTORY.get_or_init(ask).clone()
}

fn of_package(package: &Package) -> Vec<(String, String)> {
    let (version, text) = (&package.version, |text: &Option<String>| {
        text.clone().unwrap_or_default()
    });
    let variables = [
        ("MANIFEST_DIR", package_dir(package).display().to_string()),
        ("MANIFEST_PATH", package.manifest_path.to_string()),
        ("PKG_NAME", package.name.to_string()),
        ("PKG_VERSION", version.to_string()),
        ("PKG_VERSION_MAJOR", version.major.to_string()),
        ("PKG_VERSION_MINOR", version.minor.to_string()),
        ("PKG_VERSION_PATCH", version.patch.to_string()),
        ("PKG_VERSION_PRE", version.pre.to_string()),
        ("PKG_AUTHORS", package.authors.join(":")),
        ("PKG_DESCRIPTION", text(&package.description)),
        ("PKG_HOMEPAGE", text(&package.homepage)),
        ("PKG_LICENSE", text(&package.license)),
        ("PKG_REPOSITORY", text(&package.repository)),
    ];
    Vec::from(variables.map(|(name, value)| (format!("CARGO_{name}"), value)))
}
