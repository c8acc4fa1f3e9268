//! Compiles tests as they will be written, in a place of their own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use selftest_base::exit::Result;
use selftest_base::{files, ty};
use selftest_cases::executor::Fault;
use selftest_cases::subject::Reject;
use selftest_cases::suite::{self, Test, render};
use selftest_host::build::wrapper::{Plan, SUITE_ROOT};
use selftest_host::build::{self, Built, Cargo};
use selftest_host::probe::ProbeContext;
use selftest_host::workspace::{Workspace, package_dir};

use super::prove::Refusals;
use super::{Harness, Prover};

const TIMEOUT_ALONE: Duration = Duration::from_secs(10);

/// How far rustc goes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Depth {
    Check,
    Build,
}

fn plan(cargo: Cargo, context: &ProbeContext) -> Plan {
    Plan {
        packages: vec![package_dir(cargo.package).to_owned()],
        suite_dir: cargo
            .workspace
            .scratch()
            .join("proofs")
            .join(cargo.package.name.as_str()),
        binary_stub: Some(context.binary_stub.clone()),
        ..Plan::default()
    }
}

/// Builds the crate as the first proof will need it.
pub fn build_empty_stage(cargo: Cargo, context: &ProbeContext) -> Result<()> {
    let plan = plan(cargo, context);
    files::write(&plan.suite_dir.join(SUITE_ROOT), "")?;
    cargo
        .build_tests(
            Some(&plan.install(&cargo.workspace.scratch())?),
            &suite::selector(),
        )
        .map(drop)
}

impl<'a> Prover<'a> {
    /// Takes out of `new` what does not compile, and notes the lints that the rest needs. They may fail.
    pub fn compile(&self, new: &mut Vec<Test>) -> Result<Refusals> {
        let mut refusals = Refusals::new();
        let scenarios = Vec::from_iter(new.extract_if(.., |test| test.case.is_scenario()));
        new.iter_mut().for_each(|test| test.allow.clear());
        self.build_staged(self.project.cargo, (&[], new), &mut refusals, Depth::Check)?;
        new.extend(scenarios);
        Ok(refusals)
    }

    /// Builds the tests in a place of their own, less those of `new` that do not compile. `None` if none of those is left.
    pub(super) fn build_staged(
        &self,
        cargo: Cargo,
        (old, new): (&[&Test], &mut Vec<Test>),
        refusals: &mut Refusals,
        depth: Depth,
    ) -> Result<Option<Built>> {
        let plan = Plan {
            only_checks: depth == Depth::Check,
            ..plan(cargo, self.probe_context)
        };
        let stage = plan.suite_dir.clone();
        let wrapper = plan.install(&cargo.workspace.scratch())?;
        new.retain(|test| {
            let is_local = names_checkout(cargo.workspace, test);
            if is_local {
                let reject = Reject::new(
                    "its test would hold a path of this checkout",
                    "call it with a relative path in one of your tests",
                );
                refusals.insert(test.id.clone(), reject);
            }
            !is_local
        });
        while !new.is_empty() {
            let all: Vec<&Test> = old.iter().copied().chain(&*new).collect();
            let sources = self.stage(&stage, &all)?;
            let built = cargo.build_tests(Some(&wrapper), &self.selection(&all))?;
            let lints = |tests: &[Test]| tests.iter().map(|test| test.allow.len()).sum::<usize>();
            let known = (refusals.len(), lints(new));
            blame_diagnostics(&built, &stage, &sources, new, refusals);
            let is_settled = known == (refusals.len(), lints(new));
            if is_settled && !built.succeeded {
                return Err(cargo.does_not_compile(&built));
            } else if is_settled {
                return Ok(Some(built));
            }
            new.retain(|test| !refusals.contains_key(&test.id));
        }
        Ok(None)
    }

    /// Writes the tests into the directory `stage`, and returns each unit's source.
    fn stage(&self, stage: &Path, tests: &[&Test]) -> Result<BTreeMap<String, String>> {
        // Nobody reads these, and rustfmt would take longer than rustc.
        let rendering = self.project.render_by(tests, None, &Ok)?;
        // A mount expands by whether its file exists, so each always has one here.
        let modules = self.project.modules();
        let mut sources: BTreeMap<String, String> = modules
            .flat_map(|module| &module.mounts)
            .map(|unit| (unit.clone(), String::new()))
            .collect();
        let root = self
            .project
            .render_root(&rendering, "", std::iter::empty())?;
        files::write(&stage.join(SUITE_ROOT), &root)?;
        sources.extend(rendering.units);
        for (unit, source) in &sources {
            files::write(&stage.join(format!("{unit}.rs")), source)?;
        }
        Ok(sources)
    }

