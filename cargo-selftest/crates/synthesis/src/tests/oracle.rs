use std::collections::BTreeSet;

use selftest_cases::case::Expect;
use selftest_cases::subject::Subject;
use selftest_cases::suite::shown_calls;

use super::fake::Fake;
use super::rebuilt;
use crate::oracle::{Order, complete};

/// The statements of the test for `f(3)`, or why there is none.
fn completed(result: &str, may_panic: bool, mut code: Fake) -> String {
    let subject = Subject::of_source(&format!(
        "#[selftest::service] pub fn f(n: u32) -> {result} {{}}"
    ));
    let case = rebuilt(&subject, &["f(3) -> _"]).remove(0).case;
    let order = Order {
        case,
        may_panic,
        watched: BTreeSet::new(),
    };
    let mut all = complete(&subject, &mut code, [order].into_iter()).unwrap();
    all.remove(0).map_or_else(
        |reject| reject.reason,
        |test| shown_calls(&test.case).join(" "),
    )
}

#[test]
fn the_expected_result_is_what_the_code_gives() {
    let doubled = Fake(|call| Ok(format!("Some({})", 2 * call.int(0))));
    assert_eq!(
        completed("Option<u32>", false, doubled),
        "assert_eq!(f(3), Some(6));"
    );
    assert_eq!(
        completed("bool", false, Fake(|_| Ok("false".into()))),
        "assert!(!f(3));"
    );
}

#[test]
fn a_result_that_differs_at_one_time_in_thousands_is_not_asserted() {
    let rare = Fake(|call| Ok((call.clock() == 2_900).to_string()));
    assert_eq!(
        completed("bool", false, rare),
        "all that it shows varies with the run, the environment or the build (result)"
    );
    let only_logged = Fake(|call| {
        call.clock();
        Ok("true".into())
    });
    assert_eq!(completed("bool", false, only_logged), "assert!(f(3));");
}

#[test]
fn a_panic_is_expected_only_if_it_was_meant() {
    assert_eq!(completed("u8", true, Fake(|_| Err("too few"))), "f(3);");
    assert_eq!(
        completed("u8", false, Fake(|_| Err("too few"))),
        r#"replayed, it panics with "too few""#
    );
}

#[test]
fn a_message_that_std_has_reworded_is_not_expected() {
    let subject = Subject::of_source("#[selftest::service] pub fn f(n: u32) -> u8 {}");
    let expected = |mut code: Fake| {
        let order = Order {
            case: rebuilt(&subject, &["f(3) -> _"]).remove(0).case,
            may_panic: true,
            watched: BTreeSet::new(),
        };
        let all = complete(&subject, &mut code, [order].into_iter());
        all.unwrap().remove(0).unwrap().case.steps.remove(0).expect
    };
    let panics = |message: &str| Some(Expect::Panics(message.to_owned()));
    assert_eq!(expected(Fake(|_| Err("too few"))), panics("too few"));
    assert_eq!(
        expected(Fake(|_| Err("range end index 3 out of range"))),
        panics("")
    );
}
