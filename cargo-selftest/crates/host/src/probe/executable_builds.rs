//! Builds the binary that scenarios run.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::seeding::seed;
use cargo_metadata::{Package, Target};
use selftest_base::exit::{Error, Result};
use selftest_base::files;
use selftest_base::graph::reachable;
use selftest_cases::case::Case;
use selftest_cases::case::Step;
use selftest_cases::executor::{Fault, Request, Run};
use selftest_cases::suite::scenario::{How, Player, Scenario, run_of};
use selftest_cases::suite::{render, scenario};
use selftest_runner::Binary;
use selftest_source::index::Index;
use selftest_source::mutants::Schemata;
use selftest_synthesis::values::dictionary::Dictionary;

use super::Probe;
use super::copy::SourceCopy;
use super::executable::Executable;
use crate::build::wrapper::Plan;
use crate::build::{Built, Cargo};
use crate::workspace::{is_ours, library, package_dir};

type Fill<'f> = &'f mut dyn FnMut(&mut Schemata, &Index, &BTreeMap<PathBuf, String>);

/// The code of a binary that is in the workspace.
#[derive(Default)]
pub struct Code {
    pub dictionary: Dictionary,
    /// Its source, one file after another, less the unit tests at the end of each.
    pub text: String,
    /// The id of the function that each mutant is in.
    pub functions: Vec<String>,
}

fn before_tests(source: &str) -> &str {
    let is_inline = |at: &usize| {
        source[*at..]
            .lines()
            .nth(1)
            .is_some_and(|line| line.ends_with('{'))
    };
    let mut modules = source.match_indices("#[cfg(test)]\nmod ").map(|(at, _)| at);
    &source[..modules.find(is_inline).unwrap_or(source.len())]
}

impl<'a> Probe<'a> {
    /// Keeps the binary under a name of its own, since the next build replaces cargo's.
    fn build_program(
        &self,
        kind: &str,
        plan: &Plan,
    ) -> Result<std::result::Result<PathBuf, Built>> {
        let scratch = self.cargo.workspace.scratch();
        // Cargo builds the binaries for any test, with the dependencies that a plain `cargo test` has.
        let built = self.cargo.build_tests(
            Some(&plan.install(&scratch)?),
            &selftest_cases::suite::selector(),
        )?;
        let Some(path) = built
            .binaries
            .iter()
            .find(|path| built.succeeded && path.ends_with(&self.target.name))
        else {
            return Ok(Err(built));
        };
        let directory = scratch.join("programs").join(kind);
        let own = directory.join(&self.target.name);
        files::create_dir(&directory).and_then(|()| files::remove(&own))?;
        std::fs::hard_link(path, &own).map_err(Error::file("link", &own))?;
        Ok(Ok(own))
    }

    /// The crates of the workspace that the binary is made of, itself first.
    fn crates(&self) -> Vec<(&'a Package, &'a Target)> {
        let Cargo {
            workspace, package, ..
        } = self.cargo;
        let needed = reachable([&package.id], |id| {
            let own = &workspace.metadata[id];
            let is_shipped = |other: &&Package| {
                own.dependencies.iter().any(|it| {
                    *other.name == it.name && it.kind == cargo_metadata::DependencyKind::Normal
                })
            };
            Vec::from_iter(
                workspace
                    .dependencies(own)
                    .into_values()
                    .filter(is_shipped)
                    .map(|other| &other.id),
            )
        });
        let members = workspace
            .metadata
            .workspace_packages()
            .into_iter()
            .filter(|it| needed.contains(&it.id) && !is_ours(it));
        let libraries = members.filter_map(|member| Some((member, library(member)?)));
        [(package, self.target)]
            .into_iter()
            .chain(libraries)
            .collect()
    }

    fn without_suites(&self) -> Result<Plan> {
        let packages = self
            .crates()
            .into_iter()
            .map(|(package, _)| package_dir(package).to_owned());
        let directory = self
            .cargo
            .workspace
            .scratch()
            .join("programs/suites")
            .join(&self.target.name);
        // A mount expands by whether its file exists, so there always is one.
        files::write(
            &directory.join(scenario::answers_file(&self.target.name)),
            &render::answers(&self.answers, false),
        )?;
        Plan::without_suites(packages.collect(), directory)
    }

    /// Sets what the binary gives to its own `external` calls.
    pub fn set_answers(&mut self, answers: Vec<Step>) {
        if answers != self.answers {
            (self.answers, self.executable) = (answers, None);
        }
    }

    /// Those that were set, less any that turned out not to compile.
    pub fn answers(&self) -> &[Step] {
        &self.answers
    }

