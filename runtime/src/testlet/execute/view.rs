//! What signals, the system and the plant see of a run.

use std::rc::Rc;
use std::time::Duration;

use super::board::{Board, Writer};
use super::give_up;
use crate::testlet::channel::{Channel, rounded};

/// The share of an instant by which a time may be off, as `0.1 + 0.2` is, and still mean it.
const SLACK: f64 = 1e-6;

/// In instants a second. Time is a count of instants, so it cannot drift.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate(pub f64);

impl Rate {
    #[inline]
    pub fn seconds(self, instants: u64) -> f64 {
        instants as i64 as f64 / self.0
    }

    /// The fewest that last this long.
    #[inline]
    pub fn instants(self, seconds: f64) -> u64 {
        (seconds * self.0 + (1.0 - SLACK)) as u64
    }

    /// The most that last no longer.
    pub fn instants_within(self, seconds: f64) -> u64 {
        (seconds * self.0 + SLACK) as u64
    }
}

/// Where in a testlet something stands.
#[derive(Clone, Default)]
pub struct Place {
    /// The first instant of its phase.
    pub start: u64,
    /// The keys of local channels, each with the key that it has here. The innermost is last.
    locals: Vec<(u64, u64)>,
}

impl Place {
    pub fn key(&self, key: u64) -> u64 {
        self.locals
            .iter()
            .rfind(|local| local.0 == key)
            .map_or(key, |local| local.1)
    }

    pub(in crate::testlet) fn with_local<T>(
        &self,
        local: &Rc<(crate::testlet::channel::Column, T)>,
    ) -> Place {
        let (mut inner, key) = (self.clone(), local.0.key);
        let outer = self.locals.last().map_or(0, |outer| outer.1);
        inner.locals.push((
            key,
            crate::mix::mix(outer ^ Rc::as_ptr(local).addr() as u64) | 1 << 63,
        ));
        inner
    }

    pub fn starting_at(&self, start: u64) -> Place {
        Place {
            start,
            ..self.clone()
        }
    }
}

/// The present and the past, as a signal sees them.
///
/// The testlet's own channels and the plant's have their values of this instant. The system has not
/// had its turn yet, so its channels have those of the instant before; only watchdogs come after it.
pub struct Now<'a> {
    board: &'a Board,
    place: &'a Place,
}

#[cold]
fn undefined(board: &Board, slot: usize) -> ! {
    give_up(format!(
        "the channel `{}` is undefined, and was read with `get`; set it earlier, or read it with `try_get`",
        board.name(slot)
    ))
}

