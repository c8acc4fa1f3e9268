//! `cargo selftest review`: the decisions that `generate` leaves to a person.

mod groups;
mod references;
mod renames;
mod walk;

use std::io::IsTerminal;

use selftest_base::exit::{Error, Result, Status};
use selftest_base::text::plural;
use selftest_cases::check::health::Health;
use selftest_cases::decision::Decision;
use selftest_cases::suite::{Standing, Suite, Test, is_same_name};
use selftest_events::Reporter;
use selftest_host::workspace::Workspace;
use selftest_workflow::causes::{self, Causes};
use selftest_workflow::decide::{self, Bulk, Order};
use selftest_workflow::project::{self, Audit, Project, Prover};
use selftest_workflow::standing::{self, demand};

use self::references::References;
use crate::cli::Review;

pub fn run(args: &Review, workspace: &Workspace, reporter: &Reporter) -> Result<Status> {
    let is_at_a_terminal =
        std::io::stdin().is_terminal() && std::io::stderr().is_terminal() && !reporter.is_json();
    let is_bare = !args.decides() && !args.list && args.standing.require.is_none();
    if !(args.interactive || (is_at_a_terminal && is_bare)) {
        return settle(args, args.orders(), Rest::Shown, workspace, reporter);
    }
    let (accept, orders) = walk::ask(workspace, reporter)?;
    let args_after = Review {
        accept,
        standing: args.standing,
        ..Review::default()
    };
    settle(&args_after, orders, Rest::Shown, workspace, reporter)
}

impl Review {
    fn decides(&self) -> bool {
        self.accept_all
            || self.accept_pending
            || self.drop.is_some()
            || !self.rename.is_empty()
            || !self.orders().is_empty()
    }

    fn orders(&self) -> Vec<Order> {
        let mut orders = Vec::new();
        let mut add = |name: &str, decision| {
            orders.push(Order {
                name: name.to_owned(),
                decision,
                seen: None,
            });
        };
        for name in &self.accept {
            add(name, Decision::Accept(Standing::WeakAccept));
        }
        for name in &self.verify {
            add(name, Decision::Accept(Standing::StrongAccept));
        }
        for [name, value] in self.correct.as_chunks().0 {
            let (name, result) = test_and_result(name);
            let value = value.clone();
            add(name, Decision::Correct { result, value });
        }
        for name in &self.reject {
            let (name, result) = test_and_result(name);
            let reason = self.reason.clone().unwrap_or_default();
            add(name, Decision::Reject { result, reason });
        }
        orders
    }
}

/// Splits `TEST#N` into the name of the test and that of one of its results.
fn test_and_result(name: &str) -> (&str, Option<String>) {
    match name.rsplit_once('#') {
        Some((test, result)) => (test, Some(result.to_owned())),
        None => (name, None),
    }
}

/// The packages, each with its suite, and the testlets. The caller holds the lock.
fn open<'a>(
    workspace: &'a Workspace,
    reporter: &'a Reporter,
) -> Result<(Vec<Project<'a>>, Vec<Suite>, References<'a>)> {
    let references = References::survey(workspace, reporter)?;
    // Testlets need no annotation.
    let open = if references.is_empty() {
        project::open_all
    } else {
        project::open_any
    };
    let load = |projects: &[Project]| -> Result<Vec<Suite>> {
        projects.iter().map(Project::load_suite).collect()
    };
    let projects = open(workspace, reporter)?;
    let suites = load(&projects)?;
    if suites.iter().any(|suite| !suite.tests.is_empty()) {
        let mounted = projects.into_iter().map(Project::with_mounts);
        let projects = mounted.collect::<Result<Vec<_>>>()?;
        // A new mount may give a test another unit.
        let suites = load(&projects)?;
        return Ok((projects, suites, references));
    }
    if references.is_empty() {
        return Err(Error::new(
            "there is no suite to review",
            "run `cargo selftest generate` first",
        ));
    }
    Ok((projects, suites, references))
}

/// Whether the tests that no decision is about are reported, and count for the status.
#[derive(Clone, Copy, PartialEq)]
pub enum Rest {
    Shown,
    Ignored,
}

