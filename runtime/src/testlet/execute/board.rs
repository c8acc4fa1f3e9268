//! The present value of every channel.
//!
//! A definition is evaluated when its channel is first read, so no order need be declared.

use std::cell::{Cell, Ref, RefCell};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::view::{Io, Now, Place, Rate};
use super::{Step, give_up};
use crate::testlet::channel::{Channel, Column, Kind};
use crate::testlet::define::{Bits, Element};

/// A channel's key is a constant, so with a fixed table its place is one too.
const SLOTS: usize = 1024;
/// The `fresh_at` of a channel that no definition gives.
const ALWAYS: u64 = u64::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writer {
    Plant,
    Testlet,
    System,
}

#[derive(Default)]
#[repr(align(64))]
pub struct Slot {
    key: Cell<u64>,
    pub value: Cell<Option<u64>>,
    /// The epoch in which its definition was last evaluated.
    fresh_at: Cell<u64>,
    definition: Cell<u16>,
    is_being_evaluated: Cell<bool>,
    writer: Cell<Option<Writer>>,
    /// A signal has found it undefined.
    pub is_missed: Cell<bool>,
    pub kind: Cell<Kind>,
    /// The least and the greatest value since the envelope last took them.
    pub range: Cell<(f64, f64)>,
    entry: Cell<u16>,
}

pub struct Entry {
    pub column: Column,
    pub slot: usize,
    pub is_local: bool,
}

/// A definition that is in force.
pub struct Bound {
    pub slot: usize,
    pub value: Bits,
    pub place: Place,
}

struct Past {
    key: u64,
    instants: u64,
    values: VecDeque<Option<u64>>,
}

pub struct Board {
    slots: Box<[Slot; SLOTS]>,
    /// In the order of their first use.
    entries: RefCell<Vec<Entry>>,
    events: RefCell<Vec<usize>>,
    definitions: Vec<Bound>,
    pasts: Vec<Past>,
    /// Counts instants and changes of phase.
    epoch: u64,
    pub instant: u64,
    pub rate: Rate,
    /// Tells this run from any other in which a signal was used.
    pub run: u64,
    /// The slot that a signal last found undefined.
    pub last_missed: Cell<Option<usize>>,
    /// A signal has read an event that was sent at this instant.
    pub saw_an_event: Cell<bool>,
    /// The last instant at which a transition fired on a condition.
    pub last_reaction: Cell<Option<u64>>,
    /// The system has had its turn at this instant.
    pub is_late: bool,
}

impl Slot {
    /// The system's events reach a testlet an instant after they were sent.
    pub fn is_news(&self) -> bool {
        self.value.get().is_some() && self.writer.get() != Some(Writer::System)
    }

    #[inline(always)]
    pub fn store(&self, value: Option<u64>, kind: Kind) {
        self.value.set(value);
        if let Some(bits) = value {
            let (number, (low, high)) = (kind.number(bits), self.range.get());
            self.range.set((
                if number < low { number } else { low },
                if number > high { number } else { high },
            ));
        }
    }
}

impl Board {
    pub fn new(rate: Rate) -> Board {
        static RUNS: AtomicU64 = AtomicU64::new(0);
        Board {
            slots: Box::new(std::array::from_fn(|_| Slot::default())),
            entries: RefCell::default(),
            events: RefCell::default(),
            definitions: Vec::new(),
            pasts: Vec::new(),
            epoch: 0,
            instant: 0,
            rate,
            run: RUNS.fetch_add(1, Relaxed),
            last_missed: Cell::new(None),
            saw_an_event: Cell::new(false),
            last_reaction: Cell::new(None),
            is_late: false,
        }
    }

    #[inline(always)]
    pub fn slot(&self, slot: usize) -> &Slot {
        &self.slots[slot % SLOTS]
    }

