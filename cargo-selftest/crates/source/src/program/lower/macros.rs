//! The standard macros, and those of `anyhow` and the loggers, by what they expand to.

use std::rc::Rc;

use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Token, parse_quote};

use super::paths::member_of;
use super::{Lowering, line_of};
use crate::index::cfg::Presence;
use crate::index::parse::{last_name, source_text, string_in};
use crate::program::ir::{Expr, Kind, Operator, Piece};
use crate::program::term::Term;

impl Lowering<'_> {
    pub fn macro_call(&mut self, call: &syn::Macro) -> Expr {
        self.line = line_of(&call.path);
        let name = last_name(&call.path).replace("r#", "");
        let mut own = self.resolver.names.tree.macros.iter();
        let args = call.parse_body_with(Punctuated::<syn::Expr, Token![,]>::parse_terminated);
        let kind = match (name.as_str(), args) {
            _ if own.any(|item| item.ident.as_ref().is_some_and(|ident| *ident == name)) => None,
            ("cfg", _) => Some(match self.cfg.condition(&call.tokens) {
                Presence::Possible => Kind::Undecided,
                presence => Kind::Scalar(Term::bool(presence.is_built())),
            }),
            // A logger that is off does not evaluate its arguments.
            ("trace" | "debug" | "info" | "warn" | "error", _) => Some(Kind::Tuple(Vec::new())),
            ("stringify", _) => Some(Kind::Text(call.tokens.to_string())),
            ("matches", _) => call
                .parse_body_with(|input: ParseStream| self.matches(input))
                .ok(),
            ("vec", Err(_)) => call
                .parse_body_with(|input: ParseStream| self.repeated(input))
                .ok(),
            (_, Ok(args)) => {
                self.expansion(name.trim_start_matches("debug_"), &Vec::from_iter(args))
            }
            _ => None,
        };
        self.node(kind.unwrap_or_else(|| Kind::Unknown(format!("`{name}!` is not modelled"))))
    }

    fn expansion(&mut self, name: &str, args: &[syn::Expr]) -> Option<Kind> {
        Some(match (name, args) {
            ("panic", []) => self.panic("explicit panic", args)?,
            ("panic", _) => self.panic("", args)?,
            ("unreachable", _) => self.panic("internal error: entered unreachable code", args)?,
            ("todo", _) => self.panic("not yet implemented", args)?,
            ("unimplemented", _) => self.panic("not implemented", args)?,
            ("assert", [test, message @ ..]) => {
                let heading = if message.is_empty() {
                    format!("assertion failed: {}", source_text(test))
                } else {
                    String::new()
                };
                let (test, failure) = (self.expr(test), self.panic(&heading, message)?);
                self.unless(test, failure)
            }
            ("assert_eq" | "assert_ne", [left, right, message @ ..]) => {
                let (operator, symbol) = if name == "assert_eq" {
                    (Operator::Eq, "==")
                } else {
                    (Operator::Ne, "!=")
                };
                let test = Kind::Binary(operator, self.boxed(left), self.boxed(right));
                let (test, failure) = (
                    self.node(test),
                    self.panic(&format!("assertion `left {symbol} right` failed"), message)?,
                );
                self.unless(test, failure)
            }
            ("format" | "format_args" | "anyhow" | "eyre", [first, ..])
                if string_in(first).is_some() =>
            {
                self.format("", args, "")?
            }
            ("anyhow" | "eyre" | "dbg" | "pin", [value]) => self.expr(value).kind,
            ("bail", _) => self.bail(args)?,
            ("ensure", [test, message @ ..]) => {
                let (test, failure) = (self.expr(test), self.bail(message)?);
                self.unless(test, failure)
            }
            ("print" | "println" | "eprint" | "eprintln", _) => {
                let text = self.format("", args, "")?;
                Kind::Block(None, vec![self.node(text), *self.unit()])
            }
            ("write" | "writeln", [sink, rest @ ..]) => {
                let text = self.format("", rest, if name == "write" { "" } else { "\n" })?;
                Kind::Method(
                    "write_str".to_owned(),
                    Vec::new(),
                    vec![self.expr(sink), self.node(text)],
                )
            }
            ("vec", _) => Kind::List(self.all(args), true),
            ("try", [value]) => Kind::Try(self.boxed(value)),
            ("concat", _) => Kind::Text(args.iter().map(string_in).collect::<Option<_>>()?),
            ("join", _) => {
                let futures = self.all(args).into_iter();
                Kind::Tuple(
                    futures
                        .map(|future| self.node(Kind::Await(future.into())))
                        .collect(),
                )
            }
            _ => return None,
        })
    }

    fn unless(&mut self, test: Expr, failure: Kind) -> Kind {
        Kind::If(test.into(), self.unit(), self.node(failure).into())
    }

    fn panic(&mut self, heading: &str, message: &[syn::Expr]) -> Option<Kind> {
        let colon = if heading.is_empty() || message.is_empty() {
            ""
        } else {
            ": "
        };
        let text = self.format(&format!("{heading}{colon}"), message, "");
        let text =
            text.unwrap_or_else(|| Kind::Format(Vec::new(), vec![Piece::Text(heading.to_owned())]));
        Some(Kind::Panic(self.node(text).into()))
    }

    fn bail(&mut self, message: &[syn::Expr]) -> Option<Kind> {
        let error = self
            .expansion("anyhow", message)
            .unwrap_or(Kind::Text("Condition failed".to_owned()));
        let wrapped = Kind::Call(
            self.node(Kind::Item(Rc::new(member_of("Result", "Err"))))
                .into(),
            vec![self.node(error)],
        );
        Some(Kind::Return(self.node(wrapped).into()))
    }

    fn repeated(&mut self, input: ParseStream) -> syn::Result<Kind> {
        let item = input.parse()?;
        input.parse::<Token![;]>()?;
        Ok(Kind::Repeat(
            self.boxed(&item),
            self.boxed(&input.parse()?),
            true,
        ))
    }

    fn matches(&mut self, input: ParseStream) -> syn::Result<Kind> {
        let value = input.parse()?;
        input.parse::<Token![,]>()?;
        let pattern = syn::Pat::parse_multi_with_leading_vert(input)?;
        let guard: syn::Expr = match input.parse::<Option<Token![if]>>()? {
            Some(_) => input.parse()?,
            None => parse_quote!(true),
        };
        input.parse::<Option<Token![,]>>()?;
        let value = self.boxed(&value);
        Ok(self.scoped(|this| {
            let test = Kind::Matches(this.pattern(&pattern), value);
            Kind::And(this.node(test).into(), this.node_here(&guard))
        }))
    }

    /// For syntax that may have no place of its own.
    pub fn node_here(&mut self, expr: &syn::Expr) -> Box<Expr> {
        let kind = self.expr(expr).kind;
        self.node(kind).into()
    }
}
