//! For one service, the smallest known case for each thing that it can cover.

use std::rc::Rc;

use fastrand::Rng;
use fnv::FnvHashMap;
use selftest_cases::case::Case;
use selftest_cases::feature::Feature;

use crate::values::leaves;

/// The newest cases are the likeliest to lead further.
const NEWEST: usize = 3;

pub struct Entry {
    pub case: Case,
    size: usize,
}

#[derive(Default)]
pub struct Corpus {
    smallest: FnvHashMap<Feature, Rc<Entry>>,
    entries: Vec<Rc<Entry>>,
}

impl Corpus {
    /// Returns whether the case covers something new.
    pub fn offer(&mut self, case: &Case, features: &[Feature]) -> bool {
        let size = leaves::size(case);
        let is_new = features
            .iter()
            .any(|feature| !self.smallest.contains_key(feature));
        let is_won = |feature: &&Feature| {
            self.smallest
                .get(feature)
                .is_none_or(|known| size < known.size)
        };
        let won: Vec<Feature> = features.iter().filter(is_won).copied().collect();
        if !won.is_empty() {
            let entry = Rc::new(Entry {
                case: case.clone(),
                size,
            });
            self.smallest
                .extend(won.into_iter().map(|feature| (feature, Rc::clone(&entry))));
            self.entries.retain(|entry| Rc::strong_count(entry) > 1);
            self.entries
                .insert(if is_new { self.entries.len() } else { 0 }, entry);
        }
        is_new
    }

    pub fn draw(&self, rng: &mut Rng) -> Option<Rc<Entry>> {
        let skipped = if rng.u8(..3) == 0 {
            self.entries.len().saturating_sub(NEWEST)
        } else {
            0
        };
        rng.choice(&self.entries[skipped..]).cloned()
    }

    pub fn entries(&self) -> &[Rc<Entry>] {
        &self.entries
    }

    pub fn cases(&self) -> impl DoubleEndedIterator<Item = &Case> {
        self.entries.iter().map(|entry| &entry.case)
    }

    pub fn feature_count(&self) -> usize {
        self.smallest.len()
    }
}
