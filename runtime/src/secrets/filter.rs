//! Says, without a lock, at which places of a text no known secret starts.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::table::MIN_SEARCHED_BYTES;

pub(super) type Start = [u8; MIN_SEARCHED_BYTES];

const BITS: u32 = 19;
const WORDS: usize = 1 << (BITS - 6);

/// A bit for the hash of each spelling's first bytes. It is changed only under the table's lock.
#[derive(Default)]
pub(super) struct Filter {
    words: OnceLock<Box<[AtomicU64; WORDS]>>,
    insertions: AtomicU32,
}

#[inline]
fn place(start: Start) -> (usize, u64) {
    let hash = u32::from_le_bytes(start).wrapping_mul(0x9e37_79b1) >> (32 - BITS);
    ((hash >> 6) as usize, 1 << (hash & 63))
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        self.words.get().is_none()
    }

    pub fn insert(&self, start: Start) {
        let words = self.words.get_or_init(|| {
            let words = Vec::from_iter((0..WORDS).map(|_| AtomicU64::new(0)));
            words.try_into().expect("it has that length")
        });
        let (word, bit) = place(start);
        words[word].fetch_or(bit, Relaxed);
        self.insertions.fetch_add(1, SeqCst);
    }

    #[inline]
    pub fn insertions(&self) -> u32 {
        self.insertions.load(SeqCst)
    }

    /// Drops all others. No reader misses one of these meanwhile.
    pub fn retain(&self, starts: &mut dyn Iterator<Item = &Start>) {
        let mut kept = vec![0; WORDS];
        starts
            .map(|start| place(*start))
            .for_each(|(word, bit)| kept[word] |= bit);
        for (word, bits) in self
            .words
            .get()
            .into_iter()
            .flat_map(|words| words.iter())
            .zip(kept)
        {
            word.store(bits, Relaxed);
        }
    }

    /// The first place from `from` on at which a secret may start.
    #[inline]
    pub fn next(&self, text: &[u8], from: usize) -> Option<usize> {
        let (words, mut rest) = (self.words.get()?, text.get(from..)?);
        loop {
            let (word, bit) = place(*rest.first_chunk()?);
            if words[word].load(Relaxed) & bit != 0 {
                return Some(text.len() - rest.len());
            }
            rest = &rest[1..];
        }
    }
}
