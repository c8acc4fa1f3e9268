//! Chooses a small set of candidates that covers what all of them cover.

mod influence;
mod pool;
mod scorer;
mod settle;
mod shrink;

use std::collections::BTreeSet;
use std::rc::Rc;

use selftest_base::exit::Result;
use selftest_base::ty::Ty;
use selftest_cases::case::Case;
pub use selftest_cases::feature::{Feature, Features};

pub use pool::{Pool, Scored};
pub use scorer::Scorer;

use crate::rebuild::Candidate;
use pool::is_too_long;
use shrink::Shrinker;

/// How many tests may be added for variety alone, as a share of those that coverage needs.
const VARIETY_SHARE: usize = 2;
const LEAST_VARIETY: usize = 24;
const MOST_INVENTED_VARIETY: usize = 8;

pub struct Pick {
    pub candidate: Candidate,
    /// What it is the first to cover.
    pub gain: Features,
    /// The fingerprint of the candidate that it was shrunk from.
    pub origin: u64,
    /// What its comment says, if that is not its gain.
    pub purpose: Option<String>,
}

impl Pick {
    /// A case that becomes a test whatever it covers.
    pub fn pinned(case: Case, may_panic: bool, invented: bool, purpose: String) -> Pick {
        Pick {
            origin: case.fingerprint(),
            candidate: Candidate {
                case,
                may_panic,
                invented,
                recorded: None,
                is_shortlisted: false,
            },
            gain: [Feature::Pinned].into(),
            purpose: Some(purpose),
        }
    }
}

pub struct Selector<'a, 'm> {
    pub scorer: Scorer<'a, 'm>,
    pub covered: Features,
    /// How many more tests the suite may have.
    pub room: usize,
    /// The candidates come from the search, so none of their data was recorded.
    pub is_explored: bool,
    /// Whether variety counts for this service. It does not for one that has tests, or the suite would churn.
    pub wants_variety: &'a dyn Fn(&str) -> bool,
}

impl Selector<'_, '_> {
    /// Greedy set cover: first of what is required, then for variety. Each candidate that is
    /// looked at is added to `tried`, and those in it are passed over.
    pub fn select(
        &mut self,
        candidates: &[Rc<Scored>],
        tried: &mut BTreeSet<u64>,
    ) -> Result<Vec<Pick>> {
        let mut picks = Vec::new();
        while let Some(best) = self
            .best(candidates, tried, true)
            .filter(|_| picks.len() < self.room)
        {
            tried.insert(best.fingerprint);
            picks.extend(self.pick(&best)?);
        }
        let most = self
            .room
            .min(picks.len() + (picks.len() / VARIETY_SHARE).max(LEAST_VARIETY));
        while let Some(best) = self
            .best(candidates, tried, false)
            .filter(|_| self.scorer.counts_branches && picks.len() < most)
        {
            tried.insert(best.fingerprint);
            if self.is_explored && has_enough_invented(&picks, &best.candidate.case) {
                continue;
            }
            picks.extend(self.pick(&best)?);
        }
        Ok(picks)
    }

