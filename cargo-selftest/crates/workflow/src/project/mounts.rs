//! The lines that bring a suite into a package: its test target, and a mount in each module that
//! has private services.

use std::collections::BTreeSet;

use selftest_base::exit::Result;
use selftest_base::files;
use selftest_cases::suite;
use selftest_source::annotate;
use selftest_source::index::Role;

use super::suite_target::ensure_suite_target;
use super::{Crate, Project};

impl<'a> Project<'a> {
    /// Adds what is missing, and reads the package again if that changed its source.
    pub fn with_mounts(self) -> Result<Project<'a>> {
        let (workspace, reporter) = (self.cargo.workspace, self.cargo.reporter);
        if self.crates.iter().any(|found| found.subject.linkable)
            && ensure_suite_target(workspace, self.cargo.package)?
        {
            reporter.status("Adding", workspace.shown(&self.dir().join(suite::ROOT)));
        }
        let modules = || {
            self.crates
                .iter()
                .flat_map(|found| found.subject.index.modules.values())
        };
        let public = self
            .crates
            .iter()
            .filter(|found| found.subject.linkable)
            .flat_map(|found| found.subject.services());
        let mut taken: BTreeSet<String> = modules()
            .flat_map(|module| module.mounts.clone())
            .chain(public.map(|function| suite::stem(&function.component)))
            .collect();
        let (mut missing, mut has_private) = (Vec::new(), false);
        for found in &self.crates {
            let services = found
                .subject
                .services()
                .filter(|function| function.role == Role::Service);
            for path in services
                .filter_map(|function| found.subject.scope_of(function))
                .collect::<BTreeSet<_>>()
            {
                has_private = true;
                let Some(module) = found
                    .subject
                    .index
                    .modules
                    .get(&path)
                    .filter(|module| module.mounts.is_empty())
                else {
                    continue;
                };
                // A file that two crates share gets one mount.
                if missing
                    .iter()
                    .all(|(known, _): &(&selftest_source::index::Module, _)| {
                        (&known.file, known.closing_line) != (&module.file, module.closing_line)
                    })
                {
                    missing.extend(
                        unit_names(found, &path)
                            .find(|name| taken.insert(name.clone()))
                            .map(|name| (module, name)),
                    );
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
            files::write(
                &module.file,
                &annotate::add_mount(&files::read(&module.file)?, module, &name),
            )?;
            reporter.status(
                "Mounting",
                format!(
                    "`{name}` in {}, for its private services",
                    workspace.shown(&module.file)
                ),
            );
        }
        Project::open(self.cargo)
    }
}

/// From the most natural to the surely free.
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
