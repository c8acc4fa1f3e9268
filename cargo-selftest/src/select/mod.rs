//! Chooses a small set of candidates that covers what all of them cover.

pub mod feature;
mod pool;
mod shrink;

use std::collections::BTreeSet;
use std::rc::Rc;

pub use feature::{Feature, Features};
pub use pool::{Pool, Scored};

use crate::case::{Case, Part};
use crate::exit::Result;
use crate::probe::{Executor, Request};
use crate::rebuild::Candidate;
use pool::{is_too_long, screen};
use shrink::Shrinker;

/// The most tests that a package gets.
pub const MOST_TESTS: usize = 200;
/// How many tests may be added for variety alone, as a share of those that coverage needs.
const VARIETY_SHARE: usize = 2;
const LEAST_VARIETY: usize = 24;
/// Code that runs once, or in the order of a hash map, makes coverage differ between runs.
const REPEATS: usize = 3;

pub struct Pick {
    pub candidate: Candidate,
    /// What it is the first to cover.
    pub gain: Features,
    /// The fingerprint of the candidate that it was shrunk from.
    pub origin: u64,
}

pub struct Selector<'a> {
    pub executor: &'a mut dyn Executor,
    pub covered: Features,
    /// How many more tests the suite may have.
    pub room: usize,
    /// Whether variety counts for this service. It does not for one that has tests, or the suite would churn.
    pub wants_variety: &'a dyn Fn(&str) -> bool,
}

impl Selector<'_> {
    /// Greedy set cover: first of what is required, then for variety. Each candidate that is
    /// looked at is added to `tried`, and those in it are passed over.
    pub fn select(
        &mut self,
        champions: &[Rc<Scored>],
        tried: &mut BTreeSet<u64>,
    ) -> Result<Vec<Pick>> {
        let mut picks = Vec::new();
        while let Some(best) = self
            .best(champions, tried, true)
            .filter(|_| picks.len() < self.room)
        {
            tried.insert(best.fingerprint);
            picks.extend(self.pick(&best)?);
        }
        let most = self
            .room
            .min(picks.len() + (picks.len() / VARIETY_SHARE).max(LEAST_VARIETY));
        while let Some(best) = self
            .best(champions, tried, false)
            .filter(|_| picks.len() < most)
        {
            tried.insert(best.fingerprint);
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
        champions: &[Rc<Scored>],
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
                gain().map(|feature| feature.weight()).sum::<usize>() * 100_000
                    / (200 + scored.cost)
            } else {
                0
            }
        };
        let untried = champions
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
            case,
            may_panic,
            invented,
        } = &scored.candidate;
        let had_required = self
            .gain(&case.service, &scored.features)
            .any(|feature| feature.is_required());
        let reliable = self.reliable_features(case, *may_panic)?;
        let all: Features = self.gain(&case.service, &reliable).copied().collect();
        let required: Features = all
            .iter()
            .copied()
            .filter(|feature| feature.is_required())
            .collect();
        if all.is_empty() || (had_required && required.is_empty()) {
            return Ok(None);
        }
        // Asks for less and less, until the case is short enough.
        let mut case = case.clone();
        for wanted in [
            all,
            required.clone(),
            required.into_iter().take(1).collect(),
        ] {
            case = Shrinker {
                executor: self.executor,
                may_panic: *may_panic,
                wanted: &wanted,
                tries: 0,
            }
            .shrink(case)?;
            if !is_too_long(&case) {
                let features = self.reliable_features(&case, *may_panic)?;
                let gain: Features = self.gain(&case.service, &features).copied().collect();
                self.covered.extend(features);
                case.renumber();
                let candidate = Candidate {
                    case,
                    may_panic: *may_panic,
                    invented: *invented,
                };
                return Ok((!gain.is_empty()).then_some(Pick {
                    candidate,
                    gain,
                    origin: scored.fingerprint,
                }));
            }
        }
        Ok(None)
    }

    fn reliable_features(&mut self, case: &Case, may_panic: bool) -> Result<Features> {
        let mut features = screen(self.executor, case, may_panic)?.unwrap_or_default();
        for _ in 1..REPEATS {
            features = &features & &screen(self.executor, case, may_panic)?.unwrap_or_default();
        }
        Ok(features)
    }
}

/// Everything that a finished case may cover, and of that what its assertions look at.
pub fn coverage(executor: &mut dyn Executor, case: &Case) -> Result<(Features, Features)> {
    let (mut all, mut checked) = (Features::new(), Features::new());
    let skeleton = case.skeleton();
    for _ in 0..REPEATS {
        let run = executor.run(case, Request::Measure)?;
        all.extend(feature::of_run(case, &run, |_| true));
        checked.extend(feature::of_run(case, &run, |position| {
            case.steps[position].part != Part::Setup
        }));
        // Alone, the target's step also drops its result.
        checked.extend(screen(executor, &skeleton, true)?.unwrap_or_default());
    }
    all.extend(&checked);
    Ok((all, checked))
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
