//! Which names of parameters, fields, keys and functions mark a secret.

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

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Verdict {
    #[default]
    Plain,
    /// Its text and bytes are secret.
    Secret,
    /// So are its numbers.
    Redacted,
    Revealed,
}

/// For a parameter, a field or a key.
pub fn verdict(name: &str) -> Verdict {
    if name.len() < "secret".len() || !may_tell_of_secret(name.as_bytes()) {
        Verdict::Plain
    } else {
        judge(&words(name))
    }
}

/// A quick test that errs towards yes: whether the text could hold a secret's name or shape.
pub(crate) fn may_tell_of_secret(text: &[u8]) -> bool {
    const FOUR: [&[u8; 4]; 6] = [b"pass", b"secr", b"oriz", b"cook", b"toke", b"card"];
    // The last two are of a JWT and of a URL.
    const THREE: [&[u8; 4]; 3] = [b"key\0", b"eyj\0", b"://\0"];
    let mut window = 0_u32;
    text.iter().fold(false, |found, byte| {
        window = window >> 8 | u32::from(byte | 0x20) << 24;
        let is_among = |parts: &[&[u8; 4]], window| {
            parts.iter().fold(false, |is, part| {
                is | (u32::from_le_bytes(**part) == window)
            })
        };
        found | is_among(&FOUR, window) | is_among(&THREE, window >> 8)
    })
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

/// Whether a function of this name is given a secret.
pub fn takes_secret(function: &str) -> bool {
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
