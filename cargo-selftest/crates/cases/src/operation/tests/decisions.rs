//! What each decision of a review leaves.

use selftest::value::Value;

use super::{SOURCE, double, shown_calls, suite};
use crate::check::reading::Reading;
use crate::decision::{Decision, Trial, is_waiting};
use crate::subject::Subject;
use crate::suite::Standing::{self, Pending, Specified, StrongAccept, Unknown, WeakAccept};
use crate::suite::{Test, descriptor};

fn test(result: &str) -> Test {
    suite(&double("o", "1", result)).remove(0)
}

fn giving(actual: i128) -> Reading {
    Reading {
        values: [(0, Some(Value::Int(actual)))].into(),
        stop: None,
    }
}

fn decide(test: &Test, actual: i128, decision: Decision) -> Result<Test, String> {
    let trial = Trial {
        subject: &Subject::of_source(SOURCE),
        test,
        reading: &giving(actual),
    };
    trial.decide(&decision).map_err(|reject| reject.reason)
}

/// It is the same after it has been stored.
#[track_caller]
fn assert_is(test: &Test, statement: &str, standing: Standing) {
    assert_eq!(
        (&*shown_calls(&test.case)[0], test.lowest_standing()),
        (statement, standing)
    );
    let stored = descriptor::write(&[test], Vec::new());
    assert_eq!(
        descriptor::read(&test.unit, "", &stored).unwrap().tests,
        std::slice::from_ref(test)
    );
}

fn reject() -> Decision {
    Decision::Reject {
        result: None,
        reason: "too small".to_owned(),
    }
}

#[test]
fn a_result_rises_from_unknown_to_specified_and_falls_only_when_it_changes() {
    let unknown = test("<Result Save='y'/>");
    assert_eq!(
        (unknown.lowest_standing(), unknown.asserts_something()),
        (Unknown, false)
    );
    let mut now = unknown;
    for (asked, gets) in [
        (Pending, Pending),
        (WeakAccept, WeakAccept),
        (StrongAccept, StrongAccept),
        (WeakAccept, StrongAccept),
    ] {
        now = decide(&now, 2, Decision::Accept(asked)).unwrap();
        assert_is(&now, "assert_eq!(double(1), 2);", gets);
    }
    now = decide(&now, 3, Decision::Accept(WeakAccept)).unwrap();
    assert_is(&now, "assert_eq!(double(1), 3);", WeakAccept);
    let correct = |value: &str| Decision::Correct {
        result: None,
        value: value.to_owned(),
    };
    assert_is(
        &decide(&now, 3, correct("4")).unwrap(),
        "assert_eq!(double(1), 4);",
        Specified,
    );
    assert_eq!(
        decide(&now, 3, correct("-4")).unwrap_err(),
        "`-4` is no `u8`"
    );
}

#[test]
fn a_specified_result_is_neither_accepted_away_nor_rejected() {
    let specified = test("<Result><Exp>2</Exp></Result>");
    for (actual, decision) in [(3, Decision::Accept(StrongAccept)), (2, reject())] {
        assert!(
            decide(&specified, actual, decision)
                .unwrap_err()
                .contains("is specified to be 2")
        );
    }
}

#[test]
fn a_rejected_result_fails_until_the_code_gives_another_which_then_waits() {
    let rejected = decide(
        &test("<Result Standing='pending'><Exp>2</Exp></Result>"),
        2,
        reject(),
    )
    .unwrap();
    assert_is(&rejected, "assert_ne!(double(1), 2);", Pending);
    let state = |actual| {
        let checks = giving(actual).checks(&rejected);
        (checks[0].differs, is_waiting(&rejected, &checks))
    };
    assert_eq!([state(2), state(5)], [(true, false), (false, true)]);
    let mended = decide(&rejected, 5, Decision::Accept(WeakAccept)).unwrap();
    assert_is(&mended, "assert_eq!(double(1), 5);", WeakAccept);
    assert_eq!(mended.rejected, None);
}

#[test]
fn rejecting_a_change_keeps_the_old_expectation() {
    let rejected = decide(
        &test("<Result Standing='weak_accept'><Exp>2</Exp></Result>"),
        3,
        reject(),
    )
    .unwrap();
    assert_is(&rejected, "assert_eq!(double(1), 2);", WeakAccept);
    assert_eq!(rejected.rejected.as_deref(), Some("too small"));
}