impl<'a> Now<'a> {
    #[inline]
    pub(in crate::testlet) fn new(board: &'a Board, place: &'a Place) -> Now<'a> {
        Now { board, place }
    }

    #[inline(always)]
    fn slot<T: Copy>(&self, channel: Channel<T>) -> usize {
        // Apart, so that the usual key stays a constant.
        match self.place.locals.is_empty() {
            true => self.board.find(channel.key, channel),
            false => self.board.find(self.place.key(channel.key), channel),
        }
    }

    #[inline(always)]
    fn read(&self, slot: usize, is_event: bool) -> Option<u64> {
        let value = self.board.read(slot);
        if is_event && self.board.slot(slot).is_news() {
            self.board.saw_an_event.set(true);
        }
        value
    }

    /// Fails the case if the channel is undefined.
    #[inline(always)]
    pub fn get<T: Copy>(&self, channel: Channel<T>) -> T {
        let slot = self.slot(channel);
        channel.decode(
            self.read(slot, channel.is_event)
                .unwrap_or_else(|| undefined(self.board, slot)),
        )
    }

    #[inline(always)]
    pub fn try_get<T: Copy>(&self, channel: Channel<T>) -> Option<T> {
        self.read(self.slot(channel), channel.is_event)
            .map(|bits| channel.decode(bits))
    }

    /// The value at the last instant that is at least this long ago, which may be in an earlier
    /// phase. It needs [`remembering`](crate::testlet::Testlet::remembering).
    pub fn ago<T: Copy>(&self, channel: Channel<T>, delay: Duration) -> Option<T> {
        let instants = self.rate().instants(delay.as_secs_f64());
        if instants == 0 {
            return self.try_get(channel);
        }
        let past = self.board.past(self.place.key(channel.key), instants).unwrap_or_else(|| {
            let (name, seconds) = (channel.column().name, rounded(delay.as_secs_f64()));
            give_up(format!("`{name}` is read {seconds} s ago; give the testlet `.remembering({}, SECONDS)` with that long or more", name.to_uppercase()))
        });
        past.map(|bits| channel.decode(bits))
    }

    /// The value at the instant before this one. It needs `remembering` too.
    pub fn previous<T: Copy>(&self, channel: Channel<T>) -> Option<T> {
        self.ago(channel, Duration::from_secs_f64(self.dt() / 2.0))
    }

    /// The seconds since the phase began.
    #[inline]
    pub fn time(&self) -> f64 {
        self.rate().seconds(self.instants())
    }

    /// The seconds from one instant to the next.
    pub fn dt(&self) -> f64 {
        self.rate().seconds(1)
    }

    /// As `try_get`, but a channel that nothing ever sets is a mistake.
    #[inline]
    pub(in crate::testlet) fn need<T: Copy>(&self, channel: Channel<T>) -> Option<T> {
        let slot = self.slot(channel);
        let value = self.read(slot, channel.is_event);
        if value.is_none() {
            self.board.slot(slot).is_missed.set(true);
            self.board.last_missed.set(Some(slot));
        }
        value.map(|bits| channel.decode(bits))
    }

    #[inline]
    pub(in crate::testlet) fn rate(&self) -> Rate {
        self.board.rate
    }

    /// Since the phase began.
    #[inline]
    pub(in crate::testlet) fn instants(&self) -> u64 {
        self.board.instant - self.place.start
    }

    /// What tells this use of a signal from any other: the run, the phase, and the side of the system's turn.
    pub(in crate::testlet) fn standpoint(&self) -> (u64, u64, bool) {
        (self.board.run, self.place.start, self.board.is_late)
    }

    #[inline]
    pub(in crate::testlet) fn has_reached(&self, seconds: f64) -> bool {
        seconds * self.rate().0 <= self.instants() as i64 as f64 + SLACK
    }

    pub(in crate::testlet) fn is_first_at(&self, seconds: f64) -> bool {
        self.rate().instants(seconds) == self.instants()
    }
}

/// The channels, as the system or the plant reads and sets them in one step.
pub struct Io<'a> {
    board: &'a Board,
    writer: Writer,
}

impl<'a> Io<'a> {
    #[inline]
    pub(super) fn new(board: &'a Board, writer: Writer) -> Io<'a> {
        Io { board, writer }
    }

    #[inline(always)]
    fn slot<T: Copy>(&self, channel: Channel<T>) -> usize {
        self.board.find(channel.key, channel)
    }

    /// Fails the case if the channel is undefined.
    #[inline(always)]
    pub fn get<T: Copy>(&self, channel: Channel<T>) -> T {
        let slot = self.slot(channel);
        channel.decode(
            self.board
                .slot(slot)
                .value
                .get()
                .unwrap_or_else(|| undefined(self.board, slot)),
        )
    }

    #[inline(always)]
    pub fn try_get<T: Copy>(&self, channel: Channel<T>) -> Option<T> {
        self.board
            .slot(self.slot(channel))
            .value
            .get()
            .map(|bits| channel.decode(bits))
    }

    /// `None` makes the channel undefined.
    #[inline(always)]
    pub fn set<T: Copy>(&self, channel: Channel<T>, value: impl Into<Option<T>>) {
        let slot = self.board.claim(self.slot(channel), self.writer);
        slot.store(
            value.into().map(|value| channel.encode(value)),
            channel.kind,
        );
    }

    /// The seconds since the run began.
    #[inline]
    pub fn time(&self) -> f64 {
        self.board.rate.seconds(self.board.instant)
    }

    /// The seconds from one instant to the next.
    #[inline]
    pub fn dt(&self) -> f64 {
        self.board.rate.seconds(1)
    }
}
