//! Runs new tests alone and with the others, and keeps those that always pass.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{Bench, Ended, Harness};
use crate::build::{Built, Cargo};
use crate::exit::{Error, Result, Status};
use crate::sandbox::WORLDS;
use crate::subject::Reject;
use crate::suite::Test;
use crate::ty;

const PATIENCE_TOGETHER: Duration = Duration::from_secs(120);

/// Why each test was refused, by its id.
pub type Refusals = BTreeMap<String, Reject>;

impl Bench<'_> {
    /// Takes out of `new` what is not proved beside `old`, and notes the lints and features that the rest needs.
    pub fn prove(&self, old: &[&Test], new: &mut Vec<Test>) -> Result<Refusals> {
        let project = self.project;
        let gate = |tests: &mut [Test], features: &BTreeSet<String>| {
            tests
                .iter_mut()
                .for_each(|test| test.features = project.essential(features))
        };
        gate(new, &project.features);
        let refusals = self.prove_with(project.cargo, old, new)?;
        // A test that needs none of the extra features should also run under a plain `cargo test`.
        let default = project.implied_by("default");
        if default.is_subset(&project.features) && default != project.features && !new.is_empty() {
            let mut plain = new.clone();
            gate(&mut plain, &default);
            if self
                .prove_with(
                    Cargo {
                        default_features: true,
                        ..project.cargo
                    },
                    &[],
                    &mut plain,
                )
                .is_ok()
            {
                for proved in plain {
                    new.iter_mut()
                        .filter(|test| test.id == proved.id)
                        .for_each(|test| test.clone_from(&proved));
                }
            }
        }
        Ok(refusals)
    }

    fn prove_with(&self, cargo: Cargo, old: &[&Test], new: &mut Vec<Test>) -> Result<Refusals> {
        let mut refusals = Refusals::new();
        let mut passed_alone = BTreeSet::new();
        while let Some(built) = self.build_staged(cargo, old, new, &mut refusals)? {
            let refused = self.run_all(&built, old, new, &mut passed_alone)?;
            if refused.is_empty() {
                break;
            }
            refusals.extend(refused);
            new.retain(|test| !refusals.contains_key(&test.id));
        }
        Ok(refusals)
    }

    /// Runs each test by itself, once in each world. An error says why it could not be run.
    pub fn try_alone(
        &self,
        tests: &mut [Test],
    ) -> Result<Vec<std::result::Result<Vec<Ended>, String>>> {
        let project = self.project;
        // They are built without the rest of the suite, in the place of its units.
        let staged = |(number, test): (usize, &Test)| {
            let modules = &project.crates[project.crate_of(test)?]
                .subject
                .index
                .modules;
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
        let (mut staged, mut refusals) = (
            Vec::from_iter(tests.iter().enumerate().filter_map(staged)),
            Refusals::new(),
        );
        let built = self.build_staged(project.cargo, &[], &mut staged, &mut refusals)?;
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
        for (harness, named) in built
            .map(|built| self.harnesses(&built, &staged))
            .transpose()?
            .unwrap_or_default()
        {
            project
                .cargo
                .reporter
                .progress("Confirming", Some(named.len()), |bar| {
                    bar.wrap_iter(named.iter()).try_for_each(|(name, test)| {
                        let number: usize = test.id.parse().expect("its id is its position");
                        tests[number].allow.clone_from(&test.allow);
                        tests[number].features = project.extra_features();
                        all[number] = Ok((0..WORLDS)
                            .map(|world| harness.run(world, &[], &[name]))
                            .collect::<Result<_>>()?);
                        Ok(())
                    })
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
    ) -> Result<Refusals> {
        let all: Vec<&Test> = old.iter().copied().chain(new).collect();
        let is_new = |test: &Test| new.iter().any(|other| other.id == test.id);
        let unstable = |how: String| {
            Reject::new(
                how,
                "it depends on state outside its arguments; pass that in, or mark the service `#[selftest::skip]`",
            )
        };
        let harnesses = self.harnesses(built, &all)?;
        let is_listed = |test: &Test| {
            harnesses
                .iter()
                .any(|(_, named)| named.values().any(|listed| listed.id == test.id))
        };
        let unlisted = new.iter().filter(|test| !is_listed(test));
        let mut refusals: Refusals = unlisted
            .map(|test| {
                (
                    test.id.clone(),
                    Reject::new(
                        "its module is not part of a test build",
                        "remove `cfg(not(test))` or `harness = false`",
                    ),
                )
            })
            .collect();
        for (mut harness, named) in harnesses {
            let untried: Vec<_> = named
                .iter()
                .filter(|(_, test)| is_new(test) && !passed_alone.contains(&test.id))
                .collect();
            self.project
                .cargo
                .reporter
                .progress("Proving", Some(untried.len()), |bar| {
                    untried
                        .iter()
                        .enumerate()
                        .try_for_each(|(number, (name, test))| {
                            let ended = harness.run(number % WORLDS, &[], &[name])?;
                            if ended.is_success() {
                                passed_alone.insert(test.id.clone());
                            } else {
                                refusals.insert(
                                    test.id.clone(),
                                    unstable(format!(
                                        "its test fails when run alone: {}",
                                        ended.failure().replace('\n', " ")
                                    )),
                                );
                            }
                            bar.inc(1);
                            Ok(())
                        })
                })?;
            harness.patience = PATIENCE_TOGETHER;
            let names: Vec<&str> = named
                .iter()
                .filter(|(_, test)| !refusals.contains_key(&test.id))
                .map(|(name, _)| name.as_str())
                .collect();
            for round in (0..4 * WORLDS).filter(|_| !names.is_empty()) {
                let (threads, seed) = (
                    format!("--test-threads={}", [1, 8][round % 2]),
                    format!("--shuffle-seed={}", self.seed.wrapping_add(round as u64)),
                );
                let ended = harness.run(
                    round % WORLDS,
                    &["-Zunstable-options", &threads, &seed],
                    &names,
                )?;
                if ended.is_success() {
                    continue;
                }
                let failed: Vec<&Test> = ended
                    .tests_that("FAILED")
                    .filter_map(|name| named.get(name).copied())
                    .filter(|test| is_new(test))
                    .collect();
                // If no new test failed, one of them upset an old one, or the whole program.
                let suspects = if failed.is_empty() {
                    named
                        .values()
                        .copied()
                        .filter(|test| is_new(test))
                        .collect()
                } else {
                    failed
                };
                refusals.extend(suspects.into_iter().map(|test| {
                    (
                        test.id.clone(),
                        unstable(format!(
                            "its test fails among the others: {}",
                            ended.failure().replace('\n', " ")
                        )),
                    )
                }));
                break;
            }
        }
        Ok(refusals)
    }

    /// Builds and runs the suite from the files in the package, as the user will. It is still confined.
    pub fn run_written(&self, tests: &[&Test]) -> Result<()> {
        let (cargo, selection) = (self.project.cargo, self.selection(tests));
        if selection.is_empty() {
            return Ok(());
        }
        let built = cargo.build_tests(None, &selection)?;
        if !built.succeeded {
            return Err(cargo.does_not_compile(&built));
        }
        for (harness, named) in self
            .harnesses(&built, tests)?
            .into_iter()
            .filter(|(_, named)| !named.is_empty())
        {
            let names: Vec<&str> = named.keys().map(String::as_str).collect();
            let ended = Harness {
                patience: PATIENCE_TOGETHER,
                ..harness
            }
            .run(0, &[], &names)?;
            if !ended.is_success() {
                let failed = ty::joined(ended.tests_that("FAILED"), ", ");
                let error = Error::new(
                    format!("the suite fails: {failed}\n{}", ended.failure()),
                    "see every failure with `cargo selftest run`; remove a case with `cargo selftest review --drop TEST`",
                );
                return Err(error.with_status(Status::Failed));
            }
        }
        Ok(())
    }
}
