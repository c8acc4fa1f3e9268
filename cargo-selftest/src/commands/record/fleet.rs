//! Recordings on their way from the instances of a fleet, through a bucket, to `generate`.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use selftest::recording::spool::Spool;
use selftest::recording::{EXTENSION, MOST_BYTES};

use super::archive;
use crate::cli::Upload;
use crate::commands::objects::{AT_ONCE, Objects};
use crate::exit::{Error, Result, Status};
use crate::files;
use crate::report::contracts::printable;
use crate::report::{Reporter, plural};
use crate::workspace::Workspace;

const WATCH_PERIOD: Duration = Duration::from_secs(5);
/// Each is held in memory while it is sent.
const UPLOADS_AT_ONCE: usize = 4;

/// `cargo selftest upload`.
pub fn upload(args: &Upload, reporter: &Reporter) -> Result<Status> {
    let mut local = None;
    let objects = Objects::open(&args.to, "--to", |path| {
        files::create_dir(path)?;
        if path.canonicalize().ok() == args.directory.canonicalize().ok() {
            return Err(Error::new(
                "the recordings are there already",
                "give `--to` a bucket, or another directory",
            )
            .with_status(Status::Usage));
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
            // They stay until the next try.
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

/// Makes a directory of the archive hold the recordings that are at `location`. Models need several
/// passes, so each file is fetched once and kept.
pub fn fetch(location: &str, workspace: &Workspace, reporter: &Reporter) -> Result<()> {
    let none = |shown: &str| {
        Error::new(
            format!("there is no finished recording at `{shown}`"),
            "pass `--recordings` what `cargo selftest upload --to` was given",
        )
    };
    let objects = Objects::open(location, "--recordings", |path| {
        // It finishes those of killed processes, if we may write there.
        _ = Spool::enter(path);
        let whole = path
            .canonicalize()
            .map_err(|_| none(&workspace.shown(path)))?;
        Ok(workspace.shown(&whole))
    })?;
    let listed: Vec<ObjectMeta> = objects
        .block_on(objects.store.list(None).try_collect())
        .map_err(|error| objects.failed(error))?;
    let directory = archive::root(workspace).join(format!(
        "{}{}",
        archive::COMMAND_PREFIX,
        crate::operation::digest(&objects.shown.trim_end_matches('/'))
    ));
    let recordings = listed
        .iter()
        .filter(|found| found.location.extension() == Some(EXTENSION));
    let wanted: BTreeMap<_, _> = recordings
        .filter_map(|found| {
            Some((
                directory.join(Path::new(found.location.filename()?).file_name()?),
                found,
            ))
        })
        .collect();
    if wanted.is_empty() {
        return Err(none(&objects.shown));
    } else if let Some(found) = wanted.values().find(|found| found.size > MOST_BYTES) {
        let cause = format!(
            "`{}` in `{}` has {} bytes, and the limit for a recording is {MOST_BYTES}",
            found.location, objects.shown, found.size
        );
        return Err(Error::new(
            printable(&cause),
            "no recorder wrote it, so take it out",
        ));
    }
    files::create_dir(&directory)?;
    let present = std::fs::read_dir(&directory).map_err(Error::file("read", &directory))?;
    for path in present.flatten().map(|entry| entry.path()) {
        if !wanted.contains_key(&path) {
            files::remove(&path)?;
        }
    }
    let is_new = |(path, found): &(&_, &&ObjectMeta)| {
        !std::fs::metadata(path).is_ok_and(|own| own.len() == found.size)
    };
    let new: Vec<_> = wanted.iter().filter(is_new).collect();
    reporter.progress("Fetching", Some(new.len()), |bar| {
        let fetched = stream::iter(&new).map(|(path, found)| download(&objects, found, path));
        objects.block_on(
            fetched
                .buffer_unordered(AT_ONCE)
                .inspect_ok(|()| bar.inc(1))
                .try_collect::<()>(),
        )
    })?;
    reporter.count("recordings_fetched", new.len());
    reporter.status(
        "Fetched",
        format!(
            "{} from {}, which has {}",
            plural(new.len(), "new recording"),
            objects.shown,
            wanted.len()
        ),
    );
    Ok(())
}

async fn download(objects: &Objects, found: &ObjectMeta, path: &Path) -> Result<()> {
    let mut pieces = match objects.store.get(&found.location).await {
        // It has expired since it was listed.
        Err(object_store::Error::NotFound { .. }) => return Ok(()),
        got => got.map_err(|error| objects.failed(error))?.into_stream(),
    };
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))
        .map_err(Error::file("write", path))?;
    while let Some(piece) = pieces
        .try_next()
        .await
        .map_err(|error| objects.failed(error))?
    {
        file.write_all(&piece).map_err(Error::file("write", path))?;
    }
    file.persist(path)
        .map(drop)
        .map_err(Error::file("write", path))
}
