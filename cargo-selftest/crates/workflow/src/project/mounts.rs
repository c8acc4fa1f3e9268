//! The lines that bring a suite into a package: its test target, and a mount in each module that
//! has private services.

use std::collections::BTreeSet;

use selftest_base::exit::Result;
use selftest_base::files;
use selftest_cases::suite;
use selftest_cases::suite::scenario;
use selftest_source::annotate;
use selftest_source::index::{Module, Role};

use super::suite_target::{add_target, ensure_suite_target};
use super::{Crate, Project};
use crate::changes::Changes;

impl<'a> Project<'a> {
    /// Adds what is missing, and reads the package again if that changed its source.
    pub fn with_mounts(self) -> Result<Project<'a>> {
        if self.is_plain() {
            // Nothing is written before there is a suite, but what would be in its way stops the run now.
            let original = self.cargo.original();
            add_target(
                original.workspace,
                original.package,
                &mut Changes::default(),
            )?;
            return Ok(self);
        }
        let linkable = || self.subjects().filter(|subject| subject.linkable);
        if linkable().next().is_some()
            && ensure_suite_target(self.cargo.workspace, self.cargo.package)?
        {
            let root = self.shown(&self.dir().join(suite::ROOT));
            self.cargo.reporter.status("Adding", root);
        }
        let public = linkable().flat_map(|subject| subject.services());
        let mut taken: BTreeSet<String> = self
            .modules()
            .flat_map(|module| module.mounts.clone())
            .chain(public.map(|function| suite::stem(&function.component)))
            .collect();
        let (mut missing, mut has_private) = (Vec::new(), false);
        // A file that two crates share gets one mount.
        let mut places = BTreeSet::new();
        for found in &self.crates {
            let subject = &found.subject;
            let services = subject
                .services()
                .filter(|function| function.role == Role::Service);
            for path in
                BTreeSet::from_iter(services.filter_map(|function| subject.scope_of(function)))
            {
                has_private = true;
                if let Some(module) = subject.index.modules.get(&path)
                    && module.mounts.is_empty()
                    && places.insert((&module.file, module.closing_line))
                {
                    let name = unit_names(found, &path).find(|name| taken.insert(name.clone()));
                    missing.extend(name.map(|name| (module, name)));
                }
            }
        }
        if has_private {
            self.ensure_private_target()?;
        }
        if missing.is_empty() {
            return Ok(self);
        }
        // From the bottom of each file up, so that the lines of the others stay true.
        missing.sort_by_key(|(module, _)| {
            std::cmp::Reverse(module.closing_line.unwrap_or(usize::MAX))
        });
        for (module, name) in missing {
            self.mount(module, &name, ", for its private services")?;
        }
        Project::open(self.cargo)
    }

    /// A binary that can test itself gets its scenarios to do that with, and one that `has_answers` gets those.
    pub fn mount_scenarios(&self, position: usize, has_answers: bool) -> Result<()> {
        let found = &self.crates[position];
        let root = found.subject.index.modules.get(&Vec::new());
        let Some((binary, root)) = found.binary().zip(root).filter(|_| !self.is_plain()) else {
            return Ok(());
        };
        let (unit, source) = (scenario::unit_of(binary), files::read(&root.file)?);
        match (has_answers || source.contains("deploy_hook()"))
            && !source.contains(&format!("mount!({unit})"))
        {
            true => self.mount(root, &unit, ", for its scenarios"),
            false => Ok(()),
        }
    }

    /// Writes the line that mounts `unit` into the module's file. `why` ends the status line.
    pub(super) fn mount(&self, module: &Module, unit: &str, why: &str) -> Result<()> {
        let mounted = annotate::add_mount(&files::read(&module.file)?, module, unit);
        files::write(&module.file, &mounted)?;
        let message = format!("`{unit}` in {}{why}", self.shown(&module.file));
        self.cargo.reporter.status("Mounting", message);
        Ok(())
    }
}

/// The names to try for a module's unit, from the most natural to numbered ones that never run out.
fn unit_names(found: &Crate, module: &[String]) -> impl Iterator<Item = String> {
    let crate_name = &found.subject.index.crate_name;
    let short = module.last().unwrap_or(crate_name).clone();
    let long = match (found.binary(), module) {
        (None, _) => format!("{short}_private"),
        (Some(_), []) => format!("{crate_name}_bin"),
        (Some(_), _) => format!("{crate_name}_{}", module.join("_")),
    };
    let numbered = (2..).map({
        let long = long.clone();
        move |number| format!("{long}_{number}")
    });
    [short, long]
        .into_iter()
        .chain(numbered)
        .map(|name| suite::stem(&name))
}
