//! A function's body, with its names resolved and the well-known macros expanded.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use selftest_base::ty::Ty;

use crate::erased::Type;
pub use crate::index::template::Style;
use crate::term::{Op, Term};

#[derive(Debug)]
pub struct Body {
    pub code: Arc<Code>,
    /// The functions, constants and statics that it declares.
    pub nested: BTreeMap<Site, Arc<Code>>,
    /// Each name in it and in the crate's macros that it calls: `LIMIT`, `line!` for a macro, and
    /// `cfg:unix` or `cfg!:unix` for one in a condition.
    pub names: BTreeSet<String>,
    /// The first thing in it that the interpreter cannot run, with its line.
    pub gap: Option<(u32, String)>,
}

/// A type that the source writes, which is unknown where it writes none.
#[derive(Clone, Debug)]
pub struct Written {
    pub ty: Ty,
    pub erased: Type,
}

impl From<Ty> for Written {
    fn from(ty: Ty) -> Written {
        Written {
            erased: Type::of(&ty),
            ty,
        }
    }
}

/// A function, a closure or a constant.
#[derive(Debug)]
pub struct Code {
    pub params: Vec<(Pattern, Written)>,
    pub result: Written,
    /// The body of `async` code only makes its future.
    pub is_async: bool,
    pub body: Expr,
}

impl Code {
    /// The code of its future, if it is `async`.
    pub fn awaited(&self) -> &Code {
        match &self.body.kind {
            Kind::Closure { code, .. } if self.is_async => code,
            _ => self,
        }
    }
}

/// Tells an expression, a label or a nested item from all others of the crate.
pub type Site = u32;
/// A local variable's position in its frame.
pub type Slot = usize;
/// Names a loop or a labelled block.
pub type Label = Site;

#[derive(Debug)]
pub struct Expr {
    pub site: Site,
    pub line: u32,
    pub kind: Kind,
}

