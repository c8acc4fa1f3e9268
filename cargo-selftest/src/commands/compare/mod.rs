//! `cargo selftest compare`: one suite on several implementations.

mod native;
mod results;
pub mod versions;

use std::collections::BTreeSet;

use itertools::Itertools;

use selftest_base::exit::{Error, Result, Status};
use selftest_base::text::plural;
use selftest_base::ty::last_segment;
use selftest_cases::check::health::run_if_fits;
use selftest_cases::check::reading::Reading;
use selftest_cases::executor::Fault;

use selftest_cases::implementations::{Attempt, retarget};
use selftest_cases::operation::values::read_type;
use selftest_cases::suite::Test;
use selftest_cases::suite::spec::{Implementation, Spec};
use selftest_events::reviewed::Reviewed;
use selftest_events::{Event, Reporter};
use selftest_host::probe::Probe;
use selftest_host::workspace::Workspace;
use selftest_workflow::project::{self, Project, Prover};

use self::results::Results;
use crate::cli::Compare;

/// An implementation, and what it did with each test. `None` marks a test that does not apply to it.
struct Contender {
    name: String,
    /// The implementation and the version that its results are stored under.
    history: Option<(String, String)>,
    attempts: Vec<Option<Attempt>>,
}

/// A test as an implementation is to run it, or why it cannot.
type Given = Option<std::result::Result<Test, String>>;

/// The spec, the tests that the command line names, and the ids of all the tests.
fn selected_tests(
    args: &Compare,
    project: &Project,
    is_service: &dyn Fn(&str) -> bool,
) -> Result<(Spec, Vec<Test>, BTreeSet<String>)> {
    let (spec, mut tests) = (project.load_spec()?, project.load_suite()?.tests);
    let is_unknown =
        |name: &&String| !is_service(name) && !tests.iter().any(|test| spec.selects(name, test));
    if let Some(name) = args.select.iter().find(is_unknown) {
        return Err(Error::usage(
            format!("no interface, set, group, operation or service is called `{name}`"),
            "`cargo selftest report` lists them",
        ));
    }
    let ids = tests.iter().map(|test| test.id.clone()).collect();
    tests.retain(|test| {
        !project.is_dormant(test)
            && (args.select.is_empty() || args.select.iter().any(|name| spec.selects(name, test)))
    });
    tests.sort_by_key(Test::title);
    Ok((spec, tests, ids))
}

pub fn run(args: &Compare, workspace: &Workspace, reporter: &Reporter) -> Result<Status> {
    let _lock = project::lock(workspace, reporter)?;
    let project = project::only_package(workspace, reporter)?;
    let (spec, tests, ids) = selected_tests(args, &project, &|_| false)?;
    if ids.is_empty() {
        return Err(Error::new(
            "there is no suite to compare with",
            "run `cargo selftest generate` or `import` first, or pass `--with VERSION`, which needs none",
        ));
    } else if args.of_trait.is_none() && rivals(&spec).next().is_none() {
        return Err(Error::usage(
            "there is no other implementation to compare with",
            "pass `--trait NAME` or `--with VERSION`, or import an XML descriptor that names one",
        ));
    }

    let probe_context = project.probe_context()?;
    let mut prover = Prover::new(&project, &probe_context, 0);
    let contenders = match &args.of_trait {
        Some(name) => of_trait(&mut prover, &tests, name)?,
        None => declared(args, &mut prover, &tests, &spec)?,
    };
    let mut results = Results::of(&tests, &contenders);
    let differences = std::mem::take(&mut results.differences);
    let (found, faults) = (
        differences.len(),
        differences
            .iter()
            .flat_map(|(.., it)| it.at_fault.clone())
            .counts(),
    );
    reporter.emit_all(
        differences
            .into_iter()
            .map(|(.., it)| Event::Reviewed(Reviewed::Difference(it))),
    );
    let is_undecided = results.store(&project, &ids, &faults);
    reporter.count("differences", found);
    let implementations = plural(contenders.len(), "implementation");
    reporter.status(
        "Finished",
        format!("{} among {implementations}", plural(found, "difference")),
    );
    Ok(match (found, is_undecided) {
        (0, false) => Status::Success,
        (0, true) => Status::Undecided,
        _ => Status::Failed,
    })
}

/// The implementations other than the one that the committed tests call.
fn rivals(spec: &Spec) -> impl Iterator<Item = &Implementation> {
    let all = spec.implementations.iter();
    all.filter(|found| Some(*found) != spec.main())
}

/// Runs one test on a probe that is prepared for it.
fn attempt(probe: &mut Probe, test: &Test) -> Result<Attempt> {
    let run = run_if_fits(probe, &test.case)?;
    Ok(run.and_then(|run| match &run.fault {
        Some(Fault::Attempt(attempt)) => Err(format!("it {attempt}")),
        _ => Ok(Reading::of(&test.case, &run)),
    }))
}

/// Runs the tests on today's Rust code.
fn in_rust(prover: &mut Prover, given: Vec<Given>) -> Result<Vec<Option<Attempt>>> {
    prover.prepare(given.iter().flatten().flatten())?;
    let mut one = |given: std::result::Result<Test, String>| match given {
        Ok(test) if prover.can_run(&test) => attempt(
            &mut prover.probes[prover.project.crate_of(&test).unwrap_or(0)],
            &test,
        ),
        Ok(_) => Ok(Err("it no longer fits the API".to_owned())),
        Err(reason) => Ok(Err(reason)),
    };
    given
        .into_iter()
        .map(|given| given.map(&mut one).transpose())
        .collect()
}

