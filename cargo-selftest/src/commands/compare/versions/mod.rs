//! `compare --with`: finds the inputs on which a package and another version of it differ.

mod changes;
mod checkout;
mod focus;
mod groups;
mod keep;
mod narrow;
mod pair;
mod search;
mod upgrades;

use std::path::Path;

use selftest_base::exit::{Error, Result, Status};
use selftest_cases::history::edits::Edit;
use selftest_cases::suite::{Test, rename};
use selftest_events::compared::Comparison;
use selftest_events::{MessageFormat, Reporter};
use selftest_host::build::Cargo;
use selftest_host::load;
use selftest_host::mirror::KeptLock;
use selftest_host::workspace::{CargoFlags, Workspace, is_linkable, package_dir};
use selftest_synthesis::reduce::Known;
use selftest_workflow::mirror::Opener;
use selftest_workflow::project::{self, Project, Prover, suite_target};

use self::changes::Changes;
use self::checkout::Other;
use self::pair::{Outcome, Pair};
use super::{Contender, Results, as_committed, in_rust};
use crate::cli::Compare;

/// The file of an edit, from the root of the workspace if it is the package's own.
fn shown(prefix: &str, edit: &Edit) -> String {
    if edit.file.contains(": ") {
        edit.file.clone()
    } else {
        Path::new(prefix).join(&edit.file).display().to_string()
    }
}

/// The workspace as it is, with its lock file left as it was.
fn load(flags: &CargoFlags) -> Result<(Workspace<'_>, String)> {
    let (workspace, lock) = KeptLock::around_load(flags)?;
    lock.restore().map(|()| (workspace, lock.resolved))
}

pub fn run(args: &Compare, opener: Opener) -> Result<Status> {
    let (today, lock) = load(opener.flags)?;
    let (reporter, mut all) = (opener.reporter, Vec::new());
    for (package, wanted) in itertools::iproduct!(today.packages(), &args.with) {
        let cargo = Cargo::new(&today, package, reporter);
        let turn = project::lock(&today, reporter)?;
        let other = checkout::find(cargo, wanted, &lock)?;
        drop(turn);
        if !other.manifest.is_file() {
            reporter.note(format!(
                "`{wanted}` does not have the package `{}`",
                package.name
            ));
            continue;
        }
        reporter.status(
            "Comparing",
            format!("{} with {}", package.name, other.description),
        );
        let comparison = Job {
            args,
            opener,
            today: cargo,
            wanted,
            other,
        }
        .run()?;
        comparison.report(reporter);
        all.push(comparison);
    }
    if reporter.output().message_format == MessageFormat::Markdown {
        reporter.print(&selftest_events::compared::markdown(&all));
    }
    Ok(all
        .iter()
        .map(Comparison::status)
        .fold(Status::Success, Status::or_worse))
}

/// One package, and one other version.
struct Job<'j> {
    args: &'j Compare,
    opener: Opener<'j>,
    today: Cargo<'j>,
    wanted: &'j str,
    other: Other,
}

