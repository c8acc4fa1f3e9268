//! Made-up words of the same shape as real ones.

use std::collections::BTreeMap;
use std::ops::Range;

use selftest_source::index::listed;

use super::Known;

const LEXICON: &str = "a b ab xy oak fig elm ash pear plum lime kiwi apple maple lemon olive cherry walnut \
    orange almond apricot juniper coconut avocado mandarin chestnut hazelnut mulberry pineapple tangerine \
    raspberry nectarine blueberry blackberry watermelon strawberry gooseberry";
/// The words of protocols, which are nobody's own.
const COMMON: &str = "api basic bearer com content delete digest example false get head http https json localhost \
    net null org patch post put text true type v1 v2 www";

/// Replaces words, each in the same way wherever it stands and whatever its case.
#[derive(Clone, Debug, Default)]
pub struct Substitution {
    /// Each made-up word, and whether it takes on the case of each single letter.
    words: BTreeMap<String, (String, bool)>,
}

/// The runs of letters and digits. What follows `\` or `%` is an escape, and part of the syntax.
fn words(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut skipped) = (Vec::<Range<usize>>::new(), 0);
    for (position, c) in text.char_indices() {
        let rest = &text.as_bytes()[position + c.len_utf8()..];
        let is_hex = |length| {
            rest.get(..length)
                .is_some_and(|digits: &[u8]| digits.iter().all(u8::is_ascii_hexdigit))
        };
        match c {
            _ if skipped > 0 => skipped -= 1,
            '%' if is_hex(2) => skipped = 2,
            '\\' if rest.first().is_some_and(|next| b"nrt\\".contains(next)) => skipped = 1,
            _ if !c.is_alphanumeric() => {}
            _ => match found.last_mut().filter(|last| last.end == position) {
                Some(last) => last.end += c.len_utf8(),
                None => found.push(position..position + c.len_utf8()),
            },
        }
    }
    found
}

/// The words of a text that is in no file, but for the source's own literals and the names of its keys.
pub fn foreign_words<'t>(text: &'t str, known: &Known) -> Vec<&'t str> {
    if known.contains(text) {
        return Vec::new();
    }
    let literals = known.literals_in(text);
    let is_own = |word: &Range<usize>| {
        let is_literal = literals
            .iter()
            .any(|literal| literal.start <= word.start && word.end <= literal.end);
        let is_key = text[word.end..]
            .trim_start_matches(|c: char| c == '_' || c == '-' || c.is_alphabetic())
            .trim_start_matches(['"', '\\'])
            .starts_with([':', '=']);
        let is_amount = is_amount(text, word);
        let word = &text[word.clone()];
        is_literal
            || is_amount
            || is_made_up_address(word)
            || listed(COMMON, &word.to_lowercase())
            || (is_key && word.starts_with(char::is_alphabetic) && known.has_name(word))
    };
    words(text)
        .into_iter()
        .filter(|word| !is_own(word))
        .map(|word| &text[word])
        .collect()
}

/// A small number that stands alone, unlike the parts of a date, an address or a phone number.
fn is_amount(text: &str, word: &Range<usize>) -> bool {
    let (before, after) = (&text[..word.start], &text[word.end..]);
    let is_joined = |beside: &mut dyn Iterator<Item = char>| {
        beside.next().is_some_and(|c| c != ',') && beside.next().is_some_and(|c| c.is_ascii_digit())
    };
    let longest = if before.trim_end().ends_with("\":") {
        6
    } else {
        3
    };
    word.len() <= longest
        && text[word.clone()].bytes().all(|byte| byte.is_ascii_digit())
        && !is_joined(&mut before.chars().rev())
        && !is_joined(&mut after.chars())
}

/// As in `person1@example.com`, which has taken the place of a real one already.
fn is_made_up_address(word: &str) -> bool {
    word.strip_prefix("person")
        .is_some_and(|number| number.parse::<u16>().is_ok())
}

