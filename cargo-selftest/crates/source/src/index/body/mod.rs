//! Function bodies, reduced to what decides which functions they call, with names resolved.

mod expressions;
mod formats;
mod macros;
mod names;
mod paths;
mod patterns;
mod statements;

use std::collections::{BTreeMap, BTreeSet};

use selftest_base::ty::Ty;

pub use expressions::{lower, member_name};
pub use macros::{Definitions, macro_definitions};

/// The type of a numeric literal without a suffix.
pub const NUMBER: &str = "{number}";

#[derive(Debug)]
pub struct Body {
    pub code: Closure,
    /// The functions that it declares, by name.
    pub nested: BTreeMap<String, Closure>,
    /// Each name in it and in the crate's macros that it calls: `LIMIT`, `line!` for a macro, and
    /// `cfg:unix` or `cfg!:unix` for one in a condition.
    pub names: BTreeSet<String>,
}

/// The code of a closure, a function or an async block.
#[derive(Debug)]
pub struct Closure {
    pub params: Vec<Pattern>,
    pub result: Ty,
    pub is_async: bool,
    pub body: Expr,
}

#[derive(Debug)]
pub enum Expr {
    /// Something of this type that takes no call to evaluate.
    Value(Ty),
    /// The variable, if there is one of that name in scope, and otherwise the item.
    Name(Option<String>, Item),
    Call {
        callee: Box<Expr>,
        args: Vec<Expr>,
        text: String,
    },
    Method(Box<Method>),
    Field(Box<Expr>, String, Access),
    Index(Box<Expr>, Box<Expr>, Access),
    Deref(Box<Expr>, Access),
    Borrow(Box<Expr>, bool),
    /// By the name of its trait's method, with one operand or two.
    Operator(&'static str, Vec<Expr>),
    Assign(Box<Expr>, Box<Expr>),
    Tuple(Vec<Expr>),
    Array(Vec<Expr>),
    /// `[x; n]` or `vec![x; n]` is made of clones.
    Vector {
        elements: Vec<Expr>,
        length: Option<Box<Expr>>,
    },
    /// The base after `..` is a field with an empty name.
    Struct(Item, Vec<(String, Expr)>),
    /// Evaluates the parts, and gives something of this type.
    Opaque(Vec<Expr>, Ty),
    /// Its value is that of the last expression.
    Block(Option<String>, Vec<Expr>),
    /// As a statement it binds. As a condition it may also fail.
    Let(Pattern, Box<Expr>),
    LetElse(Pattern, Box<Expr>, Box<Expr>),
    And(Box<Expr>, Box<Expr>),
    Or(Box<Expr>, Box<Expr>),
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    Match(Box<Expr>, Vec<Arm>),
    Loop(Option<String>, Box<Expr>),
    For {
        label: Option<String>,
        pattern: Pattern,
        items: Box<Expr>,
        body: Box<Expr>,
    },
    Break(Option<String>, Box<Expr>),
    Continue(Option<String>),
    Return(Box<Expr>),
    Try(Box<Expr>),
    Panic,
    Closure(Box<Closure>),
    Async(Box<Closure>),
    Await(Box<Expr>),
    Join {
        futures: Vec<Expr>,
        stops_early: bool,
    },
    /// Each future has the arm at its position. Further arms need none.
    Select(Vec<Expr>, Vec<Arm>),
    Format(Box<Format>),
    Macro(Box<Macro>),
    /// The methods of an `impl` block inside the body, such as a guard's `drop`.
    LocalImpl(Vec<Closure>),
}

#[derive(Debug)]
pub struct Method {
    pub receiver: Expr,
    pub name: String,
    pub generics: Vec<Ty>,
    pub args: Vec<Expr>,
    /// The receiver as written, for messages.
    pub text: String,
}

/// How a place is used, which decides between `deref` and `deref_mut`, or `index` and `index_mut`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    Either,
}

/// What a path in an expression or a pattern leads to.
#[derive(Debug)]
pub enum Item {
    /// By its canonical path if it has one, with the arguments of its turbofish.
    Function(String, Vec<Ty>),
    Associated {
        /// A type, or a trait that stands where the type would.
        owner: Ty,
        trait_name: Option<String>,
        name: String,
        generics: Vec<Ty>,
    },
    /// A struct, a variant or an associated constant.
    Data(Ty, String),
    Constant(Ty),
}

#[derive(Debug)]
pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Expr,
}

#[derive(Debug)]
pub enum Pattern {
    Variable {
        name: String,
        by_ref: bool,
    },
    Typed(Box<Pattern>, Ty),
    Deref(Box<Pattern>),
    /// A tuple, a struct or a variant.
    Fields {
        owner: Ty,
        variant: String,
        fields: Vec<(String, Pattern)>,
    },
    Element(Box<Pattern>),
    /// Patterns for one and the same value. With none, it binds nothing.
    All(Vec<Pattern>),
}

#[derive(Debug)]
pub struct Format {
    /// The first argument of `write!`.
    pub sink: Option<Expr>,
    pub args: Vec<Expr>,
    /// For each placeholder, its argument's position and its trait.
    pub shown: Vec<(usize, &'static str)>,
    pub result: Ty,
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

impl Expr {
    const UNIT: Expr = Expr::Value(Ty::UNIT);

    fn when(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
        Expr::If(condition.into(), then.into(), otherwise.into())
    }

    fn maybe(self) -> Expr {
        Expr::when(Expr::Value(Ty::plain("bool")), self, Expr::UNIT)
    }
}

impl Pattern {
    const IGNORED: Pattern = Pattern::All(Vec::new());
}
