//! Generational search: run, flip a branch of a run, solve, and run again.

mod alternatives;
mod frontier;
mod paths;
mod smallest;

use std::rc::Rc;
use std::time::Instant;

use selftest_source::term::is_contradictory;

use super::machine::Doubt;
use super::run::Runner;
use super::solver::{Answer, Solver};
use super::{Exploration, Request};
use crate::machine::inputs::Source;
use frontier::{Flip, Frontier};
use paths::Paths;

/// Queued flips keep their runs alive. Runs of this many steps in all are the most that may be, which bounds memory.
const MOST_KEPT_STEPS: usize = 3_000_000;
/// One query may take this share of the budget, and no more than so many steps.
const QUERY_SHARE: usize = 3;
const LONGEST_QUERY: usize = 2_000_000;
/// The input of each panic is shrunk for this share of the budget, on top of it.
const SHRINKING_SHARE: usize = 20;
/// A flip that is impossible on its own path is tried without that path, the first few times.
const HOPEFUL_ATTEMPTS: usize = 2;

struct Search<'s, 'r> {
    request: &'s Request,
    runner: &'s mut Runner<'r>,
    solver: Solver,
    frontier: Frontier,
    paths: Paths,
    kept_steps: usize,
    /// Runs that are judged last, when more types are known.
    untyped: Vec<Source>,
}

pub(super) fn search(runner: &mut Runner, request: &Request) -> Exploration {
    runner.stage.most_steps = runner.stage.most_steps.min(request.steps / 4);
    let solver = Solver::new(
        request.seed,
        (request.steps / QUERY_SHARE).min(LONGEST_QUERY),
        request.deadline,
    );
    let paths = Paths::new(request.decisions.clone());
    let mut search = Search {
        request,
        runner,
        solver,
        frontier: Frontier::default(),
        paths,
        kept_steps: 0,
        untyped: Vec::new(),
    };
    let unseeded = request.seeds.is_empty().then(Vec::new);
    for (at, seeds) in request.seeds.iter().chain(&unseeded).enumerate() {
        if at == 0 || search.runner.stage.spent < request.steps / 2 {
            search.visit(&Source::seeded(seeds[..].into()));
        }
    }
    search.flip_all();
    for source in std::mem::take(&mut search.untyped) {
        let run = Rc::new(search.runner.run(&source));
        search.paths.add(&run);
    }
    if request.decisions.is_none() {
        for run in search.paths.first_panics() {
            let smallest = smallest::shrunk(
                search.runner,
                Rc::clone(&run),
                request.steps / SHRINKING_SHARE,
            );
            search.paths.replace(&run, smallest);
        }
    }
    search.paths.finish()
}

impl Search<'_, '_> {
    fn spent(&self) -> usize {
        self.runner.stage.spent + self.solver.spent
    }

    fn exhausted_bound(&self) -> Option<&'static str> {
        if self
            .request
            .deadline
            .is_some_and(|deadline| Instant::now() >= deadline)
        {
            return Some("the time ran out before every way from here was tried");
        }
        (self.spent() >= self.request.steps)
            .then_some("the budget ran out before every way from here was tried")
    }

    fn flip_all(&mut self) {
        while !self.paths.has_wanted() {
            let next = if self.request.decisions.is_some() {
                self.frontier.pop_deepest()
            } else {
                self.frontier.pop()
            };
            let Some((flip, attempts)) = next else { return };
            match (self.exhausted_bound(), flip.place) {
                (Some(reason), Some(place)) => {
                    return self.paths.leave_open(
                        Doubt::new(place, reason),
                        &flip.run,
                        flip.decided,
                    );
                }
                (Some(_), None) => {}
                (None, _) => {
                    let before = self.spent();
                    self.flip(&flip, attempts);
                    self.frontier.charge(&flip, self.spent() - before);
                }
            }
        }
    }

    fn flip(&mut self, flip: &Flip, attempts: usize) {
        if flip.place.is_none() && self.paths.features.contains(&flip.key) {
            return;
        }
        let given = flip.run.log.terms(flip.kept);
        self.solver.spent += given.len() / 2 + 5;
        let mut answer = match is_contradictory(given.iter().chain([&flip.goal])) {
            true => Answer::Impossible,
            false => self.solver.solve(&given, &flip.goal),
        };
        if let (Answer::Unknown(reason), Some(place)) = (&answer, flip.place) {
            self.paths
                .leave_open(Doubt::new(place, reason), &flip.run, flip.decided);
        }
        if matches!(answer, Answer::Impossible)
            && attempts < HOPEFUL_ATTEMPTS
            && !self.frontier.covered.contains(&flip.key)
        {
            answer = self.solver.solve(&[], &flip.goal);
        }
        if let Answer::Found(values) = answer {
            let mut source = flip.run.source.clone();
            self.solver.spent += source.assignment.len() / 4;
            source.assignment.extend(values);
            self.visit(&source);
        }
    }

    fn visit(&mut self, source: &Source) {
        const MOST_UNTYPED: usize = 8;
        let mut run = self.runner.run(source);
        if self.request.keeps_every_way {
            let ways = run.log.branches[run.setup_branches..]
                .iter()
                .map(|branch| branch.taken);
            run.log.features.extend(ways);
        }
        let run = Rc::new(run);
        if run.is_untyped && self.untyped.len() < MOST_UNTYPED {
            self.untyped.push(source.clone());
        } else {
            self.paths.add(&run);
        }
        self.kept_steps += run.log.steps + run.source.assignment.len() + 20;
        if let (true, Some(last)) = (self.kept_steps > MOST_KEPT_STEPS, run.log.branches.last()) {
            let reason = "there are more paths than fit in memory";
            return self
                .paths
                .leave_open(Doubt::new(last.place, reason), &run, last.decided);
        }
        self.frontier
            .extend(&run, self.request.decisions.as_deref());
        if self.request.decisions.is_none() {
            self.frontier.add_boundaries(&run, &self.paths.features);
        }
    }
}
