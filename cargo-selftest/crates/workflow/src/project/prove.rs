//! Runs new tests alone and with the others, and keeps those that always pass.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use selftest_base::exit::{Error, Result};
use selftest_base::parallel;
use selftest_cases::executor::ENVIRONMENTS;
use selftest_cases::subject::Reject;
use selftest_cases::suite::Test;
use selftest_host::build::{Built, Cargo};

use super::stage::Depth;
use super::{Ended, Harness, Prover};

const TIMEOUT_TOGETHER: Duration = Duration::from_secs(120);

/// Why each test was refused, by its id.
pub type Refusals = BTreeMap<String, Reject>;

impl Prover<'_> {
    /// Takes out of `new` what is not proved beside `old`, and notes the lints and features that the rest needs.
    pub fn prove(&self, old: &[&Test], new: &mut Vec<Test>) -> Result<Refusals> {
        // A scenario has a process of its own, and was proved as it got its expected results.
        let scenarios = Vec::from_iter(new.extract_if(.., |test| test.case.is_scenario()));
        let old = &Vec::from_iter(old.iter().copied().filter(|test| !test.case.is_scenario()));
        let project = self.project;
        let gate = |tests: &mut [Test], features: &BTreeSet<String>| {
            for test in tests {
                test.features = project.essential(features);
            }
        };
        gate(new, &project.features);
        let mut failed = self.failed.borrow_mut();
        let mut refusals = Refusals::new();
        new.retain(|test| {
            failed
                .get(&test.id)
                .map(|why| refusals.insert(test.id.clone(), why.clone()))
                .is_none()
        });
        refusals.extend(self.prove_with(project.cargo, old, new, &mut failed)?);
        // A test that needs none of the extra features should also run under a plain `cargo test`.
        let default = project.implied_by("default");
        if default.is_subset(&project.features) && default != project.features && !new.is_empty() {
            let mut plain = new.clone();
            gate(&mut plain, &default);
            let cargo = Cargo {
                default_features: true,
                ..project.cargo
            };
            // With other features, a failure only says that the test needs its own.
            let mut ignored = Refusals::new();
            if self
                .prove_with(cargo, &[], &mut plain, &mut ignored)
                .is_ok()
            {
                for proved in plain {
                    new.iter_mut()
                        .filter(|test| test.id == proved.id)
                        .for_each(|test| test.clone_from(&proved));
                }
            }
        }
        new.extend(scenarios);
        Ok(refusals)
    }

    /// Proves `new` in the build that `cargo` makes, and adds each test that fails to `failed`.
    fn prove_with(
        &self,
        cargo: Cargo,
        old: &[&Test],
        new: &mut Vec<Test>,
        failed: &mut Refusals,
    ) -> Result<Refusals> {
        let mut refusals = Refusals::new();
        let mut passed_alone = BTreeSet::new();
        loop {
            let mut not_compiling = Refusals::new();
            let built = self.build_staged(cargo, (old, new), &mut not_compiling, Depth::Build)?;
            // A later pass may pick the same case, which then needs no build.
            failed.extend(not_compiling.clone());
            refusals.extend(not_compiling);
            let Some(built) = built else { break };
            let refused = self.run_all(&built, old, new, &mut passed_alone, failed)?;
            if refused.is_empty() {
                break;
            }
            refusals.extend(refused);
            new.retain(|test| !refusals.contains_key(&test.id));
        }
        Ok(refusals)
    }

    /// Runs each test by itself, once in each environment. An error says why it could not be run.
    pub fn try_alone(
        &self,
        tests: &mut [Test],
    ) -> Result<Vec<std::result::Result<Vec<Ended>, String>>> {
        let project = self.project;
        // They are built without the rest of the suite, in the place of its units.
        let staged = |(number, test): (usize, &Test)| {
            let modules = &project.subject_of(test)?.index.modules;
            let unit = test.case.scope.as_ref().map_or(Some("staged"), |module| {
                Some(modules.get(module)?.mounts.first()?)
            })?;
            Some(Test {
                id: number.to_string(),
                name: format!("case_{number}"),
                unit: unit.to_owned(),
                features: Vec::new(),
                ..test.clone()
            })
        };
        let mut staged = Vec::from_iter(tests.iter().enumerate().filter_map(staged));
        let mut refusals = Refusals::new();
        let built = self.build_staged(
            project.cargo,
            (&[], &mut staged),
            &mut refusals,
            Depth::Build,
        )?;
        let why_not = |number: usize| {
            refusals.get(&number.to_string()).map_or(
                "its module is not part of a test build".to_owned(),
                |reject| reject.reason.clone(),
            )
        };
        let mut all: Vec<_> = (0..tests.len())
            .map(|number| Err(why_not(number)))
            .collect();
        let staged = Vec::from_iter(&staged);
        let Some(built) = built else { return Ok(all) };
        let reporter = project.cargo.reporter;
        for (harness, named) in self.harnesses(&built, &staged)? {
            reporter.progress("Confirming", Some(named.len()), |bar| {
                for (name, test) in bar.wrap_iter(named.iter()) {
                    let number: usize = test.id.parse().expect("its id is its position");
                    tests[number].allow.clone_from(&test.allow);
                    tests[number].features = project.extra_features();
                    let runs = (0..ENVIRONMENTS).map(|at| harness.run(at, &[], &[name]));
                    all[number] = Ok(runs.collect::<Result<_>>()?);
                }
                Ok(())
            })?;
        }
        Ok(all)
    }

    fn run_all(
        &self,
        built: &Built,
        old: &[&Test],
        new: &[Test],
        passed_alone: &mut BTreeSet<String>,
        failed: &mut Refusals,
    ) -> Result<Refusals> {
        let all: Vec<&Test> = old.iter().copied().chain(new).collect();
        let is_new = |test: &Test| new.iter().any(|other| other.id == test.id);
        let harnesses = self.harnesses(built, &all)?;
        let listed = harnesses.iter().flat_map(|(_, named)| named.values());
        let listed = BTreeSet::from_iter(listed.map(|test| &test.id));
        let mut refusals = Refusals::new();
        for test in new.iter().filter(|test| !listed.contains(&test.id)) {
            let reject = Reject::new(
                "its module is not part of a test build",
                "remove `cfg(not(test))` or `harness = false`",
            );
            refusals.insert(test.id.clone(), reject);
        }
        let reporter = self.project.cargo.reporter;
        for (mut harness, named) in harnesses {
            let untried = named
                .iter()
                .filter(|(_, test)| is_new(test) && passed_alone.insert(test.id.clone()));
            let untried = Vec::from_iter(untried);
            reporter.progress("Proving", Some(untried.len()), |bar| {
                let runs = parallel::map(untried.iter().enumerate(), |(number, (name, _))| {
                    bar.inc(1);
                    harness.run(number % ENVIRONMENTS, &[], &[name])
                });
                for ((_, test), ended) in untried.iter().zip(runs) {
                    let ended = ended?;
                    if !ended.is_success() {
                        failed.insert(test.id.clone(), unsteady("when run alone", &ended));
                    }
                }
                Ok(())
            })?;
            harness.timeout = TIMEOUT_TOGETHER;
            if let Some(why) = self.run_together(&harness, &named, &is_new, failed)? {
                let suspects = named.values().filter(|test| is_new(test));
                refusals.extend(suspects.map(|test| (test.id.clone(), why.clone())));
            }
        }
        refusals.extend(
            new.iter()
                .filter_map(|test| Some((test.id.clone(), failed.get(&test.id)?.clone()))),
        );
        Ok(refusals)
    }

    /// Runs the tests in several orders, and adds those that fail to `failed`. It returns a reason
    /// against all the new ones if they upset an old one, or the whole program.
    fn run_together(
        &self,
        harness: &Harness,
        named: &BTreeMap<String, &Test>,
        is_new: &dyn Fn(&Test) -> bool,
        failed: &mut Refusals,
    ) -> Result<Option<Reject>> {
        let left = |failed: &Refusals| {
            let left = named
                .iter()
                .filter(|(_, test)| !failed.contains_key(&test.id));
            Vec::from_iter(left.map(|(name, _)| name.as_str()))
        };
        let seed = self.seed;
        let run_in = |round: usize, names: &[&str]| {
            let threads = format!("--test-threads={}", [1, 8][round % 2]);
            let seed = format!("--shuffle-seed={}", seed.wrapping_add(round as u64));
            harness.run(
                round % ENVIRONMENTS,
                &["-Zunstable-options", &threads, &seed],
                names,
            )
        };
        let all = left(failed);
        let rounds = (0..4 * ENVIRONMENTS).filter(|_| !all.is_empty());
        for (round, ended) in parallel::map(rounds, |round| run_in(round, &all))
            .into_iter()
            .enumerate()
        {
            let names = left(failed);
            let run = || run_in(round, &names);
            // Once a test has been taken out, the round is to be judged without it.
            let ended = match names.len() {
                0 => break,
                count if count == all.len() => ended?,
                _ => run()?,
            };
            if ended.is_success() {
                continue;
            }
            let why = unsteady("among the others", &ended);
            let losers = failed_in(&ended, named);
            // An old test that passes in the same order is unsteady by itself.
            if !losers.iter().any(|test| is_new(test))
                && (losers.is_empty() || !run()?.is_success())
            {
                return Ok(Some(why));
            }
            failed.extend(losers.iter().map(|test| (test.id.clone(), why.clone())));
        }
        Ok(None)
    }

    /// Builds and runs the suite from the files in the package, as the user will. It is still confined.
    pub fn run_written(&self, tests: &[&Test]) -> Result<()> {
        let (cargo, selection) = (self.project.cargo.original(), self.selection(tests));
        if selection.is_empty() {
            return Ok(());
        }
        let built = cargo.build_tests(None, &selection)?;
        if !built.succeeded {
            return Err(cargo.does_not_compile(&built));
        }
        let (scenarios, cases): (Vec<&Test>, Vec<&Test>) =
            tests.iter().partition(|test| test.case.is_scenario());
        let mut harnesses = self.harnesses(&built, &cases)?;
        if !scenarios.is_empty() {
            // The runner does the confining there.
            let free = self.harnesses(&built, &scenarios)?.into_iter();
            harnesses.extend(free.map(|(harness, named)| {
                (
                    Harness {
                        sandbox: None,
                        ..harness
                    },
                    named,
                )
            }));
        }
        for (mut harness, named) in harnesses {
            if named.is_empty() {
                continue;
            }
            let names: Vec<&str> = named.keys().map(String::as_str).collect();
            harness.timeout = TIMEOUT_TOGETHER;
            let ended = harness.run(0, &[], &names)?;
            if !ended.is_success() {
                let losers = failed_in(&ended, &named).into_iter();
                let why = unsteady("as it is written", &ended);
                self.failed
                    .borrow_mut()
                    .extend(losers.map(|test| (test.id.clone(), why.clone())));
                let failed = itertools::join(ended.tests_that("FAILED"), ", ");
                return Err(Error::failed(
                    format!("the suite fails: {failed}\n{}", ended.failure()),
                    "see every failure with `cargo selftest run`; remove a case with `cargo selftest review --drop TEST`",
                ));
            }
        }
        Ok(())
    }
}

/// The tests that failed in a run, looked up by the names that the harness has for them.
fn failed_in<'t>(ended: &Ended, named: &BTreeMap<String, &'t Test>) -> Vec<&'t Test> {
    let names = ended.tests_that("FAILED");
    names.filter_map(|name| named.get(name).copied()).collect()
}

fn unsteady(when: &str, ended: &Ended) -> Reject {
    Reject::new(
        format!(
            "its test fails {when}: {}",
            ended.failure().replace('\n', " ")
        ),
        "it depends on state outside its arguments; pass that in, or mark the service `#[selftest::skip]`",
    )
}
