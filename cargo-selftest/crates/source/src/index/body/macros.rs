//! The standard macros, and those of `anyhow`, the loggers and async runtimes, by what they expand to.

use std::sync::Arc;

use proc_macro2::TokenTree;
use selftest_base::ty::Ty;
use selftest_base::ty::shape::{RESULT, STRING};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Token, parse_quote};

use super::expressions::scalar;
use super::paths::standard;
use super::{Expr, Kind, Lowering, Operator, Piece, When, line_of};
use crate::index::cfg::Presence;
use crate::index::parse::{last_name, source_text, string_in};
use crate::term::Term;

impl Lowering<'_, '_> {
    pub fn macro_call(&mut self, call: &syn::Macro) -> Expr {
        self.line = line_of(&call.path);
        let name = last_name(&call.path).replace("r#", "");
        let what = format!("`{name}!`");
        let args = call.parse_body_with(Punctuated::<syn::Expr, Token![,]>::parse_terminated);
        let args = args.ok().map(Vec::from_iter);
        let unexpanded = |this: &mut Self| this.unexpanded(&name, call, args.as_deref());
        let kind = match (name.as_str(), &args) {
            _ if self.macros.rules(&name).is_some() => None,
            ("cfg", _) => Some(match self.cfg.condition(&call.tokens) {
                Presence::Possible => Kind::Undecided,
                presence => scalar(Term::bool(presence.is_built())),
            }),
            ("trace" | "debug" | "info" | "warn" | "error", _) => Some(self.elsewhere(|this| {
                let text = args
                    .as_ref()
                    .and_then(|args| this.format("", args, "", Ty::UNIT));
                text.unwrap_or_else(|| unexpanded(this))
            })),
            ("stringify", _) => Some(Kind::Text(call.tokens.to_string())),
            ("concat" | "env" | "file" | "include_str" | "module_path", _) => {
                let parts = args.as_ref().filter(|_| name == "concat");
                let text = parts.and_then(|parts| parts.iter().map(string_in).collect());
                Some(text.map_or_else(
                    || self.unmodelled(&what, |_| Kind::Opaque(Vec::new(), Ty::text())),
                    Kind::Text,
                ))
            }
            ("matches", _) => call
                .parse_body_with(|input: ParseStream| self.matches(input))
                .ok(),
            ("select" | "select_biased", _) => Some(self.unmodelled(&what, |this| {
                let read = call.parse_body_with(|input: ParseStream| this.select(input));
                read.unwrap_or_else(|_| unexpanded(this))
            })),
            ("vec", None) => call
                .parse_body_with(|input: ParseStream| self.repeated(input))
                .ok(),
            (_, Some(args)) => self.expansion(&name, args),
            _ => None,
        };
        let kind = kind.unwrap_or_else(|| self.unmodelled(&what, unexpanded));
        self.node(kind)
    }

    fn expansion(&mut self, name: &str, args: &[syn::Expr]) -> Option<Kind> {
        if let Some(name) = name.strip_prefix("debug_") {
            let check = self.expansion(name, args)?;
            return Some(Kind::Optional(When::Debug, self.node(check).into()));
        }
        Some(match (name, args) {
            ("panic", []) => self.panic("explicit panic", args),
            ("panic", _) => self.panic("", args),
            ("unreachable", _) => self.panic("internal error: entered unreachable code", args),
            ("todo", _) => self.panic("not yet implemented", args),
            ("unimplemented", _) => self.panic("not implemented", args),
            ("assert", [test, message @ ..]) => {
                let heading = match message {
                    [] => format!("assertion failed: {}", source_text(test)),
                    _ => String::new(),
                };
                let (test, failure) = (self.expr(test), self.panic(&heading, message));
                self.unless(test, failure)
            }
            ("assert_eq" | "assert_ne", [left, right, message @ ..]) => {
                let (operator, symbol) = match name {
                    "assert_eq" => (Operator::Eq, "=="),
                    _ => (Operator::Ne, "!="),
                };
                let test = Kind::Binary(operator, self.boxed(left), self.boxed(right));
                let heading = format!("assertion `left {symbol} right` failed");
                let (test, failure) = (self.node(test), self.panic(&heading, message));
                self.unless(test, failure)
            }
            ("format", _) => self.text(name, args, "", Ty::plain(STRING)),
            ("format_args", _) => self.text(name, args, "", Ty::plain("std::fmt::Arguments")),
            ("anyhow" | "eyre", [first, ..]) if string_in(first).is_some() => {
                self.text(name, args, "", Ty::plain("anyhow::Error"))
            }
            ("anyhow" | "eyre" | "dbg" | "pin", [value]) => self.expr(value).kind,
            ("bail", _) => self.bail(args),
            ("ensure", [test, message @ ..]) => {
                let (test, failure) = (self.expr(test), self.bail(message));
                self.unless(test, failure)
            }
            ("print" | "println" | "eprint" | "eprintln", _) => {
                let text = self.text(name, args, "", Ty::UNIT);
                Kind::Block(None, vec![self.node(text), *self.unit()])
            }
            ("write" | "writeln", [sink, rest @ ..]) => {
                let end = if name == "write" { "" } else { "\n" };
                let text = self.text(name, rest, end, Ty::UNIT);
                Kind::Write(self.boxed(sink), self.node(text).into())
            }
            ("vec", _) => Kind::List(self.all(args), true),
            ("try", [value]) => Kind::Try(self.boxed(value)),
            ("join", _) => Kind::Join(self.all(args), false),
            ("try_join", _) => {
                self.unmodelled("`try_join!`", |this| Kind::Join(this.all(args), true))
            }
            ("ready", [poll]) => self.unmodelled("`ready!`", |this| {
                let pending = this.node(Kind::Opaque(Vec::new(), Ty::unknown()));
                let leave = this.node(Kind::Return(pending.into()));
                let leave = this.node(Kind::Optional(When::Undecided, leave.into()));
                Kind::Opaque(vec![this.expr(poll), leave], Ty::unknown())
            }),
            _ => return None,
        })
    }

