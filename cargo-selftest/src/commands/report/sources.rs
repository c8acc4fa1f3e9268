//! The package's source, with how often the suite runs each line.

use std::collections::BTreeMap;
use std::path::Path;

use selftest_base::exit::Result;
use selftest_base::files;
use selftest_cases::executor::{Request, side_by_side};
use selftest_host::probe::lines::{Counts, has_code};
use selftest_source::index::Role;
use selftest_workflow::project::{Audit, Prover};

use crate::page::data::Source;

pub fn counted(prover: &mut Prover, audit: &Audit) -> Result<Vec<Source>> {
    let project = prover.project;
    let mut by_file = BTreeMap::<&Path, BTreeMap<usize, u64>>::new();
    for (position, found) in project.crates.iter().enumerate() {
        let mut counts = Counts::default();
        for tests in audit.running(project, position).chunks(super::AT_ONCE) {
            let runs = side_by_side(&mut prover.probes[position], tests, |runner, test| {
                runner.run(&test.case, Request::Measure)
            })?;
            runs.iter().for_each(|run| counts.add_run(run));
        }
        let mut lines = counts.lines(&found.subject, &prover.probes[position].blocks());
        let functions = found.subject.index.functions.iter().enumerate();
        for (at, function) in functions.filter(|(_, function)| {
            function.foreign_crate.is_none() && function.role != Role::External
        }) {
            // What no test reaches may not be in the program at all.
            let own = lines.remove(&at).unwrap_or_else(|| {
                (function.line..=function.last_line)
                    .map(|line| (line, 0))
                    .collect()
            });
            let file = by_file.entry(&function.file).or_default();
            own.into_iter()
                .for_each(|(line, count)| *file.entry(line).or_default() += count);
        }
    }
    let source = |(path, mut counts): (&Path, BTreeMap<usize, u64>)| {
        let text = files::read(&project.cargo.workspace.original_path(path))?;
        let lines = Vec::from_iter(text.lines());
        counts.retain(|line, _| lines.get(line - 1).is_some_and(|text| has_code(text)));
        Ok(Source {
            path: project.shown(path),
            counts,
            text,
        })
    };
    by_file.into_iter().map(source).collect()
}
