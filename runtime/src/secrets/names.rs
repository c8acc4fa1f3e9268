//! Which of a function's parameters, fields and types are secret.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::mix::mix;
use crate::recording::Signature;
pub(crate) use crate::recording::secret_names::Verdict;
use crate::recording::secret_names::{judge, takes_secret};

const CONSTRUCTORS: [&str; 5] = ["new", "from", "from_str", "try_from", "parse"];
/// What holds this says what its neighbour is, as in `set_header(name, value)`.
const LABELS: [&str; 7] = ["name", "key", "k", "header", "field", "var", "variable"];
const LABELLED: [&str; 4] = ["value", "val", "v", "result"];
const LONGEST_NAME: usize = 64;

/// What is secret in the calls of one function.
#[derive(Default)]
pub(crate) struct Rules {
    pub(super) params: Vec<Verdict>,
    pub(super) result: Verdict,
    /// The position of the parameter that is one of [`LABELS`].
    pub(super) label: Option<usize>,
    /// The position of the one that it describes.
    pub(super) labelled: Option<usize>,
    redact: &'static [&'static str],
    reveal: &'static [&'static str],
    has_met_secret: AtomicBool,
    has_ended: AtomicBool,
}

impl Rules {
    pub fn new(
        signature: &Signature,
        component: &str,
        redact: &'static [&'static str],
        reveal: &'static [&'static str],
    ) -> Rules {
        let names = || signature.params.iter().map(|(name, _)| name.as_str());
        let mut rules = Rules {
            redact,
            reveal,
            label: names().position(is_label),
            labelled: names().position(is_labelled),
            ..Rules::default()
        };
        let function = signature.site.function.as_str();
        rules.params = names().map(|name| rules.field(name)).collect();
        rules.result = match rules.field("result") {
            Verdict::Plain => verdict(function),
            requested => requested,
        };

        let params = signature.params.iter().enumerate();
        let mut texts = params.filter(|(_, (name, ty))| name != "self" && is_text_type(ty));
        if let (Some((only, _)), None) = (texts.next(), texts.next()) {
            let implied = match takes_secret(function) {
                true => Verdict::Secret,
                false if CONSTRUCTORS.contains(&function) => of_type(component),
                false => Verdict::Plain,
            };
            rules.params[only] = rules.params[only].max(implied);
        }
        // A builder's `password(..)` gives back the builder.
        if signature.self_type.as_deref() == Some(signature.result.trim_start_matches("&mut ")) {
            rules.result = rules.field("result");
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

    /// True only the first time.
    pub(super) fn is_first_end(&self) -> bool {
        !self.has_ended.load(Relaxed) && !self.has_ended.swap(true, Relaxed)
    }

    /// Whether the attribute names fields, which then have to be looked for.
    pub fn names_fields(&self) -> bool {
        !self.redact.is_empty() || !self.reveal.is_empty()
    }

    /// Judges the name of a parameter, a field or a key.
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

pub(super) fn is_label(name: &str) -> bool {
    LABELS.contains(&name.trim_start_matches('_'))
}

pub(super) fn is_labelled(name: &str) -> bool {
    LABELLED.contains(&name.trim_start_matches('_'))
}

fn is_text_type(type_name: &str) -> bool {
    let mut words = type_name.split(|c: char| !c.is_alphanumeric());
    words.any(|word| matches!(word, "str" | "String"))
        || type_name.contains("[u8")
        || type_name.contains("<u8>")
}

/// Judges a type's full name, or a record's.
pub(crate) fn of_type(name: &str) -> Verdict {
    let path = name.split('<').next().unwrap_or(name);
    verdict(path.rsplit(':').next().unwrap_or(path))
}

pub(crate) fn verdict(name: &str) -> Verdict {
    if name.len() > LONGEST_NAME {
        return Verdict::Plain;
    }
    let hash = (name.bytes()).fold(0_u64, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    });
    remembered(hash, name)
}

/// Like `verdict`, for a name whose address can stand for it.
#[inline]
pub(crate) fn verdict_of_static(name: &'static str) -> Verdict {
    remembered((name.as_ptr() as u64) << 8 ^ name.len() as u64, name)
}

/// Judging a name takes longer than recording a call, and the same few come again and again.
#[inline]
fn remembered(id: u64, name: &str) -> Verdict {
    use Verdict::*;
    const ALL: [Verdict; 8] = [Plain, Person, Key, Phone, Personal, Token, Secret, Redacted];
    /// Each is a name's hash, with its verdict in the last three bits.
    static RECENT: [AtomicU64; 4096] = [const { AtomicU64::new(0) }; 4096];
    let hash = mix(id);
    let place = &RECENT[(hash >> 52) as usize];
    if let Some(verdict) = ALL.get((place.load(Relaxed) ^ hash << 3) as usize) {
        return *verdict;
    }
    let verdict = judge(name);
    place.store(hash << 3 | verdict as u64, Relaxed);
    verdict
}
