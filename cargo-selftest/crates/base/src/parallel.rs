//! Work on every core.

use std::sync::LazyLock;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::exit::{Error, Result};

/// Most work waits for a child now and then, so there are two threads for each core.
static POOL: LazyLock<ThreadPool> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let builder = ThreadPoolBuilder::new()
        .num_threads(2 * cores)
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

/// Has `make` give its items on another thread, while `take` gets them in order on this one.
pub fn ahead<T: Send>(
    make: impl FnOnce(&mut dyn FnMut(T) -> Result<()>) -> Result<()> + Send,
    take: &mut dyn FnMut(T) -> Result<()>,
) -> Result<()> {
    const AT_ONCE: usize = 256;
    let (sender, chunks) = std::sync::mpsc::sync_channel(16);
    // Only an error of `take` hangs up, and that is the one which is returned.
    let send = move |chunk: Vec<T>| sender.send(chunk).map_err(|_| Error::new("", ""));
    std::thread::scope(|scope| {
        let maker = scope.spawn(move || {
            let mut chunk = Vec::new();
            make(&mut |item| {
                chunk.push(item);
                if chunk.len() < AT_ONCE {
                    Ok(())
                } else {
                    send(std::mem::take(&mut chunk))
                }
            })?;
            send(chunk)
        });
        chunks.into_iter().flatten().try_for_each(take)?;
        maker
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
