//! Macros whose expansion is not known, by what their tokens seem to call.

use std::collections::BTreeSet;

use proc_macro2::{TokenStream, TokenTree};
use selftest_base::ty::Ty;

use super::{Kind, Lowering, Macro};
use crate::index::known::listed;
use crate::index::mentions::{Usage, mentions};
use crate::index::parse::{is_punct, is_word};

impl Lowering<'_, '_> {
    /// `args` are there if the call's tokens read as a list of expressions.
    pub fn unexpanded(
        &mut self,
        name: &str,
        call: &syn::Macro,
        args: Option<&[syn::Expr]>,
    ) -> Kind {
        let mut unread = Vec::from_iter(self.macros.rules(name));
        let args = match args {
            Some(args) => match self.format("", args, "", Ty::UNIT) {
                Some(text) => vec![self.node(text)],
                None => self.all(args),
            },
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
        Kind::Macro(Box::new(Macro {
            name: name.to_owned(),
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
