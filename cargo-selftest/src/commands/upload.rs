//! `cargo selftest upload`: moves an instance's finished recordings to a bucket.

use std::io::{ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::ObjectStoreExt;
use selftest::recording::spool::Spool;
use selftest_base::exit::{Error, Result, Status};
use selftest_base::files;
use selftest_base::text::plural;
use selftest_events::Reporter;
use selftest_host::objects::Objects;

use crate::cli::Upload;

const WATCH_PERIOD: Duration = Duration::from_secs(5);
/// Each is held in memory while it is sent.
const UPLOADS_AT_ONCE: usize = 4;

pub fn run(args: &Upload, reporter: &Reporter) -> Result<Status> {
    let mut local = None;
    let objects = Objects::open(&args.to, "--to", |path| {
        files::create_dir(path)?;
        if path.canonicalize().ok() == args.directory.canonicalize().ok() {
            return Err(Error::usage(
                "the recordings are there already",
                "give `--to` a bucket, or another directory",
            ));
        }
        local = Some(path.to_owned());
        Ok(path.display().to_string())
    })?;
    loop {
        match move_finished(&args.directory, &objects, local.as_deref()) {
            Ok(0) if args.watch => {}
            Ok(count) => {
                reporter.count("uploaded", count);
                reporter.status(
                    "Uploaded",
                    format!("{} to {}", plural(count, "recording"), objects.shown),
                );
            }
            // The recordings stay in the directory until the next try.
            Err(Error { cause, help, .. }) if args.watch => reporter.warn(cause, help),
            Err(error) => return Err(error),
        }
        if !args.watch {
            return Ok(Status::Success);
        }
        std::thread::sleep(WATCH_PERIOD);
    }
}

/// A file is deleted only once the store has it. Returns how many there were. `local` is the
/// store's directory, if it is one.
fn move_finished(directory: &Path, objects: &Objects, local: Option<&Path>) -> Result<usize> {
    let finished = Spool::enter(directory)
        .and_then(Spool::into_swept)
        .map_err(Error::file("read", directory))?;
    let sent = stream::iter(finished).map(|(path, _)| async move {
        let bytes = match std::fs::read(&path) {
            // The cap on the directory, or another uploader, came first.
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(0),
            bytes => bytes.map_err(Error::file("read", &path))?,
        };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        match local {
            Some(store) => {
                write_private(store, &name, &bytes).map_err(Error::file("write", store))?
            }
            None => {
                let put = objects.store.put(&(*name).into(), bytes.into()).await;
                put.map_err(|error| objects.failed(error))?;
            }
        }
        files::remove(&path).map(|()| 1)
    });
    let counts: Vec<usize> =
        objects.block_on(sent.buffer_unordered(UPLOADS_AT_ONCE).try_collect())?;
    Ok(counts.into_iter().sum())
}

/// The store's own way to write would let every user read the file, and a temporary one has mode 0600.
fn write_private(directory: &Path, name: &str, bytes: &[u8]) -> std::io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(directory.join(name))?;
    // The original is deleted next, so the new name must outlast a crash.
    if cfg!(unix) {
        std::fs::File::open(directory)?.sync_all()?;
    }
    Ok(())
}
