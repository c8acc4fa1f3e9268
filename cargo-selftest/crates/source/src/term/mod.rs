//! Terms over the inputs. Each also has the value that it takes in the run that made it.

mod arithmetic;
mod condition;
mod show;
mod sort;

use std::collections::BTreeMap;
use std::hash::Hash;
use std::ops::Deref;
use std::sync::Arc;

use selftest_base::hash::hash;

pub use arithmetic::evaluate;
pub use condition::{bounds, conjunction, is_contradictory};
pub use show::show;
pub use sort::Sort;

/// A term that would be deeper is replaced by its value.
const DEEPEST: u32 = 300;

/// The bits of each variable, by its name.
pub type Assignment = BTreeMap<Arc<str>, u128>;

/// Integer arithmetic wraps. Both operands have one sort, also those of a shift.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Constant,
    /// A value that depends on the inputs in a way that no term states.
    Sampled,
    Variable,
    /// Its operand, printed as a text of its own.
    Labelled,
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Not,
    Neg,
    Eq,
    Lt,
    Le,
    AddOverflows,
    SubOverflows,
    MulOverflows,
    /// If, then, else.
    Choose,
    /// Converts as `as` does.
    Cast,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Round,
    Trunc,
    IsSignNegative,
}

impl Op {
    /// The method of each operator's trait.
    pub const METHODS: [(Op, &str); 12] = [
        (Op::Add, "add"),
        (Op::Sub, "sub"),
        (Op::Mul, "mul"),
        (Op::Div, "div"),
        (Op::Rem, "rem"),
        (Op::And, "bitand"),
        (Op::Or, "bitor"),
        (Op::Xor, "bitxor"),
        (Op::Shl, "shl"),
        (Op::Shr, "shr"),
        (Op::Neg, "neg"),
        (Op::Not, "not"),
    ];

    pub fn of_method(name: &str) -> Option<Op> {
        let found = Op::METHODS.iter().find(|(_, known)| *known == name);
        found.map(|(op, _)| *op)
    }

    pub fn method(self) -> &'static str {
        let found = Op::METHODS.iter().find(|(known, _)| *known == self);
        found.map_or("", |(_, name)| name)
    }
}

/// What values a variable can take, besides those that its sort rules out.
#[derive(Clone, Debug, PartialEq)]
pub enum Domain {
    Any,
    Length,
    /// How many characters the text with this name has.
    Characters(Arc<str>),
    /// One byte of the UTF-8 of the text with this name.
    Byte {
        text: Arc<str>,
        at: usize,
    },
    /// The position of one of these variants.
    Variant(Arc<[String]>),
    /// The way that a branch on an unknown value goes.
    Guess,
    /// It is no variable, but a constant whose name says where it came from.
    Mark,
}

#[derive(Debug)]
pub struct Node {
    pub op: Op,
    pub sort: Sort,
    pub args: Vec<Term>,
    /// Its value in this run.
    pub bits: u128,
    /// The name of a variable, or the text of a label.
    pub name: Option<Arc<str>>,
    pub domain: Domain,
    /// What stands for the `$` in a label.
    pub about: Option<Term>,
    /// Terms of the same structure have the same id.
    pub id: u64,
    pub is_sampled: bool,
    /// No input gives it higher bits.
    most: u128,
    depth: u32,
}

#[derive(Clone, Debug)]
pub struct Term(Arc<Node>);

impl Deref for Term {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

/// Combines two hashes, in order.
pub fn mix(first: u64, second: u64) -> u64 {
    let product = (first.rotate_left(23) ^ second)
        .wrapping_add(1)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ (product >> 29)
}

impl Term {
    fn leaf(op: Op, sort: Sort, bits: u128) -> Node {
        let bits = bits & sort.mask();
        Node {
            op,
            sort,
            bits,
            args: Vec::new(),
            name: None,
            about: None,
            domain: Domain::Any,
            id: mix(mix(sort.code(), bits as u64), (bits >> 64) as u64),
            is_sampled: op == Op::Sampled,
            most: if op == Op::Constant {
                bits
            } else {
                sort.mask()
            },
            depth: 0,
        }
    }

    pub fn constant(sort: Sort, bits: u128) -> Term {
        Term(Arc::new(Term::leaf(Op::Constant, sort, bits)))
    }

    pub fn sampled(sort: Sort, bits: u128) -> Term {
        Term(Arc::new(Term::leaf(Op::Sampled, sort, bits)))
    }

    pub fn variable(name: Arc<str>, sort: Sort, domain: Domain, bits: u128) -> Term {
        let most = match &domain {
            Domain::Length | Domain::Characters(_) => isize::MAX as u128,
            Domain::Variant(names) => names.len() as u128 - 1,
            _ if sort == Sort::Char => char::MAX as u128,
            _ => sort.mask(),
        };
        Term(Arc::new(Node {
            id: hash(&name),
            name: Some(name),
            domain,
            most,
            ..Term::leaf(Op::Variable, sort, bits)
        }))
    }

