//! The explorer as the solver of the search.

use std::rc::Rc;

use selftest_cases::case::Case;
use selftest_cases::emit::instance::Instance;
use selftest_cases::subject::Subject;
use selftest_synthesis::search::solved::{Query, Solver};

use super::{QUICK_STEPS, Request, case_for, paths};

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
