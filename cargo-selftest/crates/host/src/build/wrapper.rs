//! This binary as cargo's `RUSTC_WORKSPACE_WRAPPER`.
//!
//! A wrapper changes how the workspace's own crates are compiled without touching `RUSTFLAGS` or
//! the source. Cargo keeps what each wrapper path builds apart, and shares the dependencies.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use selftest_base::exit::{Error, Result};
use selftest_base::files;
use serde::{Deserialize, Serialize};

use super::ask::Question;

const NAME: &str = "selftest-rustc";

/// Set in the builds of a mirror, where no lint of any package may fail over what we have added.
pub(super) const MIRROR_VAR: &str = "SELFTEST_IN_MIRROR";

const COVERAGE_FLAGS: [&str; 9] = [
    "-Cdebuginfo=line-tables-only",
    "-Cstrip=none",
    "-Csplit-debuginfo=off",
    "-Cpasses=sancov-module",
    "-Cllvm-args=-sanitizer-coverage-level=3",
    "-Cllvm-args=-sanitizer-coverage-prune-blocks=0",
    "-Cllvm-args=-sanitizer-coverage-trace-pc-guard",
    "-Cllvm-args=-sanitizer-coverage-pc-table",
    "-Cllvm-args=-sanitizer-coverage-trace-compares",
];

/// What to change in a build.
#[derive(Debug, Default, Hash, Serialize, Deserialize)]
pub struct Plan {
    /// The directories of the packages that it applies to.
    pub packages: Vec<PathBuf>,
    /// Takes the place of `selftest/`, and its [`SUITE_ROOT`] that of `tests/selftest.rs`.
    pub suite_dir: PathBuf,
    /// Takes the place of each binary, which cargo builds along with any test.
    pub binary_stub: Option<PathBuf>,
    /// Names of `const fn`s to compile as plain functions, so that they can be recorded.
    pub unconst: Vec<String>,
    /// The probe's library. With it, the package is built with coverage hooks.
    pub probe: Option<PathBuf>,
    /// The root file of each crate that an edited copy takes the place of, with that copy.
    pub roots: Vec<(PathBuf, PathBuf)>,
    /// Builds the package as another machine might, on another day, with these values for `env!`.
    pub other_build: Option<Vec<(String, String)>>,
    /// The copy has seeded faults. Its probe needs no coverage hooks.
    pub is_seeded: bool,
    /// Its tests are checked, and no program is made of them.
    pub only_checks: bool,
}

/// The stand-in for `tests/selftest.rs`. The hyphen keeps it apart from any component's file.
pub const SUITE_ROOT: &str = "suite-root.rs";

/// Takes the place of the private target, if the suite's directory has it.
const EMPTY_MAIN: &str = "empty-main.rs";

impl Plan {
    /// Leaves the committed suites out of the build. `suite_dir` is filled with what takes their place.
    pub fn without_suites(packages: Vec<PathBuf>, suite_dir: PathBuf) -> Result<Plan> {
        files::write(&suite_dir.join(SUITE_ROOT), "")?;
        files::write(&suite_dir.join(EMPTY_MAIN), "fn main() {}\n")?;
        Ok(Plan {
            packages,
            suite_dir,
            ..Plan::default()
        })
    }

    /// Makes a wrapper that follows this plan, and returns its path.
    pub fn install(&self, scratch: &Path) -> Result<PathBuf> {
        let hash = selftest_base::hash::hash(self);
        let wrapper = scratch.join("wrappers").join(format!("{NAME}-{hash:016x}"));
        files::write_json(&wrapper.with_extension("json"), self)?;
        link_to_self(&wrapper)?;
        Ok(wrapper)
    }

