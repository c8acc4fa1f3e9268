//! The files of one process, within the cap on their directory.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::time::Instant;

use super::{Production, Settings};
use crate::recorder::sink::Sink;
use crate::recording::spool::{LOCK, OPEN, Spool};
use crate::recording::{EXTENSION, Encoder};
use crate::secrets::Secrets;

const LARGEST: u64 = 8 << 20;
/// The cap has room for at least this many files, so that a dozen processes can share a directory.
const FEWEST: u64 = 32;

pub(super) struct Segments {
    production: &'static Production,
    process: String,
    encoder: Encoder,
    count: u64,
    open: Option<Segment>,
}

struct Segment {
    sink: Sink,
    path: PathBuf,
    begun: Instant,
    lock: File,
}

impl Segments {
    pub fn new(production: &'static Production, process: String) -> Segments {
        Segments {
            production,
            process,
            encoder: crate::lock(&production.lanes[0].waiting).0.sibling(),
            count: 0,
            open: None,
        }
    }

    /// A segment is finished before it passes this, unless one behaviour is larger.
    pub fn size(settings: &Settings) -> u64 {
        LARGEST.min(settings.disk / FEWEST)
    }

    /// How much more belongs in the open segment.
    pub fn room(&self) -> u64 {
        Segments::size(&self.production.settings)
            .saturating_sub(self.open.as_ref().map_or(0, |open| open.sink.bytes))
    }

    pub fn is_due(&self) -> bool {
        self.open
            .as_ref()
            .is_some_and(|open| open.begun.elapsed() >= self.production.settings.rotate)
    }

    pub fn sink(&mut self) -> Option<&mut Sink> {
        self.open.as_mut().map(|open| &mut open.sink)
    }

    /// The open one, or a new one.
    pub fn sink_or_new(&mut self) -> io::Result<&mut Sink> {
        let open = match self.open.take() {
            Some(open) => open,
            None => self.begin()?,
        };
        Ok(&mut self.open.insert(open).sink)
    }

    fn begin(&mut self) -> io::Result<Segment> {
        let (directory, settings) = (&self.production.directory, &self.production.settings);
        fs::create_dir_all(directory)?;
        let spool = Spool::enter(directory)?;
        // Taking a secret out needs a second copy for a moment.
        let reserved = (spool.open as u64 + 1) * 2 * Segments::size(settings);
        let room = settings.disk.checked_sub(reserved);
        let room =
            room.ok_or_else(|| io::Error::other("`disk` is too small for so many processes"))?;
        let mut used: u64 = spool.finished.iter().map(|(_, size)| size).sum();
        for (path, size) in &spool.finished {
            if used > room {
                // It may have been uploaded meanwhile.
                fs::remove_file(path)
                    .or_else(|error| if path.exists() { Err(error) } else { Ok(()) })?;
                used -= size;
            }
        }
        self.count += 1;
        let path = directory.join(format!("{}.{:08}.{OPEN}", self.process, self.count));
        let lock = File::create(path.with_extension(LOCK))?;
        lock.lock()?;
        let sink = Sink::create(path.clone(), self.encoder.sibling(), u64::MAX)?;
        Ok(Segment {
            sink,
            path,
            begun: Instant::now(),
            lock,
        })
    }

    /// A segment from which a secret cannot be taken out is deleted.
    pub fn finish(&mut self, secrets: &Secrets) -> io::Result<()> {
        let Some(Segment {
            mut sink,
            path,
            lock,
            ..
        }) = self.open.take()
        else {
            return Ok(());
        };
        let scrubbed = sink.rewrite_if_stale(secrets, true);
        let is_kept = sink.bytes > 0 && !sink.stale && !secrets.overflowed();
        drop(sink);
        let finished = match is_kept {
            true => fs::rename(&path, path.with_extension(EXTENSION)),
            false => fs::remove_file(&path),
        };
        drop(lock);
        _ = fs::remove_file(path.with_extension(LOCK));
        scrubbed.and(finished)
    }
}
