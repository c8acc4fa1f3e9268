//! For one service, the smallest known case for each thing that it can cover.

use std::sync::Arc;

use fastrand::Rng;
use fnv::FnvHashMap;
use selftest_cases::case::Case;
use selftest_cases::feature::Feature;

use crate::values::leaves;

/// The newest cases are the likeliest to lead further.
const NEWEST: usize = 3;

#[derive(Clone)]
pub struct Entry {
    pub case: Case,
    size: usize,
}

#[derive(Default)]
pub struct Corpus {
    smallest: FnvHashMap<Feature, Arc<Entry>>,
    entries: Vec<Arc<Entry>>,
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
            let entry = Arc::new(Entry {
                case: case.clone(),
                size,
            });
            self.smallest
                .extend(won.into_iter().map(|feature| (feature, Arc::clone(&entry))));
            self.entries.retain(|entry| Arc::strong_count(entry) > 1);
            self.entries
                .insert(if is_new { self.entries.len() } else { 0 }, entry);
        }
        is_new
    }

    pub fn draw(&self, rng: &mut Rng) -> Option<Arc<Entry>> {
        let skipped = if rng.u8(..3) == 0 {
            self.entries.len().saturating_sub(NEWEST)
        } else {
            0
        };
        rng.choice(&self.entries[skipped..]).cloned()
    }

    pub fn entries(&self) -> &[Arc<Entry>] {
        &self.entries
    }

    pub fn cases(&self) -> impl DoubleEndedIterator<Item = &Case> {
        self.entries.iter().map(|entry| &entry.case)
    }

    pub fn feature_count(&self) -> usize {
        self.smallest.len()
    }
}
