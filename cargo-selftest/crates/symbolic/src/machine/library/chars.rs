//! Characters, the ASCII methods that `u8` shares with them, and UTF-8.

use selftest_source::term::{Domain, Op, Sort, Term};

use super::Call;
use super::numbers::{self, worked_out};
use crate::machine::{Flow, Machine};
use crate::value::{Text, Val};

/// Each class as pairs of its first and last characters.
const ASCII_CLASSES: [(&str, &str); 11] = [
    ("", "\0\x7f"),
    ("_digit", "09"),
    ("_hexdigit", "09AFaf"),
    ("_uppercase", "AZ"),
    ("_lowercase", "az"),
    ("_alphabetic", "AZaz"),
    ("_alphanumeric", "09AZaz"),
    ("_punctuation", "!/:@[`{~"),
    ("_graphic", "!~"),
    ("_whitespace", "\t\n\x0c\r  "),
    ("_control", "\0\x1f\x7f\x7f"),
];
const WHITESPACE: &str = "\t\r  \u{85}\u{85}\u{a0}\u{a0}\u{1680}\u{1680}\u{2000}\u{200a}\u{2028}\u{2029}\u{202f}\u{202f}\u{205f}\u{205f}\u{3000}\u{3000}";

fn is_among(term: &Term, ranges: &str) -> Term {
    let ends: Vec<i128> = ranges.chars().map(|end| u32::from(end).into()).collect();
    let within = |pair: &[i128]| {
        if pair[0] == pair[1] {
            term.with(Op::Eq, pair[0])
        } else {
            term.within(pair[0], pair[1])
        }
    };
    ends.chunks(2)
        .fold(Term::bool(false), |any, pair| any.or(&within(pair)))
}

pub fn is_whitespace(character: &Term) -> Term {
    is_among(character, WHITESPACE).labelled("$.is_whitespace()".to_owned(), Some(character))
}

pub fn in_ascii_case(term: &Term, is_upper: bool) -> Term {
    is_among(term, if is_upper { "az" } else { "AZ" }).choose(&term.with(Op::Xor, 0x20), term)
}

pub fn char_method(machine: &mut Machine, call: &Call, term: &Term) -> Flow<Option<Val>> {
    if let Some(class) = call.name.strip_prefix("is_ascii") {
        return Ok(ASCII_CLASSES
            .iter()
            .find(|(name, _)| *name == class)
            .map(|(_, ranges)| match is_among(term, ranges) {
                // One range merges with the other bounds on the character.
                within if ranges.len() == 2 => within.into(),
                among => among
                    .labelled(format!("$.{}()", call.name), Some(term))
                    .into(),
            }));
    }
    let now = char::from_u32(term.bits as u32).unwrap_or_default();
    let mut unicode = |ascii: &str, holds: bool| match machine.log.test(&term.with(Op::Le, 0x7f))? {
        true => Ok(Some(is_among(term, ascii).into())),
        false => Ok(Some(worked_out(Sort::Bool, holds.into(), &[term]).into())),
    };
    Ok(Some(match (call.name, &call.args[..]) {
        ("is_alphabetic", []) => return unicode("AZaz", now.is_alphabetic()),
        ("is_alphanumeric", []) => return unicode("09AZaz", now.is_alphanumeric()),
        ("is_numeric", []) => return unicode("09", now.is_numeric()),
        ("is_uppercase", []) => return unicode("AZ", now.is_uppercase()),
        ("is_lowercase", []) => return unicode("az", now.is_lowercase()),
        ("is_whitespace", []) => is_whitespace(term).into(),
        ("is_control", []) => is_among(term, "\0\x1f\x7f\u{9f}").into(),
        ("to_ascii_uppercase", []) => in_ascii_case(term, true).into(),
        ("to_ascii_lowercase", []) => in_ascii_case(term, false).into(),
        ("eq_ignore_ascii_case", [other]) => in_ascii_case(term, true)
            .eq(&in_ascii_case(
                &machine.types.scalar_of(other, term.sort)?,
                true,
            ))
            .into(),
        ("to_uppercase" | "to_lowercase", []) => {
            let text = encoded(machine, term)?;
            let changed = machine.call_method(call.name, text.into(), [])?;
            machine.call_method("chars", changed, [])?
        }
        ("len_utf8", []) => {
            let widths =
                [0x80, 0x800, 0x1_0000].map(|first| term.like(first).le(term).cast(Sort::USIZE));
            widths
                .iter()
                .fold(Term::size(1), |sum, more| sum.binary(Op::Add, more))
                .into()
        }
        ("to_digit" | "is_digit", [radix]) => {
            let radix = numbers::radix(machine, radix)?;
            let digit =
                self::digit(machine, term, radix)?.map(|digit| digit.cast(Sort::U32).into());
            if call.name == "is_digit" {
                Val::bool(digit.is_some())
            } else {
                Val::option(digit)
            }
        }
        _ => return Ok(None),
    }))
}

