//! The sides of the comparisons that were far apart, which tell a search what to try.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

const MOST_PAIRS: usize = 128;
/// Addresses are compared too, and differ from run to run.
const ADDRESSES: std::ops::Range<u64> = 0x5000_0000_0000..0x8000_0000_0000;

static LISTENING: AtomicBool = AtomicBool::new(false);
static PAIRS: Mutex<BTreeSet<[u64; 2]>> = Mutex::new(BTreeSet::new());

pub fn listen(is_on: bool) {
    LISTENING.store(is_on, Relaxed);
}

pub fn note(left: u64, right: u64) {
    // The allocator may be the crate's own, and compare while the lock is held.
    if LISTENING.load(Relaxed)
        && !ADDRESSES.contains(&left)
        && !ADDRESSES.contains(&right)
        && let Ok(mut pairs) = PAIRS.try_lock()
        && pairs.len() < MOST_PAIRS
    {
        pairs.insert([left, right]);
    }
}

pub fn take() -> Vec<u8> {
    let pairs = PAIRS.lock().map(|mut pairs| std::mem::take(&mut *pairs));
    pairs
        .into_iter()
        .flatten()
        .flatten()
        .flat_map(u64::to_le_bytes)
        .collect()
}
