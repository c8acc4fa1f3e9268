//! Plays the steps of a conversation against the provider's code, on one state.

use std::rc::Rc;

use selftest::value::Value;
use selftest_base::hash::hash;
use selftest_base::ty::Ty;
use selftest_cases::emit::instance::Instance;
use selftest_source::axum;
use selftest_source::erased::{REFERENCE, Type};
use selftest_symbolic::machine::library::web::ENCODED;
use selftest_symbolic::machine::listener::Listener;
use selftest_symbolic::machine::{Doubt, Flow, Machine, Stop, inputs};
use selftest_symbolic::observed::observe;
use selftest_symbolic::value::{Cell, Val};
use selftest_synthesis::rebuild::Invocation;
use selftest_synthesis::rebuild::exchange::{Passed, Request};
use serde_json::Value as Json;

use super::SENT;
use super::datum::{Data, Datum};
use super::read::{Heard, Misread, Reader, Wanted};
use super::reply::{Outcome, Real, Reply};
use super::session::{End, Mode, Script, Session, Turn};
use super::speak::{Origin, Speaker, assume};
use super::state::{mark_state, state};
use super::write::write;
use crate::contract::form::Form;
use crate::contract::interface::{Offer, Slot, http_route};
use crate::contract::pairing::Pairing;
use crate::contract::{Call, Ending, Step};
use selftest_symbolic::setup;

pub struct Player<'p, 'm> {
    mode: Mode<'p>,
    session: Session,
    speaker: Speaker<'p, 'm>,
    states: Vec<Cell>,
}

impl<'p, 'm> Player<'p, 'm> {
    pub fn perform(
        machine: &'p mut Machine<'m>,
        mode: Mode<'p>,
        offers: &[&Offer],
        script: &dyn Fn(&mut Player) -> Flow<End>,
    ) -> Session {
        machine.listener = Some(Listener::default());
        let mut player = Player {
            mode,
            session: Session::default(),
            speaker: Speaker::new(machine),
            states: Vec::new(),
        };
        let end = player.set_up(offers).and_then(|()| script(&mut player));
        let (place, speaker) = (player.speaker.machine.log.at, player.speaker);
        let cut = |reason: &str| End::Cut(Doubt::new(place, reason));
        let end = match end {
            _ if speaker.is_lost => {
                cut("a part of its answer that the consumer needs is not modelled")
            }
            Ok(end) => end,
            Err(Stop::Bound(reason) | Stop::Unknown(Some(reason))) => cut(&reason),
            Err(Stop::Unknown(None)) => cut("its result is not modelled"),
            // Also a fixture that panics.
            Err(_) => End::Left,
        };
        Session {
            end,
            looks: speaker.looks,
            values: speaker.values,
            is_overruled: speaker.machine.log.is_overruled,
            ..player.session
        }
    }

    fn set_up(&mut self, offers: &[&Offer]) -> Flow<()> {
        let (world, machine) = (self.speaker.machine.world, &mut *self.speaker.machine);
        self.session.scope = offers
            .iter()
            .filter_map(|offer| world.subject.scope_of(world.function(offer.function)))
            .max_by_key(Vec::len);
        for slot in offers.iter().flat_map(|offer| &offer.slots) {
            if let Slot::State(ty) = slot
                && self.session.states.iter().all(|(known, _)| known != ty)
            {
                let name = &format!("state{}", self.states.len());
                let (value, build) = state(machine, name, ty, &self.session.scope)?;
                let place = value.cell();
                let is_freed = matches!(self.mode, Mode::AnyState);
                mark_state(machine, &place, name, false, is_freed)?;
                self.states.push(place);
                self.session.states.push((ty.clone(), build));
            }
        }
        // What was not modelled in making the state matters only if a call uses it.
        if !machine.log.has_guessed {
            machine.log.doubts.clear();
        }
        Ok(())
    }

    pub fn converse(&mut self, script: &Script) -> Flow<End> {
        for (at, step) in script.conversation.essence().iter().enumerate() {
            match step {
                Step::Unknown(_) => _ = self.session.unsure_from.get_or_insert(at),
                Step::Given { term, bars } => {
                    let term = self.speaker.term(term, false);
                    let log = &mut self.speaker.machine.log;
                    let position = log.branches.len();
                    log.at.site = hash(at) as u32;
                    let holds = term.as_ref().map_or(Ok(false), |term| log.test(term))?;
                    let may_break = !bars.is_empty()
                        && self.session.broken.is_none()
                        && matches!(self.mode, Mode::Explore)
                        && term.is_some();
                    match holds {
                        true if !may_break => log.assumed.extend(position..log.branches.len()),
                        true => {}
                        false if may_break => self.session.broken = Some(at),
                        false if script.conversation.ending == Ending::Recorded => {
                            _ = self.session.unsure_from.get_or_insert(at)
                        }
                        false => return Ok(End::Left),
                    }
                    self.session.conditions.extend(term.map(|term| (at, term)));
                }
                Step::Call(call) => match script.pairing(call) {
                    None => return Ok(End::Left),
                    Some(pairing) => match self.exchange(at, call, pairing)? {
                        End::Reached => {}
                        end => return Ok(end),
                    },
                },
            }
        }
        Ok(End::Reached)
    }

