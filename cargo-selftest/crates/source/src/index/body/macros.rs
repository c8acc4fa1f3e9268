//! Macro calls: the well-known ones by what they expand to, the others by their tokens.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use proc_macro2::{TokenStream, TokenTree};
use selftest_base::ty::Ty;
use selftest_base::ty::shape::{RESULT, STRING};
use syn::Token;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;

use super::expressions::Lowering;
use super::{Arm, Expr, Macro, Pattern};
use crate::index::known::listed;
use crate::index::mentions::{Usage, mentions};
use crate::index::parse::{is_punct, is_word, last_name, name_of, string_in};
use crate::index::tree::Tree;

/// Their arguments are not evaluated, and they give text.
const TEXTS: &str = "concat env file include_str module_path stringify";

/// The rules of the crate's `macro_rules!`, by name.
#[derive(Clone, Default)]
pub struct Definitions(Rc<BTreeMap<String, TokenStream>>);

pub fn macro_definitions(tree: &Tree) -> Definitions {
    let mut definitions = Definitions::default();
    for item in &tree.macros {
        definitions.learn(item);
    }
    definitions
}

impl Definitions {
    pub fn rules(&self, name: &str) -> Option<TokenStream> {
        self.0.get(name).cloned()
    }

    pub fn learn(&mut self, item: &syn::ItemMacro) {
        if let Some(name) = &item.ident {
            let rules = Rc::make_mut(&mut self.0).entry(name_of(name)).or_default();
            rules.extend(item.mac.tokens.clone());
        }
    }
}

