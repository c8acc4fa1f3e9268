//! A crate's code as the interpreter runs it: exact, with names resolved and macros expanded.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

pub use crate::index::template::Style;

use super::term::{Op, Term};
use super::types::Type;

#[derive(Debug, Default)]
pub struct Program {
    /// By the function's position in the index.
    pub bodies: BTreeMap<usize, Rc<Code>>,
    /// The functions and constants that are declared inside a body.
    pub nested: BTreeMap<u32, Rc<Code>>,
    /// Constants and statics by canonical path. An associated one is under its type's or trait's name.
    pub constants: BTreeMap<String, Rc<Code>>,
    /// The discriminants that are written out, by type and variant.
    pub discriminants: BTreeMap<(String, String), Rc<Code>>,
    /// Each enum's `#[default]` variant.
    pub defaults: BTreeMap<String, String>,
    /// The first thing in each function that could not be lowered, with its line.
    pub gaps: BTreeMap<usize, (u32, String)>,
    /// The last segment of each path and method that a function names.
    pub names: BTreeMap<usize, BTreeSet<String>>,
    /// The names of the fields that something assigns to. Any other is a setting.
    pub changed_fields: BTreeSet<String>,
    pub routes: Vec<Route>,
    /// So a route may be only the end of its path.
    pub has_nested_routes: bool,
}

/// One `.route(path, method(handler))`.
#[derive(Debug)]
pub struct Route {
    pub method: String,
    pub path: String,
    /// A canonical path.
    pub handler: String,
}

/// A function, a closure or a constant.
#[derive(Debug)]
pub struct Code {
    pub params: Vec<(Pattern, Type)>,
    pub result: Type,
    pub body: Expr,
}

/// A local variable's position in its frame.
pub type Slot = usize;
/// Tells a loop or a labelled block from the others.
pub type Label = u32;

#[derive(Debug)]
pub struct Expr {
    /// Unique in the program.
    pub site: u32,
    pub line: u32,
    pub kind: Kind,
}

#[derive(Debug)]
pub enum Kind {
    Scalar(Term),
    /// A number without a suffix, as an `i128` or an `f64`.
    Number(Term),
    Text(String),
    Local(Slot),
    Item(Rc<Item>),
    Call(Box<Expr>, Vec<Expr>),
    /// The receiver is the first argument.
    Method(String, Vec<Type>, Vec<Expr>),
    Field(Box<Expr>, String),
    Index(Box<Expr>, Box<Expr>),
    Deref(Box<Expr>),
    Borrow(Box<Expr>),
    Unary(Op, Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    /// With the target as it is written.
    Assign(Option<Op>, Box<Expr>, Box<Expr>, String),
    And(Box<Expr>, Box<Expr>),
    Or(Box<Expr>, Box<Expr>),
    Cast(Box<Expr>, Type),
    Tuple(Vec<Expr>),
    /// An array, or with `true` a vector.
    List(Vec<Expr>, bool),
    Repeat(Box<Expr>, Box<Expr>, bool),
    /// A struct or a variant, with what follows `..`.
    Struct(Rc<Item>, Vec<(String, Expr)>, Option<Box<Expr>>),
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
        code: Rc<Code>,
        moves: bool,
        is_future: bool,
    },
    Await(Box<Expr>),
    Format(Vec<Expr>, Vec<Piece>),
    Panic(Box<Expr>),
    /// What only the build script can tell: a `cfg!`, or whether the code that follows is compiled.
    Undecided,
    /// What cannot be modelled, and why.
    Unknown(String),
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

/// What a path leads to.
#[derive(Debug)]
pub enum Item {
    /// A function, constant or static, by its canonical path.
    Free(String, Vec<Type>),
    /// A variant, function or constant of a type. The name is empty for the struct itself.
    Member {
        owner: Type,
        via: Option<String>,
        name: String,
        generics: Vec<Type>,
    },
    NestedFunction(u32),
    NestedConstant(u32),
    ConstParam(Rc<str>),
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
    Typed(Box<Pattern>, Type),
    Deref(Box<Pattern>),
    Equals(Box<Expr>),
    Range {
        start: Option<Box<Expr>>,
        end: Option<Box<Expr>>,
        is_inclusive: bool,
    },
    /// A tuple, a struct or the variant of this name.
    Record(String, Fields),
    /// What comes first, what `..` is bound to, and what comes last.
    Slice(Vec<Pattern>, Option<Box<Pattern>>, Vec<Pattern>),
    Either(Vec<Pattern>),
}

#[derive(Debug)]
pub enum Fields {
    Named(Vec<(String, Pattern)>),
    /// Those before `..`, and those after it.
    Positional(Vec<Pattern>, Vec<Pattern>),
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