    fn apply(&self, rustc: &mut Command, mut args: Vec<OsString>) {
        let variable = |name| std::env::var_os(name).unwrap_or_default();
        let crate_name = variable("CARGO_CRATE_NAME");
        let is_build_script = crate_name.to_string_lossy().starts_with("build_script_");
        let package = PathBuf::from(variable("CARGO_MANIFEST_DIR"));
        // A seeded crate depends on the probe's library, and so does whatever uses that crate.
        if let Some(directory) = self.probe.as_deref().and_then(Path::parent) {
            args.extend(["-L".into(), directory.into()]);
        }
        if is_build_script || !self.packages.contains(&package) {
            rustc.args(args);
            if !variable(MIRROR_VAR).is_empty() {
                rustc.args(["--cap-lints", "warn"]);
            }
            return;
        }
        without_remapping(&mut args);
        // Nobody debugs these builds, and a backtrace needs only the lines.
        for arg in args.iter_mut().filter(|arg| *arg == "debuginfo=2") {
            *arg = "debuginfo=line-tables-only".into();
        }
        let is_test = args.iter().any(|arg| arg == "--test");
        if self.only_checks && is_test {
            for arg in args.iter_mut().filter(|arg| *arg == "--emit=dep-info,link") {
                *arg = "--emit=dep-info,metadata".into();
            }
        }
        let replacement = match (is_test, std::env::var_os("CARGO_BIN_NAME")) {
            (true, None) if crate_name == "selftest" => Some(self.suite_dir.join(SUITE_ROOT)),
            (_, None) if crate_name == super::PRIVATE_TARGET => {
                Some(self.suite_dir.join(EMPTY_MAIN)).filter(|main| main.exists())
            }
            (false, Some(_)) => self.binary_stub.clone(),
            _ => None,
        };
        for (root, copy) in self
            .roots
            .iter()
            .filter(|(root, _)| self.roots.len() == 1 || root.starts_with(&package))
        {
            if let Some(source) = args.iter_mut().find(|arg| root.ends_with(&**arg)) {
                *source = copy.into();
            }
        }
        if let Some(variables) = &self.other_build {
            args.extend(["-Cdebug-assertions=off", "-Coverflow-checks=off"].map(OsString::from));
            rustc.envs(variables.iter().cloned());
        }
        let source = args
            .iter_mut()
            .find(|arg| files::has_extension(Path::new(arg), "rs"));
        if let (Some(source), Some(replacement)) = (source, &replacement) {
            *source = replacement.into();
        }
        rustc
            .args(&args)
            .env("SELFTEST_SUITE_DIR", &self.suite_dir)
            .env("SELFTEST_UNCONST", self.unconst.join(","));
        // Lints are still reported, but `deny` cannot fail a build that the user did not ask for.
        let cap = self.probe.as_ref().map_or("warn", |_| "allow");
        rustc.args(["--cap-lints", cap]);
        if let Some(probe) = &self.probe
            && (is_test || replacement.is_none())
        {
            let has = |prefix: &str| {
                args.iter()
                    .any(|arg| arg.to_string_lossy().starts_with(prefix))
            };
            if has("opt-level=") && !has("debug-assertions=") {
                // They follow the optimisation level unless they are named.
                rustc.arg("-Cdebug-assertions=off");
            }
            let mut dependency = OsString::from("selftest_probe=");
            dependency.push(probe);
            rustc.args(["-Copt-level=0", "--extern"]).arg(dependency);
            match self.is_seeded {
                true => rustc.args(["-Cdebuginfo=0", "--cfg=selftest_seeded"]),
                false => rustc.args(COVERAGE_FLAGS),
            };
            if is_test && replacement.is_some_and(|root| root.ends_with(SUITE_ROOT)) {
                super::direct::Rustc::save(rustc);
            }
        }
    }
}

/// Diagnostics and debug info must name the real files, since we look those up.
fn without_remapping(args: &mut Vec<OsString>) {
    let mut is_value = false;
    args.retain(|arg| {
        let text = arg.to_string_lossy();
        let is_flag = text.starts_with("--remap-path-");
        !(std::mem::replace(&mut is_value, is_flag && !text.contains('=')) || is_flag)
    });
}

/// Makes `link` another name for this program, which then acts by the name that it was called by.
pub fn link_to_self(link: &Path) -> Result<()> {
    let program =
        std::env::current_exe().map_err(Error::file("find", Path::new("cargo-selftest")))?;
    if std::fs::read_link(link).is_ok_and(|target| target == program) {
        return Ok(());
    }
    files::create_dir(link.parent().unwrap_or(link))?;
    files::remove(link)?;
    files::link(&program, link)
}

/// Runs rustc, if this program was called as a wrapper.
pub fn serve(called_as: &Path) -> Option<ExitCode> {
    called_as.file_name()?.to_str()?.strip_prefix(NAME)?;
    let mut args = std::env::args_os().skip(1);
    let mut rustc = Command::new(args.next()?);
    let plan: Option<Plan> = files::read_cached(&called_as.with_extension("json"));
    let args = Vec::from_iter(args);
    let question = Question::for_this_crate(&args);
    plan.unwrap_or_default().apply(&mut rustc, args);
    Some(match question {
        Some(question) => question.answer(&rustc),
        None => hand_over(rustc),
    })
}

/// Replaces this process with `command`, or runs it to its end where that cannot be done.
pub fn hand_over(mut command: Command) -> ExitCode {
    #[cfg(unix)]
    let ended: std::io::Result<std::process::ExitStatus> =
        Err(std::os::unix::process::CommandExt::exec(&mut command));
    #[cfg(not(unix))]
    let ended = command.status();
    match ended {
        Ok(status) => ExitCode::from(status.code().unwrap_or(1) as u8),
        Err(error) => {
            eprintln!(
                "error: could not run `{}`: {error}",
                command.get_program().display()
            );
            ExitCode::FAILURE
        }
    }
}
