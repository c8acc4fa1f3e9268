//! Under the run-time criteria, only what is new is stored.

use crate::harness::{Recording, policy, record_under};

#[selftest::service]
fn price(item: u32) -> u32 {
    item * 2
}

#[selftest::service]
fn total(items: u32) -> u32 {
    (0..items).map(price).sum()
}

fn top_level(recording: &Recording) -> Vec<String> {
    let mut lines = recording.lines();
    lines.retain(|line| !line.contains(" > "));
    lines
}

fn orders() {
    for items in [1, 1, 0, 2, 3, 2, 1, 3, 9, 10, 40] {
        total(items);
    }
}

#[test]
fn interaction_change_stores_each_new_order_of_calls() {
    let recording = record_under("interaction-change", Some(policy()), orders);
    assert_eq!(
        top_level(&recording),
        ["total(1) -> 0", "total(0) -> 0", "total(2) -> 2"]
    );
}

#[test]
fn interaction_frequency_stores_each_new_number_of_rounds_too() {
    let recording = record_under("interaction-frequency", Some(policy()), orders);
    let totals = recording.calls.iter().filter(|call| call.parent.is_none());
    let items: Vec<String> = totals.map(|call| call.args[0].to_string()).collect();
    assert_eq!(items, ["1", "0", "2", "3", "9", "10", "40"]);
}

#[derive(Debug)]
struct Till {
    sales: u64,
}

#[selftest::component]
impl Till {
    pub fn new() -> Till {
        Till { sales: 0 }
    }

    pub fn sell(&mut self, qty: i32, cents: u32, note: &str) -> Result<u64, String> {
        self.sales += 1;
        u64::try_from(qty)
            .map(|qty| qty * u64::from(cents))
            .map_err(|_| note.to_owned())
    }
}

#[test]
fn a_steady_workload_stops_growing_the_recording_and_an_outlier_is_still_stored() {
    let all = "interaction-change,interaction-frequency,io-change";
    let recording = record_under(all, Some(policy()), || {
        let (mut till, mut rng) = (Till::new(), fastrand::Rng::with_seed(1));
        for _ in 0..30_000 {
            _ = till.sell(
                rng.i32(1..=20),
                rng.u32(100..100_000),
                &"x".repeat(rng.usize(..30)),
            );
        }
        _ = Till::new().sell(500, 1, "");
    });
    // What made the till is not new by then, and is stored for the call that needs it.
    let lines = recording.lines();
    assert_eq!(
        lines[lines.len() - 2..],
        [
            "new() -> Till { sales: 0 }",
            r#"sell(Till { sales: 0 }, 500, 1, "") -> Ok(500)"#
        ]
    );
    let steady = &recording.calls[..lines.len() - 2];
    let last_stored = steady.iter().map(|call| call.start / 2).max().unwrap();
    assert!(last_stored < 10_000, "call {last_stored} was stored");
}

#[test]
fn an_unknown_criterion_is_named_and_loses_nothing() {
    let recording = record_under("io-chnage", Some(policy()), orders);
    assert!(
        recording
            .stderr()
            .contains("SELFTEST_CRITERIA names `io-chnage`")
    );
    assert_eq!(top_level(&recording).len(), 11);
}
