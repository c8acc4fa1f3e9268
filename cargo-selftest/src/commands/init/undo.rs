//! `init --undo`. It takes out only what is ours, so it does not ask for a clean tree.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use cargo_metadata::Package;
use selftest_base::exit::{Error, Result, Status};
use selftest_base::files;
use selftest_base::text::plural;
use selftest_events::Reporter;
use selftest_host::build::{PRIVATE_ROOT, PRIVATE_TARGET};
use selftest_host::load::whole_tree;
use selftest_host::workspace::{Workspace, package_dir};
use selftest_source::annotate::{
    FIXTURE_NAME, Mounts, is_generated, leftovers, remove_scaffolds, strip, without_header,
};
use selftest_workflow::changes::Changes;
use selftest_workflow::origin::relative_path;
use selftest_workflow::ownership::{self, uses_selftest};
use selftest_workflow::project::{self, Written, plain, suite_target};

use super::{annotated_targets, lock, vendor};
use crate::cli::Init;

struct Undo<'a> {
    keep_tests: bool,
    workspace: &'a Workspace<'a>,
    reporter: &'a Reporter,
    changes: Changes,
    /// The status lines, which are true only once all is written.
    done: Vec<(&'static str, String)>,
}

/// Whether every member of the workspace that uses selftest is selected.
pub fn reaches_every_user(workspace: &Workspace) -> bool {
    let mut members = workspace.metadata.workspace_packages().into_iter();
    members.all(|member| workspace.is_selected(member) || !uses_selftest(member))
}

pub fn run(args: &Init, workspace: &Workspace, reporter: &Reporter) -> Result<Status> {
    let mut undo = Undo {
        keep_tests: args.keep_tests,
        workspace,
        reporter,
        changes: Changes::default(),
        done: Vec::new(),
    };
    for package in workspace.packages() {
        undo.package(package)?;
    }
    project::runner::remove_if_unused(workspace, &mut undo.changes)?;
    for package in workspace.packages() {
        undo.changes
            .edit_manifest(package.manifest_path.as_std_path(), |manifest| {
                manifest.remove_headers()
            })?;
    }
    let is_last = reaches_every_user(workspace);
    if is_last {
        undo.workspace_root()?;
    }
    let had_effect = !undo.changes.is_empty();
    let has_lock = !is_last || lock::restore(args, workspace, &mut undo.changes)?;
    undo.changes.apply()?;
    if is_last {
        remove_scratch(workspace)?;
    }
    if had_effect
        && has_lock
        && let Err(error) = Workspace::load(workspace.flags)
    {
        reporter.warn(
            format!("Cargo.lock may still list selftest: {}", error.cause),
            "the next build brings it up to date",
        );
    }
    for (verb, message) in undo.done {
        reporter.status(verb, message);
    }
    let outcome = if had_effect {
        "selftest is taken out"
    } else {
        "nothing to undo"
    };
    reporter.status("Finished", outcome);
    Ok(Status::Success)
}

/// Removes our scratch directory, and the target directory too if it is there only for our sake.
fn remove_scratch(workspace: &Workspace) -> Result<()> {
    files::remove(&workspace.scratch())?;
    let target = workspace.metadata.target_directory.as_std_path();
    // Cargo keeps this cache in any target directory that it finds.
    let is_unused = |mut entries: fs::ReadDir| {
        entries.all(|entry| entry.is_ok_and(|entry| entry.file_name() == ".rustc_info.json"))
    };
    if fs::read_dir(target).is_ok_and(is_unused) {
        files::remove(target)?;
    }
    Ok(())
}

