//! Where a thread leaves its finished behaviours for the writer.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;

use crate::recording::Encoder;

/// Each is on cache lines of its own, so that threads in different lanes do not slow each other.
#[repr(align(128))]
pub(super) struct Lane {
    pub waiting: Mutex<(Encoder, Behaviours)>,
    pub dropped: AtomicU64,
}

#[derive(Clone, Default)]
pub(super) struct Behaviours {
    pub frames: Vec<u8>,
    /// When each ended, and where its frames do.
    ends: Vec<(u64, usize)>,
}

impl Lane {
    pub fn new(encoder: Encoder) -> Lane {
        Lane {
            waiting: Mutex::new((encoder, Behaviours::default())),
            dropped: AtomicU64::new(0),
        }
    }
}

impl Behaviours {
    pub fn bytes(&self) -> usize {
        self.frames.len() + size_of_val(&*self.ends)
    }

    /// Makes a behaviour of the frames since the last. Threads that share a lane may come out of turn.
    pub fn end(&mut self, tick: u64) {
        let earliest = self.ends.last().map_or(0, |last| last.0 + 1);
        self.ends.push((tick.max(earliest), self.frames.len()));
    }

    /// How many ended before this tick, and their bytes.
    fn before(&self, tick: u64) -> (usize, usize) {
        let count = self.ends.partition_point(|end| end.0 < tick);
        (count, self.ends[..count].last().map_or(0, |end| end.1))
    }

    pub fn clear(&mut self) {
        self.frames.clear();
        self.ends.clear();
    }
}

/// The behaviours that ended within some time.
#[derive(Default)]
pub(super) struct Batch<'b> {
    /// The frames of each lane that has any.
    pub lanes: Vec<&'b [u8]>,
    pub bytes: u64,
    pub behaviours: u64,
    pub until: u64,
}

impl Batch<'_> {
    fn between(lanes: &[Behaviours], from: u64, until: u64) -> Batch<'_> {
        let mut batch = Batch {
            until,
            ..Batch::default()
        };
        for lane in lanes {
            let ((earlier, start), (count, end)) = (lane.before(from), lane.before(until));
            if count > earlier {
                batch.lanes.push(&lane.frames[start..end]);
                batch.bytes += (end - start) as u64;
                batch.behaviours += (count - earlier) as u64;
            }
        }
        batch
    }

    /// As many as fit from this tick on, or else the first alone. `None` if there are no more.
    pub fn next(lanes: &[Behaviours], from: u64, room: u64) -> Option<Batch<'_>> {
        let mut over = Batch::between(lanes, from, u64::MAX);
        let mut fitting = Batch::between(lanes, from, from);
        while over.bytes > room && over.until - fitting.until > 1 {
            let middle = Batch::between(lanes, from, fitting.until.midpoint(over.until));
            if middle.bytes > room {
                over = middle;
            } else {
                fitting = middle;
            }
        }
        let batch = if fitting.behaviours > 0 {
            fitting
        } else {
            over
        };
        (batch.behaviours > 0).then_some(batch)
    }
}

#[test]
fn batches_fill_their_room_and_keep_the_order_of_the_ends() {
    let mut rng = fastrand::Rng::with_seed(0);
    let mut lanes: [Behaviours; 3] = Default::default();
    // Each behaviour's bytes are its number.
    let sizes: [usize; 200] = std::array::from_fn(|_| rng.usize(1..60));
    for (number, size) in sizes.iter().enumerate() {
        let lane = &mut lanes[rng.usize(..3)];
        lane.frames.extend(vec![number as u8; *size]);
        lane.end(1000 * number as u64);
    }
    let (mut from, mut first, mut room) = (0, 0, 100);
    while let Some(batch) = Batch::next(&lanes, from, room) {
        let taken = first..first + batch.behaviours as usize;
        let mut bytes = batch.lanes.concat();
        bytes.sort_unstable();
        let expected = taken.clone().flat_map(|at| vec![at as u8; sizes[at]]);
        assert_eq!(bytes, Vec::from_iter(expected));
        assert!(batch.bytes <= room || taken.len() == 1);
        assert!((sizes.get(taken.end)).is_none_or(|next| batch.bytes + *next as u64 > room));
        (from, first, room) = (batch.until, taken.end, rng.u64(..300));
    }
    assert_eq!(first, sizes.len());
}
