//! Varies what a case was seen to read besides its arguments, to learn which results depend on it.

use std::collections::BTreeSet;

use selftest_base::exit::Result;
use selftest_cases::case::{Case, Part, Step, VarId};
use selftest_cases::executor::{Fault, Hit, Inputs, Request, Run, Runner, Shown};
use selftest_cases::subject::Subject;
use selftest_source::index::Role;
use selftest_source::index::effects::Reading;

use crate::search;

/// For each hidden input, how many variations are tried in one process, and in how many processes
/// if it is read only once.
const EFFORT: [(Inputs, u32, u32); 4] = [
    // A result that differs once in a thousand draws is missed once in ten million times.
    (Inputs::RANDOM, 16_384, 16),
    (Inputs::WALL_CLOCK, 3_000, 16),
    (Inputs::VARIABLE, 800, 64),
    (Inputs::HASH_KEYS, 128, 0),
];
/// A hash that a case gives is taken for the real one once in 128 draws, since tables compare 7 bits of it.
const GIVEN_HASH_VARIATIONS: u32 = 2_048;
/// While results are still being taken apart, this many are enough to show most of what varies.
const FIRST_VARIATIONS: u32 = 128;
const MOST_NEIGHBOURS: usize = 24;
/// A branch that is taken once in a hundred draws is seen in all but one of 28,000 cases.
const MEASURED_DRAWS: usize = 1_024;
const DRAWS_AT_ONCE: usize = 16;

fn readings<'s>(subject: &'s Subject, case: &Case) -> BTreeSet<&'s Reading> {
    let called = case.calls().filter_map(|call| subject.function(call));
    called
        .flat_map(|function| &function.effects.readings)
        .collect()
}

/// What the case reads, leaving out the observers that the result of step `id` does not come
/// through.
pub fn readings_behind<'s>(subject: &'s Subject, case: &Case, id: VarId) -> BTreeSet<&'s Reading> {
    let mut needed = BTreeSet::from([id]);
    for step in case.steps.iter().rev() {
        if needed.contains(&step.id) {
            needed.extend(step.expr.vars().map(|(var, _)| var));
        }
    }
    let is_other = |step: &Step| step.part == Part::Observer && !needed.contains(&step.id);
    readings(subject, &case.without_steps(is_other))
}

fn gives_a_hash(subject: &Subject, case: &Case) -> bool {
    let called = case.calls().filter_map(|call| subject.function(call));
    let mut params = called.flat_map(|function| &function.params);
    params.any(|param| param.ty.is_integer() && param.name.contains("hash"))
}

pub fn reads_its_build(subject: &Subject, case: &Case) -> bool {
    readings(subject, case).contains(&Reading::BuildFact)
}

/// The function in which the case compares a random number, if every draw took the same edges.
/// A steady result then says nothing of what the comparison's other outcome gives.
pub fn one_sided_branch<'s>(
    subject: &'s Subject,
    executor: &mut dyn Runner,
    case: &Case,
) -> Result<Option<&'s str>> {
    let mut suspects = Vec::new();
    for reading in readings(subject, case) {
        if let Reading::BranchOnChance(function) = reading {
            suspects.push(function.as_str());
        }
    }
    if suspects.is_empty() {
        return Ok(None);
    }
    let edges = |run: &Run| {
        let hits = run.steps.iter().flat_map(|seen| &seen.hits);
        BTreeSet::from_iter(hits.filter_map(|hit| match hit {
            Hit::Edge { site, count } => Some((*site, *count)),
            Hit::Comparison { .. } => None,
        }))
    };
    // What is set up at the first call takes edges that no later one does.
    executor.run(case, Request::Measure)?;
    let first = edges(&executor.run(case, Request::Measure)?);
    let entered = first
        .iter()
        .filter_map(|(site, _)| subject.function(executor.function_at(*site)?));
    let entered = BTreeSet::from_iter(entered.map(|function| function.name.as_str()));
    suspects.retain(|function| entered.contains(function));
    if suspects.is_empty() {
        return Ok(None);
    }
    for _ in 0..MEASURED_DRAWS / DRAWS_AT_ONCE {
        let runs = executor.run_together(&[case; DRAWS_AT_ONCE], Request::Measure)?;
        if runs.iter().flatten().any(|run| edges(run) != first) {
            return Ok(None);
        }
    }
    Ok(suspects.pop())
}