    pub fn length_of(name: &str, length: usize) -> Term {
        Term::variable(
            format!("{name}.len()").into(),
            Sort::USIZE,
            Domain::Length,
            length as u128,
        )
    }

    pub fn characters_of(text: &Arc<str>, count: usize) -> Term {
        Term::variable(
            format!("{text}.chars().count()").into(),
            Sort::USIZE,
            Domain::Characters(text.clone()),
            count as u128,
        )
    }

    pub fn byte_of(text: &Arc<str>, at: usize, byte: u8) -> Term {
        let domain = Domain::Byte {
            text: text.clone(),
            at,
        };
        Term::variable(
            format!("{text}.as_bytes()[{at}]").into(),
            Sort::U8,
            domain,
            byte.into(),
        )
    }

    pub fn bool(value: bool) -> Term {
        Term::constant(Sort::Bool, value.into())
    }

    pub fn size(value: usize) -> Term {
        Term::constant(Sort::USIZE, value as u128)
    }

    pub fn least(sort: Sort) -> Term {
        Term::constant(sort, sort.min())
    }

    pub fn greatest(sort: Sort) -> Term {
        Term::constant(sort, sort.max())
    }

    /// A constant of the same sort.
    pub fn like(&self, value: i128) -> Term {
        match self.sort {
            Sort::Float(_) => Term::constant(self.sort, self.sort.float_bits(value as f64)),
            _ => Term::constant(self.sort, value as u128),
        }
    }

    pub fn is_constant(&self) -> bool {
        self.op == Op::Constant
    }

    pub fn holds(&self) -> bool {
        self.bits != 0
    }

    pub fn labelled(self, text: String, about: Option<&Term>) -> Term {
        if self.is_constant() {
            return self;
        }
        let node = Term::node(Op::Labelled, self.sort, vec![self]);
        Term(Arc::new(Node {
            name: Some(text.into()),
            about: about.cloned(),
            ..node
        }))
    }

    /// A constant that is not folded away, so that a branch on it is logged and names it.
    pub fn marked(&self, name: &str) -> Term {
        if !self.is_constant() {
            return self.clone();
        }
        Term(Arc::new(Node {
            name: Some(name.into()),
            domain: Domain::Mark,
            args: vec![self.clone()],
            id: mix(self.id, hash(name)),
            ..Term::leaf(Op::Labelled, self.sort, self.bits)
        }))
    }

    /// Its variables and marks, each once.
    pub fn leaves(&self) -> Vec<Term> {
        let (mut pending, mut seen, mut leaves) =
            (vec![self], fnv::FnvHashSet::default(), Vec::new());
        while let Some(term) = pending.pop() {
            match () {
                () if !seen.insert(term.id) => {}
                () if term.op == Op::Variable || term.domain == Domain::Mark => {
                    leaves.push(term.clone())
                }
                () => pending.extend(&term.args),
            }
        }
        leaves
    }

    /// With each variable replaced, if `value` has something for all of them.
    pub fn substituted(&self, value: &mut dyn FnMut(&Term) -> Option<Term>) -> Option<Term> {
        if self.op == Op::Variable {
            return value(self);
        }
        let args = self.args.iter().map(|arg| arg.substituted(value));
        Some(match (self.op, &args.collect::<Option<Vec<_>>>()?[..]) {
            (Op::Labelled, [inner]) => inner.clone(),
            (Op::Cast, [inner]) => inner.cast(self.sort),
            (op, [inner]) => inner.unary(op),
            (op, [left, right]) => left.binary(op, right),
            (_, [test, then, otherwise]) => test.choose(then, otherwise),
            _ => self.clone(),
        })
    }

    fn node(op: Op, sort: Sort, args: Vec<Term>) -> Node {
        let value = |at: usize| args.get(at).map_or(0, |arg| arg.bits);
        let bits = evaluate(op, sort, args[0].sort, [value(0), value(1), value(2)]);
        let depth = 1 + args.iter().map(|arg| arg.depth).max().unwrap_or(0);
        if args.iter().all(Term::is_constant) {
            return Term::leaf(Op::Constant, sort, bits);
        }
        if depth > DEEPEST
            || args
                .iter()
                .all(|arg| matches!(arg.op, Op::Constant | Op::Sampled))
        {
            return Term::leaf(Op::Sampled, sort, bits);
        }
        Node {
            depth,
            id: args
                .iter()
                .fold(mix(op as u64, sort.code()), |id, arg| mix(id, arg.id)),
            is_sampled: args.iter().any(|arg| arg.is_sampled),
            most: upper_bound(op, sort, &args).unwrap_or(sort.mask()),
            args,
            ..Term::leaf(op, sort, bits)
        }
    }

    fn operation(op: Op, sort: Sort, args: &[&Term]) -> Term {
        let args = args.iter().map(|&arg| arg.clone()).collect();
        Term(Arc::new(Term::node(op, sort, args)))
    }

    pub fn unary(&self, op: Op) -> Term {
        let sort = if op == Op::IsSignNegative {
            Sort::Bool
        } else {
            self.sort
        };
        match (op, self.op) {
            (Op::Not, Op::Not) => self.args[0].clone(),
            _ => Term::operation(op, sort, &[self]),
        }
    }

