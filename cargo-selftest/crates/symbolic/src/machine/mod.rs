//! Runs a function once, on values that are also terms, and logs what its path depended on.
//!
//! A `Machine` evaluates expressions and calls. Its `Log` has the path, and its `Inference` the types.
//! `compare`, `convert`, `operators` and `inputs` are what Rust does for any type, and the
//! `library` is what `std` does.

mod ascription;
mod branches;
mod calls;
pub mod client;
pub mod compare;
mod control;
pub mod convert;
mod dispatch;
mod eval;
pub mod inference;
pub mod inputs;
mod items;
pub mod library;
pub mod listener;
mod log;
pub mod operators;
mod patterns;
mod typing;

use std::collections::BTreeMap;
use std::rc::Rc;

use selftest_source::index::body::{Label, Style};
use selftest_source::term::{Domain, Sort, mix};

pub use crate::world::Place;
pub use compare::all;
pub use convert::is_representable;
pub use log::{Branch, Doubt, Log, Moment, Trace};
pub use operators::overflowing;

use self::inference::Inference;
use self::listener::Listener;
use super::value::{Cell, Frame, Val};
use super::world::World;
use inputs::Source;

/// The steps of one run. Each item of a collection that is made or copied is one, so this also bounds memory.
pub const MOST_STEPS: usize = 400_000;

/// Why an expression has no value.
pub enum Stop {
    Break(Label, Val),
    Continue(Label),
    Return(Val),
    Panic(String),
    /// The run is too long or too deep.
    Bound(String),
    /// A type was learned that an earlier step needed.
    Restart,
    /// The expression cannot be modelled, for a reason unless that was reported before. The run goes on.
    Unknown(Option<String>),
}

pub type Flow<T> = Result<T, Stop>;

pub fn unmodelled<T>(what: impl std::fmt::Display) -> Flow<T> {
    Err(Stop::Unknown(Some(format!("{what} is not modelled"))))
}

/// For a value that is not of the kind that an operation needs.
pub fn misfit<T>(value: &Val) -> Flow<T> {
    match value.peeled() {
        Val::Unknown(reason) => Err(Stop::Unknown(reason.map(|reason| reason.to_string()))),
        Val::Pending(_) => Err(Stop::Unknown(None)),
        _ => unmodelled("this use of a value"),
    }
}

pub struct Machine<'m> {
    pub world: &'m World<'m>,
    pub types: &'m mut Inference,
    pub source: Source,
    pub frame: Frame,
    pub log: Log,
    /// The function whose decisions name the path, once its arguments are made.
    pub target: Option<usize>,
    /// A number of unknown type is an `i32`, since running on taught nothing else.
    pub is_settled: bool,
    /// The most calls that change an argument after it is made.
    pub most_changes: usize,
    /// It is there while a conversation is made or played.
    pub listener: Option<Listener>,
    depth: usize,
    constants: BTreeMap<u64, Cell>,
    /// Each conversion that was asked for before its type was known.
    pub pending: Vec<Place>,
    /// The style of each `Formatter` that was made. A formatter holds a position in this list.
    pub styles: Vec<Style>,
}

impl<'m> Machine<'m> {
    pub fn new(
        world: &'m World<'m>,
        types: &'m mut Inference,
        source: Source,
        function: usize,
    ) -> Machine<'m> {
        Machine {
            world,
            types,
            source,
            frame: Frame::new(function, Rc::new([]), 0),
            log: Log::starting_at(world.place_of(function)),
            target: None,
            is_settled: false,
            most_changes: 3,
            listener: None,
            depth: 0,
            constants: BTreeMap::new(),
            pending: Vec::new(),
            styles: Vec::new(),
        }
    }

    pub fn is_in_target(&self) -> bool {
        self.target == Some(self.frame.function)
    }

    /// Takes a branch on an unknown value, in a way that the search can change.
    pub fn guess(&mut self) -> Flow<bool> {
        (self.log.has_guessed, self.log.has_met_unknown) = (true, true);
        let count = self.log.count(mix(self.log.at.site.into(), 1));
        // A loop on an unknown value has to end.
        if count > 2 {
            return Ok(count.is_multiple_of(2));
        }
        if let Some(way) = client::client_guess(self) {
            return Ok(way);
        }
        let name = format!("guess {} {count}", self.log.at.site);
        let term = self
            .source
            .variable(name.into(), Sort::Bool, Domain::Guess, 0);
        self.log.test(&term)
    }

    /// The result of a function that is not modelled. Each function that works on it is in doubt too.
    pub fn foreign(&mut self, what: impl std::fmt::Display, args: &[Val]) -> Flow<Val> {
        listener::escape(self, args);
        let reason = format!("{what} is not modelled");
        self.absorb(Err(Stop::Unknown(Some(reason.clone()))))?;
        Ok(Val::Unknown(Some(reason.into())))
    }

    /// Turns what could not be modelled into an unknown value.
    pub fn absorb(&mut self, flow: Flow<Val>) -> Flow<Val> {
        match flow {
            Err(Stop::Unknown(reason)) => {
                self.log.has_met_unknown = true;
                reason.into_iter().for_each(|reason| self.log.doubt(reason));
                Ok(Val::UNKNOWN)
            }
            other => other,
        }
    }

    pub fn truth(&mut self, value: &Val) -> Flow<bool> {
        match self.types.scalar(value) {
            Ok(term) => self.log.test(&term),
            Err(stop) => self.absorb(Err(stop)).and_then(|_| self.guess()),
        }
    }
}
