//! A package with its probes: checks committed tests, and turns cases into new ones.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use selftest::recording::Policy;
use selftest_base::exit::{Error, Result};
use selftest_base::files;
use selftest_cases::check::health::{self, Health};
use selftest_cases::check::reading::Reading;
use selftest_cases::executor::{Executor, Runner, side_by_side};
use selftest_cases::suite::{self, Model, Suite, Test, naming, table};
use selftest_events::Reporter;
use selftest_host::build::guest;
use selftest_host::probe::{Probe, ProbeContext, Supplied};
use selftest_host::sandbox::{self, Sandbox, Unavailable};
use selftest_host::workspace::{Disposable, Workspace, is_linkable};
use selftest_source::index::Survey;

use super::Project;
use super::prove::Refusals;

pub struct Prover<'a> {
    pub project: &'a Project<'a>,
    pub probe_context: &'a ProbeContext,
    /// One for each of the project's crates.
    pub probes: Vec<Probe<'a>>,
    pub seed: u64,
    /// The tests that have failed in some run of a proof, old ones too.
    pub failed: RefCell<Refusals>,
}

/// The committed tests, each with how it stands against today's code.
pub struct Audit {
    pub tests: Vec<Test>,
    pub health: Vec<Health>,
    pub models: Vec<Model>,
}

pub fn probe_context(
    workspace: &Workspace,
    reporter: &Reporter,
    survey: &Survey,
) -> Result<ProbeContext> {
    if cfg!(not(unix)) {
        return Err(Error::new(
            "calls can be replayed only on Linux and macOS",
            "run this command in WSL; the suite that it writes runs anywhere",
        ));
    }
    let scratch = workspace.scratch();
    let guests = reporter.progress("Preparing", None, |_| {
        guest::build(&workspace.shared_scratch())
    })?;
    let mut disposable = Disposable::default();
    for package in workspace.packages() {
        let Disposable { servers, variables } = workspace.settings(package)?.disposable;
        disposable.servers.extend(servers);
        disposable.variables.extend(variables);
    }
    let values = (disposable.variables.iter())
        .filter_map(|name| Some((name.clone(), std::env::var(name).ok()?)));
    let supplied = Supplied::new(
        values,
        &Vec::from_iter(disposable.servers.iter().map(|server| server.port())),
    );
    let library = guests.probe.clone();
    let sandbox = Sandbox::new(
        scratch.join("empty"),
        guests,
        survey.policy.literals.iter(),
        disposable,
    )?;
    if let Some(Unavailable { cause, help }) = sandbox::lack() {
        reporter.warn(
            format!("replayed code cannot be confined here, so only services that the source shows to be free of I/O are run: {cause}"),
            format!("to replay the others too, {help}"),
        );
    }
    let binary_stub = scratch.join("stub.rs");
    files::write(&binary_stub, "fn main() {}\n")?;
    Ok(ProbeContext {
        sandbox,
        library,
        binary_stub,
        supplied,
        policy: Policy {
            literals: BTreeSet::new(),
            ..survey.policy.clone()
        }
        .encode(),
    })
}

