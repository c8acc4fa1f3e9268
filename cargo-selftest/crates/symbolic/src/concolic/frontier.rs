//! The branches that are yet to be flipped, and which to try next.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::rc::Rc;

use fnv::{FnvHashMap, FnvHashSet};
use selftest_source::term::{Term, mix};

use crate::machine::{Branch, Place};
use crate::run::Run;

/// A long run has many rare rounds, and is no nearer to anything. So it counts for less with each so many branches.
const SHORT_RUN: usize = 48;
/// A flip that takes so many steps uses up one more of its place's turns.
const STEPS_PER_TURN: usize = 4_000;

/// A way for a run to have gone otherwise.
pub struct Flip {
    pub run: Rc<Run>,
    /// How many of the run's branches are kept.
    pub kept: usize,
    pub goal: Term,
    /// The way at one place in the source that it is to take, or the boundary that it is to meet.
    pub key: u64,
    /// `None` for a boundary, which no path depends on.
    pub place: Option<Place>,
    pub decided: usize,
}

struct Queue {
    key: u64,
    /// The most promising first, and then the oldest.
    flips: BTreeMap<(Reverse<usize>, usize), Flip>,
    attempts: usize,
    /// The steps that its flips took.
    spent: usize,
    /// It leads to a panic.
    is_check: bool,
}

#[derive(Default)]
pub struct Frontier {
    queues: Vec<Queue>,
    positions: FnvHashMap<u64, usize>,
    /// The beginnings of paths that were run or queued.
    known: FnvHashSet<u64>,
    pub covered: FnvHashSet<u64>,
    /// How many runs took each way for the first time, for the second, and so on.
    visits: FnvHashMap<u64, usize>,
    queued: usize,
}

impl Frontier {
    /// For each branch, a name for its way and for the other one that tells the rounds of a loop apart.
    fn rounds(run: &Run) -> Vec<(u64, u64)> {
        let mut counts: FnvHashMap<u64, u64> = FnvHashMap::default();
        let name = |branch: &Branch| {
            let count = counts.entry(branch.taken ^ branch.other).or_default();
            *count += 1;
            let round = if *count <= 12 {
                *count
            } else {
                12 + u64::from(count.ilog2())
            };
            (mix(branch.taken, round), mix(branch.other, round))
        };
        run.log.branches.iter().map(name).collect()
    }

    /// Queues the run's flips. With `wanted`, only those that keep to these decisions, the furthest first.
    /// Otherwise those come first that keep, or reach, what few runs have.
    pub fn extend(&mut self, run: &Rc<Run>, wanted: Option<&str>) {
        const NOVEL: usize = 1 << 20;
        let (rounds, mut rarest) = (Frontier::rounds(run), 0);
        for (taken, _) in &rounds {
            *self.visits.entry(*taken).or_default() += 1;
        }
        let rarity = |visits: &FnvHashMap<u64, usize>, way: &u64| {
            NOVEL / (1 + visits.get(way).unwrap_or(&0))
        };
        let of_run = rounds
            .iter()
            .map(|(taken, _)| rarity(&self.visits, taken))
            .max()
            .unwrap_or(0);
        let (mut prefix, branches) = (0, &run.log.branches);
        for (kept, branch) in branches.iter().enumerate() {
            let (goal, is_setup) = (branch.term.not(), kept < run.setup_branches);
            // A panic in making the arguments is no path of the function.
            let is_idle =
                is_setup && branch.is_check && (kept + 1 < branches.len() || run.call.is_some());
            let is_admitted = wanted
                .is_none_or(|wanted| wanted.starts_with(&run.log.decisions[..branch.decided]));
            if !is_idle && is_admitted && self.known.insert(mix(prefix, goal.id)) {
                let flip = Flip {
                    run: run.clone(),
                    kept,
                    goal,
                    key: branch.other,
                    place: Some(branch.place),
                    decided: branch.decided,
                };
                let promise = match wanted {
                    Some(_) => branch.decided,
                    None => {
                        (of_run + 2 * rarest + rarity(&self.visits, &rounds[kept].1))
                            / (1 + branches.len() / SHORT_RUN).pow(2)
                    }
                };
                self.push(flip, promise, branch.is_check);
            }
            rarest = rarest.max(rarity(&self.visits, &rounds[kept].0));
            prefix = mix(prefix, branch.term.id);
            self.known.insert(prefix);
            self.covered.insert(branch.taken);
        }
    }

    pub fn add_boundaries(&mut self, run: &Rc<Run>, met: &FnvHashSet<u64>) {
        const ATTEMPTS: usize = 4;
        for boundary in run
            .log
            .boundaries
            .iter()
            .filter(|boundary| !met.contains(&boundary.feature))
        {
            let queue = self
                .positions
                .get(&boundary.feature)
                .map(|&at| &self.queues[at]);
            if queue.is_none_or(|queue| queue.attempts + queue.flips.len() < ATTEMPTS) {
                self.push(
                    Flip {
                        run: run.clone(),
                        kept: boundary.after,
                        goal: boundary.term.clone(),
                        key: boundary.feature,
                        place: None,
                        decided: 0,
                    },
                    0,
                    false,
                );
            }
        }
    }

    fn push(&mut self, flip: Flip, promise: usize, is_check: bool) {
        let at = *self.positions.entry(flip.key).or_insert_with(|| {
            self.queues.push(Queue {
                key: flip.key,
                flips: BTreeMap::new(),
                attempts: 0,
                spent: 0,
                is_check,
            });
            self.queues.len() - 1
        });
        self.queued += 1;
        self.queues[at]
            .flips
            .insert((Reverse(promise), self.queued), flip);
    }

    /// Places take turns, and those with a way that no run has gone get more of them.
    /// Also says how often the flip's place was tried before.
    pub fn pop(&mut self) -> Option<(Flip, usize)> {
        let turn = |queue: &Queue| {
            let taken = queue.attempts + queue.spent / STEPS_PER_TURN;
            match (self.covered.contains(&queue.key), queue.is_check) {
                (false, _) => taken,
                (true, false) => 2 + 2 * taken,
                (true, true) => 16 + 16 * taken,
            }
        };
        let queue = self
            .queues
            .iter_mut()
            .filter(|queue| !queue.flips.is_empty())
            .min_by_key(|queue| turn(queue))?;
        queue.attempts += 1;
        Some((queue.flips.pop_first()?.1, queue.attempts - 1))
    }

    pub fn charge(&mut self, flip: &Flip, steps: usize) {
        self.queues[self.positions[&flip.key]].spent += steps;
    }

    /// The flip that keeps the most decisions.
    pub fn pop_deepest(&mut self) -> Option<(Flip, usize)> {
        let deepest = |queue: &Queue| {
            queue
                .flips
                .values()
                .next()
                .map(|flip| flip.decided as isize)
        };
        // A place that keeps failing must not starve the others.
        let queue = self
            .queues
            .iter_mut()
            .max_by_key(|queue| Some(deepest(queue)? * 4 - queue.attempts as isize))?;
        queue.attempts += 1;
        Some((queue.flips.pop_first()?.1, usize::MAX))
    }
}
