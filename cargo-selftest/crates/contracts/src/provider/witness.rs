//! A suspect as a finding, with the case that fails for as long as it is true.

use selftest_base::hash::hash;
use selftest_base::ty::Ty;
use selftest_cases::case::json::as_data;
use selftest_cases::case::{self, Case, Expect, Expr, Part, VarId};
use selftest_cases::subject::{Reject, Subject};
use selftest_cases::suite::finding::{Finding, Kind};
use selftest_source::term::{Domain, Term, bounds};
use selftest_synthesis::rebuild::Argument;
use selftest_synthesis::rebuild::exchange::{Build, Passed, exchange};
use serde_json::{Map, Value as Json};

use super::claim::{Aspect, Claim, Claimer};
use super::suspect::{Scene, Suspect};
use crate::contract::interface::{filled, http_route};
use crate::contract::pairing::path_key;
use crate::contract::{Contract, Operation, Step, text};
use crate::talk::{End, Hop, Reply, Session, Turn, unquoted};

/// How the message of a case's assertion starts.
pub const MARK: &str = "integration fault:";

/// A case that makes the session's first `count` calls, and the variable of each result.
pub fn calls(
    subject: &Subject,
    session: &Session,
    count: usize,
) -> Result<(Case, Vec<VarId>), Reject> {
    let requests = Vec::from_iter(session.turns[..count].iter().map(|turn| &turn.request));
    exchange(subject, &session.scope, &session.states, &requests)
}

