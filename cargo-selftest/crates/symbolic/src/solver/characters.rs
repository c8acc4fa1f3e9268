//! Ties the number of characters in a text to its length and its bytes.

use std::sync::Arc;

use selftest_source::term::{Assignment, Op, Sort, Term};

/// One character of each width in UTF-8.
const BY_WIDTH: [&str; 4] = ["a", "é", "€", "😀"];

/// The first `known` bytes are in the formula, and so are the three that may end their last character.
pub fn bounds(text: &Arc<str>, count: &Term, known: usize) -> Term {
    let length = Term::length_of(text, count.bits as usize);
    let (mut leads, mut used) = (Term::size(0), Term::size(0));
    for at in 0..if known == 0 { 0 } else { known + 3 } {
        let is_there = Term::size(at).lt(&length);
        let continues = Term::byte_of(text, at, b'a').is_continuation();
        let plus = |sum: &Term, holds: Term| sum.binary(Op::Add, &holds.cast(Sort::USIZE));
        if at < known {
            leads = plus(&leads, is_there.and(&continues.not()));
            used = plus(&used, is_there);
        } else {
            used = plus(&used, is_there.and(&continues));
        }
    }
    let (others, room) = (count.binary(Op::Sub, &leads), length.binary(Op::Sub, &used));
    let fewest = room.with(Op::Add, 3).with(Op::Shr, 2);
    leads
        .le(count)
        .and(&others.le(&room))
        .and(&fewest.le(&others))
}

/// Chooses the bytes after the `known` ones, so that the text has as many characters as the model says.
pub fn fill(text: &Arc<str>, known: usize, values: &mut Assignment) {
    let name = |term: Term| term.name.clone().unwrap_or_default();
    let byte = |at: usize| name(Term::byte_of(text, at, 0));
    let length = values[&name(Term::length_of(text, 0))] as usize;
    let continues = |at: &usize| values[&byte(*at)] & 0xc0 == 0x80;
    let start = match known {
        0 => 0,
        _ => known + (known..known + 3).take_while(continues).count(),
    };
    let leads = (0..known.min(length)).filter(|at| !continues(at)).count();
    let mut left = values[&name(Term::characters_of(text, 0))] as usize - leads;
    let mut at = start;
    while at < length && left > 0 {
        let width = (length - at).div_ceil(left);
        for value in BY_WIDTH[width - 1].bytes() {
            values.insert(byte(at), value.into());
            at += 1;
        }
        left -= 1;
    }
}
