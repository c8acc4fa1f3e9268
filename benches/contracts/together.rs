//! Runs the two sides in one process, with real JSON between them. It uses nothing of `cargo selftest`.
//!
//! `harm` prints the first harm that a grid of inputs shows, if any. `record` prints the exchanges of the
//! consumer's examples. `replay` reads those, and prints whether the examples still get such answers.
#![allow(dead_code)]

mod consumer;
mod provider;

use std::cell::RefCell;
use std::panic::catch_unwind;

use consumer::{Order, Outcome, Refusal, Speed};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, from_value, to_value};

type State = (i32, u32, bool);

thread_local! {
    static DEPOT: RefCell<provider::Depot> = RefCell::new(provider::depot(0, 0, false));
    static ANSWERS: RefCell<Vec<Value>> = RefCell::default();
}

fn serve<Request: DeserializeOwned, Answer: Serialize>(
    request: Value,
    service: impl FnOnce(Request) -> Answer,
) -> Value {
    to_value(service(from_value(request).unwrap())).unwrap()
}

fn ask(operation: &str, request: &impl Serialize) -> Value {
    let request = to_value(request).unwrap();
    DEPOT.with_borrow_mut(|depot| match operation {
        "credit" => serve(request, |request| depot.credit(request)),
        "order" => serve(request, |request| depot.order(request)),
        _ => serve(request, |request| depot.split(request)),
    })
}

fn send<Answer: DeserializeOwned>(operation: &str, request: &impl Serialize) -> Answer {
    let answer = ask(operation, request);
    ANSWERS.with_borrow_mut(|all| all.push(answer.clone()));
    from_value(answer).unwrap()
}

fn check_out((owed, stock, is_busy): State, order: &Order) -> Outcome {
    DEPOT.set(provider::depot(owed, stock, is_busy));
    ANSWERS.take();
    consumer::check_out(&consumer::Depot, order.clone())
}

fn usual() -> Order {
    Order {
        customer_id: 7,
        qty: 3,
        note: "Leave at the door".to_owned(),
        gifts: vec![11],
        speed: Speed::Standard,
        percent_off: None,
    }
}

/// Every quantity, with each other field varied in turn.
fn orders() -> impl Iterator<Item = Order> {
    let notes = (0..70).map(|length| Order {
        note: "a".repeat(length),
        ..usual()
    });
    let gifts = (0..9).map(|count| Order {
        gifts: vec![1; count],
        ..usual()
    });
    let speeds = [Speed::Express, Speed::SameDay].map(|speed| Order { speed, ..usual() });
    let discounts = (0..=110).map(|percent| Order {
        percent_off: Some(percent),
        ..usual()
    });
    let customers = [0, 70_000].map(|customer_id| Order {
        customer_id,
        ..usual()
    });
    let others = notes
        .chain(gifts)
        .chain(speeds)
        .chain(discounts)
        .chain(customers);
    others
        .flat_map(|order| {
            [1, 3, 60, 100].map(|qty| Order {
                qty,
                ..order.clone()
            })
        })
        .chain((0..300).map(|qty| Order { qty, ..usual() }))
}

fn harm() -> Option<&'static str> {
    let owed = [-5, 0, 399, 400, 401, 499, 500, 501, 502, 600, 601];
    for state in owed.into_iter().flat_map(|owed| {
        [
            (owed, 1_000, false),
            (owed, 1_000, true),
            (owed, 3, false),
            (owed, 3, true),
        ]
    }) {
        for order in orders() {
            let is_taken =
                || catch_unwind(|| ask("order", &order).get("Ok").is_some()).unwrap_or(false);
            match catch_unwind(|| check_out(state, &order)) {
                Err(_) => return Some("a panic, or JSON that is not read"),
                Ok(Outcome::Refused(Refusal::Invalid | Refusal::Owes)) => return Some("a refusal"),
                Ok(Outcome::HeldBack) if is_taken() => {
                    return Some("an order held back for nothing");
                }
                Ok(_) => {}
            }
        }
    }
    let mut plans = [0, 1, 999, 1_000_000, 2_000_000]
        .into_iter()
        .flat_map(|cents| (0..40).map(move |parts| (cents, parts)));
    let panics = plans.any(|(cents, parts)| {
        catch_unwind(|| consumer::instalment(&consumer::Depot, cents, parts)).is_err()
    });
    panics.then_some("a panic, or JSON that is not read")
}

/// The answers to one example for each thing that the consumer does with an answer.
fn examples() -> Value {
    let express = Order {
        speed: Speed::Express,
        percent_off: Some(10),
        ..usual()
    };
    let orders = [
        ((20, 50, false), usual()),
        ((20, 50, false), express),
        ((20, 50, true), usual()),
        ((20, 1, false), usual()),
        ((900, 50, false), usual()),
    ];
    let mut all = Vec::from_iter(orders.map(|(state, order)| {
        check_out(state, &order);
        ANSWERS.take()
    }));
    consumer::instalment(&consumer::Depot, 9_000, 3);
    all.push(ANSWERS.take());
    to_value(all).unwrap()
}

/// As a contract tool matches: variants exactly, other values by type, and only the fields that the consumer reads.
fn is_like(recorded: &Value, actual: &Value) -> bool {
    match (recorded, actual) {
        (Value::Object(fields), _) => {
            let mut read = fields
                .iter()
                .filter(|(key, _)| !["dock", "orders"].contains(&key.as_str()));
            read.all(|(key, value)| actual.get(key).is_some_and(|actual| is_like(value, actual)))
        }
        (Value::Array(items), Value::Array(others)) => {
            items.len() == others.len()
                && items
                    .iter()
                    .zip(others)
                    .all(|(one, other)| is_like(one, other))
        }
        (Value::Number(_), _) => actual.is_number(),
        _ => recorded == actual,
    }
}

fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    let args = Vec::from_iter(std::env::args());
    match args[1].as_str() {
        "harm" => println!("{}", harm().unwrap_or_default()),
        "record" => println!("{}", examples()),
        _ => {
            let recorded = serde_json::from_str(&args[2]).unwrap();
            println!(
                "{}",
                catch_unwind(examples).is_ok_and(|actual| is_like(&recorded, &actual))
            );
        }
    }
}
