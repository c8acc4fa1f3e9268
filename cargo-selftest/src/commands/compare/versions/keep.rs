//! Turns differences into tests of what today's code does.

use std::collections::BTreeSet;

use itertools::Itertools;
use selftest_base::exit::Result;
use selftest_base::text::plural;
use selftest_cases::case::{Case, Part, Standing};
use selftest_cases::suite::{self, Test, naming};
use selftest_host::probe::ProbeContext;
use selftest_synthesis::differ::Severity;
use selftest_synthesis::oracle::{self, Order};
use selftest_synthesis::reduce::{self, Known};
use selftest_workflow::project::{Audit, Project, Prover};

use super::pair::Outcome;

/// So many of one service and cause become tests.
const MOST_ALIKE: usize = 3;

/// A new panic is not made a test, unless the docs allow it.
pub fn add_tests(
    project: &Project,
    (context, known): (&ProbeContext, &Known),
    Outcome {
        found, recorded, ..
    }: &Outcome,
) -> Result<()> {
    let (mut prover, reporter) = (Prover::new(project, context, 0), project.cargo.reporter);
    let mut audit = Audit::unchecked(project, project.load_suite()?, &|_| false);
    let (mut all, committed) = (audit.tests.clone(), audit.tests.len());
    // What came from a run and is in no file of the package is not to be committed, nor what the search made of it.
    let is_foreign = |case: &Case| !reduce::foreign_words(case, known).is_empty();
    let has_private_input = recorded.iter().any(is_foreign);
    let (private, wanted): (Vec<_>, Vec<_>) = (found.iter())
        .filter(|it| it.tested.is_none() && !it.case.is_scenario())
        .partition(|it| has_private_input && is_foreign(&it.case));
    if !private.is_empty() {
        reporter.warn(
            format!(
                "{} got no test, since a text in the input may come from a recording",
                plural(private.len(), "difference")
            ),
            "if that text is no secret, write the test yourself",
        );
    }
    let alike = wanted
        .into_iter()
        .into_group_map_by(|it| (it.position, &it.case.service, &it.edits, it.severity))
        .into_iter()
        .sorted_by_key(|(key, _)| *key);
    let wanted = Vec::from_iter(alike.flat_map(|(_, all)| all.into_iter().take(MOST_ALIKE)));
    for (position, own) in project.crates.iter().enumerate() {
        let found = Vec::from_iter(wanted.iter().filter(|it| it.position == position));
        let orders = found.iter().map(|it| Order {
            case: it.case.skeleton(),
            may_panic: it.severity == Severity::Panics
                && own
                    .subject
                    .function(&it.case.service)
                    .is_some_and(|it| it.documents_panics),
            watched: BTreeSet::new(),
        });
        prover.probes[position].has_hooks = !project.is_plain();
        for (completed, found) in
            oracle::complete(&own.subject, &mut prover.probes[position], orders)?
                .into_iter()
                .zip(found)
        {
            let function = own.subject.function(&found.case.service);
            let unit = function.and_then(|it| suite::unit_of(&own.subject, it));
            let (Ok(completed), Some(function), Some(unit)) = (completed, function, unit) else {
                continue;
            };
            // A further look stays only where the difference was seen in one.
            let is_in_target = found
                .case
                .steps
                .last()
                .is_some_and(|step| step.part == Part::Target);
            let mut case = completed
                .case
                .without(completed.further.into_iter().filter(|_| is_in_target));
            case.renumber();
            let id = suite::id_for(&case, own.binary());
            if all.iter().all(|test| test.id != id) {
                all.push(Test {
                    id,
                    name: naming::name(&case),
                    unit,
                    binary: own.binary().map(str::to_owned),
                    purpose: format!("Keeps a change in what `{}` does.", case.service),
                    parameters: naming::parameters(function),
                    standing: Standing::WeakAccept,
                    masked: completed.masked,
                    case,
                    ..Test::default()
                });
            }
        }
    }
    naming::make_unique(&mut all);
    let mut new = all.split_off(committed);
    // A committed test may expect the older behaviour, and would fail the proof of the others.
    prover.prove(&[], &mut new)?;
    let count = new.len();
    if count > 0 {
        audit.add_holding(new);
        project.apply(project.updates(&audit)?)?;
    }
    reporter.count("tests", count);
    reporter.status(
        "Added",
        format!("{} of today's behaviour", plural(count, "test")),
    );
    Ok(())
}
