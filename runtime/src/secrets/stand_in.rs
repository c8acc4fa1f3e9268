//! Makes up the text that takes a secret's place.
//!
//! It has the secret's length and character classes, so that validation takes the same branches.
//! The characters themselves come from a counter, and so tell nothing about the secret.

use crate::mix::mix;

/// These give a token its structure, and say little about it.
const SEPARATORS: &str = "-_.:/@=+;, \t\r\n";
const SYMBOLS: &[u8] = b"!#$%&*?^~";
/// Validators read the issuer from a card number's first digits, which are not secret.
const ISSUER_DIGITS: usize = 4;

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

pub(super) fn make(secret: &[u8], counter: u64) -> Vec<u8> {
    let mut dice = Dice(mix(counter));
    match str::from_utf8(secret) {
        Ok(text) => for_text(text, &mut dice).into_bytes(),
        Err(_) => secret
            .iter()
            .map(|byte| byte & 0x80 | dice.below(0x80) as u8)
            .collect(),
    }
}

fn for_text(secret: &str, dice: &mut Dice) -> String {
    let is_scheme = |scheme: &&str| {
        matches!(
            *scheme,
            "http" | "https" | "ws" | "wss" | "postgres" | "mysql" | "redis"
        )
    };
    let scheme = secret
        .split_once("://")
        .map(|(scheme, _)| scheme)
        .filter(is_scheme);
    let (kept, rest) = secret.split_at(scheme.map_or(0, str::len));
    let is_hex = rest
        .chars()
        .all(|c| c.is_ascii_hexdigit() || !c.is_alphanumeric());
    let has_words = rest.contains(char::is_alphanumeric);
    let replace = |c: char| match c {
        '0'..='9' => dice.between('0', '9'),
        'a'..='z' => dice.between('a', if is_hex { 'f' } else { 'z' }),
        'A'..='Z' => dice.between('A', if is_hex { 'F' } else { 'Z' }),
        _ if has_words && (SEPARATORS.contains(c) || scheme.is_some() && c.is_ascii()) => c,
        _ if c.is_ascii_control() => dice.between('\u{1}', '\u{8}'),
        _ => match c.len_utf8() {
            1 => SYMBOLS[dice.below(SYMBOLS.len())].into(),
            2 if c.is_uppercase() => dice.between('À', 'Ö'),
            2 => dice.between('à', 'ö'),
            3 => dice.between('一', '丯'),
            _ => dice.between('😀', '😯'),
        },
    };
    let made: String = kept.chars().chain(rest.chars().map(replace)).collect();
    if secret
        .bytes()
        .all(|byte| byte.is_ascii_digit() || b" -".contains(&byte))
    {
        return like_number(secret.as_bytes(), made.into_bytes());
    }
    made
}

/// Gives the digits the size and the Luhn validity of the secret's.
fn like_number(secret: &[u8], mut made: Vec<u8>) -> String {
    let places: Vec<usize> = (0..secret.len())
        .filter(|at| secret[*at].is_ascii_digit())
        .collect();
    let valid = passes_luhn(secret);
    if valid && (12..=19).contains(&places.len()) {
        for &at in &places[..ISSUER_DIGITS] {
            made[at] = secret[at];
        }
    } else if let [first, _, ..] = places[..] {
        // As an integer it must have as many digits, and still fit its type.
        made[first] = secret[first].min(b'1');
    }
    if let [_, _, _, .., last] = places[..] {
        while passes_luhn(&made) != valid {
            made[last] = if made[last] == b'9' {
                b'0'
            } else {
                made[last] + 1
            };
        }
    }
    made.into_iter().map(char::from).collect()
}

fn passes_luhn(number: &[u8]) -> bool {
    let digits = number.iter().rev().filter(|byte| byte.is_ascii_digit());
    let weighted = digits
        .enumerate()
        .map(|(at, digit)| usize::from(digit - b'0') << (at % 2));
    weighted.map(|term| term / 10 + term % 10).sum::<usize>() % 10 == 0
}