    fn gain<'f>(&self, service: &str, features: &'f Features) -> impl Iterator<Item = &'f Feature> {
        let wants_variety = (self.wants_variety)(service);
        features.iter().filter(move |feature| {
            (wants_variety || feature.is_required()) && !self.covered.contains(feature)
        })
    }

    fn best(
        &self,
        candidates: &[Rc<Scored>],
        tried: &BTreeSet<u64>,
        must_be_required: bool,
    ) -> Option<Rc<Scored>> {
        let worth = |scored: &Scored| {
            let case = &scored.candidate.case;
            let gain = || self.gain(&case.service, &scored.features);
            let is_eligible = if must_be_required {
                gain().any(|feature| feature.is_required())
            } else {
                !is_too_long(case)
            };
            if is_eligible {
                let weight: usize = gain().map(|feature| feature.weight()).sum();
                // Under `branch` every longer case covers more, so its length must count against it. Goals are few, and come first.
                match self.scorer.counts_branches {
                    true => weight * 100_000 / (200 + scored.cost),
                    false => weight * 100_000 - scored.cost.min(weight * 99_999),
                }
            } else {
                0
            }
        };
        let untried = candidates
            .iter()
            .filter(|scored| !tried.contains(&scored.fingerprint));
        untried
            .map(|scored| (worth(scored), scored))
            .filter(|(worth, _)| *worth > 0)
            .max_by_key(|(worth, _)| *worth)
            .map(|(_, scored)| Rc::clone(scored))
    }

    fn pick(&mut self, scored: &Scored) -> Result<Option<Pick>> {
        let Candidate {
            case, may_panic, ..
        } = &scored.candidate;
        let had_required = self
            .gain(&case.service, &scored.features)
            .any(|feature| feature.is_required());
        let reliable = self.scorer.reliable_features(case, *may_panic)?;
        let all: Features = self.gain(&case.service, &reliable).copied().collect();
        let required: Features = all
            .iter()
            .copied()
            .filter(|feature| feature.is_required())
            .collect();
        if all.is_empty() || (had_required && required.is_empty()) {
            return Ok(None);
        }
        let is_held_to_outcome =
            scored.candidate.recorded.is_some() || case.steps[case.target()].is_reply();
        let outcome = is_held_to_outcome
            .then(|| self.scorer.outcome(case))
            .transpose()?;
        // Asks for less and less, until the case is short enough.
        let mut case = case.clone();
        for wanted in [
            all,
            required.clone(),
            required.into_iter().take(1).collect(),
        ] {
            let mut shrinker = Shrinker {
                scorer: &mut self.scorer,
                may_panic: *may_panic,
                wanted: &wanted,
                outcome,
                tries: 0,
            };
            case = shrinker.shrink(case)?;
            if !is_too_long(&case) {
                if self.is_explored {
                    case = shrinker.simplify(case)?;
                }
                let features = self.scorer.reliable_features(&case, *may_panic)?;
                let gain: Features = self.gain(&case.service, &features).copied().collect();
                self.covered.extend(features);
                case.renumber();
                let candidate = Candidate {
                    case,
                    ..scored.candidate
                };
                return Ok((!gain.is_empty()).then_some(Pick {
                    candidate,
                    gain,
                    origin: scored.fingerprint,
                    purpose: None,
                }));
            }
        }
        Ok(None)
    }

    /// The baseline: each as it was recorded, in the order of the draw.
    pub fn draw(&self, drawn: &[Rc<Scored>], tried: &mut BTreeSet<u64>) -> Vec<Pick> {
        let untried = drawn
            .iter()
            .filter(|scored| tried.insert(scored.fingerprint));
        let picks = untried.take(self.room).map(|scored| {
            let mut candidate = scored.candidate.clone();
            candidate.case.renumber();
            Pick {
                candidate,
                gain: [Feature::Drawn].into(),
                origin: scored.fingerprint,
                purpose: None,
            }
        });
        picks.collect()
    }
}

/// A search finds every kind of argument, and few of them say anything new. For a setter, one does.
fn has_enough_invented(picks: &[Pick], case: &Case) -> bool {
    let is_alike = |pick: &&Pick| {
        pick.candidate.case.service == case.service
            && !pick.gain.iter().any(|feature| feature.is_required())
    };
    let is_setter = matches!(case.steps[case.target()].ty, Ty::Ref { mutable: true, .. });
    picks.iter().filter(is_alike).count() >= if is_setter { 1 } else { MOST_INVENTED_VARIETY }
}

/// The positions of the cases in the order of a greedy cover.
pub fn by_value(cases: &[Features]) -> Vec<usize> {
    let (mut covered, mut left, mut ranked) =
        (Features::new(), Vec::from_iter(0..cases.len()), Vec::new());
    loop {
        let value = |case: usize| {
            cases[case]
                .difference(&covered)
                .map(|feature| feature.weight())
                .sum::<usize>()
        };
        let values = left
            .iter()
            .enumerate()
            .map(|(at, &case)| (value(case), std::cmp::Reverse(at)));
        let Some((_, std::cmp::Reverse(at))) = values.max() else {
            return ranked;
        };
        covered.extend(&cases[left[at]]);
        ranked.push(left.remove(at));
    }
}

/// Which cases to keep, given what each is kept for and what it checks. A getter often needs no
/// test of its own, because others assert what it says.
pub fn without_redundant(cases: &[(&Features, &Features)]) -> Vec<bool> {
    let mut keep = vec![true; cases.len()];
    let mut needed = Features::new();
    for position in (0..cases.len()).rev() {
        let (gain, checked) = cases[position];
        let is_checked_elsewhere = |feature: &Feature| {
            (0..cases.len())
                .any(|other| other != position && keep[other] && cases[other].1.contains(feature))
        };
        if gain
            .iter()
            .chain(checked.intersection(&needed))
            .all(is_checked_elsewhere)
        {
            keep[position] = false;
            needed.extend(gain);
        }
    }
    keep
}
