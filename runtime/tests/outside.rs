//! `external` calls in a case. `isolate` stands in for the case, so that the faults can be read.

use std::error::Error;
use std::io;
use std::panic::catch_unwind;

use selftest::{expect, expect_alongside};

#[derive(Debug)]
pub struct Order {
    pub sku: &'static str,
    pub qty: u32,
}

struct Warehouse;

#[selftest::external(provider = "warehouse")]
impl Warehouse {
    pub fn new() -> Self {
        Warehouse
    }

    pub fn reserve(&self, _order: &Order, _api_key: &str) -> io::Result<u32> {
        panic!("the real warehouse was reached")
    }

    pub fn notify(&self, _text: &str) {
        panic!("the real warehouse was reached")
    }

    pub async fn stock(&self, _sku: &str) -> Result<u32, Box<dyn Error>> {
        panic!("the real warehouse was reached")
    }
}

/// `steps` has `r` to reserve and `n` to notify.
#[selftest::service]
fn ship(qty: u32, steps: &str) -> u32 {
    let warehouse = Warehouse::new();
    let step = |letter| match letter {
        'r' => warehouse
            .reserve(&Order { sku: "tea", qty }, "sk-live-123456")
            .unwrap(),
        _ => {
            warehouse.notify("shipped");
            0
        }
    };
    steps.chars().map(step).sum()
}

