//! `cargo selftest review`: the decisions that `generate` leaves to a person.

mod references;

use std::collections::BTreeSet;

use self::references::References;
use super::project::{self, Audit, Bench, Project};
use crate::cli::Review;
use crate::exit::{Error, Result, Status};
use crate::index;
use crate::oracle::{self, check::Health};
use crate::report::{Reporter, plural};
use crate::subject::Subject;
use crate::suite::{Standing, Suite, Test, naming, rename};
use crate::ty::{joined, last_segment};
use crate::workspace::Workspace;

pub fn run(args: &Review, workspace: &Workspace, reporter: &Reporter) -> Result<Status> {
    let _lock = project::lock(workspace, reporter)?;
    let references = References::survey(workspace, reporter)?;
    // Testlets need no annotation.
    let open = if references.is_empty() {
        project::open_all
    } else {
        project::open_any
    };
    let projects: Vec<Project> = open(workspace, reporter)?
        .into_iter()
        .map(Project::with_mounts)
        .collect::<Result<_>>()?;
    let mut suites: Vec<Suite> = projects
        .iter()
        .map(Project::load_suite)
        .collect::<Result<_>>()?;
    let has_suite = suites.iter().any(|suite| !suite.tests.is_empty());
    if !has_suite && references.is_empty() {
        return Err(Error::new(
            "there is no suite to review",
            "run `cargo selftest generate` first",
        ));
    }
    for name in args.accept.iter().chain(args.drop.iter().flatten()) {
        if !references.has(name)
            && !suites
                .iter()
                .flat_map(|suite| &suite.tests)
                .any(|test| is_named(test, name))
        {
            return Err(usage(
                format!("no test or service of the suite is called `{name}`"),
                "use a name as `generate` or `run` prints it",
            ));
        }
    }
    for [old, new] in args.rename.as_chunks().0 {
        let counts = projects
            .iter()
            .zip(&mut suites)
            .map(|(project, suite)| follow_rename(project, suite, old, new));
        match counts.sum::<Result<usize>>()? {
            // A search and replace over the whole package has done it already.
            0 if suites
                .iter()
                .flat_map(|suite| &suite.tests)
                .flat_map(|test| test.case.calls().chain(test.case.expected_calls()))
                .any(|call| rename::is_called(call, new)) =>
            {
                reporter.note(format!("the suite calls `{new}` already"));
            }
            0 => {
                return Err(usage(
                    format!("no test calls or names `{old}`"),
                    "give the old name as `generate` prints it after `Stale`",
                ));
            }
            count => reporter.status(
                "Renamed",
                format!("`{old}` to `{new}` in {}", plural(count, "test")),
            ),
        }
    }
    let is_clean = references.decide(args)?
        & (!has_suite || decide(args, &projects, suites, workspace, reporter)?);
    if !is_clean {
        return Ok(Status::Failed);
    }
    reporter.status("Finished", "every test holds, and nothing waits for review");
    Ok(Status::Success)
}

/// Returns whether nothing is left to decide.
fn decide(
    args: &Review,
    projects: &[Project],
    suites: Vec<Suite>,
    workspace: &Workspace,
    reporter: &Reporter,
) -> Result<bool> {
    let lab = project::open_lab(workspace, reporter, &index::survey(workspace)?)?;
    let (mut is_clean, mut needs_recording) = (true, false);
    for (project, suite) in projects.iter().zip(suites) {
        let mut bench = Bench::new(project, &lab, 0);
        let mut audit = bench.audit(suite)?;
        if let Some(names) = &args.drop {
            let dropped = take(&mut audit, |test, health| {
                if names.is_empty() {
                    matches!(health, Health::Stale(_))
                } else {
                    names.iter().any(|name| is_named(test, name))
                }
            });
            dropped
                .iter()
                .for_each(|(test, _)| reporter.status("Dropped", test.full_name()));
            reporter.count("dropped", dropped.len());
            audit
                .models
                .retain(|model| !project.crates.iter().any(|found| found.has_lost(model)));
        }
        let is_chosen =
            |test: &Test| args.accept_all || args.accept.iter().any(|name| is_named(test, name));
        // Only the provider can say what it answers to the new calls.
        let outdated = take(&mut audit, |test, health| {
            health.makes_other_calls() && is_chosen(test)
        });
        for (test, _) in &outdated {
            reporter.status(
                "Dropped",
                format!("{}, whose outgoing calls changed", test.full_name()),
            );
        }
        needs_recording |= !outdated.is_empty();
        reporter.count("dropped", outdated.len());
        let changed = take(&mut audit, |test, health| {
            matches!(health, Health::Changed { .. }) && is_chosen(test)
        });
        accept(&mut bench, &mut audit, changed)?;
        if args.accept_all
            || args.drop.is_some()
            || !args.accept.is_empty()
            || !args.rename.is_empty()
        {
            project.apply(project.updates(&audit)?)?;
        }
        audit.report(reporter);
        is_clean &= audit.is_clean();
    }
    if needs_recording {
        reporter.note("the new calls need new answers: repeat any `cargo selftest record -- COMMAND`, then run `cargo selftest generate`");
    }
    Ok(is_clean)
}

