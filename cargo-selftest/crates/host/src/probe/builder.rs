//! Builds one of the probe's programs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use selftest_base::exit::Result;
use selftest_base::files;
use selftest_cases::case::Scope;

use super::copy::SourceCopy;
use super::{OTHER_BUILD, Probe, batches, other_build, surroundings};
use crate::build::wrapper::Plan;
use crate::build::{self, Built};
use crate::workspace::package_dir;

impl Probe<'_> {
    /// The plan for a kind of build, each of which has a directory of its own.
    pub(super) fn plan(&self, kind: &str) -> Plan {
        let (scratch, package) = (self.cargo.workspace.scratch(), self.cargo.package);
        Plan {
            packages: vec![package_dir(package).to_owned()],
            suite_dir: scratch.join(kind).join(package.name.as_str()),
            binary_stub: Some(self.programs.probe_context.binary_stub.clone()),
            probe: Some(self.programs.probe_context.library.clone()),
            ..Plan::default()
        }
    }

    /// The file whose text is built in the place of one of the index.
    pub(super) fn compiled_from(&self, file: &Path) -> PathBuf {
        match self.has_hooks {
            true => file.to_owned(),
            false => self.cargo.workspace.original_path(file),
        }
    }

    pub(super) fn build(&mut self, position: usize) -> Result<()> {
        if position < OTHER_BUILD {
            self.await_plain();
            if self.programs.values.is_empty() {
                self.programs.values = surroundings::values(self.programs.subject);
            }
            let root = self.target.src_path.as_std_path();
            let roots = Vec::from_iter(
                (!self.has_hooks).then(|| (root.to_owned(), self.compiled_from(root))),
            );
            let failed = self.build_by(
                position,
                &Plan {
                    roots,
                    ..self.plan("probes")
                },
            )?;
            return failed.map_or(Ok(()), |built| Err(self.cargo.does_not_compile(&built)));
        }
        self.await_seeded();
        let copy = SourceCopy::new(
            &self.programs.subject.index,
            self.target,
            self.cargo.workspace,
            "other-build",
        );
        let plan = Plan {
            other_build: Some(other_build::write(&copy)?),
            roots: vec![copy.roots()],
            ..self.plan("other-probes")
        };
        if self.build_by(position, &plan)?.is_some() {
            // The crate may insist on what was changed. Its results then cannot be trusted.
            let driver = &mut self.programs.all[position].driver;
            driver.reject_all("the crate needs the facts of its own build");
        }
        Ok(())
    }

    /// Builds until it compiles, leaving out each shape that rustc objects to. Returns the last build
    /// if that failed for another reason.
    pub(super) fn build_by(&mut self, position: usize, plan: &Plan) -> Result<Option<Built>> {
        for lane in &mut self.lanes {
            lane.workers.retain(|(own, _), _| *own != position);
        }
        let (cargo, subject) = (self.cargo, self.programs.subject);
        let policy =
            (self.has_hooks && subject.has_hooks).then_some(&*self.programs.probe_context.policy);
        let program = &mut self.programs.all[position];
        program.block_map.take();
        if position.is_multiple_of(2) {
            return batches::build(program, (cargo, plan), subject, policy);
        }
        let mounts = subject.index.modules.iter().filter_map(|(path, module)| {
            Some((Some(path.clone()), format!("{}.rs", module.mounts.first()?)))
        });
        let (files, selection) = (
            BTreeMap::<Scope, String>::from_iter(mounts),
            build::selector(self.target),
        );
        let wrapper = plan.install(&cargo.workspace.scratch())?;
        loop {
            let sources = program
                .driver
                .sources(subject, policy, &Vec::from_iter(files.keys()));
            let sources: BTreeMap<&String, _> = files.values().zip(sources).collect();
            for (file, source) in &sources {
                files::write(&plan.suite_dir.join(file), &source.text)?;
            }
            let built = cargo.build_tests(Some(&wrapper), &selection)?;
            if let Some(path) = built.programs.last().filter(|_| built.succeeded) {
                program.path = path.clone();
                program.driver.mark_built();
                return Ok(None);
            }
            let mut is_progress = false;
            // An error in a seeded function may also point to the shape that it was compiled for.
            for error in built.errors().filter(|_| !plan.is_seeded) {
                let shape = build::line_under(error, &plan.suite_dir)
                    .and_then(|(file, line)| sources.get(&file)?.shape_on_line.get(&line));
                is_progress |=
                    shape.is_some_and(|&shape| program.driver.reject(shape, &error.message));
            }
            if !is_progress {
                return Ok(Some(built));
            }
        }
    }
}
