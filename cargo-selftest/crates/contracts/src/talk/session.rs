//! A conversation that is to be played on a provider, and what became of it.

use std::ops::Range;
use std::rc::Rc;

use selftest::value::Value;
use selftest_base::ty::Ty;
use selftest_cases::case::Scope;
use selftest_source::term::{Assignment, Term};
use selftest_symbolic::machine::{Branch, Doubt, Machine};
use selftest_symbolic::run::Played;
use selftest_synthesis::rebuild::exchange::{Build, Request};
use serde_json::Value as Json;

use super::SENT;
use super::exhaust::{Exhausted, Explorer};
use super::player::Player;
use super::reply::{Real, Reply};
use super::speak::Look;
use crate::contract::interface::Offer;
use crate::contract::pairing::Pairing;
use crate::contract::{Call, Conversation, Step};

/// A conversation, with the service that each of its contract's operations fits.
#[derive(Clone, Copy)]
pub struct Script<'s> {
    pub conversation: &'s Conversation,
    pub pairings: &'s [Option<Pairing<'s>>],
}

#[derive(Clone, Copy)]
pub enum Mode<'m> {
    /// Also past one guard that does not hold, to see what the provider would have said.
    Explore,
    /// Only as the consumer would.
    Admitted,
    /// From any state, also one that no fixture builds.
    AnyState,
    /// As if the provider's condition with this way in it were mended, in the turn at this position.
    Overruling(u64, usize),
    /// With these results in the place of the interpreter's. It stops at the first call that has none.
    Replay(&'m [Real]),
}

/// One call and its answer.
pub struct Turn {
    /// Positions in the conversation and in the contract.
    pub step: usize,
    pub operation: usize,
    pub request: Request,
    /// With the keys of [`Pairing::written`].
    pub wire: Option<Json>,
    pub spoken: Vec<Term>,
    /// Its service takes no `&mut` state, and has no route that writes.
    pub is_inquiry: bool,
    /// The branches that the provider took for it.
    pub branches: Range<usize>,
    pub reply: Reply,
    pub result: Value,
    /// The HTTP status, if the service is a handler.
    pub status: Option<u16>,
    pub body: Option<Json>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum End {
    /// The consumer takes another path.
    #[default]
    Left,
    /// With the conversation's own ending.
    Reached,
    /// The consumer cannot read the last answer, which is this.
    Unread(String),
    /// The consumer's type has no way to say that the last call failed.
    Unable,
    /// It was replayed up to a call that has no result yet.
    Waiting,
    Cut(Doubt),
}

#[derive(Default)]
pub struct Session {
    pub scope: Scope,
    pub states: Vec<(Ty, Build)>,
    pub turns: Vec<Turn>,
    /// Each condition that was met or broken: its step, and what it is on this state.
    pub conditions: Vec<(usize, Term)>,
    /// The step of the guard that did not hold. The consumer would not have gone on.
    pub broken: Option<usize>,
    /// The first step after which the consumer may not be on this path.
    pub unsure_from: Option<usize>,
    pub end: End,
    pub is_overruled: bool,
    pub looks: Vec<Look>,
    /// Each of the conversation's variables as a constant.
    pub values: std::collections::BTreeMap<u64, Term>,
}

impl Turn {
    /// The position in the index of the service that was called.
    pub fn function(&self) -> usize {
        self.request.call.instance.function
    }

    /// The branches that the provider took for this turn of the run.
    pub fn branches_in<'r>(&self, run: &'r Played<Session>) -> &'r [Branch] {
        &run.log.branches[self.branches.clone()]
    }
}

impl Session {
    /// Whether the consumer would have made this call.
    pub fn admits(&self, turn: &Turn) -> bool {
        self.broken.is_none_or(|guard| turn.step < guard)
    }
}

impl<'s> Script<'s> {
    pub(super) fn pairing(&self, call: &Call) -> Option<&'s Pairing<'s>> {
        self.pairings[call.operation].as_ref()
    }

    pub fn offers(&self) -> impl Iterator<Item = &'s Offer> {
        let calls = self.conversation.calls();
        calls.filter_map(|(_, call)| Some(self.pairing(call)?.offer))
    }

    /// The consumer's own example.
    pub fn example(&self) -> Assignment {
        let terms = self.conversation.essence().iter().flat_map(Step::terms);
        let variables = terms.flat_map(Term::leaves);
        variables
            .filter_map(|found| {
                Some((format!("{SENT}{}", found.name.as_ref()?).into(), found.bits))
            })
            .collect()
    }

    fn function(&self) -> usize {
        self.offers().next().map_or(0, |offer| offer.function)
    }

    fn play(&self, machine: &mut Machine, mode: Mode) -> Session {
        Player::perform(machine, mode, &Vec::from_iter(self.offers()), &|player| {
            player.converse(self)
        })
    }
}

impl Explorer<'_> {
    /// Every way that the conversation can go, or those up to one that `is_enough`.
    pub fn converse(
        &mut self,
        script: Script,
        mode: Mode,
        is_enough: &dyn Fn(&Session) -> bool,
    ) -> Exhausted<Session> {
        self.exhaust(
            script.function(),
            script.example(),
            &|machine| script.play(machine, mode),
            is_enough,
        )
    }

    /// Those of the runs in which every call succeeded, again with much longer inputs.
    pub fn converse_longer(
        &mut self,
        script: Script,
        runs: &[Rc<Played<Session>>],
    ) -> Vec<Rc<Played<Session>>> {
        let succeeds = |run: &&Rc<Played<Session>>| {
            let Session { broken, turns, .. } = &run.outcome;
            broken.is_none() && turns.iter().all(|turn| turn.reply == Reply::Success)
        };
        self.lengthen(
            script.function(),
            &Vec::from_iter(runs.iter().filter(succeeds)),
            &|machine| script.play(machine, Mode::Admitted),
        )
    }

    pub fn play(&mut self, script: Script, values: Assignment, mode: Mode) -> Played<Session> {
        self.once(script.function(), values, &|machine| {
            script.play(machine, mode)
        })
    }

    /// Every way that one call of the service can go, whoever makes it.
    pub fn call_freely(&mut self, offer: &Offer) -> Exhausted<Session> {
        let script = |machine: &mut Machine| {
            Player::perform(machine, Mode::Explore, &[offer], &|player| {
                player.call_freely(offer)
            })
        };
        self.exhaust(offer.function, Assignment::new(), &script, &|_| false)
    }
}
