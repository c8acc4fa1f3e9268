//! Work on every core.

use std::sync::LazyLock;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Most work waits for a child now and then, so there is one thread more than there are cores.
static POOL: LazyLock<ThreadPool> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let builder = ThreadPoolBuilder::new()
        .num_threads(cores + 1)
        .stack_size(8 << 20);
    builder.build().expect("threads can be started")
});

/// The results are in the order of the items, whatever the number of cores.
pub fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let items = Vec::from_iter(items);
    match items.len() {
        0 | 1 => items.into_iter().map(work).collect(),
        _ => POOL.install(|| items.into_par_iter().with_max_len(1).map(&work).collect()),
    }
}
