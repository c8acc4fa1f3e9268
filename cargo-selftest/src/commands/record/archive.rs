//! The recordings under `target/selftest/recordings/`: a directory for each package's tests, and one
//! for each recorded command.

use std::cell::Cell;
use std::fs::File;
use std::hash::{Hash, Hasher};
use std::io::BufReader;
use std::path::{Path, PathBuf};

use selftest::recording::{self, Call, ReadError, Reader};

use crate::build::Cargo;
use crate::exit::{Error, Result};
use crate::report::Reporter;
use crate::suite;
use crate::transactions::Transactions;
use crate::workspace::{Workspace, package_dir};

/// Written beside a recording of tests that passed. It tells which source they had.
pub const STAMP: &str = "stamp";

/// What the directory of a recorded command starts with.
pub const COMMAND_PREFIX: &str = "command-";

pub struct Recording {
    pub path: PathBuf,
    /// It is of tests that passed.
    pub from_tests: bool,
    /// It is read several times, and damage is reported once.
    has_warned: Cell<bool>,
}

pub fn root(workspace: &Workspace) -> PathBuf {
    workspace.scratch().join("recordings")
}

/// Every process's file under `directory`.
pub fn list(directory: &Path) -> Vec<Recording> {
    let paths = walkdir::WalkDir::new(directory)
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .map(walkdir::DirEntry::into_path);
    let paths = paths.filter(|path| {
        path.extension()
            .is_some_and(|extension| extension == recording::EXTENSION)
    });
    paths
        .map(|path| Recording {
            from_tests: path.with_file_name(STAMP).exists(),
            path,
            has_warned: Cell::new(false),
        })
        .collect()
}

/// Changes with any file that a test could depend on, and with the features.
pub fn stamp(workspace: &Workspace) -> String {
    let mut hasher = fnv::FnvHasher::default();
    env!("CARGO_PKG_VERSION").hash(&mut hasher);
    for package in workspace
        .metadata
        .packages
        .iter()
        .filter(|package| package.source.is_none())
    {
        let directory = package_dir(package);
        let ours = [
            directory.join(suite::DIRECTORY),
            directory.join(suite::ROOT),
            workspace.metadata.target_directory.clone().into(),
        ];
        let is_source = |entry: &walkdir::DirEntry| {
            let is_junk = entry.depth() > 0
                && (entry.file_name().to_string_lossy().starts_with('.')
                    || entry.path().join("CACHEDIR.TAG").exists());
            !is_junk && !ours.iter().any(|path| path == entry.path())
        };
        for entry in walkdir::WalkDir::new(directory)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(is_source)
            .flatten()
        {
            match entry.metadata() {
                Ok(_)
                    if entry
                        .path()
                        .extension()
                        .is_some_and(|extension| extension == "rs") =>
                {
                    std::fs::read(entry.path()).ok().hash(&mut hasher)
                }
                Ok(metadata) if metadata.is_file() => {
                    (entry.path(), metadata.len(), metadata.modified().ok()).hash(&mut hasher)
                }
                _ => {}
            }
        }
        workspace.features(package).hash(&mut hasher);
    }
    format!("{:016x}\n", hasher.finish())
}

/// Reads the recordings anew for each pass that the models make over them.
pub fn passes<'r>(
    Cargo {
        workspace,
        reporter,
        ..
    }: Cargo<'r>,
    recordings: &'r [&'r Recording],
) -> impl Fn(&mut dyn FnMut(Option<Call>) -> Result<()>) -> Result<()> + 'r {
    move |take| {
        recordings.iter().try_for_each(|recording| {
            recording.read(workspace, reporter, |call| take(Some(call)))?;
            take(None)
        })
    }
}

/// Joins the recordings of all the processes. Damage is left for `Recording::read` to report.
pub fn transactions<'r>(
    recordings: impl Iterator<Item = &'r Recording> + Clone,
) -> Result<Transactions> {
    Transactions::join(&|take| {
        for (process, Recording { path, .. }) in recordings.clone().enumerate() {
            let file = File::open(path).map_err(Error::file("read", path))?;
            let links = Reader::new(BufReader::new(file))
                .into_iter()
                .flat_map(Reader::links);
            links.flatten().for_each(|link| take(process, link));
        }
        Ok(())
    })
}

impl Recording {
    pub fn is_of_command(&self) -> bool {
        let directory = self
            .path
            .parent()
            .and_then(Path::file_name)
            .unwrap_or_default();
        directory.to_string_lossy().starts_with(COMMAND_PREFIX)
    }

    /// Hands over each finished call. A file that ends badly gives the calls before that, and a
    /// warning.
    pub fn read(
        &self,
        workspace: &Workspace,
        reporter: &Reporter,
        mut take: impl FnMut(Call) -> Result<()>,
    ) -> Result<()> {
        let file = File::open(&self.path).map_err(Error::file("read", &self.path))?;
        let mut count = 0;
        let problem = match Reader::new(BufReader::new(file)) {
            Ok(mut reader) => loop {
                match reader.next() {
                    None => return Ok(()),
                    Some(Ok(call)) => take(call)?,
                    Some(Err(problem)) => break problem,
                }
                count += 1;
            },
            Err(problem) => problem,
        };
        let shown = workspace.shown(&self.path);
        match problem {
            ReadError::Newer { found, supported } => Err(Error::new(
                format!(
                    "`{shown}` has format version {found}, and this cargo-selftest reads up to version {supported}"
                ),
                "upgrade cargo-selftest to the version of the `selftest` dependency; the file was left as it is",
            )),
            ReadError::Io(error) => Err(Error::file("read", &self.path)(error)),
            problem => {
                let message = format!(
                    "`{shown}`: {problem}; the {} before that will be used",
                    crate::report::plural(count, "call")
                );
                if !self.has_warned.replace(true) {
                    reporter.warn(message, "run `cargo selftest record` again for a whole recording, or delete the file");
                }
                Ok(())
            }
        }
    }
}
