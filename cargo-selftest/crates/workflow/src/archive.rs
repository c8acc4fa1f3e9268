//! The recordings under `target/selftest/recordings/`: a directory for each package's tests, and one
//! for each recorded command or fleet.

use std::collections::BTreeSet;
use std::fs::File;
use std::hash::{Hash, Hasher};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use cargo_metadata::Package;
use selftest::recording::{self, Call, ReadError, Reader, spool};
use selftest_base::exit::{Error, Result};
use selftest_base::graph::reachable;
use selftest_base::text::plural;
use selftest_base::{files, parallel};
use selftest_cases::suite;
use selftest_events::Reporter;
use selftest_host::build::Cargo;
use selftest_host::workspace::{Workspace, package_dir};
use selftest_models::learn::Shard;
use selftest_models::transactions::Transactions;

/// Written beside a recording of tests that passed. It tells which source they had.
pub const STAMP: &str = "stamp";

/// What the directory of a recorded command starts with.
pub const COMMAND_PREFIX: &str = "command-";

/// The same for that of a package's tests.
const TESTS_PREFIX: &str = "tests-";

/// A larger recording is decoded on a thread of its own.
const LEAST_READ_AHEAD: u64 = 1 << 16;

/// What one process recorded.
pub struct Recording {
    /// Its files in the order of writing. Only a process in production writes more than one.
    files: Vec<PathBuf>,
    /// Whether it is a recording of tests that passed.
    pub from_tests: bool,
    flaws: OnceLock<Flaws>,
    /// A recording is read several times, but its damage is to be reported only once.
    has_warned: AtomicBool,
}

#[derive(Default)]
struct Flaws {
    damage: Vec<String>,
    dropped: u64,
}

pub fn root(workspace: &Workspace) -> PathBuf {
    workspace.scratch().join("recordings")
}

pub fn of_tests(cargo: Cargo) -> PathBuf {
    root(cargo.workspace).join(format!("{TESTS_PREFIX}{}", cargo.package.name))
}

/// Every process's recording under `directory`.
pub fn list(directory: &Path) -> Vec<Recording> {
    let paths = walkdir::WalkDir::new(directory)
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .map(walkdir::DirEntry::into_path);
    let is_recording =
        |path: &PathBuf| match path.extension().and_then(|extension| extension.to_str()) {
            Some(recording::EXTENSION) => true,
            Some(spool::OPEN) => spool::process_of(path).is_some(),
            _ => false,
        };
    let paths: Vec<PathBuf> = paths.filter(is_recording).collect();
    let are_of_one = |one: &PathBuf, other: &PathBuf| {
        one.parent() == other.parent()
            && spool::process_of(one)
                .is_some_and(|process| spool::process_of(other) == Some(process))
    };
    let recording = |files: &[PathBuf]| Recording {
        from_tests: files[0].with_file_name(STAMP).exists(),
        files: files.to_vec(),
        flaws: OnceLock::new(),
        has_warned: AtomicBool::new(false),
    };
    paths.chunk_by(are_of_one).map(recording).collect()
}

/// The package, and the local ones that it or its tests are built from.
fn with_dependencies<'w>(workspace: &'w Workspace, package: &'w Package) -> Vec<&'w Package> {
    let needed = reachable([&package.id], |id| {
        let direct = workspace
            .dependencies(&workspace.metadata[id])
            .into_values();
        Vec::from_iter(direct.filter(|it| it.source.is_none()).map(|it| &it.id))
    });
    let is_needed =
        |it: &&Package| needed.contains(&it.id) && it.name != suite::scenario::RUNNER_PACKAGE;
    workspace.local_packages().filter(is_needed).collect()
}

/// Adds the files under `directory`, less `skipped`. A fresh checkout has new times, so those count only for large files.
pub fn hash_files(directory: &Path, skipped: &[PathBuf], hasher: &mut impl Hasher) {
    const LARGEST_READ: u64 = 1 << 20;
    let is_source = |entry: &walkdir::DirEntry| {
        let is_apart = entry.path().join("CACHEDIR.TAG").exists();
        let is_junk = entry.file_name().to_string_lossy().starts_with('.') || is_apart;
        (entry.depth() == 0 || !is_junk) && !skipped.iter().any(|path| path == entry.path())
    };
    let walk = walkdir::WalkDir::new(directory).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(is_source).flatten() {
        let Some(file) = std::fs::metadata(entry.path())
            .ok()
            .filter(|it| it.is_file())
        else {
            continue;
        };
        entry.path().strip_prefix(directory).ok().hash(hasher);
        match file.len() <= LARGEST_READ || files::has_extension(entry.path(), "rs") {
            true => std::fs::read(entry.path()).ok().hash(hasher),
            false => (file.len(), file.modified().ok()).hash(hasher),
        }
    }
}

