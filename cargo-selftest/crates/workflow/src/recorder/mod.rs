//! Records a package's tests, or a command, into the archive.

mod own_tests;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};

use crate::traffic::Tap;
use itertools::Itertools;
use selftest::recording::{CRITERIA_VAR, DIR_VAR, POLICY_VAR};
use selftest_base::exit::{Error, Result};
use selftest_base::files;
use selftest_cases::suite;
use selftest_events::Reporter;
use selftest_host::build::Cargo;
use selftest_host::build::wrapper::Plan;
use selftest_host::workspace::{self, Workspace, package_dir};
use selftest_source::annotate;
use selftest_source::index::Survey;
use std::collections::BTreeSet;
use tempfile::NamedTempFile;

use crate::archive::{self, Recording};
use crate::project::Project;
use crate::shim;

pub use own_tests::Failing;

pub fn nothing_recorded(from_tests: bool) -> Error {
    if from_tests {
        Error::new(
            "there is nothing to record: no test or doctest calls an annotated service or starts a binary of the package",
            "write a test that does, or record a real run with `cargo selftest record -- cargo run`; for a binary's private functions, set `private = true` and run `cargo selftest init`",
        )
    } else {
        Error::new(
            "the command called no annotated service, and asked no binary of the package anything",
            format!(
                "a binary must keep its name and be linked dynamically to glibc, since a static one cannot be recorded; for calls, run `cargo selftest init` first, and build a program that cargo does not start with `{}`",
                shim::HOOKS_FLAG
            ),
        )
    }
}

pub struct Recorder<'a> {
    workspace: &'a Workspace<'a>,
    /// The recorder's policy. It holds the source's literals, so the file is removed afterwards.
    policy: NamedTempFile,
    literals: BTreeSet<String>,
    needlessly_const: Vec<String>,
    /// The run-time criteria, or nothing if every call is stored.
    criteria: String,
}

