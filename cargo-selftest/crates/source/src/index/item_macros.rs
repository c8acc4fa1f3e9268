//! Finds the items inside macro calls, as far as that is possible without expanding them.

use std::collections::BTreeMap;

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::{Item, parse_quote};

use super::parse::{is_punct, is_word, last_name};

/// The items of one branch of a macro call.
pub struct Branch {
    pub condition: TokenStream,
    pub items: Vec<Item>,
    /// The macro passes its items on as they are, so they may be given attributes.
    pub is_transparent: bool,
}

/// The crate's macros that take whole items, each with the `cfg` that it puts on them.
#[derive(Default)]
pub struct ItemMacros(BTreeMap<String, TokenStream>);

impl ItemMacros {
    pub fn define(&mut self, name: String, rules: &TokenStream) {
        if rules.to_string().replace(' ', "").contains(":item)") {
            let condition = match conditions_in(rules.clone()).as_slice() {
                [only] if !only.to_string().contains('$') => only.clone(),
                [] => quote!(true),
                _ => undecided(),
            };
            self.0.insert(name, condition);
        }
    }

    pub fn branches(&self, call: &syn::Macro) -> Vec<Branch> {
        let name = last_name(&call.path);
        if name == "cfg_if" {
            return cfg_if_branches(call.tokens.clone());
        }
        let own = self.0.get(&name);
        let Ok(body) = syn::parse2::<syn::File>(call.tokens.clone()) else {
            let items = declared_types(call.tokens.clone());
            return vec![Branch {
                condition: undecided(),
                items,
                is_transparent: false,
            }];
        };
        // `feature! { #![feature = "std"] … }` takes its condition as an inner attribute.
        let mut metas = body.attrs.iter().map(|attribute| &attribute.meta);
        let given = metas.find(|meta| !meta.path().is_ident("doc"));
        let given = given.map(|meta| match meta {
            syn::Meta::List(list) if list.path.is_ident("cfg") => list.tokens.clone(),
            meta => quote!(#meta),
        });
        vec![Branch {
            condition: given.or(own.cloned()).unwrap_or_else(undecided),
            items: body.items,
            is_transparent: own.is_some(),
        }]
    }
}

/// What `thread_local!` or `lazy_static!` declares, as plain statics.
pub fn statics_in(call: &syn::Macro) -> Option<Vec<Item>> {
    matches!(&*last_name(&call.path), "thread_local" | "lazy_static").then_some(())?;
    let tokens = Vec::from_iter(call.tokens.clone());
    let declarations = tokens.split(|token| is_punct(token, ';'));
    let items = declarations.filter_map(|tokens| {
        let tokens = tokens.iter().filter(|token| !is_word(token, "ref"));
        syn::parse2(quote!(#(#tokens)*;)).ok()
    });
    Some(items.collect())
}

/// A condition that no build can answer.
fn undecided() -> TokenStream {
    quote!(undecided())
}

/// The predicate of each `cfg(…)`.
fn conditions_in(tokens: TokenStream) -> Vec<TokenStream> {
    let mut conditions = Vec::new();
    let mut previous: Option<TokenTree> = None;
    for token in tokens {
        match (&previous, &token) {
            (Some(word), TokenTree::Group(group)) if is_word(word, "cfg") => {
                conditions.push(group.stream())
            }
            (Some(word), TokenTree::Group(_)) if is_word(word, "cfg_attr") => {}
            (_, TokenTree::Group(group)) => conditions.extend(conditions_in(group.stream())),
            _ => {}
        }
        previous = Some(token);
    }
    conditions
}

fn cfg_if_branches(tokens: TokenStream) -> Vec<Branch> {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let mut earlier = Vec::new();
    let mut branches = Vec::new();
    for branch in tokens.split(|token| is_word(token, "else")) {
        let [head @ .., TokenTree::Group(body)] = branch else {
            continue;
        };
        let own = conditions_in(head.iter().cloned().collect());
        let condition = match earlier.as_slice() {
            [] => quote!(#(#own)*),
            _ if own.is_empty() => quote!(not(any(#(#earlier),*))),
            _ => quote!(all(#(#own,)* not(any(#(#earlier),*)))),
        };
        earlier.extend(own);
        if let Ok(syn::File { items, .. }) = syn::parse2(body.stream()) {
            branches.push(Branch {
                condition,
                items,
                is_transparent: true,
            });
        }
    }
    branches
}

/// A stand-in for each type that a call such as `bitflags!` seems to declare. It is a union, since
/// that is a type whose fields nobody asks for.
fn declared_types(tokens: TokenStream) -> Vec<Item> {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let declared = |position: usize| {
        let [keyword, TokenTree::Ident(name), rest @ ..] = &tokens[position..] else {
            return None;
        };
        let is_generic = rest.first().is_some_and(|token| is_punct(token, '<'));
        if is_generic || !(is_word(keyword, "struct") || is_word(keyword, "enum")) {
            return None;
        }
        let name = syn::parse2::<syn::Ident>(quote!(#name)).ok()?;
        Some(match &tokens[..position] {
            [.., last] if is_word(last, "pub") => parse_quote!(pub union #name {}),
            _ => parse_quote!(pub(crate) union #name {}),
        })
    };
    (0..tokens.len()).filter_map(declared).collect()
}
