//! `cargo selftest import`.

use std::collections::BTreeSet;

use selftest_base::exit::{Error, Result, Status};
use selftest_base::text::plural;
use selftest_cases::operation::Mistake;
use selftest_cases::operation::edit::Origin;
use selftest_cases::operation::xml;
use selftest_cases::suite::{Standing, Test, is_same_name, name_key};
use selftest_events::Reporter;
use selftest_host::workspace::Workspace;
use selftest_workflow::project;

use crate::cli::Import;

pub fn run(args: &Import, workspace: &Workspace, reporter: &Reporter) -> Result<Status> {
    let explain = |Mistake { line, cause, help }| {
        let line = if line.0 > 0 {
            format!(":{}", line.0)
        } else {
            String::new()
        };
        Error::new(
            format!("{}{line}: {cause}", args.file.display()),
            format!("{help}; nothing was imported"),
        )
    };
    let bytes = std::fs::read(&args.file).map_err(Error::file("read", &args.file))?;
    let document = xml::read(&bytes).map_err(explain)?;
    let (operations, runs) = (document.operations, document.runs);
    let _lock = project::lock(workspace, reporter)?;
    let project = project::only_package(workspace, reporter)?;
    let mut spec = project.load_spec()?;
    // A file that cannot be read stops the import before anything is touched.
    project.load_suite()?;
    project.load_results()?;
    spec.merge(document.spec);
    spec.name.take_if(|name| name == project.name());
    let project = project.with_mounts()?;
    let name = args.file.file_name().unwrap_or_default().to_string_lossy();
    let origin = Origin {
        file: Some(&name),
        overwrites: args.overwrite,
    };
    let edited = project.take_in(&operations, &spec, origin, &explain)?;
    if !runs.is_empty() {
        project.add_results(runs, None, &|_, _| false)?;
    }
    for name in &edited.kept {
        reporter.note(format!("`{name}` has changed in the suite and not in this file, so it stays as the suite has it"));
    }
    let tests = project.load_suite()?.tests;
    let is_empty = |set: &&String| !tests.iter().any(|test| is_same_name(test.set(), set));
    for interface in &spec.interfaces {
        for set in interface.sets.iter().filter(is_empty) {
            let name = &interface.name;
            reporter.warn(
                format!("the test set `{set}` of the interface `{name}` has no operation"),
                "check its name, or add one",
            );
        }
    }
    let ids = BTreeSet::from_iter(operations.iter().flat_map(|own| &own.id));
    let titles = BTreeSet::from_iter(operations.iter().map(|own| name_key(&own.name)));
    let is_left = |test: &&Test| {
        let imported = test.filing.imported.as_ref();
        imported.is_some_and(|last| last.file == name)
            && !ids.contains(&test.id)
            && !titles.contains(&name_key(&test.title()))
    };
    for test in tests.iter().filter(is_left) {
        reporter.note(format!(
            "`{}` is no longer in this file; `cargo selftest review --drop {}` deletes it",
            test.title(),
            test.id
        ));
    }
    let unknown = tests
        .iter()
        .filter(|test| test.lowest_standing() == Standing::Unknown)
        .count();
    reporter.count("operations", operations.len());
    reporter.count("changed", edited.changed.len());
    let (count, changed) = (plural(operations.len(), "operation"), edited.changed.len());
    reporter.status("Imported", format!("{count}, {changed} new or changed"));
    if unknown > 0 {
        reporter.note(format!(
            "`cargo selftest review` computes the unknown results of {}",
            plural(unknown, "operation")
        ));
    }
    Ok(Status::Success)
}