impl Scene<'_> {
    /// The consumer's conditions as they stood in the run, up to this step.
    fn facts(&self, end: usize) -> Vec<Term> {
        let (session, steps) = (&self.run.outcome, &self.conversation.steps);
        let fact = |(step, _): &(usize, Term)| match &steps[*step] {
            Step::Given { term, .. } if *step < end => Some(if session.broken == Some(*step) {
                term.not()
            } else {
                term.clone()
            }),
            _ => None,
        };
        session.conditions.iter().filter_map(fact).collect()
    }

    /// The parts of a turn's answer that those facts, or the later requests, depend on.
    fn interests(&self, turn: usize, facts: &[Term]) -> Vec<(&[Hop], Aspect)> {
        let session = &self.run.outcome;
        let aspect = |variable: &Term| {
            let mut alone = |other: &Term| {
                if other.id == variable.id {
                    Some(other.clone())
                } else {
                    session.values.get(&other.id).cloned()
                }
            };
            let facts =
                Vec::from_iter(facts.iter().filter_map(|fact| fact.substituted(&mut alone)));
            let range = bounds(&facts, variable)
                .map(|(least, most)| (variable.sort.extended(least), variable.sort.extended(most)));
            match (&variable.domain, range) {
                (Domain::Variant(_), _) => Aspect::Variant,
                (Domain::Length, _) => Aspect::Length(range),
                (Domain::Any, Some(range)) if variable.sort.is_integer() && range.0 <= range.1 => {
                    Aspect::Number(variable.sort, range)
                }
                _ => Aspect::Whole,
            }
        };
        let is_tested = |variable: &Term| {
            facts
                .iter()
                .flat_map(Term::leaves)
                .any(|leaf| leaf.id == variable.id)
        };
        let looks = session.looks.iter().filter(|look| look.turn == turn);
        let interests = looks.filter_map(|look| match &look.variable {
            _ if look.is_passed_on => (turn < self.turn).then_some((&look.spot[..], Aspect::Whole)),
            variable => variable
                .as_ref()
                .filter(|variable| is_tested(variable))
                .map(|variable| (&look.spot[..], aspect(variable))),
        });
        interests.collect()
    }

    /// Each earlier answer that the consumer would not go on from ends the case. Then it asserts that the fault is gone.
    pub fn case(&self, subject: &Subject, kind: Kind, message: &str) -> Result<Case, Reject> {
        let session = &self.run.outcome;
        let (mut case, results) = calls(subject, session, self.turn + 1)?;
        let facts = self.facts(if kind == Kind::Unhandled {
            usize::MAX
        } else {
            session.turns[self.turn].step
        });
        for (at, (turn, var)) in session.turns.iter().zip(results).enumerate() {
            let mut claimer = Claimer {
                subject,
                scope: &session.scope,
                var,
                holes: Vec::new(),
            };
            let (ty, interests) = (
                &turn.request.call.instance.result,
                self.interests(at, &facts),
            );
            let is_about_answer =
                at < self.turn || (kind == Kind::Unhandled && session.end != End::Unable);
            let is_success = turn.reply == Reply::Success;
            let claim = match turn.status {
                _ if matches!(turn.reply, Reply::Panic(..)) => None,
                _ if is_about_answer && interests.is_empty() => None,
                Some(status) if is_about_answer => {
                    claimer.of_response(status, turn.body.as_ref(), &interests)
                }
                None if is_about_answer => claimer.of_result(ty, &turn.result, &interests),
                Some(status @ ..400) if turn.reply == Reply::Refusal => {
                    claimer.of_response(status, turn.body.as_ref(), &[(&[], Aspect::Whole)])
                }
                Some(_) => Some(claimer.of_status(200).or_opposite(is_success)),
                None => claimer
                    .is_success(ty)
                    .map(|claim| claim.or_opposite(is_success)),
            };
            let Some(Claim { no, .. }) = claim else {
                if at == self.turn && !matches!(turn.reply, Reply::Panic(..)) {
                    return Err(Reject::new(
                        "a test cannot tell this answer from another",
                        "derive `Debug` for it, or make its fields visible",
                    ));
                }
                continue;
            };
            let (position, id) = (case.position(var).unwrap_or_default(), case.unused_id());
            // A call is put in the place of its variable, and must not be made twice.
            if turn.status.is_none() && no.matches("$0").count() != 1 {
                case.steps[position].name = Some("answer".to_owned());
            }
            let mut step = case::Step::new(
                id,
                Part::Observer,
                Expr::form(no, claimer.holes),
                Ty::plain("bool"),
            );
            step.expect = Some(if at < self.turn {
                Expect::EndsCase
            } else {
                Expect::Holds(format!("{MARK} {message}"))
            });
            case.steps.insert(position + 1, step);
        }
        case.renumber();
        Ok(case)
    }

    fn witness(&self, subject: &Subject, operation: &Operation) -> Map<String, Json> {
        let (session, turn, mut witness) = (&self.run.outcome, self.faulty_turn(), Map::new());
        let function = |call: &selftest_synthesis::rebuild::Invocation| {
            &subject.index.functions[call.instance.function]
        };
        if function(&turn.request.call).is_handler() {
            let (path, body) = wire(operation, turn);
            witness.extend(
                operation
                    .parts
                    .iter()
                    .map(|part| part.name.clone())
                    .zip(path),
            );
            match body {
                Json::Object(fields) => witness.extend(fields),
                Json::Null => {}
                other => _ = witness.insert("body".to_owned(), other),
            }
        } else {
            witness.extend(
                function(&turn.request.call)
                    .params
                    .iter()
                    .zip(&turn.request.passed)
                    .filter_map(|(param, passed)| match passed {
                        Passed::Value(value, json) => Some((
                            param.name.clone(),
                            json.clone().unwrap_or_else(|| as_data(value)),
                        )),
                        Passed::Payload(json) => Some((param.name.clone(), json.clone()?)),
                        Passed::State(_) => None,
                    }),
            );
        }
        for mut build in session.states.iter().map(|(_, build)| build) {
            while let Build::Wrapped(_, _, inner) = build {
                build = inner;
            }
            let named: Vec<(String, String, Json)> = match build {
                Build::Argument(Argument::Made { first, changes, .. }) => {
                    let named = |call| {
                        function(call)
                            .params
                            .iter()
                            .zip(&call.args)
                            .filter(|(param, _)| param.name != "self")
                            .map(|(param, arg): (_, &Argument)| {
                                (
                                    function(call).name.clone(),
                                    param.name.clone(),
                                    as_data(arg.view()),
                                )
                            })
                    };
                    [&**first]
                        .into_iter()
                        .chain(changes)
                        .flat_map(named)
                        .collect()
                }
                Build::Argument(Argument::Given(selftest::value::Value::Record {
                    fields, ..
                })) => fields
                    .iter()
                    .map(|(name, value)| ("self".to_owned(), name.clone(), as_data(value)))
                    .collect(),
                _ => Vec::new(),
            };
            for (owner, name, value) in named {
                let is_taken = witness.get(&name).is_some_and(|known| *known != value);
                witness.insert(
                    if is_taken {
                        format!("{owner}.{name}")
                    } else {
                        name
                    },
                    value,
                );
            }
        }
        witness
    }
}

