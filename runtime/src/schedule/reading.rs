//! Reads the evidence of a case as verdicts on the network's actions.

use super::bayes::{Action, Likelihood};
use super::priors::Hierarchy;
use super::{Case, Service};
use crate::arbiter::{Ending, Evidence};
use crate::verdict::{Local, Side, Verdict};
use crate::visit::{Clue, Visit};

/// An inconclusive case counts as a verdict with this much doubt.
const INCONCLUSIVE: f64 = 0.5;
/// A failure shows where the case stopped. What is left of the exposure of a service that ran only
/// before its last call, and of one beside a service that panicked or that a local verdict names.
const EARLIER: f64 = 0.2;
const BESIDE_THE_NAMED: f64 = 0.1;
/// The same for one that did just what it did when the case last passed.
const CLEARED: f64 = 0.03;
/// The exposure of one that the digests neither blame nor clear.
const UNCHECKED: f64 = 0.75;

/// What one run of a case tells.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The verdict on all that ran in the process, whose calls nobody checks one by one.
    pub own: Option<Likelihood>,
    /// In order, and each once. If it is empty, the case is taken to have done as expected.
    pub seen: Vec<Seen>,
}

/// A service that a case ran.
#[derive(Clone, Debug, Default)]
pub struct Seen {
    pub service: usize,
    /// The services that called it. `None` is the case itself.
    pub callers: Vec<Option<usize>>,
    /// It ran only before the last call of the case.
    pub is_earlier: bool,
    /// It panicked, or a local verdict names it.
    pub is_named: bool,
    pub clue: Option<Clue>,
    /// The verdict on its live answers, which an interceptor checks and keeps from the rest.
    pub answer: Option<Likelihood>,
}

impl Outcome {
    /// `locate` gives the position of a visit's service. An `error` counts for nothing.
    pub fn read(evidence: &Evidence, mut locate: impl FnMut(&Visit) -> usize) -> Outcome {
        let Some(verdict) = evidence
            .verdict()
            .filter(|verdict| *verdict != Verdict::Error)
        else {
            return Outcome::default();
        };
        let is_own_fault =
            |local: &&Local| local.verdict == Verdict::Fail && local.side != Side::Provider;
        let named: Vec<&str> = evidence
            .locals
            .iter()
            .filter(is_own_fault)
            .map(|local| &*local.party)
            .collect();
        let was_stopped_by_an_answer = (evidence.visits.iter())
            .any(|visit| visit.panicked && visit.answer > Some(Verdict::Pass));
        let own = match evidence.ending {
            _ if !named.is_empty() => Some(Likelihood::FAIL),
            Ending::Completed => Some(Likelihood::PASS),
            Ending::Failed(_) | Ending::Stopped if !was_stopped_by_an_answer => {
                Some(Likelihood::FAIL)
            }
            _ => None,
        };
        let doubt = if verdict == Verdict::Inconclusive {
            INCONCLUSIVE
        } else {
            0.0
        };
        let mut outcome = Outcome {
            own: own.map(|own| own.doubted(doubt)),
            seen: Vec::new(),
        };
        let services: Vec<Option<usize>> = (evidence.visits.iter())
            .map(|visit| (!visit.site.is_source()).then(|| locate(visit)))
            .collect();
        for (visit, service) in evidence.visits.iter().zip(&services) {
            let Some(service) = *service else { continue };
            let caller = |caller: &Option<usize>| *services.get((*caller)?)?;
            let names = [
                format!("{}::{}", visit.component, visit.site.function),
                visit.site.function.clone(),
                visit.label(),
            ];
            let seen = Seen {
                service,
                callers: visit.callers.iter().map(caller).collect(),
                // A local verdict does not end the case, so its last call says nothing.
                is_earlier: !visit.is_last && named.is_empty(),
                is_named: visit.panicked && !visit.site.is_external
                    || names.iter().any(|name| named.contains(&&**name)),
                clue: visit.clue,
                answer: match visit.answer {
                    Some(Verdict::Pass) => Some(Likelihood::PASS),
                    Some(Verdict::Fail) => Some(Likelihood::FAIL),
                    _ => None,
                },
            };
            // A generic function has a visit for each of its types.
            match outcome
                .seen
                .iter_mut()
                .find(|known| known.service == seen.service)
            {
                Some(known) => {
                    let new: Vec<_> = seen
                        .callers
                        .into_iter()
                        .filter(|caller| !known.callers.contains(caller))
                        .collect();
                    known.callers.extend(new);
                    known.is_earlier &= seen.is_earlier;
                    known.is_named |= seen.is_named;
                    known.clue = known.clue.max(seen.clue);
                    known.answer = known
                        .answer
                        .filter(|answer| *answer == Likelihood::FAIL)
                        .or(seen.answer);
                }
                None => outcome.seen.push(seen),
            }
        }
        outcome
    }

    /// Adds what the case was expected to run, as far as it could not be seen.
    pub(super) fn complete(&mut self, case: &Case, services: &[Service]) {
        let is_blind = self.seen.is_empty();
        for &service in &case.services {
            if (is_blind || services[service].is_silent)
                && self.seen.iter().all(|seen| seen.service != service)
            {
                self.seen.push(Seen {
                    service,
                    ..Seen::default()
                });
            }
        }
    }

    /// The verdict that bears on a service that it has seen.
    pub(super) fn on(&self, seen: &Seen, services: &[Service]) -> Option<Likelihood> {
        if services[seen.service].is_external {
            seen.answer
        } else {
            self.own
        }
    }

    /// Each live answer by itself, and the rest as one chain.
    pub(super) fn observations(
        &self,
        case: &Case,
        hierarchy: &Hierarchy,
    ) -> Vec<(Vec<Action>, Likelihood)> {
        let (external, inside): (Vec<&Seen>, Vec<&Seen>) =
            (self.seen.iter()).partition(|seen| hierarchy.services[seen.service].is_external);
        let answer = |seen: &Seen| Some((vec![hierarchy.action(seen.service, 1.0)], seen.answer?));
        let chain = |own: Likelihood| {
            let has_named = inside.iter().any(|seen| seen.is_named);
            let has_clues = inside.iter().any(|seen| seen.clue.is_some());
            let is_unchecked = |seen: &Seen| {
                seen.clue.is_some() || seen.is_named || hierarchy.services[seen.service].is_silent
            };
            let exposure = |seen: &Seen| match case.exposure(seen.service) {
                usual if own.pass > own.fail => usual,
                _ if seen.clue == Some(Clue::Departed) => 1.0,
                usual if has_clues && !is_unchecked(seen) => usual * CLEARED,
                usual if has_clues && !seen.is_earlier => usual.max(UNCHECKED),
                _ if seen.is_named => 1.0,
                usual if has_named => usual * BESIDE_THE_NAMED,
                usual if seen.is_earlier => usual * EARLIER,
                usual => usual,
            };
            let mut actions = Vec::new();
            for seen in &inside {
                let action = hierarchy.action(seen.service, exposure(seen));
                let links = hierarchy.links[seen.service]
                    .iter()
                    .filter(|link| seen.callers.contains(&link.caller));
                actions.push(action);
                actions.extend(links.map(|link| Action {
                    action_type: link.leaf,
                    ..action
                }));
            }
            (actions, own)
        };
        external
            .iter()
            .copied()
            .filter_map(answer)
            .chain(self.own.map(chain))
            .collect()
    }
}
