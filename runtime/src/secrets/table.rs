//! The secrets that are known, and the search for them.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::stand_in;

/// Anything shorter would be found in innocent text all the time.
pub(super) const MIN_SEARCHED_BYTES: usize = 4;
const MAX_BYTES: usize = 32 << 20;
/// Three generations of this size leave room for a burst.
const GENERATION_BYTES: usize = MAX_BYTES / 8;
/// About what a map entry costs, apart from its text.
const ENTRY_BYTES: usize = 96;
const MAX_ATTEMPTS: usize = 32;

pub(super) enum Learned {
    NoSecret,
    Known(Vec<u8>),
    New(Vec<u8>),
    NoRoom,
}

/// The secrets that were met in one stretch of time.
#[derive(Default)]
pub(super) struct Generation {
    /// Texts found to be no secret, stand-ins among them.
    exempt: HashSet<Vec<u8>>,
    /// From each spelling of a secret to its stand-in, spelled likewise.
    stand_ins: HashMap<Vec<u8>, Vec<u8>>,
    /// The lengths of the spellings that start with these bytes.
    lengths: BTreeMap<[u8; MIN_SEARCHED_BYTES], Vec<usize>>,
    bytes: usize,
}

#[derive(Default)]
pub(super) struct Table {
    /// Those of the source, joined by a character that is in none.
    literals: String,
    young: Generation,
    previous: Generation,
    /// It has the secrets of the program's configuration, and is never forgotten.
    first: Generation,
    /// By their first two bytes, whether any spelling starts so: most positions need no other look-up.
    starts: Vec<bool>,
    /// Some secret could be an integer.
    pub has_numbers: bool,
    counter: u64,
}

fn start_index(first: u8, second: u8) -> usize {
    (first as usize) << 8 | second as usize
}

