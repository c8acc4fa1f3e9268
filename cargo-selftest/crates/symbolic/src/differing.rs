//! Asks the solver for inputs on which two versions of a service differ.
//!
//! Both run on the same variables. On the path that an input takes in each, it is asked for one
//! with other results, and for one that leaves the path in one version and keeps to it in the other.

use std::collections::VecDeque;
use std::rc::Rc;

use fnv::FnvHashSet;
use selftest_cases::case::Case;
use selftest_cases::emit::instance::Instance;
use selftest_cases::subject::Subject;
use selftest_source::term::{Term, is_contradictory, mix};
use selftest_synthesis::rebuild::{Invocation, scripted};

use crate::machine::inputs::Source;
use crate::run::{Ending, Run, Runner};
use crate::solver::{Answer, Solver};
use crate::{Request, World, concolic};

const MOST_CASES: usize = 12;
/// So many of a run's branches are tried the other way, since a loop repeats them.
const MOST_FLIPS: usize = 6;

fn ends_alike(old: &Run, new: &Run) -> bool {
    match (&old.ending, &new.ending) {
        (Ending::Returned(one), Ending::Returned(other)) => one == other && old.after == new.after,
        (Ending::Returned(_), Ending::Panicked(..))
        | (Ending::Panicked(..), Ending::Returned(_)) => false,
        _ => true,
    }
}

/// Each is what is to keep holding, and what is to come true.
fn questions([old, new]: &[Run; 2]) -> Vec<(Vec<Term>, Term)> {
    let path = |run: &Run| run.log.terms(run.log.branches.len());
    let pairs = old
        .terms
        .iter()
        .zip(&new.terms)
        .filter(|(one, other)| one.sort == other.sort && one.id != other.id);
    let unequal = pairs
        .map(|(one, other)| one.eq(other).not())
        .reduce(|either, or| either.or(&or));
    let mut questions = Vec::from_iter(unequal.map(|goal| ([path(old), path(new)].concat(), goal)));
    for (own, other) in [(new, old), (old, new)] {
        let shared = FnvHashSet::from_iter(other.log.branches.iter().map(|branch| branch.term.id));
        let branches = own
            .log
            .branches
            .iter()
            .enumerate()
            .filter(|(_, it)| !shared.contains(&it.term.id));
        questions.extend(
            branches
                .take(MOST_FLIPS)
                .map(|(at, it)| ([path(other), own.log.terms(at)].concat(), it.term.not())),
        );
    }
    questions
}

/// Cases on which the interpreter expects the versions to differ. Only the compiled code can tell.
pub fn cases(subjects: [&Subject; 2], service: &str, request: &Request) -> Vec<Case> {
    let [Some(&old), Some(&new)] = subjects.map(|subject| subject.by_id.get(service)) else {
        return Vec::new();
    };
    let worlds = subjects.map(World::new);
    let mut runners = [(0, old), (1, new)].map(|(side, function): (usize, usize)| {
        Runner::new(
            &worlds[side],
            Rc::new(Instance::invent(subjects[side], function, None)),
            Vec::new(),
        )
    });
    let mut sources: VecDeque<Source> = VecDeque::new();
    for runner in runners.iter_mut().rev() {
        let paths = concolic::search(runner, request).paths.into_iter();
        sources.extend(
            paths
                .filter(|path| path.call.is_some())
                .map(|path| path.source),
        );
        (runner.keeps_terms, runner.stage.spent) = (true, 0);
    }
    let (mut solver, mut asked, mut cases) = (
        Solver::new(request.seed, request.steps / 3, request.deadline),
        FnvHashSet::default(),
        Vec::new(),
    );
    while let Some(source) = sources.pop_front()
        && cases.len() < MOST_CASES
    {
        let runs = runners.each_mut().map(|runner| runner.run(&source));
        if !ends_alike(&runs[0], &runs[1]) {
            let call = runs[1].call.clone().map(|call| Invocation {
                instance: Rc::clone(&runners[1].instance),
                ..call
            });
            cases.extend(call.and_then(|call| scripted(subjects[1], &call).ok()));
            continue;
        }
        let spent = runners.iter().map(|it| it.stage.spent).sum::<usize>();
        for (given, goal) in questions(&runs) {
            let is_new = asked.insert(given.iter().fold(goal.id, |id, term| mix(id, term.id)));
            if is_new
                && spent + solver.spent < request.steps
                && !goal.is_constant()
                && !is_contradictory(given.iter().chain([&goal]))
                && let Answer::Found(values) = solver.solve(&given, &goal)
            {
                let mut next = runs[1].source.clone();
                next.assignment.extend(values);
                sources.push_front(next);
            }
        }
    }
    cases
}

#[cfg(test)]
mod tests {
    use selftest_cases::suite::shown_calls;

    use super::*;

    fn found(old: &str, new: &str) -> Vec<String> {
        let subjects = [old, new].map(|body| {
            Subject::of_source(&format!("pub fn f(a: u32, b: u32) -> u32 {{ {body} }}"))
        });
        let cases = cases(subjects.each_ref(), "f", &Request::default());
        cases.iter().flat_map(shown_calls).collect()
    }

    #[test]
    fn it_finds_the_one_input_on_which_a_condition_differs() {
        let calls = found(
            "if a ^ 77 > 900_001 { b } else { 1 }",
            "if a ^ 77 >= 900_001 { b } else { 1 }",
        );
        assert!(calls[0].starts_with("f(900_076, "), "{calls:?}");
    }

    #[test]
    fn it_finds_results_that_differ_on_one_path() {
        assert!(!found("(a & 0x4000_0000) | b", "(a & 0x4000_0000) ^ b").is_empty());
    }

    #[test]
    fn it_finds_nothing_in_a_rewrite_that_keeps_the_results() {
        assert_eq!(
            found("if a > b { a } else { b }", "if b >= a { b } else { a }"),
            [""; 0]
        );
    }
}
