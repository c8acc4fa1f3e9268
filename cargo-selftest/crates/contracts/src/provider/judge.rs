//! The provider's two passes: each service alone, to learn its rules, and then under a consumer's conversations.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use itertools::Itertools;
use selftest_base::hash::hash;
use selftest_cases::suite::finding::Kind;
use selftest_source::index::Role;
use selftest_symbolic::Doubt;

use super::longer::{BrokenGuards, ends_on_size};
use super::replay::Replays;
use super::rules::{Deciders, Run};
use super::suspect::{Suspect, Suspects};
use crate::contract::interface::Offer;
use crate::contract::pairing::{Pairing, offer_for};
use crate::contract::{Contract, Conversation, Ending, fingerprint, text};
use crate::talk::{End, Exhausted, Explorer, Mode, Reply, Script, Session};

/// The budget for one contract, so that no consumer can keep the others waiting.
const MOST_STEPS: usize = 30_000_000;

const FIXTURE_ADVICE: &str =
    "give the provider a `#[selftest::fixture]` whose parameters can build one";

pub struct Judge<'j> {
    pub explorer: Explorer<'j>,
    offers: &'j [Offer],
    /// By the position of each service.
    deciders: HashMap<usize, Deciders>,
    /// The runs of the last contract, kept because the next is often another version of it.
    played: HashMap<u64, Rc<Exhausted<Session>>>,
}

/// A path of a contract, with the provider's runs along it.
type ExploredPath<'h> = (&'h Conversation, Rc<Exhausted<Session>>);

/// A contract, as far as it has been judged.
pub struct Judgement<'h> {
    pub contract: &'h Contract,
    pub pairings: Vec<Option<Pairing<'h>>>,
    pub suspects: Suspects<'h>,
    /// Why there may be more. The place is in the provider.
    pub doubts: Vec<(String, Option<Doubt>)>,
    pub replays: Replays<'h>,
}

impl<'h> Judgement<'h> {
    pub fn script<'s>(&'s self, conversation: &'s Conversation) -> Script<'s> {
        Script {
            conversation,
            pairings: &self.pairings,
        }
    }

    /// Notes a doubt that has no place in the provider.
    pub(super) fn doubt(&mut self, reason: String) {
        self.doubts.push((reason, None));
    }

    /// The paths that a provider can tell apart.
    fn paths(&self) -> Vec<&'h Conversation> {
        self.contract
            .paths()
            .unique_by(|found| fingerprint(found.essence(), found.ending))
            .filter(|found| self.script(found).offers().next().is_some())
            .collect()
    }
}

fn doubt_in(found: &Exhausted<Session>) -> Option<Doubt> {
    let of_run = |run: &Rc<Run>| {
        let log = &run.log;
        let cut = match &run.outcome.end {
            End::Cut(doubt) => Some(doubt),
            _ => None,
        };
        log.doubts
            .first()
            .or(run.cut.as_ref())
            .or(cut)
            .or(log.approximation.as_ref().filter(|_| !log.is_unordered))
            .cloned()
    };
    found
        .runs
        .iter()
        .find_map(of_run)
        .or_else(|| found.gap.clone())
}

/// Whether the consumer made a call of the operation that got such a reply.
fn has_reply(session: &Session, operation: usize, wanted: impl Fn(&Reply) -> bool) -> bool {
    session
        .turns
        .iter()
        .any(|turn| turn.operation == operation && session.admits(turn) && wanted(&turn.reply))
}

