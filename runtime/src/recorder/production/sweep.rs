//! Takes secrets that were learned late out of the finished files that are still in the directory.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use crate::recorder::sink::{may_have_secret, rewrite};
use crate::recording::Encoder;
use crate::recording::spool::{Spool, UNSWEPT};
use crate::secrets::Secrets;

/// After a sweep there is none for so many times as long as it took, unless one cannot wait.
const REST_FACTOR: u32 = 100;

pub(super) struct Sweeper {
    /// A secret was learned since the last sweep.
    pub has_news: bool,
    rests_until: Option<Instant>,
    /// While a sweep is put off, this file is locked, and `upload` waits for it.
    notice: PathBuf,
    lock: Option<File>,
}

impl Sweeper {
    pub fn new(directory: &Path, process: &str) -> Sweeper {
        Sweeper {
            has_news: false,
            rests_until: None,
            notice: directory.join(format!("{process}{UNSWEPT}")),
            lock: None,
        }
    }

    pub fn run_if_due(&mut self, directory: &Path, secrets: &Secrets, cannot_wait: bool) {
        if !self.has_news {
            return;
        }
        let begun = Instant::now();
        if cannot_wait || self.rests_until.is_none_or(|until| begun >= until) {
            self.has_news = sweep(directory, secrets)
                .is_err_and(|error| error.kind() != io::ErrorKind::NotFound);
            self.rests_until = Some(begun + begun.elapsed() * REST_FACTOR);
            if self.lock.take().is_some() {
                _ = fs::remove_file(&self.notice);
            }
        } else if self.lock.is_none() {
            self.lock = self.give_notice(directory).ok();
        }
    }

    fn give_notice(&self, directory: &Path) -> io::Result<File> {
        // Another process would delete a lock that is not yet held.
        let _spool = Spool::enter(directory)?;
        let lock = File::create(&self.notice)?;
        lock.lock().map(|()| lock)
    }
}

fn sweep(directory: &Path, secrets: &Secrets) -> io::Result<()> {
    // While it is held, no other process rewrites a file or deletes our copy of one.
    let spool = Spool::enter(directory)?;
    // The newest are the likeliest to have it, and an exit does not wait for long.
    for (path, _) in spool.finished.iter().rev() {
        // A file that cannot be read is another user's, or has been uploaded meanwhile.
        if may_have_secret(path, secrets).unwrap_or(false) && clean(path, secrets).is_err() {
            _ = fs::remove_file(path);
        }
    }
    Ok(())
}

fn clean(path: &Path, secrets: &Secrets) -> io::Result<()> {
    let modified = fs::metadata(path)?.modified()?;
    let file = rewrite(path, &mut Encoder::default(), secrets)?;
    // The cap on the directory deletes the oldest first.
    file.set_modified(modified)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn no_file_is_handed_on_while_a_sweep_is_put_off() {
        let (directory, secrets) = (tempfile::tempdir().unwrap(), Secrets::for_messages());
        let mut sweeper = Sweeper::new(directory.path(), "a-1");
        sweeper.has_news = true;
        sweeper.rests_until = Some(Instant::now() + Duration::from_secs(600));
        sweeper.run_if_due(directory.path(), &secrets, false);

        let spool = Spool::enter(directory.path()).unwrap();
        let uploader = std::thread::spawn(|| spool.into_swept());
        std::thread::sleep(Duration::from_millis(100));
        assert!(!uploader.is_finished());
        sweeper.run_if_due(directory.path(), &secrets, true);
        uploader.join().unwrap().unwrap();
        assert_eq!(fs::read_dir(&directory).unwrap().count(), 0);
    }
}
