//! Records a package's own tests and doctests, of which some may fail or not compile.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::traffic::Tap;
use cargo_metadata::Target;
use itertools::Itertools;
use selftest::recording::TESTS_VAR;
use selftest_base::exit::{Error, Result};
use selftest_base::files;
use selftest_base::text::plural;
use selftest_events::Reporter;
use selftest_host::build::{self, Cargo};
use selftest_host::workspace::is_library;

use super::Recorder;
use crate::archive;
use crate::project::Project;
use crate::shim::HOOKS_FLAG;

/// Beside a recording, it says which tests were left out of it.
const LEFT_OUT: &str = "left-out";
/// How often the tests are recorded, if each time another one fails.
const MOST_RUNS: usize = 3;

/// What becomes of the calls of a test that fails. They may show a bug, which a suite would then expect.
#[derive(Clone, Copy, PartialEq)]
pub enum Failing {
    LeftOut,
    Kept,
    /// They are kept, and it is an error.
    Refused,
}

/// One `cargo test`: that of the test programs, or that of the doctests.
#[derive(Clone, Default)]
struct Batch {
    /// Cargo's arguments for each target.
    targets: Vec<Vec<String>>,
    /// The arguments of the harness.
    filter: Vec<String>,
}

/// What failed in one run of a batch.
#[derive(Default)]
struct Failures {
    tests: BTreeSet<String>,
    passed: Vec<String>,
    /// Cargo's arguments for each program that ended without naming a test.
    programs: BTreeSet<String>,
}

impl Recorder<'_> {
    /// Replaces what `directory` holds with a recording of the package's tests and doctests.
    pub fn tests(&self, project: &Project, directory: &Path, failing: Failing) -> Result<()> {
        let (cargo, reporter) = (project.cargo, project.cargo.reporter);
        reporter.status("Recording", format!("the tests of {}", project.name()));
        let (wrapper, programs) = self.build_tests(cargo, failing)?;
        let mut batches = vec![programs];
        let has_doctests = |target: &Target| {
            is_library(target) && target.doctest && (target.is_lib() || target.is_rlib())
        };
        if cargo.package.targets.iter().any(has_doctests) {
            let targets = vec![vec!["--doc".to_owned()]];
            batches.push(Batch {
                targets,
                ..Batch::default()
            });
        }
        let mut failed = Vec::new();
        for run in 1..=MOST_RUNS {
            files::remove(directory)?;
            files::create_dir(directory)?;
            let known = failed.len();
            let tap = Tap::start(self.workspace, [cargo.package].into_iter())?;
            for batch in batches.iter_mut().filter(|batch| !batch.targets.is_empty()) {
                if let Some(failures) =
                    self.record_batch(cargo, &wrapper, batch, (directory, &tap))?
                {
                    batch.leave_out(&failures);
                    failed.extend(failures.names());
                }
            }
            tap.finish(directory, &self.literals)?;
            if failed.len() == known {
                break;
            }
            let cause = format!("in `{}`, {}", project.name(), summary(&failed));
            if failing == Failing::Kept {
                reporter.warn(
                    cause,
                    "the suite will expect what the code does today, right or wrong",
                );
                return Ok(());
            } else if failing == Failing::Refused || run == MOST_RUNS {
                let help = format!(
                    "a suite made now could expect a bug: fix `cargo test -p {}` first, or run `cargo selftest generate --allow-failing`",
                    project.name()
                );
                return Err(Error::failed(cause, help));
            }
        }
        if !failed.is_empty() {
            files::write(&directory.join(LEFT_OUT), &summary(&failed))?;
        }
        let stamp = archive::stamp(cargo) + &self.criteria;
        files::write(&directory.join(archive::STAMP), &stamp).map(drop)
    }

    /// Says which tests failed, if the package's recording lacks their calls.
    pub fn left_out(&self, project: &Project) -> Option<String> {
        files::read(&self.directory_for(project).join(LEFT_OUT)).ok()
    }

    /// Returns the wrapper that they were built with, and the test programs that compile.
    fn build_tests(&self, cargo: Cargo, failing: Failing) -> Result<(PathBuf, Batch)> {
        let (package, mut unconst) = (cargo.package, &self.needlessly_const[..]);
        let is_tested = |target: &&Target| target.test && self.workspace.can_build(package, target);
        let mut targets = Vec::from_iter(package.targets.iter().filter(is_tested));
        loop {
            let batch = Batch {
                targets: targets
                    .iter()
                    .map(|target| build::selector(target))
                    .collect(),
                ..Batch::default()
            };
            let wrapper = self.wrapper(unconst)?;
            let built = cargo.build_tests(Some(&wrapper), &batch.arguments())?;
            let broken = targets
                .iter()
                .position(|target| built.failed.contains(target));
            match broken {
                _ if built.succeeded => {
                    // A test may run an example, which only a plain `cargo test` builds. One that
                    // does not compile matters only if a test then fails.
                    if package.targets.iter().any(Target::is_example) {
                        cargo.build_tests(Some(&wrapper), &[HOOKS_FLAG.to_owned()])?;
                    }
                    return Ok((wrapper, batch));
                }
                _ if !unconst.is_empty() => unconst = &[],
                Some(at)
                    if failing != Failing::Refused
                        && targets.len() > 1
                        && is_only_for_tests(cargo, targets[at])? =>
                {
                    let (arguments, name) =
                        (build::selector(targets.remove(at)).join(" "), &package.name);
                    let error = built.errors().next().map_or("", |error| &error.message);
                    cargo.reporter.warn(
                        format!("`cargo test {arguments}` of `{name}` does not compile, and is left out: {error}"),
                        "mend it, and the suite can learn from those tests too",
                    );
                }
                _ => return Err(cargo.does_not_compile(&built)),
            }
        }
    }

    /// Returns what fails even when nothing is recorded.
    fn record_batch(
        &self,
        cargo: Cargo,
        wrapper: &Path,
        batch: &Batch,
        (directory, tap): (&Path, &Tap),
    ) -> Result<Option<Failures>> {
        let mut command = cargo.test(Some(wrapper));
        self.arm(&mut command, directory);
        tap.arm(&mut command);
        command.env(TESTS_VAR, "1");
        if batch.is_of_doctests() {
            build::rustdoc::merge_doctests(&mut command, &self.workspace.scratch())?;
        }
        let Some(recorded) = batch.run(command, cargo.reporter)? else {
            return Ok(None);
        };
        // Timing, or a `const` that we took away, may be the cause.
        let unrecorded = batch.run(cargo.test(Some(&self.wrapper(&[])?)), cargo.reporter)?;
        if unrecorded.is_none() {
            cargo.reporter.warn(
                format!("{} while being recorded, and passed without", summary(&recorded.names())),
                "what they called before that is used; a test with a deadline may need a longer one",
            );
        }
        Ok(unrecorded)
    }
}

