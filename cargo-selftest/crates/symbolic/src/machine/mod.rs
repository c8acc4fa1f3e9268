//! Runs a function once, on values that are also terms, and logs what its path depended on.

mod calls;
pub mod client;
mod compare;
mod control;
mod convert;
mod dispatch;
mod eval;
pub mod inputs;
mod items;
pub mod library;
pub mod listener;
mod log;
mod operators;
mod patterns;
mod typing;

use std::collections::BTreeMap;
use std::rc::Rc;

use selftest_base::hash::hash;
use selftest_source::erased::{TUPLE, Type};
use selftest_source::index::body::{Label, Style};
use selftest_source::term::{Domain, Op, Sort, Term, mix};

pub use crate::world::Place;
pub use compare::all;
pub use convert::is_representable;
pub use log::{Branch, Doubt, Log, Moment, Trace};
pub use operators::overflowing;

use self::listener::Listener;
use super::holes::Holes;
use super::value::{Cell, Frame, Record, Val};
use super::world::{Shape, World};
use inputs::Source;

/// The steps of one run. Each item of a collection that is made or copied is one, so this also bounds memory.
pub const MOST_STEPS: usize = 400_000;
const MOST_BRANCHES: usize = 3000;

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
    pub library: &'static dyn library::Library,
    pub holes: &'m mut Holes,
    pub source: Source,
    pub frame: Frame,
    pub at: Place,
    pub log: Log,
    /// The function whose decisions name the path, once its arguments are made.
    pub target: Option<usize>,
    /// A number of unknown type is an `i32`, since running on taught nothing else.
    pub is_settled: bool,
    pub most_steps: usize,
    /// The most calls that change an argument after it is made.
    pub most_changes: usize,
    /// It is there while a conversation is made or played.
    pub listener: Option<Listener>,
    depth: usize,
    constants: BTreeMap<u64, Cell>,
    /// Each conversion that was asked for before its type was known.
    pub pending: Vec<Place>,
    /// Those of the formatters that were made.
    pub styles: Vec<Style>,
    tuple: Rc<Shape>,
    no_args: Rc<[Type]>,
}

