//! Changes one piece of plain data, and keeps it of its type.

use std::net::{IpAddr, SocketAddr};

use fastrand::Rng;
use selftest::value::Value;
use selftest_base::ty::Ty;
use selftest_base::ty::shape::OPTION;
use selftest_cases::case::print::as_byte;
use selftest_cases::case::print::{integer_bits, integer_range};
use selftest_cases::emit::literal::conform;

use super::dictionary::Constants;

pub const LONGEST_TEXT: usize = 64;
/// A text or a list is drawn out to a length that the source names, up to this.
pub const LONGEST_NAMED: usize = 1_100;
const LONGEST_LIST: usize = 40;
const MODEST: i128 = 5_000;
const FLOATS: [f64; 14] = [
    0.0, 1.0, -1.0, 0.5, -0.5, 2.0, 2.5, -3.0, 0.1, 0.25, 10.0, -10.0, 100.0, -100.0,
];
const EXTREME_FLOATS: [f64; 4] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1e30];
const ALPHABETS: [&str; 5] = [
    "abc",
    "0123456789",
    "abcdefghijklmnopqrstuvwxyzABZ",
    " .,-_+*/:=<>@\n",
    "éß中🦀αβγδЖЯ",
];

const ORDINARY_TEXTS: [&str; 8] = [
    "Hello, World",
    "Съешь ещё этих мягких булок",
    "東京 Ωμέγα 🦀 שלום",
    "  two Words ",
    "MiXed-Case_42",
    "naïve Café",
    "b a c a",
    "one\ntwo\n",
];

pub struct Mutator<'m> {
    pub rng: &'m mut Rng,
    /// Those of the service itself, then those of its crate.
    pub constants: [&'m Constants; 2],
    /// Large numbers have not yet made the service hang or crash.
    pub takes_extremes: bool,
}

/// The ends of each family, its special ranges, and a mask.
const ADDRESSES: [[&str; 7]; 2] = [
    [
        "0.0.0.0",
        "255.255.255.255",
        "127.0.0.1",
        "10.0.0.1",
        "224.0.0.1",
        "192.0.2.1",
        "255.255.255.0",
    ],
    [
        "::",
        "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff",
        "::1",
        "fe80::1",
        "::ffff:192.0.2.1",
        "2001:db8::1",
        "ffff:ffff::",
    ],
];

fn option(payload: Option<Value>) -> Value {
    Value::variant(if payload.is_some() { "Some" } else { "None" }, payload)
}

