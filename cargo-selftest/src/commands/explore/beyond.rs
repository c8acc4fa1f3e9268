//! Where the solver leaves something undecided, the search looks for the panics that it may have missed.

use std::rc::Rc;

use selftest_base::exit::Result;
use selftest_base::files;
use selftest_base::ty::Ty;
use selftest_cases::emit::instance::Instance;
use selftest_cases::suite;
use selftest_events::explored::{PathOutcome, PathReport};
use selftest_source::index::Function;
use selftest_symbolic::Path;
use selftest_synthesis::rebuild::Candidate;
use selftest_synthesis::search::panics::{Panic, kind};
use selftest_synthesis::search::{Budget, Search};
use selftest_synthesis::select::Scorer;
use selftest_synthesis::values::dictionary::Dictionary;

use super::Printer;

/// How many calls the search may make in the probe, unless a time is given.
pub const STEPS: usize = 300_000;

/// Searches for panics, and returns those of a kind that `known` does not have.
pub fn panics(
    printer: &Printer,
    scorer: Scorer,
    instance: &Rc<Instance>,
    paths: &[Path],
    known: &[PathReport],
    budget: Budget,
    seed: u64,
) -> Result<Vec<PathReport>> {
    let subject = printer.subject;
    let function = &subject.index.functions[instance.function];
    let cases = paths
        .iter()
        .flat_map(|path| selftest_symbolic::case_for(subject, instance.clone(), path));
    let seeds = Vec::from_iter(cases.map(|case| Candidate::made_up(case, false)));
    // The methods of its arguments' types bring those into other states.
    let bears_on_it = |other: &Function| {
        let owner = other.self_ty.as_ref().and_then(|ty| ty.path());
        let is_owner = |ty: &Ty| owner.is_some() && ty.path() == owner;
        other.id == function.id || instance.params.iter().any(|ty| ty.any(&is_owner))
    };
    let dictionary = Dictionary::of(subject, files::read)?;
    let seeds = Vec::from_iter(&seeds);
    let search = Search::new(subject, scorer, &dictionary, &seeds, seed, &bears_on_it);
    let found = printer
        .reporter
        .progress("Searching", None, |_| search.run(budget, &|_| {}))?;
    let panicked = known
        .iter()
        .filter(|report| report.outcome == PathOutcome::Panics && report.confirmed);
    let messages = panicked.flat_map(|report| &report.result);
    let kinds = Vec::from_iter(messages.map(|message| kind(message)));
    let new = found.panics.into_iter().filter(|panic| {
        panic.case.service == function.id && !kinds.contains(&kind(&panic.message))
    });
    let report = |panic: Panic| PathReport {
        service: function.id.clone(),
        decisions: String::new(),
        condition: String::new(),
        inputs: panic.witness(function).into_iter().collect(),
        outcome: PathOutcome::Panics,
        confirmed: true,
        place: None,
        reason: None,
        calls: if panic.case.steps.len() > 1 {
            suite::shown_calls(&panic.case)
        } else {
            Vec::new()
        },
        result: Some(panic.message),
        case: Some(panic.case),
    };
    Ok(new.map(report).collect())
}
