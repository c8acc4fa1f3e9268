//! The source on which a package's suite last held.

use std::collections::BTreeMap;
use std::path::PathBuf;

use selftest_base::exit::Result;
use selftest_base::files;
use selftest_cases::history::edits::{self, Edit, Source};
use selftest_cases::suite;
use selftest_host::git::git;
use serde::{Deserialize, Serialize};

use crate::project::Project;
use crate::shipped::{self, File};

type Texts = BTreeMap<String, String>;

#[derive(Serialize, Deserialize)]
struct Snapshot {
    /// The suite's tree in git. Where that is another now, a commit is more recent than this.
    suite: Option<String>,
    texts: Texts,
}

/// Where what is known of the package's changes is cached.
pub(super) fn directory(project: &Project) -> PathBuf {
    let scratch = project.cargo.workspace.scratch();
    scratch.join("changes").join(project.name())
}

fn committed_suite(project: &Project) -> Option<String> {
    git(
        project.dir(),
        &["rev-parse", &format!("HEAD:./{}", suite::DIRECTORY)],
    )
}

/// Notes that the suite holds on today's source.
pub fn save(project: &Project) -> Result<()> {
    let files = shipped::files(project.cargo.original())?.into_iter();
    let snapshot = Snapshot {
        suite: committed_suite(project),
        texts: files.map(|file| (file.name, file.text)).collect(),
    };
    files::remove(&directory(project).join(super::NOTES))?;
    files::write_json(&directory(project).join("held.json"), &snapshot)
}

/// The files as of the last commit that changed the suite.
fn in_git(project: &Project, files: &[File]) -> Option<Texts> {
    committed_suite(project)?;
    let commit = git(
        project.dir(),
        &["rev-list", "-1", "HEAD", "--", suite::DIRECTORY],
    )?;
    let text = |file: &File| {
        let object = format!("{}:./{}", commit.trim(), files::name_of(&file.path));
        let text = git(file.path.parent()?, &["cat-file", "blob", &object])?;
        Some((file.name.clone(), text))
    };
    Some(files.iter().filter_map(text).collect())
}

/// The source as it was and as it is, and the edits between those. There are none if the older source is not known.
pub(super) fn edits(project: &Project) -> Result<([Source; 2], Vec<Edit>)> {
    let (files, mut sources) = (
        shipped::files(project.cargo.original())?,
        <[Source; 2]>::default(),
    );
    for File {
        name, path, text, ..
    } in &files
    {
        sources[edits::NEW].add(name.clone(), path, text, &|_| None)?;
    }
    let snapshot = files::read_cached::<Snapshot>(&directory(project).join("held.json"));
    let is_latest = snapshot
        .as_ref()
        .is_some_and(|it| it.suite == committed_suite(project));
    let committed = (!is_latest).then(|| in_git(project, &files)).flatten();
    for mut texts in committed.into_iter().chain(snapshot.map(|it| it.texts)) {
        sources[edits::OLD] = Source::default();
        for File { name, path, .. } in &files {
            // A file that did not parse then counts as new.
            _ = sources[edits::OLD].add(
                name.clone(),
                path,
                &texts.remove(name).unwrap_or_default(),
                &|_| None,
            );
        }
        let found = edits::between(&sources);
        if !found.is_empty() {
            return Ok((sources, found));
        }
    }
    Ok((sources, Vec::new()))
}
