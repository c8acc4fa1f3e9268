//! From traces to the scenarios that a suite keeps.

mod candidate;
pub mod differences;
mod faults;
mod recorded;
mod shrink;
mod slices;
mod tidy;
mod vary;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use itertools::Itertools;
use selftest_cases::suite::scenario::{Player, Scenario};
use selftest_source::mutants::{Mutant, MutantId};
use selftest_synthesis::values::dictionary::Constants;

pub use candidate::Finding;
pub(crate) use candidate::{Candidate, Draft};
pub(crate) use slices::{Topics, with_needs};

use crate::Routes;
use crate::expect::Expected;
use crate::trace::Trace;

/// Is told of each stage with its length, and then of the share that is done.
pub trait Progress: Sync {
    fn begin(&self, verb: &'static str, what: String);
    fn advance(&self, share: f64);
}

/// All that the scenarios of one binary are made from.
#[derive(Clone, Copy)]
pub struct Inputs<'i> {
    pub player: &'i dyn Player,
    pub progress: &'i dyn Progress,
    pub traces: &'i [Trace],
    /// The suite's scenarios that hold, each with its service.
    pub committed: &'i [(String, Scenario)],
    pub routes: &'i Routes,
    pub constants: &'i Constants,
    pub mutants: &'i [Mutant],
    /// The directory of SQL to try, if the program does not migrate its database itself.
    pub migrations: Option<&'i str>,
    pub explores: bool,
    pub seed: u64,
}

/// A new scenario for the suite.
pub struct Chosen {
    pub service: String,
    /// What is special about it, in a few words.
    pub twist: String,
    pub expected: Expected,
    pub is_made_up: bool,
    /// The faults that it was the first to catch.
    pub caught: Vec<MutantId>,
}

#[derive(Default)]
pub struct Statuses {
    pub recorded: BTreeSet<String>,
    pub tested: BTreeSet<String>,
}

#[derive(Default)]
pub struct Generated {
    pub chosen: Vec<Chosen>,
    pub services: BTreeMap<String, Statuses>,
    /// Why a recorded status of a service has no test. Each completes "it …".
    pub failures: BTreeMap<(String, String), String>,
    pub findings: Vec<Finding>,
    pub caught: BTreeSet<MutantId>,
    /// The faults that the suite runs, and those that any scenario did.
    pub run: BTreeSet<MutantId>,
    pub reached: BTreeSet<MutantId>,
    /// Whether the SQL of [`Inputs::migrations`] was needed.
    pub needs_migrations: bool,
}

/// Maps on every core. The results are in order, whatever the number of cores.
pub(crate) fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    progress: Option<&dyn Progress>,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let begun = AtomicUsize::new(0);
    selftest_base::parallel::map(items, |item| {
        progress.inspect(|it| it.advance(begun.fetch_add(1, Relaxed) as f64 / items.len() as f64));
        work(item)
    })
}

pub fn generate(inputs: Inputs) -> Generated {
    let mut generated = Generated::default();
    let mut pool = in_parallel(inputs.committed, None, |(service, scenario)| {
        Candidate::committed(inputs, service, scenario)
    });
    let recorded = recorded::candidates(inputs, &mut generated);
    let made_up = match inputs.explores {
        true => vary::candidates(inputs, &recorded),
        false => Vec::new(),
    };
    let (findings, made_up): (Vec<_>, Vec<_>) =
        made_up.into_iter().partition(|it| it.finding().is_some());
    let findings = findings
        .iter()
        .chain(recorded.iter().filter(|it| it.draft.scenario.is_command()));
    let findings = findings
        .sorted_by_key(|it| it.size())
        .filter_map(Candidate::finding);
    generated.findings = findings
        .unique_by(|it| (it.service.clone(), it.message.clone()))
        .collect();

    // A write is best tested with the read that shows it.
    let (with_reads, made_up): (Vec<_>, Vec<_>) = made_up
        .into_iter()
        .partition(|it| it.draft.stands_for_recorded);
    let recorded = recorded
        .into_iter()
        .filter(|it| !it.draft.scenario.is_command() || it.finding().is_none());
    let made_up = made_up
        .into_iter()
        .filter(Candidate::is_sound)
        .sorted_by_key(|it| (!it.draft.is_wanted, it.size()));
    pool.extend(
        with_reads
            .into_iter()
            .filter(Candidate::is_sound)
            .chain(recorded)
            .chain(made_up),
    );

    let mut kept = by_goals(inputs, &pool, &mut generated);
    let catchers = faults::hunt(inputs, &mut pool, &mut kept);
    generated.caught = catchers.keys().copied().collect();
    generated.reached = pool
        .iter()
        .flat_map(|it| it.reached(inputs.mutants))
        .collect();
    for &position in &kept {
        let candidate = &pool[position];
        let Ok(expected) = candidate.expected(inputs.player) else {
            continue;
        };
        let Draft { service, twist, .. } = candidate.draft.clone();
        generated.run.extend(candidate.reached(inputs.mutants));
        generated
            .services
            .entry(service.clone())
            .or_default()
            .tested
            .insert(candidate.status().to_owned());
        generated
            .failures
            .remove(&(service.clone(), candidate.status().to_owned()));
        generated
            .chosen
            .extend((position >= inputs.committed.len()).then(|| {
                Chosen {
                    service,
                    twist,
                    expected: Expected {
                        scenario: tidy::named(&expected.scenario),
                        masked: expected.masked.clone(),
                    },
                    is_made_up: !candidate.draft.stands_for_recorded,
                    caught: catchers
                        .iter()
                        .filter(|(_, own)| **own == position)
                        .map(|(id, _)| *id)
                        .collect(),
                }
            }));
    }
    generated
}

/// The positions of the committed scenarios, and of the first that can be a test for each goal that those leave.
fn by_goals(inputs: Inputs, pool: &[Candidate], generated: &mut Generated) -> Vec<usize> {
    let mut kept = Vec::from_iter(0..inputs.committed.len());
    let committed = BTreeSet::from_iter(
        inputs
            .committed
            .iter()
            .map(|(_, scenario)| tidy::bare(scenario)),
    );
    let is_known =
        |candidate: &&Candidate| committed.contains(&tidy::bare(&candidate.draft.scenario));
    let mut met = BTreeSet::from_iter(pool.iter().filter(is_known).flat_map(Candidate::goals));
    let mut tried = BTreeSet::new();
    loop {
        let mut hoped = met.clone();
        let mut gains = |candidate: &Candidate| {
            candidate
                .goals()
                .into_iter()
                .filter(|goal| hoped.insert(goal.clone()))
                .count()
                > 0
        };
        let next =
            Vec::from_iter((0..pool.len()).filter(|at| !tried.contains(at) && gains(&pool[*at])));
        if next.is_empty() {
            return kept;
        }
        inputs.progress.begin(
            "Observing",
            selftest_base::text::plural(next.len(), "scenario"),
        );
        in_parallel(&next, Some(inputs.progress), |at| {
            pool[*at].expected(inputs.player).is_ok()
        });
        for at in next {
            tried.insert(at);
            match pool[at].expected(inputs.player) {
                Ok(_) => {
                    met.extend(pool[at].goals());
                    kept.push(at);
                }
                Err(why) if pool[at].draft.stands_for_recorded => {
                    generated.failures.insert(
                        (pool[at].draft.service.clone(), pool[at].status().to_owned()),
                        why.clone(),
                    );
                }
                Err(_) => {}
            }
        }
    }
}