impl<'m> Machine<'m> {
    pub fn new(
        world: &'m World<'m>,
        library: &'static dyn library::Library,
        holes: &'m mut Holes,
        source: Source,
        function: usize,
    ) -> Machine<'m> {
        Machine {
            world,
            library,
            holes,
            source,
            frame: Frame {
                slots: Vec::new(),
                bindings: Rc::new([]),
                context: 0,
                function,
                result: Type::Any,
            },
            at: world.place_of(function),
            log: Log::default(),
            target: None,
            is_settled: false,
            most_steps: MOST_STEPS,
            most_changes: 3,
            listener: None,
            depth: 0,
            constants: BTreeMap::new(),
            pending: Vec::new(),
            styles: Vec::new(),
            tuple: world.shapes[TUPLE].clone(),
            no_args: Rc::new([]),
        }
    }

    pub fn charge(&mut self, steps: usize) -> Flow<()> {
        self.log.steps = self.log.steps.saturating_add(steps);
        if self.log.steps > self.most_steps {
            self.log.steps = self.most_steps;
            return Err(Stop::Bound(format!(
                "a run takes more than {} steps",
                self.most_steps
            )));
        }
        Ok(())
    }

    pub fn is_in_target(&self) -> bool {
        self.target == Some(self.frame.function)
    }

    /// Follows the term as it is in this run, and logs that the other way may be possible.
    #[track_caller]
    pub fn test(&mut self, term: &Term) -> Flow<bool> {
        let caller = std::panic::Location::caller();
        self.branch(
            term,
            mix(caller.line().into(), caller.file().len() as u64),
            false,
        )
    }

    /// Panics unless the term holds.
    pub fn check(&mut self, term: &Term, message: &str) -> Flow<()> {
        match if term.is_constant() {
            term.holds()
        } else {
            self.branch(term, hash(message), true)?
        } {
            true => Ok(()),
            false => Err(Stop::Panic(message.to_owned())),
        }
    }

    fn branch(&mut self, term: &Term, kind: u64, is_check: bool) -> Flow<bool> {
        let holds = term.holds();
        if term.is_sampled {
            self.approximate("a branch depends on a value that the solver cannot follow");
        }
        if matches!(term.op, Op::Constant | Op::Sampled) || !self.log.tested.insert(term.id) {
            return Ok(holds);
        }
        if self.log.branches.len() >= MOST_BRANCHES {
            return Err(Stop::Bound(format!(
                "a run takes more than {MOST_BRANCHES} branches"
            )));
        }
        let key = mix(self.at.site.into(), kind);
        self.log.branches.push(Branch {
            term: if holds { term.clone() } else { term.not() },
            taken: mix(key, holds.into()),
            other: mix(key, (!holds).into()),
            decided: self.log.decisions.len(),
            place: self.at,
            is_check,
            condition: self.log.conditions,
            is_in_condition: self.log.open_conditions > 0,
        });
        Ok(holds)
    }

    /// Makes an unsigned term the same for the rest of the path. Bisecting lets the search reach every other value.
    pub fn pin(&mut self, term: &Term) -> Flow<usize> {
        let (mut low, mut high, top) = (0, 0, term.sort.max());
        if term.op == Op::Sampled {
            self.test(&term.with(Op::Eq, 0))?;
        } else if !term.is_constant() {
            while high < top && !self.test(&term.with(Op::Le, high as i128))? {
                (low, high) = (high + 1, high << 1 | 1);
            }
            while low < high {
                let middle = low + (high - low) / 2;
                match self.test(&term.with(Op::Le, middle as i128))? {
                    true => high = middle,
                    false => low = middle + 1,
                }
            }
        }
        Ok(term.bits as usize)
    }

    /// Takes a branch on an unknown value, in a way that the search can change.
    pub fn guess(&mut self) -> Flow<bool> {
        (self.log.has_guessed, self.log.has_met_unknown) = (true, true);
        let count = self.log.count(mix(self.at.site.into(), 1));
        // A loop on an unknown value has to end.
        if count > 2 {
            return Ok(count.is_multiple_of(2));
        }
        if let Some(way) = self.client_guess() {
            return Ok(way);
        }
        let name = format!("guess {} {count}", self.at.site);
        let term = self
            .source
            .variable(name.into(), Sort::Bool, Domain::Guess, 0);
        self.test(&term)
    }

    /// Notes that the run may differ from the compiled code's.
    pub fn doubt(&mut self, reason: String) {
        if self
            .log
            .doubts
            .iter()
            .all(|known| known.place.function != self.at.function)
        {
            self.log.doubts.push(Doubt {
                place: self.at,
                reason,
            });
        }
    }

    /// Notes that this run is right, but that other inputs of its class may go another way.
    pub fn approximate(&mut self, reason: &str) {
        let place = self.at;
        self.log.approximation.get_or_insert_with(|| Doubt {
            place,
            reason: reason.to_owned(),
        });
    }

    /// The result of a function that is not modelled. Each function that works on it is in doubt too.
    pub fn foreign(&mut self, what: impl std::fmt::Display, args: &[Val]) -> Flow<Val> {
        self.escape(args);
        let reason = format!("{what} is not modelled");
        self.absorb(Err(Stop::Unknown(Some(reason.clone()))))?;
        Ok(Val::Unknown(Some(reason.into())))
    }

    /// Turns what could not be modelled into an unknown value.
    pub fn absorb(&mut self, flow: Flow<Val>) -> Flow<Val> {
        match flow {
            Err(Stop::Unknown(reason)) => {
                self.log.has_met_unknown = true;
                reason.into_iter().for_each(|reason| self.doubt(reason));
                Ok(Val::UNKNOWN)
            }
            other => other,
        }
    }

    pub fn record(
        &self,
        shape: &Rc<Shape>,
        variant: usize,
        fields: impl IntoIterator<Item = Val>,
    ) -> Val {
        let (shape, fields) = (shape.clone(), fields.into_iter().map(Val::cell).collect());
        Val::Record(Rc::new(Record {
            shape,
            variant,
            tag: None,
            fields,
            args: self.no_args.clone().into(),
        }))
    }

    /// A value of one of the standard types.
    pub fn standard(
        &self,
        name: &str,
        variant: usize,
        fields: impl IntoIterator<Item = Val>,
    ) -> Val {
        self.record(&self.world.shapes[name], variant, fields)
    }

    /// The value in a cell or a lock of this type.
    pub fn guarded(&self, ty: &Type, value: Val) -> Val {
        self.standard("Interior", (ty.name() == "AsyncLock").into(), [value])
    }

    pub fn tuple(&self, parts: impl IntoIterator<Item = Val>) -> Val {
        self.record(&self.tuple, 0, parts)
    }

    pub fn unit(&self) -> Val {
        self.tuple([])
    }

    pub fn option(&self, value: Option<Val>) -> Val {
        self.standard("Option", value.is_some().into(), value)
    }

    pub fn result(&self, value: Result<Val, Val>) -> Val {
        self.standard(
            "Result",
            value.is_err().into(),
            [value.unwrap_or_else(|error| error)],
        )
    }

    pub fn ordering(&self, order: std::cmp::Ordering) -> Val {
        self.standard("Ordering", (order as isize + 1) as usize, [])
    }

    /// The record's variant, which is then the same for the rest of the path.
    pub fn variant(&mut self, record: &Record) -> Flow<usize> {
        record
            .tag
            .as_ref()
            .map_or(Ok(record.variant), |tag| self.pin(tag))
    }

    /// What a `Some` or an `Ok` holds.
    pub fn payload(&mut self, value: &Val) -> Flow<Option<Val>> {
        let Val::Record(record) = value.peeled() else {
            return misfit(value);
        };
        self.variant(&record)?;
        Ok(record
            .fields
            .first()
            .filter(|_| record.name() != "Err")
            .map(Cell::take))
    }

    pub fn truth(&mut self, value: &Val) -> Flow<bool> {
        match self.scalar(value) {
            Ok(term) => self.test(&term),
            Err(stop) => self.absorb(Err(stop)).and_then(|_| self.guess()),
        }
    }
}