fn as_committed(
    args: &Compare,
    prover: &mut Prover,
    tests: &[Test],
    spec: &Spec,
) -> Result<Contender> {
    let (name, version) = prover.project.main_implementation(spec);
    let given = tests.iter().map(|test| Some(Ok(test.clone())));
    Ok(Contender {
        history: Some((name.clone(), args.label.clone().unwrap_or(version))),
        name,
        attempts: in_rust(prover, given.collect())?,
    })
}

fn of_trait(prover: &mut Prover, tests: &[Test], name: &str) -> Result<Vec<Contender>> {
    let project = prover.project;
    let types = project
        .crates
        .iter()
        .map(|found| (found, retarget::implementors(&found.subject, name)))
        .find(|(_, types)| types.len() > 1);
    let Some((found, types)) = types else {
        return Err(Error::usage(
            format!("no two types of the package implement a trait `{name}`"),
            "name the trait as the source does",
        ));
    };
    let subject = &found.subject;
    let is_in_trait = |id: &str| {
        let function = subject.function(id);
        function.is_some_and(|function| function.trait_name() == Some(last_segment(name)))
    };
    let own_type = |test: &Test| {
        let mut used = types
            .iter()
            .filter(|path| test.binary.as_deref() == found.binary() && retarget::uses(test, path));
        used.next()
            .filter(|_| used.next().is_none() && test.case.calls().any(is_in_trait))
            .copied()
            .filter(|own| retarget::retarget(subject, test, (own, own), Some(name)).is_ok())
    };
    let own_types: Vec<Option<&str>> = tests.iter().map(own_type).collect();
    let contender = |new: &&str| {
        let given = tests.iter().zip(&own_types).map(|(test, old)| {
            old.map(|old| retarget::retarget(subject, test, (old, new), Some(name)))
        });
        Ok(Contender {
            name: last_segment(new).to_owned(),
            history: None,
            attempts: in_rust(prover, given.collect())?,
        })
    };
    types.iter().map(contender).collect()
}

/// The test with the implementation's own type in the place of each that stands for one of its interfaces.
fn for_type(
    project: &Project,
    spec: &Spec,
    implementation: &Implementation,
    test: &Test,
) -> std::result::Result<Test, String> {
    let subject = &project.crates[project.crate_of(test).unwrap_or(0)].subject;
    let path = |name: &str| {
        let path = read_type(subject, name).path().map(str::to_owned);
        path.filter(|path| subject.index.types.contains_key(path))
            .ok_or_else(|| format!("the crate has no type `{name}`"))
    };
    let type_name = implementation.type_name.as_deref();
    let new = path(type_name.ok_or("its `Implementation` names no `Type`")?)?;
    let mut test = test.clone();
    let usual = spec.main().and_then(|main| main.type_name.as_deref());
    let standing_for = |interface: &'_ str| {
        let own = spec
            .type_for(interface)
            .filter(|own| Some(*own) != type_name);
        path(own.or(usual).unwrap_or(interface))
    };
    let interfaces = implementation.interfaces.iter().map(String::as_str);
    for interface in interfaces.chain(usual.filter(|_| implementation.interfaces.is_empty())) {
        let old = standing_for(interface)?;
        if old != new && retarget::uses(&test, &old) {
            test = retarget::retarget(subject, &test, (&old, &new), None)?;
        }
    }
    match retarget::uses(&test, &new) {
        true => Ok(test),
        false => Err(format!(
            "it makes nothing that `{}` could stand for",
            last_segment(&new)
        )),
    }
}

fn declared(
    args: &Compare,
    prover: &mut Prover,
    tests: &[Test],
    spec: &Spec,
) -> Result<Vec<Contender>> {
    let project = prover.project;
    let mut all = vec![as_committed(args, prover, tests, spec)?];
    for (attempt, test) in all[0].attempts.iter_mut().zip(tests) {
        attempt.take_if(|_| spec.main().is_some_and(|main| !spec.holds_to(main, test)));
    }
    for implementation in rivals(spec) {
        let held: Vec<Option<&Test>> = tests
            .iter()
            .map(|test| spec.holds_to(implementation, test).then_some(test))
            .collect();
        let attempts = if implementation.is_rust() {
            let retargeted = |test| for_type(project, spec, implementation, test);
            let given = held.iter().map(|test| test.map(retargeted));
            in_rust(prover, given.collect())?
        } else if implementation.is_c() {
            native::run(prover, implementation, &held)?
        } else {
            let reason = format!(
                "only Rust and C can be run, and not `{}`",
                implementation.language
            );
            held.iter()
                .map(|test| test.map(|_| Err(reason.clone())))
                .collect()
        };
        let label = args.label.as_ref().or(implementation.version.as_ref());
        let version = project.version_or(label.map(String::as_str));
        all.push(Contender {
            name: implementation.name.clone(),
            history: Some((implementation.name.clone(), version)),
            attempts,
        });
    }
    Ok(all)
}
