//! Follows a renamed function or type through a suite.

use std::collections::BTreeSet;

use itertools::Itertools;
use selftest_base::exit::{Error, Result};
use selftest_base::text::plural;
use selftest_base::ty::last_segment;
use selftest_cases::subject::Subject;
use selftest_cases::suite::spec::Spec;
use selftest_cases::suite::{Suite, Test, rename};
use selftest_events::Reporter;
use selftest_source::index;
use selftest_workflow::project::Project;

/// Carries out each `--rename`. `pairs` has each old name before its new one.
pub fn follow(
    pairs: &[String],
    projects: &[Project],
    suites: &mut [Suite],
    reporter: &Reporter,
) -> Result<()> {
    let mut specs: Vec<Spec> = projects
        .iter()
        .map(Project::load_spec)
        .collect::<Result<_>>()?;
    for [old, new] in pairs.as_chunks().0 {
        let has_new = |Subject { index, .. }: &Subject| {
            let functions = index.functions.iter().map(|function| &function.id);
            let mut names = index.types.keys().chain(functions);
            names.any(|name| rename::is_called(name, new))
        };
        let mut is_in_spec = false;
        for (project, spec) in projects.iter().zip(&mut specs) {
            is_in_spec |= project.subjects().any(has_new) && spec.rename(old, new);
        }
        let counts = projects
            .iter()
            .zip(&mut *suites)
            .map(|(project, suite)| follow_rename(project, suite, old, new));
        match counts.sum::<Result<usize>>()? {
            0 if is_in_spec => reporter.status(
                "Renamed",
                format!("`{old}` to `{new}` among the implementations"),
            ),
            // A search and replace over the whole package has done it already.
            0 if suites
                .iter()
                .flat_map(|suite| &suite.tests)
                .flat_map(|test| test.case.calls().chain(test.case.expected_calls()))
                .any(|call| rename::is_called(call, new)) =>
            {
                reporter.note(format!("the suite calls `{new}` already"));
            }
            0 => {
                return Err(Error::usage(
                    format!("no test calls or names `{old}`"),
                    "give the old name as `generate` prints it after `Stale`",
                ));
            }
            count => reporter.status(
                "Renamed",
                format!("`{old}` to `{new}` in {}", plural(count, "test")),
            ),
        }
    }
    for (project, spec) in projects.iter().zip(&specs) {
        project.apply(Vec::from_iter(project.spec_update(spec)?))?;
    }
    Ok(())
}

/// Follows one rename through a suite, and returns how many tests it changed.
fn follow_rename(
    project: &Project,
    Suite { tests, models }: &mut Suite,
    old: &str,
    new: &str,
) -> Result<usize> {
    let mut count = 0;
    for found in &project.crates {
        let subject = &found.subject;
        let is_own = |test: &Test| test.binary.as_deref() == found.binary();
        let own = Vec::from_iter(tests.iter().filter(|test| is_own(test)).cloned());
        let calls: BTreeSet<&str> = own
            .iter()
            .flat_map(|test| test.case.calls().chain(test.case.expected_calls()))
            .filter(|call| rename::is_called(call, old))
            .collect();
        let gone: Vec<&str> = calls
            .iter()
            .copied()
            .filter(|call| subject.function(call).is_none())
            .collect();
        // A deprecated alias may have stayed behind under the old name.
        let calls = if gone.is_empty() {
            calls.into_iter().collect()
        } else {
            gone
        };
        let functions: Vec<_> = calls
            .into_iter()
            .map(|call| Ok((call, successor(subject, call, new)?)))
            .collect::<Result<_>>()?;
        let mut types = Vec::new();
        for path in rename::types_in(&own).into_iter().filter(|path| {
            last_segment(path) == last_segment(old) && !subject.index.types.contains_key(path)
        }) {
            let known = subject
                .index
                .types
                .keys()
                .chain(subject.index.traits.keys());
            let named = known.filter(|known| last_segment(known) == last_segment(new));
            let successor = only(named.collect(), new, |path| path.replace("crate::", ""))?;
            types.push((path, successor));
        }
        for test in tests.iter_mut().filter(|test| is_own(test)) {
            let by_function = functions
                .iter()
                .filter(|(old, new)| rename::function(test, old, new))
                .count();
            let by_type = types
                .iter()
                .filter(|(old, new)| rename::ty(test, old, new, subject))
                .count();
            count += usize::from(by_function + by_type > 0);
            project.rehome(test);
        }
        let new_id = |id: &str| match functions.iter().find(|(old, _)| *old == id) {
            Some((_, new)) => new.id.clone(),
            None => types.iter().fold(id.to_owned(), |id, (old, new)| {
                rename::id_after(&id, old, new, subject)
            }),
        };
        for model in models
            .iter_mut()
            .filter(|model| model.binary.as_deref() == found.binary())
        {
            model.rename(&new_id);
            project.rehome_model(model);
        }
    }
    Ok(count)
}

/// The function called `new`, preferably of the same type or module as the old one.
fn successor<'a>(subject: &'a Subject, old: &str, new: &str) -> Result<&'a index::Function> {
    let functions = subject.index.functions.iter();
    let mut named = Vec::from_iter(functions.filter(|found| rename::is_called(&found.id, new)));
    let owner = |id: &str| id.rsplit_once("::").map(|(owner, _)| owner.to_owned());
    let is_sibling = |function: &&index::Function| owner(&function.id) == owner(old);
    if named.iter().any(is_sibling) {
        named.retain(is_sibling);
    }
    only(named, new, |function| function.id.clone())
}

fn only<T: Copy>(found: Vec<T>, name: &str, show: impl Fn(T) -> String) -> Result<T> {
    match found.as_slice() {
        [only] => Ok(*only),
        [] => Err(Error::usage(
            format!("the crate has nothing called `{name}`"),
            "rename it in the source first; nothing was changed",
        )),
        several => Err(Error::usage(
            format!("`{name}` could be several things"),
            format!(
                "choose one of: {}",
                several.iter().map(|&item| show(item)).join(", ")
            ),
        )),
    }
}
