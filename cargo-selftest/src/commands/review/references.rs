//! The reference runs of testlets. Each case is run anew, so nothing out of date can be accepted.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use cargo_metadata::Package;
use selftest::wire::review::{COMPLAINT, MARK, NAME, PROPOSAL};
use selftest_base::exit::Result;
use selftest_base::files;
use selftest_events::{Event, Reporter};
use selftest_host::build::Cargo;
use selftest_host::workspace::{Workspace, package_dir};
use selftest_workflow::project::Harness;
use selftest_workflow::written_cases;

use crate::cli::Review;

/// An hour of virtual time takes seconds in a debug build.
const TIMEOUT: Duration = Duration::from_secs(600);

/// A case that has a reference, or that failed before it could say.
struct Case<'a> {
    package: &'a Package,
    program: PathBuf,
    name: String,
    outcome: Outcome,
}

struct Outcome {
    path: Option<PathBuf>,
    /// `None` if it passed.
    complaint: Option<String>,
    /// The run, if it is fit to become the reference.
    proposal: Option<String>,
}

pub struct References<'a> {
    cases: Vec<Case<'a>>,
    workspace: &'a Workspace<'a>,
    reporter: &'a Reporter,
}

fn try_case(package: &Package, program: &Path, name: &str) -> Result<Outcome> {
    let directory = files::temporary_directory()?;
    let mark = format!("{MARK}{}", directory.path().display());
    let ended =
        Harness::unconfined(program, package, TIMEOUT).run(0, &["--skip", &mark], &[name])?;
    let left = |file: &str| fs::read_to_string(directory.path().join(file)).ok();
    let has_passed = ended.status.is_some_and(|status| status.success());
    Ok(Outcome {
        path: left(NAME).map(|name| package_dir(package).join(name)),
        complaint: left(COMPLAINT).or_else(|| (!has_passed).then(|| ended.failure())),
        proposal: left(PROPOSAL),
    })
}

impl Case<'_> {
    /// Whether `name` is that of the case or of its bench.
    fn is_named(&self, name: &str) -> bool {
        self.name == name || self.name.split("::").next() == Some(name)
    }
}

impl<'a> References<'a> {
    pub fn survey(workspace: &'a Workspace, reporter: &'a Reporter) -> Result<References<'a>> {
        let mut cases = Vec::new();
        for package in workspace.annotated_packages() {
            let cargo = Cargo::new(workspace, package, reporter);
            let (written, _) = written_cases::find(cargo)?;
            let selection = written.bench_targets(cargo);
            if selection.is_empty() {
                continue;
            }
            for (program, name) in written_cases::list(cargo, &selection, TIMEOUT)? {
                let outcome = try_case(package, &program, &name)?;
                if outcome.path.is_some() || outcome.complaint.is_some() {
                    cases.push(Case {
                        package,
                        program,
                        name,
                        outcome,
                    });
                }
            }
        }
        Ok(References {
            cases,
            workspace,
            reporter,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.cases.is_empty()
    }

    pub fn has(&self, name: &str) -> bool {
        self.cases.iter().any(|case| case.is_named(name))
    }

    /// The cases whose run could become their reference, each with how it differs.
    pub fn proposals(&self) -> Vec<(&str, &str)> {
        let proposed = self
            .cases
            .iter()
            .filter(|case| case.outcome.proposal.is_some());
        proposed
            .filter_map(|case| Some((&*case.name, case.outcome.complaint.as_deref()?)))
            .collect()
    }

    /// The files that lie beside those of the cases, and that no case has.
    fn orphans(&self) -> Vec<PathBuf> {
        let paths = self.cases.iter().map(|case| case.outcome.path.as_deref());
        let Some(used) = paths.collect::<Option<BTreeSet<&Path>>>() else {
            // A bench with a mistake cannot say which files are its own.
            return Vec::new();
        };
        let directories: BTreeSet<&Path> = used.iter().filter_map(|path| path.parent()).collect();
        let all = BTreeSet::from_iter(directories.into_iter().flat_map(files::entries));
        let is_orphan =
            |path: &PathBuf| files::has_extension(path, "csv") && !used.contains(&**path);
        all.into_iter().filter(is_orphan).collect()
    }

    /// A run becomes the reference only if the next one matches it.
    fn accept(&self, case: &Case, path: &Path, proposal: &str) -> Result<bool> {
        let old = fs::read(path).ok();
        files::write(path, proposal)?;
        let Some(complaint) = try_case(case.package, &case.program, &case.name)?.complaint else {
            self.reporter.status(
                "Accepted",
                format!("{}, as {}", case.name, self.workspace.shown(path)),
            );
            self.reporter.count("accepted", 1);
            return Ok(true);
        };
        match old {
            Some(old) => files::write_bytes(path, &old)?,
            None => files::remove(path)?,
        }
        self.reporter.warn(
            format!(
                "`{}` does not match its own run, so that is not accepted: {}",
                case.name,
                complaint.lines().next().unwrap_or_default()
            ),
            "seed whatever is random in the system, or widen the tolerance",
        );
        Ok(false)
    }

    /// Returns whether nothing is left to decide.
    pub fn decide(&self, args: &Review) -> Result<bool> {
        let mut is_clean = true;
        for case in &self.cases {
            let Outcome {
                path,
                complaint,
                proposal,
            } = &case.outcome;
            let is_among = |names: &[String]| names.iter().any(|name| case.is_named(name));
            if let Some(path) = path
                && args.drop.as_deref().is_some_and(is_among)
            {
                self.drop(path)?;
                continue;
            }
            let Some(complaint) = complaint else { continue };
            if let (Some(path), Some(proposal)) = (path, proposal)
                && (args.accept_all || is_among(&args.accept))
                && self.accept(case, path, proposal)?
            {
                continue;
            }
            is_clean = false;
            self.reporter.count("changed", 1);
            self.reporter.emit(Event::Reference {
                test: case.name.clone(),
                is_new: proposal.is_some() && path.as_ref().is_some_and(|path| !path.exists()),
                can_be_accepted: proposal.is_some(),
                message: complaint.clone(),
            });
        }
        for path in self.orphans() {
            if args.drop.as_ref().is_some_and(Vec::is_empty) {
                self.drop(&path)?;
                continue;
            }
            is_clean = false;
            self.reporter.count("stale", 1);
            self.reporter.emit(Event::Stale {
                test: self.workspace.shown(&path),
                reason: "no case has this reference any more; `--drop` deletes it".to_owned(),
            });
        }
        Ok(is_clean)
    }

    fn drop(&self, path: &Path) -> Result<()> {
        files::remove(path)?;
        self.reporter.status("Dropped", self.workspace.shown(path));
        self.reporter.count("dropped", 1);
        Ok(())
    }
}
