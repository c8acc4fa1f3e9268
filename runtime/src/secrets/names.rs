//! Which names of parameters, fields, keys, functions and types mark a secret.

use crate::recording::Signature;

/// Anywhere in a name, as a word or the end of one (`PGPASSWORD`).
const WORDS: [&str; 9] = [
    "password",
    "passwords",
    "passwd",
    "passphrase",
    "secret",
    "secrets",
    "authorization",
    "cookie",
    "cookies",
];
/// At the end of a name, however its words are joined.
const ENDINGS: [&str; 3] = ["apikey", "privatekey", "accesskey"];
const CARD_NUMBER: &str = "cardnumber";
/// A name that ends in one of these is about a secret, and not the secret.
const ABOUT: [&str; 7] = ["name", "path", "file", "len", "length", "policy", "prompt"];
/// A function such as `set_password` names its only text argument.
const VERBS: [&str; 7] = ["set", "with", "use", "check", "verify", "hash", "validate"];
const CONSTRUCTORS: [&str; 5] = ["new", "from", "from_str", "try_from", "parse"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Verdict {
    Plain,
    /// Its text and bytes are secret.
    Secret,
    /// So are its numbers.
    Redacted,
    Revealed,
}

/// What is secret in the calls of one function.
pub(crate) struct Rules {
    pub(super) params: Vec<Verdict>,
    pub(super) result: Verdict,
    redact: &'static [&'static str],
    reveal: &'static [&'static str],
}

impl Rules {
    pub(super) const NONE: Rules = Rules {
        params: Vec::new(),
        result: Verdict::Plain,
        redact: &[],
        reveal: &[],
    };

    pub fn new(
        signature: &Signature,
        component: &str,
        redact: &'static [&'static str],
        reveal: &'static [&'static str],
    ) -> Rules {
        let mut rules = Rules {
            redact,
            reveal,
            ..Rules::NONE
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

    pub(super) fn redacts(&self) -> bool {
        !self.redact.is_empty()
    }

    /// For a parameter, a field or a key.
    pub(super) fn field(&self, name: &str) -> Verdict {
        if self.reveal.contains(&name) {
            Verdict::Revealed
        } else if self.redact.contains(&name) {
            Verdict::Redacted
        } else if name.len() < "secret".len() {
            Verdict::Plain
        } else {
            judge(&words(name))
        }
    }
}

fn judge(words: &[String]) -> Verdict {
    let joined = words.concat();
    if joined.ends_with(CARD_NUMBER) {
        return Verdict::Redacted;
    }
    let about = words
        .last()
        .is_some_and(|last| ABOUT.contains(&last.as_str()));
    let secret = words
        .iter()
        .any(|word| WORDS.iter().any(|known| word.ends_with(known)))
        || ENDINGS.iter().any(|ending| joined.ends_with(ending))
        || joined.ends_with("token") && joined != "token";
    if secret && !about {
        Verdict::Secret
    } else {
        Verdict::Plain
    }
}

fn takes_secret(function: &str) -> bool {
    match &words(function)[..] {
        [verb, rest @ ..] if VERBS.contains(&verb.as_str()) => judge(rest) != Verdict::Plain,
        // A builder's `password(..)` or `api_key(..)`, but not `reset_password(user)`.
        words => WORDS
            .iter()
            .chain(&ENDINGS)
            .any(|known| words.concat() == *known),
    }
}

/// The lower-case words of a name in any case style.
fn words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut after_lower = false;
    for c in name.chars() {
        if !c.is_alphabetic() || c.is_uppercase() && after_lower {
            words.push(String::new());
        }
        if let (true, Some(word)) = (c.is_alphabetic(), words.last_mut()) {
            word.push(c.to_ascii_lowercase());
        }
        after_lower = c.is_lowercase();
    }
    words.retain(|word| !word.is_empty());
    words
}

fn is_text_type(type_name: &str) -> bool {
    let mut words = type_name.split(|c: char| !c.is_alphanumeric());
    words.any(|word| matches!(word, "str" | "String"))
        || type_name.contains("[u8")
        || type_name.contains("<u8>")
}

/// For a type's full name, or a record's.
pub(super) fn is_secret_type(name: &str) -> bool {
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
