use fastrand::Rng;
use selftest_cases::case::Case;
use selftest_cases::subject::Subject;

use super::fake::Fake;
use super::{rebuilt, shown, with_scorer};
use crate::search::donors::Donors;
use crate::search::{Budget, Found, Search, made_up_cases, spliced};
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

const CART: &str = "pub struct Cart { n: u8 } pub struct Till { n: u8 }
    #[selftest::component]
    impl Till {
        pub fn new() -> Till {}
        pub fn ring(&mut self) {}
    }
    #[selftest::component]
    impl Cart {
        pub fn new() -> Cart {}
        pub fn add(&mut self, n: u8) {}
        pub fn same(&self, other: &Cart) -> bool {}
    }";

fn made_up(subject: &Subject, service: &str) -> Case {
    made_up_cases(subject, subject.by_id[service]).remove(0)
}

#[test]
fn a_donor_makes_or_changes_an_object_that_the_case_has() {
    let subject = Subject::of_source(CART);
    let cases = ["Till::ring", "Cart::add", "Cart::same"].map(|id| made_up(&subject, id));
    let donors = Donors::new(cases.iter().map(|case| (case, &*case.service)));
    let mut rng = Rng::with_seed(0);
    for _ in 0..20 {
        assert_eq!(donors.changer(&cases[2], &mut rng), Some(&"Cart::add"));
        assert_eq!(donors.taker(&cases[0], &mut rng), Some(&"Till::ring"));
    }
}

#[test]
fn the_second_of_two_objects_is_also_made_just_as_the_first() {
    let subject = Subject::of_source(CART);
    let calls = [
        "Cart::new() -> Cart { n: 0 }",
        "Cart::add(Cart { n: 0 }, 2) => Cart { n: 2 }",
        "Cart::same(Cart { n: 2 }, Cart { n: 2 }) -> true",
    ];
    let case = rebuilt(&subject, &calls).pop().unwrap().case;
    let mut rng = Rng::with_seed(0);
    let all = Vec::from_iter((0..100).filter_map(|_| spliced(&subject, [&case; 3], &mut rng)));
    let twins = "let mut cart = Cart::new(); cart.add(2); \
        let mut cart2 = Cart::new(); cart2.add(2); cart.same(&cart2);";
    assert!(shown(&all).contains(&twins.to_owned()), "{:?}", shown(&all));
}

#[test]
fn an_object_that_only_makes_the_argument_has_a_step_too() {
    let subject = Subject::of_source(
        "pub struct Plan(u8); pub struct House(u8);
        impl Plan { pub fn new() -> Plan {} pub fn build(&self) -> House {} }
        #[selftest::service] pub fn rooms(house: &House) -> u8 {}",
    );
    let types = made_up(&subject, "rooms")
        .steps
        .into_iter()
        .map(|step| step.ty.to_string());
    assert_eq!(Vec::from_iter(types), ["crate::Plan", "crate::House", "u8"]);
}
