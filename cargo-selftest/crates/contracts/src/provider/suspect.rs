//! Sorts the runs of a conversation into suspects, which become findings once the compiled code agrees.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use selftest_base::hash::hash;
use selftest_cases::suite::finding::Kind;
use selftest_source::term::{Domain, Term};
use selftest_symbolic::{Place, World};
use selftest_synthesis::search::panics;

use super::rules::{Deciders, Run, sharing, subjects, without_indices};
use crate::contract::{Contract, Conversation, Ending, Step, holder, is_of_item, text};
use crate::talk::{ANY, End, Reply, Turn};

#[derive(Clone)]
pub struct Suspect<'s> {
    pub kind: Kind,
    /// A position in the contract.
    pub operation: usize,
    /// What goes wrong, beyond its kind.
    pub detail: String,
    /// What tells it from others of its kind and operation. It has no line in it.
    pub locus: String,
    pub place: Option<Place>,
    pub scene: Option<Scene<'s>>,
}

/// The run that shows a suspect, and the turn in which it does.
#[derive(Clone)]
pub struct Scene<'s> {
    pub conversation: &'s Conversation,
    pub run: Rc<Run>,
    pub turn: usize,
}

pub struct Suspects<'s> {
    world: &'s World<'s>,
    contract: &'s Contract,
    /// The simplest suspect for each kind, operation and group.
    best: BTreeMap<(Kind, usize, u64), Suspect<'s>>,
    /// Calls that succeeded although a guard bars them, each with the guard and a group. One is a
    /// drift only if the provider has a rule on what that guard tests.
    lenient: Vec<(u64, u64, Suspect<'s>)>,
    /// The guards that share a rule, each with the operation.
    shared: BTreeSet<(u64, usize)>,
}

impl<'s> Scene<'s> {
    pub fn new(conversation: &'s Conversation, run: &Rc<Run>, turn: usize) -> Scene<'s> {
        Scene {
            conversation,
            run: run.clone(),
            turn,
        }
    }

    /// The turn in which the fault shows.
    pub fn faulty_turn(&self) -> &Turn {
        &self.run.outcome.turns[self.turn]
    }

    pub fn suspect(&self, kind: Kind, detail: String, locus: String, place: Place) -> Suspect<'s> {
        Suspect {
            kind,
            operation: self.faulty_turn().operation,
            detail,
            locus,
            place: Some(place),
            scene: Some(self.clone()),
        }
    }

    /// The condition of a step that is a guard, and the steps that it bars.
    fn guard(&self, step: usize) -> Option<(&'s Term, &'s [usize])> {
        match &self.conversation.steps[step] {
            Step::Given { term, bars } => Some((term, bars)),
            _ => None,
        }
    }

    /// Whether the consumer may not really get this far.
    pub fn is_unsure(&self, kind: Kind) -> bool {
        let (session, turn) = (&self.run.outcome, self.faulty_turn());
        let (step, end) = if kind == Kind::Unhandled {
            (usize::MAX, self.run.log.branches.len())
        } else {
            (turn.step, turn.branches.end)
        };
        let mut tested = self.run.log.branches[..end]
            .iter()
            .flat_map(|branch| subjects(&branch.term));
        session.unsure_from.is_some_and(|from| from < step)
            || tested.any(|found| found.starts_with(ANY))
    }
}

impl Suspect<'_> {
    fn rank(&self) -> impl Ord + use<> {
        let rank = |scene: &Scene| {
            (
                scene.is_unsure(self.kind),
                scene.run.log.has_guessed,
                scene.turn,
                scene.run.log.branches.len(),
            )
        };
        (self.scene.as_ref().map(rank), self.locus.clone())
    }
}

/// The condition, whichever item of a list it is on.
pub fn blurred<'t>(terms: impl IntoIterator<Item = &'t Term>) -> String {
    without_indices(holder(&format!("{} ", text::condition(terms))))
}

/// The type that ends the text of a misfit, which reads "value as type".
fn unread_type(what: &str) -> String {
    what.rsplit(" as ").next().unwrap_or(what).to_owned()
}

impl<'s> Suspects<'s> {
    pub fn new(world: &'s World<'s>, contract: &'s Contract) -> Suspects<'s> {
        Suspects {
            world,
            contract,
            best: BTreeMap::new(),
            lenient: Vec::new(),
            shared: BTreeSet::new(),
        }
    }

    /// Of the suspects with one `group`, only the plainest is kept.
    pub fn add(&mut self, suspect: Suspect<'s>, group: u64) {
        let key = (suspect.kind, suspect.operation, group);
        if self
            .best
            .get(&key)
            .is_none_or(|known| suspect.rank() < known.rank())
        {
            self.best.insert(key, suspect);
        }
    }

    pub fn each_mut(&mut self) -> impl Iterator<Item = &mut Suspect<'s>> {
        self.best.values_mut()
    }