fn usage(cause: String, help: impl Into<String>) -> Error {
    Error::new(cause, help).with_status(Status::Usage)
}

fn is_named(test: &Test, name: &str) -> bool {
    test.id == name
        || rename::is_called(&test.full_name(), name)
        || rename::is_called(&test.case.service, name)
}

/// Removes the tests that are `chosen`, and returns them.
fn take(audit: &mut Audit, chosen: impl Fn(&Test, &Health) -> bool) -> Vec<(Test, Health)> {
    let (taken, kept): (Vec<_>, Vec<_>) = audit
        .tests
        .drain(..)
        .zip(audit.health.drain(..))
        .partition(|(test, health)| chosen(test, health));
    (audit.tests, audit.health) = kept.into_iter().unzip();
    taken
}

/// Makes each oracle anew, since a result may have changed its shape. A test that cannot be proved stays as it was.
fn accept(bench: &mut Bench, audit: &mut Audit, changed: Vec<(Test, Health)>) -> Result<()> {
    let (project, reporter) = (bench.project, bench.project.cargo.reporter);
    let holding = audit
        .with_health()
        .filter(|(_, health)| **health == Health::Holds)
        .map(|(test, _)| test.clone());
    let (holding, mut all, known): (Vec<Test>, _, _) =
        (holding.collect(), audit.tests.clone(), audit.tests.len());
    let mut refusals = std::collections::BTreeMap::new();
    for (position, probe) in bench.probes.iter_mut().enumerate() {
        let tests = || {
            changed
                .iter()
                .map(|(test, _)| test)
                .filter(|test| project.crate_of(test) == Some(position))
        };
        let outcomes = oracle::complete(
            &project.crates[position].subject,
            probe,
            tests().map(|test| oracle::Order {
                case: test.case.skeleton(),
                may_panic: true,
                watched: oracle::watched_by(&test.case),
            }),
            oracle::Prying::Allowed,
        )?;
        for (test, outcome) in tests().zip(outcomes) {
            match outcome {
                Ok(oracle::Completed { case, masked }) => {
                    // A name that tells the result must follow it. One that a person chose stays.
                    let name = if test.name.starts_with(&naming::name(&test.case)) {
                        naming::name(&case)
                    } else {
                        test.name.clone()
                    };
                    all.push(Test {
                        name,
                        standing: Standing::WeakAccept,
                        allow: Vec::new(),
                        masked,
                        case,
                        ..test.clone()
                    });
                }
                Err(reject) => drop(refusals.insert(test.id.clone(), reject)),
            }
        }
    }
    naming::make_unique(&mut all);
    let mut accepted = all.split_off(known);
    refusals.extend(bench.prove(&holding.iter().collect::<Vec<_>>(), &mut accepted)?);
    reporter.count("accepted", accepted.len());
    for (old, health) in changed {
        let new = accepted.iter().find(|test| test.id == old.id);
        match (new, refusals.get(&old.id)) {
            (Some(new), _) if new.name != old.name => {
                reporter.status("Accepted", format!("{}, now {}", old.full_name(), new.name))
            }
            (Some(_), _) => reporter.status("Accepted", old.full_name()),
            (None, reject) => reporter.warn(
                format!(
                    "`{}` has no new result to accept: {}",
                    old.full_name(),
                    reject.map_or("", |reject| &reject.reason)
                ),
                format!(
                    "fix the code, or run `cargo selftest review --drop {}` and generate from a new recording",
                    old.full_name()
                ),
            ),
        }
        audit
            .health
            .push(if new.is_some() { Health::Holds } else { health });
        audit.tests.push(new.cloned().unwrap_or(old));
    }
    naming::make_unique(&mut audit.tests);
    Ok(())
}