/// The values in a request's path, and the rest of it.
fn wire(operation: &Operation, turn: &Turn) -> (Vec<Json>, Json) {
    let Some(Json::Object(mut fields)) = turn.wire.clone() else {
        return (Vec::new(), Json::Null);
    };
    let path = (0..)
        .map_while(|number| fields.remove(&path_key(number)))
        .collect();
    let is_one_part = fields.len() == 1 && operation.parts.last().is_some_and(|part| fields.contains_key(&part.name)) && turn.request.passed.iter().any(|passed| {
        matches!(passed, Passed::Value(_, Some(json)) | Passed::Payload(Some(json)) if fields.values().next() == Some(json))
    });
    (
        path,
        match fields.len() {
            0 => Json::Null,
            _ if is_one_part => fields.into_values().next().unwrap_or_default(),
            _ => Json::Object(fields),
        },
    )
}

fn request(operation: &Operation, turn: &Turn) -> Json {
    let (path, body) = wire(operation, turn);
    let mut segments = path.iter().map(unquoted);
    match operation
        .route
        .as_deref()
        .and_then(|route| Some((http_route(route)?.0, route)))
    {
        Some((method, route)) => {
            serde_json::json!({ "operation": route, "method": method, "path": filled(route, || segments.next().unwrap_or_default()), "body": body })
        }
        None => serde_json::json!({ "operation": operation.name(), "body": body }),
    }
}

impl Suspect<'_> {
    /// Its place is left for the caller, who knows the files.
    pub fn finding(&self, subject: &Subject, contract: &Contract) -> Finding {
        let (operation, consumer, scene) = (
            &contract.operations[self.operation],
            &contract.key.consumer,
            self.scene.as_ref(),
        );
        let (name, detail) = (operation.name(), &self.detail);
        let message = match (self.kind, detail.is_empty()) {
            (Kind::Signature, _) => {
                format!("`{name}` does not fit what {consumer} calls: {detail}")
            }
            (Kind::Unreachable, true) => {
                format!("no call of `{name}` that {consumer} can make succeeds")
            }
            (Kind::Unreachable, false) => format!(
                "no call of `{name}` that {consumer} can make succeeds: it panics with {detail}"
            ),
            (Kind::Panics, _) => {
                format!("`{name}` panics with {detail} on a call that {consumer} can make")
            }
            (Kind::Refused, _) if operation.is_one_way => {
                format!("`{name}` refuses a message that {consumer} sends")
            }
            (Kind::Refused, _) => {
                format!("`{name}` refuses a call that the conditions of {consumer} admit")
            }
            (Kind::Unhandled, true) => {
                format!("`{name}` can give an answer on which {consumer} panics")
            }
            (Kind::Unhandled, false) => {
                format!("`{name}` can give an answer that {consumer} cannot take: {detail}")
            }
            (Kind::Drift, _) => format!("`{name}` would take a call that {consumer} turns down"),
        };
        let condition = scene.map(|scene| {
            let (steps, turn) = (&scene.conversation.steps, scene.faulty_turn());
            text::condition(text::conditions(if self.kind == Kind::Unhandled {
                steps
            } else {
                &steps[..turn.step]
            }))
        });
        let served = scene
            .map(|scene| scene.faulty_turn().function())
            .or(self.place.map(|place| place.function));
        let turns = scene.map_or(&[][..], |scene| &scene.run.outcome.turns[..=scene.turn]);
        let identity = format!(
            "{} {consumer} {} {} {}",
            contract.key.provider,
            crate::contract::interface::canonical(name),
            self.kind,
            self.locus
        );
        Finding {
            id: format!("{:08x}", hash(identity) >> 32),
            kind: self.kind,
            operation: name.to_owned(),
            service: served
                .map_or(name, |function| &subject.index.functions[function].id)
                .to_owned(),
            message,
            condition: condition.unwrap_or_else(|| text::signature(operation)),
            witness: scene
                .map(|scene| scene.witness(subject, operation))
                .unwrap_or_default(),
            requests: turns
                .iter()
                .map(|turn| request(&contract.operations[turn.operation], turn))
                .collect(),
            place: None,
            accepted: None,
        }
    }
}
