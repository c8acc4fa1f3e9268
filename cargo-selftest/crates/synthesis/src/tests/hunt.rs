use std::collections::BTreeSet;

use selftest_cases::feature::{Feature, Features};
use selftest_cases::subject::Subject;

use super::fake::{Fake, SOURCE, arm};
use super::{rebuilt, shown, with_scorer};
use crate::oracle::{self, Order};
use crate::search::Budget;
use crate::search::hunt::Hunt;
use crate::select::{self, Draft, Scored, Scorer, Selector};
use crate::values::dictionary::Dictionary;

/// The suite that comes of these recorded calls, when it is chosen by faults alone.
fn suite(signature: &str, mut code: Fake, calls: &[&str]) -> Vec<String> {
    let subject = Subject::of_source(&format!(
        "#[selftest::service] pub fn {signature} {{}} fn land() {{}}"
    ));
    let (known, mut dictionary) = (rebuilt(&subject, calls), Dictionary::default());
    dictionary.read("lib.rs".as_ref(), SOURCE);
    let budget = Budget {
        steps: 20_000,
        deadline: None,
        solver: None,
        awaits_panic_in: None,
    };
    let hunt = Hunt::new(&subject, &mut code, &dictionary, known.clone(), 1);
    let hunted = hunt.run(Some(budget), &|_| {}).unwrap();
    let scored = |(candidate, features)| {
        Scored {
            features,
            ..Scored::new(candidate)
        }
        .into()
    };
    let recorded = Vec::from_iter(known.into_iter().zip(hunted.known).map(scored));
    let found = Vec::from_iter(hunted.found.into_iter().map(scored));
    let drafts = with_scorer(&subject, &mut code, |scorer| {
        let mut selector = Selector {
            scorer: Scorer {
                executor: scorer.executor,
                judge: Some(&hunted.judge),
                ..scorer
            },
            covered: Features::new(),
            room: usize::MAX,
            is_explored: false,
            wants: &|feature| matches!(feature, Feature::Mutant(_)),
        };
        let mut picks = selector.select(&recorded, &mut BTreeSet::new()).unwrap();
        selector.is_explored = true;
        picks.extend(selector.select(&found, &mut BTreeSet::new()).unwrap());
        let orders = picks.iter().map(|pick| Order {
            case: pick.candidate.case.clone(),
            may_panic: false,
            watched: BTreeSet::new(),
        });
        let completed = oracle::complete(&subject, selector.scorer.executor, orders).unwrap();
        let drafts = picks
            .into_iter()
            .zip(completed)
            .map(|(pick, completed)| Draft::new(pick, completed.unwrap().case));
        select::trim(
            &mut selector.scorer,
            drafts.collect(),
            &Features::new(),
            &subject,
        )
        .unwrap()
    });
    let mut tests = shown(drafts.iter().map(|draft| &draft.case));
    tests.sort();
    tests
}

#[test]
fn both_sides_of_a_float_limit_are_found_through_arithmetic() {
    let code = Fake(|call| {
        let total = call.float(0) * 4.0;
        let sides = Some((total, 250.0));
        let limit = if call.is_mutated(0, sides) {
            251.0
        } else {
            250.0
        };
        Ok((total > limit || (call.is_mutated(1, sides) && total == limit)).to_string())
    });
    assert_eq!(
        suite(
            "is_free(price: f64) -> bool",
            code,
            &["is_free(1.0) -> false"]
        ),
        ["assert!(!is_free(62.5));", "assert!(is_free(62.63));"]
    );
}

#[test]
fn a_recorded_call_wins_over_a_made_up_one_that_catches_no_more() {
    let code = Fake(|call| {
        let (trims, lowers) = (!call.is_mutated(0, None), !call.is_mutated(1, None));
        let text = if trims {
            call.text(0).trim()
        } else {
            call.text(0)
        };
        Ok(format!(
            "{:?}",
            if lowers {
                text.to_lowercase()
            } else {
                text.to_owned()
            }
        ))
    });
    let calls = [
        r#"slug("tea") -> "tea""#,
        r#"slug("Green Tea") -> "green tea""#,
    ];
    let tests = suite("slug(text: &str) -> String", code, &calls);
    assert_eq!(
        tests,
        [
            r#"assert_eq!(slug("Green Tea"), "green tea");"#,
            r#"assert_eq!(slug("o\n"), "o");"#
        ]
    );
}

#[test]
fn a_fault_that_changes_no_result_gets_no_test() {
    let code = Fake(|call| {
        let bound = if call.is_mutated(0, None) { 300 } else { 256 };
        Ok(call.int(0).min(bound).to_string())
    });
    assert_eq!(suite("f(n: u8) -> u8", code, &["f(3) -> 3"]), [""; 0]);
}

#[test]
fn an_arm_is_reached_behind_a_check_digit_and_a_length_of_its_own() {
    let code = Fake(|call| {
        let (text, passes) = (call.text(0), |gate| !call.is_mutated(gate, None));
        let sum = text
            .bytes()
            .fold(0, |sum, byte| (sum * 10 + u32::from(byte)) % 89);
        let is_valid = sum == 1
            && passes(0)
            && text.len() == if text.starts_with("NL") { 11 } else { 8 }
            && passes(1);
        let arm = text.get(..2).filter(|_| is_valid).and_then(arm);
        Ok(arm.is_some_and(passes).to_string())
    });
    let tests = suite(
        "is_known(account: &str) -> bool",
        code,
        &[r#"is_known("DE440073") -> true"#],
    );
    assert!(
        tests
            .iter()
            .any(|test| test.starts_with(r#"assert!(is_known("NL"#)),
        "{tests:?}"
    );
}