    /// The cargo arguments that build the programs which hold these tests.
    pub(super) fn selection(&self, tests: &[&Test]) -> Vec<String> {
        let selectors = tests
            .iter()
            .filter(|test| !self.project.is_dormant(test))
            .filter_map(|test| match test.case.scope {
                None => Some(suite::selector()),
                Some(_) => Some(build::selector(
                    self.project.crates[self.project.crate_of(test)?].target,
                )),
            });
        BTreeSet::from_iter(selectors)
            .into_iter()
            .flatten()
            .collect()
    }

    /// Each program with the tests in it, by the name that its harness has for them.
    pub(super) fn harnesses<'t>(
        &self,
        built: &Built,
        tests: &[&'t Test],
    ) -> Result<Vec<(Harness<'a>, BTreeMap<String, &'t Test>)>> {
        let mut harnesses = Vec::new();
        let by_name: BTreeMap<String, &Test> =
            tests.iter().map(|test| (test.full_name(), *test)).collect();
        for program in &built.programs {
            let harness = Harness {
                program: program.clone(),
                sandbox: Some(&self.probe_context.sandbox),
                directory: self.project.dir(),
                timeout: TIMEOUT_ALONE,
                reach: None,
            };
            let find = |listed: &str| {
                suite::full_names_of(listed).find_map(|name| by_name.get(&name).copied())
            };
            let named = harness
                .list()?
                .into_iter()
                .filter_map(|listed| Some((listed.clone(), find(&listed)?)))
                .collect();
            harnesses.push((harness, named));
        }
        Ok(harnesses)
    }
}

/// Whether the test holds a path of this checkout. It would fail in another one, and reveal where this
/// one is.
pub fn names_checkout(workspace: &Workspace, test: &Test) -> bool {
    let steps = format!("{:?}", test.case.steps);
    let is_in_name = |c: char| c.is_alphanumeric() || "-_".contains(c);
    let target = workspace.metadata.target_directory.as_std_path();
    let places = [workspace.root(), target].into_iter();
    let mut places = places
        .flat_map(|path| [Some(path.to_owned()), path.canonicalize().ok()])
        .flatten();
    places.any(|place| {
        // `/app` may as well be the start of a route, so it counts only with a file that is there.
        let is_telling = place.components().count() > 2;
        let text = place.to_string_lossy();
        steps.match_indices(&*text).any(|(at, _)| {
            let rest = &steps[at + text.len()..];
            let inside = rest
                .split(|c: char| !is_in_name(c) && !"/.".contains(c))
                .next();
            let inside = inside.unwrap_or_default().trim_start_matches('/');
            !rest.starts_with(is_in_name)
                && (is_telling || !steps[..at].ends_with(is_in_name) && place.join(inside).exists())
        })
    })
}

/// Refuses the new tests that rustc has an error for, and lets the others allow what it warns of.
fn blame_diagnostics(
    built: &Built,
    stage: &Path,
    sources: &BTreeMap<String, String>,
    new: &mut [Test],
    refusals: &mut Refusals,
) {
    for diagnostic in &built.diagnostics {
        let Some((file, line)) = build::line_under(diagnostic, stage) else {
            continue;
        };
        let unit = file.trim_end_matches(".rs");
        let name = sources
            .get(unit)
            .and_then(|source| render::test_on_line(source, line));
        // An error above the first test is in a `use`, and belongs to those that name the path, or else to all.
        let quoted = diagnostic
            .message
            .split('`')
            .nth(1)
            .map(|path| format!("::{}", ty::last_segment(path)));
        let names_it = |test: &Test| {
            quoted
                .as_ref()
                .is_some_and(|quoted| format!("{:?}", test.case.steps).contains(quoted))
        };
        let is_named = new.iter().any(|test| test.unit == unit && names_it(test));
        let is_to_blame = |test: &Test| {
            name.map_or_else(
                || build::is_error(diagnostic) && (!is_named || names_it(test)),
                |name| test.name == name,
            )
        };
        for test in new
            .iter_mut()
            .filter(|test| test.unit == unit && is_to_blame(test))
        {
            match &diagnostic.code {
                _ if build::is_error(diagnostic) => {
                    let fault = Fault::DoesNotCompile(diagnostic.message.clone());
                    refusals.insert(test.id.clone(), fault.reject(None));
                }
                Some(lint) if !test.allow.contains(&lint.code) => {
                    test.allow.push(lint.code.clone())
                }
                _ => {}
            }
        }
    }
}
