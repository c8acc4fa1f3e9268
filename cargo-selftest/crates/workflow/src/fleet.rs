//! Fetches the recordings that the instances of a fleet have uploaded.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use selftest::recording::spool::Spool;
use selftest::recording::{EXTENSION, MOST_BYTES};
use selftest_base::exit::{Error, Result};
use selftest_base::files;
use selftest_base::text::plural;
use selftest_events::Reporter;
use selftest_events::contracts::printable;
use selftest_host::objects::{AT_ONCE, Objects};
use selftest_host::workspace::Workspace;

use crate::archive;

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
    let listed: Vec<ObjectMeta> = objects.wait(objects.store.list(None).try_collect())?;
    let directory = archive::root(workspace).join(format!(
        "{}{}",
        archive::COMMAND_PREFIX,
        selftest_cases::operation::digest(&objects.shown.trim_end_matches('/'))
    ));
    let mut wanted = BTreeMap::new();
    for found in &listed {
        let name = found.location.filename().map(Path::new);
        if let Some(name) = name.and_then(Path::file_name)
            && found.location.extension() == Some(EXTENSION)
        {
            wanted.insert(directory.join(name), found);
        }
    }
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
    files::entries(&directory)
        .filter(|path| !wanted.contains_key(path))
        .try_for_each(|path| files::remove(&path))?;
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
    let failed = |error| objects.failed(error);
    let mut pieces = match objects.store.get(&found.location).await {
        // It has expired since it was listed.
        Err(object_store::Error::NotFound { .. }) => return Ok(()),
        got => got.map_err(failed)?.into_stream(),
    };
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))
        .map_err(Error::file("write", path))?;
    while let Some(piece) = pieces.try_next().await.map_err(failed)? {
        file.write_all(&piece).map_err(Error::file("write", path))?;
    }
    file.persist(path)
        .map(drop)
        .map_err(Error::file("write", path))
}
