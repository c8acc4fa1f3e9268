//! Calls rustc as cargo did for the suite's target, with other sources. That spares cargo's checks, and its lock.

use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_metadata::diagnostic::Diagnostic;
use selftest_base::exit::{Error, Result};
use selftest_base::{files, tool};
use serde::{Deserialize, Serialize};

use super::launch::Launch;
use super::wrapper::{Plan, SUITE_ROOT};
use super::{Built, Cargo};

/// The file beside a test program that tells how it was compiled.
const EXTENSION: &str = "rustc";

#[derive(Serialize, Deserialize)]
pub struct Rustc {
    compiler: PathBuf,
    directory: PathBuf,
    /// Without those that name the source and what is made of it.
    args: Vec<String>,
    /// What cargo had it make.
    output: PathBuf,
}

impl Rustc {
    /// Notes the call that the wrapper is about to make.
    pub(super) fn save(call: &Command) -> Option<()> {
        let mut given = call
            .get_args()
            .map(|arg| arg.to_string_lossy().into_owned())
            .peekable();
        let (mut args, mut out_dir, mut suffix) = (Vec::new(), String::new(), String::new());
        while let Some(arg) = given.next() {
            let is_output = |value: &String| {
                value.starts_with("extra-filename=") || value.starts_with("incremental=")
            };
            match &*arg {
                "--crate-name" => drop(given.next()),
                "--out-dir" => out_dir = given.next()?,
                "-C" if given.peek().is_some_and(is_output) => {
                    suffix.extend(given.next()?.strip_prefix("extra-filename="))
                }
                _ if arg == "--test" || arg.starts_with("--emit=") || arg.ends_with(SUITE_ROOT) => {
                }
                _ => args.push(arg),
            }
        }
        let (directory, output) = (
            std::env::current_dir().ok()?,
            Path::new(&out_dir).join(format!("selftest{suffix}")),
        );
        let mut rustc = Rustc {
            compiler: call.get_program().into(),
            directory,
            args,
            output,
        };
        rustc.keep_shared_libraries()?;
        files::write_json(&rustc.output.with_extension(EXTENSION), &rustc).ok()
    }

    /// The next build replaces a library that has no hash in its file name, so later calls get a copy of it.
    fn keep_shared_libraries(&mut self) -> Option<()> {
        let own = self.output.with_extension("libraries");
        let is_shared = |path: &PathBuf| {
            files::has_extension(path, "rlib") && !files::name_of(path).contains('-')
        };
        for path in files::entries(self.output.parent()?).filter(is_shared) {
            let copy = own.join(path.file_name()?);
            files::create_dir(&own).ok()?;
            std::fs::copy(&path, &copy).ok()?;
            for arg in &mut self.args {
                *arg = arg.replace(path.to_str()?, copy.to_str()?);
            }
        }
        self.args.push(format!("-Ldependency={}", own.display()));
        Some(())
    }

    /// Has cargo build an empty suite by the plan, and so all that one depends on. The error is that build.
    pub fn of_suite(cargo: Cargo, plan: &Plan) -> Result<std::result::Result<Rustc, Built>> {
        let (wrapper, root) = (
            plan.install(&cargo.workspace.scratch())?,
            plan.suite_dir.join(SUITE_ROOT),
        );
        // The package calls into the probe's library, which is linked only if it is named.
        let empty = "extern crate selftest_probe;";
        files::write(&root, empty)?;
        // If the note is gone, cargo must be made to compile it again.
        for _ in 0..2 {
            let built = cargo.build_tests(Some(&wrapper), &selftest_cases::suite::selector())?;
            let Some(program) = built.programs.last().filter(|_| built.succeeded) else {
                return Ok(Err(built));
            };
            if let Some(rustc) = files::read_cached(&program.with_extension(EXTENSION)) {
                return Ok(Ok(rustc));
            }
            files::write_bytes(&root, empty.as_bytes())?;
        }
        Err(Error::new(
            "cargo built the probe without our wrapper",
            "unset `RUSTC_WRAPPER`, and run the command again",
        ))
    }

    fn compile(
        &self,
        (directory, name): (&Path, &str),
        source: &str,
        more: &[&str],
        output: &Path,
    ) -> Result<Built> {
        let root = directory.join(format!("{name}.rs"));
        files::write(&root, source)?;
        let mut command = Command::new(&self.compiler);
        command
            .current_dir(&self.directory)
            .args(&self.args)
            .arg(root)
            .args(["--crate-name", name])
            .args(more);
        let ended = tool::output(command.arg("-L").arg(directory).arg("-o").arg(output))?;
        let stderr = String::from_utf8_lossy(&ended.stderr).into_owned();
        let diagnostics = stderr
            .lines()
            .flat_map(serde_json::from_str::<Diagnostic>)
            .collect();
        Ok(Built {
            succeeded: ended.status.success(),
            diagnostics,
            stderr,
            is_wrapped: true,
            selection: selftest_cases::suite::selector(),
            ..Built::default()
        })
    }

    /// Compiles a library into `directory`, where later calls find it by its name.
    pub fn library(&self, directory: &Path, name: &str, source: &str) -> Result<Built> {
        let output = directory.join(format!("lib{name}.rlib"));
        self.compile(
            (directory, name),
            source,
            &["--crate-type=rlib", "-Ccodegen-units=2"],
            &output,
        )
    }

    /// Compiles a test program, which lies beside cargo's and starts as that would.
    pub fn program(&self, directory: &Path, source: &str) -> Result<Built> {
        let output = self
            .output
            .with_file_name(format!("{}-probe", files::name_of(&self.output)));
        let built = self.compile(
            (directory, "selftest_main"),
            source,
            &["--test", "-Ccodegen-units=1"],
            &output,
        )?;
        Launch::copy(&self.output, &output)?;
        Ok(Built {
            programs: Vec::from_iter(built.succeeded.then_some(output)),
            ..built
        })
    }
}
