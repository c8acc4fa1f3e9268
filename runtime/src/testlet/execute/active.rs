//! The elements that are in force, with the state machines among them.

use std::rc::Rc;

use super::board::{Board, Bound};
use super::give_up;
use super::view::{Now, Place};
use crate::testlet::define::phases::{Cause, Goal, Machine, Transition};
use crate::testlet::define::signal::Signal;
use crate::testlet::define::{Definition, Element};
use crate::testlet::judge::watchdog::Watching;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Time,
    Until,
    /// Its last phase ended on a condition, and so may be shorter in one run than in another.
    Transition,
}

/// A whole variant, or one phase of it.
#[derive(Default)]
pub struct Active {
    start: u64,
    last_instant: u64,
    definitions: Vec<(Definition, Place)>,
    untils: Vec<(Signal<bool>, Place)>,
    watchdogs: Vec<Watching>,
    machines: Vec<Running>,
    pub stop: Option<Reason>,
}

struct Running {
    machine: Rc<Machine>,
    state: usize,
    place: Place,
    inner: Active,
    /// The exit whose event came at the first instant.
    latched: Option<usize>,
    /// The last phase stays in force, since the last instant is run like any other.
    finish: Option<Reason>,
}

/// What a transition leaves to the execution.
#[derive(Default)]
pub struct Effects {
    /// The next phase has begun, and why.
    pub entry: Option<Reason>,
    /// Slots with their new values.
    pub actions: Vec<(usize, Option<u64>)>,
    pub lingering: Vec<Watching>,
}

pub fn error_transition(why: &str) -> ! {
    give_up(format!("an error transition fired: {why}"))
}

fn slot_of(definition: &Definition, place: &Place, board: &Board) -> usize {
    board.search(place.key(definition.column.key), &|| {
        (*definition.column).clone()
    })
}

/// At the first instant of a phase only an event counts, which would be gone by the next, and only
/// if it cannot be what led here.
fn holds(condition: &Signal<bool>, place: &Place, board: &Board) -> bool {
    board.saw_an_event.set(false);
    condition.at(&Now::new(board, place)) == Some(true)
        && (board.instant > place.start
            || board.saw_an_event.get() && board.last_reaction.get() != Some(board.instant))
}

impl Active {
    pub(in crate::testlet) fn enter(elements: &[Element], place: Place, board: &Board) -> Active {
        let mut active = Active {
            start: place.start,
            last_instant: u64::MAX,
            ..Active::default()
        };
        active.add(elements, &place, board);
        active
    }

    fn add(&mut self, elements: &[Element], place: &Place, board: &Board) {
        for element in elements {
            match element {
                Element::Set(definition) => {
                    self.definitions.push((definition.clone(), place.clone()))
                }
                Element::Watch(watchdog) => self
                    .watchdogs
                    .push(Watching::new(Rc::clone(watchdog), place.clone())),
                Element::Lasting(seconds) => {
                    self.last_instant = self
                        .last_instant
                        .min(self.start.saturating_add(board.rate.instants(*seconds)));
                }
                Element::Until(condition) => self.untils.push((condition.clone(), place.clone())),
                Element::Remember(..) => {}
                Element::Local(local) => self.add(&local.1, &place.with_local(local), board),
                Element::Machine(machine) => {
                    self.machines.push(Running::enter(machine, 0, place, board))
                }
            }
        }
    }

    pub fn definitions(&self, board: &Board) -> Vec<Bound> {
        let bind = |(definition, place): &(Definition, Place)| Bound {
            slot: slot_of(definition, place, board),
            value: Rc::clone(&definition.value),
            place: place.clone(),
        };
        let inner = self
            .machines
            .iter()
            .flat_map(|running| running.inner.definitions(board));
        self.definitions.iter().map(bind).chain(inner).collect()
    }

    /// `warm_up/ramp` for a phase within a phase, and `a+b` for two at once.
    pub fn phase(&self) -> String {
        let path = |running: &Running| match (
            &running.machine.names[running.state],
            running.inner.phase(),
        ) {
            (own, inner) if inner.is_empty() => own.clone(),
            (own, inner) => format!("{own}/{inner}"),
        };
        Vec::from_iter(self.machines.iter().map(path)).join("+")
    }

