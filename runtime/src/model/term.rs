//! The Rust-like language in which invariants are written.

use super::Variables;
use crate::value::Value;

/// What [`Term::Item`] is called: in `all`, and then on either side of a `zip`.
pub const ITEM_NAMES: [&str; 3] = ["e", "l", "r"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Term {
    /// The variable at this position in the [`Variables`].
    Variable(usize),
    Constant(Value),
    /// Inside [`Op::All`] or [`Op::AllPairs`], by its position in [`ITEM_NAMES`].
    Item(usize),
    Apply(Op, Vec<Term>),
}

macro_rules! operators {
    ($($level:literal: $($name:ident $template:literal)*;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Op {
            $($($name,)*)*
        }

        impl Op {
            /// The loosest binding first, and of two with the same ending the longer.
            pub const ALL: &[Op] = &[$($(Op::$name,)*)*];

            /// How it is written, with `$0`, `$1` and `$2` for its operands.
            pub fn template(self) -> &'static str {
                match self {
                    $($(Op::$name => $template,)*)*
                }
            }

            /// Higher binds tighter.
            pub fn level(self) -> u8 {
                match self {
                    $($(Op::$name => $level,)*)*
                }
            }
        }
    };
}

operators! {
    1: And "$0 && $1";
    2: Equal "$0 == $1" Unequal "$0 != $1" AtMost "$0 <= $1" AtLeast "$0 >= $1" Less "$0 < $1" Greater "$0 > $1";
    3: BitOr "$0 | $1";
    4: BitXor "$0 ^ $1";
    5: BitAnd "$0 & $1";
    6: Add "$0 + $1" Subtract "$0 - $1";
    7: Multiply "$0 * $1" Divide "$0 / $1" Remainder "$0 % $1";
    8: Negate "-$0" Not "!$0";
    9: OneOf "matches!($0, $1)"
        IsSome "$0.is_some()" IsNone "$0.is_none()" IsOk "$0.is_ok()" IsErr "$0.is_err()"
        Modulo "$0.rem_euclid($1)" Abs "$0.abs()" Signum "$0.signum()" CountOnes "$0.count_ones()"
        Power "$0.pow($1)" Min "$0.min($1)" Max "$0.max($1)" AbsDiff "$0.abs_diff($1)"
        SaturatingSub "$0.saturating_sub($1)"
        Sum "$0.iter().sum()" Least "$0.iter().min()?" Greatest "$0.iter().max()?"
        Inner "$0[1..$0.len() - 1]" Last "$0.last()?" First "$0.first()?"
        Descending "$0.iter().rev().is_sorted()" Ascending "$0.is_sorted()"
        Uniform "$0.windows(2).all(|w| w[0] == w[1])"
        AllPairs "$0.iter().zip($1).all(|(l, r)| $2)" All "$0.iter().all(|e| $1)"
        ReversedText "$0.chars().rev().eq($1.chars())" Reversed "$0.iter().rev().eq($1)"
        HasSlice "$0.windows($1.len()).any(|w| w == $1)" HasItem "$0.contains(&$1)" HasText "$0.contains($1)"
        StartsWith "$0.starts_with($1)" EndsWith "$0.ends_with($1)";
}

const TIGHTEST: u8 = 9;

impl Op {
    pub fn of<const N: usize>(self, operands: [&Term; N]) -> Term {
        Term::Apply(self, operands.into_iter().cloned().collect())
    }
}

impl Term {
    pub fn integer(number: i128) -> Term {
        Term::Constant(Value::Int(number))
    }

    /// Each once, in the order written.
    pub fn variables(&self) -> Vec<usize> {
        fn gather(term: &Term, found: &mut Vec<usize>) {
            match term {
                Term::Variable(variable) if !found.contains(variable) => found.push(*variable),
                Term::Apply(_, operands) => operands.iter().for_each(|term| gather(term, found)),
                _ => {}
            }
        }
        let mut found = Vec::new();
        gather(self, &mut found);
        found
    }

    pub fn text(&self, variables: &Variables) -> String {
        let (op, operands) = match self {
            Term::Variable(variable) => return variables.all[*variable].name.clone(),
            Term::Constant(value) => return value.to_string(),
            Term::Item(item) => return ITEM_NAMES[*item].to_owned(),
            Term::Apply(op, operands) => (*op, operands),
        };
        let mut texts: Vec<String> = Vec::new();
        for (position, operand) in operands.iter().enumerate() {
            let needed = match (op.level(), position) {
                (TIGHTEST, 0) if op != Op::OneOf => TIGHTEST,
                (TIGHTEST, _) => 0,
                // Binary operators group from the left.
                (level, 0) => level,
                (level, _) => level + 1,
            };
            let text = operand.text(variables);
            let is_loose = matches!(operand, Term::Apply(inner, _) if inner.level() < needed);
            texts.push(if is_loose { format!("({text})") } else { text });
        }
        if op == Op::OneOf {
            let choices = texts.split_off(1).join(" | ");
            texts.push(choices);
        }
        let mut pieces = op.template().split('$');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            text += &texts[usize::from(piece.as_bytes()[0] - b'0')];
            text += &piece[1..];
        }
        text
    }
}
