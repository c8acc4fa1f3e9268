//! The texts that a workspace's own files hold, and which a test may therefore repeat.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, OnceLock, PoisonError};

use walkdir::{DirEntry, WalkDir};

/// A larger file is data that nobody has read.
const LARGEST_FILE: u64 = 4 << 20;
const MOST_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct Known {
    /// The source's text literals, cut apart where a format has its braces.
    pieces: BTreeSet<String>,
    /// The literals and the files, one after another.
    all: String,
    paths: BTreeSet<PathBuf>,
    /// `all` in lower case and without `_`, computed when first needed.
    folded: OnceLock<String>,
    answers: Mutex<HashMap<String, bool>>,
}

impl Known {
    pub fn new(literals: &BTreeSet<String>, files: impl IntoIterator<Item = String>) -> Known {
        let mut all = String::new();
        for text in literals.iter().cloned().chain(files) {
            if all.len() >= MOST_BYTES {
                break;
            }
            all.extend([&text, "\0"]);
        }
        let pieces = literals
            .iter()
            .flat_map(|literal| literal.split(['{', '}']));
        Known {
            pieces: pieces
                .filter(|piece| !piece.is_empty())
                .map(str::to_owned)
                .collect(),
            all,
            ..Known::default()
        }
    }

    /// A file counts if git tracks it. Without git, only source and docs do, since any other may hold a developer's keys.
    pub fn load(root: &Path, literals: &BTreeSet<String>) -> Known {
        let paths = tracked(root).unwrap_or_else(|| sources(root));
        let is_wanted = |path: &&PathBuf| {
            let is_suite = path
                .parent()
                .is_some_and(|parent| parent.ends_with(selftest_cases::suite::DIRECTORY));
            !is_suite
                && !path.starts_with(root.join(selftest_cases::suite::scenario::RUNNER_DIRECTORY))
                && path.metadata().is_ok_and(|file| file.len() <= LARGEST_FILE)
        };
        let files = paths
            .iter()
            .filter(is_wanted)
            .filter_map(|path| std::fs::read(path).ok())
            // A store of contracts may be committed, and an old one may hold what must now be replaced.
            .filter(|bytes| !bytes.starts_with(b"{\n  \"checksum\": "));
        let known = Known::new(
            literals,
            files.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()),
        );
        Known {
            paths: paths.into_iter().collect(),
            ..known
        }
    }

    pub fn has_file(&self, path: &Path) -> bool {
        self.paths.contains(path)
    }

    /// Whether some file has it, as a whole or as a part.
    pub fn contains(&self, text: &str) -> bool {
        let answers = || self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        self.pieces.contains(text)
            || *answers()
                .entry(text.to_owned())
                .or_insert_with(|| self.all.contains(text))
    }

    /// Whether some file has the word, ignoring case and `_`, since serde may rename `days_left` to
    /// `daysLeft`.
    pub fn has_name(&self, word: &str) -> bool {
        let folded = self
            .folded
            .get_or_init(|| self.all.to_lowercase().replace('_', ""));
        folded.contains(&word.to_lowercase())
    }

    /// Where the text repeats a literal of the source, as one that `format!` made does.
    pub fn literals_in(&self, text: &str) -> Vec<Range<usize>> {
        let found = self
            .pieces
            .iter()
            .flat_map(|piece| text.match_indices(piece));
        found
            .map(|(start, piece)| start..start + piece.len())
            .collect()
    }
}

fn tracked(root: &Path) -> Option<Vec<PathBuf>> {
    let listed = Command::new("git")
        .args(["ls-files", "-z"])
        .current_dir(root)
        .output()
        .ok()?;
    let names = String::from_utf8_lossy(&listed.stdout);
    let paths = Vec::from_iter(names.split_terminator('\0').map(|name| root.join(name)));
    (!paths.is_empty()).then_some(paths)
}

fn sources(root: &Path) -> Vec<PathBuf> {
    let is_own = |entry: &DirEntry| {
        entry.depth() == 0
            || !(entry.file_name().to_string_lossy().starts_with('.')
                || entry.path().join("CACHEDIR.TAG").exists())
    };
    let paths = WalkDir::new(root)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_own)
        .flatten()
        .map(DirEntry::into_path);
    let is_source = |path: &PathBuf| {
        let mut parts = path.strip_prefix(root).unwrap_or(path).iter();
        path.extension()
            .is_some_and(|extension| extension == "rs" || extension == "md")
            || parts.any(|part| {
                ["benches", "examples", "src", "tests"]
                    .iter()
                    .any(|name| part == *name)
            })
    };
    paths.filter(is_source).collect()
}
