//! The names that a piece of code uses. Works on tokens, so it also sees into macro calls.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::parse::{is_punct, is_word, split_commas};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention {
    /// `a::b::c`, without generic arguments. One name for a method.
    pub path: Vec<String>,
    pub usage: Usage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    Method {
        on_self: bool,
        arguments: usize,
    },
    Call,
    Macro,
    /// A value or a type, perhaps a function that is passed on.
    Name,
}

impl Mention {
    pub fn name(&self) -> &str {
        &self.path[self.path.len() - 1]
    }

    /// `Cart` in `shop::Cart::new`. Empty in `<T as Trait>::new` and `$ty::new`.
    pub fn qualifier(&self) -> Option<&str> {
        self.path.iter().rev().nth(1).map(String::as_str)
    }
}

pub fn mentions(tokens: TokenStream) -> Vec<Mention> {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let mut found = Vec::new();
    let mut position = 0;
    while let Some(token) = tokens.get(position) {
        let before = &tokens[..position];
        position += 1;
        let ident = match token {
            TokenTree::Ident(ident) => ident,
            TokenTree::Group(group) => {
                found.extend(mentions(group.stream()));
                continue;
            }
            _ => continue,
        };
        let mut path = match before {
            [.., last] if is_punct(last, '$') => vec![String::new()],
            [.., close, _, last] if is_punct(close, '>') && is_punct(last, ':') => {
                vec![String::new(), ident.to_string()]
            }
            _ => vec![ident.to_string()],
        };
        let mut end = position;
        while let [first, second, next, ..] = &tokens[end..]
            && is_punct(first, ':')
            && is_punct(second, ':')
        {
            match next {
                TokenTree::Ident(next) => {
                    path.push(next.to_string());
                    end += 3;
                    position = end;
                }
                _ if is_punct(next, '<') => end += 2 + generics_length(&tokens[end + 2..]),
                _ => break,
            }
        }
        let receiver = match before {
            [.., receiver, dot] if is_punct(dot, '.') && !is_punct(receiver, '.') => Some(receiver),
            _ => None,
        };
        let usage = match (receiver, &tokens[end..]) {
            (_, [TokenTree::Group(group), ..]) if group.delimiter() == Delimiter::Parenthesis => {
                receiver.map_or(Usage::Call, |receiver| Usage::Method {
                    on_self: is_word(receiver, "self"),
                    arguments: split_commas(group.stream()).len(),
                })
            }
            (Some(_), _) => continue,
            (_, [bang, TokenTree::Group(_), ..]) if is_punct(bang, '!') => Usage::Macro,
            _ => Usage::Name,
        };
        found.push(Mention { path, usage });
    }
    found
}

/// The number of tokens from a `<` to its `>`.
fn generics_length(tokens: &[TokenTree]) -> usize {
    let mut depth = 0;
    let close = tokens.iter().position(|token| {
        depth += i32::from(is_punct(token, '<')) - i32::from(is_punct(token, '>'));
        depth == 0
    });
    close.map_or(tokens.len(), |close| close + 1)
}
