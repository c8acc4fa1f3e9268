//! Each `needle_*` function panics on a few inputs only. Each `safe_*` function never does.

use std::collections::HashMap;

#[selftest::service]
pub fn needle_wide(a: u128, b: i128) -> u128 {
    if a > u128::from(u64::MAX) && a % 1_000_003 == 77 && b < -(1 << 100) { panic!("needle") }
    a
}

#[selftest::service]
pub fn needle_negation(x: i32, y: i32) -> i32 {
    if y == 0 { 0 } else { x / y }
}

#[selftest::service]
pub fn needle_cast(x: u64) -> u8 {
    let table = [1, 2, 3, 4];
    if x > 1 << 40 && (x as u16) == 0xbeef && (x >> 16) as i8 == -7 { table[(x >> 24) as usize & 7] } else { 0 }
}

#[selftest::service]
pub fn needle_shift(x: u32, by: u8) -> u32 {
    if x.count_ones() == 7 && by <= 32 { x << by } else { 1 }
}

#[selftest::service]
pub fn needle_hash(mut x: u32) -> u32 {
    x ^= x >> 16;
    x = x.wrapping_mul(0x85eb_ca6b);
    x ^= x >> 13;
    assert_ne!(x, 0xdead_beef);
    x
}

#[selftest::service]
pub fn needle_char(c: char) -> u32 {
    if c.is_ascii_alphanumeric() && c != 'q' && c > 'f' { 0 } else if c.is_ascii_lowercase() { c.to_digit(16).unwrap() } else { 1 }
}

#[derive(Debug)]
pub enum Shape { Dot, Pair(Box<Shape>, Option<Item>), Many(Vec<Item>) }

#[derive(Debug)]
pub struct Item { pub sku: String, pub quantity: u16, pub cents: u32 }

#[selftest::service]
pub fn needle_nested(shape: &Shape) -> u16 {
    match shape {
        Shape::Pair(inner, Some(Item { sku, quantity: 700..=701, .. })) if sku == "kiwi" => match &**inner {
            Shape::Many(items) if items.len() == 2 => items[1].quantity / (items[0].quantity ^ 9_999),
            _ => 1,
        },
        _ => 0,
    }
}

#[selftest::service]
pub fn needle_fields(line: &str) -> usize {
    let fields: Vec<&str> = line.split(',').collect();
    if fields.len() >= 3 && fields[1] == "x" && fields[2].ends_with("!") { fields[3].len() } else { 0 }
}

pub trait Fee { fn rate(&self) -> u32; fn fee(&self, cents: u32) -> u32 { cents / self.rate() } }

#[derive(Debug)]
pub struct Flat(pub u32);

impl Fee for Flat { fn rate(&self) -> u32 { self.0.abs_diff(31_337) } }

fn charge(fee: &impl Fee, cents: u32) -> Option<u32> { cents.checked_sub(5).map(|rest| fee.fee(rest)) }

#[selftest::service]
pub fn needle_trait(fee: &Flat, cents: u32) -> Option<u32> {
    Some(charge(fee, cents)? / 2)
}

#[derive(Debug)]
pub struct Account { balance: u32, limit: u32, is_frozen: bool }

#[selftest::component]
impl Account {
    pub fn new(limit: u32) -> Option<Account> { (limit <= 1_000).then_some(Account { balance: 0, limit, is_frozen: false }) }

    pub fn deposit(&mut self, cents: u16) { self.balance = self.balance.saturating_add(cents.into()); }

    pub fn freeze(&mut self) { self.is_frozen = true; }

    pub fn needle_fee(&self) -> u32 {
        if self.is_frozen && self.balance == 4_321 && self.limit > 900 { self.limit - self.balance } else { 0 }
    }
}

#[selftest::service]
pub fn needle_float(celsius: f64) -> u8 {
    let scaled = celsius * 1.8 + 32.0;
    if scaled > 451.0 && scaled < 451.5 { unreachable!() }
    scaled as u8
}

#[selftest::service]
pub fn needle_rounds(rounds: u32) -> u8 {
    let mut level = 0;
    for _ in 0..rounds.min(90) { level += 3; }
    level
}

#[selftest::service]
pub fn needle_map(stock: &HashMap<String, u32>) -> u32 {
    if stock.get("fig").is_some_and(|&count| count == 404) { stock["date"] } else { 0 }
}

#[selftest::service]
pub fn needle_long(bytes: &[u8]) -> u8 {
    if bytes.len() > 300 && bytes.starts_with(b"RIFF") && u32::from_le_bytes(bytes[4..8].try_into().unwrap()) == 777 { bytes[301] } else { 0 }
}

#[selftest::service]
pub fn needle_nonzero(count: std::num::NonZeroU32) -> u32 {
    7 / (count.get() % 977 ^ 976)
}

#[selftest::service]
pub fn safe_nonzero(count: std::num::NonZeroU8) -> u8 {
    7 / count.get()
}

#[selftest::external]
pub fn price_of(item: u32) -> std::io::Result<u32> { Ok(item) }

#[selftest::service]
pub async fn needle_outside(item: u32) -> u32 {
    match price_of(item) { Ok(price) if price > 500 => 1_000 / (price - 501), _ => 0 }
}

#[selftest::service]
pub fn safe_clamped(items: &[u8], at: usize) -> u32 {
    if items.is_empty() { 0 } else { u32::from(items[at % items.len()]) * 1_000 }
}

#[selftest::service]
pub fn safe_widened(a: i32, b: i32) -> i64 {
    (i64::from(a) + i64::from(b)) / 2
}