impl<'m> Mutator<'m> {
    fn constant<T>(&mut self, list: fn(&Constants) -> &Vec<T>) -> Option<&'m T> {
        let [own, all] = self.constants.map(list);
        self.rng
            .choice(if self.rng.clone().bool() && !own.is_empty() {
                own
            } else {
                all
            })
    }

    fn character(&mut self) -> char {
        let known = self
            .constant(|constants| &constants.texts)
            .filter(|_| self.rng.bool());
        let alphabet = ALPHABETS[self.rng.usize(..ALPHABETS.len() * 3 - 2) / 3];
        let characters: Vec<char> = known.map_or(alphabet, String::as_str).chars().collect();
        self.rng.choice(characters).unwrap_or('a')
    }

    fn integer(&mut self, ty: &Ty, old: i128) -> i128 {
        let (least, most) = integer_range(ty);
        let near = self.rng.i128(-1..=1);
        let new = match self.rng.u8(..16) {
            0..4 => self.rng.i128(least.max(-3)..8),
            4..7 => old.saturating_add(if near == 0 {
                self.rng.i128(-9..10)
            } else {
                near
            }),
            7..11 => self
                .constant(|constants| &constants.integers)
                .map_or(near, |known| known.saturating_add(near)),
            11 => old.saturating_neg(),
            12 => [old / 2, old.saturating_mul(2), old.saturating_mul(10)][self.rng.usize(..3)],
            13 if ty.is("usize") || self.rng.bool() => self.rng.i128(0..200),
            13 => self.of_any_size(ty),
            14 => 10_i128.pow(self.rng.u32(1..if ty.is("usize") { 4 } else { 7 })) + near,
            _ => [least, most, most - 1, most / 2 + 1][self.rng.usize(..4)],
        };
        let modest = if self.takes_extremes {
            new
        } else {
            new.clamp(-MODEST, MODEST)
        };
        modest.clamp(least, most)
    }

    /// A number with any count of digits, such as a time stamp or an amount.
    fn of_any_size(&mut self, ty: &Ty) -> i128 {
        let bits = self.rng.u32(7..=integer_bits(ty).clamp(8, 41) - 1);
        self.rng.i128(0..1 << bits)
    }

    fn float(&mut self, old: f64) -> f64 {
        let quarter = f64::from(self.rng.i8(-40..40)) / 4.0;
        match self.rng.u8(..32) {
            0..10 => FLOATS[self.rng.usize(..FLOATS.len())],
            10..16 => quarter,
            16..20 => old + quarter,
            20..24 => -old,
            24..28 => self
                .constant(|constants| &constants.floats)
                .map_or(quarter, |known| *known),
            31 if self.takes_extremes => EXTREME_FLOATS[self.rng.usize(..EXTREME_FLOATS.len())],
            _ => self
                .constant(|constants| &constants.integers)
                .map_or(quarter, |known| *known as f64),
        }
    }

    /// A length that the source may be waiting for.
    fn length(&mut self) -> usize {
        let known = self
            .constant(|constants| &constants.integers)
            .and_then(|known| usize::try_from(*known).ok());
        known
            .filter(|known| *known < LONGEST_LIST && self.rng.bool())
            .map_or(self.rng.usize(..22), |known| known + self.rng.usize(..2))
    }

    /// The edits that suit any sequence.
    fn edit<T: Clone>(
        &mut self,
        items: &mut Vec<T>,
        fresh: &mut dyn FnMut(&mut Self, Option<&T>) -> T,
    ) {
        let start = self.rng.usize(..=items.len());
        let end = items
            .len()
            .min(start + 1 + self.rng.usize(..4) / 2 * self.rng.usize(..6));
        match self.rng.u8(..8) {
            0 | 1 if start < items.len() => items[start] = fresh(self, Some(&items[start])),
            2 if start < items.len() => drop(items.drain(start..end)),
            3 if start < items.len() => {
                drop(items.splice(start..start, items[start..end].to_vec()))
            }
            4 if start + 1 < items.len() => items.swap(start, start + 1),
            5 => items.truncate(start),
            6 => items.push(fresh(self, None)),
            _ => items.insert(start, fresh(self, None)),
        }
    }

    /// A number as a text that is parsed has it. The limits of a wide type lie beyond those of a narrow one.
    fn numeral(&mut self) -> String {
        let ty = Ty::plain(["u64", "u64", "i32", "i64", "i128"][self.rng.usize(..5)]);
        self.integer(&ty, 1).to_string()
    }

    /// Puts the word in the place of a literal that looks like one of its kind, as `Apr` is of `Nov`.
    /// If the text has none, the word is written over it somewhere.
    fn with_word(&mut self, text: &str, word: &str) -> String {
        let is_alike = |other: &&String| {
            (other.len() == word.len() || other.chars().last() == word.chars().last())
                && other.len() > 1
                && text.contains(*other)
        };
        let alike = Vec::from_iter(self.constants[1].texts.iter().filter(is_alike));
        if let Some(old) = self.rng.choice(alike) {
            return text.replacen(old, word, 1);
        }
        let start = self.rng.usize(..=text.chars().count());
        let rest = text.chars().skip(start + word.chars().count());
        text.chars()
            .take(start)
            .chain(word.chars())
            .chain(rest)
            .collect()
    }

    /// Few edits leave an address one, and none gets to those that code treats apart.
    fn address(&mut self, old: &str) -> Option<String> {
        let socket = old.parse::<SocketAddr>().ok();
        let old = socket.map(|it| it.ip()).or(old.parse().ok())?;
        let all = ADDRESSES[usize::from(old.is_ipv6())];
        let new: IpAddr = all[self.rng.usize(..all.len())].parse().ok()?;
        let text = socket.map_or(new.to_string(), |it| {
            SocketAddr::new(new, it.port()).to_string()
        });
        self.rng.bool().then_some(text)
    }

    fn text(&mut self, old: &str) -> String {
        if let Some(address) = self.address(old) {
            return address;
        }
        let mut text: Vec<char> = old.chars().collect();
        let at = if self.rng.bool() {
            text.len()
        } else {
            self.rng.usize(..=text.len())
        };
        let word = self
            .constant(|constants| &constants.texts)
            .map_or("a", String::as_str);
        match self.rng.u8(..16) {
            0 => text = word.chars().collect(),
            1..4 => drop(text.splice(at..at, word.chars())),
            4 => drop(text.splice(..word.len().min(text.len()), word.chars())),
            5 => drop(text.splice(at..at, self.numeral().chars())),
            9 | 10 => text = self.with_word(old, word).chars().collect(),
            8 if self.rng.bool() => text = self.numeral().chars().collect(),
            6 | 7 => {
                let alphabet: Vec<char> = ALPHABETS[self.rng.usize(..2)].chars().collect();
                let length = self.length();
                text.resize_with(length, || alphabet[self.rng.usize(..alphabet.len())]);
            }
            _ => self.edit(&mut text, &mut |this, old| match old {
                Some(digit) if digit.is_ascii_digit() && this.rng.bool() => this.rng.digit(10),
                _ => this.character(),
            }),
        }
        text.into_iter().take(LONGEST_TEXT.max(old.len())).collect()
    }

    fn list(&mut self, ty: &Ty, element: &Ty, old: &[Value]) -> Vec<Value> {
        let mut items = old.to_vec();
        let fresh = &mut |this: &mut Self, old: Option<&Value>| {
            this.changed(element, old.unwrap_or(&Value::Opaque))
        };
        if let Ty::Array(_, length) = ty {
            items.resize_with(length.to_string().parse().unwrap_or(0), || {
                fresh(self, None)
            });
            if let Some(item) = self.rng.choice(&mut items) {
                *item = fresh(self, Some(item));
            }
            return items;
        }

        if element.is("u8") && self.rng.bool() {
            let text = self.text(&String::from_utf8_lossy(&Vec::from_iter(
                old.iter().filter_map(as_byte),
            )));
            return text.bytes().map(|byte| Value::Int(byte.into())).collect();
        }
        match self.rng.u8(..10) {
            0 => items.resize_with(self.length(), || fresh(self, None)),
            _ => self.edit(&mut items, fresh),
        }
        items.truncate(LONGEST_LIST.max(old.len()));
        items
    }

    /// A value with nothing special about it. Zero, one and equal or sorted items hide slips in arithmetic.
    pub fn ordinary(&mut self, ty: &Ty) -> Value {
        let ty = ty.peeled();
        let sign = if self.rng.u8(..4) == 0 { -1 } else { 1 };
        match (ty, ty.element(), ty.inside(&[OPTION])) {
            // It is likely to be a position or a size.
            _ if ty.is("usize") => Value::Int(self.rng.i128(1..7)),
            _ if ty.is_integer() && self.takes_extremes && self.rng.u8(..3) == 0 => {
                Value::Int(self.of_any_size(ty))
            }
            _ if ty.is_integer() => {
                let most = if self.rng.bool() { 13 } else { 100 };
                let number = self.rng.i128(2..most);
                Value::Int(if integer_range(ty).0 < 0 {
                    number * i128::from(sign)
                } else {
                    number
                })
            }
            _ if ty.is_float() => {
                let most = [10, 100, 1_000][self.rng.usize(..3)];
                let number =
                    Value::Float((f64::from(sign * self.rng.i32(2..most)) / 10.0).to_bits());
                conform(ty, &number).unwrap_or(number)
            }
            (Ty::Tuple(types), ..) => {
                Value::Tuple(types.iter().map(|ty| self.ordinary(ty)).collect())
            }
            (Ty::Array(element, length), ..) => {
                let length: usize = length.to_string().parse().unwrap_or(0);
                Value::Seq((0..length).map(|_| self.ordinary(element)).collect())
            }
            (_, Some(element), _) => {
                let mut items =
                    Vec::from_iter((0..self.rng.usize(2..7)).map(|_| self.ordinary(element)));
                items.extend(self.rng.bool().then(|| items[0].clone()));
                Value::Seq(items)
            }
            (.., Some(inner)) => option(Some(self.ordinary(inner))),
            _ if ty.is_scalar() => self.changed(ty, &Value::Opaque),
            _ => Value::Str(ORDINARY_TEXTS[self.rng.usize(..ORDINARY_TEXTS.len())].to_owned()),
        }
    }

    /// A variation of `old`, or a new value of the type if `old` is [`Value::Opaque`].
    pub fn changed(&mut self, ty: &Ty, old: &Value) -> Value {
        let ty = ty.peeled();
        let parts: Vec<Value> = old.children().cloned().collect();
        match (ty, old) {
            (_, Value::Bool(flag)) => Value::Bool(!flag),
            _ if ty.is("bool") => Value::Bool(self.rng.bool()),
            _ if ty.is("char") => Value::Char(self.character()),
            _ if ty.is_integer() => {
                Value::Int(self.integer(ty, if let Value::Int(old) = old { *old } else { 1 }))
            }
            _ if ty.is_float() => {
                let new = self.float(if let Value::Float(old) = old {
                    f64::from_bits(*old)
                } else {
                    1.0
                });
                conform(ty, &Value::Float(new.to_bits())).unwrap_or(Value::Float(0))
            }
            (Ty::Tuple(types), _) => {
                let chosen = self.rng.usize(..types.len().max(1));
                let part = |(at, ty): (usize, &Ty)| match parts.get(at) {
                    Some(kept) if at != chosen => kept.clone(),
                    other => self.changed(ty, other.unwrap_or(&Value::Opaque)),
                };
                Value::Tuple(types.iter().enumerate().map(part).collect())
            }
            _ => match (ty.element(), ty.inside(&[OPTION])) {
                (Some(element), _) => Value::Seq(self.list(ty, element, &parts)),
                (_, Some(inner)) => option(
                    (self.rng.u8(..5) > 0)
                        .then(|| self.changed(inner, parts.first().unwrap_or(&Value::Opaque))),
                ),
                _ => Value::Str(self.text(if let Value::Str(old) = old { old } else { "" })),
            },
        }
    }
}