    pub fn entries(&self) -> Ref<'_, Vec<Entry>> {
        self.entries.borrow()
    }

    pub fn name(&self, slot: usize) -> String {
        self.entries()[usize::from(self.slot(slot).entry.get())]
            .column
            .name
            .clone()
    }

    /// `key` is the channel's own, unless it is local.
    #[inline(always)]
    pub fn find<T: Copy>(&self, key: u64, channel: Channel<T>) -> usize {
        let home = key as usize % SLOTS;
        if self.slot(home).key.get() == key {
            home
        } else {
            channel.apart(move |column| self.search(key, column))
        }
    }

    pub fn search(&self, key: u64, column: &dyn Fn() -> Column) -> usize {
        let mut places = (0..SLOTS).map(|step| (key as usize % SLOTS + step) % SLOTS);
        let Some(at) = places.find(|&at| [0, key].contains(&self.slot(at).key.get())) else {
            give_up(format!(
                "a run can have {SLOTS} channels, and this one has more"
            ));
        };
        let slot = self.slot(at);
        if slot.key.get() == 0 {
            let column = column();
            let is_local = column.key != key;
            if !is_local
                && self
                    .entries()
                    .iter()
                    .any(|known| !known.is_local && known.column.name == column.name)
            {
                give_up(format!(
                    "two channels of different types are called `{}`; rename one",
                    column.name
                ));
            }
            slot.key.set(key);
            slot.kind.set(column.kind);
            slot.fresh_at.set(ALWAYS);
            slot.range.set((f64::INFINITY, f64::NEG_INFINITY));
            slot.entry.set(self.entries().len() as u16);
            self.events
                .borrow_mut()
                .extend(column.is_event.then_some(at));
            self.entries.borrow_mut().push(Entry {
                column,
                slot: at,
                is_local,
            });
        }
        at
    }

    #[inline(always)]
    pub fn read(&self, at: usize) -> Option<u64> {
        let slot = self.slot(at);
        if slot.fresh_at.get() < self.epoch {
            self.evaluate_early(slot);
        }
        slot.value.get()
    }

    /// Evaluates a channel that is read before its turn.
    #[cold]
    fn evaluate_early(&self, slot: &Slot) {
        self.evaluate(slot, &self.definitions[usize::from(slot.definition.get())]);
    }

    #[inline(always)]
    fn evaluate(&self, slot: &Slot, bound: &Bound) {
        if slot.is_being_evaluated.replace(true) {
            self.cycle(bound.slot);
        }
        slot.store(
            (bound.value)(&Now::new(self, &bound.place)),
            slot.kind.get(),
        );
        slot.is_being_evaluated.set(false);
        slot.fresh_at.set(self.epoch);
    }

    #[cold]
    fn cycle(&self, closing: usize) -> ! {
        let others = self.definitions.iter().map(|bound| bound.slot);
        let others = others.filter(|&at| at != closing && self.slot(at).is_being_evaluated.get());
        let through = crate::testlet::listed(others.map(|at| self.name(at)));
        let through = if through.is_empty() {
            through
        } else {
            format!(", while these wait for it: {through}")
        };
        give_up(format!(
            "a cycle: `{}` depends on its own present value{through}; let one of them read the past, with `previous` or `ago`",
            self.name(closing)
        ))
    }

    #[inline]
    pub fn evaluate_all(&self) {
        for bound in &self.definitions {
            let slot = self.slot(bound.slot);
            if slot.fresh_at.get() < self.epoch {
                self.evaluate(slot, bound);
            }
        }
    }

    /// Each channel has one writer.
    #[inline(always)]
    pub fn claim(&self, at: usize, writer: Writer) -> &Slot {
        let slot = self.slot(at);
        if slot.writer.get() != Some(writer)
            && let Some(other) = slot.writer.replace(Some(writer))
        {
            self.contested(at, [other, writer]);
        }
        slot
    }

    #[cold]
    fn contested(&self, at: usize, writers: [Writer; 2]) -> ! {
        let [one, other] = writers.map(|writer| format!("{writer:?}").to_lowercase());
        give_up(format!(
            "both the {one} and the {other} set `{}`; give each a channel of its own",
            self.name(at)
        ))
    }

    /// An event lasts until its writer's next turn, so that each of the others sees it once.
    #[inline]
    fn end_events(&self, writer: Writer) {
        let events = self.events.borrow();
        let own = events
            .iter()
            .map(|&at| self.slot(at))
            .filter(|slot| slot.writer.get() == Some(writer));
        own.for_each(|slot| slot.value.set(None));
    }

    #[inline]
    pub fn let_write(&self, writer: Writer, step: &mut Step) {
        self.end_events(writer);
        step(&Io::new(self, writer));
    }

    #[inline]
    pub fn begin_testlet(&mut self) {
        self.end_events(Writer::Testlet);
        self.is_late = false;
        self.epoch += 1;
    }

    /// A channel that loses its definition keeps its last value.
    pub fn bind(&mut self, definitions: Vec<Bound>) {
        self.definitions
            .iter()
            .for_each(|old| self.slot(old.slot).fresh_at.set(ALWAYS));
        // Before the first instant the plant must not see what the testlet is going to say.
        let stale = self.epoch;
        self.epoch += u64::from(stale > 0);
        for (at, bound) in definitions.iter().enumerate() {
            let slot = self.claim(bound.slot, Writer::Testlet);
            if slot.fresh_at.replace(stale) != ALWAYS {
                self.defined_twice(bound.slot);
            }
            slot.definition.set(at as u16);
        }
        self.definitions = definitions;
    }

    fn defined_twice(&self, at: usize) -> ! {
        give_up(format!(
            "two testlets define `{}` at once; give each a channel of its own, and join those in a third",
            self.name(at)
        ))
    }

    /// What a transition sets wins over a definition, for that instant.
    pub fn act(&mut self, at: usize, value: Option<u64>) {
        let slot = self.claim(at, Writer::Testlet);
        slot.store(value, slot.kind.get());
        slot.fresh_at.set(slot.fresh_at.get().max(self.epoch));
    }

    pub fn remember(&mut self, elements: &[Element], place: &Place) {
        for element in elements {
            match element {
                Element::Remember(column, seconds) => self.pasts.push(Past {
                    key: place.key(column.key),
                    instants: self.rate.instants(*seconds).max(1),
                    values: VecDeque::new(),
                }),
                Element::Local(local) => self.remember(&local.1, &place.with_local(local)),
                Element::Machine(machine) => machine
                    .states
                    .iter()
                    .for_each(|state| self.remember(&state.elements, place)),
                _ => {}
            }
        }
    }

    #[inline]
    pub fn keep_the_past(&mut self) {
        for past in &mut self.pasts {
            let home = past.key as usize % SLOTS;
            let mut taken = self.slots[home..]
                .iter()
                .chain(&self.slots[..home])
                .take_while(|slot| slot.key.get() != 0);
            past.values.push_front(
                taken
                    .find(|slot| slot.key.get() == past.key)
                    .and_then(|slot| slot.value.get()),
            );
            past.values
                .truncate(usize::try_from(past.instants).unwrap_or(usize::MAX));
        }
    }

    /// The outer `None` says that it is not remembered for so long. `instants` is at least 1.
    pub fn past(&self, key: u64, instants: u64) -> Option<Option<u64>> {
        let past = self
            .pasts
            .iter()
            .find(|past| past.key == key && past.instants >= instants)?;
        Some(past.values.get(instants as usize - 1).copied().flatten())
    }

    pub fn never_set(&self) -> Vec<String> {
        let is_unset = |entry: &&Entry| {
            self.slot(entry.slot).is_missed.get()
                && self.slot(entry.slot).writer.get().is_none()
                && !entry.column.is_event
        };
        self.entries()
            .iter()
            .filter(is_unset)
            .map(|entry| entry.column.name.clone())
            .collect()
    }

    /// Each channel's value, as a message shows it.
    pub fn values(&self) -> Vec<String> {
        let shown = |entry: &Entry| entry.column.statement(self.slot(entry.slot).value.get());
        self.entries().iter().filter_map(shown).collect()
    }
}
