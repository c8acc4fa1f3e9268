//! Finds a scenario that repeats each kind of recorded request.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use itertools::Itertools;
use selftest_base::text::plural;
use selftest_runner::Content;

use super::slices::Topics;
use super::{Candidate, Draft, Generated, Inputs, in_parallel, shrink};
use crate::sites::{self, Place};

const MOST_TARGETS: usize = 500;
/// So many recorded requests of one kind are tried, until one is repeated.
const TRIES_OF_A_KIND: usize = 3;
/// A server that hangs costs a time-out each time.
const MOST_HANGS: usize = 3;

/// A recorded request or run.
struct Target {
    trace: usize,
    exchange: Option<usize>,
    service: String,
    status: String,
}

/// The targets by their kinds. Those of one kind differ only in their values.
fn kinds(inputs: Inputs, generated: &mut Generated) -> Vec<Vec<Target>> {
    let mut kinds: BTreeMap<_, Vec<Target>> = BTreeMap::new();
    for (position, trace) in inputs.traces.iter().enumerate() {
        let mut add = |exchange, service: String, status: String, details: String| {
            generated
                .services
                .entry(service.clone())
                .or_default()
                .recorded
                .insert(status.clone());
            let kind = kinds
                .entry((service.clone(), status.clone(), details, &trace.launch.args))
                .or_default();
            kind.push(Target {
                trace: position,
                exchange,
                service,
                status,
            });
        };
        if let Some(status) = trace.status {
            add(
                None,
                trace.program.clone(),
                status.to_string(),
                format!("{:?}", trace.launch),
            );
        }
        for (at, exchange) in trace.exchanges.iter().enumerate() {
            let sites = sites::of(&exchange.request)
                .into_iter()
                .filter(|site| site.place != Place::Segment);
            let names = sites
                .map(|site| {
                    if site.is_protocol() {
                        site.value
                    } else {
                        site.name
                    }
                })
                .sorted()
                .dedup()
                .join(" ");
            // A server of files has few endpoints, and its paths are what differs.
            let endpoint = inputs.routes.endpoint(&exchange.request);
            let path = endpoint
                .contains(" /{")
                .then_some(&exchange.request.target)
                .filter(|it| !it.contains("{{"));
            add(
                Some(at),
                endpoint,
                exchange.status.clone(),
                format!("{} {names} {path:?}", exchange.shape),
            );
        }
    }
    // If there are too many, each endpoint and status still gets its turn.
    let by_status = kinds
        .into_values()
        .chunk_by(|kind| (kind[0].service.clone(), kind[0].status.clone()));
    let ranked = by_status
        .into_iter()
        .flat_map(|(_, kinds)| kinds.enumerate());
    ranked
        .sorted_by_key(|(rank, _)| *rank)
        .take(MOST_TARGETS)
        .map(|(_, kind)| kind)
        .collect()
}

struct Replayer<'r> {
    inputs: Inputs<'r>,
    topics: Vec<Topics<'r>>,
    migrations: Option<String>,
    hangs: AtomicUsize,
}

impl Replayer<'_> {
    /// The error completes "it …".
    fn repeat(&self, target: &Target) -> Result<Candidate, String> {
        let trace = &self.inputs.traces[target.trace];
        let slices = target.exchange.map_or(vec![BTreeSet::new()], |at| {
            self.topics[target.trace].slices(at)
        });
        let mut best = Err("was not tried, since the program hangs".to_owned());
        for slice in slices
            .into_iter()
            .take_while(|_| self.hangs.load(Relaxed) < MOST_HANGS)
        {
            let mut draft = Draft {
                scenario: trace.scenario(&slice),
                service: target.service.clone(),
                stands_for_recorded: true,
                origin: (target.trace, target.exchange.unwrap_or(0)),
                ..Draft::default()
            };
            draft.scenario.launch.migrations =
                trace.launch.migrations.clone().or(self.migrations.clone());
            let candidate = Candidate::play(self.inputs.player, draft);
            let played = &candidate.played;
            let statuses = slice
                .iter()
                .zip(0..)
                .map(|(at, turn)| (&*trace.exchanges[*at].status, played.status(turn)));
            let is_repeated = statuses
                .into_iter()
                .all(|(recorded, seen)| Some(recorded) == seen)
                && candidate.status() == target.status;
            let is_alike = target
                .exchange
                .is_none_or(|at| candidate.shape().as_ref() == Some(&trace.exchanges[at].shape));
            let refused = played
                .refused
                .first()
                .map(|what| format!("{what}, which is refused"));
            match played.complaint().or(refused) {
                None if is_repeated && is_alike => return Ok(candidate),
                None if is_repeated => best = best.or(Ok(candidate)),
                None => {
                    best = best.or(Err(format!(
                        "gives {} on a fresh state",
                        candidate.status()
                    )))
                }
                Some(complaint) if played.outcomes.is_empty() => {
                    self.hangs
                        .fetch_add(usize::from(played.took.as_secs() >= 10), Relaxed);
                    return best.or(Err(complaint));
                }
                Some(complaint) => best = best.or(Err(complaint)),
            }
        }
        best
    }

    /// How many of the first successful writes and reads it repeats.
    fn score(&self, kinds: &[Vec<Target>]) -> usize {
        let successes = kinds
            .iter()
            .map(|kind| &kind[0])
            .filter(|it| it.status.starts_with(['0', '2']));
        let sample = Vec::from_iter(successes.sorted_by_key(|it| it.exchange).take(3));
        in_parallel(&sample, None, |target| self.repeat(target).is_ok())
            .into_iter()
            .filter(|it| *it)
            .count()
    }
}

pub fn candidates(inputs: Inputs, generated: &mut Generated) -> Vec<Candidate> {
    let kinds = kinds(inputs, generated);
    let topics = inputs
        .traces
        .iter()
        .map(|trace| Topics::of(trace, inputs.routes))
        .collect();
    let mut replayer = Replayer {
        inputs,
        topics,
        migrations: None,
        hangs: AtomicUsize::new(0),
    };
    let has_database = inputs.traces.iter().any(|trace| {
        trace.launch.asks_for("postgres")
            || trace
                .launch
                .files
                .iter()
                .any(|(_, content)| *content == Content::Sqlite)
    });
    inputs
        .progress
        .begin("Replaying", plural(kinds.len(), "kind") + " of request");
    if let Some(directory) = inputs.migrations.filter(|_| has_database) {
        let without = replayer.score(&kinds);
        replayer.migrations = Some(directory.to_owned());
        generated.needs_migrations = without < 3 && replayer.score(&kinds) > without;
        replayer.migrations.take_if(|_| !generated.needs_migrations);
    }
    let results = in_parallel(&kinds, Some(inputs.progress), |kind| {
        let tries = kind
            .iter()
            .take(TRIES_OF_A_KIND)
            .map(|target| replayer.repeat(target));
        let found = tries
            .find_or_first(Result::is_ok)
            .unwrap_or(Err(String::new()))?;
        Ok::<_, String>(shrink::smallest(inputs.player, found))
    });
    let mut candidates = Vec::new();
    for (kind, result) in kinds.iter().zip(results) {
        match result {
            Ok(candidate) => candidates.push(candidate),
            Err(why) => {
                _ = generated
                    .failures
                    .entry((kind[0].service.clone(), kind[0].status.clone()))
                    .or_insert(why)
            }
        }
    }
    candidates.sort_by_cached_key(Candidate::size);
    candidates
}
