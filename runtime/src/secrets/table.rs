//! The secrets that are known, and the search for them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::filter::{Filter, Start};
use super::find::{Kind, runs};
use super::stand_in::Pattern;
use super::{IsPublic, spellings};

/// Anything shorter would be found in innocent text all the time.
pub(super) const MIN_SEARCHED_BYTES: usize = size_of::<u32>();
const MIN_PART_BYTES: usize = 6;
const MAX_BYTES: usize = 32 << 20;
/// Three generations of this size leave room for a burst.
const GENERATION_BYTES: usize = MAX_BYTES / 8;
/// About what a map entry costs, apart from its text.
const ENTRY_BYTES: usize = 96;
/// Each pattern's first stand-ins are always the same, so that they are known when they come back.
const FIXED_STAND_INS: u64 = 16;
const MAX_ATTEMPTS: u64 = 32;

pub(super) enum Learned {
    NoSecret,
    Known(Vec<u8>),
    New(Vec<u8>),
    /// It has this stand-in here, and will get another when it is found again.
    Passing(Vec<u8>),
    NoRoom,
}

/// The secrets that were met in one stretch of time.
#[derive(Default)]
pub(super) struct Generation {
    /// Texts found to be no secret, stand-ins among them.
    exempt: HashSet<Vec<u8>>,
    /// From each spelling of a secret to its stand-in, spelled likewise.
    stand_ins: HashMap<Vec<u8>, Vec<u8>>,
    /// The same for the words of a secret, which are replaced only where one is a whole value.
    parts: HashMap<Vec<u8>, Vec<u8>>,
    /// The lengths of the spellings that start with these bytes.
    lengths: BTreeMap<Start, Vec<usize>>,
    bytes: usize,
}

#[derive(Default)]
pub(super) struct Table {
    young: Generation,
    previous: Generation,
    /// It has the secrets of the program's configuration, and is never forgotten.
    first: Generation,
    pub filter: Arc<Filter>,
    counter: u64,
}

impl Table {
    fn generations(&self) -> [&Generation; 3] {
        [&self.young, &self.first, &self.previous]
    }

    fn bytes(&self) -> usize {
        self.young.bytes + self.previous.bytes + self.first.bytes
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
        let forgotten = std::mem::replace(place, std::mem::take(&mut self.young));
        (self.filter).retain(
            &mut self
                .first
                .lengths
                .keys()
                .chain(self.previous.lengths.keys()),
        );
        forgotten
    }

    pub fn stand_in(&self, secret: &[u8]) -> Option<&[u8]> {
        let mut generations = self.generations().into_iter();
        let stand_in = generations.find_map(|generation| generation.stand_ins.get(secret));
        stand_in
            .filter(|_| secret.len() >= MIN_SEARCHED_BYTES)
            .map(Vec::as_slice)
    }

