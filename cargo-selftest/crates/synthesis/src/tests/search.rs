use selftest_cases::subject::Subject;

use super::fake::Fake;
use super::{shown, with_scorer};
use crate::search::{Budget, Found, Search};
use crate::values::dictionary::Dictionary;

fn searched(docs: &str, mut code: Fake) -> Found {
    let source = format!("/// {docs}\n#[selftest::service] pub fn f(n: u32) -> u8 {{}}");
    let subject = Subject::of_source(&source);
    let budget = Budget {
        steps: 3_000,
        deadline: None,
        solver: None,
        awaits_panic_in: None,
    };
    with_scorer(&subject, &mut code, |scorer| {
        let search = Search::new(&subject, scorer, &Dictionary::default(), &[], 0, &|_| true);
        search.run(budget, &|_| {}).unwrap()
    })
}

fn cases(found: &Found) -> Vec<String> {
    shown(found.candidates.iter().map(|candidate| &candidate.case))
}

const NEEDLE: Fake = Fake(|call| Ok(u8::from(call.equals(0, call.int(0), 730_417)).to_string()));
const PANICS: Fake = Fake(|call| match call.branch(0, call.int(0) > 999) {
    true => Err("too many"),
    false => Ok("1".into()),
});

#[test]
fn the_other_side_of_a_comparison_is_tried_and_a_seed_gives_the_same_cases() {
    let found = cases(&searched("", NEEDLE));
    assert!(found.contains(&"f(730_417);".to_owned()), "{found:?}");
    assert_eq!(cases(&searched("", NEEDLE)), found);
}

#[test]
fn a_panic_is_reported_with_its_smallest_input() {
    let found = searched("Counts.", PANICS);
    assert_eq!(
        shown(found.panics.iter().map(|panic| &panic.case)),
        ["f(1000);"]
    );
}

#[test]
fn a_panic_that_the_docs_mention_is_a_case_and_no_finding() {
    let found = searched("Panics if there are too many.", PANICS);
    assert!(found.panics.is_empty());
    assert!(found.candidates.iter().any(|candidate| candidate.may_panic));
}
