//! The branches that are yet to be flipped, and which to try next.

use std::collections::VecDeque;
use std::rc::Rc;

use fnv::{FnvHashMap, FnvHashSet};

use crate::explore::machine::Place;
use crate::explore::run::Run;
use crate::explore::term::{Term, mix};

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
    flips: VecDeque<Flip>,
    attempts: usize,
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
}

impl Frontier {
    /// Queues what `admits` lets in, by the number of decisions that a flip would keep.
    pub fn extend(&mut self, run: &Rc<Run>, admits: &dyn Fn(usize) -> bool) {
        let (mut prefix, branches) = (0, &run.log.branches);
        for (kept, branch) in branches.iter().enumerate() {
            let (goal, is_setup) = (branch.term.not(), kept < run.setup_branches);
            // A panic in making the arguments is no path of the function.
            let is_idle =
                is_setup && branch.is_check && (kept + 1 < branches.len() || run.call.is_some());
            if !is_idle && admits(branch.decided) && self.known.insert(mix(prefix, goal.id)) {
                let flip = Flip {
                    run: run.clone(),
                    kept,
                    goal,
                    key: branch.other,
                    place: Some(branch.place),
                    decided: branch.decided,
                };
                self.push(flip, branch.is_check);
            }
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
                    false,
                );
            }
        }
    }

    fn push(&mut self, flip: Flip, is_check: bool) {
        let at = *self.positions.entry(flip.key).or_insert_with(|| {
            self.queues.push(Queue {
                key: flip.key,
                flips: VecDeque::new(),
                attempts: 0,
                is_check,
            });
            self.queues.len() - 1
        });
        self.queues[at].flips.push_back(flip);
    }

    /// Places take turns, and those with a way that no run has gone get more of them.
    /// Also says how often the flip's place was tried before.
    pub fn pop(&mut self) -> Option<(Flip, usize)> {
        let turn = |queue: &Queue| match (self.covered.contains(&queue.key), queue.is_check) {
            (false, _) => queue.attempts,
            (true, false) => 2 + 2 * queue.attempts,
            (true, true) => 16 + 16 * queue.attempts,
        };
        let queue = self
            .queues
            .iter_mut()
            .filter(|queue| !queue.flips.is_empty())
            .min_by_key(|queue| turn(queue))?;
        queue.attempts += 1;
        Some((queue.flips.pop_front()?, queue.attempts - 1))
    }

    /// The flip that keeps the most decisions.
    pub fn pop_deepest(&mut self) -> Option<(Flip, usize)> {
        let deepest = |queue: &Queue| {
            queue
                .flips
                .iter()
                .enumerate()
                .rev()
                .max_by_key(|(_, flip)| flip.decided)
                .map(|(at, flip)| (flip.decided, at))
        };
        let queues = self
            .queues
            .iter_mut()
            .filter_map(|queue| Some((deepest(queue)?, queue)));
        // A place that keeps failing must not starve the others.
        let ((_, at), queue) = queues
            .max_by_key(|((decided, _), queue)| *decided as isize * 4 - queue.attempts as isize)?;
        queue.attempts += 1;
        Some((queue.flips.remove(at)?, usize::MAX))
    }
}
