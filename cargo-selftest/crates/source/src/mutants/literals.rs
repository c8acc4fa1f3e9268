//! Changes a literal, or a named number, mostly by the least that it can be wrong.

use syn::{Expr, Lit, UnOp};

use super::Change;
use super::constants::Constants;
use super::scan::{Scan, range_of};

/// Which way a number is moved.
#[derive(Clone, Copy, PartialEq)]
pub enum Nudge {
    Up,
    Down,
    Both,
}

impl Nudge {
    fn signs(self) -> &'static [i8] {
        match self {
            Nudge::Up => &[1],
            Nudge::Down => &[-1],
            Nudge::Both => &[1, -1],
        }
    }
}

/// Whether it is a literal, with or without a minus.
pub fn is_literal(expr: &Expr) -> bool {
    match expr {
        Expr::Unary(unary) => matches!(unary.op, UnOp::Neg(_)) && is_literal(&unary.expr),
        _ => matches!(expr, Expr::Lit(_)),
    }
}

pub fn changes(scan: &Scan, constants: &Constants, expr: &Expr, nudge: Nudge) -> Vec<Change> {
    let old = scan.code(expr);
    let others = match expr {
        Expr::Path(path) => {
            let name = crate::index::parse::last_name(&path.path);
            let is_float = constants.numbers.get(&name);
            let each = nudge
                .signs()
                .iter()
                .filter_map(|sign| match (is_float?, sign) {
                    (true, 1) => Some("* 1.01"),
                    (true, _) => Some("* 0.99"),
                    (false, 1) => Some("+ 1"),
                    (false, _) => Some("- 1"),
                });
            each.map(|step| format!("{old} {step}")).collect()
        }
        _ => syn::parse_str(old).map_or(Vec::new(), |literal| others(&literal, nudge)),
    };
    let at = range_of(expr).start;
    let change = |new: String| Change::of(&new, (old, &new), at);
    others.into_iter().map(change).collect()
}

/// A limit that is doubled or halved. Where the code gives the same on both sides of a limit, as
/// a tariff in steps does, only this change shows.
pub fn far_off(scan: &Scan, limit: &Expr, nudge: Nudge) -> Option<Change> {
    const LEAST: u128 = 100;
    let old = scan.code(limit);
    let literal = syn::parse_str::<syn::LitInt>(old).ok()?;
    let number = literal
        .base10_parse::<u128>()
        .ok()
        .filter(|it| *it >= LEAST)?;
    // A byte or a mask is seldom a limit of that kind.
    (number % 10 == 0).then_some(())?;
    let new = match nudge {
        Nudge::Down => number / 2,
        Nudge::Up | Nudge::Both => number.checked_mul(2)?,
    };
    let new = format!("{new}{}", literal.suffix());
    Some(Change::of(&new, (old, &new), range_of(limit).start))
}

/// Half of an even modulus. Each multiple of the old one is still a multiple, so only others show this.
pub fn halved(scan: &Scan, modulus: &Expr) -> Option<Change> {
    let old = scan.code(modulus);
    let literal = syn::parse_str::<syn::LitInt>(old).ok()?;
    let number = literal.base10_parse::<u128>().ok()?;
    let new = format!("{}{}", number / 2, literal.suffix());
    (number > 2 && number % 2 == 0).then(|| Change::of(&new, (old, &new), range_of(modulus).start))
}

fn others(literal: &Lit, nudge: Nudge) -> Vec<String> {
    let (signs, suffix) = (nudge.signs().iter(), literal.suffix());
    match literal {
        Lit::Int(number) if !suffix.starts_with('f') => {
            let is_hex = number.to_string().starts_with("0x");
            let moved = signs.filter_map(|sign| {
                let old: i128 = number.base10_parse().ok()?;
                old.checked_add((*sign).into())
            });
            let spelled = |new: i128| match is_hex && new >= 0 {
                true => format!("{new:#x}{suffix}"),
                false => format!("{new}{suffix}"),
            };
            moved.map(spelled).collect()
        }
        Lit::Int(number) => floats(number.base10_digits(), suffix, nudge),
        Lit::Float(number) => floats(number.base10_digits(), suffix, nudge),
        Lit::Bool(flag) => vec![(!flag.value).to_string()],
        Lit::Str(text) => vec![format!("{:?}", text.value() + "x")],
        Lit::Char(c) => signs
            .filter_map(|sign| {
                char::from_u32((c.value() as u32).checked_add_signed((*sign).into())?)
            })
            .map(|new| format!("{new:?}"))
            .collect(),
        Lit::Byte(byte) => signs
            .filter_map(|sign| byte.value().checked_add_signed(*sign))
            .map(|new| format!("b'{}'", new.escape_ascii()))
            .collect(),
        // Its length is part of its type.
        Lit::ByteStr(bytes) => {
            let mut bytes = bytes.value();
            let changed = bytes.last_mut().map(|last| *last ^= 1);
            Vec::from_iter(changed.map(|()| format!("b\"{}\"", bytes.escape_ascii())))
        }
        _ => Vec::new(),
    }
}

/// Moves the third digit, so that a test which sees this sees any slip that a person would make.
fn floats(digits: &str, suffix: &str, nudge: Nudge) -> Vec<String> {
    let old: f64 = digits.parse().unwrap_or_default();
    let magnitude = if old == 0.0 { 0.0 } else { old.abs().log10() };
    let step = 10_f64.powf(magnitude.floor() - 2.0);
    let moved = nudge
        .signs()
        .iter()
        .map(|sign| old + f64::from(*sign) * step);
    let rounded = moved.filter_map(|new| format!("{new:.9e}").parse::<f64>().ok());
    rounded.map(|new| format!("{new:?}{suffix}")).collect()
}