/// Whether the errors of this target are in its tests, and not in what it gives to the others.
fn is_only_for_tests(cargo: Cargo, target: &Target) -> Result<bool> {
    Ok(target.is_test() || cargo.check(target)?.succeeded)
}

impl Batch {
    fn is_of_doctests(&self) -> bool {
        self.targets.concat() == ["--doc"]
    }

    fn arguments(&self) -> Vec<String> {
        [self.targets.concat(), vec![HOOKS_FLAG.to_owned()]].concat()
    }

    /// `None` if all passed.
    fn run(&self, mut command: Command, reporter: &Reporter) -> Result<Option<Failures>> {
        // Cargo tells only on its standard error which programs failed.
        command
            .args(self.arguments())
            .args(["--no-fail-fast", "--"])
            .args(&self.filter);
        let output = reporter.progress("Recording", None, |bar| {
            bar.set_message(if self.is_of_doctests() {
                "doctests"
            } else {
                "tests"
            });
            selftest_base::tool::output(&mut command)
        })?;
        let stdout = String::from_utf8_lossy(&output.stdout);
        let with_result = |result: &'static str| {
            let names = stdout
                .lines()
                .filter_map(move |line| line.strip_prefix("test ")?.strip_suffix(result));
            names.map(|name| name.trim_end_matches(" - should panic").to_owned())
        };
        let mut failures = Failures {
            tests: with_result(" ... FAILED").collect(),
            passed: with_result(" ... ok").collect(),
            programs: BTreeSet::new(),
        };
        // The harness exits with 101 when it has named its failures, and cargo then gives no cause.
        let stderr = String::from_utf8_lossy(&output.stderr);
        for report in stderr.split("error: test failed, to rerun pass `").skip(1) {
            let (arguments, rest) = report.split_once('`').unwrap_or_default();
            if rest.trim_start().starts_with("Caused by") || failures.tests.is_empty() {
                failures.programs.insert(arguments.to_owned());
            }
        }
        Ok((!output.status.success()).then_some(failures))
    }

    fn leave_out(&mut self, failures: &Failures) {
        let has_failed = |target: &Vec<String>| {
            let mut programs = failures.programs.iter();
            failures.is_nameless() || programs.any(|program| program.ends_with(&target.join(" ")))
        };
        self.targets.retain(|target| !has_failed(target));
        let is_of_doctests = self.is_of_doctests();
        if !is_of_doctests && self.filter.is_empty() && !failures.tests.is_empty() {
            self.filter.push("--exact".to_owned());
        }
        for name in &failures.tests {
            // Rustdoc splits its arguments at spaces, so the rarest word must stand for the name.
            let others = |word: &&str| {
                failures
                    .passed
                    .iter()
                    .filter(|other| other.contains(word))
                    .count()
            };
            let word = name
                .split(' ')
                .filter(|word| !word.starts_with('-'))
                .min_by_key(others);
            let skipped = word.filter(|_| is_of_doctests).unwrap_or(name);
            self.filter
                .extend(["--skip".to_owned(), skipped.to_owned()]);
        }
    }
}

impl Failures {
    fn is_nameless(&self) -> bool {
        self.tests.is_empty() && self.programs.is_empty()
    }

    fn names(&self) -> Vec<String> {
        let nameless = self.is_nameless().then(|| "cargo test".to_owned());
        let named = self.tests.iter().chain(&self.programs).cloned();
        named.chain(nameless).collect()
    }
}

fn summary(failed: &[String]) -> String {
    const SHOWN: usize = 5;
    let names = failed
        .iter()
        .take(SHOWN)
        .map(|name| format!("`{name}`"))
        .join(", ");
    let more = if failed.len() > SHOWN { ", …" } else { "" };
    format!("{} failed ({names}{more})", plural(failed.len(), "test"))
}
