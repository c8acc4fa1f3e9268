//! Where the interpreter cannot follow, the consumer's examples and recorded calls are run on the compiled code.

use std::collections::BTreeSet;
use std::rc::Rc;

use selftest::value::Value;
use selftest_base::exit::Result;
use selftest_base::hash::hash;
use selftest_cases::case::Case;
use selftest_cases::executor::{Executor, Fault, Request};
use selftest_cases::suite::finding::Kind;
use selftest_source::term::{Assignment, Domain, Term, bounds};
use selftest_symbolic::LONGEST;

use super::judge::{Judge, Judgement};
use super::rules::{Deciders, Run};
use super::suspect::Scene;
use super::witness;
use crate::contract::{Contract, Conversation, Ending, Step, text};
use crate::talk::{End, Mode, Real, Reply, SENT};

/// How many states, and how many boundary values, are replayed for one conversation.
const MOST_STATES: usize = 12;
const MOST_EDGES: usize = 24;
const MOST_REPLAYS: usize = 1000;

struct Replay<'r> {
    conversation: &'r Conversation,
    values: Assignment,
    /// The one input in which it differs from the consumer's example.
    varied: Option<Term>,
    results: Vec<Real>,
}

#[derive(Default)]
pub struct Replays<'r>(Vec<Replay<'r>>);

impl<'r> Replays<'r> {
    fn add(&mut self, conversation: &'r Conversation, values: Assignment, varied: Option<Term>) {
        if self.0.len() < MOST_REPLAYS {
            self.0.push(Replay {
                conversation,
                values,
                varied,
                results: Vec::new(),
            });
        }
    }

    /// The example, the same with each number at each edge of what the consumer admits, and what the interpreter got to.
    pub fn add_examples(
        &mut self,
        conversation: &'r Conversation,
        example: Assignment,
        runs: &[Rc<Run>],
    ) {
        let inputs = conversation.variables().into_iter().filter(|variable| {
            let is_answer = conversation.calls().any(|(_, call)| {
                variable
                    .name
                    .iter()
                    .any(|name| crate::contract::is_within(name, &call.answer))
            });
            variable.sort.is_integer()
                && matches!(variable.domain, Domain::Any | Domain::Length)
                && !is_answer
        });
        let edges = inputs.flat_map(|variable| {
            let range = bounds(text::conditions(conversation.essence()), &variable);
            let ends = range.into_iter().flat_map(<[u128; 2]>::from);
            ends.map(move |bits| (variable.clone(), bits))
        });
        let is_too_long = |(variable, bits): &(Term, u128)| {
            variable.domain == Domain::Length && *bits > LONGEST as u128
        };
        for (variable, bits) in edges.filter(|edge| !is_too_long(edge)).take(MOST_EDGES) {
            let mut values = example.clone();
            values.insert(
                format!("{SENT}{}", variable.name.as_deref().unwrap_or_default()).into(),
                bits,
            );
            self.add(conversation, values, Some(variable));
        }
        let reached = runs
            .iter()
            .filter(|run| run.outcome.broken.is_none())
            .map(|run| run.source.assignment.clone());
        for values in BTreeSet::from_iter([example].into_iter().chain(reached.take(MOST_STATES))) {
            self.add(conversation, values, None);
        }
    }

