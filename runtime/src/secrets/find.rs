//! What in a text is a secret or personal data, by the name that it is given or by its look.

use std::ops::Range;

use super::names::{Verdict, verdict};
use super::{pairs, personal, shapes};

const SHORTEST_FIND: usize = "pw=1".len();

/// Which nets are out.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    Secrets,
    /// Secrets and personal data.
    All,
    /// E-mail addresses, phone numbers and other personal numbers, which a test has no made-up word for.
    Contacts,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Secret,
    /// Only its randomness makes it suspect.
    Random,
    Personal,
    /// Digits that are personal data by their name, as an account's are.
    Number,
    /// Capitalised words in a sentence.
    Name,
    Email,
    Phone,
    Ip,
}

impl Kind {
    /// Whether it is found wherever it stands, so that there is no need to search for it.
    pub fn is_evident(self) -> bool {
        matches!(self, Kind::Random | Kind::Name | Kind::Email | Kind::Ip)
    }
}

pub(super) type Found = Vec<(Range<usize>, Kind)>;

impl Scope {
    fn has(self, kind: Kind) -> bool {
        match self {
            Scope::Secrets => matches!(kind, Kind::Secret | Kind::Random),
            Scope::All => true,
            Scope::Contacts => matches!(kind, Kind::Email | Kind::Phone | Kind::Number),
        }
    }
}

/// The places to replace, in order and apart, in content whose name has this verdict.
pub(super) fn find(content: &[u8], verdict: Verdict, scope: Scope) -> Found {
    let mut found = Vec::new();
    add_named(content, 0..content.len(), verdict, &mut found);
    found.retain(|(_, kind)| scope.has(*kind));
    if !found.is_empty() || !may_tell(content) {
        return found;
    }
    // Every place stays where it is in the bytes.
    let masked: String;
    let text = match str::from_utf8(content) {
        Ok(text) => text,
        Err(_) => {
            let ascii = |byte: &u8| {
                if byte.is_ascii() {
                    char::from(*byte)
                } else {
                    '\0'
                }
            };
            masked = content.iter().map(ascii).collect();
            &masked
        }
    };
    // Where two overlap, the earlier net wins.
    shapes::add_keys(text, &mut found);
    pairs::each(text, &mut |verdict, value| {
        add_named(content, value, verdict, &mut found)
    });
    shapes::add_accounts(text, &mut found);
    if scope != Scope::Secrets {
        personal::add(text, &mut found);
    }
    shapes::add_random(text, &mut found);
    if scope == Scope::All {
        personal::add_names(text, &mut found);
    }
    let mut apart: Found = Vec::new();
    for (range, kind) in found.into_iter().filter(|(_, kind)| scope.has(*kind)) {
        // What an earlier find leaves of this one on either side still has to go.
        let (mut start, mut at) = (
            range.start,
            apart.partition_point(|(taken, _)| taken.end <= range.start),
        );
        let overlaps = apart
            .get(at)
            .is_some_and(|(taken, _)| taken.start < range.end);
        while start < range.end && (!overlaps || kind == Kind::Secret) {
            let next = apart
                .get(at)
                .map_or(range.end..range.end, |(taken, _)| taken.clone());
            let gap = start..next.start.min(range.end);
            if !gap.is_empty() {
                apart.insert(at, (gap, kind));
                at += 1;
            }
            (start, at) = (next.end, at + 1);
        }
    }
    apart
}

/// Adds the value at `range`, if it is what its name suggests.
fn add_named(content: &[u8], range: Range<usize>, verdict: Verdict, found: &mut Found) {
    const MIN_TOKEN_BYTES: usize = 8;
    const MIN_BINARY_KEY_BYTES: usize = 16;
    if verdict == Verdict::Plain {
        return;
    }
    let range = match verdict.is_personal() {
        true => range,
        false => range.start + shapes::scheme_length(&content[range.clone()])..range.end,
    };
    let value = &content[range.clone()];
    let text = str::from_utf8(value).ok();
    let is_word = value.len() >= MIN_TOKEN_BYTES
        && (value.iter()).all(|byte| byte.is_ascii_alphanumeric() || b"-_.~+/=:|$%".contains(byte));
    let is_binary_key = text.is_none() && value.len() >= MIN_BINARY_KEY_BYTES;
    let kind = match (verdict, text) {
        _ if value.is_empty() => return,
        (Verdict::Secret | Verdict::Redacted, _) => Kind::Secret,
        (Verdict::Token, _) if is_word || is_binary_key => Kind::Secret,
        (Verdict::Key, _) if is_word && shapes::is_jumbled(value) || is_binary_key => Kind::Secret,
        (_, Some(text)) if verdict.is_personal() => match personal::kind_of(text, verdict) {
            Some(kind) => kind,
            None => return,
        },
        _ => return,
    };
    found.push((range, kind));
}