    /// The text that the macro of this name formats. Its template may be one that we cannot read.
    fn text(&mut self, name: &str, args: &[syn::Expr], end: &str, result: Ty) -> Kind {
        self.format("", args, end, result.clone())
            .unwrap_or_else(|| {
                self.unmodelled(&format!("`{name}!`"), |this| {
                    Kind::Opaque(this.all(args), result)
                })
            })
    }

    /// A fixed text in place of a message that we cannot read.
    fn stand_in(&mut self, text: &str, message: &[syn::Expr]) -> Kind {
        let unread = self.elsewhere(|this| Kind::Opaque(this.all(message), Ty::unknown()));
        Kind::Format(
            vec![self.node(unread)],
            vec![Piece::Text(text.to_owned())],
            Ty::unknown(),
        )
    }

    fn unless(&mut self, test: Expr, failure: Kind) -> Kind {
        Kind::If(test.into(), self.unit(), self.node(failure).into())
    }

    fn panic(&mut self, heading: &str, message: &[syn::Expr]) -> Kind {
        let colon = if heading.is_empty() || message.is_empty() {
            ""
        } else {
            ": "
        };
        let text = self.format(&format!("{heading}{colon}"), message, "", Ty::UNIT);
        let text = text.unwrap_or_else(|| self.stand_in(heading, message));
        Kind::Panic(self.node(text).into())
    }

    fn bail(&mut self, message: &[syn::Expr]) -> Kind {
        let error = self.expansion("anyhow", message);
        let error = error.unwrap_or_else(|| self.stand_in("Condition failed", message));
        let variant = self.node(Kind::Item(Arc::new(standard(Ty::plain(RESULT), "Err"))));
        let wrapped = Kind::Call(variant.into(), vec![self.node(error)], "Err".to_owned());
        Kind::Return(self.node(wrapped).into())
    }

    fn select(&mut self, input: ParseStream) -> syn::Result<Kind> {
        let (mut steps, mut futures) = (Vec::new(), Vec::new());
        let (mut arms, mut fallbacks) = (Vec::new(), Vec::new());
        // `biased;`
        if input.peek2(Token![;]) {
            input.parse::<TokenTree>()?;
            input.parse::<Token![;]>()?;
        }
        while !input.is_empty() {
            let pattern = if input.peek2(Token![=>]) {
                input.parse::<TokenTree>()?;
                None
            } else {
                let pattern = syn::Pat::parse_multi_with_leading_vert(input)?;
                input.parse::<Token![=]>()?;
                futures.push(self.expr(&input.parse()?));
                Some(pattern)
            };
            if input.parse::<Option<Token![,]>>()?.is_some() {
                input.parse::<Token![if]>()?;
                steps.push(self.expr(&input.parse()?));
            }
            input.parse::<Token![=>]>()?;
            let body = syn::Expr::parse_with_earlier_boundary_rule(input)?;
            input.parse::<Option<Token![,]>>()?;
            match pattern {
                Some(pattern) => arms.push(self.arm(&pattern, None, &body)),
                None => fallbacks.push(self.arm(&parse_quote!(_), None, &body)),
            }
        }
        arms.extend(fallbacks);
        steps.push(self.node(Kind::Select(futures, arms)));
        Ok(Kind::Block(None, steps))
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

    /// Lowers syntax that may have no line of its own, and gives it the current one.
    pub fn node_here(&mut self, expr: &syn::Expr) -> Box<Expr> {
        let kind = self.expr(expr).kind;
        self.node(kind).into()
    }
}