    pub fn binary(&self, op: Op, other: &Term) -> Term {
        let is_test = matches!(
            op,
            Op::Eq | Op::Lt | Op::Le | Op::AddOverflows | Op::SubOverflows | Op::MulOverflows
        );
        self.simplified(op, other).unwrap_or_else(|| {
            let sort = if is_test { Sort::Bool } else { self.sort };
            Term::operation(op, sort, &[self, other])
        })
    }

    fn simplified(&self, op: Op, other: &Term) -> Option<Term> {
        if self.sort.is_float() || (self.is_constant() && other.is_constant()) {
            return None;
        }
        let is = |term: &Term, bits: u128| term.is_constant() && term.bits == bits;
        let (all, top) = (self.sort.mask(), self.sort.max());
        let fits = |result: Option<u128>| result.is_some_and(|result| result <= top);
        let is_beyond =
            self.most <= top && other.is_constant() && other.bits <= top && other.bits > self.most;
        Some(match op {
            Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::Shr if is(other, 0) => {
                self.clone()
            }
            Op::Add | Op::Or | Op::Xor if is(self, 0) => other.clone(),
            Op::Mul | Op::And if is(self, 0) || is(other, 0) => self.like(0),
            Op::Or if is(self, all) || is(other, all) => self.like(-1),
            Op::Mul | Op::Div if is(other, 1) => self.clone(),
            Op::Mul if is(self, 1) => other.clone(),
            Op::And if is(other, all) => self.clone(),
            Op::And if is(self, all) => other.clone(),
            Op::Eq | Op::Le | Op::Lt
                if self.id == other.id && !self.is_sampled && !other.is_sampled =>
            {
                Term::bool(op != Op::Lt)
            }
            Op::Eq | Op::Le | Op::Lt if is_beyond => Term::bool(op != Op::Eq),
            Op::Le if is(self, 0) && other.most <= top => Term::bool(true),
            Op::AddOverflows if fits(self.most.checked_add(other.most)) => Term::bool(false),
            Op::MulOverflows if fits(self.most.checked_mul(other.most)) => Term::bool(false),
            Op::AddOverflows | Op::SubOverflows if is(other, 0) => Term::bool(false),
            Op::AddOverflows if is(self, 0) => Term::bool(false),
            Op::SubOverflows if !self.sort.is_signed() => self.lt(other),
            _ => return None,
        })
    }

    pub fn cast(&self, sort: Sort) -> Term {
        match self.sort == sort {
            true => self.clone(),
            false => Term::operation(Op::Cast, sort, &[self]),
        }
    }

    pub fn choose(&self, then: &Term, otherwise: &Term) -> Term {
        match self.is_constant() {
            true if self.holds() => then.clone(),
            true => otherwise.clone(),
            false => Term::operation(Op::Choose, then.sort, &[self, then, otherwise]),
        }
    }

    pub fn not(&self) -> Term {
        self.unary(Op::Not)
    }

    pub fn and(&self, other: &Term) -> Term {
        self.binary(Op::And, other)
    }

    pub fn or(&self, other: &Term) -> Term {
        self.binary(Op::Or, other)
    }

    pub fn eq(&self, other: &Term) -> Term {
        self.binary(Op::Eq, other)
    }

    pub fn lt(&self, other: &Term) -> Term {
        self.binary(Op::Lt, other)
    }

    pub fn le(&self, other: &Term) -> Term {
        self.binary(Op::Le, other)
    }

    /// Applies the operator to this term and a constant on its right.
    pub fn with(&self, op: Op, constant: i128) -> Term {
        self.binary(op, &self.like(constant))
    }

    pub fn is_nonzero(&self) -> Term {
        self.with(Op::Eq, 0).not()
    }

    pub fn within(&self, least: i128, most: i128) -> Term {
        self.like(least).le(self).and(&self.with(Op::Le, most))
    }

    /// Whether this byte of UTF-8 is not the first of its character.
    pub fn is_continuation(&self) -> Term {
        self.within(0x80, 0xbf)
    }
}

/// Known only while no operand can be negative and nothing can wrap.
fn upper_bound(op: Op, sort: Sort, args: &[Term]) -> Option<u128> {
    if sort.is_float()
        || args
            .iter()
            .any(|arg| arg.sort.is_float() || arg.most > arg.sort.max())
    {
        return None;
    }
    let most = match (op, args) {
        (Op::Cast | Op::Labelled, [only]) => only.most,
        (Op::Add, [left, right]) => left.most.checked_add(right.most)?,
        (Op::Mul, [left, right]) => left.most.checked_mul(right.most)?,
        (Op::Div, [left, right]) if right.is_constant() => left.most.checked_div(right.bits)?,
        (Op::Rem, [_, right]) if right.is_constant() => right.bits.checked_sub(1)?,
        (Op::And, [left, right]) => left.most.min(right.most),
        (Op::Choose, [_, then, otherwise]) => then.most.max(otherwise.most),
        _ => return None,
    };
    (most <= sort.max()).then_some(most)
}
