//! The secrets that are known, and the search for them.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::stand_in;

/// Anything shorter would be found in innocent text all the time.
pub(super) const MIN_SEARCHED_BYTES: usize = 4;
const MAX_BYTES: usize = 32 << 20;
/// About what a map entry costs, apart from its text.
const ENTRY_BYTES: usize = 96;
const MAX_ATTEMPTS: usize = 32;

pub(super) enum Learned {
    NoSecret,
    Known(Vec<u8>),
    New(Vec<u8>),
    NoRoom,
}

#[derive(Default)]
pub(super) struct Table {
    /// Those of the source, joined by a character that is in none.
    literals: String,
    /// Texts found to be no secret, stand-ins among them.
    exempt: HashSet<Vec<u8>>,
    /// From each spelling of a secret to its stand-in, spelled likewise.
    stand_ins: HashMap<Vec<u8>, Vec<u8>>,
    /// The lengths of the spellings that start with these bytes, sorted.
    lengths: BTreeMap<[u8; MIN_SEARCHED_BYTES], Vec<usize>>,
    /// By their first two bytes, whether any does: most positions need no other look-up.
    starts: Vec<bool>,
    counter: u64,
    bytes: usize,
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

    pub fn stand_in(&self, secret: &[u8]) -> Option<&[u8]> {
        let stand_in = self
            .stand_ins
            .get(secret)
            .filter(|_| secret.len() >= MIN_SEARCHED_BYTES);
        stand_in.map(Vec::as_slice)
    }

    pub fn exempt(&mut self, text: &[u8]) {
        if self.bytes < MAX_BYTES && self.exempt.insert(text.to_vec()) {
            self.bytes += ENTRY_BYTES + text.len();
        }
    }

    pub fn learn(&mut self, secret: &[u8]) -> Learned {
        if let Some(stand_in) = self.stand_ins.get(secret) {
            return Learned::Known(stand_in.clone());
        }
        if self.exempt.contains(secret) {
            return Learned::NoSecret;
        }
        let text = str::from_utf8(secret).ok();
        if text.is_some_and(|text| is_placeholder(text) || self.literals.contains(text)) {
            self.exempt(secret);
            return Learned::NoSecret;
        }
        if self.bytes >= MAX_BYTES {
            return Learned::NoRoom;
        }

        let stand_in = self.invent(secret);
        // Where it holds an older secret, the file has it with that one already replaced.
        if let Some(partly_scrubbed) = self.replace(secret) {
            self.insert(partly_scrubbed, stand_in.clone());
        }
        self.insert(secret.to_vec(), stand_in.clone());
        if secret.len() >= MIN_SEARCHED_BYTES {
            for spell in [escaped, listed] {
                self.insert(spell(secret), spell(&stand_in));
            }
        }
        self.exempt(&stand_in);
        Learned::New(stand_in)
    }

    /// Different from every other, unless the secret is so short that there are no more.
    fn invent(&mut self, secret: &[u8]) -> Vec<u8> {
        let mut attempts = 0;
        loop {
            self.counter += 1;
            attempts += 1;
            let made = stand_in::make(secret, self.counter);
            let taken = self.exempt.contains(&made) || self.stand_ins.contains_key(&made);
            if made != secret && (!taken || attempts >= MAX_ATTEMPTS)
                || attempts >= 2 * MAX_ATTEMPTS
            {
                return made;
            }
        }
    }

    fn insert(&mut self, spelling: Vec<u8>, stand_in: Vec<u8>) {
        if let Some(start) = spelling.first_chunk() {
            let lengths = self.lengths.entry(*start).or_default();
            if let Err(place) = lengths.binary_search(&spelling.len()) {
                lengths.insert(place, spelling.len());
            }
            self.starts[start_index(start[0], start[1])] = true;
        }
        self.bytes += ENTRY_BYTES + spelling.len() + stand_in.len();
        self.stand_ins.entry(spelling).or_insert(stand_in);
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
        let mut lengths = self.lengths.get(text.first_chunk()?)?.iter().rev();
        lengths.find_map(|&length| Some((length, self.stand_in(text.get(..length)?)?)))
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
