//! What kind of expression a form is. Its text is parsed here, once, and is otherwise only printed.

use std::cell::RefCell;
use std::rc::Rc;

use fnv::FnvHashMap;
use proc_macro2::{TokenStream, TokenTree};
use syn::spanned::Spanned;

use super::{Expr, Form};

/// The outermost construct of a form. Paths are without their generic arguments.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// `==` or `!=`, with the position of the operator in the text.
    Equality(usize),
    /// Any other infix operator, a range, a cast or a closure.
    Infix,
    Method(String),
    Field(String),
    /// A call of a function, a tuple struct or a tuple variant, with the position where its path
    /// ends.
    Call(Vec<String>, usize),
    Struct(Vec<String>),
    /// A constant, a unit struct or a unit variant.
    Path(Vec<String>),
    Other,
}

struct Syntax {
    kind: Kind,
    /// The methods that are called on one another's results, the last first.
    chain: Vec<String>,
    awaits: bool,
}

impl Form {
    fn syntax(&self) -> Rc<Syntax> {
        thread_local!(static PARSED: RefCell<FnvHashMap<String, Rc<Syntax>>> = RefCell::default());
        PARSED.with_borrow_mut(|parsed| match parsed.get(&self.rust) {
            Some(known) => Rc::clone(known),
            None => Rc::clone(
                parsed
                    .entry(self.rust.clone())
                    .or_insert(Rc::new(parse(&self.rust))),
            ),
        })
    }

    pub fn kind(&self) -> Kind {
        self.syntax().kind.clone()
    }

    pub fn awaits(&self) -> bool {
        self.syntax().awaits
    }

    /// It binds more loosely than a method call.
    pub fn is_infix(&self) -> bool {
        matches!(self.syntax().kind, Kind::Equality(_) | Kind::Infix)
    }

    /// Whether the test itself, and not a function of the crate, calls a method with one of these names.
    pub fn applies(&self, methods: &[&str]) -> bool {
        self.calls.is_none()
            && self
                .syntax()
                .chain
                .iter()
                .any(|name| methods.contains(&&**name))
    }

    /// What it calls or builds by a path.
    pub fn path(&self) -> Vec<String> {
        match self.kind() {
            Kind::Call(path, _) | Kind::Struct(path) | Kind::Path(path) => path,
            _ => Vec::new(),
        }
    }

    /// The field that it reads, or the method without arguments that it calls.
    pub fn member(&self) -> Option<String> {
        match self.kind() {
            Kind::Method(name) | Kind::Field(name) if self.args.len() == 1 => Some(name),
            _ => None,
        }
    }

    /// It is `selftest::Calls::to(…)`.
    pub fn watches_calls(&self) -> bool {
        self.path() == ["selftest", "Calls", "to"]
    }
}

impl Expr {
    /// `a != b` for `a == b`, and the other way round. Anything else gets a `!`.
    pub fn negated(self) -> Expr {
        if let Expr::Form(form) = &self
            && let Kind::Equality(position) = form.kind()
        {
            let mut form = form.clone();
            let opposite = if form.rust[position..].starts_with('=') {
                "!"
            } else {
                "="
            };
            form.rust.replace_range(position..=position, opposite);
            return Expr::Form(form);
        }
        self.wrapped("!$0")
    }
}

fn parse(rust: &str) -> Syntax {
    // `_0` is a name, and as long as the hole.
    let tokens: TokenStream = rust.replace('$', "_").parse().unwrap_or_default();
    let expr = syn::parse2::<syn::Expr>(tokens.clone()).ok();
    let (mut chain, mut link) = (Vec::new(), expr.as_ref());
    while let Some(syn::Expr::MethodCall(call)) = link {
        chain.push(call.method.to_string());
        link = Some(&call.receiver);
    }
    Syntax {
        chain,
        kind: expr.as_ref().map_or(Kind::Other, kind_of),
        awaits: has_await(tokens),
    }
}

fn kind_of(expr: &syn::Expr) -> Kind {
    use syn::Expr as E;
    let name = |part: &syn::PathSegment| part.ident.to_string();
    let names = |path: &syn::Path| path.segments.iter().map(name).collect();
    match expr {
        E::Binary(binary) if matches!(binary.op, syn::BinOp::Eq(_) | syn::BinOp::Ne(_)) => {
            Kind::Equality(binary.op.span().byte_range().start)
        }
        E::Binary(_) | E::Assign(_) | E::Range(_) | E::Cast(_) | E::Closure(_) => Kind::Infix,
        E::MethodCall(call) => Kind::Method(call.method.to_string()),
        E::Field(field) => Kind::Field(selftest_source::index::body::member_name(&field.member)),
        E::Call(call) => match &*call.func {
            E::Path(callee) if callee.qself.is_none() => {
                let last = callee.path.segments.last();
                Kind::Call(
                    names(&callee.path),
                    last.map_or(0, |last| last.ident.span().byte_range().end),
                )
            }
            _ => Kind::Other,
        },
        E::Struct(literal) => Kind::Struct(names(&literal.path)),
        E::Path(path) => Kind::Path(names(&path.path)),
        _ => Kind::Other,
    }
}

/// Searches the tokens, so that it also finds an `await` in the arguments of a macro.
fn has_await(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(word) => word == "await",
        TokenTree::Group(group) => has_await(group.stream()),
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn form(rust: &str) -> Form {
        Form {
            rust: rust.to_owned(),
            ..Form::default()
        }
    }

    #[test]
    fn only_the_outermost_comparison_is_turned_round() {
        let negated = |rust| {
            super::super::print::expression(
                &Expr::Form(form(rust)).negated(),
                &mut |_, _| unreachable!(),
            )
        };
        assert_eq!(
            negated("f(|x| x == 'é') == g(a != b)"),
            "f(|x| x == 'é') != g(a != b)"
        );
        assert_eq!(negated("a != b"), "a == b");
        assert_eq!(
            negated("list.any(|x| x % 2 == 0)"),
            "!list.any(|x| x % 2 == 0)"
        );
        assert_eq!(negated("a == b && c == d"), "!(a == b && c == d)");
    }

    #[test]
    fn a_name_is_not_taken_for_the_word_that_it_starts_with() {
        assert!(form("reply($0).await").awaits());
        assert!(!form("$0.awaiting_payment()").awaits());
        assert!(!form("$0.split(\".await\")").awaits());
        assert!(form("$0.parse::<u8>().unwrap()").applies(&["parse"]));
        assert!(!form("$0.unwrap_key($1)").applies(&["unwrap"]));
        assert!(!form("$0.parser").applies(&["parse"]));
    }
}
