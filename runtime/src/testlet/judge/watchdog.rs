//! Conditions that are checked at each instant, in constant memory.

use std::rc::Rc;

use crate::testlet::Signal;
use crate::testlet::channel::rounded;
use crate::testlet::execute::board::Board;
use crate::testlet::execute::give_up;
use crate::testlet::execute::view::{Now, Place, Rate};

pub struct Watchdog {
    pub name: String,
    pub demand: Demand,
    pub condition: Signal<bool>,
}

/// The timed demands hold a number of seconds, and the trigger that starts them.
pub enum Demand {
    Always,
    Never,
    Within(f64, Signal<bool>),
    HoldsFor(f64, Signal<bool>),
}

pub struct Watching {
    watchdog: Rc<Watchdog>,
    place: Place,
    was_triggered: bool,
    /// The instant of the trigger, and the last one that it bears on.
    open: Option<(u64, u64)>,
}

impl Watching {
    pub fn new(watchdog: Rc<Watchdog>, place: Place) -> Watching {
        Watching {
            watchdog,
            place,
            was_triggered: false,
            open: None,
        }
    }

    pub fn is_waiting(&self) -> bool {
        self.open.is_some()
    }

    #[inline(always)]
    pub fn watch(&mut self, board: &Board) {
        let now = Now::new(board, &self.place);
        let wanted = match &self.watchdog.demand {
            Demand::Always => true,
            Demand::Never => false,
            Demand::Within(seconds, trigger) | Demand::HoldsFor(seconds, trigger) => {
                let (seconds, is_triggered) = (*seconds, trigger.at(&now) == Some(true));
                return self.follow(board, seconds, is_triggered);
            }
        };
        board.last_missed.set(None);
        let value = self.watchdog.condition.at(&now);
        if value != Some(wanted) {
            self.violated(board, value.is_none());
        }
    }

    fn follow(&mut self, board: &Board, seconds: f64, is_triggered: bool) {
        // The earliest deadline binds, and the latest stretch.
        let may_open = self.open.is_none() || matches!(self.watchdog.demand, Demand::HoldsFor(..));
        if is_triggered && !self.was_triggered && may_open {
            self.open = Some((
                board.instant,
                board
                    .instant
                    .saturating_add(board.rate.instants_within(seconds)),
            ));
        }
        self.was_triggered = is_triggered;
        self.linger(board);
    }

    /// Checks what is open, which it does also after its phase. Returns whether anything still is.
    #[inline]
    pub fn linger(&mut self, board: &Board) -> bool {
        board.last_missed.set(None);
        let value = self.watchdog.condition.at(&Now::new(board, &self.place));
        let is_last = self.open.is_some_and(|(_, last)| board.instant >= last);
        let (is_violated, is_settled) = match self.watchdog.demand {
            Demand::Within(..) => (is_last && value != Some(true), value == Some(true)),
            _ => (self.open.is_some() && value != Some(true), is_last),
        };
        if is_violated {
            self.violated(board, value.is_none());
        }
        self.open = self.open.filter(|_| !is_settled);
        self.is_waiting()
    }

    fn demand(&self, rate: Rate) -> String {
        let (name, since) = (
            &self.watchdog.name,
            rounded(rate.seconds(self.open.unwrap_or_default().0)),
        );
        match self.watchdog.demand {
            Demand::Always => format!("always \"{name}\""),
            Demand::Never => format!("never \"{name}\""),
            Demand::Within(seconds, _) => format!("\"{name}\" within {seconds} s of {since} s"),
            Demand::HoldsFor(seconds, _) => format!("\"{name}\" for {seconds} s from {since} s"),
        }
    }

    #[cold]
    fn violated(&self, board: &Board, is_undefined: bool) -> ! {
        let why = match board.last_missed.get().filter(|_| is_undefined) {
            Some(slot) => format!(", since the channel `{}` is undefined", board.name(slot)),
            None if is_undefined => ", since a value is undefined".to_owned(),
            None => String::new(),
        };
        give_up(format!("{} is violated{why}", self.demand(board.rate)))
    }

    pub fn unsettled(&self, rate: Rate) -> Option<String> {
        self.open.map(|_| {
            format!(
                "the run stopped before it could tell {}; let it last longer",
                self.demand(rate)
            )
        })
    }
}
