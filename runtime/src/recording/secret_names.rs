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

/// One of these is in every such name. The last two are in a JWT and in a URL. `?` is any byte.
const TELLTALES: [&[u8; 4]; 9] = [
    b"pass", b"secr", b"oriz", b"cook", b"toke", b"card", b"?key", b"?eyj", b"?://",
];

/// For each byte, a bit for each place of each telltale that it cannot be in.
static MISFITS: [u64; 256] = {
    let (mut misfits, mut at) = ([0; 256], 0);
    while at < 256 * 4 * TELLTALES.len() {
        let (byte, bit) = (at % 256, at / 256);
        let wanted = TELLTALES[bit % TELLTALES.len()][bit / TELLTALES.len()];
        misfits[byte] |=
            ((wanted != b'?' && wanted != (byte as u8).to_ascii_lowercase()) as u64) << bit;
        at += 1;
    }
    misfits
};

/// A quick test that errs towards yes: whether the text could hold a secret's name or shape.
pub(crate) fn may_tell_of_secret(text: &[u8]) -> bool {
    // The shift-or search, for all the telltales at once and four bytes a step. A clear bit is a
    // match up to that place, and a whole one lasts for three more.
    const PLACE: usize = TELLTALES.len();
    let misfits = |bytes: &[u8]| {
        (bytes.iter()).fold(0, |all, byte| all << PLACE | MISFITS[usize::from(*byte)])
    };
    let ((fours, rest), mut state) = (text.as_chunks::<4>(), !0 << PLACE);
    let mut never_clear = !0;
    for four in fours {
        state = state << (4 * PLACE) | misfits(four);
        never_clear &= state;
    }
    never_clear &= state << (rest.len() * PLACE) | misfits(rest);
    (!never_clear >> (3 * PLACE)) & ((1 << (4 * PLACE)) - 1) != 0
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_test_misses_no_name() {
        for name in
            WORDS
                .iter()
                .chain(&ENDINGS)
                .chain(&[CARD_NUMBER, "x_token", "KEY", "eyJ", "a://b"])
        {
            for at in 0..16 {
                let text = format!("{}{name}{}", " ".repeat(at / 4), " ".repeat(at % 4));
                assert!(
                    may_tell_of_secret(text.as_bytes())
                        && may_tell_of_secret(text.to_uppercase().as_bytes()),
                    "{text:?}"
                );
            }
        }
        let plain = b"Cart { author: pas, ke: y }";
        assert!(!(0..=plain.len()).any(|end| may_tell_of_secret(&plain[..end])));
    }
}
