//! Makes up the text that takes a secret's place.
//!
//! It has the secret's length, punctuation and character classes, so that validation takes the same
//! branches. The characters themselves come from a number, and so tell nothing about the secret.

use super::IsPublic;
use super::checksums::{is_iban, is_number, mend_iban, passes_luhn};
use super::find::{Kind, runs};
use super::{personal, shapes};
use crate::mix::mix;

const SYMBOLS: &[u8] = b"!#$%&*?^~";
/// A prefix that the source knows is looked for in so many bytes.
const MAX_PREFIX_BYTES: usize = 16;

struct Dice(u64);

impl Dice {
    fn below(&mut self, sides: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        (mix(self.0) % sides as u64) as usize
    }

    fn between(&mut self, first: char, last: char) -> char {
        let offset = self.below(last as usize - first as usize + 1);
        char::from_u32(first as u32 + offset as u32).unwrap_or(first)
    }
}

/// What all the stand-ins of one secret have in common.
pub(super) struct Pattern<'s> {
    secret: &'s [u8],
    kind: Kind,
    /// For each byte, whether it is part of the secret's form and stays.
    kept: Vec<bool>,
}

impl<'s> Pattern<'s> {
    pub fn new(secret: &'s [u8], kind: Kind, is_public: &IsPublic<'_>) -> Pattern<'s> {
        let kept = str::from_utf8(secret).map_or(Vec::new(), |text| kept(text, is_public));
        Pattern { secret, kind, kept }
    }

    pub fn make(&self, number: u64) -> Vec<u8> {
        let dice = &mut Dice(mix(number) ^ self.secret.len() as u64);
        let Ok(text) = str::from_utf8(self.secret) else {
            let replace = |byte: &u8| byte & 0x80 | dice.below(0x80) as u8;
            return self.secret.iter().map(replace).collect();
        };
        if let Some(look_alike) = personal::look_alike(text, self.kind, number) {
            return look_alike.into_bytes();
        }
        let mut made = self.text(text, dice).into_bytes();
        self.mend(&mut made);
        made
    }

    fn text(&self, secret: &str, dice: &mut Dice) -> String {
        let is_hex = (self.secret.iter().zip(&self.kept))
            .all(|(byte, kept)| *kept || byte.is_ascii_hexdigit() || !byte.is_ascii_alphabetic());
        let replace = |(at, c): (usize, char)| match c {
            _ if self.kept[at] => c,
            '0'..='9' => dice.between('0', '9'),
            'a'..='z' => dice.between('a', if is_hex { 'f' } else { 'z' }),
            'A'..='Z' => dice.between('A', if is_hex { 'F' } else { 'Z' }),
            _ if c.is_ascii_control() => dice.between('\u{1}', '\u{8}'),
            _ => match c.len_utf8() {
                1 => SYMBOLS[dice.below(SYMBOLS.len())].into(),
                2 if c.is_uppercase() => dice.between('À', 'Ö'),
                2 => dice.between('à', 'ö'),
                3 => dice.between('一', '丯'),
                _ => dice.between('😀', '😯'),
            },
        };
        secret.char_indices().map(replace).collect()
    }

    /// Makes numbers, check digits and base64 as valid as the secret's.
    fn mend(&self, made: &mut [u8]) {
        let secret = self.secret;
        for word in runs(secret, |byte| byte.is_ascii_alphanumeric()) {
            let first = word.start;
            if word.len() > 1 && !self.kept[first] && is_number(&secret[word.clone()]) {
                // It must have as many digits, and still fit its type or be a port.
                made[first] = secret[first].min(b'1');
                if word.len() == 2 && secret.len() > 2 {
                    // It may be a month or a day.
                    made[first + 1] = b'1' + made[first + 1] % 2;
                }
            }
        }
        if is_iban(secret) {
            mend_iban(made);
        } else if is_number(secret)
            && secret.len() >= 8
            && secret.last().is_some_and(u8::is_ascii_digit)
        {
            let last = made.len() - 1;
            while passes_luhn(made) != passes_luhn(secret) {
                made[last] = b'0' + (made[last] - b'0' + 1) % 10;
            }
        } else if let [.., last, b'=', b'='] | [.., last, b'='] = made
            && last.is_ascii_alphanumeric()
        {
            // The bits that the padding leaves over must be zero.
            *last = if last.is_ascii_lowercase() {
                b'g'
            } else {
                b'A'
            };
        }
    }
}

fn kept(secret: &str, is_public: &IsPublic<'_>) -> Vec<bool> {
    let bytes = secret.as_bytes();
    let has_words = secret.contains(char::is_alphanumeric);
    let is_mark =
        |byte: &u8| has_words && (byte.is_ascii_punctuation() || byte.is_ascii_whitespace());
    let mut kept: Vec<bool> = bytes.iter().map(is_mark).collect();
    // The code may tell the kinds of its own keys by how they start.
    let own_prefix = (3..MAX_PREFIX_BYTES.min(bytes.len() / 2))
        .rfind(|end| b"_-.:".contains(&bytes[end - 1]) && is_public(&secret[..*end]));
    kept[..shapes::public_length(secret).max(own_prefix.unwrap_or(0))].fill(true);
    for (at, byte) in bytes.iter().enumerate() {
        let escaped = match (byte, &bytes[at + 1..]) {
            (b'%', [high, low, ..]) if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => 2,
            (b'\\', [b'n' | b'r' | b't' | b'u', ..]) => 1,
            _ => 0,
        };
        kept[at + 1..][..escaped].fill(true);
    }
    // A made-up host would be somebody else's.
    for host in ["127.0.0.1", "localhost"] {
        if let Some(at) = secret.find(host) {
            kept[at..][..host.len()].fill(true);
        }
    }
    // The names in a cookie or a DSN are what the code looks for.
    for word in runs(bytes, |byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        if matches!(bytes[word.end..], [b'=', value, ..] if value != b'=')
            && is_public(&secret[word.clone()])
        {
            kept[word].fill(true);
        }
    }
    kept
}