impl<'a> Recorder<'a> {
    pub fn new(
        workspace: &'a Workspace<'a>,
        survey: &Survey,
        criteria: String,
    ) -> Result<Recorder<'a>> {
        let policy = &survey.policy;
        let scratch = workspace.scratch();
        files::create_dir(&scratch)?;
        let write = || {
            NamedTempFile::with_prefix_in("policy", &scratch)
                .and_then(|file| std::fs::write(&file, policy.encode()).map(|()| file))
        };
        let policy = write().map_err(Error::file("write in", &scratch))?;
        Ok(Recorder {
            workspace,
            policy,
            criteria,
            literals: survey.policy.literals.clone(),
            needlessly_const: survey.needlessly_const.iter().cloned().collect(),
        })
    }

    pub fn directory_for(&self, project: &Project) -> PathBuf {
        archive::of_tests(project.cargo)
    }

    /// A wrapper that leaves the old suites out of the build: they may be stale, and are no news.
    fn wrapper(&self, unconst: &[String]) -> Result<PathBuf> {
        let suite_dir = self.workspace.scratch().join("no-suite");
        let members = self.workspace.metadata.workspace_packages().into_iter();
        let packages = members.filter(|package| self.workspace.depends_on_runtime(package));
        // Any line may be the header, since a merge may have left conflict markers in the file.
        let is_ours = |directory: &&Path| {
            files::read(&directory.join(suite::ROOT))
                .map_or(true, |root| root.lines().any(annotate::is_generated))
        };
        let packages = packages
            .map(package_dir)
            .filter(is_ours)
            .map(Path::to_owned)
            .collect();
        Plan {
            unconst: unconst.to_vec(),
            ..Plan::without_suites(packages, suite_dir)?
        }
        .install(&self.workspace.scratch())
    }

    fn arm(&self, command: &mut Command, directory: &Path) {
        command
            .env(DIR_VAR, directory)
            .env(CRITERIA_VAR, &self.criteria)
            .env(POLICY_VAR, self.policy.path());
    }

    /// Whether the package's tests are recorded as they are today, with all that this recorder would store.
    pub fn is_fresh(&self, project: &Project) -> bool {
        self.recorded_under(project)
            .is_some_and(|criteria| criteria.is_empty() || criteria == self.criteria)
    }

    /// The run-time criteria of the recording of the package's tests, if it is of today's source.
    fn recorded_under(&self, project: &Project) -> Option<String> {
        let stamp =
            std::fs::read_to_string(self.directory_for(project).join(archive::STAMP)).ok()?;
        stamp
            .strip_prefix(&archive::stamp(project.cargo))
            .map(str::to_owned)
    }

    /// All the recordings, for a command that only reads them. Tests are recorded if there is nothing
    /// else, or if their recording is out of date.
    pub fn available(&self, projects: &[Project]) -> Result<Vec<Recording>> {
        let root = archive::root(self.workspace);
        let has_none = archive::list(&root).is_empty();
        for project in projects {
            let directory = self.directory_for(project);
            if (has_none || directory.exists()) && self.recorded_under(project).is_none() {
                self.tests(project, &directory, Failing::LeftOut)?;
            }
        }
        Ok(archive::list(&root))
    }

    /// Runs a command under the recorder. Returns where the recording is, and whether the command
    /// succeeded.
    pub fn command(
        &self,
        words: &[OsString],
        reporter: &Reporter,
    ) -> Result<(PathBuf, Result<()>)> {
        let shown = words.iter().map(|word| word.display()).join(" ");
        let program = Path::new(&words[0]);
        self.build_with_hooks(program, reporter)?;
        let root = archive::root(self.workspace);
        files::create_dir(&root)?;
        let directory = tempfile::Builder::new()
            .prefix(archive::COMMAND_PREFIX)
            .tempdir_in(&root)
            .map_err(Error::file("write in", &root))?
            .keep();
        let mut command = Command::new(program);
        command
            .args(&words[1..])
            .env("RUSTC_WORKSPACE_WRAPPER", self.wrapper(&[])?)
            .env(
                "CARGO_TARGET_DIR",
                &self.workspace.metadata.target_directory,
            );
        shim::install(self.workspace, &mut command)?;
        self.arm(&mut command, &directory);
        let tap = Tap::start(self.workspace, self.workspace.packages())?;
        tap.arm(&mut command);
        if reporter.is_json() {
            command.stdout(std::io::stderr());
        }
        reporter.status("Recording", format!("`{shown}`"));
        let mut child = command.spawn().map_err(|error| {
            Error::new(
                format!("could not start `{shown}`: {error}"),
                "give a program and its arguments after `--`",
            )
        })?;
        let (status, was_stopped) =
            wait_through_interrupt(&mut child).map_err(Error::file("wait for", program))?;
        tap.finish(&directory, &self.literals)?;
        let failure = Error::failed(
            format!("`{shown}` ended with {status}"),
            format!(
                "what it did is kept; delete `{}` if it should not become tests",
                self.workspace.shown(&directory)
            ),
        );
        let outcome = (status.success() || was_stopped)
            .then_some(())
            .ok_or(failure);
        Ok((directory, outcome))
    }

    /// Builds the program again with hooks if it is in the target directory, where it most likely has
    /// none.
    fn build_with_hooks(&self, program: &Path, reporter: &Reporter) -> Result<()> {
        let (workspace, target_directory) =
            (self.workspace, &self.workspace.metadata.target_directory);
        let absolute = std::path::absolute(program).unwrap_or_default();
        let Ok(inside) = absolute.strip_prefix(target_directory) else {
            return Ok(());
        };
        let targets = workspace
            .metadata
            .workspace_packages()
            .into_iter()
            .flat_map(|package| package.targets.iter().map(move |target| (package, target)));
        let mut binaries = targets.filter(|(package, target)| {
            target.is_bin()
                && inside.ends_with(&target.name)
                && workspace.depends_on_runtime(package)
        });
        let Some((package, target)) = binaries.next() else {
            return Ok(());
        };
        reporter.status("Building", format!("`{}` with hooks", target.name));
        let mut command = workspace::cargo();
        command
            .args(["build", shim::HOOKS_FLAG, "--bin", &target.name])
            .arg("--manifest-path")
            .arg(&package.manifest_path)
            .arg("--target-dir")
            .arg(target_directory)
            .args(inside.starts_with("release").then_some("--release"))
            .args(workspace.lock_flags());
        let features = Cargo::new(workspace, package, reporter).features();
        command.args(["--no-default-features", &format!("--features={features}")]);
        let status = command.status();
        if !status
            .map_err(Error::file("run", Path::new("cargo")))?
            .success()
        {
            return Err(Error::new(
                format!("`{}` does not compile", package.name),
                "fix the errors above, then run this command again",
            ));
        }
        Ok(())
    }
}

/// Ctrl-C is how a server's recording ends, and it reaches the command by itself. Also returns
/// whether the command was stopped so.
fn wait_through_interrupt(child: &mut Child) -> std::io::Result<(ExitStatus, bool)> {
    // SAFETY: ignoring a signal runs no code of ours.
    let earlier = unsafe { libc::signal(libc::SIGINT, libc::SIG_IGN) };
    let status = child.wait();
    // SAFETY: this is what the signal did before.
    unsafe { libc::signal(libc::SIGINT, earlier) };
    let status = status?;
    #[cfg(unix)]
    let was_stopped = matches!(
        std::os::unix::process::ExitStatusExt::signal(&status),
        Some(libc::SIGINT | libc::SIGTERM)
    );
    // STATUS_CONTROL_C_EXIT
    #[cfg(windows)]
    let was_stopped = status.code() == Some(0xC000_013A_u32.cast_signed());
    Ok((status, was_stopped))
}