    fn build_plain(&mut self) -> Result<PathBuf> {
        loop {
            let plan = self.without_suites()?;
            let built = match self.build_program("plain", &plan)? {
                Ok(path) => return Ok(path),
                Err(built) => built,
            };
            let directory = plan.suite_dir.join(scenario::ANSWERS_DIRECTORY);
            let lines = Vec::from_iter(
                built
                    .errors()
                    .filter_map(|error| crate::build::line_under(error, &directory))
                    .map(|(_, line)| line),
            );
            let (count, mut numbers) = (self.answers.len(), 3..);
            self.answers
                .retain(|_| numbers.next().is_some_and(|line| !lines.contains(&line)));
            if self.answers.len() == count {
                return Err(self.cargo.users_error(&built));
            }
        }
    }

    /// The binary as it is. It is built the first time.
    pub fn executable(&mut self) -> Result<&mut Executable> {
        if self.executable.is_none() {
            let path = self.build_plain()?;
            let Cargo {
                workspace, package, ..
            } = self.cargo.original();
            let (home, cache) = (
                package_dir(package).to_string_lossy(),
                workspace.metadata.target_directory.join("tmp"),
            );
            let mut plain = Binary::of_test(
                &path.to_string_lossy(),
                &home,
                &package.version.to_string(),
                cache.as_str(),
            );
            // What cargo told this process is about another package.
            (plain.path, plain.package) = (path, home.into_owned().into());
            // A mirror's binary knows its package by the mirror's path.
            plain
                .libraries
                .push(self.cargo.workspace.metadata.workspace_root.clone().into());
            let clock = self
                .programs
                .probe_context
                .sandbox
                .clock()
                .map(PathBuf::from);
            self.executable = Some(Executable {
                plain,
                seeded: None,
                mutants: Vec::new(),
                clock,
            });
        }
        Ok(self.executable.as_mut().expect("it was just built"))
    }

    /// Runs a committed scenario. It is an error if the machine lacks what that needs.
    pub(super) fn run_scenario(&mut self, case: &Case, request: Request) -> Result<Run> {
        let Some(scenario) = Scenario::of_case(case) else {
            return Ok(Fault::Misfit.into());
        };
        let environment = match request {
            Request::Observe { environment } | Request::Alone { environment } => environment,
            _ => 0,
        };
        let played = self
            .executable()?
            .play(&scenario, How::Plain { environment });
        played
            .problem
            .as_ref()
            .and_then(super::executable::lack)
            .map_or_else(|| Ok(run_of(case, &played)), Err)
    }

    /// Reads the binary's code. With `seeds`, it also builds it with faults in all of that.
    pub fn read_program(&mut self, seeds: bool, is_command: bool) -> Result<Code> {
        let (mut schemata, mut code) = (Schemata::default(), Code::default());
        schemata.is_command = is_command;
        self.seed_program(&mut schemata, &mut |schemata, index, sources| {
            sources
                .iter()
                .for_each(|(path, text)| code.dictionary.read(path, text));
            code.text
                .extend(sources.values().map(|text| before_tests(text)));
            if seeds {
                schemata.add_crate(index, sources);
                let new = schemata.mutants[code.functions.len()..].iter();
                code.functions.extend(Vec::from_iter(
                    new.map(|it| index.functions[it.function].id.clone()),
                ));
            }
        })?;
        Ok(code)
    }

    /// Builds the binary with the mutants that `fill` adds for each of its crates.
    pub(super) fn seed_program(&mut self, schemata: &mut Schemata, fill: Fill) -> Result<()> {
        let (crates, workspace) = (self.crates(), self.cargo.workspace);
        let index = |(package, target): &(&Package, &Target)| {
            let tree = crate::load::unexpanded_tree(workspace, package, target)?;
            Ok(selftest_source::analysis::index(&tree))
        };
        let indexes: Vec<Index> = crates.iter().map(index).collect::<Result<_>>()?;
        let copies = indexes.iter().zip(&crates).map(|(index, (_, target))| {
            SourceCopy::new(index, target, workspace, "seeded-programs")
        });
        let copies = Vec::from_iter(copies);
        for (index, copy) in indexes.iter().zip(&copies) {
            let sources = copy.sources.iter();
            let sources = sources.map(|path| Ok((path.to_path_buf(), files::read(path)?)));
            fill(schemata, index, &sources.collect::<Result<_>>()?);
        }
        let plan = Plan {
            roots: copies.iter().map(SourceCopy::roots).collect(),
            probe: Some(self.programs.probe_context.library.clone()),
            is_seeded: true,
            ..self.without_suites()?
        };
        let mut seeded = None;
        // Each crate's errors show only once those before it compile.
        let build = &mut || {
            Ok(self
                .build_program("seeded", &plan)?
                .map(|path| seeded = Some(path))
                .err())
        };
        seed(self.cargo, schemata, (&copies, 2 * crates.len()), build)?;
        let program = self.executable()?;
        (program.seeded, program.mutants) = (seeded, schemata.mutants.clone());
        Ok(())
    }
}