    /// Fires one transition that is due, the innermost first. With none left, it notes whether to stop.
    ///
    /// Nothing ends at the instant at which it began, so a loop always lets time pass.
    #[inline]
    pub fn advance(&mut self, board: &Board) -> Option<Effects> {
        if let Some(effects) = self
            .machines
            .iter_mut()
            .find_map(|running| running.advance(board))
        {
            return Some(effects);
        }
        let mut is_met = false;
        for (condition, place) in &self.untils {
            is_met |= holds(condition, place, board);
        }
        if self.stop.is_none() {
            self.stop = match () {
                () if is_met => Some(Reason::Until),
                () if board.instant >= self.last_instant && board.instant > self.start => {
                    Some(Reason::Time)
                }
                () => self.machines.iter().find_map(|running| running.finish),
            };
        }
        None
    }

    #[inline]
    pub fn watch(&mut self, board: &Board) {
        self.watchdogs
            .iter_mut()
            .for_each(|watching| watching.watch(board));
        self.machines
            .iter_mut()
            .for_each(|running| running.inner.watch(board));
    }

    /// The error transition that is due, if the run were to go on.
    pub fn error(&self, board: &Board) -> Option<String> {
        self.machines.iter().find_map(|running| {
            running
                .inner
                .error(board)
                .or_else(|| match &running.exits()[running.met(board)?].1 {
                    Goal::Fail(why) => Some(why.clone()),
                    _ => None,
                })
        })
    }

    /// Hands over the watchdogs that still wait for something.
    pub fn leave(self, lingering: &mut Vec<Watching>) {
        lingering.extend(self.watchdogs.into_iter().filter(Watching::is_waiting));
        self.machines
            .into_iter()
            .for_each(|running| running.inner.leave(lingering));
    }
}

impl Running {
    fn enter(machine: &Rc<Machine>, state: usize, place: &Place, board: &Board) -> Running {
        let place = place.starting_at(board.instant);
        Running {
            machine: Rc::clone(machine),
            state,
            inner: Active::enter(&machine.states[state].elements, place.clone(), board),
            place,
            latched: None,
            finish: None,
        }
    }

    fn exits(&self) -> &[(Transition, Goal)] {
        &self.machine.states[self.state].exits
    }

    /// The first exit whose condition holds. All are asked, since any may be counting time.
    fn met(&self, board: &Board) -> Option<usize> {
        let is_met = |exit: &(Transition, Goal)| matches!(&exit.0.cause, Cause::When(condition) if holds(condition, &self.place, board));
        (self.exits().iter().enumerate()).fold(None, |first, (at, exit)| {
            first.or(is_met(exit).then_some(at))
        })
    }

    fn advance(&mut self, board: &Board) -> Option<Effects> {
        if let Some(effects) = self.inner.advance(board) {
            return Some(effects);
        }
        self.latched = self.latched.or(self.met(board));
        let now = Now::new(board, &self.place);
        if self.finish.is_some() || now.instants() == 0 {
            return None;
        }
        let timed = |(at, exit): (usize, &(Transition, Goal))| match exit.0.cause {
            Cause::When(_) => None,
            Cause::After(seconds) => now.has_reached(seconds).then_some((at, Reason::Time)),
            Cause::End if self.inner.stop? == Reason::Time => Some((at, Reason::Time)),
            Cause::End => Some((at, Reason::Transition)),
        };
        // A condition goes before a time, which would hide an event.
        let met = self.latched.map(|at| (at, Reason::Transition));
        let (at, reason) = met.or_else(|| self.exits().iter().enumerate().find_map(timed))?;
        let (transition, goal) = &self.exits()[at];
        if reason == Reason::Transition {
            board.last_reaction.set(Some(board.instant));
        }
        // A ramp that ends here reaches its end, and that is the value that it leaves.
        board.evaluate_all();
        let act = |action: &Definition| (slot_of(action, &self.place, board), (action.value)(&now));
        let mut effects = Effects {
            actions: transition.actions.iter().map(act).collect(),
            ..Effects::default()
        };
        match *goal {
            Goal::Fail(ref why) => error_transition(why),
            Goal::Finish => self.finish = Some(reason),
            Goal::State(next) => {
                let entered = Running::enter(&self.machine, next, &self.place, board);
                std::mem::replace(self, entered)
                    .inner
                    .leave(&mut effects.lingering);
                effects.entry = Some(reason);
            }
        }
        Some(effects)
    }
}