/// Made-up calls of the services that share a static with the case, and so may change what it reads.
pub fn neighbours(subject: &Subject, case: &Case) -> Vec<Case> {
    let mut statics = readings(subject, case);
    statics.retain(|reading| matches!(reading, Reading::Static { .. }));
    let functions = subject.index.functions.iter().enumerate();
    let mut sharing = Vec::from_iter(functions.filter(|(_, function)| {
        function.role == Role::Service
            && function
                .effects
                .readings
                .iter()
                .any(|reading| statics.contains(reading))
            && subject.scope_of(function).is_some() == case.scope.is_some()
    }));
    // A function that gives nothing is there to change something.
    sharing.sort_by_key(|(_, function)| {
        (
            function.result != selftest_base::ty::Ty::UNIT,
            function.params.len() != 1,
        )
    });
    let cases = sharing.into_iter().flat_map(|(position, _)| {
        let mut cases = search::made_up_cases(subject, position);
        cases.dedup();
        cases.into_iter().take(3)
    });
    cases.take(MOST_NEIGHBOURS).collect()
}

/// What the case read in a process that had run it before, and in a new one.
#[derive(Clone, Copy, Default)]
pub struct Read {
    pub always: Inputs,
    pub at_first: Inputs,
}

/// Runs of the case in which what it reads is different. With `neighbours`, this is the last and
/// thorough look, at the results that are to be asserted.
pub fn runs(
    subject: &Subject,
    executor: &mut dyn Runner,
    case: &Case,
    mut read: Read,
    neighbours: Option<&[Case]>,
) -> Result<Vec<Run>> {
    let readings = readings(subject, case);
    // A generator that is seeded once draws without asking the system again.
    if readings.contains(&Reading::Randomness) {
        read.always.0 |= Inputs::RANDOM.0;
    }
    let (mut in_one, mut processes) = (0, 0);
    for (input, variations, starts) in EFFORT {
        let is_listed = input.has(Inputs::VARIABLE) && readings.contains(&Reading::Environment);
        if read.always.has(input) || read.at_first.has(input) {
            in_one = in_one.max(variations);
        }
        if is_listed || (read.at_first.has(input) && !read.always.has(input)) {
            processes = processes.max(starts);
        }
    }
    if read.at_first.has(Inputs::HASH_KEYS) && gives_a_hash(subject, case) {
        in_one = in_one.max(GIVEN_HASH_VARIATIONS);
    }
    let mut runs = match neighbours {
        _ if in_one == 0 => Vec::new(),
        Some(_) => executor.vary(case, 1..=in_one, Shown::Checked)?,
        None => executor.vary(case, 1..=in_one.min(FIRST_VARIATIONS), Shown::All)?,
    };
    if readings.contains(&Reading::BuildFact) {
        runs.push(executor.run(case, Request::OtherBuild)?);
    }
    if let Some(neighbours) = neighbours {
        for variation in 1..=processes {
            runs.push(executor.run(case, Request::Started { variation })?);
        }
        let is_set_once = |reading: &&Reading| {
            matches!(
                reading,
                Reading::Static {
                    is_set_once: true,
                    ..
                }
            )
        };
        runs.extend(after(
            executor,
            case,
            neighbours,
            readings.iter().any(is_set_once),
        )?);
    }
    runs.retain(|run| !is_beside_the_point(subject, case, run));
    Ok(runs)
}

/// The runs of the case after each of its neighbours. Only the first call can set some statics.
fn after(
    executor: &mut dyn Runner,
    case: &Case,
    neighbours: &[Case],
    first_wins: bool,
) -> Result<Vec<Run>> {
    let pairs = Vec::from_iter(neighbours.iter().flat_map(|neighbour| [neighbour, case]));
    let alone = Request::Alone { environment: 0 };
    let mut runs = if first_wins {
        None
    } else {
        executor.run_together(&pairs, alone)?
    };
    if runs.is_none() {
        for pair in pairs.chunks(2) {
            runs.get_or_insert_default()
                .extend(executor.run_together(pair, alone)?.unwrap_or_default());
        }
    }
    // A neighbour that panics may poison a lock, and would never be a test.
    let (mut runs, mut kept) = (runs.into_iter().flatten(), Vec::new());
    let mut is_spoiled = false;
    while let (Some(neighbour), Some(run)) = (runs.next(), runs.next()) {
        is_spoiled |= matches!(neighbour.fault, Some(Fault::Panicked { .. }));
        kept.extend((!is_spoiled || run.fault.is_none()).then_some(run));
    }
    Ok(kept)
}

/// A made-up setting may well break a fixture, or name a file that a library then looks for.
fn is_beside_the_point(subject: &Subject, case: &Case, run: &Run) -> bool {
    let Some(fault) = &run.fault else {
        return false;
    };
    let in_fixture = case.steps.get(run.steps.len()).is_some_and(|step| {
        let mut called = step.expr.calls().filter_map(|call| subject.function(call));
        step.part == Part::Setup && called.any(|function| function.role == Role::Fixture)
    });
    in_fixture || matches!(fault, Fault::Attempt(attempt) if attempt.starts_with("reads `"))
}
