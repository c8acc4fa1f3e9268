//! Behaviour that breaks a committed model.

use itertools::Itertools;
use selftest::recording::{Call, Outcome};
use selftest::value::Value;
use selftest_cases::interaction::{Symbol, gram_text};
use serde::Serialize;

use super::Models;
use crate::disguise::Disguiser;

/// The most characters of one value that are shown.
const LONGEST_VALUE: usize = 120;

#[derive(Clone, Debug, Serialize)]
pub struct Violation {
    pub service: String,
    /// The caller for which the invariant was stated, if not for all.
    pub caller: Option<String>,
    /// `None` if it is the order of calls that is new.
    pub invariant: Option<String>,
    /// What is wrong with `call`.
    pub detail: String,
    /// The first call that broke it.
    pub call: String,
    /// How many calls broke it.
    pub calls: usize,
}

#[derive(Clone, Default)]
pub(super) struct Breach {
    pub calls: usize,
    /// The first call that broke the model, and what it did.
    first: (String, String),
}

pub(super) enum Offence<'o> {
    Calls(&'o [Symbol]),
    /// The variables of the invariant, by name.
    Values(Vec<(String, Value)>),
}

pub(super) type Describe<'d> = &'d dyn Fn(Offence) -> (String, String);

impl Breach {
    pub fn note(&mut self, describe: impl FnOnce() -> (String, String)) {
        if self.calls == 0 {
            self.first = describe();
        }
        self.calls += 1;
    }

    pub fn merge(&mut self, later: Breach) {
        if self.calls == 0 {
            self.first = later.first;
        }
        self.calls += later.calls;
    }
}

impl Offence<'_> {
    /// The call, and what it did. These end up in logs, so personal data is disguised.
    pub fn describe(self, service: &str, call: &Call, disguiser: &Disguiser) -> (String, String) {
        let shown = |name: &str, value: &Value| {
            let mut value = value.clone();
            disguiser.disguise(name, &mut value);
            let text = value.to_string().replace(char::is_control, " ");
            match text.char_indices().nth(LONGEST_VALUE) {
                Some((end, _)) => format!("{}…", &text[..end]),
                None => text,
            }
        };
        let args = call.signature.params.iter().zip(&call.args);
        let args = args
            .map(|((name, _), arg)| format!("{name}: {}", shown(name, arg)))
            .join(", ");
        let outcome = match &call.outcome {
            Outcome::Returned(Value::Tuple(parts)) if parts.is_empty() => String::new(),
            Outcome::Returned(result) => {
                format!(" -> {}", shown(&call.signature.site.function, result))
            }
            Outcome::Panicked(_) => " panicked".to_owned(),
            Outcome::Unseen => String::new(),
        };
        let deed = match self {
            Offence::Calls([]) => "it made no call".to_owned(),
            Offence::Calls(trace) => format!("it called `{}`", trace.join(" ")),
            Offence::Values(values) => values
                .iter()
                .map(|(name, value)| format!("`{name}` was {}", shown(name, value)))
                .join(" and "),
        };
        (format!("{service}({args}){outcome}"), deed)
    }
}

impl Violation {
    /// Whether both break the same model.
    pub fn is_like(&self, other: &Violation) -> bool {
        (&self.service, &self.caller, &self.invariant)
            == (&other.service, &other.caller, &other.invariant)
    }
}

impl Models<'_> {
    pub fn violations(&self) -> Vec<Violation> {
        let mut violations = Vec::new();
        for service in self.services.values() {
            let violation = |breach: &Breach| Violation {
                service: service.function.id.clone(),
                caller: None,
                invariant: None,
                detail: breach.first.1.clone(),
                call: breach.first.0.clone(),
                calls: breach.calls,
            };
            violations.extend(
                service
                    .calls
                    .breaches
                    .iter()
                    .map(|(gram, breach)| Violation {
                        detail: format!("{} is new here; {}", gram_text(gram), breach.first.1),
                        ..violation(breach)
                    }),
            );
            let claims = service.values.claims.iter();
            let broken = claims.filter(|claim| claim.breach.calls > 0);
            violations.extend(broken.map(|claim| Violation {
                caller: claim.caller.as_deref().map(str::to_owned),
                invariant: Some(claim.text.clone()),
                ..violation(&claim.breach)
            }));
        }
        violations
    }
}
