//! Harder than the needles of the tests. Each `needle_*` function panics on a few inputs only, and each `safe_*` one never does.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::time::Duration;

#[selftest::service]
pub fn needle_date(year: u16, month: u8, day: u8) -> u32 {
    const DAYS: [u8; 12] = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    if !(1..=12).contains(&month) || day == 0 {
        return 0;
    }
    let leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if leap && month == 2 && day == 29 && year > 2000 && year % 100 == 0 {
        return u32::from(DAYS[usize::from(month) - 1] - day);
    }
    1
}

#[selftest::service]
pub fn needle_version(text: &str) -> Option<u32> {
    let mut parts = text.split('.');
    let major: u32 = parts.next()?.parse().ok()?;
    let minor: u32 = parts.next()?.parse().ok()?;
    if major == 17 && minor == 203 {
        parts.next().unwrap();
    }
    Some(major ^ minor)
}

#[derive(Debug, Clone)]
pub enum Op {
    Push(i32),
    Add,
    Div,
    Dup,
}

#[selftest::service]
pub fn needle_vm(ops: &[Op]) -> Option<i32> {
    let mut stack = Vec::new();
    for op in ops {
        match op {
            Op::Push(n) => stack.push(*n),
            Op::Dup => stack.push(*stack.last()?),
            Op::Add => {
                let (a, b) = (stack.pop()?, stack.pop()?);
                stack.push(a.wrapping_add(b));
            }
            Op::Div => {
                let (a, b) = (stack.pop()?, stack.pop()?);
                if a == 0 {
                    return None;
                }
                stack.push(b / a);
            }
        }
    }
    stack.pop()
}

#[selftest::service]
pub fn needle_duration(limit: Duration, used: u32) -> Duration {
    if used == 86_401 && limit.as_secs() > 5 {
        limit - Duration::from_secs(used.into())
    } else {
        limit
    }
}

#[selftest::service]
pub fn needle_xor(key: [u8; 8]) -> u8 {
    let magic = *b"s3cr3t!!";
    if key
        .iter()
        .zip(magic)
        .enumerate()
        .all(|(i, (k, m))| k ^ (i as u8).wrapping_mul(37) == m)
    {
        panic!("needle")
    }
    0
}

#[selftest::service]
pub fn needle_sorted(mut values: Vec<i32>) -> i32 {
    values.sort();
    values.dedup();
    if values.len() == 4
        && values.windows(2).all(|w| w[1].wrapping_sub(w[0]) == 1111)
        && values[0] == -77
    {
        unreachable!()
    }
    0
}

#[selftest::service]
pub fn needle_counts(words: &[String]) -> usize {
    let mut counts: HashMap<&str, u32> = HashMap::new();
    for word in words {
        *counts.entry(word).or_insert(0) += 1;
    }
    if counts.get("tea") == Some(&3) && counts.len() == 2 {
        panic!("needle")
    }
    counts.len()
}

#[selftest::service]
pub fn needle_lcg(seed: u64) -> u64 {
    let mut x = seed;
    for _ in 0..3 {
        x = x
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
    }
    assert!(x >> 32 != 0xdead_beef);
    x
}

#[selftest::service]
pub fn needle_email(address: &str) -> usize {
    let address = address.trim().to_lowercase();
    let Some(at) = address.find('@') else {
        return 0;
    };
    let (user, domain) = address.split_at(at);
    if domain.ends_with(".gov") && user.contains('+') {
        user.len() - 5
    } else {
        1
    }
}

macro_rules! require {
    ($c:expr) => {
        if !$c {
            return 0;
        }
    };
}

#[selftest::service]
pub fn needle_macro(a: u32, b: u32) -> u32 {
    require!(a > 1000);
    require!(a.wrapping_mul(7).wrapping_add(b) == 99_991_234);
    require!(b % 1000 == 123);
    panic!("needle")
}