    fn request(&mut self, call: &Call, pairing: &Pairing) -> Flow<Datum> {
        let (speaker, origin) = (&mut self.speaker, Origin::Said(&call.arguments));
        speaker.is_json = pairing.offer.is_handler || pairing.operation.route.is_some();
        let parts = pairing.operation.parts.iter();
        let parts = parts.map(|part| speaker.say(&part.form, origin, &part.name));
        let whole = Val::tuple(parts.collect::<Flow<Vec<_>>>()?);
        let datum = write(speaker.machine, &pairing.written, &whole, &[])?;
        if let Data::Object(entries) = &datum.data {
            for (key, segment) in entries.iter().filter(|(key, _)| key.starts_with('{')) {
                // With an empty segment it is another route.
                if let Data::Text(text) = &segment.data {
                    assume(speaker.machine, &text.length.is_nonzero(), key)?;
                }
            }
        }
        Ok(datum)
    }

    /// `Reached` if the conversation can go on.
    fn exchange(&mut self, step: usize, call: &Call, pairing: &Pairing) -> Flow<End> {
        let datum = self.request(call, pairing)?;
        let wanted = Wanted {
            form: &pairing.read,
            ty: &pairing.read_type,
            name: "",
        };
        let (machine, heard) = (&mut *self.speaker.machine, &mut Heard::new());
        let (parts, unread) = match (Reader { machine, heard }).read(wanted, &datum) {
            Ok(Val::Record(parts)) => (parts.fields.iter().map(Cell::get).collect(), None),
            Ok(_) => (Vec::new(), None),
            Err(Misread::Misfit(what)) => (Vec::new(), Some(Reply::Unread(what))),
            Err(Misread::Stopped(stop)) => return Err(stop),
        };
        let Form::Struct(read) = &pairing.read else {
            return Ok(End::Left);
        };
        let json_of = |member: &crate::contract::form::Member| match (member.is_flat, datum.json()?)
        {
            (true, Json::Object(entries)) => Some(Json::Object(
                entries
                    .into_iter()
                    .filter(|(key, _)| !key.starts_with('{'))
                    .collect(),
            )),
            (_, whole) => whole.get(&member.keys[0]).cloned(),
        };
        let (args, mut turn) = self.turn(
            pairing.offer,
            parts.into_iter().zip(read.fields.iter().map(json_of)),
        );
        (turn.step, turn.operation, turn.wire) = (step, call.operation, datum.json());
        let outcome = match unread {
            Some(reply) => {
                self.session.turns.push(Turn { reply, ..turn });
                None
            }
            None => self.serve(pairing.offer, args, turn)?,
        };
        self.speaker.answers.push(call.answer.clone());
        let is_waiting =
            matches!(self.mode, Mode::Replay(results) if results.len() < self.session.turns.len());
        let Some(outcome) = outcome else {
            return Ok(if is_waiting { End::Waiting } else { End::Left });
        };
        match self.speaker.hear(pairing, &outcome, &call.answer) {
            Ok(is_heard) => Ok(if is_heard { End::Reached } else { End::Unable }),
            Err(Misread::Misfit(what)) => Ok(End::Unread(what)),
            Err(Misread::Stopped(stop)) => Err(stop),
        }
    }

    pub fn call_freely(&mut self, offer: &Offer) -> Flow<End> {
        let mut parts = Vec::new();
        for (at, slot) in offer.slots.iter().enumerate() {
            if let Slot::Data { ty, .. } | Slot::Encoded(ty) = slot {
                let name = &format!("{SENT}{at}");
                let part = self.speaker.machine.input(name, ty)?;
                parts.push((part, None));
            }
        }
        let (args, turn) = self.turn(offer, parts.into_iter());
        self.serve(offer, args, turn).map(|_| End::Reached)
    }

