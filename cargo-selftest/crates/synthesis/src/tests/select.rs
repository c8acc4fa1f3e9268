use std::collections::BTreeSet;

use selftest_cases::feature::{Feature, Features};
use selftest_cases::subject::Subject;

use super::fake::Fake;
use super::{rebuilt, shown, with_scorer};
use crate::select::{Pool, Selector};

fn selected(calls: &[&str], room: usize) -> Vec<String> {
    let subject = Subject::of_source("#[selftest::service] pub fn fee(cents: u32) -> u32 {}");
    let mut code = Fake(|call| {
        let is_free = call.branch(0, call.int(0) >= 5_000);
        Ok(if is_free { "1" } else { "3" }.to_owned())
    });
    let picks = with_scorer(&subject, &mut code, |mut scorer| {
        let mut pool = Pool::new(None);
        pool.offer(&mut scorer, rebuilt(&subject, calls), false)
            .unwrap();
        let mut selector = Selector {
            scorer,
            covered: Features::new(),
            room,
            is_explored: false,
            wants: &Feature::is_required,
        };
        selector.select(&pool.best(), &mut BTreeSet::new()).unwrap()
    });
    let mut cases = shown(picks.iter().map(|pick| &pick.candidate.case));
    cases.sort();
    cases
}

const CALLS: [&str; 5] = [
    "fee(123) -> 3",
    "fee(70000) -> 1",
    "fee(7) -> 3",
    "fee(6000) -> 1",
    "fee(45) -> 3",
];

#[test]
fn each_branch_gets_its_simplest_call_in_whatever_order_they_came() {
    let mut calls = CALLS;
    for seed in 0..5 {
        fastrand::Rng::with_seed(seed).shuffle(&mut calls);
        assert_eq!(selected(&calls, 10), ["fee(6000);", "fee(7);"]);
    }
}

#[test]
fn no_more_are_picked_than_there_is_room_for() {
    assert_eq!(selected(&CALLS, 1), ["fee(7);"]);
}
