//! Keeps a package's history of results.

use std::fs::File;
use std::path::PathBuf;

use selftest_base::exit::{Error, Result};
use selftest_base::files;
use selftest_cases::history::results::{Entry, Results, Run, Suspicion, VERSION};
use selftest_cases::suite::spec::Spec;

use super::Project;
use super::operations::versioned_text;

const MAX_FAILURES: usize = 50;

/// The present time. It is in UTC, so that dates from any machine sort as text.
pub fn now() -> String {
    chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}

impl Project<'_> {
    fn results_path(&self) -> Result<PathBuf> {
        let workspace = self.cargo.workspace;
        let Some(path) = self.settings()?.history else {
            let name = format!("{}.json", self.name());
            return Ok(workspace.scratch().join("results").join(name));
        };
        let path = self.dir().join(path);
        if path.parent() == Some(&self.suite_dir()) {
            return Err(Error::new(
                "the `history` setting names a file among the descriptors",
                "keep it elsewhere, as in `history = \"selftest-results.json\"`",
            ));
        }
        Ok(path)
    }

    pub fn load_results(&self) -> Result<Results> {
        super::load_versioned(
            self.cargo.workspace,
            &self.results_path()?,
            VERSION,
            "restore it, or delete it to start a new history",
        )
    }

    /// What the history calls the implementation that the committed tests call, and its version.
    pub fn main_implementation(&self, spec: &Spec) -> (String, String) {
        let version = spec.main().and_then(|main| main.version.clone());
        (
            spec.main().map_or("Rust", |main| &main.name).to_owned(),
            version.unwrap_or(self.cargo.package.version.to_string()),
        )
    }

    /// Adds runs to the history. Their versions forget the operations for which `is_gone` holds.
    pub fn add_results(
        &self,
        runs: Vec<Run>,
        suspects: Option<Vec<Suspicion>>,
        is_gone: &dyn Fn(&str, &Entry) -> bool,
    ) -> Result<()> {
        let (workspace, path) = (self.cargo.workspace, self.results_path()?);
        // `run` holds no other lock.
        let guard = workspace.scratch().join("results.lock");
        files::create_dir(&workspace.scratch())?;
        let _lock = File::create(&guard)
            .and_then(|file| file.lock().map(|()| file))
            .map_err(Error::file("lock", &guard))?;
        let mut results = self.load_results()?;
        let most = self.settings()?.max_failures.unwrap_or(MAX_FAILURES);
        runs.into_iter()
            .filter(|run| !run.operations.is_empty())
            .for_each(|run| results.add(run, most, is_gone));
        results.suspects = suspects.unwrap_or(results.suspects);
        files::write(&path, &versioned_text(VERSION, results)).map(drop)
    }
}
