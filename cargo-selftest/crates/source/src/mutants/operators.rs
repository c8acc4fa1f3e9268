//! Puts another operator in the place of one, or leaves an operand out.

use syn::{Expr, ExprBinary, ExprIf, Stmt};

use super::literals::Nudge;
use super::scan::{Scan, range_of};
use super::{ANY_ORDER, Change, EQUAL, GREATER, LESS};
use crate::index::listed;

/// Each operator, and those that it is mistaken for.
const MISTAKES: [(&str, &str); 28] = [
    ("==", "!="),
    ("!=", "=="),
    ("<", "<= == >"),
    (">", ">= == <"),
    ("<=", "< == >"),
    (">=", "> == <"),
    ("&&", "||"),
    ("||", "&&"),
    ("+", "- *"),
    ("-", "+ /"),
    ("*", "+ /"),
    ("/", "* %"),
    ("%", "/ +"),
    ("<<", ">>"),
    (">>", "<<"),
    ("&", "| ^"),
    ("|", "& ^"),
    ("^", "| &"),
    ("+=", "-= *= ="),
    ("-=", "+= /= ="),
    ("*=", "+= /="),
    ("/=", "*= %="),
    ("%=", "/= +="),
    ("<<=", ">>="),
    (">>=", "<<="),
    ("&=", "|= ^="),
    ("|=", "&= ^= ="),
    ("^=", "|= &="),
];

/// The orders of its sides for which a comparison is true.
fn true_on(operator: &str) -> Option<u8> {
    Some(match operator {
        "<" => LESS,
        "<=" => LESS | EQUAL,
        "==" => EQUAL,
        ">=" => GREATER | EQUAL,
        ">" => GREATER,
        _ => return None,
    })
}

pub fn is_ordering(operator: &str) -> bool {
    listed("< <= > >=", operator)
}

/// Which way a number on each side is moved. Moving a limit the other way is a change of the operator.
pub fn nudges(operator: &str) -> (Nudge, Nudge) {
    match operator {
        ">" | "<=" => (Nudge::Down, Nudge::Up),
        "<" | ">=" => (Nudge::Up, Nudge::Down),
        _ => (Nudge::Up, Nudge::Up),
    }
}

/// `is_tie_harmless` if equal sides give the same result either way.
pub fn changes(scan: &Scan, binary: &ExprBinary, is_tie_harmless: bool) -> Vec<Change> {
    let (left, right) = (scan.code(&binary.left), scan.code(&binary.right));
    let (old, at) = (scan.code(&binary.op), range_of(&binary.op).start);
    let others = MISTAKES.iter().filter(|(known, _)| *known == old);
    let others = others.flat_map(|(_, others)| others.split(' '));
    let mut changes = Vec::new();
    for new in others.filter(|new| !is_equivalent((left, right), (old, new))) {
        let differs_on = true_on(old).zip(true_on(new)).map(|(old, new)| old ^ new);
        if !(is_tie_harmless && differs_on == Some(EQUAL)) {
            changes.push(Change {
                shows_on: differs_on.unwrap_or(ANY_ORDER),
                ..Change::of(format!("({left}) {new} ({right})"), (old, new), at)
            });
        }
    }
    let is_mask = |side: &str| side.starts_with(|c: char| c.is_ascii_digit());
    if listed("&& || & |", old) {
        let halves = [
            (left, format!("{old} {right}")),
            (right, format!("{left} {old}")),
        ];
        let halves = halves.into_iter().filter(|(kept, _)| !is_mask(kept));
        changes.extend(halves.map(|(kept, lost)| Change::without(kept, &lost, at)));
    }
    changes
}

/// The changes that are known to keep every result.
fn is_equivalent((left, right): (&str, &str), (old, new): (&str, &str)) -> bool {
    match (old.trim_end_matches('='), new.trim_end_matches('=')) {
        ("*", "/") | ("/", "*") => listed("1 1.0 -1 -1.0", right),
        ("+", "-") | ("-", "+") | ("<<", ">>") | (">>", "<<") => listed("0 0.0", right),
        // Shifted parts are put side by side, and share no bit.
        ("|", "^") => left.contains("<<") || right.contains("<<"),
        _ => false,
    }
}

/// Whether it only picks the larger or the smaller of two values, as `if a < b { a } else { b }` or
/// `if a > most { most = a }`.
pub fn picks_a_side(scan: &Scan, choice: &ExprIf) -> bool {
    let Expr::Binary(comparison) = &*choice.cond else {
        return false;
    };
    let sides = [&comparison.left, &comparison.right].map(|side| scan.code(side));
    let are_sides = |one: &Expr, other: &Expr| {
        let (one, other) = (scan.code(one), scan.code(other));
        sides == [one, other] || sides == [other, one]
    };
    let otherwise = choice.else_branch.as_ref().map(|(_, branch)| &**branch);
    match (&choice.then_branch.stmts[..], otherwise) {
        ([Stmt::Expr(Expr::Assign(set), _)], None) => are_sides(&set.left, &set.right),
        ([Stmt::Expr(one, None)], Some(Expr::Block(other))) => {
            matches!(&other.block.stmts[..], [Stmt::Expr(other, None)] if are_sides(one, other))
        }
        _ => false,
    }
}
