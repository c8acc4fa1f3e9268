//! The directory that processes in production record into.
//!
//! A process writes `PROCESS.NUMBER.open` while it holds a lock on `PROCESS.NUMBER.lock`, and then
//! renames it to `PROCESS.NUMBER.rec`, which changes again only to lose a secret, and then in one step.
//! While a process knows a secret that the finished files may still have, it locks the number 0.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::EXTENSION;
use crate::sort::sort_by;

/// The extension of a segment that is being written, or whose process was killed.
pub const OPEN: &str = "open";
pub(crate) const LOCK: &str = "lock";
pub(crate) const SCRATCH: &str = "tmp";

/// What the name of the lock with the number 0 ends in.
pub(crate) const UNSWEPT: &str = ".0.lock";

/// The same for all the segments of one process. `None` if the name is not that of a segment.
pub fn process_of(segment: &Path) -> Option<&str> {
    let (process, number) = segment.file_stem()?.to_str()?.split_once('.')?;
    let is_ours = process.contains('-')
        && process
            .bytes()
            .all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
        && number.parse::<u64>().is_ok();
    is_ours.then_some(process)
}

/// While it lives, no other process begins, adopts or deletes a segment here.
pub struct Spool {
    /// The oldest first, each with its size.
    pub finished: Vec<(PathBuf, u64)>,
    /// How many segments living processes are writing.
    pub open: usize,
    /// The locks of the processes that have yet to take a secret out of the finished files.
    unswept: Vec<PathBuf>,
    lock: File,
}

impl Spool {
    /// Finishes the segments of processes that are gone.
    pub fn enter(directory: &Path) -> io::Result<Spool> {
        // On Unix the directory itself can be locked, whoever made it and however full its disk is.
        let lock = match cfg!(unix) {
            true => File::open(directory)?,
            false => File::create(directory.join(".lock"))?,
        };
        lock.lock()?;
        let mut paths = Vec::new();
        for entry in fs::read_dir(directory)? {
            paths.push(entry?.path());
        }
        let (mut finished, mut open, mut unswept) = (Vec::new(), 0, Vec::new());
        for path in paths.iter().filter(|path| process_of(path).is_some()) {
            let is_held = || match File::open(path.with_extension(LOCK)) {
                Ok(lock) => lock.try_lock().is_err(),
                Err(error) => error.kind() != io::ErrorKind::NotFound,
            };
            let whole = path.with_extension(EXTENSION);
            match path.extension().and_then(|extension| extension.to_str()) {
                Some(OPEN) if is_held() => open += 1,
                // Its process may just have done so itself.
                Some(OPEN) => finished.extend(fs::rename(path, &whole).is_ok().then_some(whole)),
                Some(LOCK | SCRATCH) if !is_held() => _ = fs::remove_file(path),
                Some(LOCK) if path.to_string_lossy().ends_with(UNSWEPT) => {
                    unswept.push(path.clone())
                }
                Some(EXTENSION) => finished.push(whole),
                _ => {}
            }
        }
        let described = |path: PathBuf| {
            let metadata = fs::metadata(&path).ok()?;
            Some((metadata.modified().ok()?, path, metadata.len()))
        };
        let mut finished: Vec<(SystemTime, PathBuf, u64)> =
            finished.into_iter().filter_map(described).collect();
        sort_by(&mut finished, Ord::cmp);
        Ok(Spool {
            finished: finished
                .into_iter()
                .map(|(_, path, size)| (path, size))
                .collect(),
            open,
            unswept,
            lock,
        })
    }

    /// The finished files, once every process has taken out of them the secrets that it knows now.
    pub fn into_swept(self) -> io::Result<Vec<(PathBuf, u64)>> {
        // A sweep has to enter the directory.
        drop(self.lock);
        for path in self.unswept {
            match File::open(path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                lock => lock?.lock_shared()?,
            }
        }
        Ok(self.finished)
    }
}
