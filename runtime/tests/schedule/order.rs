use std::num::NonZeroUsize;
use std::sync::Barrier;
use std::time::Duration;

use selftest::report::Stop;
use selftest::schedule::{Limits, Plan, Scheduler};

use crate::system::{faulty, order, plan, run};

fn first(plan: Plan) -> String {
    let mut scheduler = Scheduler::new(plan);
    let case = scheduler.choose(None).unwrap();
    scheduler.case(case).name.clone()
}

#[test]
fn the_widest_case_is_first_and_then_what_it_left_out() {
    let report = run(plan("ab abcd abc ef"), Limits::default(), faulty(""));
    assert_eq!(order(&report)[..2], ["abcd", "ef"]);
    assert!(report.suspects.is_empty() && report.not_run.is_empty());
}

#[test]
fn each_kind_of_prior_and_the_cost_move_a_case_forward() {
    assert_eq!(first(plan("ab c")), "ab");
    let reasons: [fn(&mut Plan); 5] = [
        |plan| plan.services[2].changes = 1.0,
        |plan| plan.services[2].past_faults = 2.0,
        |plan| plan.priors.push(("c".to_owned(), 0.4)),
        |plan| plan.cases[1].failed_last_time = true,
        |plan| plan.cases[1].duration = Duration::from_millis(100),
    ];
    for (at, reason) in reasons.iter().enumerate() {
        let mut plan = plan("ab c");
        reason(&mut plan);
        assert_eq!(first(plan), "c", "reason {at}");
    }
}

#[test]
fn after_a_failure_the_next_case_tells_the_suspects_apart() {
    let report = run(plan("abcd dcba ab"), Limits::default(), faulty("c"));
    assert_eq!(order(&report), ["abcd", "ab", "dcba"]);
}

#[test]
fn once_a_fault_is_plain_the_next_case_looks_for_another() {
    let mut plan = plan("a a a a a a b");
    plan.services[0].changes = 1.0;
    let report = run(plan, Limits::default(), faulty("a"));
    assert_eq!(order(&report)[..2], ["a", "b"]);
}

#[test]
fn a_case_in_flight_keeps_its_twin_waiting() {
    let mut scheduler = Scheduler::new(plan("abc cba def"));
    scheduler.start(0);
    assert_eq!(scheduler.choose(None), Some(2));
}

#[test]
fn several_cases_are_in_flight_at_once() {
    let limits = Limits {
        jobs: NonZeroUsize::new(3).unwrap(),
        ..Limits::default()
    };
    let together = Barrier::new(3);
    let report = run(plan("a b c ad be cf"), limits, |case| {
        together.wait();
        faulty("b")(case)
    });
    assert_eq!(
        (report.cases.len(), &*report.suspects[0].component),
        (6, "b")
    );
}

#[test]
fn each_limit_says_what_it_left() {
    let none = Limits::default();
    for (limits, stop, ran) in [
        (
            Limits {
                fail_fast: true,
                ..none
            },
            Stop::FailFast,
            2,
        ),
        (
            Limits {
                max_tests: NonZeroUsize::new(1),
                ..none
            },
            Stop::MaxTests,
            1,
        ),
        // Every case is known to take a second.
        (
            Limits {
                budget: Some(Duration::from_millis(500)),
                ..none
            },
            Stop::Budget,
            1,
        ),
    ] {
        let report = run(plan("abc de f"), limits, faulty("d"));
        assert_eq!(order(&report), ["abc", "de"][..ran]);
        let left: Vec<_> = report
            .not_run
            .iter()
            .map(|case| (&*case.name, case.stop))
            .collect();
        assert_eq!(left, [("de", stop), ("f", stop)][ran - 1..]);
        assert!(report.stopped().unwrap().contains(stop.flag()));
        assert!(
            report
                .junit()
                .contains(&format!("not run: stopped by {}", stop.flag()))
        );
    }
}
