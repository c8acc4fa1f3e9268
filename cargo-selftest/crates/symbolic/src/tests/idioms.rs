//! More of the corpus: the places where Rust does not do the obvious thing.

#![allow(clippy::all, reason = "odd code is the point")]

use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

pub fn signs(a: i16, b: f64) -> (u8, bool, i16, i16, u32, i8) {
    let class = match a {
        i16::MIN..=-3 => 0,
        -2 | -1 => 1,
        0 => 2,
        _ => 3,
    };
    (
        class,
        matches!(b, -1.5..=2.5),
        -7 % a.max(1),
        a >> 1,
        a as u32,
        (b as i8).wrapping_abs(),
    )
}

pub fn ties(
    a: Vec<i16>,
    b: u8,
) -> (
    Option<(usize, i16)>,
    Option<(usize, i16)>,
    Vec<i16>,
    Vec<i16>,
) {
    let numbered = || a.iter().copied().enumerate();
    let mut stable = a.clone();
    stable.sort_by(|x, y| (y % 2).cmp(&(x % 2)));
    let heap: BinaryHeap<i16> = a.iter().map(|item| item / i16::from(b.max(1))).collect();
    (
        numbered().min_by_key(|(_, item)| item % 2),
        numbered().max_by(|x, y| (x.1 % 2).cmp(&(y.1 % 2))),
        stable,
        heap.into_sorted_vec(),
    )
}

pub fn backwards(a: Vec<i16>, b: u8) -> (Vec<(i16, u8)>, Vec<i16>, Vec<u8>, Vec<i16>, Option<i16>) {
    let count = usize::from(b % 4);
    (
        a.iter().copied().zip(0..b % 5).rev().collect(),
        a.iter().copied().take(count).rev().collect(),
        (1..=b % 12).step_by(3).rev().collect(),
        a.iter().copied().chain([1, 2]).rev().skip(count).collect(),
        a.chunks(2).last().map(|chunk| chunk[0]),
    )
}

pub fn laziness(a: Vec<i16>, b: u8) -> (Vec<i16>, bool, u8, Option<i16>) {
    let (mut seen, mut calls) = (Vec::new(), 0);
    let mut items = a.iter().map(|item| {
        seen.push(*item);
        item / 2
    });
    let has_large = items.any(|item| item > 2);
    let next = items.next();
    let mut count = || {
        calls += 1;
        calls % 2 == 0
    };
    _ = (b > 3 && count()) || count() & count();
    (seen, has_large, calls, next)
}

pub fn copies(a: u8, b: u8) -> ([[u8; 2]; 2], (u8, Option<u8>), Vec<Vec<u8>>, u8) {
    let mut grid = [[a; 2]; 2];
    let mut row = grid[0];
    row[1] = b;
    grid[1][0] = row[1];
    let first = (a, Some(b));
    let mut second = first;
    if let Some(inner) = &mut second.1 {
        *inner = 0;
    }
    let mut rows = vec![vec![a]; 2];
    rows[0].push(second.1.unwrap_or(1));
    let mut own = a;
    let mut moved = move || {
        own = own.wrapping_add(1);
        own
    };
    moved();
    (grid, first, rows, moved() ^ own)
}

pub fn scopes(a: u8, b: bool) -> (u8, u8, Vec<u8>) {
    let x = a;
    let y = 'found: {
        let x = x / 2;
        if let Some(x) = x.checked_sub(3)
            && b
        {
            break 'found x;
        }
        x + 1
    };
    let mut adders = Vec::new();
    for step in 0..a % 3 {
        adders.push(move |value: u8| value / 2 + step);
    }
    (x, y, adders.iter().map(|add| add(x)).collect())
}

pub fn binding(mut a: Vec<i16>, b: u8) -> (Vec<i16>, i16) {
    if let [first, .., last] = &mut a[..] {
        std::mem::swap(first, last);
        *first /= 2;
    }
    let picked = match (a.first(), b) {
        (Some(&n), 0) | (Some(&n), 2..=4) if n > 0 => n,
        (Some(n @ ..0), _) => n / 3,
        (None, limit @ 100..) => limit.into(),
        _ => -1,
    };
    while let Some(last) = a.pop() {
        if last % 2 == 0 {
            break;
        }
    }
    (a, picked)
}

trait Shape {
    fn area(&self) -> u32;
    fn name(&self) -> String {
        "shape".to_owned()
    }
}

struct Square(u8);
struct Strip<const WIDTH: usize>(u8);

impl Shape for Square {
    fn area(&self) -> u32 {
        u32::from(self.0).pow(2)
    }
    fn name(&self) -> String {
        format!("square of {}", self.0)
    }
}

impl<const WIDTH: usize> Shape for Strip<WIDTH> {
    fn area(&self) -> u32 {
        WIDTH as u32 * u32::from(self.0)
    }
}

pub fn objects(a: u8, b: u8) -> (u32, Vec<String>) {
    let shapes: Vec<Box<dyn Shape>> = vec![Box::new(Square(a)), Box::new(Strip::<3>(b))];
    (
        shapes.iter().map(|shape| shape.area()).sum(),
        shapes.iter().map(|shape| shape.name()).collect(),
    )
}

pub fn pieces(
    a: String,
    b: u8,
) -> (
    Vec<String>,
    Vec<String>,
    Option<(String, String)>,
    usize,
    String,
) {
    let owned = |pieces: Vec<&str>| pieces.into_iter().map(String::from).collect();
    (
        owned(a.lines().chain(a.split_terminator('1')).collect()),
        owned(a.rsplit("11").collect()),
        a.rsplit_once(' ')
            .map(|(left, right)| (left.to_owned(), right.to_lowercase())),
        a.matches("11").count() + a.trim_matches('1').len(),
        a.chars()
            .rev()
            .skip(usize::from(b % 3))
            .filter(|c| !c.is_ascii_punctuation())
            .collect(),
    )
}

pub fn ordered(a: Vec<i16>, b: u8) -> (Vec<(i16, usize)>, Vec<i16>, bool, Option<i16>) {
    let mut places: BTreeMap<i16, usize> = a.iter().map(|item| item % 4).zip(0..).collect();
    places
        .entry(i16::from(b % 4))
        .and_modify(|at| *at += 10)
        .or_insert(99);
    let set: BTreeSet<i16> = a.iter().copied().collect();
    let other = BTreeSet::from([1, 2, 3]);
    (
        places.into_iter().rev().collect(),
        set.difference(&other).copied().collect(),
        a < vec![3, 1] || Some(b) > None,
        set.last().copied(),
    )
}

pub fn mixed(a: u64, b: i8) -> (u64, Option<u64>, u8, Option<char>, u64, f32) {
    let mut total = 1;
    total <<= b & 31;
    total |= a % 16;
    (
        total,
        a.checked_add_signed(b.into()),
        (b as u8).saturating_sub(a as u8),
        char::from_digit(a as u32 % 20, 16),
        a.checked_pow(b as u32 % 4).unwrap_or(0),
        a as f32,
    )
}

fn scaled(a: i16) -> i16 {
    a / 2
}

mod other {
    pub fn scaled(a: i16) -> i16 {
        a / 3
    }
}

pub fn shadowing(a: i16, b: u8) -> (i16, i16, u8) {
    let inner = {
        use other::*;
        scaled(a)
    };
    let kept = {
        #[cfg(not(doc))]
        let b = b / 2;
        debug_assert!(b < 128);
        b
    };
    (scaled(a), inner, kept)
}
