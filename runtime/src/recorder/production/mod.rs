//! Recording beside real traffic: sampled, within budgets, and with no I/O on the service's threads.

mod clock;
mod lane;
mod repeats;
mod segments;
mod settings;
mod sweep;
mod writer;

use std::borrow::Borrow;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use self::clock::Clock;
use self::lane::Lane;
pub(crate) use self::repeats::Repeats;
use self::segments::Segments;
pub(super) use self::settings::Settings;
use self::writer::Writer;
use super::process;
use crate::lock;
use crate::mix::mix;
use crate::recording::{Call, Encoder, Link, Signature, lanes};
use crate::secrets::Secrets;

/// While the directory has a file of this name, nothing is recorded.
const PAUSE_FILE: &str = "paused";
/// A lane that has this much is written while it is still in the cache.
const WAKING_BYTES: usize = 512 << 10;
/// The time to record that is left unused is saved up for this long.
const SAVED_FOR: Duration = Duration::from_secs(4);
/// An exit waits no longer for the last segment.
const LAST_WRITE: Duration = Duration::from_secs(2);

pub(crate) struct Production {
    settings: Settings,
    directory: PathBuf,
    lanes: Vec<Lane>,
    lane_bytes: usize,
    pub(super) clock: Clock,
    seed: u64,
    /// The nanoseconds that recording may still take.
    credit: AtomicI64,
    is_switched_off: AtomicBool,
    is_closing: AtomicBool,
    writer: OnceLock<JoinHandle<()>>,
}

/// Charges the time for which it lives.
pub(crate) struct Meter<'p>(&'p AtomicI64, Instant);

impl Drop for Meter<'_> {
    fn drop(&mut self) {
        self.0
            .fetch_sub(self.1.elapsed().as_nanos() as i64, Relaxed);
    }
}

impl Production {
    pub(super) fn new(directory: PathBuf, settings: Settings, seed: u64) -> Production {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let (count, encoder) = (
            (2 * cores).next_power_of_two().min(lanes::MOST),
            Encoder::default(),
        );
        let production = Production {
            settings,
            lanes: (0..count).map(|_| Lane::new(encoder.sibling())).collect(),
            // Each has a second buffer that is being written, and a buffer may be twice as large as it is full.
            lane_bytes: settings.memory / count / 4,
            clock: Clock::new(),
            seed,
            credit: AtomicI64::new(0),
            is_switched_off: AtomicBool::new(directory.join(PAUSE_FILE).exists()),
            is_closing: AtomicBool::new(false),
            writer: OnceLock::new(),
            directory,
        };
        production.earn(SAVED_FOR);
        production
    }

    pub(super) fn start(
        &'static self,
        secrets: &'static Secrets,
        process: String,
    ) -> io::Result<()> {
        let writer = Writer::new(self, secrets, process);
        let builder = thread::Builder::new().name("selftest-recorder".to_owned());
        _ = (self.writer).set(process::without_signals(|| {
            builder.spawn(move || writer.run())
        })?);
        Ok(())
    }

    fn lane(&self, thread: u64) -> &Lane {
        &self.lanes[thread as usize & (self.lanes.len() - 1)]
    }

    pub(super) fn is_switched_off(&self) -> bool {
        self.is_switched_off.load(Relaxed)
    }

    /// Whether to record the thread's behaviour of this number.
    pub(super) fn takes(&self, thread: u64, number: u64, repeats: &Repeats) -> bool {
        let draw = mix(self.seed ^ thread.rotate_left(40) ^ number);
        let is_drawn =
            self.settings.sample >= 1.0 || (draw as f64) < self.settings.sample * u64::MAX as f64;
        if !is_drawn || self.settings.cpu >= 1.0 {
            return is_drawn;
        }
        let most = SAVED_FOR.as_nanos() as f64 * self.settings.cpu;
        let has_time = self.credit.load(Relaxed) as f64 > most * repeats.share_to_leave();
        match has_time {
            true => repeats.count(),
            false => self.note_dropped(thread),
        }
        has_time
    }

    pub(super) fn meter(&self) -> Option<Meter<'_>> {
        (self.settings.cpu < 1.0).then(|| Meter(&self.credit, Instant::now()))
    }

    fn earn(&self, elapsed: Duration) {
        let share = |time: Duration| (time.as_nanos() as f64 * self.settings.cpu) as i64;
        // A thread that was put aside while it was metered must not stop the recording for long.
        let most = share(SAVED_FOR);
        _ = self.credit.fetch_update(Relaxed, Relaxed, |credit| {
            Some((credit.max(-most) + share(elapsed)).min(most))
        });
    }

    pub(super) fn note_dropped(&self, thread: u64) {
        self.lane(thread).dropped.fetch_add(1, Relaxed);
    }

    pub(super) fn dropped(&self) -> u64 {
        self.lanes
            .iter()
            .map(|lane| lane.dropped.load(Relaxed))
            .sum()
    }

    /// Keeps all of it or none.
    pub(super) fn append(
        &self,
        thread: u64,
        calls: &mut [Call<impl Borrow<Arc<Signature>>>],
        links: &[Link],
        secrets: &Secrets,
    ) {
        let ended = calls.last().map_or(0, |call| call.end);
        let mut lane = lock(&self.lane(thread).waiting);
        let (encoder, waiting) = &mut *lane;
        let (start, had) = (waiting.frames.len(), waiting.bytes());
        let most = (start + self.lane_bytes.saturating_sub(had))
            .min(start + Segments::size(&self.settings) as usize);
        for link in links {
            encoder.build_link(link);
            encoder.append(&mut waiting.frames);
        }
        let count = calls.len();
        for (at, call) in calls.iter_mut().enumerate() {
            if waiting.frames.len() <= most {
                secrets.scrub(call);
                encoder.build_call(call, at + 1 == count);
                encoder.append(&mut waiting.frames);
            }
        }
        if waiting.frames.len() > most || secrets.overflowed() {
            waiting.frames.truncate(start);
            return self.note_dropped(thread);
        }
        waiting.end(ended);
        let is_filling =
            (had + 1..=waiting.bytes()).contains(&(self.lane_bytes / 4).min(WAKING_BYTES));
        drop(lane);
        if is_filling && let Some(writer) = self.writer.get() {
            writer.thread().unpark();
        }
    }

    /// Finishes the last segment.
    pub(super) fn close(&self) {
        self.is_closing.store(true, SeqCst);
        if let Some(writer) = self.writer.get() {
            writer.thread().unpark();
            // A thread cannot be joined with a time limit.
            let asked = Instant::now();
            while !writer.is_finished() && asked.elapsed() < LAST_WRITE {
                thread::sleep(Duration::from_millis(1));
            }
        }
    }
}
