//! A service's models and goals, as facts to report.

use std::collections::BTreeMap;

use selftest_base::criteria::Criterion;
use selftest_cases::feature::{Feature, Features};
use selftest_cases::interaction::{Language, gram_text};
use selftest_events::{Coverage, Fact, Interaction, Invariant};
use selftest_models::learn::{Claim, Fate, Service};

pub fn of_models(service: &Service, with_dropped: bool) -> Vec<Fact> {
    let (id, values) = (&service.function.id, &service.values);
    let (calls, inputs) = values
        .sample(None)
        .map_or((0, 0), |sample| (sample.calls, sample.distinct_inputs()));
    let of_claim = |claim: &Claim| {
        let service = id.clone();
        let caller = claim.caller.as_deref().map(str::to_owned);
        let text = claim.text.clone();
        match claim.fate {
            _ if claim.is_stated() => {
                let inputs = values
                    .sample(claim.caller.as_ref())
                    .map_or(0, |sample| sample.inputs_of(&claim.term));
                Some(Fact::Invariant(Invariant {
                    service,
                    caller,
                    text,
                    calls: claim.calls,
                    inputs: inputs.min(claim.calls),
                    committed: claim.is_committed,
                }))
            }
            Fate::Dropped(doubt) if with_dropped => Some(Fact::Dropped {
                service,
                caller,
                condition: text,
                reason: doubt.reason(),
            }),
            _ => None,
        }
    };
    let first = [
        Fact::Service {
            service: id.clone(),
            calls,
            inputs,
        },
        Fact::Interaction(interaction(service)),
    ];
    first
        .into_iter()
        .chain(values.claims.iter().filter_map(of_claim))
        .collect()
}

fn interaction(service: &Service) -> Interaction {
    let learned = service.calls.learned.as_ref();
    let source = service.calls.source.as_ref();
    let possible = source.and_then(|source| source.language.as_ref());
    let text = |language: Option<&Language>| Some(language?.pattern.as_ref()?.to_string());
    let seen = learned
        .map(|language| language.automaton.grams())
        .unwrap_or_default();
    let miss = source
        .and_then(|source| source.miss.as_ref())
        .map(|trace| match trace[..] {
            [] => "it misses that a recorded call called nothing".to_owned(),
            _ => format!("it misses the recorded calls `{}`", trace.join(" ")),
        });
    Interaction {
        service: service.function.id.clone(),
        learned: text(learned),
        states: learned.map_or(0, |language| language.automaton.states.len()),
        source: text(possible),
        same_language: learned
            .zip(possible)
            .is_some_and(|(one, other)| one.automaton == other.automaton),
        unseen: possible
            .iter()
            .flat_map(|language| language.beyond(&seen))
            .map(|gram| gram_text(&gram))
            .collect(),
        doubts: miss
            .into_iter()
            .chain(source.iter().flat_map(|source| source.doubts.clone()))
            .collect(),
    }
}

pub fn of_goals(
    function: usize,
    service: &Service,
    covered: &Features,
    reached: &Features,
) -> impl Iterator<Item = Coverage> {
    let mut by_criterion: BTreeMap<Criterion, Coverage> = BTreeMap::new();
    for (position, goal) in (0..).zip(&service.goals.all) {
        let coverage = by_criterion
            .entry(goal.criterion)
            .or_insert_with(|| Coverage {
                capped: service.goals.capped.contains(&goal.criterion),
                ..Coverage::new(&service.function.id, goal.criterion)
            });
        let feature = Feature::Goal {
            function: function as u32,
            goal: position,
        };
        coverage.add(
            goal.text.clone(),
            covered.contains(&feature),
            reached.contains(&feature),
        );
    }
    by_criterion.into_values()
}
