//! Runs a script down every path, with each loop bounded.
//!
//! Every path is taken on which no branch comes more than [`ROUNDS`] times. Beyond that, each new
//! condition is tried once for each number of rounds, as far as a small budget goes.

use std::collections::VecDeque;
use std::rc::Rc;

use fnv::{FnvHashMap, FnvHashSet};
use selftest_source::term::{Assignment, Domain, Op, Term, is_contradictory, mix};
use selftest_symbolic::machine::inputs::Source;
use selftest_symbolic::machine::{Branch, Doubt, Log, Machine};
use selftest_symbolic::run::{Played, Stage};
use selftest_symbolic::solver::{Answer, Solver};
use selftest_symbolic::world::World;

pub const ROUNDS: usize = 2;
const STEPS: usize = 2_000_000;
const STEPS_BEYOND: usize = 150_000;
const MOST_RUNS: usize = 4000;
const LONGEST_QUERY: usize = 600_000;

/// It keeps its solver, and what it learned, from one script to the next.
pub struct Explorer<'e> {
    stage: Stage<'e>,
    solver: Solver,
}

pub struct Exhausted<T> {
    pub runs: Vec<Rc<Played<T>>>,
    /// Why some path within the bound was not taken.
    pub gap: Option<Doubt>,
}

struct Flip {
    /// A position among the runs so far.
    run: usize,
    kept: usize,
    goal: Term,
}

#[derive(Default)]
struct Queues {
    within: VecDeque<Flip>,
    beyond: VecDeque<Flip>,
    /// The beginnings of paths that were run or queued.
    known: FnvHashSet<u64>,
    /// Each goal beyond the bound, with its number of rounds.
    tried: FnvHashSet<u64>,
}

/// For each branch, the most times that any branch has come up to there.
fn rounds(log: &Log) -> Vec<usize> {
    let (mut counts, mut most) = (FnvHashMap::<u64, usize>::default(), 0);
    let so_far = |(at, branch): (usize, &Branch)| {
        if log.call_starts.contains(&at) {
            counts.clear();
        }
        let count = counts.entry(branch.taken ^ branch.other).or_default();
        *count += 1;
        let is_detour = log.detour.is_some_and(|first| at >= first);
        most = most.max(*count + if is_detour { ROUNDS } else { 0 });
        most
    };
    log.branches.iter().enumerate().map(so_far).collect()
}

/// A hash of each beginning of the run's path, from the empty one to the whole.
pub fn prefixes(log: &Log) -> Vec<u64> {
    let ends = log.branches.iter().scan(0, |prefix, branch| {
        *prefix = mix(*prefix, branch.term.id);
        Some(*prefix)
    });
    [0].into_iter().chain(ends).collect()
}

/// Whether a loop went round more often than in the paths that are all taken.
pub fn is_beyond_bound(log: &Log) -> bool {
    rounds(log).last() > Some(&(ROUNDS + 1))
}

impl Queues {
    fn extend(&mut self, run: usize, log: &Log) {
        let (mut prefix, mut seen, all_rounds) = (0, FnvHashSet::default(), rounds(log));
        for (kept, (branch, &rounds)) in log.branches.iter().zip(&all_rounds).enumerate() {
            let goal = branch.term.not();
            let is_open = seen.insert(branch.term.id)
                && !log.assumed.contains(&kept)
                && self.known.insert(mix(prefix, goal.id));
            if is_open && goal.leaves().iter().any(|leaf| leaf.op == Op::Variable) {
                let flip = Flip { run, kept, goal };
                if rounds <= ROUNDS {
                    self.within.push_back(flip);
                } else if self.tried.insert(mix(flip.goal.id, rounds as u64)) {
                    self.beyond.push_back(flip);
                }
            }
            prefix = mix(prefix, branch.term.id);
            self.known.insert(prefix);
        }
        // A limit on a length may lie far beyond what the rounds of a loop reach.
        let is_long = |goal: &&Term| {
            goal.leaves()
                .iter()
                .all(|leaf| leaf.domain == Domain::Length)
        };
        let limits = log
            .boundaries
            .iter()
            .map(|edge| &edge.term)
            .filter(is_long)
            .filter(|_| all_rounds.last() > Some(&1));
        for goal in limits.filter(|goal| self.tried.insert(goal.id)) {
            self.beyond.push_front(Flip {
                run,
                kept: 0,
                goal: goal.clone(),
            });
        }
    }
}

