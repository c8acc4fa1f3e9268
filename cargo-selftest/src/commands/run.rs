//! `cargo selftest run`: each case in a process of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use selftest::report::{CaseReport, Report};
use selftest::verdict::Mode;
use syn::visit::Visit;

use super::project::{self, Harness};
use crate::build::{self, Cargo};
use crate::cli::Run;
use crate::exit::{Error, Result, Status};
use crate::report::{Event, Reporter};
use crate::ty::last_segment;
use crate::workspace::{Workspace, is_library, package_dir};
use crate::{files, index, suite};

pub fn run(args: &Run, workspace: &Workspace, reporter: &Reporter) -> Result<Status> {
    let mode = Mode {
        live: args.live,
        exclusive: args.exclusive,
        stop_at_first: args.stop_at_first,
    };
    let mut report = Report::default();
    let mut has_cases = false;
    for package in workspace
        .packages()
        .filter(|package| project::depends_on_runtime(workspace, package))
    {
        let cargo = Cargo::new(workspace, package, reporter);
        let (Cases(cases), selection) = find_cases(cargo)?;
        if cases.is_empty() {
            continue;
        }
        has_cases = true;
        let built = cargo.build_tests(None, &selection)?;
        if !built.succeeded {
            let help = "if the API changed, `cargo selftest generate` tells which cases went stale; else fix the error";
            return Err(Error {
                help: help.to_owned(),
                ..cargo.does_not_compile(&built)
            });
        }
        reporter.status("Running", format!("the suite of {}", package.name));
        for (_, program) in built.programs {
            let harness = Harness {
                program,
                sandbox: None,
                directory: package_dir(package),
                patience: Duration::from_secs(args.timeout),
            };
            for test in harness.list()? {
                let Some(categories) = cases.get(last_segment(&test)) else {
                    continue;
                };
                if args
                    .category
                    .iter()
                    .all(|wanted| categories.contains(wanted))
                    && args.filter.iter().all(|part| test.contains(part))
                {
                    let start = Instant::now();
                    let case = CaseReport {
                        evidence: harness.try_case(&test, mode)?,
                        name: test,
                        duration: start.elapsed(),
                    };
                    reporter.emit(Event::Case(case.clone()));
                    report.cases.push(case);
                }
            }
        }
    }
    report
        .totals()
        .for_each(|(name, count)| reporter.count(name, count));
    if report.cases.is_empty()
        && args.filter.is_none()
        && args.category.as_deref() == Some(suite::FAULT_CATEGORY)
    {
        reporter.status(
            "Finished",
            "`cargo selftest check` has written no test of a potential integration fault",
        );
        return Ok(Status::Success);
    } else if !has_cases {
        return Err(Error::new(
            "there is no suite to run",
            "run `cargo selftest generate` first",
        ));
    } else if report.cases.is_empty() {
        return Err(Error::new(
            "no case matches",
            "check the filter and `--category`, and pass the features that the suite was generated with",
        ));
    }
    reporter.status("Finished", report.summary());
    report
        .blamed()
        .into_iter()
        .for_each(|blame| reporter.emit(Event::Blame(blame)));
    if let Some(path) = &args.junit {
        report
            .write_junit(path)
            .map_err(Error::file("write", path))?;
    }
    let statuses = [Status::Success, Status::Undecided];
    let status = statuses
        .into_iter()
        .find(|status| *status as u8 == report.exit_status());
    Ok(status.unwrap_or(Status::Failed))
}

/// The categories of each `#[selftest::case]`, by the function's name.
#[derive(Default)]
struct Cases(BTreeMap<String, BTreeSet<String>>);

impl Visit<'_> for Cases {
    fn visit_item_fn(&mut self, function: &syn::ItemFn) {
        let named = |name: &'static str| {
            function.attrs.iter().filter(move |attribute| {
                attribute
                    .path()
                    .segments
                    .last()
                    .is_some_and(|last| last.ident == name)
            })
        };
        if named("case").next().is_some() {
            let lists = named("category").filter_map(|attribute| {
                attribute
                    .parse_args_with(
                        syn::punctuated::Punctuated::<syn::Ident, syn::Token![,]>::parse_terminated,
                    )
                    .ok()
            });
            self.0
                .entry(function.sig.ident.to_string())
                .or_default()
                .extend(lists.flatten().map(|category| category.to_string()));
        }
    }
}

/// The package's cases, and the cargo arguments that build them.
fn find_cases(cargo: Cargo) -> Result<(Cases, Vec<String>)> {
    let directory = package_dir(cargo.package);
    let (mut cases, mut has_mounts, mut has_own) = (Cases::default(), false, false);
    let generated = std::fs::read_dir(directory.join(suite::DIRECTORY))
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    for path in generated
        .filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
        .chain(index::rust_files(cargo.package))
    {
        let (source, known) = (files::read(&path)?, cases.0.len());
        has_mounts |= source.contains("selftest::mount!");
        // A file that does not parse is for the compiler to explain.
        syn::parse_file(&source)
            .iter()
            .for_each(|file| cases.visit_file(file));
        has_own |= cases.0.len() > known && !path.starts_with(directory.join(suite::DIRECTORY));
    }
    let features = cargo.workspace.features(cargo.package);
    let targets = cargo.package.targets.iter().filter(|target| {
        target
            .required_features
            .iter()
            .all(|feature| features.contains(feature))
    });
    let wanted = targets.filter(|target| {
        if target.is_test() {
            has_own || target.name == "selftest"
        } else {
            (has_own || has_mounts) && (target.is_bin() || is_library(target))
        }
    });
    Ok((cases, wanted.flat_map(build::selector).collect()))
}