/// A digest that changes with any file that a test of the package could depend on, and with the features.
pub fn stamp(cargo: Cargo) -> String {
    let (workspace, mut hasher) = (cargo.workspace, std::hash::DefaultHasher::new());
    env!("CARGO_PKG_VERSION").hash(&mut hasher);
    // A mirror's manifests and lock file stay the same when the suite's target is added to the user's.
    let root = workspace.metadata.workspace_root.as_std_path();
    ["Cargo.toml", "Cargo.lock"]
        .map(|name| std::fs::read(root.join(name)).ok())
        .hash(&mut hasher);
    for package in with_dependencies(workspace, cargo.package) {
        let directory = package_dir(package);
        let others = workspace
            .local_packages()
            .map(package_dir)
            .filter(|it| *it != directory)
            .map(Path::to_owned);
        let ours = [
            directory.join(suite::DIRECTORY),
            directory.join(suite::ROOT),
            directory.join(selftest_host::build::PRIVATE_ROOT),
            workspace.metadata.target_directory.clone().into(),
        ];
        hash_files(directory, &Vec::from_iter(others.chain(ours)), &mut hasher);
        // `include_str!`, `#[path]` and build scripts reach files beside the package.
        let reached = selftest_host::load::upward_paths(package).into_iter();
        let is_beside =
            |path: &PathBuf| !path.starts_with(directory) && !directory.starts_with(path);
        for path in BTreeSet::from_iter(reached.map(|(path, _)| path).filter(is_beside)) {
            let ours = [path.join(suite::DIRECTORY), root.join("target")];
            if !path.starts_with(&ours[1]) {
                hash_files(&path, &ours, &mut hasher);
            }
        }
        workspace.features(package).hash(&mut hasher);
    }
    format!("{:016x}\n", hasher.finish())
}

/// Tells the recordings of commands and fleets from any others. It is `None` if there is none.
pub fn digest_of_runs(workspace: &Workspace) -> Option<u64> {
    let is_of_run = |path: &PathBuf| !files::name_of(path).starts_with(TESTS_PREFIX);
    let entries = files::entries(&root(workspace))
        .filter(is_of_run)
        .flat_map(walkdir::WalkDir::new)
        .flatten();
    let sizes = entries.filter_map(|entry| {
        Some((
            entry.metadata().ok().filter(|it| it.is_file())?.len(),
            entry.into_path(),
        ))
    });
    Some(BTreeSet::from_iter(sizes))
        .filter(|it| !it.is_empty())
        .map(selftest_base::hash::hash)
}

/// Reads the recordings anew for each pass that the models make over them, in a shard for each core.
pub struct Passes<'r> {
    shards: Vec<Shard<'r>>,
    recordings: &'r [&'r Recording],
    reporter: &'r Reporter,
}

pub fn passes<'r>(cargo: Cargo<'r>, recordings: &'r [&'r Recording]) -> Passes<'r> {
    let sizes: Vec<u64> = recordings
        .iter()
        .map(|recording| recording.bytes())
        .collect();
    let cores = std::thread::available_parallelism().map_or(1, usize::from) as u64;
    let (share, mut before) = (sizes.iter().sum::<u64>() / cores + 1, 0);
    let mut parts = vec![Vec::new(); cores as usize];
    for (recording, size) in recordings.iter().zip(sizes) {
        parts[((before + size / 2) / share) as usize].push(*recording);
        before += size;
    }
    let shard = |part: Vec<&'r Recording>| -> Shard<'r> {
        Box::new(move |take| {
            part.iter().try_for_each(|recording| {
                recording.scan(cargo.workspace, |call| take(Some(call)))?;
                take(None)
            })
        })
    };
    parts.retain(|part| !part.is_empty());
    Passes {
        shards: parts.into_iter().map(shard).collect(),
        recordings,
        reporter: cargo.reporter,
    }
}