    /// The service's arguments, from the state and the parts of the request.
    fn turn(
        &mut self,
        offer: &Offer,
        mut parts: impl Iterator<Item = (Val, Option<Json>)>,
    ) -> (Vec<Val>, Turn) {
        let subject = self.speaker.machine.world.subject;
        let instance = Rc::new(Instance::invent(subject, offer.function, None));
        let (args, passed) = offer
            .slots
            .iter()
            .zip(&instance.params)
            .map(|(slot, ty)| self.argument(slot, ty, &mut parts))
            .unzip();
        let turn = Turn {
            step: 0,
            operation: 0,
            request: Request {
                call: Invocation {
                    instance: instance.clone(),
                    args: Vec::new(),
                    answers: Vec::new(),
                },
                passed,
            },
            wire: None,
            spoken: std::mem::take(&mut self.speaker.spoken),
            is_inquiry: !instance
                .params
                .iter()
                .any(|ty| matches!(ty, Ty::Ref { mutable: true, .. }))
                && offer
                    .routes
                    .iter()
                    .filter_map(|route| http_route(route))
                    .all(|(method, _)| method == "GET"),
            branches: 0..0,
            reply: Reply::Unknown,
            result: Value::Opaque,
            status: None,
            body: None,
        };
        (args, turn)
    }

    /// What a parameter is given, and how a test would pass the same.
    fn argument(
        &self,
        slot: &Slot,
        ty: &Ty,
        parts: &mut impl Iterator<Item = (Val, Option<Json>)>,
    ) -> (Val, Passed) {
        let shapes = &self.speaker.machine.world.shapes;
        let extracted = |extractor: &str, value| Val::record(&shapes[extractor], 0, [value]);
        let own = Type::of(ty);
        let (value, json) = match slot {
            Slot::State(state) => {
                let at = self
                    .session
                    .states
                    .iter()
                    .position(|(known, _)| known == state)
                    .unwrap_or_default();
                let value = match own.name() {
                    REFERENCE => self.states[at].reference(),
                    name if axum::has_path(name) => extracted(name, self.states[at].get()),
                    _ => self.states[at].get(),
                };
                return (value, Passed::State(at));
            }
            Slot::Other => {
                return (
                    Val::unmodelled(format_args!("`{ty}`")),
                    Passed::Value(Value::Opaque, None),
                );
            }
            Slot::Data { .. } | Slot::Encoded(_) => parts.next().unwrap_or((Val::UNKNOWN, None)),
        };
        match slot {
            Slot::Data {
                extractor: Some(name),
                ..
            } if shapes.contains_key(&**name) => {
                let value = extracted(name, value);
                (value.clone(), Passed::Value(observe(&value), json))
            }
            Slot::Data {
                extractor: None, ..
            } => (value.clone(), Passed::Value(observe(&value), json)),
            Slot::Encoded(_) => {
                let payload = Val::standard(ENCODED, 0, [value]);
                match axum::has_path(own.name()) {
                    true => (extracted(own.name(), payload), Passed::Payload(json)),
                    false => (payload, Passed::Payload(json)),
                }
            }
            _ => (Val::UNKNOWN, Passed::Value(Value::Opaque, None)),
        }
    }

    /// Makes the call and adds its turn. `None` if no answer came.
    fn serve(&mut self, offer: &Offer, args: Vec<Val>, mut turn: Turn) -> Flow<Option<Outcome>> {
        let machine = &mut *self.speaker.machine;
        let start = machine.log.branches.len();
        // A rule may be the very condition that the consumer has tested.
        machine.log.tested.clear();
        machine.log.call_starts.push(start);
        if let Mode::Overruling(way, at) = self.mode {
            machine.log.overruled = (at == self.session.turns.len()).then_some(way);
        }
        machine.log.at = machine.world.place_of(offer.function);
        let with_outcome = |machine: &mut Machine, seen: Value, result: &Val| {
            Ok((seen, super::reply::outcome(machine, offer, result)?))
        };
        let result = match self.mode {
            Mode::Replay(results) => match results.get(self.session.turns.len()) {
                None => Err(Stop::Continue(0)),
                Some(Real::Panicked(message)) => Err(Stop::Panic(message.clone())),
                Some(Real::Responded(status, body)) => {
                    Ok((Value::Opaque, Outcome::of_text(*status, body)))
                }
                Some(Real::Returned(value)) => {
                    let ty = Type::of(&turn.request.call.instance.result);
                    inputs::input(machine, "the result", &ty, Some(value), true)
                        .and_then(|result| with_outcome(machine, value.clone(), &result))
                }
            },
            _ => setup::invoke(machine, &mut turn.request.call, args)
                .and_then(|result| with_outcome(machine, observe(&result), &result)),
        };
        turn.branches = start..machine.log.branches.len();
        let outcome = match result {
            Ok((result, outcome)) => {
                (turn.reply, turn.result) = (outcome.reply.clone(), result);
                (turn.status, turn.body) = (outcome.status, outcome.body.json());
                Ok(Some(outcome))
            }
            Err(Stop::Panic(message)) => {
                turn.reply = Reply::Panic(message, machine.log.at);
                Ok(None)
            }
            Err(Stop::Continue(_)) => Ok(None),
            Err(stop) => Err(stop),
        };
        self.session.turns.push(turn);
        outcome
    }
}