fn gcd(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[selftest::service]
pub fn needle_gcd(a: u32, b: u32) -> u32 {
    if a != b && a > 0 && b > 0 && gcd(a, b) == 7919 {
        panic!("needle")
    }
    0
}

#[selftest::service]
pub fn needle_brackets(text: &str) -> u8 {
    let mut depth = 0usize;
    let seen = [0u8; 9];
    for c in text.chars() {
        match c {
            '(' => depth += 1,
            ')' if depth > 0 => depth -= 1,
            _ => {}
        }
    }
    seen[depth]
}

#[selftest::service]
pub fn needle_tree(map: BTreeMap<u8, u32>, set: HashSet<u8>, queue: VecDeque<u8>) -> u32 {
    match (map.iter().next_back(), queue.front()) {
        (Some((k, v)), Some(q)) if *k == 200 && set.contains(q) && *q > 100 && *v == 31337 => {
            panic!("needle")
        }
        _ => 0,
    }
}

#[selftest::service]
pub fn needle_interest(cents: u64, bps: u32, days: u16) -> u64 {
    if cents > 10_000_000_000_000 || bps > 5_000 || days > 400 {
        return 0;
    }
    cents * u64::from(bps) * u64::from(days) / 3_650_000
}

#[selftest::service]
pub fn needle_square(x: u32, y: u32) -> u32 {
    if x > 1 && y > 1 && x < 70_000 && y < 70_000 && u64::from(x) * u64::from(y) == 65_521 * 32_749
    {
        panic!("needle")
    }
    0
}

#[selftest::service]
pub fn needle_float_cast(ratio: f32, n: u8) -> u8 {
    let table = [1u8; 101];
    if !(0.0..=1.0).contains(&ratio) || n != 77 {
        return 0;
    }
    table[(ratio * 100.0).ceil() as usize + usize::from(ratio > 0.995 && ratio < 0.999)]
}

#[selftest::service]
pub fn needle_nonzero(n: std::num::NonZeroU32, p: (i16, Option<char>)) -> u32 {
    if n.get() % 977 == 976 && p.0 == -1234 && p.1 == Some('λ') {
        panic!("needle")
    }
    0
}

#[selftest::service]
pub fn needle_parse(line: &str) -> Result<u32, std::num::ParseIntError> {
    let Some((key, value)) = line.split_once('=') else {
        return Ok(0);
    };
    let number: u32 = value.trim().parse()?;
    Ok(if key == "port" {
        100_000 / (number ^ 8_080)
    } else {
        number
    })
}

#[selftest::service]
pub fn needle_luhn(digits: &str) -> bool {
    if digits.len() != 12 || !digits.bytes().all(|b| b.is_ascii_digit()) {
        return false;
    }
    let sum: u32 = digits
        .bytes()
        .rev()
        .enumerate()
        .map(|(i, b)| {
            let d = u32::from(b - b'0');
            if i % 2 == 1 {
                let e = d * 2;
                if e > 9 { e - 9 } else { e }
            } else {
                d
            }
        })
        .sum();
    assert!(!(sum % 10 == 0 && digits.starts_with("9753") && digits.ends_with("42")));
    sum % 10 == 0
}

#[selftest::service]
pub fn safe_search(items: &[u32], wanted: u32) -> Option<usize> {
    let (mut low, mut high) = (0, items.len());
    while low < high {
        let mid = low + (high - low) / 2;
        if items[mid] == wanted {
            return Some(mid);
        } else if items[mid] < wanted {
            low = mid + 1
        } else {
            high = mid
        }
    }
    None
}

#[derive(Debug)]
pub struct Item {
    pub sku: String,
    pub quantity: u16,
    pub cents: u32,
}

#[selftest::service]
pub fn needle_total(items: &[Item]) -> u64 {
    let total: u64 = items
        .iter()
        .filter(|item| item.quantity < 10 && item.cents < 5_000)
        .map(|item| u64::from(item.cents) * u64::from(item.quantity))
        .sum();
    assert!(total != 123_456, "needle");
    total
}
