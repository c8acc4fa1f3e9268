//! Where a thread leaves its finished behaviours for the writer.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;

use crate::recording::Encoder;

/// Each is on cache lines of its own, so that threads in different lanes do not slow each other.
#[repr(align(128))]
pub(super) struct Lane {
    pub waiting: Mutex<(Encoder, Behaviours)>,
    pub dropped: AtomicU64,
    pub last_tick: AtomicU64,
}

#[derive(Default)]
pub(super) struct Behaviours {
    pub frames: Vec<u8>,
    /// When each ended, and where its frames do.
    pub ends: Vec<(u64, usize)>,
}

impl Lane {
    pub fn new(encoder: Encoder) -> Lane {
        Lane {
            waiting: Mutex::new((encoder, Behaviours::default())),
            dropped: AtomicU64::new(0),
            last_tick: AtomicU64::new(0),
        }
    }
}

impl Behaviours {
    pub fn bytes(&self) -> usize {
        self.frames.len() + size_of_val(&*self.ends)
    }

    pub fn clear(&mut self) {
        self.frames.clear();
        self.ends.clear();
    }
}

/// The frames of each behaviour, in the order in which they ended.
pub(super) fn merged(lanes: &[Behaviours]) -> impl Iterator<Item = &[u8]> {
    let lanes = lanes.iter().filter(|lane| !lane.ends.is_empty());
    let mut rest: Vec<_> = lanes.map(|lane| (&*lane.frames, &*lane.ends, 0)).collect();
    std::iter::from_fn(move || {
        let waiting = rest.iter_mut().filter(|(_, ends, _)| !ends.is_empty());
        let (frames, ends, start) = waiting.min_by_key(|(_, ends, _)| ends[0].0)?;
        let &(_, end) = ends.split_off_first()?;
        Some(&frames[std::mem::replace(start, end)..end])
    })
}