impl Table {
    pub fn new<'l>(literals: impl Iterator<Item = &'l String>) -> Table {
        Table {
            literals: literals
                .flat_map(|literal| [literal.as_str(), "\u{ffff}"])
                .collect(),
            starts: vec![false; 1 << 16],
            ..Table::default()
        }
    }

    fn generations(&self) -> [&Generation; 3] {
        [&self.young, &self.first, &self.previous]
    }

    fn is_full(&self) -> bool {
        self.young.bytes + self.previous.bytes + self.first.bytes >= MAX_BYTES
    }

    pub fn is_young_full(&self) -> bool {
        self.young.bytes >= GENERATION_BYTES
    }

    /// Starts a new generation, and returns the one that is forgotten.
    pub fn age(&mut self) -> Generation {
        let place = if self.first.bytes == 0 {
            &mut self.first
        } else {
            &mut self.previous
        };
        std::mem::replace(place, std::mem::take(&mut self.young))
    }

    pub fn stand_in(&self, secret: &[u8]) -> Option<&[u8]> {
        let mut generations = self.generations().into_iter();
        let stand_in = generations.find_map(|generation| generation.stand_ins.get(secret));
        stand_in
            .filter(|_| secret.len() >= MIN_SEARCHED_BYTES)
            .map(Vec::as_slice)
    }

    pub fn exempt(&mut self, text: &[u8]) {
        if !self.is_full() && self.young.exempt.insert(text.to_vec()) {
            self.young.bytes += ENTRY_BYTES + text.len();
        }
    }

    /// What [`Table::learn`] would say, if that changes nothing.
    pub fn recall(&self, secret: &[u8]) -> Option<Learned> {
        let lasting = [&self.young, &self.first];
        match lasting
            .iter()
            .find_map(|generation| generation.stand_ins.get(secret))
        {
            Some(stand_in) => Some(Learned::Known(stand_in.clone())),
            None => lasting
                .iter()
                .any(|generation| generation.exempt.contains(secret))
                .then_some(Learned::NoSecret),
        }
    }

    pub fn learn(&mut self, secret: &[u8]) -> Learned {
        if let Some(known) = self.recall(secret) {
            return known;
        } else if let Some(stand_in) = self.previous.stand_ins.get(secret).cloned() {
            self.insert_spellings(secret, &stand_in);
            return Learned::Known(stand_in);
        }
        let text = str::from_utf8(secret).ok();
        if text.is_some_and(|text| is_placeholder(text) || self.literals.contains(text)) {
            self.exempt(secret);
            return Learned::NoSecret;
        }
        if self.is_full() {
            return Learned::NoRoom;
        }

        let stand_in = self.invent(secret);
        // Where it holds an older secret, the file has it with that one already replaced.
        if let Some(partly_scrubbed) = self.replace(secret) {
            self.insert(partly_scrubbed, stand_in.clone());
        }
        self.insert_spellings(secret, &stand_in);
        Learned::New(stand_in)
    }

    fn insert_spellings(&mut self, secret: &[u8], stand_in: &[u8]) {
        self.insert(secret.to_vec(), stand_in.to_vec());
        if secret.len() >= MIN_SEARCHED_BYTES {
            self.has_numbers |= secret
                .iter()
                .all(|byte| byte.is_ascii_digit() || *byte == b'-');
            for spell in [escaped, listed] {
                self.insert(spell(secret), spell(stand_in));
            }
        }
        self.exempt(stand_in);
    }

    /// Different from every other, unless the secret is so short that there are no more.
    fn invent(&mut self, secret: &[u8]) -> Vec<u8> {
        let mut attempts = 0;
        loop {
            self.counter += 1;
            attempts += 1;
            let made = stand_in::make(secret, self.counter);
            let taken = (self.generations().iter())
                .any(|known| known.exempt.contains(&made) || known.stand_ins.contains_key(&made));
            if made != secret && (!taken || attempts >= MAX_ATTEMPTS)
                || attempts >= 2 * MAX_ATTEMPTS
            {
                return made;
            }
        }
    }

    fn insert(&mut self, spelling: Vec<u8>, stand_in: Vec<u8>) {
        if let Some(start) = spelling.first_chunk() {
            let lengths = self.young.lengths.entry(*start).or_default();
            lengths.extend((!lengths.contains(&spelling.len())).then_some(spelling.len()));
            self.starts[start_index(start[0], start[1])] = true;
        }
        self.young.bytes += ENTRY_BYTES + spelling.len() + stand_in.len();
        self.young.stand_ins.entry(spelling).or_insert(stand_in);
    }

    /// The text with each secret replaced, the longest first; `None` if it has none.
    pub fn replace(&self, text: &[u8]) -> Option<Vec<u8>> {
        let (mut scrubbed, mut copied, mut at) = (Vec::new(), 0, 0);
        let starts = self.starts.as_slice();
        while at + MIN_SEARCHED_BYTES <= text.len() {
            if starts[start_index(text[at], text[at + 1])]
                && let Some((length, stand_in)) = self.secret_at_start(&text[at..])
            {
                scrubbed.extend_from_slice(&text[copied..at]);
                scrubbed.extend_from_slice(stand_in);
                at += length;
                copied = at;
            } else {
                at += 1;
            }
        }
        (copied > 0).then(|| [&scrubbed, &text[copied..]].concat())
    }

    fn secret_at_start(&self, text: &[u8]) -> Option<(usize, &[u8])> {
        let start = text.first_chunk()?;
        let mut longest = None;
        for known in self.generations() {
            for &length in known.lengths.get(start).map_or(&[][..], Vec::as_slice) {
                let found = text.get(..length).and_then(|secret| self.stand_in(secret));
                longest = longest.max(found.map(|stand_in| (length, stand_in)));
            }
        }
        longest
    }
}

/// What a careful `Debug` prints in place of a secret.
fn is_placeholder(text: &str) -> bool {
    let word = text.trim_matches(|c| "*.<>[]_ ".contains(c));
    ["", "redacted", "hidden"]
        .iter()
        .any(|known| word.eq_ignore_ascii_case(known))
}

/// As `{:?}` writes it inside a string.
fn escaped(secret: &[u8]) -> Vec<u8> {
    match str::from_utf8(secret) {
        Ok(text) => unwrapped(format!("{text:?}")),
        Err(_) => secret.escape_ascii().collect(),
    }
}

/// As `{:?}` writes it inside a list of bytes.
fn listed(secret: &[u8]) -> Vec<u8> {
    unwrapped(format!("{secret:?}"))
}

fn unwrapped(delimited: String) -> Vec<u8> {
    delimited.as_bytes()[1..delimited.len() - 1].to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_secret_that_came_late_and_never_again_is_forgotten() {
        let mut table = Table::new([].iter());
        table.learn(b"at start-up");
        table.age();
        table.learn(b"used once");
        table.learn(b"used again");
        let stand_in = table.stand_in(b"used again").unwrap().to_vec();
        table.age();
        assert!(table.replace(b"it was used once").is_some());
        table.learn(b"used again");
        table.age();
        assert!(table.replace(b"read at start-up").is_some());
        assert_eq!(table.replace(b"used again"), Some(stand_in));
        assert_eq!(table.replace(b"used once"), None);
    }
}
