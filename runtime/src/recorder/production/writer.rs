//! The thread that does all the I/O, so that no call of the service waits for a disk.

use std::io;
use std::path::PathBuf;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use super::lane::{Batch, Behaviours};
use super::segments::Segments;
use super::sweep::Sweeper;
use super::{PAUSE_FILE, Production};
use crate::lock;
use crate::recorder::warn;
use crate::secrets::Secrets;

/// A process that is killed loses what ended in about this long. More rounds would use up the time budget.
const TICK: Duration = Duration::from_millis(100);
/// After a failure, the disk is left alone for this long.
const REST: Duration = Duration::from_secs(1);
/// Larger writes gain nothing, and a reader holds a whole batch.
const BATCH_BYTES: u64 = 1 << 20;

pub(super) struct Writer {
    production: &'static Production,
    secrets: &'static Secrets,
    segments: Segments,
    sweeper: Sweeper,
    switch: PathBuf,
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
        let directory = &production.directory;
        Writer {
            production,
            secrets,
            sweeper: Sweeper::new(directory, &process),
            segments: Segments::new(production, process),
            switch: directory.join(PAUSE_FILE),
            told: 0,
            is_suspect: false,
            failed: None,
        }
    }

    pub fn run(mut self) {
        let production = self.production;
        let mut taken = vec![Behaviours::default(); production.lanes.len()];
        let mut last = Instant::now();
        loop {
            let busy = production.meter();
            let is_last = production.is_closing.load(SeqCst);
            (production.is_switched_off).store(self.switch.exists(), Relaxed);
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
            self.write(&taken, is_last);
            taken.iter_mut().for_each(Behaviours::clear);
            if is_last {
                return;
            }
            drop(busy);
            std::thread::park_timeout(TICK);
            production.earn(std::mem::replace(&mut last, Instant::now()).elapsed());
        }
    }

    fn write(&mut self, taken: &[Behaviours], is_last: bool) {
        if let Some(sink) = self.segments.sink() {
            sink.stale |= self.is_suspect;
        }
        let mut from = 0;
        while let Some(batch) = Batch::next(taken, from, self.segments.room().min(BATCH_BYTES)) {
            if batch.bytes > self.segments.room() {
                self.finish();
            }
            self.flush(&batch);
            from = batch.until;
        }
        let must_forget = self.secrets.are_many();
        let is_over = is_last || must_forget || self.segments.is_due();
        if is_over {
            self.flush(&Batch::default());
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
        self.sweeper.has_news |= self.is_suspect;
        (self.sweeper).run_if_due(
            &self.production.directory,
            self.secrets,
            is_last || must_forget,
        );
        if must_forget {
            self.secrets.forget_old();
        }
    }

    fn flush(&mut self, batch: &Batch<'_>) {
        let dropped = self.production.dropped();
        let is_resting = self.failed.is_some_and(|failed| failed.elapsed() < REST);
        let has_news = batch.behaviours > 0 || dropped > self.told;
        let written = (has_news && !is_resting).then(|| {
            let sink = self.segments.sink_or_new()?;
            sink.stale |= self.is_suspect;
            sink.append_lanes(&batch.lanes, dropped - self.told)
        });
        match written {
            Some(Ok(())) => return self.told = dropped,
            Some(Err(error)) => self.fail(&error),
            None => {}
        }
        (self.production.lanes[0].dropped).fetch_add(batch.behaviours, Relaxed);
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
