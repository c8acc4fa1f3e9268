//! Tells what a seeded fault does to a case. The code without the fault is the oracle.
//!
//! A candidate has no assertions yet, so `judge` goes by the `Debug` text of all that it returns and
//! changes. `catches` has the last word, by the assertions of a finished case.

mod catches;
mod judge;

pub use catches::{Catches, catches};
pub use judge::{Effect, Judge};

/// Runs of positions that grow to `largest`. A mutant that hangs on most cases is then met by few at once.
pub fn waves(count: usize, largest: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    let next = move |last: &std::ops::Range<usize>| {
        (last.end < count).then(|| last.end..count.min(last.end + (last.end / 2).clamp(1, largest)))
    };
    std::iter::successors(Some(0..0), next).skip(1)
}