impl Job<'_> {
    fn unusable(&self, error: Error) -> Error {
        Error::new(
            format!("`{}` cannot be compared with: {}", self.wanted, error.cause),
            "choose a version that builds with this toolchain and these features",
        )
    }

    fn run(&self) -> Result<Comparison> {
        let (
            Cargo {
                workspace,
                package,
                reporter,
                ..
            },
            mut flags,
        ) = (self.today, self.opener.flags.clone());
        flags.workspace = clap_cargo::Workspace::default();
        flags.workspace.package = vec![package.name.to_string()];
        // The two share what is built of their dependencies.
        let mut old_flags = CargoFlags {
            target_dir: Some(workspace.metadata.target_directory.clone().into()),
            locked: false,
            frozen: false,
            offline: flags.offline || flags.frozen,
            ..flags.clone()
        };
        old_flags.manifest.manifest_path = Some(self.other.manifest.clone());

        let (old, _) = load(&old_flags).map_err(|error| self.unusable(error))?;
        let old_package = old.packages().next().expect("one is selected");
        let changes = Changes::between([Cargo::new(&old, old_package, reporter), self.today])
            .map_err(|error| {
                if error.cause.contains(&*old.root().to_string_lossy()) {
                    self.unusable(error)
                } else {
                    error
                }
            })?;
        let mut comparison = Comparison {
            package: package.name.to_string(),
            with: self.wanted.to_owned(),
            is_unchanged: changes.is_empty(),
            needs_inputs: changes.are_anywhere(),
            ..Comparison::default()
        };
        // Another tree may state the same version as a release, and is not that release.
        let (version, name) = (
            old_package.version.to_string(),
            self.wanted.trim_start_matches('v'),
        );
        let is_release = version == name || version.starts_with(&format!("{name}."));
        let stored = self.other.is_copy.then(|| {
            if is_release {
                version
            } else {
                self.wanted.to_owned()
            }
        });
        if changes.is_empty() && !(is_release && suite_target::has_suite(package)) {
            return Ok(comparison);
        }

        let old = Opener {
            flags: &old_flags,
            ..self.opener
        }
        .open()
        .map_err(|error| self.unusable(error))?;
        let new = Opener {
            flags: &flags,
            ..self.opener
        }
        .open()?;
        let _lock = project::lock(&new, reporter)?;
        let (old, new) = (
            open(&old, reporter).map_err(|error| self.unusable(error))?,
            open(&new, reporter)?,
        );
        // The probe is built as the suite, which a commit or a release may leave out.
        if self.other.is_copy && !old.is_plain() {
            suite_target::ensure_suite_target(old.cargo.workspace, old.cargo.package)
                .map_err(|error| self.unusable(error))?;
        }
        let outcome = self.compare([&old, &new], &changes, stored, &mut comparison)?;
        let prefix = workspace.shown(package_dir(package));
        Ok(Comparison {
            unreached: outcome.unreached(&changes, &prefix),
            groups: groups::grouped(&changes, &prefix, outcome.found),
            api_changes: outcome.api_changes,
            compared: outcome.compared,
            ..comparison
        })
    }

    /// The committed tests run on both too, and their results go into the history, those of `old` as `stored`.
    fn compare(
        &self,
        [old, new]: [&Project; 2],
        changes: &Changes,
        stored: Option<String>,
        comparison: &mut Comparison,
    ) -> Result<Outcome> {
        let (workspace, reporter) = (new.cargo.workspace, new.cargo.reporter);
        let survey = load::survey(workspace)?;
        let context = project::probe_context(workspace, reporter, &survey)?;
        let is_service = |name: &str| new.services().any(|it| rename::names(name, it));
        let (spec, tests, ids) = super::selected_tests(self.args, new, &is_service)?;
        let mut provers = [old, new].map(|project| Prover::new(project, &context, 0));
        for prover in &mut provers {
            let has_hooks = !prover.project.is_plain();
            prover.probes.iter_mut().for_each(|probe| {
                probe.has_hooks = has_hooks;
                probe.only_look();
            });
        }
        let [mut old_prover, mut new_prover] = provers;
        std::thread::scope(|threads| {
            // Today's errors are the first to tell, and the older version is built meanwhile.
            for (probe, _) in old_prover
                .probes
                .iter_mut()
                .zip(&old.crates)
                .filter(|(_, it)| is_linkable(it.target))
            {
                probe.build_ahead(threads, false, None);
            }
            new_prover.build_crates()?;
            old_prover
                .build_crates()
                .map_err(|error| self.unusable(error))
        })?;

        let mut tested = Vec::new();
        if !tests.is_empty() {
            let today = as_committed(self.args, &mut new_prover, &tests, &spec)?;
            let (implementation, own) = today.history.clone().unwrap_or_default();
            let given = tests
                .iter()
                .map(|test: &Test| Some(Ok(test.clone())))
                .collect();
            let contenders = [
                Contender {
                    name: format!("{own} (here)"),
                    ..today
                },
                Contender {
                    name: self.wanted.to_owned(),
                    history: stored
                        .filter(|stored| *stored != own)
                        .map(|stored| (implementation, stored)),
                    attempts: in_rust(&mut old_prover, given)?,
                },
            ];
            let mut results = Results::of(&tests, &contenders);
            let differs = |(.., it): &(_, _, selftest_cases::implementations::Difference)| matches!(&it.actual[..], [one, other] if one.value != other.value);
            tested = std::mem::take(&mut results.differences)
                .into_iter()
                .filter(differs)
                .collect();
            tested.dedup_by_key(|(test, ..): &mut (&Test, _, _)| test.id.clone());
            comparison.lacks_tests = results.store(new, &ids, &Default::default());
        }
        let can_bisect = self.other.is_copy || old.is_plain();
        let mut pair = Pair {
            args: self.args,
            old: old_prover,
            new: new_prover,
            changes,
            survey: &survey,
            tests: &tests,
            can_bisect,
            outcome: Outcome::default(),
        };
        pair.compare(tested)?;
        if self.args.add_tests {
            keep::add_tests(
                new,
                (
                    &context,
                    &Known::load(workspace.root(), &survey.policy.literals),
                ),
                &pair.outcome,
            )?;
        }
        Ok(pair.outcome)
    }
}

fn open<'w>(workspace: &'w Workspace<'w>, reporter: &'w Reporter) -> Result<Project<'w>> {
    Project::open(Cargo::new(
        workspace,
        workspace.packages().next().expect("one is selected"),
        reporter,
    ))
}