    pub fn finish(mut self) -> Vec<Suspect<'s>> {
        for (guard, group, suspect) in std::mem::take(&mut self.lenient) {
            if self.shared.contains(&(guard, suspect.operation)) {
                self.add(suspect, group);
            }
        }
        self.best.into_values().collect()
    }

    /// The place of the turn's last branch, which chose the answer.
    fn answered_at(&self, scene: &Scene) -> Place {
        let turn = scene.faulty_turn();
        let mut branches = turn.branches_in(&scene.run).iter();
        let last = branches.rfind(|branch| !branch.is_check);
        last.map_or(self.world.place_of(turn.function()), |branch| branch.place)
    }

    pub fn inspect(&mut self, conversation: &'s Conversation, run: &Rc<Run>, deciders: &Deciders) {
        let (session, mut is_refused) = (&run.outcome, false);
        for (at, turn) in session.turns.iter().enumerate() {
            let scene = &Scene::new(conversation, run, at);
            match (&turn.reply, session.admits(turn)) {
                (Reply::Refusal, _) => is_refused |= self.inspect_refusal(scene, deciders),
                (Reply::Panic(message, place), true) => {
                    let function = &self.world.function(place.function).id;
                    let locus = format!("{function} {}", panics::kind(message));
                    let (detail, group) = (format!("{message:?}"), hash(&locus));
                    self.add(scene.suspect(Kind::Panics, detail, locus, *place), group);
                }
                (Reply::Unread(what), true) => {
                    let detail = format!("the provider cannot read {what}");
                    let (locus, place) = (unread_type(what), self.world.place_of(turn.function()));
                    self.add(scene.suspect(Kind::Signature, detail, locus, place), 1);
                }
                (Reply::Success, false) => self.inspect_leniency(scene),
                _ => {}
            }
        }
        self.inspect_end(conversation, run, is_refused);
    }

    /// Returns whether the refusal is a suspect.
    fn inspect_refusal(&mut self, scene: &Scene<'s>, deciders: &Deciders) -> bool {
        let (conversation, run, turn) = (scene.conversation, &scene.run, scene.faulty_turn());
        let rule = deciders.rule(run, turn);
        let shared = sharing(&conversation.steps, run, turn, &rule);
        let guards = shared.guards.iter().filter_map(|&step| scene.guard(step));
        self.shared
            .extend(guards.map(|(term, _)| (term.id, turn.operation)));
        // The sender of a message cannot handle a refusal, nor learn that its message is invalid.
        let is_lost = shared.is_stateless && self.contract.operations[turn.operation].is_one_way;
        let is_shared = !shared.guards.is_empty() || shared.is_built_in || is_lost;
        let is_suspect =
            run.outcome.admits(turn) && is_shared && conversation.ending != Ending::Recorded;
        let Some(last) = rule.last().filter(|_| is_suspect) else {
            return false;
        };
        let function = &self.world.function(last.place.function).id;
        let locus = format!("{function} {}", blurred([&last.term]));
        let suspect = scene.suspect(Kind::Refused, String::new(), locus, last.place);
        self.add(suspect, last.place.site.into());
        true
    }

    /// Notes a call that succeeded although the consumer's guard bars it.
    fn inspect_leniency(&mut self, scene: &Scene<'s>) {
        let guard = scene.run.outcome.broken.and_then(|step| scene.guard(step));
        let Some((term, _)) = guard.filter(|(_, bars)| bars.contains(&scene.faulty_turn().step))
        else {
            return;
        };
        // One test of a text or a list is many branches, so those are grouped by what they test.
        let is_single = term
            .leaves()
            .iter()
            .all(|leaf| leaf.domain == Domain::Any && !is_of_item(leaf));
        let group = if is_single {
            term.id
        } else {
            hash(subjects(term))
        };
        let place = self.answered_at(scene);
        let suspect = scene.suspect(Kind::Drift, String::new(), blurred([term]), place);
        self.lenient.push((term.id, group, suspect));
    }

    /// Looks for an answer that the consumer cannot cope with.
    fn inspect_end(&mut self, conversation: &'s Conversation, run: &Rc<Run>, is_refused: bool) {
        let session = &run.outcome;
        let suspect = |at, kind, detail, locus| {
            let scene = Scene::new(conversation, run, at);
            scene.suspect(kind, detail, locus, self.answered_at(&scene))
        };
        let Some(last) = session
            .turns
            .len()
            .checked_sub(1)
            .filter(|_| session.broken.is_none())
        else {
            return;
        };
        match (&session.end, conversation.ending) {
            (End::Unread(what), _) => {
                let detail = format!("the consumer cannot read {what}");
                self.add(suspect(last, Kind::Signature, detail, unread_type(what)), 2);
            }
            (End::Unable, _) if !is_refused => {
                let detail =
                    "it can fail, and the consumer's type for its answer has no `Err` or `None`"
                        .to_owned();
                self.add(suspect(last, Kind::Unhandled, detail, String::new()), 0);
            }
            (End::Reached, Ending::Panics) if !is_refused => {
                if let Some(at) = session
                    .looks
                    .iter()
                    .filter(|look| !look.is_passed_on)
                    .map(|look| look.turn)
                    .max()
                {
                    let locus = blurred(text::conditions(
                        &conversation.steps[session.turns[at].step..],
                    ));
                    self.add(
                        suspect(at, Kind::Unhandled, String::new(), locus.clone()),
                        hash(locus),
                    );
                }
            }
            _ => {}
        }
    }

    /// Replaces the suspects of the operation, other than those about its signature, with one that
    /// says it never succeeds.
    pub fn make_unreachable(
        &mut self,
        operation: usize,
        conversation: &'s Conversation,
        run: &Rc<Run>,
        deciders: &Deciders,
    ) {
        let Some(at) = run
            .outcome
            .turns
            .iter()
            .position(|turn| turn.operation == operation)
        else {
            return;
        };
        self.best
            .retain(|(kind, of, _), _| *of != operation || *kind == Kind::Signature);
        let turn = &run.outcome.turns[at];
        let last = deciders.decisive(run, turn);
        let (detail, place) = match &turn.reply {
            Reply::Panic(message, place) => (format!("{message:?}"), *place),
            _ => (
                String::new(),
                last.map_or(self.world.place_of(turn.function()), |branch| branch.place),
            ),
        };
        let scene = Scene::new(conversation, run, at);
        let suspect = scene.suspect(Kind::Unreachable, detail, String::new(), place);
        self.add(suspect, 0);
    }
}
