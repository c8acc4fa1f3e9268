//! A depot, which agrees with the checkout as long as neither is changed.

use serde::{Deserialize, Serialize};

const CREDIT_LIMIT: i64 = 500;
const LARGEST_ORDER: u32 = 100;
const HELD_FROM: u32 = 200;
const EXPRESS_DAYS: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shipping {
    Standard,
    Express,
    SameDay,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NewOrder {
    pub customer_id: u32,
    pub qty: u32,
    pub note: String,
    pub gifts: Vec<u32>,
    pub speed: Shipping,
    pub percent_off: Option<u8>,
}

#[derive(Deserialize)]
pub struct Plan {
    pub cents: u64,
    pub parts: u64,
}

#[derive(Debug, Serialize)]
pub struct Account {
    pub owed: i64,
    pub orders: u32,
}

#[derive(Debug, Serialize)]
pub enum Progress {
    Packed,
    Queued,
    Held,
    Backordered,
}

#[derive(Debug, Serialize)]
pub struct Confirmation {
    pub status: Progress,
    pub days: u8,
    pub tracking: Option<u64>,
    pub dock: u8,
}

#[derive(Debug, Serialize)]
pub enum Problem {
    Invalid,
    Owes,
    OutOfStock,
}

pub struct Depot {
    owed: i32,
    stock: u32,
    is_busy: bool,
}

#[selftest::fixture]
pub fn depot(owed: i32, stock: u32, is_busy: bool) -> Depot {
    Depot {
        owed,
        stock,
        is_busy,
    }
}

fn validate(order: &NewOrder) -> Result<(), Problem> {
    if order.qty == 0 || order.qty > LARGEST_ORDER {
        return Err(Problem::Invalid);
    }
    if order.note.len() > 40 || order.gifts.len() > 5 {
        return Err(Problem::Invalid);
    }
    match (order.speed, order.percent_off) {
        (Shipping::SameDay, _) | (_, Some(51..)) => Err(Problem::Invalid),
        _ => Ok(()),
    }
}

#[selftest::component(provides = "depot")]
impl Depot {
    pub fn credit(&self, _customer: u32) -> Account {
        Account {
            owed: self.owed.into(),
            orders: 0,
        }
    }

    pub fn order(&mut self, order: NewOrder) -> Result<Confirmation, Problem> {
        validate(&order)?;
        if i64::from(self.owed) > CREDIT_LIMIT {
            return Err(Problem::Owes);
        }
        self.stock = self
            .stock
            .checked_sub(order.qty)
            .ok_or(Problem::OutOfStock)?;
        let status = match order.qty {
            HELD_FROM.. => Progress::Held,
            _ if self.is_busy => Progress::Queued,
            _ => Progress::Packed,
        };
        let days = if order.speed == Shipping::Express {
            EXPRESS_DAYS
        } else {
            5 + (order.qty / 20) as u8
        };
        let tracking = (!self.is_busy).then_some(7_000);
        Ok(Confirmation {
            status,
            days,
            tracking,
            dock: 1,
        })
    }

    pub fn split(&self, plan: Plan) -> u64 {
        plan.cents / plan.parts
    }
}
