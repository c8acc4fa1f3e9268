//! Constructs that are both compiled into the test and interpreted from this file.

#![allow(clippy::all, reason = "odd code is the point")]

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::fmt;

pub fn arithmetic(a: i32, b: u8) -> (i32, i32, u8, i64) {
    (
        a / (i32::from(b) - 3) + a % 7,
        -a >> (b % 40),
        b * 2 + !b,
        a as i64 * 1_000_003,
    )
}

pub fn modes(a: i8, b: i8) -> (Option<i8>, Option<i8>, (i8, bool), [i8; 6]) {
    let all = [
        a.saturating_add(b),
        a.saturating_sub(b),
        a.saturating_mul(b),
        a.wrapping_neg(),
        a.saturating_pow(3),
        a.wrapping_shl(b as u32),
    ];
    (a.checked_div(b), a.checked_abs(), a.overflowing_mul(b), all)
}

pub fn euclid(a: i16, b: i16) -> (i16, i16, u16, i16) {
    (
        a.rem_euclid(b),
        a.div_euclid(b),
        a.abs_diff(b),
        a.abs().clamp(-5, b.max(9)) * a.signum(),
    )
}

pub fn bits(a: u64, b: u8) -> (u32, u32, u32, u64, u64, bool, u32) {
    let turned = u64::from_be_bytes(a.to_le_bytes()).rotate_left(b.into());
    (
        a.count_ones(),
        a.leading_zeros(),
        a.trailing_zeros(),
        turned,
        a.div_ceil(7),
        a.is_power_of_two(),
        a.ilog10(),
    )
}

pub fn wide(a: u128, b: i128) -> (u128, Option<i128>, Option<u64>, Option<i8>) {
    (
        a.wrapping_mul(a) ^ b as u128,
        b.checked_mul(-3),
        u64::try_from(b).ok(),
        a.try_into().ok(),
    )
}

pub fn floats(a: f64, b: i32) -> (f64, u8, i32, f32, bool, f64) {
    let narrow = a as f32 / 3.0 + b as f32;
    (
        (a * 1.5).round().max(-2.0),
        a as u8,
        (a.abs().sqrt() * -1e5) as i32,
        narrow,
        a < b as f64,
        a.floor() % 3.0 + a.powi(2),
    )
}

pub fn inference(a: u8, b: bool) -> (u8, u64, i32) {
    let mut small = 200;
    for _ in 0..a % 4 {
        small += 20;
    }
    let mut large = 1 << 20;
    large *= 1 << 20;
    let mut plain = 2_000_000_000;
    if b && a > 100 {
        plain += plain;
    }
    (small, large, (plain > 0) as i32)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Low = 2,
    #[default]
    Middle,
    High = 10,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    Number(i64),
    Word { text: String, level: Level },
    End,
}

const LIMITS: [u8; 3] = [10, 100, 200];
static NAME: &str = "héllo";

impl Level {
    const FIRST: Level = Level::Low;

    fn of(value: u8) -> Level {
        use Level::*;
        match value {
            0..10 => Self::FIRST,
            n if n < LIMITS[1] => Level::default(),
            100 | 200..=u8::MAX => High,
            _ => Low,
        }
    }
}

pub fn patterns(a: u8, b: Vec<i16>) -> (u8, bool, i32, Option<i16>) {
    let sum = match &b[..] {
        [] => -1,
        [one @ (1 | 2)] => i32::from(*one),
        [first, .., last] if first > last => 7,
        [_, rest @ ..] => rest.len() as i32,
    };
    let (mut x, mut y) = (a, 3);
    (x, y) = (y, x);
    let Some(&first) = b.first() else {
        return (x, false, sum, None);
    };
    (
        Level::of(y) as u8,
        Level::of(a) > Level::Middle || matches!(first, -5..=5),
        sum,
        Some(first),
    )
}

