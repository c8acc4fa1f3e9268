//! The explorer as the solver of the search.

use std::rc::Rc;

use super::{QUICK_STEPS, Request, case_for, paths};
use crate::case::Case;
use crate::emit::instance::Instance;
use crate::search::solved::{Query, Solver};
use crate::subject::Subject;

pub struct PathSolver;

impl Solver for PathSolver {
    fn solve(&self, subject: &Subject, instance: &Rc<Instance>, query: Query) -> Vec<Case> {
        let request = Request {
            seeds: query.seeds,
            steps: query.steps.min(4 * QUICK_STEPS),
            deadline: query.deadline,
            seed: query.seed,
            keeps_every_way: true,
            ..Request::default()
        };
        let mut paths = paths(subject, instance, &request);
        // The search finds the short paths itself, but makes up no answers.
        paths.sort_by_key(|path| {
            (
                path.answers.is_empty(),
                std::cmp::Reverse(path.decisions.len()),
            )
        });
        let cases = paths
            .iter()
            .flat_map(|path| case_for(subject, Rc::clone(instance), path));
        cases.collect()
    }
}
