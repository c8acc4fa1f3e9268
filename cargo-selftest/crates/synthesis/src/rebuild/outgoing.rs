//! The `external` calls that a recorded call led to, written as what its case expects and answers.

use std::rc::Rc;

use selftest::recording::secret_names::{Verdict, verdict};
use selftest::recording::{Call, Outcome};
use selftest::value::Value;
use selftest_base::ty::Ty;
use selftest_cases::case::{Expr, Part, outside};
use selftest_cases::emit::literal;
use selftest_cases::subject::Reject;

use super::decoded;
use super::draft::Draft;
use super::link::Played;

/// A test that scripts more is no longer read.
const MOST_OUTGOING: usize = 64;

/// External calls in the order in which they started. One more than `MOST_OUTGOING` is kept, to
/// show that there were too many.
#[derive(Clone, Default)]
pub struct Outgoing(Vec<Rc<Call>>);

impl Outgoing {
    pub fn of(call: Call) -> Outgoing {
        Outgoing(vec![Rc::new(call)])
    }

    pub fn add(&mut self, more: Outgoing) {
        self.0.extend(more.0);
        self.0.sort_by_key(|call| call.start);
        self.0.truncate(MOST_OUTGOING + 1);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// What a test can say of an argument: not what was a secret, and not what was cut off.
pub(super) fn expectable(name: &str, value: &Value) -> Value {
    let mut value = value.content().clone();
    match &mut value {
        _ if verdict(name) != Verdict::Plain => return Value::Opaque,
        Value::Record { fields, .. } => fields
            .iter_mut()
            .for_each(|(field, part)| *part = expectable(field, part)),
        Value::Map(entries) => entries
            .iter_mut()
            .for_each(|(key, part)| *part = expectable(&key.to_string(), part)),
        other => other
            .children_mut()
            .for_each(|part| *part = expectable("", part)),
    }
    let is_cut = value == Value::Capped || value.children().any(|part| *part == Value::Capped);
    if is_cut { Value::Opaque } else { value }
}

impl Draft<'_> {
    /// Adds a step that expects each external call. The call that makes them must come next.
    pub(super) fn expect_outgoing(&mut self, played: &Played) -> Result<(), Reject> {
        let calls = &played.outgoing.0;
        if calls.len() > MOST_OUTGOING {
            return Err(Reject::new(
                format!("it makes more than {MOST_OUTGOING} external calls"),
                "record a call with a smaller input, or mark a function around the loop `#[selftest::external]`",
            ));
        }
        let (mut busy_until, mut thread) = (0, None);
        for call in calls {
            let arguments = call
                .signature
                .params
                .iter()
                .zip(&call.args)
                .filter(|((name, _), _)| name != "self");
            let arguments =
                arguments.map(|((name, _), value)| (name.as_str(), expectable(name, value)));
            let request: Vec<_> = arguments
                .filter(|(_, value)| *value != Value::Opaque)
                .collect();
            // Nothing says how a test could cancel the service itself.
            if call.outcome == Outcome::Unseen && !played.was_cancelled {
                let expr = outside::cancellation(&call.signature.label(), &request);
                self.push(Part::Outside, expr, Ty::UNIT);
                continue;
            }
            let (ty, answer) = self.answer(call)?;
            // Tasks on other threads may have missed one another only by luck.
            let is_of_other_task =
                self.function(played).spawns && thread.is_some_and(|last| last != call.thread);
            thread = Some(call.thread);
            let expr = outside::expectation(
                &call.signature.label(),
                &request,
                (&ty, answer),
                call.start < busy_until || is_of_other_task,
            );
            self.push(Part::Outside, expr, Ty::UNIT);
            busy_until = busy_until.max(call.end);
        }
        Ok(())
    }

    /// It must be the very answer, so nothing of it may be made up.
    pub(super) fn answer(&mut self, call: &Call) -> Result<(Ty, Expr), Reject> {
        let (label, ty) = (
            call.signature.label(),
            self.subject.canonical(&call.signature.result),
        );
        let Outcome::Returned(value) = &call.outcome else {
            return Err(Reject::new(
                format!("its call of `{label}` did not return"),
                "record a run in which it does",
            ));
        };
        let changed = call.after.iter().find(|(position, after)| {
            call.signature.params[*position].0 != "self"
                && after.content() != call.args[*position].content()
        });
        if let Some((position, _)) = changed {
            let reason = format!(
                "`{label}` answers by changing `{}`, which cannot be replayed",
                call.signature.params[*position].0
            );
            return Err(Reject::new(
                reason,
                "mark a function `external` that returns the data instead",
            ));
        }
        let mut culprit = None;
        let answer = match value {
            _ if !self.subject.can_name(&ty, &self.scope) => None,
            Value::Tuple(parts) if parts.is_empty() => Some(Expr::form("()", [])),
            _ => self
                .built_exactly(&ty, value)
                .or_else(|| self.piece_by_piece(&ty, value, false, &mut culprit)),
        };
        let answer = answer
            .ok_or_else(|| self.cannot_answer(&label, culprit.as_ref().unwrap_or(&ty), value))?;
        Ok((ty, answer))
    }

    /// `culprit` becomes the innermost type that cannot be built.
    fn piece_by_piece(
        &mut self,
        ty: &Ty,
        value: &Value,
        typed: bool,
        culprit: &mut Option<Ty>,
    ) -> Option<Expr> {
        let (subject, scope) = (self.subject, self.scope.clone());
        let mut within = None;
        let mut inner =
            |ty: &Ty, value: &Value, typed| self.piece_by_piece(ty, value, typed, &mut within);
        let expr = literal::shallow(subject, &scope, ty, value, typed, &mut inner)
            .or_else(|| self.deserialized(ty, value))
            .or_else(|| decoded::expression(subject, &scope, ty, value));
        if expr.is_none() {
            *culprit = within.or_else(|| Some(ty.clone()));
        }
        expr
    }

    fn cannot_answer(&self, call: &str, culprit: &Ty, answer: &Value) -> Reject {
        if is_cut(answer) {
            return Reject::new(
                format!("the answer of `{call}` was too large to be recorded whole"),
                "record a call that gets a smaller answer",
            );
        }
        let shown = culprit.to_string().replace("crate::", "");
        let is_own = self.subject.index.type_def(culprit).is_some();
        let help = match answer.content() {
            _ if !self.subject.can_name(culprit, &self.scope) => {
                "make that type public, or let the function return one that is"
            }
            _ if is_own && self.subject.implements(culprit, "Deserialize") => {
                "derive `Serialize` for it too, and run `cargo add --dev serde_json`"
            }
            _ if is_own => {
                "make its fields public, or derive `Serialize` and `Deserialize` for it and run `cargo add --dev serde_json`"
            }
            Value::Record { name, .. } if name == "Err" => {
                "record a call that succeeds, or return that error as an `io::Error`, an `anyhow::Error` or a text"
            }
            _ => "mark the functions that turn it into data `#[selftest::external]` instead",
        };
        Reject::new(
            format!("no literal builds the `{shown}` that `{call}` answered with"),
            help,
        )
    }
}

fn is_cut(value: &Value) -> bool {
    *value.content() == Value::Capped || value.content().children().any(is_cut)
}