pub fn loops(a: u8, b: u8) -> (u32, u8) {
    let mut count = 0;
    'outer: for i in (0..a % 9).rev().step_by(2) {
        for j in i..=b % 7 {
            if j == 5 {
                continue 'outer;
            }
            if i + j == 9 {
                break 'outer;
            }
            count += u32::from(i * j);
        }
    }
    let mut left = a;
    (
        count,
        loop {
            if left < 10 {
                break left;
            }
            left /= 3;
        },
    )
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    x: i16,
    y: i16,
}

impl std::ops::Add for Point {
    type Output = Point;
    fn add(self, other: Point) -> Point {
        Point {
            x: self.x + other.x,
            y: self.y.wrapping_add(other.y),
        }
    }
}

impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({}, {y:+})", self.x, y = self.y)
    }
}

pub fn references(a: i16, b: i16) -> (Point, Point, [i16; 2], i16) {
    let mut first = Point {
        x: a,
        ..Default::default()
    };
    let copy = first;
    let Point { ref mut y, .. } = first;
    *y = b;
    let (mut pair, mut calls) = ([a, b], 0);
    let before = pair;
    let mut bump = |place: &mut i16| {
        calls += 1;
        *place /= 2
    };
    pair.iter_mut().for_each(&mut bump);
    let frozen = move || calls + before[0] % 2;
    std::mem::swap(&mut first.x, &mut pair[1]);
    (first + copy, copy, pair, frozen())
}

trait Scale {
    const FACTOR: u32 = 2;
    fn base(&self) -> u32;
    fn scaled(&self) -> u32 {
        self.base() * Self::FACTOR
    }
}

impl Scale for Level {
    const FACTOR: u32 = 3;
    fn base(&self) -> u32 {
        *self as u32
    }
}

impl Scale for Point {
    fn base(&self) -> u32 {
        self.x.unsigned_abs().into()
    }
}

fn total<T: Scale>(items: &[T]) -> u32 {
    items.iter().map(T::scaled).sum()
}

fn largest<T: PartialOrd + Copy + Default>(items: impl IntoIterator<Item = T>) -> T {
    items.into_iter().fold(
        T::default(),
        |best, item| if item > best { item } else { best },
    )
}

pub fn traits(a: u8, b: Vec<i16>) -> (u32, u32, i16, u8) {
    let points: Vec<_> = b.iter().map(|&x| Point { x, y: 0 }).collect();
    (
        total(&[Level::of(a), Level::High]),
        total(&points),
        largest(b),
        largest([a, 7]),
    )
}

#[derive(Debug, PartialEq)]
pub enum Fault {
    Number(std::num::ParseIntError),
    Empty,
}

impl From<std::num::ParseIntError> for Fault {
    fn from(error: std::num::ParseIntError) -> Fault {
        Fault::Number(error)
    }
}

fn token(word: &str) -> Result<Token, Fault> {
    Ok(match word.chars().next().ok_or(Fault::Empty)? {
        '0'..='9' | '-' => Token::Number(word.parse()?),
        '.' => Token::End,
        first => Token::Word {
            text: word.into(),
            level: Level::of(first as u8),
        },
    })
}

pub fn errors(a: String, b: u8) -> Result<(Vec<Token>, Option<u8>), Fault> {
    let tokens = a
        .split(' ')
        .take(b.into())
        .map(token)
        .collect::<Result<Vec<_>, _>>()?;
    Ok((
        tokens,
        a.parse::<u8>()
            .ok()
            .filter(|n| n % 2 == 1)
            .or(b.checked_sub(9))
            .map(|n| n / 2),
    ))
}

pub fn texts(a: String, b: u8) -> (String, Option<usize>, Vec<String>, bool, usize) {
    let mut owned = a.trim().to_uppercase() + NAME;
    owned.push(char::from(b));
    owned.insert(0, '€');
    owned.pop();
    let words = a
        .split_whitespace()
        .chain(a.splitn(2, ['-', ',']))
        .map(|word| word.trim_start_matches('1').replace("a", "<>"))
        .collect();
    (
        owned,
        a.rfind(char::is_alphabetic),
        words,
        a.ends_with('1') || a.as_str() < "a",
        a.char_indices()
            .rev()
            .map(|(at, c)| at * c.len_utf8())
            .sum(),
    )
}

