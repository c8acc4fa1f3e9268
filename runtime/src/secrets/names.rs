//! Which of a function's parameters, fields and types are secret.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::recording::Signature;
pub(super) use crate::recording::secret_names::Verdict;
use crate::recording::secret_names::{takes_secret, verdict};

const CONSTRUCTORS: [&str; 5] = ["new", "from", "from_str", "try_from", "parse"];

/// What is secret in the calls of one function.
#[derive(Default)]
pub(crate) struct Rules {
    pub(super) params: Vec<Verdict>,
    pub(super) result: Verdict,
    redact: &'static [&'static str],
    reveal: &'static [&'static str],
    has_met_secret: AtomicBool,
}

impl Rules {
    pub fn new(
        signature: &Signature,
        component: &str,
        redact: &'static [&'static str],
        reveal: &'static [&'static str],
    ) -> Rules {
        let mut rules = Rules {
            redact,
            reveal,
            ..Rules::default()
        };
        rules.result = rules.field("result");
        rules.params = signature
            .params
            .iter()
            .map(|(name, _)| rules.field(name))
            .collect();

        let params = signature.params.iter().enumerate();
        let mut texts = params.filter(|(_, (name, ty))| name != "self" && is_text_type(ty));
        let function = signature.site.function.as_str();
        let builds_secret = is_secret_type(component) && CONSTRUCTORS.contains(&function);
        if let (Some((only, _)), None) = (texts.next(), texts.next())
            && rules.params[only] == Verdict::Plain
            && (builds_secret || takes_secret(function))
        {
            rules.params[only] = Verdict::Secret;
        }
        rules
    }

    pub fn note_secret(&self) {
        if !self.has_met_secret() {
            self.has_met_secret.store(true, Relaxed);
        }
    }

    pub fn has_met_secret(&self) -> bool {
        self.has_met_secret.load(Relaxed)
    }

    /// Whether the attribute names fields, which then have to be looked for.
    pub fn names_fields(&self) -> bool {
        self.redacts() || !self.reveal.is_empty()
    }

    pub(super) fn redacts(&self) -> bool {
        !self.redact.is_empty()
    }

    /// For a parameter, a field or a key.
    pub(super) fn field(&self, name: &str) -> Verdict {
        if self.reveal.contains(&name) {
            Verdict::Revealed
        } else if self.redact.contains(&name) {
            Verdict::Redacted
        } else {
            verdict(name)
        }
    }
}

fn is_text_type(type_name: &str) -> bool {
    let mut words = type_name.split(|c: char| !c.is_alphanumeric());
    words.any(|word| matches!(word, "str" | "String"))
        || type_name.contains("[u8")
        || type_name.contains("<u8>")
}

/// For a type's full name, or a record's.
pub(crate) fn is_secret_type(name: &str) -> bool {
    if name.len() < "Secret".len() {
        return false;
    }
    let path = name.split('<').next().unwrap_or(name);
    let last = path.rsplit(':').next().unwrap_or(path);
    let rest = last
        .strip_prefix("Secret")
        .or(last.strip_prefix("Password"));
    rest.is_some_and(|rest| !rest.starts_with(char::is_lowercase) && !rest.ends_with("Error"))
}