const TEA: &[(&str, &str)] = &[("_order", r#"Order { sku: _, qty: 2 }"#)];

/// What `ship` returned, and its faults.
fn shipping(
    request: &'static [(&str, &str)],
    qty: u32,
    steps: &'static str,
) -> (Option<u32>, Vec<String>) {
    let finish = selftest::__private::isolate();
    expect::<io::Result<u32>>("Warehouse::reserve", request, || Ok(7));
    expect::<()>("Warehouse::notify", &[], || ());
    let result = catch_unwind(|| ship(qty, steps)).ok();
    (
        result,
        finish()
            .lines()
            .filter(|line| !line.starts_with('\t'))
            .map(str::to_owned)
            .collect(),
    )
}

#[test]
fn each_kind_of_fault_is_named_and_the_case_goes_on_where_it_can() {
    let reserve = "`Warehouse::reserve(_order: Order { sku: _, qty: 2 })`";
    assert_eq!(shipping(TEA, 2, "rn"), (Some(7), vec![]));
    assert_eq!(
        shipping(TEA, 3, "r"),
        (
            Some(7),
            vec![
                format!("wrong request: {reserve}: `_order.qty` is 3, and 2 was recorded"),
                "missing call: `Warehouse::notify()` was recorded, and not made".to_owned(),
            ]
        )
    );
    assert_eq!(
        shipping(TEA, 2, "nr"),
        (
            Some(7),
            vec![format!(
                "wrong order: `Warehouse::notify()` came before {reserve}, and was recorded after it"
            )]
        )
    );
    assert_eq!(shipping(TEA, 2, "rnn"), (Some(7), vec!["extra call: `Warehouse::notify()`; the nearest recorded one, `Warehouse::notify()`, was made already".to_owned()]));
    let (result, faults) = shipping(TEA, 2, "rrn");
    assert!(
        result.is_none()
            && faults.len() == 1
            && faults[0].starts_with(
                r#"extra call: `Warehouse::reserve(_order: Order { sku: "tea", qty: 2 })`"#
            ),
        "{faults:?}"
    );
}

#[test]
fn a_secret_is_in_no_message() {
    let (_, faults) = shipping(&[("_api_key", r#""other""#)], 2, "rn");
    assert!(
        faults[0].contains("`_api_key` is") && !faults[0].contains("123456"),
        "{faults:?}"
    );
}

#[selftest::case]
#[should_panic(expected = "missing call (consumer outside::ship): `Warehouse::notify()`")]
fn a_fault_fails_a_case_whose_assertions_hold() {
    expect::<()>("Warehouse::notify", &[], || ());
    assert_eq!(ship(1, ""), 0);
}

#[selftest::case]
#[should_panic(expected = "and the case answers with `u32`")]
fn an_answer_of_another_type_is_refused() {
    expect::<u32>("Warehouse::reserve", &[], || 7);
    ship(1, "r");
}

#[selftest::service]
async fn stock_of_both() -> u32 {
    let spawned = tokio::spawn(async { Warehouse.stock("tea").await.unwrap() });
    let blocking =
        tokio::task::spawn_blocking(|| selftest::block_on(Warehouse.stock("pot")).unwrap());
    Warehouse.stock("cup").await.map_or(100, |_| 0)
        + spawned.await.unwrap()
        + blocking.await.unwrap()
}

#[selftest::case(tokio)]
async fn concurrent_calls_are_answered_in_any_order_and_on_any_thread() {
    expect::<Result<u32, Box<dyn Error>>>("Warehouse::stock", &[("_sku", r#""pot""#)], || Ok(1));
    expect_alongside::<Result<u32, Box<dyn Error>>>(
        "Warehouse::stock",
        &[("_sku", r#""tea""#)],
        || Ok(10),
    );
    expect_alongside::<Result<u32, Box<dyn Error>>>(
        "Warehouse::stock",
        &[("_sku", r#""cup""#)],
        || Err("gone".into()),
    );
    assert_eq!(stock_of_both().await, 111);
}

#[selftest::service]
async fn first_stock() -> u32 {
    tokio::select! {
        biased;
        slow = Warehouse.stock("pot") => slow.unwrap(),
        fast = Warehouse.stock("tea") => fast.unwrap(),
    }
}

#[selftest::case(tokio)]
async fn a_cancelled_call_gets_no_answer_and_need_not_be_made() {
    selftest::expect_cancelled("Warehouse::stock", &[("_sku", r#""pot""#)]);
    selftest::expect_cancelled("Warehouse::stock", &[("_sku", r#""cup""#)]);
    expect::<Result<u32, Box<dyn Error>>>("Warehouse::stock", &[("_sku", r#""tea""#)], || Ok(4));
    assert_eq!(first_stock().await, 4);
}

/// The receiver gets nothing if the thread is stopped.
#[selftest::service]
fn reserve_later() -> std::sync::mpsc::Receiver<bool> {
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        sender.send(Warehouse.reserve(&Order { sku: "tea", qty: 1 }, "").is_ok())
    });
    receiver
}

#[selftest::case]
fn a_forgotten_task_ends_at_a_call_that_was_not_recorded() {
    assert!(reserve_later().recv().is_err());
}

#[selftest::case]
#[should_panic(expected = "extra call (consumer outside::reserve_later)")]
fn its_call_is_named_if_the_case_fails() {
    assert_eq!(reserve_later().recv(), Ok(true));
}

#[cfg(target_os = "linux")]
#[selftest::case]
fn a_thread_without_the_context_is_refused() {
    let refusal = std::thread::spawn(|| Warehouse.notify("lost"))
        .join()
        .unwrap_err();
    assert!(
        refusal
            .downcast_ref::<String>()
            .unwrap()
            .contains("was refused")
    );
    expect::<()>("Warehouse::notify", &[("_text", r#""found""#)], || ());
    std::thread::spawn(selftest::in_context_fn(|| Warehouse.notify("found")))
        .join()
        .unwrap();
}

#[test]
#[should_panic(expected = "the real warehouse was reached")]
fn outside_a_case_the_real_function_runs() {
    Warehouse.notify("hello");
}

#[selftest::case]
fn the_sources_answer_from_the_recording() {
    expect::<std::time::SystemTime>("source::now", &[], || std::time::UNIX_EPOCH);
    assert_eq!(selftest::source::now(), std::time::UNIX_EPOCH);
}

#[test]
fn an_id_is_a_random_uuid() {
    let [one, other] = [(); 2].map(|()| selftest::source::id());
    assert_ne!(one, other);
    assert_eq!(
        one.split('-').map(str::len).collect::<Vec<_>>(),
        [8, 4, 4, 4, 12]
    );
    assert!(
        &one[14..15] == "4" && "89ab".contains(&one[19..20]),
        "{one}"
    );
}