    pub fn exempt(&mut self, text: &[u8]) {
        if self.bytes() < MAX_BYTES / 2 && self.young.exempt.insert(text.to_vec()) {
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

    pub fn learn(&mut self, secret: &[u8], kind: Kind, is_public: &IsPublic<'_>) -> Learned {
        if let Some(known) = self.recall(secret) {
            return known;
        } else if let Some(stand_in) = self.previous.stand_ins.get(secret).cloned() {
            self.remember(secret, &stand_in, kind, is_public);
            return Learned::Known(stand_in);
        }
        let text = str::from_utf8(secret).ok();
        let is_open = text.is_some_and(|text| is_placeholder(text) || is_public(text));
        let invented =
            (!is_open).then(|| self.invent(secret, &Pattern::new(secret, kind, is_public)));
        let Some(stand_in) = invented.flatten() else {
            self.exempt(secret);
            return Learned::NoSecret;
        };
        if kind != Kind::Secret && self.bytes() >= MAX_BYTES / 2 {
            return Learned::Passing(stand_in);
        } else if self.bytes() >= MAX_BYTES {
            return Learned::NoRoom;
        }
        // Where it holds an older secret, the file has it with that one already replaced.
        if let Some(partly_scrubbed) = self.replace_inside(secret) {
            self.insert(partly_scrubbed, stand_in.clone());
        }
        self.remember(secret, &stand_in, kind, is_public);
        Learned::New(stand_in)
    }

    fn remember(&mut self, secret: &[u8], stand_in: &[u8], kind: Kind, is_public: &IsPublic<'_>) {
        let spell = |text: &[u8]| match kind {
            _ if secret.len() < MIN_SEARCHED_BYTES => vec![text.to_vec()],
            Kind::Secret => [spellings::encoded(text), spellings::printed(text)].concat(),
            _ => spellings::printed(text),
        };
        for (spelling, stand_in) in spell(secret).into_iter().zip(spell(stand_in)) {
            self.insert(spelling, stand_in);
        }
        self.exempt(stand_in);
        let belongs: fn(u8) -> bool = match kind {
            Kind::Email => |byte| byte != b'@',
            Kind::Secret | Kind::Personal | Kind::Name => {
                |byte| byte.is_ascii_alphanumeric() || !byte.is_ascii()
            }
            _ => return,
        };
        for (part, made) in runs(secret, belongs).zip(runs(stand_in, belongs)) {
            let (part, made) = (&secret[part], &stand_in[made]);
            if let Some(start) = part.first_chunk()
                && (MIN_PART_BYTES..secret.len()).contains(&part.len())
                && str::from_utf8(part).is_ok_and(|part| !is_public(part))
            {
                self.young.lengths.entry(*start).or_default();
                self.filter.insert(*start);
                self.young.bytes += ENTRY_BYTES + part.len() + made.len();
                self.young.parts.insert(part.to_vec(), made.to_vec());
            }
        }
    }

    /// Different from every other, unless the secret is so short that there are no more. `None`
    /// for a text that is a stand-in itself.
    fn invent(&mut self, secret: &[u8], pattern: &Pattern<'_>) -> Option<Vec<u8>> {
        let is_free = |table: &Table, made: &Vec<u8>| {
            !(table.generations().iter())
                .any(|known| known.exempt.contains(made) || known.stand_ins.contains_key(made))
        };
        let fixed = Vec::from_iter((0..FIXED_STAND_INS).map(|number| pattern.make(number)));
        if fixed.iter().any(|made| made == secret) {
            return None;
        }
        let mut made = (fixed
            .iter()
            .find(|made| is_free(self, made))
            .unwrap_or(&fixed[0]))
        .clone();
        for _ in 0..MAX_ATTEMPTS {
            if is_free(self, &made) {
                break;
            }
            let other = pattern.make(FIXED_STAND_INS + self.counter);
            self.counter += 1;
            if other != secret {
                made = other;
            }
        }
        Some(made)
    }

    fn insert(&mut self, spelling: Vec<u8>, stand_in: Vec<u8>) {
        if self.young.stand_ins.contains_key(&spelling) {
            return;
        }
        if let Some(start) = spelling.first_chunk() {
            let lengths = self.young.lengths.entry(*start).or_default();
            lengths.extend((!lengths.contains(&spelling.len())).then_some(spelling.len()));
            self.filter.insert(*start);
        }
        self.young.bytes += ENTRY_BYTES + spelling.len() + stand_in.len();
        self.young.stand_ins.insert(spelling, stand_in);
    }

    /// A whole value with each secret replaced; `None` if it has none.
    pub fn replace(&self, value: &[u8]) -> Option<Vec<u8>> {
        let part = || {
            self.generations()
                .iter()
                .find_map(|known| known.parts.get(value).cloned())
        };
        self.replace_inside(value).or_else(part)
    }

    /// The longest is replaced first.
    fn replace_inside(&self, text: &[u8]) -> Option<Vec<u8>> {
        let (mut scrubbed, mut copied, mut from) = (Vec::new(), 0, 0);
        while let Some(at) = self.filter.next(text, from) {
            from = at + 1;
            if let Some((length, stand_in)) = self.secret_at_start(&text[at..]) {
                scrubbed.extend_from_slice(&text[copied..at]);
                scrubbed.extend_from_slice(stand_in);
                (copied, from) = (at + length, at + length);
            }
        }
        (copied > 0).then(|| [&scrubbed, &text[copied..]].concat())
    }

    /// Whether encoded values have a secret as text at this place. A part is a whole text, and so
    /// follows its length or ends at a quote.
    pub fn is_in_encoded(&self, bytes: &[u8], at: usize) -> bool {
        let rest = &bytes[at..];
        let is_part = |text: &[u8]| {
            self.generations()
                .iter()
                .any(|known| known.parts.contains_key(text))
        };
        let counted = bytes[..at]
            .last()
            .and_then(|length| rest.get(..usize::from(*length)));
        let quoted = rest
            .iter()
            .take(256)
            .position(|byte| *byte == b'"')
            .map(|end| &rest[..end]);
        self.generations().iter().any(|known| {
            rest.first_chunk()
                .is_some_and(|start| known.lengths.contains_key(start))
        }) && (self.secret_at_start(rest).is_some()
            || counted.into_iter().chain(quoted).any(is_part))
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

/// What a careful `Debug` prints in place of a secret, or a switch such as `USE_PASSWORD` holds.
fn is_placeholder(text: &str) -> bool {
    let word = text.trim_matches(|c| "*.<>[]_ ".contains(c));
    ["", "redacted", "hidden", "true", "false"]
        .iter()
        .any(|known| word.eq_ignore_ascii_case(known))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_secret_that_came_late_and_never_again_is_forgotten() {
        let learn =
            |table: &mut Table, secret: &[u8]| _ = table.learn(secret, Kind::Secret, &|_| false);
        let table = &mut Table::default();
        learn(table, b"at start-up");
        table.age();
        learn(table, b"used once");
        learn(table, b"used again");
        let stand_in = table.stand_in(b"used again").unwrap().to_vec();
        table.age();
        assert!(table.replace(b"it was used once").is_some());
        learn(table, b"used again");
        table.age();
        assert!(table.replace(b"read at start-up").is_some());
        assert_eq!(table.replace(b"used again"), Some(stand_in));
        assert_eq!(table.replace(b"used once"), None);
    }
}
