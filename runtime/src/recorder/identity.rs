//! What tells this process, its transactions and its requests from those of any other.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub(crate) struct Identity {
    /// The file name of the executable.
    pub program: Arc<str>,
    key: RandomState,
    spans: AtomicU64,
}

impl Identity {
    pub fn new() -> Identity {
        let path = std::path::PathBuf::from(std::env::args_os().next().unwrap_or_default());
        Identity {
            program: path
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into(),
            key: RandomState::new(),
            spans: AtomicU64::new(0),
        }
    }

    /// Never zero, which the header forbids.
    fn draw(&self, purpose: &str, number: u64) -> u64 {
        self.key.hash_one((purpose, number)).max(1)
    }

    /// Process ids repeat, in containers above all.
    pub fn name(&self) -> String {
        format!("{}-{:016x}", std::process::id(), self.draw("name", 0))
    }

    pub fn new_span(&self) -> u64 {
        self.draw("span", self.spans.fetch_add(1, Relaxed))
    }

    /// The id of the transaction that began with the call of this start.
    pub fn trace_of(&self, origin: u64) -> u128 {
        u128::from(self.draw("high", origin)) << 64 | u128::from(self.draw("low", origin))
    }
}
