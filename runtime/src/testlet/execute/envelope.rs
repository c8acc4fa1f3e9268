//! What a plot needs of a run of any length, in constant memory.

use super::board::Board;
use crate::testlet::channel::Column;

const MOST_BUCKETS: usize = 1600;

/// The values of one channel over some instants.
#[derive(Clone, Copy)]
pub struct Bucket {
    pub low: f64,
    pub high: f64,
    /// NaN if it is undefined then.
    pub last: f64,
}

impl Bucket {
    pub const EMPTY: Bucket = Bucket {
        low: f64::INFINITY,
        high: f64::NEG_INFINITY,
        last: f64::NAN,
    };

    pub fn then(self, next: Bucket) -> Bucket {
        Bucket {
            low: self.low.min(next.low),
            high: self.high.max(next.high),
            last: next.last,
        }
    }
}

pub struct Envelope {
    /// How many instants a bucket spans. It doubles whenever the buckets run out.
    pub width: u64,
    count: usize,
    pub(in crate::testlet) lanes: Vec<(Column, Vec<Bucket>)>,
}

impl Envelope {
    pub fn new() -> Envelope {
        Envelope {
            width: 1,
            count: 0,
            lanes: Vec::new(),
        }
    }

    #[inline]
    pub fn pass(&mut self, board: &Board) {
        if board.instant + 1 == (self.count as u64 + 1) * self.width {
            self.flush(board);
        }
    }

    pub fn flush(&mut self, board: &Board) {
        if board.instant < self.count as u64 * self.width {
            return;
        }
        for (at, entry) in board.entries().iter().enumerate() {
            if at == self.lanes.len() {
                self.lanes
                    .push((entry.column.clone(), vec![Bucket::EMPTY; self.count]));
            }
            let slot = board.slot(entry.slot);
            let last = slot
                .value
                .get()
                .map_or(f64::NAN, |bits| entry.column.kind.number(bits));
            let (low, high) = slot.range.replace((f64::INFINITY, f64::NEG_INFINITY));
            self.lanes[at].1.push(Bucket {
                low: low.min(last),
                high: high.max(last),
                last,
            });
        }
        self.count += 1;
        if self.count == MOST_BUCKETS {
            for (_, buckets) in &mut self.lanes {
                *buckets = buckets
                    .chunks(2)
                    .map(|pair| pair[0].then(pair[1]))
                    .collect();
            }
            (self.count, self.width) = (self.count / 2, self.width * 2);
        }
    }
}