pub fn digit(machine: &mut Machine, term: &Term, radix: i128) -> Flow<Option<Term>> {
    for (first, count, value) in [
        (b'0', radix.min(10), 0),
        (b'a', radix - 10, 10),
        (b'A', radix - 10, 10),
    ] {
        let first = i128::from(first);
        if count > 0 && machine.log.test(&term.within(first, first + count - 1))? {
            // The mask changes nothing, and tells later checks how small a digit is.
            return Ok(Some(
                term.with(Op::Sub, first - value)
                    .with(Op::And, if radix <= 16 { 15 } else { 63 }),
            ));
        }
    }
    Ok(None)
}

/// The character that starts at this offset, and its width.
pub fn character_at(machine: &mut Machine, text: &Text, at: usize) -> Flow<(Term, usize)> {
    let lead = &text.bytes[at];
    let mut width = 1;
    for last in [0x7f, 0xdf, 0xef] {
        if machine.log.test(&lead.with(Op::Le, last))? {
            break;
        }
        width += 1;
    }
    if width == 1 {
        return Ok((lead.cast(Sort::Char), 1));
    }
    let first = lead.with(Op::And, 0x7f >> width).cast(Sort::U32);
    let rest = text.bytes.iter().skip(at + 1).take(width - 1);
    let code = rest.fold(first, |code, byte| {
        code.with(Op::Shl, 6)
            .or(&byte.with(Op::And, 0x3f).cast(Sort::U32))
    });
    let character = match (code.cast(Sort::Char), &lead.domain) {
        (character, Domain::Byte { text, at }) => {
            character.labelled(format!("{text}[{at}..].chars().next().unwrap()"), None)
        }
        (character, _) => character,
    };
    Ok((character, width))
}

/// The character that ends at this offset, and its width.
pub fn character_before(machine: &mut Machine, text: &Text, end: usize) -> Flow<(Term, usize)> {
    let mut start = end - 1;
    while start > 0 && machine.log.test(&text.bytes[start].is_continuation())? {
        start -= 1;
    }
    character_at(machine, text, start)
}

/// The UTF-8 of a character.
pub fn encoded(machine: &mut Machine, character: &Term) -> Flow<Text> {
    let (code, mut more) = (character.cast(Sort::U32), 0);
    for last in [0x7f, 0x7ff, 0xffff] {
        if machine.log.test(&character.with(Op::Le, last))? {
            break;
        }
        more += 1;
    }
    let lead = code
        .with(Op::Shr, 6 * more)
        .with(Op::Or, [0, 0xc0, 0xe0, 0xf0][more as usize]);
    let rest = (0..more).rev().map(|at| {
        code.with(Op::Shr, 6 * at)
            .with(Op::And, 0x3f)
            .with(Op::Or, 0x80)
    });
    Ok(Text::from_bytes(
        [lead]
            .into_iter()
            .chain(rest)
            .map(|byte| byte.cast(Sort::U8))
            .collect(),
    ))
}