pub fn slicing(a: String, b: u8) -> (String, Option<String>, Option<usize>) {
    let at = usize::from(b % 5);
    (
        a.get(at..).unwrap_or("?").to_owned(),
        a.strip_prefix("1").map(|rest| rest[..at].to_string()),
        a.split_once(',').map(|(left, _)| left.len()),
    )
}

pub fn formats(a: i16, b: String) -> String {
    let (point, width) = (Point { x: a, y: a / 2 }, 6);
    format!(
        "{a:05}|{a:#x}|{:>width$}|{b:*^7.2}|{point}|{point:?}|{:?}|{:.2}{{}}",
        a,
        Some(&b),
        f64::from(a) / 3.0
    )
}

pub fn vectors(a: Vec<i16>, b: u8) -> (Vec<i16>, Result<usize, usize>, Vec<i16>, i16) {
    let mut items = a.clone();
    items.extend(&a);
    items.sort_by_key(|item| std::cmp::Reverse(item / 2));
    items.dedup();
    items.retain(|item| item % 5 != 1);
    items.insert(usize::from(b % 3), 4);
    items[1..].reverse();
    let mut queue: VecDeque<i16> = items.drain(..1).collect();
    queue.push_front(a[usize::from(b % 2)]);
    (
        items,
        a.binary_search(&3),
        a.windows(2).map(|pair| pair[0].min(pair[1])).collect(),
        queue.pop_back().unwrap_or_default(),
    )
}

pub fn chains(
    a: Vec<i16>,
    b: u8,
) -> (
    Vec<(usize, i16)>,
    Option<i16>,
    Option<usize>,
    i16,
    Vec<i16>,
    Option<i16>,
) {
    let pairs = a
        .iter()
        .copied()
        .enumerate()
        .skip(1)
        .filter(|(_, item)| *item != 0)
        .rev()
        .collect();
    let mut peeking = a.iter().zip(1..).map(|(item, n)| item / n).peekable();
    while peeking.next_if(|item| *item < 2).is_some() {}
    let (even, _): (Vec<i16>, Vec<i16>) = a
        .iter()
        .flat_map(|&item| [item, item / 2])
        .take_while(|item| *item < 99)
        .partition(|item| item % 2 == 0);
    let best = a.iter().copied().max_by_key(|item| item % 3);
    (
        pairs,
        peeking.next(),
        a.iter().position(|&item| item == i16::from(b)),
        a.iter().sum(),
        even,
        best.and(a.iter().try_fold(1i16, |all, &item| all.checked_mul(item))),
    )
}

pub fn maps(a: String, b: u8) -> (BTreeMap<char, Vec<usize>>, Option<u8>, usize) {
    let (mut places, mut counts) = (BTreeMap::<char, Vec<usize>>::new(), HashMap::new());
    for (at, c) in a.chars().enumerate() {
        places.entry(c).or_default().push(at);
        *counts.entry(c.is_ascii_digit()).or_insert(b) += 1;
    }
    places.remove(&' ');
    (
        places,
        counts.get(&true).copied(),
        a.bytes().collect::<HashSet<_>>().len(),
    )
}

struct Countdown(u8);

impl Iterator for Countdown {
    type Item = u8;
    fn next(&mut self) -> Option<u8> {
        self.0 = self.0.checked_sub(40)?;
        Some(self.0)
    }
}

pub fn sharing(a: u8, b: u8) -> (Vec<u8>, u64) {
    fn fibonacci(n: u8) -> u64 {
        if n < 2 {
            n.into()
        } else {
            fibonacci(n - 1) + fibonacci(n - 2)
        }
    }
    let shared = std::rc::Rc::new(std::cell::RefCell::new(Vec::new()));
    let other = std::rc::Rc::clone(&shared);
    for item in Countdown(a).map(|item| item + b / 4) {
        other.borrow_mut().push(item);
    }
    assert!(a != b || a < 2, "both are {a}");
    (shared.take(), fibonacci(b % 8))
}