/// A quick test that errs towards yes: whether a text under an innocent name could hold anything.
#[inline]
pub(crate) fn may_tell(text: &[u8]) -> bool {
    const FEWEST_DIGITS: u32 = 7;
    // One sum counts the digits, the spaces, the dots and the marks, each in a field of its own.
    const DIGIT: u64 = 1;
    const SPACE: u64 = 1 << 16;
    const DOT: u64 = 1 << 32;
    const MARK: u64 = 1 << 44;
    static WEIGHTS: [u64; 256] = {
        let (mut weights, mut byte) = ([0; 256], 0);
        while byte < 256 {
            weights[byte] = match byte as u8 {
                b'0'..=b'9' => DIGIT,
                b' ' => SPACE,
                b'.' => DOT,
                b'@' | b'%' | b'$' | b'=' | b':' | b'>' => MARK,
                _ => 0,
            };
            byte += 1;
        }
        weights
    };
    let sum: u64 = text.iter().map(|byte| WEIGHTS[usize::from(*byte)]).sum();
    sum >= 3 * DOT
        || sum % SPACE >= FEWEST_DIGITS.into()
        || sum % DOT >= SPACE
            && text
                .iter()
                .any(|byte| byte.is_ascii_uppercase() || !byte.is_ascii())
        || text.len() >= shapes::MIN_KEY_BYTES && has_long_word_or_flag(text)
}

/// Whether a number under an innocent name could be that of a card.
#[inline]
pub(crate) fn may_be_card(number: i128) -> bool {
    (10_i128.pow(14)..10_i128.pow(16)).contains(&number)
}

fn has_long_word_or_flag(text: &[u8]) -> bool {
    let mut words = text.split(|byte| *byte == b' ');
    words.any(|word| word.len() >= shapes::MIN_KEY_BYTES || word.starts_with(b"--"))
}

/// Whether [`find`] has anything, in production.
#[inline]
pub(crate) fn tells(text: &[u8], verdict: Verdict) -> bool {
    (verdict != Verdict::Plain || may_tell(text)) && !find(text, verdict, Scope::All).is_empty()
}

/// Whether a text would mark what it is the name of.
pub(crate) fn is_name(text: &str) -> bool {
    verdict(text) != Verdict::Plain
}

/// Whether the tree of this `Debug` text may have anything. It errs towards yes.
pub(crate) fn debug_tells(text: &str) -> bool {
    let (bytes, mut at) = (text.as_bytes(), 0);
    let is_in_word = |byte| {
        !matches!(
            byte,
            b' ' | b',' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'"' | b'\''
        )
    };
    while let Some(&first) = bytes.get(at) {
        let part = match first {
            // No search would find a secret in a list of characters.
            b'\'' => return true,
            b'"' => at + 1..end_of_run(bytes, at + 1, |byte| byte != b'"' && byte != b'\\'),
            _ if is_in_word(first) => at..end_of_run(bytes, at, is_in_word),
            _ => {
                at += 1;
                continue;
            }
        };
        // An escape hides what the text really has.
        if bytes.get(part.end) == Some(&b'\\') {
            return true;
        }
        at = part.end + usize::from(first == b'"');
        let word = &text[part];
        let word = word.strip_suffix(':').unwrap_or(word);
        if !first.is_ascii_digit() && is_name(word)
            || word.len() >= SHORTEST_FIND && tells(word.as_bytes(), Verdict::Plain)
        {
            return true;
        }
    }
    false
}

/// Each longest stretch of bytes that `belongs`.
pub(super) fn runs(text: &[u8], belongs: fn(u8) -> bool) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + text[at..].iter().position(|byte| belongs(*byte))?;
        at = end_of_run(text, start, belongs);
        Some(start..at)
    })
}

#[inline]
pub(super) fn end_of_run(text: &[u8], start: usize, belongs: impl Fn(u8) -> bool) -> usize {
    let rest = text.get(start..).unwrap_or_default();
    start + rest.iter().take_while(|byte| belongs(**byte)).count()
}

/// Where a part of `text` is in it.
pub(super) fn place(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}
