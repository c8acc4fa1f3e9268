//! A test as people write it: named calls, their arguments and their results.
//!
//! It is a view of a [`Case`](crate::case::Case). XML, the form and the dataflow graph all hold this.

mod assemble;
mod callee;
pub mod edit;
mod lower;
#[cfg(test)]
mod tests;
mod typed;
pub mod values;
mod view;
pub mod xml;

use std::hash::Hasher;

use serde::{Deserialize, Serialize};

pub use self::callee::{Offer, offers};
pub use self::lower::Lowering;
pub use self::view::view;

use crate::case::{Access, Part, Standing};

/// Where something stands in its file, from 1. It is no part of what is said there.
#[derive(Clone, Copy, Debug, Default)]
pub struct Line(pub usize);

impl PartialEq for Line {
    fn eq(&self, _: &Line) -> bool {
        true
    }
}

/// What is wrong with an operation, and the next step.
#[derive(Debug)]
pub struct Mistake {
    pub line: Line,
    pub cause: String,
    pub help: String,
}

pub type Checked<T> = Result<T, Mistake>;

impl Mistake {
    pub fn new(line: Line, cause: impl Into<String>, help: impl Into<String>) -> Mistake {
        Mistake {
            line,
            cause: cause.into(),
            help: help.into(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Operation {
    /// The id of its test, if that is stored already.
    pub id: Option<String>,
    /// The digest that the stored test had when this copy was taken.
    pub revision: Option<String>,
    pub name: String,
    pub set: String,
    pub group: Option<String>,
    pub pre: Vec<String>,
    pub specification: Option<String>,
    pub implementation: Option<String>,
    pub purpose: Option<String>,
    pub rejected: Option<String>,
    pub features: Vec<String>,
    pub on_tokio: bool,
    pub generated: Option<Generated>,
    pub calls: Vec<Call>,
    #[serde(skip)]
    pub line: Line,
}

/// What only a generated test has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Generated {
    pub service: String,
    pub standing: Standing,
    pub binary: Option<String>,
    pub covers: Vec<String>,
    pub masked: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Constructor,
    MethodCall,
    #[default]
    FunctionCall,
    /// Any other Rust, in `code`.
    Expression,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Call {
    pub kind: Kind,
    /// The function, or for a constructor the type.
    pub name: String,
    /// Which of the type's constructors.
    pub function: Option<String>,
    /// The result that a method is called on.
    pub target: Option<String>,
    pub args: Vec<Arg>,
    pub code: Option<Code>,
    /// The part that it plays in the case, if that is not the usual one.
    pub role: Option<Part>,
    pub result: Outcome,
    #[serde(skip)]
    pub line: Line,
}

/// Rust with `$0`, `$1`, … for its arguments.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Code {
    pub rust: String,
    pub calls: Option<String>,
    pub uses: Option<String>,
    pub args: Vec<Arg>,
}

/// An earlier result, or else code, or else a constant.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Arg {
    pub source: Option<String>,
    /// How the result is used, inside code where no parameter tells.
    pub access: Option<Access>,
    pub code: Option<Code>,
    pub value: Written,
    #[serde(rename = "type")]
    pub ty: Option<String>,
    /// Inside code, whether the literal must say its type.
    pub typed: bool,
    #[serde(skip)]
    pub line: Line,
}

/// A value as `Debug` prints it. A text stands bare, unless it is `quoted`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Written {
    pub text: String,
    pub quoted: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Outcome {
    pub name: Option<String>,
    #[serde(rename = "type")]
    pub ty: Option<String>,
    /// It is what is inside the `Ok` or the `Some` that the call returns.
    pub unwrap: bool,
    /// Whether it has a destructor, where its type suggests otherwise.
    pub drops: Option<bool>,
    pub standing: Option<Standing>,
    pub expected: Option<Expected>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expected {
    /// How the result is compared. By default it is in the best way that its type has.
    pub way: Option<Way>,
    pub value: Written,
    pub tolerance: Option<f64>,
    pub rejected: bool,
    /// How the test writes the value.
    pub literal: Option<Arg>,
    #[serde(skip)]
    pub line: Line,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Way {
    Equals,
    Shows,
    Panics,
    Before,
    After,
    Holds,
    EndsCase,
}

impl Operation {
    /// A mistake whose `cause` follows the operation's name.
    fn mistake(&self, cause: &str, help: &str) -> Mistake {
        Mistake::new(self.line, format!("`{}` {cause}", self.name), help)
    }

    /// A hash that changes with anything that the operation says.
    pub fn digest(&self) -> String {
        let bare = Operation {
            id: None,
            revision: None,
            ..self.clone()
        };
        digest(&bare)
    }
}

pub fn digest(value: &impl Serialize) -> String {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(&serde_json::to_vec(value).expect("it is plain data"));
    format!("{:012x}", hasher.finish() >> 16)
}
