//! Expressions: Rust text with holes for data and variables.

use itertools::Itertools;
use selftest::value::Value;
use selftest_base::ty::Ty;
use serde::{Deserialize, Serialize};

/// Names the result of a step.
pub type VarId = u32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Expr {
    Var(VarId, Access),
    /// A value of a type for which [`Ty::is_data`] holds.
    Data {
        #[serde(rename = "data", with = "as_text")]
        value: Value,
        #[serde(rename = "type")]
        ty: Ty,
        /// Nothing around it says its type, so the literal must.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        typed: bool,
    },
    Form(Form),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    Read,
    Write,
    Move,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Form {
    /// The function of the crate that it calls.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calls: Option<String>,
    /// The code, with canonical paths and `$0`, `$1`, … for the arguments. Recorded text is never
    /// part of it.
    pub rust: String,
    /// A trait that must be in scope.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uses: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<Expr>,
}

impl Expr {
    pub fn form(rust: impl Into<String>, args: impl IntoIterator<Item = Expr>) -> Expr {
        Expr::Form(Form {
            rust: rust.into(),
            args: args.into_iter().collect(),
            ..Form::default()
        })
    }

    /// `open`, the items with commas between them, `close`.
    pub fn list(open: &str, items: Vec<Expr>, close: &str) -> Expr {
        Expr::form(
            format!("{open}{}{close}", Form::holes(0..items.len())),
            items,
        )
    }

    /// A literal whose type follows from the place where it stands.
    pub fn data(value: Value, ty: Ty) -> Expr {
        Expr::Data {
            value,
            ty,
            typed: false,
        }
    }

    pub fn text(text: &str) -> Expr {
        Expr::data(Value::Str(text.to_owned()), Ty::text())
    }

    /// The value of a literal.
    pub fn value(&self) -> Option<&Value> {
        match self {
            Expr::Data { value, .. } => Some(value),
            _ => None,
        }
    }

    pub fn is(&self, rust: &str) -> bool {
        matches!(self, Expr::Form(form) if form.rust == rust)
    }

    pub fn wrapped(self, rust: &str) -> Expr {
        Expr::form(rust, [self])
    }

    pub fn borrowed(self, mutable: bool) -> Expr {
        self.wrapped(if mutable { "&mut $0" } else { "&$0" })
    }

    /// What is behind a leading `&` or `&mut`.
    pub fn referent(&self) -> Option<&Expr> {
        match self {
            Expr::Form(form) if matches!(form.rust.as_str(), "&$0" | "&mut $0") => {
                form.args.first()
            }
            _ => None,
        }
    }

    /// Drops a leading `&` or `&mut`, since Rust borrows a receiver by itself.
    pub fn unborrowed(self) -> Expr {
        self.referent().cloned().unwrap_or(self)
    }

    /// This expression and all inside it, arguments first.
    pub fn nodes(&self) -> Vec<&Expr> {
        let mut nodes = Vec::with_capacity(8);
        self.visit(&mut |node| nodes.push(node));
        nodes
    }

    /// Visits the nodes in the order of [`Expr::nodes`].
    pub fn visit<'e>(&'e self, visit: &mut impl FnMut(&'e Expr)) {
        if let Expr::Form(form) = self {
            form.args.iter().for_each(|arg| arg.visit(visit));
        }
        visit(self);
    }

    pub fn visit_mut(&mut self, visit: &mut impl FnMut(&mut Expr)) {
        if let Expr::Form(form) = self {
            form.args.iter_mut().for_each(|arg| arg.visit_mut(visit));
        }
        visit(self);
    }

    /// Puts `value` in the place of the variable.
    pub fn with_var(mut self, id: VarId, value: &Expr) -> Expr {
        self.visit_mut(&mut |expr| {
            if matches!(expr, Expr::Var(var, _) if *var == id) {
                *expr = value.clone();
            }
        });
        self
    }

    pub fn vars(&self) -> impl Iterator<Item = (VarId, Access)> {
        self.nodes().into_iter().filter_map(|node| match node {
            Expr::Var(id, access) => Some((*id, *access)),
            _ => None,
        })
    }

    /// The first variable that it uses, which in a method call is the receiver.
    pub fn first_var(&self) -> Option<VarId> {
        self.vars().next().map(|(var, _)| var)
    }

    pub fn has_var(&self, id: VarId) -> bool {
        self.vars().any(|(var, _)| var == id)
    }

    pub fn forms(&self) -> impl DoubleEndedIterator<Item = &Form> {
        self.nodes().into_iter().filter_map(|node| match node {
            Expr::Form(form) => Some(form),
            _ => None,
        })
    }

    pub fn calls(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.forms().filter_map(|form| form.calls.as_deref())
    }

    /// The function of the crate that it calls last.
    pub fn last_call(&self) -> Option<&str> {
        self.calls().next_back()
    }

    pub fn awaits(&self) -> bool {
        self.forms().any(Form::awaits)
    }
}

impl Form {
    /// `$1, $2` for `1..3`.
    pub fn holes(positions: std::ops::Range<usize>) -> String {
        positions.map(|position| format!("${position}")).join(", ")
    }
}

/// Stores a value as the text that `Debug` would give.
pub mod as_text {
    use selftest::value::Value;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(value: &Value, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(value)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
        Ok(Value::from_debug(&String::deserialize(deserializer)?))
    }
}
