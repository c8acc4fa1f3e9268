//! The thread that does all the I/O, so that no call of the service waits for a disk.

use std::io;
use std::path::PathBuf;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use super::lane::{Behaviours, merged};
use super::segments::Segments;
use super::{PAUSE_FILE, Production};
use crate::lock;
use crate::recorder::warn;
use crate::recording::Encoder;
use crate::secrets::Secrets;

/// A process that is killed loses what ended in about this long.
const TICK: Duration = Duration::from_millis(20);
/// After a failure, the disk is left alone for this long.
const REST: Duration = Duration::from_secs(1);
/// Larger writes gain nothing, and would need a larger buffer.
const CHUNK_BYTES: usize = 128 << 10;

pub(super) struct Writer {
    production: &'static Production,
    secrets: &'static Secrets,
    segments: Segments,
    switch: PathBuf,
    chunk: Vec<u8>,
    /// How many behaviours the chunk has.
    behaviours: u64,
    /// How many of the dropped ones a segment tells of.
    told: u64,
    /// What was taken from the lanes may hold a secret that was learned since.
    is_suspect: bool,
    failed: Option<Instant>,
}

impl Writer {
    pub fn new(
        production: &'static Production,
        secrets: &'static Secrets,
        process: String,
    ) -> Writer {
        let (directory, encoder) = (
            &production.directory,
            lock(&production.lanes[0].waiting).0.sibling(),
        );
        Writer {
            production,
            secrets,
            segments: Segments::new(directory.clone(), process, production.settings, encoder),
            switch: directory.join(PAUSE_FILE),
            chunk: Vec::new(),
            behaviours: 0,
            told: 0,
            is_suspect: false,
            failed: None,
        }
    }

    pub fn run(mut self) {
        let production = self.production;
        let mut taken: Vec<Behaviours> = production
            .lanes
            .iter()
            .map(|_| Behaviours::default())
            .collect();
        let mut last = Instant::now();
        loop {
            let is_last = production.is_closing.load(SeqCst);
            // First the news and then the lanes, which scrub under their lock: so no secret slips between.
            self.is_suspect = self.secrets.take_news();
            // All at once, so that no behaviour is written after one that followed from it.
            let mut lanes: Vec<_> = production
                .lanes
                .iter()
                .map(|lane| lock(&lane.waiting))
                .collect();
            lanes
                .iter_mut()
                .zip(&mut taken)
                .for_each(|(lane, taken)| std::mem::swap(&mut lane.1, taken));
            drop(lanes);
            let busy = production.meter();
            self.write(&taken, is_last);
            drop(busy);
            taken.iter_mut().for_each(Behaviours::clear);
            if is_last {
                return;
            }
            std::thread::park_timeout(TICK);
            production.earn(std::mem::replace(&mut last, Instant::now()).elapsed());
            production
                .is_switched_off
                .store(self.switch.exists(), Relaxed);
        }
    }

    fn write(&mut self, taken: &[Behaviours], is_last: bool) {
        if let Some(sink) = self.segments.sink().filter(|_| self.is_suspect) {
            sink.suspect();
        }
        for frames in merged(taken) {
            let is_full = (self.chunk.len() + frames.len()) as u64 > self.segments.room();
            if is_full || self.chunk.len() >= CHUNK_BYTES {
                self.flush();
            }
            if is_full {
                self.finish();
            }
            self.chunk.extend_from_slice(frames);
            self.behaviours += 1;
        }
        let must_forget = self.secrets.are_many();
        let is_over = is_last || must_forget || self.segments.is_due();
        if self.behaviours > 0 || is_over {
            self.flush();
        }
        match self.segments.sink() {
            _ if is_over => self.finish(),
            Some(sink) => {
                _ = sink
                    .rewrite_if_stale(self.secrets, false)
                    .map_err(|error| self.fail(&error))
            }
            None => {}
        }
        if must_forget {
            self.secrets.forget_old();
        }
    }

    fn flush(&mut self) {
        let dropped = self.production.dropped();
        if dropped > self.told {
            Encoder::default().encode_dropped(dropped - self.told, &mut self.chunk);
        }
        let is_resting = self.failed.is_some_and(|failed| failed.elapsed() < REST);
        let written = (!self.chunk.is_empty() && !is_resting).then(|| {
            let sink = self.segments.sink_or_new()?;
            if self.is_suspect {
                sink.suspect();
            }
            sink.append_frames(&self.chunk)
        });
        match written {
            Some(Ok(())) => (self.told, self.behaviours) = (dropped, 0),
            Some(Err(error)) => self.fail(&error),
            None => {}
        }
        self.production.lanes[0]
            .dropped
            .fetch_add(std::mem::take(&mut self.behaviours), Relaxed);
        self.chunk.clear();
    }

    fn finish(&mut self) {
        if let Err(error) = self.segments.finish(self.secrets) {
            self.fail(&error);
        }
    }

    fn fail(&mut self, error: &io::Error) {
        _ = self.segments.finish(self.secrets);
        if self.failed.replace(Instant::now()).is_none() {
            warn(format_args!(
                "cannot record into {}: {error}; behaviours are dropped and counted for as long as that lasts",
                self.production.directory.display()
            ));
        }
    }
}