#[derive(Debug)]
pub enum Kind {
    Scalar(Term, Ty),
    /// A number without a suffix, as an `i128` or an `f64`.
    Number(Term),
    Text(String),
    Local(Slot),
    Item(Arc<Item>),
    /// The text is the callee as it is written, for messages.
    Call(Box<Expr>, Vec<Expr>, String),
    Method(Box<Method>),
    Field(Box<Expr>, String),
    Index(Box<Expr>, Box<Expr>),
    Deref(Box<Expr>),
    /// The flag is set for `&mut`.
    Borrow(Box<Expr>, bool),
    Unary(Op, Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    /// The text is the target as it is written.
    Assign(Option<Op>, Box<Expr>, Box<Expr>, String),
    And(Box<Expr>, Box<Expr>),
    Or(Box<Expr>, Box<Expr>),
    Cast(Box<Expr>, Written),
    Tuple(Vec<Expr>),
    /// An array, or with `true` a vector.
    List(Vec<Expr>, bool),
    Repeat(Box<Expr>, Box<Expr>, bool),
    /// A struct or a variant, with what follows `..`.
    Struct(Arc<Item>, Vec<(String, Expr)>, Option<Box<Expr>>),
    /// Its value is that of the last expression.
    Block(Option<Label>, Vec<Expr>),
    /// As a condition, it tells whether the pattern matched.
    Matches(Pattern, Box<Expr>),
    Let(Pattern, Option<Box<Expr>>),
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    Match(Box<Expr>, Vec<Arm>),
    Loop(Label, Box<Expr>),
    For(Label, Pattern, Box<Expr>, Box<Expr>),
    Break(Label, Box<Expr>),
    Continue(Label),
    Return(Box<Expr>),
    Try(Box<Expr>),
    Closure {
        code: Arc<Code>,
        moves: bool,
        is_future: bool,
    },
    Await(Box<Expr>),
    /// `join!`, or with `true` `try_join!`.
    Join(Vec<Expr>, bool),
    /// The type is the one that its macro gives.
    Format(Vec<Expr>, Vec<Piece>, Ty),
    /// `write!`, with its sink and its text.
    Write(Box<Expr>, Box<Expr>),
    Panic(Box<Expr>),
    /// Code that only some builds or runs evaluate.
    Optional(When, Box<Expr>),
    /// What only the build script can tell: a `cfg!`, or whether the code that follows is compiled.
    Undecided,
    /// What the interpreter cannot run, and why. The analyses read the expression inside, which alone
    /// can be of the kinds that follow.
    Unmodelled(String, Box<Expr>),
    /// Evaluates the parts, and gives something of this type.
    Opaque(Vec<Expr>, Ty),
    /// Each future has the arm at its position. Further arms need none.
    Select(Vec<Expr>, Vec<Arm>),
    Macro(Box<Macro>),
    /// The methods of an `impl` block inside the body, such as a guard's `drop`.
    LocalImpl(Vec<Arc<Code>>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum When {
    /// In a debug build, which is the one that the interpreter follows.
    Debug,
    /// The build script decides whether it is compiled.
    Undecided,
    /// Not in a case: only under `cfg(test)`, say, or if a logger is on.
    Elsewhere,
}

#[derive(Debug)]
pub struct Method {
    pub receiver: Expr,
    pub name: String,
    pub generics: Vec<Written>,
    pub args: Vec<Expr>,
    /// The receiver as it is written, for messages.
    pub text: String,
}

/// A macro whose expansion is not known.
#[derive(Debug)]
pub struct Macro {
    pub name: String,
    /// Its arguments, if they read as expressions.
    pub args: Vec<Expr>,
    /// The names that its other tokens, and its definition, seem to call.
    pub called: Vec<String>,
    /// The paths among those, and the types that they name.
    pub items: Vec<Item>,
    pub may_return: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Arithmetic(Op),
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Operator {
    /// The method of its trait.
    pub fn method(self) -> &'static str {
        match self {
            Operator::Arithmetic(op) => op.method(),
            Operator::Eq => "eq",
            Operator::Ne => "ne",
            Operator::Lt => "lt",
            Operator::Le => "le",
            Operator::Gt => "gt",
            Operator::Ge => "ge",
        }
    }
}

/// What a path leads to.
#[derive(Debug)]
pub enum Item {
    /// By its canonical path if it has one, with the arguments of its turbofish.
    Function(String, Vec<Written>),
    /// A constant or a static, by its canonical path if it has one.
    Constant(String, Ty),
    /// A variant, function or constant of a type. The name is empty for the struct itself.
    Member {
        /// A type, or a trait that stands where the type would.
        owner: Written,
        /// The trait that the path names.
        via: Option<String>,
        name: String,
        generics: Vec<Written>,
    },
    NestedFunction(Site),
    NestedConstant(Site),
    ConstParam(Arc<str>),
}

impl Item {
    /// The type and the name of a struct, a variant or an associated constant.
    pub fn data(&self) -> Option<(&Ty, &str)> {
        match self {
            Item::Member { owner, name, .. }
                if name.is_empty() || name.starts_with(char::is_uppercase) =>
            {
                Some((&owner.ty, name))
            }
            _ => None,
        }
    }
}

#[derive(Debug)]
pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Expr,
}

#[derive(Debug)]
pub enum Pattern {
    Ignore,
    Bind {
        slot: Slot,
        name: String,
        by_ref: bool,
        inner: Box<Pattern>,
    },
    Typed(Box<Pattern>, Written),
    Deref(Box<Pattern>),
    Equals(Box<Expr>),
    Range {
        start: Option<Box<Expr>>,
        end: Option<Box<Expr>>,
        is_inclusive: bool,
    },
    /// A tuple, a struct or the variant of this name. A tuple's type is unknown.
    Record(Ty, String, Fields),
    /// What comes first, what `..` is bound to, and what comes last.
    Slice(Vec<Pattern>, Option<Box<Pattern>>, Vec<Pattern>),
    Either(Vec<Pattern>),
}

#[derive(Debug)]
pub enum Fields {
    Named(Vec<(String, Pattern)>),
    /// The fields before `..`, and those after it.
    Positional(Vec<Pattern>, Vec<Pattern>),
}

impl Fields {
    /// Gives each field its name. One after a `..` gets a name that no field has.
    pub fn named(&self) -> Vec<(String, &Pattern)> {
        match self {
            Fields::Named(fields) => fields
                .iter()
                .map(|(name, field)| (name.clone(), field))
                .collect(),
            Fields::Positional(before, after) => {
                let first = before
                    .iter()
                    .enumerate()
                    .map(|(at, field)| (at.to_string(), field));
                first
                    .chain(after.iter().map(|field| (String::new(), field)))
                    .collect()
            }
        }
    }
}

#[derive(Debug)]
pub enum Piece {
    Text(String),
    /// An argument by its position, with those that give its width and its precision.
    Value {
        at: usize,
        style: Style,
        width: Option<usize>,
        precision: Option<usize>,
    },
}

/// For each placeholder, its argument's position and its trait.
pub fn shown(pieces: &[Piece]) -> impl Iterator<Item = (usize, &'static str)> {
    pieces.iter().filter_map(|piece| match piece {
        Piece::Value { at, style, .. } => Some((*at, style.trait_name())),
        Piece::Text(_) => None,
    })
}
