//! A checkout. Its client sends JSON to `crate::send`.

use serde::{Deserialize, Serialize};

const MOST_OWED: i64 = 500;
const MOST_QTY: u32 = 100;
const LONGEST_NOTE: usize = 40;
const MOST_GIFTS: usize = 5;
const MOST_PARTS: u64 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Speed {
    Standard,
    Express,
    SameDay,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Order {
    pub customer_id: u32,
    pub qty: u32,
    pub note: String,
    pub gifts: Vec<u32>,
    pub speed: Speed,
    pub percent_off: Option<u8>,
}

#[derive(Serialize)]
pub struct Split {
    pub cents: u64,
    pub parts: u64,
}

#[derive(Deserialize)]
pub struct Credit {
    pub owed: i64,
}

#[derive(Debug, Deserialize)]
pub enum Status {
    Packed,
    Queued,
    Held,
}

#[derive(Debug, Deserialize)]
pub struct Receipt {
    pub status: Status,
    pub days: u8,
    pub tracking: Option<u64>,
}

#[derive(Debug, PartialEq, Deserialize)]
pub enum Refusal {
    Invalid,
    Owes,
    OutOfStock,
}

#[derive(Debug, PartialEq)]
pub enum Outcome {
    Ships(&'static str, u64),
    Waits,
    HeldBack,
    Refused(Refusal),
}

pub struct Depot;

#[selftest::external(provider = "depot")]
impl Depot {
    pub fn credit(&self, customer: u32) -> Credit {
        crate::send("credit", &customer)
    }

    pub fn order(&self, order: &Order) -> Result<Receipt, Refusal> {
        crate::send("order", order)
    }

    pub fn split(&self, split: &Split) -> u64 {
        crate::send("split", split)
    }
}

fn is_valid(order: &Order) -> bool {
    let has_good_qty = order.qty > 0 && order.qty <= MOST_QTY;
    let has_good_extras = order.note.len() <= LONGEST_NOTE && order.gifts.len() <= MOST_GIFTS;
    let has_good_discount = order.percent_off.is_none_or(|percent| percent <= 50);
    has_good_qty && has_good_extras && has_good_discount && order.speed != Speed::SameDay
}

#[selftest::service]
pub fn check_out(depot: &Depot, order: Order) -> Outcome {
    if !is_valid(&order) {
        return Outcome::HeldBack;
    }
    if depot.credit(order.customer_id).owed > MOST_OWED {
        return Outcome::HeldBack;
    }
    let receipt = match depot.order(&order) {
        Ok(receipt) => receipt,
        Err(refusal) => return Outcome::Refused(refusal),
    };
    let weeks = ["this week", "next week"];
    match receipt.status {
        Status::Packed => Outcome::Ships(
            weeks[usize::from(receipt.days / 7)],
            receipt.tracking.unwrap(),
        ),
        Status::Queued => Outcome::Waits,
        Status::Held => unreachable!("only larger orders are held"),
    }
}

#[selftest::service]
pub fn instalment(depot: &Depot, cents: u64, parts: u64) -> Option<u64> {
    if parts == 0 || parts > MOST_PARTS || cents > 1_000_000 {
        return None;
    }
    Some(depot.split(&Split { cents, parts }))
}
