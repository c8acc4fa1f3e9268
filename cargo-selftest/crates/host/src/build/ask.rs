//! Asks the compiler about a crate: what it expands to, or whether it compiles.
//!
//! Cargo is told to build the crate's unit tests, so that it has built the same dependencies as
//! for any test. The wrapper then puts the question in the place of that last step.

use std::ffi::OsString;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::PoisonError;

use cargo_metadata::Target;
use selftest_base::exit::{Error, Result};
use selftest_base::files;
use serde::{Deserialize, Serialize};

use super::wrapper::Plan;
use super::{Built, Cargo, selector};
use crate::workspace::package_dir;

/// Cargo does not watch it, so all questions share what their wrapper builds.
const QUESTION_VAR: &str = "SELFTEST_QUESTION";

#[derive(Serialize, Deserialize)]
pub(super) struct Question {
    package: PathBuf,
    /// To expand the crate from this root file. Without it, the crate is checked.
    expand_from: Option<PathBuf>,
    is_binary: bool,
    /// Is there afterwards only if rustc succeeded.
    answer: PathBuf,
}

impl Cargo<'_> {
    /// The source with all its macros expanded. In a mirror that is the user's source, without hooks.
    pub fn expanded(&self, target: &Target) -> Result<String> {
        let root = self.workspace.original_path(target.src_path.as_std_path());
        let mut known = (self.workspace.expansions.lock()).unwrap_or_else(PoisonError::into_inner);
        if let Some(text) = known.get(&root) {
            return Ok(text.clone());
        }
        let (built, answer) = self.ask(target, Some(root.clone()))?;
        let text = answer.ok_or_else(|| self.users_error(&built))?;
        known.insert(root, text.clone());
        Ok(text)
    }

    /// Checks the crate, as `cargo check` would.
    pub fn check(&self, target: &Target) -> Result<Built> {
        let (built, answer) = self.ask(target, None)?;
        Ok(Built {
            succeeded: answer.is_some(),
            ..built
        })
    }

    fn ask(
        &self,
        target: &Target,
        expand_from: Option<PathBuf>,
    ) -> Result<(Built, Option<String>)> {
        let (scratch, directory) = (self.workspace.scratch(), files::temporary_directory()?);
        let members = self.workspace.metadata.workspace_packages().into_iter();
        let members = members.map(|member| package_dir(member).to_owned());
        let wrapper =
            Plan::without_suites(members.collect(), scratch.join("asked"))?.install(&scratch)?;
        let question = Question {
            package: package_dir(self.package).to_owned(),
            expand_from,
            is_binary: target.is_bin(),
            answer: directory.path().join("answer"),
        };
        let json =
            serde_json::to_string(&question).map_err(Error::file("name", &question.package))?;
        let mut command = self.test(Some(&wrapper));
        command.env(QUESTION_VAR, json);
        let built = self.compile(command, &selector(target))?;
        Ok((built, files::read(&question.answer).ok()))
    }
}

/// Where the arguments ask for a test build, with the standard harness or without.
fn as_a_test(args: &[OsString]) -> Range<usize> {
    let with_harness = args
        .iter()
        .position(|arg| arg == "--test")
        .map(|at| at..at + 1);
    let without = || {
        args.windows(2)
            .position(|pair| pair == ["--cfg", "test"])
            .map(|at| at..at + 2)
    };
    with_harness.or_else(without).unwrap_or_default()
}

impl Question {
    /// The question, if the wrapper has been called with `args` for the crate that it is about.
    pub(super) fn for_this_crate(args: &[OsString]) -> Option<Question> {
        let question: Question = serde_json::from_str(&std::env::var(QUESTION_VAR).ok()?).ok()?;
        let is_it = std::env::var_os("CARGO_MANIFEST_DIR")? == question.package
            && !as_a_test(args).is_empty();
        is_it.then_some(question)
    }

    /// Runs the question in the place of `build`. It always fails, or cargo would not ask again.
    pub(super) fn answer(&self, build: &Command) -> ExitCode {
        let mut rustc = Command::new(build.get_program());
        rustc.envs(
            build
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        let unfinished = self.answer.with_extension("unfinished");
        let mut args = Vec::from_iter(build.get_args().map(OsString::from));
        let kind = if self.is_binary { "bin" } else { "lib" };
        args.splice(as_a_test(&args), [format!("--crate-type={kind}").into()]);
        for arg in args {
            match &self.expand_from {
                Some(root) if files::has_extension(Path::new(&arg), "rs") => rustc.arg(root),
                _ if arg.to_string_lossy().starts_with("--emit=") => &mut rustc,
                _ => rustc.arg(arg),
            };
        }
        if self.expand_from.is_some() {
            // The variable is set for this one run, since build scripts would take it for a nightly.
            rustc.arg("-Zunpretty=expanded").env("RUSTC_BOOTSTRAP", "1");
        } else {
            rustc.arg(format!(
                "--emit=metadata={}",
                self.answer.with_extension("rmeta").display()
            ));
        }
        let ran = File::create(&unfinished).and_then(|file| rustc.stdout(file).status());
        if ran.is_ok_and(|status| status.success()) {
            // Without the file, the asker reports that the crate does not compile.
            std::fs::rename(&unfinished, &self.answer).ok();
        }
        ExitCode::FAILURE
    }
}