/// A text or a list that is not empty, cut or repeated to this length.
pub fn resized(value: &Value, length: usize) -> Option<Value> {
    match value {
        Value::Str(text) if !text.is_empty() => {
            Some(Value::Str(text.chars().cycle().take(length).collect()))
        }
        Value::Seq(items) if !items.is_empty() => Some(Value::Seq(
            items.iter().cycle().take(length).cloned().collect(),
        )),
        _ => None,
    }
}

pub fn with_part(value: &Value, position: usize, part: Value) -> Value {
    let mut changed = value.clone();
    if let Some(old) = changed.children_mut().nth(position) {
        *old = part;
    }
    changed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_literal_in_a_text_gives_way_to_one_of_its_kind() {
        let constants = Constants {
            texts: [" Apr ", " Nov ", "Friday, ", "Tuesday, "]
                .map(String::from)
                .into(),
            ..Constants::default()
        };
        let mut mutator = Mutator {
            rng: &mut Rng::with_seed(1),
            constants: [&constants; 2],
            takes_extremes: true,
        };
        assert_eq!(mutator.with_word("6 Nov 94", " Apr "), "6 Apr 94");
        assert_eq!(mutator.with_word("Friday, 6", "Tuesday, "), "Tuesday, 6");
    }

    #[test]
    fn an_address_becomes_the_special_ones_of_its_family() {
        let constants = Constants::default();
        let mut mutator = Mutator {
            rng: &mut Rng::with_seed(1),
            constants: [&constants; 2],
            takes_extremes: true,
        };
        for (old, new) in [
            ("192.0.2.1", "255.255.255.255"),
            ("[2001:db8::1]:80", "[::]:80"),
        ] {
            assert!((0..200).any(|_| mutator.text(old) == new), "{new}");
        }
    }

    #[test]
    fn a_changed_value_is_always_of_its_type() {
        let constants = Constants {
            integers: vec![300, i128::MAX],
            floats: vec![0.7],
            texts: vec!["é-1".into(), String::new()],
        };
        let mut mutator = Mutator {
            rng: &mut Rng::with_seed(1),
            constants: [&constants; 2],
            takes_extremes: true,
        };
        for ty in [
            "i8",
            "u128",
            "f32",
            "&str",
            "&[u8]",
            "[i16; 3]",
            "(bool, char)",
            "std::option::Option<std::vec::Vec<(u8, f64)>>",
        ] {
            let (ty, mut value) = (Ty::parse(ty), Value::Opaque);
            let mut seen = std::collections::BTreeSet::new();
            for _ in 0..500 {
                value = mutator.changed(&ty, &value);
                assert_eq!(conform(&ty, &value).as_ref(), Some(&value), "{ty}");
                seen.insert(value.clone());
            }
            assert!(seen.len() > 20, "{ty}");
        }
    }
}
