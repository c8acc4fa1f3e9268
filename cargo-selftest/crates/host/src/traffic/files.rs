//! Notes the files that a recorded process finds, as they are before it changes them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use selftest_base::files::name_of;
use selftest_scenarios::trace::{Capture, Found, path_in};
use selftest_source::index::normalized;
use walkdir::WalkDir;

/// A scenario can read these as they are.
const SYSTEM: [&str; 10] = [
    "/bin", "/sbin", "/usr", "/lib", "/lib64", "/nix", "/etc", "/proc", "/sys", "/dev",
];
const MOST_FILES: usize = 200;
const LONGEST_FILE: u64 = 256 << 10;

pub struct Watcher<'w> {
    /// The target directory.
    pub ignored: &'w Path,
}

fn look_at(path: &Path) -> Option<Found> {
    if path.is_dir() {
        return Some(Found::Directory);
    }
    // A pipe would lose what is read from it. A database's journals belong to the old database.
    let is_journal = ["-wal", "-shm", "-journal"]
        .iter()
        .any(|end| name_of(path).ends_with(end));
    let mut bytes = Vec::new();
    (path.is_file() && !is_journal).then(|| {
        File::open(path)
            .ok()?
            .take(LONGEST_FILE)
            .read_to_end(&mut bytes)
            .ok()
    })??;
    Some(if bytes.starts_with(b"SQLite format 3\0") {
        Found::Sqlite
    } else {
        Found::File(bytes)
    })
}

impl Watcher<'_> {
    fn is_input(&self, capture: &Capture, path: &Path) -> bool {
        // Tests keep their files in the first of these, and a mirror is in the second.
        let is_data = ["tmp", "selftest"]
            .iter()
            .any(|name| path.starts_with(self.ignored.join(name)));
        let is_built = path.starts_with(self.ignored) && !is_data;
        let is_system = SYSTEM
            .iter()
            .any(|root| path.starts_with(root) && !capture.directory.starts_with(root));
        path.parent().is_some() && !is_built && !is_system
    }

    /// Notes the path, and what is in it down to this depth.
    fn note(&self, capture: &mut Capture, path: &Path, depth: usize) {
        let is_wanted = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.path().join("CACHEDIR.TAG").exists()
        };
        let entries = WalkDir::new(path)
            .max_depth(depth)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(is_wanted);
        for (position, entry) in entries.flatten().take(MOST_FILES).enumerate() {
            let path = normalized(entry.path());
            let is_its_own = path
                .ancestors()
                .any(|it| capture.written.contains(it) && !capture.found.contains_key(it));
            let has_room = position == 0 || capture.found.len() < MOST_FILES;
            if has_room
                && !is_its_own
                && !capture.found.contains_key(&path)
                && self.is_input(capture, &path)
            {
                capture
                    .found
                    .extend(look_at(&path).map(|found| (path, found)));
            }
        }
    }

    /// An argument or a variable may name a file that the program only asks about.
    pub fn named(&self, capture: &mut Capture, text: &str) {
        let path = normalized(&capture.directory.join(path_in(text)));
        if !text.is_empty() && self.is_input(capture, &path) {
            // All of a package is too much, and the program will open what it needs of that.
            self.note(
                capture,
                &path,
                if path.join("Cargo.toml").exists() {
                    0
                } else {
                    6
                },
            );
        }
    }

    pub fn reads(&self, capture: &mut Capture, path: &Path) {
        if self.is_input(capture, &normalized(path)) {
            self.note(capture, path, 1);
        }
    }

    pub fn writes(&self, capture: &mut Capture, path: &Path) {
        let path = normalized(path);
        if self.is_input(capture, &path) && capture.written.len() < 50 * MOST_FILES {
            path.ancestors()
                .take(2)
                .for_each(|existing| self.note(capture, existing, 0));
            capture.written.insert(path);
        }
    }
}