impl Undo<'_> {
    fn package(&mut self, package: &Package) -> Result<()> {
        self.keep_edits(package)?;
        self.remove_private_target(package)?;
        let kept = self.settle_suite(package)?;
        let files = self.strip_sources(package, &kept)?;
        self.reporter.count("files", files);
        if files > 0 {
            let (files, name) = (plural(files, "file"), &package.name);
            let what = format!("the annotations from {files} of `{name}`");
            self.done.push(("Removed", what));
        }
        let entry = suite_target::entry_file(package);
        let has_target = self.changes.read(&entry)?.is_some();
        let names_other_test = suite_target::namesake(package, "selftest", &entry).is_some();
        self.changes
            .edit_manifest(package.manifest_path.as_std_path(), |manifest| {
                if !has_target && !names_other_test {
                    manifest.remove_suite_target()?;
                }
                manifest.remove_selftest(false)?;
                manifest.remove_serde_json(kept.contains("serde_json::"))
            })?;
        if uses_selftest(package) {
            self.done.push((
                "Removed",
                format!("selftest from the dependencies of `{}`", package.name),
            ));
        }
        Ok(())
    }

    /// What a person wrote into a generated file is not ours to remove.
    fn keep_edits(&self, package: &Package) -> Result<()> {
        let written = Written::load(package_dir(package));
        let mut removed = suite_target::generated_files(package);
        removed.push(suite_target::entry_file(package));
        for path in removed.iter().filter(|_| !self.keep_tests) {
            if let Some(edit) = written.edit_in(path, None) {
                let shown = self.workspace.shown(path);
                return Err(Error::new(
                    format!("`{shown}` is generated, and was edited by hand: {edit}"),
                    "pass `--keep-tests`, or move what you wrote elsewhere and delete that file",
                ));
            }
        }
        Ok(())
    }

    /// Removes the private target, which needs the runtime. The private tests that are kept become unit
    /// tests.
    fn remove_private_target(&mut self, package: &Package) -> Result<()> {
        let root = package_dir(package).join(PRIVATE_ROOT);
        let is_ours = match self.changes.read(&root)? {
            Some(text) => is_generated(&text),
            None => (package.targets.iter())
                .any(|target| target.name == PRIVATE_TARGET && target.src_path == root),
        };
        if is_ours {
            self.changes.remove(&root)?;
            self.changes
                .edit_manifest(package.manifest_path.as_std_path(), |manifest| {
                    manifest.remove_runner(PRIVATE_TARGET)
                })?;
        }
        Ok(())
    }

    /// Takes the annotations out, and returns how many files change. `kept` is the code of the tests
    /// that stay.
    fn strip_sources(&mut self, package: &Package, kept: &str) -> Result<usize> {
        let mut changed = 0;
        let mut paths = selftest_host::load::rust_files(package);
        // A `#[path]` can lead where the search does not go.
        let trees = annotated_targets(package)
            .filter_map(|target| whole_tree(self.workspace, package, target).ok());
        let reached = trees.flat_map(|tree| tree.sources.into_keys());
        paths.extend(reached);
        paths.retain(|path| ownership::is_inside(package, path));
        let (generated, mut units) = (suite_target::generated_files(package), Vec::new());
        let suite_dir = suite_target::directory(package);
        for path in files::entries(&suite_dir) {
            if files::has_extension(&path, "rs")
                && let Some(text) = self.changes.read(&path)?
            {
                let stem = path.file_stem().unwrap_or_default();
                // Scenarios are mounted only for a deployed binary.
                let is_unit_test = !text.contains(selftest_cases::suite::scenario::RUNNER);
                units.extend(is_unit_test.then(|| stem.to_string_lossy().into_owned()));
                paths.extend(Some(path).filter(|path| !generated.contains(path)));
            }
        }
        let read = |path: PathBuf| Some((fs::read_to_string(&path).ok()?, path));
        let sources: Vec<(String, PathBuf)> = paths.into_iter().filter_map(read).collect();
        let is_called = |type_name: &str| {
            let mut texts = sources.iter().map(|(text, _)| text.as_str()).chain([kept]);
            texts.any(|text| text.contains(&format!("{type_name}::{FIXTURE_NAME}")))
        };
        for (text, path) in sources.iter().filter(|(text, _)| text.contains("selftest")) {
            let way_to_suite = relative_path(path.parent().unwrap_or(path), &suite_dir);
            let mounts = if self.keep_tests {
                Mounts::Keep {
                    way: &way_to_suite,
                    units: &units,
                }
            } else {
                Mounts::Remove
            };
            let bare = remove_scaffolds(text, &is_called);
            let stripped = self.checked(path, &bare, strip(&bare, mounts))?;
            changed += usize::from(stripped != *text);
            self.changes.write(path, stripped)?;
        }
        Ok(changed)
    }

    /// Checks what stripping made of `text`: it fails if there is nothing, and warns of each use of
    /// selftest that is left.
    fn checked(&self, path: &Path, text: &str, stripped: Option<String>) -> Result<String> {
        let shown = self.workspace.shown(path);
        let stripped = stripped.ok_or_else(|| {
            Error::new(
                format!(
                    "could not read `{shown}` as Rust: a bracket, string or comment is not closed"
                ),
                "fix the syntax there (`cargo check` explains it), then run the command again",
            )
        })?;
        for left in leftovers(text, &stripped) {
            self.reporter.count("left", 1);
            let message = format!(
                "{shown}:{} still uses `selftest::{}`, and will not build",
                left.line, left.path
            );
            self.reporter.warn(message, left.help());
        }
        Ok(stripped)
    }

    /// Removes the suite, or makes plain tests of it. Returns the code that is kept.
    fn settle_suite(&mut self, package: &Package) -> Result<String> {
        let mut files = suite_target::generated_files(package);
        let entry = suite_target::entry_file(package);
        let text = self.changes.read(&entry)?;
        if text.is_some_and(|text| is_generated(&text)) {
            files.push(entry);
        }
        for path in suite_target::expected_files(package)
            .iter()
            .filter(|_| !self.keep_tests)
        {
            self.changes.remove(path)?;
        }
        for target in package.targets.iter().filter(|target| target.is_bin()) {
            let answers = selftest_cases::suite::scenario::answers_file(&target.name);
            self.changes
                .remove(&suite_target::directory(package).join(answers))?;
        }
        let descriptors = match self.keep_tests {
            true => plain::descriptors(package, self.workspace)?,
            false => BTreeMap::new(),
        };
        let (mut kept, mut written) = (String::new(), Written::load(package_dir(package)));
        for path in &files {
            let text = self.changes.read(path)?.unwrap_or_default();
            let is_rust = files::has_extension(path, "rs");
            // What `generate` cannot keep up without the dependency becomes the user's.
            let stays_generated = descriptors.contains_key(&path.with_extension("json"))
                || !descriptors.is_empty() && *path == suite_target::entry_file(package);
            let code = if stays_generated {
                text
            } else {
                without_header(&text)
            };
            let content = match descriptors.get(path) {
                Some(descriptor) => Some(descriptor.clone()),
                None if is_rust && self.keep_tests && !code.is_empty() => {
                    let plain = self.checked(path, &code, plain::tests(&code, package))?;
                    kept += &plain;
                    Some(project::formatted(&plain, package).unwrap_or(plain))
                }
                None if !is_rust
                    && !descriptors.is_empty()
                    && !files::has_extension(path, "json") =>
                {
                    continue;
                }
                None => None,
            };
            if written.edit_in(path, None).is_none() || !stays_generated {
                written.note([(path, &content.clone().filter(|_| stays_generated))]);
            }
            match content {
                Some(content) => self.changes.write(path, content)?,
                None => self.changes.remove(path)?,
            }
        }
        if let Some(digests) = written.text().filter(|_| !descriptors.is_empty()) {
            self.changes.write(&written.path(), digests)?;
        }
        if !kept.is_empty() {
            self.done.push((
                "Kept",
                format!("the tests of `{}`, as plain `#[test]`s", package.name),
            ));
        } else if !files.is_empty() {
            self.done
                .push(("Removed", format!("the suite of `{}`", package.name)));
        }
        Ok(kept)
    }

    /// Takes out what the packages share: the root manifest's entries and the vendored copy.
    fn workspace_root(&mut self) -> Result<()> {
        self.changes
            .edit_manifest(&self.workspace.root_manifest(), |manifest| {
                manifest.remove_resolver()?;
                manifest.remove_selftest(true)?;
                manifest.remove_headers()
            })?;
        if vendor::remove(self.workspace, &mut self.changes)? {
            self.done.push(("Removed", vendor::DIRECTORY.to_owned()));
        }
        Ok(())
    }
}
