//! Every cargo build that we start.

mod ask;
pub mod direct;
pub mod guest;
pub mod launch;
pub mod rustdoc;
pub mod wrapper;

use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel, DiagnosticSpan};
use cargo_metadata::{Message, Package, Target};
use selftest_base::exit::{Error, Result};
use selftest_events::Reporter;

use self::launch::Launch;
use crate::mirror::KeptLock;
use crate::workspace::{self, Workspace, package_dir};

/// The test target that runs the private cases, and its file.
pub const PRIVATE_TARGET: &str = "selftest_private";
pub const PRIVATE_ROOT: &str = "tests/selftest_private.rs";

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
    /// The test programs, in the order in which cargo finished them.
    pub programs: Vec<PathBuf>,
    /// The binaries that cargo has built along with them.
    pub binaries: Vec<PathBuf>,
    /// Errors, and the package's own warnings.
    pub diagnostics: Vec<Diagnostic>,
    /// The package's own targets that had an error.
    pub failed: Vec<Target>,
    stderr: String,
    /// Whether the build went through one of our wrappers.
    is_wrapped: bool,
    selection: Vec<String>,
}

impl Built {
    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|found| is_error(found))
    }

    /// The first errors of rustc, or else that of cargo.
    pub fn detail(&self) -> String {
        let rendered = self.errors().filter_map(|error| error.rendered.as_deref());
        let rendered: String = rendered.take(3).collect();
        let of_cargo = self
            .stderr
            .find("error")
            .map_or("", |start| &self.stderr[start..]);
        let detail = if rendered.is_empty() {
            of_cargo
        } else {
            &rendered
        };
        detail.trim_end().to_owned()
    }
}

/// The arguments that make `cargo test` choose this target.
pub fn selector(target: &Target) -> Vec<String> {
    let kind = match () {
        () if target.is_bin() => "--bin",
        () if target.is_test() => "--test",
        () if target.is_example() => "--example",
        () if target.is_bench() => "--bench",
        () => return vec!["--lib".to_owned()],
    };
    vec![kind.to_owned(), target.name.clone()]
}

/// Cargo puts no hash into the file names of such a package's library, so all its builds share them.
pub fn has_fixed_file_name(package: &Package) -> bool {
    (package.targets.iter()).any(|target| target.is_cdylib() || target.is_dylib())
}