/// A word as long as `real`, with a letter for each letter and a digit for each digit. The first
/// `kept` characters stay. Draw 0 reads well and fits most formats, and the others are random.
fn made_up(real: &str, number: usize, kept: usize, draw: u64) -> String {
    let (length, mut rng) = (
        real.chars().count(),
        fastrand::Rng::with_seed(draw << 16 | number as u64),
    );
    let is_number = real.chars().all(|c| c.is_ascii_digit());
    if draw == 0 && is_number && length == 4 && (real.starts_with("19") || real.starts_with("20")) {
        return (2001 + number % 20).to_string();
    }
    let is_hex = length >= 4 && !is_number && real.chars().all(|c| c.is_ascii_hexdigit());
    let fitting = Vec::from_iter(
        LEXICON
            .split_whitespace()
            .filter(|word| word.len() == length.min(10)),
    );
    let pattern = if is_hex {
        "abcdef"
    } else {
        fitting[number % fitting.len()]
    };
    let mut letters = pattern
        .chars()
        .cycle()
        .skip(if is_hex { number } else { 0 });
    let characters = real.chars().enumerate().map(|(position, c)| match c {
        _ if position < kept => c,
        // As the `T` of a time, or the unit of a size.
        'a'..='z' if length <= 5 && real.starts_with(|c: char| c.is_ascii_digit()) && !is_hex => c,
        // Where the digits of a key stand is part of the key.
        '0'..='9' if draw == 0 && !is_number && length > 5 => letters.next().unwrap_or('a'),
        '0' if position == 0 && length > 1 => c,
        '0'..='9' if draw > 0 => rng.char(if position == 0 { '1'..='9' } else { '0'..='9' }),
        '0'..='9' if position == 0 => '1',
        '0'..='9' => ['0', '1', '2']
            [(number / 3_usize.pow((length - 1 - position).min(8) as u32) + position) % 3],
        'a'..='z' if draw > 0 => rng.char(if is_hex { 'a'..='f' } else { 'a'..='z' }),
        'a'..='z' => letters.next().unwrap_or('a'),
        _ => ['a', 'é', '世', '𝒶'][c.len_utf8() - 1],
    });
    characters.collect()
}

impl Substitution {
    /// Gives `word` a made-up one that no other word has, if one of that shape is left.
    pub fn set(&mut self, word: &str, kept: usize, draw: u64) {
        let word = word.to_lowercase();
        self.words.remove(&word);
        let number = self.words.len();
        let mut tries = (0..16)
            .map(|step| made_up(&word, number + step, kept, draw))
            .chain((1..16).map(|more| made_up(&word, number, kept, draw + 1_000 * more)));
        let free =
            tries.find(|new| *new != word && !self.words.values().any(|(taken, _)| taken == new));
        let new = free.unwrap_or_else(|| made_up(&word, number, kept, draw));
        self.words.insert(word, (new, draw > 0 || kept > 0));
    }

    pub fn apply(&self, text: &str) -> String {
        let mut result = text.to_owned();
        for range in words(text).into_iter().rev() {
            let real = &text[range.clone()];
            if let Some((new, by_letter)) = self.words.get(&real.to_lowercase()) {
                let is_plain = !real.chars().skip(1).any(char::is_uppercase);
                let is_upper =
                    !real.contains(char::is_lowercase) && real.contains(char::is_uppercase);
                let cased = new.chars().zip(real.chars()).map(|(new, real)| {
                    match is_upper || (real.is_uppercase() && (is_plain || *by_letter)) {
                        true => new.to_uppercase().next().unwrap_or(new),
                        false => new,
                    }
                });
                result.replace_range(range, &String::from_iter(cased));
            }
        }
        result
    }

    /// The text with all its foreign words replaced, for where no run can check the result.
    pub fn reduce(&mut self, text: &str, known: &Known) -> String {
        let foreign = foreign_words(text, known);
        for word in &foreign {
            if !self.words.contains_key(&word.to_lowercase()) {
                self.set(word, 0, 0);
            }
        }
        if foreign.is_empty() {
            text.to_owned()
        } else {
            self.apply(text)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_keeps_its_shape_its_keys_and_the_sources_literals() {
        let known = Known::new(
            &["bob".to_owned()].into(),
            ["struct User { full_name: String }".to_owned()],
        );
        let mut substitution = Substitution::default();
        let mut reduce = |text| substitution.reduce(text, &known);
        assert_eq!(
            reduce(r#"{"full_name":"Zoë Quibble","by":"bob"}"#),
            r#"{"full_name":"Oaé Juniper","ab":"bob"}"#
        );
        assert_eq!(
            reduce("QUIBBLE%40x9\\nborn 1984-07-23"),
            "JUNIPER%40x1\\npear 2006-01-12"
        );
        assert_eq!(reduce("full_name"), "full_name");
    }
}
