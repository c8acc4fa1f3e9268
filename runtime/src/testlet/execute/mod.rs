//! Runs one variant in a closed loop, in virtual time.
//!
//! At each instant the plant goes first, then the testlet, the system, and the watchdogs.

pub mod active;
pub mod board;
pub mod envelope;
pub mod view;

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};

use self::active::{Active, Effects, Reason, error_transition};
use self::board::{Board, Writer};
use self::envelope::Envelope;
use self::view::{Io, Place, Rate};
use super::channel::rounded;
use super::define::{Element, Variant, walk};
use super::judge::watchdog::Watching;
use super::listed;
use super::run::{Run, Span};

/// How many instants a run may last beyond the durations that it states.
const MOST_EXTRA_INSTANTS: u64 = 1_000_000;
/// A run that records nothing keeps no more phases, so that a loop takes constant memory.
const MOST_SPANS: usize = 2_000;

pub type Step = Box<dyn FnMut(&Io)>;

pub struct Setup<'a> {
    pub variant: &'a Variant,
    pub rate: Rate,
    pub limit: Option<f64>,
    pub plant: Option<Step>,
    pub system: Step,
    /// Keeps every value. Else memory is constant.
    pub is_recorded: bool,
}

/// Why a case fails, and when.
pub struct Violation {
    /// `None` if it is about the run as a whole.
    pub instant: Option<u64>,
    pub cause: String,
    /// Each channel with its value then.
    pub values: Vec<String>,
}

pub struct Executed {
    pub run: Run,
    pub envelope: Envelope,
    pub violation: Option<Violation>,
    /// What watchdogs still waited for at the end.
    pub unsettled: Vec<String>,
}

/// The payload with which [`give_up`] unwinds.
struct Flaw(String);

/// Fails the case from anywhere in a run, also from inside a user's closure.
#[cold]
pub fn give_up(cause: String) -> ! {
    if cfg!(panic = "abort") {
        panic!("{cause}");
    }
    // This way no panic message is printed.
    panic::resume_unwind(Box::new(Flaw(cause)))
}

/// Any other payload belongs to the case around the run.
pub fn cause_of(payload: Box<dyn Any + Send>) -> String {
    match (payload.downcast_ref(), crate::panic_message(&*payload)) {
        (Some(Flaw(cause)), _) => cause.clone(),
        (_, Some(message)) => format!("it panicked: {message}"),
        _ => panic::resume_unwind(payload),
    }
}

struct Execution<'a> {
    setup: Setup<'a>,
    board: Board,
    /// Those of phases that are over, and that still wait for something.
    lingering: Vec<Watching>,
    run: Run,
    envelope: Envelope,
}

pub fn execute(setup: Setup) -> Executed {
    let mut execution = Execution {
        board: Board::new(setup.rate),
        lingering: Vec::new(),
        run: Run::new(setup.rate),
        envelope: Envelope::new(),
        setup,
    };
    let ended = panic::catch_unwind(AssertUnwindSafe(|| execution.run_to_the_end()));
    let violation = |cause| Violation {
        instant: Some(execution.board.instant),
        cause,
        values: execution.board.values(),
    };
    let (unsettled, violation) = match ended.map_err(cause_of) {
        Ok(unsettled) => (unsettled, None),
        Err(cause) => (Vec::new(), Some(violation(cause))),
    };
    execution.record();
    execution.envelope.flush(&execution.board);
    Executed {
        run: execution.run,
        envelope: execution.envelope,
        violation,
        unsettled,
    }
}

