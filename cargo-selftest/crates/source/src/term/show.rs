//! Terms as Rust-like text.

use super::{Op, Sort, Term};

/// A term is cut off after this many operations.
const LARGEST: usize = 48;

pub const OR: u8 = 1;
pub const AND: u8 = 2;
const COMPARISON: u8 = 3;
const CAST: u8 = 10;
const PREFIX: u8 = 11;
const ATOM: u8 = 12;

/// Writes the term, in parentheses if it binds less tightly than `outer`.
pub fn show(term: &Term, outer: u8) -> String {
    Printer { room: LARGEST }.within(term, outer)
}

pub fn literal(sort: Sort, bits: u128) -> String {
    match sort {
        Sort::Float(32) => format!("{:?}", sort.float(bits) as f32),
        _ if sort.is_integer() && sort.width() > 16 && bits == sort.max() => format!("{sort}::MAX"),
        Sort::Signed(17..) if bits == sort.min() => format!("{sort}::MIN"),
        _ => sort.value(bits).to_string(),
    }
}

struct Printer {
    room: usize,
}

impl Printer {
    fn within(&mut self, term: &Term, outer: u8) -> String {
        match self.text(term) {
            (text, level) if level < outer => format!("({text})"),
            (text, _) => text,
        }
    }

    fn infix(&mut self, args: &[Term], symbol: &str, level: u8) -> (String, u8) {
        let left = self.within(&args[0], level + u8::from(level == COMPARISON));
        let right = self.within(&args[1], level + u8::from(level > AND));
        (format!("{left} {symbol} {right}"), level)
    }

    /// A constant goes on the right.
    fn comparison(&mut self, args: &[Term], symbol: &str, mirrored: &str) -> (String, u8) {
        match args[0].is_constant() {
            true => self.infix(&[args[1].clone(), args[0].clone()], mirrored, COMPARISON),
            false => self.infix(args, symbol, COMPARISON),
        }
    }

    fn overflow(&mut self, term: &Term, test: &str) -> (String, u8) {
        let name = match term.op {
            Op::AddOverflows => "add",
            Op::SubOverflows => "sub",
            _ => "mul",
        };
        let (left, right) = (
            self.within(&term.args[0], ATOM),
            self.within(&term.args[1], 0),
        );
        (format!("{left}.checked_{name}({right}).{test}()"), ATOM)
    }

    fn negation(&mut self, inner: &Term) -> (String, u8) {
        let is_total = inner.args.first().is_some_and(|arg| !arg.sort.is_float());
        match inner.op {
            Op::Eq => self.comparison(&inner.args, "!=", "!="),
            Op::Lt if is_total => self.comparison(&inner.args, ">=", "<="),
            Op::Le if is_total => self.comparison(&inner.args, ">", "<"),
            Op::AddOverflows | Op::SubOverflows | Op::MulOverflows => {
                self.overflow(inner, "is_some")
            }
            _ => (format!("!{}", self.within(inner, PREFIX)), PREFIX),
        }
    }

    fn text(&mut self, term: &Term) -> (String, u8) {
        let args = &term.args[..];
        if let Some(name) = &term.name {
            return match &term.about {
                Some(about) => (name.replace('$', &self.within(about, ATOM)), ATOM),
                None => (name.to_string(), ATOM),
            };
        }
        if args.is_empty() {
            let text = literal(term.sort, term.bits);
            let level = if text.starts_with('-') { PREFIX } else { ATOM };
            return (text, level);
        }
        let Some(room) = self.room.checked_sub(1) else {
            return ("…".to_owned(), ATOM);
        };
        self.room = room;
        let mut method = |name: &str| (format!("{}.{name}()", self.within(&args[0], ATOM)), ATOM);
        match term.op {
            Op::Abs => method("abs"),
            Op::Sqrt => method("sqrt"),
            Op::Floor => method("floor"),
            Op::Ceil => method("ceil"),
            Op::Round => method("round"),
            Op::Trunc => method("trunc"),
            Op::IsSignNegative => method("is_sign_negative"),
            Op::Or if term.sort == Sort::Bool => self.infix(args, "||", OR),
            Op::And if term.sort == Sort::Bool => self.infix(args, "&&", AND),
            Op::Eq => self.comparison(args, "==", "=="),
            Op::Lt => self.comparison(args, "<", ">"),
            Op::Le => self.comparison(args, "<=", ">="),
            Op::Or => self.infix(args, "|", 4),
            Op::Xor => self.infix(args, "^", 5),
            Op::And => self.infix(args, "&", 6),
            Op::Shl => self.infix(args, "<<", 7),
            Op::Shr => self.infix(args, ">>", 7),
            Op::Add => self.infix(args, "+", 8),
            Op::Sub => self.infix(args, "-", 8),
            Op::Mul => self.infix(args, "*", 9),
            Op::Div => self.infix(args, "/", 9),
            Op::Rem => self.infix(args, "%", 9),
            Op::Not => self.negation(&args[0]),
            Op::Neg => (format!("-{}", self.within(&args[0], ATOM)), PREFIX),
            Op::AddOverflows | Op::SubOverflows | Op::MulOverflows => {
                self.overflow(term, "is_none")
            }
            Op::Choose => {
                let [test, then, otherwise] = [0, 1, 2].map(|at| self.within(&args[at], 0));
                (format!("if {test} {{ {then} }} else {{ {otherwise} }}"), 0)
            }
            _ => (
                format!("{} as {}", self.within(&args[0], CAST), term.sort),
                CAST,
            ),
        }
    }
}