impl<'a> Prover<'a> {
    pub fn new(project: &'a Project<'a>, probe_context: &'a ProbeContext, seed: u64) -> Prover<'a> {
        let probes = project
            .crates
            .iter()
            .map(|found| Probe::new(project.cargo, &found.subject, found.target, probe_context));
        Prover {
            project,
            probe_context,
            probes: probes.collect(),
            seed,
            failed: RefCell::default(),
        }
    }

    /// The crate that can run the test in this build, or how the test stands without being run.
    fn runner_of(&self, test: &Test) -> std::result::Result<usize, Health> {
        if self.project.is_dormant(test) {
            return Err(Health::Holds);
        }
        let position = self
            .project
            .crate_of(test)
            .ok_or_else(|| Health::Stale("the package no longer has its crate".to_owned()))?;
        let subject = &self.project.crates[position].subject;
        let is_mounted = test.case.scope.as_ref().is_none_or(|path| {
            let module = subject.index.modules.get(path);
            module.is_some_and(|module| !module.mounts.is_empty())
        });
        match health::missing_call(subject, &test.case) {
            Some(call) => Err(Health::Stale(format!(
                "`{call}` is gone, skipped or out of its reach"
            ))),
            None if self.project.is_plain() && test.case.needs_runtime() => Err(Health::Stale(
                "it needs the attributes that `cargo selftest init` adds".to_owned(),
            )),
            None if !is_mounted => Err(Health::Stale(
                "its module has no `selftest::mount!` line".to_owned(),
            )),
            None => Ok(position),
        }
    }

    /// Builds each library for its probe, so that an error in it is told before any other.
    pub fn build_crates(&mut self) -> Result<()> {
        let libraries = self
            .probes
            .iter_mut()
            .zip(&self.project.crates)
            .filter(|(_, it)| is_linkable(it.target));
        libraries
            .into_iter()
            .try_for_each(|(probe, _)| probe.build_crate())
    }

    pub fn can_run(&self, test: &Test) -> bool {
        self.runner_of(test).is_ok()
    }

    /// Does `work` with each test, or tells how it stands if it cannot run. The probes must be prepared for them.
    fn run_each<R: Send>(
        &mut self,
        tests: &[Test],
        work: impl Fn(&mut dyn Runner, &Test) -> Result<R> + Sync,
    ) -> Result<Vec<std::result::Result<R, Health>>> {
        let runners = Vec::from_iter(tests.iter().map(|test| self.runner_of(test)));
        let mut results = BTreeMap::new();
        for (position, probe) in self.probes.iter_mut().enumerate() {
            let own = runners.iter().positions(|runner| *runner == Ok(position));
            let (scenarios, calls): (Vec<_>, Vec<_>) =
                own.partition(|at| tests[*at].case.is_scenario());
            results.extend(side_by_side(probe, calls, |runner, at| {
                Ok((at, work(runner, &tests[at])?))
            })?);
            for at in scenarios {
                results.insert(at, work(probe, &tests[at])?);
            }
        }
        let mut results = results.into_values();
        Ok(runners
            .into_iter()
            .filter_map(|runner| runner.map(|_| results.next()).transpose())
            .collect())
    }

    /// What today's code does with each test that can run. The probes must be prepared for them.
    pub fn read_all(&mut self, tests: &[Test]) -> Result<Vec<Option<Reading>>> {
        let readings = self.run_each(tests, |runner, test| {
            Ok(health::run_if_fits(runner, &test.case)?
                .ok()
                .map(|run| Reading::of(&test.case, &run)))
        })?;
        Ok(readings
            .into_iter()
            .map(|reading| reading.ok().flatten())
            .collect())
    }

    pub fn read(&mut self, test: &Test) -> Result<Option<Reading>> {
        Ok(self.read_all(std::slice::from_ref(test))?.pop().flatten())
    }

    pub fn prepare<'t>(&mut self, tests: impl Iterator<Item = &'t Test>) -> Result<()> {
        let mut placed = Vec::new();
        for test in tests {
            let Ok(position) = self.runner_of(test) else {
                continue;
            };
            if test.filing.title.is_some() {
                self.probes[position].trust(&test.case);
            }
            if test.case.is_scenario()
                && test.case.needs_runtime()
                && self.probes[position].answers().is_empty()
            {
                let (models, binary) = (
                    self.project.load_suite()?.models,
                    test.binary.as_deref().unwrap_or_default(),
                );
                self.probes[position].set_answers(suite::scenario::answers_of(&models, binary));
            }
            placed.push((position, &test.case));
        }
        for (position, probe) in self.probes.iter_mut().enumerate() {
            let own = placed.iter().filter(|(at, _)| *at == position);
            probe.prepare(&mut own.map(|(_, case)| *case))?;
        }
        Ok(())
    }

    pub fn audit(&mut self, Suite { tests, mut models }: Suite) -> Result<Audit> {
        self.prepare(tests.iter())?;
        let health =
            self.project
                .cargo
                .reporter
                .progress("Checking", Some(tests.len()), |bar| {
                    self.run_each(&tests, |runner, test| {
                        bar.inc(1);
                        health::health(runner, &test.case)
                    })
                })?;
        let health = health
            .into_iter()
            .map(|health| health.unwrap_or_else(|standing| standing));
        let mut checked = Vec::from_iter(health.zip(tests));

        // An answer that no longer compiles would break the binary.
        for model in &mut models {
            let probes = self.project.crates.iter().zip(&self.probes);
            let mut own = probes.filter(|(found, _)| found.binary() == model.binary.as_deref());
            let answers = own.next().map_or(&[][..], |(_, probe)| probe.answers());
            model.answers.retain(|answer| answers.contains(answer));
        }
        // Where a merge left two versions of a case, a person's decision stays, and else the one that holds.
        checked.sort_by_key(|(health, test)| {
            let firmness = (test.rejected.is_some(), test.standings().max());
            let decision = Reverse(test.is_decided().then_some(firmness));
            (
                test.id.clone(),
                decision,
                *health != Health::Holds,
                Reverse(test.lowest_standing()),
            )
        });
        for ((_, kept), (_, other)) in checked.iter().tuple_windows() {
            if kept.id == other.id && other.is_overruled_by(kept) {
                let file = self.project.suite_dir().join(format!("{}.json", kept.unit));
                let (title, file) = (kept.title(), self.project.shown(&file));
                return Err(Error::new(
                    format!("both sides of a merge have ruled on `{title}`, and they differ"),
                    format!("keep the right lines of that case in `{file}`, then run this again"),
                ));
            }
        }
        checked.dedup_by_key(|(_, test)| test.id.clone());
        let (health, mut tests): (Vec<_>, Vec<Test>) = checked.into_iter().unzip();
        for (test, health) in tests.iter_mut().zip(&health) {
            // The code gives what it gave before the change that was rejected.
            if *health == Health::Holds
                && !self.project.is_dormant(test)
                && !test.case.has_rejected()
            {
                test.rejected = None;
            }
        }
        naming::make_unique(&mut tests);
        Ok(Audit {
            tests,
            health,
            models,
        })
    }
}