    pub fn add_recorded(&mut self, contract: &'r Contract) {
        let recorded = contract
            .conversations
            .iter()
            .filter(|found| found.ending == Ending::Recorded);
        recorded.for_each(|conversation| self.add(conversation, Assignment::new(), None));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// An error says why the call has no result.
fn result(case: &Case, run: selftest_cases::executor::Run) -> std::result::Result<Real, String> {
    let target = case.target();
    match (&run.fault, run.steps.get(target)) {
        (Some(Fault::Panicked { message, .. }), _) if run.steps.len() == target => {
            Ok(Real::Panicked(message.clone()))
        }
        (None, Some(seen)) => Ok(match &seen.value {
            Some(Value::Tuple(parts)) if case.steps[target].is_reply() => match &parts[..] {
                [Value::Int(status), Value::Str(body)] => {
                    Real::Responded(*status as u16, body.clone())
                }
                _ => Real::Returned(Value::Tuple(parts.clone())),
            },
            Some(value) => Real::Returned(value.clone()),
            None if seen.variant.is_empty() => Real::Returned(Value::Opaque),
            None => Real::Returned(Value::variant(
                &seen.variant,
                (seen.variant != "None").then_some(Value::Opaque),
            )),
        }),
        _ => Err(run
            .reject(case)
            .map(|reject| format!("{}; {}", reject.reason, reject.help))
            .unwrap_or_default()),
    }
}

impl Judge<'_> {
    /// Each round runs one more call of every conversation. Returns how many were played to their end.
    pub fn replay(&mut self, judgement: &mut Judgement, probe: &mut dyn Executor) -> Result<usize> {
        let (world, mut finished) = (self.explorer.world(), Vec::new());
        let mut waiting = std::mem::take(&mut judgement.replays).0;
        while !waiting.is_empty() {
            let (mut next, mut problems) = (Vec::new(), Vec::new());
            for replay in waiting.drain(..) {
                let run = self.explorer.play(
                    judgement.script(replay.conversation),
                    replay.values.clone(),
                    Mode::Replay(&replay.results),
                );
                match run.outcome.end {
                    End::Waiting => {
                        match witness::calls(world.subject, &run.outcome, run.outcome.turns.len()) {
                            Ok((case, _)) => next.push((replay, case)),
                            Err(reject) => {
                                problems.push(format!("{}; {}", reject.reason, reject.help))
                            }
                        }
                    }
                    _ if replay.results.is_empty() => {}
                    _ => finished.push((replay, Rc::new(run))),
                }
            }
            probe.prepare(&mut next.iter().map(|(_, case)| case))?;
            for (mut replay, case) in next {
                match result(
                    &case,
                    probe.run(&case, Request::Observe { environment: 0 })?,
                ) {
                    Ok(real) => {
                        replay.results.push(real);
                        waiting.push(replay);
                    }
                    Err(problem) => problems.push(problem),
                }
            }
            if let Some(problem) = problems.first() {
                judgement.doubt(format!("an example could not be run: {problem}"));
            }
        }
        for (replay, run) in &finished {
            let suspects = &mut judgement.suspects;
            suspects.inspect(replay.conversation, run, &Deciders::default());
            let Some(at) = refused_at_edge(world.subject, replay, run, &finished) else {
                continue;
            };
            let locus = text::condition(text::conditions(replay.conversation.essence()));
            let scene = Scene::new(replay.conversation, run, at);
            let place = world.place_of(scene.faulty_turn().function());
            let suspect = scene.suspect(Kind::Refused, String::new(), locus.clone(), place);
            suspects.add(suspect, hash(locus));
        }
        Ok(finished.len())
    }
}

/// A provider without state can refuse only by a rule on its arguments. It is shared if a guarded argument alone makes the difference.
fn refused_at_edge(
    subject: &selftest_cases::subject::Subject,
    replay: &Replay,
    run: &Run,
    all: &[(Replay, Rc<Run>)],
) -> Option<usize> {
    let is_empty = |ty| {
        subject
            .index
            .type_def(ty)
            .is_some_and(|found| !found.is_enum && found.fields().next().is_none())
    };
    let varied = replay
        .varied
        .as_ref()
        .filter(|_| run.outcome.states.iter().all(|(ty, _)| is_empty(ty)))?;
    let at = run
        .outcome
        .turns
        .iter()
        .position(|turn| turn.reply == Reply::Refusal)?;
    let is_guard = |step: &Step| matches!(step, Step::Given { term, bars } if bars.contains(&run.outcome.turns[at].step) && term.leaves().iter().all(|leaf| leaf.id == varied.id));
    let succeeds = |(other, run): &(Replay, Rc<Run>)| {
        std::ptr::eq(other.conversation, replay.conversation)
            && other
                .varied
                .as_ref()
                .is_some_and(|other| other.id == varied.id)
            && run
                .outcome
                .turns
                .get(at)
                .is_some_and(|turn| turn.reply == Reply::Success)
    };
    (replay.conversation.steps.iter().any(is_guard) && all.iter().any(succeeds)).then_some(at)
}
