//! Chooses a small set of candidates that covers what all of them cover.

mod pool;
mod reword;
pub(crate) mod scorer;
mod settle;
mod shrink;
mod trim;

use std::collections::{BTreeSet, BinaryHeap};
use std::rc::Rc;

use selftest_base::exit::Result;
use selftest_cases::case::Case;
pub use selftest_cases::feature::{Feature, Features};

pub use pool::{Pool, Scored};
pub use reword::Reworder;
pub use scorer::{Meter, Scorer};
pub use trim::{Draft, trim};

use crate::rebuild::Candidate;
use pool::is_too_long;
use shrink::Shrinker;

/// So many candidates that gain different things are shrunk side by side, unless more than
/// `MOST_PASSED_OVER` better ones would have to wait for them.
const WAVE: usize = 16;
const MOST_PASSED_OVER: usize = 24;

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
                invented,
                ..Candidate::made_up(case, may_panic)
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
    /// Whether a test is to be kept for this feature.
    pub wants: &'a (dyn Fn(Feature) -> bool + Sync),
}

/// What the suite lacks when a wave begins.
#[derive(Clone, Copy)]
struct Lack<'l> {
    covered: &'l Features,
    wants: &'l (dyn Fn(Feature) -> bool + Sync),
    is_explored: bool,
}

impl Selector<'_, '_> {
    /// Greedy set cover. Each candidate that is looked at is added to `tried`, and those in it are
    /// passed over.
    pub fn select(
        &mut self,
        candidates: &[Rc<Scored>],
        tried: &mut BTreeSet<u64>,
    ) -> Result<Vec<Pick>> {
        let untried = candidates.iter().enumerate();
        let untried = untried.filter(|(_, scored)| !tried.contains(&scored.fingerprint));
        let mut queue = BinaryHeap::from_iter(untried.map(|(at, scored)| (self.worth(scored), at)));
        let mut picks = Vec::new();
        while picks.len() < self.room {
            let wave = self.next_wave(
                candidates,
                &mut queue,
                tried,
                WAVE.min(self.room - picks.len()),
            );
            if wave.is_empty() {
                break;
            }
            let lack = Lack {
                covered: &self.covered,
                wants: self.wants,
                is_explored: self.is_explored,
            };
            let shrunk = self
                .scorer
                .each(&wave, |meter, scored| lack.shrunk(meter, scored))?;
            for (scored, (mut case, features)) in wave
                .iter()
                .zip(shrunk)
                .filter_map(|(scored, it)| Some((scored, it?)))
            {
                let gain = Features::from_iter(self.lack().gain(&case.service, &features).copied());
                if gain.iter().any(|feature| feature.is_required()) {
                    self.covered.extend(features);
                    case.renumber();
                    let candidate = Candidate {
                        case,
                        ..scored.candidate
                    };
                    picks.push(Pick {
                        candidate,
                        gain,
                        origin: scored.fingerprint,
                        purpose: None,
                    });
                }
            }
        }
        Ok(picks)
    }

    fn lack(&self) -> Lack<'_> {
        Lack {
            covered: &self.covered,
            wants: self.wants,
            is_explored: self.is_explored,
        }
    }

    /// Takes the best candidates out of the queue, but for those that would gain what an earlier one does.
    fn next_wave<'c>(
        &self,
        candidates: &'c [Rc<Scored>],
        queue: &mut BinaryHeap<(usize, usize)>,
        tried: &mut BTreeSet<u64>,
        most: usize,
    ) -> Vec<&'c Scored> {
        let (mut wave, mut passed_over, mut hoped) = (Vec::new(), Vec::new(), Features::new());
        while wave.len() < most
            && passed_over.len() <= MOST_PASSED_OVER
            && let Some((before @ 1.., at)) = queue.pop()
        {
            let (best, worth) = (&*candidates[at], self.worth(&candidates[at]));
            let gain = || {
                self.lack()
                    .gain(&best.candidate.case.service, &best.features)
            };
            // A candidate's worth only falls, so it need not be worked out again until it comes first.
            if worth < before {
                queue.push((worth, at));
            } else if gain().any(|feature| hoped.contains(feature)) {
                passed_over.push((worth, at));
            } else if tried.insert(best.fingerprint) {
                hoped.extend(gain());
                wave.push(best);
            }
        }
        queue.extend(passed_over);
        wave
    }

    fn worth(&self, scored: &Scored) -> usize {
        let gain = || {
            self.lack()
                .gain(&scored.candidate.case.service, &scored.features)
        };
        let weight: usize = gain().map(|feature| feature.weight()).sum();
        match self.scorer.counts_branches {
            _ if !gain().any(|feature| feature.is_required()) => 0,
            // Every longer case covers more of the code, so its length must count against it.
            true => weight * 100_000 / (200 + scored.cost),
            // Goals are few, and come first.
            false => weight * 100_000 - scored.cost.min(weight * 99_999),
        }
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

impl Lack<'_> {
    /// The simplest call often gives zero, which many a wrong body gives too. So a filled result counts.
    fn gain<'f>(self, service: &str, features: &'f Features) -> impl Iterator<Item = &'f Feature> {
        let filled = Feature::filled(service);
        features.iter().filter(move |feature| {
            ((self.wants)(**feature) || **feature == filled) && !self.covered.contains(feature)
        })
    }

    /// What a case that comes from `scored` covers in every run, with the mutants that are still to be caught.
    fn features(self, meter: &mut Meter, case: &Case, scored: &Scored) -> Result<Features> {
        let mut features = meter.reliable_features(case, scored.candidate.may_panic)?;
        if !features.is_empty() {
            let is_open = |id| !self.covered.contains(&Feature::Mutant(id));
            features.extend(meter.caught(case, &is_open)?);
            let is_guess = |feature: &Feature| {
                feature
                    .mutant()
                    .is_some_and(|id| meter.runner.is_costly(id))
            };
            features.retain(|feature| !is_guess(feature) || scored.features.contains(feature));
        }
        Ok(features)
    }

    /// The shortest form of the candidate that gains what it does, with all that this covers.
    fn shrunk(self, meter: &mut Meter, scored: &Scored) -> Result<Option<(Case, Features)>> {
        let Candidate {
            case, may_panic, ..
        } = &scored.candidate;
        let reliable = self.features(meter, case, scored)?;
        let all: Features = self.gain(&case.service, &reliable).copied().collect();
        let required: Features = all
            .iter()
            .copied()
            .filter(|feature| feature.is_required())
            .collect();
        if required.is_empty() {
            return Ok(None);
        }

        let is_held_to_outcome =
            scored.candidate.recorded.is_some() || case.steps[case.target()].is_reply();
        let outcome = is_held_to_outcome
            .then(|| meter.outcome(case))
            .transpose()?;
        // Asks for less and less, until the case is short enough.
        let mut case = case.clone();
        for wanted in [
            all,
            required.clone(),
            required.into_iter().take(1).collect(),
        ] {
            let mut shrinker = Shrinker {
                meter,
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
                let features = self.features(meter, &case, scored)?;
                return Ok(Some((case, features)));
            }
        }
        Ok(None)
    }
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
