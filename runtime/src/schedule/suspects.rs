//! Ranks the components that ran in a failed case, and says what speaks against each.

use std::cmp::Reverse;

use super::bayes::{Layer, Likelihood, lineage};
use super::{FINAL_LIMIT, Scheduler};
use crate::report::{Suspect, cases, push_new};
use crate::visit::Clue;

/// Beyond these ranks, a suspect must be at least this likely to be listed.
const ALWAYS_LISTED: usize = 3;
const LEAST_LISTED: f64 = 0.01;

/// The cases in which a component ran.
#[derive(Clone, Default)]
struct Tally {
    /// The positions of the cases that failed.
    failed: Vec<usize>,
    passed: usize,
    named: usize,
    /// The cases in which it was the first to differ from their last pass.
    departed: usize,
    /// Its services that ran in a failed case.
    involved: Vec<usize>,
}

fn is_failure(likelihood: Likelihood) -> bool {
    likelihood == Likelihood::FAIL
}

impl Scheduler {
    /// The likeliest first. There is none unless a case has failed.
    pub fn suspects(mut self) -> Vec<Suspect> {
        let tallies = self.tallies();
        let mut parts: Vec<usize> = (0..tallies.len())
            .filter(|&part| !tallies[part].failed.is_empty())
            .collect();
        if parts.is_empty() {
            return Vec::new();
        }
        self.link_callers();
        self.network.compile(FINAL_LIMIT);
        let mut faulty = self.network.posteriors().faulty;
        for (service, link) in self.hierarchy.all_links() {
            // Nearly always, only one of them is.
            let (leaf, port) = (
                self.hierarchy.leaves[service],
                self.network.parts()[link.leaf].parent.unwrap_or(link.leaf),
            );
            faulty[leaf] = (faulty[leaf] + faulty[link.leaf]).min(faulty[port]);
        }
        // Near certainty, the chances of being sound still differ.
        let key = |part: usize| (faulty[part] * 1e14) as u64;
        let mut suspects = Vec::new();
        while let Some(at) = (0..parts.len()).min_by_key(|&at| Reverse(key(parts[at]))) {
            let part = parts.remove(at);
            if suspects.len() >= ALWAYS_LISTED && faulty[part] < LEAST_LISTED {
                break;
            }
            let leaf = |service: usize| self.hierarchy.leaves[service];
            let involved = tallies[part].involved.iter().copied();
            let likeliest = involved
                .min_by_key(|&service| Reverse(key(leaf(service))))
                .unwrap_or_default();
            let service = &self.services()[likeliest];
            suspects.push(Suspect {
                rank: suspects.len() + 1,
                owner: service.entity.clone(),
                component: service.component.clone(),
                probability: faulty[part].min(1.0),
                service: service.name.clone(),
                service_probability: faulty[leaf(likeliest)].min(1.0),
                evidence: self.evidence(&tallies[part], likeliest),
                is_approximate: self.gates().is_none(),
            });
        }
        suspects
    }

    /// Gives each call that a failed case made an action type of its own, and enters every verdict anew.
    /// While cases are being chosen, that would cost more time than it is worth.
    fn link_callers(&mut self) {
        // For each service: its callers, and whether each was one in a failed case.
        let mut calls: Vec<Vec<(Option<usize>, bool)>> = vec![Vec::new(); self.services().len()];
        for (_, outcome) in &self.outcomes {
            let has_failed = outcome.own.is_some_and(is_failure);
            for seen in &outcome.seen {
                for &caller in &seen.callers {
                    match calls[seen.service]
                        .iter_mut()
                        .find(|known| known.0 == caller)
                    {
                        Some(known) => known.1 |= has_failed,
                        None => calls[seen.service].push((caller, has_failed)),
                    }
                }
            }
        }
        self.network = self.network.without_verdicts();
        for (service, callers) in calls.iter().enumerate() {
            for &(caller, has_failed) in callers {
                if has_failed && callers.len() > 1 && !self.hierarchy.services[service].is_external
                {
                    self.hierarchy
                        .link(&mut self.network, service, caller, callers.len());
                }
            }
        }
        self.hierarchy.set_priors(&mut self.network);
        (0..self.outcomes.len()).for_each(|outcome| self.enter(outcome));
    }

    /// The service's action type, and the parts above it.
    fn lineage(&self, service: usize) -> impl Iterator<Item = usize> {
        lineage(self.network.parts(), self.hierarchy.leaves[service])
    }

    fn participant(&self, service: usize) -> usize {
        let is_participant = |part: &usize| self.network.parts()[*part].layer == Layer::Participant;
        self.lineage(service)
            .find(is_participant)
            .unwrap_or_default()
    }

    /// Gives a tally for each part. It is empty unless the part is a participant.
    fn tallies(&self) -> Vec<Tally> {
        let mut tallies = vec![Tally::default(); self.network.parts().len()];
        for (at, (_, outcome)) in self.outcomes.iter().enumerate() {
            let (mut passed, mut named) = (Vec::new(), Vec::new());
            for seen in &outcome.seen {
                let part = self.participant(seen.service);
                let tally = &mut tallies[part];
                match outcome.on(seen, self.services()) {
                    Some(verdict) if is_failure(verdict) => {
                        push_new(&mut tally.failed, at);
                        push_new(&mut tally.involved, seen.service);
                        tally.departed += usize::from(seen.clue == Some(Clue::Departed));
                        tally.named += usize::from(seen.is_named && push_new(&mut named, part));
                    }
                    Some(Likelihood::PASS) if push_new(&mut passed, part) => tally.passed += 1,
                    _ => {}
                }
            }
        }
        tallies
    }

    fn evidence(&self, tally: &Tally, likeliest: usize) -> Vec<String> {
        let service = &self.services()[likeliest];
        let (failed, passed) = (tally.failed.len(), tally.passed);
        let mut lines = vec![if service.is_external {
            format!(
                "answered wrongly in {}, and rightly in {passed}",
                cases(failed)
            )
        } else {
            let count = |wanted| {
                self.outcomes
                    .iter()
                    .filter(|(_, outcome)| outcome.own == Some(wanted))
                    .count()
            };
            let (all_failed, all_passed) =
                (cases(count(Likelihood::FAIL)), count(Likelihood::PASS));
            let mut line = format!("ran in {failed} of the {all_failed} that failed");
            line.extend(
                (all_passed > 0)
                    .then(|| format!(", and in {passed} of the {all_passed} that passed")),
            );
            line
        }];
        if tally.departed > 0 {
            lines.push(format!(
                "was the first to act otherwise than in the last pass, in {}",
                cases(tally.departed)
            ));
        }
        if tally.named > 0 {
            lines.push(format!(
                "panicked, or was blamed by a local verdict, in {}",
                cases(tally.named)
            ));
        }
        let changed = tally
            .involved
            .iter()
            .map(|&at| &self.services()[at])
            .filter(|service| service.changes > 0.0);
        match changed
            .map(|service| &service.name)
            .collect::<Vec<_>>()
            .as_slice()
        {
            [] => {}
            [one] => lines.push(format!("`{one}` has changed")),
            [first, rest @ ..] => lines.push(format!(
                "`{first}` and {} more of its services have changed",
                rest.len()
            )),
        }
        if service.past_faults > 0.0 {
            lines.push(format!("`{}` was at fault in an earlier run", service.name));
        }
        let set = self
            .lineage(likeliest)
            .find_map(|part| self.hierarchy.set(part));
        lines.extend(set.map(|prior| format!("a prior of {prior} was set")));
        lines
    }
}
