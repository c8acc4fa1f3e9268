//! The kind of a call's outcome, by which a replay is held to what was recorded.

use std::fmt;

use selftest::value::Value;
use selftest_cases::case::Case;
use selftest_cases::executor::{Fault, Run};
use selftest_source::axum;
use selftest_source::index::Function;

use super::link::Played;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Outcome {
    Panics,
    /// `Ok`, `Err`, `Some`, `None`, `true` or `false`.
    Gives(&'static str),
    /// The HTTP status of a handler's reply.
    Status(u16),
    /// Anything else, or what was not seen.
    Returns,
}

const NAMES: [&str; 6] = ["Ok", "Err", "Some", "None", "true", "false"];

impl Outcome {
    fn named(name: &str) -> Outcome {
        NAMES
            .into_iter()
            .find(|known| *known == name)
            .map_or(Outcome::Returns, Outcome::Gives)
    }

    pub(super) fn recorded(function: &Function, played: &Played) -> Outcome {
        let has_status = function.is_handler()
            && function
                .result
                .any(&|part| part.path().is_some_and(axum::is_status_code));
        match (
            played.result.content(),
            status_in(&played.result).filter(|_| has_status),
        ) {
            _ if played.panicked => Outcome::Panics,
            (_, Some(status)) => Outcome::Status(status),
            (Value::Bool(flag), _) => Outcome::named(&flag.to_string()),
            (Value::Record { name, .. }, _) => Outcome::named(name),
            _ => Outcome::Returns,
        }
    }

    /// The outcome of the target, in a run that shows its result.
    pub fn replayed(case: &Case, run: &Run) -> Outcome {
        let target = case.target();
        let Some(seen) = run.steps.get(target) else {
            return if matches!(run.fault, Some(Fault::Panicked { .. })) {
                Outcome::Panics
            } else {
                Outcome::Returns
            };
        };
        match &seen.value {
            Some(reply) if case.steps[target].is_reply() => {
                status_in(reply).map_or(Outcome::Returns, Outcome::Status)
            }
            Some(Value::Bool(flag)) => Outcome::named(&flag.to_string()),
            _ => Outcome::named(&seen.variant),
        }
    }

    pub fn is_server_error(self) -> bool {
        matches!(self, Outcome::Status(500..))
    }

    /// Whether a replay with this outcome did what was `recorded`, as far as both were seen.
    pub fn reproduces(self, recorded: Outcome) -> bool {
        match (recorded, self) {
            (Outcome::Gives("Err"), Outcome::Status(status)) => status >= 300,
            (Outcome::Gives(_) | Outcome::Returns, Outcome::Status(_)) => !self.is_server_error(),
            (Outcome::Panics, _) | (_, Outcome::Panics) => self == recorded,
            (Outcome::Returns, _) | (_, Outcome::Returns) => true,
            _ => self == recorded,
        }
    }
}

/// A status is the response, or its first part.
fn status_in(response: &Value) -> Option<u16> {
    match response.content() {
        Value::Int(status @ 100..600) => u16::try_from(*status).ok(),
        Value::Tuple(parts) => status_in(parts.first()?),
        Value::Record { name, fields } if name == "Ok" || name == "Err" => {
            status_in(&fields.first()?.1)
        }
        _ => None,
    }
}

/// Completes "it …".
impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Outcome::Panics => write!(out, "panics"),
            Outcome::Gives(name) => write!(out, "gives `{name}`"),
            Outcome::Status(status) => write!(out, "answers {status}"),
            Outcome::Returns => write!(out, "returns"),
        }
    }
}
