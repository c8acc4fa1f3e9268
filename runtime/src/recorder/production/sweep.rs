//! Takes secrets that were learned late out of the finished files that are still in the directory.

use std::fs;
use std::io;
use std::path::Path;
use std::time::Instant;

use crate::recorder::sink::{may_have_secret, rewrite};
use crate::recording::Encoder;
use crate::recording::spool::Spool;
use crate::secrets::Secrets;

/// After a sweep there is none for so many times as long as it took, unless one cannot wait.
const REST_FACTOR: u32 = 100;

#[derive(Default)]
pub(super) struct Sweeper {
    /// A secret was learned since the last sweep.
    pub has_news: bool,
    rests_until: Option<Instant>,
}

impl Sweeper {
    pub fn run_if_due(&mut self, directory: &Path, secrets: &Secrets, cannot_wait: bool) {
        if !self.has_news {
            return;
        }
        let begun = Instant::now();
        if cannot_wait || self.rests_until.is_none_or(|until| begun >= until) {
            self.has_news = sweep(directory, secrets)
                .is_err_and(|error| error.kind() != io::ErrorKind::NotFound);
            self.rests_until = Some(begun + begun.elapsed() * REST_FACTOR);
        }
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