impl<'r> std::ops::Deref for Passes<'r> {
    type Target = [Shard<'r>];

    fn deref(&self) -> &[Shard<'r>] {
        &self.shards
    }
}

/// The shards run on other threads, which cannot use the reporter, so damage is reported here.
impl Drop for Passes<'_> {
    fn drop(&mut self) {
        self.recordings
            .iter()
            .for_each(|recording| recording.warn(self.reporter));
    }
}

/// Joins the recordings of all the processes. Damage is left for `Recording::read` to report.
pub fn transactions<'r>(
    recordings: impl Iterator<Item = &'r Recording> + Clone,
) -> Result<Transactions> {
    Transactions::join(&|take| {
        for (process, recording) in recordings.clone().enumerate() {
            for path in &recording.files {
                let file = File::open(path).map_err(Error::file("read", path))?;
                let links = Reader::new(BufReader::new(file))
                    .into_iter()
                    .flat_map(Reader::links);
                links.flatten().for_each(|link| take(process, link));
            }
        }
        Ok(())
    })
}

/// Says how many behaviours the recorders dropped, of the recordings that have been read.
pub fn report_dropped(recordings: &[Recording], reporter: &Reporter) {
    let flaws = recordings
        .iter()
        .filter_map(|recording| recording.flaws.get());
    let dropped = flaws.fold(0, |sum, flaws| flaws.dropped.saturating_add(sum)) as usize;
    reporter.count("behaviours_dropped", dropped);
    if dropped > 0 {
        reporter.note(format!(
            "to stay within its budgets, the recorder dropped {}",
            plural(dropped, "behaviour")
        ));
    }
}

impl Recording {
    pub fn is_of_command(&self) -> bool {
        let mut directory = self.files[0].parent().into_iter();
        directory.any(|directory| files::name_of(directory).starts_with(COMMAND_PREFIX))
    }

    pub fn is_in(&self, directory: &Path) -> bool {
        self.files[0].starts_with(directory)
    }

    pub fn bytes(&self) -> u64 {
        self.files
            .iter()
            .flat_map(std::fs::metadata)
            .map(|metadata| metadata.len())
            .sum()
    }

    /// Hands over each finished call. A file that ends badly gives the calls before that, and a
    /// warning.
    pub fn read(
        &self,
        workspace: &Workspace,
        reporter: &Reporter,
        take: impl FnMut(Call) -> Result<()>,
    ) -> Result<()> {
        self.scan(workspace, take).map(|()| self.warn(reporter))
    }

    fn warn(&self, reporter: &Reporter) {
        let Some(flaws) = self.flaws.get() else {
            return;
        };
        if self.has_warned.swap(true, Relaxed) {
            return;
        }
        for message in &flaws.damage {
            reporter.warn(
                message.clone(),
                "run `cargo selftest record` again for a whole recording, or delete the file",
            );
        }
    }

    fn scan(&self, workspace: &Workspace, mut take: impl FnMut(Call) -> Result<()>) -> Result<()> {
        match self.bytes() < LEAST_READ_AHEAD {
            true => self.decode(workspace, &mut take),
            false => parallel::ahead(|give| self.decode(workspace, give), &mut take),
        }
    }

    fn decode(
        &self,
        workspace: &Workspace,
        take: &mut dyn FnMut(Call) -> Result<()>,
    ) -> Result<()> {
        let mut flaws = Flaws::default();
        for path in &self.files {
            let file = File::open(path).map_err(Error::file("read", path))?;
            let (mut count, mut problem) = (0, None);
            match Reader::new(BufReader::with_capacity(1 << 16, file)) {
                Ok(mut reader) => {
                    for call in reader.by_ref() {
                        let Ok(call) = call.map_err(|error| problem = Some(error)) else {
                            break;
                        };
                        take(call)?;
                        count += 1;
                    }
                    flaws.dropped = flaws.dropped.saturating_add(reader.dropped());
                }
                Err(error) => problem = Some(error),
            }
            let shown = workspace.shown(path);
            match problem {
                None => {}
                Some(ReadError::Newer { found, supported }) => {
                    return Err(Error::newer_format(&shown, found, supported));
                }
                Some(ReadError::Io(error)) => return Err(Error::file("read", path)(error)),
                Some(problem) => flaws.damage.push(format!(
                    "`{shown}`: {problem}; the {} before that will be used",
                    plural(count, "call")
                )),
            }
        }
        _ = self.flaws.set(flaws);
        Ok(())
    }
}