impl<'e> Explorer<'e> {
    pub fn new(world: &'e World<'e>) -> Explorer<'e> {
        let mut solver = Solver::new(0, LONGEST_QUERY, None);
        // Each conversation takes the provider down the same dead ends.
        solver.refuted = Some(FnvHashSet::default());
        Explorer {
            stage: Stage::new(world),
            solver,
        }
    }

    pub fn world(&self) -> &'e World<'e> {
        self.stage.world
    }

    pub fn spent(&self) -> usize {
        self.stage.spent + self.solver.spent
    }

    pub(super) fn once<T>(
        &mut self,
        function: usize,
        assignment: Assignment,
        script: &dyn Fn(&mut Machine) -> T,
    ) -> Played<T> {
        self.stage.play(
            function,
            &Source {
                assignment,
                ..Source::default()
            },
            script,
        )
    }

    /// Starts from these values, and stops early at a run that `is_enough`.
    pub(super) fn exhaust<T>(
        &mut self,
        function: usize,
        first: Assignment,
        script: &dyn Fn(&mut Machine) -> T,
        is_enough: &dyn Fn(&T) -> bool,
    ) -> Exhausted<T> {
        let mut queues = Queues::default();
        let mut found = Exhausted {
            runs: Vec::new(),
            gap: None,
        };
        let mut next = Some(first);
        let (start, mut spent_beyond) = (self.spent(), 0);
        loop {
            let (before, is_within) = (
                self.spent(),
                !queues.within.is_empty() || found.runs.is_empty(),
            );
            if next.is_none() {
                let Some(flip) = queues
                    .within
                    .pop_front()
                    .or_else(|| queues.beyond.pop_front())
                else {
                    return found;
                };
                let run = &found.runs[flip.run];
                let answer = match before - start < STEPS
                    && spent_beyond < STEPS_BEYOND
                    && found.runs.len() < MOST_RUNS
                {
                    true => self.flipped(run, &flip),
                    false => Err("there are too many paths to take them all".to_owned()),
                };
                match answer {
                    Ok(values) => next = values,
                    Err(reason) if is_within && spent_beyond == 0 => {
                        found.gap.get_or_insert(Doubt {
                            place: run.log.branches[flip.kept].place,
                            reason,
                        });
                    }
                    Err(_) => {}
                }
            }
            if let Some(assignment) = next.take() {
                let run = Rc::new(self.once(function, assignment, script));
                found.runs.push(run.clone());
                if is_enough(&run.outcome) {
                    return found;
                }
                queues.extend(found.runs.len() - 1, &run.log);
            }
            if !is_within || spent_beyond > 0 {
                spent_beyond += self.spent() - before;
            }
        }
    }

    /// `None` if no input goes that way.
    fn flipped<T>(&mut self, run: &Played<T>, flip: &Flip) -> Result<Option<Assignment>, String> {
        let solved = self.solve(&run.log.terms(flip.kept), &flip.goal)?;
        let earlier = run.source.assignment.clone();
        Ok(solved.map(|values| earlier.into_iter().chain(values).collect()))
    }

    /// The values that must change for the goal to hold, if any will do.
    pub(super) fn solve(
        &mut self,
        given: &[Term],
        goal: &Term,
    ) -> Result<Option<Assignment>, String> {
        if is_contradictory(given.iter().chain([goal])) {
            return Ok(None);
        }
        match self.solver.solve(given, goal) {
            Answer::Found(values) => Ok(Some(values)),
            Answer::Impossible => Ok(None),
            Answer::Unknown(reason) => Err(reason),
        }
    }
}