impl Lowering<'_> {
    pub fn macro_call(&mut self, call: &syn::Macro) -> Expr {
        let name = last_name(&call.path).replace("r#", "");
        let args = call.parse_body_with(Punctuated::<syn::Expr, Token![,]>::parse_terminated);
        let args: Option<Vec<syn::Expr>> = args.ok().map(Vec::from_iter);
        let known = match (name.as_str(), &args) {
            _ if self.macros.0.contains_key(&name) => None,
            _ if listed(TEXTS, &name) => Some(Expr::Value(Ty::text())),
            ("cfg", _) => Some(Expr::Value(Ty::plain("bool"))),
            ("matches", _) => call
                .parse_body_with(|input: ParseStream| self.matches(input))
                .ok(),
            ("select" | "select_biased", _) => call
                .parse_body_with(|input: ParseStream| self.select(input))
                .ok(),
            ("vec", None) => call
                .parse_body_with(|input: ParseStream| self.clones(input))
                .ok(),
            (_, Some(args)) => self.known_macro(&name, args),
            _ => None,
        };
        known.unwrap_or_else(|| self.unknown_macro(name, call, args))
    }

    fn known_macro(&mut self, name: &str, args: &[syn::Expr]) -> Option<Expr> {
        if let Some(name) = name.strip_prefix("debug_") {
            return Some(self.known_macro(name, args)?.maybe());
        }
        Some(match (name, args) {
            ("panic" | "unreachable" | "todo" | "unimplemented", _) => self.panic(args),
            ("assert", [test, message @ ..]) => {
                Expr::when(self.expr(test), Expr::UNIT, self.panic(message))
            }
            ("assert_eq" | "assert_ne", [left, right, message @ ..]) => {
                let equal = Expr::Operator("eq", self.all([left, right]));
                Expr::when(equal, Expr::UNIT, self.panic(message))
            }
            ("bail", _) => self.bail(args),
            ("ensure", [test, message @ ..]) => {
                Expr::when(self.expr(test), Expr::UNIT, self.bail(message))
            }
            ("format", _) => self.format(None, args, Ty::plain(STRING)),
            ("format_args", _) => self.format(None, args, Ty::plain("std::fmt::Arguments")),
            ("anyhow" | "eyre", _) => self.format(None, args, Ty::plain("anyhow::Error")),
            ("print" | "println" | "eprint" | "eprintln", _) => self.format(None, args, Ty::UNIT),
            ("write" | "writeln", [sink, rest @ ..]) => {
                let sink = self.expr(sink);
                self.format(Some(sink), rest, Ty::named(RESULT, [Ty::UNIT]))
            }
            ("trace" | "debug" | "info" | "warn" | "error", [template, ..])
                if string_in(template).is_some() =>
            {
                self.format(None, args, Ty::UNIT).maybe()
            }
            ("vec", _) => Expr::Vector {
                elements: self.all(args),
                length: None,
            },
            ("pin" | "dbg", [value]) => self.expr(value),
            ("try", [value]) => Expr::Try(self.expr(value).into()),
            ("ready", [poll]) => {
                let pending = Expr::Return(Expr::Value(Ty::unknown()).into());
                Expr::Opaque(vec![self.expr(poll), pending.maybe()], Ty::unknown())
            }
            ("join" | "try_join", _) => Expr::Join {
                futures: self.all(args),
                stops_early: name == "try_join",
            },
            _ => return None,
        })
    }

    fn panic(&mut self, message: &[syn::Expr]) -> Expr {
        Expr::Block(
            None,
            vec![self.format(None, message, Ty::UNIT), Expr::Panic],
        )
    }

    fn bail(&mut self, message: &[syn::Expr]) -> Expr {
        Expr::Return(self.format(None, message, Ty::unknown()).into())
    }

    fn clones(&mut self, input: ParseStream) -> syn::Result<Expr> {
        let element = input.parse()?;
        input.parse::<Token![;]>()?;
        Ok(Expr::Vector {
            elements: vec![self.expr(&element)],
            length: Some(self.expr(&input.parse()?).into()),
        })
    }

    fn matches(&mut self, input: ParseStream) -> syn::Result<Expr> {
        let value = input.parse()?;
        input.parse::<Token![,]>()?;
        let pattern = self.pattern(&syn::Pat::parse_multi_with_leading_vert(input)?);
        let guard = match input.parse::<Option<Token![if]>>()? {
            Some(_) => Some(self.expr(&input.parse()?)),
            None => None,
        };
        input.parse::<Option<Token![,]>>()?;
        let arms = [(pattern, guard), (Pattern::IGNORED, None)].map(|(pattern, guard)| Arm {
            pattern,
            guard,
            body: Expr::Value(Ty::plain("bool")),
        });
        Ok(Expr::Match(self.expr(&value).into(), arms.into()))
    }

    fn select(&mut self, input: ParseStream) -> syn::Result<Expr> {
        let (mut steps, mut futures) = (Vec::new(), Vec::new());
        let (mut arms, mut fallbacks) = (Vec::new(), Vec::new());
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
                Some(pattern) => arms.push(self.arm(&pattern, &body)),
                None => fallbacks.push(self.arm(&syn::parse_quote!(_), &body)),
            }
        }
        arms.extend(fallbacks);
        steps.push(Expr::Select(futures, arms));
        Ok(Expr::Block(None, steps))
    }

    fn unknown_macro(
        &mut self,
        name: String,
        call: &syn::Macro,
        args: Option<Vec<syn::Expr>>,
    ) -> Expr {
        let mut unread = Vec::from_iter(self.macros.rules(&name));
        let args = match args {
            Some(args) if args.first().and_then(string_in).is_some() => {
                vec![self.format(None, &args, Ty::UNIT)]
            }
            Some(args) => self.all(&args),
            None => {
                unread.push(call.tokens.clone());
                Vec::new()
            }
        };
        let (mut called, mut seen, mut may_return) = (BTreeSet::new(), BTreeSet::new(), false);
        let mut items = Vec::new();
        while let Some(tokens) = unread.pop() {
            may_return |= leaves_early(tokens.clone());
            for mention in mentions(tokens) {
                let name = mention.name().to_owned();
                let is_bare =
                    mention.qualifier().is_none() && !name.starts_with(char::is_uppercase);
                if mention.usage == Usage::Call || (mention.usage == Usage::Name && !is_bare) {
                    // `$crate` has lost its name.
                    let root = if mention.path[0].is_empty() {
                        "crate"
                    } else {
                        ""
                    };
                    let path = syn::parse_str(&format!("{root}{}", mention.path.join("::")));
                    items.extend(path.map(|path| self.item(None, &path)));
                }
                match mention.usage {
                    Usage::Macro if seen.insert(name.clone()) => {
                        may_return |= listed("bail ensure ready try", &name);
                        unread.extend(self.macros.rules(&name));
                    }
                    Usage::Macro => {}
                    Usage::Name if mention.qualifier().is_none() => {}
                    _ => _ = called.insert(name),
                }
            }
        }
        Expr::Macro(Box::new(Macro {
            name,
            args,
            called: called.into_iter().collect(),
            items,
            may_return,
        }))
    }
}

fn leaves_early(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match &token {
        TokenTree::Group(group) => leaves_early(group.stream()),
        _ => is_word(&token, "return") || is_punct(&token, '?'),
    })
}
