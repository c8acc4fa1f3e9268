// Only a crate's own unit-test target is sure to compile as that crate does. So this program has
// cargo build a second copy of it with the cases mounted, and runs just those.
// It gets the prelude of the user's edition, which may be 2015.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

pub(crate) struct Package {
    pub(crate) name: &'static str,
    pub(crate) version: &'static str,
    pub(crate) directory: &'static str,
    pub(crate) cargo: Option<&'static str>,
    /// The variable that makes `mount!` bring the cases in.
    pub(crate) switch: &'static str,
    pub(crate) has_library: bool,
    /// Each with the features that it requires.
    pub(crate) binaries: &'static [(&'static str, &'static [&'static str])],
    /// The modules that hold the cases.
    pub(crate) modules: &'static [&'static str],
    /// Each with whether it is on.
    pub(crate) features: &'static [(&'static str, bool)],
    /// The second copy would overwrite a library that the running `cargo test` still needs.
    pub(crate) is_apart: bool,
}

/// The options of the standard harness that are followed by a value.
const WITH_VALUE: [&str; 7] = [
    "--color",
    "--format",
    "--logfile",
    "--shuffle-seed",
    "--skip",
    "--test-threads",
    "-Z",
];

/// Windows allows a command line of 32 kB.
const MOST_NAMES: usize = if cfg!(windows) { 150 } else { 5000 };

pub(crate) fn main(package: &Package) -> ExitCode {
    if cfg!(any(miri, not(any(unix, windows)))) {
        eprintln!("the private cases do not run, since no program can be started here");
        return ExitCode::SUCCESS;
    }
    let (options, filters) = split(env::args().skip(1));
    let run_all = || {
        build(package)?.iter().try_fold(true, |passed, program| {
            Ok::<_, String>(run(package, program, &options, &filters)? && passed)
        })
    };
    match run_all() {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(101),
        Err(why) => {
            eprintln!("error: {why}");
            ExitCode::from(101)
        }
    }
}

/// Parts the harness's arguments into options, and all that chooses tests by name.
fn split(mut arguments: impl Iterator<Item = String>) -> (Vec<String>, Vec<String>) {
    let (mut options, mut filters) = (Vec::new(), Vec::new());
    while let Some(argument) = arguments.next() {
        let value = WITH_VALUE.contains(&&*argument).then(|| arguments.next());
        let is_filter =
            !argument.starts_with('-') || argument == "--exact" || argument.starts_with("--skip");
        let list = if is_filter {
            &mut filters
        } else {
            &mut options
        };
        list.push(argument);
        list.extend(value.flatten());
    }
    (options, filters)
}

/// Returns whether the chosen cases passed.
fn run(
    package: &Package,
    program: &Path,
    options: &[String],
    filters: &[String],
) -> Result<bool, String> {
    let failed = |error: String| format!("could not run `{}`: {error}", program.display());
    let listed = Command::new(program)
        .args(["--list", "--format=terse"])
        .args(filters)
        .stderr(Stdio::inherit())
        .output()
        .map_err(|error| failed(error.to_string()))?;
    if !listed.status.success() {
        return Err(failed(listed.status.to_string()));
    }
    let listed = String::from_utf8_lossy(&listed.stdout);
    let is_case = |name: &&str| name.split("::").any(|part| package.modules.contains(&part));
    let names = listed
        .lines()
        .filter_map(|line| line.strip_suffix(": test"));
    let mut passed = true;
    for names in names.filter(is_case).collect::<Vec<_>>().chunks(MOST_NAMES) {
        let mut command = Command::new(program);
        let status = command.args(options).arg("--exact").args(names).status();
        let status = status.map_err(|error| failed(error.to_string()))?;
        // The harness explains a failure, but nobody else would tell of a signal.
        status.code().ok_or_else(|| failed(status.to_string()))?;
        passed &= status.success();
    }
    Ok(passed)
}

