//! Every cargo build that we start.

pub mod guest;
pub mod wrapper;

use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel, DiagnosticSpan};
use cargo_metadata::{Message, Package, Target};

use crate::exit::{Error, Result};
use crate::report::Reporter;
use crate::workspace::{self, Workspace};

/// Builds one package with the features that the workspace resolved for it.
#[derive(Clone, Copy)]
pub struct Cargo<'a> {
    pub workspace: &'a Workspace<'a>,
    pub package: &'a Package,
    pub reporter: &'a Reporter,
    /// Builds with the package's default features instead.
    pub default_features: bool,
}

#[derive(Default)]
pub struct Built {
    pub succeeded: bool,
    /// The test programs, each with the target that it came from.
    pub programs: Vec<(Target, PathBuf)>,
    /// Errors, and the package's own warnings.
    pub diagnostics: Vec<Diagnostic>,
    stderr: String,
}

/// The arguments that make `cargo test` choose this target.
pub fn selector(target: &Target) -> Vec<String> {
    let kind = match () {
        () if target.is_bin() => "--bin",
        () if target.is_test() => "--test",
        () if target.is_example() => "--example",
        () => return vec!["--lib".to_owned()],
    };
    vec![kind.to_owned(), target.name.clone()]
}

impl<'a> Cargo<'a> {
    pub fn new(
        workspace: &'a Workspace<'a>,
        package: &'a Package,
        reporter: &'a Reporter,
    ) -> Cargo<'a> {
        Cargo {
            workspace,
            package,
            reporter,
            default_features: false,
        }
    }

    /// `cargo test` for the package, with nothing chosen yet.
    pub fn test(&self, wrapper: Option<&Path>) -> Command {
        let Cargo {
            workspace, package, ..
        } = *self;
        let dependencies = workspace.dependencies(package);
        let of_dependencies = workspace.flags.features.features.iter().filter(|feature| {
            feature
                .split_once('/')
                .is_some_and(|(name, _)| dependencies.values().any(|found| found.name == name))
        });
        let features = crate::ty::joined(
            workspace.features(package).iter().chain(of_dependencies),
            ",",
        );
        let mut command = workspace::cargo();
        command
            .arg("test")
            .arg("--manifest-path")
            .arg(&package.manifest_path);
        command
            .arg("--target-dir")
            .arg(&workspace.metadata.target_directory)
            .args(workspace.flags.lock_flags());
        if !self.default_features {
            command
                .arg("--no-default-features")
                .arg(format!("--features={features}"));
        }
        command.arg(format!(
            "--color={}",
            if self.reporter.output().verbose {
                self.reporter.output().color
            } else {
                clap::ColorChoice::Never
            }
        ));
        if let Some(wrapper) = wrapper {
            command.env("RUSTC_WORKSPACE_WRAPPER", wrapper);
        }
        command.stdin(Stdio::null());
        command
    }

    /// Compiles the tests that `selection` chooses.
    pub fn build_tests(&self, wrapper: Option<&Path>, selection: &[String]) -> Result<Built> {
        let mut command = self.test(wrapper);
        command
            .args(["--no-run", "--message-format=json"])
            .args(selection);
        let verbose = self.reporter.output().verbose;
        command.stderr(if verbose {
            Stdio::inherit()
        } else {
            Stdio::piped()
        });
        let output = self.reporter.progress("Building", None, |bar| {
            bar.set_message(self.package.name.to_string());
            crate::tool::output(&mut command)
        })?;
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        let mut built = Built {
            succeeded: output.status.success(),
            stderr,
            ..Built::default()
        };
        for message in Message::parse_stream(BufReader::new(output.stdout.as_slice())).flatten() {
            match message {
                Message::CompilerArtifact(artifact) if artifact.profile.test => {
                    built.programs.extend(
                        artifact
                            .executable
                            .map(|program| (artifact.target, program.into())),
                    );
                }
                Message::CompilerMessage(found)
                    if is_error(&found.message) || found.package_id == self.package.id =>
                {
                    built.diagnostics.push(found.message);
                }
                _ => {}
            }
        }
        Ok(built)
    }

    /// The error for a build that failed through no fault of a generated case.
    pub fn does_not_compile(&self, built: &Built) -> Error {
        let errors = built
            .diagnostics
            .iter()
            .filter(|diagnostic| is_error(diagnostic));
        let rendered: String = errors
            .filter_map(|error| error.rendered.as_deref())
            .take(3)
            .collect();
        let cargo_error = built
            .stderr
            .find("error")
            .map_or("", |start| &built.stderr[start..]);
        let detail = if rendered.is_empty() {
            cargo_error
        } else {
            &rendered
        };
        let name = &self.package.name;
        Error::new(
            format!("`{name}` does not compile\n{}", detail.trim_end()),
            format!("make `cargo test -p {name} --no-run` succeed, then run this command again"),
        )
    }
}

pub fn is_error(diagnostic: &Diagnostic) -> bool {
    matches!(
        diagnostic.level,
        DiagnosticLevel::Error | DiagnosticLevel::Ice
    )
}

/// The first line that a diagnostic points to in a file under `directory`, with that file's name.
pub fn line_under(diagnostic: &Diagnostic, directory: &Path) -> Option<(String, usize)> {
    let in_span = |span: &DiagnosticSpan| {
        let mut callers = std::iter::successors(Some(span), |span| {
            span.expansion.as_ref().map(|expansion| &expansion.span)
        });
        callers.find_map(|span| {
            let name = Path::new(&span.file_name).strip_prefix(directory).ok()?;
            Some((name.to_string_lossy().into_owned(), span.line_start))
        })
    };
    let primary = diagnostic.spans.iter().filter(|span| span.is_primary);
    let own = primary.chain(&diagnostic.spans).find_map(in_span);
    own.or_else(|| {
        diagnostic
            .children
            .iter()
            .find_map(|child| line_under(child, directory))
    })
}