/// Returns how many of the tests it changed.
fn follow_rename(
    project: &Project,
    Suite { tests, models }: &mut Suite,
    old: &str,
    new: &str,
) -> Result<usize> {
    let mut count = 0;
    for found in &project.crates {
        let subject = &found.subject;
        let own: Vec<Test> = tests
            .iter()
            .filter(|test| test.binary.as_deref() == found.binary())
            .cloned()
            .collect();
        let calls: BTreeSet<&str> = own
            .iter()
            .flat_map(|test| test.case.calls().chain(test.case.expected_calls()))
            .filter(|call| rename::is_called(call, old))
            .collect();
        let gone: Vec<&str> = calls
            .iter()
            .copied()
            .filter(|call| subject.function(call).is_none())
            .collect();
        // A deprecated alias may have stayed behind under the old name.
        let calls = if gone.is_empty() {
            calls.into_iter().collect()
        } else {
            gone
        };
        let functions: Vec<_> = calls
            .into_iter()
            .map(|call| Ok((call, successor(subject, call, new)?)))
            .collect::<Result<_>>()?;
        let mut types = Vec::new();
        for path in rename::types_in(&own).into_iter().filter(|path| {
            last_segment(path) == last_segment(old) && !subject.index.types.contains_key(path)
        }) {
            let known = subject
                .index
                .types
                .keys()
                .chain(subject.index.traits.keys());
            types.push((
                path,
                only(
                    known
                        .filter(|known| last_segment(known) == last_segment(new))
                        .collect(),
                    new,
                    |path| path.replace("crate::", ""),
                )?,
            ));
        }
        for test in tests
            .iter_mut()
            .filter(|test| test.binary.as_deref() == found.binary())
        {
            let by_function = functions
                .iter()
                .filter(|(old, new)| rename::function(test, old, new))
                .count();
            let by_type = types
                .iter()
                .filter(|(old, new)| rename::ty(test, old, new, subject))
                .count();
            count += usize::from(by_function + by_type > 0);
            project.rehome(test);
        }
        let new_id = |id: &str| match functions.iter().find(|(old, _)| *old == id) {
            Some((_, new)) => new.id.clone(),
            None => types.iter().fold(id.to_owned(), |id, (old, new)| {
                rename::id_after(&id, old, new, subject)
            }),
        };
        for model in models
            .iter_mut()
            .filter(|model| model.binary.as_deref() == found.binary())
        {
            model.rename(&new_id);
            project.rehome_model(model);
        }
    }
    Ok(count)
}

/// The function called `new`, preferably of the same type or module as the old one.
fn successor<'a>(subject: &'a Subject, old: &str, new: &str) -> Result<&'a index::Function> {
    let named: Vec<_> = subject
        .index
        .functions
        .iter()
        .filter(|function| rename::is_called(&function.id, new))
        .collect();
    let owner = |id: &str| id.rsplit_once("::").map(|(owner, _)| owner.to_owned());
    let siblings: Vec<_> = named
        .iter()
        .copied()
        .filter(|function| owner(&function.id) == owner(old))
        .collect();
    only(
        if siblings.is_empty() { named } else { siblings },
        new,
        |function| function.id.clone(),
    )
}

fn only<T: Copy>(found: Vec<T>, name: &str, show: impl Fn(T) -> String) -> Result<T> {
    match found.as_slice() {
        [only] => Ok(*only),
        [] => Err(usage(
            format!("the crate has nothing called `{name}`"),
            "rename it in the source first; nothing was changed",
        )),
        several => Err(usage(
            format!("`{name}` could be several things"),
            format!(
                "choose one of: {}",
                joined(several.iter().map(|&item| show(item)), ", ")
            ),
        )),
    }
}