/// Returns the test programs.
fn build(package: &Package) -> Result<Vec<PathBuf>, String> {
    let is_on = |feature: &&str| package.features.contains(&(*feature, true));
    let mut features: Vec<&str> = package.features.iter().map(|found| found.0).collect();
    features.retain(is_on);
    let mut targets: Vec<&str> = package.has_library.then_some("--lib").into_iter().collect();
    for (name, required) in package.binaries {
        // Whether a dependency's feature is on cannot be seen from here, so it is turned on.
        let is_met = |feature: &&str| feature.contains('/') || is_on(feature);
        if required.iter().all(is_met) {
            targets.extend(["--bin", name]);
            features.extend(required.iter());
        }
    }
    if targets.is_empty() || package.modules.is_empty() {
        return Ok(Vec::new());
    }
    let mut cargo = cargo_test(package).ok_or("this test is not in a target directory")?;
    let built = cargo
        .args(targets)
        .arg("--no-default-features")
        .arg(format!("--features={}", features.join(",")))
        .output()
        .map_err(|error| format!("the private cases are built by cargo, which did not start: {error}\n  help: to run them without cargo, set {}=1 when the tests are built", package.switch))?;
    if !built.status.success() {
        eprint!("{}", String::from_utf8_lossy(&built.stderr));
        return Err("the private cases do not build\n  help: if the code changed, `cargo selftest generate` tells which went stale".to_owned());
    }
    let messages = String::from_utf8_lossy(&built.stdout);
    let mut programs: Vec<PathBuf> = messages.lines().filter_map(executable).collect();
    programs.sort();
    Ok(programs)
}

/// The program that one of cargo's JSON messages names.
fn executable(message: &str) -> Option<PathBuf> {
    let mut rest = message.split_once("\"executable\":\"")?.1.chars();
    let mut path = String::new();
    loop {
        match rest.next()? {
            '"' => return Some(path.into()),
            '\\' => path.push(rest.next()?),
            other => path.push(other),
        }
    }
}

/// `cargo test --no-run`, with the target directory, platform and profile of this program.
fn cargo_test(package: &Package) -> Option<Command> {
    let program = env::current_exe().ok()?;
    let mut above = program.ancestors().skip(1);
    let profile_dir = above
        .find(|path| path.ends_with("deps") || path.ends_with("build"))?
        .parent()?;
    let (profile, root) = (profile_dir.file_name()?.to_str()?, profile_dir.parent()?);
    let is_platform = |name: &&str| {
        let is_ours = |part: &str| part == env::consts::OS || part == "darwin";
        name.split('-').count() > 2
            && name.split('-').any(is_ours)
            && root.with_file_name(profile).is_dir()
    };
    let platform = root.file_name().and_then(|name| name.to_str());
    let platform = platform.filter(is_platform);
    let mut target_dir = platform.map_or(Some(root), |_| root.parent())?.to_owned();
    target_dir.extend(package.is_apart.then_some("selftest/private"));
    let profile = if profile == "debug" { "test" } else { profile };

    // An archive of tests may be run in another place than it was built in.
    let directory = env::var_os("CARGO_MANIFEST_DIR").unwrap_or_else(|| package.directory.into());
    let built_by = package.cargo.filter(|cargo| Path::new(cargo).is_file());
    let cargo = built_by.map(OsString::from).or(env::var_os("CARGO"));
    let mut cargo = Command::new(cargo.unwrap_or_else(|| "cargo".into()));
    cargo
        .args([
            "test",
            "--no-run",
            "--message-format=json-render-diagnostics",
        ])
        .arg(format!("--package={}@{}", package.name, package.version))
        .arg(format!("--profile={profile}"))
        // A setting of its own makes cargo keep this copy of the package beside the plain one.
        .arg(format!(
            "--config=profile.{profile}.package.{:?}.codegen-units=255",
            package.name
        ))
        .args(platform.map(|platform| format!("--target={platform}")))
        .arg("--target-dir")
        .arg(target_dir)
        .current_dir(directory)
        .env(package.switch, "1");
    // Cargo set these for this test, and a build script that watches one would run again.
    for (name, _) in env::vars_os() {
        let starts = ["CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_BIN_EXE_", "OUT_DIR"];
        if (starts.iter()).any(|start| name.to_string_lossy().starts_with(start)) {
            cargo.env_remove(name);
        }
    }
    Some(cargo)
}
