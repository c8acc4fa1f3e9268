//! The names in a body, taken from its tokens so that no macro hides one.

use std::collections::BTreeSet;

use proc_macro2::{TokenStream, TokenTree};

use crate::index::macro_bodies::Definitions;
use crate::index::parse::{is_punct, words_in};
use crate::index::template::placeholders;

pub fn names_in(tokens: TokenStream, macros: &Definitions) -> BTreeSet<String> {
    let (mut names, mut unread) = (BTreeSet::new(), vec![tokens]);
    while let Some(tokens) = unread.pop() {
        let tokens = Vec::from_iter(tokens);
        for (position, token) in tokens.iter().enumerate() {
            match (token, &tokens[position + 1..]) {
                (
                    TokenTree::Ident(name),
                    [TokenTree::Group(condition), ..] | [_, TokenTree::Group(condition), ..],
                ) if name == "cfg" => {
                    let words = words_in(condition.stream()).into_iter();
                    let bang = if is_punct(&tokens[position + 1], '!') {
                        "!"
                    } else {
                        ""
                    };
                    names.extend(words.map(|word| format!("cfg{bang}:{word}")));
                }
                (TokenTree::Ident(name), [bang, TokenTree::Group(_), ..])
                    if is_punct(bang, '!') =>
                {
                    if names.insert(format!("{name}!")) {
                        unread.extend(macros.rules(&name.to_string()));
                    }
                }
                (TokenTree::Ident(name), _) => _ = names.insert(name.to_string()),
                (TokenTree::Group(group), _) => unread.push(group.stream()),
                (TokenTree::Literal(text), _) => {
                    let text = text.to_string();
                    names.extend(placeholders(&text).map(|found| found.value.to_owned()));
                }
                (TokenTree::Punct(_), _) => {}
            }
        }
    }
    names
}