impl<'j> Judge<'j> {
    pub fn new(explorer: Explorer<'j>, offers: &'j [Offer]) -> Judge<'j> {
        Judge {
            explorer,
            offers,
            deciders: HashMap::new(),
            played: HashMap::new(),
        }
    }

    fn pair(&self, contract: &'j Contract) -> Judgement<'j> {
        let world = self.explorer.world();
        let index = &world.subject.index;
        let offers = Vec::from_iter(
            self.offers
                .iter()
                .filter(|offer| offer.provider == contract.key.provider),
        );

        let mut judgement = Judgement {
            contract,
            pairings: Vec::new(),
            suspects: Suspects::new(world, contract),
            doubts: Vec::new(),
            replays: Replays::default(),
        };
        for gap in &contract.gaps {
            judgement.doubt(format!("the consumer was not followed everywhere: {gap}"));
        }
        for (position, operation) in contract.operations.iter().enumerate() {
            let offer = offer_for(index, &offers, operation);
            let names = offers.iter().map(|offer| {
                let function = &index.functions[offer.function];
                format!("`{}`", offer.routes.first().unwrap_or(&function.name))
            });
            let pairing = match offer {
                Some(offer) => Pairing::new(world.subject, operation, offer),
                None => Err(format!(
                    "it is gone; the provider has {}",
                    names.take(12).join(", ")
                )),
            };
            match &pairing {
                Ok(pairing) => {
                    for doubt in &pairing.doubts {
                        judgement.doubt(format!("in `{}`, {doubt}", operation.name()));
                    }
                }
                Err(misfit) => {
                    let place = offer.map(|offer| world.place_of(offer.function));
                    let locus = if offer.is_some() {
                        misfit.clone()
                    } else {
                        text::signature(operation)
                    };
                    judgement.suspects.add(
                        Suspect {
                            kind: Kind::Signature,
                            operation: position,
                            detail: misfit.clone(),
                            locus,
                            place,
                            scene: None,
                        },
                        0,
                    );
                }
            }
            judgement.pairings.push(pairing.ok());
        }
        judgement
    }

    pub fn hear(&mut self, contract: &'j Contract) -> Judgement<'j> {
        let mut judgement = self.pair(contract);
        let mut deciders = self.deciders_of(&judgement);
        let (mut explored, took_all) = self.explore(&mut judgement, &mut deciders);
        let is_whole = took_all && contract.gaps.is_empty();
        let mut unsettled = BTreeSet::new();
        for conversation in &contract.conversations {
            for reason in conversation.blind_spots() {
                let service = &conversation.service;
                let doubt = format!("the consumer's `{service}` was not followed: {reason}");
                judgement.doubt(doubt);
                unsettled.extend(conversation.calls().map(|(_, call)| call.operation));
            }
        }
        judgement.doubts.dedup();
        for (conversation, found) in &explored {
            self.inspect(&mut judgement, conversation, found, &deciders);
            if let Some(doubt) = doubt_in(found) {
                unsettled.extend(conversation.calls().map(|(_, call)| call.operation));
                judgement.replays.add_examples(
                    conversation,
                    judgement.script(conversation).example(),
                    &found.runs,
                );
                judgement
                    .doubts
                    .push(("the provider was not followed".to_owned(), Some(doubt)));
            }
        }
        if !judgement.doubts.is_empty() {
            judgement.replays.add_recorded(contract);
        }
        explored.retain(|(conversation, _)| !conversation.is_open_ended());
        let settled = (0..contract.operations.len())
            .filter(|operation| !unsettled.contains(operation) && is_whole);
        for operation in settled {
            self.judge_reach(&mut judgement, operation, &explored, &deciders);
        }
        if judgement.suspects.each_mut().next().is_none() && judgement.doubts.is_empty() {
            let doubt = (explored.iter()).find_map(|(conversation, _)| {
                self.fault_in_later_state(&judgement, conversation, &deciders)
            });
            judgement.doubts.extend(doubt.map(|doubt| (doubt, None)));
        }
        self.sharpen(&mut judgement, &deciders);
        judgement
    }

    /// What decides the answers of the services that the contract is paired with.
    fn deciders_of(&mut self, judgement: &Judgement) -> Deciders {
        let mut deciders = Deciders::default();
        for offer in judgement
            .pairings
            .iter()
            .flatten()
            .map(|pairing| pairing.offer)
        {
            deciders.extend(self.deciders.entry(offer.function).or_insert_with(|| {
                let mut own = Deciders::default();
                own.learn(&self.explorer.call_freely(offer).runs);
                own
            }));
        }
        deciders
    }

    /// Plays each path of the contract, and tells whether the budget sufficed for them all.
    fn explore<'h>(
        &mut self,
        judgement: &mut Judgement<'h>,
        deciders: &mut Deciders,
    ) -> (Vec<ExploredPath<'h>>, bool) {
        let (contract, mut explored) = (judgement.contract, Vec::new());
        let interface = hash((&contract.key.provider, format!("{:?}", contract.operations)));
        let (mut broken, mut guards) = (BTreeSet::new(), BrokenGuards::default());
        let (start, mut earlier) = (self.explorer.spent(), std::mem::take(&mut self.played));
        for conversation in judgement.paths() {
            if self.explorer.spent() - start > MOST_STEPS {
                judgement.doubt("the contract has too many paths to take them all".to_owned());
                return (explored, false);
            }
            let script = judgement.script(conversation);
            // Conversations that differ only after their last call have the same guards to break.
            let is_new =
                broken.insert(fingerprint(conversation.up_to_last_call(), Ending::Handles));
            let mode = match is_new && guards.are_worth_breaking(conversation) {
                true => Mode::Explore,
                false => Mode::Admitted,
            };
            let key = hash((
                interface,
                fingerprint(conversation.essence(), conversation.ending),
                matches!(mode, Mode::Explore),
            ));
            let found = earlier
                .remove(&key)
                .unwrap_or_else(|| Rc::new(self.explorer.converse(script, mode, &|_| false)));
            self.played.insert(key, found.clone());
            deciders.learn(&found.runs);
            explored.push((conversation, found));
        }
        (explored, true)
    }

    /// Looks for suspects in the runs of a conversation, and in longer runs that follow from them.
    fn inspect<'h>(
        &mut self,
        judgement: &mut Judgement<'h>,
        conversation: &'h Conversation,
        found: &Exhausted<Session>,
        deciders: &Deciders,
    ) {
        let tells =
            |run: &&Rc<Run>| !conversation.is_open_ended() || ends_on_size(conversation, run);
        for run in found.runs.iter().filter(tells) {
            judgement.suspects.inspect(conversation, run, deciders);
        }
        let script = judgement.script(conversation);
        for run in self.explorer.converse_longer(script, &found.runs) {
            let deciders = deciders.with_ends_of(&run);
            judgement.suspects.inspect(conversation, &run, &deciders);
        }
    }

    /// A few calls reach only the first states of a provider, unless a fixture describes them all. In
    /// a later one it may refuse what the consumer's guard admits, or panic on purpose.
    fn fault_in_later_state(
        &mut self,
        judgement: &Judgement,
        conversation: &Conversation,
        deciders: &Deciders,
    ) -> Option<String> {
        let mut functions = self.explorer.world().subject.index.functions.iter();
        if functions.any(|function| function.role == Role::Fixture && !function.params.is_empty()) {
            return None;
        }
        let found = self
            .explorer
            .converse(judgement.script(conversation), Mode::AnyState, &|_| false);
        let mut suspects = Suspects::new(self.explorer.world(), judgement.contract);
        let mut all = deciders.clone();
        all.learn(&found.runs);
        for run in &found.runs {
            suspects.inspect(conversation, run, &all);
        }
        // A made-up state breaks the provider's own invariants, so only a panic that someone wrote tells anything.
        let is_incidental = |message: &str| {
            ["attempt to", "index", "called `", "range", "slice"]
                .iter()
                .any(|start| message[1..].starts_with(start))
        };
        let mut suspects = suspects.finish().into_iter();
        let (operation, verb) = suspects.find_map(|suspect| match suspect.kind {
            Kind::Refused => Some((suspect.operation, "may refuse a call")),
            Kind::Panics if !is_incidental(&suspect.detail) => {
                Some((suspect.operation, "may panic"))
            }
            _ => None,
        })?;
        let name = judgement.contract.operations[operation].name();
        Some(format!(
            "`{name}` {verb} in a state that no test can make; {FIXTURE_ADVICE}"
        ))
    }

    /// An operation that never succeeds is unreachable, unless all that it lacks is a state.
    fn judge_reach<'h>(
        &mut self,
        judgement: &mut Judgement<'h>,
        operation: usize,
        explored: &[ExploredPath<'h>],
        deciders: &Deciders,
    ) {
        let calls_it =
            |(path, _): &&ExploredPath| path.calls().any(|(_, call)| call.operation == operation);
        let explored = Vec::from_iter(explored.iter().filter(calls_it));
        let succeeds =
            |session: &Session| has_reply(session, operation, |reply| *reply == Reply::Success);
        let runs = || {
            explored.iter().flat_map(|(conversation, found)| {
                found.runs.iter().map(move |run| (*conversation, run))
            })
        };
        if judgement.pairings[operation].is_none() || runs().any(|(_, run)| succeeds(&run.outcome))
        {
            return;
        }
        let name = judgement.contract.operations[operation].name();
        for (conversation, _) in &explored {
            let found =
                self.explorer
                    .converse(judgement.script(conversation), Mode::AnyState, &succeeds);
            if found.runs.iter().any(|run| succeeds(&run.outcome)) {
                return judgement.doubt(format!(
                    "`{name}` succeeds only in a state that no test can make; {FIXTURE_ADVICE}"
                ));
            }
        }
        let failures = runs().filter(|(_, run)| {
            has_reply(&run.outcome, operation, |reply| {
                !matches!(reply, Reply::Unread(_))
            })
        });
        if let Some((conversation, run)) = failures.min_by_key(|(_, run)| run.log.branches.len()) {
            judgement
                .suspects
                .make_unreachable(operation, conversation, run, deciders);
        }
    }

    /// Looks for witnesses that nothing else is wrong with, so that their tests pass once the rule is mended.
    fn sharpen(&mut self, judgement: &mut Judgement, deciders: &Deciders) {
        for suspect in judgement
            .suspects
            .each_mut()
            .filter(|suspect| matches!(suspect.kind, Kind::Refused | Kind::Unreachable))
        {
            let Some(scene) = &mut suspect.scene else {
                continue;
            };
            let script = Script {
                conversation: scene.conversation,
                pairings: &judgement.pairings,
            };
            let (at, turn) = (scene.turn, scene.faulty_turn());
            let Some(branch) = deciders.decisive(&scene.run, turn) else {
                continue;
            };
            let is_mended = |session: &Session| {
                session.is_overruled
                    && session
                        .turns
                        .get(at)
                        .is_some_and(|turn| turn.reply == Reply::Success)
            };
            let found =
                self.explorer
                    .converse(script, Mode::Overruling(branch.taken, at), &is_mended);
            if let Some(mended) = found
                .runs
                .last()
                .filter(|run| is_mended(&run.outcome) && !run.log.has_guessed)
            {
                let run =
                    self.explorer
                        .play(script, mended.source.assignment.clone(), Mode::Explore);
                if run
                    .outcome
                    .turns
                    .get(at)
                    .is_some_and(|again| again.reply == turn.reply && run.outcome.admits(again))
                {
                    scene.run = Rc::new(run);
                }
            }
        }
    }
}
