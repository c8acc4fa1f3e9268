//! The attributes of a mirror. Nobody is there to take out one that does not compile, so this does.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use cargo_metadata::diagnostic::{Diagnostic, DiagnosticSpan};
use selftest_base::exit::Result;
use selftest_base::files;
use selftest_events::Reporter;
use selftest_host::build::{Cargo, outwards};
use selftest_host::load;
use selftest_host::workspace::{Workspace, library};
use selftest_source::annotate::{Annotated, Plan, Rules};
use selftest_source::index::normalized;
use serde::{Deserialize, Serialize};

use crate::ownership::Shared;

pub struct Attributes {
    plan: Plan,
    /// Where `checked` is kept, once all compiles.
    file: PathBuf,
    checked: Checked,
    is_settled: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Checked {
    /// Of the source with all its attributes, and of the features.
    digest: u64,
    /// The file and the first line of each item that must do without.
    withdrawn: BTreeSet<(PathBuf, usize)>,
}

fn key((file, lines): &Annotated) -> (PathBuf, usize) {
    (file.to_path_buf(), *lines.start())
}

impl Attributes {
    /// For the libraries of the selected packages. `home` is the mirror's own directory.
    pub fn plan(workspace: &Workspace, home: &Path) -> Result<Attributes> {
        let (survey, shared) = (load::survey(workspace)?, Shared::find(workspace));
        let (mut plan, mut features) = (Plan::default(), Vec::new());
        for (package, library) in workspace
            .packages()
            .filter_map(|package| Some((package, library(package)?)))
        {
            let rules = Rules {
                private: false,
                is_for_mirror: true,
                unsafe_to_format: &survey.policy.unsafe_to_format,
                forbids_dead_code: false,
                why_untouchable: &|file| shared.why_untouchable(package, file),
            };
            plan.add_crate(&load::whole_tree(workspace, package, library)?, &rules);
            features.push(workspace.features(package));
        }
        let sources = Vec::from_iter(plan.files_with_same_lines(|_| true));
        let digest = selftest_base::hash::hash((sources, features));
        let file = home.join("attributes.json");
        let known = files::read_cached(&file).filter(|known: &Checked| known.digest == digest);
        Ok(Attributes {
            plan,
            file,
            is_settled: known.is_some(),
            checked: known.unwrap_or(Checked {
                digest,
                ..Checked::default()
            }),
        })
    }

    /// The text of each file that has any, by the path of the original.
    pub fn sources(&self) -> impl Iterator<Item = (PathBuf, String)> {
        let is_kept = |item: &Annotated| !self.checked.withdrawn.contains(&key(item));
        self.plan
            .files_with_same_lines(is_kept)
            .map(|(path, text)| (path.to_owned(), text))
    }

    /// Checks the mirror, and takes the attributes off the items that have errors. Returns whether
    /// there were any, so that the sources must be written and checked again.
    pub fn withdraw_refused(&mut self, mirror: &Workspace, reporter: &Reporter) -> Result<bool> {
        if self.is_settled {
            return Ok(false);
        }
        for (package, library) in mirror
            .packages()
            .filter_map(|package| Some((package, library(package)?)))
        {
            let built = Cargo::new(mirror, package, reporter).check(library)?;
            if built.succeeded {
                continue;
            }
            let places = Vec::from_iter(built.errors().flat_map(|error| places(error, mirror)));
            let has_error = |(file, lines): &Annotated| {
                places
                    .iter()
                    .any(|(other, line)| other == file && lines.contains(line))
            };
            let before = self.checked.withdrawn.len();
            let refused = self.plan.annotated().filter(has_error);
            self.checked
                .withdrawn
                .extend(refused.map(|item| key(&item)));
            // An error that stays is the user's, and the first build will report it.
            return Ok(self.checked.withdrawn.len() > before);
        }
        for (file, line) in &self.checked.withdrawn {
            let file = mirror.shown(file);
            reporter.note(format!("the calls of the item at {file}:{line} cannot be recorded, so its tests come from the search alone"));
        }
        files::write_json(&self.file, &self.checked).map(|()| false)
    }
}

/// The lines of the user's files that the error is at, and those of the macros that it is inside.
fn places(error: &Diagnostic, mirror: &Workspace) -> Vec<(PathBuf, usize)> {
    let spans = error.spans.iter().filter(|span| span.is_primary);
    let place = |span: &DiagnosticSpan| {
        let copy = normalized(
            mirror
                .metadata
                .workspace_root
                .join(&span.file_name)
                .as_std_path(),
        );
        (mirror.original_path(&copy), span.line_start)
    };
    spans.flat_map(outwards).map(place).collect()
}