/// A setting that changes no behaviour, but that makes cargo take this build of the package for another.
fn set_apart(package: &Package, codegen_units: u64) -> String {
    let name = package.name.as_str();
    format!("--config=profile.test.package.{name:?}.codegen-units={codegen_units}")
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

    /// Whether a build replaces files that the tests of another build may be using.
    pub fn shares_files(&self) -> bool {
        let members = self.workspace.metadata.workspace_packages();
        self.package.targets.iter().any(Target::is_bin)
            || members.into_iter().any(has_fixed_file_name)
    }

    /// `cargo test` for the package, with nothing chosen yet.
    pub fn test(&self, wrapper: Option<&Path>) -> Command {
        let Cargo {
            workspace, package, ..
        } = *self;
        let wrapper = wrapper.or(workspace.mirror().map(|mirror| &*mirror.wrapper));
        let mut command = workspace::cargo();
        command
            .arg("test")
            .arg("--manifest-path")
            .arg(&package.manifest_path)
            .arg(format!("--package={}@{}", package.name, package.version));
        command
            .arg("--target-dir")
            .arg(&workspace.metadata.target_directory)
            .args(workspace.lock_flags());
        if !self.default_features {
            command
                .arg("--no-default-features")
                .arg(format!("--features={}", self.features()));
        }
        let output = self.reporter.output();
        let color = if output.verbose {
            output.color
        } else {
            clap::ColorChoice::Never
        };
        command.arg(format!("--color={color}"));
        if let Some(wrapper) = wrapper {
            // Link-time optimisation would lose the coverage hooks, and only costs time here.
            command
                .env("RUSTC_WORKSPACE_WRAPPER", wrapper)
                .arg("--config=profile.test.lto=false");
            // Cargo would take such a library for fresh, whichever wrapper built it last.
            let hash = selftest_base::hash::hash(wrapper);
            for member in workspace.metadata.workspace_packages() {
                if has_fixed_file_name(member) {
                    command.arg(set_apart(member, 257 + hash % (1 << 30)));
                }
            }
        } else if package_dir(package).join(PRIVATE_ROOT).exists() {
            // The same build as the private target asks for.
            command
                .env("SELFTEST_MOUNT", "1")
                .arg(set_apart(package, 255));
        }
        // Cargo tells path dependencies apart only by their place in the workspace, and no wrapper builds those outside its members.
        if workspace.scratch() != workspace.shared_scratch() {
            let members = &workspace.metadata.workspace_members;
            let others = workspace
                .local_packages()
                .filter(|it| !members.contains(&it.id) && !workspace::is_ours(it));
            command.args(others.map(|it| {
                set_apart(
                    it,
                    257 + selftest_base::hash::hash(&it.manifest_path) % (1 << 30),
                )
            }));
        }
        command.envs(workspace.mirror().map(|_| (wrapper::MIRROR_VAR, "1")));
        command.stdin(Stdio::null());
        command
    }

    /// The value of `--features`: the package's own, and those of its dependencies that were asked for
    /// or that a target requires.
    pub fn features(&self) -> String {
        let (workspace, package) = (self.workspace, self.package);
        let asked = workspace.flags.features.features.iter();
        let built = (package.targets.iter()).filter(|target| workspace.can_build(package, target));
        let required = built.flat_map(|target| &target.required_features);
        let mut features = workspace.features(package);
        features.extend(
            (asked.chain(required).flat_map(|list| list.split(',')))
                .filter(|feature| {
                    (feature.split_once('/'))
                        .is_some_and(|(key, _)| workspace.dependency(package, key).is_some())
                })
                .map(str::to_owned),
        );
        itertools::join(features, ",")
    }

    /// Compiles the tests that `selection` chooses.
    pub fn build_tests(&self, wrapper: Option<&Path>, selection: &[String]) -> Result<Built> {
        let mut command = self.test(wrapper);
        command.stderr(self.reporter.cargo_stderr());
        Ok(Built {
            is_wrapped: wrapper.is_some(),
            ..self.compile(command, selection)?
        })
    }

    /// The same package in the user's own workspace.
    pub fn original(self) -> Cargo<'a> {
        Cargo {
            workspace: self.workspace.original(),
            package: self.workspace.original_of(self.package),
            ..self
        }
    }

    fn compile(&self, mut command: Command, selection: &[String]) -> Result<Built> {
        command
            .args(["--no-run", "--message-format=json"])
            .args(selection);
        let kept_lock = &self.workspace.kept_lock;
        kept_lock.iter().try_for_each(KeptLock::lend)?;
        let output = self.reporter.progress("Building", None, |bar| {
            bar.set_message(self.package.name.to_string());
            selftest_base::tool::output(&mut command)
        })?;
        kept_lock.iter().try_for_each(KeptLock::restore)?;
        let mut built = Built {
            succeeded: output.status.success(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
            selection: selection.to_vec(),
            ..Built::default()
        };
        let mut scripts = Vec::new();
        for message in Message::parse_stream(BufReader::new(output.stdout.as_slice())).flatten() {
            match message {
                Message::CompilerArtifact(artifact) => {
                    let list = if artifact.profile.test {
                        &mut built.programs
                    } else {
                        &mut built.binaries
                    };
                    list.extend(artifact.executable.map(PathBuf::from));
                }
                Message::CompilerMessage(found)
                    if is_error(&found.message) || found.package_id == self.package.id =>
                {
                    if is_error(&found.message) && found.package_id == self.package.id {
                        built.failed.push(found.target);
                    }
                    built.diagnostics.push(found.message);
                }
                Message::BuildScriptExecuted(script) => scripts.push(script),
                _ => {}
            }
        }
        for program in &built.programs {
            Launch::store(program, self.package, &scripts)?;
        }
        Ok(built)
    }

    /// Builds the user's own code, without a suite, a probe or the hooks.
    fn build_unchanged(&self, selection: &[String]) -> Result<Built> {
        let suite_dir = self.workspace.scratch().join("no-suite");
        let mut selection = selection.to_vec();
        selection.retain(|argument| !argument.starts_with("--features"));
        if self.workspace.mirror().is_some() {
            // The original may lack the suite's target.
            let own = self.package.targets.iter().filter(|it| {
                !(it.is_test() || it.is_example() || it.is_bench() || it.is_custom_build())
            });
            let selection = Vec::from_iter(own.flat_map(selector));
            return self.original().build_tests(None, &selection);
        }
        let plan =
            wrapper::Plan::without_suites(vec![package_dir(self.package).to_owned()], suite_dir)?;
        self.build_tests(Some(&plan.install(&self.workspace.scratch())?), &selection)
    }

    /// The error for a build that failed through no fault of a generated case.
    pub fn does_not_compile(&self, built: &Built) -> Error {
        let is_mirror = self.workspace.mirror().is_some();
        let unchanged =
            (built.is_wrapped || is_mirror).then(|| self.build_unchanged(&built.selection));
        match unchanged {
            Some(Ok(unchanged)) if unchanged.succeeded => Error::new(
                format!(
                    "`{}` compiles, but not with what `cargo selftest` adds to its build\n{}",
                    self.package.name,
                    built.detail()
                ),
                "that is a fault of `cargo selftest`, so please report it; if the error names a service, `#[selftest::skip]` on that gets past it",
            ),
            // The lines that rustc quotes are then the user's own.
            Some(Ok(unchanged)) if is_mirror => self.users_error(&unchanged),
            _ => self.users_error(built),
        }
    }

    pub(crate) fn users_error(&self, built: &Built) -> Error {
        let name = &self.package.name;
        Error::new(
            format!("`{name}` does not compile\n{}", built.detail()),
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

/// The span, and then the call of each macro that it is in.
pub fn outwards(span: &DiagnosticSpan) -> impl Iterator<Item = &DiagnosticSpan> {
    std::iter::successors(Some(span), |span| Some(&span.expansion.as_ref()?.span))
}

/// The first line that a diagnostic points to in a file under `directory`, with that file's name.
pub fn line_under(diagnostic: &Diagnostic, directory: &Path) -> Option<(String, usize)> {
    let in_span = |span: &DiagnosticSpan| {
        let name = Path::new(&span.file_name).strip_prefix(directory).ok()?;
        Some((name.to_string_lossy().into_owned(), span.line_start))
    };
    let primary = diagnostic.spans.iter().filter(|span| span.is_primary);
    let own = primary
        .chain(&diagnostic.spans)
        .flat_map(outwards)
        .find_map(in_span);
    let mut children = diagnostic.children.iter();
    own.or_else(|| children.find_map(|child| line_under(child, directory)))
}