/// Carries out the flags and the orders on the suite as it is now.
pub fn settle(
    args: &Review,
    orders: Vec<Order>,
    rest: Rest,
    workspace: &Workspace,
    reporter: &Reporter,
) -> Result<Status> {
    let _lock = project::lock(workspace, reporter)?;
    let (projects, mut suites, references) = open(workspace, reporter)?;
    let is_for_group = |order: &Order| {
        let mut tests = suites.iter().flat_map(|suite| &suite.tests);
        causes::is_group_name(&order.name) && !tests.any(|test| test.is_named(&order.name))
    };
    let (for_groups, mut orders): (Vec<_>, Vec<_>) = orders.into_iter().partition(is_for_group);
    check_orders(args, &orders, &suites, &references)?;
    renames::follow(&args.rename, &projects, &mut suites, reporter)?;
    let has_tests = suites.iter().any(|suite| !suite.tests.is_empty());
    let probe_context = has_tests.then(|| projects[0].probe_context()).transpose()?;
    let mut audited = Vec::new();
    for ((project, suite), probe_context) in projects
        .iter()
        .zip(suites)
        .zip(probe_context.iter().cycle())
    {
        let mut prover = Prover::new(project, probe_context, 0);
        let mut audit = prover.audit(suite)?;
        if let Some(names) = &args.drop {
            drop_cases(project, &mut audit, names)?;
        }
        let causes = Causes::find(&mut prover, &audit)?;
        audited.push((causes.groups(&audit), audit, causes, prover));
    }
    let groups = Vec::from_iter(
        audited
            .iter()
            .map(|(groups, audit, ..)| (&groups[..], audit)),
    );
    orders.extend(groups::for_each_test(&for_groups, &groups)?);
    let mut status = if references.decide(args)? || rest == Rest::Ignored {
        Status::Success
    } else {
        Status::Failed
    };
    let mut waiting = 0;
    for (groups, mut audit, mut causes, mut prover) in audited {
        let bulk = Bulk {
            accept_all: args.accept_all,
            accept_pending: args.accept_pending,
        };
        let (project, taken) = (
            prover.project,
            groups.iter().filter(|it| !it.open_tests(&audit).is_empty()),
        );
        let taken = Vec::from_iter(taken.map(|it| it.heading.title()));
        let decided = decide::carry_out(&mut prover, &mut audit, bulk, &orders)?;
        if args.decides() || !orders.is_empty() {
            project.apply(project.updates(&audit)?)?;
            causes.settle(project, &groups, &audit)?;
        }
        if args.accept_all && taken.len() > 1 {
            reporter.warn(
                format!(
                    "`--accept-all` took {} different changes:\n  {}",
                    taken.len(),
                    taken.join("\n  ")
                ),
                format!(
                    "if you did not mean them all, restore `{}` from git",
                    project.shown(&project.suite_dir())
                ),
            );
        }
        if decided.is_refused {
            status = Status::Usage;
        }
        if rest == Rest::Shown {
            let is_confirmed = demand(&audit.tests, args.standing.require, reporter);
            waiting += list_waiting(&audit, args, reporter);
            // A test that the reviewer has just made fail is not reported back to them.
            audit.take(|test, _| decided.ruled_out.contains(&test.id));
            causes.report(&audit, reporter);
            if status == Status::Success && !(audit.is_clean() && is_confirmed) {
                status = Status::Failed;
            }
        }
    }
    if rest == Rest::Ignored {
        return Ok(status);
    }
    reporter.count("pending", waiting);
    match waiting {
        0 if status == Status::Success => reporter.status("Finished", "nothing waits for review"),
        1.. if args.standing.require.is_none() => reporter.note(format!(
            "nobody has looked at the results of {}; `cargo selftest review` in a terminal walks through them",
            plural(waiting, "test")
        )),
        _ => {}
    }
    Ok(status)
}

/// Refuses a name that matches nothing, and a decision that does not fit what it names.
fn check_orders(
    args: &Review,
    orders: &[Order],
    suites: &[Suite],
    references: &References,
) -> Result<()> {
    let tests = || suites.iter().flat_map(|suite| &suite.tests);
    let named = |name: &str| tests().filter(|test| test.is_named(name)).count();
    let ordered = orders.iter().map(|order| &order.name);
    for name in ordered.chain(args.drop.iter().flatten()) {
        if named(name) == 0 && !references.has(name) {
            return Err(Error::usage(
                format!("no test or service of the suite is called `{name}`"),
                "use a name as `generate` or `run` prints it",
            ));
        }
    }
    for Order { name, decision, .. } in orders {
        match (named(name), decision) {
            (0, decision) if *decision != Decision::Accept(Standing::WeakAccept) => {
                return Err(Error::usage(
                    format!(
                        "`{name}` is a testlet, whose reference run can only be accepted or dropped"
                    ),
                    "use `--accept`",
                ));
            }
            (count @ 2.., Decision::Correct { .. } | Decision::Reject { .. }) => {
                return Err(Error::usage(
                    format!("`{name}` names {count} tests"),
                    "name one, as `cargo selftest review --list` does",
                ));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Returns how many tests hold and wait for a person.
fn list_waiting(audit: &Audit, args: &Review, reporter: &Reporter) -> usize {
    let holding = audit
        .with_health()
        .filter(|(_, health)| **health == Health::Holds);
    let mut waiting: Vec<&Test> = holding
        .map(|(test, _)| test)
        .filter(|test| test.lowest_standing() <= Standing::Pending)
        .collect();
    // They would bury a failure.
    let is_wanted = audit.is_clean() || reporter.is_json() || reporter.output().verbose;
    if args.list && args.standing.require.is_none() && is_wanted {
        standing::list(&mut waiting, reporter);
    }
    waiting.len()
}

/// Drops the named tests. With no names, it drops the stale ones that no person wrote or ruled on.
fn drop_cases(project: &Project, audit: &mut Audit, names: &[String]) -> Result<()> {
    let reporter = project.cargo.reporter;
    let dropped = audit.take(|test, health| match names {
        [] => matches!(health, Health::Stale(_)) && !test.is_decided(),
        names => names.iter().any(|name| test.is_named(name)),
    });
    for (test, _) in &dropped {
        let follows = |other: &&Test| {
            let mut predecessors = other.filing.pre.iter();
            predecessors.any(|name| is_same_name(name, &test.title()))
        };
        if let Some(other) = audit.tests.iter().find(follows) {
            return Err(Error::usage(
                format!("`{}` is a predecessor of `{}`", test.title(), other.title()),
                "drop that one too, or edit it first; nothing was dropped",
            ));
        }
    }
    for (test, _) in &dropped {
        reporter.status("Dropped", test.full_name());
    }
    reporter.count("dropped", dropped.len());
    for (test, _) in audit
        .with_health()
        .filter(|(_, health)| names.is_empty() && matches!(health, Health::Stale(_)))
    {
        reporter.note(format!(
            "a person wrote or ruled on `{0}`, so it goes only by name: `--drop {0}`",
            test.full_name()
        ));
    }
    audit
        .models
        .retain(|model| !project.crates.iter().any(|found| found.has_lost(model)));
    Ok(())
}
