//! What a package's last `generate` came to. The same work on the same files gives no more, so it is not done again.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use selftest_base::exit::Result;
use selftest_base::files;
use selftest_cases::suite;
use selftest_host::build::{PRIVATE_ROOT, guest};
use selftest_host::workspace;
use serde::{Deserialize, Serialize};

use super::Options;
use super::faults::Score;
use super::generator::Findings;
use crate::archive;
use crate::project::Project;

#[derive(Serialize, Deserialize)]
pub struct Memo {
    key: u64,
    pub findings: Vec<Findings>,
    pub score: Score,
}

/// It goes with the recording of the tests, since a new one may show more.
fn path(project: &Project) -> PathBuf {
    archive::of_tests(project.cargo).join("memo.json")
}

/// Of all that decides the suite, with the `stamp` of the source.
fn key(project: &Project, options: &Options, stamp: &str) -> Result<u64> {
    let (mut hasher, workspace) = (DefaultHasher::new(), project.cargo.workspace);
    let command = std::env::current_exe()
        .and_then(std::fs::metadata)
        .map(|it| it.len());
    let config = workspace::cargo_config()?;
    let flags = config
        .host_triple()
        .and_then(|host| config.rustflags(host))
        .ok();
    (
        stamp,
        command.ok(),
        guest::compiler()?,
        format!("{flags:?}"),
    )
        .hash(&mut hasher);
    let Options {
        criteria,
        max_tests,
        allow_failing,
        explores,
        seed,
        ..
    } = options;
    (
        criteria,
        max_tests,
        allow_failing,
        explores,
        seed,
        archive::digest_of_runs(workspace),
    )
        .hash(&mut hasher);
    for ours in [suite::DIRECTORY, suite::ROOT, PRIVATE_ROOT, "Cargo.toml"] {
        archive::hash_files(&project.dir().join(ours), &[], &mut hasher);
    }
    archive::hash_files(
        &workspace.root().join(suite::scenario::RUNNER_DIRECTORY),
        &[],
        &mut hasher,
    );
    Ok(hasher.finish())
}

impl Memo {
    /// `None` if anything has changed, or if the run is to go by the clock.
    pub fn load(project: &Project, options: &Options, stamp: &str) -> Result<Option<Memo>> {
        match files::read_cached::<Memo>(&path(project))
            .filter(|_| !options.check && options.budget.is_none())
        {
            Some(memo) if memo.key == key(project, options, stamp)? => Ok(Some(memo)),
            _ => Ok(None),
        }
    }

    /// `stamp` is that of the source as it was read, so that an edit during the run is not taken for done.
    pub fn save(
        project: &Project,
        options: &Options,
        stamp: &str,
        (findings, score): (Vec<Findings>, Score),
    ) -> Result<()> {
        let key = key(project, options, stamp)?;
        files::write_json(
            &path(project),
            &Memo {
                key,
                findings,
                score,
            },
        )
    }
}