impl Execution<'_> {
    /// The last instant that it may reach.
    fn limit(&self) -> u64 {
        let (mut stated, mut can_stop) = (0.0, false);
        walk(&self.setup.variant.elements, &mut |element| match element {
            Element::Lasting(seconds) if seconds.is_finite() => {
                (stated, can_stop) = (stated + seconds, true)
            }
            Element::Until(_) | Element::Machine(_) => can_stop = true,
            _ => {}
        });
        if !can_stop {
            give_up(
                "the test never stops; give its testlet `.lasting(SECONDS)` or `.until(CONDITION)`"
                    .to_owned(),
            );
        }
        let rate = self.setup.rate;
        self.setup.limit.map_or(
            rate.instants(stated).saturating_add(MOST_EXTRA_INSTANTS),
            |limit| rate.instants(limit),
        )
    }

    fn run_to_the_end(&mut self) -> Vec<String> {
        let (limit, elements) = (self.limit(), &self.setup.variant.elements);
        self.board.remember(elements, &Place::default());
        let mut root = Active::enter(elements, Place::default(), &self.board);
        self.board.bind(root.definitions(&self.board));
        self.note_phase(&root);
        loop {
            if let Some(plant) = &mut self.setup.plant {
                self.board.let_write(Writer::Plant, plant);
            }
            self.board.begin_testlet();
            let mut actions = Vec::new();
            while let Some(effects) = root.advance(&self.board) {
                self.apply(effects, &root, &mut actions);
            }
            self.board.evaluate_all();
            self.board.let_write(Writer::System, &mut self.setup.system);
            self.board.is_late = true;
            root.watch(&self.board);
            if !self.lingering.is_empty() {
                self.lingering
                    .retain_mut(|watching| watching.linger(&self.board));
            }
            if let Some(reason) = root.stop {
                self.note_end(reason);
                break;
            }
            if self.board.instant >= limit {
                give_up(self.never_stops());
            }
            self.record();
            self.board.instant += 1;
        }
        // What the system did last has reached no transition yet.
        (self.board.instant, self.board.is_late) = (self.board.instant + 1, false);
        let error = panic::catch_unwind(AssertUnwindSafe(|| root.error(&self.board)));
        self.board.instant -= 1;
        error
            .unwrap_or_else(|payload| panic::resume_unwind(payload))
            .inspect(|why| error_transition(why));
        if let unset @ [_, ..] = &self.board.never_set()[..] {
            give_up(format!(
                "{} is read, and nothing ever sets it",
                listed(unset)
            ));
        }
        root.leave(&mut self.lingering);
        self.lingering
            .iter()
            .filter_map(|watching| watching.unsettled(self.setup.rate))
            .collect()
    }

    /// `actions` has those of this instant. Each new binding would evaluate them away.
    fn apply(&mut self, effects: Effects, root: &Active, actions: &mut Vec<(usize, Option<u64>)>) {
        self.lingering.extend(effects.lingering);
        self.board.bind(root.definitions(&self.board));
        if let Some(reason) = effects.entry {
            self.note_end(reason);
            self.note_phase(root);
        }
        actions.extend(effects.actions);
        actions
            .iter()
            .for_each(|&(slot, value)| self.board.act(slot, value));
    }

    fn note_end(&mut self, reason: Reason) {
        let is_ending = |span: &&mut Span| span.start < self.board.instant;
        if let Some(span) = self.run.spans.iter_mut().rfind(is_ending) {
            span.ends_by_a_condition |= reason == Reason::Transition;
        }
    }

    fn note_phase(&mut self, root: &Active) {
        let (spans, start) = (&mut self.run.spans, self.board.instant);
        let is_full = !self.setup.is_recorded && spans.len() >= MOST_SPANS;
        spans.pop_if(|last| last.start == start || is_full);
        spans.push(Span {
            phase: root.phase(),
            start,
            ends_by_a_condition: false,
        });
    }

    #[inline]
    fn record(&mut self) {
        self.envelope.pass(&self.board);
        self.run.length = self.board.instant + 1;
        if self.setup.is_recorded {
            self.run.record(&self.board);
        }
        self.board.keep_the_past();
    }

    fn never_stops(&self) -> String {
        let since = self.run.spans.last().map_or(0, |span| span.start);
        let mut cause = format!(
            "the test never stops: it has been here since {} s",
            rounded(self.setup.rate.seconds(since))
        );
        if let unset @ [_, ..] = &self.board.never_set()[..] {
            cause += &format!(", and reads {}, which nothing sets", listed(unset));
        }
        cause + "; if it only needs longer, give the bench a `.limit(SECONDS)`"
    }
}
