use selftest::arbiter::{Ending, Evidence};
use selftest::report::Report;
use selftest::schedule::{Limits, Plan};
use selftest::verdict::Verdict;

use crate::system::{ended, failure, faulty, plan, run, visit};

fn all(plan: Plan, behave: impl Fn(&str) -> Evidence + Sync) -> Report {
    run(plan, Limits::default(), behave)
}

fn chance(report: &Report, component: &str) -> f64 {
    let suspect = report
        .suspects
        .iter()
        .find(|suspect| suspect.component == component);
    suspect.map_or(0.0, |suspect| suspect.probability)
}

#[test]
fn the_component_that_the_failures_share_is_first_with_its_evidence() {
    let report = all(plan("ab bc bd a c d ac"), faulty("b"));
    let first = &report.suspects[0];
    assert_eq!((&*first.component, &*first.service), ("b", "b::run"));
    assert!(
        first.probability > 0.95 && report.suspects[1].probability < 0.1,
        "{report}"
    );
    assert_eq!(
        first.evidence,
        ["ran in 3 of the 3 cases that failed, and in 0 of the 4 that passed"]
    );
    assert!(report.to_string().contains("Suspect 1. b of shop, "));
    assert!(
        report
            .junit()
            .contains(r#"<property name="suspect.1.component" value="b"/>"#)
    );
    assert_eq!(report.caveat(), None);
}

#[test]
fn a_changed_service_that_fails_only_one_caller_is_not_cleared_by_the_others() {
    let mut plan = plan("ac ac ac ac ac ac bc bc bc bc bc bc bc bc");
    plan.services[2].changes = 1.0;
    let report = all(plan, |case| {
        let mut evidence = faulty("a")(case);
        evidence.visits[1].callers = vec![Some(0)];
        evidence
    });
    assert_eq!(report.suspects[0].service, "c::run");
    assert!(chance(&report, "a") > 0.05);
}

#[test]
fn two_faults_are_both_named() {
    let report = all(plan("ab bc ef fg a c e g"), faulty("bf"));
    assert!(chance(&report, "b") > 0.8 && chance(&report, "f") > 0.8);
}

#[test]
fn an_error_counts_for_nothing_and_a_flaky_failure_for_less() {
    let of_a = |second: Ending, flakiness: f64| {
        let mut plan = plan("ab a");
        plan.cases[1].flakiness = flakiness;
        let ending = |case: &str| {
            if case == "a" {
                second.clone()
            } else {
                failure()
            }
        };
        chance(&all(plan, |case| ended(case, ending(case))), "a")
    };
    let alone = of_a(Ending::Ignored, 0.0);
    assert!((of_a(Ending::Aborted("killed".to_owned()), 0.0) - alone).abs() < 1e-12);
    let (flaky, firm) = (of_a(failure(), 0.4), of_a(failure(), 0.0));
    assert!(alone < flaky && flaky < firm, "{alone} {flaky} {firm}");
    assert!(of_a(Ending::Completed, 0.0) < of_a(Ending::Completed, 0.4));
}

#[test]
fn with_no_hooks_only_the_verdict_of_the_case_is_known() {
    let report = all(plan("ab bc a c"), |case| faulty("b")(case).ending.into());
    assert_eq!(report.suspects[0].component, "b");
}

#[test]
fn what_a_case_really_ran_counts_and_not_its_forecast() {
    let report = all(plan("ab"), |_| ended("c", failure()));
    assert_eq!(
        report
            .suspects
            .iter()
            .map(|suspect| &suspect.component)
            .collect::<Vec<_>>(),
        ["c"]
    );
}

#[test]
fn a_panic_points_at_the_service_that_it_began_in() {
    let report = all(plan("abc"), |case| {
        let mut evidence = ended(case, failure());
        evidence.visits[1].panicked = true;
        evidence
    });
    assert!(chance(&report, "b") > 0.8);
    assert!(report.suspects[0].evidence[1].starts_with("panicked"));
}

#[test]
fn a_wrong_live_answer_is_the_providers_fault_and_not_its_callers() {
    let mut plan = plan("ab");
    plan.services[1].is_external = true;
    let report = all(plan, |_| {
        let mut answered = visit('b');
        (answered.answer, answered.panicked) = (Some(Verdict::Fail), true);
        Evidence {
            visits: vec![visit('a'), answered],
            ..failure().into()
        }
    });
    assert!(chance(&report, "b") > 0.99 && chance(&report, "a") == 0.0);
}

#[test]
fn a_circuit_that_would_be_too_large_is_said_to_be_approximate() {
    let mut plan = plan("a");
    plan.services = (0..40)
        .map(|at| {
            let mut service = plan.services[0].clone();
            (service.component, service.name) = (format!("c{at}"), format!("c{at}::run"));
            service
        })
        .collect();
    let mut rng = fastrand::Rng::with_seed(0);
    let mut case = plan.cases[0].clone();
    plan.cases = (0..60)
        .map(|_| {
            case.services = [vec![0], rng.choose_multiple(1..40, 6)].concat();
            case.clone()
        })
        .collect();
    let report = all(plan, |_| failure().into());
    assert_eq!(report.suspects[0].component, "c0");
    assert!(
        report
            .to_string()
            .contains("note: these probabilities are approximate")
    );
}
