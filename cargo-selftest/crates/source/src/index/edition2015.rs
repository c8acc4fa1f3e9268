//! Rewrites the syntax of old editions that syn rejects. Every token keeps its place in the source.

use proc_macro2::{Delimiter, Group, Ident, Punct, Spacing, TokenStream, TokenTree};

use super::parse::{is_punct, is_word};

pub fn modernize(tokens: TokenStream) -> TokenStream {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let mut modern: Vec<TokenTree> = Vec::new();
    let mut expects_parameters = false;
    let mut angle_depth = 0;
    for (position, token) in tokens.iter().enumerate() {
        let (before, after) = (&tokens[..position], tokens.get(position + 1));
        angle_depth += angle_step(before.last(), token);
        match token {
            TokenTree::Group(group) => {
                let mut inner = modernize(group.stream());
                if expects_parameters && angle_depth == 0 && is_parenthesized(token) {
                    inner = name_parameters(inner);
                    expects_parameters = false;
                }
                let mut copy = Group::new(group.delimiter(), inner);
                copy.set_span(group.span());
                modern.push(copy.into());
                continue;
            }
            TokenTree::Ident(ident) if is_later_keyword(ident, before.last(), after) => {
                modern.push(Ident::new_raw(&ident.to_string(), ident.span()).into());
                continue;
            }
            TokenTree::Ident(ident) if ident == "fn" => {
                expects_parameters = matches!(after, Some(TokenTree::Ident(_)));
                angle_depth = 0;
            }
            TokenTree::Ident(ident) if is_bare_closure_type(ident, before, after) => {
                modern.push(Ident::new("dyn", ident.span()).into());
            }
            _ => {}
        }
        modern.push(token.clone());
    }
    modern.into_iter().collect()
}

fn is_parenthesized(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Parenthesis)
}

fn angle_step(previous: Option<&TokenTree>, token: &TokenTree) -> i32 {
    let is_arrow = previous.is_some_and(|previous| is_punct(previous, '-'));
    i32::from(is_punct(token, '<')) - i32::from(is_punct(token, '>') && !is_arrow)
}

fn is_later_keyword(ident: &Ident, before: Option<&TokenTree>, after: Option<&TokenTree>) -> bool {
    let is_declared = before.is_some_and(|token| is_word(token, "fn") || is_word(token, "let"));
    let begins_type = match after {
        Some(TokenTree::Ident(next)) => next != "as",
        Some(TokenTree::Punct(next)) => {
            next.as_char() == '\'' || (next.as_char() == ':' && next.spacing() == Spacing::Joint)
        }
        _ => false,
    };
    ident == "async"
        || ident == "await"
        || ident == "try"
        || (ident == "dyn" && (is_declared || !begins_type))
}

/// `Box<Fn(u8)>` or `&'a Fn(u8)`, as opposed to the bound in `F: Fn(u8)`.
fn is_bare_closure_type(ident: &Ident, before: &[TokenTree], after: Option<&TokenTree>) -> bool {
    let is_closure = ident == "Fn" || ident == "FnMut" || ident == "FnOnce";
    let starts_type = match before {
        [] => true,
        [.., quote, _] if is_punct(quote, '\'') => true,
        [.., last] => is_word(last, "mut") || "<&=,".chars().any(|c| is_punct(last, c)),
    };
    is_closure && starts_type && after.is_some_and(is_parenthesized)
}

/// A trait's `fn read(&self, u8)` becomes `fn read(&self, _: u8)`.
fn name_parameters(parameters: TokenStream) -> TokenStream {
    let tokens: Vec<TokenTree> = parameters.into_iter().collect();
    let (mut depth, mut previous) = (0, None);
    let parameters = tokens.split_inclusive(|token| {
        depth += angle_step(previous.replace(token.clone()).as_ref(), token);
        depth == 0 && is_punct(token, ',')
    });
    let mut named = TokenStream::new();
    for parameter in parameters {
        let mut runs = parameter.split(|token| !is_punct(token, ':'));
        let has_name = runs.any(|colons| colons.len() % 2 == 1);
        if !has_name
            && !parameter
                .iter()
                .any(|token| is_word(token, "self") || is_punct(token, '.'))
        {
            named.extend([
                TokenTree::from(Ident::new("_", parameter[0].span())),
                Punct::new(':', Spacing::Alone).into(),
            ]);
        }
        named.extend(parameter.iter().cloned());
    }
    named
}
