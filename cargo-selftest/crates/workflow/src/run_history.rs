//! Keeps the history of runs in the target directory, and reads the code that it is compared with.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use selftest::report::CaseReport;
use selftest::verdict::Mode;
use selftest_base::exit::{Error, Result};
use selftest_base::files;
use selftest_cases::history::code::Code;
use selftest_cases::history::runs::{self, History, VERSION};
use selftest_events::Reporter;
use selftest_host::git::{self, git};
use selftest_host::workspace::Workspace;
use selftest_source::index::parse::parse_file;

use crate::project::Project;

pub struct RunHistory<'a> {
    history: History,
    /// `None` if the file is to be left as it is.
    path: Option<PathBuf>,
    is_live: bool,
    reporter: &'a Reporter,
}

impl<'a> RunHistory<'a> {
    /// A run needs no history, so trouble with it is only a warning.
    pub fn load(workspace: &Workspace, reporter: &'a Reporter, mode: Mode) -> RunHistory<'a> {
        let path = workspace.scratch().join("runs.json");
        let (shown, bytes) = (workspace.shown(&path), std::fs::read(&path).ok());
        let mut loaded = RunHistory {
            history: History::default(),
            path: Some(path),
            is_live: mode.live,
            reporter,
        };
        let Some(bytes) = bytes else { return loaded };
        let version = serde_json::from_slice::<serde_json::Value>(&bytes)
            .ok()
            .and_then(|json| json["version"].as_u64());
        match (
            version.filter(|&version| version > VERSION.into()),
            serde_json::from_slice(&bytes),
        ) {
            (Some(version), _) => {
                loaded.path = None;
                reporter.warn(Error::newer_format(&shown, version, VERSION).cause, "upgrade cargo-selftest; this run goes without the history, and leaves it as it is");
            }
            (_, Ok(history)) => loaded.history = history,
            (_, Err(error)) => reporter.warn(
                format!("`{shown}` is damaged: {error}"),
                "this run starts a new history of runs",
            ),
        }
        loaded
    }

    pub fn save(&self) {
        let text = serde_json::to_string(&self.history).expect("a history is plain data");
        if let Some(Err(error)) = self.path.as_ref().map(|path| files::write(path, &text)) {
            self.reporter.warn(
                format!("this run is not remembered: {}", error.cause),
                error.help,
            );
        }
    }

    pub fn past(&self, package: &str) -> Option<&runs::Package> {
        self.history.packages.get(package)
    }

    pub fn of(&mut self, package: &str) -> &mut runs::Package {
        self.history.packages.entry(package.to_owned()).or_default()
    }

    /// A live run of a case has a history of its own, since it takes longer and reaches further.
    fn key(&self, case: &str) -> String {
        format!("{}{case}", if self.is_live { "live " } else { "" })
    }

    pub fn case(&self, package: &str, name: &str) -> Option<&runs::Case> {
        self.past(package)?.cases.get(&self.key(name))
    }

    pub fn note(
        &mut self,
        package: &str,
        program: &Path,
        report: &CaseReport,
        ran: (Vec<String>, Vec<u16>),
    ) {
        let Some(verdict) = report.verdict() else {
            return;
        };
        let built = std::fs::metadata(program)
            .and_then(|found| found.modified())
            .ok();
        let built = built.and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        let build = built
            .filter(|_| !self.is_live)
            .map(|time| time.as_nanos().to_string());
        let key = self.key(&report.name);
        let case = self.of(package).cases.entry(key).or_default();
        case.note(verdict, report.duration, build.as_deref(), ran);
    }
}

/// Each file as the index names it, with the user's own file for that.
fn source_files<'p>(project: &'p Project) -> BTreeMap<&'p Path, PathBuf> {
    let files = project.modules().map(|module| &*module.file);
    files
        .map(|file| (file, project.cargo.workspace.original_path(file)))
        .collect()
}

pub fn code(project: &Project) -> Result<Code> {
    let mut code = Code::default();
    for (file, original) in source_files(project) {
        code.read(file, &parse_file(file, &files::read(&original)?)?.items);
    }
    Ok(code)
}

/// The code as of a git revision. A file that it lacks, or that did not parse then, counts as new as a
/// whole.
pub fn code_at(project: &Project, revision: &str) -> Result<Code> {
    let commit = git::commit(project.dir(), revision).ok_or_else(|| {
        let name = project.name();
        Error::usage(
            format!("git knows no commit `{revision}` in the repository of `{name}`"),
            "give `--since` a branch, tag or commit; in a shallow clone, fetch it first",
        )
    })?;
    let mut code = Code::default();
    for (file, original) in source_files(project) {
        let name = file.file_name().unwrap_or_default();
        let object = format!("{commit}:./{}", name.display());
        let text = original
            .parent()
            .and_then(|directory| git(directory, &["cat-file", "blob", &object]));
        if let Some(Ok(parsed)) = text.map(|text| parse_file(file, &text)) {
            code.read(file, &parsed.items);
        }
    }
    Ok(code)
}