impl Audit {
    /// An audit for a suite that is written without being run. A test that had no Rust before gets
    /// none, unless it is `fresh`.
    pub fn unchecked(
        project: &Project,
        Suite { tests, models }: Suite,
        fresh: &dyn Fn(&Test) -> bool,
    ) -> Audit {
        let units: BTreeSet<&str> = tests.iter().map(|test| &*test.unit).collect();
        let source = |unit: &str| {
            std::fs::read_to_string(project.suite_dir().join(format!("{unit}.rs"))).ok()
        };
        let functions =
            |text: String| BTreeSet::from_iter(table::test_names(&text).map(str::to_owned));
        let written: BTreeMap<&str, BTreeSet<String>> = units
            .into_iter()
            .filter_map(|unit| Some((unit, functions(source(unit)?))))
            .collect();
        let health = |test: &Test| {
            let has_calls = |subject| health::missing_call(subject, &test.case).is_none();
            let fits = project.is_dormant(test) || project.subject_of(test).is_some_and(has_calls);
            let names = written.get(&*test.unit);
            let had_rust = names.is_none_or(|names| names.contains(&test.name));
            match fresh(test) || (fits && had_rust) {
                true => Health::Holds,
                false => Health::Stale(String::new()),
            }
        };
        Audit {
            health: tests.iter().map(health).collect(),
            tests,
            models,
        }
    }

    /// Adds tests that have just been proved.
    pub fn add_holding(&mut self, tests: Vec<Test>) {
        self.health.extend(tests.iter().map(|_| Health::Holds));
        self.tests.extend(tests);
    }

    pub fn remove(&mut self, id: &str) {
        if let Some(position) = self.tests.iter().position(|test| test.id == id) {
            self.tests.remove(position);
            self.health.remove(position);
        }
    }

    /// Removes the tests that are `chosen`, and returns them.
    pub fn take(&mut self, chosen: impl Fn(&Test, &Health) -> bool) -> Vec<(Test, Health)> {
        let all = self.tests.drain(..).zip(self.health.drain(..));
        let (taken, kept): (Vec<_>, Vec<_>) = all.partition(|(test, health)| chosen(test, health));
        (self.tests, self.health) = kept.into_iter().unzip();
        taken
    }

    pub fn with_health(&self) -> impl Iterator<Item = (&Test, &Health)> {
        self.tests.iter().zip(&self.health)
    }

    /// The tests that get Rust: those that still fit the API, and have a result to check.
    pub fn rendered(&self) -> Vec<&Test> {
        self.with_health()
            .filter(|(test, health)| {
                !matches!(health, Health::Stale(_)) && test.asserts_something()
            })
            .map(|(test, _)| test)
            .collect()
    }

    /// The tests of a crate's functions that can run in this build.
    pub fn running(&self, project: &Project, position: usize) -> Vec<&Test> {
        let mut tests = self.rendered();
        tests.retain(|test| {
            project.crate_of(test) == Some(position)
                && !project.is_dormant(test)
                && !test.case.is_scenario()
        });
        tests
    }

    pub fn is_clean(&self) -> bool {
        self.health.iter().all(|health| *health == Health::Holds)
    }

    /// The services of a crate that its tests call directly.
    pub fn tested_services(&self, binary: Option<&str>) -> BTreeSet<&str> {
        let tests = self
            .rendered()
            .into_iter()
            .filter(|test| test.binary.as_deref() == binary);
        tests.flat_map(|test| test.case.calls()).collect()
    }
}
